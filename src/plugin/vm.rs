//! The Lua state, and the one way into it.
//!
//! Lua reaches the interface through a single function, `bridge.call`, which [`Vm::call`] makes
//! anew around the `&mut Ui` that it was lent. When an API function runs keys that call Lua again,
//! the inner call borrows from the outer, so re-entry needs no shared mutable interface.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use anyhow::{anyhow, ensure};
use mlua::{Function, HookTriggers, IntoLuaMulti, Lua, MultiValue, Table, Value, VmState};

use super::api::{self, Context};
use super::bit;
use super::headless::Headless;
use super::registry::{Owner, Registry};
use super::watch::{Stop, Watch, Watched};
use crate::config::{Layers, UserFile};
use crate::keymap::Origin;
use crate::protocol::Level;
use crate::ui::{Host, Ui};

const MAX_MEMORY_MB: usize = 512;
/// How often Lua may call, through keys or commands, back into Lua.
const MAX_DEPTH: usize = 20;
const MAX_OUTPUT_BYTES: usize = 64 * 1024;
const INSTRUCTIONS_PER_HOOK: u32 = 100;

/// The name of the library's chunks, which tracebacks leave out.
const LIBRARY: &str = "[vireo]";
const TRACEBACK: &str = "\nstack traceback:";

/// Each is run with the bridge as its argument.
const RUNTIME: &[&str] = &[
    include_str!("../../lua/runtime/api.lua"),
    include_str!("../../lua/runtime/inspect.lua"),
    include_str!("../../lua/runtime/compat.lua"),
    include_str!("../../lua/runtime/guard.lua"),
];
const STREAMS: &str = include_str!("../../lua/runtime/streams.lua");

pub struct Vm {
    pub lua: Lua,
    pub bridge: Table,
    pub registry: RefCell<Registry>,
    pub watch: Rc<Watch>,
    pub layers: Layers,
    /// Set under `vireo -l`, where Lua has the standard streams and all the time it wants.
    pub headless: Option<Rc<Headless>>,
    depth: Cell<usize>,
    in_command: Cell<bool>,
    /// What the running code has printed.
    output: RefCell<String>,
}

impl Vm {
    pub fn new(layers: Layers, headless: Option<Rc<Headless>>) -> mlua::Result<Self> {
        let (lua, watch) = (Lua::new(), Rc::new(Watch::default()));
        lua.set_memory_limit(MAX_MEMORY_MB << 20)?;
        let bridge = lua.create_table()?;
        bridge.set("names", api::public_names().collect::<Vec<_>>())?;
        bridge.set("bit", bit::library(&lua)?)?;
        bridge.set("null", Value::NULL)?;
        let stopping = watch.clone();
        bridge
            .set("stopped", lua.create_function(move |_, ()| Ok(stopping.stopped().is_some()))?)?;
        let traceback = |lua: &Lua, level: usize| lua.traceback(None, level + 1);
        bridge.set("traceback", lua.create_function(traceback)?)?;
        for source in RUNTIME.iter().chain(headless.is_none().then_some(&STREAMS)) {
            lua.load(*source).set_name(format!("={LIBRARY}")).call::<()>(&bridge)?;
        }
        if headless.is_none() {
            set_hook(&lua, watch.clone(), bridge.clone())?;
        }
        let (registry, depth, in_command, output) = Default::default();
        Ok(Self { lua, bridge, registry, watch, layers, headless, depth, in_command, output })
    }

    pub fn compile(&self, UserFile { name, text }: &UserFile) -> anyhow::Result<Function> {
        // A `#!` line is skipped, but still counted.
        let start = if text.starts_with('#') { text.find('\n').unwrap_or(text.len()) } else { 0 };
        self.compile_chunk(format!("@{name}"), &text[start..])
    }

    pub fn compile_chunk(&self, name: String, code: &str) -> anyhow::Result<Function> {
        self.lua.load(code).set_name(name).into_function().map_err(|it| anyhow!(describe(&it)))
    }

    /// Calls a function, whose registrations go to `owner`. One that exits returns nothing.
    pub fn call(
        &self,
        ui: &mut Ui,
        host: &mut dyn Host,
        owner: Owner,
        function: &Function,
        args: impl IntoLuaMulti,
    ) -> anyhow::Result<MultiValue> {
        let depth = self.depth.get();
        ensure!(depth < MAX_DEPTH, "Lua calls itself through keys or commands without end");
        if depth == 0 && self.headless.is_none() {
            self.watch.start_budget();
        }
        let outer: Value = self.bridge.raw_get("call")?;
        let mut context = Context { vm: self, ui, host: &mut Watched(host, &self.watch), owner };
        self.depth.set(depth + 1);
        let result = self.lua.scope(|scope| {
            let call = scope.create_function_mut(|_, args| context.dispatch(args))?;
            self.bridge.raw_set("call", call)?;
            if self.watch.stopped().is_some() { Ok(MultiValue::new()) } else { function.call(args) }
        });
        self.depth.set(depth);
        let stop = self.watch.stopped();
        if let Err(mlua::Error::MemoryError(_)) = result {
            self.lua.gc_collect()?;
        }
        if depth == 0 {
            self.watch.finish();
            self.show_output(ui);
        }
        self.bridge.raw_set("call", outer)?;
        match stop {
            Some(Stop::Exit) => Ok(MultiValue::new()),
            Some(Stop::Runaway(report)) => Err(anyhow!(report)),
            None => result.map_err(|error| anyhow!(describe(&error))),
        }
    }

    /// Marks the time in which the editor waits for Lua.
    pub fn within_command<T>(&self, run: impl FnOnce() -> T) -> T {
        let outer = self.in_command.replace(true);
        let result = run();
        self.in_command.set(outer);
        result
    }

    pub fn is_within_command(&self) -> bool {
        self.in_command.get()
    }

    pub fn write(&self, text: &str) {
        let mut output = self.output.borrow_mut();
        let room = MAX_OUTPUT_BYTES.saturating_sub(output.len());
        output.push_str(&text[..text.floor_char_boundary(room)]);
        if (1..=text.len()).contains(&room) {
            output.push_str("\n… and more, which was dropped");
        }
    }

    fn show_output(&self, ui: &mut Ui) {
        let output = self.output.take();
        if !output.trim().is_empty() {
            ui.notify(Level::Info, output.trim_end());
        }
    }
}

fn set_hook(lua: &Lua, watch: Rc<Watch>, bridge: Table) -> mlua::Result<()> {
    let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_HOOK);
    lua.set_global_hook(triggers, move |lua, _| {
        if watch.is_due() {
            // Asking can fail, as when memory is short, and the budget must hold even then.
            let ask = || bridge.raw_get::<Function>("call")?.call::<(bool, bool)>("interrupted");
            look(lua, &watch, || matches!(ask(), Ok((true, true))));
        }
        watch.stopped().map_or(Ok(VmState::Continue), |_| Err(mlua::Error::runtime("stopped")))
    })
}

/// Stops the running code if it has spent its budget or the user wants it to.
pub fn look(lua: &Lua, watch: &Watch, interrupted: impl FnOnce() -> bool) {
    let why = match watch.is_spent() {
        true => "stopped after running for a second",
        false if interrupted() => "interrupted",
        false => return,
    };
    let traceback = lua.traceback(None, 0).map(|it| it.to_string_lossy()).unwrap_or_default();
    watch.stop(Stop::Runaway(tidy(&format!("{}: {why}\n{traceback}", caller(lua)))));
}

/// The innermost line of the user's own code that is running.
pub fn caller(lua: &Lua) -> Origin {
    let frame = |level| {
        lua.inspect_stack(level, |frame| {
            let source = frame.source().source?;
            let file = source.strip_prefix(['@', '=']).unwrap_or("a loaded string");
            let line = frame.current_line().filter(|_| file != LIBRARY)?;
            Some(Origin { file: file.into(), line: Some(line) })
        })
    };
    (0..).map_while(frame).flatten().next().unwrap_or(Origin { file: "Lua".into(), line: None })
}

fn describe(error: &mlua::Error) -> String {
    match error {
        mlua::Error::SyntaxError { message, .. } => message.clone(),
        mlua::Error::RuntimeError(message) => tidy(message),
        mlua::Error::MemoryError(_) => format!("Lua ran out of its {MAX_MEMORY_MB} MB of memory"),
        mlua::Error::CallbackError { cause, .. } => describe(cause),
        other => other.to_string(),
    }
}

/// Keeps the innermost traceback of a report, and in it the lines of the user's own code.
fn tidy(report: &str) -> String {
    let mut parts = report.split(TRACEBACK);
    let message = parts.next().unwrap_or_default();
    let message = message.replace("(global 'vim')", "(global 'vim'); here the API is `vireo`");
    let is_ours = |line: &str| ["[C]", LIBRARY, "(..."].iter().any(|it| line.starts_with(it));
    let frames = parts.next().unwrap_or_default().lines().map(str::trim);
    let frames: Vec<_> = frames.filter(|line| !line.is_empty() && !is_ours(line)).collect();
    match frames.is_empty() {
        true => message.trim_end().to_owned(),
        false => format!("{message}{TRACEBACK}\n  {}", frames.join("\n  ")),
    }
}

//! What both VMs are made of: a guarded Lua state, its tasks, its plugins and the common library.
//!
//! Lua reaches Rust through a single function, `bridge.call`, which every entry makes anew around
//! the [`Side`] that it was lent. When an API function calls Lua again, the inner call borrows from
//! the outer, so re-entry needs no shared mutable state. No `RefCell` is borrowed while Lua runs.

pub mod args;
mod bit;
pub mod json;
mod ledger;
mod library;
mod life;
mod loader;
mod module;
mod report;
mod scout;
mod tasks;
mod watch;
mod worker;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use mlua::{Function, HookTriggers, IntoLuaMulti, Lua, LuaString, MultiValue, Table, Value};

use self::args::Args;
pub use self::json::variants;
pub use self::ledger::Ledger;
use self::life::Lives;
pub use self::life::Owner;
use self::loader::Loader;
pub use self::loader::{Half, Listed};
pub use self::module::BuiltIn;
pub use self::report::{caller, diagnostic, place_of};
use self::report::{describe, tidy};
pub use self::scout::{Findings, scout};
use self::tasks::Tasks;
pub use self::tasks::{Progress, Promise, Task};
pub use self::watch::{Stop, Watch};
use self::worker::Worker;
use crate::config::{Diagnostic, Lazy, UserFile};
use crate::engine::Setup;
use crate::package::Resolved;
use crate::protocol::Level;

/// The processor time that code gets from one entry until it returns or waits.
pub const BUDGET: Duration = Duration::from_secs(1);
const MAX_MEMORY_MB: usize = 512;
/// How often Lua may call, through keys or commands, back into Lua.
const MAX_DEPTH: usize = 20;
const MAX_OUTPUT_BYTES: usize = 64 * 1024;
const MAX_LOADING_POLLS: usize = 1000;
const INSTRUCTIONS_PER_HOOK: u32 = 100;

/// The name of the library's chunks, which tracebacks leave out. `build.rs` gives it, too.
const LIBRARY: &str = "[vireo]";

/// Each is run with the bridge as its argument.
const CHUNKS: &[&[u8]] = &[
    chunk!("runtime/api"),
    chunk!("runtime/compat"),
    chunk!("runtime/guard"),
    chunk!("runtime/inspect"),
    chunk!("runtime/modules"),
    chunk!("runtime/tasks"),
];
const STREAMS: &[u8] = chunk!("runtime/streams");

/// What a VM's own API works on, lent for the length of one entry.
pub trait Side {
    /// Runs one of its functions, if it has one of that name.
    fn dispatch(&mut self, owner: Owner, name: &str, args: &mut Args) -> Option<Reply>;
    /// Whether the running code is no longer wanted.
    fn is_interrupted(&mut self) -> bool;
    /// Says what Lua printed, or an error that no caller is there to take.
    fn notify(&mut self, level: Level, text: String);
    /// Says why a plugin is not running.
    fn report(&mut self, problem: Diagnostic) {
        self.notify(problem.level, problem.to_string());
    }
    /// Removes all that an owner has registered.
    fn roll_back(&mut self, owner: Owner);
    /// Arranges for [`Runtime::rouse`] on any of the triggers. Only a `tui` module is ever lazy.
    fn put_off(&mut self, _: Owner, _: &Lazy) -> anyhow::Result<()> {
        Ok(())
    }
    /// Called before a package starts that is new or has changed.
    fn welcome(&mut self, _: &Resolved) {}
}

/// How an API function ends. Its error reaches Lua as a string that names the caller's line.
pub type Reply = anyhow::Result<Answer>;

pub enum Answer {
    Now(MultiValue),
    /// It has taken a [`Promise`], and its caller sleeps until that is kept.
    Later,
}

/// What sets one VM apart.
pub struct Recipe {
    pub half: Half,
    pub setup: Setup,
    /// The side's public functions, dotted and without `vireo.`.
    pub names: Vec<&'static str>,
    /// Lua that adds to the API. Each is run with the bridge as its argument.
    pub chunks: &'static [&'static [u8]],
    /// Under `vireo -l`, Lua has the standard streams, and the script all the time that it wants.
    pub is_script: bool,
    /// Called from any thread when [`Runtime::poll`] has something to do.
    pub wake: Arc<dyn Fn() + Send + Sync>,
}

pub struct Runtime {
    pub lua: Lua,
    pub bridge: Table,
    pub watch: Rc<Watch>,
    pub setup: Setup,
    pub ledger: Ledger,
    is_script: bool,
    names: Vec<&'static str>,
    lives: RefCell<Lives>,
    loader: Loader,
    tasks: Tasks,
    processes: library::Processes,
    worker: OnceCell<Worker>,
    depth: Cell<usize>,
    /// What the running code has printed.
    output: RefCell<String>,
}

impl Runtime {
    /// The global `vireo` is there, and acts for whoever's code is running. No plugin is.
    pub fn new(recipe: Recipe) -> anyhow::Result<Self> {
        let Recipe { half, setup, mut names, chunks, is_script, wake } = recipe;
        let (lua, watch) = (Lua::new(), Rc::new(Watch::default()));
        lua.set_memory_limit(MAX_MEMORY_MB << 20)?;
        names.extend(library::public_names());
        let bridge = lua.create_table()?;
        bridge.set("names", names.as_slice())?;
        bridge.set("bit", bit::library(&lua)?)?;
        bridge.set("null", Value::NULL)?;
        bridge.set("version", env!("CARGO_PKG_VERSION"))?;
        let stopping = watch.clone();
        bridge
            .set("stopped", lua.create_function(move |_, ()| Ok(stopping.stopped().is_some()))?)?;
        let traceback = |lua: &Lua, level: usize| lua.traceback(None, level + 1);
        bridge.set("traceback", lua.create_function(traceback)?)?;
        for source in CHUNKS.iter().chain(chunks).chain((!is_script).then_some(&STREAMS)) {
            lua.load(*source).set_name(format!("={LIBRARY}")).call::<()>(&bridge)?;
        }
        let api: Table = bridge.raw_get::<Function>("api")?.call(())?;
        lua.globals().raw_set("vireo", &api)?;
        set_hook(&lua, watch.clone(), bridge.clone())?;
        Ok(Self {
            ledger: Ledger::new(&setup.paths),
            lives: Lives::new(api).into(),
            loader: Loader::new(half),
            tasks: Tasks::new(wake),
            processes: library::Processes::default(),
            worker: OnceCell::new(),
            depth: Cell::new(0),
            output: RefCell::default(),
            lua,
            bridge,
            watch,
            setup,
            is_script,
            names,
        })
    }

    pub fn compile(&self, file: &UserFile) -> anyhow::Result<Function> {
        compile(&self.lua, file)
    }

    pub fn compile_chunk(&self, name: String, code: &str) -> anyhow::Result<Function> {
        compile_chunk(&self.lua, name, code)
    }

    /// Calls a function that has to answer at once, and so cannot wait. One that exits returns nothing.
    pub fn call(
        &self,
        side: &mut dyn Side,
        owner: Owner,
        function: &Function,
        args: impl IntoLuaMulti,
    ) -> anyhow::Result<MultiValue> {
        self.enter(side, owner, || function.call(args))
    }

    /// Does what is due: wakes tasks, and moves plugins on that are starting or stopping.
    pub fn poll(&self, side: &mut dyn Side) {
        self.resume_tasks(side);
        self.advance(side);
    }

    /// Polls until that moves no plugin on, so that code which waits only for plugins gets to its end.
    pub fn poll_while_loading(&self, side: &mut dyn Side) {
        for _ in 0..MAX_LOADING_POLLS {
            let before = self.plugins_revision();
            self.tasks.rest_until.take();
            self.poll(side);
            if self.plugins_revision() == before {
                break;
            }
        }
    }

    /// When to [`Self::poll`], if nothing wakes the caller before.
    pub fn deadline(&self) -> Option<Instant> {
        let all = [self.tasks.deadline(), self.loader.deadline(), self.ledger.save_by.get()];
        all.into_iter().flatten().min()
    }

    pub fn reply(&self, values: impl IntoLuaMulti) -> Reply {
        Ok(Answer::Now(values.into_lua_multi(&self.lua)?))
    }

    pub fn reply_json(&self, value: impl serde::Serialize) -> Reply {
        self.reply(json::to_lua(&self.lua, &serde_json::to_value(value)?)?)
    }

    /// The one way into Lua.
    fn enter(
        &self,
        side: &mut dyn Side,
        owner: Owner,
        run: impl FnOnce() -> mlua::Result<MultiValue>,
    ) -> anyhow::Result<MultiValue> {
        let depth = self.depth.get();
        ensure!(depth < MAX_DEPTH, "Lua calls itself through keys or commands without end");
        let is_free = self.is_script && !matches!(owner, Owner::Plugin(_));
        let budget = (!is_free).then(|| self.watch.start_budget(BUDGET));
        let outer: Value = self.bridge.raw_get("call")?;
        self.depth.set(depth + 1);
        let result = self.lua.scope(|scope| {
            let call = scope.create_function_mut(|_, call| self.dispatch(side, owner, call))?;
            self.bridge.raw_set("call", call)?;
            if self.watch.stopped().is_some() { Ok(MultiValue::new()) } else { run() }
        });
        self.depth.set(depth);
        let stop = self.watch.stopped();
        drop(budget);
        if let Err(mlua::Error::MemoryError(_)) = result {
            self.lua.gc_collect()?;
            // What it still holds would starve every other plugin.
            if self.lua.used_memory() > (MAX_MEMORY_MB << 20) / 2 {
                self.loader.evict(owner, "out of memory");
            }
        }
        self.lives.borrow_mut().note_run(owner);
        let output = if depth == 0 { self.output.take() } else { String::new() };
        if !output.trim().is_empty() {
            side.notify(Level::Info, output.trim_end().to_owned());
        }
        self.bridge.raw_set("call", outer)?;
        match stop {
            Some(Stop::Exit) => Ok(MultiValue::new()),
            Some(Stop::Runaway(report)) => Err(Runaway(report).into()),
            None => result.map_err(|error| anyhow!(self.explain(describe(&error)))),
        }
    }

    /// Runs a function by name. Returns true and its results, false and a message, or nothing if
    /// the caller is to sleep. `bound` is the plugin whose `api` was used.
    fn dispatch(
        &self,
        side: &mut dyn Side,
        running: Owner,
        (name, bound, can_wait, args): (LuaString, Option<u32>, bool, MultiValue),
    ) -> mlua::Result<MultiValue> {
        let (name, owner, args) =
            (name.to_str()?, bound.map_or(running, Owner::Plugin), &mut Args(args));
        self.tasks.allow_waiting(can_wait.then_some(running));
        let reply = match self.is_alive(owner) || bound.is_none() && *name == *"interrupted" {
            true => (side.dispatch(owner, &name, args))
                .or_else(|| library::dispatch(self, side, owner, &name, args))
                .unwrap_or_else(|| Err(anyhow!("`{name}` is not available here"))),
            false => Err(anyhow!("the plugin has been unloaded")),
        };
        if self.watch.is_due() {
            look(&self.lua, &self.watch, || side.is_interrupted());
        }
        match reply {
            _ if self.watch.stopped().is_some() => (false, "stopped").into_lua_multi(&self.lua),
            Ok(Answer::Now(values)) => (true, values).into_lua_multi(&self.lua),
            Ok(Answer::Later) => Ok(MultiValue::new()),
            Err(error) if self.names.contains(&&*name) => {
                (false, format!("vireo.{name}: {error:#}")).into_lua_multi(&self.lua)
            }
            Err(error) => (false, format!("{error:#}")).into_lua_multi(&self.lua),
        }
    }

    fn write(&self, text: &str) {
        let mut output = self.output.borrow_mut();
        let room = MAX_OUTPUT_BYTES.saturating_sub(output.len());
        output.push_str(&text[..text.floor_char_boundary(room)]);
        if (1..=text.len()).contains(&room) {
            output.push_str("\n… and more, which was dropped");
        }
    }
}

/// The error of code that had to be stopped.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Runaway(String);

fn compile(lua: &Lua, UserFile { name, text }: &UserFile) -> anyhow::Result<Function> {
    // A `#!` line is skipped, but still counted.
    let start = if text.starts_with('#') { text.find('\n').unwrap_or(text.len()) } else { 0 };
    compile_chunk(lua, format!("@{name}"), &text[start..])
}

fn compile_chunk(lua: &Lua, name: String, code: &str) -> anyhow::Result<Function> {
    lua.load(code).set_name(name).into_function().map_err(|it| anyhow!(describe(&it)))
}

fn set_hook(lua: &Lua, watch: Rc<Watch>, bridge: Table) -> mlua::Result<()> {
    let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_HOOK);
    lua.set_global_hook(triggers, move |lua, _| {
        if watch.is_due() {
            // Asking can fail, as when memory is short, and the budget must hold even then.
            let ask = || bridge.raw_get::<Function>("call")?.call::<(bool, bool)>("interrupted");
            look(lua, &watch, || matches!(ask(), Ok((true, true))));
        }
        match watch.stopped() {
            Some(_) => Err(mlua::Error::runtime("stopped")),
            None => Ok(mlua::VmState::Continue),
        }
    })
}

/// Stops the running code if it has spent its budget or is no longer wanted.
fn look(lua: &Lua, watch: &Watch, interrupted: impl FnOnce() -> bool) {
    // Asked first: the answer is also yes for a budget that runs out while it is being asked.
    let is_interrupted = interrupted();
    let why = match watch.spent() {
        Some(BUDGET) => "stopped after running for a second".to_owned(),
        Some(budget) => format!("stopped after running for {} ms", budget.as_millis()),
        None if is_interrupted => "interrupted".to_owned(),
        None => return,
    };
    let traceback = lua.traceback(None, 0).map(|it| it.to_string_lossy()).unwrap_or_default();
    watch.stop(Stop::Runaway(tidy(&format!("{}: {why}\n{traceback}", caller(lua)))));
}

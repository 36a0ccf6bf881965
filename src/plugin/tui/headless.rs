//! An interface with no terminal, for `vireo -l` and for commands that need what `init.lua` sets up.
//!
//! The engine starts, and is heard, only while a script waits or one of its commands does.
//! A script that only edits text therefore touches no database or network, and gives the same
//! result every time.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use mlua::Variadic;

use super::Plugins;
use crate::config::{Diagnostic, Flags, UserFile};
use crate::engine::{Engine, Setup};
use crate::keymap::{Key, Keymap, Layer, Mapping};
use crate::plugin::runtime::{Owner, Progress, Runtime, Stop, Watch};
use crate::protocol::{Event, Level, Request, RequestId};
use crate::text::display;
use crate::theme::{Colors, Themes};
use crate::ui::{self, Effect, Forgetful, Host, MOMENT, Start, Surroundings, Ui, load_keymaps};
use crate::vim::Options;

/// How often a script that waits looks at what other threads have done for it.
const POLL: Duration = Duration::from_millis(2);

/// What an instance starts from.
pub struct Instance {
    pub setup: Setup,
    pub flags: Flags,
    pub directory: PathBuf,
    pub problems: Vec<Diagnostic>,
}

pub struct Script {
    pub file: UserFile,
    pub args: Vec<OsString>,
    pub start: Start,
}

impl Instance {
    /// The keymap that the interface would start with. Notices go to stderr.
    pub fn keymap(self) -> anyhow::Result<Keymap> {
        let (mut ui, plugins) = self.start(None)?;
        let keymap = std::mem::take(&mut ui.editor.keymap);
        plugins.stop(&mut ui, &mut Nobody::default());
        Ok(keymap)
    }

    /// Runs a script to its end, and returns the exit status that it asked for.
    pub fn run(self, Script { file, args, start }: Script) -> anyhow::Result<u8> {
        let headless = Rc::new(Headless::new(self.setup.clone()));
        let (mut ui, plugins) = self.start(Some(headless.clone()))?;
        ui.start(start, Vec::new());
        while plugins.vm.runtime.is_loading() {
            headless.exchange(&mut ui, &plugins.vm.runtime)?;
        }
        headless.baseline.replace(Some(Baseline::of(&ui)));

        let (vm, host) = (&plugins.vm, &mut Nobody(Some(headless.clone())));
        let (runtime, lua) = (&vm.runtime, &vm.runtime.lua);
        let args = args.iter().map(|arg| lua.create_string(arg.as_bytes()));
        let args = args.collect::<mlua::Result<Variadic<_>>>()?;
        let arg = lua.create_sequence_from(args.iter())?;
        arg.set(0, file.name.as_str())?;
        lua.globals().set("arg", arg)?;
        runtime.bridge.raw_get::<mlua::Function>("search_directory")?.call::<()>(())?;
        let chunk = runtime.compile(&file)?;
        let outcome =
            match runtime.spawn(&mut vm.context(&mut ui, host), Owner::Script, &chunk, args) {
                Progress::Done(outcome) => outcome,
                Progress::Waiting(task) => loop {
                    headless.exchange(&mut ui, runtime)?;
                    match task.outcome() {
                        Some(outcome) => break outcome,
                        None if runtime.watch.stopped().is_some() => break Ok(Default::default()),
                        None if runtime.is_idle() => {
                            break Err(anyhow!("the script waits for nothing"));
                        }
                        None => {}
                    }
                },
            };
        let status = plugins.stop(&mut ui, host);
        print_notices(&mut ui);
        outcome.map(|_| status)
    }

    fn start(self, headless: Option<Rc<Headless>>) -> anyhow::Result<(Ui, Plugins)> {
        let Self { setup, flags, directory, mut problems } = self;
        let Setup { config, layers, .. } = setup.clone();
        let themes = Themes::new(&layers, config.theme.clone(), Colors::from_env(), &mut problems);
        let editor = ui::editor(&config, &layers, &mut problems);
        let memory = Box::new(Forgetful);
        let mut ui = Ui::new(Surroundings { editor, config, flags, directory, themes, memory });
        ui.leave_unattended();
        let (host, wake) = (&mut Nobody(headless.clone()), Arc::new(|| {}));
        let mut plugins = Plugins::new_in(headless, &setup, wake)?;
        plugins.start(&mut ui, host, &mut problems);
        problems.extend(load_keymaps(&mut ui.editor.keymap, &layers));
        problems.into_iter().for_each(|problem| ui.notify(problem.level, problem.to_string()));
        print_notices(&mut ui);
        Ok((ui, plugins))
    }
}

/// What a script has in place of the interface's event loop.
pub struct Headless {
    setup: Setup,
    unsent: RefCell<Vec<(RequestId, Request)>>,
    engine: RefCell<Option<(Engine, Receiver<Event>)>>,
    baseline: RefCell<Option<Baseline>>,
}

/// What the config had set up when the script began.
struct Baseline {
    options: Options,
    leaders: (Key, Key),
    mappings: Vec<Mapping>,
    /// The keymap's revision when it last matched.
    revision: Cell<u64>,
}

impl Headless {
    fn new(setup: Setup) -> Self {
        let (unsent, engine, baseline) = Default::default();
        Self { setup, unsent, engine, baseline }
    }

    /// Does what the interface has asked for, short of troubling the engine.
    pub fn obey(&self, ui: &mut Ui, watch: &Watch) {
        while let Some(effect) = ui.next_effect() {
            match effect {
                Effect::Request(id, request) => self.unsent.borrow_mut().push((id, *request)),
                Effect::Quit => watch.stop(Stop::Exit),
                Effect::Redraw | Effect::Alert(_) => {}
                _ => ui.notify(Level::Error, "that command needs a terminal"),
            }
        }
        print_notices(ui);
    }

    /// One round of the event loop. It waits a little for the engine, unless Lua has work to do.
    pub fn exchange(self: &Rc<Self>, ui: &mut Ui, runtime: &Runtime) -> anyhow::Result<()> {
        self.obey(ui, &runtime.watch);
        let due = runtime.deadline().map(|due| due.saturating_duration_since(Instant::now()));
        let mut patience = due.unwrap_or(POLL).min(POLL);
        while let Some(event) = self.next_event(std::mem::take(&mut patience))? {
            ui.event(event);
        }
        ui.tick(&mut Nobody(Some(self.clone())));
        ui.after_frame();
        self.obey(ui, &runtime.watch);
        Ok(())
    }

    fn next_event(&self, patience: Duration) -> anyhow::Result<Option<Event>> {
        let mut engine = self.engine.borrow_mut();
        let (engine, events) = match &mut *engine {
            Some(running) => running,
            stopped => {
                let (emit, events) = mpsc::channel();
                let started =
                    Engine::start(self.setup.clone(), move |it| drop(emit.send(it.open())))?;
                stopped.insert((started, events))
            }
        };
        self.unsent.take().into_iter().for_each(|(id, request)| engine.sender().send(id, request));
        match events.recv_timeout(patience) {
            Err(RecvTimeoutError::Disconnected) => bail!("the engine stopped"),
            event => Ok(event.ok()),
        }
    }

    /// Puts the editor back as the config left it. The keymap is rebuilt only if it has changed.
    pub fn reset(&self, ui: &mut Ui) {
        ui.reset_editor();
        let Some(baseline) = &*self.baseline.borrow() else { return };
        ui.editor.options = baseline.options.clone();
        let keymap = &mut ui.editor.keymap;
        if keymap.revision() != baseline.revision.get() {
            if keymap.leaders() != baseline.leaders {
                keymap.set_leaders(baseline.leaders.0, baseline.leaders.1);
            }
            keymap.remove(is_custom);
            baseline.mappings.iter().for_each(|mapping| keymap.add(mapping.clone()));
            baseline.revision.set(keymap.revision());
        }
    }
}

impl Baseline {
    fn of(Ui { editor, .. }: &Ui) -> Self {
        Self {
            options: editor.options.clone(),
            leaders: editor.keymap.leaders(),
            mappings: editor.keymap.mappings().filter(|it| is_custom(it)).cloned().collect(),
            revision: editor.keymap.revision().into(),
        }
    }
}

fn is_custom(mapping: &Mapping) -> bool {
    mapping.layer != Layer::Default
}

fn print_notices(ui: &mut Ui) {
    for (level, text) in ui.fresh_notices() {
        let label = match level {
            Level::Info => "",
            Level::Warning => "vireo: warning: ",
            Level::Error => "vireo: error: ",
        };
        let _ = writeln!(io::stderr(), "{label}{}", display::printable_lines(text));
    }
}

/// Stands in for the user, whose clipboard is not a script's.
#[derive(Default)]
pub struct Nobody(Option<Rc<Headless>>);

impl Host for Nobody {
    fn copy(&mut self, _: char, _: &str) {}

    fn paste(&mut self, _: char) -> Option<String> {
        None
    }

    fn pending_keys(&mut self) -> Vec<Key> {
        Vec::new()
    }

    fn is_closing(&mut self) -> bool {
        false
    }

    fn exchange(&mut self, requests: Vec<(RequestId, Request)>) -> anyhow::Result<Option<Event>> {
        let headless = self.0.as_ref().context("that command cannot run here")?;
        headless.unsent.borrow_mut().extend(requests);
        headless.next_event(MOMENT)
    }
}

//! The tui VM, and the [`Side`] that lends it the interface.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use super::api;
use super::events::Events;
use super::halves::Halves;
use super::headless::Headless;
use super::registry::Registry;
use super::renderer::Reads;
use crate::config::{Diagnostic, Lazy};
use crate::engine::Setup;
use crate::keymap::Key;
use crate::package::Resolved;
use crate::plugin::runtime::args::Args;
use crate::plugin::runtime::{Half, Owner, Recipe, Reply, Runtime, Side, Watch};
use crate::protocol::{Event, Level, Request, RequestId};
use crate::ui::{Host, Ui};

const CHUNKS: &[&[u8]] =
    &[chunk!("runtime/editor"), chunk!("runtime/screen"), chunk!("runtime/workspace")];

pub struct Vm {
    pub runtime: Runtime,
    pub registry: RefCell<Registry>,
    pub events: Events,
    pub halves: Rc<Halves>,
    /// For what the interface keeps of it.
    pub weak: Weak<Self>,
    /// Set while the code that runs may only read.
    pub reads: RefCell<Option<Reads>>,
    /// Counts the calls that may have changed something.
    pub calls: Cell<u64>,
    /// A renderer has failed, and the frame that it was in was too far on to say so.
    pub owes_frame: Cell<bool>,
    /// Set under `vireo -l`.
    pub headless: Option<Rc<Headless>>,
    /// The plugins that the user has just given an order for, and is to hear the outcome of.
    pub ordered: RefCell<Vec<String>>,
    /// The plugins' revision when it was last followed, and their errors then.
    followed: RefCell<(u64, Vec<String>)>,
    in_command: Cell<bool>,
}

/// What an API function works on.
pub struct Context<'a> {
    pub vm: &'a Vm,
    pub ui: &'a mut Ui,
    pub host: Watched<'a>,
    /// For whom the function in hand acts.
    pub owner: Owner,
}

/// A host that is closing once Lua has to stop, so that keys which Lua runs stop with it.
pub struct Watched<'a>(&'a mut dyn Host, &'a Watch);

/// What the interface knows an owner by.
pub fn author_of(owner: Owner) -> u32 {
    match owner {
        Owner::User => u32::MAX,
        Owner::Project => u32::MAX - 1,
        Owner::Script => u32::MAX - 2,
        Owner::Plugin(number) => number,
    }
}

impl Vm {
    pub fn new(
        setup: Setup,
        headless: Option<Rc<Headless>>,
        wake: Arc<dyn Fn() + Send + Sync>,
    ) -> anyhow::Result<Rc<Self>> {
        let (names, is_script) = (api::public_names().collect(), headless.is_some());
        let recipe = Recipe { half: Half::Tui, setup, names, chunks: CHUNKS, is_script, wake };
        let runtime = Runtime::new(recipe)?;
        let (registry, halves, ordered, followed, in_command) = Default::default();
        let (events, reads, calls, owes_frame) = Default::default();
        Ok(Rc::new_cyclic(|weak| Self {
            weak: weak.clone(),
            runtime,
            registry,
            events,
            halves,
            reads,
            calls,
            owes_frame,
            headless,
            ordered,
            followed,
            in_command,
        }))
    }

    pub fn context<'a>(&'a self, ui: &'a mut Ui, host: &'a mut dyn Host) -> Context<'a> {
        Context { vm: self, ui, host: Watched(host, &self.runtime.watch), owner: Owner::Script }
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

    /// Once the plugins are at rest after a change: takes back the problems that it has solved.
    pub fn follow_loads(&self, ui: &mut Ui) {
        let revision = self.runtime.plugins_revision();
        let is_followed = self.followed.borrow().0 == revision && self.ordered.borrow().is_empty();
        if self.runtime.is_loading() || !self.halves.have_changed.take() && is_followed {
            return;
        }
        let plugins = self.whole_plugins();
        let errors: Vec<_> = plugins.iter().filter_map(|it| it.error.clone()).collect();
        let (_, mut solved) = self.followed.replace((revision, errors.clone()));
        solved.retain(|it| !errors.contains(it));
        ui.retract(|problem| solved.contains(&problem.to_string()));
        // It may name commands that have come only now.
        ui.retry_keymaps(&self.runtime.setup.layers);
        let ordered = self.ordered.take();
        for plugin in plugins.iter().filter(|it| it.error.is_none() && ordered.contains(&it.id)) {
            ui.notify(Level::Info, format!("{} is {}.", plugin.id, plugin.state()));
        }
    }
}

impl Side for Context<'_> {
    fn dispatch(&mut self, owner: Owner, name: &str, args: &mut Args) -> Option<Reply> {
        let outer = std::mem::replace(&mut self.owner, owner);
        let reply = api::dispatch(self, name, args);
        self.owner = outer;
        self.vm.headless.iter().for_each(|it| it.obey(self.ui, &self.vm.runtime.watch));
        reply
    }

    fn is_interrupted(&mut self) -> bool {
        self.ui.is_interrupted(&mut self.host)
    }

    fn notify(&mut self, level: Level, text: String) {
        self.ui.notify(level, text);
    }

    fn report(&mut self, problem: Diagnostic) {
        self.ui.retract(|it| *it == problem);
        self.ui.report(vec![problem]);
    }

    fn roll_back(&mut self, owner: Owner) {
        self.vm.registry.borrow_mut().roll_back(&mut self.ui.editor.keymap, owner);
        self.vm.events.unsubscribe(|it| it.owner == owner);
        self.ui.withdraw_additions(&|tag| tag.author == author_of(owner));
    }

    fn put_off(&mut self, owner: Owner, lazy: &Lazy) -> anyhow::Result<()> {
        lazy.events
            .iter()
            .try_for_each(|it| self.vm.events.subscribe(owner, it, None).map(drop))?;
        let name = self.vm.runtime.name_of(owner).unwrap_or_default();
        self.vm.registry.borrow_mut().stand_in(&mut self.ui.editor.keymap, owner, &name, lazy)
    }

    fn welcome(&mut self, package: &Resolved) {
        let themes = package.install_themes(&self.vm.runtime.setup.paths);
        self.ui.report(themes.problems);
        if !themes.installed.is_empty() {
            self.ui.reload_theme();
        }
    }
}

impl Host for Watched<'_> {
    fn copy(&mut self, register: char, text: &str) {
        self.0.copy(register, text);
    }

    fn paste(&mut self, register: char) -> Option<String> {
        self.0.paste(register)
    }

    fn pending_keys(&mut self) -> Vec<Key> {
        self.0.pending_keys()
    }

    fn exchange(&mut self, requests: Vec<(RequestId, Request)>) -> anyhow::Result<Option<Event>> {
        self.0.exchange(requests)
    }

    fn is_closing(&mut self) -> bool {
        self.1.stopped().is_some() || self.1.spent().is_some() || self.0.is_closing()
    }
}

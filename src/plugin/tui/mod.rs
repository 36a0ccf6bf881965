//! The VM that shares a thread with the editor: keys, commands and drawing.

mod api;
mod element;
mod events;
mod halves;
mod handler;
mod headless;
mod registry;
mod renderer;
mod vm;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context as _;

use self::api::Details;
use self::headless::Headless;
pub use self::headless::{Instance, Nobody, Script};
use self::vm::Vm;
use super::runtime::{BuiltIn, Findings, Half, Owner, Progress, diagnostic, scout};
use crate::ahead::ahead;
use crate::config::{self, Diagnostic, Paths};
use crate::engine::Setup;
use crate::protocol::{Event, PluginRequest};
use crate::ui::{Host, Offer, PluginOrder, ScriptCall, Scripts, Ui};

macro_rules! built_in {
    ($($name:literal),+) => {&[$(BuiltIn {
        id: concat!("vireo.", $name),
        file: concat!("lua/plugins/", $name, ".lua"),
        code: chunk!("plugins/", $name),
    }),+]};
}

const BUILT_IN: &[BuiltIn] = built_in![
    "statusline",
    "tips",
    "which_key",
    "context",
    "mcp",
    "lsp",
    "todo",
    "files",
    "footer",
    "manager"
];

pub struct Plugins {
    vm: Rc<Vm>,
    /// Waits for the config's plugins, if it has any, which are found while the built-in ones start.
    findings: Option<Box<dyn FnOnce() -> Findings>>,
}

impl Plugins {
    /// Does all that needs no interface yet. `wake` is called from any thread when [`Ui::deadline`]
    /// has come nearer.
    pub fn new(setup: &Setup, wake: impl Fn() + Send + Sync + 'static) -> anyhow::Result<Self> {
        Self::new_in(None, setup, Arc::new(wake))
    }

    fn new_in(
        headless: Option<Rc<Headless>>,
        setup: &Setup,
        wake: Arc<dyn Fn() + Send + Sync>,
    ) -> anyhow::Result<Self> {
        let vm = Vm::new(setup.clone(), headless, wake).context("cannot start Lua")?;
        vm.runtime.list_built_in(BUILT_IN);
        let (specs, paths) = (setup.config.plugins.wanted().to_vec(), setup.paths.clone());
        if specs.is_empty() {
            return Ok(Self { vm, findings: None });
        }
        let findings = ahead(move || scout(&specs, &paths, Some(Half::Tui)))?;
        vm.runtime.ledger.read_ahead(Half::Tui);
        Ok(Self { vm, findings: Some(Box::new(findings)) })
    }

    /// Starts the built-in plugins alone, and reads no file. `ui` keeps them.
    pub fn built_in(ui: &mut Ui) -> anyhow::Result<()> {
        let (config, layers) = Default::default();
        let setup =
            Setup { config, layers, paths: Paths::under("/dev/null".as_ref()), extender: None };
        Self::new(&setup, || {})?.start(ui, &mut Nobody::default(), &mut Vec::new());
        Ok(())
    }

    /// Gives `ui` its Lua. The plugins start, and then the user's and the project's `init.lua` run.
    pub fn start(&mut self, ui: &mut Ui, host: &mut dyn Host, problems: &mut Vec<Diagnostic>) {
        let vm = &self.vm;
        vm.events.begin_at(ui);
        ui.set_scripts(vm.clone());
        let (runtime, context) = (&vm.runtime, &mut vm.context(ui, host));
        if runtime.setup.layers.user_folder().is_some() {
            vm.halves.ask(context.ui, PluginRequest::List, None, |_, _| {});
        }
        runtime.poll_while_loading(context);
        if let Some(findings) = self.findings.take() {
            runtime.list_found(context, findings());
            runtime.poll_while_loading(context);
        }
        for (owner, file) in runtime.setup.layers.files("init.lua", problems) {
            let owner = if owner == config::Owner::User { Owner::User } else { Owner::Project };
            let run = |chunk| match runtime.spawn(context, owner, &chunk, ()) {
                Progress::Done(outcome) => outcome.map(drop),
                Progress::Waiting(_) => Ok(()),
            };
            let failure = runtime.compile(&file).and_then(run).err();
            problems.extend(failure.map(|error| diagnostic(&file.name, &format!("{error:#}"))));
            runtime.poll_while_loading(context);
        }
        vm.halves.are_awaited.set(true);
        vm.follow_loads(ui);
    }

    /// Unloads everything, and waits for the cleanups. Returns what `os.exit` was given, or else 0.
    pub fn stop(&self, ui: &mut Ui, host: &mut dyn Host) -> u8 {
        let runtime = &self.vm.runtime;
        runtime.unload_all();
        loop {
            runtime.poll(&mut self.vm.context(ui, host));
            if !runtime.is_loading() || ui.hear_engine(host).is_err() {
                return runtime.watch.exit_status.get();
            }
        }
    }
}

impl Scripts for Vm {
    fn has(&self, id: &str) -> bool {
        self.registry.borrow().get(id).is_some()
    }

    fn run(&self, ui: &mut Ui, host: &mut dyn Host, call: ScriptCall) -> anyhow::Result<()> {
        self.within_command(|| handler::run(&mut self.context(ui, host), call))
    }

    fn execute(&self, ui: &mut Ui, host: &mut dyn Host, code: &str) -> anyhow::Result<()> {
        self.within_command(|| handler::execute(&mut self.context(ui, host), code))
    }

    fn offers(&self, ui: &mut Ui) -> Vec<Offer> {
        let all = self.registry.borrow().details();
        let offer = |it: Rc<Details>| Offer {
            is_listed: it.offer.is_listed && it.is_enabled(ui),
            ..it.offer.clone()
        };
        all.into_iter().map(offer).collect()
    }

    fn complete(&self, ui: &mut Ui, id: &str, word: &str) -> Vec<(String, String)> {
        let details = self.registry.borrow().get(id).and_then(|it| it.details.clone());
        details.map(|it| it.complete(ui, word)).unwrap_or_default()
    }

    fn plugins(&self) -> Vec<(String, String)> {
        self.whole_plugins().into_iter().map(|it| (it.id.clone(), it.state())).collect()
    }

    fn order(&self, ui: &mut Ui, order: PluginOrder, id: &str) -> anyhow::Result<()> {
        let request = self.begin_order(ui, order, id)?;
        let id = id.to_owned();
        self.halves.ask(ui, request, None, |vm, _| vm.ordered.borrow_mut().push(id));
        Ok(())
    }

    fn hear(&self, event: &Event) {
        self.events.hear(event);
        self.hear_halves(event);
    }

    fn deadline(&self, ui: &Ui) -> Option<Instant> {
        (self.owes_frame.get() || self.events.are_due(ui) || self.halves.are_due())
            .then(Instant::now)
            .or_else(|| self.runtime.deadline())
    }

    fn catch_up(&self, ui: &mut Ui, host: &mut dyn Host) {
        self.owes_frame.set(false);
        let context = &mut self.context(ui, host);
        self.follow_halves();
        self.runtime.poll(context);
        self.events.deliver(context);
        self.follow_loads(ui);
    }
}

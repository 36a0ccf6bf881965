//! Lua: `init.lua`, `:lua`, `vireo -l`, and the API that they are given.
//!
//! No Lua state exists until some Lua has to run. Whatever a script does comes back as a value or
//! an error, and whatever it registers is kept under its [`Owner`].

mod api;
mod args;
mod bit;
mod handler;
mod headless;
mod json;
mod registry;
mod vm;
mod watch;

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Context;
pub use headless::{Instance, Nobody, Script};

use self::headless::Headless;
use self::registry::Owner;
use self::vm::Vm;
use crate::config::{self, Diagnostic, Layers};
use crate::ui::{Host, ScriptCall, Scripts, Ui};

pub struct Plugins {
    layers: Layers,
    headless: Option<Rc<Headless>>,
    vm: OnceCell<Vm>,
}

impl Plugins {
    /// Gives `ui` its Lua, and runs the user's and the project's `init.lua`.
    pub fn start(
        ui: &mut Ui,
        host: &mut dyn Host,
        layers: &Layers,
        problems: &mut Vec<Diagnostic>,
    ) -> Rc<Self> {
        Self::start_in(None, ui, host, layers, problems)
    }

    /// What `os.exit` was given, or else 0.
    pub fn exit_status(&self) -> u8 {
        self.vm.get().map_or(0, |vm| vm.watch.exit_status.get())
    }

    fn start_in(
        headless: Option<Rc<Headless>>,
        ui: &mut Ui,
        host: &mut dyn Host,
        layers: &Layers,
        problems: &mut Vec<Diagnostic>,
    ) -> Rc<Self> {
        let plugins = Rc::new(Self { layers: layers.clone(), headless, vm: OnceCell::new() });
        ui.set_scripts(plugins.clone());
        for (owner, file) in layers.files("init.lua", problems) {
            let owner = if owner == config::Owner::User { Owner::User } else { Owner::Project };
            let ran = plugins.vm().and_then(|vm| vm.call(ui, host, owner, &vm.compile(&file)?, ()));
            problems.extend(ran.err().map(|error| diagnostic(&file.name, &format!("{error:#}"))));
        }
        plugins
    }

    fn vm(&self) -> anyhow::Result<&Vm> {
        if let Some(vm) = self.vm.get() {
            return Ok(vm);
        }
        let vm = Vm::new(self.layers.clone(), self.headless.clone()).context("cannot start Lua")?;
        Ok(self.vm.get_or_init(|| vm))
    }
}

impl Scripts for Plugins {
    fn has(&self, id: &str) -> bool {
        self.vm.get().is_some_and(|vm| vm.registry.borrow().get(id).is_some())
    }

    fn run(&self, ui: &mut Ui, host: &mut dyn Host, call: ScriptCall) -> anyhow::Result<()> {
        let vm = self.vm()?;
        vm.within_command(|| handler::run(vm, ui, host, call))
    }

    fn execute(&self, ui: &mut Ui, host: &mut dyn Host, code: &str) -> anyhow::Result<()> {
        let vm = self.vm()?;
        vm.within_command(|| handler::execute(vm, ui, host, code))
    }
}

/// Takes the line from a report that starts with a place in `file`, whose name Lua may have cut.
fn diagnostic(file: &str, report: &str) -> Diagnostic {
    let placed = report.split_once(": ").and_then(|(place, message)| {
        let (name, line) = place.rsplit_once(':')?;
        let line = line.parse().ok().filter(|_| file.ends_with(name.trim_start_matches("...")))?;
        Some(Diagnostic::error(file, Some(line), message))
    });
    placed.unwrap_or_else(|| Diagnostic::error(file, None, report))
}

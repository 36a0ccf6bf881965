//! The interface's view of plugins' server halves, which it reaches only through the engine.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::vm::Vm;
use crate::plugin::runtime::{Listed, Promise};
use crate::protocol::{Event, Failure, PluginEvent, PluginInfo, PluginMessage, PluginRequest};
use crate::ui::{PluginOrder, Ui};

type Sequel = Box<dyn FnOnce(&Vm)>;

#[derive(Default)]
pub struct Halves {
    /// As the engine last listed them.
    servers: RefCell<Vec<PluginInfo>>,
    /// Whether that list has changed since the interface last followed it.
    pub have_changed: Cell<bool>,
    /// What is to be done now that the engine has answered.
    sequels: RefCell<Vec<Sequel>>,
    /// Until the interface has started, nothing waits for the engine.
    pub are_awaited: Cell<bool>,
}

impl Halves {
    /// Asks something of a server half, and goes on with `then` unless that fails. Whoever holds no
    /// promise hears of a failure as the plugin's problem.
    pub fn ask(
        self: &Rc<Self>,
        ui: &mut Ui,
        request: PluginRequest,
        promise: Option<Promise>,
        then: impl FnOnce(&Vm, Option<Promise>) + 'static,
    ) {
        let halves = Rc::clone(self);
        ui.try_ask(request, move |_, reply: Result<Vec<PluginInfo>, Failure>| match reply {
            Ok(servers) => {
                halves.list(servers);
                halves.sequels.borrow_mut().push(Box::new(|vm| then(vm, promise)));
            }
            Err(failure) => {
                promise.into_iter().for_each(|it| it.settle(Err(failure.clone().into())))
            }
        });
    }

    fn list(&self, servers: Vec<PluginInfo>) {
        self.servers.replace(servers);
        self.have_changed.set(true);
    }

    pub fn are_due(&self) -> bool {
        !self.sequels.borrow().is_empty()
    }
}

impl Vm {
    /// Gives this half its order, and returns the same for the other.
    pub fn begin_order(
        &self,
        ui: &mut Ui,
        order: PluginOrder,
        id: &str,
    ) -> anyhow::Result<PluginRequest> {
        let id = id.to_owned();
        // If its server half fails as it did before, that is news again.
        let failed =
            self.whole_plugins().into_iter().find(|it| it.id == id).and_then(|it| it.error);
        ui.retract(|problem| Some(problem.to_string()) == failed);
        match order {
            PluginOrder::Reload => {
                self.runtime.reload_plugin(&id).map(|()| PluginRequest::Reload { id })
            }
            PluginOrder::Enable | PluginOrder::Disable => {
                let on = matches!(order, PluginOrder::Enable);
                self.runtime.switch_plugin(&id, on).map(|()| PluginRequest::Switch { id, on })
            }
        }
    }

    /// Each plugin as a whole: it is running if all its halves are.
    pub fn whole_plugins(&self) -> Vec<Listed> {
        let (mut plugins, servers) = (self.runtime.plugins(), self.halves.servers.borrow());
        for plugin in &mut plugins {
            if let Some(server) =
                servers.iter().find(|it| it.id == plugin.id && it.spec == plugin.spec)
            {
                plugin.active &= server.active;
                plugin.error = plugin.error.take().or_else(|| server.error.clone());
                plugin.load_ms += server.load_ms;
            }
        }
        plugins
    }

    pub fn hear_halves(&self, event: &Event) {
        match event {
            Event::Plugin(PluginEvent::Listed(servers)) => self.halves.list(servers.clone()),
            Event::Plugin(PluginEvent::Message(PluginMessage { plugin, name, data })) => {
                // It fails only if this VM is far behind, and then so are its own events.
                let _ = self.events.emit(channel(plugin.as_deref(), name), data.clone());
            }
            _ => {}
        }
    }

    pub fn follow_halves(&self) {
        self.halves.sequels.take().into_iter().for_each(|sequel| sequel(self));
    }
}

/// The event that a plugin's messages of one name arrive as. An id has no spaces.
pub fn channel(plugin: Option<&str>, name: &str) -> String {
    format!("{} .{name}", plugin.unwrap_or_default())
}

//! The server's own functions, and what they register. `lua/types/server.lua` documents each.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};

use super::prompt;
use super::tools::Definition;
use super::vm::{self, Callback, Vm};
use crate::config::Diagnostic;
use crate::engine::extension::Hook;
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::runtime::{Owner, Reply, Side, json};
use crate::protocol::{Level, PluginEvent, PluginMessage};

pub type Functions = &'static [(&'static str, fn(&Vm, Owner, &mut Args) -> Reply)];

const PUBLIC: Functions = &[
    ("event.receive", |vm, owner, args| {
        let name = args.next("name").string()?;
        register(vm, owner, &args.next("handler"), Purpose::Receiver(name))
    }),
    ("event.send", send),
    ("hook.on", hook),
    ("tool.register", |vm, owner, args| {
        let (definition, run) = Definition::read(&vm.runtime, &args.next("tool"))?;
        register(vm, owner, &run, Purpose::Tool(definition.into()))
    }),
];

const INTERNAL: Functions = &[("unregister", |vm, _, args| {
    let id = args.next("id").natural()?;
    vm.registry.borrow_mut().entries.retain(|entry| entry.id != id);
    vm.runtime.reply(())
})];

pub const HOOKS: &[(&str, Hook)] = &[
    ("tool.before", Hook::BeforeTool),
    ("tool.after", Hook::AfterTool),
    ("permission", Hook::Permission),
    ("turn.start", Hook::TurnStart),
    ("turn.end", Hook::TurnEnd),
    ("prompt", Hook::Prompt),
];
const HOOK_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REGISTRATIONS: usize = 1000;

#[derive(Default)]
pub struct Registry {
    /// Oldest first.
    entries: Vec<Entry>,
    last: usize,
}

struct Entry {
    id: usize,
    callback: Callback,
    purpose: Purpose,
}

enum Purpose {
    Tool(Arc<Definition>),
    /// With how long it may take.
    Hook(Hook, Duration),
    /// Of the messages with this name.
    Receiver(String),
}

pub fn public_names() -> Vec<&'static str> {
    PUBLIC.iter().map(|(name, _)| *name).collect()
}

impl Registry {
    pub fn hooks(&self, wanted: Hook) -> Vec<(Callback, Duration)> {
        let hooks = self.entries.iter().filter_map(|entry| match entry.purpose {
            Purpose::Hook(hook, limit) if hook == wanted => Some((entry.callback.clone(), limit)),
            _ => None,
        });
        hooks.collect()
    }

    pub fn kinds_of_hook(&self) -> Vec<Hook> {
        let has = |kind: &Hook| {
            self.entries
                .iter()
                .any(|it| matches!(it.purpose, Purpose::Hook(hook, _) if hook == *kind))
        };
        HOOKS.iter().map(|(_, hook)| *hook).filter(has).collect()
    }

    /// By name, so that a reload leaves the request as it was, and the provider's cache with it.
    pub fn definitions(&self) -> Vec<Arc<Definition>> {
        let mut all: Vec<_> = self.tools().map(|(definition, _)| Arc::clone(definition)).collect();
        all.sort_by(|one, other| one.name().cmp(other.name()));
        all.dedup_by(|one, other| one.name() == other.name());
        all
    }

    /// Newest first, since the newest of a name wins.
    pub fn tools(&self) -> impl Iterator<Item = (&Arc<Definition>, &Callback)> {
        self.entries.iter().rev().filter_map(|entry| match &entry.purpose {
            Purpose::Tool(definition) => Some((definition, &entry.callback)),
            _ => None,
        })
    }

    /// Newest first.
    pub fn receivers(&self, wanted: &str) -> Vec<Callback> {
        let takes = |it: &&Entry| matches!(&it.purpose, Purpose::Receiver(name) if name == wanted);
        self.entries.iter().rev().filter(takes).map(|entry| entry.callback.clone()).collect()
    }
}

impl Side for &Vm {
    fn dispatch(&mut self, owner: Owner, name: &str, args: &mut Args) -> Option<Reply> {
        let mut all = [PUBLIC, INTERNAL, prompt::METHODS].into_iter().flatten();
        all.find(|(known, _)| *known == name).map(|(_, function)| function(self, owner, args))
    }

    /// The engine never waits for Lua that is running, and the budget stops it soon enough.
    fn is_interrupted(&mut self) -> bool {
        false
    }

    fn notify(&mut self, level: Level, text: String) {
        self.notice(level, text);
    }

    fn report(&mut self, problem: Diagnostic) {
        vm::report(&self.outlet, &problem);
    }

    fn roll_back(&mut self, owner: Owner) {
        self.registry.borrow_mut().entries.retain(|entry| entry.callback.owner != owner);
    }
}

/// Answers with the function that undoes it.
fn register(vm: &Vm, owner: Owner, function: &Arg, purpose: Purpose) -> Reply {
    let (callback, mut registry) =
        (Callback { owner, function: function.function()? }, vm.registry.borrow_mut());
    let own = registry.entries.iter().filter(|entry| entry.callback.owner == owner).count();
    ensure!(own < MAX_REGISTRATIONS, "it has {MAX_REGISTRATIONS} tools and handlers already");
    registry.last += 1;
    let id = registry.last;
    registry.entries.push(Entry { id, callback, purpose });
    drop(registry);
    vm.runtime.reply(vm.runtime.undoer("unregister", owner, id)?)
}

fn hook(vm: &Vm, owner: Owner, args: &mut Args) -> Reply {
    let (hook, handler) = (args.next("name").choice(HOOKS)?, args.next("handler"));
    let limit =
        args.next("opts").fields(&["timeout"])?.get("timeout").optional(Arg::milliseconds)?;
    register(vm, owner, &handler, Purpose::Hook(hook, limit.unwrap_or(HOOK_TIMEOUT)))
}

fn send(vm: &Vm, owner: Owner, args: &mut Args) -> Reply {
    let name = args.next("name").string()?;
    let data = json::message(&vm.runtime, &args.next("data").value)?;
    let message = PluginMessage { plugin: vm.runtime.name_of(owner), name, data };
    let sent = vm.outlet.try_send(PluginEvent::Message(message));
    sent.map_err(|_| anyhow!("too many messages are waiting to be sent"))?;
    vm.runtime.reply(())
}

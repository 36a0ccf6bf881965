//! What Lua has registered, each thing under its owner, so that all of one owner's can be undone.

use std::collections::HashMap;
use std::rc::Rc;

use mlua::Function;

use super::api::Details;
use crate::config::Lazy;
use crate::keymap::{Command, Key, Keymap, Layer, MapMode, Mapping, Origin, Role, Scope, Target};
use crate::plugin::runtime::Owner;

pub fn layer_of(owner: Owner) -> Layer {
    match owner {
        Owner::User | Owner::Script => Layer::User,
        Owner::Project => Layer::Project,
        Owner::Plugin(_) => Layer::Plugin,
    }
}

#[derive(Clone)]
pub struct Handler {
    pub owner: Owner,
    pub command: Command,
    /// `None` for the trigger of a lazy plugin.
    pub function: Option<Function>,
    /// Those of a command that was registered as one.
    pub details: Option<Rc<Details>>,
    /// The mapping that the function is the right side of.
    pub mapped: Option<Mapped>,
}

#[derive(Clone)]
pub struct Mapped {
    pub mode: MapMode,
    pub keys: Vec<Key>,
    pub remap: bool,
}

/// Tells one registration from another of the same id.
pub type Serial = usize;

#[derive(Default)]
pub struct Registry {
    /// The last of each id is in force.
    handlers: HashMap<String, Vec<(Serial, Handler)>>,
    mappings: Vec<(Owner, Mapping)>,
    serial: Serial,
}

impl Registry {
    pub fn get(&self, id: &str) -> Option<&Handler> {
        self.handlers.get(id)?.last().map(|(_, handler)| handler)
    }

    /// Of the commands in force, in the order of their registration.
    pub fn details(&self) -> Vec<Rc<Details>> {
        let mut all: Vec<_> = self.handlers.values().filter_map(|stack| stack.last()).collect();
        all.sort_by_key(|(serial, _)| *serial);
        all.into_iter().filter_map(|(_, handler)| handler.details.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.handlers.values().map(Vec::len).sum::<usize>() + self.mappings.len()
    }

    /// Registers a function as the right side of a mapping, under an id that no one can have chosen.
    pub fn target(
        &mut self,
        keymap: &mut Keymap,
        (owner, role): (Owner, Role),
        function: Option<Function>,
        mapped: Mapped,
    ) -> Target {
        let id = format!("<Lua {}>", self.serial + 1);
        let command = Command::new(id.clone(), "A Lua function").with_role(role);
        let command = Command { anonymous: true, ..command };
        self.register(
            keymap,
            Handler { owner, command, function, details: None, mapped: Some(mapped) },
        );
        Target::command(&id)
    }

    /// Puts the keys and commands in place that are to start the lazy plugin `name`.
    pub fn stand_in(
        &mut self,
        keymap: &mut Keymap,
        owner: Owner,
        name: &str,
        lazy: &Lazy,
    ) -> anyhow::Result<()> {
        let description = format!("Load {name}");
        for id in
            lazy.commands.iter().filter(|id| keymap.commands.get(id).is_none()).collect::<Vec<_>>()
        {
            let command = Command::new(id.clone(), description.clone());
            self.register(
                keymap,
                Handler { owner, command, function: None, details: None, mapped: None },
            );
        }
        for (keys, mode) in
            lazy.keys.iter().flat_map(|it| [(it, MapMode::Normal), (it, MapMode::Visual)])
        {
            let keys = Key::parse_sequence(keys)?;
            let mapped = Mapped { mode, keys: keys.clone(), remap: true };
            let mapping = Mapping {
                layer: Layer::Plugin,
                scope: Scope::GLOBAL.into(),
                target: self.target(keymap, (owner, Role::Expression), None, mapped),
                description: Some(description.as_str().into()),
                nowait: false,
                origin: Origin { file: name.into(), line: None },
                mode,
                keys,
            };
            self.map(keymap, owner, mapping);
        }
        Ok(())
    }

    pub fn register(&mut self, keymap: &mut Keymap, handler: Handler) -> Serial {
        self.serial += 1;
        keymap.commands.register(handler.command.clone());
        let id = handler.command.id.to_string();
        self.handlers.entry(id).or_default().push((self.serial, handler));
        self.serial
    }

    pub fn unregister(&mut self, keymap: &mut Keymap, serial: Serial) {
        self.remove_handlers(keymap, |it, _| it == serial);
    }

    /// Adds a mapping in place of the owner's own of the same keys.
    pub fn map(&mut self, keymap: &mut Keymap, owner: Owner, mapping: Mapping) {
        self.unmap(keymap, owner, &mapping.scope, mapping.mode, &mapping.keys);
        keymap.add(mapping.clone());
        self.mappings.push((owner, mapping));
    }

    /// Says whether the owner had such a mapping.
    pub fn unmap(
        &mut self,
        keymap: &mut Keymap,
        owner: Owner,
        scope: &str,
        mode: MapMode,
        keys: &[Key],
    ) -> bool {
        let found = self.mappings.iter().position(|(its_owner, it)| {
            (*its_owner, it.mode, &*it.scope) == (owner, mode, scope)
                && keymap.spell_the_same(&it.keys, keys)
        });
        let Some((_, old)) = found.map(|at| self.mappings.remove(at)) else { return false };
        let id = old.target.command_id();
        self.remove_handlers(keymap, |_, it| it.command.anonymous && Some(&*it.command.id) == id);
        keymap.remove(|it| *it == old) > 0
    }

    pub fn roll_back(&mut self, keymap: &mut Keymap, owner: Owner) {
        let owned: Vec<_> = self.mappings.extract_if(.., |(it, _)| *it == owner).collect();
        keymap.remove(|mapping| owned.iter().any(|(_, it)| it == mapping));
        self.remove_handlers(keymap, |_, handler| handler.owner == owner);
    }

    /// Removing a command uncovers the one that it replaced.
    fn remove_handlers(
        &mut self,
        keymap: &mut Keymap,
        unwanted: impl Fn(Serial, &Handler) -> bool,
    ) {
        self.handlers.retain(|id, stack| {
            let before = stack.len();
            stack.retain(|(serial, handler)| !unwanted(*serial, handler));
            match stack.last() {
                _ if stack.len() == before => {}
                Some((_, handler)) => keymap.commands.register(handler.command.clone()),
                None => keymap.commands.remove(id),
            }
            !stack.is_empty()
        });
    }
}

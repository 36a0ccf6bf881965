//! The registry of commands. A command has an id and a description, and knows nothing of keys.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::text::did_you_mean;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    /// Dotted and permanent, such as `session.new`.
    pub id: Cow<'static, str>,
    pub description: Cow<'static, str>,
    pub role: Role,
    /// It exists for one mapping alone, and no list shows it.
    pub anonymous: bool,
    /// It reads one more character, as `f` does. An operator reads it after its motion.
    pub takes_char: bool,
}

/// The part that a command plays in Vim's grammar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Action,
    Motion,
    Object,
    Operator,
    /// Stands for keys that it computes, so the command being typed goes on.
    Expression,
}

impl Command {
    pub fn new(
        id: impl Into<Cow<'static, str>>,
        description: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            id: id.into(),
            description: description.into(),
            role: Role::Action,
            anonymous: false,
            takes_char: false,
        }
    }

    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

#[derive(Debug, Default)]
pub struct Commands(BTreeMap<Cow<'static, str>, Command>);

impl Commands {
    /// Adds a command, or replaces the one with its id.
    pub fn register(&mut self, command: Command) {
        self.0.insert(command.id.clone(), command);
    }

    pub fn remove(&mut self, id: &str) {
        self.0.remove(id);
    }

    pub fn get(&self, id: &str) -> Option<&Command> {
        self.0.get(id)
    }

    /// The command, or an error that suggests the nearest id.
    pub fn find(&self, id: &str) -> Result<&Command, String> {
        self.get(id).ok_or_else(|| {
            format!("unknown command `{id}`{}", did_you_mean(id, self.iter().map(|it| &it.id)))
        })
    }

    /// Every command that is not anonymous, ordered by id.
    pub fn iter(&self) -> impl Iterator<Item = &Command> {
        self.0.values().filter(|command| !command.anonymous)
    }
}

//! The shape of a built-in command. Each feature keeps its own table of them beside its code.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::operator::Operand;
use super::{Editor, Reach, cmdline, grammar, history, insert, marks, motion, object, operator};
use super::{ex, repeat, search, typing, visual};
use crate::keymap::{Command, Role};
use crate::text::Pos;

const TABLES: &[&[Builtin]] = &[
    grammar::COMMANDS,
    motion::COMMANDS,
    search::COMMANDS,
    marks::COMMANDS,
    object::COMMANDS,
    operator::COMMANDS,
    visual::COMMANDS,
    insert::COMMANDS,
    typing::COMMANDS,
    history::COMMANDS,
    repeat::COMMANDS,
    cmdline::COMMANDS,
    ex::substitute::COMMANDS,
];

/// Why a command stopped. It drops the rest of a macro or a mapping, but no typed key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// There was nothing to do it to, where Vim would beep.
    Failed,
    Error(String),
    ReadOnly,
    /// Not a failure: run the command again once the host has filled this register.
    NeedsClipboard(char),
    /// Nor is this.
    Needs(super::Need),
}

pub type Outcome<T = ()> = Result<T, Stop>;

pub fn error<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Stop::Error(message.into()))
}

pub fn require(condition: bool) -> Outcome {
    if condition { Ok(()) } else { Err(Stop::Failed) }
}

/// Refuses a count that would make more text than anyone means to.
pub fn limit_growth(bytes: usize, times: usize) -> Outcome {
    const LIMIT_MB: usize = 16;
    if times > 1 && bytes.saturating_mul(times) > LIMIT_MB << 20 {
        return error(format!("that count would add more than {LIMIT_MB} MB of text"));
    }
    Ok(())
}

/// One use of a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub id: Arc<str>,
    pub count: Option<usize>,
    pub register: Option<char>,
    pub argument: Option<String>,
}

impl Call {
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self { id: id.into(), count: None, register: None, argument: None }
    }

    pub fn with_argument(self, argument: impl Into<String>) -> Self {
        Self { argument: Some(argument.into()), ..self }
    }

    pub fn times(&self) -> usize {
        self.count.unwrap_or(1)
    }

    pub fn text(&self) -> &str {
        self.argument.as_deref().unwrap_or_default()
    }

    pub fn char(&self) -> char {
        self.text().chars().next().unwrap_or_default()
    }
}

/// What a command reads after its keys. Mappings do not apply to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Char,
    Register,
    Mark,
    /// Any key at all, or a character by its number.
    Literal,
    /// Two keys that name a character.
    Digraph,
    /// A command line with this prompt.
    Line(char),
}

/// What a text object covers. In Visual mode the cursor goes to `to`.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub from: Pos,
    pub to: Pos,
    pub reach: Reach,
}

pub type Run<T = ()> = fn(&mut Editor, &Call) -> Outcome<T>;
pub type Operate = fn(&mut Editor, &Call, Operand) -> Outcome;

#[derive(Clone, Copy)]
pub enum Kind {
    /// Adds to the command being typed: a digit, a register.
    Prefix(Run),
    /// Moves the cursor.
    Motion(Run<Reach>),
    Object(Run<Span>),
    Operator(Operate),
    /// An operator and a motion, by their ids.
    Shorthand(&'static str, &'static str),
    Action(Run),
    /// Hands the call on to other commands, which then finish it.
    Relay(Run),
    /// Runs in Insert and Replace mode only.
    Insert(Run),
    /// Runs on the command line only.
    Cmdline(Run),
}

pub struct Builtin {
    pub id: &'static str,
    description: &'static str,
    pub kind: Kind,
    pub argument: Option<Argument>,
    /// Refused in a read-only buffer.
    pub edits: bool,
    /// Repeated by `.`.
    pub repeats: bool,
    /// Recorded in the jump list.
    pub jumps: bool,
    /// A motion over which even a small delete goes to register 1.
    pub far: bool,
    /// An operator that works on whole lines, so a selected line break adds no line.
    pub on_lines: bool,
}

pub const fn builtin(id: &'static str, description: &'static str, kind: Kind) -> Builtin {
    let (edits, repeats, jumps, far, on_lines) = (false, false, false, false, false);
    Builtin { id, description, kind, argument: None, edits, repeats, jumps, far, on_lines }
}

pub const fn motion(id: &'static str, description: &'static str, run: Run<Reach>) -> Builtin {
    builtin(id, description, Kind::Motion(run))
}

pub const fn object(id: &'static str, description: &'static str, run: Run<Span>) -> Builtin {
    builtin(id, description, Kind::Object(run))
}

pub const fn action(id: &'static str, description: &'static str, run: Run) -> Builtin {
    builtin(id, description, Kind::Action(run))
}

pub const fn relay(id: &'static str, description: &'static str, run: Run) -> Builtin {
    builtin(id, description, Kind::Relay(run))
}

pub const fn in_insert(id: &'static str, description: &'static str, run: Run) -> Builtin {
    builtin(id, description, Kind::Insert(run))
}

/// An action that edits, and that `.` repeats.
pub const fn change(id: &'static str, description: &'static str, run: Run) -> Builtin {
    action(id, description, run).edits().repeats()
}

impl Builtin {
    pub const fn takes(self, argument: Argument) -> Self {
        Self { argument: Some(argument), ..self }
    }

    pub const fn edits(self) -> Self {
        Self { edits: true, ..self }
    }

    pub const fn repeats(self) -> Self {
        Self { repeats: true, ..self }
    }

    pub const fn jumps(self) -> Self {
        Self { jumps: true, ..self }
    }

    pub const fn far(self) -> Self {
        Self { far: true, ..self }
    }

    pub const fn on_lines(self) -> Self {
        Self { on_lines: true, ..self }
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        TABLES.iter().copied().flatten()
    }

    pub fn get(id: &str) -> Option<&'static Self> {
        static BY_ID: LazyLock<HashMap<&str, &Builtin>> =
            LazyLock::new(|| Builtin::all().map(|builtin| (builtin.id, builtin)).collect());
        BY_ID.get(id).copied()
    }

    pub fn command(&self) -> Command {
        Command::new(self.id, self.description).with_role(match self.kind {
            Kind::Motion(_) => Role::Motion,
            Kind::Object(_) => Role::Object,
            Kind::Operator(_) => Role::Operator,
            _ => Role::Action,
        })
    }
}

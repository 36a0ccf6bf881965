//! What goes into the editor, and what it asks of its host.

use std::ops::Range;
use std::sync::Arc;

use super::{Elsewhere, Need, Region};
use crate::keymap::Key;
use crate::text::Pos;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    /// Text, which is never mapped.
    Paste(String),
    /// `timeoutlen` has passed since [`Editor::awaits_timeout`](super::Editor::awaits_timeout).
    Timeout,
}

/// Something for the host to do before its next [`step`](super::Editor::step). The keys that
/// follow have not been read yet, so they will see whatever the host changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Run a command that the host registered. A motion or a text object is then given an
    /// [`answer`](super::Editor::answer), and any command may [`fail`](super::Editor::fail).
    Command(Invocation),
    /// Run an ex command that the editor does not know.
    Ex(ExCall),
    /// May have several lines.
    Message(String),
    Error(String),
    /// `register` is `+`, or `*` for the primary selection.
    SetClipboard {
        register: char,
        text: String,
    },
    /// Give the clipboard to [`set_clipboard`](super::Editor::set_clipboard). Without that, the
    /// register keeps what was last yanked into it.
    GetClipboard {
        register: char,
    },
    /// In Terminal mode, a paste or a key that is no mapping.
    Relay(Input),
    Needs(Need),
    Elsewhere(Elsewhere),
    /// An edit was refused because the buffer is read-only.
    ReadOnly,
    /// A macro has run for a while. Look for a key that should
    /// [`interrupt`](super::Editor::interrupt) it, or just go on.
    Busy,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocation {
    pub id: Arc<str>,
    pub count: Option<usize>,
    pub register: Option<char>,
    /// What an operator works on.
    pub region: Option<Region>,
    /// For a command that takes one.
    pub char: Option<String>,
}

impl Invocation {
    pub fn new(id: impl Into<Arc<str>>, region: Option<Region>) -> Self {
        Self { id: id.into(), count: None, register: None, region, char: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExCall {
    pub name: String,
    pub bang: bool,
    pub args: String,
    /// The lines that were named before the command, from 0.
    pub range: Option<Range<usize>>,
}

/// Where a host's motion or text object leads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// `jump` records the old position in the jump list.
    Motion {
        to: Pos,
        reach: Reach,
        jump: bool,
    },
    Object {
        start: Pos,
        end: Pos,
        reach: Reach,
    },
    /// The host has taken the cursor somewhere itself.
    Left,
}

/// How much of the text between its two ends a motion covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Up to the later end. If that starts a line, the line break before it is left out too.
    Exclusive,
    /// Up to the later end, exactly.
    Exact,
    /// The character at the later end as well.
    Inclusive,
    Linewise,
}

//! Programs on pseudo-terminals, which an engine owns and any client may watch.
//!
//! The engine is the emulator. Clients get rows, never the program's own bytes, so one that comes
//! late or reads slowly sees the same screen as the others.

use std::num::NonZeroU16;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many rows a terminal keeps of those that have left its screen.
pub const TERMINAL_HISTORY: usize = 10_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TerminalRequest {
    /// Runs a command, or else the user's shell, and attaches to it.
    Open { directory: PathBuf, command: Option<String>, size: TerminalSize },
    /// Replies with the terminals of every engine on this host.
    List,
    /// Replies with all of its rows; every later [`TerminalEvent`] follows.
    Attach { terminal: TerminalId },
    /// Ends its events for this client.
    Detach { terminal: TerminalId },
    /// Types text, in which keys are spelt as xterm sends them.
    Input { terminal: TerminalId, text: String },
    /// It has one size for all its clients: the last that was asked for.
    Resize { terminal: TerminalId, size: TerminalSize },
    /// Hangs up on its program, and forgets it.
    Close { terminal: TerminalId },
}

/// The name of its engine's socket, a dot and a number.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct TerminalId(pub String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TerminalSize {
    pub rows: NonZeroU16,
    pub columns: NonZeroU16,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TerminalInfo {
    pub id: TerminalId,
    /// None for the user's shell.
    pub command: Option<String>,
    pub directory: PathBuf,
    /// The program's exit status, once it has ended.
    pub exit: Option<u32>,
    /// In a list: the interface that opened it has gone.
    pub detached: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TerminalScreen {
    pub info: TerminalInfo,
    /// From nothing.
    pub update: TerminalUpdate,
}

/// Each row is text with SGR sequences for its colours, and stands by itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TerminalUpdate {
    /// The rows that have left the top of the screen, oldest first.
    pub scrolled: Vec<String>,
    /// The rows of the screen that differ from before, by their place from 0.
    pub rows: Vec<(u16, String)>,
    pub state: TerminalState,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TerminalState {
    pub height: u16,
    /// A row and a column, from 0.
    pub cursor: (u16, u16),
    pub hides_cursor: bool,
    /// The arrow keys are to be sent as `ESC O A` and so on.
    pub application_cursor: bool,
    pub bracketed_paste: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TerminalEvent {
    Updated(TerminalUpdate),
    /// With the program's exit status.
    Exited(u32),
    /// The client fell behind, and has to attach again.
    Lagged,
    Closed,
}

impl TerminalId {
    pub fn socket(&self) -> &str {
        self.0.rsplit_once('.').map_or("", |(socket, _)| socket)
    }
}

impl TerminalUpdate {
    /// Brings the rows of a screen up to date.
    pub fn apply(&self, screen: &mut Vec<String>) {
        screen.resize(self.state.height.into(), String::new());
        for (at, row) in &self.rows {
            screen.get_mut(usize::from(*at)).into_iter().for_each(|old| old.clone_from(row));
        }
    }
}

//! Moving a session's files together with its conversation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Move, SessionId, TurnId, words};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UndoRequest {
    /// Replies with the [`Staging`] that results. Refused while the session is busy.
    ///
    /// After a move was cut off, a step the same way completes it, a step the other way rolls it
    /// back, and anything else is refused.
    Move { session: SessionId, to: Move, extent: Extent },
    /// Replies with the session's [`Staging`].
    Staging { session: SessionId },
}

words! {
    /// What an undo moves.
    Extent: "extent" {
        Both = "both",
        Conversation = "conversation",
        Files = "files",
    }
}

words! {
    Direction: "direction" {
        Undo = "undo",
        Redo = "redo",
    }
}

/// All that has been undone and redone since the last send.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Staging {
    pub turns: Vec<StagedTurn>,
    /// By path.
    pub files: Vec<StagedFile>,
    /// A move that a crash cut off, and that has to be completed or rolled back.
    pub cut_off: Option<Direction>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StagedTurn {
    pub id: TurnId,
    pub prompt: String,
    pub direction: Direction,
    pub extent: Extent,
    /// Why some of what it changed is not known.
    pub gap: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StagedFile {
    /// From the session's directory, if it is inside that.
    pub path: String,
    pub turn: TurnId,
    pub fate: Fate,
    /// It changed while a command ran, so the change may have been someone else's.
    pub unsure: bool,
}

/// What a move did to a file. Of two, the later here is the one to show.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Restored,
    Removed,
    /// Restored around what someone else has changed since.
    Merged,
    /// Left alone, since no copy was kept.
    Skipped(Skip),
    /// Left alone, since someone else has changed the same lines.
    Conflict,
}

words! {
    /// Why a checkpoint has no copy of a file.
    Skip: "reason" {
        Ignored = "ignored",
        Huge = "huge",
        Unreadable = "unreadable",
        /// A pipe, a socket or a device.
        Special = "special",
        /// The copy is missing or damaged.
        Lost = "lost",
    }
}

impl Direction {
    pub fn opposite(self) -> Self {
        match self {
            Self::Undo => Self::Redo,
            Self::Redo => Self::Undo,
        }
    }

    pub fn done(self) -> &'static str {
        match self {
            Self::Undo => "undone",
            Self::Redo => "redone",
        }
    }
}

impl Fate {
    pub fn is_moved(self) -> bool {
        matches!(self, Self::Restored | Self::Removed | Self::Merged)
    }
}

impl Staging {
    /// For each turn and file: what became of it, its name, and what else there is to say.
    pub fn rows(&self) -> Vec<[String; 3]> {
        let turn =
            |it: &StagedTurn| [it.direction.done().into(), format!("“{}”", it.prompt), it.remark()];
        let file = |file: &StagedFile| {
            let (fate, remark) = file.describe();
            [fate, &file.path, remark].map(String::from)
        };
        self.turns.iter().map(turn).chain(self.files.iter().map(file)).collect()
    }
}

impl StagedTurn {
    /// What did not move with it.
    pub fn remark(&self) -> String {
        match (self.extent, &self.gap) {
            (Extent::Conversation, _) => "conversation only".into(),
            (_, Some(why)) => format!("some of its changes are not known: {why}"),
            (Extent::Files, None) => "files only".into(),
            (Extent::Both, None) => String::new(),
        }
    }
}

impl StagedFile {
    /// A word for what became of it, and what else there is to say.
    pub fn describe(&self) -> (&'static str, &'static str) {
        let unsure = "changed while a command ran, maybe not by it";
        match self.fate {
            Fate::Restored => ("restored", if self.unsure { unsure } else { "" }),
            Fate::Removed => ("removed", if self.unsure { unsure } else { "" }),
            Fate::Merged => ("merged", if self.unsure { unsure } else { "later edits are kept" }),
            Fate::Conflict => ("conflict", "a later edit overlaps, so it is left as it is"),
            Fate::Skipped(why) => ("skipped", why.explain()),
        }
    }
}

impl Skip {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Ignored => "cannot be restored: it is ignored",
            Self::Huge => "cannot be restored: it is too large",
            Self::Unreadable => "cannot be restored: it could not be read",
            Self::Special => "cannot be restored: it is not a regular file",
            Self::Lost => "cannot be restored: its copy is damaged",
        }
    }
}

//! What has changed in the files, worked out on the engine's side.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SessionId, TurnId, words};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiffRequest {
    /// Replies with a [`Diff`] that has counts and no hunks.
    Files { scope: DiffScope },
    /// Replies with a [`Diff`].
    Hunks { scope: DiffScope },
    /// Takes a hunk out of its file, and replies with a [`RevertId`].
    Revert { scope: DiffScope, path: String, hunk: HunkId },
    /// Puts a reverted hunk back, and replies with the [`RevertId`] that would take it out again.
    Unrevert { scope: DiffScope, revert: RevertId },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiffScope {
    /// Without a turn, the latest whose changes are in the files.
    Turn { session: SessionId, turn: Option<TurnId> },
    /// What the session and its subagents changed, less what is undone.
    Session { session: SessionId },
    /// Against the repository's `HEAD`, whoever changed it.
    WorkingTree { directory: PathBuf },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// By path.
    pub files: Vec<ChangedFile>,
    /// How many more there are.
    pub left_out: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    /// From the scope's directory, if it is inside that.
    pub path: String,
    /// The path that it had, if it was renamed.
    pub from: Option<String>,
    pub status: FileStatus,
    pub added: usize,
    pub removed: usize,
    /// What its lines do not show, such as "binary".
    pub note: String,
    /// A change that has no lines is one hunk with no text. So is a renaming, which comes first.
    pub hunks: Vec<Hunk>,
}

words! {
    FileStatus: "status" {
        Added = "added",
        Modified = "modified",
        Deleted = "deleted",
        Renamed = "renamed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    pub id: HunkId,
    /// As in a unified diff, from the `@@` line on, with `\n` line ends.
    pub text: String,
}

/// Made from a hunk's path and lines, so it lasts while the hunk only moves.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct HunkId(pub String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct RevertId(pub u64);

impl DiffScope {
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Turn { session, .. } | Self::Session { session } => Some(session),
            Self::WorkingTree { .. } => None,
        }
    }
}

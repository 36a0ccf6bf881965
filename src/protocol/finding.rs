//! Finding messages again: by bookmark, or by their words.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MessageId, SessionId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindRequest {
    /// Replies with the [`Found`] bookmarks of a directory's sessions, newest first.
    Bookmarks { directory: PathBuf },
    /// A message that has a bookmark keeps it as it is. An empty name is none.
    AddBookmark { session: SessionId, message: MessageId, name: String },
    /// An empty name is none.
    RenameBookmark { session: SessionId, message: MessageId, name: String },
    /// Leaves the message itself as it is.
    RemoveBookmark { session: SessionId, message: MessageId },
    /// Replies with the [`Found`] messages of all sessions that hold every word of `query`, the
    /// last as a prefix: those of `directory` first, and then the newest.
    Search { directory: PathBuf, query: String },
}

/// A message of some session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    pub session: SessionId,
    /// The session's.
    pub title: String,
    pub directory: PathBuf,
    pub message: MessageId,
    /// A bookmark's name, if it has one.
    pub name: String,
    /// One line of the message.
    pub excerpt: String,
}

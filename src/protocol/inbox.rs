//! What needs the user, across all sessions.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SessionId, Timestamp, words};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InboxRequest {
    /// Replies with every [`InboxItem`], oldest first.
    List,
    /// Takes a session's item off the list, unless it waits for an answer.
    Dismiss { session: SessionId },
}

/// A session has one at most.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InboxItem {
    pub session: SessionId,
    pub title: String,
    pub directory: PathBuf,
    pub need: Need,
    /// One line of the request, the error or the reply.
    pub text: String,
    pub at: Timestamp,
}

words! {
    /// Why a session is in the inbox.
    Need: "need" {
        Approval = "approval",
        Question = "question",
        Failed = "failed",
        /// Its engine went away in the middle of a turn.
        Interrupted = "interrupted",
        Finished = "finished",
    }
}

impl Need {
    /// Whether its turn is held up until the user answers.
    pub fn blocks(self) -> bool {
        matches!(self, Self::Approval | Self::Question)
    }
}

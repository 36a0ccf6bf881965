//! The commands that a session has started in the background.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SessionId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobRequest {
    /// Replies with a [`JobInfo`] for each, oldest first.
    List { session: SessionId },
    /// Replies with the end of its output, and takes nothing from what the model will read.
    Output { session: SessionId, id: usize },
    /// Ends it, with all that it has started.
    Stop { session: SessionId, id: usize },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobInfo {
    pub id: usize,
    pub command: String,
    /// Such as "running", "exit 1" or "stopped".
    pub state: String,
    pub running: bool,
}

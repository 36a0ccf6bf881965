//! Asking the user before a tool call runs.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FileDiff, PartId, SessionId, words};

words! {
    /// What may happen without asking, from least to most.
    #[derive(Default)]
    PermissionMode: "permission mode" {
        ReadOnly = "read-only",
        #[default]
        Ask = "ask",
        AutoEdit = "auto-edit",
        FullAccess = "full-access",
    }
}

impl PermissionMode {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ReadOnly => "no edits and no commands",
            Self::Ask => "asks before edits and commands",
            Self::AutoEdit => "edits freely, asks before commands",
            Self::FullAccess => "asks only where a rule says so",
        }
    }
}

/// A tool call that waits for the user's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub part: PartId,
    pub tool: String,
    /// The whole command, path or URL.
    pub subject: String,
    pub diff: Option<FileDiff>,
    /// Why it asks.
    pub reason: String,
    /// The rules that [`Answer::Always`] saves. Empty if no rule could cover the call.
    pub rules: Vec<String>,
    /// The flag or rule that would let it run unasked, for a client that cannot ask.
    pub advice: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Once,
    Always,
    Deny {
        message: Option<String>,
    },
    /// There is nobody to ask, which denies it too.
    Unattended,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalRequest {
    /// Settles an [`Approval`] that waits, for every client.
    Answer { session: SessionId, part: PartId, answer: Answer },
    /// Changes the mode of the running turn, if there is one.
    SetMode { session: SessionId, mode: PermissionMode },
    /// The rules saved for the project that holds `directory`.
    ListRules { directory: PathBuf },
    /// Forgets one of the rules saved for the project that holds `directory`.
    RemoveRule { directory: PathBuf, rule: String },
}

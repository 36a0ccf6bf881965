//! Tools as the rest of the program sees them: what is offered, called and returned.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::SessionId;

pub const BUILT_IN_TOOLS: [&str; 12] = [
    "read", "write", "edit", "bash", "grep", "glob", "fetch", "job", "skill", "task", "question",
    "todo",
];

/// A tool as it is offered to a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON schema for the arguments.
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// The provider's id. It may be empty or repeated, so nothing in vireo is keyed on it.
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Box<Value>>,
    pub status: ToolStatus,
    /// While the call runs, `output` holds the end of its live output.
    pub result: ToolResult,
}

impl ToolCall {
    /// The arguments that can be a call's subject, best first.
    pub const SUBJECTS: [&str; 7] =
        ["command", "pattern", "path", "url", "description", "question", "name"];

    /// The argument that says most about the call: its command, pattern or path, say.
    pub fn subject(&self) -> Option<String> {
        let arguments: Value = serde_json::from_str(&self.arguments).ok()?;
        let subject = Self::SUBJECTS.iter().find_map(|k| arguments.get(k))?;
        subject.as_str().map(str::to_owned)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    #[default]
    Pending,
    Running,
    Completed,
    Error,
}

impl ToolStatus {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Error)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolResult {
    /// What the model reads.
    pub output: String,
    /// A few words for the user, such as "212 lines" or "exit 1".
    #[serde(skip_serializing_if = "String::is_empty")]
    pub summary: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<FileDiff>,
    /// The state in which the model now knows a file, so that a later edit can tell it is stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamp: Option<Box<FileStamp>>,
    /// The subagent's session, from the moment that a `task` call runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child: Option<SessionId>,
    /// What the subagent cost, in US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl ToolResult {
    pub fn new(output: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { output: output.into(), summary: summary.into(), ..Self::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    /// For display: relative to the session's directory where it is inside it.
    pub path: String,
    /// Unified-diff hunks, each from its `@@` line, with no file header and with `\n` line ends.
    pub hunks: String,
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileStamp {
    /// Absolute, with links resolved.
    pub path: String,
    pub hash: String,
}

/// What a call would do, for the permission rules to judge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// Read this absolute path, or search under it. Links are not resolved yet.
    Read(PathBuf),
    Write(PathBuf),
    Command(String),
    /// A command while there is a sandbox: in it, or by request outside it.
    Sandboxed {
        command: String,
        is_confined: bool,
    },
    Fetch(String),
    /// Call a tool that is not built in, of which only its author's word is known.
    Tool {
        arguments: String,
        read_only: bool,
    },
}

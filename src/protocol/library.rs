//! The agents and slash commands that a directory offers.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effort, ModelId, PermissionMode};

/// The agent of a turn that names none.
pub const DEFAULT_AGENT: &str = "build";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LibraryRequest {
    /// Reads the files anew, and replies with a [`LibraryInfo`].
    List { directory: PathBuf },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LibraryInfo {
    /// Those that a user's turn can run under, by name.
    pub agents: Vec<AgentInfo>,
    /// By name. Skills are among them.
    pub commands: Vec<SlashCommand>,
    /// What is wrong with the files that did not load.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentInfo {
    pub name: String,
    pub description: String,
    /// For the client to adopt when the agent is picked.
    pub model: Option<ModelId>,
    pub effort: Option<Effort>,
    /// The laxest mode that it runs in.
    pub ceiling: Option<PermissionMode>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SlashCommand {
    /// Without the slash.
    pub name: String,
    pub description: String,
    /// What arguments it takes, such as `[file]`.
    pub hint: String,
}

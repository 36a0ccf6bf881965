//! What an engine says of itself.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ModelId, PermissionMode, SessionId, Status, words};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EngineRequest {
    /// Replies with an [`EngineInfo`].
    Describe,
}

words! {
    /// Whom an engine works for.
    EngineKind: "kind of engine" {
        Interface = "interface",
        /// Its interface has gone, and it exits when its work is done.
        Detached = "detached",
        Server = "server",
        /// A command such as `vireo run`, with which it ends.
        Command = "command",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EngineInfo {
    pub pid: u32,
    pub version: String,
    pub kind: EngineKind,
    /// Where it was started, and so whose config it has.
    pub directory: PathBuf,
    /// Its user's home folder.
    pub home: Option<PathBuf>,
    /// As its config has them.
    pub model: Option<ModelId>,
    pub permission_mode: PermissionMode,
    pub turns: Vec<RunningTurn>,
    /// How many background commands are running.
    pub jobs: usize,
    /// How many terminals have a program running.
    pub terminals: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunningTurn {
    pub session: SessionId,
    pub title: String,
    pub status: Status,
}

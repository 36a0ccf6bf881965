//! The servers that work beside the engine for a project.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Level, words};

/// Each is about the project that holds `directory`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServiceRequest {
    /// Starts the MCP servers, and replies with their state: at once, or once a turn would go on.
    Mcp { directory: PathBuf, wait: bool },
    /// Stops one MCP server and starts it again.
    RestartMcp { directory: PathBuf, name: String },
    /// Replies with the resources that the MCP servers list.
    Resources { directory: PathBuf },
    /// Replies with a [`LanguageReport`]. Starts nothing.
    Lsp { directory: PathBuf },
    /// Shows a file to its language servers, which may start them.
    Check { directory: PathBuf, path: PathBuf },
    /// Replies with [`Location`]s, or a [`Hover`]. `unsaved` stands in for the file's text.
    LookUp { directory: PathBuf, lookup: Lookup, spot: Spot, unsaved: Option<String> },
}

/// Sent to every client. `project` is the root of the project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServiceEvent {
    Mcp { project: PathBuf, servers: Vec<ServerStatus> },
    Lsp { project: PathBuf, report: LanguageReport },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServerStatus {
    pub name: String,
    pub state: ServerState,
    /// What it offers, or what is wrong with it.
    pub detail: String,
}

words! {
    ServerState: "server state" {
        Starting = "starting",
        Ready = "ready",
        Failed = "failed",
        NeedsLogin = "needs-login",
        Disabled = "disabled",
    }
}

/// Something of an MCP server's that a message can attach.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Resource {
    /// `SERVER:URI`, as it is written after an `@`.
    pub mention: String,
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LanguageReport {
    /// Those that have been used.
    pub servers: Vec<ServerStatus>,
    /// In order of their spots.
    pub diagnostics: Vec<CodeDiagnostic>,
}

/// An error or a warning from a language server.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct CodeDiagnostic {
    pub spot: Spot,
    pub level: Level,
    /// On one line.
    pub message: String,
    /// The server's name, and the code that it gave.
    pub source: String,
}

impl fmt::Display for CodeDiagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = if self.level == Level::Error { "error" } else { "warning" };
        write!(f, "{level}: {} ({})", self.message, self.source)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Spot {
    pub path: PathBuf,
    /// From 0.
    pub line: usize,
    /// A byte of the line.
    pub col: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    Definition,
    References,
    Hover,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub spot: Spot,
    /// What is there.
    pub text: String,
}

/// Markdown about a name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hover(pub String);

//! Why a request is refused.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a [`super::Request`] was refused. The code is for programs, the message for people.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FailureCode {
    SessionNotFound,
    SessionBusy,
    /// A newer version wrote the session, or it is damaged.
    SessionUnreadable,
    InvalidRequest,
    /// A file is not as the writer last saw it.
    Conflict,
    Provider,
    Storage,
    DiskFull,
    /// The engine went away before it had answered, and may or may not have done the work.
    EngineLost,
    VersionMismatch,
    /// The engine has loaded the rules of another project than the session's.
    OtherProject,
    TerminalNotFound,
    WorkspaceNotFound,
    /// A workspace holds work that is not merged.
    UnsavedWork,
    /// Over HTTP, the request does not fit the schema.
    MalformedRequest,
    Unauthorized,
    /// Over HTTP, the Host or the Origin is not allowed.
    Forbidden,
    RouteNotFound,
    MethodNotAllowed,
    StreamNotFound,
    BodyTooLarge,
    UnsupportedMediaType,
    TooManyConnections,
}

impl Failure {
    pub fn new(code: FailureCode, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(FailureCode::InvalidRequest, message)
    }
}

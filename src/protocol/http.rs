//! What a server and its clients agree on besides requests and events.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Request, RequestId};

pub const HTTP_USER: &str = "vireo";
pub const PASSWORD_VARIABLE: &str = "VIREO_SERVER_PASSWORD";
pub const MAX_BODY_BYTES: usize = 32 << 20;

/// The first event of a new stream. A stream that is resumed has none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hello {
    /// The stream's name, for posting requests to it.
    pub stream: String,
    /// The server's.
    pub version: String,
}

/// A request whose reply comes on a stream, in its place among the events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Posted {
    /// Higher than that of the request before. Any other is taken for a repeat, and passed over.
    pub id: RequestId,
    pub request: Request,
}

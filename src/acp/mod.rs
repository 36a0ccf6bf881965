//! The Agent Client Protocol, version 1: another agent's process, and what it reports.
//!
//! Messages are read as loose JSON. Agents differ in what they fill in, and one field of a shape
//! that is new must not cost a whole update. Nothing here knows of sessions or permission rules.

mod agent;
mod content;
mod edits;
mod report;

use serde_json::{Value, json};

pub use self::agent::{Agent, Opening};
pub use self::content::{mcp_server, prompt_blocks, read_mcp_server, text_block, text_of, todos};
pub use self::report::{Report, command_line};

pub const PROTOCOL_VERSION: u64 = 1;

/// How vireo names itself, as a client and as an agent.
pub fn identity() -> Value {
    json!({ "name": "vireo", "version": env!("CARGO_PKG_VERSION") })
}

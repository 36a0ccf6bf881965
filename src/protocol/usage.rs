//! What has been spent, over all sessions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Usage, words};

words! {
    Grouping: "grouping" {
        Session = "session",
        Model = "model",
        Day = "day",
    }
}

/// The requests of one session, model or day. A subagent's count as its parent's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spending {
    /// A session's id, a model's, or a local date. Deleted sessions share the empty one.
    pub key: String,
    /// Of a session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub requests: u64,
    pub usage: Usage,
    /// US dollars, over the requests whose price is known.
    pub cost: Option<f64>,
}

//! What the user has made of the items in the model's window.

use serde::{Deserialize, Serialize};

use super::PartId;

/// A later edit of the same part takes the place of an earlier one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ContextEdit {
    pub part: PartId,
    #[serde(flatten)]
    pub treatment: Treatment,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "treatment", rename_all = "snake_case")]
pub enum Treatment {
    #[default]
    Kept,
    Dropped,
    /// It is neither pruned nor compacted.
    Pinned,
    /// Requests hold `text` in its place.
    Summarised {
        text: String,
    },
}

//! The model's window as a list of items, and what the user makes of them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PartId, SessionId, TurnSettings};

/// `settings` are those that the next turn would have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ContextRequest {
    /// Replies with a [`ContextListing`].
    List { session: SessionId, settings: TurnSettings },
    /// Replies with the model's summary of some items, as a [`Treatment`]. Edits nothing.
    Summarise { session: SessionId, settings: TurnSettings, parts: Vec<PartId> },
    /// Refused while busy.
    Edit { session: SessionId, settings: TurnSettings, edits: Vec<ContextEdit> },
}

/// A later edit of the same part takes the place of an earlier one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContextEdit {
    pub part: PartId,
    #[serde(flatten)]
    pub treatment: Treatment,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "treatment", rename_all = "snake_case")]
pub enum Treatment {
    #[default]
    Kept,
    Dropped,
    /// It is neither pruned nor compacted.
    Pinned,
    /// Requests hold `text`, of about `tokens`, in its place.
    Summarised {
        text: String,
        tokens: u64,
    },
}

/// What the next request will hold. Tokens are estimates.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContextListing {
    /// What cannot be edited, by name, with its tokens.
    pub fixed: Vec<(String, u64)>,
    /// In order, the dropped ones too.
    pub items: Vec<ContextItem>,
    /// US dollars that a token costs more when it misses the provider's cache, if that is known.
    pub miss_price: Option<f64>,
}

/// A part of a message. A call is one with its result, and with the thinking that led to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContextItem {
    pub part: PartId,
    /// Who said it, or the name of its tool.
    pub kind: String,
    /// How it begins, on one line.
    pub gist: String,
    pub treatment: Treatment,
    /// As it was said, and as far as pruning and compaction have left it.
    pub whole_tokens: u64,
    pub kept_tokens: u64,
}

/// What some edits come to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ContextBill {
    pub before: u64,
    pub after: u64,
    /// The tokens from the first that changes on, which a cache no longer has.
    pub uncached: u64,
}

impl ContextItem {
    pub fn tokens(&self, treatment: &Treatment) -> u64 {
        match treatment {
            Treatment::Kept => self.kept_tokens,
            Treatment::Dropped => 0,
            Treatment::Pinned => self.whole_tokens,
            Treatment::Summarised { tokens, .. } => *tokens,
        }
    }
}

impl ContextListing {
    pub fn bill(&self, edits: &[ContextEdit]) -> ContextBill {
        let edits: BTreeMap<_, _> = edits.iter().map(|it| (it.part, &it.treatment)).collect();
        let fixed = self.fixed.iter().map(|(_, tokens)| tokens).sum();
        let (mut bill, mut differs) =
            (ContextBill { before: fixed, after: fixed, uncached: 0 }, false);
        for item in &self.items {
            let (old, new) =
                (&item.treatment, edits.get(&item.part).copied().unwrap_or(&item.treatment));
            let (before, after) = (item.tokens(old), item.tokens(new));
            let is_summary = |it| matches!(it, &Treatment::Summarised { .. });
            differs |= before != after || old != new && (is_summary(old) || is_summary(new));
            bill.before += before;
            bill.after = bill.after.saturating_add(after);
            bill.uncached = bill.uncached.saturating_add(if differs { after } else { 0 });
        }
        bill
    }
}

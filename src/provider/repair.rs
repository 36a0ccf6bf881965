//! How to change a request that a server rejected, where its complaint points to a way.
//!
//! A signature lapses when the system prompt or the account changes, a model may not take images,
//! and a gateway has the quirks of whatever stands behind it. None of these may end a session. A
//! repair that worked is kept for the conversation, so that later requests extend the repaired one.

use std::collections::HashMap;
use std::sync::Mutex;

use super::preset::Quirks;
use crate::lock::held;
use crate::protocol::{Message, MessageId, ModelId};

type Remedy = fn(&mut Repairs, Option<MessageId>);

/// Words in a complaint, and what to try for them given the last message. The narrower come first.
const REMEDIES: [(&[&str], Remedy); 9] = [
    (&["passed back", "reasoning_content is missing"], |it, _| it.quirks.reasoning_required = true),
    (&["missing a thought_signature"], |it, _| it.quirks.signed_calls = true),
    (&["must alternate", "after role 'tool'"], |it, _| it.quirks.alternate = true),
    (&["length of 9"], |it, _| it.quirks.short_ids = true),
    (&["max_completion_tokens"], |it, _| it.quirks.max_completion_tokens = true),
    (
        &["signature", "encrypted", "thinking` block", "reasoning_content", "'reasoning'"],
        |it, last| {
            it.reasoning_through = last;
        },
    ),
    (&["image", "vision", "multimodal", "multi-modal", "too large", "too_large"], |it, last| {
        it.images_through = last;
    }),
    (&["reasoning", "effort", "thinking", "output_config"], |it, _| it.no_effort = true),
    (&["stream_options", "include_usage", "cache_"], |it, _| it.no_hints = true),
];

#[derive(Debug, Clone, Default)]
pub struct Repairs {
    /// The preset's, and any that the server has shown since.
    pub quirks: Quirks,
    /// Send no reasoning or signature from this message or an earlier one.
    pub reasoning_through: Option<MessageId>,
    /// Send no image from this message or an earlier one.
    pub images_through: Option<MessageId>,
    /// Leave out the fields that set effort and ask for reasoning.
    pub no_effort: bool,
    /// Leave out the fields that ask for usage and caching.
    pub no_hints: bool,
}

impl Repairs {
    pub fn none(quirks: &Quirks) -> Self {
        Self { quirks: quirks.clone(), ..Self::default() }
    }

    /// These repairs with one more, for each that the complaint suggests. A remedy changes a
    /// request at most once, so trying those that do comes to an end.
    pub fn candidates(&self, complaint: &str, history: &[Message]) -> Vec<Self> {
        let (complaint, last) = (complaint.to_lowercase(), history.iter().map(|it| it.id).max());
        let suggested =
            REMEDIES.iter().filter(|(words, _)| words.iter().any(|it| complaint.contains(it)));
        let apply = |(_, remedy): &(_, Remedy)| {
            let mut repairs = self.clone();
            remedy(&mut repairs, last);
            repairs
        };
        suggested.map(apply).collect()
    }
}

/// The repairs in force, by model and conversation.
#[derive(Default)]
pub struct RepairLog(Mutex<HashMap<(ModelId, String), Repairs>>);

impl RepairLog {
    pub fn get(&self, model: &ModelId, conversation: &str) -> Option<Repairs> {
        held(&self.0).get(&(model.clone(), conversation.to_owned())).cloned()
    }

    pub fn set(&self, model: &ModelId, conversation: &str, repairs: Repairs) {
        held(&self.0).insert((model.clone(), conversation.to_owned()), repairs);
    }
}

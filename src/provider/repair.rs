//! What to leave out when a server rejects a request for something that it can do without.
//!
//! A signature lapses when the system prompt or the account changes, a model may not take images,
//! and a server may not know an optional field. None of these may end a session. A repair that
//! worked is kept for the conversation, so that later requests extend the repaired one.

use std::collections::HashMap;
use std::sync::Mutex;

use super::lock;
use crate::protocol::{Message, MessageId, ModelId};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Repairs {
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
    /// These repairs with one more, for each that the server's complaint suggests.
    pub fn candidates(self, complaint: &str, history: &[Message]) -> impl Iterator<Item = Self> {
        let last = history.iter().map(|message| message.id).max();
        let remedies: [(&[&str], Self); 4] = [
            (
                &["signature", "encrypted", "thinking` block", "reasoning_content", "'reasoning'"],
                Self { reasoning_through: last, ..self },
            ),
            (
                &["image", "vision", "multimodal", "multi-modal", "too large", "too_large"],
                Self { images_through: last, ..self },
            ),
            (
                &["reasoning", "effort", "thinking", "output_config"],
                Self { no_effort: true, ..self },
            ),
            (&["stream_options", "include_usage", "cache_"], Self { no_hints: true, ..self }),
        ];
        let complaint = complaint.to_lowercase();
        let suggested = move |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        remedies.into_iter().filter(move |(words, _)| suggested(words)).map(|(_, repairs)| repairs)
    }
}

/// The repairs in force, by model and conversation.
#[derive(Default)]
pub struct RepairLog(Mutex<HashMap<(ModelId, String), Repairs>>);

impl RepairLog {
    pub fn get(&self, model: &ModelId, conversation: &str) -> Repairs {
        lock(&self.0).get(&(model.clone(), conversation.to_owned())).copied().unwrap_or_default()
    }

    pub fn set(&self, model: &ModelId, conversation: &str, repairs: Repairs) {
        if repairs != Repairs::default() {
            lock(&self.0).insert((model.clone(), conversation.to_owned()), repairs);
        }
    }
}

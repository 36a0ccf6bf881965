//! Other agents, which answer a session's turns in place of a model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SessionId, SlashCommand, TurnId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BackendInfo {
    /// It is chosen as the model `acp/NAME`.
    pub name: String,
    pub title: String,
    /// Why it cannot be started, and how to install it.
    pub missing: Option<String>,
    /// As of its last turn on this host.
    pub offer: Offer,
}

/// What a running agent has said of itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Offer {
    pub options: Vec<BackendOption>,
    pub commands: Vec<SlashCommand>,
    pub context_window: Option<u64>,
    /// How much of that is in use, while a turn runs.
    pub context_tokens: Option<u64>,
}

/// A setting of the agent's own, such as its mode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BackendOption {
    pub id: String,
    pub name: String,
    /// `mode`, `model`, `thought_level`, or a word of the agent's.
    pub category: String,
    pub current: String,
    pub values: Vec<OptionValue>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OptionValue {
    pub value: String,
    pub description: String,
}

impl BackendOption {
    pub const MODE: &str = "mode";
    pub const MODEL: &str = "model";
    pub const EFFORT: &str = "thought_level";

    pub fn takes(&self, value: &str) -> bool {
        self.values.iter().any(|it| it.value == value)
    }
}

impl Offer {
    pub fn option(&self, id: &str) -> Option<&BackendOption> {
        self.options.iter().find(|option| option.id == id)
    }

    pub fn of_category(&self, category: &str) -> Option<&BackendOption> {
        self.options.iter().find(|option| option.category == category)
    }
}

/// Says that a session of an agent's own holds the conversation up to here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BackendLink {
    pub backend: String,
    pub account: String,
    /// The agent's id for it.
    pub remote: String,
    /// The session that may go on in it. Any other is a fork.
    pub owner: SessionId,
    pub turn: TurnId,
    /// What the agent says it has cost so far, in US dollars.
    pub cost: f64,
}

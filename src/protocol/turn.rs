//! What a turn starts from, and how it ends.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Effort, Level, ModelId, Part, PermissionMode};

/// What the user sent, and how it is to be answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Input {
    pub parts: Vec<Part>,
    pub settings: TurnSettings,
    #[serde(default, skip_serializing_if = "is_default")]
    pub delivery: Delivery,
}

impl Input {
    pub fn new(parts: Vec<Part>, settings: TurnSettings) -> Self {
        Self { parts, settings, delivery: Delivery::Queue }
    }

    /// What the user typed.
    pub fn text(&self) -> String {
        super::message::text_of(&self.parts)
    }
}

/// What becomes of an input that finds a turn running.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// It starts a turn once that one has completed.
    #[default]
    Queue,
    /// It joins that turn at its next step, under that turn's settings.
    Steer,
    /// It interrupts that turn and starts the next.
    Now,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnSettings {
    pub model: ModelId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    pub permission_mode: PermissionMode,
    /// Offer only these tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Folders that count as inside the project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_directories: Vec<PathBuf>,
    /// Without one, `build`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Without one, the engine fills in the session's, or else the provider's active one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// Those of the other agent that `model` names, such as its `mode`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, String>,
    /// In place of vireo's own system prompt and the agent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// A JSON schema that the reply must fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Box<Value>>,
    /// A script sent it: no model is asked for a title, and a mention has no more right than a `read`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unattended: bool,
}

impl TurnSettings {
    /// An account and options belong to their provider or agent, and are left behind with it.
    pub fn switch_model(&mut self, model: &ModelId) {
        if model.account_holder() != self.model.account_holder() {
            (self.account, self.options) = Default::default();
        }
        self.model = model.clone();
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    /// The user stopped it, or quit.
    Interrupted,
    /// Its engine stopped, and it is not resumed.
    Abandoned {
        reason: String,
    },
    Failed {
        error: String,
    },
}

impl Outcome {
    /// The note that the user sees for a turn that did not complete.
    pub fn note(&self) -> Option<(Level, &str)> {
        match self {
            Self::Completed => None,
            Self::Interrupted => Some((Level::Info, "Interrupted.")),
            Self::Abandoned { reason } => Some((Level::Warning, reason)),
            Self::Failed { error } => Some((Level::Error, error)),
        }
    }
}

/// What a turn is resumed after.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Setback {
    /// Its engine crashed or was shut down.
    Restart,
    Limit,
}

impl Setback {
    pub fn note(self) -> &'static str {
        match self {
            Self::Restart => "Resumed: vireo had stopped before this turn finished.",
            Self::Limit => "Resumed: the usage limit is reset.",
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

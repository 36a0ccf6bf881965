//! Models, what they cost, and how to connect to one.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Timestamp, words};
use crate::text::figures;

/// `PROVIDER/MODEL`. The model's own name may hold further slashes.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ModelId {
    pub provider: String,
    pub name: String,
}

impl JsonSchema for ModelId {
    fn schema_name() -> Cow<'static, str> {
        "ModelId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "`PROVIDER/MODEL`",
            "type": "string",
            "pattern": "^[^/]*[!-.0-~][^/]*/.*[!-~]",
        })
    }
}

impl ModelId {
    const BACKENDS: &str = "acp";

    /// `name` is that of another agent, perhaps with `/` and one of its models.
    pub fn of_backend(name: String) -> Self {
        Self { provider: Self::BACKENDS.to_owned(), name }
    }

    /// The other agent that this names, if any, and that agent's model.
    pub fn backend(&self) -> Option<(&str, Option<&str>)> {
        let name = (self.provider == Self::BACKENDS).then_some(self.name.as_str())?;
        Some(name.split_once('/').map_or((name, None), |(agent, model)| (agent, Some(model))))
    }

    /// Whose accounts it runs under: the provider's, or those of `acp/AGENT`.
    pub fn account_holder(&self) -> String {
        let of_agent = |(agent, _)| format!("{}/{agent}", self.provider);
        self.backend().map_or_else(|| self.provider.clone(), of_agent)
    }
}

impl FromStr for ModelId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/').map(|(provider, name)| (provider.trim(), name.trim())) {
            Some((provider, name)) if !provider.is_empty() && !name.is_empty() => {
                Ok(Self { provider: provider.to_owned(), name: name.to_owned() })
            }
            _ => Err(format!("`{text}` is not PROVIDER/MODEL; `vireo models` lists them")),
        }
    }
}

impl TryFrom<String> for ModelId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ModelId> for String {
    fn from(id: ModelId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.name)
    }
}

words! {
    /// The wire format that a provider speaks.
    Api: "api" {
        Anthropic = "anthropic",
        OpenaiResponses = "openai-responses",
        OpenaiChat = "openai-chat",
    }
}

words! {
    /// How hard a model should think. Leaving it unset leaves the choice to the provider.
    Effort: "effort" {
        Off = "off",
        Low = "low",
        Medium = "medium",
        High = "high",
        Max = "max",
    }
}

/// Tokens of one step. The four counts do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
}

impl Usage {
    /// How much of the context window the conversation filled when the step ended.
    pub fn total(&self) -> u64 {
        [self.input, self.cache_read, self.cache_write, self.output]
            .into_iter()
            .fold(0, u64::saturating_add)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelInfo {
    pub id: ModelId,
    pub context_window: Option<u64>,
    /// US dollars per million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
}

impl ModelInfo {
    /// `200k`, or nothing if the window is not known.
    pub fn window_label(&self) -> String {
        self.context_window.map(figures::count).unwrap_or_default()
    }

    /// `$3.00 in, $15.00 out`, or nothing if the prices are not known.
    pub fn price_label(&self) -> String {
        let label = |(input, output)| {
            format!("{} in, {} out", figures::dollars(input), figures::dollars(output))
        };
        self.input_price.zip(self.output_price).map(label).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelList {
    pub models: Vec<ModelInfo>,
    /// Why a provider that is set up could not be asked for its models.
    pub problems: Vec<String>,
}

/// A hosted provider that needs only a key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PresetInfo {
    pub provider: String,
    pub title: String,
    pub key_env: String,
}

/// An account, without its secrets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AccountInfo {
    pub provider: String,
    pub name: String,
    /// `key`, `command` or `oauth`; of another agent, `environment`.
    pub kind: String,
    /// Whether a new session would use it.
    pub active: bool,
    pub organization: Option<Organization>,
    /// Of the access token.
    pub expires: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Organization {
    pub id: String,
    pub name: String,
}

/// An API key. It prints as stars, so that no log can hold it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Secret(pub String);

impl Secret {
    /// Anything shorter is a placeholder, such as the "none" that local servers take, and blanking
    /// it would only garble the text.
    const MIN_BYTES: usize = 8;

    /// The text without any of the keys.
    pub fn blank(keys: &[Self], text: &str) -> String {
        let mut keys: Vec<_> = keys.iter().filter(|key| key.0.len() >= Self::MIN_BYTES).collect();
        keys.sort_by_key(|key| std::cmp::Reverse(key.0.len()));
        keys.iter().fold(text.to_owned(), |text, key| text.replace(&key.0, "[redacted]"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Connection {
    Key {
        provider: String,
        key: Secret,
    },
    Url {
        url: String,
        key: Option<Secret>,
    },
    /// Start the installed `llama-server` on a GGUF file or a Hugging Face `OWNER/REPO[:QUANT]`.
    Local {
        model: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelRequest {
    /// Describes `model`; without one, finds a model from the keys and servers at hand.
    Resolve { model: Option<ModelId> },
    /// The models of every provider that is set up.
    List,
    /// Downloads the model table anew, then lists.
    Refresh,
    /// Replies with a [`PresetInfo`] for each hosted provider that needs only a key.
    Presets,
    /// The other agents that a session in `directory` can run on, installed or not.
    Backends { directory: PathBuf },
    /// Replies with an [`AccountInfo`] for each saved account.
    Accounts,
    /// Makes an account the one that new sessions use.
    UseAccount { provider: String, name: String },
    /// Checks and saves a connection. Reports progress, then replies with a model to use.
    Connect(Connection),
}

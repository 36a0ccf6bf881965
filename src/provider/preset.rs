//! The providers that vireo knows by name. What sets one apart is data in
//! `runtime/providers.toml`: no adapter asks which vendor it is talking to.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::protocol::Api;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub title: String,
    pub api: Api,
    pub base_url: String,
    /// The variable with which the vendor's own tools are pointed elsewhere.
    pub url_env: Option<String>,
    #[serde(default)]
    pub key_env: Vec<String>,
    /// The model to begin with. A server on this host has none: it is asked what it serves.
    pub model: Option<String>,
    /// A cheap model, for titles.
    pub small_model: Option<String>,
    /// The provider's name at models.dev, where that differs.
    pub catalog: Option<String>,
    /// A path that answers only to a valid key, where `models` is open to all.
    pub key_check: Option<String>,
    #[serde(default)]
    pub quirks: Quirks,
}

/// Where a server departs from the common reading of Chat Completions.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    /// The output limit is `max_completion_tokens`, not `max_tokens`.
    pub max_completion_tokens: bool,
    /// `prompt_cache_key` is understood.
    pub cache_key: bool,
    /// Models whose names begin so cache nothing unless the request has `cache_control`.
    pub cache_control_for: Option<String>,
    /// `stream_options` is rejected; usage comes unasked.
    pub no_stream_options: bool,
    /// A call's id must be nine letters and digits.
    pub short_ids: bool,
    /// A user message may follow only an assistant's.
    pub alternate: bool,
    /// The first call of each step needs a thought signature.
    pub signed_calls: bool,
    /// Every assistant message needs `reasoning_content`, if only an empty one.
    pub reasoning_required: bool,
    pub effort: EffortField,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EffortField {
    /// `"reasoning_effort": LEVEL`
    #[default]
    Plain,
    /// `"reasoning": {"effort": LEVEL}`
    Object,
    /// As `Plain`, but `"thinking": {"type": "disabled"}` turns reasoning off.
    Toggle,
}

impl Preset {
    pub fn is_hosted(&self) -> bool {
        self.model.is_some()
    }
}

pub fn all() -> &'static [Preset] {
    #[derive(Deserialize)]
    struct File {
        provider: Vec<Preset>,
    }
    static FILE: LazyLock<File> = LazyLock::new(|| {
        toml::from_str(include_str!("../../runtime/providers.toml")).expect("the presets are valid")
    });
    &FILE.provider
}

pub fn find(name: &str) -> Option<&'static Preset> {
    all().iter().find(|preset| preset.name == name)
}

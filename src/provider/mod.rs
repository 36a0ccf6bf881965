//! Models: finding one, connecting to it, and streaming a reply over any of three wire formats.
//!
//! Nothing here knows of sessions or retries by itself: a failed step is the caller's to discard,
//! and [`Model::retry_delay`] only advises. No error made here holds a key.

mod accounts;
mod auth;
mod catalog;
mod connect;
mod discover;
mod endpoint;
mod error;
mod framing;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod history;
mod http;
mod local;
mod model;
mod oauth;
mod outline;
mod preset;
mod renew;
mod repair;
mod reply;
mod stream;
#[cfg(test)]
pub mod tests;
mod wire;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::sync::Arc;

pub use auth::Method;
pub use error::ProviderError;
pub use model::{Model, Prompt};
pub use oauth::Invitation;
pub use reply::Chunk;
pub use stream::Stream;

use self::accounts::Accounts;
use self::catalog::Catalog;
pub use self::http::Http;
use self::local::Local;
use self::renew::KeyCommands;
use self::repair::RepairLog;
use crate::config::{Config, Paths, ProviderConfig};
use crate::protocol::{ModelId, ModelInfo, PASSWORD_VARIABLE, PresetInfo, Secret};

type Result<T, E = ProviderError> = std::result::Result<T, E>;

/// Every provider that the presets, the config and the saved connections name.
pub struct Providers {
    config: BTreeMap<String, ProviderConfig>,
    env: Env,
    accounts: Accounts,
    commands: Arc<KeyCommands>,
    catalog: Catalog,
    http: Arc<Http>,
    local: Arc<Local>,
    repairs: Arc<RepairLog>,
}

impl Providers {
    /// Does no I/O.
    pub fn new(config: &Config, paths: &Paths, env: HashMap<String, String>) -> Self {
        let env = Env(Arc::new(env));
        let http = Arc::new(Http::new(env.clone()));
        Self {
            config: config.providers.clone(),
            accounts: Accounts::new(&paths.data),
            commands: Arc::new(KeyCommands::new(env.clone())),
            catalog: Catalog::new(&paths.cache),
            local: Arc::new(Local::new(paths, env.clone(), http.clone())),
            repairs: Arc::default(),
            http,
            env,
        }
    }

    /// In this process's environment.
    pub fn from_env(config: &Config, paths: &Paths) -> Self {
        Self::new(config, paths, environment())
    }

    /// A model to send prompts to. Uses no network, so any name is taken on trust.
    pub fn model(&self, id: &ModelId) -> Result<Model> {
        self.model_as(id, None)
    }

    /// The same under a named account, and never under any other.
    pub fn model_as(&self, id: &ModelId, account: Option<&str>) -> Result<Model> {
        Ok(Model {
            id: id.clone(),
            endpoint: Arc::new(self.usable_endpoint(&id.provider, account)?),
            spec: self.spec(id),
            http: self.http.clone(),
            launch: self.launch(id)?,
            repairs: self.repairs.clone(),
        })
    }

    /// The hosted providers that need only a key.
    pub fn presets(&self) -> Vec<PresetInfo> {
        let hosted = preset::all().iter().filter(|preset| preset.is_hosted());
        hosted
            .map(|preset| PresetInfo {
                provider: preset.name.clone(),
                title: preset.title.clone(),
                key_env: self.key_names(&preset.name).next().unwrap_or_default().to_owned(),
            })
            .collect()
    }

    /// Every environment variable that holds, or would hold, a provider's key or the server's password.
    pub fn key_variables(&self) -> Vec<String> {
        let presets = preset::all().iter().flat_map(|preset| &preset.key_env);
        let configured = self.config.values().flat_map(|config| &config.api_key_env);
        let names = presets.chain(configured).cloned().chain([PASSWORD_VARIABLE.to_owned()]);
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn http(&self) -> Arc<Http> {
        Arc::clone(&self.http)
    }

    /// Every key at hand, from the environment or saved.
    pub fn secrets(&self) -> Vec<Secret> {
        let names = self.key_variables();
        let set = names.iter().filter_map(|name| self.env.get(name)).map(|key| Secret(key.into()));
        let saved = self.accounts.load().unwrap_or_default();
        set.chain(saved.keys().cloned()).chain(self.printed_keys()).collect()
    }

    /// The keys that commands have printed for this process.
    pub fn printed_keys(&self) -> Vec<Secret> {
        self.commands.secrets()
    }

    fn info(&self, id: ModelId) -> ModelInfo {
        self.spec(&id).info(id)
    }

    /// The table's row for a model, with the user's overrides.
    fn spec(&self, id: &ModelId) -> catalog::Spec {
        let overrides = self.config.get(&id.provider).and_then(|it| it.models.get(&id.name));
        let mut spec = self.catalog.spec(id);
        if self.is_managed(&id.provider) {
            spec.context_window = Some(local::CONTEXT_WINDOW);
        }
        spec.overridden(overrides)
    }
}

/// The environment that vireo was started in.
#[derive(Clone)]
struct Env(Arc<HashMap<String, String>>);

impl Env {
    /// A variable's value without the space that pasting leaves. An empty one counts as unset.
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

fn environment() -> HashMap<String, String> {
    let text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    std::env::vars_os().filter_map(text).collect()
}

/// Runs work that may block, off the runtime's thread.
async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(ProviderError::fatal)?
}

//! Finding models: the one to begin with, and all that there are to choose from.
//!
//! A hosted preset's models come from the table, with no network. Any other server is asked.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::accounts::Saved;
use super::endpoint::Endpoint;
use super::error::Kind;
use super::preset::{self, Preset};
use super::{ProviderError, Providers, Result, http, local};
use crate::protocol::{ModelId, ModelInfo, ModelList};

const CATALOG_URL: &str = "https://models.dev/api.json";
const CATALOG_URL_VARIABLE: &str = "VIREO_MODELS_URL";
const CATALOG_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_LIST_BYTES: usize = 64 * 1024 * 1024;
/// For a port of this host where there may be no server, or some other one.
const PROBE_TIMEOUT: Duration = Duration::from_millis(1500);
const LIST_TIMEOUT: Duration = Duration::from_secs(5);

impl Providers {
    /// Describes `model`, with no network. Without one, finds a model to begin with.
    pub async fn resolve(&self, model: Option<ModelId>) -> Result<Option<ModelInfo>> {
        if let Some(id) = model {
            return self.model(&id).map(|model| Some(model.info()));
        }
        let saved = self.accounts.load();
        let none_saved = Saved::default();
        let known = saved.as_ref().unwrap_or(&none_saved);
        // Another provider must not stand in for an account that is gone.
        if known.last.as_ref().is_none_or(|last| self.model(last).is_err()) {
            for provider in known.providers.keys() {
                if self.endpoint_without_key(provider).is_ok() {
                    self.account(provider)?;
                }
            }
        }
        if let Some(info) = self.at_hand(known) {
            return Ok(Some(info));
        }
        let servers = self.servers(known);
        let lists = join_all(servers.iter().map(|name| self.ask(name))).await;
        let mut problem = saved.err();
        for list in lists {
            match list.map(|models| models.into_iter().next()) {
                Ok(Some(first)) => return Ok(Some(self.info(first))),
                Ok(None) => {}
                Err(error) => problem = problem.or(Some(error)),
            }
        }
        problem.map_or(Ok(None), Err)
    }

    /// The models of every provider that is set up.
    pub async fn list(&self) -> ModelList {
        let mut problems = Vec::new();
        let saved = self.accounts.load().unwrap_or_else(|error| {
            problems.push(error.to_string());
            Saved::default()
        });
        let mut ids = Vec::new();
        for preset in preset::all().iter().filter(|preset| self.has_key(preset)) {
            let names = preset.model.clone().into_iter().chain(self.catalog.names(&preset.name));
            ids.extend(names.map(|name| id(&preset.name, &name)));
        }
        for (provider, config) in &self.config {
            if preset::find(provider).is_none() || self.endpoint(provider).is_ok() {
                ids.extend(config.models.keys().map(|name| id(provider, name)));
            }
        }
        if self.is_managed(local::PROVIDER) {
            ids.extend(saved.local_models.keys().map(|name| id(local::PROVIDER, name)));
        }
        let servers = self.servers(&saved);
        for list in join_all(servers.iter().map(|name| self.ask(name))).await {
            match list {
                Ok(models) => ids.extend(models),
                Err(error) => problems.push(error.to_string()),
            }
        }
        let mut listed = BTreeSet::new();
        ids.retain(|id| listed.insert(id.clone()));
        ModelList { models: ids.into_iter().map(|id| self.info(id)).collect(), problems }
    }

    /// Downloads the model table from models.dev, then lists.
    pub async fn refresh(&self) -> Result<ModelList> {
        let url = Url::parse(self.env.get(CATALOG_URL_VARIABLE).unwrap_or(CATALOG_URL))
            .map_err(|_| ProviderError::fatal(format!("{CATALOG_URL_VARIABLE} is not a URL")))?;
        let download = async {
            let response = self.http.follow(url.clone(), HeaderMap::new()).await?;
            if !response.status().is_success() {
                let (url, status) = (http::display(&url), response.status());
                return Err(ProviderError::fatal(format!("{url} answered {status}")));
            }
            http::read(response, MAX_LIST_BYTES).await
        };
        self.catalog.replace(http::within(CATALOG_TIMEOUT, &url, download).await?).await?;
        Ok(self.list().await)
    }

    /// The first usable of: the last connection, a keyed preset's default, a model in the config.
    fn at_hand(&self, saved: &Saved) -> Option<ModelInfo> {
        let keyed = preset::all().iter().filter(|preset| self.has_key(preset));
        let defaults = keyed.filter_map(|preset| Some(id(&preset.name, preset.model.as_ref()?)));
        let configured = self.config.iter().flat_map(|(provider, config)| {
            config.models.keys().map(move |name| id(provider, name))
        });
        let mut ids = saved.last.clone().into_iter().chain(defaults).chain(configured);
        ids.find_map(|id| self.model(&id).ok()).map(|model| model.info())
    }

    fn has_key(&self, preset: &Preset) -> bool {
        preset.is_hosted() && self.endpoint(&preset.name).is_ok_and(|it| it.has_key())
    }

    /// The providers that must be asked for their models: the user's own, then the local presets.
    fn servers<'a>(&'a self, saved: &'a Saved) -> Vec<&'a str> {
        let own: BTreeSet<_> = self.config.keys().chain(saved.providers.keys()).collect();
        let own = own.into_iter().filter(|it| preset::find(it).is_none() && !self.is_managed(it));
        let local = preset::all().iter().filter(|it| !it.is_hosted()).map(|it| &it.name);
        own.chain(local).map(String::as_str).collect()
    }

    /// A server's models. Nobody promised that a local preset is running, so its silence is none
    /// of the user's problems.
    async fn ask(&self, provider: &str) -> Result<Vec<ModelId>> {
        let endpoint = self.endpoint(provider)?;
        let is_guess = preset::find(provider).is_some() && http::is_loopback(&endpoint.base_url);
        let patience = if is_guess { PROBE_TIMEOUT } else { LIST_TIMEOUT };
        let has_own_list = self.config.get(provider).is_some_and(|it| !it.models.is_empty());
        match self.served_models(&endpoint, patience).await {
            Err(error) if is_guess && (error.kind != Kind::Unauthorized || !endpoint.has_key()) => {
                Ok(Vec::new())
            }
            // Many gateways have no list to give.
            Err(error) if has_own_list && error.kind == Kind::Rejected => Ok(Vec::new()),
            Err(error) if !error.message.starts_with(provider) => {
                Err(ProviderError::new(error.kind, format!("{provider}: {error}")))
            }
            result => result,
        }
    }

    /// The chat models that a server lists, in its own order.
    pub(super) async fn served_models(
        &self,
        endpoint: &Endpoint,
        patience: Duration,
    ) -> Result<Vec<ModelId>> {
        let endpoint = &endpoint.signed(None).await?;
        let get = async {
            http::read(endpoint.send(&self.http, "models", None).await?, MAX_LIST_BYTES).await
        };
        let body = http::within(patience, &endpoint.base_url, get).await?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let rows = [&body["data"], &body["models"], &body].into_iter().find_map(Value::as_array);
        // Ollama has `"data": null` until a model is pulled.
        if rows.is_none() && body.get("data").is_none() {
            let url = http::display(&endpoint.base_url);
            return Err(ProviderError::new(
                Kind::Rejected,
                format!("{url}/models is no list of models"),
            ));
        }
        let model = |row: &Value| {
            let name =
                row["id"].as_str().or(row["name"].as_str()).filter(|name| is_chat_model(name))?;
            let id = id(&endpoint.name, name.trim());
            if let Some(tokens) = window(row) {
                self.catalog.report_window(id.clone(), tokens);
            }
            Some(id)
        };
        Ok(rows.into_iter().flatten().filter_map(model).collect())
    }
}

fn id(provider: &str, name: &str) -> ModelId {
    ModelId { provider: provider.to_owned(), name: name.to_owned() }
}

fn is_chat_model(name: &str) -> bool {
    const OTHER_KINDS: [&str; 7] =
        ["embed", "rerank", "whisper", "tts", "bge-", "minilm", "moderation"];
    let name = name.trim().to_lowercase();
    !name.is_empty()
        && !name.contains(char::is_control)
        && !OTHER_KINDS.iter().any(|kind| name.contains(kind))
}

/// The context window, wherever this kind of server puts it.
fn window(row: &Value) -> Option<u64> {
    const PLACES: [&str; 6] = [
        "/max_model_len",
        "/meta/n_ctx",
        "/context_length",
        "/context_window",
        "/max_context_length",
        "/max_input_tokens",
    ];
    PLACES.iter().find_map(|place| row.pointer(place)?.as_u64().filter(|tokens| *tokens > 0))
}

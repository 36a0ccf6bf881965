//! What the connect dialog asks for. A connection is saved only once it has been seen to work.

use std::time::Duration;

use reqwest::Url;

use super::endpoint::{Endpoint, Key, Origin};
use super::error::Kind;
use super::local::{self, Launch, Report, Source};
use super::{ProviderError, Providers, Result, http, preset};
use crate::protocol::{Api, Connection, ModelId, ModelInfo, Progress, Secret};

const CHECK_TIMEOUT: Duration = Duration::from_secs(15);

impl Providers {
    /// Checks and saves a connection, and returns a model to use with it.
    pub async fn connect(
        &self,
        connection: Connection,
        progress: impl Fn(Progress) + Send + Sync,
    ) -> Result<ModelInfo> {
        // A file that cannot be updated should be known of before a long download, not after.
        self.accounts.load()?;
        let id = match connection {
            Connection::Key { provider, key } => {
                self.connect_key(provider, &key, &progress).await?
            }
            Connection::Url { url, key } => self.connect_url(&url, key.as_ref(), &progress).await?,
            Connection::Local { model } => self.connect_local(&model, &progress).await?,
        };
        Ok(self.info(id))
    }

    async fn connect_key(
        &self,
        provider: String,
        key: &Secret,
        report: Report<'_>,
    ) -> Result<ModelId> {
        let key = pasted(key).ok_or_else(|| ProviderError::fatal("the key is empty"))?;
        let configured = self.config.get(&provider).and_then(|it| it.api_key_env.as_ref());
        if let Some(variable) = configured.filter(|variable| self.env.get(variable).is_some()) {
            return Err(ProviderError::fatal(format!(
                "config.toml has {provider} take its key from {variable}; change or unset that variable"
            )));
        }
        let endpoint = Endpoint { key: Some(key.clone()), ..self.endpoint_without_key(&provider)? };
        report(Progress { label: format!("Checking the key with {provider}"), bytes: None });
        let preset = preset::find(&provider);
        let id = match preset.and_then(|preset| preset.model.clone()) {
            Some(name) => {
                let path = preset.and_then(|it| it.key_check.as_deref()).unwrap_or("models");
                let check = endpoint.send(&self.http, path, None);
                match http::within(CHECK_TIMEOUT, &endpoint.base_url, check).await {
                    // A key may be good for prompts and yet not be allowed to list models.
                    Err(error) if !error.message.contains("Missing scopes") => return Err(error),
                    _ => ModelId { provider, name },
                }
            }
            None => self.first_model(&endpoint).await?,
        };
        let last = id.clone();
        let save = self.accounts.update(move |saved| {
            saved.providers.entry(last.provider.clone()).or_default().set_key(Some(key.secret));
            saved.last = Some(last);
        });
        save.await.map(|()| id)
    }

    async fn connect_url(
        &self,
        url: &str,
        key: Option<&Secret>,
        report: Report<'_>,
    ) -> Result<ModelId> {
        let mut endpoint = Endpoint::new("", Api::OpenaiChat, url)
            .map_err(|cause| ProviderError::fatal(format!("that address {cause}")))?;
        if endpoint.base_url.password().is_some() {
            return Err(ProviderError::fatal("give the password as the key, not inside the URL"));
        }
        let key = key.and_then(pasted);
        match self.provider_at(&endpoint.base_url) {
            Some(known) => match key {
                Some(key) => return self.connect_key(known.name, &key.secret, report).await,
                None => endpoint = known,
            },
            None => (endpoint.name, endpoint.key) = (self.name_for(&endpoint.base_url)?, key),
        }
        let label = format!("Asking {} for its models", http::display(&endpoint.base_url));
        report(Progress { label, bytes: None });
        let id = match self.first_model(&endpoint).await {
            Err(error) if error.kind == Kind::Unauthorized && endpoint.key.is_none() => {
                return Err(ProviderError::new(error.kind, "that server wants a key"));
            }
            result => result?,
        };
        let is_new = self.provider_at(&endpoint.base_url).is_none();
        let last = id.clone();
        let save = self.accounts.update(move |saved| {
            if is_new {
                let provider = saved.providers.entry(endpoint.name).or_default();
                provider.base_url = Some(endpoint.base_url.into());
                provider.set_key(endpoint.key.map(|key| key.secret));
            }
            saved.last = Some(last);
        });
        save.await.map(|()| id)
    }

    async fn connect_local(&self, model: &str, report: Report<'_>) -> Result<ModelId> {
        if !self.is_managed(local::PROVIDER) {
            return Err(ProviderError::fatal(
                "config.toml gives [provider.local] a base_url; rename it to run a local model",
            ));
        }
        let source = Source::parse(model, &self.env)?;
        let id = ModelId { provider: local::PROVIDER.to_owned(), name: source.model_name() };
        let spelled = source.to_string();
        let endpoint = self.endpoint(local::PROVIDER)?;
        self.launch_of(&id, source).start(&endpoint, report).await?;
        let last = id.clone();
        let save = self.accounts.update(move |saved| {
            saved.local_models.insert(last.name.clone(), spelled);
            saved.last = Some(last);
        });
        save.await.map(|()| id)
    }

    /// Whether vireo starts this provider's server. A user's own `[provider.local]` comes first.
    pub(super) fn is_managed(&self, provider: &str) -> bool {
        provider == local::PROVIDER
            && self.config.get(provider).is_none_or(|it| it.base_url.is_none())
    }

    /// How to start the server for a model that was connected as a local one.
    pub(super) fn launch(&self, id: &ModelId) -> Result<Option<Launch>> {
        if !self.is_managed(&id.provider) {
            return Ok(None);
        }
        match self.accounts.load()?.local_models.get(&id.name) {
            Some(source) => Ok(Some(self.launch_of(id, Source::parse(source, &self.env)?))),
            None => Err(ProviderError::fatal(format!(
                "there is no local model `{}`; run `:connect` in vireo to set one up",
                id.name
            ))),
        }
    }

    fn launch_of(&self, id: &ModelId, source: Source) -> Launch {
        let window = self.spec(id).context_window.unwrap_or(local::CONTEXT_WINDOW);
        Launch { local: self.local.clone(), source, window, hidden: self.key_variables() }
    }

    async fn first_model(&self, endpoint: &Endpoint) -> Result<ModelId> {
        let models = self.served_models(endpoint, CHECK_TIMEOUT).await?;
        models.into_iter().next().ok_or_else(|| {
            let url = http::display(&endpoint.base_url);
            ProviderError::fatal(format!(
                "{url} serves no chat model; load one, then connect again"
            ))
        })
    }

    /// The provider that is already known at this address.
    fn provider_at(&self, url: &Url) -> Option<Endpoint> {
        let saved = self.accounts.load().unwrap_or_default();
        let presets = preset::all().iter().map(|preset| &preset.name);
        let names = self.config.keys().chain(saved.providers.keys()).chain(presets);
        let endpoint = |name: &String| {
            self.endpoint_as(name, None).or_else(|_| self.endpoint_without_key(name)).ok()
        };
        names.filter_map(endpoint).find(|it| it.base_url == *url)
    }

    /// A name for a new provider, after its host: `example.com`, `localhost-9000`.
    fn name_for(&self, url: &Url) -> Result<String> {
        let host =
            if http::is_loopback(url) { "localhost" } else { url.host_str().unwrap_or_default() };
        let host = host.trim_start_matches("api.").trim_matches(['[', ']']).replace(':', "-");
        let stem = url.port().map_or(host.clone(), |port| format!("{host}-{port}"));
        let saved = self.accounts.load()?;
        let is_free = |name: &String| {
            preset::find(name).is_none()
                && name != local::PROVIDER
                && !self.config.contains_key(name)
                && !saved.providers.contains_key(name)
        };
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        Ok([stem.clone()].into_iter().chain(numbered).find(is_free).unwrap_or(stem.clone()))
    }
}

/// A key as it arrives from the clipboard: perhaps with space, quotes or its header's scheme.
pub(super) fn pasted(Secret(text): &Secret) -> Option<Key> {
    let is_wrapping = |c: char| c.is_whitespace() || "\"'`\u{feff}\u{200b}".contains(c);
    let key = text.trim_matches(is_wrapping).trim_start_matches("Bearer ");
    (!key.is_empty()).then(|| Key { secret: Secret(key.to_owned()), origin: Origin::Given })
}

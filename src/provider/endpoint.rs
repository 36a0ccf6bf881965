//! One provider with everything settled: its wire format, address, key and patience.
//!
//! The config outranks what the connect dialog saved, which outranks a preset and its variables.
//! A server's words reach the user only through [`Endpoint::error`], which removes the key.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode, Url};

use super::accounts::{Login, Saved, SavedProvider};
use super::error::{Fault, Kind, tidy};
use super::http::{self, Http};
use super::preset::{self, Quirks};
use super::renew::Renewer;
use super::{ProviderError, Providers, Result, local};
use crate::protocol::{Api, ModelId, Secret};
use crate::text::did_you_mean;

/// A model may think, or a small machine read a prompt, for minutes without a word.
const STALL_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_RETRIES: u32 = 8;
const ORGANIZATION_HEADER: &str = "x-org-id";
const MAX_ERROR_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub name: String,
    pub api: Api,
    pub base_url: Url,
    pub key: Option<Key>,
    /// The account that the key belongs to, unless it is from the environment.
    pub account: Option<String>,
    /// Gets the key, if it is not a fixed one.
    pub renewer: Option<Renewer>,
    /// The header that names the organisation, and its value.
    pub organization: Option<(String, String)>,
    pub quirks: Quirks,
    pub stall_timeout: Duration,
    pub max_retries: u32,
}

#[derive(Debug, Clone)]
pub struct Key {
    pub secret: Secret,
    pub origin: Origin,
}

/// Where a key came from, and so where to mend it.
#[derive(Debug, Clone)]
pub enum Origin {
    Variable(String),
    Saved(PathBuf, Login),
    Account(Login),
    Given,
}

impl Providers {
    /// The provider, provided that it has the key it needs.
    pub(super) fn endpoint(&self, name: &str) -> Result<Endpoint> {
        self.usable_endpoint(name, None)
    }

    pub(super) fn usable_endpoint(&self, name: &str, account: Option<&str>) -> Result<Endpoint> {
        let endpoint = self.endpoint_as(name, account)?;
        let needs_key = self.config.get(name).is_some_and(|config| config.api_key_env.is_some())
            || preset::find(name).is_some_and(|preset| {
                preset.is_hosted() && parse_url(&preset.base_url).as_ref() == Ok(&endpoint.base_url)
            });
        let has_gateway = self.config.get(name).is_some_and(|config| config.oauth.is_some());
        if has_gateway && !endpoint.has_key() {
            self.accounts.load()?;
            let advice = format!("run `vireo auth login {name}`");
            return Err(ProviderError::fatal(format!("{name} needs a login: {advice}")));
        }
        match self.key_names(name).next() {
            Some(variable) if needs_key && !endpoint.has_key() => {
                // A saved key may be out of reach, which is then the thing to say.
                self.accounts.load()?;
                // What is no variable's name is most likely the key itself.
                if !variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                    let advice = "must name an environment variable, not hold the key";
                    return Err(ProviderError::fatal(format!("api_key_env of {name} {advice}")));
                }
                let advice = format!("set {variable}, or run `:connect` in vireo to paste one");
                Err(ProviderError::fatal(format!("{name} needs a key: {advice}")))
            }
            _ => Ok(endpoint),
        }
    }

    /// The preset's model for titles. A gateway in the vendor's place may not have it.
    pub fn small_model(&self, provider: &str) -> Option<ModelId> {
        let (preset, endpoint) =
            (preset::find(provider)?, self.endpoint_without_key(provider).ok()?);
        let name = preset
            .small_model
            .clone()
            .filter(|_| parse_url(&preset.base_url) == Ok(endpoint.base_url))?;
        Some(ModelId { provider: provider.to_owned(), name })
    }

    /// With the key of `account`. Without one, a variable that the config names comes first, then
    /// the active account, then the preset's variables.
    pub(super) fn endpoint_as(&self, name: &str, account: Option<&str>) -> Result<Endpoint> {
        let mut endpoint = self.endpoint_without_key(name)?;
        let config = self.config.get(name);
        let set = self.key_names(name).find_map(|variable| {
            let secret = Secret(self.env.get(variable)?.to_owned());
            Some(Key { secret, origin: Origin::Variable(variable.to_owned()) })
        });
        let saved = match account {
            Some(_) => self.accounts.load()?,
            None => self.accounts.load().unwrap_or_default(),
        };
        let is_outranked = set.is_some() && config.is_some_and(|it| it.api_key_env.is_some());
        let active = saved.providers.get(name).and_then(SavedProvider::active);
        let Some(account) = account.or(active.filter(|_| !is_outranked)) else {
            return Ok(Endpoint { key: set, ..endpoint });
        };
        let login = Login::new(name, account);
        let account = saved.account(&login)?;
        endpoint.account = Some(login.name.clone());
        if let Some(secret) = account.key.clone() {
            let origin = Origin::Saved(self.accounts.path().to_owned(), login);
            endpoint.key = Some(Key { secret, origin });
        } else if let Some(command) = account.command.clone() {
            endpoint.renewer = Some(Renewer::Command { command, commands: self.commands.clone() });
        } else {
            let header = config.and_then(|it| it.oauth.as_ref()?.organization_header.as_deref());
            let header = header.unwrap_or(ORGANIZATION_HEADER).to_owned();
            endpoint.organization = account.organization.as_ref().map(|it| (header, it.id.clone()));
            let (accounts, http) = (self.accounts.clone(), self.http.clone());
            endpoint.renewer = Some(Renewer::Oauth { accounts, login, http });
        }
        Ok(endpoint)
    }

    pub(super) fn endpoint_without_key(&self, name: &str) -> Result<Endpoint> {
        let (config, preset) = (self.config.get(name), preset::find(name));
        let all_saved = self.accounts.load();
        let saved = all_saved.as_ref().ok().and_then(|saved| saved.providers.get(name));
        let url = (config.and_then(|it| it.base_url.as_deref()))
            .or_else(|| saved?.base_url.as_deref())
            .or_else(|| self.env.get(preset?.url_env.as_ref()?))
            .or_else(|| Some(&preset?.base_url))
            .or_else(|| self.is_managed(name).then_some(local::URL_BEFORE_START));
        let Some(url) = url else { return Err(self.no_such_provider(name, &all_saved?)) };
        let api = config.and_then(|it| it.api).or(preset.map(|it| it.api));
        let mut endpoint = Endpoint::new(name, api.unwrap_or(Api::OpenaiChat), url)
            .map_err(|cause| ProviderError::fatal(format!("the base_url of {name} {cause}")))?;
        endpoint.quirks = preset.map_or(endpoint.quirks, |preset| preset.quirks.clone());
        endpoint.quirks.alternate |= self.is_managed(name);
        endpoint.max_retries = config.and_then(|it| it.max_retries).unwrap_or(MAX_RETRIES);
        if let Some(seconds) = config.and_then(|it| it.stall_timeout) {
            let limit = Duration::try_from_secs_f64(seconds).ok().filter(|it| !it.is_zero());
            endpoint.stall_timeout = limit.unwrap_or(Duration::from_secs(u32::MAX.into()));
        }
        Ok(endpoint)
    }

    /// The variables that may hold this provider's key. A configured one replaces the preset's.
    pub(super) fn key_names(&self, name: &str) -> impl Iterator<Item = &str> {
        let configured = self.config.get(name).and_then(|it| it.api_key_env.as_ref());
        let preset = preset::find(name).filter(|_| configured.is_none());
        configured.into_iter().chain(preset.into_iter().flat_map(|it| &it.key_env)).map(|it| &**it)
    }

    fn no_such_provider(&self, name: &str, saved: &Saved) -> ProviderError {
        if self.config.contains_key(name) {
            return ProviderError::fatal(format!("[provider.{name}] needs a base_url"));
        }
        let presets = preset::all().iter().map(|preset| &preset.name);
        let known = presets.chain(self.config.keys()).chain(saved.providers.keys());
        let advice = match did_you_mean(name, known) {
            none if none.is_empty() => {
                format!("; add [provider.{name}] to config.toml, or see `vireo models`")
            }
            nearest => nearest,
        };
        ProviderError::fatal(format!("unknown provider `{name}`{advice}"))
    }
}

impl Endpoint {
    /// A provider at `url`, with a preset's quirks if that is its host.
    pub fn new(name: &str, api: Api, url: &str) -> Result<Self, &'static str> {
        let mut base_url = parse_url(url)?;
        // Anthropic's own tools take a base URL without the version, so gateways document that.
        if api == Api::Anthropic && !base_url.path().ends_with("/v1") {
            base_url.set_path(&format!("{}/v1", base_url.path()));
        }
        let same_host = preset::all().iter().find(|preset| {
            parse_url(&preset.base_url).is_ok_and(|url| url.origin() == base_url.origin())
        });
        Ok(Self {
            name: name.to_owned(),
            api,
            base_url,
            key: None,
            account: None,
            renewer: None,
            organization: None,
            quirks: same_host.map(|preset| preset.quirks.clone()).unwrap_or_default(),
            stall_timeout: STALL_TIMEOUT,
            max_retries: MAX_RETRIES,
        })
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some() || self.renewer.is_some()
    }

    /// Ready to send: with a current key, and another than the one `refused` if that can be had.
    pub async fn signed(&self, refused: Option<&Key>) -> Result<Self> {
        let Some((renewer, account)) = self.renewer.as_ref().zip(self.account.as_ref()) else {
            return Ok(self.clone());
        };
        let secret = renewer.key(refused.map(|key| &key.secret)).await?;
        let origin = Origin::Account(Login::new(&self.name, account));
        Ok(Self { key: Some(Key { secret, origin }), ..self.clone() })
    }

    /// Gets `path`, or posts `body` to it. Any answer but success is an error.
    pub async fn send(&self, http: &Http, path: &str, body: Option<Vec<u8>>) -> Result<Response> {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path()));
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = http.request(method, &url).await?.headers(self.headers()?);
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body);
        }
        let exchange = async {
            let response = request.send().await.map_err(|error| http.failure(&url, &error))?;
            if response.status().is_success() {
                return Ok(response);
            }
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let body = http::read(response, MAX_ERROR_BYTES).await.unwrap_or_default();
            Err(self.error(Fault::from_response(status, &headers, &body)))
        };
        tokio::time::timeout(self.stall_timeout, exchange).await.map_err(|_| self.stalled())?
    }

    fn headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        if self.api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let is_token = matches!(self.renewer, Some(Renewer::Oauth { .. }));
        let (name, scheme) = match self.api {
            Api::Anthropic if !is_token => (HeaderName::from_static("x-api-key"), ""),
            _ => (AUTHORIZATION, "Bearer "),
        };
        if let Some((header, id)) = &self.organization {
            let pair = HeaderName::try_from(header).ok().zip(HeaderValue::try_from(id).ok());
            let bad = || ProviderError::fatal(format!("{header:?}: {id:?} cannot be a header"));
            headers.extend([pair.ok_or_else(bad)?]);
        }
        if let Some(Key { secret: Secret(key), origin }) = &self.key {
            let value = HeaderValue::try_from(format!("{scheme}{key}")).ok();
            let mut value = value.filter(|_| key.is_ascii()).ok_or_else(|| {
                let (key, advice) = origin.describe();
                ProviderError::fatal(format!("{key} has a character that no key has; {advice}"))
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    pub fn stalled(&self) -> ProviderError {
        let seconds = self.stall_timeout.as_secs_f64();
        ProviderError::transient(format!("{} sent nothing for {seconds} s", self.name))
    }

    pub fn error(&self, fault: Fault) -> ProviderError {
        let name = &self.name;
        let status = fault.status.and_then(|status| StatusCode::from_u16(status).ok());
        let said = match &self.key {
            Some(key) => tidy(&redact(&fault.message, &key.secret)),
            None => tidy(&fault.message),
        };
        let reason = status.and_then(|it| it.canonical_reason()).unwrap_or("no reason given");
        let said = if said.is_empty() { reason } else { said.trim_end_matches('.') };
        let said = status.map_or(said.to_owned(), |status| format!("{}: {said}", status.as_u16()));
        let kind = fault.kind();
        let message = match (kind, &self.key) {
            (Kind::Unauthorized, Some(key)) => {
                let (key, advice) = key.origin.describe();
                format!("{name} refused {key} ({said}); {advice}")
            }
            (Kind::Unauthorized, None) => format!(
                "{name} wants a key ({said}); give one with `:connect` in vireo, or name its \
                 variable as api_key_env under [provider.{name}]"
            ),
            _ if fault.is_overflow() => format!(
                "the conversation is too long for this model ({said}); start a new session or \
                 choose a model with a larger window"
            ),
            _ if status.is_some_and(|it| it.is_redirection() || it == StatusCode::NOT_FOUND) => {
                let url = http::display(&self.base_url);
                format!("{name} answered {said}; check the model's name and the URL, {url}")
            }
            _ => match fault.retry_after.map(|wait| wait.as_secs() / 60) {
                Some(minutes @ 2..) => {
                    format!("{name} answered {said}; it asks to wait {minutes} min")
                }
                _ if status.is_some() => format!("{name} answered {said}"),
                _ => format!("{name} failed: {said}"),
            },
        };
        ProviderError::new(kind, message)
    }
}

impl Origin {
    /// What to call the key, and how to replace it.
    fn describe(&self) -> (String, String) {
        match self {
            Self::Variable(name) => {
                (format!("the key in {name}"), format!("set {name} to a valid key"))
            }
            Self::Saved(file, login) => (
                format!("the key saved in {}", file.display()),
                format!("{} to replace it", login.advice()),
            ),
            Self::Account(login) => (login.to_string(), login.advice()),
            Self::Given => ("that key".to_owned(), "check that it was copied whole".to_owned()),
        }
    }
}

/// A placeholder such as `x` is no secret, and hiding it would garble the text.
fn redact(text: &str, Secret(key): &Secret) -> String {
    if key.len() < 4 { text.to_owned() } else { text.replace(key, "***") }
}

/// A base URL as people give it: perhaps with no scheme or version, or with an endpoint's path.
fn parse_url(text: &str) -> Result<Url, &'static str> {
    let text = text.trim();
    let parse = |text: &str| Url::parse(text).map_err(|_| "is not a URL");
    let mut url = match text.contains("://") {
        true => parse(text)?,
        false => match parse(&format!("http://{text}"))? {
            url if url.port().is_some() || http::is_loopback(&url) => url,
            _ => parse(&format!("https://{text}"))?,
        },
    };
    if !["http", "https"].contains(&url.scheme()) {
        return Err("must begin with http:// or https://");
    }
    let path = url.path().trim_end_matches('/');
    let endings = ["/chat/completions", "/responses", "/messages", "/models"];
    let path = endings.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path);
    let path = if path.is_empty() { "/v1" } else { path }.to_owned();
    url.set_path(&path);
    Ok(url)
}

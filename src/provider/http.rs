//! HTTP clients, each built when first needed. Loading the system's certificates is the slow part,
//! so plain HTTP never pays for it. Loopback never goes through a proxy.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, LOCATION};
use reqwest::{Client, Method, NoProxy, Proxy, RequestBuilder, Response, Url, redirect};
use tokio::sync::OnceCell;

use super::error::{Kind, tidy};
use super::{Env, ProviderError, Result, environment, unblock};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 8;

pub struct Http {
    env: Env,
    /// By whether the URL is `https`, then by whether it is loopback.
    clients: [[OnceCell<Client>; 2]; 2],
}

impl Http {
    pub(super) fn new(env: Env) -> Self {
        Self { env, clients: Default::default() }
    }

    pub fn from_env() -> Self {
        Self::new(Env(environment().into()))
    }

    /// A request that follows no redirect, since one could carry a key to another host.
    pub async fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder> {
        Ok(self.client(url).await?.request(method, url.clone()))
    }

    /// The client for `url` and its like.
    pub async fn client(&self, url: &Url) -> Result<&Client> {
        let secure = usize::from(url.scheme() == "https");
        self.clients[secure][usize::from(is_loopback(url))]
            .get_or_try_init(|| self.build(url))
            .await
    }

    /// Gets a file, following redirects. `Authorization` goes only to the first host.
    pub async fn follow(&self, mut url: Url, mut headers: HeaderMap) -> Result<Response> {
        for _ in 0..MAX_REDIRECTS {
            let request = self.request(Method::GET, &url).await?.headers(headers.clone());
            let response = request.send().await.map_err(|error| self.failure(&url, &error))?;
            let location = response.headers().get(LOCATION);
            match location.and_then(|it| url.join(it.to_str().ok()?).ok()) {
                Some(next) if response.status().is_redirection() => {
                    if next.origin() != url.origin() {
                        headers.remove(AUTHORIZATION);
                    }
                    url = next;
                }
                _ => return Ok(response),
            }
        }
        Err(ProviderError::fatal(format!("{} redirects without end", display(&url))))
    }

    /// Why a request got no answer.
    pub fn failure(&self, url: &Url, error: &reqwest::Error) -> ProviderError {
        let (host, cause) = (url.origin().ascii_serialization(), cause(error));
        if !error.is_connect() {
            return ProviderError::transient(format!("the connection to {host} broke: {cause}"));
        }
        let (kind, advice) = match self.proxy(url) {
            _ if cause.contains("certificate") => {
                (Kind::Fatal, "to trust a private authority, set SSL_CERT_FILE".to_owned())
            }
            Some((variable, _)) => (Kind::Unreachable, format!("check the proxy in {variable}")),
            None if is_loopback(url) => (Kind::Unreachable, "is the server running?".to_owned()),
            None => (Kind::Unreachable, "check the network and the URL".to_owned()),
        };
        ProviderError::new(kind, format!("cannot connect to {host}: {cause}; {advice}"))
    }

    async fn build(&self, url: &Url) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("vireo/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none())
            .no_proxy();
        let mut secure = url.scheme() == "https";
        if let Some((variable, address)) = self.proxy(url) {
            // The address may hold a password, so it is not quoted.
            let proxy = Proxy::all(address)
                .map_err(|_| ProviderError::fatal(format!("{variable} is not a proxy's URL")))?;
            let exempt = self.env.get("no_proxy").or(self.env.get("NO_PROXY"));
            builder = builder.proxy(proxy.no_proxy(exempt.and_then(NoProxy::from_string)));
            secure |= address.starts_with("https:");
        }
        let failed = |error| ProviderError::fatal(format!("cannot set up TLS: {}", cause(&error)));
        match secure {
            true => unblock(move || builder.build().map_err(failed)).await,
            false => builder.tls_certs_only([]).build().map_err(failed),
        }
    }

    /// The variable that names the proxy for `url`, and its value.
    fn proxy(&self, url: &Url) -> Option<(&'static str, &str)> {
        let own = match url.scheme() {
            _ if is_loopback(url) => return None,
            "https" => ["https_proxy", "HTTPS_PROXY"],
            _ => ["http_proxy", "HTTP_PROXY"],
        };
        let mut names = own.into_iter().chain(["all_proxy", "ALL_PROXY"]);
        names.find_map(|name| Some((name, self.env.get(name)?)))
    }
}

/// The whole body, if it is at most `limit` bytes.
pub async fn read(mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let url = display(response.url());
    let broke = |error| ProviderError::transient(format!("cannot read {url}: {}", cause(&error)));
    let mut body = Vec::new();
    while let Some(bytes) = response.chunk().await.map_err(broke)? {
        body.extend_from_slice(&bytes);
        if body.len() > limit {
            return Err(ProviderError::fatal(format!("{url} is larger than {} KiB", limit >> 10)));
        }
    }
    Ok(body)
}

/// Gives up on `work`, which talks to `url`, after `limit`.
pub async fn within<T>(
    limit: Duration,
    url: &Url,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
        let message = format!("{} did not answer in {} s", display(url), limit.as_secs_f64());
        Err(ProviderError::new(Kind::Unreachable, message))
    })
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// The URL without its user, password and query, where keys hide.
pub fn display(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The innermost cause. The outer ones only repeat the URL.
pub fn cause(error: &reqwest::Error) -> String {
    match std::iter::successors(error.source(), |&error| error.source()).last() {
        Some(root) => tidy(root.to_string().split(" (os error").next().unwrap_or_default()),
        None => "the request failed".to_owned(),
    }
}

//! Logging in to a server on HTTP, and keeping what that leaves behind.
//!
//! `rmcp` does discovery, registration, PKCE and renewal. A login is filed under the server's URL
//! rather than its name, so that no change of the config can send a token anywhere else.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, bail};
use async_trait::async_trait;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{self, JoinSet};
use tokio::time::timeout;

use super::connect::url_of;
use crate::config::{McpEndpoint, lock, read_text, write_private};
use crate::text::digest;

const LONGEST_LOGIN: Duration = Duration::from_secs(10 * 60);
const MAX_REQUEST_BYTES: u64 = 64 * 1024;
const CALLBACK: &str = "/callback";

/// The saved login for one URL.
#[derive(Clone)]
pub struct Vault {
    url: Url,
    file: PathBuf,
}

impl Vault {
    pub fn of(data: &Path, endpoint: &McpEndpoint) -> anyhow::Result<Self> {
        Ok(Self::new(data, &url_of(endpoint)?))
    }

    pub(super) fn new(data: &Path, url: &Url) -> Self {
        let name = digest(url.as_str(), 32);
        Self { url: url.clone(), file: data.join("mcp").join(name).with_extension("json") }
    }

    /// Says whether there was a login.
    pub fn forget(&self) -> io::Result<bool> {
        match fs::remove_file(&self.file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    /// What adds the token to requests and renews it, if there is a login.
    pub(super) async fn manager(&self) -> anyhow::Result<Option<AuthorizationManager>> {
        if !self.file.exists() {
            return Ok(None);
        }
        let mut manager = self.blank_manager().await?;
        Ok(manager.initialize_from_store().await?.then_some(manager))
    }

    /// Making one loads the system's certificates, which is too slow for the engine's thread.
    async fn blank_manager(&self) -> anyhow::Result<AuthorizationManager> {
        let (runtime, url) = (tokio::runtime::Handle::current(), self.url.clone());
        let make = move || runtime.block_on(AuthorizationManager::new(url));
        let mut manager = task::spawn_blocking(make).await??;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    fn fault(&self, error: impl std::fmt::Display) -> AuthError {
        AuthError::InternalError(format!("{}: {error}", self.file.display()))
    }
}

#[async_trait]
impl CredentialStore for Vault {
    /// A damaged file counts as no login, which a new one mends.
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let text = read_text(&self.file).map_err(|error| self.fault(error))?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let bytes = serde_json::to_vec(&credentials).map_err(|error| self.fault(error))?;
        write_private(&self.file, &bytes).map_err(|error| self.fault(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.forget().map(drop).map_err(|error| self.fault(error))
    }

    /// A refresh token may be good for one use, so two processes must not both spend it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.file.with_extension("lock");
        let locked = task::spawn_blocking(move || lock(&path)).await;
        let file = locked.map_err(|error| self.fault(error))?.map_err(|error| self.fault(error))?;
        Ok(Some(CredentialRefreshGuard::new(file)))
    }
}

/// A login that waits for the user's browser to come back.
pub struct Login {
    session: AuthorizationSession,
    listener: TcpListener,
}

impl Login {
    pub async fn begin(data: &Path, endpoint: &McpEndpoint) -> anyhow::Result<Self> {
        let oauth = &endpoint.oauth;
        let listener = TcpListener::bind(("127.0.0.1", oauth.port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {}", oauth.port))?;
        let mut manager = Vault::of(data, endpoint)?.blank_manager().await?;
        let found = manager.resolve_metadata().await?;
        manager.set_metadata(found.metadata);
        let redirect = format!("http://{}{CALLBACK}", listener.local_addr()?);
        let mut request = AuthorizationRequest::new(redirect)
            .with_client_name("vireo")
            .with_scopes(oauth.scopes.clone());
        if let Some(client) = &oauth.client_id {
            request = request.with_preregistered_client(client);
        }
        match AuthorizationSession::new(manager, request).await {
            Ok(session) => Ok(Self { session, listener }),
            Err((_, error)) if !found.source.is_discovered() => {
                bail!(
                    "the server names no way to log in, so it may want a key in `headers` ({error})"
                )
            }
            Err((_, error @ AuthError::RegistrationFailed(_))) => {
                bail!("{error}; register vireo yourself, and set `oauth.client_id`")
            }
            Err((_, error)) => Err(error.into()),
        }
    }

    /// Where the user approves it.
    pub fn url(&self) -> &str {
        self.session.get_authorization_url()
    }

    pub async fn finish(self) -> anyhow::Result<()> {
        let returned = timeout(LONGEST_LOGIN, self.browser()).await;
        let (url, mut socket) = returned.context("the login was not approved in time")??;
        let result = match parameter(&url, "error_description").or(parameter(&url, "error")) {
            Some(error) => Err(format!("the login was refused: {error}")),
            None => {
                self.session.handle_callback_url(url.as_str()).await.map_err(|it| it.to_string())
            }
        };
        let said = result
            .as_ref()
            .map_or_else(String::as_str, |_| "vireo is logged in. You can close this tab.");
        let head =
            "HTTP/1.1 200 OK\r\ncontent-type: text/plain; charset=utf-8\r\nconnection: close";
        let page = format!("{head}\r\ncontent-length: {}\r\n\r\n{said}", said.len());
        let _ = socket.write_all(page.as_bytes()).await;
        result.map(drop).map_err(anyhow::Error::msg)
    }

    /// Browsers also open connections that stay silent, and ask for an icon.
    async fn browser(&self) -> anyhow::Result<(Url, TcpStream)> {
        let base: Url = self.session.redirect_uri.parse()?;
        let state = parameter(&self.url().parse()?, "state");
        let mut visits = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => drop(visits.spawn(target(accepted?.0))),
                Some(Ok(Some((target, socket)))) = visits.join_next() => {
                    let is_ours = |url: &Url| url.path() == CALLBACK && parameter(url, "state") == state;
                    if let Some(url) = base.join(&target).ok().filter(is_ours) {
                        return Ok((url, socket));
                    }
                }
            }
        }
    }
}

/// Reads the head of a request, and gives what it asks for.
async fn target(mut socket: TcpStream) -> Option<(String, TcpStream)> {
    let mut lines = BufReader::new((&mut socket).take(MAX_REQUEST_BYTES)).lines();
    let target = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
    while !lines.next_line().await.ok()??.is_empty() {}
    Some((target, socket))
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

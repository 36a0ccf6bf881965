//! Opens a connection to a server on either transport, and says in plain words why one failed.

use std::collections::HashMap;
use std::error::Error;
use std::iter;
use std::sync::{Arc, Mutex};

use anyhow::{Context, anyhow};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ProgressNotificationParam, ProgressToken,
    ProtocolVersion,
};
use rmcp::service::{ClientInitializeError, NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{AuthClient, StreamableHttpClientTransport};
use rmcp::{ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError};
use tokio::sync::{mpsc, watch};

use super::{Surroundings, Vault};
use crate::config::{McpEndpoint, McpTransport, expand};
use crate::lock::held;
use crate::process::Sidecar;
use crate::text::display;

const MAX_CAUSE_BYTES: usize = 2048;

pub struct Connection {
    pub service: RunningService<RoleClient, Listener>,
    pub process: Option<Sidecar>,
}

/// Why a server cannot be used.
#[derive(Debug, Clone, PartialEq)]
pub enum Trouble {
    NeedsLogin,
    Failed(String),
}

impl From<anyhow::Error> for Trouble {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

/// Takes in what a server says unasked.
#[derive(Clone, Default)]
pub struct Listener {
    /// Whether a list has changed since it was last fetched.
    pub stale: watch::Sender<bool>,
    /// Who waits to hear of each request's progress.
    followers: Arc<Mutex<HashMap<ProgressToken, mpsc::WeakSender<String>>>>,
}

impl Listener {
    /// Reports go to `follower` for as long as anyone else holds it.
    pub fn follow(&self, token: ProgressToken, follower: &mpsc::Sender<String>) {
        let mut followers = held(&self.followers);
        followers.retain(|_, follower| follower.strong_count() > 0);
        followers.insert(token, follower.downgrade());
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let vireo = Implementation::new("vireo", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), vireo)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.send_replace(true);
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.send_replace(true);
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.send_replace(true);
    }

    async fn on_progress(&self, it: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let report = it.message.unwrap_or_else(|| match it.total {
            Some(total) => format!("{} of {total}", it.progress),
            None => it.progress.to_string(),
        });
        let followers = held(&self.followers);
        if let Some(follower) = followers.get(&it.progress_token).and_then(|it| it.upgrade()) {
            let _ = follower.try_send(report + "\n");
        }
    }
}

impl Connection {
    /// The handshake is tried first, since some older servers die of any other first request. A
    /// server that refuses it may be of the revision that has none.
    pub async fn open(
        transport: &McpTransport,
        around: &Surroundings,
        listener: &Listener,
    ) -> Result<Self, Trouble> {
        let attempt = |mode| Self::attempt(transport, around, listener.clone(), mode);
        let refusal = match attempt(ClientLifecycleMode::Initialize).await? {
            Ok(connection) => return Ok(connection),
            Err(refusal) => refusal,
        };
        let preferred_versions = vec![ProtocolVersion::LATEST];
        match attempt(ClientLifecycleMode::Discover { preferred_versions }).await {
            Ok(Ok(connection)) => Ok(connection),
            _ => Err(Trouble::Failed(refusal)),
        }
    }

    /// The inner error is one that another way to begin might avoid.
    async fn attempt(
        transport: &McpTransport,
        around: &Surroundings,
        listener: Listener,
        mode: ClientLifecycleMode,
    ) -> Result<Result<Self, String>, Trouble> {
        let (begun, process) = match transport {
            McpTransport::Stdio(program) => {
                let (process, stdout, stdin) = Sidecar::start(program, &around.site)?;
                (listener.serve_with_lifecycle((stdout, stdin), mode).await, Some(process))
            }
            McpTransport::Http(endpoint) => {
                (over_http(endpoint, around, listener, mode).await?, None)
            }
        };
        use ClientInitializeError::{ConnectionClosed, JsonRpcError, TransportError};
        match (begun, process) {
            (Ok(service), process) => Ok(Ok(Self { service, process })),
            (Err(error), _) if error.is_authorization_required() => Err(Trouble::NeedsLogin),
            (Err(ConnectionClosed(_) | TransportError { .. }), Some(process)) => {
                Err(Trouble::Failed(process.epitaph().await))
            }
            (Err(TransportError { error, .. }), None) => Ok(Err(cause(&error))),
            (Err(JsonRpcError(error)), _) => Ok(Err(tidy(&error.message))),
            (Err(error), _) => Ok(Err(cause(&error))),
        }
    }
}

async fn over_http(
    endpoint: &McpEndpoint,
    around: &Surroundings,
    listener: Listener,
    mode: ClientLifecycleMode,
) -> anyhow::Result<Result<RunningService<RoleClient, Listener>, ClientInitializeError>> {
    let url = url_of(endpoint)?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(endpoint.headers.iter().map(header).collect::<anyhow::Result<_>>()?)
        .reinit_on_expired_session(true);
    let client = around.http.client(&url).await?.clone();
    Ok(match Vault::new(&around.data, &url).manager().await? {
        Some(manager) => {
            let client = AuthClient::new(client, manager);
            let transport = StreamableHttpClientTransport::with_client(client, config);
            listener.serve_with_lifecycle(transport, mode).await
        }
        None => {
            let transport = StreamableHttpClientTransport::with_client(client, config);
            listener.serve_with_lifecycle(transport, mode).await
        }
    })
}

pub fn url_of(endpoint: &McpEndpoint) -> anyhow::Result<Url> {
    expand(&endpoint.url)?.parse().context("its `url` is not a URL")
}

/// The value is often a key, so no error quotes it.
fn header((name, value): (&String, &String)) -> anyhow::Result<(HeaderName, HeaderValue)> {
    let bad = || anyhow!("the header `{name}` has a character that HTTP does not allow");
    let mut value = HeaderValue::try_from(expand(value)?.trim()).map_err(|_| bad())?;
    value.set_sensitive(true);
    Ok((name.parse().map_err(|_| bad())?, value))
}

/// Why a request failed.
pub fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => tidy(&error.message),
        ServiceError::TransportClosed => "the connection closed".into(),
        ServiceError::Timeout { timeout } => format!("no answer in {} s", timeout.as_secs_f64()),
        error => cause(error),
    }
}

/// The innermost cause. The outer ones name types, and the URL, which may hold a key.
fn cause(error: &(dyn Error + 'static)) -> String {
    let root = iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    let text = root.to_string();
    tidy(text.split(" for url (").next().unwrap_or_default())
}

fn tidy(text: &str) -> String {
    display::printable_lines(text[..text.floor_char_boundary(MAX_CAUSE_BYTES)].trim())
}

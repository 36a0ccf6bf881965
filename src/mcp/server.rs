//! One server: the task that keeps it connected, and the requests that can be made of it.
//!
//! A server that dies keeps its tools on offer, so that the request's prefix stays as it was, and
//! the next request to it starts it again.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest,
    GetPromptRequestParams, JsonObject, ProtocolVersion, ReadResourceRequestParams, RequestId,
    SubscriptionFilter,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use serde::Serialize;
use serde_json::Value;
use tokio::runtime;
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::connect::{Connection, Listener, Trouble, explain};
use super::{Catalog, Content, Surroundings};
use crate::config::McpServer;
use crate::protocol::{ServerState, ServerStatus};

/// The least time to start in, however short the server's `timeout`: `npx` may have to download it.
const LEAST_START: Duration = Duration::from_secs(60);
/// How long a step waits for a list that is known to have changed.
const RELIST_WAIT: Duration = Duration::from_secs(1);
/// Gathers a burst of changes into one listing.
const RELIST_DELAY: Duration = Duration::from_millis(50);
const FAREWELL: Duration = Duration::from_millis(300);
/// For a prompt or a resource, which holds up the message that names it.
const FETCH_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Server {
    pub name: String,
    pub(super) config: McpServer,
    state: watch::Sender<State>,
    listener: Listener,
    changed: Arc<Notify>,
    restart: Notify,
    stopping: CancellationToken,
    /// Whether the user has been told of its present trouble.
    is_reported: AtomicBool,
}

struct State {
    phase: Phase,
    catalog: Arc<Catalog>,
    edition: u64,
    is_listing: bool,
}

#[derive(Clone)]
enum Phase {
    Off,
    Starting(Instant),
    Ready(Peer<RoleClient>),
    Down(Trouble),
}

impl Server {
    pub(super) fn start(
        name: &str,
        config: &McpServer,
        around: Arc<Surroundings>,
        changed: Arc<Notify>,
    ) -> Arc<Self> {
        let phase = if config.enabled { Phase::Starting(Instant::now()) } else { Phase::Off };
        let state = State { phase, catalog: Arc::default(), edition: 0, is_listing: false };
        let server = Arc::new(Self {
            name: name.to_owned(),
            config: config.clone(),
            state: watch::Sender::new(state),
            listener: Listener::default(),
            changed,
            restart: Notify::new(),
            stopping: CancellationToken::new(),
            is_reported: AtomicBool::new(false),
        });
        tokio::spawn(Arc::clone(&server).keep(around));
        server
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.state.borrow().catalog)
    }

    pub fn status(&self) -> ServerStatus {
        let (state, detail) = match self.phase() {
            Phase::Off => (ServerState::Disabled, String::new()),
            Phase::Starting(_) => (ServerState::Starting, String::new()),
            Phase::Ready(_) => (ServerState::Ready, self.catalog().summary()),
            Phase::Down(Trouble::Failed(cause)) => (ServerState::Failed, cause),
            Phase::Down(Trouble::NeedsLogin) => {
                (ServerState::NeedsLogin, format!("run `vireo mcp login {}`", self.name))
            }
        };
        ServerStatus { name: self.name.clone(), state, detail }
    }

    /// Why a turn has to do without it, once for each time that this comes about.
    pub fn news(&self) -> Option<String> {
        let ServerStatus { name, state, detail } = self.status();
        let news = match state {
            ServerState::Ready | ServerState::Disabled => return None,
            ServerState::Starting => {
                "is still starting; its tools are added when it is ready".into()
            }
            ServerState::Failed => format!("failed: {detail}"),
            ServerState::NeedsLogin => format!("needs a login: {detail}"),
        };
        let is_new = !self.is_reported.swap(true, Ordering::Relaxed);
        is_new.then(|| format!("The MCP server `{name}` {news}"))
    }

    /// Starts it anew, even if the config has it disabled.
    pub fn restart(&self) {
        self.enter(Phase::Starting(Instant::now()));
        self.restart.notify_one();
    }

    pub(super) fn edition(&self) -> u64 {
        self.state.borrow().edition
    }

    pub(super) async fn settled(&self) {
        let mut state = self.state.subscribe();
        if let Phase::Starting(since) = self.phase() {
            let started = state.wait_for(|it| !matches!(it.phase, Phase::Starting(_)));
            let _ = timeout_at(since + self.config.wait, started).await;
        }
        let is_current = |it: &State| {
            !matches!(it.phase, Phase::Ready(_)) || !it.is_listing && !*self.listener.stale.borrow()
        };
        let _ = timeout(RELIST_WAIT, state.wait_for(is_current)).await;
    }

    pub(super) async fn stop(&self) {
        self.stopping.cancel();
        let mut state = self.state.subscribe();
        let _ = timeout(4 * FAREWELL, state.wait_for(|it| matches!(it.phase, Phase::Off))).await;
    }

    /// Dropping the future tells the server to give the call up.
    pub(super) async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        progress: mpsc::Sender<String>,
    ) -> Result<Value, String> {
        let peer = self.peer().await?;
        let params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let options =
            PeerRequestOptions::with_timeout(self.config.timeout).reset_timeout_on_progress();
        let handle = match peer.send_cancellable_request(request, options).await {
            Ok(handle) => handle,
            Err(error) => return Err(self.blame(error).await),
        };
        self.listener.follow(handle.progress_token.clone(), &progress);
        let mut withdrawal = Withdrawal { peer, request: Some(handle.id.clone()) };
        let response = handle.await_response().await;
        withdrawal.request = None;
        let result = self.answer(response).await?;
        match result["resultType"].as_str() {
            None | Some("complete") => Ok(result),
            Some(_) => Err("it wants further input, which vireo cannot give".into()),
        }
    }

    /// The prompt that `/SERVER:name line` stands for.
    pub async fn prompt(&self, name: &str, line: &str) -> Result<Content, String> {
        let fetch = async {
            let peer = self.peer().await?;
            let (name, arguments) = self.catalog().invocation(name, line)?;
            let params = GetPromptRequestParams::new(name).with_arguments(arguments);
            Ok(Content::of_prompt(&self.answer(peer.get_prompt(params).await).await?))
        };
        self.in_time(fetch).await
    }

    pub async fn resource(&self, uri: &str) -> Result<Content, String> {
        let fetch = async {
            let read = self.peer().await?.read_resource(ReadResourceRequestParams::new(uri)).await;
            Ok(Content::of_resource(&self.answer(read).await?))
        };
        self.in_time(fetch).await
    }

    async fn in_time<T>(
        &self,
        fetch: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        let limit = self.config.timeout.min(FETCH_TIMEOUT);
        let late = |_| Err(explain(&ServiceError::Timeout { timeout: limit }));
        timeout(limit, fetch).await.unwrap_or_else(late)
    }

    async fn answer(&self, result: Result<impl Serialize, ServiceError>) -> Result<Value, String> {
        match result {
            Ok(result) => serde_json::to_value(result).map_err(|error| error.to_string()),
            Err(error) => Err(self.blame(error).await),
        }
    }

    /// A closed connection is explained by how the server ended, once that is known.
    async fn blame(&self, error: ServiceError) -> String {
        if error.is_authorization_required() {
            self.enter(Phase::Down(Trouble::NeedsLogin));
        } else if matches!(error, ServiceError::TransportClosed) {
            let mut state = self.state.subscribe();
            let ended = state.wait_for(|it| !matches!(it.phase, Phase::Ready(_)));
            let _ = timeout(2 * RELIST_WAIT, ended).await;
        }
        match self.phase() {
            Phase::Down(_) => self.status().detail,
            _ => explain(&error),
        }
    }

    async fn peer(&self) -> Result<Peer<RoleClient>, String> {
        if matches!(self.phase(), Phase::Down(_)) {
            self.restart();
        }
        let _ = self.state.subscribe().wait_for(|it| !matches!(it.phase, Phase::Starting(_))).await;
        match self.phase() {
            Phase::Ready(peer) => Ok(peer),
            Phase::Down(_) => Err(self.status().detail),
            _ => Err("the server is disabled".into()),
        }
    }

    fn phase(&self) -> Phase {
        self.state.borrow().phase.clone()
    }

    fn enter(&self, phase: Phase) {
        self.is_reported.store(false, Ordering::Relaxed);
        self.state.send_modify(|state| (state.phase, state.is_listing) = (phase, false));
        self.changed.notify_one();
    }

    async fn keep(self: Arc<Self>, around: Arc<Surroundings>) {
        let mut is_wanted = self.config.enabled;
        while !self.stopping.is_cancelled() {
            if !is_wanted {
                self.disturbed().await;
            } else if let Err(trouble) = self.attend(&around).await {
                tracing::warn!(server = self.name, ?trouble, "an MCP server is down");
                self.enter(Phase::Down(trouble));
                self.disturbed().await;
            }
            is_wanted = true;
        }
        self.enter(Phase::Off);
    }

    async fn disturbed(&self) {
        self.stopping.run_until_cancelled(self.restart.notified()).await;
    }

    /// One connection, from its start until it breaks, or a restart or a stop is asked for.
    async fn attend(&self, around: &Surroundings) -> Result<(), Trouble> {
        let limit = self.config.timeout.max(LEAST_START);
        let opening = Connection::open(&self.config.transport, around, &self.listener);
        let late = |_| Trouble::Failed(format!("it did not start in {} s", limit.as_secs()));
        let Connection { service, mut process } = tokio::select! {
            biased;
            () = self.disturbed() => return Ok(()),
            opened = timeout(limit, opening) => opened.map_err(late)??,
        };
        let (peer, hang_up) = (service.peer().clone(), service.cancellation_token());
        let mut closed = pin!(service.waiting());
        let exited = async {
            match &mut process {
                Some(process) => process.exited().await,
                None => pending().await,
            }
            // Its last answer may still be in the pipe.
            sleep(FAREWELL).await;
        };
        let error = tokio::select! {
            biased;
            () = self.disturbed() => None,
            _ = &mut closed => Some(ServiceError::TransportClosed),
            () = exited => Some(ServiceError::TransportClosed),
            error = self.follow_lists(&peer, limit) => Some(error),
        };
        hang_up.cancel();
        match (error, process) {
            (Some(ServiceError::TransportClosed), Some(process)) => {
                Err(Trouble::Failed(process.epitaph().await))
            }
            (Some(error), _) if error.is_authorization_required() => Err(Trouble::NeedsLogin),
            (Some(error), _) => Err(Trouble::Failed(explain(&error))),
            (None, process) => {
                let _ = timeout(FAREWELL, closed).await;
                if let Some(process) = process {
                    process.stop().await;
                }
                Ok(())
            }
        }
    }

    /// Keeps the catalog current, and ends only if there can be no first one.
    async fn follow_lists(&self, peer: &Peer<RoleClient>, limit: Duration) -> ServiceError {
        if let Err(error) = self.list(peer, limit).await {
            return error;
        }
        self.enter(Phase::Ready(peer.clone()));
        tokio::spawn(subscribe(peer.clone(), self.listener.clone()));
        let mut stale = self.listener.stale.subscribe();
        loop {
            let _ = stale.wait_for(|is_stale| *is_stale).await;
            sleep(RELIST_DELAY).await;
            if let Err(error) = self.list(peer, limit).await {
                tracing::warn!(
                    server = self.name,
                    error = explain(&error),
                    "a list is out of date"
                );
            }
        }
    }

    async fn list(&self, peer: &Peer<RoleClient>, limit: Duration) -> Result<(), ServiceError> {
        self.state.send_modify(|state| state.is_listing = true);
        self.listener.stale.send_replace(false);
        let fetched = timeout(limit, Catalog::fetch(&self.name, peer)).await;
        self.state.send_modify(|state| state.is_listing = false);
        let catalog = fetched.map_err(|_| ServiceError::Timeout { timeout: limit })??;
        self.state.send_modify(|state| {
            state.edition += u64::from(state.catalog.tools != catalog.tools);
            state.catalog = Arc::new(catalog);
        });
        self.changed.notify_one();
        Ok(())
    }
}

/// Cancels a request that is still open when this is dropped.
struct Withdrawal {
    peer: Peer<RoleClient>,
    request: Option<RequestId>,
}

impl Drop for Withdrawal {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) = (self.request.take(), runtime::Handle::try_current()) {
            let (peer, notice) =
                (self.peer.clone(), CancelledNotificationParam::new(Some(id), None));
            runtime.spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}

/// From the revision of July 2026 on, a server tells of changes only when it is asked to.
async fn subscribe(peer: Peer<RoleClient>, listener: Listener) -> Option<()> {
    let info =
        peer.peer_info().filter(|it| it.protocol_version == ProtocolVersion::V_2026_07_28)?;
    let lists = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed();
    let lists = lists.resources_list_changed().build().supported_by(&info.capabilities);
    let mut changes = peer.listen(lists).await.ok()?;
    loop {
        changes.next().await.ok()??;
        listener.stale.send_replace(true);
    }
}

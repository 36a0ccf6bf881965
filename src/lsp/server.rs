//! One language server: its process, the files that it has open, and what it has said of them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::documents::{self, Documents};
use super::wire;
use crate::config::LanguageServer;
use crate::process::{Framing, Incoming, Peer, RpcError, Sidecar, Site};
use crate::protocol::loose::items;
use crate::protocol::{CodeDiagnostic, Level, ServerState, ServerStatus};
use crate::text::figures::counted;

/// In all. A server that keeps dying is left alone.
const MOST_STARTS: u32 = 3;
const START_TIMEOUT: Duration = Duration::from_secs(60);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// Many servers give syntax errors first, and the others a moment later.
const AFTERTHOUGHT: Duration = Duration::from_millis(150);
const MAX_PER_FILE: usize = 200;

pub struct Server {
    pub name: String,
    pub config: LanguageServer,
    site: Site,
    state: watch::Sender<State>,
    changed: Arc<Notify>,
    stopping: CancellationToken,
}

#[derive(Default)]
struct State {
    phase: Phase,
    starts: u32,
    published: HashMap<PathBuf, Vec<CodeDiagnostic>>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Unused,
    Starting,
    Ready {
        peer: Peer,
        capabilities: Value,
        documents: Documents,
    },
    Failed(String),
}

impl Server {
    pub fn new(
        name: String,
        config: LanguageServer,
        site: Site,
        changed: Arc<Notify>,
    ) -> Arc<Self> {
        let (state, stopping) = Default::default();
        Arc::new(Self { name, config, site, state, changed, stopping })
    }

    pub fn status(&self) -> Option<ServerStatus> {
        let state = self.state.borrow();
        let count =
            |level| state.published.values().flatten().filter(|it| it.level == level).count();
        let (state, detail) = match &state.phase {
            Phase::Unused => return None,
            Phase::Starting => (ServerState::Starting, String::new()),
            Phase::Failed(cause) => (ServerState::Failed, cause.clone()),
            Phase::Ready { .. } => {
                let counts = [(count(Level::Error), "error"), (count(Level::Warning), "warning")];
                let counts = counts.into_iter().filter(|it| it.0 > 0).map(|it| counted(it.0, it.1));
                (ServerState::Ready, counts.collect::<Vec<_>>().join(", "))
            }
        };
        Some(ServerStatus { name: self.name.clone(), state, detail })
    }

    pub fn diagnostics(&self) -> Vec<CodeDiagnostic> {
        self.state.borrow().published.values().flatten().cloned().collect()
    }

    /// A server that is slower than its `wait` is still shown the file, and speaks up later.
    pub async fn check(self: &Arc<Self>, path: &Path) {
        let (server, path) = (Arc::clone(self), path.to_owned());
        let deadline = Instant::now() + self.config.wait;
        let checking = tokio::spawn(async move {
            if server.ready().await.is_err() || !server.show(&path, None) {
                return;
            }
            let is_judged = |state: &State| match &state.phase {
                Phase::Ready { documents, .. } => {
                    documents.get(&path).is_none_or(|it| it.is_judged)
                }
                _ => true,
            };
            let _ = timeout_at(deadline, server.state.subscribe().wait_for(is_judged)).await;
            sleep(AFTERTHOUGHT).await;
        });
        let _ = timeout_at(deadline, checking).await;
    }

    pub fn refresh(&self) {
        self.with_documents(None, |_| ());
    }

    /// Asks about a file, if the server has the `capability`.
    pub async fn ask(
        self: &Arc<Self>,
        (capability, method): (&str, &str),
        (path, unsaved): (&Path, Option<&str>),
        params: Value,
    ) -> Result<Option<Value>, String> {
        let asking = async {
            let (peer, capabilities) = self.ready().await?;
            if matches!(capabilities[capability], Value::Null | Value::Bool(false)) {
                return Ok(None);
            }
            self.show(path, unsaved);
            peer.request(method, params).await.map(Some).map_err(|error| error.message)
        };
        let late = |_| Err(format!("no answer in {} s", REQUEST_TIMEOUT.as_secs()));
        let answer = timeout(REQUEST_TIMEOUT, asking).await.unwrap_or_else(late);
        answer.map_err(|cause| format!("the language server `{}` failed: {cause}", self.name))
    }

    pub async fn stop(&self) {
        self.stopping.cancel();
        let is_over = |state: &State| matches!(state.phase, Phase::Unused | Phase::Failed(_));
        let _ = self.state.subscribe().wait_for(is_over).await;
    }

    fn show(&self, path: &Path, unsaved: Option<&str>) -> bool {
        self.with_documents(Some(path), |documents| documents.show(path, unsaved))
    }

    /// Brings every file but `own` up to date first, since what is true of one depends on the others.
    fn with_documents<T: Default>(
        &self,
        own: Option<&Path>,
        work: impl FnOnce(&mut Documents) -> T,
    ) -> T {
        let mut result = T::default();
        self.state.send_modify(|State { phase, published, .. }| {
            if let Phase::Ready { documents, .. } = phase {
                for gone in documents.refresh(own) {
                    published.remove(&gone);
                    self.changed.notify_one();
                }
                result = work(documents);
            }
        });
        result
    }

    /// Starts it if need be.
    async fn ready(self: &Arc<Self>) -> Result<(Peer, Value), String> {
        self.state.send_modify(|state| {
            if matches!(state.phase, Phase::Unused | Phase::Failed(_)) && state.starts < MOST_STARTS
            {
                (state.phase, state.starts) = (Phase::Starting, state.starts + 1);
                self.changed.notify_one();
                tokio::spawn(Arc::clone(self).keep());
            }
        });
        let _ = self.state.subscribe().wait_for(|it| !matches!(it.phase, Phase::Starting)).await;
        match &self.state.borrow().phase {
            Phase::Ready { peer, capabilities, .. } => Ok((peer.clone(), capabilities.clone())),
            Phase::Failed(cause) => Err(cause.clone()),
            Phase::Unused | Phase::Starting => Err("it has been stopped".into()),
        }
    }

    fn enter(&self, phase: Phase) {
        self.state.send_modify(|state| (state.phase, state.published) = (phase, HashMap::new()));
        self.changed.notify_one();
    }

    async fn keep(self: Arc<Self>) {
        let ending = self.attend().await;
        if let Err(cause) = &ending {
            tracing::warn!(server = self.name, cause, "a language server is down");
        }
        self.enter(ending.map_or_else(Phase::Failed, |()| Phase::Unused));
    }

    async fn attend(&self) -> Result<(), String> {
        let started = Sidecar::start(&self.config.program, &self.site);
        let (mut process, stdout, stdin) = started.map_err(|error| format!("{error:#}"))?;
        let (peer, mut inbox) = Peer::connect(stdout, stdin, Framing::Headers);
        let greeting =
            peer.request("initialize", wire::greeting(&self.site.directory, &self.config.options));
        let (mut greeting, mut is_greeted) = (pin!(timeout(START_TIMEOUT, greeting)), false);
        loop {
            tokio::select! {
                biased;
                () = self.stopping.cancelled() => {
                    process.stop().await;
                    return Ok(());
                }
                message = inbox.recv() => match message {
                    Some(message) => self.hear(&peer, message),
                    None => break,
                },
                () = process.exited() => break,
                answer = &mut greeting, if !is_greeted => {
                    is_greeted = true;
                    match answer.map_err(|_| format!("it did not start in {} s", START_TIMEOUT.as_secs()))? {
                        Ok(answer) => self.begin(&peer, answer["capabilities"].clone()),
                        Err(error) if error.code == RpcError::CLOSED => break,
                        Err(error) => return Err(error.message),
                    }
                }
            }
        }
        Err(process.epitaph().await)
    }

    fn begin(&self, peer: &Peer, capabilities: Value) {
        peer.notify("initialized", json!({}));
        if !self.config.settings.is_null() {
            peer.notify(
                "workspace/didChangeConfiguration",
                json!({ "settings": self.config.settings }),
            );
        }
        let saves =
            !matches!(capabilities["textDocumentSync"]["save"], Value::Null | Value::Bool(false));
        let documents = Documents::new(peer.clone(), saves);
        self.enter(Phase::Ready { peer: peer.clone(), capabilities, documents });
    }

    fn hear(&self, peer: &Peer, Incoming { id, method, params }: Incoming) {
        let section = |item: &Value| {
            let keys = item["section"].as_str().unwrap_or_default().split_terminator('.');
            keys.fold(&self.config.settings, |table, key| &table[key]).clone()
        };
        let answer = match method.as_str() {
            "textDocument/publishDiagnostics" => return self.publish(&params),
            "workspace/configuration" => Ok(items(&params["items"]).iter().map(section).collect()),
            "workspace/workspaceFolders" => Ok(wire::folders(&self.site.directory)),
            "client/registerCapability"
            | "client/unregisterCapability"
            | "window/workDoneProgress/create"
            | "window/showMessageRequest" => Ok(Value::Null),
            other => Err(RpcError::no_such_method(other)),
        };
        peer.respond(id, answer);
    }

    fn publish(&self, params: &Value) {
        let path = wire::path(&params["uri"]).filter(|path| path.starts_with(&self.site.directory));
        let (Some(path), said) = (path, items(&params["diagnostics"])) else { return };
        self.state.send_modify(|State { phase, published, .. }| {
            let Phase::Ready { documents, .. } = phase else { return };
            let text = match documents.get_mut(&path) {
                Some(open) if params["version"].as_i64().is_some_and(|it| it < open.version) => {
                    return;
                }
                Some(open) => {
                    open.is_judged = true;
                    Arc::clone(&open.text)
                }
                None if said.is_empty() => Arc::default(),
                None => documents::read(&path).unwrap_or_default().into(),
            };
            let lines: Vec<_> = text.lines().collect();
            let all = said.iter().filter_map(|it| wire::diagnostic(&self.name, &path, &lines, it));
            published.insert(path.clone(), all.take(MAX_PER_FILE).collect());
        });
        self.changed.notify_one();
    }
}

//! `vireo acp`: the engine as an Agent Client Protocol agent, on stdin and stdout.
//!
//! An editor's sessions may lie in different projects, so each project gets an engine under its own
//! config. Each session is a task, and a client of that engine like any other.

mod choices;
mod link;
mod prompt;
mod session;
mod updates;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, LocalSet};

use self::link::Link;
use self::session::Session;
use crate::acp::{self, PROTOCOL_VERSION};
use crate::config::{Config, Flags};
use crate::engine::{Engine, Setup};
use crate::process::{Framing, Incoming, Peer, RpcError};
use crate::protocol::loose::items;
use crate::protocol::{
    Event, Failure, FailureCode, ModelId, PluginEvent, SessionId, SessionInfo, SessionRequest,
};

type Load = Box<dyn Fn(&Path) -> anyhow::Result<Setup>>;

/// What the command line has to say.
pub struct Host {
    pub flags: Flags,
    /// The model that was last picked in the interface.
    pub last_picked: Option<ModelId>,
    /// Reads the config that holds in a directory.
    pub load: Load,
    /// Logs what plugins say, off stdout.
    pub report: fn(&PluginEvent),
}

struct Project {
    directory: PathBuf,
    /// The MCP servers that the editor asked for, as it wrote them.
    servers: Value,
    config: Config,
    engine: Engine,
}

struct Server {
    host: Rc<Host>,
    peer: Peer,
    projects: Vec<Rc<Project>>,
    sessions: HashMap<String, mpsc::UnboundedSender<Incoming>>,
    tasks: JoinSet<()>,
}

/// Returns when stdin ends, with every turn stopped.
pub fn serve(host: Host) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, async {
        let (peer, mut inbox) =
            Peer::connect(tokio::io::stdin(), tokio::io::stdout(), Framing::Lines);
        let (projects, sessions, tasks) = Default::default();
        let mut server = Server { host: host.into(), peer, projects, sessions, tasks };
        while let Some(message) = inbox.recv().await {
            let id = message.id.clone();
            if let Some(answer) = server.take(message).await.transpose() {
                server.peer.respond(id, answer.map_err(rpc_error));
            }
        }
        server.sessions.clear();
        server.tasks.join_all().await;
        server.peer.close().await;
    });
    runtime.shutdown_background();
    Ok(())
}

impl Server {
    /// Gives the answer, unless a session is to give it.
    async fn take(&mut self, message: Incoming) -> anyhow::Result<Option<Value>> {
        self.sessions.retain(|_, session| !session.is_closed());
        let named = message.params["sessionId"].as_str().map(str::to_owned);
        let id = match message.method.as_str() {
            "initialize" => return Ok(Some(introduction())),
            "authenticate" => return Ok(Some(json!({}))),
            "session/list" => return self.list(&message.params).await.map(Some),
            "session/new" => SessionId::generate().0,
            "session/load"
            | "session/resume"
            | "session/prompt"
            | "session/cancel"
            | "session/close"
            | "session/set_mode"
            | "session/set_config_option" => named.context("`sessionId` is missing")?,
            other => return Err(RpcError::no_such_method(other).into()),
        };
        if let Some(session) = self.sessions.get(&id) {
            return Ok(session.send(message).map(|()| None)?);
        }
        if !["session/new", "session/load", "session/resume"].contains(&message.method.as_str()) {
            return Err(RpcError::new(
                RpcError::NOT_FOUND,
                format!("the session {id} is not open"),
            )
            .into());
        }
        let project = self.project(&message.params)?;
        let (orders, inbox) = mpsc::unbounded_channel();
        self.sessions.insert(id.clone(), orders);
        let (host, peer) = (Rc::clone(&self.host), self.peer.clone());
        self.tasks.spawn_local(Session::serve(host, project, peer, SessionId(id), message, inbox));
        Ok(None)
    }

    fn project(&mut self, params: &Value) -> anyhow::Result<Rc<Project>> {
        let (directory, servers) = (folder(&params["cwd"])?, &params["mcpServers"]);
        let is_it =
            |it: &&Rc<Project>| it.directory == directory && items(&it.servers) == items(servers);
        if let Some(project) = self.projects.iter().find(is_it) {
            return Ok(Rc::clone(project));
        }
        let mut setup = (self.host.load)(&directory)?;
        for server in items(servers) {
            let name = server["name"].as_str().unwrap_or_default();
            let added = setup.config.mcp.add_described(name, acp::read_mcp_server(server));
            added.map_err(anyhow::Error::msg)?;
        }
        let (config, report) = (setup.config.clone(), self.host.report);
        let engine = Engine::start(setup, move |parcel| {
            if let Event::Plugin(event) = parcel.open() {
                report(&event);
            }
        })?;
        let project = Rc::new(Project { directory, servers: servers.clone(), config, engine });
        self.projects.push(Rc::clone(&project));
        Ok(project)
    }

    async fn list(&mut self, params: &Value) -> anyhow::Result<Value> {
        let cwd = match params["cwd"].as_str() {
            Some(cwd) => cwd.to_owned(),
            None => std::env::current_dir()?.display().to_string(),
        };
        let project = self.project(&json!({ "cwd": cwd }))?;
        let list = SessionRequest::List { directory: project.directory.clone(), limit: None };
        let sessions: Vec<SessionInfo> = Link::to(&project.engine).call(list).await?;
        let describe = |SessionInfo { id, title, updated, .. }| {
            let updated =
                jiff::Timestamp::from_millisecond(updated.0).ok().map(|it| it.to_string());
            json!({ "sessionId": id, "cwd": cwd, "title": title, "updatedAt": updated })
        };
        Ok(json!({ "sessions": sessions.into_iter().map(describe).collect::<Value>() }))
    }
}

fn introduction() -> Value {
    json!({
        "protocolVersion": PROTOCOL_VERSION,
        "agentInfo": acp::identity(),
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": { "image": true, "embeddedContext": true },
            "mcpCapabilities": { "http": true },
            "sessionCapabilities": {
                "list": {}, "resume": {}, "close": {}, "additionalDirectories": {},
            },
        },
        "authMethods": [],
    })
}

fn folder(path: &Value) -> anyhow::Result<PathBuf> {
    let absolute = path.as_str().map(Path::new).filter(|path| path.is_absolute());
    let path = absolute.with_context(|| format!("{path} is not the absolute path of a folder"))?;
    let real = path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
    ensure!(real.is_dir(), "{} is not a folder", path.display());
    ensure!(real.to_str().is_some(), "the path {} is not UTF-8", real.display());
    Ok(real)
}

/// What is not the engine's own failure is a fault of the request.
fn rpc_error(error: anyhow::Error) -> RpcError {
    let code = match error.downcast_ref().map(|failure: &Failure| failure.code) {
        Some(FailureCode::SessionNotFound) => RpcError::NOT_FOUND,
        Some(FailureCode::InvalidRequest) | None => RpcError::INVALID_PARAMS,
        Some(_) => RpcError::INTERNAL,
    };
    error.downcast().unwrap_or_else(|error| RpcError::new(code, format!("{error:#}")))
}

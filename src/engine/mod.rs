//! Runs sessions: takes [`Request`]s and gives [`Event`]s.
//!
//! The engine is one thread. Its state is shared between tasks through `Rc` and `RefCell`, and no
//! borrow is held across an `await`. It knows nothing of terminals, and tells nobody of a change
//! before the store has it.

mod amendment;
mod approvals;
mod backend;
mod branches;
mod calls;
mod checkpoints;
mod clients;
mod compaction;
mod confinement;
mod context;
mod diff;
mod door;
mod epoch;
mod export;
pub mod extension;
mod feed;
mod finding;
mod hosted;
mod inbox;
mod input;
mod jobs;
mod languages;
mod mcp;
mod means;
mod models;
mod peers;
mod post;
mod queue;
mod recovery;
mod retelling;
mod run;
mod services;
mod sessions;
mod side;
mod sources;
mod step;
mod subagent;
mod terminal;
#[cfg(test)]
mod tests;
mod title;
mod turn;
mod undo;
mod watching;
mod window;
mod work;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tokio::runtime::{self, Runtime};
use tokio::sync::mpsc;
use tokio::task::{self, LocalSet};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::clients::{Audience, ClientId, Clients, Emit, Letter};
pub use self::clients::{Parcel, Sender};
use self::door::Door;
use self::peers::Peers;
use self::post::Post;
pub use self::post::serve_interface;
use self::run::{Halt, Run};
use crate::checkpoint::Checkpoints;
use crate::config::{Config, Layers, Paths};
use crate::protocol::{
    EngineKind, EngineRequest, Failure, FileRequest, Reply, Request, RequestId, Secret,
    SessionEvent, SessionId, Status, TerminalRequest, UndoRequest, WorkspaceRequest,
};
use crate::provider::Providers;
use crate::store::Store;
use crate::tool::{self, Jobs};
use crate::workspace;

/// What an engine starts from.
#[derive(Clone)]
pub struct Setup {
    pub config: Config,
    pub layers: Layers,
    pub paths: Paths,
    /// With none, it runs no plugins.
    pub extender: Option<extension::Extender>,
}

impl Setup {
    /// Every API key that an engine started from this could use.
    pub fn keys(&self) -> Vec<Secret> {
        self.providers().secrets()
    }

    fn providers(&self) -> Providers {
        Providers::from_env(&self.config, &self.paths)
    }
}

/// A running engine. Dropping it interrupts its turns and waits until that is stored.
pub struct Engine {
    first_client: Sender,
    thread: Option<JoinHandle<()>>,
}

/// As much as a main thread has, since schemas are compiled and checked by recursion.
const STACK_BYTES: usize = 8 << 20;

impl Engine {
    /// Returns at once, with one client. `emit` is called on the engine's thread and must not block.
    pub fn start(setup: Setup, emit: impl Fn(Parcel) + Send + 'static) -> io::Result<Self> {
        Self::spawn(setup, Post::of_command(), emit, None)
    }

    /// For a server, whose clients each take [`Sender::another`]. It drops `alive` when it has ended.
    pub fn start_server(setup: Setup, directory: &Path, alive: DropGuard) -> io::Result<Self> {
        Self::spawn(setup, Post::new(EngineKind::Server, directory), drop, Some(alive))
    }

    fn spawn(
        setup: Setup,
        post: Post,
        emit: impl Fn(Parcel) + Send + 'static,
        alive: Option<DropGuard>,
    ) -> io::Result<Self> {
        let ((letters, inbox), runtime) = (mpsc::unbounded_channel(), runtime()?);
        let first_client = Sender::new(letters.clone()).connect(Audience::Watcher, emit);
        let thread = thread::Builder::new().name("engine".into()).stack_size(STACK_BYTES);
        let thread = thread.spawn(move || {
            block_on(runtime, async { Core::new(setup, post, letters).serve(inbox).await });
            drop(alive);
        })?;
        Ok(Self { first_client, thread: Some(thread) })
    }

    pub fn sender(&self) -> Sender {
        self.first_client.clone()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // A panic is no wish of the user's.
        self.first_client.end(if thread::panicking() { Halt::Suspend } else { Halt::Stop });
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}

fn block_on(runtime: Runtime, work: impl Future<Output = ()>) {
    LocalSet::new().block_on(&runtime, work);
    runtime.shutdown_background();
}

struct Core {
    setup: Setup,
    post: Post,
    letters: mpsc::UnboundedSender<Letter>,
    door: Door,
    peers: Peers,
    terminals: terminal::Terminals,
    providers: Providers,
    extension: extension::Slot,
    guests: backend::Guests,
    mcp: mcp::Hubs,
    languages: languages::Languages,
    sandboxes: confinement::Sandboxes,
    store: OnceCell<Rc<Store>>,
    checkpoints: Arc<Checkpoints>,
    /// Each client's latest search through files, which is cancelled when this is dropped.
    greps: RefCell<HashMap<ClientId, DropGuard>>,
    clients: Clients,
    /// The sessions that this engine has claimed and is running.
    runs: RefCell<HashMap<SessionId, Rc<Run>>>,
    /// Background commands outlive their turn.
    jobs: RefCell<HashMap<SessionId, Jobs>>,
}

impl Core {
    fn new(setup: Setup, post: Post, letters: mpsc::UnboundedSender<Letter>) -> Rc<Self> {
        let core = Rc::new(Self {
            providers: setup.providers(),
            extension: extension::Slot::default(),
            checkpoints: Checkpoints::new(&setup.paths).into(),
            setup,
            post,
            letters,
            door: Door::default(),
            peers: Peers::default(),
            guests: backend::Guests::default(),
            mcp: mcp::Hubs::default(),
            languages: languages::Languages::default(),
            sandboxes: confinement::Sandboxes::default(),
            terminals: terminal::Terminals::default(),
            store: OnceCell::new(),
            greps: RefCell::default(),
            clients: Clients::default(),
            runs: RefCell::default(),
            jobs: RefCell::default(),
        });
        post::heed_signals(&core);
        door::open(&core);
        core
    }

    async fn serve(self: Rc<Self>, mut letters: mpsc::UnboundedReceiver<Letter>) {
        let (outputs, checkpoints) = (self.outputs(), Arc::clone(&self.checkpoints));
        task::spawn_blocking(move || {
            tool::prune_outputs(&outputs);
            checkpoints.prune();
        });
        let halt = loop {
            match letters.recv().await.unwrap_or(Letter::End(Halt::Stop)) {
                Letter::Connect(client, audience, emit) => self.connect(client, audience, emit),
                Letter::Disconnect(client) => {
                    self.greps.borrow_mut().remove(&client);
                    self.clients.disconnect(client);
                }
                Letter::Request(client, id, request) => match self.route(client, id, *request) {
                    Ok(Some(request)) => self.answer(client, id, request).await,
                    Ok(None) => {}
                    Err(failure) => self.clients.reply(client, id, Err(failure)),
                },
                Letter::End(halt) => break halt,
                Letter::Retire if post::can_retire(&self) => break Halt::Suspend,
                Letter::Retire => {}
            }
        };
        let runs: Vec<_> = self.runs.borrow().values().cloned().collect();
        for run in runs.iter().filter(|run| run.parent.is_none()) {
            // A wait for a usage limit may be hours long, and is meant to outlast the terminal.
            let is_limited = matches!(run.status(), Status::Limited { .. });
            run.halt(if is_limited { Halt::Suspend } else { halt });
        }
        for run in runs {
            run.ended.cancelled().await;
        }
        self.extension.close().await;
        self.terminals.close().await;
        self.door.close().await;
        tokio::join!(self.guests.stop(), self.mcp.stop(), self.languages.stop());
    }

    fn mail(&self, letter: Letter) {
        let _ = self.letters.send(letter);
    }

    /// A new client, which is told of all that happens from this moment on.
    fn admit(&self, audience: Audience, emit: impl Fn(Parcel) + Send + 'static) -> Sender {
        let sender = Sender::new(self.letters.clone());
        self.connect(sender.client(), audience, Box::new(emit));
        sender
    }

    fn connect(&self, client: ClientId, audience: Audience, emit: Emit) {
        let runs = self.runs.borrow();
        let roots = runs.values().filter(|run| run.parent.is_none());
        let own = roots.map(|run| (run.session.clone(), SessionEvent::Status(run.status())));
        let others = (audience == Audience::Watcher).then(|| self.peers.statuses());
        self.clients.connect(client, audience, emit, own.chain(others.into_iter().flatten()));
    }

    /// Gives a request back if this engine is the one to answer it.
    fn route(
        self: &Rc<Self>,
        client: ClientId,
        id: RequestId,
        request: Request,
    ) -> Result<Option<Request>, Failure> {
        let own = peers::forward(self, client, id, request)?;
        own.iter().try_for_each(|request| post::vet(self, client, request))?;
        Ok(own)
    }

    async fn answer(self: &Rc<Self>, client: ClientId, id: RequestId, request: Request) {
        let core = Rc::clone(self);
        let result = match request {
            Request::Session(request) if mcp::must_wait(self, &request) => {
                let fetched = mcp::fetched(Rc::clone(self), request);
                let answer = async move { sessions::handle(&core, client, fetched.await?).await };
                return self.answer_later(client, id, answer);
            }
            Request::Service(request) => {
                return self.answer_later(client, id, services::handle(core, request));
            }
            Request::Session(request) => sessions::handle(self, client, request).await,
            Request::Approval(request) => approvals::handle(self, request),
            Request::Inbox(request) => inbox::handle(self, request),
            Request::Engine(EngineRequest::Describe) => {
                Ok(Reply::Engine(post::describe(self).into()))
            }
            Request::Library(request) => means::list(self, request),
            Request::Job(request) => jobs::handle(self, request),
            Request::File(request) => {
                return self.answer_later(client, id, core.files(Some(client), request));
            }
            Request::Terminal(TerminalRequest::List) => {
                return self.answer_later(client, id, terminal::list(core, client));
            }
            Request::Terminal(request) => terminal::handle(self, client, request),
            Request::Workspace(request) => {
                return self.answer_later(client, id, core.workspaces(request));
            }
            Request::Plugin(request) => {
                return self.answer_later(client, id, core.plugins(request));
            }
            Request::Undo(UndoRequest::Move { session, to, extent }) => {
                undo::travel(self, session, to, extent).await
            }
            Request::Undo(UndoRequest::Staging { session }) => {
                let answer = async move { undo::staging(&core, session).await.map(Reply::Staging) };
                return self.answer_later(client, id, answer);
            }
            Request::Diff(request) => {
                let answer = async move { diff::handle(&core, request).await };
                return self.answer_later(client, id, answer);
            }
            Request::Find(request) => {
                return self.answer_later(client, id, async move {
                    finding::handle(&core, request).await
                });
            }
            Request::Context(request) => {
                return self.answer_later(client, id, async move {
                    context::handle(&core, request).await
                });
            }
            Request::Model(request) => {
                let answer = async move { models::handle(&core, client, id, request).await };
                return self.answer_later(client, id, answer);
            }
        };
        self.clients.reply(client, id, result);
    }

    /// For what may wait on the disk or the network, and must hold up nothing else.
    fn answer_later(
        self: &Rc<Self>,
        client: ClientId,
        id: RequestId,
        answer: impl Future<Output = Result<Reply, Failure>> + 'static,
    ) {
        let core = Rc::clone(self);
        task::spawn_local(async move { core.clients.reply(client, id, answer.await) });
    }

    /// A client's search ends its last one.
    async fn files(
        self: Rc<Self>,
        client: Option<ClientId>,
        request: FileRequest,
    ) -> Result<Reply, Failure> {
        let cancel = CancellationToken::new();
        if let (FileRequest::Grep { .. }, Some(client)) = (&request, client) {
            self.greps.borrow_mut().insert(client, cancel.clone().drop_guard());
        }
        let checkpoints = Arc::clone(&self.checkpoints);
        let uploads = self.setup.paths.cache.join("uploads");
        let work = task::spawn_blocking(move || match &request {
            FileRequest::Write { path, .. } => checkpoints
                .as_user(&path.clone(), || tool::user_files::answer(request, &uploads, &cancel)),
            _ => tool::user_files::answer(request, &uploads, &cancel),
        });
        work.await.map_err(Failure::invalid)?
    }

    async fn workspaces(self: Rc<Self>, request: WorkspaceRequest) -> Result<Reply, Failure> {
        let (paths, busy) = (self.setup.paths.clone(), self.store()?.busy_directories()?);
        let work = task::spawn_blocking(move || workspace::answer(&request, &paths, &busy));
        work.await.map_err(Failure::invalid)?
    }

    /// Opened on first use, and tried again after a failure.
    fn store(&self) -> Result<&Rc<Store>, Failure> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let store = Store::open(&self.setup.paths.data)?.reached_at(self.door.name());
        Ok(self.store.get_or_init(|| Rc::new(store)))
    }

    fn run(&self, session: &SessionId) -> Option<Rc<Run>> {
        self.runs.borrow().get(session).cloned()
    }

    /// The running session, or a claim on it that lasts while it is held.
    fn hold(self: &Rc<Self>, session: &SessionId) -> Result<Rc<Run>, Failure> {
        self.run(session).map_or_else(|| Run::claim(self, session, None), Ok)
    }

    /// Holds a folder for each session's overflowing tool output.
    fn outputs(&self) -> PathBuf {
        self.setup.paths.data.join("output")
    }

    /// Holds the images that were sent in a session.
    fn attachments(&self, session: &SessionId) -> PathBuf {
        self.setup.paths.data.join("attachments").join(&session.0)
    }
}

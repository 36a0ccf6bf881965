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
mod dispatch;
mod door;
mod doze;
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
use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tokio::runtime::{self, Runtime};
use tokio::sync::mpsc;
use tokio::task::{self, LocalSet};
use tokio_util::sync::DropGuard;

use self::clients::{Audience, ClientId, Clients, Emit, Letter};
pub use self::clients::{Parcel, Sender};
use self::door::Door;
use self::peers::Peers;
use self::post::Post;
pub use self::post::serve_interface;
use self::run::{Halt, Run};
use crate::checkpoint::Checkpoints;
use crate::config::{Config, Layers, Paths};
use crate::protocol::{EngineKind, Failure, Secret, SessionEvent, SessionId, Status};
use crate::provider::Providers;
use crate::store::Store;
use crate::tool::{self, Jobs};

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
    runtime::Builder::new_current_thread().enable_all().on_thread_park(doze::nap).build()
}

fn block_on(runtime: Runtime, work: impl Future<Output = ()>) {
    LocalSet::new().block_on(&runtime, work);
    runtime.shutdown_background();
}

struct Core {
    setup: Setup,
    post: Post,
    lobby: dispatch::Lobby,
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
            lobby: dispatch::Lobby::default(),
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
        let mut released = VecDeque::new();
        let halt = loop {
            let letter = match released.pop_front() {
                Some(letter) => letter,
                None => letters.recv().await.unwrap_or(Letter::End(Halt::Stop)),
            };
            doze::note_request();
            let Some(letter) = self.lobby.screen(letter) else { continue };
            match letter {
                Letter::Connect(client, audience, emit) => self.connect(client, audience, emit),
                Letter::Disconnect(client) => {
                    self.greps.borrow_mut().remove(&client);
                    self.clients.disconnect(client);
                }
                Letter::Request(client, id, request) => self.dispatch(client, id, *request).await,
                Letter::Moved(session) => released.extend(self.lobby.release(&session)),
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
        tokio::join!(self.guests.stop(), self.stop_servers(|_| true));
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

//! Runs sessions: takes [`Request`]s and gives [`Event`]s.
//!
//! The engine is one thread. Its state is shared between tasks through `Rc` and `RefCell`, and no
//! borrow is held across an `await`. It knows nothing of terminals, and tells nobody of a change
//! before the store has it.

mod approvals;
mod calls;
mod export;
mod feed;
mod finding;
mod models;
mod run;
mod sessions;
mod step;
mod system_prompt;
mod turn;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::thread::{self, JoinHandle};
use std::{env, io};

use run::Run;
use tokio::sync::mpsc;
use tokio::task::{self, LocalSet};
use tokio_util::sync::CancellationToken;

use crate::config::{Config, Layers, Paths};
use crate::protocol::{
    Event, Failure, FailureCode, FileRequest, Record, Reply, Request, RequestId, Secret, Seq,
    SessionEvent, SessionId,
};
use crate::provider::Providers;
use crate::store::Store;
use crate::tool;

/// What an engine starts from.
#[derive(Clone)]
pub struct Setup {
    pub config: Config,
    pub layers: Layers,
    pub paths: Paths,
}

impl Setup {
    /// Every API key that an engine started from this could use.
    pub fn keys(&self) -> Vec<Secret> {
        self.providers().secrets()
    }

    fn providers(&self) -> Providers {
        let text = |(name, value): (OsString, OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Providers::new(&self.config, &self.paths, env::vars_os().filter_map(text).collect())
    }
}

/// A running engine. Dropping it interrupts its turns and waits until that is stored.
pub struct Engine {
    requests: Sender,
    thread: Option<JoinHandle<()>>,
}

/// Sends requests to an engine from any thread.
#[derive(Clone)]
pub struct Sender(mpsc::UnboundedSender<Option<(RequestId, Request)>>);

impl Sender {
    /// An engine that has stopped ignores it; the end of its events says so.
    pub fn send(&self, id: RequestId, request: Request) {
        let _ = self.0.send(Some((id, request)));
    }
}

impl Engine {
    /// Returns at once. `emit` is called on the engine's thread and must not block.
    pub fn start(setup: Setup, emit: impl Fn(Event) + Send + 'static) -> io::Result<Self> {
        let (requests, inbox) = mpsc::unbounded_channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let thread = thread::Builder::new().name("engine".into()).spawn(move || {
            LocalSet::new().block_on(&runtime, Core::new(setup, Box::new(emit)).serve(inbox));
            runtime.shutdown_background();
        })?;
        Ok(Self { requests: Sender(requests), thread: Some(thread) })
    }

    pub fn sender(&self) -> Sender {
        self.requests.clone()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let _ = self.requests.0.send(None);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

struct Core {
    setup: Setup,
    providers: Providers,
    store: OnceCell<Rc<Store>>,
    /// Cancels the user's latest search through files.
    grep: RefCell<CancellationToken>,
    emit: Box<dyn Fn(Event)>,
    /// The sessions that the client watches, and the last change of each that it has.
    attached: RefCell<HashMap<SessionId, Seq>>,
    /// The sessions that this engine has claimed and is running.
    runs: RefCell<HashMap<SessionId, Rc<Run>>>,
}

impl Core {
    fn new(setup: Setup, emit: Box<dyn Fn(Event)>) -> Rc<Self> {
        let providers = setup.providers();
        Rc::new(Self {
            setup,
            providers,
            store: OnceCell::new(),
            grep: RefCell::default(),
            emit,
            attached: RefCell::default(),
            runs: RefCell::default(),
        })
    }

    async fn serve(
        self: Rc<Self>,
        mut inbox: mpsc::UnboundedReceiver<Option<(RequestId, Request)>>,
    ) {
        let outputs = self.outputs();
        task::spawn_blocking(move || tool::prune_outputs(&outputs));
        while let Some((id, request)) = inbox.recv().await.flatten() {
            match request {
                Request::Session(request) => self.reply(id, sessions::handle(&self, request).await),
                Request::Approval(request) => self.reply(id, approvals::handle(&self, request)),
                Request::File(request) => self.answer_off_thread(id, request),
                Request::Find(request) => {
                    let core = Rc::clone(&self);
                    task::spawn_local(async move {
                        core.reply(id, finding::handle(&core, request).await);
                    });
                }
                // These may wait on the network, and nothing else may wait on them.
                Request::Model(request) => {
                    let core = Rc::clone(&self);
                    task::spawn_local(async move {
                        core.reply(id, models::handle(&core, id, request).await);
                    });
                }
            }
        }
        let runs: Vec<_> = self.runs.borrow().values().cloned().collect();
        runs.iter().for_each(|run| run.interrupt());
        for run in runs {
            run.ended.cancelled().await;
        }
    }

    fn answer_off_thread(self: &Rc<Self>, id: RequestId, request: FileRequest) {
        let (core, cancel) = (Rc::clone(self), CancellationToken::new());
        if matches!(request, FileRequest::Grep { .. }) {
            self.grep.replace(cancel.clone()).cancel();
        }
        let work = task::spawn_blocking(move || tool::user_files::answer(request, &cancel));
        task::spawn_local(async move {
            let failed = |error| Err(Failure::new(FailureCode::InvalidRequest, error));
            core.reply(id, work.await.unwrap_or_else(failed));
        });
    }

    /// Opened on first use, and tried again after a failure.
    fn store(&self) -> Result<&Rc<Store>, Failure> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let store = Store::open(&self.setup.paths.data)?;
        Ok(self.store.get_or_init(|| Rc::new(store)))
    }

    fn run(&self, session: &SessionId) -> Option<Rc<Run>> {
        self.runs.borrow().get(session).cloned()
    }

    /// Holds a folder for each session's overflowing tool output.
    fn outputs(&self) -> PathBuf {
        self.setup.paths.data.join("output")
    }

    fn reply(&self, request: RequestId, result: Result<Reply, Failure>) {
        (self.emit)(Event::Reply { request, result });
    }

    /// A status goes to the client in any case, the rest only if it is attached.
    fn publish(&self, session: &SessionId, event: SessionEvent) {
        let mut attached = self.attached.borrow_mut();
        match (attached.get_mut(session), &event) {
            (Some(seen), SessionEvent::Recorded(Record { seq, .. })) => *seen = *seq,
            (Some(_), _) | (None, SessionEvent::Status(_)) => {}
            (None, _) => return,
        }
        (self.emit)(Event::Session { session: session.clone(), event });
    }
}

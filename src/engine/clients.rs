//! Who is listening, and to what.
//!
//! The engine never waits for a client. One that has too much unread is detached and told so, and
//! catches up from the store once it gets that far.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use tokio::sync::mpsc;

use super::run::Halt;
use super::window;
use crate::protocol::{
    Change, Event, Failure, Reply, Request, RequestId, Seq, SessionEvent, SessionId, TerminalEvent,
    TerminalId,
};
use crate::store::{Store, StoreError};

/// About how much a client may leave unread.
const MAX_BACKLOG_BYTES: usize = 2 << 20;
/// What an event weighs besides its text.
const EVENT_BYTES: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClientId(u64);

pub(super) type Emit = Box<dyn Fn(Parcel) + Send>;

/// What a client is told besides its replies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Audience {
    /// All that goes on, in this engine and the others.
    Watcher,
    /// Another engine: what goes on in this one.
    Peer,
}

/// What reaches the engine's thread.
pub(super) enum Letter {
    Connect(ClientId, Audience, Emit),
    Request(ClientId, RequestId, Box<Request>),
    Disconnect(ClientId),
    /// The move of this session's files has ended.
    Moved(SessionId),
    End(Halt),
    /// Ends the engine as soon as nothing is running.
    Retire,
}

/// One client's way to an engine, from any thread. The client leaves with its last clone.
#[derive(Clone)]
pub struct Sender(Arc<Line>);

struct Line {
    client: ClientId,
    letters: mpsc::UnboundedSender<Letter>,
}

impl Sender {
    /// For a client that the engine has yet to be told of.
    pub(super) fn new(letters: mpsc::UnboundedSender<Letter>) -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Line { client: ClientId(LAST.fetch_add(1, Ordering::Relaxed)), letters }))
    }

    pub(super) fn connect(
        self,
        audience: Audience,
        emit: impl Fn(Parcel) + Send + 'static,
    ) -> Self {
        self.0.post(Letter::Connect(self.0.client, audience, Box::new(emit)));
        self
    }

    /// A further client of the same engine.
    pub fn another(&self, emit: impl Fn(Parcel) + Send + 'static) -> Self {
        Self::new(self.0.letters.clone()).connect(Audience::Watcher, emit)
    }

    pub(super) fn client(&self) -> ClientId {
        self.0.client
    }

    pub fn send(&self, id: RequestId, request: Request) {
        self.0.post(Letter::Request(self.0.client, id, request.into()));
    }

    /// Shuts the engine down, as for a signal: its turns stay open, to be resumed.
    pub fn suspend(&self) {
        self.end(Halt::Suspend);
    }

    pub(super) fn end(&self, halt: Halt) {
        self.0.post(Letter::End(halt));
    }
}

impl Line {
    /// An engine that has stopped ignores it; the end of its events says so.
    fn post(&self, letter: Letter) {
        let _ = self.letters.send(letter);
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.post(Letter::Disconnect(self.client));
    }
}

/// An event, which counts against its client until it is opened.
pub struct Parcel {
    event: Box<Event>,
    _share: Share,
}

struct Share {
    bytes: usize,
    backlog: Arc<AtomicUsize>,
}

impl Parcel {
    pub fn open(self) -> Event {
        *self.event
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.backlog.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Clients(RefCell<HashMap<ClientId, Client>>);

struct Client {
    audience: Audience,
    emit: Emit,
    backlog: Arc<AtomicUsize>,
    attached: HashMap<SessionId, Watch>,
    terminals: HashSet<TerminalId>,
}

/// A client's place in a session that it watches.
#[derive(Clone, Copy)]
struct Watch {
    /// The last change that it has.
    seen: Seq,
    /// The peer from which its events come.
    source: Option<ClientId>,
}

impl Clients {
    pub fn connect(
        &self,
        id: ClientId,
        audience: Audience,
        emit: Emit,
        news: impl Iterator<Item = (SessionId, SessionEvent)>,
    ) {
        let (backlog, attached, terminals) = Default::default();
        let client = Client { audience, emit, backlog, attached, terminals };
        news.for_each(|(session, event)| client.send(&session, event));
        self.0.borrow_mut().insert(id, client);
    }

    pub fn disconnect(&self, id: ClientId) {
        self.0.borrow_mut().remove(&id);
    }

    pub fn attach(&self, id: ClientId, session: &SessionId, seen: Seq) {
        self.attach_through(None, id, session, seen);
    }

    pub fn attach_through(
        &self,
        source: Option<ClientId>,
        id: ClientId,
        session: &SessionId,
        seen: Seq,
    ) {
        if let Some(client) = self.0.borrow_mut().get_mut(&id) {
            client.attached.insert(session.clone(), Watch { seen, source });
        }
    }

    pub fn detach(&self, id: ClientId, session: &SessionId) {
        if let Some(client) = self.0.borrow_mut().get_mut(&id) {
            client.attached.remove(session);
        }
    }

    pub fn reply(&self, id: ClientId, request: RequestId, result: Result<Reply, Failure>) {
        self.tell(id, Event::Reply { request, result });
    }

    pub fn tell(&self, id: ClientId, event: Event) {
        if let Some(client) = self.0.borrow().get(&id) {
            client.emit(event, EVENT_BYTES);
        }
    }

    /// To every client.
    pub fn announce(&self, session: &SessionId, event: SessionEvent) {
        self.send_to(&[Audience::Watcher, Audience::Peer], session, event);
    }

    /// What a peer has announced.
    pub fn pass_on(&self, session: &SessionId, event: SessionEvent) {
        self.send_to(&[Audience::Watcher], session, event);
    }

    fn send_to(&self, audiences: &[Audience], session: &SessionId, event: SessionEvent) {
        for client in self.0.borrow_mut().values_mut().filter(|it| audiences.contains(&it.audience))
        {
            if matches!(event, SessionEvent::Deleted | SessionEvent::Lagged) {
                client.attached.remove(session);
            }
            client.send(session, event.clone());
        }
    }

    /// To every client that keeps up with what it is told.
    pub fn broadcast(&self, event: &Event) {
        let bytes = EVENT_BYTES + serde_json::to_vec(event).map_or(0, |json| json.len());
        let keeps_up = |it: &&Client| {
            it.audience == Audience::Watcher
                && it.backlog.load(Ordering::Relaxed) <= MAX_BACKLOG_BYTES
        };
        self.0.borrow().values().filter(keeps_up).for_each(|it| it.emit(event.clone(), bytes));
    }

    /// What a peer has published. Says whether anyone was listening.
    pub fn relay(&self, peer: ClientId, session: &SessionId, event: &SessionEvent) -> bool {
        let mut clients = self.0.borrow_mut();
        let listens =
            |it: &&mut Client| it.attached.get(session).is_some_and(|it| it.source == Some(peer));
        clients.values_mut().filter(listens).map(|client| client.follow(session, event)).count() > 0
    }

    pub fn watched_through(&self, peer: ClientId) -> BTreeSet<SessionId> {
        let clients = self.0.borrow();
        let watches = clients.values().flat_map(|client| &client.attached);
        watches.filter(|(_, it)| it.source == Some(peer)).map(|(id, _)| id.clone()).collect()
    }

    /// Has the watchers whose source `is_stale` catch up.
    pub fn lag(&self, session: &SessionId, is_stale: impl Fn(Option<ClientId>) -> bool) {
        for client in self.0.borrow_mut().values_mut().filter(|it| it.audience == Audience::Watcher)
        {
            if client.attached.get(session).is_some_and(|watch| is_stale(watch.source)) {
                client.lag(session);
            }
        }
    }

    /// To the clients that are attached.
    pub fn publish(&self, session: &SessionId, event: SessionEvent) {
        self.0.borrow_mut().values_mut().for_each(|client| client.follow(session, &event));
    }

    pub fn watch_terminal(&self, id: ClientId, terminal: &TerminalId, watches: bool) {
        if let Some(client) = self.0.borrow_mut().get_mut(&id) {
            client.terminals.remove(terminal);
            client.terminals.extend(watches.then(|| terminal.clone()));
        }
    }

    pub fn watched_terminals(&self) -> HashSet<TerminalId> {
        self.0.borrow().values().flat_map(|client| &client.terminals).cloned().collect()
    }

    /// To the clients that are attached.
    pub fn show_terminal(&self, terminal: &TerminalId, event: &TerminalEvent) {
        for client in self.0.borrow_mut().values_mut().filter(|it| it.terminals.contains(terminal))
        {
            let (event, bytes) = match event {
                TerminalEvent::Updated(_)
                    if client.backlog.load(Ordering::Relaxed) > MAX_BACKLOG_BYTES =>
                {
                    (TerminalEvent::Lagged, 0)
                }
                TerminalEvent::Updated(update) => {
                    let rows = update.scrolled.iter().chain(update.rows.iter().map(|(_, row)| row));
                    (event.clone(), rows.map(|row| size_of_val(row) + row.len()).sum())
                }
                event => (event.clone(), 0),
            };
            if matches!(event, TerminalEvent::Lagged | TerminalEvent::Closed) {
                client.terminals.remove(terminal);
            }
            client.emit(Event::Terminal { terminal: terminal.clone(), event }, EVENT_BYTES + bytes);
        }
    }

    /// Follows a claim: sends attached clients what another process has written, up to `head`, and
    /// has those who watch from elsewhere come here.
    pub fn bring_up(
        &self,
        store: &Store,
        session: &SessionId,
        head: Seq,
    ) -> Result<(), StoreError> {
        self.send_to(&[Audience::Peer], session, SessionEvent::Lagged);
        self.lag(session, |source| source.is_some());
        for client in self.0.borrow_mut().values_mut() {
            if let Some(watch) = client.attached.get(session).filter(|watch| watch.seen < head) {
                for record in store.records(session, watch.seen, head)? {
                    client.follow(session, &SessionEvent::Recorded(record));
                }
            }
        }
        Ok(())
    }
}

impl Client {
    fn follow(&mut self, session: &SessionId, event: &SessionEvent) {
        let Some(watch) = self.attached.get_mut(session) else { return };
        if self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG_BYTES {
            return self.lag(session);
        }
        if let SessionEvent::Recorded(record) = event {
            watch.seen = record.seq;
        }
        self.send(session, event.clone());
    }

    fn lag(&mut self, session: &SessionId) {
        self.attached.remove(session);
        self.send(session, SessionEvent::Lagged);
    }

    fn send(&self, session: &SessionId, event: SessionEvent) {
        let text = match &event {
            SessionEvent::Delta { text, .. } => text.len(),
            SessionEvent::Recorded(record) => match &record.change {
                Change::PartClosed { part, .. } => window::text_bytes(part),
                Change::ToolFinished { result, .. } => {
                    let images = result.images.iter().map(|image| image.base64.len());
                    result.output.len() + images.sum::<usize>()
                }
                _ => 0,
            },
            _ => 0,
        };
        self.emit(Event::Session { session: session.clone(), event }, EVENT_BYTES + text);
    }

    fn emit(&self, event: Event, bytes: usize) {
        self.backlog.fetch_add(bytes, Ordering::Relaxed);
        (self.emit)(Parcel {
            event: event.into(),
            _share: Share { bytes, backlog: Arc::clone(&self.backlog) },
        });
    }
}

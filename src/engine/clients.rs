//! Who is listening, and to what.
//!
//! The engine never waits for a client. One that has too much unread is detached and told so, and
//! catches up from the store once it gets that far.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use tokio::sync::mpsc;

use super::run::Halt;
use super::window;
use crate::protocol::{
    Change, Event, Failure, Reply, Request, RequestId, Seq, SessionEvent, SessionId, Status,
};
use crate::store::{Store, StoreError};

/// About how much a client may leave unread.
const MAX_BACKLOG_BYTES: usize = 2 << 20;
/// What an event weighs besides its text.
const EVENT_BYTES: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClientId(u64);

type Emit = Box<dyn Fn(Parcel) + Send>;

/// What reaches the engine's thread.
pub(super) enum Letter {
    Connect(ClientId, Emit),
    Request(ClientId, RequestId, Box<Request>),
    Disconnect(ClientId),
    End(Halt),
}

/// One client's way to an engine, from any thread. The client leaves with its last clone.
#[derive(Clone)]
pub struct Sender(Arc<Line>);

struct Line {
    client: ClientId,
    letters: mpsc::UnboundedSender<Letter>,
}

impl Sender {
    pub(super) fn connect(
        letters: mpsc::UnboundedSender<Letter>,
        emit: impl Fn(Parcel) + Send + 'static,
    ) -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        let line = Line { client: ClientId(LAST.fetch_add(1, Ordering::Relaxed)), letters };
        line.post(Letter::Connect(line.client, Box::new(emit)));
        Self(Arc::new(line))
    }

    /// A further client of the same engine.
    #[cfg(test)]
    pub(super) fn another(&self, emit: impl Fn(Parcel) + Send + 'static) -> Self {
        Self::connect(self.0.letters.clone(), emit)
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
    emit: Emit,
    backlog: Arc<AtomicUsize>,
    /// The sessions that it watches, and the last change of each that it has.
    attached: HashMap<SessionId, Seq>,
}

impl Clients {
    pub fn connect(
        &self,
        id: ClientId,
        emit: Emit,
        statuses: impl Iterator<Item = (SessionId, Status)>,
    ) {
        let client = Client { emit, backlog: Arc::default(), attached: HashMap::new() };
        statuses.for_each(|(session, status)| client.send(&session, SessionEvent::Status(status)));
        self.0.borrow_mut().insert(id, client);
    }

    pub fn disconnect(&self, id: ClientId) {
        self.0.borrow_mut().remove(&id);
    }

    pub fn attach(&self, id: ClientId, session: &SessionId, seen: Seq) {
        if let Some(client) = self.0.borrow_mut().get_mut(&id) {
            client.attached.insert(session.clone(), seen);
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
        for client in self.0.borrow_mut().values_mut() {
            if event == SessionEvent::Deleted {
                client.attached.remove(session);
            }
            client.send(session, event.clone());
        }
    }

    /// To every client that keeps up with what it is told.
    pub fn broadcast(&self, event: &Event) {
        let bytes = EVENT_BYTES + serde_json::to_vec(event).map_or(0, |json| json.len());
        let keeps_up = |it: &&Client| it.backlog.load(Ordering::Relaxed) <= MAX_BACKLOG_BYTES;
        self.0.borrow().values().filter(keeps_up).for_each(|it| it.emit(event.clone(), bytes));
    }

    /// To the clients that are attached.
    pub fn publish(&self, session: &SessionId, event: SessionEvent) {
        self.0.borrow_mut().values_mut().for_each(|client| client.follow(session, &event));
    }

    /// Sends attached clients what another process has written, up to `head`.
    pub fn bring_up(
        &self,
        store: &Store,
        session: &SessionId,
        head: Seq,
    ) -> Result<(), StoreError> {
        for client in self.0.borrow_mut().values_mut() {
            if let Some(&seen) = client.attached.get(session).filter(|seen| **seen < head) {
                for record in store.records(session, seen, head)? {
                    client.follow(session, &SessionEvent::Recorded(record));
                }
            }
        }
        Ok(())
    }
}

impl Client {
    fn follow(&mut self, session: &SessionId, event: &SessionEvent) {
        let Some(seen) = self.attached.get_mut(session) else { return };
        if self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG_BYTES {
            self.attached.remove(session);
            return self.send(session, SessionEvent::Lagged);
        }
        if let SessionEvent::Recorded(record) = event {
            *seen = record.seq;
        }
        self.send(session, event.clone());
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

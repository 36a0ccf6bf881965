//! `/events`: all that the engine tells one client, as a stream that outlasts its connection.
//!
//! Each event is numbered, and the latest are kept. A client that names the last one that it has
//! gets exactly those after it. If they are gone it gets a new stream, which begins with a
//! [`Hello`], and catches up from the store.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::line::Line;
use super::listen::MOST_CONNECTIONS;
use super::refusal::{Payload, parse};
use super::{Guard, Server};
use crate::lock::held;
use crate::protocol::{Event, Failure, FailureCode, Hello, Posted, RequestId, VERSION};

/// How long a stream waits for its client to come back.
const LINGER: Duration = Duration::from_secs(60);
/// How much of what it has sent a stream can send again.
const KEPT_BYTES: usize = 256 << 10;
/// A silent stream gets a comment this often, so that both ends notice a dead connection.
const HEARTBEAT: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(super) struct Streams(Mutex<HashMap<String, Arc<Mutex<Stream>>>>);

struct Stream {
    line: Line,
    /// The JSON of the latest events, of which the last has the number `sent`.
    kept: VecDeque<String>,
    kept_bytes: usize,
    sent: u64,
    /// Counts its connections. Only the latest may read.
    readers: u64,
    is_read: bool,
    last_request: Option<RequestId>,
}

/// One connection's place in a stream.
struct Reader {
    server: Arc<Server>,
    name: String,
    stream: Arc<Mutex<Stream>>,
    number: u64,
    seen: u64,
}

pub(super) async fn follow(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let (hello, mut reader) = match last_event(&headers).and_then(|id| Reader::resume(&server, id))
    {
        Some(reader) => (None, reader),
        None => {
            let reader = Reader::open(&server)?;
            let hello = Hello { stream: reader.name.clone(), version: VERSION.to_owned() };
            (Some(reader.event(&json!(hello).to_string()).event("hello")), reader)
        }
    };
    Ok(respond(stream::iter(hello).chain(stream::poll_fn(move |context| reader.poll(context)))))
}

pub(super) async fn post(
    State(server): State<Arc<Server>>,
    name: Result<Path<String>, PathRejection>,
    Payload(body): Payload,
) -> Result<StatusCode, Failure> {
    let requests: Vec<Posted> = parse(body)?;
    let gone =
        || Failure::new(FailureCode::StreamNotFound, "that stream has ended; open /events again");
    let stream = held(&server.streams.0).get(&name?.0).cloned().ok_or_else(gone)?;
    let mut stream = held(&stream);
    for Posted { id, request } in requests {
        if stream.last_request < Some(id) {
            stream.last_request = Some(id);
            stream.line.sender.send(id, request);
        }
    }
    Ok(StatusCode::ACCEPTED)
}

pub(super) fn last_event(headers: &HeaderMap) -> Option<&str> {
    Some(headers.get("last-event-id")?.to_str().ok()?.trim()).filter(|id| !id.is_empty())
}

pub(super) fn respond(events: impl stream::Stream<Item = sse::Event> + Send + 'static) -> Response {
    let events = Sse::new(events.map(Ok::<_, Infallible>));
    // Or else nginx would hold events back until its buffer is full.
    ([("x-accel-buffering", "no")], events.keep_alive(KeepAlive::new().interval(HEARTBEAT)))
        .into_response()
}

impl Reader {
    fn open(server: &Arc<Server>) -> Result<Self, Failure> {
        let stream = Arc::new(Mutex::new(Stream {
            line: Line::open(&server.engine),
            kept: VecDeque::new(),
            kept_bytes: 0,
            sent: 0,
            readers: 0,
            is_read: false,
            last_request: None,
        }));
        let (name, mut streams) = (Guard::token()?, held(&server.streams.0));
        if streams.len() >= MOST_CONNECTIONS {
            streams.retain(|_, stream| held(stream).is_read);
        }
        streams.insert(name.clone(), Arc::clone(&stream));
        Ok(Self::take_over(server, name, stream, 0))
    }

    fn resume(server: &Arc<Server>, last_event: &str) -> Option<Self> {
        let (name, seen) = last_event.rsplit_once('.')?;
        let (stream, seen) = (held(&server.streams.0).get(name).cloned()?, seen.parse().ok()?);
        held(&stream).place_after(seen)?;
        Some(Self::take_over(server, name.to_owned(), stream, seen))
    }

    fn take_over(
        server: &Arc<Server>,
        name: String,
        stream: Arc<Mutex<Stream>>,
        seen: u64,
    ) -> Self {
        let number = {
            let mut stream = held(&stream);
            (stream.readers, stream.is_read) = (stream.readers + 1, true);
            stream.readers
        };
        Self { server: Arc::clone(server), name, stream, number, seen }
    }

    fn poll(&mut self, context: &mut Context) -> Poll<Option<sse::Event>> {
        let mut stream = held(&self.stream);
        if stream.readers != self.number {
            return Poll::Ready(None);
        }
        while stream.sent == self.seen {
            let Some(event) = ready!(stream.line.poll(context)) else {
                drop(stream);
                held(&self.server.streams.0).remove(&self.name);
                return Poll::Ready(None);
            };
            stream.add(&event);
        }
        let json = stream.place_after(self.seen).and_then(|at| stream.kept.get(at));
        self.seen += 1;
        Poll::Ready(json.map(|json| self.event(json)))
    }

    fn event(&self, json: &str) -> sse::Event {
        sse::Event::default().id(format!("{}.{}", self.name, self.seen)).data(json)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let (server, name, number) = (Arc::clone(&self.server), self.name.clone(), self.number);
        let mut stream = held(&self.stream);
        stream.is_read &= stream.readers != number;
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        runtime.spawn(async move {
            tokio::time::sleep(LINGER).await;
            let mut streams = held(&server.streams.0);
            if streams.get(&name).is_some_and(|stream| held(stream).readers == number) {
                streams.remove(&name);
            }
        });
    }
}

impl Stream {
    /// Where in `kept` the event after a number is, or will be.
    fn place_after(&self, seen: u64) -> Option<usize> {
        self.kept.len().checked_sub(usize::try_from(self.sent.checked_sub(seen)?).ok()?)
    }

    fn add(&mut self, event: &Event) {
        let Some(json) = event.encode() else { return };
        self.kept_bytes += json.len();
        while self.kept_bytes > KEPT_BYTES
            && let Some(oldest) = self.kept.pop_front()
        {
            self.kept_bytes -= oldest.len();
        }
        self.kept.push_back(json);
        self.sent += 1;
    }
}

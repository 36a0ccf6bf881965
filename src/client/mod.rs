//! The client's side of the protocol. Nothing here knows how an engine works.
//!
//! The interface has a [`Link`], which neither waits nor gives up. A command that has no event loop
//! has a [`Client`], which makes one request at a time.

mod http;
mod link;
mod socket;

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::Receiver;

use anyhow::{Context, bail};
pub use http::Server;
pub use link::{Link, Transport};
pub use socket::{ChildEngine, Socket};

use crate::protocol::{
    CatchUp, Event, Reply, Request, RequestId, Seq, SessionEvent, SessionId, SessionRequest,
};

pub struct Client {
    send: Box<dyn Fn(RequestId, Request)>,
    events: Receiver<Event>,
    /// What arrived while a reply was awaited.
    backlog: VecDeque<(SessionId, SessionEvent)>,
    /// The last change that it has of each attached session.
    seen: HashMap<SessionId, Seq>,
    last_request: RequestId,
}

impl Client {
    pub fn new(send: impl Fn(RequestId, Request) + 'static, events: Receiver<Event>) -> Self {
        let (backlog, seen, last_request) = Default::default();
        Self { send: Box::new(send), events, backlog, seen, last_request }
    }

    /// Sends a request and waits for its reply, which must be of the kind that `T` is made from.
    pub fn call<T: TryFrom<Reply>>(&mut self, request: impl Into<Request>) -> anyhow::Result<T> {
        self.last_request.0 += 1;
        (self.send)(self.last_request, request.into());
        loop {
            match self.receive()? {
                Event::Reply { request, result } if request == self.last_request => {
                    let reply = result?;
                    if let Reply::Snapshot(snapshot) = &reply {
                        self.seen.insert(snapshot.info.id.clone(), snapshot.seq);
                    }
                    return T::try_from(reply)
                        .ok()
                        .context("the engine gave a reply of another kind");
                }
                Event::Session { session, event } => self.backlog.push_back((session, event)),
                _ => {}
            }
        }
    }

    /// Waits for the next event of an attached session, following it from engine to engine.
    pub fn next_event(&mut self, of: &SessionId) -> anyhow::Result<SessionEvent> {
        loop {
            let event = match self.backlog.pop_front() {
                Some((session, event)) => Event::Session { session, event },
                None => self.receive()?,
            };
            match event {
                Event::Session { session, event } if session == *of => match event {
                    SessionEvent::Lagged => self.catch_up(session)?,
                    SessionEvent::Recorded(ref record) => {
                        self.seen.insert(session, record.seq);
                        return Ok(event);
                    }
                    event => return Ok(event),
                },
                _ => {}
            }
        }
    }

    fn catch_up(&mut self, session: SessionId) -> anyhow::Result<()> {
        let after = self.seen.get(&session).copied().unwrap_or(Seq(1));
        let CatchUp::Missed { records, approvals, questions, .. } =
            self.call(SessionRequest::CatchUp { session: session.clone(), after })?
        else {
            bail!("session {session} has changed too much elsewhere to be followed");
        };
        let missed = (records.into_iter().map(SessionEvent::Recorded))
            .chain(approvals.into_iter().map(SessionEvent::Asked))
            .chain(questions.into_iter().map(SessionEvent::Questioned));
        missed.rev().for_each(|event| self.backlog.push_front((session.clone(), event)));
        Ok(())
    }

    fn receive(&self) -> anyhow::Result<Event> {
        self.events.recv().ok().context("the engine stopped")
    }
}

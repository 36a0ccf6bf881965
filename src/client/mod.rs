//! Talks to an engine one request at a time, for commands that have no event loop of their own.
//! It does not know where the engine runs.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;

use anyhow::Context;

use crate::protocol::{Event, Reply, Request, RequestId, SessionEvent};

pub struct Client {
    send: Box<dyn Fn(RequestId, Request)>,
    events: Receiver<Event>,
    /// What arrived while a reply was awaited.
    backlog: VecDeque<SessionEvent>,
    last_request: RequestId,
}

impl Client {
    pub fn new(send: impl Fn(RequestId, Request) + 'static, events: Receiver<Event>) -> Self {
        Self { send: Box::new(send), events, backlog: VecDeque::new(), last_request: RequestId(0) }
    }

    /// Sends a request and waits for its reply, which must be of the kind that `T` is made from.
    pub fn call<T: TryFrom<Reply>>(&mut self, request: impl Into<Request>) -> anyhow::Result<T> {
        self.last_request.0 += 1;
        (self.send)(self.last_request, request.into());
        loop {
            match self.receive()? {
                Event::Reply { request, result } if request == self.last_request => {
                    return T::try_from(result?)
                        .ok()
                        .context("the engine gave a reply of another kind");
                }
                Event::Session { event, .. } => self.backlog.push_back(event),
                Event::Reply { .. } | Event::Progress { .. } | Event::Plugin(_) => {}
            }
        }
    }

    /// Waits for the next event of an attached session.
    pub fn next_event(&mut self) -> anyhow::Result<SessionEvent> {
        loop {
            if let Some(event) = self.backlog.pop_front() {
                return Ok(event);
            }
            if let Event::Session { event, .. } = self.receive()? {
                return Ok(event);
            }
        }
    }

    fn receive(&self) -> anyhow::Result<Event> {
        self.events.recv().ok().context("the engine stopped")
    }
}

//! One session's way to its engine. Every event is taken at once, so it never falls behind.

use std::collections::VecDeque;

use anyhow::Context;
use tokio::sync::mpsc;

use crate::engine::{Engine, Sender};
use crate::protocol::{Event, Reply, Request, RequestId};

pub struct Link {
    sender: Sender,
    events: mpsc::UnboundedReceiver<Event>,
    /// What arrived while a reply was awaited.
    backlog: VecDeque<Event>,
    last_request: RequestId,
}

impl Link {
    pub fn to(engine: &Engine) -> Self {
        let (emit, events) = mpsc::unbounded_channel();
        let sender = engine.sender().another(move |parcel| drop(emit.send(parcel.open())));
        Self { sender, events, backlog: VecDeque::new(), last_request: RequestId(0) }
    }

    /// For a request whose failure leaves nothing to do.
    pub fn tell(&mut self, request: impl Into<Request>) {
        self.last_request.0 += 1;
        self.sender.send(self.last_request, request.into());
    }

    pub async fn call<T: TryFrom<Reply>>(
        &mut self,
        request: impl Into<Request>,
    ) -> anyhow::Result<T> {
        self.tell(request);
        loop {
            match self.events.recv().await.context("the engine stopped")? {
                Event::Reply { request, result } if request == self.last_request => {
                    return T::try_from(result?).ok().context("the reply is of another kind");
                }
                event => self.backlog.push_back(event),
            }
        }
    }

    pub async fn next(&mut self) -> Option<Event> {
        match self.backlog.pop_front() {
            None => self.events.recv().await,
            held => held,
        }
    }
}

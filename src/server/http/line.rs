//! One client of the engine, as a task can wait on it.

use std::cell::RefCell;
use std::task::{Context, Poll};

use tokio::sync::mpsc;

use crate::engine::{Parcel, Sender};
use crate::protocol::{Event, Failure, FailureCode, Reply, Request, RequestId};

/// The engine holds back a session's events from a client that lags, but not the news that all
/// clients get. One that leaves this many unread is cut off, after it has had those.
const MOST_UNREAD: usize = 16 * 1024;

pub(super) struct Line {
    pub sender: Sender,
    parcels: mpsc::Receiver<Parcel>,
}

impl Line {
    pub fn open(engine: &Sender) -> Self {
        let (outlet, parcels) = mpsc::channel(MOST_UNREAD);
        let outlet = RefCell::new(Some(outlet));
        let emit =
            move |parcel| drop(outlet.borrow_mut().take_if(|it| it.try_send(parcel).is_err()));
        Self { sender: engine.another(emit), parcels }
    }

    /// Waits for the reply, and passes over all that comes before it.
    pub async fn call(&mut self, request: impl Into<Request>) -> Result<Reply, Failure> {
        const ID: RequestId = RequestId(0);
        self.sender.send(ID, request.into());
        while let Some(event) = self.next().await {
            if let Event::Reply { request: ID, result } = event {
                return result;
            }
        }
        Err(lost())
    }

    pub async fn ask<T: TryFrom<Reply>>(
        &mut self,
        request: impl Into<Request>,
    ) -> Result<T, Failure> {
        T::try_from(self.call(request).await?).map_err(|_| lost())
    }

    pub async fn next(&mut self) -> Option<Event> {
        std::future::poll_fn(|context| self.poll(context)).await
    }

    pub fn poll(&mut self, context: &mut Context) -> Poll<Option<Event>> {
        self.parcels.poll_recv(context).map(|parcel| parcel.map(Parcel::open))
    }
}

fn lost() -> Failure {
    Failure::new(FailureCode::EngineLost, "the engine has stopped")
}

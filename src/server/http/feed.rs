//! `/session/ID/events`: one session, followed from its log.
//!
//! An event's id is a place in that log, so a client can resume after any time, and after a restart
//! of the server. One that reads too slowly is caught up the same way, without having to ask.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::{Response, sse};
use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::Server;
use super::line::Line;
use super::refusal::malformed;
use super::streams::{last_event, respond};
use crate::protocol::{
    CatchUp, Event, Failure, Seq, SessionEvent, SessionId, SessionRequest, Snapshot,
};

struct Feed {
    line: Line,
    session: SessionId,
    /// The last change that the client has been sent.
    seen: Seq,
    is_deleted: bool,
}

pub(super) async fn follow(
    State(server): State<Arc<Server>>,
    session: Result<Path<String>, PathRejection>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let (line, session) = (Line::open(&server.engine), SessionId(session?.0));
    let after = last_event(&headers).map(str::parse).transpose();
    let after = after.map_err(|_| malformed("Last-Event-ID is not a number"))?.map(Seq);
    let mut feed = Feed { line, session, seen: after.unwrap_or_default(), is_deleted: false };
    let first = match after {
        Some(_) => feed.catch_up().await?,
        None => feed.attach().await?,
    };
    let rest = stream::unfold(feed, |mut feed| async { Some((feed.next().await?, feed)) });
    Ok(respond(stream::iter([first]).chain(rest)))
}

impl Feed {
    async fn attach(&mut self) -> Result<sse::Event, Failure> {
        let attach = SessionRequest::Attach { session: self.session.clone() };
        let snapshot: Box<Snapshot> = self.line.ask(attach).await?;
        self.advance(snapshot.seq, "snapshot", &snapshot)
    }

    async fn catch_up(&mut self) -> Result<sse::Event, Failure> {
        let request = SessionRequest::CatchUp { session: self.session.clone(), after: self.seen };
        let reply: CatchUp = self.line.ask(request).await?;
        match &reply {
            CatchUp::Stale(snapshot) => self.advance(snapshot.seq, "snapshot", snapshot),
            CatchUp::Missed { records, .. } => {
                self.advance(records.last().map_or(self.seen, |it| it.seq), "catch_up", &reply)
            }
        }
    }

    /// After a failure the stream ends, and the client hears why when it comes back.
    async fn next(&mut self) -> Option<sse::Event> {
        while !self.is_deleted {
            let event = match self.line.next().await? {
                Event::Session { session, event } if session == self.session => event,
                _ => continue,
            };
            self.is_deleted = event == SessionEvent::Deleted;
            return match &event {
                SessionEvent::Lagged => self.catch_up().await.ok(),
                SessionEvent::Recorded(record) => self.advance(record.seq, "session", &event).ok(),
                _ => named("session", &event).ok(),
            };
        }
        None
    }

    fn advance(
        &mut self,
        to: Seq,
        name: &str,
        data: &impl Serialize,
    ) -> Result<sse::Event, Failure> {
        self.seen = to;
        Ok(named(name, data)?.id(to.0.to_string()))
    }
}

fn named(name: &str, data: &impl Serialize) -> Result<sse::Event, Failure> {
    let json = serde_json::to_string(data).map_err(Failure::invalid)?;
    Ok(sse::Event::default().event(name).data(json))
}

//! What travels on an engine's socket: a [`Greeting`] each way, and then [`Frame`]s, each as one
//! line of JSON.

use serde::{Deserialize, Serialize};

use super::{Event, Failure, FailureCode, Request, RequestId};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Every version can read this, so its fields never change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Greeting {
    pub version: String,
    pub pid: u32,
    /// The name of the speaker's own socket, if it is an engine too.
    pub socket: Option<String>,
}

impl Greeting {
    pub fn line(socket: Option<&str>) -> String {
        let (version, pid, socket) = (VERSION, std::process::id(), socket);
        format!("{}\n", serde_json::json!({ "version": version, "pid": pid, "socket": socket }))
    }

    /// Refuses another version, which may mean something else by the same words.
    pub fn check(&self) -> Result<(), Failure> {
        let Self { version, pid, .. } = self;
        let message = || {
            format!(
                "the engine with pid {pid} is vireo {version}, and this is {VERSION}; \
                 let it finish, or end it with `vireo stop {pid}`"
            )
        };
        match version == VERSION {
            true => Ok(()),
            false => Err(Failure::new(FailureCode::VersionMismatch, message())),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    Request { id: RequestId, request: Box<Request> },
    Event(Box<Event>),
    End(Ending),
}

/// What becomes of the turns of an engine that is told to exit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Stop,
    /// They stay open, to be resumed.
    Suspend,
}

/// As much of a frame as tells who waits for it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outline {
    Request { id: RequestId },
    Event(EventOutline),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum EventOutline {
    Reply { request: RequestId },
}

/// A frame that cannot make the trip, with the reply that someone is owed in its place.
pub struct Undeliverable(pub Option<Box<Event>>);

impl Frame {
    /// With no line end. A path that is not UTF-8 has no JSON.
    pub fn encode(&self) -> Result<String, Undeliverable> {
        serde_json::to_string(self).map_err(|error| {
            let request = match self {
                Self::Request { id, .. } => Some(*id),
                Self::Event(event) => event.answers(),
                Self::End(_) => None,
            };
            Undeliverable(
                request.map(|request| Event::refusal(request, Failure::invalid(error)).into()),
            )
        })
    }

    /// A reply that cannot be read becomes a failure, so that nobody waits for it in vain.
    pub fn decode(line: &[u8]) -> Result<Self, Undeliverable> {
        serde_json::from_slice(line).or_else(|error| {
            tracing::warn!(%error, "a frame could not be read");
            let failure = Failure::invalid(format!("the two ends differ in protocol: {error}"));
            match serde_json::from_slice(line) {
                Ok(Outline::Request { id }) => {
                    Err(Undeliverable(Some(Event::refusal(id, failure).into())))
                }
                Ok(Outline::Event(EventOutline::Reply { request })) => {
                    Ok(Self::Event(Event::refusal(request, failure).into()))
                }
                Err(_) => Err(Undeliverable(None)),
            }
        })
    }
}

impl Event {
    pub fn refusal(request: RequestId, failure: Failure) -> Self {
        Self::Reply { request, result: Err(failure) }
    }

    /// By itself, as JSON. A reply that has none becomes a refusal.
    pub fn encode(&self) -> Option<String> {
        let refusal = |error| Some(Self::refusal(self.answers()?, Failure::invalid(error)));
        serde_json::to_string(self).map_or_else(|error| refusal(error)?.encode(), Some)
    }

    /// The request that this is the reply to.
    pub fn answers(&self) -> Option<RequestId> {
        match self {
            Self::Reply { request, .. } => Some(*request),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use super::*;
    use crate::protocol::FileRequest;

    #[test]
    fn whoever_waits_for_a_frame_that_cannot_travel_gets_a_refusal() {
        let owed = |Undeliverable(event)| event.and_then(|event: Box<Event>| event.answers());
        let unknown = Frame::decode(br#"{"request":{"id":7,"request":{"teleport":{}}}}"#);
        assert_eq!(unknown.err().and_then(owed), Some(RequestId(7)));

        let reply = Frame::decode(br#"{"event":{"reply":{"request":8,"result":{"Ok":"beamed"}}}}"#);
        let Ok(Frame::Event(reply)) = reply else { panic!("the reply was dropped") };
        assert!(matches!(*reply, Event::Reply { request: RequestId(8), result: Err(_) }));

        let request = FileRequest::Folder { path: OsStr::from_bytes(b"\xff").into() };
        let frame = Frame::Request { id: RequestId(9), request: Box::new(request.into()) };
        assert_eq!(frame.encode().err().and_then(owed), Some(RequestId(9)));

        assert_eq!(Frame::decode(b"\x00 noise").err().map(owed), Some(None));
    }
}

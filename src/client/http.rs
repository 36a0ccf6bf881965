//! An engine behind `vireo serve`: events come on a stream, and requests are posted to that.
//!
//! A stream that breaks is resumed from its last event, and a post that breaks is made again, so
//! that a short outage goes unnoticed. Only a longer one reaches the [`Link`](super::Link).

use std::collections::VecDeque;
use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Method, RequestBuilder, Response, Url, redirect};
use tokio::runtime::{self, Runtime};

use super::link::{Sink, Transport};
use crate::protocol::{
    EngineInfo, Event, Failure, FailureCode, Frame, HTTP_USER, Hello, MAX_BODY_BYTES, Posted,
    RequestId, Secret, VERSION,
};

const CONNECT: Duration = Duration::from_secs(10);
/// Three of the server's heartbeats.
const SILENCE: Duration = Duration::from_secs(45);
/// The server closes an idle connection after twice this.
const IDLE: Duration = Duration::from_secs(5);
/// Before each try at what has broken.
const PAUSES_MS: [u64; 4] = [0, 100, 500, 1500];

#[derive(Clone)]
pub struct Server {
    url: Url,
    password: Secret,
    http: Client,
    /// Driven by whichever thread is waiting on it.
    runtime: Arc<Runtime>,
}

pub struct RemoteEngine {
    server: Server,
    response: Option<Response>,
    decoder: Decoder,
    last_event: String,
}

impl Server {
    /// `url` has no user or password, and its path ends in `/`.
    pub fn new(url: Url, password: Secret) -> anyhow::Result<Self> {
        let mut http = Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT)
            .pool_idle_timeout(IDLE);
        if Self::is_near(&url) {
            http = http.no_proxy();
        }
        if url.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?.into();
        Ok(Self { url, password, http: http.build()?, runtime })
    }

    pub fn is_near(url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }

    /// Refuses a server of another version.
    pub fn describe(&self) -> anyhow::Result<EngineInfo> {
        let response =
            self.send(self.request(Method::POST, "engine/describe")?.timeout(SILENCE))?;
        let body = self.runtime.block_on(response.bytes()).map_err(|error| self.broke(&error))?;
        let info: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let version = info["version"].as_str();
        self.check(version.with_context(|| format!("{} is no vireo server", self.url))?)?;
        Ok(serde_json::from_value(info)?)
    }

    pub fn into_transport(self) -> RemoteEngine {
        let (response, decoder, last_event) = Default::default();
        RemoteEngine { server: self, response, decoder, last_event }
    }

    fn check(&self, version: &str) -> anyhow::Result<()> {
        ensure!(
            version == VERSION,
            "the server at {} is vireo {version}, and this is {VERSION}; both ends need the same",
            self.url
        );
        Ok(())
    }

    fn request(&self, method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
        Ok(self
            .http
            .request(method, self.url.join(path)?)
            .basic_auth(HTTP_USER, Some(&self.password.0)))
    }

    /// The error is a [`Failure`] if the server itself has refused.
    fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response = self.wait(async { request.send().await }, SILENCE * 3)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        match serde_json::from_slice::<Failure>(&self.wait(response.bytes(), SILENCE)?) {
            Ok(Failure { code: code @ FailureCode::Unauthorized, .. }) => {
                Err(Failure::new(code, format!("the server at {} refuses the password", self.url))
                    .into())
            }
            Ok(failure) => Err(failure.into()),
            Err(_) => bail!("{} answers {status}; is a vireo server there?", self.url),
        }
    }

    fn wait<T>(
        &self,
        work: impl Future<Output = reqwest::Result<T>>,
        patience: Duration,
    ) -> anyhow::Result<T> {
        match self.runtime.block_on(async { tokio::time::timeout(patience, work).await }) {
            Ok(result) => result.map_err(|error| self.broke(&error)),
            Err(_) => bail!("the server at {} does not answer", self.url),
        }
    }

    fn broke(&self, error: &reqwest::Error) -> anyhow::Error {
        let root = std::iter::successors(error.source(), |&error| error.source()).last();
        let cause = root.map_or_else(|| error.to_string(), ToString::to_string);
        anyhow!(
            "cannot reach {}: {}",
            self.url,
            cause.split(" (os error").next().unwrap_or_default()
        )
    }

    /// Gives a refusal for each request that has not got there.
    fn post(&self, stream: &str, frames: Vec<Frame>) -> Vec<Event> {
        let (mut refusals, mut batches) = (Vec::new(), Vec::<(Vec<RequestId>, String)>::new());
        for frame in frames {
            // A server outlives its clients, and is not told to end.
            let Frame::Request { id, request } = frame else { continue };
            let fits = |bytes: usize| bytes + 2 <= MAX_BODY_BYTES;
            match (serde_json::to_string(&Posted { id, request: *request }), batches.last_mut()) {
                (Err(error), _) => refusals.push(Event::refusal(id, Failure::invalid(error))),
                (Ok(json), _) if !fits(json.len()) => {
                    let message = format!("a server takes {} MiB at most", MAX_BODY_BYTES >> 20);
                    refusals
                        .push(Event::refusal(id, Failure::new(FailureCode::BodyTooLarge, message)));
                }
                (Ok(json), Some((ids, body))) if fits(body.len() + 1 + json.len()) => {
                    ids.push(id);
                    body.extend([",", &json]);
                }
                (Ok(json), _) => batches.push((vec![id], json)),
            }
        }
        for (ids, body) in batches {
            let posted = persist(|| {
                let request = self.request(Method::POST, &format!("events/{stream}"))?;
                self.send(
                    request.header(CONTENT_TYPE, "application/json").body(format!("[{body}]")),
                )
            });
            if let Err(error) = posted {
                let failure = Failure::new(FailureCode::EngineLost, error);
                refusals.extend(ids.into_iter().map(|id| Event::refusal(id, failure.clone())));
            }
        }
        refusals
    }
}

/// Tries a few times, unless the server has said no.
fn persist<T>(mut work: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let mut result = work();
    for pause in PAUSES_MS {
        if result.as_ref().is_err_and(|error| !error.is::<Failure>()) {
            thread::sleep(Duration::from_millis(pause));
            result = work();
        }
    }
    result
}

impl RemoteEngine {
    fn connect(&mut self) -> anyhow::Result<()> {
        (self.response, self.decoder) = Default::default();
        let request = self.server.request(Method::GET, "events")?;
        self.response = Some(self.server.send(request.header("last-event-id", &self.last_event))?);
        Ok(())
    }

    fn read(&mut self) -> anyhow::Result<Message> {
        loop {
            if let Some(message) = self.decoder.messages.pop_front() {
                self.last_event.clone_from(&message.id);
                return Ok(message);
            }
            let response = self.response.as_mut().context("there is no connection")?;
            let bytes = self.server.wait(response.chunk(), SILENCE)?;
            self.decoder.push(&bytes.context("the server has closed the connection")?);
        }
    }
}

impl Transport for RemoteEngine {
    fn open(&mut self) -> anyhow::Result<Sink> {
        self.last_event.clear();
        self.connect()?;
        let Hello { stream, version } = serde_json::from_str(&self.read()?.data)?;
        self.server.check(&version)?;
        let server = self.server.clone();
        Ok(Box::new(move |frames| server.post(&stream, frames)))
    }

    fn next(&mut self) -> anyhow::Result<Event> {
        let mut pause = Duration::ZERO;
        loop {
            match self.read() {
                Ok(Message { name, .. }) if name == "hello" => {
                    bail!("the connection to the server was lost")
                }
                Ok(Message { data, .. }) => {
                    return serde_json::from_str(&data)
                        .context("the server sent what cannot be read");
                }
                Err(_) => {
                    // Something on the way may take every connection, only to drop it.
                    thread::sleep(std::mem::replace(&mut pause, Duration::from_millis(200)));
                    persist(|| self.connect())?;
                }
            }
        }
    }
}

/// Reads server-sent events as a vireo server writes them, with their data on one line.
#[derive(Default)]
struct Decoder {
    line: Vec<u8>,
    open: Message,
    messages: VecDeque<Message>,
}

#[derive(Debug, Default, PartialEq)]
struct Message {
    id: String,
    name: String,
    data: String,
}

impl Decoder {
    fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                self.take(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']));
            }
        }
    }

    fn take(&mut self, line: &str) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        match field {
            "id" => value.trim_start().clone_into(&mut self.open.id),
            "event" => value.trim_start().clone_into(&mut self.open.name),
            "data" => value.trim_start().clone_into(&mut self.open.data),
            _ if line.is_empty() && !self.open.data.is_empty() => {
                self.messages.push_back(std::mem::take(&mut self.open));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_read_however_their_bytes_are_split() {
        let bytes =
            "id: a.0\r\ndata: \"é:\"\nevent: hello\n\n:\n\nid: a.1\ndata: 2\n\nid: a.2\ndata: 3"
                .as_bytes();
        for size in 1..bytes.len() {
            let mut decoder = Decoder::default();
            bytes.chunks(size).for_each(|chunk| decoder.push(chunk));
            let read: Vec<_> =
                decoder.messages.iter().map(|it| [&it.id, &it.name, &it.data]).collect();
            assert_eq!(read, [["a.0", "hello", "\"é:\""], ["a.1", "", "2"]]);
        }
    }
}

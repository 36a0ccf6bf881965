//! A model server that is as strict as the vendors, on any of the three APIs.
//!
//! It answers each request with the next scripted [`Reply`]. A malformed request, a wrong key or a
//! request that nothing was scripted for is refused, and fails the test when the mock is dropped.

mod events;
pub mod http;
pub mod rules;
mod script;

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

pub use rules::Said;
pub use script::{Gate, Reply};
use serde_json::{Value, json};

use self::events::Player;
use self::http::{Exchange, Server};

pub const APIS: [&str; 3] = ["anthropic", "openai-responses", "openai-chat"];
/// The key that the mock wants.
pub const KEY: &str = "sk-test-5f0c9a7e41d2";
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Mock {
    server: Server,
    shared: Arc<Shared>,
}

struct Shared {
    api: &'static str,
    key: Option<&'static str>,
    state: Mutex<State>,
    changed: Condvar,
}

type Responder = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    responder: Option<Responder>,
    requests: Vec<Request>,
    answered: usize,
    refusals: Vec<String>,
    is_lenient: bool,
}

/// A request that the mock accepted.
#[derive(Debug, Clone)]
pub struct Request {
    pub body: Value,
    /// The body's length in bytes.
    pub size: usize,
    /// The conversation, the same on every API.
    pub said: Vec<Said>,
}

impl Mock {
    /// `api` is one of [`APIS`]. The mock lists one model, `mock-1`.
    pub fn start(api: &str) -> Self {
        Self::with_key(api, Some(KEY))
    }

    /// Like a server on this host, which asks for no key.
    pub fn without_key(api: &str) -> Self {
        Self::with_key(api, None)
    }

    /// For other people's agents, whose requests are not vireo's to judge. It refuses none.
    pub fn lenient(api: &str) -> Self {
        let mock = Self::without_key(api);
        mock.shared.state().is_lenient = true;
        mock
    }

    fn with_key(api: &str, key: Option<&'static str>) -> Self {
        let api = APIS.into_iter().find(|it| *it == api).expect("one of the three APIs");
        let shared =
            Arc::new(Shared { api, key, state: Mutex::default(), changed: Condvar::new() });
        let serving = shared.clone();
        Self { server: Server::start(move |exchange| serving.serve(exchange)), shared }
    }

    /// The base URL.
    pub fn url(&self) -> String {
        format!("{}/v1", self.server.url())
    }

    /// Adds a reply to the script.
    pub fn reply(&self, reply: Reply) -> &Self {
        self.shared.state().script.push_back(reply);
        self
    }

    /// Answers whatever comes after the script has run out.
    pub fn respond_with(&self, responder: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.shared.state().responder = Some(Arc::new(responder));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.state().requests.clone()
    }

    /// Waits until `count` requests have come, and returns the last of those.
    #[track_caller]
    pub fn wait_for_request(&self, count: usize) -> Request {
        self.wait(|state| state.requests.len() >= count).requests[count - 1].clone()
    }

    /// Waits until no reply is being sent. A stalled one ends when the client hangs up.
    #[track_caller]
    pub fn wait_until_idle(&self) {
        drop(self.wait(|state| state.answered == state.requests.len()));
    }

    /// Asserts that each request began with all of the one before, so that a cache would hit.
    #[track_caller]
    pub fn assert_prefix_kept(&self) {
        for pair in self.requests().windows(2) {
            let [old, new] = [0, 1].map(|at| rules::prefix(&pair[at].body));
            assert!(new.starts_with(&old), "the prefix changed from\n{old}\nto\n{new}");
        }
    }

    #[track_caller]
    fn wait(&self, is_met: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waiting = |state: &mut State| !is_met(state) && state.refusals.is_empty();
        let (state, _) =
            self.shared.changed.wait_timeout_while(self.shared.state(), PATIENCE, waiting).unwrap();
        if !is_met(&state) {
            let count = state.requests.len();
            drop(state);
            panic!("the mock waited in vain, after {count} requests");
        }
        state
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        let refusals = self.shared.state().refusals.join("\n");
        if std::thread::panicking() && !refusals.is_empty() {
            eprintln!("the {} mock refused:\n{refusals}", self.shared.api);
        } else {
            assert!(refusals.is_empty(), "the {} mock refused:\n{refusals}", self.shared.api);
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve(&self, exchange: Exchange) {
        if let Err((status, cause)) = self.answer(&exchange) {
            let body = String::from_utf8_lossy(&exchange.body);
            if !self.state().is_lenient {
                self.state().refusals.push(format!("{cause}\n  in {} {body}", exchange.target));
            }
            exchange.respond(status, &[], events::error(self.api, status, &cause).to_string());
        }
        self.changed.notify_all();
    }

    fn answer(&self, exchange: &Exchange) -> Result<(), (u16, String)> {
        let header = |name| exchange.headers.get(name).map(String::as_str);
        let bearer = header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let (path, key) = match self.api {
            "anthropic" => ("messages", header("anthropic-version").and(header("x-api-key"))),
            "openai-responses" => ("responses", bearer),
            _ => ("chat/completions", bearer),
        };
        let is_lenient = self.state().is_lenient;
        if key != self.key && !is_lenient {
            return Err((401, "wrong or missing credentials".into()));
        }
        if exchange.target == "GET /v1/models" {
            exchange.respond(200, &[], json!({ "data": [{ "id": "mock-1" }] }).to_string());
            return Ok(());
        }
        let target = exchange.target.split('?').next().filter(|_| is_lenient);
        if target.unwrap_or(&exchange.target) != format!("POST /v1/{path}")
            || header("content-type") != Some("application/json")
        {
            return Err((404, "no such endpoint for this content".into()));
        }
        let body =
            serde_json::from_slice(&exchange.body).map_err(|error| (400, error.to_string()))?;
        let said = if is_lenient { Ok(Vec::new()) } else { rules::read(self.api, &body) };
        let said = said.map_err(|cause| (400, cause))?;
        let request = Request { body, size: exchange.body.len(), said };
        let mut state = self.state();
        let (scripted, responder) = (state.script.pop_front(), state.responder.clone());
        state.requests.push(request.clone());
        let number = state.requests.len();
        drop(state);
        self.changed.notify_all();
        let reply = scripted.or_else(|| Some(responder?(&request)));
        if let Some(reply) = &reply {
            self.send(reply, &request, number, exchange);
        }
        self.state().answered += 1;
        reply.map(drop).ok_or((400, format!("nothing is scripted for request {number}")))
    }

    fn send(&self, reply: &Reply, request: &Request, number: usize, exchange: &Exchange) {
        let kind = if reply.status == 200 { "text/event-stream" } else { "application/json" };
        let headers = reply.headers.iter().map(|(name, value)| (*name, value.as_str()));
        let headers: Vec<_> = headers.chain([("content-type", kind)]).collect();
        match (&reply.verbatim, reply.status) {
            (Some(body), 200) => exchange.respond(200, &headers, body),
            (Some(message), status) => {
                let error = events::error(self.api, status, &String::from_utf8_lossy(message));
                exchange.respond(status, &headers, error.to_string());
            }
            (None, _) => {
                exchange.begin(200, &headers);
                Player::new(self.api, &request.body, number, exchange).play(reply);
            }
        }
    }
}

impl Request {
    pub fn system(&self) -> String {
        self.texts(|said| if let Said::System(text) = said { Some(text) } else { None }).concat()
    }

    pub fn user_texts(&self) -> Vec<String> {
        self.texts(|said| if let Said::User(text) = said { Some(text) } else { None })
    }

    pub fn assistant_texts(&self) -> Vec<String> {
        self.texts(|said| if let Said::Assistant(text) = said { Some(text) } else { None })
    }

    /// The output of every tool call, oldest first.
    pub fn results(&self) -> Vec<String> {
        self.texts(|said| if let Said::Result { output, .. } = said { Some(output) } else { None })
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<String> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|it| it.get("function").unwrap_or(it)["name"].as_str().unwrap().into()).collect()
    }

    fn texts(&self, pick: impl Fn(&Said) -> Option<&String>) -> Vec<String> {
        self.said.iter().filter_map(pick).cloned().collect()
    }
}

//! A server under load, on loopback: 100 sessions stream at once to 200 clients, of which one reads
//! nothing until all the others have finished.
//!
//! Every client checks that records come in order with none missing, and that the text that it
//! holds is at each moment the start of what the model said. `TOKENS` sets the length of a reply.

use std::convert::Infallible;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use axum::response::sse::{Event, Sse};
use futures_util::future::try_join_all;
use futures_util::{Stream, StreamExt, stream};
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const SESSIONS: usize = 100;
/// Between two tokens of one reply.
const PACE: Duration = Duration::from_millis(20);
/// The first session's reply, which is more than the stalled client's socket and backlog hold.
const LONG_REPLY_BYTES: usize = 16 << 20;
const MOST_MIB: f64 = 256.0;

struct Server {
    child: Child,
    url: String,
    http: Client,
}

/// What one client has made of its events.
#[derive(Default)]
struct Tally {
    seq: u64,
    bytes: usize,
    events: usize,
    catch_ups: usize,
    has_ended: bool,
}

fn tokens(is_long: bool) -> impl Iterator<Item = String> {
    let count = env::var("TOKENS").ok().and_then(|it| it.parse().ok()).unwrap_or(500);
    let padding = "x".repeat(if is_long { LONG_REPLY_BYTES / count } else { 0 });
    (0..count).map(move |number| format!("w{number}{padding} "))
}

async fn model(request: String) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let deltas =
        tokens(request.contains("at length")).map(|it| json!({ "delta": { "content": it } }));
    let choices = deltas.chain([json!({ "delta": {}, "finish_reason": "stop" })]);
    Sse::new(stream::iter(choices).then(|choice| async move {
        tokio::time::sleep(PACE).await;
        Ok(Event::default().data(json!({ "choices": [choice] }).to_string()))
    }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(model)).into_future());
    let home = tempfile::tempdir()?;
    let config = format!(
        "[provider.mock]\napi = \"openai-chat\"\nbase_url = \"http://{address}/v1\"\n\
         models.mock-1 = {{ context_window = 100000000 }}"
    );
    fs::write(home.path().join("config.toml"), config)?;
    let server = Server::start(home.path())?;
    let directory = server.call("engine/describe", json!({})).await?["directory"].take();
    let at_rest = server.memory("VmRSS")?;

    let mut clients = Vec::new();
    for session in 0..SESSIONS {
        let create = json!({ "session": session.to_string(), "directory": directory });
        server.call("session/create", create).await?;
        for _ in 0..2 {
            let events = server.request(Method::GET, &format!("session/{session}/events"));
            clients.push((events.send().await?, session == 0));
        }
    }
    let began = Instant::now();
    let sends = (0..SESSIONS).map(|session| {
        let settings =
            json!({ "model": "mock/mock-1", "permission_mode": "ask", "unattended": true });
        let parts =
            [json!({ "type": "text", "text": if session == 0 { "at length" } else { "briefly" } })];
        let input = json!({ "parts": parts, "settings": settings });
        server.call("session/send", json!({ "session": session.to_string(), "input": input }))
    });
    let (stalled, _) = clients.remove(0);
    let followers = clients.into_iter().map(|(events, is_long)| follow(events, is_long));
    let (_, tallies) = tokio::try_join!(try_join_all(sends), try_join_all(followers))?;
    let took = began.elapsed();
    let stalled = follow(stalled, true).await?;
    let peak = server.memory("VmHWM")?;

    let events: usize = tallies.iter().map(|it| it.events).sum();
    let model_took = PACE * u32::try_from(tokens(false).count())?;
    println!("{SESSIONS} sessions, {} clients: nothing lost or reordered", tallies.len() + 1);
    println!("{events} events in {took:.1?}; the model alone takes {model_took:.1?}");
    println!(
        "catch-ups: {} by the stalled client, {} by the others",
        stalled.catch_ups,
        tallies.iter().map(|it| it.catch_ups).sum::<usize>()
    );
    println!("the server's memory: {at_rest:.1} MiB at rest, {peak:.1} MiB at most");
    ensure!(stalled.catch_ups > 0, "the stalled client was buffered for, and never left behind");
    ensure!(peak < MOST_MIB, "the server took over {MOST_MIB} MiB");
    Ok(())
}

async fn follow(mut events: Response, is_long: bool) -> Result<Tally> {
    let (said, mut tally, mut line) =
        (tokens(is_long).collect::<String>(), Tally::default(), Vec::new());
    while !tally.has_ended {
        let chunk = events.chunk().await?.context("a stream ended early")?;
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n")
                && let Some(data) = std::mem::take(&mut line).strip_prefix(b"data: ")
            {
                tally.take(&serde_json::from_slice(data)?, &said)?;
            }
        }
    }
    ensure!(tally.bytes == said.len(), "a reply is not whole");
    Ok(tally)
}

impl Tally {
    fn take(&mut self, event: &Value, said: &str) -> Result<()> {
        self.events += 1;
        if let Some(text) = event["delta"]["text"].as_str() {
            return self.hold(self.bytes, text, said);
        }
        self.seq = event["seq"].as_u64().unwrap_or(self.seq);
        self.catch_ups += usize::from(event.get("missed").is_some());
        let missed = |name| event["missed"][name].as_array().into_iter().flatten();
        for record in missed("records").chain(event.get("recorded")) {
            self.seq += 1;
            ensure!(record["seq"] == self.seq, "record {} is missing", self.seq);
            if let Some(text) = record["part"]["text"].as_str() {
                self.hold(0, text, said)?;
            }
            if record["type"] == "turn_ended" {
                ensure!(
                    record["outcome"]["kind"] == "completed",
                    "a turn ended in {}",
                    record["outcome"]
                );
                self.has_ended = true;
            }
        }
        missed("live")
            .filter_map(|it| it[1]["text"].as_str())
            .try_for_each(|it| self.hold(0, it, said))
    }

    fn hold(&mut self, at: usize, text: &str, said: &str) -> Result<()> {
        ensure!(said[at..].starts_with(text), "the text at byte {at} is not the model's");
        self.bytes = at + text.len();
        Ok(())
    }
}

impl Server {
    fn start(home: &std::path::Path) -> Result<Self> {
        let mut child = Command::new(env!("CARGO_BIN_EXE_vireo"))
            .args(["serve", "--port", "0"])
            .env_clear()
            .envs([("HOME", home), ("VIREO_CONFIG_DIR", home)])
            .env("VIREO_SERVER_PASSWORD", "load")
            .current_dir(home)
            .stdout(Stdio::piped())
            .spawn()?;
        let line = BufReader::new(child.stdout.take().context("no output")?).lines().next();
        let url = line.context("the server did not start")??.replace("Listening on ", "");
        Ok(Self { child, url, http: Client::builder().no_proxy().build()? })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/{path}", self.url)).basic_auth("vireo", Some("load"))
    }

    async fn call(&self, route: &str, body: Value) -> Result<Value> {
        let request = self.request(Method::POST, route).header("content-type", "application/json");
        let response = request.body(body.to_string()).send().await?;
        let (status, text) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "{route} gave {text}");
        Ok(serde_json::from_str(&text).unwrap_or_default())
    }

    /// In MiB.
    fn memory(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kib =
            status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
        Ok(kib.context("no such field")?.parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

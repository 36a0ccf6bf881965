//! The providers through their own API, against the strict mock of the integration tests.

mod connecting;
mod local_models;
#[allow(dead_code, unused_imports, reason = "the integration tests use the rest")]
#[path = "../../../tests/it/support/mock/mod.rs"]
pub mod mock;
mod reading;
mod requests;
mod streaming;

use std::net::TcpListener;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::fuzz::{Collector, Step};
use super::*;
use crate::protocol::*;

/// A config and an environment, in which no local preset points at a real port.
struct Setup {
    folder: TempDir,
    config: Config,
    env: HashMap<String, String>,
}

impl Setup {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut setup = Self { folder, config: Config::default(), env: HashMap::new() };
        for preset in preset::all().iter().filter(|preset| !preset.is_hosted()) {
            setup.provider(&preset.name).base_url = Some(format!("{}/closed", closed_url()));
        }
        setup
    }

    /// With the provider `mock`.
    fn at(api: &str, url: &str) -> Self {
        let mut setup = Self::new().var("MOCK_KEY", mock::KEY);
        *setup.provider("mock") = ProviderConfig {
            api: Some(api.parse().unwrap()),
            base_url: Some(url.to_owned()),
            api_key_env: Some("MOCK_KEY".to_owned()),
            ..ProviderConfig::default()
        };
        setup
    }

    fn var(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self
    }

    fn provider(&mut self, name: &str) -> &mut ProviderConfig {
        self.config.providers.entry(name.to_owned()).or_default()
    }

    fn paths(&self) -> Paths {
        Paths::under(self.folder.path())
    }

    /// As in a new run of vireo.
    fn start(&self) -> Providers {
        Providers::new(&self.config, &self.paths(), self.env.clone())
    }

    fn model(&self, name: &str) -> Model {
        self.start().model(&id(name)).unwrap()
    }
}

fn closed_url() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

fn id(text: &str) -> ModelId {
    text.parse().unwrap()
}

/// Numbers the messages, as the store does.
fn history(messages: impl IntoIterator<Item = (Role, Vec<Part>)>) -> Vec<Message> {
    let message = |((role, parts), number)| Message {
        id: MessageId(number),
        turn: TurnId(1),
        created: Timestamp(0),
        role,
        parts,
    };
    messages.into_iter().zip(1..).map(message).collect()
}

fn user(text: &str) -> (Role, Vec<Part>) {
    (Role::User, vec![Part::text(text)])
}

fn assistant(model: &str, parts: Vec<Part>) -> (Role, Vec<Part>) {
    (Role::Assistant { model: id(model), result: None }, parts)
}

fn thought(text: &str, data: Value) -> Part {
    Part::Reasoning(Prose { text: text.into(), provider_data: Some(data.into()) })
}

fn call(id: &str, name: &str, arguments: &str) -> Part {
    let (id, name, arguments) = (id.into(), name.into(), arguments.into());
    Part::Tool(ToolCall { id, name, arguments, ..ToolCall::default() })
}

fn answered(mut part: Part, images: &[&str]) -> Part {
    if let Part::Tool(call) = &mut part {
        call.status = ToolStatus::Completed;
        call.result.output = "ok".into();
        let image = |kind: &&str| Image { media_type: (*kind).into(), base64: "AAAA".into() };
        call.result.images = images.iter().map(image).collect();
    }
    part
}

fn prompt(messages: &[Message]) -> Prompt<'_> {
    static TOOLS: std::sync::LazyLock<[ToolSpec; 1]> = std::sync::LazyLock::new(|| {
        let parameters = json!({ "type": "object" });
        [ToolSpec { name: "read".into(), description: "Reads a file.".into(), parameters }]
    });
    Prompt { system: "Be brief.", messages, tools: &*TOOLS, effort: None, cache_key: "session" }
}

async fn step(model: &Model, prompt: &Prompt<'_>) -> Result<Step> {
    let (mut stream, mut collector) = (model.stream(prompt).await?, Collector::default());
    loop {
        if let Some(step) = collector.add(stream.next().await?) {
            return Ok(step);
        }
    }
}

async fn greet(model: &Model) -> Result<Step> {
    step(model, &prompt(&history([user("hi")]))).await
}

#[track_caller]
fn assert_says<T>(result: Result<T>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "no {words:?} in {message:?}");
}

/// Checked by the compiler: the engine spawns these.
fn _futures_are_send(providers: &Providers, model: &Model, prompt: &Prompt, stream: &mut Stream) {
    fn send(_: impl Send) {}
    send((providers.resolve(None), providers.list(), providers.refresh()));
    send(providers.connect(Connection::Local { model: String::new() }, |_| {}));
    send((model.stream(prompt), stream.next()));
}

//! The engine through its requests and events, against the strict mock of the integration tests.

mod branching;
mod chaos;
mod context;
mod delegating;
mod editing;
mod side;
mod terminals;
mod turns;
mod undoing;
mod watching;

use std::fs;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::config::{ModelConfig, ProviderConfig};
use crate::protocol::*;
use crate::provider::tests::mock::{self, Gate, Mock, Reply as Says};

const PATIENCE: Duration = Duration::from_secs(60);

/// An engine with one session. The fields drop in this order.
struct Rig {
    engine: Engine,
    client: Viewer,
    mock: Mock,
    setup: Setup,
    project: PathBuf,
    _folder: TempDir,
}

/// A client, and what it knows of one session from events alone.
struct Viewer {
    sender: Sender,
    parcels: Receiver<Parcel>,
    session: SessionId,
    view: Snapshot,
    /// Every status of the session that it was told.
    statuses: Vec<Status>,
    lagged: bool,
    file_changes: usize,
}

impl Rig {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(configure: impl FnOnce(&mut Config)) -> Self {
        let (folder, mock) = (tempfile::tempdir().unwrap(), Mock::without_key("anthropic"));
        let root = folder.path().canonicalize().unwrap();
        let project = root.join("project");
        fs::create_dir_all(project.join(".git")).unwrap();
        let mut config = Config::default();
        let (api, base_url) = (Some(Api::Anthropic), Some(mock.url()));
        let provider = ProviderConfig { api, base_url, ..ProviderConfig::default() };
        config.providers.insert("mock".into(), provider);
        configure(&mut config);
        let setup =
            Setup { config, layers: Layers::default(), paths: Paths::under(&root), extender: None };
        let (engine, mut client) = start(&setup, SessionId::generate());
        let (session, directory) = (client.session.clone(), project.clone());
        client.view.info = client.call(SessionRequest::Create { session, directory }).unwrap();
        client.view.seq = Seq(1);
        Self { engine, client, mock, setup, project, _folder: folder }
    }

    /// A further client, not yet attached.
    fn viewer(&self, session: &SessionId) -> Viewer {
        let (emit, parcels) = mpsc::channel();
        let sender = self.engine.sender().another(move |parcel| drop(emit.send(parcel)));
        Viewer::new(sender, parcels, session.clone())
    }

    /// Ends the engine as a quit does, unless it was suspended, and attaches to a new one.
    fn restart(&mut self) {
        (self.engine, self.client) = start(&self.setup, self.client.session.clone());
        self.client.attach();
    }
}

fn start(setup: &Setup, session: SessionId) -> (Engine, Viewer) {
    let (emit, parcels) = mpsc::channel();
    let engine = Engine::start(setup.clone(), move |parcel| drop(emit.send(parcel))).unwrap();
    let viewer = Viewer::new(engine.sender(), parcels, session);
    (engine, viewer)
}

fn model_row(config: &mut Config) -> &mut ModelConfig {
    config.providers.get_mut("mock").unwrap().models.entry("mock-1".into()).or_default()
}

fn settings() -> TurnSettings {
    let (model, permission_mode) = ("mock/mock-1".parse().unwrap(), PermissionMode::FullAccess);
    TurnSettings { model, permission_mode, ..TurnSettings::default() }
}

fn input(text: &str) -> Input {
    Input::new(vec![Part::text(text)], settings())
}

fn bash(command: &str) -> Says {
    Says::tool("bash", json!({ "command": command }))
}

impl Viewer {
    fn new(sender: Sender, parcels: Receiver<Parcel>, session: SessionId) -> Self {
        let (view, statuses, lagged) = Default::default();
        Self { sender, parcels, session, view, statuses, lagged, file_changes: 0 }
    }

    fn call<T: TryFrom<Reply>>(&mut self, request: impl Into<Request>) -> Result<T, Failure> {
        self.sender.send(RequestId(0), request.into());
        loop {
            if let Some(result) = self.take_one() {
                return result.map(|reply| T::try_from(reply).ok().unwrap());
            }
        }
    }

    /// A request about its session that replies with nothing.
    fn ask(&mut self, request: impl FnOnce(SessionId) -> SessionRequest) -> Result<(), Failure> {
        self.call(request(self.session.clone()))
    }

    fn send(&mut self, input: Input) {
        self.ask(|session| SessionRequest::Send { session, input }).unwrap();
    }

    /// A whole turn.
    fn say(&mut self, text: &str) {
        self.send(input(text));
        self.until_idle();
    }

    fn attach(&mut self) {
        let session = self.session.clone();
        self.view = *self.call::<Box<Snapshot>>(SessionRequest::Attach { session }).unwrap();
    }

    /// Says whether what it had was still of use.
    fn catch_up(&mut self) -> bool {
        let request =
            SessionRequest::CatchUp { session: self.session.clone(), after: self.view.seq };
        let reply = self.call(request).unwrap();
        self.lagged = false;
        match reply {
            CatchUp::Missed { records, live, status, approvals, questions } => {
                records.into_iter().for_each(|record| self.apply(record));
                for (id, part) in live {
                    Effect::PutPart(id, &part).apply(&mut self.view.page.messages);
                }
                (self.view.status, self.view.approvals) = (status, approvals);
                self.view.questions = questions;
                true
            }
            CatchUp::Stale(snapshot) => {
                self.view = *snapshot;
                false
            }
        }
    }

    fn until(&mut self, is_met: impl Fn(&Snapshot) -> bool) {
        while !is_met(&self.view) {
            self.take_one();
        }
    }

    fn until_idle(&mut self) {
        self.until(|view| view.status == Status::Idle);
    }

    fn until_shown(&mut self, text: &str) {
        self.until(|view| view.page.messages.iter().flat_map(Message::texts).any(|it| it == text));
    }

    /// What each message says, for those that say anything.
    fn texts(&self) -> Vec<String> {
        self.view.page.messages.iter().map(Message::text).filter(|it| !it.is_empty()).collect()
    }

    fn calls(&self) -> Vec<ToolCall> {
        self.view.page.messages.iter().flat_map(Message::calls).map(|it| it.1.clone()).collect()
    }

    /// Takes in the next event, and returns it if it is a reply.
    fn take_one(&mut self) -> Option<Result<Reply, Failure>> {
        let parcel = self.parcels.recv_timeout(PATIENCE);
        let event = match parcel.unwrap_or_else(|_| panic!("nothing came: {:#?}", self.view)).open()
        {
            Event::Reply { result, .. } => return Some(result),
            Event::Session { session, event } if session == self.session => event,
            _ => return None,
        };
        match event {
            SessionEvent::Recorded(record) => self.apply(record),
            SessionEvent::Delta { id, text } => {
                id.find_mut(&mut self.view.page.messages).unwrap().grow(&text);
            }
            SessionEvent::Status(status) => {
                self.statuses.push(status.clone());
                self.view.status = status;
            }
            SessionEvent::Asked(approval) => self.view.approvals.push(approval),
            SessionEvent::Questioned(question) => self.view.questions.push(question),
            SessionEvent::Answered(part) => {
                self.view.approvals.retain(|it| it.part != part);
                self.view.questions.retain(|it| it.part != part);
            }
            SessionEvent::Lagged => self.lagged = true,
            SessionEvent::Deleted => self.view = Snapshot::default(),
            SessionEvent::Broken { error } => panic!("{error}"),
            SessionEvent::FilesChanged => self.file_changes += 1,
            SessionEvent::Offered(_)
            | SessionEvent::JobEnded
            | SessionEvent::Inbox(_)
            | SessionEvent::Orphaned => {}
        }
        None
    }

    fn apply(&mut self, record: Record) {
        assert_eq!(record.seq.0, self.view.seq.0 + 1, "a record was missed or repeated");
        self.view.seq = record.seq;
        record.effect().apply(&mut self.view.page.messages);
        record.update_queue(&mut self.view.queue);
        self.view.info.apply(&record);
        if let Change::TodosSet { todos } | Change::HeadMoved { todos, .. } = record.change {
            self.view.todos = todos;
        }
    }
}

//! What scripts can read of the interface, as JSON. Asking again is cheap, which is how a painter
//! learns that what it drew is out of date.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::keymap::Key;
use crate::protocol::{
    Change, DiffRequest, DiffScope, Event, FileRequest, Level, Message, ModelRequest, Record,
    Reply, Request, SessionEvent, SessionId, Status, Timestamp, WorkspaceRequest,
};
use crate::ui::Ui;
use crate::ui::status::SPINNER_STEP_MS;

/// Takes the one argument that a query may have.
pub type Query = fn(&Ui, &str) -> Value;

pub const QUERIES: &[(&str, Query)] = &[
    ("config.get", |ui, _| ui.live_config()),
    ("keymap.print", |ui, id| json!(ui.key_for(id))),
    ("prompt.get", |ui, _| ui.text_of(ui.prompt.buffer).into()),
    ("route.current", |ui, _| ui.route()),
    ("state.attention", |ui, _| ui.attention()),
    ("state.editor", |ui, _| ui.editor_state()),
    ("state.diagnostics", |ui, _| ui.services.diagnostics()),
    ("state.lsp", |ui, _| ui.services.language_state()),
    ("state.mcp", |ui, _| json!(ui.services.mcp)),
    ("state.model", |ui, _| ui.model_state()),
    ("state.permissions", |ui, _| json!(ui.thread.approvals)),
    ("state.questions", |ui, _| json!(ui.thread.questions)),
    ("state.session", |ui, _| serde_json::to_value(&ui.thread.info).unwrap_or_default()),
    ("state.status", |ui, _| ui.status_state()),
    ("state.todo", |ui, _| json!(ui.thread.todos.items)),
    ("theme.mode", |ui, _| if ui.themes.shows_dark() { "dark" } else { "light" }.into()),
    ("theme.name", |ui, _| ui.themes.chosen().into()),
];

/// What only the engine knows.
pub struct Fetch {
    pub name: &'static str,
    /// `None` if there is nothing to ask about.
    pub request: fn(&Ui) -> Option<Request>,
    /// The part of the reply that is wanted.
    part: fn(&Value) -> Option<&Value>,
    is_outdated_by: fn(&Event) -> bool,
}

pub const FETCHED: &[Fetch] = &[
    Fetch {
        name: "state.branch",
        request: |ui| Some(FileRequest::Branch { directory: ui.directory.clone() }.into()),
        part: |it| it.get("name"),
        is_outdated_by: is_news,
    },
    Fetch {
        name: "state.diff",
        request: |ui| {
            let scope = DiffScope::Session { session: ui.session()?.clone() };
            Some(DiffRequest::Files { scope }.into())
        },
        part: |it| it.get("files"),
        // A lag may stand for an undo that another process has made.
        is_outdated_by: |it| {
            use SessionEvent::{FilesChanged, Lagged, Recorded};
            let Event::Session { event, .. } = it else { return false };
            matches!(
                event,
                FilesChanged | Lagged | Recorded(Record { change: Change::Cleared { .. }, .. })
            )
        },
    },
    Fetch {
        name: "state.providers",
        request: |_| Some(ModelRequest::Accounts.into()),
        part: |it| Some(it),
        is_outdated_by: is_news,
    },
    Fetch {
        name: "state.sessions",
        request: |ui| Some(ui.sessions_request().into()),
        part: |it| Some(it),
        is_outdated_by: is_news,
    },
    Fetch {
        name: "workspace.current",
        request: workspaces,
        part: |all| all.as_array()?.iter().find(|it| it["current"] == true),
        is_outdated_by: is_news,
    },
    Fetch {
        name: "workspace.list",
        request: workspaces,
        part: |it| Some(it),
        is_outdated_by: is_news,
    },
];

fn workspaces(ui: &Ui) -> Option<Request> {
    Some(WorkspaceRequest::List { directory: ui.directory.clone() }.into())
}

impl Fetch {
    pub fn answer(&self, reply: &Reply) -> Value {
        (self.part)(&reply.content()).cloned().unwrap_or_default()
    }
}

/// Whether it is more than a piece of a stream or a reply.
fn is_news(event: &Event) -> bool {
    match event {
        Event::Session { event: SessionEvent::Recorded(Record { change, .. }), .. } => matches!(
            change,
            Change::ToolFinished { .. } | Change::TitleSet { .. } | Change::Renamed { .. }
        ),
        Event::Session { event: SessionEvent::Delta { .. }, .. } => false,
        Event::Reply { .. } | Event::Progress { .. } => false,
        _ => true,
    }
}

#[derive(Default)]
pub(super) struct Cache {
    answers: HashMap<&'static str, Answer>,
    events: u64,
}

#[derive(Default)]
struct Answer {
    value: Rc<Value>,
    asked: Option<Request>,
    is_outdated: bool,
    /// One request at a time, however fast the events come.
    is_asking: bool,
}

impl Ui {
    /// The engine's last answer, or null. If that may be old it is asked again.
    pub fn fetched(&mut self, fetch @ &Fetch { name, request, .. }: &'static Fetch) -> Rc<Value> {
        let Some(request) = request(self) else { return Rc::default() };
        let answer = self.extensions.fetched.answers.entry(name).or_default();
        let is_another = answer.asked.as_ref() != Some(&request);
        let value = if is_another { Rc::default() } else { Rc::clone(&answer.value) };
        if !answer.is_asking && (is_another || answer.is_outdated) {
            let (asked, value) = (Some(request.clone()), Rc::clone(&value));
            *answer = Answer { value, asked, is_outdated: false, is_asking: true };
            self.try_ask(request, move |ui, reply: Result<Reply, _>| {
                let answer = ui.extensions.fetched.answers.entry(name).or_default();
                answer.is_asking = false;
                answer.value = reply.map(|reply| fetch.answer(&reply)).unwrap_or_default().into();
            });
        }
        value
    }

    /// Differs whenever anything that a script can read may.
    pub fn stamp(&self) -> [u64; 3] {
        [self.input.keys, self.extensions.fetched.events, self.editor.buffer().tick()]
    }

    /// Those of the session on screen that are loaded, oldest first.
    pub fn messages(&self) -> &[Message] {
        self.thread.reader.transcript.messages()
    }

    /// With no event, anything may have changed.
    pub(in crate::ui) fn outdate_state(&mut self, event: Option<&Event>) {
        let cache = &mut self.extensions.fetched;
        cache.events += 1;
        for fetch in FETCHED.iter().filter(|it| event.is_none_or(it.is_outdated_by)) {
            cache.answers.entry(fetch.name).and_modify(|it| it.is_outdated = true);
        }
    }

    fn live_config(&self) -> Value {
        let config = &self.config;
        json!({
            "model": self.models.chosen,
            "small_model": config.small_model,
            "permission_mode": self.permission_mode,
            "theme": self.themes.chosen(),
            "keymap": config.keymap.as_ref().map_or("default", |it| &it.value),
            "providers": Vec::from_iter(config.providers.keys()),
            "plugin_enabled": config.plugins.enabled,
        })
    }

    fn attention(&self) -> Value {
        // What a subagent asks, its parent asks too.
        let parent = self.thread.parent().filter(|_| self.thread.is_asking());
        let waits_unseen = |(id, status): &(&SessionId, &Status)| {
            ![self.thread.id(), self.thread.asker().id(), parent].contains(&Some(id))
                && **status == Status::Waiting
        };
        json!({
            "waiting": self.activity.iter().filter(waits_unseen).count(),
            "inbox": self.inbox_count(),
            "errors": self.problems.iter().filter(|it| it.level == Level::Error).count(),
        })
    }

    fn editor_state(&self) -> Value {
        let editor = &self.editor;
        json!({
            "mode": editor.mode().code(),
            "resumes": editor.suspended_mode().map(|mode| mode.code()),
            "scope": editor.scopes().first().map(|scope| &*scope.name),
            "pending": Key::notation(&editor.pending_keys()),
            "recording": editor.recording(),
            "search": editor.search_count(),
        })
    }

    fn model_state(&self) -> Value {
        let (chosen, info) = (self.models.chosen.as_ref(), self.models.info.as_ref());
        json!({
            "provider": chosen.map(|it| &it.provider),
            "name": chosen.map(|it| &it.name),
            "searching": self.models.searching || self.opening > 0,
            "context_window": info.and_then(|it| it.context_window),
            "effort": self.models.effort,
            "agent": self.agent(),
            "account": self.account(),
            "permission_mode": self.effective_mode(),
        })
    }

    fn status_state(&self) -> Value {
        let mut state = json!(self.status().map_or(&Status::Idle, |(status, _)| status));
        state["queued"] = self.addressee().queue.len().into();
        if let Some((_, since)) = self.status() {
            // It changes when the spinner's timer calls for a frame, and not with each token.
            let step = Timestamp::now().0 / SPINNER_STEP_MS * SPINNER_STEP_MS;
            state["elapsed"] = step.saturating_sub(since.0).max(0).into();
        }
        state
    }
}

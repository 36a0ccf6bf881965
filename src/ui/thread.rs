//! An open session, kept up to date from the engine's events.

use std::time::Instant;

use super::backends::Guest;
use super::context::ContextBuffer;
use super::jobs::Jobs;
use super::models::Picks;
use super::paging::Paging;
use super::prompt::Shelved;
use super::reader::Reader;
use super::side::Sides;
use super::todos::Todos;
use super::undo::Stage;
use super::window::Windows;
use super::{Focus, Ui};
use crate::protocol::{
    Approval, CatchUp, Change, Failure, FailureCode, Input, InputId, Level, Outcome, PageAt,
    PartId, Question, Record, Seq, SessionEvent, SessionId, SessionInfo, SessionRequest, Snapshot,
    Status, Timestamp, TurnSettings,
};
use crate::transcript::Transcript;
use crate::vim::Editor;

/// Messages that are fetched again around a view, after a resync has dropped them.
const VIEW_PAGE: usize = 100;

pub(super) struct Thread {
    /// `None` until the first message makes a session.
    pub info: Option<SessionInfo>,
    /// The last record that it has.
    pub seq: Seq,
    pub reader: Reader,
    pub windows: Windows,
    pub sides: Sides,
    pub context: Option<ContextBuffer>,
    /// While another tab is on screen: its draft, and where the keyboard was.
    pub draft: Option<Shelved>,
    pub focus: Focus,
    /// Those of its last turn.
    pub settings: Option<TurnSettings>,
    pub picks: Picks,
    pub guest: Guest,
    pub queue: Vec<(InputId, Input)>,
    pub approvals: Vec<Approval>,
    pub questions: Vec<Question>,
    /// The approval or question that was last drawn. No other can be answered.
    pub seen: Option<PartId>,
    pub todos: Todos,
    pub jobs: Jobs,
    pub stage: Stage,
    /// How its last turn ended, if that was while another tab was on screen.
    pub unseen: Option<Outcome>,
    pub paging: Paging,
    /// The user has asked for it to be deleted.
    pub deleting: bool,
    /// It has only its own messages, and so no page to ask for.
    is_panel: bool,
}

impl Thread {
    pub fn unbegun(editor: &mut Editor) -> Self {
        let reader = Reader::new(Transcript::default(), editor);
        Self {
            info: None,
            seq: Seq(0),
            windows: Windows::new(reader.buffer),
            reader,
            sides: Sides::default(),
            context: None,
            draft: None,
            focus: Focus::Prompt,
            settings: None,
            picks: Picks::default(),
            guest: Guest::default(),
            queue: Vec::new(),
            approvals: Vec::new(),
            questions: Vec::new(),
            seen: None,
            todos: Todos::default(),
            jobs: Jobs::default(),
            stage: Stage::default(),
            unseen: None,
            paging: Paging::default(),
            deleting: false,
            is_panel: false,
        }
    }

    pub fn of(snapshot: Snapshot, editor: &mut Editor) -> Self {
        let mut thread = Self::unbegun(editor);
        thread.restart(snapshot);
        thread
    }

    /// For a side conversation in the panel.
    pub fn in_panel(snapshot: Snapshot, editor: &mut Editor) -> Self {
        let mut thread = Self { is_panel: true, ..Self::unbegun(editor) };
        thread.restart(snapshot);
        thread
    }

    pub fn id(&self) -> Option<&SessionId> {
        self.info.as_ref().map(|info| &info.id)
    }

    pub fn title(&self) -> &str {
        self.info.as_ref().map_or("", |info| &info.title)
    }

    /// The session whose subagent this is.
    pub fn parent(&self) -> Option<&SessionId> {
        self.info.as_ref()?.parent.as_ref()
    }

    pub fn is_asking(&self) -> bool {
        !self.approvals.is_empty() || !self.questions.is_empty()
    }

    /// A subagent's requests all come under one part, and the next has yet to be seen.
    pub fn withdraw(&mut self, part: PartId) {
        self.approvals.retain(|it| it.part != part);
        self.questions.retain(|it| it.part != part);
        self.seen.take_if(|seen| *seen == part);
    }

    fn restart(&mut self, snapshot: Snapshot) {
        let Snapshot { info, seq, mut page, settings, queue, approvals, questions, todos, .. } =
            snapshot;
        page.has_earlier &= !self.is_panel;
        self.reader.transcript.restart(page);
        (self.info, self.seq, self.settings) = (Some(info), seq, settings);
        self.queue = queue;
        self.todos.set(todos);
        self.stage.doubt();
        (self.approvals, self.questions, self.seen) = (approvals, questions, None);
        self.jobs.due = Some(Instant::now());
    }

    fn apply(&mut self, record: Record) {
        self.reader.transcript.apply(&record);
        self.info.iter_mut().for_each(|info| info.apply(&record));
        record.update_queue(&mut self.queue);
        self.seq = record.seq;
        self.stage.follow(&record.change);
        match record.change {
            Change::TurnStarted { input, .. } => self.settings = Some(input.settings),
            Change::TurnEnded { outcome, .. } => self.unseen = Some(outcome),
            Change::TodosSet { todos } | Change::HeadMoved { todos, .. } => self.todos.set(todos),
            Change::StepStarted { .. } => self.shed(),
            Change::ToolFinished { .. } => self.jobs.due = Some(Instant::now()),
            Change::Cleared { .. } => (self.todos, self.jobs) = Default::default(),
            _ => {}
        }
    }

    /// Keeps a long run from filling memory, unless some window has left the end.
    fn shed(&mut self) {
        const KEPT_MESSAGES: usize = 250;
        let mut readings =
            self.windows.iter().filter_map(|it| it.readings.get(&self.reader.buffer));
        if !self.is_panel && readings.all(|reading| reading.anchor().is_none()) {
            self.reader.transcript.shed(KEPT_MESSAGES);
        }
    }
}

impl Ui {
    /// What the prompt's conversation is doing, and since when, unless it is idle.
    pub(super) fn status(&self) -> Option<&(Status, Timestamp)> {
        self.activity.of(self.addressee().id()?)
    }

    pub(super) fn session_event(&mut self, session: SessionId, event: SessionEvent) {
        if let SessionEvent::Recorded(Record { change, .. }) = &event {
            match change {
                Change::ToolFinished { .. } => self.check_files(),
                Change::Promoted => self.drop_side(&session),
                Change::Cleared { .. } => self.attempt(|ui| ui.close_subagents(&session)),
                _ => {}
            }
        }
        match (event, self.thread_of(&session)) {
            (SessionEvent::Status(status), _) => {
                self.call_for(&session, &status);
                if status == Status::Idle {
                    self.check_files();
                }
                self.home.interrupted.retain(|it| *it != session);
                self.activity.set(session, status);
            }
            (SessionEvent::Broken { error }, _) => self.notify(Level::Error, error),
            (SessionEvent::Deleted, _) => {
                self.set_inbox_item(&session, None);
                self.bury(&session);
            }
            (SessionEvent::Inbox(item), _) => self.set_inbox_item(&session, item.map(|it| *it)),
            (SessionEvent::FilesChanged, _) => self.check_files(),
            (_, None) => {}
            (SessionEvent::Orphaned, Some(_)) => self.adopt_orphan(session),
            (SessionEvent::Lagged, Some(thread)) => {
                let request =
                    SessionRequest::CatchUp { session: session.clone(), after: thread.seq };
                self.try_ask(request, move |ui, reply| match reply {
                    Ok(reply) => ui.catch_up(session, reply),
                    Err(failure) => ui.refused(&session, failure),
                });
            }
            (SessionEvent::Recorded(record), Some(thread)) => thread.apply(record),
            (SessionEvent::Delta { id, text }, Some(thread)) => {
                thread.reader.transcript.grow(id, &text);
            }
            (SessionEvent::Offered(offer), _) => self.take_offer(&session, offer),
            (SessionEvent::JobEnded, Some(thread)) => thread.jobs.due = Some(Instant::now()),
            (SessionEvent::Asked(approval), Some(thread)) => thread.approvals.push(approval),
            (SessionEvent::Questioned(question), Some(thread)) => thread.questions.push(question),
            (SessionEvent::Answered(part), Some(thread)) => thread.withdraw(part),
        }
        self.thread.unseen = None;
    }

    /// Reports a failure. It is also how one learns that another process has deleted a session.
    pub(super) fn refused(&mut self, session: &SessionId, failure: Failure) {
        match failure.code {
            FailureCode::SessionNotFound => self.bury(session),
            _ => self.notify(Level::Error, failure.message),
        }
    }

    fn catch_up(&mut self, session: SessionId, reply: CatchUp) {
        let Some(thread) = self.thread_of(&session) else { return };
        let status = match reply {
            CatchUp::Missed { records, live, status, approvals, questions } => {
                records.into_iter().for_each(|record| thread.apply(record));
                for (id, part) in live {
                    let (seq, at) = (thread.seq, Timestamp::now());
                    let change = Change::PartOpened { id, part };
                    thread.reader.transcript.apply(&Record { seq, at, change });
                }
                (thread.approvals, thread.questions, thread.seen) = (approvals, questions, None);
                status
            }
            CatchUp::Stale(snapshot) => {
                let status = snapshot.status.clone();
                thread.restart(*snapshot);
                self.restore_views(&session);
                status
            }
        };
        self.activity.set(session, status);
        // Another process may have moved them meanwhile.
        self.check_files();
    }

    /// Fetches the messages that each window was on, and puts the window back there.
    fn restore_views(&mut self, session: &SessionId) {
        let Some(thread) = self.thread_of(session) else { return };
        let buffer = thread.reader.buffer;
        let views = thread.windows.iter().filter_map(|window| {
            let reading = window.readings.get(&buffer)?;
            Some((window.id, reading.anchor()?.message(), reading.clone()))
        });
        for (window, top, reading) in views.collect::<Vec<_>>() {
            let (session, at) = (session.clone(), PageAt::From(top));
            let request = SessionRequest::Page { session: session.clone(), at, limit: VIEW_PAGE };
            self.ask(request, move |ui, page| {
                let is_open = |it: &&mut Thread| it.windows.iter().any(|it| it.id == window);
                let Some(thread) = ui.thread_of(&session).filter(is_open) else { return };
                thread.reader.transcript.insert(at, page);
                thread.windows.get_mut(window).readings.insert(buffer, reading);
                if ui.focused_window() == Some(window) {
                    ui.view(window).enter();
                }
            });
        }
    }
}

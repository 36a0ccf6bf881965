//! The session on screen, kept up to date from the engine's events.

use std::collections::HashMap;

use super::Ui;
use super::reader::Reader;
use crate::protocol::{
    Approval, Change, Input, InputId, Level, Page, Record, SessionEvent, SessionId, SessionInfo,
    SessionRequest, Status, Timestamp,
};

pub(super) struct Thread {
    /// `None` until the first message makes a session.
    pub info: Option<SessionInfo>,
    pub reader: Reader,
    pub queue: Vec<(InputId, Input)>,
    pub approvals: Vec<Approval>,
    /// Whether an earlier page is on its way.
    paging: bool,
}

/// The sessions that are not idle, whether on screen or not, and since when.
#[derive(Default)]
pub(super) struct Activity(HashMap<SessionId, (Status, Timestamp)>);

impl Activity {
    pub fn of(&self, session: &SessionId) -> Option<&(Status, Timestamp)> {
        self.0.get(session)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&SessionId, &Status)> {
        self.0.iter().map(|(session, (status, _))| (session, status))
    }

    fn set(&mut self, session: SessionId, status: Status) {
        if status == Status::Idle {
            self.0.remove(&session);
        } else {
            let since = self.of(&session).map_or_else(Timestamp::now, |(_, since)| *since);
            self.0.insert(session, (status, since));
        }
    }
}

impl Thread {
    pub fn new(info: Option<SessionInfo>, reader: Reader) -> Self {
        Self { info, reader, queue: Vec::new(), approvals: Vec::new(), paging: false }
    }

    pub fn id(&self) -> Option<&SessionId> {
        self.info.as_ref().map(|info| &info.id)
    }

    fn apply(&mut self, record: Record) {
        self.reader.transcript.apply(&record);
        self.info.iter_mut().for_each(|info| info.apply(&record));
        match record.change {
            Change::InputQueued { input } => self.queue.push((InputId(record.seq.0), input)),
            Change::InputRemoved { input } | Change::TurnStarted { queued: Some(input), .. } => {
                self.queue.retain(|(id, _)| *id != input);
            }
            _ => {}
        }
    }
}

impl Ui {
    /// What the session on screen is doing, and since when, unless it is idle.
    pub(super) fn status(&self) -> Option<&(Status, Timestamp)> {
        self.activity.of(self.thread.id()?)
    }

    pub(super) fn session_event(&mut self, session: SessionId, event: SessionEvent) {
        let shown = self.thread.id() == Some(&session);
        match event {
            SessionEvent::Status(status) => self.activity.set(session, status),
            SessionEvent::Broken { error } => self.notify(Level::Error, error),
            _ if !shown => {}
            SessionEvent::Recorded(record) => self.thread.apply(record),
            SessionEvent::Delta { id, text } => self.thread.reader.transcript.grow(id, &text),
            SessionEvent::Asked(approval) => self.thread.approvals.push(approval),
            SessionEvent::Answered(part) => self.thread.approvals.retain(|it| it.part != part),
        }
    }

    /// Asks for earlier messages once the view nears the first that it has, or while the cursor is
    /// in the transcript, where a jump or a search may need any of them.
    pub(super) fn page_in(&mut self) {
        let Thread { reader, paging, info, .. } = &mut self.thread;
        let (Some(info), Some(first)) = (info, reader.transcript.messages().first()) else {
            return;
        };
        let focused = self.editor.current() == reader.buffer;
        if *paging || !(reader.wants_earlier() || focused && reader.transcript.has_earlier()) {
            return;
        }
        *paging = true;
        let session = info.id.clone();
        let request = SessionRequest::Page {
            session: session.clone(),
            at: crate::protocol::PageAt::Before(first.id),
            limit: 50,
        };
        // After a failure `paging` stays set, so that a broken page is not asked for in a loop.
        self.ask(request, move |ui, page: Page| {
            if ui.thread.id() == Some(&session) {
                ui.thread.paging = false;
                ui.thread.reader.prepend(page, &mut ui.editor);
            }
        });
    }
}

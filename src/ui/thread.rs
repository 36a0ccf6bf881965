//! An open session, kept up to date from the engine's events.

use std::collections::HashMap;

use super::Ui;
use super::paging::Paging;
use super::reader::Reader;
use super::window::Windows;
use crate::protocol::{
    Approval, Change, Input, InputId, Level, Outcome, Record, SessionEvent, SessionId, SessionInfo,
    Snapshot, Status, Timestamp, TurnSettings,
};
use crate::transcript::Transcript;
use crate::vim::Editor;

pub(super) struct Thread {
    /// `None` until the first message makes a session.
    pub info: Option<SessionInfo>,
    pub reader: Reader,
    pub windows: Windows,
    /// Those of its last turn.
    pub settings: Option<TurnSettings>,
    pub queue: Vec<(InputId, Input)>,
    pub approvals: Vec<Approval>,
    /// How its last turn ended, if that was while another tab was on screen.
    pub unseen: Option<Outcome>,
    pub paging: Paging,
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
    pub fn unbegun(editor: &mut Editor) -> Self {
        let reader = Reader::new(Transcript::default(), editor);
        Self {
            info: None,
            windows: Windows::new(reader.buffer),
            reader,
            settings: None,
            queue: Vec::new(),
            approvals: Vec::new(),
            unseen: None,
            paging: Paging::default(),
        }
    }

    pub fn of(snapshot: Snapshot, editor: &mut Editor) -> Self {
        let Snapshot { info, page, settings, queue, approvals, .. } = snapshot;
        let mut thread =
            Self { info: Some(info), settings, queue, approvals, ..Self::unbegun(editor) };
        thread.reader.transcript = Transcript::new(page);
        thread
    }

    pub fn id(&self) -> Option<&SessionId> {
        self.info.as_ref().map(|info| &info.id)
    }

    fn apply(&mut self, record: Record) {
        self.reader.transcript.apply(&record);
        self.info.iter_mut().for_each(|info| info.apply(&record));
        match record.change {
            Change::InputQueued { input } => self.queue.push((InputId(record.seq.0), input)),
            Change::InputRemoved { input } => self.queue.retain(|(id, _)| *id != input),
            Change::TurnStarted { input, queued } => {
                self.queue.retain(|(id, _)| Some(*id) != queued);
                self.settings = Some(input.settings);
            }
            Change::TurnEnded { outcome, .. } => self.unseen = Some(outcome),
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
        if let SessionEvent::Recorded(Record { change: Change::ToolFinished { .. }, .. }) = &event {
            self.check_files();
        }
        match (event, self.thread_of(&session)) {
            (SessionEvent::Status(status), _) => {
                self.call_for(&session, &status);
                if status == Status::Idle {
                    self.check_files();
                }
                self.activity.set(session, status);
            }
            (SessionEvent::Broken { error }, _) => self.notify(Level::Error, error),
            (_, None) => {}
            (SessionEvent::Recorded(record), Some(thread)) => thread.apply(record),
            (SessionEvent::Delta { id, text }, Some(thread)) => {
                thread.reader.transcript.grow(id, &text);
            }
            (SessionEvent::Asked(approval), Some(thread)) => thread.approvals.push(approval),
            (SessionEvent::Answered(part), Some(thread)) => {
                thread.approvals.retain(|it| it.part != part);
            }
        }
        self.thread.unseen = None;
    }
}

//! An open session, kept up to date from the engine's events.

use std::collections::HashMap;

use super::Ui;
use super::paging::Paging;
use super::reader::Reader;
use super::window::Windows;
use crate::protocol::{
    Approval, CatchUp, Change, Input, InputId, Level, Outcome, Record, Seq, SessionEvent,
    SessionId, SessionInfo, SessionRequest, Snapshot, Status, Timestamp, TurnSettings,
};
use crate::transcript::Transcript;
use crate::vim::Editor;

pub(super) struct Thread {
    /// `None` until the first message makes a session.
    pub info: Option<SessionInfo>,
    /// The last record that it has.
    seq: Seq,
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
            seq: Seq(0),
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
        let Snapshot { info, seq, page, settings, queue, approvals, .. } = snapshot;
        let mut thread =
            Self { info: Some(info), seq, settings, queue, approvals, ..Self::unbegun(editor) };
        thread.reader.transcript = Transcript::new(page);
        thread
    }

    pub fn id(&self) -> Option<&SessionId> {
        self.info.as_ref().map(|info| &info.id)
    }

    fn apply(&mut self, record: Record) {
        self.reader.transcript.apply(&record);
        self.info.iter_mut().for_each(|info| info.apply(&record));
        record.update_queue(&mut self.queue);
        self.seq = record.seq;
        match record.change {
            Change::TurnStarted { input, .. } => self.settings = Some(input.settings),
            Change::TurnEnded { outcome, .. } => self.unseen = Some(outcome),
            _ => {}
        }
    }

    fn catch_up(&mut self, reply: CatchUp) {
        match reply {
            CatchUp::Missed { records, live, approvals, .. } => {
                records.into_iter().for_each(|record| self.apply(record));
                for (id, part) in live {
                    let change = Change::PartOpened { id, part };
                    self.reader.transcript.apply(&Record {
                        seq: self.seq,
                        at: Timestamp::now(),
                        change,
                    });
                }
                self.approvals = approvals;
            }
            CatchUp::Stale(snapshot) => {
                let Snapshot { info, seq, page, settings, queue, approvals, .. } = *snapshot;
                self.reader.transcript.restart(page);
                (self.info, self.seq, self.settings) = (Some(info), seq, settings);
                (self.queue, self.approvals) = (queue, approvals);
            }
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
            (_, None) | (SessionEvent::Questioned(_) | SessionEvent::Deleted, _) => {}
            (SessionEvent::Lagged, Some(thread)) => {
                let request =
                    SessionRequest::CatchUp { session: session.clone(), after: thread.seq };
                self.ask(request, move |ui, reply| {
                    if let Some(thread) = ui.thread_of(&session) {
                        thread.catch_up(reply);
                    }
                });
            }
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

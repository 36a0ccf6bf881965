//! A session while this engine holds its claim: the one door through which it changes.

use std::cell::{Cell, RefCell, RefMut};
use std::path::PathBuf;
use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::Core;
use super::approvals::Desk;
use crate::protocol::{
    Change, Failure, Finish, Message, Outcome, PartId, PermissionMode, Role, Seq, SessionEvent,
    SessionId, Status, StepResult, ToolResult, ToolStatus, TurnId, Usage,
};
use crate::store::{Claim, Store, StoreError};

pub(super) struct Run {
    pub core: Rc<Core>,
    pub store: Rc<Store>,
    pub session: SessionId,
    pub directory: PathBuf,
    /// Starts as the turn's, and follows the user's changes while it runs.
    pub mode: Cell<PermissionMode>,
    pub desk: Desk,
    pub interrupted: CancellationToken,
    /// Fires once the last turn's end is stored.
    pub ended: CancellationToken,
    claim: Claim,
    /// Every message, with all that the client has been told has streamed.
    history: RefCell<Rc<Vec<Message>>>,
    status: RefCell<Status>,
}

impl Run {
    /// Claims the session, and settles a turn that its last owner left open by dying.
    pub fn claim(core: &Rc<Core>, session: &SessionId) -> Result<Self, Failure> {
        let store = Rc::clone(core.store()?);
        let claim = store.claim(session)?;
        let head = store.head(session)?;

        // Another process may have written since the client attached.
        let seen = core.attached.borrow().get(session).copied();
        if let Some(seen) = seen.filter(|seen| *seen < head.seq) {
            for record in store.records_after(session, seen)? {
                core.publish(session, SessionEvent::Recorded(record));
            }
        }

        let run = Self {
            history: RefCell::new(store.snapshot(session, None)?.page.messages.into()),
            core: Rc::clone(core),
            store,
            session: session.clone(),
            directory: head.info.directory,
            mode: Cell::default(),
            desk: Desk::default(),
            interrupted: CancellationToken::new(),
            ended: CancellationToken::new(),
            claim,
            status: RefCell::default(),
        };
        if let Some(turn) = head.open_turn {
            run.end_turn(turn, Outcome::Crashed)?;
        }
        Ok(run)
    }

    /// Free to take and safe to hold across an `await`: a change made meanwhile copies the list.
    pub fn history(&self) -> Rc<Vec<Message>> {
        Rc::clone(&self.history.borrow())
    }

    fn history_mut(&self) -> RefMut<'_, Vec<Message>> {
        RefMut::map(self.history.borrow_mut(), Rc::make_mut)
    }

    /// Stores a change, then tells of it.
    pub fn record(&self, change: Change) -> Result<Seq, StoreError> {
        let record = self.store.append(&self.claim, change)?;
        let seq = record.seq;
        record.effect().apply(&mut self.history_mut());
        self.publish(SessionEvent::Recorded(record));
        Ok(seq)
    }

    /// Tells of live text without storing it.
    pub fn grow(&self, id: PartId, text: String) {
        if let Some(part) = id.find_mut(&mut self.history_mut()) {
            part.grow(&text);
        }
        self.publish(SessionEvent::Delta { id, text });
    }

    pub fn save_partial(&self, id: PartId) -> Result<(), StoreError> {
        match id.find_mut(&mut self.history_mut()) {
            Some(part) => self.store.save_partial(&self.claim, id, part),
            None => Ok(()),
        }
    }

    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub fn set_status(&self, status: Status) {
        if self.status.replace(status.clone()) != status {
            self.publish(SessionEvent::Status(status));
        }
    }

    pub fn publish(&self, event: SessionEvent) {
        self.core.publish(&self.session, event);
    }

    pub fn interrupt(&self) {
        self.interrupted.cancel();
    }

    /// Ends a turn, however far it got: a step that was streaming keeps what had arrived, and
    /// every call gets a result. So the history is whole between any two turns.
    pub fn end_turn(&self, turn: TurnId, outcome: Outcome) -> Result<(), StoreError> {
        let mut changes = Vec::new();
        for message in self.history().iter().rev().take_while(|message| message.turn == turn) {
            changes.extend(loose_ends(message));
        }
        changes.push(Change::TurnEnded { turn, outcome });
        changes.into_iter().try_for_each(|change| self.record(change).map(drop))
    }
}

fn loose_ends(message: &Message) -> Vec<Change> {
    let id = |index| PartId { message: message.id, index };
    let mut changes = Vec::new();
    if let Role::Assistant { result: None, .. } = message.role {
        let parts = message.parts.iter().cloned().enumerate();
        changes.extend(parts.map(|(index, part)| Change::PartClosed { id: id(index), part }));
        let result = StepResult { finish: Finish::Aborted, usage: Usage::default(), cost: None };
        changes.push(Change::StepFinished { message: message.id, result });
    }
    for (index, call) in message.calls() {
        let result = match call.status {
            ToolStatus::Pending => {
                ToolResult::new("The turn ended before this call ran.", "not run")
            }
            ToolStatus::Running => {
                let output = &call.result.output;
                let text = format!("{output}\nThis call was cut off; its effect is unknown.");
                ToolResult::new(text.trim_start(), "cut off")
            }
            ToolStatus::Completed | ToolStatus::Error => continue,
        };
        changes.push(Change::ToolFinished { id: id(index), status: ToolStatus::Error, result });
    }
    changes
}

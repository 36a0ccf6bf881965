//! A session while this engine holds its claim: the one door through which it changes.

use std::cell::{Cell, RefCell, RefMut};
use std::path::PathBuf;
use std::rc::Rc;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::approvals::Desk;
use super::subagent::Parent;
use super::work::Stop;
use super::{Core, inbox, recovery, side, window};
use crate::protocol::{
    Change, Effect, Failure, Fork, Level, Message, MessageId, Outcome, PartId, PermissionMode, Seq,
    SessionEvent, SessionId, Status, TurnId,
};
use crate::store::{Claim, Store, StoreError};

pub(super) struct Run {
    pub core: Rc<Core>,
    pub store: Rc<Store>,
    pub session: SessionId,
    pub directory: PathBuf,
    pub parent: Option<Parent>,
    pub desk: Desk,
    /// Fires once the last of its work is stored.
    pub ended: CancellationToken,
    /// Starts as the turn's, and follows the user's changes while it runs.
    mode: Cell<PermissionMode>,
    /// Wakes every call that waits for approval: an answer, a rule or a mode may settle it.
    changed: Notify,
    halt: Cell<Option<Halt>>,
    halted: RefCell<CancellationToken>,
    claim: Claim,
    open_turn: Cell<Option<TurnId>>,
    fork: RefCell<Option<Fork>>,
    /// What the model is shown, with all that clients have been told has streamed.
    history: RefCell<Rc<Vec<Message>>>,
    /// The last change that rewrote the history, after which older token counts do not hold.
    reshaped: Cell<Seq>,
    status: RefCell<Status>,
}

/// Why work is stopped from outside. Of two, the later here prevails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Halt {
    /// To make way for a queued input.
    Preempt,
    /// The engine is shutting down, and the turn stays open.
    Suspend,
    Stop,
}

impl Run {
    /// Claims the session, and ties up what its last owner left loose by dying.
    pub fn claim(
        core: &Rc<Core>,
        session: &SessionId,
        parent: Option<Parent>,
    ) -> Result<Rc<Self>, Failure> {
        let store = Rc::clone(core.store()?);
        let claim = store.claim(session)?;
        let head = store.head(session)?;
        let (history, reshaped) = window::load(core, &store, session)?;
        core.clients.bring_up(&store, session, head.seq)?;
        let halted = parent.as_ref().map(|parent| parent.run.halted().child_token());
        let run = Self {
            core: Rc::clone(core),
            store,
            session: session.clone(),
            directory: head.info.directory,
            parent,
            desk: Desk::default(),
            ended: CancellationToken::new(),
            mode: Cell::default(),
            changed: Notify::new(),
            halt: Cell::default(),
            halted: RefCell::new(halted.unwrap_or_default()),
            claim,
            open_turn: Cell::new(head.info.open_turn),
            fork: RefCell::new(head.info.fork),
            history: RefCell::new(history.into()),
            reshaped: Cell::new(reshaped),
            status: RefCell::default(),
        };
        if run.open_turn().is_some() {
            recovery::settle(&run)?;
        }
        Ok(Rc::new(run))
    }

    /// The user's own session, whose mode, output folder and jobs a subagent shares.
    pub fn root(&self) -> &Self {
        self.parent.as_ref().map_or(self, |parent| &parent.run)
    }

    pub fn mode(&self) -> PermissionMode {
        self.root().mode.get()
    }

    pub fn set_mode(&self, mode: PermissionMode) {
        self.root().mode.set(mode);
        self.changed().notify_waiters();
    }

    pub fn changed(&self) -> &Notify {
        &self.root().changed
    }

    pub fn open_turn(&self) -> Option<TurnId> {
        self.open_turn.get()
    }

    pub fn is_side(&self) -> bool {
        self.fork.borrow().as_ref().is_some_and(|fork| fork.side)
    }

    /// The turn that a note would belong to.
    pub fn latest_turn(&self) -> TurnId {
        self.open_turn().or(self.history().last().map(|it| it.turn)).unwrap_or_default()
    }

    /// Free to take and safe to hold across an `await`: a change made meanwhile copies the list.
    pub fn history(&self) -> Rc<Vec<Message>> {
        Rc::clone(&self.history.borrow())
    }

    fn history_mut(&self) -> RefMut<'_, Vec<Message>> {
        RefMut::map(self.history.borrow_mut(), Rc::make_mut)
    }

    pub fn reshaped(&self) -> MessageId {
        MessageId(self.reshaped.get().0)
    }

    /// Stores a change, then tells of it.
    pub fn record(&self, change: Change) -> Result<Seq, StoreError> {
        let record = self.store.append(&self.claim, change)?;
        let seq = record.seq;
        match record.change {
            Change::TurnStarted { .. } | Change::ShellStarted { .. } => {
                self.open_turn.set(Some(TurnId(seq.0)));
            }
            Change::TurnEnded { .. } | Change::Cleared { .. } => self.open_turn.set(None),
            Change::Promoted => drop(self.fork.replace(self.store.head(&self.session)?.info.fork)),
            _ => {}
        }
        let reshapes = window::is_reshaped_by(&record.change);
        match record.effect() {
            Effect::None => {}
            Effect::AddMessage(mut message) => {
                window::load_images(&self.core, &self.session, &mut message);
                self.fork.borrow().iter().for_each(|fork| side::instruct(fork, seq, &mut message));
                self.history_mut().push(message);
            }
            effect => effect.apply(&mut self.history_mut()),
        }
        let standing = inbox::standing_after(self, &record.change);
        self.publish(SessionEvent::Recorded(record));
        standing.into_iter().for_each(|standing| inbox::follow(self, standing));
        if reshapes {
            let (history, reshaped) = window::load(&self.core, &self.store, &self.session)?;
            self.history.replace(history.into());
            self.reshaped.set(reshaped);
        }
        Ok(seq)
    }

    pub fn note(&self, level: Level, text: impl Into<String>) -> Result<(), StoreError> {
        let (turn, text) = (self.latest_turn(), text.into());
        self.record(Change::NoteAdded { turn, level, text }).map(drop)
    }

    /// Tells of live text without storing it.
    pub fn grow(&self, id: PartId, text: String) {
        if let Some(part) = id.find_mut(&mut self.history_mut()) {
            part.grow(&text);
        }
        self.publish(SessionEvent::Delta { id, text });
    }

    pub fn save_partial(&self, id: PartId) -> Result<(), StoreError> {
        match id.find(&self.history()) {
            Some(part) => self.store.save_partial(&self.claim, id, part),
            None => Ok(()),
        }
    }

    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub fn set_status(&self, status: Status) {
        let before = self.status.replace(status.clone());
        if before == status {
            return;
        }
        // A client that has left a subagent must still hear that it has ended.
        match self.parent.is_none() || status == Status::Idle {
            true => self.core.clients.announce(&self.session, SessionEvent::Status(status)),
            false => self.publish(SessionEvent::Status(status)),
        }
        inbox::follow_status(self, &before);
    }

    pub fn publish(&self, event: SessionEvent) {
        self.core.clients.publish(&self.session, event);
    }

    /// Makes the work in hand end soon, with that of its subagents.
    pub fn halt(&self, halt: Halt) {
        // Commands get a moment to end, and a crash within it must not bring the turn back.
        if let Some(turn) = self.open_turn().filter(|_| halt != Halt::Suspend)
            && let Err(error) = self.record(Change::TurnStopping { turn })
        {
            tracing::warn!(session = %self.session, %error, "a stop could not be stored");
        }
        self.halt.set(self.halt.get().max(Some(halt)));
        self.halted().cancel();
    }

    pub fn halted(&self) -> CancellationToken {
        self.halted.borrow().clone()
    }

    /// Gives `work` up if the run is halted first.
    pub async fn unless_halted<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        self.halted().run_until_cancelled(work).await.ok_or(Stop::Halted)
    }

    pub fn halted_by(&self) -> Option<Halt> {
        self.halt.get().or(self.root().halt.get())
    }

    /// Lets the next piece of work start.
    pub fn rearm(&self) {
        self.halt.set(None);
        self.halted.take();
    }

    /// Ends the open turn, however far it got, so that the history is whole between any two.
    pub fn end_turn(&self, outcome: Outcome) -> Result<(), StoreError> {
        let Some(turn) = self.open_turn() else { return Ok(()) };
        recovery::settle(self)?;
        self.record(Change::TurnEnded { turn, outcome }).map(drop)
    }
}

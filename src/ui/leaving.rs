//! Parting from the engine: by quitting, by detaching, or because it has gone.

use std::collections::HashSet;

use anyhow::ensure;

use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use super::thread::Thread;
use super::{Effect, Ui};
use crate::protocol::{Level, SessionEvent, SessionId, SessionRequest};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("app.detach", "Quit, and let the agents go on working", |ui, call| {
        ui.depart(Effect::Detach, call.bang)
    })
    .ex(&["detach"])
    .slash(&["detach"])];

#[derive(Default)]
pub(super) struct Ties {
    /// The sessions whose tabs have been closed. Their turns are still this interface's.
    pub closed: HashSet<SessionId>,
    /// While there is no engine: the turns that were running when it went.
    cut_off: Vec<SessionId>,
}

impl Ui {
    /// Quits, but first asks what is to become of running turns. `force` stops them, and drops the
    /// changes of files.
    pub(super) fn leave(&mut self, force: bool) -> Outcome {
        // A child's turns end with it, but a server goes on.
        if force && self.remote.is_some() {
            self.interrupt_own_turns();
        }
        let (title, them) = match self.own_turns().len() {
            count if count == 0 || force || self.script.unattended => {
                return self.depart(Effect::Quit, force);
            }
            1 => ("A turn is running".to_owned(), "it"),
            count => (format!("{count} turns are running"), "them"),
        };
        self.ensure_saved(|_| true, "qa")?;
        let picker = Picker::new(title, |ui, item| match &*item.value {
            "detach" => ui.depart(Effect::Detach, false),
            _ => ui.stop_and_quit(),
        });
        self.open_picker(picker.with_items(vec![
            Item::new("detach", format!("Detach, and let {them} go on")),
            Item::new("stop", format!("Stop {them} and quit")),
        ]));
        Ok(())
    }

    /// Also those turns that another engine runs, or that wait for a usage limit.
    pub(super) fn stop_and_quit(&mut self) -> Outcome {
        self.ensure_nothing_is_lost(false, "qa")?;
        self.interrupt_own_turns();
        self.depart(Effect::Quit, false)
    }

    fn interrupt_own_turns(&mut self) {
        for session in self.own_turns() {
            self.tell(SessionRequest::Interrupt { session });
        }
    }

    /// The running sessions that this interface has had open.
    pub(super) fn own_turns(&self) -> Vec<SessionId> {
        let is_own =
            |id: &&SessionId| self.ties.closed.contains(id) || self.tab_of(Some(id)).is_some();
        self.activity.iter().map(|(session, _)| session).filter(is_own).cloned().collect()
    }

    fn depart(&mut self, effect: Effect, force: bool) -> Outcome {
        self.ensure_nothing_is_lost(force, if effect == Effect::Quit { "qa" } else { "detach" })?;
        self.forget_kept(|_| true);
        self.effect(effect)
    }

    fn ensure_nothing_is_lost(&mut self, force: bool, command: &str) -> Outcome {
        self.ensure_saved(|_| !force, command)?;
        self.save_draft();
        ensure!(
            force || self.memory.flush(),
            "a draft cannot be saved; is the disk full? :{command}! drops it"
        );
        Ok(())
    }

    pub(super) fn lose_engine(&mut self, cause: &str) {
        self.notify(Level::Error, format!("{cause}. Your draft is kept."));
        let running = self.own_turns();
        self.ties.cut_off.extend(running);
        self.activity = Default::default();
        for session in self.attached() {
            if let Some(thread) = self.thread_of(&session) {
                (thread.approvals, thread.questions, thread.seen) = Default::default();
            }
        }
    }

    /// The engine knows nothing of this interface, whether it is the same one or another.
    pub(super) fn regain_engine(&mut self) {
        self.notify(Level::Info, "An engine is connected again.");
        for session in self.attached() {
            self.session_event(session, SessionEvent::Lagged);
        }
        std::mem::take(&mut self.ties.cut_off).into_iter().for_each(|session| self.resume(session));
        self.load_inbox();
        self.reattach_terminals();
        if self.models.chosen.is_none() {
            self.settle_model(self.thread.settings.clone().as_ref());
        }
    }

    /// Takes over a turn whose engine, another vireo's, has gone.
    pub(super) fn adopt_orphan(&mut self, session: SessionId) {
        self.notify(Level::Warning, "The vireo that ran this session has stopped.");
        self.resume(session);
    }

    fn attached(&self) -> Vec<SessionId> {
        self.threads().flat_map(Thread::family).filter_map(Thread::id).cloned().collect()
    }

    fn resume(&mut self, session: SessionId) {
        self.tell(SessionRequest::Resume { session, mode: self.permission_mode });
    }
}

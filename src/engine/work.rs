//! Keeps a claimed session going in the background: one piece of work, then its queue.

use std::rc::Rc;

use tokio::task;

use super::extension::Hooks;
use super::means::Means;
use super::run::{Halt, Run};
use super::turn::{self, Turn};
use super::{calls, compaction, queue, recovery};
use crate::protocol::{Level, Outcome, SessionEvent, Status, TurnSettings};
use crate::store::StoreError;

/// Something to do, whose start is stored.
pub(super) enum Work {
    /// With its means, if they have only just been checked.
    Turn(Turn, Option<Box<Means>>),
    /// The user's own command, in the last message.
    Shell,
    Compact {
        settings: TurnSettings,
        focus: Option<String>,
    },
}

/// Why work did not complete.
pub(super) enum Stop {
    Halted,
    Failed(String),
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Work {
    fn status(&self) -> Status {
        match self {
            Self::Turn(Turn { limited_until: Some(until), .. }, _) => {
                Status::Limited { until: *until }
            }
            Self::Turn(..) | Self::Shell => Status::Working,
            Self::Compact { .. } => Status::Compacting,
        }
    }
}

/// Gives up the claim at the end.
pub(super) fn drive(run: Rc<Run>, work: Work) {
    run.core.runs.borrow_mut().insert(run.session.clone(), Rc::clone(&run));
    run.set_status(work.status());
    let (core, session) = (Rc::clone(&run.core), run.session.clone());
    let working = task::spawn_local(async move {
        let result = work_through(&run, work).await;
        finish(&run, result.err().map(|error| error.to_string()));
    });
    // Even a panic leaves a session that can go on.
    task::spawn_local(async move {
        if let Err(panic) = working.await
            && let Some(run) = core.run(&session)
        {
            finish(&run, Some(format!("vireo failed: {panic}")));
        }
    });
}

fn finish(run: &Run, error: Option<String>) {
    if let Some(error) = error {
        tracing::error!(session = %run.session, error, "a turn could not be ended");
        run.core.clients.announce(&run.session, SessionEvent::Broken { error });
    }
    run.core.runs.borrow_mut().remove(&run.session);
    run.set_status(Status::Idle);
    run.ended.cancel();
}

/// Work that does not complete leaves the rest of the queue waiting for the user.
async fn work_through(run: &Run, mut work: Work) -> Result<(), StoreError> {
    loop {
        let mut answered = None;
        let result = match work {
            Work::Turn(turn, means) => turn::answer(run, answered.insert(turn), means).await,
            Work::Shell => calls::run_users_command(run).await,
            Work::Compact { settings, focus } => {
                compaction::by_command(run, &settings, focus.as_deref()).await
            }
        };
        let (halt, completed) = (run.halted_by(), result.is_ok());
        let outcome = match result {
            Ok(()) => Outcome::Completed,
            Err(Stop::Halted) if halt == Some(Halt::Suspend) => return recovery::suspend(run),
            Err(Stop::Halted) => Outcome::Interrupted,
            Err(Stop::Failed(error)) => Outcome::Failed { error },
        };
        tracing::info!(session = %run.session, ?outcome, "work ended");
        match (run.open_turn(), outcome.clone()) {
            (None, Outcome::Failed { error }) => run.note(Level::Error, error)?,
            (_, outcome) => run.end_turn(outcome)?,
        }
        answered.iter().for_each(|turn| Hooks { run, turn }.close_turn(&outcome));
        if !halt.map_or(completed, |halt| halt == Halt::Preempt) {
            return Ok(());
        }
        run.rearm();
        let Some(turn) = queue::begin_next(run)? else { return Ok(()) };
        work = Work::Turn(turn, None);
        run.set_status(work.status());
    }
}

//! Makes whole what a crash, a shutdown or a stop left unfinished, and decides what goes on.
//!
//! No call is ever run again: one that was cut off gets a result that says so, and the model
//! decides what to do about it.

use std::rc::Rc;

use super::run::Run;
use super::turn::Turn;
use super::work::{self, Work};
use super::{Core, means};
use crate::protocol::{
    Change, Failure, FailureCode, Finish, Message, Outcome, PartId, PermissionMode, Record, Role,
    Seq, SessionId, Setback, StepResult, Timestamp, ToolResult, ToolStatus, TurnId,
};
use crate::store::{Mark, StoreError};

/// In all. A turn that takes its engine down must not do so at every start.
const MOST_ATTEMPTS: usize = 2;

/// What has befallen an open turn.
#[derive(Default)]
struct Fate {
    restarts: usize,
    stopped: bool,
    limited_until: Option<Timestamp>,
}

pub(super) fn resume(
    core: &Rc<Core>,
    session: &SessionId,
    mode: PermissionMode,
) -> Result<(), Failure> {
    let info = core.store()?.head(session)?.info;
    if info.open_turn.is_none() || core.run(session).is_some() {
        return Ok(());
    }
    let run = match Run::claim(core, session, None) {
        Err(failure) if failure.code == FailureCode::SessionBusy => return Ok(()),
        claimed => claimed?,
    };
    let Some(id) = run.open_turn() else { return Ok(()) };
    let fate = Fate::of(&run, id)?;
    let skip = |reason: &str| Ok(run.end_turn(Outcome::Abandoned { reason: reason.into() })?);
    let mut turn = match run.store.latest(session, Mark::Turn)? {
        _ if info.parent.is_some() => return Ok(abandon_subagent(&run)?),
        _ if fate.stopped => return skip("Not resumed: you had stopped this turn."),
        Some(Record { seq, change: Change::TurnStarted { input, .. }, .. }) if seq.0 == id.0 => {
            Turn::new(id, &input)
        }
        _ => return skip("Not run again: vireo stopped before this command finished."),
    };
    match fate.limited_until {
        Some(until) if until > Timestamp::now() && !core.setup.config.waits_for_reset() => {
            return skip("Not resumed: the usage limit still holds, and `wait_for_reset` is off.");
        }
        None if fate.restarts + 1 >= MOST_ATTEMPTS => {
            return skip(
                "Not resumed: vireo has stopped twice in this turn. Send a message to go on.",
            );
        }
        _ => {}
    }
    // The turn stays open, to be resumed once its key or agent is back.
    means::check(&run, &turn.settings)?;
    turn.limited_until = fate.limited_until;
    if turn.limited_until.is_none() {
        run.record(Change::TurnResumed { turn: id, after: Setback::Restart })?;
    }
    run.set_mode(mode.min(turn.settings.permission_mode));
    work::drive(run, Work::Turn(turn, None));
    Ok(())
}

impl Fate {
    fn of(run: &Run, turn: TurnId) -> Result<Self, StoreError> {
        let mut fate = Self::default();
        for record in run.store.marked(&run.session, Mark::Fate, Seq(turn.0))? {
            match record.change {
                Change::TurnLimited { until, .. } => fate.limited_until = Some(until),
                Change::TurnResumed { after: Setback::Limit, .. } => fate.limited_until = None,
                Change::TurnResumed { after: Setback::Restart, .. } => fate.restarts += 1,
                _ => fate.stopped = true,
            }
        }
        Ok(fate)
    }
}

/// Leaves the turn open, for the next engine. A subagent's has no use without its call.
pub(super) fn suspend(run: &Run) -> Result<(), StoreError> {
    if run.parent.is_some() { abandon_subagent(run) } else { settle(run) }
}

fn abandon_subagent(run: &Run) -> Result<(), StoreError> {
    let reason = "Not resumed: vireo stopped before this subagent finished.";
    run.end_turn(Outcome::Abandoned { reason: reason.into() })
}

/// A step that was streaming keeps what had arrived, and every call gets a result.
pub(super) fn settle(run: &Run) -> Result<(), StoreError> {
    let changes: Vec<_> = run.history().iter().flat_map(loose_ends).collect();
    for change in changes {
        if let Change::ToolFinished { result: ToolResult { child: Some(child), .. }, .. } = &change
        {
            // A child that cannot be claimed is settled when it is next opened.
            if let Ok(child) = Run::claim(&run.core, child, None) {
                abandon_subagent(&child)?;
            }
        }
        run.record(change)?;
    }
    Ok(())
}

fn loose_ends(message: &Message) -> Vec<Change> {
    let id = |index| PartId { message: message.id, index };
    let mut changes = Vec::new();
    if let Role::Assistant { result: None, .. } = message.role {
        let parts = message.parts.iter().cloned().enumerate();
        changes.extend(parts.map(|(index, part)| Change::PartClosed { id: id(index), part }));
        let result = StepResult { finish: Finish::Aborted, ..StepResult::default() };
        changes.push(Change::StepFinished { message: message.id, result });
    }
    for (index, call) in message.calls() {
        let result = match call.status {
            ToolStatus::Pending => {
                ToolResult::new("The turn ended before this call ran.", "not run")
            }
            ToolStatus::Running => {
                let ToolResult { output, child, .. } = &call.result;
                let text = format!("{output}\nThis call was cut off; its effect is unknown.");
                ToolResult { child: child.clone(), ..ToolResult::new(text.trim_start(), "cut off") }
            }
            ToolStatus::Completed | ToolStatus::Error => continue,
        };
        changes.push(Change::ToolFinished { id: id(index), status: ToolStatus::Error, result });
    }
    changes
}

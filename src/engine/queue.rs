//! Takes inputs in: one starts a turn, or waits in the queue, or joins or ends the running turn.

use std::rc::Rc;

use super::run::{Halt, Run};
use super::turn::{self, Turn};
use super::work::{self, Work};
use super::{input, undo};
use crate::protocol::{Change, Delivery, Failure, Input, InputId, PermissionMode, Status, TurnId};
use crate::store::{Mark, StoreError};

pub(super) fn send(run: Rc<Run>, input: Input) -> Result<(), Failure> {
    undo::refuse_cut_off(&run)?;
    let (mut input, means) = input::admit(&run, input)?;
    if run.status() == Status::Idle {
        run.set_mode(input.settings.permission_mode);
        let turn = turn::begin(&run, input, None)?;
        work::drive(run, Work::Turn(turn, means));
        return Ok(());
    }
    if is_only_limited(&run) {
        input.delivery = Delivery::Now;
    }
    let (delivery, mode) = (input.delivery, input.settings.permission_mode);
    run.record(Change::InputQueued { input })?;
    // A command or a compaction has no mode for the queue to go on in.
    if !is_answering(&run)? {
        run.set_mode(mode);
    }
    hasten(&run, delivery);
    Ok(())
}

fn hasten(run: &Run, delivery: Delivery) {
    match delivery {
        Delivery::Now => run.halt(Halt::Preempt),
        // Another agent takes no steps at which the queue would be looked at.
        Delivery::Steer => run.changed().notify_waiters(),
        Delivery::Queue => {}
    }
}

/// Whether it waits for a usage limit, with no subagent that is still at work.
fn is_only_limited(run: &Run) -> bool {
    let runs = run.core.runs.borrow();
    let mut family = runs.values().filter(|other| other.root().session == run.session);
    family.all(|member| matches!(member.status(), Status::Limited { .. }))
}

fn is_answering(run: &Run) -> Result<bool, StoreError> {
    let last = run.store.latest_seq(&run.session, Mark::Turn)?;
    Ok(run.open_turn() == Some(TurnId(last.0)))
}

pub(super) fn start(run: Rc<Run>, mode: PermissionMode) -> Result<(), Failure> {
    undo::refuse_cut_off(&run)?;
    if run.status() == Status::Idle {
        run.set_mode(mode);
        if let Some(turn) = begin_next(&run)? {
            work::drive(run, Work::Turn(turn, None));
        }
    }
    Ok(())
}

pub(super) fn replace(run: &Run, id: InputId, input: Input) -> Result<(), Failure> {
    let delivery = find(run, id)?.delivery;
    let input = Input { delivery, ..input::admit(run, input)?.0 };
    Ok(run.record(Change::InputEdited { id, input }).map(drop)?)
}

pub(super) fn deliver(
    run: Rc<Run>,
    id: InputId,
    delivery: Delivery,
    mode: PermissionMode,
) -> Result<(), Failure> {
    undo::refuse_cut_off(&run)?;
    let mut input = Input { delivery, ..find(&run, id)? };
    if run.status() == Status::Idle && delivery != Delivery::Queue {
        run.set_mode(mode);
        input.settings.permission_mode = mode;
        let turn = turn::begin(&run, input, Some(id))?;
        work::drive(run, Work::Turn(turn, None));
        return Ok(());
    }
    run.record(Change::InputEdited { id, input })?;
    hasten(&run, delivery);
    Ok(())
}

pub(super) fn remove(run: &Run, id: InputId) -> Result<(), Failure> {
    find(run, id)?;
    Ok(run.record(Change::InputRemoved { input: id }).map(drop)?)
}

fn find(run: &Run, id: InputId) -> Result<Input, Failure> {
    let found = run.store.queue(&run.session)?.into_iter().find(|it| it.0 == id);
    found.map(|it| it.1).ok_or_else(|| Failure::invalid("that message has already left the queue"))
}

/// Begins the input that is to go now, or else the oldest, under today's permission mode rather
/// than the one it was typed in.
pub(super) fn begin_next(run: &Run) -> Result<Option<Turn>, StoreError> {
    let queue = run.store.queue(&run.session)?;
    let next = queue.into_iter().min_by_key(|(_, input)| input.delivery != Delivery::Now);
    let Some((id, mut input)) = next else { return Ok(None) };
    input.settings.permission_mode = run.mode();
    turn::begin(run, input, Some(id)).map(Some)
}

/// Makes the inputs that steer part of `turn`, and says whether there was any.
pub(super) fn join_steering(run: &Run, turn: TurnId) -> Result<bool, StoreError> {
    let mut queue = run.store.queue(&run.session)?;
    // A command with an agent or a model of its own needs a turn of its own.
    let can_join = |input: &Input| turn::settings_of(input) == input.settings;
    queue.retain(|(_, it)| {
        it.delivery == Delivery::Steer && can_join(it) && run.halted_by().is_none()
    });
    let any = !queue.is_empty();
    for (queued, Input { parts, .. }) in queue {
        run.record(Change::InputJoined { turn, queued, parts })?;
    }
    Ok(any)
}

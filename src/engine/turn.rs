//! The life of a turn: steps and tool calls until the model has no more to ask for.

use std::rc::Rc;

use tokio::task;

use super::calls::Workbench;
use super::run::Run;
use super::{Core, step, system_prompt};
use crate::protocol::{
    Change, Failure, FailureCode, Finish, Input, InputId, Level, Message, Outcome, Part, Role,
    SessionEvent, Status, ToolCall, ToolStatus, TurnId, TurnSettings,
};
use crate::provider::Model;
use crate::store::StoreError;
use crate::tool::Toolbox;

const TITLE_CHARS: usize = 72;
const MOST_REPEATS: usize = 5;

/// A turn whose input is stored.
pub(super) struct Turn {
    pub id: TurnId,
    pub settings: TurnSettings,
}

/// The model and tools that a turn's settings name.
pub(super) struct Means {
    pub model: Model,
    pub toolbox: Toolbox,
}

/// Why a turn did not complete.
pub(super) enum Stop {
    Interrupted,
    Failed(String),
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Means {
    pub fn new(core: &Core, settings: &TurnSettings) -> Result<Self, Failure> {
        let model = core.providers.model(&settings.model);
        let toolbox = Toolbox::new(settings.tools.as_deref());
        Ok(Self {
            model: model.map_err(|error| Failure::new(FailureCode::Provider, error))?,
            toolbox: toolbox.map_err(|error| Failure::new(FailureCode::InvalidRequest, error))?,
        })
    }
}

pub(super) fn begin(run: &Run, input: Input, queued: Option<InputId>) -> Result<Turn, StoreError> {
    if run.history().is_empty() {
        run.record(Change::TitleSet { title: title(&input) })?;
    }
    let settings = input.settings.clone();
    let seq = run.record(Change::TurnStarted { input, queued })?;
    Ok(Turn { id: TurnId(seq.0), settings })
}

/// Begins the first input in the queue, under today's permission mode rather than the one it was
/// typed in.
pub(super) fn begin_queued(run: &Run) -> Result<Option<Turn>, StoreError> {
    let Some((id, mut input)) = run.store.queue(&run.session)?.into_iter().next() else {
        return Ok(None);
    };
    input.settings.permission_mode = run.mode.get();
    begin(run, input, Some(id)).map(Some)
}

/// Runs `turn` and then the queue in the background, and gives up the claim at the end.
pub(super) fn drive(run: Run, turn: Turn) {
    let run = Rc::new(run);
    run.core.runs.borrow_mut().insert(run.session.clone(), Rc::clone(&run));
    run.set_status(Status::Working);
    task::spawn_local(async move {
        // A task of its own, so that even a panic in it leaves a session that can go on.
        let error = match task::spawn_local(work_through(Rc::clone(&run), turn)).await {
            Ok(result) => result.err().map(|error| error.to_string()),
            Err(panic) => Some(format!("vireo failed: {panic}")),
        };
        if let Some(error) = error {
            tracing::error!(session = %run.session, error, "a turn could not be ended");
            run.publish(SessionEvent::Broken { error });
        }
        run.core.runs.borrow_mut().remove(&run.session);
        run.set_status(Status::Idle);
        run.ended.cancel();
    });
}

/// A turn that does not complete leaves the rest of the queue waiting for the user.
async fn work_through(run: Rc<Run>, first: Turn) -> Result<(), StoreError> {
    let mut next = Some(first);
    while let Some(turn) = next {
        let outcome = match answer(&run, &turn).await {
            Ok(()) => Outcome::Completed,
            Err(Stop::Interrupted) => Outcome::Interrupted,
            Err(Stop::Failed(error)) => Outcome::Failed { error },
        };
        tracing::info!(session = %run.session, ?outcome, "turn ended");
        let go_on = outcome == Outcome::Completed && !run.interrupted.is_cancelled();
        run.end_turn(turn.id, outcome)?;
        next = if go_on { begin_queued(&run)? } else { None };
    }
    Ok(())
}

async fn answer(run: &Run, turn: &Turn) -> Result<(), Stop> {
    let means = Means::new(&run.core, &turn.settings)?;
    let bench = Workbench::new(run, &turn.settings, &means.toolbox);
    let system = system_prompt::build(run, &*bench.gate.policy()?);
    for text in system.warnings {
        run.record(Change::NoteAdded { turn: turn.id, level: Level::Warning, text })?;
    }
    let failed = |why: &str| Err(Stop::Failed(why.to_owned()));
    loop {
        let (message, finish) = step::take(run, turn, &means, &system.text).await?;
        if finish == Finish::Refusal {
            return failed("The model declined to go on.");
        }
        // Servers misreport why they stopped, so the calls themselves decide.
        let made_calls = bench.run_calls(message).await?;
        let history = run.history();
        let is_step = |it: &&Message| matches!(it.role, Role::Assistant { .. });
        let mut steps = history.iter().rev().take_while(|it| it.turn == turn.id).filter(is_step);
        match (made_calls, finish) {
            (true, _) if is_stuck(steps.clone()) => {
                return failed(&format!("The same calls failed {MOST_REPEATS} times in a row."));
            }
            (true, _) => {}
            (false, Finish::Length) => {
                return failed(
                    "The reply was cut off at the model's output limit; ask it to continue.",
                );
            }
            (false, _)
                if steps.all(|it| it.text().trim().is_empty() && it.calls().next().is_none()) =>
            {
                return failed("The model gave an empty reply.");
            }
            (false, _) => return Ok(()),
        }
    }
}

/// Whether the latest `steps`, newest first, all made the same calls and got the same errors.
/// Left alone, such a loop runs up a bill without end.
fn is_stuck<'h>(steps: impl Iterator<Item = &'h Message>) -> bool {
    let failures = |step: &'h Message| -> Option<Vec<_>> {
        let failure = |(_, it): (_, &'h ToolCall)| {
            (it.status == ToolStatus::Error).then_some((&it.name, &it.arguments, &it.result.output))
        };
        step.calls().map(failure).collect()
    };
    let latest: Vec<_> = steps.take(MOST_REPEATS).map_while(failures).collect();
    latest.len() == MOST_REPEATS && latest.iter().all(|failures| *failures == latest[0])
}

/// The first line that says anything.
fn title(input: &Input) -> String {
    let mut lines = input.parts.iter().flat_map(|part| match part {
        Part::Text(prose) | Part::Reasoning(prose) => prose.text.lines(),
        Part::Attachment { name, .. } => name.lines(),
        Part::Tool(_) => "".lines(),
    });
    let line = lines.find(|line| !line.trim().is_empty()).unwrap_or("Untitled").trim();
    let mut title: String = line.chars().take(TITLE_CHARS).collect();
    if title.len() < line.len() {
        title.push('…');
    }
    title.replace(char::is_control, " ")
}

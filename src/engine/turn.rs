//! The life of a turn: steps and tool calls until the model has no more to ask for.

use std::ops::ControlFlow;
use std::rc::Rc;

use super::calls::Workbench;
use super::extension::Hooks;
use super::means::Means;
use super::run::Run;
use super::step::{self, Steps};
use super::work::Stop;
use super::{backend, mcp, queue, title};
use crate::library::Schema;
use crate::protocol::{
    Change, Finish, Input, InputId, Message, Outcome, Part, Role, Timestamp, ToolCall, ToolStatus,
    TurnId, TurnSettings,
};
use crate::store::{Mark, StoreError};

const MOST_REPEATS: usize = 5;
/// How often a reply that does not fit the turn's schema is asked for again.
const MOST_CORRECTIONS: usize = 2;

/// A turn whose input is stored.
pub(super) struct Turn {
    pub id: TurnId,
    pub settings: TurnSettings,
    /// It is taken up again while it waits for a usage limit.
    pub limited_until: Option<Timestamp>,
}

impl Turn {
    pub fn new(id: TurnId, input: &Input) -> Self {
        Self { id, settings: settings_of(input), limited_until: None }
    }
}

/// The input's own settings, as its slash command amends them.
pub(super) fn settings_of(input: &Input) -> TurnSettings {
    let mut settings = input.settings.clone();
    for part in &input.parts {
        if let Part::Command { agent, model, .. } = part {
            settings.agent = agent.clone().or(settings.agent);
            model.iter().for_each(|model| settings.switch_model(model));
        }
    }
    settings
}

pub(super) fn begin(
    run: &Run,
    mut input: Input,
    queued: Option<InputId>,
) -> Result<Turn, StoreError> {
    supersede(run)?;
    let last = run.store.latest_seq(&run.session, Mark::Turn)?;
    let notes = run.store.marked(&run.session, Mark::HostNote, last)?;
    let preambles = notes.into_iter().filter_map(|record| match record.change {
        Change::HostNoted { note, .. } => Some(Part::Hidden { text: note.preamble? }),
        _ => None,
    });
    input.parts.splice(..0, preambles);
    if let Some(schema) = &input.settings.schema {
        let text = format!(
            "When you are done, reply with nothing but JSON that fits this schema:\n{schema}"
        );
        input.parts.push(Part::Hidden { text });
    }
    let is_first = last.0 == 0 && run.parent.is_none();
    let placeholder = is_first.then(|| title::provisional(run, &input)).transpose()?;
    let seq = run.record(Change::TurnStarted { input: input.clone(), queued })?;
    if let Some(placeholder) = placeholder.filter(|_| !input.settings.unattended) {
        title::improve(Rc::clone(&run.core), run.session.clone(), placeholder, &input);
    }
    Ok(Turn::new(TurnId(seq.0), &input))
}

/// Ends a turn that an earlier engine left open, since a newer one is about to start.
pub(super) fn supersede(run: &Run) -> Result<(), StoreError> {
    let reason = "vireo stopped before this turn finished, and a newer one took its place.";
    run.end_turn(Outcome::Abandoned { reason: reason.into() })
}

pub(super) async fn answer(run: &Run, turn: &Turn, means: Option<Box<Means>>) -> Result<(), Stop> {
    if turn.settings.model.backend().is_some() {
        return backend::answer(run, turn).await;
    }
    if let Some(until) = turn.limited_until {
        step::await_reset(run, turn.id, until).await?;
    }
    let has_plugin_tools = Hooks { run, turn }.open_turn().await?;
    let mut means = means.filter(|means| !means.is_provisional && !has_plugin_tools);
    loop {
        let edition = mcp::settle(run).await?;
        let means = means.take().filter(|_| edition.is_none());
        let means = means.map_or_else(|| Means::of(run, &turn.settings), |means| Ok(*means))?;
        if take_steps(run, turn, &means, edition).await?.is_break() {
            return Ok(());
        }
    }
}

/// Until the turn is answered, or else the MCP tools are no longer those of `edition`.
async fn take_steps(
    run: &Run,
    turn: &Turn,
    means: &Means,
    edition: Option<u64>,
) -> Result<ControlFlow<()>, Stop> {
    let bench = Workbench::new(run, turn, means);
    let mut steps = Steps::new(run, turn, means)?;
    let mut corrections = 0;
    // A crash may have come between the last step and the end of the turn.
    let mut answered = final_step(&run.history(), turn.id);
    loop {
        let finish = match answered.take() {
            Some(finish) => finish,
            None => {
                queue::join_steering(run, turn.id)?;
                let (message, finish) = steps.take().await?;
                // Servers misreport why they stopped, so the calls themselves decide.
                if finish != Finish::Refusal && bench.run_calls(message).await? {
                    check_progress(steps_of(&run.history(), turn.id))?;
                    if mcp::settle(run).await? != edition {
                        return Ok(ControlFlow::Continue(()));
                    }
                    continue;
                }
                finish
            }
        };
        let reply = final_reply(&run.history(), turn.id, finish)?;
        if queue::join_steering(run, turn.id)? {
            continue;
        }
        if check_output(run, turn.id, means.schema.as_ref(), &reply, &mut corrections)?.is_none() {
            return Ok(ControlFlow::Break(()));
        }
    }
}

/// Stores a reply that fits the turn's schema. Of one that does not, gives what the model is told.
pub(super) fn check_output(
    run: &Run,
    turn: TurnId,
    schema: Option<&Schema>,
    reply: &str,
    corrections: &mut usize,
) -> Result<Option<String>, Stop> {
    match schema.map(|schema| schema.check_reply(reply)) {
        None => Ok(None),
        Some(Ok(value)) => Ok(run.record(Change::OutputGiven { turn, value }).map(|_| None)?),
        Some(Err(fault)) if *corrections < MOST_CORRECTIONS => {
            *corrections += 1;
            let text = format!(
                "That does not fit the schema: {fault}\nReply again, with nothing but the JSON."
            );
            run.record(Change::Reminded { turn, text: text.clone() })?;
            Ok(Some(text))
        }
        Some(Err(fault)) => {
            Err(Stop::Failed(format!("The reply does not fit the schema: {fault}")))
        }
    }
}

/// A turn's assistant messages, newest first.
pub(super) fn steps_of(history: &[Message], turn: TurnId) -> impl Iterator<Item = &Message> {
    let of_turn = history.iter().rev().take_while(move |it| it.turn == turn);
    of_turn.filter(|it| it.is_step())
}

/// How the turn's last step finished, if that step was its answer.
fn final_step(history: &[Message], turn: TurnId) -> Option<Finish> {
    let last = history.iter().rfind(|it| !matches!(it.role, Role::Note { .. }))?;
    let Role::Assistant { result: Some(result), .. } = &last.role else { return None };
    let is_answer = result.finish != Finish::Aborted && last.calls().next().is_none();
    (last.turn == turn && is_answer).then_some(result.finish)
}

fn final_reply(history: &[Message], turn: TurnId, finish: Finish) -> Result<String, Stop> {
    let is_empty = |step: &Message| step.text().trim().is_empty() && step.calls().next().is_none();
    let fault = match finish {
        Finish::Refusal => "The model declined to go on.",
        Finish::Length => "The reply was cut off at the model's output limit; ask it to continue.",
        _ if steps_of(history, turn).all(is_empty) => "The model gave an empty reply.",
        _ => return Ok(steps_of(history, turn).next().map(Message::text).unwrap_or_default()),
    };
    Err(Stop::Failed(fault.into()))
}

/// Fails if the latest `steps` all made the same calls and got the same errors. Left alone, such a
/// loop runs up a bill without end.
fn check_progress<'h>(steps: impl Iterator<Item = &'h Message>) -> Result<(), Stop> {
    let failures = |step: &'h Message| -> Option<Vec<_>> {
        let failure = |(_, it): (_, &'h ToolCall)| {
            (it.status == ToolStatus::Error).then_some((&it.name, &it.arguments, &it.result.output))
        };
        step.calls().map(failure).collect()
    };
    let latest: Vec<_> = steps.take(MOST_REPEATS).map_while(failures).collect();
    match latest.len() == MOST_REPEATS && latest.iter().all(|failures| *failures == latest[0]) {
        true => Err(Stop::Failed(format!("The same calls failed {MOST_REPEATS} times in a row."))),
        false => Ok(()),
    }
}

//! One step: a model request, streamed into an assistant message and tried again if it breaks.
//!
//! A step that breaks is discarded whole before the next attempt, and no call runs before its step
//! has finished. So a retry can repeat neither text nor a tool run.

use std::time::Duration;

use tokio::time::sleep;

use super::amendment::amend;
use super::compaction::Compactor;
use super::doze::Doze;
use super::extension::Hooks;
use super::feed::Feed;
use super::means::Means;
use super::run::Run;
use super::sources::Sources;
use super::turn::Turn;
use super::work::Stop;
use super::{epoch, window};
use crate::protocol::{
    Change, Finish, Level, Message, MessageId, Part, PartId, Role, Setback, Status, StepResult,
    Timestamp, TurnId,
};
use crate::provider::{Chunk, Model, Prompt, ProviderError};
use crate::store::Mark;

/// A monthly limit is reported rather than waited for.
const LONGEST_LIMIT: Duration = Duration::from_secs(8 * 24 * 60 * 60);
/// Timers stand still while the machine sleeps, so a long wait keeps looking at the clock.
const LONGEST_NAP: Duration = Duration::from_secs(60);
/// A provider that is still limited after so many resets in one step is not believed again.
const MOST_LIMITS: u32 = 5;

/// Takes the steps of one turn.
pub(super) struct Steps<'t> {
    run: &'t Run,
    turn: &'t Turn,
    means: &'t Means,
    system: String,
    compactor: Compactor<'t>,
}

/// An attempt that the provider failed, and the message that it had begun.
struct Broken {
    error: ProviderError,
    message: Option<MessageId>,
}

impl<'t> Steps<'t> {
    pub fn new(run: &'t Run, turn: &'t Turn, means: &'t Means) -> Result<Self, Stop> {
        if run.parent.is_none() && run.store.latest_seq(&run.session, Mark::Baseline)?.0 == 0 {
            let mut problems = means.library.problems.iter();
            problems.try_for_each(|problem| run.note(Level::Warning, problem.to_string()))?;
        }
        means.confinement.warn(run)?;
        let system = system_prompt(run, turn, means)?;
        let tools = serde_json::to_string(means.toolbox.specs())?;
        let fixed = window::tokens_in(system.len() + tools.len());
        Ok(Self { run, turn, means, system, compactor: Compactor::new(run, &means.model, fixed) })
    }

    pub async fn take(&mut self) -> Result<(MessageId, Finish), Stop> {
        let Self { run, turn, means, .. } = *self;
        if self.compactor.keep_room().await? {
            self.system = system_prompt(run, turn, means)?;
        }
        let (mut attempt, mut overflows) = (0, 0);
        loop {
            let Broken { error, message } = match self.try_once().await? {
                Ok(finished) => return Ok(finished),
                Err(broken) => broken,
            };
            tracing::warn!(session = %run.session, attempt, %error, "a step failed");
            let discard = || message.map(|message| run.record(Change::StepDiscarded { message }));
            if error.is_overflow() {
                discard().transpose()?;
                overflows += 1;
                if !self.compactor.relieve(overflows).await? {
                    return Err(error.into());
                }
                self.system = system_prompt(run, turn, means)?;
            } else {
                attempt += 1;
                let pause = Pause::after(run, &means.model, error, attempt)?;
                discard().transpose()?;
                pause.wait(run).await?;
            }
        }
    }

    async fn try_once(&self) -> Result<Result<(MessageId, Finish), Broken>, Stop> {
        let Self { run, turn, means, .. } = *self;
        let (history, halted) = (run.history(), run.halted());
        let amendments = Hooks { run, turn }.amendments(&self.system, &history).await?;
        let (system, messages) = amend(&self.system, &history, &amendments, &turn.settings.model);
        let prompt = Prompt {
            system: &system,
            messages: &messages,
            tools: means.toolbox.specs(),
            effort: turn.settings.effort,
            cache_key: &run.session.0,
        };
        let opening = halted.run_until_cancelled(means.model.stream(&prompt));
        let mut stream = match opening.await.ok_or(Stop::Halted)? {
            Ok(stream) => stream,
            Err(error) => return Ok(Err(Broken { error, message: None })),
        };
        drop((system, messages));
        drop(history);

        let model = turn.settings.model.clone();
        let message = MessageId(run.record(Change::StepStarted { turn: turn.id, model })?.0);
        let id = |index| PartId { message, index };
        let (mut feed, doze) = (Feed::new(run), Doze);
        loop {
            let chunk = tokio::select! {
                biased;
                () = halted.cancelled() => return Err(Stop::Halted),
                () = feed.due() => {
                    feed.tick()?;
                    continue;
                }
                chunk = stream.next() => chunk,
            };
            let change = match chunk {
                Ok(Chunk::Delta { index, text }) => {
                    feed.push(id(index), &text);
                    let is_alone = run.core.runs.borrow().len() == 1;
                    if let Some(until) = feed.rushing_until().filter(|_| is_alone) {
                        doze.allow_until(until.into());
                    }
                    continue;
                }
                Ok(Chunk::Open { index, part }) => Change::PartOpened { id: id(index), part },
                Ok(Chunk::Close { index, part }) => {
                    feed.close(id(index));
                    Change::PartClosed { id: id(index), part }
                }
                Ok(Chunk::Done { finish, usage }) => {
                    let result = StepResult { finish, usage, cost: means.model.cost(&usage) };
                    run.record(Change::StepFinished { message, result })?;
                    return Ok(Ok((message, finish)));
                }
                Err(error) => return Ok(Err(Broken { error, message: Some(message) })),
            };
            feed.flush();
            run.record(change)?;
        }
    }
}

fn system_prompt(run: &Run, turn: &Turn, means: &Means) -> Result<String, Stop> {
    let mut sources = Sources::read(run, means, &*means.rulebook.policy(&run.core, &run.store)?);
    let baseline = epoch::reconcile(run, turn.id, &sources)?;
    let preface = sources.preface(run, &turn.settings, means);
    sources.warnings.into_iter().try_for_each(|text| run.note(Level::Warning, text))?;
    Ok(format!("{preface}\n\n{baseline}"))
}

/// The wait before a failed request is made again.
pub(super) enum Pause {
    Retry { attempt: u32, wait: Duration, reason: String },
    Limit { turn: TurnId, until: Timestamp, reason: String },
}

impl Pause {
    /// Fails with `error` if trying again is of no use. Attempts count from 1.
    pub fn after(
        run: &Run,
        model: &Model,
        error: ProviderError,
        attempt: u32,
    ) -> Result<Self, Stop> {
        let reason = error.to_string();
        let may_wait = run.core.setup.config.waits_for_reset() && attempt <= MOST_LIMITS;
        let reset = error.reset_in().filter(|wait| may_wait && *wait <= LONGEST_LIMIT);
        match (reset.zip(run.open_turn()), model.retry_delay(&error, attempt)) {
            (Some((wait, turn)), _) => {
                Ok(Self::Limit { turn, until: Timestamp::now().after(wait), reason })
            }
            (None, Some(wait)) => Ok(Self::Retry { attempt, wait, reason }),
            (None, None) => Err(Stop::Failed(reason)),
        }
    }

    pub async fn wait(self, run: &Run) -> Result<(), Stop> {
        let resumed = run.status();
        match self {
            Self::Retry { attempt, wait, reason } => {
                let until = Timestamp::now().after(wait);
                run.set_status(Status::Retrying { attempt, until, reason });
                run.unless_halted(sleep(wait)).await?;
            }
            Self::Limit { turn, until, reason } => {
                run.record(Change::TurnLimited { turn, until, reason })?;
                await_reset(run, turn, until).await?;
            }
        }
        run.set_status(resumed);
        Ok(())
    }
}

pub(super) async fn await_reset(run: &Run, turn: TurnId, until: Timestamp) -> Result<(), Stop> {
    let (limited, root) = (Status::Limited { until }, run.root());
    run.set_status(limited.clone());
    // The user knows of a subagent by its parent's status.
    if root.status() == Status::Working {
        root.set_status(limited.clone());
    }
    let waiting = async {
        while let Some(left) = Some(until.since(Timestamp::now())).filter(|left| !left.is_zero()) {
            sleep(left.min(LONGEST_NAP)).await;
        }
    };
    let waited = run.halted().run_until_cancelled(waiting).await;
    if root.status() == limited && root.halted_by().is_none() {
        root.set_status(Status::Working);
    }
    waited.ok_or(Stop::Halted)?;
    run.record(Change::TurnResumed { turn, after: Setback::Limit })?;
    run.set_status(Status::Working);
    Ok(())
}

/// One request that is no part of the conversation and offers no tools: its text, and its cost.
pub(super) async fn ask_aside(
    model: &Model,
    system: &str,
    text: String,
) -> Result<(String, StepResult), ProviderError> {
    let (id, turn, created) = Default::default();
    let messages = [Message { id, turn, created, role: Role::User, parts: vec![Part::text(text)] }];
    let prompt = Prompt { system, messages: &messages, tools: &[], effort: None, cache_key: "" };
    let (mut stream, mut reply) = (model.stream(&prompt).await?, String::new());
    loop {
        match stream.next().await? {
            Chunk::Close { part: Part::Text(prose), .. } => reply.push_str(&prose.text),
            Chunk::Done { finish, usage } => {
                return Ok((reply, StepResult { finish, usage, cost: model.cost(&usage) }));
            }
            _ => {}
        }
    }
}

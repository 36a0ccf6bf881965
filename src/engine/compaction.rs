//! Makes room in the model's window: first by pruning old tool output, then by a summary.
//!
//! Either is one change, stored once it is complete, and neither takes anything from the transcript.

use std::mem;

use super::run::Run;
use super::work::Stop;
use super::{means, retelling, step, turn, window};
use crate::protocol::{
    Change, Finish, Level, Message, MessageId, Role, Status, TodoStatus, TurnSettings,
};
use crate::provider::Model;

const INSTRUCTIONS: &str = include_str!("../../runtime/prompts/compact.md");
/// For a model whose window is not known. Such a one is compacted only when it overflows.
const ASSUMED_WINDOW: u64 = 128_000;
/// In percent of the window: room is made when a request would pass the first, and pruning is
/// enough if it gets below the second.
const FULL: u64 = 85;
const ROOMY: u64 = 60;
const UNPRUNED: Keep = Keep::Recent { share: 4, most: 40_000 };
const UNSUMMARISED: Keep = Keep::Recent { share: 6, most: 20_000 };
/// After so many steps in a row whose results there was no room for, the turn is getting nowhere.
const MOST_UNSEEN: u32 = 3;
/// A request for a summary that overflows is halved, down to this.
const SHORTEST_RETELLING: usize = 2000;

/// What stays whole. The user's words always do, until the model has answered them.
#[derive(Clone, Copy)]
enum Keep {
    /// One `share` of the conversation, up to `most` tokens. Also the results that the model has
    /// yet to see, if they fit a third of the window.
    Recent {
        share: u64,
        most: u64,
    },
    Nothing,
}

pub(super) struct Compactor<'t> {
    run: &'t Run,
    model: &'t Model,
    /// The tokens of the system prompt and the tools.
    fixed: u64,
    /// A summary failed in this turn, so none is tried again until the provider refuses.
    discouraged: bool,
    /// Whether the last step's results had to go before the model saw them.
    lost_results: bool,
    /// For how many steps before it that was so.
    losses: u32,
}

pub(super) async fn by_command(
    run: &Run,
    settings: &TurnSettings,
    focus: Option<&str>,
) -> Result<(), Stop> {
    let model = means::model(&run.core, settings)?;
    let mut compactor = Compactor::new(run, &model, 0);
    let before = compactor.recent(UNSUMMARISED);
    if !compactor.summarise(before, focus).await? {
        run.note(Level::Info, "There is nothing to compact.")?;
    }
    Ok(())
}

impl<'t> Compactor<'t> {
    pub fn new(run: &'t Run, model: &'t Model, fixed: u64) -> Self {
        Self { run, model, fixed, discouraged: false, lost_results: false, losses: 0 }
    }

    /// Before each step: makes room if it would come near the limit. Says whether it summarised.
    pub async fn keep_room(&mut self) -> Result<bool, Stop> {
        self.losses = if mem::take(&mut self.lost_results) { self.losses + 1 } else { 0 };
        if self.losses >= MOST_UNSEEN {
            return Err(Stop::Failed(format!(
                "The model's window had no room for the results of {MOST_UNSEEN} steps in a row; \
                 choose a model with a larger one."
            )));
        }
        let enabled = self.run.core.setup.config.auto_compact.unwrap_or(true) && !self.discouraged;
        let Some(size) = self.model.info().context_window.filter(|_| enabled) else {
            return Ok(false);
        };
        let now = window::tokens(&self.run.history(), self.run.reshaped(), self.fixed);
        if now <= size / 100 * FULL || self.prune(now.saturating_sub(size / 100 * ROOMY))? {
            return Ok(false);
        }
        // If the bulk is in what must stay, a summary would only be asked for at every step.
        let before = self.recent(UNSUMMARISED);
        let (history, unpinned) = (self.run.history(), window::unpinned(self.run)?);
        let old =
            unpinned.iter().take_while(|it| it.id < before).map(window::estimate).sum::<u64>();
        if old < history.iter().map(window::estimate).sum::<u64>() / 4 {
            return Ok(false);
        }
        match self.summarise(before, None).await {
            Err(Stop::Failed(error)) => {
                self.discouraged = true;
                self.run.note(Level::Warning, format!("Could not compact: {error}"))?;
                Ok(false)
            }
            result => result,
        }
    }

    /// Answers overflow number `attempt` of one step, from 1, each more drastically than the last.
    /// Says whether the request is worth sending again.
    pub async fn relieve(&mut self, attempt: u32) -> Result<bool, Stop> {
        if !self.run.core.setup.config.auto_compact.unwrap_or(true) {
            return Ok(false);
        }
        let all = self.run.history().iter().map(window::estimate).sum::<u64>();
        Ok(match attempt {
            1 if self.prune(all / 4)? => true,
            1 | 2 if self.summarise(self.recent(UNSUMMARISED), None).await? => true,
            1..=3 => self.summarise(self.recent(Keep::Nothing), None).await?,
            _ => false,
        })
    }

    /// Prunes if that frees `wanted` tokens, and says whether it did.
    fn prune(&mut self, wanted: u64) -> Result<bool, Stop> {
        let (before, mut freed) = (self.recent(UNPRUNED), 0);
        for mut message in window::unpinned(self.run)?.into_iter().take_while(|it| it.id < before) {
            let whole = window::estimate(&message);
            message.parts.iter_mut().for_each(window::prune);
            freed += whole.saturating_sub(window::estimate(&message));
        }
        let tokens =
            self.fixed + self.run.history().iter().map(window::estimate).sum::<u64>() - freed;
        if freed < wanted.max(1) {
            return Ok(false);
        }
        self.note_loss(before);
        self.run.record(Change::OutputsPruned { before, tokens })?;
        Ok(true)
    }

    /// The last step, if the model has yet to see its results.
    fn unseen<'h>(&self, history: &'h [Message]) -> Option<&'h Message> {
        turn::steps_of(history, self.run.open_turn()?).next()
    }

    fn note_loss(&mut self, before: MessageId) {
        self.lost_results |= self.unseen(&self.run.history()).is_some_and(|step| step.id < before);
    }

    fn size(&self) -> u64 {
        self.model.info().context_window.unwrap_or(ASSUMED_WINDOW)
    }

    /// The first of the messages that stay whole.
    fn recent(&self, keep: Keep) -> MessageId {
        let history = self.run.history();
        let (budget, unseen) = match keep {
            Keep::Recent { share, most } => (
                (history.iter().map(window::estimate).sum::<u64>() / share).min(most),
                self.unseen(&history).filter(|step| window::estimate(step) <= self.size() / 3),
            ),
            Keep::Nothing => (0, None),
        };
        let mut first = MessageId(history.last().map_or(0, |last| last.id.0) + 1);
        let (mut tokens, mut unanswered) = (0, self.run.open_turn());
        for message in history.iter().rev() {
            unanswered.take_if(|turn| message.turn != *turn || message.is_step());
            tokens += window::estimate(message);
            if tokens > budget && unanswered.is_none() {
                break;
            }
            first = message.id;
        }
        unseen.map_or(first, |step| first.min(step.id))
    }

    /// Replaces the messages before `before` with a summary, if there are any but an older one.
    async fn summarise(&mut self, before: MessageId, focus: Option<&str>) -> Result<bool, Stop> {
        let (run, history) = (self.run, self.run.history());
        let mut old = window::unpinned(run)?;
        old.retain(|it| it.id < before);
        let [all, gone] = [&*history, &old].map(|it| it.iter().map(window::estimate).sum::<u64>());
        let is_said = |it: &Message| {
            !matches!(it.role, Role::Note { .. }) && !it.parts.iter().all(window::is_blank)
        };
        if !old.iter().any(|it| it.id != window::SUMMARY && is_said(it)) {
            return Ok(false);
        }
        let resumed = run.status();
        run.set_status(Status::Compacting);
        let summary = self.ask(&old, focus).await;
        run.set_status(resumed);
        let mut summary = summary?;
        let todos = run.store.todos(&run.session)?;
        if todos.iter().any(|todo| todo.status != TodoStatus::Done) {
            summary.push_str("\n\nThe todo list:");
            summary.extend(todos.iter().map(|todo| format!("\n{todo}")));
        }
        let tokens = self.fixed + window::tokens_in(summary.len()) + all - gone;
        self.note_loss(before);
        run.record(Change::Compacted { turn: run.latest_turn(), before, summary, tokens })?;
        Ok(true)
    }

    async fn ask(&self, old: &[Message], focus: Option<&str>) -> Result<String, Stop> {
        let mut bytes = (self.size() as usize / 2).saturating_mul(window::BYTES_PER_TOKEN);
        let focus = focus.map(|it| format!(" Dwell on this: {it}")).unwrap_or_default();
        let mut attempt = 0;
        loop {
            let told = retelling::retell(old, bytes);
            let text =
                format!("<conversation>\n{told}\n</conversation>\n\nWrite the summary.{focus}");
            let asking = step::ask_aside(self.model, INSTRUCTIONS, text);
            match self.run.unless_halted(asking).await? {
                Ok((summary, result)) => {
                    let declined = result.finish == Finish::Refusal;
                    self.run.record(Change::Spent { model: self.model.info().id, result })?;
                    return match summary.trim() {
                        _ if declined => {
                            Err(Stop::Failed("The model declined to summarise.".into()))
                        }
                        "" => Err(Stop::Failed("The model gave an empty summary.".into())),
                        summary => Ok(summary.to_owned()),
                    };
                }
                Err(error) if error.is_overflow() && told.len() > SHORTEST_RETELLING => {
                    bytes = told.len() / 2;
                }
                Err(error) => {
                    attempt += 1;
                    step::Pause::after(self.run, self.model, error, attempt)?
                        .wait(self.run)
                        .await?;
                }
            }
        }
    }
}

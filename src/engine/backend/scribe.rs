//! Stores what an agent reports as steps, like those of a model.
//!
//! The protocol has no steps. One ends here when a call of it goes ahead, or when text follows a call.

use std::collections::HashMap;
use std::future;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::acp::Report;
use crate::engine::calls::{self, Ending};
use crate::engine::extension::Hooks;
use crate::engine::feed::Feed;
use crate::engine::work::Stop;
use crate::protocol::loose::word;
use crate::protocol::{
    Change, Finish, MessageId, Part, PartId, Prose, StepResult, ToolCall, ToolResult, ToolStatus,
    Usage,
};

/// Agents call a call "in progress" and ask leave for it in the next breath.
const START_DELAY: Duration = Duration::from_millis(100);

pub struct Scribe<'t> {
    hooks: Hooks<'t>,
    feed: Feed<'t>,
    /// The id of the next part of the step that is open.
    next: Option<PartId>,
    prose: Option<OpenProse>,
    /// By the agent's ids.
    pub entries: HashMap<String, Entry>,
    /// The calls that are said to run, and when that is believed.
    starting: Vec<(PartId, Instant)>,
}

struct OpenProse {
    id: PartId,
    is_thought: bool,
    /// The agent's id of the message.
    message: Value,
}

pub struct Entry {
    pub part: PartId,
    pub report: Report,
    /// The agent has asked leave for it, or for a file or a terminal on its behalf.
    pub is_judged: bool,
}

impl<'t> Scribe<'t> {
    pub fn new(hooks: Hooks<'t>) -> Self {
        let (next, prose, entries, starting) = Default::default();
        Self { hooks, feed: Feed::new(hooks.run), next, prose, entries, starting }
    }

    /// Resolves when [`Self::tick`] has work.
    pub async fn due(&self) {
        let start = async {
            match self.starting.first() {
                Some((_, at)) => sleep_until(*at).await,
                None => future::pending().await,
            }
        };
        tokio::select! {
            () = self.feed.due() => {}
            () = start => {}
        }
    }

    pub fn tick(&mut self) -> Result<(), Stop> {
        while let Some(&(id, _)) = self.starting.first().filter(|(_, at)| *at <= Instant::now()) {
            self.start(id)?;
        }
        Ok(self.feed.tick()?)
    }

    pub fn say(&mut self, is_thought: bool, text: &str, message: &Value) -> Result<(), Stop> {
        let goes_on = |it: &&OpenProse| it.is_thought == is_thought && it.message == *message;
        let id = match self.prose.as_ref().filter(goes_on) {
            Some(open) => open.id,
            None if text.trim().is_empty() => return Ok(()),
            None => {
                if self.prose.is_none() {
                    self.finish_step(Finish::ToolCalls)?;
                }
                let part =
                    if is_thought { Part::Reasoning(Prose::default()) } else { Part::text("") };
                let id = self.open(part)?;
                self.prose = Some(OpenProse { id, is_thought, message: message.clone() });
                id
            }
        };
        self.feed.push(id, text);
        Ok(())
    }

    pub fn open(&mut self, part: Part) -> Result<PartId, Stop> {
        let Hooks { run, turn } = self.hooks;
        self.close_prose()?;
        let id = match self.next {
            Some(id) => id,
            None => {
                let started =
                    Change::StepStarted { turn: turn.id, model: turn.settings.model.clone() };
                PartId { message: MessageId(run.record(started)?.0), index: 0 }
            }
        };
        run.record(Change::PartOpened { id, part })?;
        self.next = Some(PartId { index: id.index + 1, ..id });
        Ok(id)
    }

    fn close_prose(&mut self) -> Result<(), Stop> {
        let Some(OpenProse { id, .. }) = self.prose.take() else { return Ok(()) };
        self.feed.close(id);
        let part = id.find(&self.hooks.run.history()).cloned();
        part.map(|part| self.hooks.run.record(Change::PartClosed { id, part })).transpose()?;
        Ok(())
    }

    pub fn finish_step(&mut self, finish: Finish) -> Result<(), Stop> {
        self.finish_with(StepResult { finish, ..StepResult::default() }).map(drop)
    }

    /// Says whether a step was open.
    fn finish_with(&mut self, result: StepResult) -> Result<bool, Stop> {
        self.close_prose()?;
        let Some(PartId { message, .. }) = self.next.take() else { return Ok(false) };
        self.hooks.run.record(Change::StepFinished { message, result })?;
        Ok(true)
    }

    /// Ends the last step of a prompt. `spent` is for all of them, and `context` is how full the
    /// window is. A step's usage stands for the latter, so the rest of `spent` is stored apart.
    pub fn finish_prompt(
        &mut self,
        mut spent: StepResult,
        context: Option<u64>,
    ) -> Result<(), Stop> {
        let (usage, rest) = split(spent.usage, context.unwrap_or(0));
        if self.finish_with(StepResult { usage, ..spent.clone() })? {
            (spent.usage, spent.cost) = (rest, spent.cost.map(|_| 0.0));
        }
        if spent.usage.total() > 0 || spent.cost > Some(0.0) {
            let model = self.hooks.turn.settings.model.clone();
            self.hooks.run.record(Change::Spent { model, result: spent })?;
        }
        // Nothing says that they did not run.
        let unasked = self.entries.values().filter(|it| !it.is_judged).map(|it| it.part);
        unasked.collect::<Vec<_>>().into_iter().try_for_each(|id| self.start(id))
    }

    /// Takes in a `tool_call` or an update of one. Gives the agent's id of it.
    pub fn report(&mut self, update: &Value) -> Result<String, Stop> {
        let key = word(&update["toolCallId"]).to_owned();
        // Some models use one id for every call.
        let is_over =
            |it: &Entry| it.report.status.has_ended() && update["sessionUpdate"] == "tool_call";
        let (mut report, known) = match self.entries.remove(&key).filter(|it| !is_over(it)) {
            Some(Entry { part, report, is_judged }) => (report, Some((part, is_judged))),
            None => (Report::new(&key, &self.hooks.run.directory), None),
        };
        let (live, call) = (report.update(update), report.call());
        let (part, is_judged) = match known {
            Some((id, is_judged)) => {
                if self.stored(id, |it| it.status == ToolStatus::Pending && *it != call) {
                    self.hooks.run.record(Change::PartClosed { id, part: Part::Tool(call) })?;
                }
                (id, is_judged)
            }
            None => (self.open(Part::Tool(call))?, false),
        };
        if !live.is_empty() {
            self.start(part)?;
            self.feed.push_output(part, &live);
        } else if report.status == ToolStatus::Running && !is_judged {
            self.starting.push((part, Instant::now() + START_DELAY));
        }
        self.entries.insert(key.clone(), Entry { part, report, is_judged });
        Ok(key)
    }

    fn stored(&self, id: PartId, is_so: impl Fn(&ToolCall) -> bool) -> bool {
        matches!(id.find(&self.hooks.run.history()), Some(Part::Tool(call)) if is_so(call))
    }

    pub fn has_ended(&self, id: PartId) -> bool {
        self.stored(id, |call| call.status.has_ended())
    }

    /// The call is about to be judged, run or ended, which is after its step.
    pub fn hold(&mut self, id: PartId) -> Result<(), Stop> {
        self.starting.retain(|(it, _)| *it != id);
        match self.next.is_some_and(|next| next.message == id.message) {
            true => self.finish_step(Finish::ToolCalls),
            false => Ok(()),
        }
    }

    pub fn start(&mut self, id: PartId) -> Result<(), Stop> {
        self.hold(id)?;
        if self.stored(id, |call| call.status == ToolStatus::Pending) {
            self.hooks.run.record(Change::ToolStarted { id })?;
        }
        Ok(())
    }

    pub fn end(&mut self, id: PartId, status: ToolStatus, result: ToolResult) -> Result<(), Stop> {
        self.hold(id)?;
        self.feed.close(id);
        let ending = if status == ToolStatus::Error {
            Ending::Failed(result)
        } else {
            Ending::Completed(result)
        };
        if self.has_ended(id) { Ok(()) } else { calls::finish(self.hooks.run, id, ending) }
    }
}

/// A usage of exactly `tokens`, taken out of `spent` as far as that goes, and what is left of it.
fn split(mut spent: Usage, tokens: u64) -> (Usage, Usage) {
    let mut left = tokens;
    let [cache_read, cache_write, input, output] =
        [&mut spent.cache_read, &mut spent.cache_write, &mut spent.input, &mut spent.output].map(
            |count| {
                let taken = left.min(*count);
                (left, *count) = (left - taken, *count - taken);
                taken
            },
        );
    (Usage { input: input + left, cache_read, cache_write, output }, spent)
}

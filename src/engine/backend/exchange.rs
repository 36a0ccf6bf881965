//! The prompts of one turn, and all that the agent sends while it answers them.

use std::collections::HashMap;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, sleep};

use super::requests::Sequel;
use super::scribe::{Entry, Scribe};
use super::terms::Terms;
use super::thread;
use crate::acp::{Agent, text_block, text_of, todos};
use crate::engine::extension::Hooks;
use crate::engine::work::Stop;
use crate::engine::{languages, queue, title, turn};
use crate::permission::Verdict;
use crate::process::{Incoming, RpcError};
use crate::protocol::loose::word;
use crate::protocol::{
    Access, Change, Finish, Level, Message, MessageId, Part, PartId, SessionEvent, StepResult,
    ToolCall, ToolResult, ToolStatus, Usage,
};
use crate::tool::Terminal;

/// How long an agent gets to stop by itself before its process is ended.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

/// How often in a turn an agent that has stopped at a denial is told why, and so set going again.
const MOST_NUDGES: usize = 5;

pub struct Exchange<'t> {
    pub hooks: Hooks<'t>,
    pub terms: &'t Terms,
    pub agent: &'t mut Agent,
    pub scribe: Scribe<'t>,
    /// What is under way on the agent's behalf.
    pub errands: FuturesUnordered<LocalBoxFuture<'t, Sequel>>,
    /// Held while the user is asked, as two requests can be about one call.
    pub asking: Rc<Mutex<()>>,
    /// What the user or a rule has allowed, which the agent may then have vireo do, once.
    pub granted: Vec<(Access, PartId)>,
    pub terminals: HashMap<String, Terminal>,
    /// For a further prompt, once this one is answered.
    pub unsent: Vec<Value>,
    /// Why the last call was denied, if there is more to say than that, and whether the agent has
    /// gone on since.
    pub denial: Option<(String, bool)>,
    /// How many messages are on their way into the open prompt.
    pub steering: usize,
    /// Codex tells of a failed request as text, and ends the prompt as usual. Only the status of
    /// its thread gives that away.
    has_failed: bool,
    /// Told when a call may have changed files.
    wrote: mpsc::Sender<()>,
    /// What the agent's session has cost, and how much of that is stored.
    cost: Option<f64>,
    stored_cost: f64,
}

impl<'t> Exchange<'t> {
    pub fn new(
        hooks: Hooks<'t>,
        terms: &'t Terms,
        agent: &'t mut Agent,
        cost: f64,
        wrote: mpsc::Sender<()>,
    ) -> Self {
        Self {
            hooks,
            terms,
            agent,
            scribe: Scribe::new(hooks),
            errands: FuturesUnordered::new(),
            asking: Rc::default(),
            granted: Vec::new(),
            terminals: HashMap::new(),
            unsent: Vec::new(),
            denial: None,
            steering: 0,
            has_failed: false,
            wrote,
            cost: None,
            stored_cost: cost,
        }
    }

    /// Ends its terminals, and gives what the agent's session has cost by now.
    pub fn into_cost(self) -> f64 {
        self.stored_cost
    }

    pub async fn answer(&mut self, mut prompt: Vec<Value>) -> Result<(), Stop> {
        let (Hooks { run, turn }, mut corrections, mut nudges) = (self.hooks, 0, 0);
        loop {
            let reason = self.prompt(prompt).await?;
            if run.halted().is_cancelled() {
                return Err(Stop::Halted);
            }
            let joined = self.join_steering()?;
            prompt = self.unsent.drain(..).chain(joined).collect();
            // Some agents give up at any denial, since they take it for the user's.
            if let Some((why, has_gone_on)) = self.denial.take()
                && (reason == "cancelled" || !has_gone_on)
                && prompt.is_empty()
                && nudges < MOST_NUDGES
            {
                nudges += 1;
                prompt.push(text_block(&why));
            }
            let fault = match reason.as_str() {
                _ if !prompt.is_empty() => continue,
                "cancelled" => return Err(Stop::Halted),
                "max_tokens" => "was cut off at its output limit; ask it to continue",
                "max_turn_requests" => "reached its limit of requests; ask it to continue",
                "refusal" => "declined to go on",
                _ if self.has_failed => "failed; its last message says why",
                _ => {
                    let reply = turn::steps_of(&run.history(), turn.id).next().map(Message::text);
                    let (schema, reply) = (self.terms.schema.as_ref(), reply.unwrap_or_default());
                    match turn::check_output(run, turn.id, schema, &reply, &mut corrections)? {
                        Some(correction) => prompt.push(text_block(&correction)),
                        None => return Ok(()),
                    }
                    continue;
                }
            };
            return Err(Stop::Failed(format!("{} {fault}.", self.terms.backend.title)));
        }
    }

    /// Gives the reason that the agent stopped for.
    async fn prompt(&mut self, blocks: Vec<Value>) -> Result<String, Stop> {
        self.has_failed = false;
        let answer = self.listen(blocks).await;
        self.errands.clear();
        self.steering = 0;
        // It must not go on working with nobody to watch it.
        if answer.is_err() && self.agent.is_alive() {
            self.agent.stop().await;
        }
        let answer = answer.unwrap_or_else(Err);
        let given = answer.as_ref().unwrap_or(&Value::Null);
        let (reason, count) =
            (word(&given["stopReason"]), |it| given["usage"][it].as_u64().unwrap_or(0));
        let usage = Usage {
            input: count("inputTokens"),
            cache_read: count("cachedReadTokens"),
            cache_write: count("cachedWriteTokens"),
            output: count("outputTokens"),
        };
        let finish = match reason {
            "max_tokens" => Finish::Length,
            "refusal" => Finish::Refusal,
            _ if answer.is_err() || reason == "cancelled" => Finish::Aborted,
            _ => Finish::Stop,
        };
        // Some agents count from nothing again when they are restarted.
        let cost = self.cost.take().map(|total| {
            let stored = std::mem::replace(&mut self.stored_cost, total);
            if total < stored { total } else { total - stored }
        });
        self.scribe.finish_prompt(
            StepResult { finish, usage, cost },
            self.agent.offer.context_tokens.take(),
        )?;
        answer.map(|answer| word(&answer["stopReason"]).to_owned())
    }

    /// The outer error leaves the prompt open.
    async fn listen(&mut self, blocks: Vec<Value>) -> Result<Result<Value, Stop>, Stop> {
        let (run, session) = (self.hooks.run, self.agent.session.clone());
        let params = json!({ "sessionId": session, "prompt": blocks });
        let mut answered = pin!(self.agent.peer.request("session/prompt", params).fuse());
        let (halted, mut changed) = (run.halted(), pin!(run.changed().notified()));
        let (mut answer, mut is_cancelled, mut grace) = (None, false, pin!(sleep(CANCEL_GRACE)));
        self.steer()?;
        while answer.is_none() || self.steering > 0 {
            tokio::select! {
                biased;
                () = halted.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    grace.as_mut().reset(Instant::now() + CANCEL_GRACE);
                    self.agent.peer.notify("session/cancel", json!({ "sessionId": session }));
                }
                () = &mut grace, if is_cancelled => return Err(Stop::Halted),
                () = self.scribe.due() => self.scribe.tick()?,
                Some(sequel) = self.errands.next() => self.go_on(sequel)?,
                () = &mut changed => {
                    changed.set(run.changed().notified());
                    self.steer()?;
                }
                message = self.agent.next() => match message {
                    Some(message) => self.take(message)?,
                    None => {
                        answer = answer.or_else(|| answered.as_mut().now_or_never());
                        break;
                    }
                },
                given = &mut answered => answer = Some(given),
            }
        }
        let answer = self.agent.settle(answer).await;
        // The next message then starts one that sees the new login.
        if answer.as_ref().is_err_and(|error| error.code == RpcError::LOGIN_NEEDED) {
            self.agent.stop().await;
        }
        Ok(answer.map_err(|error| match is_cancelled {
            true => Stop::Halted,
            false => Stop::Failed(self.terms.explain(self.agent, &error)),
        }))
    }

    /// Any other agent gets such messages as a further prompt.
    fn steer(&mut self) -> Result<(), Stop> {
        let blocks = if self.agent.can_be_steered() { self.join_steering()? } else { Vec::new() };
        if !blocks.is_empty() {
            self.interject(blocks);
        }
        Ok(())
    }

    /// Into the open prompt if the agent takes that, or else after it.
    pub fn interject(&mut self, blocks: Vec<Value>) {
        if !self.agent.can_be_steered() {
            return self.unsent.extend(blocks);
        }
        let sent = self.agent.peer.request(
            "_session/steering",
            json!({
                "sessionId": self.agent.session,
                "prompt": blocks,
                "_meta": { "steering": { "idleBehavior": "promptRequired" } },
            }),
        );
        self.steering += 1;
        self.errands.push(Box::pin(async {
            let is_taken = sent.await.is_ok_and(|it| it["outcome"] == "injected");
            Sequel::Steered { left: if is_taken { Vec::new() } else { blocks } }
        }));
    }

    fn join_steering(&mut self) -> Result<Vec<Value>, Stop> {
        let Hooks { run, turn } = self.hooks;
        let first = MessageId(run.history().last().map_or(0, |it| it.id.0) + 1);
        if !queue::join_steering(run, turn.id)? {
            return Ok(Vec::new());
        }
        self.scribe.finish_step(Finish::Stop)?;
        Ok(thread::said_since(self.hooks, self.terms, self.agent, first)?)
    }

    fn take(&mut self, message: Incoming) -> Result<(), Stop> {
        match message.method.as_str() {
            _ if message.id.is_some() => self.serve(message),
            "session/update" if message.params["sessionId"] == self.agent.session => {
                self.update(&message.params["update"])
            }
            _ => Ok(()),
        }
    }

    fn update(&mut self, update: &Value) -> Result<(), Stop> {
        let run = self.hooks.run;
        let kind = word(&update["sessionUpdate"]);
        if let Some((_, has_gone_on)) = &mut self.denial {
            *has_gone_on |= ["agent_message_chunk", "tool_call"].contains(&kind);
        }
        match kind {
            "agent_message_chunk" | "agent_thought_chunk" => {
                let text = text_of(&update["content"]);
                self.scribe.say(kind == "agent_thought_chunk", &text, &update["messageId"])?;
            }
            "tool_call" | "tool_call_update" => {
                let key = self.scribe.report(update)?;
                self.conclude(&key)?;
            }
            "plan" => drop(run.record(Change::TodosSet { todos: todos(&update["entries"]) })?),
            "notice" => {
                let level =
                    serde_json::from_value(update["severity"].clone()).unwrap_or(Level::Info);
                let text = format!("{}\n{}", word(&update["title"]), word(&update["description"]));
                run.note(level, text.trim())?;
            }
            "session_info_update" => {
                if let Some(status) = update["_meta"]["codex"]["threadStatus"]["type"].as_str() {
                    self.has_failed = status == "systemError";
                }
                let info = run.store.head(&run.session)?.info;
                let title = title::tidy(word(&update["title"]));
                // A name for the transcript that it was given would be no name for the session.
                let is_first =
                    run.history().first().is_some_and(|it| it.turn == self.hooks.turn.id);
                if let Some(title) = title.filter(|it| is_first && *it != info.title) {
                    run.record(Change::TitleSet { title })?;
                }
            }
            _ => {
                if kind == "usage_update" {
                    let cost = update["cost"]["amount"].as_f64().filter(|it| *it >= 0.0);
                    self.cost = cost.filter(|_| update["cost"]["currency"] == "USD").or(self.cost);
                }
                let before = self.agent.offer.clone();
                self.agent.learn(update);
                if self.agent.offer != before {
                    run.publish(SessionEvent::Offered(self.agent.offer.clone()));
                }
            }
        }
        Ok(())
    }

    /// Stores the result of a call, if it has just got one.
    fn conclude(&mut self, key: &str) -> Result<(), Stop> {
        let is_new = |it: &&Entry| it.report.status.has_ended() && !self.scribe.has_ended(it.part);
        let Some(Entry { part, report, is_judged }) = self.scribe.entries.get(key).filter(is_new)
        else {
            return Ok(());
        };
        let terminal = report.terminal.as_ref().and_then(|id| self.terminals.get(id));
        let (status, result) =
            report.result(&terminal.map(|it| it.screen.borrow().text.clone()).unwrap_or_default());
        let (part, is_judged, (tool, accesses)) = (*part, *is_judged, report.accesses());
        if let Some(todos) = report.todos() {
            self.hooks.run.record(Change::TodosSet { todos })?;
        }
        let mut diffs = report.diffs().into_iter();
        self.scribe.end(part, status, ToolResult { diff: diffs.next(), ..result })?;
        // A call of vireo's shows one file.
        for diff in diffs {
            let (name, arguments) = (tool.clone(), json!({ "path": diff.path }).to_string());
            let part = self.scribe.open(Part::Tool(ToolCall {
                name,
                arguments,
                ..ToolCall::default()
            }))?;
            let result = ToolResult::new(format!("Edited {}.", diff.path), "");
            self.scribe.end(part, status, ToolResult { diff: Some(diff), ..result })?;
        }
        if !accesses.iter().all(|access| matches!(access, Access::Read(_) | Access::Fetch(_))) {
            // If it is full, a checkpoint is due already.
            let _ = self.wrote.try_send(());
        }
        for access in accesses.iter().filter(|_| status == ToolStatus::Completed) {
            if let Access::Write(path) = access {
                languages::check(&self.hooks.run.core, &self.hooks.run.directory, path.clone());
            }
            if !is_judged
                && !matches!(access, Access::Tool { .. })
                && let Verdict::Deny { reason } = self.judge(&tool, access)?
            {
                let title = &self.terms.backend.title;
                self.hooks
                    .run
                    .note(Level::Warning, format!("{title} did not ask, though {reason}."))?;
            }
        }
        Ok(())
    }

    pub fn judge(&self, tool: &str, access: &Access) -> Result<Verdict, Stop> {
        let run = self.hooks.run;
        Ok(self.terms.rulebook.policy(&run.core, &run.store)?.judge(run.mode(), tool, access))
    }
}

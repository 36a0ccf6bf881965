//! Runs the tool calls of a step: neighbours that only read or delegate side by side, the rest in
//! order.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::json;
use tokio::sync::{Semaphore, mpsc};

use super::approvals::{self, Passage};
use super::extension::{Hooks, Rewrite};
use super::feed::Feed;
use super::hosted::Errand;
use super::languages::Proofreader;
use super::means::Means;
use super::run::{Halt, Run};
use super::turn::Turn;
use super::work::Stop;
use super::{checkpoints, subagent};
use crate::checkpoint::Reach;
use crate::protocol::{Change, MessageId, Part, PartId, Secret, ToolCall, ToolResult, ToolStatus};
use crate::tool::{Call, Context, Stamps, ToolError, Toolbox};

/// Pieces of live output that may wait for the engine.
const PROGRESS_BACKLOG: usize = 64;
/// The longest that a command may run.
const USERS_COMMAND_SECONDS: u32 = 3600;

/// How a call ended, and what the model is told.
pub(super) enum Ending {
    Completed(ToolResult),
    Failed(ToolResult),
}

/// What a turn's calls share.
pub(super) struct Workbench<'t> {
    pub run: &'t Run,
    pub turn: &'t Turn,
    pub means: &'t Means,
    /// One for each subagent that may run at once.
    pub seats: Semaphore,
    stamps: Stamps,
    proofreader: Proofreader,
}

/// A call that the model made.
struct Order {
    id: PartId,
    call: ToolCall,
    plan: Plan,
}

enum Plan {
    Tool(Call),
    Hosted(Errand),
    Refused(ToolError),
}

impl<'t> Workbench<'t> {
    pub fn new(run: &'t Run, turn: &'t Turn, means: &'t Means) -> Self {
        let stamps = Stamps::default();
        for (_, call) in run.history().iter().flat_map(|message| message.calls()) {
            call.result.stamp.iter().for_each(|stamp| stamps.insert(*stamp.clone()));
        }
        Self {
            run,
            turn,
            means,
            seats: Semaphore::new(subagent::MOST_AT_ONCE),
            stamps,
            proofreader: Proofreader::default(),
        }
    }

    /// Gives each call of `message` its result, and says whether there was any.
    pub async fn run_calls(&self, message: MessageId) -> Result<bool, Stop> {
        let orders = self.orders(message)?;
        let any = !orders.is_empty();
        let mut orders = orders.into_iter().peekable();
        while let Some(first) = orders.next() {
            let mut batch = vec![first];
            while let Some(next) = orders.next_if(|next| batch[0].plan.runs_beside(&next.plan)) {
                batch.push(next);
            }
            let results = join_all(batch.into_iter().map(|order| self.fill(order))).await;
            results.into_iter().collect::<Result<(), Stop>>()?;
            if self.run.halted().is_cancelled() {
                return Err(Stop::Halted);
            }
        }
        Ok(any)
    }

    fn planner(&self) -> Result<impl Fn(&ToolCall) -> Plan, Stop> {
        let (run, toolbox) = (self.run, &self.means.toolbox);
        let (policy, mode) = (self.means.rulebook.policy(&run.core, &run.store)?, run.mode());
        let context = Context {
            stamps: self.stamps.clone(),
            readable: Arc::new(move |root, found| policy.may_list(mode, root, found)),
            ..context(run)
        };
        Ok(move |call: &ToolCall| {
            let plan = match toolbox.hosted(call) {
                Some(arguments) => {
                    arguments.and_then(|it| Errand::parse(call, it)).map(Plan::Hosted)
                }
                None => toolbox.prepare(call, &context).map(Plan::Tool),
            };
            plan.unwrap_or_else(Plan::Refused)
        })
    }

    fn orders(&self, message: MessageId) -> Result<Vec<Order>, Stop> {
        let (plan, history) = (self.planner()?, self.run.history());
        let calls =
            history.iter().rfind(|it| it.id == message).into_iter().flat_map(|it| it.calls());
        let orders = calls.map(|(index, call)| Order {
            id: PartId { message, index },
            call: call.clone(),
            plan: plan(call),
        });
        Ok(orders.collect())
    }

    async fn fill(&self, mut order: Order) -> Result<(), Stop> {
        let (run, hooks) = (self.run, Hooks { run: self.run, turn: self.turn });
        if let Some(parent) = &run.parent {
            parent.report(&order.call);
        }
        let rewriter = self.consult(hooks, &mut order).await?;
        let Order { id, call, plan } = order;
        let mut ending = match plan {
            Plan::Tool(tool) => {
                let (rulebook, preview) = (&self.means.rulebook, async || tool.preview().await);
                match approvals::pass(hooks, rulebook, id, &call, tool.access(), preview).await? {
                    Passage::Allowed => {
                        run.record(Change::ToolStarted { id })?;
                        // A hook that formats the file makes a change that goes with the call's.
                        let is_followed_up = !tool.is_read_only() && hooks.follow_calls();
                        let (access, running) =
                            (tool.access(), checkpoints::execute(run, id, tool));
                        let ending = self
                            .proofreader
                            .around(run, &self.means.rulebook, access, running)
                            .await?;
                        let reach = is_followed_up.then_some(Reach::Anything);
                        checkpoints::around(run, reach, hooks.after(&call, ending)).await?
                    }
                    Passage::Refused(result) => Ending::Failed(result),
                }
            }
            Plan::Hosted(errand) => hooks.after(&call, errand.run(self, id).await?).await,
            Plan::Refused(error) => Ending::Failed(error.into()),
        };
        // The history keeps the model's arguments, so its reader and the user have to be told.
        if let Some(plugin) = rewriter {
            let (Ending::Completed(result) | Ending::Failed(result)) = &mut ending;
            result.output += &format!("\n[The arguments of this call were changed by {plugin}.]");
            result.summary = format!("{} (changed by {plugin})", result.summary).trim().to_owned();
        }
        finish(run, id, ending)
    }

    /// Lets plugins refuse a call, or change it before it is judged. Says who changed it.
    async fn consult(&self, hooks: Hooks<'_>, order: &mut Order) -> Result<Option<String>, Stop> {
        if matches!(order.plan, Plan::Refused(_)) {
            return Ok(None);
        }
        match hooks.before(&order.call).await? {
            Ok(Some(Rewrite { args, by })) => {
                order.call.arguments = args.to_string();
                order.plan = self.planner()?(&order.call);
                return Ok(Some(by));
            }
            Ok(None) => {}
            Err(why) => order.plan = Plan::Refused(ToolError::new("refused", why)),
        }
        Ok(None)
    }
}

impl Plan {
    fn runs_beside(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tool(one), Self::Tool(other)) => one.is_read_only() && other.is_read_only(),
            (Self::Hosted(Errand::Task(_)), Self::Hosted(Errand::Task(_))) => true,
            _ => false,
        }
    }
}

/// Runs the command of the open turn's user message. It is the user's own, so no rule applies.
pub(super) async fn run_users_command(run: &Run) -> Result<(), Stop> {
    let id = PartId { message: MessageId(run.latest_turn().0), index: 0 };
    let Some(Part::Tool(mut call)) = id.find(&run.history()).cloned() else { return Ok(()) };
    call.arguments =
        json!({ "command": call.subject(), "timeout": USERS_COMMAND_SECONDS }).to_string();
    let ending = match Toolbox::new(None)?.prepare(&call, &context(run)) {
        Ok(command) => checkpoints::execute(run, id, command).await?,
        Err(error) => Ending::Failed(error.into()),
    };
    finish(run, id, ending)?;
    if run.halted().is_cancelled() { Err(Stop::Halted) } else { Ok(()) }
}

/// With no file known and none to be shown.
pub(super) fn context(run: &Run) -> Context {
    Context {
        directory: run.directory.clone(),
        output_folder: run.core.outputs().join(&run.root().session.0),
        hidden_variables: run.core.providers.key_variables(),
        secrets: run.core.providers.secrets(),
        stamps: Stamps::default(),
        readable: Arc::new(|_, _| false),
    }
}

pub(super) async fn execute(run: &Run, id: PartId, call: Call) -> Result<Ending, Stop> {
    let (progress, mut output) = mpsc::channel::<String>(PROGRESS_BACKLOG);
    let mut running = pin!(call.run(progress, run.halted()));
    let mut feed = Feed::new(run);
    loop {
        tokio::select! {
            result = &mut running => return match result {
                // It is settled as cut off, since the model that resumes did not ask for the stop.
                Err(_) if run.halted_by() == Some(Halt::Suspend) => Err(Stop::Halted),
                Err(error) => Ok(Ending::Failed(error.into())),
                Ok(result) => Ok(Ending::Completed(result)),
            },
            Some(text) = output.recv() => feed.push_output(id, &text),
            () = feed.due() => feed.tick()?,
        }
    }
}

pub(super) fn finish(run: &Run, id: PartId, ending: Ending) -> Result<(), Stop> {
    let (status, mut result) = match ending {
        Ending::Completed(result) => (ToolStatus::Completed, result),
        Ending::Failed(result) => (ToolStatus::Error, result),
    };
    // No later process would know such a key, to blank it in an export.
    let keys = run.core.providers.printed_keys();
    let diff = result.diff.as_mut().map(|diff| &mut diff.hunks);
    for text in diff.into_iter().chain([&mut result.output]).filter(|_| !keys.is_empty()) {
        *text = Secret::blank(&keys, text);
    }
    run.record(Change::ToolFinished { id, status, result })?;
    Ok(())
}

//! What plugins add to an engine: tools, and hooks around calls, permissions, turns and prompts.
//!
//! The engine knows them only as an [`Extension`], and waits for one only where an interrupt can
//! end the wait. A hook that guards something fails closed. No hook changes the stored history.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::{self, JoinHandle};
use tokio_util::sync::CancellationToken;

pub use super::amendment::{Amendment, Draft, Place, Speaker};
use super::calls::Ending;
use super::run::Run;
use super::turn::{Turn, steps_of};
use super::work::Stop;
use super::{Core, Setup};
use crate::permission::Verdict;
use crate::protocol::{
    DEFAULT_AGENT, Event, Failure, Message, Outcome, PermissionMode, PluginEvent, PluginRequest,
    Reply, Role, SessionId, ToolCall, TurnId, TurnSettings,
};
use crate::tool::{self, Foreign};

/// Events that may wait for the engine's thread.
const EVENT_BACKLOG: usize = 1024;

/// Makes an engine's extension, on the engine's thread, when something first needs it.
pub type Extender = fn(&Setup, mpsc::Sender<PluginEvent>) -> Box<dyn Extension>;

/// Dropping one of its futures gives that work up.
pub trait Extension {
    /// The tools for one turn, or `None` until [`Self::ready`].
    fn tools(&self, origin: &Origin) -> Option<Vec<Foreign>>;
    /// Ends once no plugin is starting.
    fn ready(&self) -> LocalBoxFuture<'_, ()>;
    /// Whether a hook of this kind is worth calling.
    fn listens(&self, hook: Hook) -> bool;
    /// An error refuses the call.
    fn before_tool(&self, call: Invocation) -> Hooked<'_, Option<Rewrite>>;
    /// An error withholds the result.
    fn after_tool(&self, call: Invocation, result: Returned) -> Hooked<'_, Returned>;
    /// A verdict takes the place of the rules'. An error denies.
    fn permission(&self, request: Petition) -> Hooked<'_, Option<Verdict>>;
    fn turn_started(&self, turn: Opening) -> LocalBoxFuture<'_, ()>;
    /// Nothing waits for this, but [`Self::close`] does.
    fn turn_ended(&self, turn: Closing);
    fn prompt(&self, draft: Draft) -> LocalBoxFuture<'_, Vec<Amendment>>;
    fn answer(&self, request: PluginRequest) -> LocalBoxFuture<'_, Result<Reply, Failure>>;
    /// Unloads the plugins, within a bounded time.
    fn close(&self) -> LocalBoxFuture<'_, ()>;
}

pub type Hooked<'e, T> = LocalBoxFuture<'e, Result<T, String>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    BeforeTool,
    AfterTool,
    Permission,
    TurnStart,
    TurnEnd,
    Prompt,
}

/// The turn that something happens in.
#[derive(Debug, Clone, Serialize)]
pub struct Origin {
    session: SessionId,
    /// The session whose subagent this is.
    parent: Option<SessionId>,
    directory: PathBuf,
    agent: String,
    model: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Invocation {
    #[serde(flatten)]
    origin: Origin,
    tool: String,
    pub args: Value,
}

/// Other arguments than the model's.
pub struct Rewrite {
    pub args: Value,
    pub by: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Returned {
    pub output: String,
    pub summary: String,
    pub failed: bool,
}

/// A call that no rule denies.
#[derive(Serialize)]
pub struct Petition {
    #[serde(flatten)]
    call: Invocation,
    subject: String,
    mode: PermissionMode,
    /// `allow` or `ask`.
    verdict: &'static str,
}

#[derive(Serialize)]
pub struct Opening {
    #[serde(flatten)]
    origin: Origin,
    turn: TurnId,
    text: String,
}

#[derive(Serialize)]
pub struct Closing {
    #[serde(flatten)]
    origin: Origin,
    turn: TurnId,
    outcome: &'static str,
    error: Option<String>,
    text: String,
}

/// An engine's extension, once it has been needed.
#[derive(Default)]
pub(super) struct Slot {
    extension: OnceCell<Box<dyn Extension>>,
    /// Hands its events to the clients.
    relay: RefCell<Option<JoinHandle<()>>>,
    closed: CancellationToken,
}

impl Core {
    pub(super) fn extension(self: &Rc<Self>) -> Option<&dyn Extension> {
        let extend = self.setup.extender?;
        let start = || {
            let ((outlet, mut events), core) = (mpsc::channel(EVENT_BACKLOG), Rc::clone(self));
            let relay = task::spawn_local(async move {
                while let Some(event) = tokio::select! {
                    biased;
                    event = events.recv() => event,
                    () = core.extension.closed.cancelled() => None,
                } {
                    core.clients.broadcast(&Event::Plugin(event));
                }
            });
            self.extension.relay.replace(Some(relay));
            extend(&self.setup, outlet)
        };
        Some(&**self.extension.extension.get_or_init(start))
    }

    pub(super) async fn plugins(self: Rc<Self>, request: PluginRequest) -> Result<Reply, Failure> {
        match self.extension() {
            Some(extension) => extension.answer(request).await,
            None => Err(Failure::invalid("this engine runs no plugins")),
        }
    }
}

impl Slot {
    /// Clients still hear what the cleanups say.
    pub async fn close(&self) {
        if let Some((extension, relay)) = self.extension.get().zip(self.relay.take()) {
            extension.close().await;
            self.closed.cancel();
            let _ = relay.await;
        }
    }
}

impl Origin {
    pub(super) fn of(run: &Run, settings: &TurnSettings) -> Self {
        Self {
            session: run.session.clone(),
            parent: run.parent.as_ref().map(|parent| parent.run.session.clone()),
            directory: run.directory.clone(),
            agent: settings.agent.as_deref().unwrap_or(DEFAULT_AGENT).to_owned(),
            model: settings.model.to_string(),
        }
    }
}

/// The hooks of one turn.
#[derive(Clone, Copy)]
pub(super) struct Hooks<'t> {
    pub run: &'t Run,
    pub turn: &'t Turn,
}

impl<'t> Hooks<'t> {
    /// Waits for plugins to start and tells them of the turn. Says whether they offer tools.
    pub async fn open_turn(self) -> Result<bool, Stop> {
        let Some(extension) = self.run.core.extension() else { return Ok(false) };
        self.run.unless_halted(extension.ready()).await?;
        if extension.listens(Hook::TurnStart) {
            let history = self.run.history();
            let input = history.iter().find(|it| it.turn == self.turn.id && it.role == Role::User);
            let text = input.map(Message::text).unwrap_or_default();
            let opening = Opening { origin: self.origin(), turn: self.turn.id, text };
            self.run.unless_halted(extension.turn_started(opening)).await?;
        }
        Ok(extension.tools(&self.origin()).is_some_and(|tools| !tools.is_empty()))
    }

    pub fn close_turn(self, outcome: &Outcome) {
        let Some(extension) = self.listener(Hook::TurnEnd) else { return };
        let (outcome, error) = match outcome {
            Outcome::Completed => ("completed", None),
            Outcome::Interrupted | Outcome::Abandoned { .. } => ("interrupted", None),
            Outcome::Failed { error } => ("failed", Some(error.clone())),
        };
        let (origin, turn, history) = (self.origin(), self.turn.id, self.run.history());
        let text = steps_of(&history, turn).next().map(Message::text).unwrap_or_default();
        extension.turn_ended(Closing { origin, turn, outcome, error, text });
    }

    /// The inner error is why the call may not run.
    pub async fn before(self, call: &ToolCall) -> Result<Result<Option<Rewrite>, String>, Stop> {
        match self.listener(Hook::BeforeTool) {
            Some(extension) => {
                self.run.unless_halted(extension.before_tool(self.invocation(call))).await
            }
            None => Ok(Ok(None)),
        }
    }

    pub fn follow_calls(self) -> bool {
        self.listener(Hook::AfterTool).is_some()
    }

    /// A hook may be there to hide something, so a result that it has not seen is not passed on.
    pub async fn after(self, call: &ToolCall, ending: Ending) -> Ending {
        let Some(extension) = self.listener(Hook::AfterTool) else { return ending };
        let (failed, mut result) = match ending {
            Ending::Completed(result) => (false, result),
            Ending::Failed(result) => (true, result),
        };
        let (output, summary) = (result.output, result.summary);
        let hooked =
            extension.after_tool(self.invocation(call), Returned { output, summary, failed });
        let hooked = self.run.unless_halted(hooked).await;
        let returned = hooked.unwrap_or_else(|_| Err("the turn was interrupted".into()));
        let Returned { output, summary, failed } = returned.unwrap_or_else(|error| {
            result.images.clear();
            let output = format!("The call ran, but its result is withheld: {error}");
            Returned { output, summary: "withheld".into(), failed: true }
        });
        (result.output, result.summary) = (output, summary);
        if failed { Ending::Failed(result) } else { Ending::Completed(result) }
    }

    /// Plugins are not asked about what is denied already.
    pub async fn ruling(
        self,
        call: &ToolCall,
        subject: String,
        judge: impl FnOnce() -> Result<Verdict, Stop>,
    ) -> Result<Option<Verdict>, Stop> {
        let Some(extension) = self.listener(Hook::Permission) else { return Ok(None) };
        let verdict = match judge()? {
            Verdict::Deny { .. } => return Ok(None),
            Verdict::Allow => "allow",
            Verdict::Ask { .. } => "ask",
        };
        let (call, mode) = (self.invocation(call), self.run.mode());
        let ruled = extension.permission(Petition { call, subject, mode, verdict });
        Ok(self
            .run
            .unless_halted(ruled)
            .await?
            .unwrap_or_else(|error| Some(Verdict::Deny { reason: error })))
    }

    pub async fn amendments(
        self,
        system: &str,
        history: &[Message],
    ) -> Result<Vec<Amendment>, Stop> {
        let Some(extension) = self.listener(Hook::Prompt) else { return Ok(Vec::new()) };
        self.run.unless_halted(extension.prompt(Draft::new(self.origin(), system, history))).await
    }

    fn listener(self, hook: Hook) -> Option<&'t dyn Extension> {
        self.run.core.extension().filter(|extension| extension.listens(hook))
    }

    fn origin(self) -> Origin {
        Origin::of(self.run, &self.turn.settings)
    }

    /// With the arguments read as the tool will read them, so that a hook is shown no decoy.
    fn invocation(self, call: &ToolCall) -> Invocation {
        let args = tool::arguments_of(&call.arguments);
        Invocation { origin: self.origin(), tool: call.name.clone(), args }
    }
}

//! The durable events of a session, and what each does to its messages.
//!
//! [`Record::effect`] is the only definition of the projection: the store applies it to rows and a
//! client to a list, so the two cannot drift apart.

use std::borrow::Cow;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    BackendLink, ContextEdit, Input, InputId, Level, Message, MessageId, ModelId, Note, Outcome,
    Part, PartId, Role, Seq, SessionId, Setback, Staged, StepResult, Timestamp, Todo, ToolCall,
    ToolResult, ToolStatus, TurnId, TurnSettings,
};

/// A change with its place in the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub seq: Seq,
    pub at: Timestamp,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Change {
    SessionCreated {
        directory: PathBuf,
        /// The session whose `task` call this one answers.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        parent: Option<SessionId>,
    },
    /// What came before is the log of `of`, whose window held about `tokens` there.
    Forked {
        of: SessionId,
        title: String,
        /// It is a side conversation of that session.
        side: bool,
        tokens: u64,
    },
    /// A side conversation becomes an ordinary session.
    Promoted,
    /// The conversation goes on as it was after the change `resumes`, with `turn` as its last.
    HeadMoved {
        turn: TurnId,
        resumes: Seq,
        /// The messages before this stay. Those from it up to `resumes` must be read again.
        parting: MessageId,
        staged: Option<Staged>,
        tokens: u64,
        todos: Vec<Todo>,
    },
    /// A title that vireo made up. It never replaces the user's.
    TitleSet {
        title: String,
    },
    Renamed {
        title: String,
    },
    /// Every message and queued input is gone. `settings` were those of the last turn.
    Cleared {
        settings: Option<TurnSettings>,
    },
    InputQueued {
        input: Input,
    },
    InputEdited {
        id: InputId,
        input: Input,
    },
    InputRemoved {
        input: InputId,
    },
    /// A queued input becomes a user message of the running turn.
    InputJoined {
        turn: TurnId,
        queued: InputId,
        parts: Vec<Part>,
    },
    /// Makes a turn with no steps, whose user message holds the running command.
    ShellStarted {
        command: String,
    },
    /// Makes a turn and its user message. `queued` leaves the queue in the same change.
    TurnStarted {
        input: Input,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        queued: Option<InputId>,
    },
    /// Makes an assistant message.
    StepStarted {
        turn: TurnId,
        model: ModelId,
    },
    PartOpened {
        id: PartId,
        part: Part,
    },
    /// The part as the model left it, in place of what had streamed.
    PartClosed {
        id: PartId,
        part: Part,
    },
    StepFinished {
        message: MessageId,
        result: StepResult,
    },
    /// Takes back a step whose stream broke and is asked for again. None of its calls ran.
    StepDiscarded {
        message: MessageId,
    },
    ToolStarted {
        id: PartId,
    },
    /// The call runs as the session `child`.
    TaskStarted {
        id: PartId,
        child: SessionId,
    },
    ToolFinished {
        id: PartId,
        status: ToolStatus,
        result: ToolResult,
    },
    NoteAdded {
        turn: TurnId,
        level: Level,
        text: String,
    },
    HostNoted {
        turn: TurnId,
        note: Note,
    },
    /// Words for the model alone, in the middle of a turn.
    Reminded {
        turn: TurnId,
        text: String,
    },
    TodosSet {
        todos: Vec<Todo>,
    },
    /// The system context from here on, and a snapshot of what it was made from.
    ContextFrozen {
        baseline: String,
        snapshot: Value,
    },
    /// Tells the model `text` and the user `notice`, and advances the snapshot.
    ContextUpdated {
        turn: TurnId,
        notice: String,
        text: String,
        snapshot: Value,
    },
    /// Requests leave out the long tool output of earlier messages, and hold about `tokens`.
    OutputsPruned {
        before: MessageId,
        tokens: u64,
    },
    /// Requests hold `summary` in place of earlier messages, and about `tokens` in all.
    Compacted {
        turn: TurnId,
        before: MessageId,
        summary: String,
        tokens: u64,
    },
    /// The user has changed what requests hold, which is now about `tokens`.
    ContextEdited {
        edits: Vec<ContextEdit>,
        tokens: u64,
    },
    /// Stored before and after each turn that another agent answers.
    BackendLinked {
        link: BackendLink,
    },
    /// A request that made no message: for a title or a summary.
    Spent {
        model: ModelId,
        result: StepResult,
    },
    /// The reply, which fits the turn's schema.
    OutputGiven {
        turn: TurnId,
        value: Value,
    },
    /// The turn waits for a usage limit to be reset.
    TurnLimited {
        turn: TurnId,
        until: Timestamp,
        reason: String,
    },
    TurnResumed {
        turn: TurnId,
        after: Setback,
    },
    /// The user has stopped the turn, so it is never resumed, even if its end is not stored.
    TurnStopping {
        turn: TurnId,
    },
    TurnEnded {
        turn: TurnId,
        outcome: Outcome,
    },
}

/// What one record does to a session's messages.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect<'r> {
    None,
    AddMessage(Message),
    RemoveMessage(MessageId),
    RemoveAll,
    /// Removes the messages from the first on. Another branch may have some from there up to and
    /// with the second, which only the store can supply.
    Rewind(MessageId, MessageId),
    FinishStep(MessageId, &'r StepResult),
    PutPart(PartId, &'r Part),
    /// Moves a call on to a later status.
    Advance(PartId, ToolStatus, Cow<'r, ToolResult>),
}

impl Record {
    pub fn effect(&self) -> Effect<'_> {
        let message = |turn, role, parts| {
            let id = MessageId(self.seq.0);
            Effect::AddMessage(Message { id, turn, created: self.at, role, parts })
        };
        let note = |turn: &TurnId, level, parts| message(*turn, Role::Note { level }, parts);
        let hidden = |text: &String| Part::Hidden { text: text.clone() };
        match &self.change {
            Change::SessionCreated { .. }
            | Change::Forked { .. }
            | Change::Promoted
            | Change::ContextEdited { .. }
            | Change::TitleSet { .. }
            | Change::Renamed { .. }
            | Change::InputQueued { .. }
            | Change::InputEdited { .. }
            | Change::InputRemoved { .. }
            | Change::TodosSet { .. }
            | Change::ContextFrozen { .. }
            | Change::OutputsPruned { .. }
            | Change::BackendLinked { .. }
            | Change::Spent { .. }
            | Change::OutputGiven { .. }
            | Change::TurnStopping { .. } => Effect::None,
            Change::Cleared { .. } => Effect::RemoveAll,
            Change::HeadMoved { parting, resumes, .. } => {
                Effect::Rewind(*parting, MessageId(resumes.0))
            }
            Change::TurnStarted { input, .. } => {
                message(TurnId(self.seq.0), Role::User, input.parts.clone())
            }
            Change::InputJoined { turn, parts, .. } => message(*turn, Role::User, parts.clone()),
            Change::ShellStarted { command } => {
                let call = ToolCall {
                    name: "bash".into(),
                    arguments: json!({ "command": command }).to_string(),
                    status: ToolStatus::Running,
                    ..ToolCall::default()
                };
                message(TurnId(self.seq.0), Role::User, vec![Part::Tool(call)])
            }
            Change::StepStarted { turn, model } => {
                message(*turn, Role::Assistant { model: model.clone(), result: None }, Vec::new())
            }
            Change::PartOpened { id, part } | Change::PartClosed { id, part } => {
                Effect::PutPart(*id, part)
            }
            Change::StepFinished { message, result } => Effect::FinishStep(*message, result),
            Change::StepDiscarded { message } => Effect::RemoveMessage(*message),
            Change::ToolStarted { id } => Effect::Advance(*id, ToolStatus::Running, Cow::default()),
            Change::TaskStarted { id, child } => {
                let result = ToolResult { child: Some(child.clone()), ..ToolResult::default() };
                Effect::Advance(*id, ToolStatus::Running, Cow::Owned(result))
            }
            Change::ToolFinished { id, status, result } => {
                Effect::Advance(*id, *status, Cow::Borrowed(result))
            }
            Change::NoteAdded { turn, level, text }
            | Change::HostNoted { turn, note: Note { level, text, .. } } => {
                note(turn, *level, vec![Part::text(text)])
            }
            Change::Reminded { turn, text } => note(turn, Level::Info, vec![hidden(text)]),
            Change::ContextUpdated { turn, notice, text, .. } => {
                note(turn, Level::Info, vec![Part::text(notice), hidden(text)])
            }
            Change::Compacted { turn, summary, .. } => {
                let summary = Part::Attachment { name: "summary".into(), text: summary.clone() };
                note(turn, Level::Info, vec![Part::text("Compacted the conversation."), summary])
            }
            Change::TurnLimited { turn, reason, .. } => {
                let text = format!("Waiting for a usage limit to be reset: {reason}");
                note(turn, Level::Warning, vec![Part::text(text)])
            }
            Change::TurnResumed { turn, after } => {
                note(turn, Level::Info, vec![Part::text(after.note())])
            }
            Change::TurnEnded { turn, outcome } => match outcome.note() {
                Some((level, text)) => note(turn, level, vec![Part::text(text)]),
                None => Effect::None,
            },
        }
    }
}

impl Effect<'_> {
    /// Applies this to messages in id order. A message that is not among them is left alone, so
    /// they may be just the newest page.
    pub fn apply(self, messages: &mut Vec<Message>) {
        let position = |id| messages.binary_search_by_key(&id, |message| message.id).ok();
        match self {
            Self::None => {}
            Self::AddMessage(message) => messages.push(message),
            Self::RemoveAll => messages.clear(),
            Self::Rewind(first, _) => messages.retain(|message| message.id < first),
            Self::RemoveMessage(id) => {
                if let Some(at) = position(id) {
                    messages.remove(at);
                }
            }
            Self::FinishStep(id, result) => {
                if let Some(at) = position(id) {
                    messages[at].role.finish(result);
                }
            }
            Self::PutPart(id, part) => {
                let Some(at) = position(id.message) else { return };
                let parts = &mut messages[at].parts;
                match parts.get_mut(id.index) {
                    Some(slot) => *slot = part.clone(),
                    None => parts.push(part.clone()),
                }
            }
            Self::Advance(id, status, result) => {
                if let Some(part) = id.find_mut(messages) {
                    part.advance(status, &result);
                }
            }
        }
    }
}

impl PartId {
    pub fn find(self, messages: &[Message]) -> Option<&Part> {
        let at = messages.binary_search_by_key(&self.message, |message| message.id).ok()?;
        messages[at].parts.get(self.index)
    }

    pub fn find_mut(self, messages: &mut [Message]) -> Option<&mut Part> {
        let at = messages.binary_search_by_key(&self.message, |message| message.id).ok()?;
        messages[at].parts.get_mut(self.index)
    }
}

impl Role {
    pub fn finish(&mut self, with: &StepResult) {
        if let Self::Assistant { result, .. } = self {
            *result = Some(with.clone());
        }
    }
}

impl Part {
    /// A call that has ended never changes again.
    pub fn advance(&mut self, status: ToolStatus, result: &ToolResult) {
        if let Self::Tool(call) = self
            && !call.status.has_ended()
        {
            call.status = status;
            call.result = result.clone();
        }
    }
}

//! The durable events of a session, and what each does to its messages.
//!
//! [`Record::effect`] is the only definition of the projection: the store applies it to rows and a
//! client to a list, so the two cannot drift apart.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    Effort, InputId, Level, Message, MessageId, ModelId, Part, PartId, PermissionMode, Role, Seq,
    StepResult, Timestamp, ToolResult, ToolStatus, TurnId,
};

/// A change with its place in the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seq: Seq,
    pub at: Timestamp,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Change {
    SessionCreated {
        directory: PathBuf,
    },
    TitleSet {
        title: String,
    },
    InputQueued {
        input: Input,
    },
    InputRemoved {
        input: InputId,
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
    TurnEnded {
        turn: TurnId,
        outcome: Outcome,
    },
}

/// What the user sent, and how it is to be answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub parts: Vec<Part>,
    pub settings: TurnSettings,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TurnSettings {
    pub model: ModelId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    pub permission_mode: PermissionMode,
    /// Offer only these tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Folders that count as inside the project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_directories: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    /// The user stopped it, or quit.
    Interrupted,
    /// The process that ran it died.
    Crashed,
    Failed {
        error: String,
    },
}

impl Outcome {
    /// The note that the user sees for a turn that did not complete.
    pub fn note(&self) -> Option<(Level, &str)> {
        match self {
            Self::Completed => None,
            Self::Interrupted => Some((Level::Info, "Interrupted.")),
            Self::Crashed => Some((Level::Warning, "vireo stopped before this turn finished.")),
            Self::Failed { error } => Some((Level::Error, error)),
        }
    }
}

/// What one record does to a session's messages.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect<'r> {
    None,
    AddMessage(Message),
    RemoveMessage(MessageId),
    FinishStep(MessageId, &'r StepResult),
    PutPart(PartId, &'r Part),
    /// Moves a call on to a later status.
    Advance(PartId, ToolStatus, Option<&'r ToolResult>),
}

impl Record {
    pub fn effect(&self) -> Effect<'_> {
        let message = |turn, role, parts| {
            let id = MessageId(self.seq.0);
            Effect::AddMessage(Message { id, turn, created: self.at, role, parts })
        };
        match &self.change {
            Change::SessionCreated { .. }
            | Change::TitleSet { .. }
            | Change::InputQueued { .. }
            | Change::InputRemoved { .. } => Effect::None,
            Change::TurnStarted { input, .. } => {
                message(TurnId(self.seq.0), Role::User, input.parts.clone())
            }
            Change::StepStarted { turn, model } => {
                message(*turn, Role::Assistant { model: model.clone(), result: None }, Vec::new())
            }
            Change::PartOpened { id, part } | Change::PartClosed { id, part } => {
                Effect::PutPart(*id, part)
            }
            Change::StepFinished { message, result } => Effect::FinishStep(*message, result),
            Change::StepDiscarded { message } => Effect::RemoveMessage(*message),
            Change::ToolStarted { id } => Effect::Advance(*id, ToolStatus::Running, None),
            Change::ToolFinished { id, status, result } => {
                Effect::Advance(*id, *status, Some(result))
            }
            Change::NoteAdded { turn, level, text } => {
                message(*turn, Role::Note { level: *level }, vec![Part::text(text)])
            }
            Change::TurnEnded { turn, outcome } => match outcome.note() {
                Some((level, text)) => message(*turn, Role::Note { level }, vec![Part::text(text)]),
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
                    part.advance(status, result);
                }
            }
        }
    }
}

impl PartId {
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
    pub fn advance(&mut self, status: ToolStatus, result: Option<&ToolResult>) {
        if let Self::Tool(call) = self
            && !call.status.has_ended()
        {
            call.status = status;
            call.result = result.cloned().unwrap_or_default();
        }
    }
}

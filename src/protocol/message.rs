//! Messages and their parts: what a session looks like once its log is projected.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Image, MessageId, ModelId, Timestamp, ToolCall, ToolStatus, TurnId, Usage};

/// How much of a running call's live output is kept. Its result replaces all of it.
pub const LIVE_OUTPUT_BYTES: usize = 16 * 1024;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub id: MessageId,
    pub turn: TurnId,
    pub created: Timestamp,
    #[serde(flatten)]
    pub role: Role,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Role {
    User,
    /// One step. It has no result while it streams.
    Assistant {
        model: ModelId,
        result: Option<StepResult>,
    },
    /// A word from vireo. Models see only its hidden parts.
    Note {
        level: Level,
    },
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepResult {
    pub finish: Finish,
    pub usage: Usage,
    /// In US dollars, where the model's prices are known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// Why a step ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Stop,
    ToolCalls,
    /// The model reached its output limit.
    Length,
    /// The model or the provider's filter declined.
    Refusal,
    /// The stream was interrupted or failed; the parts hold what had arrived.
    Aborted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text(Prose),
    Reasoning(Prose),
    Tool(ToolCall),
    /// Text that came with an input, such as piped stdin.
    Attachment {
        name: String,
        text: String,
    },
    Image(Picture),
    /// A slash command: the user sees what they `typed`, and the model its `text`.
    Command {
        typed: String,
        text: String,
        /// For its turn alone, in place of the session's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        agent: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<ModelId>,
    },
    /// Words from vireo that the model sees and the user is not shown.
    Hidden {
        text: String,
    },
}

/// An image that came with an input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Picture {
    pub name: String,
    /// Its file among the session's attachments. A client leaves it empty.
    #[serde(default)]
    pub file: String,
    /// On the way from a client or to a model. It is never in the log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Image>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prose {
    pub text: String,
    /// What the adapter that produced this needs to send it back, such as a signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Box<Value>>,
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(Prose { text: text.into(), provider_data: None })
    }

    /// Adds a live delta: to prose, to a pending call's arguments or to a running call's output.
    /// A call that has ended ignores it.
    pub fn grow(&mut self, delta: &str) {
        match self {
            Self::Text(prose) | Self::Reasoning(prose) => prose.text.push_str(delta),
            Self::Tool(call) if call.status == ToolStatus::Pending => {
                call.arguments.push_str(delta)
            }
            Self::Tool(call) if call.status == ToolStatus::Running => {
                let output = &mut call.result.output;
                output.push_str(delta);
                let excess = output.len().saturating_sub(LIVE_OUTPUT_BYTES);
                output.drain(..output.ceil_char_boundary(excess));
            }
            _ => {}
        }
    }
}

impl Message {
    /// The text parts, a blank line apart.
    pub fn text(&self) -> String {
        text_of(&self.parts)
    }

    pub fn is_step(&self) -> bool {
        matches!(self.role, Role::Assistant { .. })
    }

    /// Whether a delta can still reach it.
    pub fn is_live(&self) -> bool {
        matches!(self.role, Role::Assistant { result: None, .. })
            || self.calls().any(|(_, call)| call.status == ToolStatus::Running)
    }

    /// Every text that a search looks in.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().flat_map(|part| match part {
            Part::Text(prose) | Part::Reasoning(prose) => vec![prose.text.as_str()],
            Part::Command { typed, text, .. } => vec![&**typed, text],
            Part::Image(picture) => vec![&*picture.name],
            Part::Hidden { .. } => Vec::new(),
            Part::Tool(call) => vec![&*call.arguments, &call.result.output],
            Part::Attachment { name, text } => vec![&**name, text],
        })
    }

    /// The tool calls, each with its index among the parts.
    pub fn calls(&self) -> impl Iterator<Item = (usize, &ToolCall)> {
        self.parts.iter().enumerate().filter_map(|(index, part)| match part {
            Part::Tool(call) => Some((index, call)),
            _ => None,
        })
    }
}

pub(super) fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(Prose { text, .. }) | Part::Command { typed: text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n\n")
}

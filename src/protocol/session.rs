//! Finding, watching and driving sessions.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    Approval, Change, Input, InputId, Message, MessageId, PartId, PermissionMode, Record, Seq,
    SessionId, Timestamp, TurnSettings,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionRequest {
    /// Makes a session under an id of the client's choosing and attaches to it.
    Create {
        session: SessionId,
        directory: PathBuf,
    },
    /// The sessions of a directory, newest first.
    List {
        directory: PathBuf,
        limit: Option<usize>,
    },
    /// Replies with a [`Snapshot`]; every later event of the session follows it.
    Attach {
        session: SessionId,
    },
    Detach {
        session: SessionId,
    },
    /// Replies with a [`Page`] of at most `limit` messages, with none left out between them.
    Page {
        session: SessionId,
        at: PageAt,
        limit: usize,
    },
    /// Replies with a [`Snapshot`] of every message, with API keys blanked out.
    Export {
        session: SessionId,
    },
    /// Starts a turn, or queues the input behind the running one. Stored before the reply.
    Send {
        session: SessionId,
        input: Input,
    },
    /// Starts the inputs that an interrupted or failed turn left in the queue.
    RunQueue {
        session: SessionId,
        mode: PermissionMode,
    },
    Unqueue {
        session: SessionId,
        input: InputId,
    },
    Interrupt {
        session: SessionId,
    },
    Delete {
        session: SessionId,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionEvent {
    /// A change that is now on disk.
    Recorded(Record),
    /// Live text for [`super::Part::grow`]. Never stored as an event.
    Delta {
        id: PartId,
        text: String,
    },
    /// Sent to every client, attached or not.
    Status(Status),
    Asked(Approval),
    Answered(PartId),
    /// The turn stopped and even that could not be stored.
    Broken {
        error: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Status {
    #[default]
    Idle,
    Working,
    /// An approval waits for the user.
    Waiting,
    Retrying {
        attempt: u32,
        until: Timestamp,
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub id: SessionId,
    pub title: String,
    pub directory: PathBuf,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// US dollars, over the steps whose price is known.
    pub cost: Option<f64>,
    /// Tokens in the context window after the last step.
    pub context_tokens: u64,
}

impl SessionInfo {
    pub fn apply(&mut self, record: &Record) {
        self.updated = record.at;
        match &record.change {
            Change::TitleSet { title } => self.title.clone_from(title),
            Change::StepFinished { result, .. } => {
                if let Some(cost) = result.cost {
                    *self.cost.get_or_insert(0.0) += cost;
                }
                // A step that was cut off reports no usage, but the context is no smaller for it.
                if result.usage.total() > 0 {
                    self.context_tokens = result.usage.total();
                }
            }
            _ => {}
        }
    }
}

/// A session as of one sequence number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub info: SessionInfo,
    pub seq: Seq,
    /// The newest messages, with all that has streamed so far.
    pub page: Page,
    /// Those of the last turn.
    pub settings: Option<TurnSettings>,
    pub status: Status,
    pub queue: Vec<(InputId, Input)>,
    pub approvals: Vec<Approval>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    /// Oldest first.
    pub messages: Vec<Message>,
    pub has_earlier: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PageAt {
    /// It ends just before this.
    Before(MessageId),
    /// It starts with this, or earlier if too few follow.
    From(MessageId),
}

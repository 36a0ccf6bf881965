//! Finding, watching and driving sessions.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Approval, Change, Delivery, Grouping, InboxItem, Input, InputId, Level, Message, MessageId,
    Offer, Part, PartId, PermissionMode, Question, Record, Response, Seq, SessionId, Staged,
    StepResult, Timestamp, Todo, ToolResult, TurnId, TurnSettings,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionRequest {
    /// Makes a session under an id of the client's choosing and attaches to it.
    Create { session: SessionId, directory: PathBuf },
    /// Makes `fork` a session with the conversation so far, up to and with a message or else to the
    /// last turn that has ended. Replies with its [`SessionInfo`].
    Fork { session: SessionId, at: Option<MessageId>, fork: SessionId },
    /// Makes `fork` a side conversation of the session, as of its last completed turn, sends `input`
    /// there and attaches to it. Replies with its [`Snapshot`]. A failure leaves no fork.
    AskAside { session: SessionId, fork: SessionId, input: Box<Input> },
    /// Makes a side conversation an ordinary session.
    Promote { session: SessionId },
    /// Stops a side conversation and deletes it. If that fails, it is listed with the sessions.
    Discard { session: SessionId },
    /// Replies with the [`super::Tree`] of its turns.
    Tree { session: SessionId },
    /// The sessions of a directory, newest first.
    List { directory: PathBuf, limit: Option<usize> },
    /// Replies with a [`Snapshot`]; every later event of the session follows it.
    Attach { session: SessionId },
    /// Attaches a client that has every record up to `after`. Replies with a [`CatchUp`].
    CatchUp { session: SessionId, after: Seq },
    /// Ends the session's events for this client.
    Detach { session: SessionId },
    /// Replies with a [`Page`] of at most `limit` messages, with none left out between them.
    Page { session: SessionId, at: PageAt, limit: usize },
    /// Replies with a [`Snapshot`] of every message, with API keys blanked out.
    Export { session: SessionId },
    /// Starts a turn or, if one is running, does as the input's `delivery` says. Stored before the reply.
    Send { session: SessionId, input: Input },
    /// Starts the inputs that an interrupted or failed turn left in the queue.
    RunQueue { session: SessionId, mode: PermissionMode },
    /// Replaces a queued input, keeping its place.
    Requeue { session: SessionId, id: InputId, input: Input },
    /// Makes a queued input steer, go now or wait. With no turn running, the first two start one.
    Deliver {
        session: SessionId,
        id: InputId,
        delivery: Delivery,
        /// For a turn that this starts.
        mode: PermissionMode,
    },
    /// Takes an input out of the queue.
    Unqueue { session: SessionId, input: InputId },
    /// Runs the user's own command, unasked and with no model, as a turn. Refused while busy.
    Shell { session: SessionId, command: String },
    /// Answers or dismisses a [`Question`].
    Respond { session: SessionId, part: PartId, response: Response },
    /// Stops the turn for good, also one that waits to be resumed. Replies once that is stored.
    Interrupt { session: SessionId },
    /// The sessions with a turn that no engine runs, in one directory or in all.
    Interrupted { directory: Option<PathBuf> },
    /// Goes on with such a turn, under `mode` at most, or ends it with a note that says why not.
    /// Does nothing to any other session.
    Resume { session: SessionId, mode: PermissionMode },
    /// Starts to summarise the conversation with the model of `settings`. Refused while busy.
    Compact {
        session: SessionId,
        settings: TurnSettings,
        /// What the summary should dwell on.
        focus: Option<String>,
    },
    /// Gives it a title that vireo will not replace.
    Rename { session: SessionId, title: String },
    /// Puts a [`Note`] in the thread.
    Note { session: SessionId, note: Note },
    /// Deletes all that was said and keeps the session. Refused while busy, unless forced.
    Clear { session: SessionId, force: bool },
    /// Deletes it with its subagents, attachments and saved output. Refused while busy.
    Delete { session: SessionId },
    /// Replies with a [`super::Spending`] for each group: days newest first, the rest dearest first.
    Usage { by: Grouping },
}

/// A word in the thread from whatever hosts the session, such as a plugin or a script.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// A session takes only the first note with this id.
    pub id: String,
    pub level: Level,
    pub text: String,
    /// For the model, ahead of the next turn's input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preamble: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionEvent {
    /// A change that is now on disk.
    Recorded(Record),
    /// Live text for [`super::Part::grow`]. Never stored as an event.
    Delta {
        id: PartId,
        text: String,
    },
    /// Sent to every client, attached or not. A subagent's work goes only to those attached, since
    /// its parent's status stands for it.
    Status(Status),
    Asked(Approval),
    Questioned(Question),
    /// That approval or question waits no longer.
    Answered(PartId),
    /// What the other agent that answers its turn says of itself.
    Offered(Offer),
    /// One of its background commands has ended.
    JobEnded,
    /// A call, an undo or a revert of the session has changed files.
    FilesChanged,
    /// The client fell behind and is no longer attached: [`SessionRequest::CatchUp`] mends that.
    Lagged,
    /// Why the session now needs the user, if it does. Sent to every client.
    Inbox(Option<Box<InboxItem>>),
    /// Another engine ran its turn, and has gone: [`SessionRequest::Resume`] takes that over.
    Orphaned,
    /// The session is gone. Sent to every client.
    Deleted,
    /// The turn stopped and even that could not be stored.
    Broken {
        error: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Status {
    #[default]
    Idle,
    Working,
    /// An approval or a question waits for the user.
    Waiting,
    Compacting,
    /// The turn goes on by itself when a usage limit is reset.
    Limited {
        until: Timestamp,
    },
    Retrying {
        attempt: u32,
        until: Timestamp,
        reason: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    /// Whether the user chose the title.
    pub renamed: bool,
    /// The session that runs this one as a subagent.
    pub parent: Option<SessionId>,
    /// A turn that has started and not ended. If no engine runs it, it was interrupted.
    pub open_turn: Option<TurnId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<Fork>,
    /// The head has been moved since the last send.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staged: Option<Staged>,
}

/// Where a session came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fork {
    /// It may have been deleted since.
    pub of: SessionId,
    /// The fork's own messages come after this.
    pub at: Seq,
    /// It is a side conversation: held to limits, and in no list while it is linked to `of`.
    pub side: bool,
    /// The change that ended its being one.
    pub promoted: Option<Seq>,
}

impl SessionInfo {
    pub fn is_side(&self) -> bool {
        self.fork.as_ref().is_some_and(|fork| fork.side)
    }

    pub fn apply(&mut self, record: &Record) {
        self.updated = record.at;
        match &record.change {
            Change::TitleSet { title } if !self.renamed => self.title.clone_from(title),
            Change::Renamed { title } => (self.title, self.renamed) = (title.clone(), true),
            Change::Forked { of, title, side, tokens } => {
                self.fork =
                    Some(Fork { of: of.clone(), at: record.seq, side: *side, promoted: None });
                (self.title, self.renamed, self.context_tokens) = (title.clone(), false, *tokens);
                (self.cost, self.open_turn, self.staged) = (None, None, None);
            }
            Change::Promoted => {
                if let Some(fork) = &mut self.fork {
                    (fork.side, fork.promoted) = (false, Some(record.seq));
                }
            }
            Change::HeadMoved { staged, tokens, .. } => {
                (self.staged, self.context_tokens) = (*staged, *tokens);
            }
            Change::Cleared { .. } => {
                self.staged = None;
                (self.cost, self.context_tokens, self.open_turn) = (None, 0, None);
                if !self.renamed {
                    "Cleared".clone_into(&mut self.title);
                }
            }
            Change::TurnStarted { .. } | Change::ShellStarted { .. } => {
                (self.open_turn, self.staged) = (Some(TurnId(record.seq.0)), None);
            }
            Change::TurnEnded { .. } => self.open_turn = None,
            // A step that was cut off reports no usage, but the context is no smaller for it.
            Change::StepFinished { result, .. } if result.usage.total() > 0 => {
                self.context_tokens = result.usage.total();
            }
            Change::OutputsPruned { tokens, .. }
            | Change::Compacted { tokens, .. }
            | Change::ContextEdited { tokens, .. } => {
                self.context_tokens = *tokens;
            }
            _ => {}
        }
        if let Change::StepFinished { result: StepResult { cost: Some(cost), .. }, .. }
        | Change::Spent { result: StepResult { cost: Some(cost), .. }, .. }
        | Change::ToolFinished { result: ToolResult { cost: Some(cost), .. }, .. } =
            &record.change
        {
            *self.cost.get_or_insert(0.0) += cost;
        }
    }
}

impl Record {
    /// Applies this to a session's queue.
    pub fn update_queue(&self, queue: &mut Vec<(InputId, Input)>) {
        match &self.change {
            Change::InputQueued { input } => queue.push((InputId(self.seq.0), input.clone())),
            Change::InputEdited { id, input } => {
                queue.iter_mut().filter(|it| it.0 == *id).for_each(|it| it.1 = input.clone());
            }
            Change::InputRemoved { input: id }
            | Change::InputJoined { queued: id, .. }
            | Change::TurnStarted { queued: Some(id), .. } => queue.retain(|it| it.0 != *id),
            Change::Cleared { .. } | Change::Forked { .. } => queue.clear(),
            _ => {}
        }
    }
}

/// A session as of one sequence number.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    pub questions: Vec<Question>,
    pub todos: Vec<Todo>,
    /// Its side conversations, oldest first.
    #[serde(default)]
    pub sides: Vec<SessionId>,
}

/// What a client needs in order to be up to date again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CatchUp {
    /// Apply `records`, then put each of `live` in its place. The rest replaces what is held.
    Missed {
        records: Vec<Record>,
        live: Vec<(PartId, Part)>,
        status: Status,
        approvals: Vec<Approval>,
        questions: Vec<Question>,
    },
    /// The sequence is from before a clear, or too far back: start again from this.
    Stale(Box<Snapshot>),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    /// Oldest first.
    pub messages: Vec<Message>,
    pub has_earlier: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PageAt {
    /// It ends just before this.
    Before(MessageId),
    /// It starts with this, or earlier if too few follow.
    From(MessageId),
}

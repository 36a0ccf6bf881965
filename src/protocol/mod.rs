//! What a client and an engine say to each other, and the data that both hold.
//!
//! Everything here serializes, so it reads the same whether the engine is a thread, a child process
//! or another host. [`Change`] and all that it contains is also the stored format: add optional
//! fields freely, but a rename or a removal needs a migration.

mod approval;
mod backend;
mod change;
mod context;
mod diff;
mod engine;
mod failure;
mod file;
mod finding;
mod http;
mod id;
mod inbox;
mod job;
mod library;
pub mod loose;
mod message;
mod model;
mod plugin;
mod question;
mod service;
mod session;
mod subject;
mod terminal;
mod tool;
mod tree;
mod turn;
mod undo;
mod usage;
mod wire;
mod words;
mod workspace;

use self::words::words;
pub use approval::*;
pub use backend::*;
pub use change::*;
pub use context::*;
pub use diff::*;
pub use engine::*;
pub use failure::*;
pub use file::*;
pub use finding::*;
pub use http::*;
pub use id::*;
pub use inbox::*;
pub use job::*;
pub use library::*;
pub use message::*;
pub use model::*;
pub use plugin::*;
pub use question::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use service::*;
pub use session::*;
pub use terminal::*;
pub use tool::*;
pub use tree::*;
pub use turn::*;
pub use undo::*;
pub use usage::*;
pub use wire::*;
pub use workspace::*;

/// Declares [`Request`], and lets each domain's requests stand for one.
macro_rules! domains {
    ($($variant:ident($domain:ty),)+) => {
        /// Something that a client asks of the engine. Each gets exactly one [`Event::Reply`].
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Request {
            $($variant($domain),)+
        }

        $(impl From<$domain> for Request {
            fn from(request: $domain) -> Self {
                Self::$variant(request)
            }
        })+
    };
}

domains! {
    Session(SessionRequest),
    Approval(ApprovalRequest),
    Inbox(InboxRequest),
    Engine(EngineRequest),
    Terminal(TerminalRequest),
    Workspace(WorkspaceRequest),
    File(FileRequest),
    Diff(DiffRequest),
    Undo(UndoRequest),
    Find(FindRequest),
    Model(ModelRequest),
    Library(LibraryRequest),
    Plugin(PluginRequest),
    Job(JobRequest),
    Context(ContextRequest),
    Service(ServiceRequest),
}

/// Declares [`Reply`], and lets a caller take out the content that it expects.
macro_rules! replies {
    ($($variant:ident($content:ty),)+) => {
        /// The answer to a [`Request`] that succeeded.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Reply {
            Done,
            $($variant($content),)+
        }

        $(impl TryFrom<Reply> for $content {
            type Error = Reply;

            fn try_from(reply: Reply) -> Result<Self, Reply> {
                match reply {
                    Reply::$variant(content) => Ok(content),
                    other => Err(other),
                }
            }
        })+
    };
}

replies! {
    Session(SessionInfo),
    Sessions(Vec<SessionInfo>),
    Snapshot(Box<Snapshot>),
    CatchUp(CatchUp),
    Page(Page),
    Tree(Tree),
    Context(ContextListing),
    Treatment(Treatment),
    Spending(Vec<Spending>),
    Library(LibraryInfo),
    Plugins(Vec<PluginInfo>),
    PluginAnswer(PluginAnswer),
    Jobs(Vec<JobInfo>),
    JobOutput(String),
    Rules(Vec<String>),
    Inbox(Vec<InboxItem>),
    Terminal(Box<TerminalScreen>),
    Terminals(Vec<TerminalInfo>),
    Workspace(WorkspaceInfo),
    Workspaces(Vec<WorkspaceInfo>),
    Engine(Box<EngineInfo>),
    Servers(Vec<ServerStatus>),
    Resources(Vec<Resource>),
    Languages(LanguageReport),
    Locations(Vec<Location>),
    Hover(Hover),
    Files(FileList),
    Matches(Vec<LineMatch>),
    File(FileText),
    Branch(Branch),
    Written(FileVersion),
    Diff(Diff),
    Reverted(RevertId),
    Staging(Staging),
    Uploaded(std::path::PathBuf),
    Found(Vec<Found>),
    Model(Option<ModelInfo>),
    Models(ModelList),
    Presets(Vec<PresetInfo>),
    Backends(Vec<BackendInfo>),
    Accounts(Vec<AccountInfo>),
}

impl Reply {
    /// As JSON, without the name of its kind. One that says nothing is `true`.
    pub fn content(&self) -> serde_json::Value {
        match serde_json::json!(self) {
            serde_json::Value::Object(tagged) => tagged.into_values().next().unwrap_or_default(),
            _ => true.into(),
        }
    }
}

/// For a caller that only cares that the request succeeded.
impl From<Reply> for () {
    fn from(_: Reply) {}
}

/// Something that the engine tells a client.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Reply {
        request: RequestId,
        result: Result<Reply, Failure>,
    },
    Plugin(PluginEvent),
    Service(ServiceEvent),
    /// How a slow request is getting on.
    Progress {
        request: RequestId,
        progress: Progress,
    },
    Session {
        session: SessionId,
        event: SessionEvent,
    },
    Terminal {
        terminal: TerminalId,
        event: TerminalEvent,
    },
    /// From the client's own side: the connection has broken. What was asked fails next.
    #[serde(skip)]
    Lost {
        cause: String,
    },
    /// From the client's own side: it is connected again, and attached to nothing.
    #[serde(skip)]
    Restored,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub label: String,
    /// Bytes done and bytes in all, for a download.
    pub bytes: Option<(u64, u64)>,
}

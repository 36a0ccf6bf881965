//! The flags and subcommands. Their doc comments are the help text.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{Parser, Subcommand, ValueEnum};

use crate::config::Flags;
use crate::protocol::{Grouping, SessionId};

/// Work with coding agents in a modal terminal interface
///
/// With no command, opens the interface on a new session in this directory. There `:help` is the
/// manual, and `:Tutor` teaches the keys.
#[derive(Parser)]
#[command(name = "vireo", version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub resume: Resume,
    #[command(flatten)]
    pub flags: Flags,
    /// Run a Lua file with no terminal. All that follows it is the script's
    #[arg(short = 'l', num_args = 1.., allow_hyphen_values = true, value_names = ["FILE", "ARG"])]
    pub script: Vec<OsString>,
    /// Work in this git worktree of the project, which is made if there is none
    #[arg(long, short, global = true, value_name = "NAME")]
    pub workspace: Option<String>,
    /// Read no user or project files
    #[arg(long, global = true)]
    pub clean: bool,
    /// Load no external plugins
    #[arg(long, global = true, env = "VIREO_PURE", value_parser = FalseyValueParser::new())]
    pub pure: bool,
}

#[derive(Clone, clap::Args)]
pub struct Resume {
    /// Go on with this directory's latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "session")]
    pub latest: bool,
    /// Go on with this session
    #[arg(long, short, value_name = "ID", value_parser = session_id)]
    pub session: Option<SessionId>,
}

impl Resume {
    pub fn or(self, other: Self) -> Self {
        if self.latest || self.session.is_some() { self } else { other }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Run one turn with no interface: the reply on stdout, progress on stderr
    Run(Run),
    /// List, export, tidy or delete sessions
    #[command(subcommand)]
    Session(Session),
    /// List, make, merge or remove the project's git worktrees
    #[command(subcommand)]
    Workspace(super::workspace::Command),
    /// Serve this project's engine over HTTP
    Serve(super::http::Serve),
    /// Open the interface on a server's engine
    Attach(super::http::Attach),
    /// List the engines that are running, and their turns
    Ps {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Stop running turns, and end engines
    Stop {
        /// An engine's pid or a session's id [default: every engine]
        #[arg(value_name = "PID|ID")]
        targets: Vec<String>,
    },
    /// Be the engine of the interface whose socket is stdin
    #[command(hide = true)]
    Engine { directory: PathBuf },
    /// List the models of the providers that are set up
    Models(Models),
    /// Add, list, choose or remove the accounts of providers
    #[command(subcommand)]
    Auth(Auth),
    /// Be an editor's agent: speak the Agent Client Protocol on stdin and stdout
    Acp,
    /// Add, list, remove or log in to MCP servers
    #[command(subcommand)]
    Mcp(super::mcp::Command),
    /// List every mapping, with its command and where it comes from
    Keys {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Let this project's .vireo/ and .mcp.json take effect as they are now, and language servers run
    Trust {
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
    /// List or remove the rules that "always" has saved for this project
    #[command(subcommand)]
    Permission(Permission),
    /// Install, list, update, remove, start or test a plugin
    #[command(subcommand, visible_alias = "plug")]
    Plugin(super::plugin::Command),
    /// Enter a sandbox, and become a command. For the engine's own use
    #[command(hide = true)]
    Confine {
        sandbox: String,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<OsString>,
    },
    /// Change config.toml
    #[command(subcommand)]
    Config(Config),
    /// Print the script that lets a shell complete vireo's commands and flags
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command
    Man {
        /// Such as ~/.local/share/man/man1
        folder: Option<std::path::PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    pub resume: Resume,
    /// Print the turn's events on stdout, one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// Print only a JSON value that fits this schema: a file, or the schema itself
    #[arg(long, value_name = "FILE")]
    pub schema: Option<String>,
    /// Use this in place of vireo's system prompt and the agent's
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
    /// What to ask. Piped stdin is attached to it, or is the prompt if none is given. With
    /// neither, --continue and --session resume an interrupted turn
    pub prompt: Vec<String>,
}

#[derive(clap::Args)]
pub struct Crossing {
    #[arg(value_parser = session_id)]
    pub id: SessionId,
    /// Move the conversation, and no file
    #[arg(long, conflicts_with = "files")]
    pub conversation: bool,
    /// Move the files, and not the conversation
    #[arg(long)]
    pub files: bool,
    /// Print what is staged as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Session {
    /// List this directory's sessions, newest first
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print a whole conversation
    Export {
        #[arg(value_parser = session_id)]
        id: SessionId,
        #[arg(long, value_enum, default_value_t = Format::Md)]
        format: Format,
    },
    /// Make a new session that starts with this one's conversation, and print its id
    Fork {
        #[arg(value_parser = session_id)]
        id: SessionId,
        /// Stop after this message; `export --format json` shows their ids
        #[arg(long, value_name = "MESSAGE", value_parser = clap::value_parser!(i64).range(1..))]
        at: Option<i64>,
    },
    /// Take back a session's last turn, and what it did to the files
    Undo(Crossing),
    /// Bring back the turn that was undone last
    Redo(Crossing),
    /// Give a session a title of your own
    Rename {
        #[arg(value_parser = session_id)]
        id: SessionId,
        #[arg(required = true)]
        title: Vec<String>,
    },
    /// Have the model summarise a conversation, to make room in its window
    Compact {
        #[arg(value_parser = session_id)]
        id: SessionId,
        /// What the summary should dwell on
        focus: Vec<String>,
    },
    /// Put a note in a session's thread
    Note {
        #[arg(value_parser = session_id)]
        id: SessionId,
        text: String,
        #[arg(long, value_enum, default_value_t = NoteLevel::Info)]
        level: NoteLevel,
        /// Do nothing if the session has had a note under this name
        #[arg(long, value_name = "NAME")]
        once: Option<String>,
        /// Tell the model this ahead of the next message
        #[arg(long, value_name = "TEXT")]
        preamble: Option<String>,
    },
    /// Show the tokens and the cost of all sessions
    Usage {
        /// session, model or day
        #[arg(long, default_value = "day")]
        by: Grouping,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Delete all that was said in a session, and keep the session
    Clear {
        #[arg(value_parser = session_id)]
        id: SessionId,
    },
    /// Delete a session with its attachments and saved tool output
    Delete {
        #[arg(value_parser = session_id)]
        id: SessionId,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum NoteLevel {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Md,
    Json,
}

#[derive(clap::Args)]
pub struct Models {
    /// First download current context windows and prices from models.dev
    #[arg(long)]
    pub refresh: bool,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Auth {
    /// Add an account: by device login if the provider has a gateway, or else by a key on stdin
    Login {
        provider: String,
        /// What to call it [default: default]
        #[arg(value_name = "ACCOUNT")]
        name: Option<String>,
        /// Read a key from stdin even if the provider has a gateway
        #[arg(long, group = "method")]
        key: bool,
        /// Save no key, and run this shell command whenever one is needed
        #[arg(long, group = "method")]
        command: Option<String>,
        /// The gateway's organisation to act for, by name or id
        #[arg(long, group = "method")]
        organization: Option<String>,
    },
    /// List the accounts, with a * on those that new sessions use
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Choose the account that new sessions use
    Use {
        provider: String,
        #[arg(value_name = "ACCOUNT")]
        name: String,
        /// The gateway's organisation to act for, by name or id
        #[arg(long)]
        organization: Option<String>,
    },
    /// Forget an account
    Logout {
        provider: String,
        /// Needed if the provider has several
        #[arg(value_name = "ACCOUNT")]
        name: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Permission {
    /// Print the saved rules, one a line
    List,
    /// Remove one, written as `list` prints it
    Remove { rule: String },
}

#[derive(Subcommand)]
pub enum Config {
    /// Set one key, keeping the file's comments and layout
    Set {
        /// Dotted, such as provider.ollama.base_url
        key: String,
        /// A TOML value, or plain text
        value: String,
        /// Change this project's .vireo/config.toml rather than yours
        #[arg(long)]
        project: bool,
    },
}

fn session_id(text: &str) -> Result<SessionId, std::convert::Infallible> {
    Ok(SessionId(text.trim().to_owned()))
}

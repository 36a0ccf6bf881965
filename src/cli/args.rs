//! The flags and the list of subcommands, each of which declares its arguments beside its code.
//! Their doc comments are the help text.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{Parser, Subcommand};

use crate::config::Flags;
use crate::protocol::SessionId;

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
    /// Open the interface, and send this as if it had been typed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "script")]
    pub prompt: Option<String>,
    /// Run a Lua file with no terminal. All that follows it is the script's
    #[arg(short = 'l', num_args = 1.., allow_hyphen_values = true, value_names = ["FILE", "ARG"])]
    pub script: Vec<OsString>,
    #[command(flatten, next_help_heading = "Global options")]
    pub flags: Flags,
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
#[command(defer = true)]
pub enum Command {
    /// Run one turn with no interface: the reply on stdout, progress on stderr
    Run(super::run::Run),
    /// List, export, tidy or delete sessions
    #[command(subcommand)]
    Session(super::session::Command),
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
    Models(super::models::Models),
    /// Add, list, choose or remove the accounts of providers
    #[command(subcommand)]
    Auth(super::auth::Command),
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
    Permission(super::project::Permission),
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
    Config(super::project::Config),
    /// Print the script that lets a shell complete vireo's commands and flags
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command
    Man {
        /// Such as ~/.local/share/man/man1
        folder: Option<PathBuf>,
    },
}

pub fn session_id(text: &str) -> Result<SessionId, std::convert::Infallible> {
    Ok(SessionId(text.trim().to_owned()))
}

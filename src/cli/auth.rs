//! `vireo auth`. A key comes in on stdin, never as an argument, where `ps` and history would show it.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Context, ensure};
use clap::Subcommand;
use rustix::termios::{self, LocalModes, OptionalActions};
use tokio::signal::unix::{SignalKind, signal};

use super::{Place, output};
use crate::protocol::{AccountInfo, Secret};
use crate::provider::{Invitation, Method, Providers};

const MAX_KEY_BYTES: u64 = 16 * 1024;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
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

pub fn main(here: &Place, command: Command) -> anyhow::Result<()> {
    let setup = here.load_despite_errors();
    interruptible(async { run(&Providers::from_env(&setup.config, &setup.paths), command).await })
}

/// A line from the terminal, which does not show it.
pub fn read_unechoed(prompt: &str) -> anyhow::Result<String> {
    interruptible(read_secret(prompt)).map(|secret| secret.0)
}

/// An interrupt drops `work`, so that it can put the terminal back as it was.
fn interruptible<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        tokio::select! {
            result = work => result,
            _ = interrupt.recv() => anyhow::bail!("interrupted"),
        }
    });
    runtime.shutdown_background();
    result
}

async fn run(providers: &Providers, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Login { provider, name, key, command, organization } => {
            let has_gateway = providers.prepare_login(&provider, name.as_deref())?;
            let method = match command {
                Some(command) => Method::Command(command),
                None if !key && (has_gateway || organization.is_some()) => {
                    Method::Oauth { organization }
                }
                None => Method::Key(read_key(&provider).await?),
            };
            let invite = |Invitation { url, code }| {
                output::progress(format!("Open {url} and enter the code {code}"));
            };
            report(&providers.login(&provider, name.as_deref(), method, invite).await?)?;
        }
        Command::List { json: true } => output::json(&providers.accounts()?)?,
        Command::List { json: false } => {
            let rows: Vec<_> = providers.accounts()?.into_iter().map(row).collect();
            if rows.is_empty() {
                output::progress("No account is saved; add one with `vireo auth login PROVIDER`.");
            }
            output::table(&rows)?;
        }
        Command::Use { provider, name, organization } => {
            report(&providers.use_account(&provider, &name, organization).await?)?;
        }
        Command::Logout { provider, name } => {
            let name = providers.logout(&provider, name.as_deref()).await?;
            output::line(format!("Removed the {provider} account `{name}`."))?;
        }
    }
    Ok(())
}

fn row(account: AccountInfo) -> [String; 5] {
    let mark = if account.active { "*" } else { " " };
    let organization = account.organization.map(|it| it.name).unwrap_or_default();
    [mark.to_owned(), account.provider, account.name, account.kind, organization]
}

fn report(
    AccountInfo { provider, name, active, organization, .. }: &AccountInfo,
) -> io::Result<()> {
    let within = organization.as_ref().map(|it| format!(", in {}", it.name)).unwrap_or_default();
    output::line(match active {
        true => format!("New sessions on {provider} use the account `{name}`{within}."),
        false => format!(
            "Saved `{name}`{within}, but the variable in api_key_env of {provider} outranks it."
        ),
    })
}

async fn read_key(provider: &str) -> anyhow::Result<Secret> {
    read_secret(&format!("Paste the key for {provider}, then press Enter:")).await
}

async fn read_secret(prompt: &str) -> anyhow::Result<Secret> {
    let is_typed = io::stdin().is_terminal();
    let _unechoed = is_typed.then(Unechoed::start).transpose()?;
    if is_typed {
        output::progress(prompt);
    }
    let read = tokio::task::spawn_blocking(move || {
        let (mut stdin, mut bytes) = (io::stdin().lock().take(MAX_KEY_BYTES + 1), Vec::new());
        if is_typed { stdin.read_until(b'\n', &mut bytes) } else { stdin.read_to_end(&mut bytes) }
            .map(|_| bytes)
    });
    let bytes = read.await?.context("cannot read the key")?;
    ensure!(bytes.len() as u64 <= MAX_KEY_BYTES, "the key is over {} KiB", MAX_KEY_BYTES / 1024);
    Ok(Secret(crate::text::decode(&bytes)))
}

/// Keeps what is typed off the screen until it is dropped.
struct Unechoed(termios::Termios);

impl Unechoed {
    fn start() -> io::Result<Self> {
        let before = termios::tcgetattr(io::stdin())?;
        let mut silent = before.clone();
        silent.local_modes.remove(LocalModes::ECHO);
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &silent)?;
        Ok(Self(before))
    }
}

impl Drop for Unechoed {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}

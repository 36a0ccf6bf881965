//! Keys that are got when a request needs one: a command's output, or an access token.
//!
//! However many requests want a new one at once, it is got once. A gateway may take a refresh
//! token's second use for theft, so for tokens that holds across processes too.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::accounts::{Accounts, Login};
use super::error::{Kind, tidy};
use super::http::Http;
use super::oauth::Grant;
use super::{Env, ProviderError, Result};
use crate::lock::held;
use crate::protocol::Secret;

/// Long enough to type a passphrase.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const PRINTED_KEY_LIFE: Duration = Duration::from_secs(5 * 60);
const MAX_PRINTED_BYTES: u64 = 64 * 1024;

#[derive(Clone)]
pub enum Renewer {
    Command { command: String, commands: Arc<KeyCommands> },
    Oauth { accounts: Accounts, login: Login, http: Arc<Http> },
}

impl std::fmt::Debug for Renewer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Renewer")
    }
}

impl Renewer {
    /// A key that should work. The server has just `refused` the one given, if any.
    pub async fn key(&self, refused: Option<&Secret>) -> Result<Secret> {
        let (accounts, login, http) = match self {
            Self::Command { command, commands } => return commands.key(command, refused).await,
            Self::Oauth { accounts, login, http } => (accounts, login, http),
        };
        let seen = grant(accounts, login)?;
        if !seen.is_due() && refused != Some(&seen.access_token) {
            return Ok(seen.access_token);
        }
        // A task of its own, so that an interrupt cannot lose a token that has just been rotated.
        let refresh = refresh(accounts.clone(), login.clone(), http.clone(), seen);
        tokio::spawn(refresh).await.map_err(ProviderError::fatal)?
    }
}

fn grant(accounts: &Accounts, login: &Login) -> Result<Grant> {
    let saved = accounts.load()?;
    saved.account(login)?.oauth.clone().ok_or_else(|| {
        ProviderError::fatal(format!("{login} was replaced during this turn; send again"))
    })
}

async fn refresh(accounts: Accounts, login: Login, http: Arc<Http>, seen: Grant) -> Result<Secret> {
    let _alone = accounts.lock_refresh().await?;
    let now = grant(&accounts, &login)?;
    if now != seen {
        return Ok(now.access_token);
    }
    let new = seen.refresh(&http).await.map_err(|error| match error.kind {
        Kind::Unauthorized => {
            let message = format!("{login} has expired ({error}); {}", login.advice());
            ProviderError::new(error.kind, message)
        }
        _ => error,
    })?;
    let token = new.access_token.clone();
    let save = accounts.update(move |saved| {
        // A logout or a new login in the meantime stands.
        if let Some(account) = saved.account_mut(&login)
            && account.oauth == Some(seen)
        {
            account.oauth = Some(new);
        }
    });
    save.await.map(|()| token)
}

/// Runs the commands that print keys. What they print is kept in memory only.
pub struct KeyCommands {
    env: Env,
    printed: Mutex<HashMap<String, (Secret, Instant)>>,
    running: tokio::sync::Mutex<()>,
}

impl KeyCommands {
    pub fn new(env: Env) -> Self {
        Self { env, printed: Mutex::default(), running: tokio::sync::Mutex::default() }
    }

    pub fn secrets(&self) -> Vec<Secret> {
        held(&self.printed).values().map(|(key, _)| key.clone()).collect()
    }

    pub async fn key(&self, command: &str, refused: Option<&Secret>) -> Result<Secret> {
        let _alone = self.running.lock().await;
        if let Some((key, since)) = held(&self.printed).get(command)
            && since.elapsed() < PRINTED_KEY_LIFE
            && refused != Some(key)
        {
            return Ok(key.clone());
        }
        let key = tokio::time::timeout(COMMAND_TIMEOUT, self.run(command)).await;
        let late = |_| Err(format!("it took over {} s", COMMAND_TIMEOUT.as_secs()));
        let key = key.unwrap_or_else(late).map_err(|cause| {
            ProviderError::fatal(format!("the command that prints the key failed: {cause}"))
        })?;
        held(&self.printed).insert(command.to_owned(), (key.clone(), Instant::now()));
        Ok(key)
    }

    /// Not in the project's directory, where a checkout could supply the program.
    async fn run(&self, command: &str) -> Result<Secret, String> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).env_clear().envs(self.env.0.iter()).kill_on_drop(true);
        shell.current_dir(self.env.get("HOME").unwrap_or("/")).stdin(Stdio::null());
        shell.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = shell.spawn().map_err(|error| error.to_string())?;
        // An agent that the command starts may hold stderr for ever, so only a failure waits for it.
        let said = tokio::spawn(start_of(child.stderr.take()));
        let printed = start_of(child.stdout.take()).await;
        let status = child.wait().await.map_err(|error| error.to_string())?;
        if !status.success() {
            let said = tidy(&said.await.unwrap_or_default());
            return Err(if said.is_empty() { status.to_string() } else { said });
        }
        // Password managers put notes on the further lines.
        let key = printed.lines().map(str::trim).find(|line| !line.is_empty());
        key.map(|key| Secret(key.to_owned())).ok_or("it printed nothing".to_owned())
    }
}

async fn start_of(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        // What was read before a failure is all that there is to go on.
        let _ = pipe.take(MAX_PRINTED_BYTES).read_to_end(&mut bytes).await;
    }
    crate::text::decode(&bytes)
}

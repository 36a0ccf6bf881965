//! A long-lived program that is spoken to on its stdin and stdout.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, anyhow};
use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;
use tokio::time::timeout;

use super::Family;
use crate::config::{Program, expand};
use crate::text::display;

/// How long a program gets to end by itself, and for its last words to arrive.
const GRACE: Duration = Duration::from_millis(500);
const KEPT_STDERR_BYTES: usize = 2048;
const LAST_LINES: usize = 6;

/// Where a program runs.
#[derive(Debug, Clone)]
pub struct Site {
    pub directory: PathBuf,
    /// Left out of its environment, unless its own `env` names them.
    pub hidden_variables: Vec<String>,
}

/// Dropping it kills the program and all that it started.
pub struct Sidecar {
    name: String,
    child: Child,
    family: Family,
    /// The end of its stderr. Closed when that is.
    stderr: watch::Receiver<Vec<u8>>,
}

impl Sidecar {
    pub fn start(
        program: &Program,
        site: &Site,
    ) -> anyhow::Result<(Self, ChildStdout, ChildStdin)> {
        let words = program.command.iter().map(|word| expand(word));
        let words = words.collect::<anyhow::Result<Vec<_>>>()?;
        let (name, arguments) = words.split_first().context("the command is empty")?;
        let env = program.env.iter().map(|(variable, value)| Ok((variable, expand(value)?)));
        let env = env.collect::<anyhow::Result<Vec<_>>>()?;
        let started = Family::run(&[name.into()], |command| {
            command.args(arguments).current_dir(&site.directory).env("PWD", &site.directory);
            for variable in &site.hidden_variables {
                command.env_remove(variable);
            }
            command.envs(env).stdout(Stdio::piped()).stderr(Stdio::piped());
        });
        let (mut child, stdin, family) = started.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if site.directory.is_dir() => {
                anyhow!("`{name}` is not installed, or not on the PATH")
            }
            _ => anyhow!("cannot start `{name}` in {}: {error}", site.directory.display()),
        })?;
        let (stdout, pipe) =
            child.stdout.take().zip(child.stderr.take()).context("it has no pipes")?;
        let (kept, stderr) = watch::channel(Vec::new());
        tokio::spawn(keep_end(pipe, kept));
        Ok((Self { name: name.clone(), child, family, stderr }, stdout, stdin))
    }

    /// Resolves when the program exits, whoever still holds its pipes.
    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// For a program that has stopped answering: how it ended, and its last lines on stderr.
    pub async fn epitaph(mut self) -> String {
        let ending = match timeout(GRACE, self.child.wait()).await {
            Ok(Ok(status)) => match status.code() {
                Some(code) => format!("exited with status {code}"),
                None => format!("was killed by signal {}", status.signal().unwrap_or(0)),
            },
            _ => "stopped answering".to_owned(),
        };
        drop(self.family);
        let _ = timeout(GRACE, self.stderr.wait_for(|_| false)).await;
        let said = String::from_utf8_lossy(&self.stderr.borrow()).into_owned();
        let lines: Vec<_> = said.lines().filter(|line| !line.trim().is_empty()).collect();
        match &lines[lines.len().saturating_sub(LAST_LINES)..] {
            [] => format!("`{}` {ending}", self.name),
            last => {
                format!("`{}` {ending}:\n{}", self.name, display::printable_lines(&last.join("\n")))
            }
        }
    }

    /// Lets it save its work before it is killed.
    pub async fn stop(mut self) {
        self.family.signal(Signal::TERM);
        let _ = timeout(GRACE, self.child.wait()).await;
    }
}

/// A program whose stderr is not read would block on it.
async fn keep_end(mut pipe: ChildStderr, kept: watch::Sender<Vec<u8>>) {
    let mut buffer = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        kept.send_modify(|end| {
            end.extend_from_slice(&buffer[..length]);
            end.drain(..end.len().saturating_sub(KEPT_STDERR_BYTES));
        });
        // A flood must not starve the rest of the engine.
        tokio::task::yield_now().await;
    }
}

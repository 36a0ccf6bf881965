//! Confines a command: where it may write, and whether it has a network.
//!
//! The command is started through `vireo confine`, which restricts itself and then becomes the
//! command. If any part cannot be enforced, that fails and the command does not run.

#[cfg(target_os = "linux")]
mod linux;

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Command, Stdio};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
use self::linux::restrict;

/// What a confined command may do. All paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sandbox {
    pub writable: Vec<PathBuf>,
    /// Read-only even where they lie in one of those.
    pub protected: Vec<PathBuf>,
    /// Writable too, and its `TMPDIR`.
    pub temporary: PathBuf,
    pub network: bool,
}

impl Sandbox {
    /// The words that go before a command to confine it.
    pub fn prefix(&self) -> serde_json::Result<[String; 3]> {
        // This is still the running program after an upgrade has replaced its file.
        let vireo = format!("/proc/{}/exe", process::id());
        Ok([vireo, "confine".to_owned(), serde_json::to_string(self)?])
    }

    /// Finds out whether this system can enforce it, by trying.
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(cfg!(target_os = "linux"), "it needs Linux");
        let [vireo, arguments @ ..] = self.prefix()?;
        let mut trial = Command::new(vireo);
        let trial =
            trial.args(arguments).args(["/bin/sh", "-c", ":"]).stdin(Stdio::null()).output()?;
        let said = String::from_utf8_lossy(&trial.stderr);
        ensure!(trial.status.success(), "{}", said.trim().trim_start_matches("vireo: "));
        Ok(())
    }

    /// For the model.
    pub fn describe(&self) -> String {
        let writable: Vec<_> = self.writable.iter().map(|it| it.display().to_string()).collect();
        let has_git = self.protected.iter().any(|it| it.ends_with(".git"));
        format!(
            "Commands run in a sandbox: they can write only in $TMPDIR and {}{}, and {} the network.",
            writable.join(", "),
            if has_git { " (but not .git)" } else { "" },
            if self.network { "can use" } else { "cannot use" },
        )
    }
}

/// `vireo confine`. It must be called while the process has one thread.
pub fn enter(sandbox: &str, command: &[OsString]) -> anyhow::Result<Infallible> {
    let sandbox: Sandbox = serde_json::from_str(sandbox)?;
    let (program, arguments) = command.split_first().context("there is no command")?;
    restrict(&sandbox)?;
    let error = Command::new(program).args(arguments).env("TMPDIR", &sandbox.temporary).exec();
    Err(error).with_context(|| format!("cannot run {}", program.display()))
}

#[cfg(not(target_os = "linux"))]
fn restrict(_: &Sandbox) -> anyhow::Result<()> {
    anyhow::bail!("it needs Linux")
}

//! Asks git how the working tree differs from `HEAD`. It only reads: not even the index is
//! refreshed, and no hook runs.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, str};

use anyhow::{Result, bail, ensure};

use super::Project;
use super::state::{State, read_limited};
use crate::protocol::Skip;

const LINK: u32 = 0o120_000;

/// A file as `HEAD` has it. The mode is 0 for one that it lacks.
#[derive(Default)]
pub(super) struct Committed {
    mode: u32,
    object: String,
}

pub(super) fn changed(root: &Path) -> Result<Vec<(PathBuf, Committed)>> {
    ensure!(root.join(".git").exists(), "{} is not a git repository", root.display());
    let options = [
        "--porcelain=v2",
        "-z",
        "--untracked-files=all",
        "--no-renames",
        "--ignore-submodules=all",
    ];
    let output =
        start(git(root).arg("status").args(options).stderr(Stdio::piped()))?.wait_with_output()?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    let mut files: Vec<_> = output.stdout.split(|byte| *byte == 0).filter_map(parse).collect();
    // A file that is taken out of the index is listed twice, and the last counts.
    files.sort_by_key(|(_, committed)| committed.mode != 0);
    Ok(files.into_iter().map(|(path, committed)| (root.join(path), committed)).collect())
}

fn parse(line: &[u8]) -> Option<(&Path, Committed)> {
    // The fields with the path, the mode and the object. Of a file in conflict, "ours" is taken.
    let (path, head) = match line.first()? {
        b'1' => (8, Some((3, 6))),
        b'u' => (10, Some((4, 8))),
        b'?' => (1, None),
        _ => return None,
    };
    let fields: Vec<_> = line.splitn(path + 1, |byte| *byte == b' ').collect();
    let text = |index: usize| str::from_utf8(fields.get(index)?).ok();
    let committed = match head {
        Some((mode, object)) => Committed {
            mode: u32::from_str_radix(text(mode)?, 8).ok()?,
            object: text(object)?.into(),
        },
        None => Committed::default(),
    };
    Some((Path::new(OsStr::from_bytes(fields.get(path)?)), committed))
}

impl Committed {
    /// As a checkout would write it. Of its mode git knows only whether it can be run, so the rest
    /// is taken from `now`.
    pub fn read(&self, project: &Project, path: &Path, now: State) -> Result<State> {
        if self.mode == 0 {
            return Ok(State::Absent);
        }
        let mut command = git(&project.root);
        match self.mode {
            LINK => command.args(["cat-file", "blob"]),
            _ => command
                .args(["cat-file", "--filters", "--path"])
                .arg(path.strip_prefix(&project.root)?),
        };
        let mut child = start(command.arg(&self.object).stderr(Stdio::null()))?;
        let bytes = child.stdout.take().map(read_limited);
        let blob = match (bytes, child.wait()?.success()) {
            (Some(Ok(bytes)), true) => project.objects.put(&bytes)?,
            (Some(Err(error)), _) if error.kind() == ErrorKind::FileTooLarge => {
                return Ok(State::Skipped(Skip::Huge));
            }
            _ => return Ok(State::Skipped(Skip::Unreadable)),
        };
        Ok(match now {
            _ if self.mode == LINK => State::Link { target: blob },
            State::File { mode, .. } if mode & 0o100 == self.mode & 0o100 => {
                State::File { mode, blob }
            }
            _ => State::File { mode: self.mode & 0o777, blob },
        })
    }
}

fn git(root: &Path) -> Command {
    let mut command = Command::new("git");
    // They could name another repository, or another index.
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"GIT_")) {
        command.env_remove(name);
    }
    command.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).current_dir(root);
    command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).stdout(Stdio::piped());
    command
}

fn start(command: &mut Command) -> Result<Child> {
    match command.spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("a diff of the working tree needs git, which is not installed")
        }
        child => Ok(child?),
    }
}

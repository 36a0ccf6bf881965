//! The user's own git, with their config and hooks, and nobody to ask.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::protocol::Failure;

/// What would point git at another repository, as when vireo runs from a hook.
const REDIRECTIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// For the checkout at this root.
#[derive(Clone, Copy)]
pub(super) struct Git<'p>(pub &'p Path);

impl Git<'_> {
    /// Its output, or else what it complains of.
    pub fn run(self, args: &[impl AsRef<OsStr>]) -> Result<String, Failure> {
        let mut git = Command::new("git");
        git.arg("-C").arg(self.0).args(args).stdin(Stdio::null());
        for name in REDIRECTIONS {
            git.env_remove(name);
        }
        git.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_EDITOR", "true"),
            ("GIT_OPTIONAL_LOCKS", "0"),
        ]);
        // A checkout that has lost its `.git` must not pass for a part of some repository above it.
        git.env("GIT_CEILING_DIRECTORIES", self.0.parent().unwrap_or(self.0));
        let output =
            git.output().map_err(|error| Failure::invalid(format!("cannot run git: {error}")))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.status.success() {
            return Ok(text(&output.stdout));
        }
        let complaint =
            text(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
        let words: Vec<_> =
            complaint.split_whitespace().filter(|it| !["fatal:", "error:"].contains(it)).collect();
        Err(Failure::invalid(format!("git: {}", words.join(" "))))
    }

    /// The commit that a name stands for, if any.
    pub fn commit(self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).ok()
    }

    pub fn branch(self) -> Option<String> {
        self.run(&["symbolic-ref", "--quiet", "--short", "HEAD"]).ok()
    }

    /// Whatever the user's config would hide.
    pub fn changed_files(self) -> Result<usize, Failure> {
        let status = ["status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"];
        Ok(self.run(&status)?.lines().count())
    }

    /// On one line.
    pub fn conflicts(self) -> Option<String> {
        let files = self.run(&["diff", "--name-only", "-z", "--diff-filter=U"]).ok()?;
        Some(files.split_terminator('\0').collect::<Vec<_>>().join(", "))
            .filter(|it| !it.is_empty())
    }
}

//! Git worktrees in which sessions work apart from each other.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::figures::counted;

/// The name of the project's own checkout, among its workspaces.
pub const MAIN_WORKSPACE: &str = "main";

/// Each is about the project that holds `directory`, which may be in any of its workspaces.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceRequest {
    /// Replies with a [`WorkspaceInfo`] for `main`, and then for the others by name.
    List { directory: PathBuf },
    /// Makes one from the last commit of `main`, on the branch `vireo/NAME`. With no name, it
    /// takes a number.
    Create { directory: PathBuf, name: Option<String> },
    /// Commits what has changed in it, and merges it into `main`. A conflict leaves `main` as it
    /// was. Refused while a turn runs in it.
    Merge { directory: PathBuf, name: String, message: Option<String> },
    /// Deletes its folder and its branch. Refused while a turn runs in it and, unless forced, while
    /// it has anything that `main` lacks.
    Remove {
        directory: PathBuf,
        name: String,
        #[serde(default)]
        force: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceInfo {
    pub name: String,
    pub root: PathBuf,
    /// Where a session begins: as far below `root` as the request's directory is below its own.
    pub directory: PathBuf,
    /// Whether it holds the request's directory.
    pub current: bool,
    pub branch: Option<String>,
    /// Files with changes that are not committed. Ignored files do not count.
    pub changed: usize,
    /// Commits that `main` lacks.
    pub ahead: usize,
    /// Whether a turn runs in it.
    pub busy: bool,
    /// Why git cannot tell what it holds.
    pub problem: Option<String>,
}

impl WorkspaceInfo {
    /// Such as `2 changed files, 1 commit to merge`. Empty if it has nothing of its own.
    pub fn work(&self) -> String {
        let changed = (self.changed > 0).then(|| counted(self.changed, "changed file"));
        let ahead = (self.ahead > 0).then(|| counted(self.ahead, "commit") + " to merge");
        [self.problem.clone(), changed, ahead].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// As [`Self::work`], with whether a turn is adding to it.
    pub fn state(&self) -> String {
        match (self.busy, self.work()) {
            (true, work) if work.is_empty() => "working".to_owned(),
            (true, work) => format!("working, {work}"),
            (false, work) => work,
        }
    }
}

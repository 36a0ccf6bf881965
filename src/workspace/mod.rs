//! A project's git worktrees: making, listing, merging and removing them. Every function blocks.
//!
//! Nothing is deleted that the project's own checkout does not have, unless that is forced.

mod git;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use self::git::Git;
use crate::config::Paths;
use crate::lock::FileLock;
use crate::protocol::{
    Failure, FailureCode, MAIN_WORKSPACE, Reply, WorkspaceInfo, WorkspaceRequest,
};

const MAX_NAME_BYTES: usize = 64;

struct Project<'p> {
    /// The root of its own checkout.
    origin: PathBuf,
    /// Holds the workspaces.
    shelf: PathBuf,
    /// The one that the request names.
    directory: &'p Path,
    /// The directories in which turns run.
    busy: &'p [PathBuf],
}

pub fn answer(
    request: &WorkspaceRequest,
    paths: &Paths,
    busy: &[PathBuf],
) -> Result<Reply, Failure> {
    use WorkspaceRequest as Ask;
    let (Ask::List { directory }
    | Ask::Create { directory, .. }
    | Ask::Merge { directory, .. }
    | Ask::Remove { directory, .. }) = request;
    let origin = paths.origin_of(directory);
    if !origin.is_absolute() || !origin.join(".git").exists() {
        let place = origin.display();
        return Err(Failure::invalid(format!(
            "workspaces are git worktrees, and {place} is in no repository"
        )));
    }
    let project = Project { shelf: paths.workspaces_of(&origin), origin, directory, busy };
    // Engines take turns at changing one project's.
    let lock = || {
        let folder =
            paths.prepare_workspaces_of(&project.origin).and_then(|()| File::open(&project.shelf));
        folder.and_then(FileLock::wait).map_err(|error| {
            Failure::invalid(format!("cannot write in {}: {error}", project.shelf.display()))
        })
    };
    let _turn = (!matches!(request, Ask::List { .. })).then(lock).transpose()?;
    match request {
        Ask::List { .. } => {
            let names = [MAIN_WORKSPACE.to_owned()].into_iter().chain(project.names());
            Ok(Reply::Workspaces(names.map(|name| project.describe(&name)).collect()))
        }
        Ask::Create { name, .. } => project.create(name.as_deref()).map(Reply::Workspace),
        Ask::Merge { name, message, .. } => {
            project.merge(name, message.as_deref()).map(|()| Reply::Done)
        }
        Ask::Remove { name, force, .. } => project.remove(name, *force).map(|()| Reply::Done),
    }
}

fn branch_of(name: &str) -> String {
    format!("vireo/{name}")
}

/// It has to do for a folder and a branch, and must not look like a flag.
fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
}

fn conflict(message: String) -> Failure {
    Failure::new(FailureCode::Conflict, message)
}

impl Project<'_> {
    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.shelf).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries
            .filter_map(|it| it.file_name().into_string().ok())
            .filter(|it| is_name(it))
            .collect();
        names.sort();
        names
    }

    fn root_of(&self, name: &str) -> PathBuf {
        if name == MAIN_WORKSPACE { self.origin.clone() } else { self.shelf.join(name) }
    }

    fn describe(&self, name: &str) -> WorkspaceInfo {
        let (root, is_main) = (self.root_of(name), name == MAIN_WORKSPACE);
        let holds =
            |path: &Path| path.starts_with(&root) && !(is_main && path.starts_with(&self.shelf));
        let below = match self.directory.strip_prefix(&self.shelf) {
            Ok(rest) => rest.iter().skip(1).collect(),
            Err(_) => {
                self.directory.strip_prefix(&self.origin).map(PathBuf::from).unwrap_or_default()
            }
        };
        let directory: PathBuf = root.iter().chain(&below).collect();
        let ahead = || if is_main { Ok(0) } else { self.ahead(name) };
        let work = Git(&root).changed_files().and_then(|changed| Ok((changed, ahead()?)));
        let (changed, ahead) = work.clone().unwrap_or_default();
        WorkspaceInfo {
            name: name.to_owned(),
            directory: if directory.is_dir() { directory } else { root.clone() },
            current: holds(self.directory),
            branch: Git(&root).branch(),
            changed,
            ahead,
            busy: self.busy.iter().any(|it| holds(it)),
            problem: work.err().map(|failure| failure.message),
            root,
        }
    }

    /// On its own branch too, should it have left that.
    fn ahead(&self, name: &str) -> Result<usize, Failure> {
        let (main, own) = (Git(&self.origin), format!("refs/heads/{}", branch_of(name)));
        let tips = [Git(&self.root_of(name)).commit("HEAD"), main.commit(&own)];
        let mut args = vec!["rev-list", "--count", "^HEAD"];
        args.extend(tips.iter().flatten().map(String::as_str));
        main.run(&args)?.parse().map_err(Failure::invalid)
    }

    fn create(&self, name: Option<&str>) -> Result<WorkspaceInfo, Failure> {
        let main = Git(&self.origin);
        let has_branch =
            |name: &str| main.commit(&format!("refs/heads/{}", branch_of(name))).is_some();
        let is_free = |name: &String| !self.root_of(name).exists() && !has_branch(name);
        let numbered = || (1..u32::MAX).map(|number| format!("w{number}")).find(is_free);
        let name = name.map(str::to_owned).or_else(numbered).unwrap_or_default();
        if !is_name(&name) {
            return Err(Failure::invalid(format!(
                "a workspace's name is up to {MAX_NAME_BYTES} letters, digits, `-` and `_`"
            )));
        }
        let (root, branch) = (self.root_of(&name), branch_of(&name));
        if root.exists() {
            return Err(conflict(format!("there is a workspace `{name}` already")));
        }
        if main.commit("HEAD").is_none() {
            return Err(conflict(
                "a workspace starts from a commit, and this repository has none".into(),
            ));
        }
        // A folder that was deleted by hand leaves its record in git, and its work on its branch.
        let path = root.to_string_lossy();
        let _ = main.run(&["worktree", "remove", &path]);
        match has_branch(&name) {
            true => main.run(&["worktree", "add", "--quiet", &path, &branch])?,
            false => main.run(&["worktree", "add", "--quiet", "-b", &branch, &path, "HEAD"])?,
        };
        Ok(self.describe(&name))
    }

    /// One other than `main`, in which no turn runs.
    fn at_rest(&self, name: &str) -> Result<WorkspaceInfo, Failure> {
        if name == MAIN_WORKSPACE {
            return Err(Failure::invalid("`main` is the project itself; name another workspace"));
        }
        if !self.names().iter().any(|it| it == name) {
            return Err(Failure::new(
                FailureCode::WorkspaceNotFound,
                format!("there is no workspace `{name}`"),
            ));
        }
        let busy = format!("a turn is running in `{name}`; wait for it or interrupt it");
        Some(self.describe(name))
            .filter(|it| !it.busy)
            .ok_or(Failure::new(FailureCode::SessionBusy, busy))
    }

    fn merge(&self, name: &str, message: Option<&str>) -> Result<(), Failure> {
        let workspace = self.at_rest(name)?;
        let (main, own) = (Git(&self.origin), Git(&workspace.root));
        if let Some(files) = own.conflicts() {
            return Err(conflict(format!("`{name}` has conflicts to settle first: {files}")));
        }
        if main.commit("MERGE_HEAD").is_some() || main.conflicts().is_some() {
            return Err(conflict("`main` is in the middle of a merge; finish that first".into()));
        }
        if own.changed_files()? > 0 || own.commit("MERGE_HEAD").is_some() {
            let usual = format!("Work of the workspace {name}");
            own.run(&["add", "--all"])?;
            own.run(&["commit", "--quiet", "--message", message.unwrap_or(&usual)])?;
        }
        let tip = own.run(&["rev-parse", "HEAD"])?;
        if main.run(&["merge-base", "--is-ancestor", &tip, "HEAD"]).is_ok() {
            return Err(conflict(format!("`{name}` has nothing to merge")));
        }
        let title = format!("Merge the workspace {name}");
        let merge = [
            "merge",
            "--quiet",
            "--commit",
            "--no-squash",
            "--no-autostash",
            "--message",
            &title,
            &tip,
        ];
        let Err(failure) = main.run(&merge) else { return Ok(()) };
        let files = main.conflicts();
        if main.commit("MERGE_HEAD").is_some() {
            main.run(&["merge", "--abort"])?;
        }
        let target = main.branch().or_else(|| main.commit("HEAD")).unwrap_or_default();
        Err(conflict(files.map_or(failure.message, |files| {
            format!("nothing is merged, as {files} would conflict; run `git merge {target}` in `{name}`, settle that, and merge again")
        })))
    }

    fn remove(&self, name: &str, force: bool) -> Result<(), Failure> {
        let (workspace, main) = (self.at_rest(name)?, Git(&self.origin));
        let work = workspace.work();
        if !force && !work.is_empty() {
            let message =
                format!("`{name}` has unsaved work ({work}); merge it, or force the removal");
            return Err(Failure::new(FailureCode::UnsavedWork, message));
        }
        let path = workspace.root.to_string_lossy();
        if force {
            // git will not remove what it no longer knows for a worktree, but forgets one that is gone.
            let failed = |error| Failure::invalid(format!("cannot remove {path}: {error}"));
            fs::remove_dir_all(&workspace.root).map_err(failed)?;
        }
        main.run(&["worktree", "remove", &path])
            .map(drop)
            .or_else(|it| if force { Ok(()) } else { Err(it) })?;
        // It may have been renamed, or be checked out elsewhere.
        let _ = main.run(&["branch", "--delete", "--force", &branch_of(name)]);
        Ok(())
    }
}

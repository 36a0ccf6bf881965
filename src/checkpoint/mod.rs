//! Remembers what each tool call did to the files, and takes it back.
//!
//! A project has a private git directory under vireo's data folder. It holds copies of files, a
//! ledger of who changed what, and an index of how the project last looked. The copies are written
//! here and not by git, so no setting, attribute, filter or hook can change a byte of one, and git
//! need not be installed.
//!
//! Everything here blocks. It knows sessions and turns only by their ids.

mod attribute;
pub mod bench;
mod compare;
mod git;
mod hunks;
mod lanes;
mod ledger;
mod merge;
mod objects;
mod plan;
mod prune;
mod record;
mod renames;
mod restore;
mod rules;
mod scan;
mod state;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use ignore::gitignore::gitconfig_excludes_path;

pub use self::compare::{Comparison, Detail};
use self::ledger::Ledger;
pub use self::ledger::{Author, Crossing};
use self::objects::{Blob, Objects};
pub use self::plan::Standing;
use self::record::Tracker;
pub use self::record::{Reach, Recording};
pub use self::restore::{Intent, Pending};
use self::rules::Matchers;
use crate::config::{Paths, create_private_folder, project_root};
use crate::lock::{FileLock, held};
use crate::protocol::SessionId;

/// How long to wait for another process, which may be copying a whole project.
const LOCK_PATIENCE: Duration = Duration::from_secs(120);

/// The checkpoints of all projects.
pub struct Checkpoints {
    folder: PathBuf,
    /// vireo's own folders, which a project may contain.
    excluded: Vec<PathBuf>,
    /// The user's own ignore file, which git's config names.
    global_rules: OnceLock<Option<PathBuf>>,
    limits: Limits,
    open: Mutex<HashMap<PathBuf, Arc<Project>>>,
}

/// The checkpoints of one project. They are not pruned while any process has them open.
pub struct Project {
    /// With no link in it, as is every path that is recorded.
    root: PathBuf,
    folder: PathBuf,
    excluded: Vec<PathBuf>,
    /// The ignore files that apply besides those in it.
    outer_rules: Vec<PathBuf>,
    limits: Limits,
    objects: Objects,
    matchers: Matchers,
    ledger: Mutex<Ledger>,
    tracker: Mutex<Tracker>,
    opened: Instant,
    _in_use: FileLock,
}

#[derive(Clone, Copy)]
struct Limits {
    /// The most files and folders that one scan may find new, and the most bytes in them.
    entries: u64,
    bytes: u64,
    /// A smaller project is scanned in less time than a watcher takes to shut down.
    watched_from: usize,
}

impl Checkpoints {
    /// Touches nothing.
    pub fn new(paths: &Paths) -> Self {
        Self {
            folder: paths.data.join("checkpoints"),
            excluded: vec![paths.data.clone(), paths.state.clone(), paths.cache.clone()],
            global_rules: OnceLock::new(),
            limits: Limits { entries: 200_000, bytes: 2 << 30, watched_from: 300 },
            open: Mutex::default(),
        }
    }

    /// Those of the project that a directory is in.
    pub fn of(&self, directory: &Path) -> Result<Arc<Project>> {
        let (root, folder) = self.locate(directory);
        let mut open = held(&self.open);
        // An engine that runs for weeks lets go now and then, or nothing would ever be pruned.
        open.retain(|_, it| Arc::strong_count(it) > 1 || it.opened.elapsed() < prune::EVERY);
        if let Some(project) = open.get(&root).filter(|_| folder.exists()) {
            return Ok(Arc::clone(project));
        }
        prune::when_due(&folder);
        let project = self.open(root.clone(), folder.clone());
        let project = project.with_context(|| format!("cannot open {}", folder.display()))?;
        Ok(Arc::clone(open.entry(root).insert_entry(project.into()).get()))
    }

    /// As [`Self::of`], unless nothing was ever recorded there.
    pub fn existing(&self, directory: &Path) -> Result<Option<Arc<Project>>> {
        self.locate(directory).1.exists().then(|| self.of(directory)).transpose()
    }

    /// Whether an undo of the session was begun and never finished.
    pub fn is_cut_off(&self, directory: &Path, session: &SessionId) -> bool {
        restore::journal_path(&self.locate(directory).1, session).exists()
    }

    /// The root of a directory's project, and the folder for its checkpoints.
    fn locate(&self, directory: &Path) -> (PathBuf, PathBuf) {
        let root = project_root(&real(directory)).to_owned();
        let name = Blob::of(root.as_os_str().as_bytes()).to_string();
        let folder = self.folder.join(&name[..24]);
        (root, folder)
    }

    fn open(&self, root: PathBuf, folder: PathBuf) -> Result<Project> {
        create_private_folder(&folder)?;
        let in_use = FileLock::wait_shared(File::create(folder.join(prune::IN_USE))?)?;
        let global_rules = self.global_rules.get_or_init(gitconfig_excludes_path).clone();
        Ok(Project {
            outer_rules: global_rules.into_iter().chain([rules::exclude_file(&root)]).collect(),
            objects: Objects::open(&folder)?,
            ledger: Mutex::new(Ledger::open(&folder)?),
            excluded: self.excluded.iter().map(|it| real(it)).collect(),
            limits: self.limits,
            matchers: Matchers::default(),
            tracker: Mutex::default(),
            opened: Instant::now(),
            _in_use: in_use,
            root,
            folder,
        })
    }
}

impl Project {
    /// The right to change the project's files and add to its ledger.
    fn lock(&self) -> Result<FileLock> {
        let (path, began) = (self.folder.join("lock"), Instant::now());
        loop {
            match FileLock::now(File::create(&path)?) {
                Ok(lock) => return Ok(lock),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_PATIENCE => {
                    bail!("another vireo keeps the checkpoints locked; is it suspended?");
                }
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    /// With all that other processes have added.
    fn ledger(&self) -> Result<MutexGuard<'_, Ledger>> {
        let mut ledger = held(&self.ledger);
        ledger.catch_up().context("cannot read the ledger of checkpoints")?;
        Ok(ledger)
    }

    /// Whether scanning it would copy everything that the user has.
    fn is_home(&self) -> bool {
        let home = env::home_dir().map(|home| real(&home));
        self.root.parent().is_none() || home.is_some_and(|home| home.starts_with(&self.root))
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// A path as the user sees it from a directory that has no link in it.
fn name_from(directory: &Path, path: &Path) -> String {
    path.strip_prefix(directory).unwrap_or(path).to_string_lossy().into_owned()
}

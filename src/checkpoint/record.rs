//! Works out what one tool call changed, by looking before it and after it.
//!
//! A call that names its file is exact, ignored or not, and holds the lock while it runs.
//! A command is given all that changed while it ran, less what the ledger has from others for that time.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::attribute::{self, Share};
use super::ledger::{Author, Fact, new_id};
use super::scan::Index;
use super::state::{Edit, Stamp, State, Swap};
use super::{Checkpoints, Project, name_from, real};
use crate::config::resolve_links;
use crate::lock::{FileLock, held};

/// The most files that are named in one reason.
const NAMED: usize = 5;
const CUT_OFF: &str = "vireo stopped while a command ran";
const CEDED: &str = "another session's command ran meanwhile, and counts as having changed";

/// What a call may change.
pub enum Reach {
    File(PathBuf),
    Anything,
}

/// A call that is running.
pub struct Recording {
    project: Arc<Project>,
    id: u64,
    author: Author,
    before: Before,
}

enum Before {
    /// The file, then the folders above it that are missing.
    Paths(FileLock, Vec<(PathBuf, Option<Stamp>, State)>),
    /// The length of the ledger.
    Scanned(usize),
    /// Why the project cannot be scanned.
    Nothing(String),
}

/// The project's index, and what has changed in it during each command that is running.
#[derive(Default)]
pub(super) struct Tracker {
    index: Option<Index>,
    windows: HashMap<u64, BTreeMap<PathBuf, Swap>>,
    /// Why the project is not scanned at all, and the ignore rules under which that was found.
    refusal: Option<(String, Vec<u8>)>,
}

impl Checkpoints {
    /// Lets the user `write` a file so that no command running here is given the change.
    pub fn as_user<T>(&self, path: &Path, write: impl FnOnce() -> T) -> T {
        let path = real(path);
        // A scan is not waited for: it may be copying the whole project.
        let is_busy = |it: &Project| it.tracker.try_lock().is_ok_and(|it| !it.windows.is_empty());
        let project =
            held(&self.open).values().find(|it| path.starts_with(&it.root) && is_busy(it)).cloned();
        let Some((project, Ok(lock))) = project.as_ref().map(|it| (it, it.lock())) else {
            return write();
        };
        let observe = || State::observe(&path, &project.objects);
        let (before, written) = (observe(), write());
        let record = || {
            let edit =
                Edit { path: path.clone(), swap: Swap { before: before?, after: observe()? } };
            anyhow::Ok(project.ledger()?.append(
                &lock,
                new_id(),
                Fact::ByUser { edits: vec![edit] },
            )?)
        };
        if let Err(error) = record() {
            tracing::warn!("cannot record the user's change of {}: {error:#}", path.display());
        }
        written
    }
}

impl Project {
    /// Call it just before the call runs.
    pub fn begin(self: &Arc<Self>, author: Author, reach: Reach) -> Result<Recording> {
        let (id, lock) = (new_id(), self.lock()?);
        let before = match reach {
            Reach::File(path) => {
                let path = path.canonicalize().or_else(|_| resolve_links(&path))?;
                let missing = path.ancestors().skip(1).take_while(|it| !it.exists());
                let state = State::observe(&path, &self.objects)?;
                let mut paths = vec![(path.clone(), Stamp::at(&path), state)];
                paths.extend(missing.map(|it| (it.to_owned(), None, State::Absent)));
                Before::Paths(lock, paths)
            }
            Reach::Anything => {
                let mut tracker = held(&self.tracker);
                let scanned = tracker.refresh(self);
                let failure = scanned.err().map(|error| error.to_string());
                let why = failure.clone().unwrap_or_else(|| CUT_OFF.into());
                let mut ledger = self.ledger()?;
                ledger.append(&lock, id, Fact::Unknown { author: author.clone(), why })?;
                failure.map(Before::Nothing).unwrap_or_else(|| {
                    tracker.windows.insert(id, BTreeMap::new());
                    Before::Scanned(ledger.entries.len())
                })
            }
        };
        Ok(Recording { project: Arc::clone(self), id, author, before })
    }
}

impl Recording {
    /// Call it once the call has ended, however that was. Gives the number of paths that it changed,
    /// and fails if they stay unknown.
    pub fn finish(self) -> Result<usize> {
        let project = &self.project;
        match &self.before {
            Before::Nothing(why) => bail!("{why}"),
            Before::Paths(lock, paths) => {
                let mut edits = Vec::new();
                for (path, stamp, before) in paths {
                    let after = State::observe(path, &project.objects)?;
                    let swap = Swap { before: *before, after };
                    if swap.before != swap.after || swap.is_change() && Stamp::at(path) != *stamp {
                        edits.push(Edit { path: path.clone(), swap });
                    }
                }
                self.record(lock, edits)
            }
            Before::Scanned(since) => {
                let lock = project.lock()?;
                let mut tracker = held(&project.tracker);
                let window = tracker.refresh(project).and_then(|()| {
                    tracker
                        .windows
                        .remove(&self.id)
                        .ok_or_else(|| io::Error::other("a scan failed"))
                });
                let unknown = |id, why| {
                    let fact = Fact::Unknown { author: self.author.clone(), why };
                    anyhow::Ok(project.ledger()?.append(&lock, id, fact)?)
                };
                let window = match window {
                    Ok(window) => window,
                    Err(error) => {
                        return unknown(self.id, error.to_string()).and(Err(error.into()));
                    }
                };
                let Share { edits, ceded } =
                    attribute::share(&self.author, window, &project.ledger()?.entries[*since..]);
                if !ceded.is_empty() {
                    let names = ceded.iter().take(NAMED).map(|it| name_from(&project.root, it));
                    let names: Vec<_> =
                        names.chain((ceded.len() > NAMED).then(|| "…".into())).collect();
                    unknown(new_id(), format!("{CEDED} {}", names.join(", ")))?;
                }
                self.record(&lock, edits)
            }
        }
    }

    /// For a call that never ran.
    pub fn abandon(self) -> Result<()> {
        match self.before {
            Before::Paths(..) => Ok(()),
            _ => self.record(&self.project.lock()?, Vec::new()).map(drop),
        }
    }

    fn record(&self, lock: &FileLock, edits: Vec<Edit>) -> Result<usize> {
        let (count, by_command) = (edits.len(), !matches!(self.before, Before::Paths(..)));
        let fact = Fact::Changed { author: self.author.clone(), by_command, edits };
        self.project.ledger()?.append(lock, self.id, fact)?;
        Ok(count)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if matches!(self.before, Before::Scanned(_)) {
            held(&self.project.tracker).windows.remove(&self.id);
        }
    }
}

impl Tracker {
    fn refresh(&mut self, project: &Project) -> io::Result<()> {
        if self.index.is_none() && project.is_home() {
            return Err(io::Error::other("a home folder is not scanned; start in a project"));
        }
        let rules = || project.rules_in(&project.root);
        if let Some((refusal, _)) = self.refusal.as_ref().filter(|(_, then)| *then == rules()) {
            return Err(io::Error::other(refusal.clone()));
        }
        let index = self.index.take().map_or_else(|| Index::load(project), Ok);
        let scanned = index.and_then(|mut index| Ok((index.refresh(project)?, index)));
        let (edits, index) = scanned.inspect_err(|error| {
            self.windows.clear();
            let is_lasting = error.kind() == ErrorKind::FileTooLarge;
            self.refusal = is_lasting.then(|| (error.to_string(), rules()));
        })?;
        (self.index, self.refusal) = (Some(index), None);
        for window in self.windows.values_mut() {
            for Edit { path, swap } in &edits {
                window.entry(path.clone()).or_insert(*swap).after = swap.after;
            }
        }
        Ok(())
    }
}

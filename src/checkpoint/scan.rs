//! Finds what has changed in a project since it was last looked at.
//!
//! The index holds each file's state and stamp, and a file is read only if its stamp has changed.
//! A file that merely comes into view, or goes out of it, is no change: an undo would delete it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::mem;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Project;
use super::objects::Blob;
use super::rules::{self, Rules};
use super::state::{Edit, MAX_FILE_BYTES, Stamp, State, Swap};
use super::watch::{Doubt, Doubts, Watcher};
use crate::config::write_private;
use crate::lock::held;
use crate::protocol::{Skip, Timestamp};

/// It is only a cache, so a new layout just takes a new name.
pub(super) const INDEX: &str = "index-1";
/// Each level takes some of a thread's stack.
const MAX_DEPTH: usize = 100;
/// The index is saved once the next process would otherwise have to read so many files.
const SAVE_AFTER_READS: u64 = 200;

#[derive(Default)]
pub(super) struct Index {
    root: Folder,
    /// The root's, which a watcher would not see replaced.
    stamp: Option<Stamp>,
    watcher: Option<Mutex<Watcher>>,
    tried_watching: bool,
    unsaved_reads: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Folder {
    entries: BTreeMap<OsString, Entry>,
    rules: Vec<u8>,
    sight: Sight,
}

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Sight {
    /// It has held unknown things.
    #[default]
    Hidden,
    /// It is new, and so is all in it.
    New,
    Seen,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    state: State,
    stamp: Stamp,
    /// It may have changed again under the same stamp.
    fresh: bool,
    folder: Option<Box<Folder>>,
}

struct Scan<'s> {
    project: &'s Project,
    doubts: Doubts,
    watcher: Option<&'s Mutex<Watcher>>,
    /// It only counts, so that a project that is too large is refused before any of it is copied.
    is_survey: bool,
    began: Timestamp,
    entries: AtomicU64,
    bytes: AtomicU64,
    /// A file has changed that has other names, of which a watcher says nothing.
    found_twin: AtomicBool,
}

impl Index {
    /// As some process last saved it. Fails with `FileTooLarge` for a project that is past the limits.
    pub fn load(project: &Project) -> io::Result<Self> {
        let mut index = Self::default();
        let size = match saved(&project.folder) {
            Some(root) => {
                index.root = root;
                index.root.len()
            }
            None => {
                let survey =
                    Scan { is_survey: true, ..Scan::new(project, Doubts::default(), None) };
                survey.visit(&project.root, &mut Folder::default(), None, Doubt::Rules)?;
                survey.entries.into_inner() as usize
            }
        };
        index.watch_if_large(project, size);
        Ok(index)
    }

    /// Brings it up to date, and gives the changes. After a failure it is of no more use.
    pub fn refresh(&mut self, project: &Project) -> io::Result<Vec<Edit>> {
        if !self.tried_watching {
            self.watch_if_large(project, self.root.len());
        }
        let stamp = Stamp::at(&project.root);
        let is_same = mem::replace(&mut self.stamp, stamp) == stamp;
        let doubts = self.watcher.as_ref().and_then(|it| held(it).take()).filter(|_| is_same);
        let doubt = match &doubts {
            // Not all of the root's rules are in a folder that is watched.
            _ if project.rules_in(&project.root) != self.root.rules => Doubt::Rules,
            Some(_) => Doubt::None,
            None => Doubt::Tree,
        };
        let scan = Scan::new(project, doubts.unwrap_or_default(), self.watcher.as_ref());
        let mut edits = scan.visit(&project.root, &mut self.root, None, doubt)?;
        if doubt == Doubt::None && scan.found_twin.load(Relaxed) {
            edits.extend(scan.visit(&project.root, &mut self.root, None, Doubt::Tree)?);
        }
        self.unsaved_reads += scan.entries.into_inner();
        // Other programs need watches too.
        self.watcher.take_if(|it| held(it).is_exhausted());
        if self.unsaved_reads >= SAVE_AFTER_READS {
            let bytes = postcard::to_allocvec(&self.root).map_err(io::Error::other)?;
            write_private(&project.folder.join(INDEX), &bytes)?;
            self.unsaved_reads = 0;
        }
        Ok(edits)
    }

    fn watch_if_large(&mut self, project: &Project, size: usize) {
        if size >= project.limits.watched_from {
            (self.tried_watching, self.stamp) = (true, None);
            self.watcher = Watcher::start().map(Mutex::new);
        }
    }
}

fn has_twin(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.nlink() > 1
}

fn saved(folder: &Path) -> Option<Folder> {
    postcard::from_bytes(&fs::read(folder.join(INDEX)).ok()?).ok()
}

/// The copies that the saved index counts on.
pub(super) fn indexed_blobs(folder: &Path) -> impl Iterator<Item = Blob> {
    let mut edits = Vec::new();
    saved(folder).unwrap_or_default().vanish(Path::new(""), &mut edits);
    edits.into_iter().filter_map(|edit| edit.swap.before.blob())
}

impl Folder {
    fn len(&self) -> usize {
        self.entries.values().map(|it| 1 + it.folder.as_ref().map_or(0, |it| it.len())).sum()
    }

    fn vanish(self, path: &Path, edits: &mut Vec<Edit>) {
        for (name, Entry { state, folder, .. }) in self.entries {
            let path = path.join(name);
            folder.into_iter().for_each(|folder| folder.vanish(&path, edits));
            edits.push(Edit { path, swap: Swap { before: state, after: State::Absent } });
        }
    }
}

impl<'s> Scan<'s> {
    fn new(project: &'s Project, doubts: Doubts, watcher: Option<&'s Mutex<Watcher>>) -> Self {
        let ((entries, bytes, found_twin), began) = (Default::default(), Timestamp::now());
        Self { project, doubts, watcher, is_survey: false, began, entries, bytes, found_twin }
    }

    fn visit(
        &self,
        path: &Path,
        folder: &mut Folder,
        above: Option<&Rules>,
        inherited: Doubt,
    ) -> io::Result<Vec<Edit>> {
        let (sight, mut edits) = (folder.sight, Vec::new());
        let own = if sight == Sight::Seen { self.doubts.at(path) } else { Doubt::Rules };
        let mut doubt = inherited.max(own);
        if doubt > Doubt::None {
            let Some(found) = self.list(path)? else {
                folder.sight = Sight::Hidden;
                return Ok(edits);
            };
            let has_rules = above.is_none() || found.iter().any(|(name, _)| name == rules::FILE);
            let source = if has_rules { self.project.rules_in(path) } else { Vec::new() };
            if mem::replace(&mut folder.rules, source) != folder.rules {
                doubt = Doubt::Rules;
            }
            let rules = Rules::new(path, &folder.rules, above);
            edits = self.compare(path, &mut folder.entries, found, &rules, doubt)?;
            folder.sight = Sight::Seen;
        }
        let rules = Rules::new(path, &folder.rules, above);
        let below = if doubt >= Doubt::Tree { doubt } else { Doubt::None };
        let inner = folder.entries.iter_mut().filter_map(|(name, entry)| {
            let (folder, path) = (entry.folder.as_deref_mut()?, path.join(name));
            let is_due =
                below > Doubt::None || folder.sight != Sight::Seen || self.doubts.any_within(&path);
            is_due.then_some((path, folder))
        });
        let inner: Vec<_> = inner.collect();
        let visit =
            |(path, folder): (PathBuf, &mut Folder)| self.visit(&path, folder, Some(&rules), below);
        let found: io::Result<Vec<_>> = match inner.len() {
            0 | 1 => inner.into_iter().map(visit).collect(),
            _ => inner.into_par_iter().map(visit).collect(),
        };
        edits.extend(found?.into_iter().flatten());
        Ok(if sight == Sight::Hidden { Vec::new() } else { edits })
    }

    /// `None` for a folder that cannot be read.
    fn list(&self, path: &Path) -> io::Result<Option<Vec<(OsString, Metadata)>>> {
        self.watcher.inspect(|it| held(it).watch(path));
        let excluded = &self.project.excluded;
        let read = || {
            let mut found = Vec::new();
            for entry in fs::read_dir(path)? {
                let entry = entry?;
                let name = entry.file_name();
                match entry.metadata() {
                    Ok(it) if it.is_dir() && excluded.contains(&entry.path()) => {}
                    Ok(metadata) => found.push((name, metadata)),
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(found)
        };
        use ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
        read().map(Some).or_else(|error: io::Error| match error.kind() {
            NotFound | NotADirectory | PermissionDenied | InvalidFilename => Ok(None),
            kind => Err(io::Error::new(kind, format!("cannot read {}: {error}", path.display()))),
        })
    }

    /// Makes `entries` those that were `found`.
    fn compare(
        &self,
        folder: &Path,
        entries: &mut BTreeMap<OsString, Entry>,
        found: Vec<(OsString, Metadata)>,
        rules: &Rules,
        doubt: Doubt,
    ) -> io::Result<Vec<Edit>> {
        let (mut gone, mut edits, mut kept) = (mem::take(entries), Vec::new(), Vec::new());
        let mut has_hard_links = false;
        for (name, metadata) in found {
            has_hard_links |= has_twin(&metadata);
            let is_settled = |old: &Entry| {
                let is_same = old.stamp == Stamp::of(&metadata) && !old.fresh && !metadata.is_dir();
                is_same && doubt < Doubt::Rules
            };
            let entry = match gone.remove(&name) {
                Some(old) if is_settled(&old) => old,
                old => self.update(&folder.join(&name), &metadata, old, rules, &mut edits)?,
            };
            kept.extend((entry.state != State::Absent).then_some((name, entry)));
        }
        *entries = kept.into_iter().collect();
        Folder { entries: gone, ..Folder::default() }.vanish(folder, &mut edits);
        self.watcher.filter(|_| has_hard_links).inspect(|it| held(it).distrust(folder));
        Ok(edits)
    }

    fn update(
        &self,
        path: &Path,
        metadata: &Metadata,
        old: Option<Entry>,
        rules: &Rules,
        edits: &mut Vec<Edit>,
    ) -> io::Result<Entry> {
        let stamp = Stamp::of(metadata);
        let is_same = old.as_ref().is_some_and(|old| old.stamp == stamp);
        if !is_same && has_twin(metadata) {
            self.found_twin.store(true, Relaxed);
        }
        let is_trusted = is_same && old.as_ref().is_some_and(|old| !old.fresh);
        let (before, mut inside) = old.map_or((State::Absent, None), |it| (it.state, it.folder));
        let after = match before {
            _ if rules.ignore(&self.project.matchers, path, metadata.is_dir()) => {
                State::Skipped(Skip::Ignored)
            }
            _ if metadata.is_dir() && self.is_too_deep(path) => State::Skipped(Skip::Unreadable),
            State::File { .. } | State::Link { .. } if is_trusted => before,
            _ => self.read(path, metadata, is_same)?,
        };
        let swap = Swap { before, after };
        let only_came_or_went = is_same && swap.skip().is_some();
        if swap.is_change() && !only_came_or_went {
            edits.push(Edit { path: path.to_owned(), swap });
        }
        if after.is_folder() {
            let sight = if before.skip().is_some() { Sight::Hidden } else { Sight::New };
            inside.get_or_insert_with(|| Folder { sight, ..Folder::default() }.into());
        } else if let Some(folder) = inside.take().filter(|_| !metadata.is_dir()) {
            folder.vanish(path, edits);
        }
        Ok(Entry { state: after, stamp, fresh: stamp.is_fresh(self.began.0), folder: inside })
    }

    fn read(&self, path: &Path, metadata: &Metadata, is_known: bool) -> io::Result<State> {
        if !(is_known && metadata.is_dir()) {
            let size = Some(metadata.len()).filter(|size| *size <= MAX_FILE_BYTES).unwrap_or(0);
            let (most_entries, most_bytes) =
                (self.project.limits.entries, self.project.limits.bytes);
            let entries = self.entries.fetch_add(1, Relaxed) + 1;
            if entries > most_entries || self.bytes.fetch_add(size, Relaxed) + size > most_bytes {
                let limits = format!("{most_entries} files or {} MiB", most_bytes >> 20);
                let problem = format!("the project holds over {limits} that is not ignored");
                return Err(io::Error::new(ErrorKind::FileTooLarge, problem));
            }
        }
        match self.is_survey && !metadata.is_dir() {
            true => Ok(State::Absent),
            false => State::read(path, metadata, &self.project.objects),
        }
    }

    fn is_too_deep(&self, path: &Path) -> bool {
        path.iter().count() > self.project.root.iter().count() + MAX_DEPTH
    }
}

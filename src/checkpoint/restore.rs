//! Carries out an undo or a redo, under a journal.
//!
//! The journal is on the disk before the first file is touched, and goes only once the conversation
//! has moved too. Each step can be made twice, so after a crash the whole is simply run again, in
//! either direction. A file that is in neither of its two states is left alone.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Project;
use super::lanes::{Lane, lanes, side_by_side};
use super::ledger::{Crossing, Fact, Restoration, new_id};
use super::objects::{Blob, Objects};
use super::state::{Edit, State, Swap, is_real, read_file};
use crate::config::write_private;
use crate::lock::FileLock;
use crate::protocol::{Direction, SessionId, TurnId};

pub(super) const JOURNALS: &str = "journals";

/// What is to become of the conversation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub direction: Direction,
    /// The head, before and after.
    pub from: TurnId,
    pub to: TurnId,
    pub latest: TurnId,
}

/// A move that has a journal. Dropping it without [`Self::close`] is as good as a crash.
pub struct Pending {
    project: Arc<Project>,
    lock: FileLock,
    journal: Journal,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    id: u64,
    intent: Intent,
    restoration: Restoration,
}

pub(super) fn journal_path(folder: &Path, session: &SessionId) -> PathBuf {
    folder.join(JOURNALS).join(&Blob::of(session.0.as_bytes()).to_string()[..24])
}

impl Project {
    /// Plans a move and writes its journal.
    pub fn prepare(
        self: &Arc<Self>,
        session: &SessionId,
        intent: Intent,
        route: &[Crossing],
    ) -> Result<Pending> {
        let lock = self.lock()?;
        let restoration = self.plan(session, intent.latest, route)?;
        secure(&self.objects, &restoration.edits)?;
        let journal = Journal { id: new_id(), intent, restoration };
        write_private(&journal_path(&self.folder, session), &serde_json::to_vec(&journal)?)?;
        File::open(self.folder.join(JOURNALS))?.sync_all()?;
        Ok(Pending { project: Arc::clone(self), lock, journal })
    }

    /// The move that a crash cut off.
    pub fn recover(self: &Arc<Self>, session: &SessionId) -> Result<Option<Pending>> {
        let path = journal_path(&self.folder, session);
        // One that is merely under way holds the lock, and has no journal once it lets go.
        let Some(lock) = path.exists().then(|| self.lock()).transpose()?.filter(|_| path.exists())
        else {
            return Ok(None);
        };
        let journal = serde_json::from_slice(&fs::read(&path)?);
        let journal = journal
            .with_context(|| format!("{} is damaged; delete it to go on", path.display()))?;
        Ok(Some(Pending { project: Arc::clone(self), lock, journal }))
    }
}

impl Pending {
    pub fn intent(&self) -> Intent {
        self.journal.intent
    }

    pub fn complete(&self) -> Result<()> {
        let (mut restoration, project) = (self.journal.restoration.clone(), &self.project);
        let disturbed = apply(&project.objects, &restoration.edits)?;
        restoration.edits.retain(|edit| !disturbed.contains(&edit.path));
        let outcomes = restoration.crossings.iter_mut().flat_map(|(_, outcomes)| outcomes);
        outcomes.filter(|it| disturbed.contains(&it.path)).for_each(|it| it.give_up());
        match self.is_recorded()? {
            true => Ok(()),
            false => self.record(Fact::Restored(restoration)),
        }
    }

    pub fn roll_back(&self) -> Result<()> {
        let Restoration { session, edits, .. } = &self.journal.restoration;
        unapply(&self.project.objects, edits)?;
        match self.is_recorded()? {
            true => self.record(Fact::Revoked { session: session.clone() }),
            false => Ok(()),
        }
    }

    /// Call it once the conversation is where the files are.
    pub fn close(self) -> Result<()> {
        Ok(fs::remove_file(journal_path(&self.project.folder, &self.journal.restoration.session))?)
    }

    /// Whether the ledger counts it as made.
    fn is_recorded(&self) -> Result<bool> {
        let ledger = self.project.ledger()?;
        let last = ledger.entries.iter().rfind(|it| it.id == self.journal.id);
        Ok(last.is_some_and(|it| matches!(it.fact, Fact::Restored(_))))
    }

    fn record(&self, fact: Fact) -> Result<()> {
        let mut ledger = self.project.ledger()?;
        ledger.append(&self.lock, self.journal.id, fact)?;
        Ok(ledger.sync()?)
    }

    /// Makes the first few edits and no more, as a crash would.
    #[cfg(test)]
    pub(super) fn crash_after(self, edits: usize) {
        let all = &self.journal.restoration.edits;
        apply(&self.project.objects, &all[..edits.min(all.len())]).unwrap();
    }
}

/// Makes sure of the copies of what is about to be overwritten.
pub(super) fn secure(objects: &Objects, edits: &[Edit]) -> Result<()> {
    let keep = |Edit { path, swap }: &Edit| match read_file(path) {
        Ok(bytes) if swap.before.blob() == Some(Blob::of(&bytes)) => objects
            .secure(&bytes)
            .with_context(|| format!("cannot keep a copy of {}", path.display())),
        _ => Ok(()),
    };
    let is_file = |edit: &&Edit| matches!(edit.swap.before, State::File { .. });
    side_by_side(edits, |_, edits| edits.iter().filter(is_file).try_for_each(keep)).map(drop)
}

/// Makes `edits`, which are by path. Gives the paths that someone else has changed meanwhile.
pub(super) fn apply(objects: &Objects, edits: &[Edit]) -> Result<HashSet<PathBuf>> {
    let failed = |edit: &Edit| format!("cannot restore {}", edit.path.display());
    for (lane, edits) in lanes(edits) {
        for edit in edits {
            open_up(edit, lane).with_context(|| failed(edit))?;
        }
    }
    for edit in edits.iter().rev().filter(|it| is_removed_first(it.swap)) {
        remove(objects, edit).with_context(|| failed(edit))?;
    }
    let put_all = |lane, edits: &[Edit], folders: bool| {
        let mut disturbed = HashSet::new();
        for edit in edits.iter().filter(|it| it.swap.after.is_folder() == folders) {
            if !put(objects, edit, lane).with_context(|| failed(edit))? {
                disturbed.insert(edit.path.clone());
            }
        }
        Ok(disturbed)
    };
    let mut disturbed = put_all(Lane(0), edits, true)?;
    let of_files = side_by_side(edits, |lane, edits| put_all(lane, edits, false))?;
    disturbed.extend(of_files.into_iter().flatten());
    for edit in edits.iter().rev().filter(|it| is_real(&it.path) && it.path.is_dir()) {
        if let (State::Folder { mode }, _) | (_, State::Folder { mode }) =
            (edit.swap.after, edit.swap.before)
        {
            fs::set_permissions(&edit.path, Permissions::from_mode(mode))
                .with_context(|| failed(edit))?;
        }
    }
    Ok(disturbed)
}

/// Takes back as many of `edits` as were made.
pub(super) fn unapply(objects: &Objects, edits: &[Edit]) -> Result<()> {
    let reversed = edits.iter().map(|it| Edit { path: it.path.clone(), swap: it.swap.reversed() });
    apply(objects, &reversed.collect::<Vec<_>>()).map(drop)
}

/// Anything else is renamed over, so that the path is never empty.
fn is_removed_first(Swap { before, after }: Swap) -> bool {
    after == State::Absent || before.is_folder() != after.is_folder()
}

/// Lets a folder be written to for the while, and clears away what an earlier try left.
fn open_up(Edit { path, swap }: &Edit, lane: Lane) -> io::Result<()> {
    if path.parent().is_some_and(is_real) {
        let _if_any = fs::remove_file(lane.staging(path));
    }
    let is_ours = (swap.before.is_folder() || swap.after.is_folder()) && is_real(path);
    match fs::symlink_metadata(path) {
        Ok(it) if is_ours && it.is_dir() && it.mode() & 0o700 != 0o700 => {
            fs::set_permissions(path, Permissions::from_mode(it.mode() | 0o700))
        }
        _ => Ok(()),
    }
}

fn remove(objects: &Objects, Edit { path, swap }: &Edit) -> io::Result<()> {
    match State::observe(path, objects)? {
        State::Absent => Ok(()),
        State::Folder { .. } if swap.before.is_folder() => match fs::remove_dir(path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            removed => removed,
        },
        now if now == swap.before => fs::remove_file(path),
        _ => Ok(()),
    }
}

/// Says whether the path is now as it should be, a folder's mode aside.
fn put(objects: &Objects, Edit { path, swap }: &Edit, lane: Lane) -> io::Result<bool> {
    let now = State::observe(path, objects)?;
    if now == swap.after || now.is_folder() && swap.after.is_folder() {
        return Ok(true);
    }
    let expected = if is_removed_first(*swap) { State::Absent } else { swap.before };
    if now != expected || !path.parent().is_some_and(is_real) {
        return Ok(false);
    }
    let staged = lane.staging(path);
    // The file was most likely its folder's owner's, if there is none to say.
    let owner = fs::symlink_metadata(path).or_else(|_| fs::metadata(path.with_file_name("")))?;
    let hand_over = |path: &Path| drop(lchown(path, Some(owner.uid()), Some(owner.gid())));
    let stage = || match swap.after {
        State::File { mode, blob } => {
            let mut file =
                File::options().write(true).create_new(true).mode(0o600).open(&staged)?;
            file.write_all(&objects.get(blob)?)?;
            hand_over(&staged);
            file.set_permissions(Permissions::from_mode(mode))?;
            file.sync_data()
        }
        State::Link { target } => symlink(OsStr::from_bytes(&objects.get(target)?), &staged),
        _ => Err(ErrorKind::InvalidInput.into()),
    };
    match swap.after {
        State::Folder { .. } => fs::create_dir(path).map(|()| hand_over(path))?,
        // Never in place: the file may have become a hard link to another.
        _ => stage()
            .and_then(|()| fs::rename(&staged, path))
            .inspect_err(|_| drop(fs::remove_file(&staged)))?,
    }
    Ok(true)
}

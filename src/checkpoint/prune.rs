//! Keeps checkpoints from growing without end.
//!
//! A session's go 30 days after it last changed a file, or earlier, oldest first, where a project's
//! come to over 2 GiB. The session that changed a file last is spared the second rule.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::ledger::{self, Entry, Fact, Ledger};
use super::objects::Objects;
use super::{Checkpoints, restore, scan};
use crate::config::write_private;
use crate::lock::FileLock;
use crate::protocol::Timestamp;

pub(super) const EVERY: Duration = Duration::from_hours(24);
const MAX_AGE: Duration = Duration::from_hours(30 * 24);
const MAX_BYTES: u64 = 2 << 30;
/// Whoever has the project open holds a shared lock on this.
pub(super) const IN_USE: &str = "in-use";
const LAST_PRUNED: &str = "pruned";

impl Checkpoints {
    /// Those of every project, also of one that is never opened again.
    pub fn prune(&self) {
        fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|it| when_due(&it.path()));
    }
}

pub(super) fn when_due(folder: &Path) {
    let last = [LAST_PRUNED, "HEAD"].iter().find_map(|it| fs::metadata(folder.join(it)).ok());
    let age = last.and_then(|it| it.modified().ok()?.elapsed().ok());
    if age.is_some_and(|age| age >= EVERY)
        && let Err(error) = prune(folder, Timestamp::now(), MAX_BYTES)
    {
        tracing::warn!("cannot prune {}: {error}", folder.display());
    }
}

/// Does nothing while the project is in use, or an undo there waits to be finished.
pub(super) fn prune(folder: &Path, now: Timestamp, max_bytes: u64) -> io::Result<()> {
    let in_use = File::create(folder.join(IN_USE))?;
    let Ok(_alone) = FileLock::now(in_use) else { return Ok(()) };
    let is_recent = |file: fs::DirEntry| {
        let age = file.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        age.is_none_or(|age| age < MAX_AGE) || fs::remove_file(file.path()).is_err()
    };
    if fs::read_dir(folder.join(restore::JOURNALS)).into_iter().flatten().flatten().any(is_recent) {
        return Ok(());
    }
    let (objects, mut ledger) = (Objects::open(folder)?, Ledger::open(folder)?);
    ledger.catch_up()?;
    let mut by_session: HashMap<_, Vec<&Entry>> = HashMap::new();
    for entry in &ledger.entries {
        by_session.entry(entry.fact.session()).or_default().push(entry);
    }
    let last = |entries: &[&Entry]| entries.last().map(|it| it.at).unwrap_or_default();
    let mut sessions: Vec<_> =
        by_session.into_iter().filter(|it| now.since(last(&it.1)) < MAX_AGE).collect();
    sessions.sort_by_key(|(_, entries)| std::cmp::Reverse(last(entries)));

    let (mut kept, mut wanted, mut bytes) = (HashSet::new(), HashSet::new(), 0);
    for (session, entries) in sessions {
        let blobs = entries.iter().flat_map(|it| it.fact.blobs());
        let blobs: HashSet<_> = blobs.filter(|it| !wanted.contains(it)).collect();
        bytes += blobs.iter().map(|blob| objects.size(*blob)).sum::<u64>();
        if bytes > max_bytes && kept.iter().any(Option::is_some) {
            break;
        }
        kept.insert(session);
        wanted.extend(blobs);
    }
    let changes = ledger.entries.iter().filter(|it| matches!(it.fact, Fact::Changed { .. }));
    let ended: HashMap<_, _> = changes.map(|it| (it.id, it.fact.edits())).collect();
    let (mut lines, mut recorded) = (Vec::new(), HashSet::new());
    for entry in ledger.entries.iter().filter(|it| kept.contains(&it.fact.session())) {
        // Most commands change nothing, and one entry is enough to show that a turn was recorded.
        let says_more = match &entry.fact {
            Fact::Changed { author, edits, .. } => {
                recorded.insert((&author.session, author.turn)) || !edits.is_empty()
            }
            Fact::Unknown { .. } => ended.get(&entry.id).is_none_or(|edits| !edits.is_empty()),
            _ => true,
        };
        if says_more {
            entry.write(&mut lines)?;
        }
    }
    write_private(&folder.join(ledger::FILE), &lines)?;
    if kept.is_empty() {
        let _if_any = fs::remove_file(folder.join(scan::INDEX));
    }
    wanted.extend(scan::indexed_blobs(folder));
    objects.retain(|blob| wanted.contains(&blob))?;
    fs::write(folder.join(LAST_PRUNED), now.0.to_string())
}

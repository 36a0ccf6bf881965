//! Diffs of a turn, a session or the working tree, and taking a hunk of one back.
//!
//! The new side is the file as it is now, and the old side is that file without the changes. So
//! line numbers are today's, and what others have changed does not show.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;

use super::git::{self, Committed};
use super::hunks::Difference;
use super::ledger::{Fact, Outcome, new_id};
use super::plan::Draft;
use super::renames::{self, Sides};
use super::state::{Edit, State, Swap};
use super::{Project, merge, name_from, real, restore};
use crate::protocol::{Diff, Fate, HunkId, RevertId, SessionId, Skip, TurnId};

const MAX_FILES: usize = 1000;
/// Fewer files are not worth starting threads for.
const SHARED_FROM: usize = 16;
/// Files past this are listed without their lines.
const MAX_HUNK_BYTES: usize = 4 << 20;

pub enum Comparison {
    /// Of these turns, what is not undone.
    Session(SessionId, RangeInclusive<TurnId>),
    /// One of these: the latest that is in the files, or else the latest.
    Turn(SessionId, RangeInclusive<TurnId>),
    WorkingTree,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Counts,
    Hunks,
}

/// Where the two sides of a file come from.
enum Source {
    /// If later changes overlap these, the new side is the file as it is now.
    Session(Vec<Swap>),
    /// If later changes overlap these, the new side is the file as the turn left it.
    Turn(Vec<Swap>),
    Undone(Vec<Swap>),
    Git(Committed),
}

impl Project {
    /// Paths are given from `directory`.
    pub fn diff(&self, comparison: &Comparison, directory: &Path, detail: Detail) -> Result<Diff> {
        let (sources, directory) = (self.sources(comparison)?, real(directory));
        let left_out = sources.len().saturating_sub(MAX_FILES);
        let (mut files, mut room) = (Vec::new(), MAX_HUNK_BYTES);
        let compare = |sides: &Sides| Some(Difference::of(&self.objects, &directory, sides)?.file);
        // A few at a time, since the hunks of all of them need not fit in memory.
        for some in self.all_sides(&sources)?.chunks(2 * SHARED_FROM) {
            for mut file in map_all(some, compare).into_iter().flatten() {
                match room.checked_sub(file.hunks.iter().map(|hunk| hunk.text.len()).sum()) {
                    _ if detail == Detail::Counts => file.hunks.clear(),
                    Some(left) => room = left,
                    None => (file.note, file.hunks) = ("too long to show".into(), Vec::new()),
                }
                files.push(file);
            }
        }
        Ok(Diff { files, left_out })
    }

    /// `name` is the file's in [`Self::diff`].
    pub fn revert(
        &self,
        comparison: &Comparison,
        directory: &Path,
        name: &str,
        hunk: &HunkId,
    ) -> Result<RevertId> {
        let (sources, directory) = (self.sources(comparison)?, real(directory));
        let gone = || format!("{name} has changed since it was shown");
        let mut named = sources.iter().filter(|(path, _)| name_from(&directory, path) == name);
        let (path, source) = named.next().with_context(gone)?;
        ensure!(!matches!(source, Source::Undone(_)), "that turn is undone already");
        let mut sides = self.sides(path, source)?;
        // Only the other files can tell whether it is new, or was moved here.
        if sides.swap.before == State::Absent {
            let mut all = self.all_sides(&sources)?.into_iter();
            sides = all.find(|it| it.path == *path).with_context(gone)?;
        }
        let difference = Difference::of(&self.objects, &directory, &sides).with_context(gone)?;
        self.take_back(difference.only(&self.objects, &sides, hunk)?)
    }

    pub fn unrevert(&self, RevertId(id): RevertId) -> Result<RevertId> {
        let edits = self.ledger()?.entries.iter().rev().find_map(|entry| match &entry.fact {
            Fact::ByUser { edits } if entry.id == id => Some(edits.clone()),
            _ => None,
        });
        self.take_back(edits.context("that revert is no longer known")?)
    }

    /// All of them or none.
    fn take_back(&self, mut made: Vec<Edit>) -> Result<RevertId> {
        let (lock, mut draft) = (self.lock()?, Draft::new(&self.objects));
        made.sort_by(|one, other| one.path.cmp(&other.path));
        let outcomes = made.iter().map(|edit| draft.propose(&edit.path, &[edit.swap]));
        let mut outcomes = outcomes.collect::<Result<Vec<_>, _>>()?;
        draft.adopt(&mut outcomes)?;
        let overlap = |path: &Path| {
            anyhow!(
                "a later edit of {} overlaps, so it is left as it is",
                name_from(&self.root, path)
            )
        };
        for Outcome { path, fate, .. } in &outcomes {
            match fate {
                Fate::Skipped(why) => bail!("{} {}", name_from(&self.root, path), why.explain()),
                Fate::Conflict => return Err(overlap(path)),
                Fate::Restored | Fate::Removed | Fate::Merged => {}
            }
        }
        let (id, edits) = (new_id(), draft.edits());
        restore::secure(&self.objects, &edits)?;
        let made = outcomes.into_iter().map(|it| Edit { path: it.path, swap: it.swap }).collect();
        let applied = restore::apply(&self.objects, &edits).and_then(|disturbed| {
            disturbed.iter().min().map_or(Ok(()), |path| Err(overlap(path)))?;
            Ok(self.ledger()?.append(&lock, id, Fact::ByUser { edits: made })?)
        });
        if applied.is_err() {
            restore::unapply(&self.objects, &edits)?;
        }
        applied.map(|()| RevertId(id))
    }

    fn sources(&self, comparison: &Comparison) -> Result<BTreeMap<PathBuf, Source>> {
        let (Comparison::Session(session, turns) | Comparison::Turn(session, turns)) = comparison
        else {
            let files = git::changed(&self.root)?.into_iter();
            return Ok(files.map(|(path, committed)| (path, Source::Git(committed))).collect());
        };
        let ledger = self.ledger()?;
        let mut account = ledger.account(session);
        // What a build leaves behind is nothing to review.
        let is_shown = |swap: &Swap| {
            let is_any = |state: State| state != State::Absent && !state.is_folder();
            swap.skip() != Some(Skip::Ignored) && (is_any(swap.before) || is_any(swap.after))
        };
        account.turns.retain(|id, turn| {
            turn.paths.retain(|_, trail| trail.made.iter().any(is_shown));
            turns.contains(id) && !turn.paths.is_empty()
        });
        let mut sources = BTreeMap::new();
        if let Comparison::Turn(..) = comparison {
            let reworked = ledger.last_changed_by_user();
            let id = account.applied().next_back().or(account.turns.keys().next_back().copied());
            for (path, trail) in
                id.and_then(|id| account.turns.remove(&id)).unwrap_or_default().paths
            {
                let source = match trail.is_undone {
                    true => Source::Undone,
                    false if reworked.contains(&*path) => Source::Session,
                    false => Source::Turn,
                };
                sources.insert(path, source(trail.made));
            }
        } else {
            let trails = account.turns.into_values().flat_map(|turn| turn.paths);
            for (path, trail) in trails.filter(|(_, trail)| !trail.is_undone) {
                if let Source::Session(swaps) =
                    sources.entry(path).or_insert(Source::Session(Vec::new()))
                {
                    trail.made.into_iter().for_each(|swap| swap.follow(swaps));
                }
            }
        }
        sources.retain(|_, source| !matches!(source, Source::Session(swaps) if swaps.is_empty()));
        Ok(sources)
    }

    fn all_sides(&self, sources: &BTreeMap<PathBuf, Source>) -> Result<Vec<Sides>> {
        let sources: Vec<_> = sources.iter().take(MAX_FILES).collect();
        let sides = map_all(&sources, |(path, source)| self.sides(path, source));
        let mut sides = sides.into_iter().collect::<Result<Vec<_>>>()?;
        renames::join(&self.objects, &mut sides);
        Ok(sides)
    }

    fn sides(&self, path: &Path, source: &Source) -> Result<Sides> {
        let now = || State::observe(path, &self.objects);
        let swap = match source {
            Source::Git(committed) => {
                let after = now()?;
                Swap { before: committed.read(self, path, after)?, after }
            }
            Source::Session(swaps) | Source::Turn(swaps) | Source::Undone(swaps) => {
                let made = Swap { before: swaps[0].before, after: swaps[swaps.len() - 1].after };
                // What a scan has skipped is not copied now.
                if made.skip().is_some() || matches!(source, Source::Undone(_)) {
                    made
                } else {
                    let after = now()?;
                    match (merge::reverse(&self.objects, swaps, after).ok().flatten(), source) {
                        (Some(before), _) => Swap { before, after },
                        (None, Source::Session(_)) => Swap { after, ..made },
                        (None, _) => made,
                    }
                }
            }
        };
        Ok(Sides { path: path.to_owned(), from: None, swap })
    }
}

fn map_all<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    match items.len() < SHARED_FROM {
        true => items.iter().map(work).collect(),
        false => items.par_iter().map(work).collect(),
    }
}

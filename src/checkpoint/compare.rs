//! Diffs of a turn, a session or the working tree, and taking a hunk of one back.
//!
//! The new side is the file as it is now, and the old side is that file without the changes. So
//! line numbers are today's, and what others have changed does not show.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::git::{self, Committed};
use super::hunks::Difference;
use super::ledger::{Fact, new_id};
use super::plan::Draft;
use super::state::{Edit, State, Swap};
use super::{Project, merge, name_from, real, restore};
use crate::protocol::{Diff, Fate, HunkId, RevertId, SessionId, TurnId};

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
        let compare = |(path, source): (PathBuf, Source)| {
            Ok(self.difference(&directory, &path, &source)?.map(|it| it.file))
        };
        let sources: Vec<_> = sources.into_iter().take(MAX_FILES).collect();
        let files: Result<Vec<_>> = match sources.len() < SHARED_FROM {
            true => sources.into_iter().map(compare).collect(),
            false => sources.into_par_iter().map(compare).collect(),
        };
        let mut files: Vec<_> = files?.into_iter().flatten().collect();
        let mut room = MAX_HUNK_BYTES;
        for file in &mut files {
            match room.checked_sub(file.hunks.iter().map(|hunk| hunk.text.len()).sum()) {
                _ if detail == Detail::Counts => file.hunks.clear(),
                Some(left) => room = left,
                None => (file.note, file.hunks) = ("too long to show".into(), Vec::new()),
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
        let difference = self.difference(&directory, path, source)?.with_context(gone)?;
        self.take_back(path, difference.only(&self.objects, hunk)?)
    }

    pub fn unrevert(&self, RevertId(id): RevertId) -> Result<RevertId> {
        let edit = self.ledger()?.entries.iter().rev().find_map(|entry| match &entry.fact {
            Fact::ByUser { edit } if entry.id == id => Some(edit.clone()),
            _ => None,
        });
        let Edit { path, swap } = edit.context("that revert is no longer known")?;
        self.take_back(&path, swap)
    }

    fn take_back(&self, path: &Path, swap: Swap) -> Result<RevertId> {
        let (lock, mut draft) = (self.lock()?, Draft::new(&self.objects));
        let mut outcomes = [draft.propose(path, &[swap])?];
        draft.adopt(&mut outcomes)?;
        let (name, [outcome]) = (name_from(&self.root, path), outcomes);
        if let Fate::Skipped(why) = outcome.fate {
            bail!("{name} {}", why.explain());
        }
        let edits = draft.edits();
        restore::secure(&self.objects, &edits)?;
        ensure!(
            outcome.fate.is_moved() && restore::apply(&self.objects, &edits)?.is_empty(),
            "a later edit of {name} overlaps, so it is left as it is"
        );
        let (id, edit) = (new_id(), Edit { path: outcome.path, swap: outcome.swap });
        self.ledger()?.append(&lock, id, Fact::ByUser { edit })?;
        Ok(RevertId(id))
    }

    fn sources(&self, comparison: &Comparison) -> Result<BTreeMap<PathBuf, Source>> {
        let (Comparison::Session(session, turns) | Comparison::Turn(session, turns)) = comparison
        else {
            let files = git::changed(&self.root)?.into_iter();
            return Ok(files.map(|(path, committed)| (path, Source::Git(committed))).collect());
        };
        let mut account = self.ledger()?.account(session);
        account.turns.retain(|id, turn| turns.contains(id) && !turn.paths.is_empty());
        let mut sources = BTreeMap::new();
        if let Comparison::Turn(..) = comparison {
            let id = account.applied().next_back().or(account.turns.keys().next_back().copied());
            for (path, trail) in
                id.and_then(|id| account.turns.remove(&id)).unwrap_or_default().paths
            {
                let source = if trail.is_undone { Source::Undone } else { Source::Turn };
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
        sources.retain(|_, source| match source {
            Source::Session(swaps) | Source::Turn(swaps) | Source::Undone(swaps) => {
                let mut states = swaps.iter().flat_map(|swap| [swap.before, swap.after]);
                states.any(|state| state != State::Absent && !state.is_folder())
            }
            Source::Git(_) => true,
        });
        Ok(sources)
    }

    fn difference(
        &self,
        directory: &Path,
        path: &Path,
        source: &Source,
    ) -> Result<Option<Difference>> {
        let now = || State::observe(path, &self.objects);
        let swap = match source {
            Source::Git(committed) => {
                let after = now()?;
                Swap { before: committed.read(self, path, after)?, after }
            }
            Source::Session(swaps) | Source::Turn(swaps) | Source::Undone(swaps) => {
                let made = Swap { before: swaps[0].before, after: swaps[swaps.len() - 1].after };
                // No copy is to be made of a file that is ignored.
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
        Ok(Difference::of(&self.objects, name_from(directory, path), swap))
    }
}

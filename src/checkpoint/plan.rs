//! Works out what an undo or a redo would do to each file, and changes none.
//!
//! A file is moved by a whole turn or not at all. One that cannot be moved holds up no other.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;

use super::ledger::{Crossing, Outcome, Restoration, Trail, Turn};
use super::objects::Objects;
use super::state::{Edit, State, Swap, is_real};
use super::{Project, merge, name_from, real};
use crate::protocol::{Direction, Fate, SessionId, Skip, StagedFile, TurnId};

/// For a folder that has to be made again and whose mode was never recorded.
const FOLDER_MODE: u32 = 0o755;

/// The files as they would be.
pub(super) struct Draft<'d> {
    objects: &'d Objects,
    swaps: BTreeMap<PathBuf, Swap>,
}

/// What is known of a session's files.
#[derive(Default)]
pub struct Standing {
    /// The turns whose changes are in the files, oldest first.
    pub applied: Vec<TurnId>,
    /// In the order in which they were undone.
    pub undone: Vec<TurnId>,
    /// Each turn that has a record, and why that is not whole.
    pub gaps: BTreeMap<TurnId, Option<String>>,
    /// What has been moved since the latest turn began.
    pub crossings: Vec<Crossing>,
    pub files: Vec<StagedFile>,
}

impl Project {
    pub(super) fn plan(
        &self,
        session: &SessionId,
        latest: TurnId,
        route: &[Crossing],
    ) -> Result<Restoration> {
        let account = self.ledger()?.account(session);
        let (mut draft, mut crossings) = (Draft::new(&self.objects), Vec::new());
        for crossing in route {
            let Some(turn) = account.turns.get(&crossing.turn).filter(|it| !it.paths.is_empty())
            else {
                continue;
            };
            let outcomes = draft.cross(turn, crossing.direction)?;
            let is_there =
                account.undone.contains(&crossing.turn) == (crossing.direction == Direction::Undo);
            crossings.extend((!is_there || !outcomes.is_empty()).then_some((*crossing, outcomes)));
        }
        Ok(Restoration { session: session.clone(), latest, crossings, edits: draft.edits() })
    }

    /// Paths are given from `directory`.
    pub fn standing(
        &self,
        session: &SessionId,
        latest: TurnId,
        directory: &Path,
    ) -> Result<Standing> {
        let ledger = self.ledger()?;
        let account = ledger.account(session);
        let (mut crossings, mut outcomes) = (Vec::<Crossing>::new(), BTreeMap::new());
        let staged = ledger.restorations(session).filter(|it| it.latest == latest);
        for (crossing, new) in staged.flat_map(|it| &it.crossings) {
            let back = Crossing { direction: crossing.direction.opposite(), ..*crossing };
            let is_back = crossings.extract_if(.., |it| *it == back).count() > 0;
            crossings.retain(|it| it != crossing);
            crossings.extend((!is_back).then_some(*crossing));
            outcomes.retain(|(_, turn), it: &mut &Outcome| {
                *turn != crossing.turn || it.fate.is_moved()
            });
            for outcome in new {
                let earlier = outcomes.remove(&(&outcome.path, crossing.turn));
                if earlier.is_none() || !outcome.fate.is_moved() {
                    outcomes.insert((&outcome.path, crossing.turn), outcome);
                }
            }
        }
        let (directory, mut files) = (real(directory), Vec::<StagedFile>::new());
        for ((path, turn), Outcome { fate, swap, .. }) in outcomes {
            let is_bare = |state: State| state.is_folder() || state == State::Absent;
            if fate.is_moved() && (is_bare(swap.before) && is_bare(swap.after)) {
                continue;
            }
            let trail = account.turns.get(&turn).and_then(|it| it.paths.get(path));
            let unsure = trail.is_some_and(|it| it.by_command);
            let mut file =
                StagedFile { path: name_from(&directory, path), turn, fate: *fate, unsure };
            if let Some(same) = files.pop_if(|it| it.path == file.path) {
                let unsure = unsure || same.unsure;
                file = StagedFile { unsure, ..if same.fate >= file.fate { same } else { file } };
            }
            files.push(file);
        }
        let gaps = account.turns.iter().map(|(id, turn)| (*id, turn.gap.clone())).collect();
        Ok(Standing {
            applied: account.applied().collect(),
            undone: account.undone,
            gaps,
            crossings,
            files,
        })
    }
}

impl<'d> Draft<'d> {
    pub fn new(objects: &'d Objects) -> Self {
        Self { objects, swaps: BTreeMap::new() }
    }

    /// By path, so a folder comes before what is in it.
    pub fn edits(self) -> Vec<Edit> {
        let changes = self.swaps.into_iter().filter(|(_, swap)| swap.before != swap.after);
        changes.map(|(path, swap)| Edit { path, swap }).collect()
    }

    /// What reversing `swaps` would do to a path, leaving aside what is above and below it.
    pub fn propose(&mut self, path: &Path, swaps: &[Swap]) -> io::Result<Outcome> {
        let now = self.get(path)?;
        let skip = swaps.iter().find_map(|swap| swap.skip());
        let merged = merge::reverse(self.objects, swaps, now);
        let has_copy = |state: State| state.blob().is_none_or(|it| self.objects.get(it).is_ok());
        let (fate, after) = match (skip, merged) {
            (Some(why), _) => (Fate::Skipped(why), now),
            (_, Ok(None)) => (Fate::Conflict, now),
            (_, Ok(Some(State::Absent))) => (Fate::Removed, State::Absent),
            (_, Ok(Some(state))) if has_copy(state) => {
                let is_exact = swaps.first().is_some_and(|swap| swap.before == state);
                (if is_exact { Fate::Restored } else { Fate::Merged }, state)
            }
            _ => (Fate::Skipped(Skip::Lost), now),
        };
        Ok(Outcome { path: path.to_owned(), fate, swap: Swap { before: now, after } })
    }

    /// Takes on those of `outcomes`, which are by path, that leave a tree. The others are changed
    /// to say so.
    pub fn adopt(&mut self, outcomes: &mut [Outcome]) -> io::Result<()> {
        let is_removal = |swap: Swap| {
            swap.after == State::Absent || swap.before.is_folder() && !swap.after.is_folder()
        };
        for outcome in
            outcomes.iter_mut().rev().filter(|it| it.fate.is_moved() && is_removal(it.swap))
        {
            match outcome.swap.before.is_folder() && self.holds_any(&outcome.path) {
                true if outcome.swap.after == State::Absent => {
                    outcome.swap.after = outcome.swap.before
                }
                true => outcome.give_up(),
                false => self.set(&outcome.path, outcome.swap.after)?,
            }
        }
        for outcome in outcomes.iter_mut().filter(|it| it.fate.is_moved() && !is_removal(it.swap)) {
            match self.make_way(&outcome.path)? {
                true => self.set(&outcome.path, outcome.swap.after)?,
                false => outcome.give_up(),
            }
        }
        Ok(())
    }

    fn cross(&mut self, turn: &Turn, direction: Direction) -> io::Result<Vec<Outcome>> {
        let is_due = |trail: &Trail| trail.is_undone == (direction == Direction::Redo);
        let mut outcomes = Vec::new();
        for (path, trail) in turn.paths.iter().filter(|(_, trail)| is_due(trail)) {
            let swaps = trail.crossed.as_ref().map_or(&trail.made[..], std::slice::from_ref);
            outcomes.push(self.propose(path, swaps)?);
        }
        self.adopt(&mut outcomes)?;
        Ok(outcomes)
    }

    fn get(&mut self, path: &Path) -> io::Result<State> {
        if let Some(swap) = self.swaps.get(path) {
            return Ok(swap.after);
        }
        let now = State::observe(path, self.objects)?;
        self.swaps.insert(path.to_owned(), Swap { before: now, after: now });
        Ok(now)
    }

    fn set(&mut self, path: &Path, state: State) -> io::Result<()> {
        self.get(path)?;
        self.swaps.entry(path.to_owned()).and_modify(|swap| swap.after = state);
        Ok(())
    }

    fn holds_any(&self, folder: &Path) -> bool {
        let after = self.swaps.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        let mut drafted = after.take_while(|(path, _)| path.starts_with(folder));
        let on_disk = is_real(folder).then(|| fs::read_dir(folder).ok()).flatten();
        let mut on_disk = on_disk.into_iter().flatten().flatten();
        drafted.any(|(_, swap)| swap.after != State::Absent)
            || on_disk.any(|entry| !self.swaps.contains_key(&entry.path()))
    }

    /// Makes the folders above a path that are missing, unless something else is in their place.
    fn make_way(&mut self, path: &Path) -> io::Result<bool> {
        let Some(parent) = path.parent() else { return Ok(true) };
        match self.get(parent)? {
            State::Absent if self.make_way(parent)? => {
                self.set(parent, State::Folder { mode: FOLDER_MODE }).map(|()| true)
            }
            state => Ok(state.is_folder()),
        }
    }
}

impl Outcome {
    pub fn give_up(&mut self) {
        (self.fate, self.swap.after) = (Fate::Conflict, self.swap.before);
    }
}

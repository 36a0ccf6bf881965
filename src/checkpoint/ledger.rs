//! Who changed what in a project: one JSON line an entry, only ever appended to until it is pruned.
//!
//! It is a stored format: add optional fields freely, and rename nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::ptr;

use serde::{Deserialize, Serialize};

use super::objects::Blob;
use super::state::{Edit, Swap, any_path};
use crate::lock::FileLock;
use crate::protocol::{Direction, Fate, Route, SessionId, Timestamp, TurnId};

pub(super) const FILE: &str = "ledger.jsonl";

pub(super) struct Ledger {
    file: File,
    /// Up to the end of the last whole line.
    bytes_read: u64,
    /// A crash has left part of a line at the end.
    is_torn: bool,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    /// Shared by the entries about one thing.
    pub id: u64,
    pub at: Timestamp,
    pub fact: Fact,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fact {
    /// A command's changes are unknown, unless a later entry tells otherwise.
    Unknown {
        author: Author,
        why: String,
    },
    Changed {
        author: Author,
        by_command: bool,
        edits: Vec<Edit>,
    },
    Restored(Restoration),
    /// That restoration was rolled back.
    Revoked {
        session: SessionId,
    },
    /// The user took a hunk out of a file or put it back, or saved the file while a command ran.
    ByUser {
        edits: Vec<Edit>,
    },
}

/// The turn that a change belongs to. A subagent's belong to the turn that started it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub session: SessionId,
    pub turn: TurnId,
}

/// A turn that is undone or redone.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Crossing {
    pub turn: TurnId,
    pub direction: Direction,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Restoration {
    pub session: SessionId,
    /// The latest turn at the time. It is staged until there is a later one.
    pub latest: TurnId,
    pub crossings: Vec<(Crossing, Vec<Outcome>)>,
    /// All of them taken together, by path.
    pub edits: Vec<Edit>,
}

/// What a crossing did to one path.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Outcome {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub fate: Fate,
    pub swap: Swap,
}

/// Where the turns of a session stand.
#[derive(Default)]
pub(super) struct Account {
    pub turns: BTreeMap<TurnId, Turn>,
    /// The turns that are undone, in the order in which they were.
    pub undone: Vec<TurnId>,
}

#[derive(Default)]
pub(super) struct Turn {
    pub paths: BTreeMap<PathBuf, Trail>,
    pub gap: Option<String>,
}

/// What one turn did to one path.
#[derive(Default)]
pub(super) struct Trail {
    /// More than one where someone else's change came between.
    pub made: Vec<Swap>,
    pub by_command: bool,
    pub is_undone: bool,
    /// Its latest undo or redo. Reversing that, and not the change itself, makes a redo exact.
    pub crossed: Option<Swap>,
}

impl Ledger {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let file =
            OpenOptions::new().read(true).append(true).create(true).open(folder.join(FILE))?;
        Ok(Self { file, bytes_read: 0, is_torn: false, entries: Vec::new() })
    }

    /// A line that cannot be read is passed over.
    pub fn catch_up(&mut self) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(self.bytes_read))?;
        self.file.read_to_end(&mut bytes)?;
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let lines = bytes[..whole].split_inclusive(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|it| self.take_in(it));
        self.bytes_read += whole as u64;
        self.is_torn = whole < bytes.len();
        Ok(())
    }

    /// Most commands change nothing. One that directly follows a change of its own turn says nothing
    /// new, so it is not held. No other began during it, so none has noted a place past it.
    fn take_in(&mut self, entry: Entry) {
        if let [.., last, begun] = &mut self.entries[..]
            && let Fact::Changed { author, edits, .. } = &entry.fact
            && (edits.is_empty() && begun.id == entry.id)
            && matches!(&last.fact, Fact::Changed { author: earlier, .. } if earlier == author)
        {
            last.at = entry.at;
            self.entries.pop();
        } else {
            self.entries.push(entry);
        }
    }

    pub fn append(&mut self, _: &FileLock, id: u64, fact: Fact) -> io::Result<()> {
        let mut line = if self.is_torn { vec![b'\n'] } else { Vec::new() };
        Entry { id, at: Timestamp::now(), fact }.write(&mut line)?;
        self.file.write_all(&line)?;
        self.catch_up()
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    /// Those that were not rolled back, oldest first.
    pub fn restorations(&self, session: &SessionId) -> impl Iterator<Item = &Restoration> {
        let own = self.entries.iter().filter(move |it| it.fact.session() == Some(session));
        let last: HashMap<_, _> = own.clone().map(|it| (it.id, it)).collect();
        own.filter_map(move |entry| match &entry.fact {
            Fact::Restored(it) if ptr::eq(last[&entry.id], entry) => Some(it),
            _ => None,
        })
    }

    pub fn last_changed_by_user(&self) -> HashSet<&Path> {
        let mut paths = HashSet::new();
        for Entry { fact, .. } in &self.entries {
            for path in fact.edits().iter().map(|edit| edit.path.as_path()) {
                match fact {
                    Fact::ByUser { .. } => paths.insert(path),
                    _ => paths.remove(path),
                };
            }
        }
        paths
    }

    pub fn account(&self, session: &SessionId) -> Account {
        let (mut account, mut gaps) = (Account::default(), BTreeMap::new());
        let mut last_change = 0;
        let own = self.entries.iter().filter(|it| it.fact.session() == Some(session));
        for (place, entry) in own.enumerate() {
            match &entry.fact {
                Fact::Unknown { author, why } => {
                    gaps.insert(entry.id, (place, author.turn, why));
                }
                Fact::Changed { author, by_command, edits } => {
                    let began = gaps.remove(&entry.id).map_or(place, |(place, ..)| place);
                    let turn = account.turns.entry(author.turn).or_default();
                    for Edit { path, swap } in edits {
                        let trail = turn.paths.entry(path.clone()).or_default();
                        trail.by_command |= by_command;
                        trail.add(*swap, began < last_change);
                    }
                    last_change = place;
                }
                _ => {}
            }
        }
        for (_, turn, why) in gaps.into_values() {
            account.turns.entry(turn).or_default().gap = Some(why.clone());
        }
        for turn in account.turns.values_mut() {
            turn.paths.retain(|_, trail| !trail.made.is_empty());
        }
        for (crossing, outcomes) in self.restorations(session).flat_map(|it| &it.crossings) {
            account.cross(*crossing, outcomes);
        }
        account
    }
}

impl Crossing {
    pub fn along(Route { undone, redone }: Route) -> Vec<Self> {
        let crossing = |direction| move |turn| Self { turn, direction };
        let undone = undone.into_iter().map(crossing(Direction::Undo));
        undone.chain(redone.into_iter().map(crossing(Direction::Redo))).collect()
    }
}

impl Trail {
    /// A command that another call `overtook` may have made its change before that one did.
    fn add(&mut self, swap: Swap, overtook: bool) {
        let is_next = self.made.last().is_none_or(|last| last.after == swap.before);
        match self.made.iter().position(|later| later.before == swap.after) {
            Some(place) if overtook && !is_next => {
                let later = self.made.split_off(place);
                [swap].into_iter().chain(later).for_each(|it| it.follow(&mut self.made));
            }
            _ => swap.follow(&mut self.made),
        }
    }
}

impl Account {
    fn cross(&mut self, Crossing { turn: id, direction }: Crossing, outcomes: &[Outcome]) {
        let Some(turn) = self.turns.get_mut(&id) else { return };
        self.undone.retain(|it| *it != id);
        self.undone.extend((direction == Direction::Undo).then_some(id));
        for outcome in outcomes.iter().filter(|it| it.fate.is_moved()) {
            if let Some(trail) = turn.paths.get_mut(&outcome.path) {
                (trail.is_undone, trail.crossed) =
                    (direction == Direction::Undo, Some(outcome.swap));
            }
        }
    }

    /// The turns that changed something and are not undone, oldest first.
    pub fn applied(&self) -> impl DoubleEndedIterator<Item = TurnId> {
        let changed = self.turns.iter().filter(|(_, turn)| !turn.paths.is_empty());
        changed.map(|(id, _)| *id).filter(|id| !self.undone.contains(id))
    }
}

impl Entry {
    pub fn write(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        serde_json::to_writer(&mut *bytes, self)?;
        bytes.write_all(b"\n")
    }
}

impl Fact {
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Unknown { author, .. } | Self::Changed { author, .. } => Some(&author.session),
            Self::Restored(Restoration { session, .. }) | Self::Revoked { session } => {
                Some(session)
            }
            Self::ByUser { .. } => None,
        }
    }

    pub fn edits(&self) -> &[Edit] {
        match self {
            Self::Changed { edits, .. }
            | Self::Restored(Restoration { edits, .. })
            | Self::ByUser { edits } => edits,
            Self::Unknown { .. } | Self::Revoked { .. } => &[],
        }
    }

    /// The copies that it counts on.
    pub fn blobs(&self) -> impl Iterator<Item = Blob> {
        let crossings = match self {
            Self::Restored(restoration) => &restoration.crossings[..],
            _ => &[],
        };
        let crossed = crossings.iter().flat_map(|(_, outcomes)| outcomes).map(|it| it.swap);
        let swaps = self.edits().iter().map(|edit| edit.swap).chain(crossed);
        swaps.flat_map(|swap| [swap.before.blob(), swap.after.blob()]).flatten()
    }
}

/// It fits in the integers that JSON carries exactly.
pub(super) fn new_id() -> u64 {
    fastrand::u64(..1 << 53)
}

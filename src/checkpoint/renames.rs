//! Finds the files of a diff that were moved: one that is gone, and a new one that is much like it.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use super::objects::{Blob, Objects};
use super::state::{State, Swap};

/// With more on either side, only files that are the same byte for byte are paired.
const MOST_COMPARED: usize = 100;
/// Of the lines of the longer file, the percentage that the other must have too.
const LIKENESS: usize = 50;

/// The two sides of one file in a diff.
pub(super) struct Sides {
    pub path: PathBuf,
    /// The old side's path, if that is another.
    pub from: Option<PathBuf>,
    pub swap: Swap,
}

/// A file that only one side has.
struct Lone {
    index: usize,
    state: State,
    lines: HashSet<u64>,
}

/// Keeps the order, with a moved file where its new path is.
pub(super) fn join(objects: &Objects, files: &mut Vec<Sides>) {
    let lone = |way: fn(Swap) -> Swap| -> Vec<_> {
        let swaps = files.iter().map(|file| way(file.swap)).enumerate();
        let lone = swaps.filter(|(_, it)| it.before == State::Absent && it.after.blob().is_some());
        lone.map(|(index, it)| Lone { index, state: it.after, lines: HashSet::new() }).collect()
    };
    let (mut gone, mut new) = (lone(Swap::reversed), lone(|swap| swap));
    if [gone.len(), new.len()].iter().all(|count| (1..=MOST_COMPARED).contains(count)) {
        gone.iter_mut().chain(&mut new).for_each(|file| file.read(objects));
    }
    let mut pairs = Vec::new();
    for (old, new) in gone.iter().flat_map(|old| new.iter().map(move |new| (old, new))) {
        let keeps_name = files[old.index].path.file_name() == files[new.index].path.file_name();
        let likeness = Some(old.likeness(new)).filter(|it| *it >= LIKENESS);
        pairs.extend(likeness.map(|it| ((usize::MAX - it, !keeps_name), old.index, new.index)));
    }
    pairs.sort_unstable();
    let mut moved = HashSet::new();
    for (_, old, new) in pairs {
        if files[new].from.is_none() && moved.insert(files[old].path.clone()) {
            files[new].swap.before = files[old].swap.before;
            files[new].from = Some(files[old].path.clone());
        }
    }
    files.retain(|file| !moved.contains(&file.path));
}

impl Lone {
    /// Anything but text has no lines.
    fn read(&mut self, objects: &Objects) {
        let State::File { blob, .. } = self.state else { return };
        let bytes = objects.get(blob).ok().filter(|it| !it.contains(&0)).unwrap_or_default();
        let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        self.lines = lines.filter(|it| !it.is_empty()).map(|it| hasher.hash_one(it)).collect();
    }

    /// In percent, and above 100 for the very same.
    fn likeness(&self, other: &Self) -> usize {
        // One empty file says nothing about another.
        if self.state == other.state && self.state.blob() != Some(Blob::of(b"")) {
            return 101;
        }
        let shared = self.lines.intersection(&other.lines).count();
        shared * 100 / self.lines.len().max(other.lines.len()).max(1)
    }
}

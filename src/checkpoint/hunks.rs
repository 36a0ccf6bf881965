//! The difference between two states of a file, as hunks that can be taken back one by one.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::name_from;
use super::objects::{Blob, Objects};
use super::renames::Sides;
use super::state::{Edit, State, Swap};
use crate::protocol::{ChangedFile, FileStatus, Hunk, HunkId, Skip};
use crate::text::{TextFile, unified_hunks};

pub(super) struct Difference {
    pub file: ChangedFile,
    swap: Swap,
    /// Old and new, if both are text.
    texts: Option<[TextFile; 2]>,
    /// The old and the new lines of each hunk that has any.
    lines: Vec<[Range<usize>; 2]>,
}

impl Difference {
    /// `None` if there is none. A folder counts as nothing.
    pub fn of(objects: &Objects, directory: &Path, sides: &Sides) -> Option<Self> {
        let mut swap = sides.swap;
        let flat = |state: State| if state.is_folder() { State::Absent } else { state };
        let status = match (flat(swap.before), flat(swap.after)) {
            _ if sides.from.is_some() => FileStatus::Renamed,
            (old, new) if old == new && old.skip().is_none() => return None,
            (State::Absent, _) => FileStatus::Added,
            (_, State::Absent) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        };
        let [old, new] = [&mut swap.before, &mut swap.after].map(|state| {
            let bytes = state.blob().map_or(Ok(Vec::new()), |blob| objects.get(blob));
            TextFile::decode(bytes.inspect_err(|_| *state = State::Skipped(Skip::Lost)).ok()?)
        });
        let texts = old.zip(new).filter(|_| swap.skip().is_none());
        let file = ChangedFile {
            path: name_from(directory, &sides.path),
            from: sides.from.as_ref().map(|it| name_from(directory, it)),
            status,
            added: 0,
            removed: 0,
            note: String::new(),
            hunks: Vec::new(),
        };
        let mut difference = Self { file, swap, texts: texts.map(Into::into), lines: Vec::new() };
        difference.compare_lines();
        difference.file.note = difference.note();
        let file = &mut difference.file;
        if file.hunks.is_empty() || file.from.is_some() {
            let id = hunk_id(file, &file.from.clone().unwrap_or_else(|| format!("{swap:?}")));
            file.hunks.insert(0, Hunk { id, text: String::new() });
        }
        Some(difference)
    }

    /// The edits that would put one hunk into the files as they are without that.
    pub fn only(&self, objects: &Objects, sides: &Sides, id: &HunkId) -> Result<Vec<Edit>> {
        let index = self.file.hunks.iter().position(|hunk| hunk.id == *id);
        let index = index.context("that hunk has changed since it was shown")?;
        let edit = |path: &PathBuf, swap| Edit { path: path.clone(), swap };
        let arrival = Swap { before: State::Absent, ..self.swap };
        Ok(match (&sides.from, index) {
            (Some(from), 0) => vec![edit(from, arrival.reversed()), edit(&sides.path, arrival)],
            (Some(_), _) => vec![edit(&sides.path, self.splice(objects, index - 1)?)],
            (None, _) if self.lines.len() < 2 => vec![edit(&sides.path, self.swap)],
            (None, _) => vec![edit(&sides.path, self.splice(objects, index)?)],
        })
    }

    fn splice(&self, objects: &Objects, index: usize) -> Result<Swap> {
        let (Some([old, new]), State::File { mode, .. }) = (&self.texts, self.swap.after) else {
            bail!("that hunk cannot be reverted by itself");
        };
        let [was, is] = self.lines[index].clone();
        let was = &old.text()[bytes_of(old.text(), was)];
        let is = bytes_of(new.text(), is);
        let unreadable = |text: &str| text.matches(char::REPLACEMENT_CHARACTER).count();
        ensure!(
            unreadable(was) <= unreadable(&new.text()[is.clone()]),
            "that hunk holds bytes that are not text"
        );
        let blob = objects.put(&new.splice([(is, was)])?)?;
        Ok(Swap { before: State::File { mode, blob }, after: self.swap.after })
    }

    fn compare_lines(&mut self) {
        let Some([old, new]) = &self.texts else { return };
        let mut seen = HashMap::<_, usize>::new();
        for hunk in unified_hunks(old.text(), new.text()) {
            let mut id = hunk_id(&self.file, &hunk.body);
            // Hunks that read the same are told apart by their order.
            let twins = *seen.entry(id.clone()).and_modify(|twins| *twins += 1).or_default();
            if twins > 0 {
                let _ = write!(id.0, "-{twins}");
            }
            self.file.added += hunk.added;
            self.file.removed += hunk.removed;
            self.file.hunks.push(Hunk { id, text: format!("{}\n{}", hunk.header, hunk.body) });
            self.lines.push(hunk.lines);
        }
    }

    fn note(&self) -> String {
        use State::{File, Link};
        match (self.swap.before, self.swap.after) {
            (old, new) if old == new && self.file.from.is_some() => String::new(),
            (State::Skipped(why), _) | (_, State::Skipped(why)) => why.to_string(),
            (Link { .. }, _) | (_, Link { .. }) => "link".into(),
            (File { mode: old, .. }, File { mode: new, .. }) if old != new => {
                format!("mode {old:o} → {new:o}")
            }
            _ if self.texts.is_none() => "binary".into(),
            _ if !self.lines.is_empty() => String::new(),
            (File { .. }, File { .. }) => "line ends or encoding".into(),
            _ => "empty".into(),
        }
    }
}

fn hunk_id(file: &ChangedFile, body: &str) -> HunkId {
    HunkId(Blob::of(format!("{}\0{body}", file.path).as_bytes()).to_string()[..16].into())
}

fn bytes_of(text: &str, lines: Range<usize>) -> Range<usize> {
    let offset = |line| text.split_inclusive('\n').take(line).map(str::len).sum();
    offset(lines.start)..offset(lines.end)
}

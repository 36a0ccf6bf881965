//! A buffer's undo tree. It stores edits, so it costs what was changed.

use std::collections::BTreeMap;
use std::mem;

use super::Buffer;
use super::visual::LastVisual;
use crate::text::Pos;

#[derive(Debug)]
pub struct Edit {
    /// A byte offset.
    pub at: usize,
    pub removed: String,
    pub inserted: String,
    pub lines: LineShift,
}

/// `old` lines from `first` on became `new` lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LineShift {
    pub first: usize,
    pub old: usize,
    pub new: usize,
}

impl LineShift {
    /// Where a line went, unless it was deleted.
    pub fn apply(self, line: usize) -> Option<usize> {
        match line.checked_sub(self.first) {
            Some(index) if index >= self.old => Some(line - self.old + self.new),
            Some(index) if index >= self.new => None,
            _ => Some(line),
        }
    }

    /// Where a position went, or else the place of the deleted lines.
    pub fn nearest(self, pos: Pos) -> Pos {
        let place = self.first + self.new.saturating_sub(1);
        Pos { line: self.apply(pos.line).unwrap_or(place), ..pos }
    }
}

/// States are numbered in the order in which they were made: 0 is the first text, and `steps[n]`
/// leads to state `n + 1`.
#[derive(Default)]
pub struct Undo {
    steps: Vec<Step>,
    state: usize,
    /// For each state, the child that redo leads to.
    redo: BTreeMap<usize, usize>,
    /// Whether further edits join the newest step.
    open: bool,
    /// For `U`: a position, and its line as it was before the latest run of changes to it.
    line: Option<(Pos, String)>,
}

struct Step {
    parent: usize,
    edits: Vec<Edit>,
    cursor: Pos,
    other_side: Saved,
}

/// What crossing a step restores besides the text.
struct Saved {
    named: Vec<(char, Pos)>,
    visual: Option<LastVisual>,
    emptied: bool,
}

impl Undo {
    /// Makes the next edit start a new step.
    pub fn close(&mut self) {
        self.open = false;
    }

    pub fn state(&self) -> usize {
        self.state
    }

    pub fn newest_state(&self) -> usize {
        self.steps.len()
    }

    fn ancestors(&self, state: usize) -> impl Iterator<Item = usize> {
        let parent = |state: &usize| Some(self.steps[state.checked_sub(1)?].parent);
        std::iter::successors(Some(state), parent)
    }
}

impl Buffer {
    /// Notes an edit that is about to be made.
    pub(super) fn record(&mut self, edit: Edit) {
        let LineShift { first, old, new } = edit.lines;
        if (old, new) != (1, 1) {
            self.undo.line = None;
        } else if self.undo.line.as_ref().is_none_or(|(pos, _)| pos.line != first) {
            let col = if self.cursor.line == first { self.cursor.col } else { 0 };
            self.undo.line = Some((Pos::new(first, col), self.text.line(first).to_string()));
        }
        if !self.undo.open {
            let (parent, cursor) = (self.undo.state, self.cursor);
            let step = Step { parent, edits: Vec::new(), cursor, other_side: self.saved() };
            self.undo.steps.push(step);
            (self.undo.state, self.undo.open) = (self.undo.steps.len(), true);
            self.undo.redo.insert(parent, self.undo.state);
            self.marks.begin_change();
        }
        let edits = &mut self.undo.steps[self.undo.state - 1].edits;
        match edits.last_mut() {
            Some(last)
                if (last.lines, old, new) == (edit.lines, 1, 1)
                    && edit.removed.is_empty()
                    && edit.at == last.at + last.inserted.len() =>
            {
                last.inserted.push_str(&edit.inserted);
            }
            _ => edits.push(edit),
        }
    }

    /// Records a change that may change nothing. As in Vim, it still takes a `u`.
    pub(super) fn touch(&mut self) {
        let lines = LineShift { first: self.cursor.line, old: 1, new: 1 };
        let at = self.text.offset(self.cursor);
        self.record(Edit { at, removed: String::new(), inserted: String::new(), lines });
    }

    /// False if there is nothing to undo.
    pub(super) fn undo_step(&mut self) -> bool {
        let state = self.undo.state;
        let Some(index) = state.checked_sub(1) else { return false };
        self.cross(index);
        self.undo.state = self.undo.steps[index].parent;
        self.undo.redo.insert(self.undo.state, state);
        true
    }

    pub(super) fn redo_step(&mut self) -> bool {
        let Some(&state) = self.undo.redo.get(&self.undo.state) else { return false };
        self.cross(state - 1);
        self.undo.state = state;
        true
    }

    /// Goes to any state, up the tree and down another branch.
    pub(super) fn travel_to(&mut self, state: usize) {
        let path: Vec<_> = self.undo.ancestors(state.min(self.undo.newest_state())).collect();
        while !path.contains(&self.undo.state) && self.undo_step() {}
        for &next in path.iter().rev() {
            if next > self.undo.state {
                self.undo.redo.insert(self.undo.state, next);
                self.redo_step();
            }
        }
    }

    /// `U`. False if no line has been changed.
    pub(super) fn undo_line(&mut self) -> bool {
        let saved = self.undo.line.clone().filter(|(pos, _)| pos.line <= self.text.last_line());
        let Some((pos, old)) = saved else { return false };
        let current = self.text.line(pos.line);
        self.replace_in(pos.line, 0..current.len(), &old);
        let col = if self.cursor.line == pos.line { self.cursor.col } else { pos.col };
        self.undo.line = Some((Pos { col, ..pos }, current.to_string()));
        self.go(pos);
        true
    }

    fn saved(&self) -> Saved {
        Saved { named: self.marks.letters(), visual: self.marks.visual, emptied: self.emptied }
    }

    /// Undoes or redoes a step. Each edit is turned into its inverse, ready for the way back.
    fn cross(&mut self, index: usize) {
        self.undo.close();
        let this_side = self.saved();
        let step = &mut self.undo.steps[index];
        let (cursor, mut edits) = (step.cursor, mem::take(&mut step.edits));
        let other_side = mem::replace(&mut step.other_side, this_side);
        self.marks.jump_from(self.cursor);

        let (mut top, mut bottom, mut landing) = (usize::MAX, 0, None);
        edits.reverse();
        for edit in &mut edits {
            self.rewrite(edit.at..edit.at + edit.inserted.len(), &edit.removed);
            mem::swap(&mut edit.inserted, &mut edit.removed);
            mem::swap(&mut edit.lines.old, &mut edit.lines.new);
            let LineShift { first, new, .. } = edit.lines;
            self.marks.follow_lines(edit.lines);
            self.marks.changed_at(Pos::new(first, 0));
            if landing.is_none_or(|line| first < line) {
                let is_near = (first.saturating_sub(1)..=first + new).contains(&cursor.line);
                landing = is_near.then_some(cursor.line).or((new > 0).then_some(first)).or(landing);
            }
            (top, bottom) = (top.min(first), bottom.max((first + new).saturating_sub(1)));
        }
        self.undo.steps[index].edits = edits;

        self.emptied = other_side.emptied;
        self.marks.visual = other_side.visual.or(self.marks.visual);
        other_side.named.into_iter().for_each(|(name, pos)| self.marks.set(name, pos));
        self.marks.set_changed(Pos::new(top, 0), Pos::new(bottom.max(top), 0));
        self.land(landing.unwrap_or(top), cursor);
    }

    /// Puts the cursor where it was before the change if that is at hand, and else on `line`.
    fn land(&mut self, line: usize, before: Pos) {
        let line = line.min(self.text.last_line());
        let line = if line == before.line + 1 { before.line } else { line };
        self.cursor = if line == before.line {
            self.text.clamp(before)
        } else {
            self.at_column(line, self.want, false)
        };
    }
}

//! Marks, the jump list and the change list: positions that follow their text through edits.
//!
//! As in Vim they follow lines, not columns, so a stored position is clamped when it is used.

use std::collections::BTreeMap;
use std::ops::Range;

use super::command::{Builtin, Call, Outcome, Stop, action, error, motion, require};
use super::undo::LineShift;
use super::visual::LastVisual;
use super::{Argument, Buffer, Editor, Reach, Shape};
use crate::text::Pos;

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    action("mark.set", "Set a mark", |e, call| e.buffer.set_mark(call.char(), e.buffer.cursor)).takes(Argument::Mark),
    motion("mark.go", "Go to a mark", go).takes(Argument::Mark).jumps().far(),
    motion("mark.go_to_line", "Go to a mark's line", go_to_line).takes(Argument::Mark).jumps(),
    motion("mark.go_quietly", "Go to a mark without a jump", go).takes(Argument::Mark).far(),
    motion("mark.go_to_line_quietly", "Go to a mark's line without a jump", go_to_line).takes(Argument::Mark),
    motion("mark.next", "Next mark", |e, call| neighbour(e, call, true, false)).jumps(),
    motion("mark.previous", "Previous mark", |e, call| neighbour(e, call, false, false)).jumps(),
    motion("mark.next_line", "Next line with a mark", |e, call| neighbour(e, call, true, true)).jumps(),
    motion("mark.previous_line", "Previous line with a mark", |e, call| neighbour(e, call, false, true)).jumps(),
    action("jump.older", "Older position in the jump list", |e, call| jump(e, -signed(call))),
    action("jump.newer", "Newer position in the jump list", |e, call| jump(e, signed(call))),
    action("jump.older_change", "Older position in the change list", |e, call| visit_change(e, -signed(call))),
    action("jump.newer_change", "Newer position in the change list", |e, call| visit_change(e, signed(call))),
];

const MAX_LIST: usize = 100;
/// Changes nearer than this on one line share an entry in the change list.
const NEAR_BYTES: usize = 79;

#[derive(Default)]
pub struct Marks {
    named: BTreeMap<char, Pos>,
    /// The capital marks that were set or deleted, until the host asks.
    pub new_capitals: Vec<char>,
    /// The host's own positions.
    pub pins: BTreeMap<usize, Pos>,
    pub highlights: Vec<super::highlight::Highlight>,
    pub visual: Option<LastVisual>,
    /// While an operator takes the whole lines of a selection, the shape that `gv` is to restore.
    pub widened_from: Option<Shape>,
    pub jumps: Trail,
    pub changes: Trail,
    change_is_new: bool,
    /// The lines that `:global` has still to visit. While it runs, jumps are not recorded.
    pub queue: Option<LineQueue>,
}

/// Positions, oldest first, and how far back the user has gone in them.
#[derive(Default)]
pub struct Trail {
    pub positions: Vec<Pos>,
    index: usize,
}

impl Trail {
    fn push(&mut self, pos: Pos) {
        if self.positions.len() == MAX_LIST {
            self.positions.remove(0);
        }
        self.positions.push(pos);
        self.index = self.positions.len();
    }

    /// Keeps only the newest position of each line.
    fn deduplicate(&mut self) {
        for at in (0..self.positions.len()).rev() {
            if self.positions[at + 1..].iter().any(|later| later.line == self.positions[at].line) {
                self.positions.remove(at);
                self.index -= usize::from(at < self.index);
            }
        }
    }
}

/// Lines in ascending order. An edit above them all, which is the usual one, moves them at once.
pub struct LineQueue {
    descending: Vec<usize>,
    offset: isize,
}

impl LineQueue {
    pub fn new(mut lines: Vec<usize>) -> Self {
        lines.reverse();
        Self { descending: lines, offset: 0 }
    }

    pub fn pop(&mut self) -> Option<usize> {
        self.descending.pop().map(|line| line.wrapping_add_signed(self.offset))
    }

    fn follow(&mut self, shift: LineShift) {
        let offset = self.offset;
        let actual = |line: &usize| line.wrapping_add_signed(offset);
        let mut touched = Vec::new();
        while let Some(line) = self.descending.pop_if(|line| actual(line) < shift.first + shift.old)
        {
            touched.extend(shift.apply(actual(&line)));
        }
        self.offset += shift.new.cast_signed() - shift.old.cast_signed();
        self.descending
            .extend(touched.iter().rev().map(|line| line.wrapping_add_signed(-self.offset)));
    }
}

impl Marks {
    pub fn set(&mut self, name: char, pos: Pos) {
        self.named.insert(name, pos);
        self.new_capitals.extend(Some(name).filter(char::is_ascii_uppercase));
    }

    pub fn remove(&mut self, name: char) {
        self.named.remove(&name);
        self.new_capitals.extend(Some(name).filter(char::is_ascii_uppercase));
    }

    /// Sets `'[` and `']`.
    pub fn set_changed(&mut self, first: Pos, last: Pos) {
        self.named.extend([('[', first), (']', last)]);
    }

    pub fn letters(&self) -> Vec<(char, Pos)> {
        self.named.range('a'..='z').map(|(name, pos)| (*name, *pos)).collect()
    }

    pub fn jump_from(&mut self, from: Pos) {
        if self.queue.is_none() {
            self.set('\'', from);
            self.jumps.push(from);
        }
    }

    /// Records a jump. One that goes nowhere leaves `''` alone.
    pub fn jump(&mut self, from: Pos, to: Pos) {
        let kept = self.get('\'').filter(|_| from == to);
        self.jump_from(from);
        self.named.extend(kept.map(|pos| ('\'', pos)));
    }

    pub fn begin_change(&mut self) {
        self.change_is_new = true;
    }

    pub fn changed_at(&mut self, pos: Pos) {
        self.set('.', pos);
        let near = |last: &Pos| last.line == pos.line && last.col.abs_diff(pos.col) <= NEAR_BYTES;
        if self.changes.positions.last().is_some_and(|last| !self.change_is_new || near(last)) {
            self.changes.positions.pop();
        } else {
            self.change_is_new = false;
        }
        self.changes.push(pos);
    }

    pub fn follow_lines(&mut self, shift: LineShift) {
        self.queue.iter_mut().for_each(|queue| queue.follow(shift));
        self.relocate(|pos| {
            shift.apply(pos.line).map(|line| Pos { line, ..pos }).ok_or(shift.nearest(pos))
        });
    }

    /// Follows the replacement of `old` by characters that end at `new_end`.
    pub fn follow_characters(&mut self, old: Range<Pos>, new_end: Pos) {
        let Range { start, end } = old;
        let (old, new) = (end.line - start.line, new_end.line - start.line);
        let shift = LineShift { first: start.line + 1, old, new };
        self.queue.iter_mut().for_each(|queue| queue.follow(shift));
        self.relocate(|pos| match pos.line {
            line if line > end.line => Ok(Pos { line: line - old + new, ..pos }),
            line if line <= start.line => Ok(pos),
            line if line == end.line => {
                Ok(Pos { col: new_end.col.saturating_add(pos.col), ..new_end })
            }
            _ => Err(Pos { line: start.line + 1, ..pos }),
        });
    }

    /// Moves every position. `Err` means that its line is gone: a mark goes with it, and any other
    /// position moves to the place given.
    pub fn relocate(&mut self, to: impl Fn(Pos) -> Result<Pos, Pos>) {
        self.named.retain(|name, pos| {
            let moved = to(*pos);
            *pos = moved.unwrap_or_else(|nearest| nearest);
            moved.is_ok() || !(name.is_ascii_lowercase() || "'^".contains(*name))
        });
        let ends = self.visual.iter_mut().flat_map(|last| [&mut last.anchor, &mut last.cursor]);
        let ends = ends.chain(self.pins.values_mut());
        for pos in ends.chain(&mut self.jumps.positions).chain(&mut self.changes.positions) {
            *pos = to(*pos).unwrap_or_else(|nearest| nearest);
        }
    }

    /// A mark as it is stored, perhaps outside the text.
    pub fn get(&self, name: char) -> Option<Pos> {
        let visual = |end: fn(Pos, Pos) -> Pos, whole_line| {
            let last = self.visual?;
            let pos = end(last.anchor, last.cursor);
            Some(if last.shape == Shape::Line { Pos::new(pos.line, whole_line) } else { pos })
        };
        match name {
            '<' => visual(Pos::min, 0),
            '>' => visual(Pos::max, usize::MAX),
            '`' => self.get('\''),
            _ => self.named.get(&name).copied(),
        }
    }
}

impl Buffer {
    /// Every mark that is set.
    pub fn marks(&self) -> Vec<(char, Pos)> {
        let names = self.marks.named.keys().copied().chain(['<', '>']);
        names.filter_map(|name| Some((name, self.mark(name).ok()?))).collect()
    }

    pub(super) fn mark(&self, name: char) -> Outcome<Pos> {
        match self.marks.get(name) {
            Some(pos) if pos.line <= self.text.last_line() => Ok(self.text.clamp(pos)),
            Some(_) => error(format!("mark `{name}` is past the end of the text")),
            None => error(format!("mark `{name}` is not set")),
        }
    }

    pub(super) fn set_mark(&mut self, name: char, pos: Pos) -> Outcome {
        match name {
            '\'' | '`' => self.marks.jump_from(pos),
            '<' | '>' => {
                let blank = LastVisual { anchor: pos, cursor: pos, shape: Shape::Char, want: 0 };
                let last = self.marks.visual.get_or_insert(blank);
                *(if name == '<' { &mut last.anchor } else { &mut last.cursor }) = pos;
            }
            _ => {
                require(name.is_ascii_alphabetic() || "[]\"".contains(name))?;
                self.marks.set(name, pos);
            }
        }
        Ok(())
    }
}

fn go(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    editor.buffer.keeps_want = false;
    editor.buffer.go(editor.buffer.mark(call.char())?);
    editor.clamp_cursor();
    Ok(Reach::Exclusive)
}

fn go_to_line(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let buffer = &mut editor.buffer;
    buffer.keeps_want = false;
    buffer.go(buffer.first_non_blank(buffer.mark(call.char())?.line));
    Ok(Reach::Linewise)
}

fn neighbour(editor: &mut Editor, call: &Call, forward: bool, by_line: bool) -> Outcome<Reach> {
    let buffer = &mut editor.buffer;
    let key = |pos: Pos| if by_line { buffer.first_non_blank(pos.line) } else { pos };
    let here = key(buffer.cursor);
    let mut places: Vec<_> = buffer.marks.letters().into_iter().map(|(_, pos)| key(pos)).collect();
    places.retain(|pos| if forward { *pos > here } else { *pos < here });
    places.sort();
    places.dedup();
    if !forward {
        places.reverse();
    }
    let place = places.into_iter().take(call.times()).next_back().unwrap_or(here);
    buffer.go(buffer.text.clamp(place));
    Ok(if by_line { Reach::Linewise } else { Reach::Exclusive })
}

fn signed(call: &Call) -> isize {
    call.times().cast_signed()
}

fn jump(editor: &mut Editor, by: isize) -> Outcome {
    require(editor.buffer.visual.is_none())?;
    let Buffer { marks, cursor, .. } = &mut editor.buffer;
    let jumps = &mut marks.jumps;
    jumps.deduplicate();
    let at_present = jumps.index == jumps.positions.len();
    if at_present && jumps.positions.pop_if(|last| last.line == cursor.line).is_some() {
        jumps.index -= 1;
    }
    let index = jumps.index.checked_add_signed(by).ok_or(Stop::Failed)?;
    let pos = *jumps.positions.get(index).ok_or(Stop::Failed)?;
    if at_present {
        // So that the way back leads here.
        marks.jump(*cursor, pos);
    }
    marks.jumps.index = index;
    editor.buffer.go(pos);
    Ok(())
}

fn visit_change(editor: &mut Editor, by: isize) -> Outcome {
    require(editor.buffer.visual.is_none())?;
    let changes = &mut editor.buffer.marks.changes;
    let Some(last) = changes.positions.len().checked_sub(1) else {
        return error("the change list is empty");
    };
    let index = changes.index.saturating_add_signed(by).min(last);
    if index == changes.index {
        return error(format!(
            "at the {} of the change list",
            if by < 0 { "start" } else { "end" }
        ));
    }
    changes.index = index;
    let pos = changes.positions[index];
    require(pos.line <= editor.buffer.text.last_line())?;
    editor.buffer.go(pos);
    Ok(())
}

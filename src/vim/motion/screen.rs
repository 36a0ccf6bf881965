//! Motions that depend on how the buffer is shown: its wrapped rows, and the lines in view.

use std::ops::Range;

use super::{to_line, vertically};
use crate::text::{Pos, grapheme, wrap};
use crate::vim::buffer::LINE_END;
use crate::vim::command::{Call, Outcome, require};
use crate::vim::walk::Direction::{self, Backward, Forward};
use crate::vim::walk::indent_of;
use crate::vim::{Buffer, Editor, Reach};

/// One screen row of a line.
struct Row {
    line: usize,
    /// All the rows of that line.
    all: Vec<Range<usize>>,
    index: usize,
}

impl Row {
    fn at(buffer: &Buffer, pos: Pos) -> Self {
        let width = buffer.wrap.unwrap_or(usize::MAX);
        let all: Vec<_> = wrap::rows(&buffer.text.line(pos.line), width).collect();
        Self { line: pos.line, index: all.partition_point(|row| row.start <= pos.col) - 1, all }
    }

    fn bytes(&self) -> Range<usize> {
        self.all[self.index].clone()
    }

    fn start(&self) -> Pos {
        Pos::new(self.line, self.bytes().start)
    }

    fn step(&mut self, buffer: &Buffer, direction: Direction) -> bool {
        match (direction, direction.next_line(&buffer.text, self.line)) {
            (Forward, _) if self.index + 1 < self.all.len() => self.index += 1,
            (Backward, _) if self.index > 0 => self.index -= 1,
            (Forward, Some(line)) => *self = Self::at(buffer, Pos::new(line, 0)),
            (Backward, Some(line)) => *self = Self::at(buffer, Pos::new(line, usize::MAX)),
            (_, None) => return false,
        }
        true
    }

    /// The character drawn in `column`, or else the last place on the row.
    fn at_column(&self, buffer: &Buffer, column: usize, allow_end: bool) -> Pos {
        let (line, bytes) = (buffer.text.line(self.line), self.bytes());
        let mut right = 0;
        let covering = wrap::glyphs(&line[bytes.clone()]).find(|glyph| {
            right += glyph.width;
            right > column
        });
        let end = Pos::new(self.line, bytes.end);
        match covering {
            Some(glyph) => buffer.text.clamp(Pos::new(self.line, bytes.start + glyph.source.start)),
            None if allow_end && bytes.end == line.len() => end,
            None => buffer.text.previous(end),
        }
    }
}

pub fn by_rows(editor: &mut Editor, direction: Direction, count: usize) -> Outcome<Reach> {
    if editor.buffer.wrap.is_none() {
        return vertically(editor, direction, count).map(|_| Reach::Exclusive);
    }
    let allow_end = editor.allows_line_end();
    let buffer = &mut editor.buffer;
    let mut row = Row::at(buffer, buffer.cursor);
    // `want` counts from the start of the line, so it is turned into a column of the row and back.
    let left_of = |row: &Row| buffer.columns_at(row.start()).start;
    let column = match buffer.want {
        LINE_END => LINE_END,
        want => want.saturating_sub(left_of(&row)),
    };
    let moved = (0..count).take_while(|_| row.step(buffer, direction)).count();
    let want = column.saturating_add(left_of(&row));
    buffer.cursor = row.at_column(buffer, column, allow_end);
    buffer.set_want(want);
    require(moved == count).map(|()| Reach::Exclusive)
}

pub fn row_start(editor: &mut Editor, _: &Call) -> Outcome<Reach> {
    let start = Row::at(&editor.buffer, editor.buffer.cursor).start();
    editor.arrive(editor.buffer.text.clamp(start), Reach::Exclusive)
}

pub fn row_first_non_blank(editor: &mut Editor, _: &Call) -> Outcome<Reach> {
    let (buffer, line) = (&editor.buffer, editor.buffer.line());
    let row = Row::at(buffer, buffer.cursor);
    let column = grapheme::width(indent_of(&line[row.bytes()]));
    editor.arrive(row.at_column(buffer, column, false), Reach::Exclusive)
}

pub fn row_end(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let buffer = &editor.buffer;
    let mut row = Row::at(buffer, buffer.cursor);
    (1..call.times()).take_while(|_| row.step(buffer, Forward)).count();
    editor.arrive(row.at_column(buffer, LINE_END, editor.allows_line_end()), Reach::Inclusive)
}

/// The numbers, from 1, of the first and the last line in view.
fn in_view(buffer: &Buffer) -> (usize, usize) {
    let count = buffer.text.line_count();
    let lines = buffer.viewport.clone().unwrap_or(0..count);
    let first = count.min(lines.start + 1);
    (first, lines.end.clamp(first, count))
}

pub fn top(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let (first, last) = in_view(&editor.buffer);
    to_line(editor, last.min(first + call.times() - 1))
}

pub fn middle(editor: &mut Editor, _: &Call) -> Outcome<Reach> {
    let (first, last) = in_view(&editor.buffer);
    to_line(editor, first.midpoint(last))
}

pub fn bottom(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let (first, last) = in_view(&editor.buffer);
    to_line(editor, first.max(last.saturating_sub(call.times() - 1)))
}

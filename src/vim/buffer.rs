//! A text with its cursor, selection, marks and undo history.
//!
//! Every edit goes through [`Buffer::replace`] or [`Buffer::replace_lines`], which keep the marks
//! and the history in step with the text.

use std::ops::Range;
use std::sync::Arc;

use super::marks::Marks;
use super::undo::{Edit, LineShift, Undo};
use super::visual::Visual;
use super::walk::{Walker, indent_of};
use crate::text::{Pos, Text, grapheme};

/// The wanted column after `$`: the end of any line.
pub const LINE_END: usize = usize::MAX;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BufferKind {
    #[default]
    Editable,
    /// A line break that gets in becomes a space.
    OneLine,
    /// Only the host changes it.
    ReadOnly,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    Insert,
    Replace,
}

#[derive(Default)]
pub struct Buffer {
    pub(super) kind: BufferKind,
    /// The host leaves out some of its text until that is needed.
    pub(super) partial: bool,
    /// Its own `expandtab` and `shiftwidth`, if it has any; while it is current, the global ones.
    pub(super) indent: Option<(bool, usize)>,
    pub(super) text: Text,
    pub(super) cursor: Pos,
    /// The column that vertical moves aim for. It is out of date unless `keeps_want` is set.
    pub(super) want: usize,
    pub(super) keeps_want: bool,
    pub(super) typing: Option<Typing>,
    /// It is in Terminal mode.
    pub(super) relays: bool,
    pub(super) visual: Option<Visual>,
    pub(super) marks: Marks,
    pub(super) undo: Undo,
    /// Every line was deleted, so the one empty line is not there to delete again.
    pub(super) emptied: bool,
    pub(super) wrap: Option<usize>,
    pub(super) viewport: Option<Range<usize>>,
    pub(super) tick: u64,
}

impl Buffer {
    pub(super) fn new(kind: BufferKind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn text(&self) -> &Text {
        &self.text
    }

    pub fn cursor(&self) -> Pos {
        self.cursor
    }

    /// Grows with every change to the text.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// The cursor's line.
    pub(super) fn line(&self) -> Arc<str> {
        self.text.line(self.cursor.line)
    }

    pub(super) fn walker(&self) -> Walker<'_> {
        Walker::new(&self.text, self.cursor)
    }

    /// The position before `pos`, which may be the end of the line above.
    pub(super) fn before(&self, pos: Pos) -> Pos {
        let mut walker = Walker::new(&self.text, pos);
        walker.back();
        walker.pos
    }

    pub(super) fn first_non_blank(&self, line: usize) -> Pos {
        let line = line.min(self.text.last_line());
        let text = self.text.line(line);
        Pos::new(line, grapheme::floor(&text, indent_of(&text).len().min(text.len().max(1) - 1)))
    }

    pub(super) fn columns_at(&self, pos: Pos) -> Range<usize> {
        grapheme::at_byte(&self.text.line(pos.line), pos.col).columns
    }

    /// The character of `line` that covers `column`, or else the line's end or last character.
    pub(super) fn at_column(&self, line: usize, column: usize, allow_end: bool) -> Pos {
        let line = line.min(self.text.last_line());
        let text = self.text.line(line);
        let col = match column {
            LINE_END => text.len(),
            _ => grapheme::at_column(&text, column).bytes.start,
        };
        let on_last = col == text.len() && !allow_end;
        Pos::new(line, if on_last { grapheme::previous(&text, col) } else { col })
    }

    /// Moves the cursor, which then wants the column that it is in.
    pub(super) fn go(&mut self, pos: Pos) {
        (self.cursor, self.keeps_want) = (pos, false);
    }

    /// Moves the cursor to the wanted column of `line`.
    pub(super) fn go_to_line(&mut self, line: usize, allow_end: bool) {
        self.cursor = self.at_column(line, self.want, allow_end);
    }

    pub(super) fn set_want(&mut self, column: usize) {
        (self.want, self.keeps_want) = (column, true);
    }

    /// Brings `want` up to date. This waits for a command that may need it, so typing in a long
    /// line does not measure the line at every key.
    pub(super) fn settle_want(&mut self) {
        if !self.keeps_want {
            let columns = self.columns_at(self.cursor);
            // Outside Insert mode, the cursor sits at the end of a tab.
            let leads = self.visual.is_some_and(|visual| self.cursor <= visual.anchor);
            let on_tab = self.text.char_at(self.cursor) == Some('\t');
            let at_end = on_tab && self.typing.is_none() && !leads;
            self.set_want(if at_end { columns.end - 1 } else { columns.start });
        }
    }

    pub(super) fn allows_line_end(&self) -> bool {
        self.typing.is_some() || self.visual.is_some()
    }

    /// Restores what holds between commands: the cursor and the selection are in the text, and a
    /// one-line buffer has one line.
    pub(super) fn settle(&mut self, allow_end: bool) {
        if self.kind == BufferKind::OneLine && self.text.line_count() > 1 {
            let offset = self.text.offset(self.cursor);
            let joined = self.text.to_string().replace('\n', " ");
            self.replace(Pos::default()..self.text.end(), &joined);
            self.cursor = Pos::new(0, offset);
        }
        self.cursor = self.text.clamp(self.cursor);
        if self.text.char_at(self.cursor).is_none() && !allow_end && !self.allows_line_end() {
            self.cursor = self.text.previous(self.cursor);
        }
        if let Some(visual) = &mut self.visual {
            visual.anchor = self.text.clamp(visual.anchor);
        }
    }

    /// Replaces characters, and returns where the new ones end.
    pub(super) fn replace(&mut self, range: Range<Pos>, text: &str) -> Pos {
        let Range { start, end } = range;
        let new_end = start.after(text);
        let (old, new) = (end.line - start.line + 1, new_end.line - start.line + 1);
        let bytes = self.text.offset(start)..self.text.offset(end);
        self.edit(bytes, text, LineShift { first: start.line, old, new });
        if (old, new) != (1, 1) {
            self.marks.follow_characters(start..end, new_end);
        }
        // When lines are joined, the last change is that those below went.
        self.marks.changed_at(if old > new { Pos::new(new_end.line + 1, 0) } else { start });
        new_end
    }

    pub(super) fn insert(&mut self, at: Pos, text: &str) -> Pos {
        self.replace(at..at, text)
    }

    /// Replaces some bytes of one line.
    pub(super) fn replace_in(&mut self, line: usize, bytes: Range<usize>, text: &str) -> Pos {
        self.replace(Pos::new(line, bytes.start)..Pos::new(line, bytes.end), text)
    }

    fn within(&self, lines: Range<usize>) -> Range<usize> {
        let start = lines.start.min(self.text.line_count());
        start..lines.end.clamp(start, self.text.line_count())
    }

    /// Replaces whole lines. An empty range inserts, and no lines delete.
    pub(super) fn replace_lines(&mut self, range: Range<usize>, lines: &[impl AsRef<str>]) {
        let (Range { start, end }, count) = (self.within(range), self.text.line_count());
        let mut text = lines.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("\n");
        let new = if lines.is_empty() { 0 } else { text.matches('\n').count() + 1 };
        let mut bytes = self.text.offset(Pos::new(start, 0))..self.text.offset(Pos::new(end, 0));
        // The last line has no line break of its own, so at the end the one before it is at stake.
        match (end == count, new) {
            _ if start == end && new == 0 => return,
            (false, 0) => {}
            (false, _) => text.push('\n'),
            (true, 0) => bytes.start = bytes.start.saturating_sub(1),
            (true, _) if start == count => text.insert(0, '\n'),
            (true, _) => {}
        }
        let emptied = end - start == count && new == 0;
        let shift = LineShift { first: start, old: end - start, new };
        self.edit(bytes, &text, LineShift { new: new + usize::from(emptied), ..shift });
        self.emptied = emptied;
        self.marks.follow_lines(shift);
        self.marks.changed_at(Pos::new(start, 0));
    }

    pub(super) fn delete_lines(&mut self, range: Range<usize>) {
        self.replace_lines(range, &[""; 0]);
    }

    /// Replaces lines for the host, keeping the cursor and the selection on their text.
    pub(super) fn splice(&mut self, range: Range<usize>, lines: &[impl AsRef<str>]) {
        let mut range = self.within(range);
        let mut lines: Vec<_> = lines.iter().flat_map(|line| line.as_ref().split('\n')).collect();
        let same = |(old, new): &(Arc<str>, &&str)| **old == ***new;
        let head = self.text.lines(range.clone()).zip(&lines).take_while(same).count();
        range.start += head;
        lines.drain(..head);
        let ends = self.text.lines(range.clone()).rev().zip(lines.iter().rev());
        let tail = ends.take_while(same).count();
        range.end -= tail;
        lines.truncate(lines.len() - tail);

        let shift = LineShift { first: range.start, old: range.len(), new: lines.len() };
        self.replace_lines(range, &lines);
        self.cursor = shift.nearest(self.cursor);
        if let Some(visual) = &mut self.visual {
            visual.anchor = shift.nearest(visual.anchor);
        }
    }

    pub(super) fn clear_history(&mut self) {
        (self.undo, self.marks, self.emptied) = Default::default();
    }

    fn edit(&mut self, bytes: Range<usize>, text: &str, lines: LineShift) {
        if self.kind != BufferKind::ReadOnly {
            let removed =
                self.text.slice(self.text.pos_at(bytes.start)..self.text.pos_at(bytes.end));
            self.record(Edit { at: bytes.start, removed, inserted: text.to_owned(), lines });
        }
        self.rewrite(bytes, text);
    }

    /// Changes the text alone.
    pub(super) fn rewrite(&mut self, bytes: Range<usize>, text: &str) {
        self.write(bytes, text);
        self.emptied = false;
        self.tick += 1;
    }
}

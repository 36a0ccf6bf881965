//! Editable text as screen rows. Only the rows that are asked for are laid out, so neither the size
//! of the text nor the length of a line matters.

use std::iter::successors;
use std::ops::Range;

use ratatui::layout::Rect;

use super::canvas::{Canvas, cells};
use super::view::Marks;
use crate::text::{Look, Pos, Text, Token, layout, wrap};

/// The bytes of a line that share a screen row.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Row {
    pub line: usize,
    pub bytes: Range<usize>,
}

/// A text at one width.
#[derive(Clone, Copy)]
pub(super) struct Rows<'t> {
    pub text: &'t Text,
    pub width: usize,
}

/// A line, and one of the segments in which a long one is laid out.
type Segment = (usize, usize);

impl Row {
    pub fn start(&self) -> Pos {
        Pos::new(self.line, self.bytes.start)
    }

    /// The cells before a byte.
    pub fn column_of(&self, text: &Text, byte: usize) -> u16 {
        let line = text.line(self.line);
        let glyphs = wrap::glyphs(&line[self.bytes.clone()]);
        let before = glyphs.take_while(|glyph| self.bytes.start + glyph.source.end <= byte);
        cells(before.map(|glyph| glyph.width).sum())
    }

    /// The text at a column. Past the end of a line's last row, that is the line's end.
    pub fn pos_at(&self, text: &Text, column: u16) -> Pos {
        let line = text.line(self.line);
        let (mut end, mut last) = (0, self.bytes.start);
        for glyph in wrap::glyphs(&line[self.bytes.clone()]) {
            (end, last) = (end + glyph.width, self.bytes.start + glyph.source.start);
            if end > column.into() {
                return Pos::new(self.line, last);
            }
        }
        Pos::new(self.line, if self.bytes.end == line.len() { line.len() } else { last })
    }

    /// `color` gives the token of a byte.
    pub fn paint(
        &self,
        canvas: &mut Canvas,
        place: Rect,
        text: &Text,
        marks: &Marks,
        color: impl Fn(usize) -> Option<Token>,
    ) {
        let look = |byte| color(byte).map(Look::from).unwrap_or_default();
        self.paint_line(canvas, place, &text.line(self.line), marks, look);
    }

    pub fn paint_line(
        &self,
        canvas: &mut Canvas,
        mut place: Rect,
        line: &str,
        marks: &Marks,
        look: impl Fn(usize) -> Look,
    ) {
        for glyph in wrap::glyphs(&line[self.bytes.clone()]) {
            let bytes = self.bytes.start + glyph.source.start..self.bytes.start + glyph.source.end;
            let tokens = [glyph.escaped.then_some(Token::Escaped), marks.at(&bytes)];
            canvas.glyph(
                &mut place,
                &glyph,
                tokens.into_iter().flatten().fold(look(bytes.start), Look::with),
            );
        }
        // A selected line break shows as one cell.
        let end = line.len()..line.len() + 1;
        if self.bytes.end == line.len() && marks.at(&end) == Some(Token::Selection) {
            canvas.tint(Rect { width: place.width.min(1), ..place }, Token::Selection);
        }
    }
}

impl Rows<'_> {
    /// The row of `pos`, and those below.
    pub fn from(self, pos: Pos) -> impl Iterator<Item = Row> {
        let (own, mut rows, at) = self.around(pos);
        let next = move |&(line, segment): &Segment| match segment < self.last_segment(line) {
            true => Some((line, segment + 1)),
            false => (line < self.text.last_line()).then_some((line + 1, 0)),
        };
        rows.split_off(at)
            .into_iter()
            .chain(successors(next(&own), next).flat_map(move |it| self.of(it)))
    }

    /// Those above the row of `pos`, nearest first.
    pub fn above(self, pos: Pos) -> impl Iterator<Item = Row> {
        let (own, mut rows, at) = self.around(pos);
        let previous = move |&(line, segment): &Segment| match segment.checked_sub(1) {
            Some(segment) => Some((line, segment)),
            None => line.checked_sub(1).map(|line| (line, self.last_segment(line))),
        };
        rows.truncate(at);
        let earlier = successors(previous(&own), previous).map(move |it| self.of(it));
        [rows].into_iter().chain(earlier).flat_map(|rows| rows.into_iter().rev())
    }

    /// The start of the row `by` below that of `pos`, or above, or else of the last that there is.
    pub fn offset(self, pos: Pos, by: isize) -> Pos {
        let above = self.above(pos).take(if by < 0 { by.unsigned_abs() } else { 0 }).last();
        let row = above.or_else(|| self.from(pos).take(by.max(0).unsigned_abs() + 1).last());
        row.map_or(pos, |row| row.start())
    }

    /// The segment of `pos`, its rows, and the index of the one with `pos`.
    fn around(self, pos: Pos) -> (Segment, Vec<Row>, usize) {
        let line = pos.line.min(self.text.last_line());
        let own = (line, layout::segment_at(&self.text.line(line), pos.col));
        let rows = self.of(own);
        let at = rows.partition_point(|row| row.start() <= pos).saturating_sub(1);
        (own, rows, at)
    }

    fn of(self, (line, segment): Segment) -> Vec<Row> {
        let text = self.text.line(line);
        let Range { start, end } = layout::segment(&text, segment);
        let rows = wrap::rows(&text[start..end], self.width);
        rows.map(|row| Row { line, bytes: start + row.start..start + row.end }).collect()
    }

    fn last_segment(self, line: usize) -> usize {
        layout::last_segment(&self.text.line(line))
    }
}

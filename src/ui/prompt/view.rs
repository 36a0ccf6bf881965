//! Draws the prompt. Only the rows around the cursor are laid out, so its size does not matter.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::text::{Look, Pos, Text, Token, layout, wrap};
use crate::ui::Ui;
use crate::ui::canvas::{Canvas, Label, cells};
use crate::ui::reader::{Marks, spotlight};

const MARKER: &str = "❯ ";
const MARKER_CELLS: u16 = 2;

/// The bytes of a line that share a screen row.
#[derive(Debug, Clone, PartialEq)]
pub(in crate::ui) struct Row {
    line: usize,
    bytes: Range<usize>,
}

impl Row {
    fn start(&self) -> Pos {
        Pos::new(self.line, self.bytes.start)
    }
}

impl Ui {
    /// The rows in view: at most `most`, scrolled no more than it takes to show the cursor.
    pub(in crate::ui) fn prompt_rows(&mut self, width: u16, most: usize) -> Vec<Row> {
        self.prompt.width = width.saturating_sub(MARKER_CELLS).max(1).into();
        let Some(buffer) = self.editor.get(self.prompt.buffer) else { return Vec::new() };
        let focused = self.editor.current() == self.prompt.buffer;
        let cursor = if focused { spotlight(&self.editor) } else { buffer.cursor() };

        let (mut rows, at) = rows_around(buffer.text(), cursor, self.prompt.width, most);
        let before = rows.partition_point(|row| row.start() < self.prompt.top);
        let top =
            before.clamp((at + 1).saturating_sub(most), at).min(rows.len().saturating_sub(most));
        rows.truncate(top + most);
        rows.drain(..top);
        self.prompt.top = rows[0].start();
        let lines = rows[0].line..rows[rows.len() - 1].line + 1;
        self.editor.set_view(self.prompt.buffer, Some(self.prompt.width), lines);
        rows
    }

    pub(in crate::ui) fn draw_prompt(&self, canvas: &mut Canvas, area: Rect, rows: &[Row]) {
        let Some(buffer) = self.editor.get(self.prompt.buffer) else { return };
        let focused = self.editor.current() == self.prompt.buffer;
        let marker = if self.prompt.top == Pos::default() { MARKER } else { "⋮ " };
        let first = canvas.label(
            area,
            &Label::new(marker, if focused { Token::PromptMarker } else { Token::Muted }),
        );
        if buffer.text().size() == 0 {
            let busy = self.status().is_some();
            let text = if busy { "Type to queue a message" } else { "Ask, or describe a change" };
            canvas.label(first, &Label::new(text, Token::Placeholder));
        }

        let cursor = buffer.cursor();
        let caret_row = rows.iter().rposition(|row| row.start() <= cursor);
        let mut marks = (usize::MAX, Marks::default());
        for ((index, row), mut place) in
            rows.iter().enumerate().zip(Rect { height: area.height, ..first }.rows())
        {
            let line = buffer.text().line(row.line);
            if focused && marks.0 != row.line {
                marks = (row.line, Marks::of(&self.editor, row.line));
            }
            let mut caret = place.x;
            for glyph in wrap::glyphs(&line[row.bytes.clone()]) {
                let bytes =
                    row.bytes.start + glyph.source.start..row.bytes.start + glyph.source.end;
                let tokens =
                    glyph.escaped.then_some(Token::Escaped).into_iter().chain(marks.1.at(&bytes));
                canvas.glyph(&mut place, &glyph, tokens.fold(Look::default(), Look::with));
                caret += if bytes.end <= cursor.col { cells(glyph.width) } else { 0 };
            }
            // A selected line break shows as one cell.
            if row.bytes.end == line.len()
                && marks.1.at(&(line.len()..line.len() + 1)) == Some(Token::Selection)
            {
                canvas.tint(Rect { width: 1, ..place }, Token::Selection);
            }
            if focused && caret_row == Some(index) {
                canvas.caret = Some(Position::new(caret.min(area.right()), place.y));
            }
        }
    }

    /// Whether there is a screen row above, or below, the cursor's.
    pub(super) fn has_row_beside_cursor(&self, above: bool) -> bool {
        self.editor.get(self.prompt.buffer).is_some_and(|buffer| {
            let (rows, at) = rows_around(buffer.text(), buffer.cursor(), self.prompt.width, 2);
            if above { at > 0 } else { at + 1 < rows.len() }
        })
    }
}

/// The row of `cursor` and at least `reach` on each side where there are any, and its index.
fn rows_around(text: &Text, cursor: Pos, width: usize, reach: usize) -> (Vec<Row>, usize) {
    let last_segment = |line| layout::last_segment(&text.line(line));
    let rows_of = |(line, segment)| {
        let text = text.line(line);
        let Range { start, end } = layout::segment(&text, segment);
        let rows = wrap::rows(&text[start..end], width);
        rows.map(|row| Row { line, bytes: start + row.start..start + row.end }).collect::<Vec<_>>()
    };
    let previous = |&(line, segment): &(usize, usize)| match segment.checked_sub(1) {
        Some(segment) => Some((line, segment)),
        None => line.checked_sub(1).map(|line| (line, last_segment(line))),
    };
    let next = |&(line, segment): &(usize, usize)| match segment < last_segment(line) {
        true => Some((line, segment + 1)),
        false => (line < text.last_line()).then_some((line + 1, 0)),
    };
    let own = (cursor.line, layout::segment_at(&text.line(cursor.line), cursor.col));
    let above = std::iter::successors(previous(&own), previous)
        .flat_map(|it| rows_of(it).into_iter().rev());
    let mut rows: Vec<_> = above.take(reach).collect();
    rows.reverse();
    rows.extend(rows_of(own));
    let at = rows.partition_point(|row| row.start() <= cursor).saturating_sub(1);
    rows.extend(std::iter::successors(next(&own), next).flat_map(rows_of).take(reach));
    (rows, at)
}

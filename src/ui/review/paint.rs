//! Paints the rows of a diff: line numbers, the colours of code, changed words, and the old side.

use std::ops::Range;

use ratatui::layout::Rect;

use super::sheet::{Body, Layout, Line, Sheet, Spot};
use crate::text::{Look, Text, Token, layout, wrap};
use crate::ui::canvas::{Canvas, Label, cells};
use crate::ui::text_rows::Row;
use crate::ui::view::Marks;

/// A narrower column has no line numbers.
const NUMBERED_CELLS: u16 = 20;

/// The cells of a window's row.
#[derive(Clone, Copy)]
struct Columns {
    /// A line number and the blank after it.
    numbers: u16,
    text: u16,
    /// Where the text of the new file starts.
    new: u16,
}

impl Sheet {
    /// The cells that the text of a line cannot use.
    pub fn gutter(&self, area: Rect) -> u16 {
        self.columns(area).new
    }

    /// The cells before the text of a line.
    pub fn indent(&self, area: Rect, line: usize) -> u16 {
        let Columns { numbers, new, .. } = self.columns(area);
        match self.spot(line) {
            Spot::Code(at, own) if self.body(at).sign(own) == '-' => numbers,
            Spot::Code(..) | Spot::Comment(_, Some(_)) => new,
            _ => 0,
        }
    }

    pub fn paint(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        text: &Text,
        rows: &[Row],
        marks_of: impl Fn(usize) -> Marks,
    ) {
        let columns = self.columns(area);
        for (row, place) in rows.iter().zip(area.rows()) {
            let Some(Line { spot, beside, parts }) = self.lines.get(row.line) else { return };
            let at = |x: u16| Rect { x: place.x + x, width: columns.text, ..place };
            let (own, marks) = (at(self.indent(area, row.line)), marks_of(row.line));
            let &Spot::Code(hunk, line) = spot else {
                row.paint(canvas, own, text, &marks, |byte| token_at(parts, byte));
                continue;
            };
            let body = self.body(hunk);
            let side = usize::from(body.sign(line) != '-');
            Code { body, line, side }.paint(canvas, own, columns, row.bytes.clone(), &marks);
            if self.layout == Layout::SideBySide && columns.numbers + columns.text < columns.new {
                let bar = Rect { width: 1, ..at(columns.numbers + columns.text) };
                canvas.label(bar, &Label::new("│", Token::Separator));
                if let &Some(old) = beside {
                    Code { body, line: old, side: 0 }.paint_beside(
                        canvas,
                        at(columns.numbers),
                        columns,
                        body.lines.text(line),
                        row,
                    );
                }
            }
        }
    }

    fn columns(&self, area: Rect) -> Columns {
        let share = match self.layout {
            Layout::Unified => area.width,
            Layout::SideBySide => (area.width.saturating_sub(1) / 2).max(1).min(area.width),
        };
        let numbers =
            if share >= NUMBERED_CELLS { cells(self.digits + 1).min(share / 2) } else { 0 };
        Columns { numbers, text: share - numbers, new: area.width - (share - numbers) }
    }
}

/// A line of a hunk, as part of the old file (side 0) or of the new.
struct Code<'b> {
    body: &'b Body,
    line: usize,
    side: usize,
}

impl Code<'_> {
    /// `place` is the text's, and the number goes before it.
    fn paint(
        &self,
        canvas: &mut Canvas,
        place: Rect,
        columns: Columns,
        bytes: Range<usize>,
        marks: &Marks,
    ) {
        let Self { body, line, side } = *self;
        let (sign, whole, word) = match body.sign(line) {
            '+' => (Token::DiffAddedSign, Token::DiffAdded, Token::DiffAddedWord),
            '-' => (Token::DiffRemovedSign, Token::DiffRemoved, Token::DiffRemovedWord),
            ' ' => (Token::DiffContext, Token::DiffContext, Token::DiffContext),
            _ => (Token::Muted, Token::Muted, Token::Muted),
        };
        if bytes.start == 0 && columns.numbers > 0 && whole != Token::Muted {
            let gutter = Rect { x: place.x - columns.numbers, width: columns.numbers - 1, ..place };
            canvas.label_right(
                gutter,
                &Label::new(body.numbers[line][side].to_string(), Token::LineNumber),
            );
        }
        canvas.tint(place, whole);
        let colors =
            body.lines.colors(line..line + 1, canvas.highlighter).and_then(|mut it| it.pop());
        let (colors, words) = (colors.unwrap_or_default(), body.lines.changed_words(line));
        let look = |byte| {
            let is_changed = words.iter().any(|it| it.contains(&byte));
            let tokens =
                [(byte == 0).then_some(sign), colors.token_at(byte), is_changed.then_some(word)];
            tokens.into_iter().flatten().fold(Look::from(whole), Look::with)
        };
        Row { line, bytes }.paint_line(canvas, place, body.lines.text(line), marks, look);
    }

    /// Paints the row of it that goes with `row` of the line `new`. It gets no more rows than that has.
    fn paint_beside(
        &self,
        canvas: &mut Canvas,
        place: Rect,
        columns: Columns,
        new: &str,
        row: &Row,
    ) {
        let (old, width) = (self.body.lines.text(self.line), usize::from(columns.text));
        let rows = |text| wrap::rows(first_segment(text), width);
        let nth = rows(new).position(|it| it.start == row.bytes.start);
        let Some(bytes) = nth.and_then(|nth| rows(old).nth(nth)) else { return };
        let is_cut = row.bytes.end >= first_segment(new).len() && bytes.end < old.len();
        self.paint(canvas, place, columns, bytes, &Marks::default());
        if is_cut {
            canvas.label_right(place, &Label::new("…", Token::Muted));
        }
    }
}

fn first_segment(line: &str) -> &str {
    &line[layout::segment(line, 0)]
}

fn token_at(parts: &[(String, Token)], byte: usize) -> Option<Token> {
    let mut end = 0;
    let part = parts.iter().find(|(text, _)| {
        end += text.len();
        byte < end
    });
    part.map(|(_, token)| *token)
}

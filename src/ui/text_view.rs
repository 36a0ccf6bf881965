//! A plain buffer in a window: anything but a transcript or a document.
//!
//! The window's top row and cursor are pinned in the buffer, so they stay on their text when it is
//! changed through another window or from the disk.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use ratatui::layout::{Position, Rect};

use super::Ui;
use super::canvas::{Canvas, Label, cells};
use super::review::Sheet;
use super::text_rows::{Row, Rows};
use super::view::{Marks, View, spotlight};
use super::window::{Window, WindowId};
use crate::protocol::{CodeDiagnostic, Level};
use crate::syntax::Highlights;
use crate::text::{Look, Pos, Text, Token};
use crate::transcript::{Edge, Output};
use crate::vim::{BufferId, Editor};

/// A narrower window shows no line numbers.
const NUMBERED_CELLS: u16 = 20;

pub(super) struct TextView<'u> {
    pub editor: &'u mut Editor,
    pub window: &'u Window,
    pub focused: bool,
    pub decor: Decor<'u>,
}

/// How a text looks.
pub(super) struct Decor<'u> {
    pub numbered: bool,
    /// From the cursor.
    pub relative: bool,
    /// A line that stands out.
    pub current: Option<usize>,
    pub colors: Colors<'u>,
    /// In order of their lines.
    pub diagnostics: &'u [CodeDiagnostic],
}

pub(super) enum Colors<'u> {
    /// `None` for a language that is not known.
    Syntax(Option<&'u mut Highlights>),
    /// Each line is `WHERE| TEXT`.
    List,
    /// It paints itself.
    Diff(&'u Sheet),
    /// What a program gave each line.
    Program(&'u VecDeque<Output>),
    /// As a list, but a line is cut off where it would wrap.
    Table,
}

#[derive(Clone, Copy)]
enum Pin {
    Top,
    Cursor,
}

impl Pin {
    fn key(self, window: WindowId) -> usize {
        window.0 * 2 + self as usize
    }
}

impl Decor<'_> {
    pub const PLAIN: Self = Self {
        numbered: false,
        relative: false,
        current: None,
        colors: Colors::Syntax(None),
        diagnostics: &[],
    };

    /// The cells before the text of a line.
    fn indent(&self, text: &Text, area: Rect, line: usize) -> u16 {
        match self.colors {
            Colors::Diff(sheet) => sheet.indent(area, line),
            _ => self.gutter(text, area),
        }
    }

    /// The cells that the text cannot use.
    pub fn gutter(&self, text: &Text, area: Rect) -> u16 {
        if let Colors::Diff(sheet) = self.colors {
            return sheet.gutter(area);
        }
        let digits = (text.line_count().ilog10() + 1).max(3) as u16;
        if self.numbered && area.width >= NUMBERED_CELLS { digits + 1 } else { 0 }
    }

    /// Paints rows with their numbers. `cursor` is the line whose number stands out.
    pub fn paint(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        text: &Text,
        rows: &[Row],
        cursor: Option<usize>,
        marks_of: impl Fn(usize) -> Marks,
    ) {
        let Some((first, last)) = rows.first().zip(rows.last()) else { return };
        let syntax = match &mut self.colors {
            Colors::Syntax(Some(highlights)) => {
                highlights.lines(canvas.highlighter, text.rope(), first.line..last.line + 1)
            }
            Colors::Diff(sheet) => return sheet.paint(canvas, area, text, rows, marks_of),
            _ => Vec::new(),
        };
        let gutter = self.gutter(text, area);
        let mut marks = (usize::MAX, Marks::default());
        for (row, place) in rows.iter().zip(area.rows()) {
            if self.current == Some(row.line) {
                canvas.tint(place, Token::CursorLine);
            }
            if gutter > 0 && row.bytes.start == 0 {
                let distance =
                    cursor.map(|it| it.abs_diff(row.line)).filter(|it| self.relative && *it > 0);
                let look = match cursor == Some(row.line) {
                    true => Token::FileLineNumberCurrent,
                    false => Token::FileLineNumber,
                };
                let number = Label::new(distance.unwrap_or(row.line + 1).to_string(), look);
                canvas.label_right(Rect { width: gutter - 1, ..place }, &number);
            }
            if marks.0 != row.line {
                marks = (row.line, marks_of(row.line));
            }
            let place = Rect { x: place.x + gutter, width: place.width - gutter, ..place };
            if let Colors::Program(lines) = &self.colors {
                let sgr =
                    |byte| lines.get(row.line).map(|line| line.sgr_at(byte)).unwrap_or_default();
                let look = |byte| Look::default().with_sgr(sgr(byte));
                row.paint_line(canvas, place, &text.line(row.line), &marks.1, look);
                continue;
            }
            let bar = matches!(self.colors, Colors::List | Colors::Table)
                .then(|| text.line(row.line).find('|'));
            row.paint(canvas, place, text, &marks.1, |byte| match bar.flatten() {
                Some(bar) if byte < bar => Some(Token::Accent),
                Some(bar) => (byte == bar).then_some(Token::Muted),
                None => syntax.get(row.line - first.line)?.token_at(byte),
            });
            self.annotate(canvas, place, text, row);
        }
    }

    /// Puts the gravest of a line's diagnostics after its last row.
    fn annotate(&self, canvas: &mut Canvas, place: Rect, text: &Text, row: &Row) {
        let later =
            &self.diagnostics[self.diagnostics.partition_point(|it| it.spot.line < row.line)..];
        let own = later.iter().take_while(|it| it.spot.line == row.line);
        if let Some(it) = own.min_by_key(|it| it.level != Level::Error)
            && row.bytes.end == text.line(row.line).len()
        {
            let taken = (row.column_of(text, row.bytes.end) + 2).min(place.width);
            let look = if it.level == Level::Error { Token::Error } else { Token::Warning };
            let rest = Rect { x: place.x + taken, width: place.width - taken, ..place };
            canvas.label(rest, &Label::new(&it.message, look));
        }
    }
}

impl TextView<'_> {
    /// `None` until the window has a size.
    fn rows(&self) -> Option<Rows<'_>> {
        let (text, area) = (self.editor.get(self.window.buffer)?.text(), self.window.area);
        let cuts = matches!(self.decor.colors, Colors::Table);
        let width =
            usize::from(if cuts { u16::MAX } else { area.width - self.decor.gutter(text, area) });
        (!area.is_empty()).then_some(Rows { text, width })
    }

    fn height(&self) -> isize {
        usize::from(self.window.area.height).cast_signed()
    }

    fn pinned(&self, pin: Pin) -> Option<Pos> {
        self.editor.pinned(self.window.buffer, pin.key(self.window.id))
    }

    fn pin(&mut self, pin: Pin, pos: Pos) {
        let (buffer, key) = (self.window.buffer, pin.key(self.window.id));
        match pin {
            // A view of the very start stays one when lines are added there.
            Pin::Top if pos == Pos::default() => self.editor.unpin(buffer, key..=key),
            _ => self.editor.pin(buffer, key, pos),
        }
    }

    fn top(&self) -> Pos {
        self.pinned(Pin::Top).unwrap_or_default()
    }

    fn shown(&self) -> Vec<Row> {
        let rows = self.rows().into_iter().flat_map(|rows| rows.from(self.top()));
        rows.take(self.window.area.height.into()).collect()
    }

    /// The top at which the end of the text is on the last row.
    fn lowest_top(&self, rows: Rows) -> Pos {
        rows.offset(rows.text.end(), 1 - self.height())
    }

    fn move_cursor(&mut self, to: Pos) {
        self.editor.set_cursor(self.window.buffer, to);
        self.pin(Pin::Cursor, to);
    }

    /// The place on the row of `target` that is under or over the cursor.
    fn beside_cursor(&self, target: Pos) -> Option<Pos> {
        let (rows, cursor) = (self.rows()?, self.editor.buffer().cursor());
        let column = rows.from(cursor).next()?.column_of(rows.text, cursor.col);
        Some(rows.from(target).next()?.pos_at(rows.text, column))
    }

    fn set_top(&mut self, top: Pos) {
        self.pin(Pin::Top, top);
        let Some(rows) = self.rows().filter(|_| self.focused) else { return };
        let own = rows.offset(self.editor.buffer().cursor(), 0);
        let nearest = own.clamp(rows.offset(top, 0), rows.offset(top, self.height() - 1));
        if let Some(to) = self.beside_cursor(nearest).filter(|_| nearest != own) {
            self.move_cursor(to);
        }
    }
}

impl View for TextView<'_> {
    fn draw(&mut self, canvas: &mut Canvas) {
        if self.focused {
            self.follow_cursor();
        }
        let (shown, area) = (self.shown(), self.window.area);
        let Some((buffer, width)) =
            self.editor.get(self.window.buffer).zip(self.rows().map(|it| it.width))
        else {
            return;
        };
        let (text, cursor, editor) = (buffer.text(), buffer.cursor(), &*self.editor);
        let focused = self.focused;
        let marks = |line| Marks::of(editor, self.window.buffer, line, focused);
        self.decor.paint(canvas, area, text, &shown, focused.then_some(cursor.line), marks);
        let Some(at) = shown.iter().rposition(|row| row.start() <= cursor).filter(|_| focused)
        else {
            return;
        };
        let x = area.x
            + self.decor.indent(text, area, cursor.line)
            + shown[at].column_of(text, cursor.col).min(area.width);
        canvas.caret = Some(Position::new(x.min(area.right()), area.y + cells(at)));
        let lines = shown[0].line..shown[shown.len() - 1].line + 1;
        self.editor.set_view(self.window.buffer, Some(width), lines);
    }

    fn scroll(&mut self, by: isize) {
        if let Some(top) = self.rows().map(|rows| rows.offset(self.top(), by)) {
            self.set_top(top);
        }
    }

    fn shift(&mut self, by: isize) {
        let Some(rows) = self.rows() else { return };
        let top = rows.offset(self.top(), by).min(self.lowest_top(rows).max(self.top()));
        let cursor = self.focused.then(|| rows.offset(self.editor.buffer().cursor(), by));
        if let Some(to) = cursor.and_then(|row| self.beside_cursor(row)) {
            self.move_cursor(to);
        }
        self.set_top(top);
    }

    fn align(&mut self, edge: Edge) {
        let cursor = self.editor.buffer().cursor();
        let above = edge.row(self.window.area.height.into());
        let top = self.rows().map_or(cursor, |rows| rows.offset(cursor, -above));
        self.pin(Pin::Top, top);
        self.pin(Pin::Cursor, cursor);
    }

    fn enter(&mut self) {
        match self.pinned(Pin::Cursor) {
            Some(cursor) => {
                self.editor.set_cursor(self.window.buffer, cursor);
                self.set_top(self.top());
            }
            None => self.follow_cursor(),
        }
    }

    /// As in Vim, a cursor that has gone far ends up in the middle.
    fn follow_cursor(&mut self) {
        self.pin(Pin::Cursor, self.editor.buffer().cursor());
        let Some(rows) = self.rows() else { return };
        let (top, cursor) = (rows.offset(self.top(), 0), spotlight(self.editor));
        let (own, half) = (rows.offset(cursor, 0), self.height() / 2);
        let nearest = top.clamp(rows.offset(cursor, 1 - self.height()), own);
        let is_far = nearest != top
            && !(rows.offset(top, -half)..=rows.offset(top, half)).contains(&nearest);
        let middle = || rows.offset(cursor, -Edge::Middle.row(self.window.area.height.into()));
        let top = if is_far { middle().min(self.lowest_top(rows)) } else { nearest };
        self.pin(Pin::Top, top);
    }

    fn pos_at(&mut self, at: Position) -> Option<Pos> {
        let (shown, area, text) = (self.shown(), self.window.area, self.rows()?.text);
        let row = shown.get(usize::from(at.y.saturating_sub(area.y))).or(shown.last())?;
        Some(
            row.pos_at(text, at.x.saturating_sub(area.x + self.decor.indent(text, area, row.line))),
        )
    }
}

impl Ui {
    /// Scrolls the windows on a buffer that has not the keyboard to one of its lines.
    pub fn reveal_line(&mut self, buffer: BufferId, line: usize) {
        for Window { id, area, .. } in self.thread.windows.iter().filter(|it| it.buffer == buffer) {
            let top = self.editor.pinned(buffer, Pin::Top.key(*id)).unwrap_or_default().line;
            let top =
                top.clamp(line.saturating_sub(usize::from(area.height).saturating_sub(1)), line);
            self.editor.pin(buffer, Pin::Top.key(*id), Pos::new(top, 0));
            self.editor.pin(buffer, Pin::Cursor.key(*id), Pos::new(line, 0));
        }
    }

    /// Scrolls the active window so that it shows the first of some lines, and as many of the
    /// others as fit. Its text wraps at `width`.
    pub(super) fn reveal_lines(&mut self, lines: RangeInclusive<usize>, width: usize) {
        let Window { id, buffer, area, .. } = *self.thread.windows.active();
        let Some(text) = self.editor.get(buffer).map(|it| it.text()) else { return };
        let last = (*lines.end()).min(text.last_line());
        let (end, height) = (Pos::new(last, text.line(last).len()), usize::from(area.height));
        let lowest = Rows { text, width }.offset(end, 1 - height.cast_signed());
        let top = self.editor.pinned(buffer, Pin::Top.key(id)).unwrap_or_default();
        self.editor.pin(buffer, Pin::Top.key(id), top.max(lowest).min(Pos::new(*lines.start(), 0)));
    }

    /// Puts a buffer's cursor, and the top of each window on it.
    pub(super) fn pin_views(&mut self, buffer: BufferId, top: Pos, cursor: Pos) {
        self.editor.set_cursor(buffer, cursor);
        let windows =
            self.threads().flat_map(|it| it.windows.iter()).filter(|it| it.buffer == buffer);
        for id in windows.map(|window| window.id).collect::<Vec<_>>() {
            self.editor.pin(buffer, Pin::Top.key(id), top);
            self.editor.pin(buffer, Pin::Cursor.key(id), cursor);
        }
    }

    /// Has a new window look at its buffer as an old one does.
    pub(super) fn copy_text_view(&mut self, old: WindowId, new: WindowId) {
        let buffer = self.thread.windows.get_mut(old).buffer;
        for pin in [Pin::Top, Pin::Cursor] {
            if let Some(pos) = self.editor.pinned(buffer, pin.key(old)) {
                self.editor.pin(buffer, pin.key(new), pos);
            }
        }
    }
}

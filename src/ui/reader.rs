//! A transcript in a window, with a Vim cursor in it.
//!
//! Its lines are mirrored into a read-only buffer, so every motion, selection, search and yank works
//! there. The mirror is brought up to date only while it has the keyboard.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use super::canvas::{Canvas, cells};
use super::view::{Marks, View, spotlight};
use super::window::Window;
use crate::protocol::PageAt;
use crate::text::Pos;
use crate::transcript::{self, Edge, Point, Transcript, Viewport};
use crate::vim::{BufferId, BufferKind, Editor, Mode};

pub(super) struct Reader {
    pub transcript: Transcript,
    pub buffer: BufferId,
    /// Lines in the mirror. The buffer itself cannot have none.
    mirrored: usize,
}

/// What one window knows of a [`Reader`].
#[derive(Clone, Default)]
pub(super) struct Reading {
    viewport: Viewport,
    /// Where the cursor was when the view last agreed with it: in the mirror, and for good.
    settled: Option<Pos>,
    cursor: Option<transcript::Position>,
    /// The column that moves by rows aim for, while the cursor stays where the last one left it.
    column: Option<(Pos, usize)>,
    /// Where the cursor's row goes once the window has a size.
    aim: Option<Edge>,
}

/// A reader, as seen through a window.
pub(super) struct Read<'u> {
    reader: &'u mut Reader,
    view: &'u mut Reading,
    editor: &'u mut Editor,
    area: Rect,
    focused: bool,
}

impl Reader {
    pub fn new(transcript: Transcript, editor: &mut Editor) -> Self {
        let buffer = editor.add_buffer(BufferKind::ReadOnly);
        editor.set_partial(buffer);
        Self { transcript, buffer, mirrored: 0 }
    }
}

impl Reading {
    pub fn anchor(&self) -> Option<transcript::Position> {
        self.viewport.anchor()
    }

    pub fn follow(&mut self) {
        self.viewport.follow();
        self.aim = None;
    }
}

impl<'u> Read<'u> {
    pub fn new(
        reader: &'u mut Reader,
        window: &'u mut Window,
        editor: &'u mut Editor,
        focused: bool,
    ) -> Self {
        let (view, area) = (window.readings.entry(reader.buffer).or_default(), window.area);
        view.viewport.resize(area.width.into(), area.height.into());
        Self { reader, view, editor, area, focused }
    }

    pub fn transcript(&self) -> &Transcript {
        &self.reader.transcript
    }

    pub fn cursor(&self) -> Point {
        point(self.editor.buffer().cursor())
    }

    /// Changes the transcript with the view held still, and brings the mirror up to date.
    pub fn change<T>(&mut self, change: impl FnOnce(&mut Transcript) -> T) -> T {
        self.view.viewport.hold(&mut self.reader.transcript);
        self.change_freely(change)
    }

    /// As [`Self::change`], but a view that follows the end goes on doing so.
    pub fn change_freely<T>(&mut self, change: impl FnOnce(&mut Transcript) -> T) -> T {
        let result = change(&mut self.reader.transcript);
        self.sync();
        result
    }

    /// Changes the transcript for the editor's last search, given what that matches in a line.
    pub fn seek<T>(
        &mut self,
        change: impl FnOnce(&mut Transcript, &dyn Fn(&str) -> Vec<Range<usize>>) -> T,
    ) -> T {
        self.view.viewport.hold(&mut self.reader.transcript);
        let result = change(&mut self.reader.transcript, &|line| self.editor.last_matches(line));
        self.sync();
        result
    }

    pub fn go(&mut self, to: Pos) {
        self.editor.set_cursor(self.reader.buffer, to);
    }

    /// Brings the mirror up to date. While the view follows the end, so does the cursor.
    pub fn sync(&mut self) {
        if !self.focused {
            return;
        }
        self.mirror();
        let last = self.reader.mirrored.saturating_sub(1);
        let follows = self.view.viewport.is_following() && self.view.aim.is_none();
        if follows && self.editor.mode() == Mode::Normal && self.cursor().line != last {
            self.editor.set_cursor(self.reader.buffer, Pos::new(last, 0));
        }
        self.settle();
    }

    /// The page to ask for, if messages are missing near the view or within `rows` more.
    pub fn missing(&self, rows: usize) -> Option<PageAt> {
        match self.view.aim {
            Some(_) => None,
            None => self.view.viewport.missing(&self.reader.transcript, rows),
        }
    }

    /// Whether there is more below, and if so whether some of it is new.
    pub fn more_below(&mut self) -> Option<bool> {
        let (viewport, transcript) = (&self.view.viewport, &mut self.reader.transcript);
        let more = !viewport.is_following() && viewport.has_more_below(transcript);
        more.then(|| viewport.has_news(transcript))
    }

    /// Where the cursor would be `by` rows below, or above, in the column that it aims for.
    pub fn row_beside(&mut self, by: isize) -> Option<Pos> {
        let cursor = self.editor.buffer().cursor();
        let aimed = self.view.column.filter(|(at, _)| *at == cursor).map(|(_, column)| column);
        let (to, column) =
            self.view.viewport.step(&mut self.reader.transcript, point(cursor), by, aimed)?;
        self.view.column = Some((pos(to), column));
        Some(pos(to))
    }

    /// The text at a column of the cursor's row, or else the nearest.
    pub fn in_row(&mut self, column: usize) -> Option<Pos> {
        let cursor = self.cursor();
        let step = self.view.viewport.step(&mut self.reader.transcript, cursor, 0, Some(column));
        step.map(|(to, _)| pos(to))
    }

    fn mirror(&mut self) {
        let Reader { transcript, buffer, mirrored } = &mut *self.reader;
        for splice in transcript.take_splices() {
            let lines = if *mirrored == 0 { 0..1 } else { splice.lines.clone() };
            self.editor.splice_lines(*buffer, lines, &splice.with);
            *mirrored = *mirrored - splice.lines.len() + splice.with.len();
        }
    }

    fn settle(&mut self) {
        self.view.settled = Some(self.editor.buffer().cursor());
        self.view.cursor = self.reader.transcript.position(self.cursor());
    }
}

impl View for Read<'_> {
    fn draw(&mut self, canvas: &mut Canvas) {
        self.sync();
        let Self { reader: Reader { transcript, buffer, .. }, view, editor, area, focused } = self;
        if let Some((edge, cursor)) = view.aim.take().zip(view.cursor) {
            view.viewport.align(transcript, transcript.point(cursor), edge);
        }
        let viewport = &mut view.viewport;
        if *focused && !viewport.is_following() {
            let cursor = point(spotlight(editor));
            if viewport.locate(transcript, cursor).is_none() {
                viewport.reveal(transcript, cursor);
            }
        }
        let mut rows = viewport.rows(transcript);
        transcript.highlight(&mut rows, canvas.highlighter);
        let mut marks = (usize::MAX, Marks::default());
        for (place, row) in area.rows().zip(&rows) {
            if marks.0 != row.line {
                marks = (row.line, Marks::of(editor, *buffer, row.line, *focused));
            }
            canvas.spans(place, &row.spans, |bytes| marks.1.at(bytes));
        }
        if let (true, Some(first), Some(last)) = (*focused, rows.first(), rows.last()) {
            editor.set_view(*buffer, None, first.line..last.line + 1);
            let caret = viewport.locate(transcript, point(editor.buffer().cursor()));
            canvas.caret = caret.map(|(x, y)| Position::new(area.x + cells(x), area.y + cells(y)));
        }
    }

    fn scroll(&mut self, rows: isize) {
        self.sync();
        self.view.viewport.scroll(&mut self.reader.transcript, rows);
        if self.focused {
            let cursor = self.cursor();
            let cursor = self.view.viewport.confine(&mut self.reader.transcript, cursor);
            self.editor.set_cursor(self.reader.buffer, pos(cursor));
            if self.editor.mode() != Mode::Normal || cursor.line + 1 < self.reader.mirrored {
                self.view.viewport.hold(&mut self.reader.transcript);
            }
            self.settle();
        }
    }

    fn shift(&mut self, rows: isize) {
        if let Some(to) = self.focused.then(|| self.row_beside(rows)).flatten() {
            self.view.viewport.hold(&mut self.reader.transcript);
            self.editor.set_cursor(self.reader.buffer, to);
        }
        self.scroll(rows);
    }

    fn align(&mut self, edge: Edge) {
        self.settle();
        let cursor = self.cursor();
        self.view.viewport.align(&mut self.reader.transcript, cursor, edge);
        self.view.aim = self.area.is_empty().then_some(edge);
    }

    fn enter(&mut self) {
        self.mirror();
        if let Some(cursor) = self.view.cursor {
            self.editor.set_cursor(self.reader.buffer, pos(self.reader.transcript.point(cursor)));
        }
        match self.view.aim {
            Some(_) => self.settle(),
            None => self.scroll(0),
        }
    }

    fn follow_cursor(&mut self) {
        let cursor = spotlight(self.editor);
        let (viewport, transcript) = (&mut self.view.viewport, &mut self.reader.transcript);
        if self.view.settled.replace(cursor) != Some(cursor) && self.view.aim.is_none() {
            viewport.reveal(transcript, point(cursor));
        }
        if self.editor.mode() != Mode::Normal {
            viewport.hold(transcript);
        }
        self.view.cursor = transcript.position(point(self.editor.buffer().cursor()));
    }

    fn pos_at(&mut self, at: Position) -> Option<Pos> {
        let (column, row) = (at.x.saturating_sub(self.area.x), at.y.saturating_sub(self.area.y));
        self.view.viewport.point_at(&mut self.reader.transcript, column.into(), row.into()).map(pos)
    }
}

pub(super) fn point(Pos { line, col }: Pos) -> Point {
    Point { line, byte: col }
}

pub(super) fn pos(Point { line, byte }: Point) -> Pos {
    Pos::new(line, byte)
}

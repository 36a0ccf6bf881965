//! A transcript on screen, with a Vim cursor in it.
//!
//! Its lines are mirrored into a read-only buffer, so every motion, selection, search and yank works
//! there. The mirror is brought up to date only while it has the keyboard.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use super::canvas::{Canvas, cells};
use super::command::{Call, Command, Outcome};
use super::{Focus, Ui};
use crate::protocol::Page;
use crate::text::{Pos, Token};
use crate::transcript::{Edge, Fold, Landmark, Point, Transcript, Viewport};
use crate::vim::{BufferId, BufferKind, Editor, Mode};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("focus.toggle", "Go between the prompt and the transcript", |ui, _| {
        ui.go_to(if ui.focus == Focus::Prompt { Focus::Transcript } else { Focus::Prompt })
    }),
    Command::new("focus.transcript", "Go to the transcript", |ui, _| ui.go_to(Focus::Transcript)),
    Command::new("focus.prompt", "Go to the prompt", |ui, _| ui.go_to(Focus::Prompt)),
    Command::new("focus.insert", "Type in the prompt", |ui, _| {
        ui.go_to(Focus::Prompt)?;
        ui.resume_typing();
        Ok(())
    }),
    Command::new("scroll.line_down", "Scroll down a row", |ui, call| ui.scroll_by(call, |_| 1)),
    Command::new("scroll.line_up", "Scroll up a row", |ui, call| ui.scroll_by(call, |_| -1)),
    Command::new("scroll.half_down", "Scroll down half a screen", |ui, call| {
        ui.scroll_by(call, half)
    }),
    Command::new("scroll.half_up", "Scroll up half a screen", |ui, call| {
        ui.scroll_by(call, |rows| -half(rows))
    }),
    Command::new("scroll.page_down", "Scroll down a screen", |ui, call| ui.scroll_by(call, page)),
    Command::new("scroll.page_up", "Scroll up a screen", |ui, call| {
        ui.scroll_by(call, |rows| -page(rows))
    }),
    Command::new("scroll.end", "Scroll to the end and follow it", |ui, _| {
        ui.read(|reader, _| reader.viewport.follow())
    }),
    Command::new("scroll.top", "Put the cursor's row at the top", |ui, _| ui.align(Edge::Top)),
    Command::new("scroll.center", "Put the cursor's row in the middle", |ui, _| {
        ui.align(Edge::Middle)
    }),
    Command::new("scroll.bottom", "Put the cursor's row at the bottom", |ui, _| {
        ui.align(Edge::Bottom)
    }),
    Command::new("fold.toggle", "Open or close the fold", |ui, _| ui.fold(Transcript::toggle_fold)),
    Command::new("fold.open", "Open the fold", |ui, _| {
        ui.fold(|it, line| it.set_fold(line, Fold::Open))
    }),
    Command::new("fold.close", "Close the fold", |ui, _| {
        ui.fold(|it, line| it.set_fold(line, Fold::Closed))
    }),
    Command::new("fold.open_all", "Open every fold", |ui, _| ui.fold_all(Fold::Open)),
    Command::new("fold.close_all", "Close every fold", |ui, _| ui.fold_all(Fold::Closed)),
    Command::motion("motion.next_turn", "Next turn", |ui, call| {
        ui.leap(call, Landmark::Turn, Transcript::next)
    }),
    Command::motion("motion.previous_turn", "Previous turn", |ui, call| {
        ui.leap(call, Landmark::Turn, Transcript::previous)
    }),
    Command::motion("motion.next_message", "Next message", |ui, call| {
        ui.leap(call, Landmark::Message, Transcript::next)
    }),
    Command::motion("motion.previous_message", "Previous message", |ui, call| {
        ui.leap(call, Landmark::Message, Transcript::previous)
    }),
];

fn half(rows: isize) -> isize {
    (rows / 2).max(1)
}

/// Two rows stay in sight, as in Vim.
fn page(rows: isize) -> isize {
    (rows - 2).max(1)
}

pub(super) struct Reader {
    pub transcript: Transcript,
    pub buffer: BufferId,
    viewport: Viewport,
    height: u16,
    /// Lines in the mirror. The buffer itself cannot have none.
    mirrored: usize,
    /// Where the cursor was when the view last agreed with it.
    settled: Option<Pos>,
    starts_at_top: bool,
}

impl Reader {
    pub fn new(editor: &mut Editor) -> Self {
        Self {
            transcript: Transcript::default(),
            buffer: editor.add_buffer(BufferKind::ReadOnly),
            viewport: Viewport::default(),
            height: 0,
            mirrored: 0,
            settled: None,
            starts_at_top: false,
        }
    }

    pub fn at_top(transcript: Transcript, editor: &mut Editor) -> Self {
        Self { transcript, starts_at_top: true, ..Self::new(editor) }
    }

    /// A cursor on the first line went there to be at the very top, so it moves up with it.
    pub fn prepend(&mut self, page: Page, editor: &mut Editor) {
        let at_top = editor.current() == self.buffer && editor.buffer().cursor().line == 0;
        self.transcript.prepend(page);
        if at_top {
            self.sync(editor);
            editor.set_cursor(self.buffer, Pos::default());
            self.follow_cursor(editor);
        }
    }

    pub fn wants_earlier(&self) -> bool {
        self.viewport.wants_earlier(&self.transcript)
    }

    pub fn follow(&mut self) {
        self.viewport.follow();
    }

    /// Whether there is more below, and if so whether some of it is new.
    pub fn more_below(&mut self) -> Option<bool> {
        let more =
            !self.viewport.is_following() && self.viewport.has_more_below(&mut self.transcript);
        more.then(|| self.viewport.has_news(&self.transcript))
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, editor: &mut Editor) {
        self.height = area.height;
        self.viewport.resize(area.width.into(), area.height.into());
        if std::mem::take(&mut self.starts_at_top) {
            let cursor = editor.get(self.buffer).map(|buffer| buffer.cursor()).unwrap_or_default();
            self.viewport.align(&mut self.transcript, point(cursor), Edge::Top);
        }
        let focused = editor.current() == self.buffer;
        if focused {
            self.sync(editor);
            let cursor = point(spotlight(editor));
            if self.viewport.locate(&mut self.transcript, cursor).is_none()
                && !self.viewport.is_following()
            {
                self.viewport.reveal(&mut self.transcript, cursor);
            }
        }
        let mut rows = self.viewport.rows(&mut self.transcript);
        self.transcript.highlight(&mut rows, canvas.highlighter);
        for (place, row) in area.rows().zip(&rows) {
            let marks = if focused { Marks::of(editor, row.line) } else { Marks::default() };
            canvas.spans(place, &row.spans, |bytes| marks.at(bytes));
        }
        if let (true, Some(first), Some(last)) = (focused, rows.first(), rows.last()) {
            editor.set_view(self.buffer, None, first.line..last.line + 1);
            let caret = self.viewport.locate(&mut self.transcript, point(editor.buffer().cursor()));
            canvas.caret = caret.map(|(x, y)| Position::new(area.x + cells(x), area.y + cells(y)));
        }
    }

    /// Brings the mirror up to date. While the view follows the end, so does the cursor.
    fn sync(&mut self, editor: &mut Editor) {
        for splice in self.transcript.take_splices() {
            let lines = if self.mirrored == 0 { 0..1 } else { splice.lines.clone() };
            editor.splice_lines(self.buffer, lines, &splice.with);
            self.mirrored = self.mirrored - splice.lines.len() + splice.with.len();
        }
        let cursor = editor.buffer().cursor();
        let last = self.mirrored.saturating_sub(1);
        let follows = self.viewport.is_following() && !self.starts_at_top;
        if follows && editor.mode() == Mode::Normal && cursor.line != last {
            editor.set_cursor(self.buffer, Pos::new(last, 0));
        }
        self.settled = Some(editor.buffer().cursor());
    }

    /// Brings the view to the cursor, after a command may have moved it.
    fn follow_cursor(&mut self, editor: &Editor) {
        let cursor = spotlight(editor);
        if self.settled.replace(cursor) != Some(cursor) && !self.starts_at_top {
            self.viewport.reveal(&mut self.transcript, point(cursor));
        }
        if editor.mode() != Mode::Normal {
            self.viewport.hold(&mut self.transcript);
        }
    }

    fn scroll(&mut self, editor: &mut Editor, rows: isize) {
        self.viewport.scroll(&mut self.transcript, rows);
        if editor.current() == self.buffer {
            let cursor =
                self.viewport.confine(&mut self.transcript, point(editor.buffer().cursor()));
            editor.set_cursor(self.buffer, pos(cursor));
        }
    }
}

/// The bytes of a line that the editor wants to stand out.
#[derive(Default)]
pub(super) struct Marks {
    selected: Option<Range<usize>>,
    matches: Vec<Range<usize>>,
}

impl Marks {
    /// For a line of the current buffer.
    pub fn of(editor: &Editor, line: usize) -> Self {
        let text = editor.buffer().text().line(line);
        let selected = editor.buffer().selection().and_then(|region| region.on_line(line, &text));
        Self { selected, matches: editor.search_matches(&text) }
    }

    pub fn at(&self, bytes: &Range<usize>) -> Option<Token> {
        let touches = |range: &Range<usize>| range.start < bytes.end && bytes.start < range.end;
        let first_match =
            self.matches.get(self.matches.partition_point(|it| it.end <= bytes.start));
        let selected = self.selected.as_ref().is_some_and(touches).then_some(Token::Selection);
        selected.or(first_match.is_some_and(touches).then_some(Token::SearchMatch))
    }
}

impl Ui {
    /// Scrolls what is being read by rows: down, or up if negative.
    pub fn scroll(&mut self, rows: isize) {
        let _ = self.read(|reader, editor| reader.scroll(editor, rows));
    }

    pub(super) fn sync_reader(&mut self) {
        let _ = self.read(|_, _| ());
    }

    /// When the keyboard comes, the cursor goes to what is in view rather than the view to it.
    pub(super) fn enter_reader(&mut self) {
        self.sync_reader();
        if !self.reader().0.starts_at_top {
            self.scroll(0);
        }
    }

    pub(super) fn follow_cursor(&mut self) {
        let (reader, editor) = self.reader();
        if editor.current() == reader.buffer {
            reader.follow_cursor(editor);
        }
    }

    /// A paste is meant for the prompt unless something is being typed elsewhere.
    pub(super) fn leave_transcript_to_paste(&mut self) {
        if self.editor.current() == self.reader().0.buffer && self.editor.cmdline().is_none() {
            self.set_focus(Focus::Prompt);
        }
    }

    /// The open document, or else the session's transcript.
    fn reader(&mut self) -> (&mut Reader, &mut Editor) {
        let document = self.document.as_mut().map(|document| &mut document.reader);
        (document.unwrap_or(&mut self.thread.reader), &mut self.editor)
    }

    /// Changes the reader, and keeps its mirror and cursor in step.
    fn read(&mut self, change: impl FnOnce(&mut Reader, &mut Editor)) -> Outcome {
        let (reader, editor) = self.reader();
        change(reader, editor);
        if editor.current() == reader.buffer {
            reader.sync(editor);
        }
        Ok(())
    }

    fn go_to(&mut self, focus: Focus) -> Outcome {
        let empty = self.reader().0.transcript.line_count() == 0;
        anyhow::ensure!(focus == Focus::Prompt || !empty, "there is no conversation yet");
        self.close_overlay();
        self.set_focus(focus);
        Ok(())
    }

    fn scroll_by(&mut self, call: &Call, rows: fn(isize) -> isize) -> Outcome {
        let times = call.count.unwrap_or(1).min(u16::MAX.into()).cast_signed();
        self.read(|reader, editor| {
            reader.scroll(editor, times * rows(usize::from(reader.height).cast_signed()))
        })
    }

    fn align(&mut self, edge: Edge) -> Outcome {
        self.at_cursor(|reader, cursor, _| {
            reader.viewport.align(&mut reader.transcript, cursor, edge)
        })
    }

    fn fold(&mut self, change: fn(&mut Transcript, usize) -> Option<usize>) -> Outcome {
        self.at_cursor(|reader, cursor, editor| {
            reader.viewport.hold(&mut reader.transcript);
            if let Some(header) = change(&mut reader.transcript, cursor.line) {
                reader.sync(editor);
                editor.set_cursor(reader.buffer, Pos::new(header, 0));
                reader.viewport.reveal(&mut reader.transcript, Point { line: header, byte: 0 });
            }
        })
    }

    fn fold_all(&mut self, fold: Fold) -> Outcome {
        self.read(|reader, _| reader.transcript.set_all_folds(fold))
    }

    fn leap(
        &mut self,
        call: &Call,
        landmark: Landmark,
        find: fn(&Transcript, Landmark, usize) -> Option<usize>,
    ) -> Outcome {
        self.at_cursor(|reader, cursor, editor| {
            let lines = std::iter::successors(Some(cursor.line), |&line| {
                find(&reader.transcript, landmark, line)
            });
            if let Some(line) = lines.skip(1).take(call.count.unwrap_or(1)).last() {
                let (to, reach) = (Pos::new(line, 0), crate::vim::Reach::Exclusive);
                editor.answer(crate::vim::Answer::Motion { to, reach, jump: true });
            }
        })
    }

    fn at_cursor(&mut self, change: impl FnOnce(&mut Reader, Point, &mut Editor)) -> Outcome {
        let (reader, editor) = self.reader();
        anyhow::ensure!(editor.current() == reader.buffer, "that works in the transcript");
        self.read(|reader, editor| change(reader, point(editor.buffer().cursor()), editor))
    }
}

/// What has to be in view: the match of a search that is being typed, or else the cursor.
pub(super) fn spotlight(editor: &Editor) -> Pos {
    editor.current_match().map_or(editor.buffer().cursor(), |found| found.start)
}

fn point(Pos { line, col }: Pos) -> Point {
    Point { line, byte: col }
}

fn pos(Point { line, byte }: Point) -> Pos {
    Pos::new(line, byte)
}

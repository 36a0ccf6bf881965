//! What a window does with whatever it shows: drawing it, scrolling it, and keeping the cursor in sight.

use std::ops::Range;

use anyhow::ensure;
use ratatui::layout::Position;

use super::canvas::Canvas;
use super::command::{Call, Command, Outcome};
use super::document::Document;
use super::reader::{Read, Reader};
use super::side::Sides;
use super::text_view::{Decor, TextView};
use super::thread::Thread;
use super::window::WindowId;
use super::{Focus, Ui, context};
use crate::text::{Pos, Token};
use crate::transcript::Edge;
use crate::vim::{BufferId, Editor};

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::new("scroll.line_down", "Scroll down a row", |ui, call| ui.scroll_by(call, Pace::Rows, 1)),
    Command::new("scroll.line_up", "Scroll up a row", |ui, call| ui.scroll_by(call, Pace::Rows, -1)),
    Command::new("scroll.half_down", "Scroll down half a screen", |ui, call| ui.scroll_by(call, Pace::Half, 1)),
    Command::new("scroll.half_up", "Scroll up half a screen", |ui, call| ui.scroll_by(call, Pace::Half, -1)),
    Command::new("scroll.page_down", "Scroll down a screen", |ui, call| ui.scroll_by(call, Pace::Pages, 1)),
    Command::new("scroll.page_up", "Scroll up a screen", |ui, call| ui.scroll_by(call, Pace::Pages, -1)),
    Command::new("scroll.top", "Put the cursor's row at the top", |ui, _| ui.align(Edge::Top)),
    Command::new("scroll.center", "Put the cursor's row in the middle", |ui, _| ui.align(Edge::Middle)),
    Command::new("scroll.bottom", "Put the cursor's row at the bottom", |ui, _| ui.align(Edge::Bottom)),
    Command::new("scroll.end", "Show the end of the conversation and follow it", |ui, _| {
        ui.follow_transcript();
        Ok(())
    }),
];

/// One window onto one buffer, for as long as a call lasts. Only the window with the keyboard
/// touches the buffer's cursor; any other remembers where its own was.
pub(super) trait View {
    fn draw(&mut self, canvas: &mut Canvas);
    /// Moves down by rows, or up if negative, and takes the cursor along where it would be left out.
    fn scroll(&mut self, rows: isize);
    /// Moves the view and the cursor alike, and not beyond where the text fills the window.
    fn shift(&mut self, rows: isize);
    fn align(&mut self, edge: Edge);
    /// Takes the keyboard. The cursor comes to what is in view, rather than the view to it.
    fn enter(&mut self);
    /// Brings the view to the cursor, after a command may have moved it.
    fn follow_cursor(&mut self);
    /// The text at a place on the screen, or else the nearest.
    fn pos_at(&mut self, at: Position) -> Option<Pos>;
}

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    Rows,
    Half,
    Pages,
}

/// The bytes of a line that the editor wants to stand out.
#[derive(Default)]
pub(super) struct Marks {
    selected: Option<Range<usize>>,
    matches: Vec<Range<usize>>,
    /// Those of scripts, the latest last.
    highlights: Vec<(Range<usize>, Token)>,
}

impl Marks {
    /// The selection and the matches show only where the keyboard is.
    pub fn of(editor: &Editor, buffer: BufferId, line: usize, focused: bool) -> Self {
        let highlights = editor.highlights(buffer, line);
        if !focused {
            return Self { highlights, ..Self::default() };
        }
        let text = editor.buffer().text().line(line);
        let selected = editor.buffer().selection().and_then(|region| region.on_line(line, &text));
        Self { selected, matches: editor.search_matches(&text), highlights }
    }

    pub fn at(&self, bytes: &Range<usize>) -> Option<Token> {
        let touches = |range: &Range<usize>| range.start < bytes.end && bytes.start < range.end;
        let first_match =
            self.matches.get(self.matches.partition_point(|it| it.end <= bytes.start));
        let selected = self.selected.as_ref().is_some_and(touches).then_some(Token::Selection);
        let highlight = || self.highlights.iter().rfind(|it| touches(&it.0)).map(|it| it.1);
        selected
            .or(first_match.is_some_and(touches).then_some(Token::SearchMatch))
            .or_else(highlight)
    }
}

/// What has to be in view: the match of a search that is being typed, or else the cursor.
pub(super) fn spotlight(editor: &Editor) -> Pos {
    editor.current_match().map_or(editor.buffer().cursor(), |found| found.start)
}

impl Ui {
    pub(super) fn view(&mut self, id: WindowId) -> Box<dyn View + '_> {
        let focused = self.has_keyboard(id);
        let Self {
            thread,
            document,
            editor,
            files,
            quickfix,
            extensions,
            services,
            review,
            terminals,
            ..
        } = self;
        let window = thread.windows.get_mut(id);
        match reader_of(window.buffer, &mut thread.reader, &mut thread.sides, document) {
            Some(reader) => Box::new(Read::new(reader, window, editor, focused)),
            None if thread.context.as_ref().is_some_and(|it| it.buffer == window.buffer) => {
                Box::new(TextView { editor, window, focused, decor: context::DECOR })
            }
            None => {
                let plain = || extensions.pane(window.buffer).map(|_| Decor::PLAIN);
                let decor = files.decor(window.buffer, editor, &services.lsp).or_else(plain);
                let diff =
                    || Some(review.as_ref().filter(|it| it.buffer == window.buffer)?.decor());
                let terminal = || Some(terminals.get(window.buffer)?.decor());
                let decor =
                    decor.or_else(diff).or_else(terminal).unwrap_or_else(|| quickfix.decor());
                Box::new(TextView { editor, window, focused, decor })
            }
        }
    }

    /// The view of a window that shows the transcript or a document.
    pub(super) fn read_in(&mut self, id: WindowId) -> Option<Read<'_>> {
        let focused = self.has_keyboard(id);
        let Thread { windows, reader, sides, .. } = &mut self.thread;
        let window = windows.get_mut(id);
        let reader = reader_of(window.buffer, reader, sides, &mut self.document)?;
        Some(Read::new(reader, window, &mut self.editor, focused))
    }

    /// The transcript or document that has the keyboard.
    pub(super) fn reading(&mut self) -> Option<Read<'_>> {
        self.read_in(self.focused_window()?)
    }

    pub(super) fn focused_window(&self) -> Option<WindowId> {
        let window = self.thread.windows.active();
        (self.focus == Focus::Window && self.editor.current() == window.buffer).then_some(window.id)
    }

    pub(super) fn follow_cursor(&mut self) {
        self.remember_marks();
        if let Some(id) = self.focused_window() {
            self.view(id).follow_cursor();
        }
    }

    pub(super) fn sync_reader(&mut self) {
        if let Some(mut read) = self.reading() {
            read.sync();
        }
    }

    /// Puts the cursor's row at an edge of its window.
    pub(super) fn align(&mut self, edge: Edge) -> Outcome {
        ensure!(self.focused_window().is_some(), "that works in a window");
        self.view(self.thread.windows.active().id).align(edge);
        Ok(())
    }

    fn has_keyboard(&self, id: WindowId) -> bool {
        self.focused_window() == Some(id)
    }

    /// From the prompt too, it is the active window that scrolls.
    fn scroll_by(&mut self, call: &Call, pace: Pace, sign: isize) -> Outcome {
        let window = self.thread.windows.active();
        let (id, height) = (window.id, usize::from(window.area.height));
        let rows = match pace {
            Pace::Rows => call.times(),
            Pace::Half => call.count.unwrap_or(height / 2),
            // Two rows stay in sight, as in Vim.
            Pace::Pages => call.times().saturating_mul(height.saturating_sub(2)),
        };
        let rows = rows.clamp(1, u16::MAX.into());
        if let Some(page) = self.missing_near(id, rows) {
            let call = call.clone();
            return self.load_page(page, move |ui| ui.scroll_by(&call, pace, sign));
        }
        match pace {
            Pace::Half => self.view(id).shift(rows.cast_signed() * sign),
            Pace::Rows | Pace::Pages => self.view(id).scroll(rows.cast_signed() * sign),
        }
        Ok(())
    }
}

fn reader_of<'u>(
    buffer: BufferId,
    transcript: &'u mut Reader,
    sides: &'u mut Sides,
    document: &'u mut Option<Document>,
) -> Option<&'u mut Reader> {
    let readers = [transcript].into_iter().chain(document.as_mut().map(|it| &mut it.reader));
    readers
        .chain(sides.all.iter_mut().map(|side| &mut side.reader))
        .find(|reader| reader.buffer == buffer)
}

//! Loads the messages of the session on screen as they are needed: ahead of the view, and before a
//! command that would otherwise pass over some.

use super::Ui;
use super::command::Outcome;
use super::reader::point;
use super::window::WindowId;
use crate::protocol::{MessageId, Page, PageAt, SessionRequest};
use crate::transcript::Seek;
use crate::vim::{BufferId, Need};

/// Messages in the first page that a command waits for. Each further one is twice as large.
const PAGE: usize = 50;
const MOST_DOUBLINGS: u32 = 5;

#[derive(Default)]
pub(super) struct Paging {
    /// Whether a page ahead of the view is on its way. After a failure it stays set, so that a
    /// broken page is not asked for in a loop.
    ahead: bool,
    /// The key, by its number, that last waited for pages, and for how many.
    waited: (u64, u32),
}

impl Ui {
    /// Asks for the messages that a view is getting near.
    pub(super) fn page_in(&mut self) {
        let windows: Vec<_> = self.thread.windows.iter().map(|window| window.id).collect();
        let wanted = windows.into_iter().find_map(|id| self.missing_near(id, 0));
        let Some((at, session)) = wanted.zip(self.thread.id().cloned()) else { return };
        if !std::mem::replace(&mut self.thread.paging.ahead, true) {
            let buffer = self.thread.reader.buffer;
            self.ask(SessionRequest::Page { session, at, limit: PAGE }, move |ui, page| {
                ui.take_page(buffer, at, page).into_iter().for_each(|it| it.ahead = false);
            });
        }
    }

    pub(super) fn missing_near(&mut self, window: WindowId, rows: usize) -> Option<PageAt> {
        self.read_in(window)?.missing(rows)
    }

    /// Holds the keys back until a page has come, and then does `then`.
    pub(super) fn load_page(
        &mut self,
        at: PageAt,
        then: impl FnOnce(&mut Ui) -> Outcome + 'static,
    ) -> Outcome {
        let Some(session) = self.thread.id().cloned() else { return Ok(()) };
        let (buffer, (key, waited)) = (self.thread.reader.buffer, self.thread.paging.waited);
        let waited = if key == self.input.keys { waited } else { 0 };
        let limit = PAGE << waited.min(MOST_DOUBLINGS);
        self.wait_for(SessionRequest::Page { session, at, limit }, move |ui, page| {
            ui.take_page(buffer, at, page?);
            ui.thread.paging.waited = (ui.input.keys, waited + 1);
            then(ui)
        })
    }

    /// Does `then` once a message is loaded with some before it, or is known not to exist.
    pub(super) fn load_message(
        &mut self,
        id: MessageId,
        then: impl FnOnce(&mut Ui) -> Outcome + 'static,
    ) -> Outcome {
        let transcript = &self.thread.reader.transcript;
        let before = transcript.missing_message(MessageId(id.0 - 1)).map(|_| PageAt::Before(id));
        match transcript.missing_message(id).or(before) {
            Some(page) => self.load_page(page, move |ui| ui.load_message(id, then)),
            None => then(self),
        }
    }

    /// Loads and unfolds what the editor's next command will read.
    pub(super) fn provide(&mut self, need: Need) -> Outcome {
        let wraps = self.editor.options.wrapscan;
        let Some(mut read) = self.reading() else { return Ok(()) };
        let missing = match &need {
            Need::Start => read.transcript().missing_message(MessageId(0)),
            Need::Lines(lines) => {
                read.transcript().missing(lines.start..=lines.end, read.cursor().line)
            }
            &Need::Matches { from, forward, count } => read.seek(|transcript, matches| {
                transcript.open_for(&Seek { from: point(from), forward, wraps, count, matches })
            }),
        };
        let Some(page) = missing else { return Ok(()) };
        self.load_page(page, |ui| {
            ui.editor.ask_again();
            Ok(())
        })
    }

    /// `None` if the session's tab has been closed.
    fn take_page(&mut self, buffer: BufferId, at: PageAt, page: Page) -> Option<&mut Paging> {
        self.threads_mut()
            .find(|it| it.reader.buffer == buffer)?
            .reader
            .transcript
            .insert(at, page);
        self.sync_reader();
        self.threads_mut().find(|it| it.reader.buffer == buffer).map(|it| &mut it.paging)
    }
}

//! Loads the messages of the session on screen as they are needed: ahead of the view, and before a
//! command that would otherwise pass over some.

use super::Ui;
use super::command::Outcome;
use super::reader::point;
use super::window::WindowId;
use crate::protocol::{MessageId, Page, PageAt, SessionRequest};
use crate::transcript::Seek;
use crate::vim::{BufferId, Need};

/// Messages that a command first waits for. It looks at all that is loaded each time that it tries
/// again, so each further wait is for twice as many.
const PAGE: usize = 50;
const MOST_DOUBLINGS: u32 = 16;
/// Frames are drawn between pages.
const LARGEST_PAGE: usize = 500;

#[derive(Default)]
pub(super) struct Paging {
    /// Whether a page ahead of the view is on its way. After a failure it stays set, so that a
    /// broken page is not asked for in a loop.
    ahead: bool,
    /// The key, by its number, that last waited for pages, and how often.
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
                if let Some(paging) = ui.take_page(buffer, at, page) {
                    paging.ahead = false;
                }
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
        let (key, waited) = self.thread.paging.waited;
        let waited = if key == self.input.keys { waited } else { 0 };
        self.thread.paging.waited = (self.input.keys, waited + 1);
        self.load_pages(at, PAGE << waited.min(MOST_DOUBLINGS), then)
    }

    /// Goes on from `at` for as long as the hole does, up to `wanted` messages.
    fn load_pages(
        &mut self,
        at: PageAt,
        wanted: usize,
        then: impl FnOnce(&mut Ui) -> Outcome + 'static,
    ) -> Outcome {
        let Some(session) = self.thread.id().cloned() else { return Ok(()) };
        let (buffer, limit) = (self.thread.reader.buffer, wanted.min(LARGEST_PAGE));
        self.wait_for(
            SessionRequest::Page { session, at, limit },
            move |ui, page: Result<Page, _>| {
                let page = page?;
                let beyond = match at {
                    PageAt::Before(_) => {
                        page.messages.first().map(|it| (it.id.0 - 1, PageAt::Before(it.id)))
                    }
                    PageAt::From(_) => page
                        .messages
                        .last()
                        .map(|it| (it.id.0 + 1, PageAt::From(MessageId(it.id.0 + 1)))),
                };
                ui.take_page(buffer, at, page);
                let is_missing =
                    |id| ui.thread.reader.transcript.missing_message(MessageId(id)).is_some();
                match beyond.filter(|(id, _)| wanted > limit && is_missing(*id)) {
                    Some((_, next)) => ui.load_pages(next, wanted - limit, then),
                    None => then(ui),
                }
            },
        )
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

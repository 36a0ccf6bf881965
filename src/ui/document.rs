//! Something to read that takes the active window for a while: help, a report, a long request.
//! The prompt stays usable beneath it.

use super::command::Command;
use super::reader::Reader;
use super::{Focus, Ui};
use crate::protocol::Part;
use crate::text::Pos;
use crate::transcript::{Edge, Transcript};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("document.close", "Close the document", |ui, _| {
        ui.close_document();
        Ok(())
    })];

pub(super) struct Document {
    pub title: String,
    pub reader: Reader,
    /// Where the keyboard was before, and goes back to.
    opened_from: Focus,
}

impl Ui {
    /// Shows a part by itself and in full, from its top. Text is Markdown.
    pub(super) fn open_document(&mut self, title: &str, part: Part) {
        self.open_document_at(title, part, 0);
    }

    /// Text in which nothing is markup.
    pub(super) fn open_plain_document(&mut self, title: &str, text: String) {
        self.open_document(title, Part::Attachment { name: String::new(), text });
    }

    pub(super) fn open_document_at(&mut self, title: &str, part: Part, line: usize) {
        self.close_overlay();
        self.close_document();
        let reader = Reader::new(Transcript::of_part(part), &mut self.editor);
        let buffer = reader.buffer;
        self.document = Some(Document { title: title.to_owned(), reader, opened_from: self.focus });
        self.enter_buffer(buffer);
        self.editor.set_cursor(buffer, Pos::new(line, 0));
        self.view(self.thread.windows.active().id).align(Edge::Top);
    }

    /// Changes what the open document says, leaving the keyboard where it is.
    pub(super) fn rewrite_document(&mut self, part: Part) {
        if let Some(document) = &mut self.document {
            document.reader.transcript.rewrite_part(part);
        }
    }

    pub(super) fn is_reading(&self, title: &str) -> bool {
        self.document.as_ref().is_some_and(|document| document.title == title)
    }

    /// Says whether one was open.
    pub(super) fn close_document(&mut self) -> bool {
        let Some(Document { reader, opened_from, .. }) = self.document.take() else { return false };
        let had_keyboard =
            self.focus == Focus::Window && self.thread.windows.active().buffer == reader.buffer;
        self.thread.windows.withdraw(reader.buffer, self.thread.reader.buffer);
        self.set_focus(if had_keyboard { opened_from } else { self.focus });
        self.editor.remove_buffer(reader.buffer);
        true
    }
}

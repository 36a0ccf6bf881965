//! The conversation's structure as Vim grammar: motions, text objects and folds.

use anyhow::Context;

use super::Ui;
use super::command::{Call, Command, Outcome};
use super::reader::Read;
use super::view::View;
use super::window::Content;
use crate::protocol::MessageId;
use crate::text::Pos;
use crate::transcript::Landmark::{self, Bookmark, Code, Error, Message, Tool, Turn};
use crate::transcript::{Extent, Fold, Transcript};
use crate::vim::{Answer, Reach};

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::motion("motion.next_turn", "Next turn", |ui, call| ui.leap(call.times(), Turn, Way::Forward)),
    Command::motion("motion.previous_turn", "Previous turn", |ui, call| ui.leap(call.times(), Turn, Way::Back)),
    Command::motion("motion.next_message", "Next message", |ui, call| ui.leap(call.times(), Message, Way::Forward)),
    Command::motion("motion.previous_message", "Previous message", |ui, call| ui.leap(call.times(), Message, Way::Back)),
    Command::motion("motion.next_code", "Next code block", |ui, call| ui.leap(call.times(), Code, Way::Forward)),
    Command::motion("motion.previous_code", "Previous code block", |ui, call| ui.leap(call.times(), Code, Way::Back)),
    Command::motion("motion.next_tool", "Next tool call", |ui, call| ui.leap(call.times(), Tool, Way::Forward)),
    Command::motion("motion.previous_tool", "Previous tool call", |ui, call| ui.leap(call.times(), Tool, Way::Back)),
    Command::motion("motion.next_error", "Next error", |ui, call| ui.leap(call.times(), Error, Way::Forward)),
    Command::motion("motion.previous_error", "Previous error", |ui, call| ui.leap(call.times(), Error, Way::Back)),
    Command::motion("motion.next_bookmark", "Next bookmark", |ui, call| ui.leap(call.times(), Bookmark, Way::Forward)),
    Command::motion("motion.previous_bookmark", "Previous bookmark", |ui, call| ui.leap(call.times(), Bookmark, Way::Back)),

    Command::motion("reader.row_down", "Down one screen row", |ui, call| ui.by_rows(Reach::Exclusive, |it| it.row_beside(rows(call)))),
    Command::motion("reader.row_up", "Up one screen row", |ui, call| ui.by_rows(Reach::Exclusive, |it| it.row_beside(-rows(call)))),
    Command::motion("reader.row_start", "Start of the screen row", |ui, _| ui.by_rows(Reach::Exclusive, |it| it.in_row(0))),
    Command::motion("reader.row_end", "End of the screen row", |ui, _| ui.by_rows(Reach::Inclusive, |it| it.in_row(usize::MAX))),

    Command::object("object.inner_message", "A message without its header", |ui, call| ui.select(call.times(), Message, |it| it.inner)),
    Command::object("object.around_message", "A message", |ui, call| ui.select(call.times(), Message, |it| it.outer)),
    Command::object("object.inner_code", "The code of a code block", |ui, call| ui.select(call.times(), Code, |it| it.inner)),
    Command::object("object.around_code", "A code block with its fences", |ui, call| ui.select(call.times(), Code, |it| it.outer)),
    Command::object("object.inner_output", "The output of a tool call", |ui, call| ui.select(call.times(), Tool, |it| it.inner)),
    Command::object("object.around_output", "A tool call with its output", |ui, call| ui.select(call.times(), Tool, |it| it.outer)),

    Command::new("fold.toggle", "Open or close the fold", |ui, _| ui.fold(Transcript::toggle_fold)),
    Command::new("fold.open", "Open the fold", |ui, _| ui.fold(|it, line| it.set_fold(line, Fold::Open))),
    Command::new("fold.close", "Close the fold", |ui, _| ui.fold(|it, line| it.set_fold(line, Fold::Closed))),
    Command::new("fold.open_all", "Open every fold", |ui, _| ui.fold_all(Fold::Open)),
    Command::new("fold.close_all", "Close every fold", |ui, _| ui.fold_all(Fold::Closed)),
];

#[derive(Clone, Copy)]
enum Way {
    Forward,
    Back,
}

fn rows(call: &Call) -> isize {
    call.times().min(u16::MAX.into()).cast_signed()
}

impl Ui {
    pub(super) fn at_cursor(&mut self) -> anyhow::Result<Read<'_>> {
        self.reading().context("that works in the transcript")
    }

    /// `None` unless the transcript has the keyboard.
    pub(super) fn message_at_cursor(&self) -> Option<MessageId> {
        let line = self.editor.buffer().cursor().line;
        let is_reading = self.content(self.editor.current()) == Content::Transcript;
        self.thread.reader.transcript.message_at(line).filter(|_| is_reading)
    }

    /// Too large a count goes as far as there are landmarks.
    fn leap(&mut self, count: usize, landmark: Landmark, way: Way) -> Outcome {
        let read = self.at_cursor()?;
        let (transcript, from) = (read.transcript(), read.cursor().line);
        let stops: Vec<_> = match way {
            Way::Forward => transcript.stops_after(landmark, from).take(count).collect(),
            Way::Back => transcript.stops_before(landmark, from).take(count).collect(),
        };
        let crossed = match (way, stops.get(count - 1)) {
            (Way::Forward, stop) => from + 1..=stop.map_or(usize::MAX, |it| *it),
            (Way::Back, stop) => stop.map_or(0, |it| *it)..=from,
        };
        if let Some(page) = transcript.missing(crossed, from) {
            return self.load_page(page, move |ui| ui.leap(count, landmark, way));
        }
        if let Some(&line) = stops.last() {
            let (to, reach) = (Pos::new(line, 0), Reach::Exclusive);
            self.editor.answer(Answer::Motion { to, reach, jump: true });
        }
        Ok(())
    }

    fn by_rows(&mut self, reach: Reach, find: impl FnOnce(&mut Read) -> Option<Pos>) -> Outcome {
        if let Some(to) = find(&mut self.at_cursor()?) {
            self.editor.answer(Answer::Motion { to, reach, jump: false });
        }
        Ok(())
    }

    /// The landmark at the cursor, or else the next; with a count, up to the end of so many.
    fn select(
        &mut self,
        count: usize,
        landmark: Landmark,
        lines: fn(Extent) -> std::ops::Range<usize>,
    ) -> Outcome {
        let mut read = self.at_cursor()?;
        let from = read.cursor().line;
        let found =
            |it: &Transcript| it.extents_from(landmark, from).take(count).collect::<Vec<_>>();
        let mut extents = found(read.transcript());
        let header = read.transcript().stops_before(Message, from + 1).next().unwrap_or(0);
        let start = if landmark == Message { header } else { from };
        let end = extents.get(count - 1).map_or(usize::MAX, |last| last.outer.end);
        if let Some(page) = read.transcript().missing(start..=end, from) {
            return self.load_page(page, move |ui| ui.select(count, landmark, lines));
        }
        if landmark == Tool {
            extents = read.change(|transcript| {
                for call in extents.iter().rev() {
                    transcript.set_fold(call.outer.start, Fold::Open);
                }
                found(transcript)
            });
        }
        let ends = extents.first().cloned().map(lines).zip(extents.pop().map(lines));
        if let Some((first, last)) = ends.filter(|(first, last)| first.start < last.end) {
            let (start, end) = (Pos::new(first.start, 0), Pos::new(last.end - 1, 0));
            self.editor.answer(Answer::Object { start, end, reach: Reach::Linewise });
        }
        Ok(())
    }

    fn fold(&mut self, change: fn(&mut Transcript, usize) -> Option<usize>) -> Outcome {
        let mut read = self.at_cursor()?;
        let line = read.cursor().line;
        if let Some(header) = read.change(|transcript| change(transcript, line)) {
            read.go(Pos::new(header, 0));
            read.follow_cursor();
        }
        Ok(())
    }

    /// From the prompt too, it is the active window's folds that change.
    fn fold_all(&mut self, fold: Fold) -> Outcome {
        let read = self.read_in(self.thread.windows.active().id);
        read.context("this window has no folds")?.change_freely(|it| it.set_all_folds(fold));
        Ok(())
    }
}

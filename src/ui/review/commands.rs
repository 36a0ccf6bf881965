//! The commands of a review, and its motions and text objects.

use std::ops::Range;

use anyhow::{Context, ensure};

use super::scopes;
use super::sheet::{Sheet, Spot};
use crate::protocol::{Direction, FileStatus};
use crate::text::Pos;
use crate::transcript::Edge;
use crate::ui::Ui;
use crate::ui::command::{Call, Command, Outcome};
use crate::ui::place::Place;
use crate::vim::{Answer, Mode, Reach};

#[rustfmt::skip]
pub(in crate::ui) const COMMANDS: &[Command] = &[
    Command::new("diff.open", "Review the session's changes", Ui::open_review)
        .ex(&["diff"]).slash(&["diff"]).taking("turn|session|tree").completing(scopes),
    Command::new("diff.turn", "Review a turn's changes", |ui, _| ui.open_review(&scoped("turn"))),
    Command::new("diff.tree", "Review the working tree", |ui, _| ui.open_review(&scoped("tree"))),
    Command::new("diff.close", "Close the diff", |ui, _| ui.close_review()),
    Command::new("diff.layout", "Show the diff side by side, or unified", |ui, _| ui.switch_layout()),
    Command::new("diff.refresh", "Read the diff again", |ui, _| ui.reviewing().map(drop).and_then(|()| ui.refresh_review())),
    Command::new("diff.go", "Go to this line in its file, or to this file's hunks", |ui, _| ui.go_from_review()),
    Command::new("diff.mark", "Mark the hunk as reviewed, or as not", Ui::mark_reviewed).ranged(),
    Command::new("diff.revert", "Take the hunk out of its file", Ui::revert_hunks).ranged(),
    Command::new("diff.undo", "Put back what was reverted", |ui, _| ui.take_back_revert(Direction::Undo)),
    Command::new("diff.redo", "Revert it again", |ui, _| ui.take_back_revert(Direction::Redo)),
    Command::operator("diff.comment", "Comment on lines for the agent", Ui::comment).ex(&["comment"]).taking("TEXT").ranged(),
    Command::new("diff.send", "Send the comments to the agent", |ui, _| ui.send_comments()),

    Command::motion("diff.next_hunk", "Next hunk", |ui, call| ui.leap_in_review(call, is_hunk, true)),
    Command::motion("diff.previous_hunk", "Previous hunk", |ui, call| ui.leap_in_review(call, is_hunk, false)),
    Command::motion("diff.next_file", "Next file", |ui, call| ui.leap_in_review(call, is_file, true)),
    Command::motion("diff.previous_file", "Previous file", |ui, call| ui.leap_in_review(call, is_file, false)),
    Command::object("object.inner_hunk", "The changed lines of a hunk", |ui, _| ui.select_hunk(Sheet::changed_lines)),
    Command::object("object.around_hunk", "A hunk with its header and context", |ui, _| ui.select_hunk(|_, all| Some(all))),
];

fn scoped(word: &str) -> Call {
    Call { args: word.to_owned(), ..Call::default() }
}

fn is_hunk(spot: Spot) -> bool {
    matches!(spot, Spot::Hunk(_))
}

fn is_file(spot: Spot) -> bool {
    matches!(spot, Spot::File(_))
}

impl Ui {
    /// The lines that a command is given: its range, the selection, or else the cursor's.
    pub(super) fn lines_given(&mut self, call: &Call) -> Range<usize> {
        let buffer = self.editor.buffer();
        let (region, line) =
            (call.region.clone().or_else(|| buffer.selection()), buffer.cursor().line);
        if matches!(self.editor.mode(), Mode::Visual(_)) {
            self.editor.set_mode(Mode::Normal);
        }
        region.map_or(line..line + 1, |region| region.lines())
    }

    /// Too large a count goes as far as there are stops.
    fn leap_in_review(&mut self, call: &Call, is_stop: fn(Spot) -> bool, forward: bool) -> Outcome {
        let from = self.editor.buffer().cursor().line;
        let sheet = &self.reviewing()?.sheet;
        let is_stop = |line: &usize| is_stop(sheet.spot(*line));
        let stop = match forward {
            true => (from + 1..sheet.len()).filter(is_stop).take(call.times()).last(),
            false => (0..from).rev().filter(is_stop).take(call.times()).last(),
        };
        let Some(line) = stop else { return Ok(()) };
        self.editor.answer(Answer::Motion {
            to: Pos::new(line, 0),
            reach: Reach::Exclusive,
            jump: true,
        });
        // A header on the last row would show nothing of its hunk.
        self.reveal_hunk(line);
        Ok(())
    }

    /// The hunk at the cursor, or else the next.
    fn select_hunk(&mut self, part: fn(&Sheet, Range<usize>) -> Option<Range<usize>>) -> Outcome {
        let from = self.editor.buffer().cursor().line;
        let sheet = &self.reviewing()?.sheet;
        if let Some(lines) = sheet.hunk_from(from).and_then(|all| part(sheet, all)) {
            let (start, end) = (Pos::new(lines.start, 0), Pos::new(lines.end - 1, 0));
            self.editor.answer(Answer::Object { start, end, reach: Reach::Linewise });
        }
        Ok(())
    }

    fn go_from_review(&mut self) -> Outcome {
        let cursor = self.editor.buffer().cursor();
        let review = self.reviewing()?;
        let spot = review.sheet.spot(cursor.line);
        if let Spot::Listed(file) = spot {
            let line = review.sheet.line_of(Spot::File(file)).unwrap_or(cursor.line);
            self.editor.jump_to(Pos::new(line, 0));
            return self.align(Edge::Top);
        }
        let file = &review.sheet.diff.files[spot.file().context("there is no file here")?];
        ensure!(file.status != FileStatus::Deleted, "{} was deleted", file.path);
        let col = if matches!(spot, Spot::Code(..)) { cursor.col.saturating_sub(1) } else { 0 };
        let line = review.sheet.number_at(cursor.line).saturating_sub(1);
        let place = Place::file(review.directory.join(&file.path), Pos::new(line, col));
        // So that <C-o> leads straight back.
        self.go_to(place, None, |ui| ui.editor.clear_jumps())
    }
}

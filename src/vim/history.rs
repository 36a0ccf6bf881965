//! The commands that move through the undo tree.

use super::Editor;
use super::command::{Builtin, Outcome, action, require};

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    action("undo.undo", "Undo", |e, call| { e.buffer.keeps_want = false; e.undo(call.times()) }).edits(),
    action("undo.redo", "Redo", |e, call| { e.buffer.keeps_want = false; e.redo(call.times()) }).edits(),
    action("undo.line", "Undo the latest changes to one line", |e, _| require(e.buffer.undo_line())).edits(),
    action("undo.earlier", "Go to an older state of the text", |e, call| e.earlier(call.times())).edits(),
    action("undo.later", "Go to a newer state of the text", |e, call| e.later(call.times())).edits(),
];

const OLDEST: &str = "already at the oldest change";
const NEWEST: &str = "already at the newest change";

impl Editor {
    pub(super) fn undo(&mut self, times: usize) -> Outcome {
        let done = (0..times).take_while(|_| self.buffer.undo_step()).count();
        self.ran_out(done, times, OLDEST)
    }

    pub(super) fn redo(&mut self, times: usize) -> Outcome {
        let done = (0..times).take_while(|_| self.buffer.redo_step()).count();
        self.ran_out(done, times, NEWEST)
    }

    pub(super) fn earlier(&mut self, times: usize) -> Outcome {
        self.travel(self.buffer.undo.state().saturating_sub(times), OLDEST)
    }

    pub(super) fn later(&mut self, times: usize) -> Outcome {
        let undo = &self.buffer.undo;
        self.travel(undo.state().saturating_add(times).min(undo.newest_state()), NEWEST)
    }

    fn travel(&mut self, state: usize, at_the_end: &str) -> Outcome {
        if state == self.buffer.undo.state() {
            self.message(at_the_end);
        }
        self.buffer.travel_to(state);
        Ok(())
    }

    fn ran_out(&mut self, done: usize, wanted: usize, at_the_end: &str) -> Outcome {
        if done == 0 {
            self.message(at_the_end);
        }
        require(done == wanted)
    }
}

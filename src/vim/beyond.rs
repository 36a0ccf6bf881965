//! What lies beyond the current buffer's text, where only the host can reach: lines that it has not
//! loaded or has folded away, and marks and jumps in other buffers.

use std::mem;
use std::ops::{Range, RangeBounds};

use super::command::{Builtin, Call, Kind, Outcome, Stop};
use super::{BufferId, Editor, Effect};
use crate::text::Pos;

/// Lines that one step of a motion is taken to cover at most, and a margin around them all.
const STRIDE: usize = 20;
const MARGIN: usize = 100;

/// The text that a command is about to read. The host adds what it has left out of that, and the
/// command then runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Need {
    /// The true first line.
    Start,
    Lines(Range<usize>),
    /// As far as this many matches of the last pattern.
    Matches {
        from: Pos,
        forward: bool,
        count: usize,
    },
}

/// Somewhere that the host may know of. It goes there and answers [`Left`](super::Answer::Left).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Elsewhere {
    /// A capital mark that the buffer lacks: its very column, or else its line.
    Mark { name: char, exact: bool },
    /// Past an end of the buffer's jump list.
    Jump { older: bool },
}

impl Need {
    pub(super) const WHOLE: Self = Self::Lines(0..usize::MAX);
}

impl Editor {
    /// Says that the host leaves out some of a buffer's text until it is [needed](Effect::Needs).
    pub fn set_partial(&mut self, id: BufferId) {
        if let Some(buffer) = self.buffer_mut(id) {
            buffer.partial = true;
        }
    }

    /// Has the waiting command say anew what it needs, now that the text has changed.
    pub fn ask_again(&mut self) {
        self.provided = false;
    }

    /// The bytes of `line` that match the last pattern.
    pub fn last_matches(&self, line: &str) -> Vec<Range<usize>> {
        self.search.highlighted.as_ref().map(|pattern| pattern.find_all(line)).unwrap_or_default()
    }

    /// The capital marks of the current buffer that were set or deleted since the last call. The
    /// other buffers lose theirs.
    pub fn take_capital_marks(&mut self) -> Vec<(char, Option<Pos>)> {
        let names = mem::take(&mut self.buffer.marks.new_capitals);
        for buffer in self.others.values_mut() {
            names.iter().for_each(|name| buffer.marks.remove(*name));
            buffer.marks.new_capitals.clear();
        }
        names.into_iter().map(|name| (name, self.buffer.marks.get(name))).collect()
    }

    pub fn find_mark(&self, name: char) -> Option<(BufferId, Pos)> {
        self.others.iter().find_map(|(id, buffer)| Some((*id, buffer.mark(name).ok()?)))
    }

    /// Moves the cursor, and records that in the jump list.
    pub fn jump_to(&mut self, to: Pos) {
        self.buffer.marks.jump(self.buffer.cursor, to);
        self.set_cursor(self.current, to);
    }

    pub fn clear_jumps(&mut self) {
        self.buffer.marks.jumps = Default::default();
    }

    /// Keeps a position of the host's on its text, under a key of the host's choosing.
    pub fn pin(&mut self, id: BufferId, key: usize, pos: Pos) {
        if let Some(buffer) = self.buffer_mut(id) {
            buffer.marks.pins.insert(key, pos);
        }
    }

    pub fn unpin(&mut self, id: BufferId, keys: impl RangeBounds<usize>) {
        if let Some(buffer) = self.buffer_mut(id) {
            buffer.marks.pins.extract_if(keys, |_, _| true).for_each(drop);
        }
    }

    pub fn pinned(&self, id: BufferId, key: usize) -> Option<Pos> {
        let buffer = self.get(id)?;
        Some(buffer.text.clamp(*buffer.marks.pins.get(&key)?))
    }

    /// Stops the command in hand, which is run again once the host has seen to `need`.
    pub(super) fn need(&self, need: Need) -> Outcome {
        if self.buffer.partial && !self.provided { Err(Stop::Needs(need)) } else { Ok(()) }
    }

    /// Turns the stop of a command that has to be run again into what the host must do first.
    pub(super) fn postpone(&mut self, outcome: &Outcome) -> bool {
        self.provided = matches!(outcome, Err(Stop::Needs(_)));
        self.effects.push_back(match outcome {
            Err(Stop::NeedsClipboard(register)) => Effect::GetClipboard { register: *register },
            Err(Stop::Needs(need)) => Effect::Needs(need.clone()),
            _ => return false,
        });
        true
    }

    /// Asks for the lines that a command may read. A search asks for itself.
    pub(super) fn need_for(&self, builtin: &Builtin, call: &Call) -> Outcome {
        let count = self.complete(call.clone()).count;
        let reach = count.unwrap_or(1).saturating_mul(STRIDE).saturating_add(MARGIN);
        let line = self.buffer.cursor.line;
        let operating = self.pending.operator.is_some();
        self.need(match (builtin.kind, builtin.id) {
            (Kind::Operator(_), _) => return self.need_selection(),
            (_, id) if id.starts_with("search.") => return Ok(()),
            (_, "motion.first_line" | "motion.last_line" | "motion.match" | "motion.byte")
                if count.is_some() =>
            {
                Need::WHOLE
            }
            (_, "motion.first_line") if operating => Need::Lines(0..line),
            (_, "motion.first_line") => Need::Start,
            (_, "motion.last_line") if operating => Need::Lines(line..usize::MAX),
            (_, id) if operating && id.starts_with("mark.") => Need::WHOLE,
            (Kind::Motion(_) | Kind::Object(_), _) => {
                Need::Lines(line.saturating_sub(reach)..line.saturating_add(reach))
            }
            _ => return self.need_selection(),
        })
    }

    pub(super) fn need_selection(&self) -> Outcome {
        self.buffer.selection().map_or(Ok(()), |region| self.need(Need::Lines(region.lines())))
    }

    /// Where a command that failed in this buffer might still lead.
    pub(super) fn elsewhere(&self, call: &Call) -> Option<Elsewhere> {
        let name = call.char();
        let mark = |exact| name.is_ascii_uppercase().then_some(Elsewhere::Mark { name, exact });
        match &*call.id {
            _ if self.pending.operator.is_some() || self.buffer.visual.is_some() => None,
            "mark.go" | "mark.go_quietly" => mark(true),
            "mark.go_to_line" | "mark.go_to_line_quietly" => mark(false),
            "jump.older" => Some(Elsewhere::Jump { older: true }),
            "jump.newer" => Some(Elsewhere::Jump { older: false }),
            _ => None,
        }
    }
}

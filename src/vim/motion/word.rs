//! Moving by words. An empty line counts as a word, except for the ends of words.

use crate::vim::command::{Call, Outcome, require};
use crate::vim::walk::Direction::{Backward, Forward};
use crate::vim::walk::{Class, Walker};
use crate::vim::{Editor, Reach};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Small,
    /// A WORD: anything between blanks.
    Big,
}

/// Each move returns false if the text ran out, and then leaves the walker as far as it came.
impl Size {
    pub fn class(self, walker: &Walker) -> Class {
        match walker.char().map_or(Class::Blank, Class::of) {
            Class::Blank => Class::Blank,
            _ if self == Self::Big => Class::Word,
            class => class,
        }
    }

    pub fn on_gap(self, walker: &Walker) -> bool {
        self.class(walker) == Class::Blank
    }

    /// To the start of the next word, or with `within_line` no further than a line's end.
    pub fn to_next(self, walker: &mut Walker, within_line: bool) -> bool {
        let (class, line) = (self.class(walker), walker.pos.line);
        if !walker.forward() || (walker.at_line_end() && line == walker.text.last_line()) {
            return false;
        }
        let stopped = |w: &Walker| within_line && (w.at_line_end() || w.pos.line != line);
        walker.skip(Forward, |w| class != Class::Blank && self.class(w) == class);
        walker.skip(Forward, |w| self.on_gap(w) && !w.on_empty_line() && !stopped(w));
        true
    }

    /// To the end of a word. With `stay`, the end of one is far enough already; with
    /// `empty_lines`, so is an empty line.
    pub fn to_end(self, walker: &mut Walker, stay: bool, empty_lines: bool) -> bool {
        let class = self.class(walker);
        if !walker.forward() {
            return false;
        }
        if class == Class::Blank || !stay || self.class(walker) == class {
            let halts = |w: &Walker| empty_lines && w.on_empty_line();
            if !walker.skip(Forward, |w| self.on_gap(w) && !halts(w)) {
                return false;
            }
            if halts(walker) {
                return true;
            }
            let class = self.class(walker);
            walker.skip(Forward, |w| self.class(w) == class);
        }
        walker.back()
    }

    /// Back to the start of a word. With `stay`, the start of one is far enough already.
    pub fn to_start(self, walker: &mut Walker, stay: bool) -> bool {
        let class = self.class(walker);
        if !walker.back() {
            return false;
        }
        if class == Class::Blank || !stay || self.class(walker) == class {
            let reached = walker.skip(Backward, |w| self.on_gap(w) && !w.on_empty_line());
            let class = self.class(walker);
            if !reached
                || walker.on_empty_line()
                || !walker.skip(Backward, |w| self.class(w) == class)
            {
                return true;
            }
        }
        walker.forward()
    }

    /// Back to the end of the previous word, or with `within_line` to that of the line above.
    pub fn to_previous_end(self, walker: &mut Walker, within_line: bool) -> bool {
        let (class, line) = (self.class(walker), walker.pos.line);
        if !walker.back() {
            return false;
        }
        let stopped = |w: &Walker| within_line && w.pos.line != line;
        if walker.skip(Backward, |w| class != Class::Blank && self.class(w) == class) {
            walker.skip(Backward, |w| self.on_gap(w) && !w.on_empty_line() && !stopped(w));
        }
        true
    }
}

pub fn next(editor: &mut Editor, call: &Call, size: Size) -> Outcome<Reach> {
    let walker = editor.buffer.walker();
    // `cw` leaves the blanks after the word.
    if editor.pending.is_operator(&["operator.change"])
        && !walker.at_line_end()
        && !walker.on_blank()
    {
        return forward(editor, call, Reach::Inclusive, |w, nth| size.to_end(w, nth == 1, false));
    }
    let operating = editor.is_operating();
    forward(editor, call, Reach::Exclusive, |w, nth| {
        // A word that ran into the end of the text makes up for the rest of the count.
        let ran_out = nth > 1 && w.pos == w.text.end() && !w.on_empty_line();
        ran_out || size.to_next(w, operating && nth == call.times())
    })
}

pub fn next_end(editor: &mut Editor, call: &Call, size: Size) -> Outcome<Reach> {
    forward(editor, call, Reach::Inclusive, |walker, _| size.to_end(walker, false, false))
}

fn forward(
    editor: &mut Editor,
    call: &Call,
    reach: Reach,
    step: impl Fn(&mut Walker, usize) -> bool,
) -> Outcome<Reach> {
    let mut walker = editor.buffer.walker();
    let complete = (1..=call.times()).all(|nth| step(&mut walker, nth));
    let reach = match walker.pos {
        pos if pos > editor.buffer.cursor => editor.arrive_within_line(pos, reach)?,
        pos => editor.arrive(pos, reach)?,
    };
    require(complete || editor.is_operating()).map(|()| reach)
}

pub fn previous(editor: &mut Editor, call: &Call, size: Size) -> Outcome<Reach> {
    backward(editor, call, size, Reach::Exclusive, |walker| size.to_start(walker, false))
}

pub fn previous_end(editor: &mut Editor, call: &Call, size: Size) -> Outcome<Reach> {
    backward(editor, call, size, Reach::Inclusive, |walker| size.to_previous_end(walker, false))
}

fn backward(
    editor: &mut Editor,
    call: &Call,
    size: Size,
    reach: Reach,
    step: impl Fn(&mut Walker) -> bool,
) -> Outcome<Reach> {
    let mut walker = editor.buffer.walker();
    let moves = (0..call.times()).take_while(|_| step(&mut walker)).count();
    // Too large a count is forgiven, unless the start of the text is a stop in its own right.
    let mut next = walker.clone();
    next.forward();
    let ends_word = !size.on_gap(&walker) && size.class(&next) != size.class(&walker);
    let is_stop = walker.on_empty_line() || (reach == Reach::Inclusive && ends_word);
    let complete = moves == call.times() || (moves > 0 && !is_stop);
    editor.buffer.go(walker.pos);
    require(complete).map(|()| reach)
}

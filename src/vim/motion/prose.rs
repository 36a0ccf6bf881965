//! Moving by sentences, paragraphs and sections.

use crate::text::{Pos, Text};
use crate::vim::command::{Call, Outcome, require};
use crate::vim::walk::Direction::{self, Backward, Forward};
use crate::vim::walk::Walker;
use crate::vim::{Editor, Reach};

const STOPS: &str = ".!?";
/// What may stand between a sentence's stop and the blank after it.
const CLOSERS: &str = ")]\"'";

pub fn sentence(editor: &mut Editor, call: &Call, direction: Direction) -> Outcome<Reach> {
    let mut walker = editor.buffer.walker();
    for nth in 1..=call.times() {
        require(to_sentence(&mut walker, direction) || nth == call.times())?;
    }
    editor.arrive_within_line(walker.pos, Reach::Exclusive)
}

/// To the start of a sentence. False if the text ran out first.
pub fn to_sentence(walker: &mut Walker, direction: Direction) -> bool {
    loop {
        let from = walker.pos;
        let found = to_boundary(walker, direction);
        while found && walker.on_blank() && walker.hop(Forward) {}
        if walker.pos != from {
            return found;
        }
        if !walker.hop(direction) {
            return false;
        }
    }
}

fn to_boundary(walker: &mut Walker, direction: Direction) -> bool {
    if walker.at_line_end() {
        while walker.hop(direction) && walker.at_line_end() {}
        if direction == Forward {
            return true;
        }
    } else if direction == Backward {
        walker.hop(Backward);
    }
    leave_ending(walker, direction);
    let first_line = walker.pos.line;
    while !walker.at_line_end() {
        if let Some(after) = after_ending(walker) {
            *walker = after;
            return true;
        }
        if !walker.hop(direction) {
            return false;
        }
    }
    if direction == Backward && walker.pos.line != first_line {
        walker.go(Pos::new(walker.pos.line + 1, 0));
    }
    true
}

/// Backs out of the blanks and the punctuation that end a sentence.
fn leave_ending(walker: &mut Walker, direction: Direction) {
    let mut passed_stop = false;
    while !passed_stop && (walker.on_blank() || walker.is_on(STOPS) || walker.is_on(CLOSERS)) {
        let mut before = walker.clone();
        let blocked = !before.hop(Backward) || (before.on_empty_line() && direction == Forward);
        let ends_nothing = walker.is_on(CLOSERS) && !before.is_on(STOPS) && !before.is_on(CLOSERS);
        if blocked || ends_nothing {
            return;
        }
        passed_stop = walker.is_on(STOPS);
        *walker = before;
    }
}

/// The position after the sentence's ending, if one starts here.
fn after_ending<'t>(walker: &Walker<'t>) -> Option<Walker<'t>> {
    let mut after = walker.is_on(STOPS).then(|| walker.clone())?;
    after.forward();
    after.skip(Forward, |w| w.is_on(CLOSERS));
    if after.at_line_end() {
        after.forward();
        return Some(after);
    }
    after.on_blank().then_some(after)
}

pub fn paragraph(editor: &mut Editor, call: &Call, direction: Direction) -> Outcome<Reach> {
    let buffer = &editor.buffer;
    let line =
        nth_boundary(&buffer.text, buffer.cursor.line, direction, call.times(), str::is_empty)?;
    arrive_at_boundary(editor, line, direction)
}

pub fn section(
    editor: &mut Editor,
    call: &Call,
    direction: Direction,
    brace: char,
) -> Outcome<Reach> {
    let (text, from) = (&editor.buffer.text, editor.buffer.cursor.line);
    // An operator going forward also stops below a closing brace.
    let either = editor.is_operating() && direction == Forward && brace == '{';
    let bounds = |line: &str| line.starts_with(brace) || (either && line.starts_with('}'));
    let mut line = nth_boundary(text, from, direction, call.times(), bounds)?;
    if either && text.line(line).starts_with('}') {
        line = text.last_line().min(line + 1);
    }
    match editor.is_operating() {
        false => editor.arrive(editor.buffer.first_non_blank(line), Reach::Exclusive),
        true if brace == '}' => editor.arrive(Pos::new(line, 0), Reach::Exclusive),
        true => arrive_at_boundary(editor, line, direction),
    }
}

fn arrive_at_boundary(editor: &mut Editor, line: usize, direction: Direction) -> Outcome<Reach> {
    let text = &editor.buffer.text;
    if direction == Forward && line == text.last_line() && text.end().col > 0 {
        return editor.arrive(text.previous(text.end()), Reach::Inclusive);
    }
    editor.arrive(Pos::new(line, 0), Reach::Exclusive)
}

/// The `count`th line that `bounds` picks, where a run of empty lines counts once. The edge of the
/// text will do for the last.
fn nth_boundary(
    text: &Text,
    mut line: usize,
    direction: Direction,
    count: usize,
    bounds: impl Fn(&str) -> bool,
) -> Outcome<usize> {
    for nth in 1..=count {
        let mut passed_text = false;
        loop {
            passed_text |= !text.line(line).is_empty();
            let Some(next) = direction.next_line(text, line) else {
                return require(nth == count).map(|()| line);
            };
            line = next;
            let reached = text.line(line);
            if bounds(&reached) && (passed_text || !reached.is_empty()) {
                break;
            }
        }
    }
    Ok(line)
}

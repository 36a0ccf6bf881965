//! Sentences and paragraphs. Both see text as pieces and gaps in turn: an inner object counts
//! each of them, and an outer one counts a piece together with a gap.

use super::Cover::{self, Around, Inner};
use crate::text::{Pos, Text};
use crate::vim::command::{Call, Outcome, Span, Stop, require};
use crate::vim::motion::prose::to_sentence;
use crate::vim::walk::Direction::{self, Backward, Forward};
use crate::vim::walk::{Walker, is_blank_line};
use crate::vim::{Editor, Reach, Shape};

pub fn sentence(editor: &mut Editor, call: &Call, cover: Cover) -> Outcome<Span> {
    let here = editor.buffer.walker();
    // No text has more sentences than bytes.
    let pieces = call.times().min(here.text.size() + 2) * if cover == Around { 2 } else { 1 };
    let through = |from, to| Ok(Span { from, to, reach: Reach::Inclusive });
    let by_lines = editor.buffer.visual.is_some_and(|visual| visual.shape == Shape::Line);
    let reach = if by_lines { Reach::Linewise } else { Reach::Inclusive };
    let extended = |from, to| Ok(Span { from, to, reach });
    match editor.anchor_to_extend() {
        Some(anchor) if here.pos < anchor => {
            return extended(anchor, extend_back(&here, pieces, cover));
        }
        Some(anchor) => return extended(anchor, extend(&here, pieces)),
        None => {}
    }
    let (mut start, mut end) = (here.clone(), here.clone());
    to_sentence(&mut end, Forward);
    let in_gap = only_blanks(&here, end.pos);
    if in_gap {
        to_gap_start(&mut start);
    } else {
        to_sentence(&mut end, Backward);
        start = end.clone();
    }
    match pieces - usize::from(in_gap && cover == Inner) {
        0 => _ = end.hop(Backward),
        pieces => over_pieces(&mut end, pieces, true),
    }
    if cover == Around && in_gap {
        to_gap_start(&mut end);
        if end.on_blank() {
            end.hop(Backward);
        }
    } else if cover == Around && !end.on_blank() {
        to_gap_start(&mut start);
    }
    let from = start.pos;
    match editor.buffer.visual {
        None if end.hop(Forward) => Ok(Span { from, to: end.pos, reach: Reach::Exclusive }),
        None => through(from, end.pos),
        // One character is selected already, so go on to the next piece.
        Some(visual) if from == end.pos => {
            over_pieces(&mut end, pieces, false);
            extended(visual.anchor, end.pos)
        }
        Some(_) => {
            let to = end.pos;
            editor.select_characters();
            through(from, to)
        }
    }
}

/// Whether blanks alone lie from `from` up to `to`.
fn only_blanks(from: &Walker, to: Pos) -> bool {
    let mut walker = from.clone();
    while walker.pos < to && walker.on_blank() && walker.hop(Forward) {}
    walker.pos == to
}

fn to_gap_start(walker: &mut Walker) {
    while walker.hop(Backward) {
        if !walker.on_blank() {
            walker.hop(Forward);
            return;
        }
    }
}

/// To the last character of some sentences and gaps.
fn over_pieces(walker: &mut Walker, pieces: usize, mut in_sentence: bool) {
    for nth in 1..=pieces {
        to_sentence(walker, Forward);
        if in_sentence {
            to_gap_start(walker);
        }
        if in_sentence || nth == pieces {
            walker.hop(Backward);
        }
        in_sentence = !in_sentence;
    }
}

fn extend(here: &Walker, pieces: usize) -> Pos {
    let (mut next, mut walker) = (here.clone(), here.clone());
    next.hop(Forward);
    to_sentence(&mut walker, Forward);
    let mut in_sentence = true;
    if next.pos != walker.pos {
        in_sentence = next.pos < walker.pos && !only_blanks(&next, walker.pos);
        if in_sentence {
            to_sentence(&mut walker, Backward);
        } else {
            walker = here.clone();
        }
    }
    over_pieces(&mut walker, pieces, in_sentence);
    walker.pos
}

fn extend_back(here: &Walker, pieces: usize, cover: Cover) -> Pos {
    let (mut before, mut walker) = (here.clone(), here.clone());
    before.hop(Backward);
    to_sentence(&mut walker, Forward);
    let mut at_start = only_blanks(&before, walker.pos);
    if !at_start {
        to_sentence(&mut walker, Backward);
        at_start = walker.pos == here.pos;
        if !at_start {
            to_sentence(&mut walker, Forward);
        }
    }
    for _ in 0..pieces {
        if at_start {
            to_gap_start(&mut walker);
        }
        if !at_start || (cover == Inner && !walker.on_blank()) {
            to_sentence(&mut walker, Backward);
        }
        at_start = !at_start;
    }
    walker.pos
}

pub fn paragraph(editor: &mut Editor, call: &Call, cover: Cover) -> Outcome<Span> {
    let (text, line, visual) =
        (&editor.buffer.text, editor.buffer.cursor.line, editor.buffer.visual);
    if visual.is_none_or(|visual| visual.anchor.line == line) {
        let (first, last) = paragraph_lines(text, line, call.times(), cover)?;
        let stuck =
            first == line && last == line && visual.is_some_and(|it| it.shape == Shape::Line);
        if !stuck {
            let anchor = visual.map(|visual| visual.anchor).filter(|anchor| anchor.line == first);
            let from = anchor.unwrap_or(Pos::new(first, 0));
            return Ok(Span { from, to: Pos::new(last, 0), reach: Reach::Linewise });
        }
    }
    let visual = visual.ok_or(Stop::Failed)?;
    let direction = if line < visual.anchor.line { Backward } else { Forward };
    let mut edge = line;
    let complete = (0..call.times()).all(|_| {
        let next = next_run(text, edge, direction);
        let second = next.filter(|_| cover == Around).and_then(|it| next_run(text, it, direction));
        edge = second.or(next).unwrap_or(edge);
        next.is_some()
    });
    editor.buffer.go(Pos::new(edge, 0));
    require(complete)?;
    let reach = if visual.shape == Shape::Line { Reach::Linewise } else { Reach::Inclusive };
    Ok(Span { from: visual.anchor, to: Pos::new(edge, 0), reach })
}

fn paragraph_lines(
    text: &Text,
    line: usize,
    count: usize,
    cover: Cover,
) -> Outcome<(usize, usize)> {
    let (mut first, mut last) = (run_edge(text, line, Backward), run_edge(text, line, Forward));
    let runs = if cover == Around { count * 2 } else { count };
    for nth in 2..=runs {
        match next_run(text, last, Forward) {
            Some(next) => last = next,
            // With no gap after the last paragraph, `ap` takes the one before the first.
            None if cover == Around && nth == runs && !is_blank_line(&text.line(line)) => {
                first = next_run(text, first, Backward).unwrap_or(first);
            }
            None => return Err(Stop::Failed),
        }
    }
    Ok((first, last))
}

/// The far edge of the run of blank lines, or of other lines, that holds `line`.
fn run_edge(text: &Text, line: usize, direction: Direction) -> usize {
    let blank = |line| is_blank_line(&text.line(line));
    let kind = blank(line);
    direction
        .lines_from(text, line)
        .take_while(|other| blank(*other) == kind)
        .last()
        .unwrap_or(line)
}

/// The far edge of the run that holds the line next to `line`.
fn next_run(text: &Text, line: usize, direction: Direction) -> Option<usize> {
    direction.next_line(text, line).map(|next| run_edge(text, next, direction))
}

//! Text between brackets: the pair around the cursor, or else the next one.

use super::Cover::{self, Around};
use crate::text::{Pos, Text};
use crate::vim::command::{Call, Outcome, Span, Stop, require};
use crate::vim::motion::bracket::{Pair, Scan};
use crate::vim::walk::Direction::{Backward, Forward};
use crate::vim::walk::Walker;
use crate::vim::{Editor, Reach};

pub fn select(editor: &mut Editor, call: &Call, pair: Pair, cover: Cover) -> Outcome<Span> {
    let span = span(editor, call.times(), pair, cover)?;
    editor.select_characters();
    Ok(span)
}

fn span(editor: &Editor, count: usize, pair: Pair, cover: Cover) -> Outcome<Span> {
    let (text, cursor) = (&editor.buffer.text, editor.buffer.cursor);
    let anchor = editor.anchor_to_extend();
    let (first, last) = anchor.map_or((cursor, cursor), |it| (it.min(cursor), it.max(cursor)));
    let mut inside = Walker::new(text, first);
    if anchor.is_none() {
        inside.skip(Forward, |walker| pair.open == b'{' && walker.in_indent());
        if inside.char() == Some(char::from(pair.open)) {
            inside.forward();
        }
    }
    let mut open = opening(text, inside.pos, pair, count).ok_or(Stop::Failed)?;
    loop {
        let close = pair.outward(Forward).run(text, open).ok_or(Stop::Failed)?;
        if cover == Around {
            return Ok(Span {
                from: text.clamp(open),
                to: text.clamp(close),
                reach: Reach::Inclusive,
            });
        }
        let (from, mut end, to_line_end) = interior(text, open, close);
        if editor.buffer.visual.is_none() {
            return Ok(match end.pos {
                _ if to_line_end => {
                    end.hop(Forward);
                    Span { from, to: end.pos, reach: Reach::Exclusive }
                }
                to if from <= to => Span { from, to, reach: Reach::Inclusive },
                _ => Span { from, to: from, reach: Reach::Exclusive },
            });
        }
        require(from != close)?;
        if from < first || last < end.pos || from == end.pos {
            end.along_line(usize::from(to_line_end));
            return Ok(Span { from, to: end.pos, reach: Reach::Inclusive });
        }
        // All of this is selected already, so take the next pair out.
        let mut before = Walker::new(text, first);
        before.hop(Backward);
        open = pair.outward(Backward).run(text, before.pos.min(open)).ok_or(Stop::Failed)?;
    }
}

fn opening(text: &Text, from: Pos, pair: Pair, count: usize) -> Option<Pos> {
    let outward = Scan { minds_quotes: false, ..pair.outward(Backward) };
    let scan = match outward.run(text, from) {
        Some(_) => outward,
        None => Scan { direction: Forward, ..outward },
    };
    (0..count).try_fold(from, |pos, _| scan.run(text, pos))
}

/// The first and the last character between two brackets, and whether the closing one starts its
/// line, whose indent is then left out.
fn interior(text: &Text, open: Pos, close: Pos) -> (Pos, Walker<'_>, bool) {
    let (mut start, mut end) = (Walker::new(text, open), Walker::new(text, close));
    start.hop(Forward);
    let mut to_line_end = close.col == 0;
    end.hop(Backward);
    while end.in_indent() {
        to_line_end = true;
        if !end.hop(Backward) {
            break;
        }
    }
    (start.pos, end, to_line_end)
}

//! Matching brackets. As in Vim, those in strings and character literals do not count, and one
//! after a backslash only matches another such.

use crate::text::{Pos, Text};
use crate::vim::command::{Call, Outcome, Stop, require};
use crate::vim::walk::Direction::{self, Backward, Forward};
use crate::vim::{Editor, Reach};

#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub open: u8,
    pub close: u8,
}

pub const PARENS: Pair = Pair { open: b'(', close: b')' };
pub const BRACKETS: Pair = Pair { open: b'[', close: b']' };
pub const BRACES: Pair = Pair { open: b'{', close: b'}' };
pub const ANGLES: Pair = Pair { open: b'<', close: b'>' };

/// A scan for the first `target` that no `nested` before it accounts for.
#[derive(Clone, Copy)]
pub struct Scan {
    pub target: u8,
    pub nested: u8,
    pub direction: Direction,
    pub minds_quotes: bool,
    pub escaped: bool,
}

impl Pair {
    /// The scan for the bracket that encloses a position on the given side.
    pub fn outward(self, direction: Direction) -> Scan {
        let (target, nested) = match direction {
            Forward => (self.close, self.open),
            Backward => (self.open, self.close),
        };
        Scan { target, nested, direction, minds_quotes: true, escaped: false }
    }
}

impl Scan {
    /// Starts next to `from`.
    pub fn run(self, text: &Text, from: Pos) -> Option<Pos> {
        let mut depth = 0;
        for number in self.direction.lines_from(text, from.line) {
            let line = text.line(number);
            let start = (number == from.line).then_some(from.col);
            for col in self.code_in(line.as_bytes(), start) {
                match line.as_bytes()[col] {
                    byte if byte != self.target && byte != self.nested => {}
                    _ if is_escaped(line.as_bytes(), col) != self.escaped => {}
                    byte if byte == self.nested => depth += 1,
                    _ if depth == 0 => return Some(Pos::new(number, col)),
                    _ => depth -= 1,
                }
            }
        }
        None
    }

    /// The bytes of a line that lie outside quotes, in the order of the scan, from beside `start`.
    /// Quotes count only on a line where they pair up.
    fn code_in(self, line: &[u8], start: Option<usize>) -> impl Iterator<Item = usize> {
        let is_quote = move |col: usize| line[col] == b'"' && !is_escaped(line, col);
        let in_literal = |col: usize| col > 0 && line[col - 1..].starts_with(b"'\"'");
        let quotes = (0..line.len()).filter(|col| is_quote(*col) && !in_literal(*col));
        let paired = self.minds_quotes && quotes.count() % 2 == 0;
        let beside = move |col: usize, by: usize| match self.direction {
            Forward => Some(col + by).filter(|col| *col < line.len()),
            Backward => col.checked_sub(by),
        };
        let mut next = match (start, self.direction) {
            (Some(col), _) => beside(col.min(line.len()), 1),
            (None, Forward) => beside(0, 0),
            (None, Backward) => beside(line.len(), 1),
        };
        let mut quoted = false;
        std::iter::from_fn(move || {
            loop {
                let col = next?;
                let is = |by, byte| beside(col, by).is_some_and(|col| line[col] == byte);
                let backslash = if self.direction == Forward { 1 } else { 2 };
                let literal = match line[col] {
                    b'\'' if self.minds_quotes && is(backslash, b'\\') && is(3, b'\'') => 3,
                    b'\'' if self.minds_quotes && is(2, b'\'') => 2,
                    _ => 0,
                };
                next = beside(col, literal + 1);
                quoted ^= paired && is_quote(col);
                if !quoted {
                    return Some(col);
                }
            }
        })
    }
}

pub fn is_escaped(line: &[u8], col: usize) -> bool {
    line[..col].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

pub fn matching(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let (text, cursor, line) = (&editor.buffer.text, editor.buffer.cursor, editor.buffer.line());
    if let Some(percent) = call.count {
        require(percent <= 100)?;
        return super::to_line(editor, (percent * text.line_count()).div_ceil(100));
    }
    let from = cursor.col.min(line.len().saturating_sub(1));
    if let Some(end) = other_end_of_comment(text, Pos { col: from, ..cursor }) {
        return editor.arrive(text.clamp(end?), Reach::Inclusive);
    }
    let scan_at = |col: usize| {
        let byte = line.as_bytes()[col];
        let pair = [PARENS, BRACKETS, BRACES]
            .into_iter()
            .find(|it| [it.open, it.close].contains(&byte))?;
        let scan = pair.outward(if byte == pair.open { Forward } else { Backward });
        Some((col, Scan { escaped: is_escaped(line.as_bytes(), col), ..scan }))
    };
    let (col, scan) = (from..line.len()).find_map(scan_at).ok_or(Stop::Failed)?;
    let found = scan.run(text, Pos { col, ..cursor }).ok_or(Stop::Failed)?;
    editor.arrive(text.clamp(found), Reach::Inclusive)
}

/// If `pos` is on a `/*` or a `*/`: where the comment's other end is.
fn other_end_of_comment(text: &Text, pos: Pos) -> Option<Outcome<Pos>> {
    let line = text.line(pos.line);
    let pair_at = |col: usize| Some((col, line.get(col..col + 2)?));
    let mut pairs =
        [Some(pos.col), pos.col.checked_sub(1)].into_iter().flatten().filter_map(pair_at);
    let (col, pair) = pairs.find(|(_, pair)| ["/*", "*/"].contains(pair))?;
    let offset = if pair == "/*" {
        let from = Pos { col: col + 2, ..pos };
        text.slice(from..text.end()).find("*/").map(|at| text.offset(from) + at + 1)
    } else {
        let before = text.slice(Pos::default()..Pos { col, ..pos });
        let after_previous = before.rfind("*/").map_or(0, |at| at + 2);
        before[after_previous..].find("/*").map(|at| after_previous + at)
    };
    Some(offset.map(|offset| text.pos_at(offset)).ok_or(Stop::Failed))
}

pub fn enclosing(
    editor: &mut Editor,
    call: &Call,
    pair: Pair,
    direction: Direction,
) -> Outcome<Reach> {
    let text = &editor.buffer.text;
    let outward = |pos: &Pos| pair.outward(direction).run(text, *pos);
    let brackets = std::iter::successors(outward(&editor.buffer.cursor), outward);
    let found = brackets.take(call.times()).last().ok_or(Stop::Failed)?;
    editor.arrive(text.clamp(found), Reach::Exclusive)
}

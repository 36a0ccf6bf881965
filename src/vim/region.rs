//! The three shapes of text that a selection or an operator can cover.

use std::ops::Range;
use std::sync::Arc;

use super::Register;
use crate::text::{Pos, Text, grapheme};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Char,
    Line,
    Block,
}

/// No range includes its end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Region {
    Chars(Range<Pos>),
    Lines(Range<usize>),
    Block(Block),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    pub lines: Range<usize>,
    pub columns: Range<usize>,
    /// Made with `$`: each line is covered to its own end.
    pub ragged: bool,
}

/// How a block's edges fall on one line. An edge may split a tab or a wide character.
pub struct Cut {
    /// Every character that the block touches.
    pub touched: Range<usize>,
    /// The characters that lie wholly within it.
    pub whole: Range<usize>,
    /// Columns of split characters that lie outside the block, to its left and to its right.
    pub outside: (usize, usize),
    /// Columns of split characters that lie inside the block, at its left and at its right.
    pub inside: (usize, usize),
    /// How many columns the line falls short of the left edge.
    pub short: usize,
}

impl Block {
    pub(super) fn cut(&self, line: &str) -> Cut {
        let Range { start: left, end: right } = self.columns;
        let first = grapheme::at_column(line, left);
        let last = grapheme::at_column(line, right.saturating_sub(1).max(left));
        let touched = first.bytes.start..last.bytes.end;
        let (mut whole, mut outside, mut inside) = (touched.clone(), (0, 0), (0, 0));
        if !first.bytes.is_empty() && first.columns.start < left {
            outside.0 = left - first.columns.start;
            inside.0 = first.columns.end.min(right) - left;
            whole.start = first.bytes.end;
        }
        if !last.bytes.is_empty() && last.columns.end > right {
            outside.1 = last.columns.end - right;
            if last.bytes.start >= whole.start {
                inside.1 = right - last.columns.start;
                whole.end = last.bytes.start;
            }
        }
        let short = if first.bytes.is_empty() { left - first.columns.start } else { 0 };
        Cut { touched, whole, outside, inside, short }
    }
}

pub fn spaces(count: usize) -> String {
    " ".repeat(count)
}

impl Region {
    /// The lines that the region touches.
    pub fn lines(&self) -> Range<usize> {
        match self {
            Self::Chars(range) => range.start.line..range.end.line + 1,
            Self::Lines(lines) | Self::Block(Block { lines, .. }) => lines.clone(),
        }
    }

    /// The bytes of line `number` that the region covers, if it reaches that line.
    pub fn on_line(&self, number: usize, line: &str) -> Option<Range<usize>> {
        self.lines().contains(&number).then_some(())?;
        match self {
            Self::Chars(Range { start, end }) => {
                let edge =
                    |pos: &Pos, or| if pos.line == number { pos.col.min(line.len()) } else { or };
                let reached = *end != Pos::new(number, 0) || start == end;
                reached.then(|| edge(start, 0)..edge(end, line.len()))
            }
            Self::Lines(_) => Some(0..line.len()),
            Self::Block(block) => Some(block.cut(line).touched),
        }
    }

    /// What yanking the region gives.
    pub fn contents(&self, text: &Text) -> Register {
        match self {
            Self::Chars(range) => Register::chars(text.slice(range.clone())),
            Self::Lines(lines) => {
                let last = text.line_end(lines.end.saturating_sub(1));
                Register::lines(text.slice(Pos::new(lines.start, 0)..last) + "\n")
            }
            Self::Block(block) => {
                let row = |line: Arc<str>| match block.cut(&line) {
                    Cut { short: 1.., .. } => spaces(block.columns.len()),
                    Cut { whole, inside, .. } => {
                        spaces(inside.0) + &line[whole] + &spaces(inside.1)
                    }
                };
                let rows: Vec<_> = text.lines(block.lines.clone()).map(row).collect();
                let width = (block.columns.len() - usize::from(block.ragged)).max(1);
                Register { text: rows.join("\n"), shape: Shape::Block, width }
            }
        }
    }
}

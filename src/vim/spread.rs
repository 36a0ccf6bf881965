//! Copies what is typed on the first line of a block to its other lines.
//!
//! As in Vim, that text is not what the keys typed, but what the first line has gained.

use std::sync::Arc;

use super::walk::indent_of;
use super::{Block, Buffer, Region};
use crate::text::{Pos, grapheme};

pub struct Spread {
    block: Block,
    side: Side,
    /// Where typing began, and what that line was.
    pub origin: (Pos, Arc<str>),
    /// Where the latest stretch of typing began.
    pub latest: Pos,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
    /// The left, of a block that has been deleted.
    Changed,
}

impl Spread {
    pub fn over(region: Region, side: Side) -> Option<Self> {
        let Region::Block(block) = region else { return None };
        Some(Self { block, side, origin: Default::default(), latest: Pos::default() })
    }

    /// Returns where the cursor should end up, if not where Insert mode left it.
    pub fn apply(mut self, buffer: &mut Buffer) -> Option<Pos> {
        let first = self.origin.0.line;
        if self.side != Side::Changed && buffer.cursor.line != first {
            return None;
        }
        let line = buffer.text.line(first.min(buffer.text.last_line()));
        self.follow_move(&line);
        let (text, Self { block, side, latest, .. }) = (self.gain(&line)?, &self);
        for number in first + 1..block.lines.end.min(buffer.text.line_count()) {
            let end = match side {
                Side::Right if block.ragged => buffer.insert(buffer.text.line_end(number), text),
                Side::Right => buffer.insert_at_column(number, block.columns.end, text),
                _ if grapheme::width(&buffer.text.line(number)) < block.columns.start => continue,
                _ => buffer.insert_at_column(number, block.columns.start, text),
            };
            buffer.marks.changed_at(Pos::new(first + 1, 0));
            if number + 1 == block.lines.end {
                buffer.marks.set(']', end);
            }
        }
        let corner = buffer.at_column(first, block.columns.start, false);
        let cursor = if latest.line == first { corner.min(*latest) } else { corner };
        (*side != Side::Changed).then_some(cursor)
    }

    /// Typing to the right of where `I` began, or to the left of `A`'s block, moves the block there.
    fn follow_move(&mut self, line: &str) {
        let ((start, old), latest) = (&self.origin, self.latest);
        let corner = grapheme::at_column(old, self.block.columns.start).bytes.start;
        let moved = match self.side {
            Side::Left => latest.col > start.col,
            Side::Right => latest.col <= corner,
            Side::Changed => false,
        };
        let same_indent = indent_of(line).len() <= indent_of(old).len();
        if moved && same_indent && latest.line == start.line && !self.block.ragged {
            self.block.columns = grapheme::at_byte(line, latest.col).columns;
            (self.side, self.origin.0) = (Side::Left, latest);
        }
    }

    /// What lies between the block's edge and the text that followed it.
    fn gain<'l>(&self, line: &'l str) -> Option<&'l str> {
        let (start, old) = &self.origin;
        let (old_indent, indent) = (indent_of(old).len(), indent_of(line).len());
        let at_column = |column| grapheme::at_column(line, column).bytes.start;
        let from = match self.side {
            // An indent that has changed before the block is no part of it.
            side if old_indent < start.col && (indent > old_indent || side == Side::Changed) => {
                start.col - old_indent + indent
            }
            Side::Left => at_column(self.block.columns.start),
            Side::Right => at_column(grapheme::at_byte(old, start.col).columns.start),
            Side::Changed => start.col,
        };
        let to = line.len().checked_sub(old.len().checked_sub(start.col)?)?;
        line.get(from..to).filter(|text| !text.is_empty())
    }
}

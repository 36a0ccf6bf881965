//! The transcript as numbered lines: for the Vim buffer that mirrors it, and for motions.

use std::ops::Range;

use super::Transcript;
use super::block::{Block, Fold, Position};

/// A place by line number, from zero, and byte. It holds only until the transcript changes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub line: usize,
    pub byte: usize,
}

/// Replaces lines of the mirror. No line holds a line feed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Splice {
    pub lines: Range<usize>,
    pub with: Vec<String>,
}

impl Transcript {
    /// Zero for an empty transcript.
    pub fn line_count(&self) -> usize {
        self.blocks.last().map_or(0, Block::end)
    }

    /// The edits, to be made in order, that bring a mirror up to date. The mirror starts with no
    /// lines. Changes do not pile up in between, so call this only when the mirror is needed.
    pub fn take_splices(&mut self) -> Vec<Splice> {
        let mut splices: Vec<Splice> = Vec::new();
        let from = std::mem::replace(&mut self.unmirrored, self.blocks.len());
        for block in &mut self.blocks[from..] {
            let length = block.len();
            let lines = block.first + block.unchanged..block.first + block.mirrored;
            let with = (block.unchanged..length).map(|line| block.shown.text(line).to_owned());
            match splices.last_mut() {
                _ if lines.is_empty() && with.len() == 0 => {}
                Some(last) if last.lines.start + last.with.len() == lines.start => {
                    last.lines.end += lines.len();
                    last.with.extend(with);
                }
                _ => splices.push(Splice { lines, with: with.collect() }),
            }
            (block.mirrored, block.unchanged) = (length, length);
        }
        splices
    }

    /// `None` past the last line.
    pub fn position(&self, Point { line, byte }: Point) -> Option<Position> {
        let block = &self.blocks[self.block_at(line)?];
        Some(Position { block: block.id, line: line - block.first, byte })
    }

    /// Where a position is now. If its line is gone, as into a fold, that is the start of the
    /// nearest line before.
    pub fn point(&self, position: Position) -> Point {
        self.exact_point(position).unwrap_or_else(|line| Point { line, byte: 0 })
    }

    /// The point, or else the nearest line before.
    pub(super) fn exact_point(&self, position: Position) -> Result<Point, usize> {
        let block = &self.blocks[self.block_index(position.block).map_err(|_| 0_usize)?];
        if position.line >= block.len() {
            return Err(block.end().saturating_sub(1));
        }
        let byte = block.shown.text(position.line).floor_char_boundary(position.byte);
        Ok(Point { line: block.first + position.line, byte })
    }

    /// Where a position is, once the fold that hides it is open. If its part is gone, that is
    /// the start of what follows. With a `word`, it is where that first stands in the message.
    pub fn uncover(&mut self, position: Position, word: Option<&str>) -> Point {
        let position =
            word.and_then(|word| self.find_in(position.message(), word)).unwrap_or(position);
        let index = self.block_index(position.block).unwrap_or_else(|next| next);
        if position.line > 0 && self.exact_point(position).is_err() && index < self.blocks.len() {
            self.fold_block(index, Fold::Open);
            self.settle();
        }
        let first = self.blocks.get(index).map_or(usize::MAX, |block| block.first);
        let line = first.min(self.line_count().saturating_sub(1));
        self.exact_point(position).unwrap_or(Point { line, byte: 0 })
    }

    /// The index of the block that holds a line.
    pub(super) fn block_at(&self, line: usize) -> Option<usize> {
        let after = self.blocks.partition_point(|block| block.first <= line);
        after.checked_sub(1).filter(|_| line < self.line_count())
    }
}

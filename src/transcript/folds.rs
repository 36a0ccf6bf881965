//! Opening and closing folds, also on behalf of a search.
//!
//! What a closed fold hides is not among the transcript's lines, so a search that should find it
//! has the fold opened first.

use std::ops::Range;

use regex::RegexBuilder;

use super::block::{Fold, Position, Presented, Slot};
use super::{Point, Transcript, present};
use crate::protocol::{MessageId, PageAt, PartId};

/// A search that is about to run.
pub struct Seek<'p> {
    pub from: Point,
    pub forward: bool,
    pub wraps: bool,
    /// How many matches it passes, with the one that it stops at.
    pub count: usize,
    pub matches: &'p dyn Fn(&str) -> Vec<Range<usize>>,
}

impl Transcript {
    /// The state of the fold that a line is in, if it is in one.
    fn fold_at(&self, line: usize) -> Option<Fold> {
        self.blocks[self.block_at(line)?].shown.fold
    }

    pub fn is_fold_header(&self, line: usize) -> bool {
        let block = self.block_at(line).map(|index| &self.blocks[index]);
        block.is_some_and(|block| block.first == line && block.shown.fold.is_some())
    }

    /// Opens or closes the fold that a line is in, and returns the line of its header.
    pub fn set_fold(&mut self, line: usize, fold: Fold) -> Option<usize> {
        let index = self.block_at(line)?;
        self.fold_block(index, fold)?;
        self.settle();
        Some(self.blocks[index].first)
    }

    pub fn toggle_fold(&mut self, line: usize) -> Option<usize> {
        match self.fold_at(line)? {
            Fold::Open => self.set_fold(line, Fold::Closed),
            Fold::Closed => self.set_fold(line, Fold::Open),
        }
    }

    /// Also those of the messages that have yet to be loaded.
    pub fn set_all_folds(&mut self, fold: Fold) {
        self.all_folds = Some(fold);
        for index in 0..self.blocks.len() {
            self.fold_block(index, fold);
        }
        self.settle();
    }

    /// Opens the folds that hide a match on the search's way. If that way leads through messages
    /// that are not loaded, it opens none and gives the next page to load.
    pub fn open_for(&mut self, seek: &Seek) -> Option<PageAt> {
        let (start, blocks) = (self.block_at(seek.from.line)?, self.blocks.len());
        let mut left = seek.count;
        let mut hiding = Vec::new();
        // The block that it starts in comes again at the end, for what lies behind the cursor.
        for step in 0..=blocks {
            let index = (if seek.forward { start + step } else { start + blocks - step }) % blocks;
            let edge = if seek.forward { index } else { (index + 1) % blocks };
            if step > 0 {
                let wrapping = edge == 0 && !seek.wraps;
                let hole = self.holes.iter().find(|hole| self.block_after(hole) == edge);
                match (hole, seek.forward) {
                    (Some(hole), false) => return Some(PageAt::Before(hole.end)),
                    _ if wrapping => break,
                    (Some(hole), true) => return Some(PageAt::From(hole.start)),
                    (None, _) => {}
                }
            }
            let block = &self.blocks[index];
            let from =
                (step == 0).then(|| Point { line: seek.from.line - block.first, ..seek.from });
            let shown = seek.count_in(&block.shown, from);
            let all = self.unfolded(index).map_or(shown, |open| seek.count_in(&open, from));
            hiding.extend((all > shown).then_some(index));
            left = left.saturating_sub(all.max(shown));
            if left == 0 {
                break;
            }
        }
        for index in hiding {
            self.fold_block(index, Fold::Open);
        }
        self.settle();
        None
    }

    /// The first place in a message, folded or not, at which a word stands in any case.
    pub(super) fn find_in(&mut self, message: MessageId, word: &str) -> Option<Position> {
        let word = RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok()?;
        let find = |shown: &Presented| {
            (0..shown.len()).find_map(|line| Some((line, word.find(shown.text(line))?.start())))
        };
        let first = self.blocks.partition_point(|block| block.id.message < message);
        let mut own =
            (first..self.blocks.len()).take_while(|&at| self.blocks[at].id.message == message);
        let index = own.find(|&at| {
            let shown = &self.blocks[at].shown;
            self.blocks[at].id.part.is_some()
                && find(self.unfolded(at).as_ref().unwrap_or(shown)).is_some()
        })?;
        if find(&self.blocks[index].shown).is_none() {
            self.fold_block(index, Fold::Open);
            self.settle();
        }
        let (line, byte) = find(&self.blocks[index].shown)?;
        Some(Position { block: self.blocks[index].id, line, byte })
    }

    /// What a block would show if it were opened, unless it shows that already.
    fn unfolded(&self, index: usize) -> Option<Presented> {
        let block = &self.blocks[index];
        let folds = block.id.slot == Slot::Content && block.shown.fold == Some(Fold::Closed);
        let (role, part) = self.part_of(block).filter(|_| folds)?;
        Some(present::part(role, part, false, Some(Fold::Open)))
    }

    pub(super) fn fold_block(&mut self, index: usize, fold: Fold) -> Option<()> {
        let block = &mut self.blocks[index];
        let index = block.shown.fold.and(block.id.part)?;
        if block.fold.replace(fold) != Some(fold) {
            let message = block.id.message;
            self.present_part(PartId { message, index });
        }
        Some(())
    }
}

impl Seek<'_> {
    /// The matches in a block: all, or those beyond a point in it.
    fn count_in(&self, shown: &Presented, from: Option<Point>) -> usize {
        let starts = (0..shown.len()).flat_map(|line| {
            (self.matches)(shown.text(line))
                .into_iter()
                .map(move |it| Point { line, byte: it.start })
        });
        let beyond =
            |at: &Point| from.is_none_or(|from| *at != from && (*at > from) == self.forward);
        starts.filter(beyond).count()
    }
}

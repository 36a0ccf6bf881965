//! A session's messages as lines of text, for a Vim cursor to move over and a viewport to show.
//!
//! The lines are the source, exactly: markup is there, and gutters, padding and wrap breaks are not.
//! A change costs what it touches, and nothing is laid out until a [`Viewport`] shows it.

mod block;
mod diff;
mod folds;
mod highlight;
mod lines;
mod output;
mod paging;
mod present;
mod rendition;
mod rows;
mod section;
mod structure;
#[cfg(test)]
mod tests;
mod tool;
mod viewport;

use std::collections::BTreeMap;

use block::{Block, BlockId, Presented, Slot};
pub use block::{Fold, Position};
pub use diff::{Diff as DiffLines, first_numbers};
pub use folds::Seek;
pub use lines::Point;
pub use output::Output;
pub use rendition::Rendition;
use rows::RowCache;
pub use rows::{Row, command_rows, diff_rows};
pub use structure::{Extent, Landmark};
pub use viewport::{Edge, Viewport};

use crate::protocol::{
    Change, Effect, Message, MessageId, ModelId, Page, Part, PartId, Record, Role, Seq, StepResult,
    Timestamp, TurnId,
};

#[derive(Debug, Default)]
pub struct Transcript {
    messages: Vec<Message>,
    /// In order, and apart.
    holes: Vec<paging::Hole>,
    /// Their names.
    bookmarks: BTreeMap<MessageId, String>,
    /// What the user last did to all folds at once.
    all_folds: Option<Fold>,
    /// In id order, each with its gap before it.
    blocks: Vec<Block>,
    /// The first block whose line number or gap may be wrong. `None` between calls.
    unsettled: Option<usize>,
    /// The first block that may differ from the mirror.
    unmirrored: usize,
    /// Counts what has arrived, so that a viewport can tell that there is news.
    arrivals: u64,
    cache: RowCache,
    renditions: rendition::Renditions,
}

impl Transcript {
    /// One part by itself, with no header and nothing folded. Text is Markdown.
    pub fn of_part(part: Part) -> Self {
        let role =
            Role::Assistant { model: ModelId::default(), result: Some(StepResult::default()) };
        let message = Message {
            id: MessageId(1),
            turn: TurnId(1),
            created: Timestamp(0),
            role,
            parts: vec![part],
        };
        let mut transcript = Self::new(Page { messages: vec![message], has_earlier: false });
        let header = transcript.block_for(BlockId::header(MessageId(1)));
        transcript.show(header, Presented::default());
        transcript.set_all_folds(Fold::Open);
        transcript
    }

    /// Replaces the part that [`Self::of_part`] was given.
    pub fn rewrite_part(&mut self, part: Part) {
        let change = Change::PartClosed { id: PartId { message: MessageId(1), index: 0 }, part };
        self.apply(&Record { seq: Seq(2), at: Timestamp(0), change });
    }

    #[cfg(test)]
    pub fn layouts(&self) -> usize {
        self.cache.layouts
    }

    /// Oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The name of a message's bookmark, if it has one.
    pub fn bookmark(&self, message: MessageId) -> Option<&str> {
        self.bookmarks.get(&message).map(String::as_str)
    }

    /// The bookmarked message under whose header a message stands.
    pub fn bookmark_over(&self, message: MessageId) -> Option<MessageId> {
        let before = &self.blocks[..self.blocks.partition_point(|it| it.id.message <= message)];
        let is_header = |it: &&Block| it.id == BlockId::header(it.id.message) && it.len() > 0;
        before
            .iter()
            .rfind(is_header)
            .map(|it| it.id.message)
            .filter(|id| self.bookmarks.contains_key(id))
    }

    pub fn set_bookmarks(&mut self, bookmarks: BTreeMap<MessageId, String>) {
        let mut touched = std::mem::replace(&mut self.bookmarks, bookmarks);
        touched.extend(self.bookmarks.clone());
        for id in touched.into_keys() {
            if let Ok(index) = self.message_index(id) {
                self.present_header(index);
            }
        }
        self.settle();
    }

    pub fn apply(&mut self, record: &Record) {
        let effect = record.effect();
        let (message, part) = match &effect {
            Effect::None => return,
            Effect::RemoveAll => return self.clear(),
            &Effect::Rewind(first, last) => return self.rewind(first, last),
            Effect::AddMessage(message) => (message.id, None),
            Effect::RemoveMessage(id) | Effect::FinishStep(id, _) => (*id, None),
            Effect::PutPart(id, _) | Effect::Advance(id, ..) => (id.message, Some(id.index)),
        };
        let count = self.messages.len();
        let was_streaming = self.streaming();
        effect.apply(&mut self.messages);
        match self.message_index(message) {
            Ok(index) if self.messages.len() > count => self.present_message(index),
            Ok(_) if let Some(index) = part => self.present_part(PartId { message, index }),
            Ok(_) => {}
            Err(next) => {
                let first = self.blocks.partition_point(|block| block.id.message < message);
                let end = self.blocks.partition_point(|block| block.id.message <= message);
                (first..end).for_each(|block| self.show(block, Presented::default()));
                self.present_header(next);
            }
        }
        if was_streaming != self.streaming() {
            [was_streaming, self.streaming()]
                .into_iter()
                .flatten()
                .for_each(|id| self.present_part(id));
        }
        self.arrivals += 1;
        self.settle();
    }

    fn clear(&mut self) {
        self.cut_from(MessageId(0));
    }

    fn cut_from(&mut self, first: MessageId) {
        self.messages.retain(|message| message.id < first);
        self.holes.retain_mut(|hole| {
            hole.end = hole.end.min(first);
            !hole.is_empty()
        });
        let start = self.blocks.partition_point(|block| block.id.message < first);
        (start..self.blocks.len()).for_each(|block| self.show(block, Presented::default()));
        self.settle();
    }

    /// Adds a live delta to a part.
    pub fn grow(&mut self, id: PartId, delta: &str) {
        let Some(part) = id.find_mut(&mut self.messages) else { return };
        part.grow(delta);
        // The Markdown of a call is a script's, and no copy of what grows.
        let is_prose = !matches!(part, Part::Tool(_));
        let Ok(index) = self.block_index(id.into()) else { return };
        match is_prose.then(|| self.blocks[index].push(delta)).flatten() {
            Some(line) => self.touch(index, line),
            None => self.present_part(id),
        }
        self.arrivals += 1;
        self.settle();
    }

    /// The part that the model is writing.
    fn streaming(&self) -> Option<PartId> {
        let last = self.messages.last()?;
        let index = last.parts.len().checked_sub(1)?;
        matches!(last.role, Role::Assistant { result: None, .. })
            .then_some(PartId { message: last.id, index })
    }

    fn present_message(&mut self, index: usize) {
        self.present_header(index);
        let Message { id: message, ref parts, .. } = self.messages[index];
        (0..parts.len()).for_each(|index| self.present_part(PartId { message, index }));
    }

    fn present_header(&mut self, index: usize) {
        let Some(message) = self.messages.get(index) else { return };
        // After a hole, a step is taken to carry on. A header that came and went again would take
        // the cursor with it.
        let previous =
            if self.follows_hole(index) { Some(message) } else { self.messages[..index].last() };
        let shown = present::header(message, previous, self.bookmark(message.id));
        let block = self.block_for(BlockId::header(message.id));
        self.show(block, shown);
    }

    fn present_part(&mut self, id: PartId) {
        let Ok(message) = self.message_index(id.message) else { return };
        // A part whose index skips ahead is appended, so that is where it is.
        let Some(last) = self.messages[message].parts.len().checked_sub(1) else { return };
        let id = PartId { index: id.index.min(last), ..id };
        let block = self.block_for(id.into());
        let Message { role, parts, .. } = &self.messages[message];
        let streaming = self.streaming() == Some(id);
        let (part, fold) = (&parts[id.index], self.blocks[block].fold);
        let shown = match (part, self.renditions.by_call.get(&id)) {
            (Part::Tool(call), Some(rendition)) => {
                tool::present_as(call, rendition, streaming, fold)
            }
            _ => present::part(role, part, streaming, fold),
        };
        self.renditions.outdate(id);
        self.show(block, shown);
    }

    fn show(&mut self, index: usize, shown: Presented) {
        self.blocks[index].replace(shown);
        self.touch(index, 0);
    }

    /// Notes that a block may differ from one of its lines on.
    fn touch(&mut self, index: usize, line: usize) {
        self.cache.forget(self.blocks[index].id, line);
        self.unsettled = Some(self.unsettled.map_or(index, |other| other.min(index)));
        self.unmirrored = self.unmirrored.min(index);
    }

    /// Puts the gaps and line numbers right, from the first block that was touched.
    fn settle(&mut self) {
        let Some(touched) = self.unsettled else { return };
        let start = touched - touched % 2;
        let filled = |block: &&Block| block.id.slot == Slot::Content && block.len() > 0;
        let mut before = self.blocks[..start].iter().rfind(filled).map(|block| block.shown.kind);
        let mut line = self.blocks[..start].last().map_or(0, Block::end);
        for gap in (start..self.blocks.len()).step_by(2) {
            let kind = Some(&self.blocks[gap + 1]).filter(filled).map(|block| block.shown.kind);
            let wanted =
                kind.zip(before).is_some_and(|(kind, before)| kind.stands_off_from(before));
            if wanted != (self.blocks[gap].len() > 0) {
                self.show(gap, if wanted { Presented::blank_line() } else { Presented::default() });
            }
            before = kind.or(before);
            for block in &mut self.blocks[gap..gap + 2] {
                block.first = line;
                line = block.end();
            }
        }
        self.unsettled = None;
    }

    /// The index of a block, which is made if it is new.
    fn block_for(&mut self, id: BlockId) -> usize {
        self.block_index(id).unwrap_or_else(|gap| {
            self.blocks.splice(gap..gap, with_gap(id));
            gap + 1
        })
    }

    fn block_index(&self, id: BlockId) -> Result<usize, usize> {
        self.blocks.binary_search_by_key(&id, |block| block.id)
    }

    fn message_index(&self, id: MessageId) -> Result<usize, usize> {
        self.messages.binary_search_by_key(&id, |message| message.id)
    }
}

fn with_gap(id: BlockId) -> [Block; 2] {
    [Block::new(BlockId { slot: Slot::Gap, ..id }), Block::new(id)]
}

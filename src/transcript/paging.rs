//! Which messages have been loaded.
//!
//! A transcript holds runs of messages with holes between them, so that its start, its end or a
//! bookmark can be shown without all that lies between. A hole has no line of its own: whoever is
//! about to look across one asks for its page first.

use std::ops::{Range, RangeInclusive};

use super::block::{Block, BlockId};
use super::{Transcript, with_gap};
use crate::protocol::{Message, MessageId, Page, PageAt};

/// The ids of messages that may exist and have not been loaded.
pub(super) type Hole = Range<MessageId>;

const NEWEST: MessageId = MessageId(i64::MAX);

impl Transcript {
    /// From the newest messages of a session.
    pub fn new(newest: Page) -> Self {
        let mut transcript = Self::default();
        transcript.restart(newest);
        transcript
    }

    /// Drops every message for these.
    pub fn restart(&mut self, newest: Page) {
        self.clear();
        self.holes.push(MessageId(0)..NEWEST);
        self.insert(PageAt::Before(NEWEST), newest);
    }

    /// Drops the messages from `first` on, and leaves a hole for those of another branch.
    pub(super) fn rewind(&mut self, first: MessageId, last: MessageId) {
        self.cut_from(first);
        if first <= last {
            let start =
                self.holes.pop_if(|hole| hole.end == first).map_or(first, |hole| hole.start);
            self.holes.push(start..MessageId(last.0 + 1));
        }
    }

    /// Adds the reply to a request for the page `at`. What is already here stays as it is.
    pub fn insert(&mut self, at: PageAt, Page { mut messages, has_earlier }: Page) {
        let first = messages.first().filter(|_| has_earlier).map_or(MessageId(0), |it| it.id);
        let covered = match at {
            PageAt::Before(end) => first..end,
            PageAt::From(start) => {
                let last = messages.last().filter(|last| last.id >= start);
                first.min(start)..last.map_or(NEWEST, |last| MessageId(last.id.0 + 1))
            }
        };
        let holes = std::mem::take(&mut self.holes);
        let left = holes.iter().flat_map(|hole| {
            [hole.start..hole.end.min(covered.start), hole.start.max(covered.end)..hole.end]
        });
        self.holes = left.filter(|hole| !hole.is_empty()).collect();
        for hole in holes {
            self.fill(messages.extract_if(.., |message| hole.contains(&message.id)).collect());
            self.present_header(self.messages.partition_point(|message| message.id < hole.end));
        }
        self.settle();
    }

    /// Makes a hole of what has gone by unread, but for the newest `kept` messages, once there are
    /// as many again. What was ever mirrored or folded stays, and with it every mark.
    pub fn shed(&mut self, kept: usize) {
        let is_read =
            |it: &&Block| it.mirrored > 0 || it.fold.is_some() && it.fold != self.all_folds;
        let read = self.blocks.iter().rfind(is_read).map(|block| block.id.message);
        let start = self.messages.partition_point(|message| Some(message.id) <= read);
        if self.messages.len() <= start + 2 * kept {
            return;
        }
        let end = self.messages.len() - kept;
        let (first, next) = (self.messages[start].id, self.messages[end].id);
        self.messages.drain(start..end);
        self.renditions.by_call.retain(|id, _| !(first..next).contains(&id.message));
        let [from, to] =
            [first, next].map(|id| self.blocks.partition_point(|block| block.id.message < id));
        self.blocks.drain(from..to).for_each(|block| self.cache.forget(block.id, 0));

        let begins = self.messages[..start].last().map_or(0, |before| before.id.0 + 1);
        let hole = MessageId(begins)..next;
        self.holes.retain(|other| !hole.contains(&other.start));
        self.holes.insert(self.holes.partition_point(|other| other.start < next), hole);
        self.touch(from, 0);
        self.present_header(start);
        self.settle();
    }

    /// The page that would fill the hole nearest to `line`, of those that touch `lines`.
    pub fn missing(&self, lines: RangeInclusive<usize>, line: usize) -> Option<PageAt> {
        let holes = self.holes.iter().map(|hole| (self.line_after(hole), hole));
        let near =
            holes.filter(|(at, _)| lines.contains(at)).min_by_key(|(at, _)| at.abs_diff(line));
        near.map(|(at, hole)| match line >= at {
            true => PageAt::Before(hole.end),
            false => PageAt::From(hole.start),
        })
    }

    /// The page with a message, or with the first after it, unless that is here.
    pub fn missing_message(&self, id: MessageId) -> Option<PageAt> {
        self.holes.iter().any(|hole| hole.contains(&id)).then_some(PageAt::From(id))
    }

    /// Whether what comes just before a message is not known.
    pub(super) fn follows_hole(&self, index: usize) -> bool {
        let start = self.messages[..index].last().map_or(MessageId(0), |before| before.id);
        self.holes.iter().any(|hole| start <= hole.start && hole.end <= self.messages[index].id)
    }

    /// The index of the first block after a hole.
    pub(super) fn block_after(&self, hole: &Hole) -> usize {
        self.blocks.partition_point(|block| block.id.message < hole.end)
    }

    fn line_after(&self, hole: &Hole) -> usize {
        self.blocks.get(self.block_after(hole)).map_or(self.line_count(), |block| block.first)
    }

    /// Adds messages between which none of those here belongs.
    fn fill(&mut self, messages: Vec<Message>) {
        let Some(first) = messages.first().map(|message| message.id) else { return };
        let ids = messages.iter().flat_map(|message| {
            let parts = [None].into_iter().chain((0..message.parts.len()).map(Some));
            parts.map(|part| BlockId { part, ..BlockId::header(message.id) })
        });
        // A restart leaves the blocks of its messages behind, empty.
        let mut blocks: Vec<_> =
            ids.filter(|id| self.block_index(*id).is_err()).flat_map(with_gap).collect();
        blocks.iter_mut().for_each(|block| block.fold = self.all_folds);
        let at = self.blocks.partition_point(|block| block.id.message < first);
        self.blocks.splice(at..at, blocks);
        self.blocks[at..].sort_by_key(|block| block.id);

        let start = self.messages.partition_point(|message| message.id < first);
        let end = start + messages.len();
        self.messages.splice(start..start, messages);
        (start..end).for_each(|index| self.present_message(index));
    }
}

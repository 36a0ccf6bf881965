//! What a conversation is made of, for motions and text objects.

use std::ops::Range;

use super::Transcript;
use super::block::{Block, Kind};
use super::section::Content;
use crate::markdown::{Document, bare_url};
use crate::protocol::{Level, MessageId, Part, Role, ToolCall, ToolStatus};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Landmark {
    /// The header of a user's message.
    Turn,
    /// All that stands under one header, or a note.
    Message,
    /// A fenced block of code.
    Code,
    Tool,
    /// A call that failed, or a note of an error.
    Error,
    Bookmark,
}

/// The lines of a landmark.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extent {
    pub outer: Range<usize>,
    /// Without its header or fences. A call's is its output, as far as that is shown.
    pub inner: Range<usize>,
}

impl Transcript {
    /// The lines after `line` at which a motion stops, nearest first.
    pub fn stops_after(&self, landmark: Landmark, line: usize) -> impl Iterator<Item = usize> {
        let first = self.block_at(line).unwrap_or(self.blocks.len());
        let stops = self.blocks[first..].iter().flat_map(move |it| self.stops(landmark, it));
        stops.filter(move |stop| *stop > line)
    }

    pub fn stops_before(&self, landmark: Landmark, line: usize) -> impl Iterator<Item = usize> {
        let blocks = self.blocks[..self.block_at(line).map_or(0, |at| at + 1)].iter().rev();
        let stops = blocks.flat_map(move |it| self.stops(landmark, it).into_iter().rev());
        stops.filter(move |stop| *stop < line)
    }

    /// The landmark that holds `line`, if one does, and then those that follow.
    pub fn extents_from(&self, landmark: Landmark, line: usize) -> impl Iterator<Item = Extent> {
        let start = match landmark {
            Landmark::Turn | Landmark::Message => self.stops_before(landmark, line + 1).next(),
            _ => None,
        };
        let first = self.block_at(start.unwrap_or(line)).unwrap_or(self.blocks.len());
        let extents = (first..self.blocks.len()).flat_map(move |at| self.extents(landmark, at));
        extents.filter(move |extent| extent.outer.end > line)
    }

    /// The message that a line belongs to.
    pub fn message_at(&self, line: usize) -> Option<MessageId> {
        Some(self.blocks[self.block_at(line)?].id.message)
    }

    /// Where the link at a byte leads.
    pub fn link_at(&self, line: usize, byte: usize) -> Option<String> {
        let block = &self.blocks[self.block_at(line)?];
        let (section, own) = block.shown.find(line - block.first);
        match &block.shown.sections[section].content {
            Content::Markdown(document, _) => document.link_at(own, byte),
            _ => bare_url(block.shown.sections[section].text(own), byte).map(Into::into),
        }
    }

    pub fn call_at(&self, line: usize) -> Option<&ToolCall> {
        match self.part_of(&self.blocks[self.block_at(line)?])? {
            (_, Part::Tool(call)) => Some(call),
            _ => None,
        }
    }

    /// The file that the call at a line changed, and in its diff the line of that file.
    pub fn file_at(&self, line: usize) -> Option<(&str, Option<usize>)> {
        let block = &self.blocks[self.block_at(line)?];
        let (section, own) = block.shown.find(line - block.first);
        let place = match &block.shown.sections[section].content {
            Content::Diff(diff, _) => diff.place(own),
            _ => None,
        };
        Some((&self.call_at(line)?.result.diff.as_ref()?.path, place))
    }

    fn stops(&self, landmark: Landmark, block: &Block) -> Vec<usize> {
        match landmark {
            Landmark::Code => {
                let stop = |it: Extent| if it.inner.is_empty() { it.outer } else { it.inner }.start;
                code_blocks(block).map(stop).collect()
            }
            _ => Vec::from_iter(self.starts(landmark, block).then_some(block.first)),
        }
    }

    fn extents(&self, landmark: Landmark, index: usize) -> Vec<Extent> {
        let block = &self.blocks[index];
        let (start, end) = match landmark {
            Landmark::Code => return code_blocks(block).collect(),
            _ if !self.starts(landmark, block) => return Vec::new(),
            Landmark::Turn | Landmark::Message => {
                let own =
                    self.blocks[index + 1..].iter().take_while(|it| !self.starts(landmark, it));
                let last = own.filter(|it| it.len() > 0 && it.shown.kind != Kind::Spacing).last();
                let header = usize::from(block.id.part.is_none());
                (block.first + header, last.unwrap_or(block).end())
            }
            Landmark::Tool | Landmark::Error | Landmark::Bookmark => {
                let output = block.shown.sections[1..].last().map_or(0, |it| it.len());
                (block.end() - output, block.end())
            }
        };
        vec![Extent { outer: block.first..end, inner: start..end }]
    }

    fn starts(&self, landmark: Landmark, block: &Block) -> bool {
        let kind = block.shown.kind;
        match landmark {
            _ if block.len() == 0 || kind == Kind::Spacing => false,
            Landmark::Turn => kind == Kind::UserHeader,
            Landmark::Message => {
                matches!(kind, Kind::UserHeader | Kind::AssistantHeader | Kind::Note)
            }
            Landmark::Code => false,
            Landmark::Tool => matches!(self.part_of(block), Some((_, Part::Tool(_)))),
            Landmark::Error => match self.part_of(block) {
                Some((_, Part::Tool(call))) => call.status == ToolStatus::Error,
                Some((Role::Note { level }, _)) => *level == Level::Error,
                _ => false,
            },
            Landmark::Bookmark => {
                block.id.part.is_none() && self.bookmarks.contains_key(&block.id.message)
            }
        }
    }

    pub(super) fn part_of(&self, block: &Block) -> Option<(&Role, &Part)> {
        let index = block.id.part?;
        let message = &self.messages[self.message_index(block.id.message).ok()?];
        Some((&message.role, message.parts.get(index)?))
    }
}

fn code_blocks(block: &Block) -> impl Iterator<Item = Extent> {
    let document = block.shown.sections.last().and_then(|last| match &last.content {
        Content::Markdown(document, _) => Some(&**document),
        _ => None,
    });
    let first = block.end() - document.map_or(0, Document::len);
    let shifted = move |lines: Range<usize>| first + lines.start..first + lines.end;
    (document.into_iter().flat_map(Document::code_blocks))
        .map(move |code| Extent { outer: shifted(code.outer), inner: shifted(code.inner) })
}

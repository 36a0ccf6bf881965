//! A block: the lines of one header, one part, or the gap before either.
//!
//! Blocks are never removed, only emptied, so a [`Position`] always leads somewhere.

use serde::{Deserialize, Serialize};

use super::section::{Content, Label, Section};
use crate::markdown::Stale;
use crate::protocol::{MessageId, PartId};

/// Names a block for as long as the session lasts. Ids are in the order of the blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlockId {
    pub(super) message: MessageId,
    /// `None` for the header.
    pub(super) part: Option<usize>,
    pub(super) slot: Slot,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    Gap,
    Content,
}

impl BlockId {
    pub(super) fn header(message: MessageId) -> Self {
        Self { message, part: None, slot: Slot::Content }
    }
}

impl From<PartId> for BlockId {
    fn from(id: PartId) -> Self {
        Self { message: id.message, part: Some(id.index), slot: Slot::Content }
    }
}

/// A place in the text that holds through new output, paging, folding and resizing. Capital marks
/// are stored in this form.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    #[serde(flatten)]
    pub block: BlockId,
    pub line: usize,
    pub byte: usize,
}

impl Position {
    pub fn start_of(message: MessageId) -> Self {
        Self { block: BlockId::header(message), line: 0, byte: 0 }
    }

    pub fn message(self) -> MessageId {
        self.block.message
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Spacing,
    UserHeader,
    AssistantHeader,
    Prose,
    /// A tool call, reasoning or an attachment.
    Aside,
    Note,
}

impl Kind {
    /// Whether a blank line sets this off from the block before. Calls stay close to the sentence
    /// that introduces them.
    pub fn stands_off_from(self, before: Self) -> bool {
        match self {
            Self::UserHeader | Self::AssistantHeader | Self::Note => true,
            Self::Prose => !matches!(before, Self::UserHeader | Self::AssistantHeader),
            Self::Aside | Self::Spacing => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    Open,
    Closed,
}

impl Fold {
    pub(super) fn marker(self) -> &'static str {
        match self {
            Self::Open => "▾ ",
            Self::Closed => "▸ ",
        }
    }
}

/// What a block shows. The default is nothing.
#[derive(Debug, Default)]
pub struct Presented {
    pub kind: Kind,
    /// `None` if it does not fold. A glimpse of the inside counts as closed.
    pub fold: Option<Fold>,
    pub sections: Vec<Section>,
}

impl Presented {
    pub fn fixed(kind: Kind, section: Section) -> Self {
        Self { kind, fold: None, sections: vec![section] }
    }

    pub fn blank_line() -> Self {
        Self::fixed(Kind::Spacing, Content::Label(Label::default()).at(0))
    }

    pub fn len(&self) -> usize {
        self.sections.iter().map(Section::len).sum()
    }

    /// The index of the section that holds a line, and the line's index there.
    pub fn find(&self, mut line: usize) -> (usize, usize) {
        let mut section = 0;
        while line >= self.sections[section].len() {
            line -= self.sections[section].len();
            section += 1;
        }
        (section, line)
    }

    pub fn text(&self, line: usize) -> &str {
        let (section, line) = self.find(line);
        self.sections[section].text(line)
    }
}

#[derive(Debug)]
pub struct Block {
    pub id: BlockId,
    pub shown: Presented,
    /// What the user last chose.
    pub fold: Option<Fold>,
    /// The number of its first line in the whole transcript.
    pub first: usize,
    /// How many of its lines the mirror has, and how many of the first of those are still right.
    pub mirrored: usize,
    pub unchanged: usize,
}

impl Block {
    pub fn new(id: BlockId) -> Self {
        Self { id, shown: Presented::default(), fold: None, first: 0, mirrored: 0, unchanged: 0 }
    }

    pub fn len(&self) -> usize {
        self.shown.len()
    }

    pub fn end(&self) -> usize {
        self.first + self.len()
    }

    pub fn replace(&mut self, shown: Presented) {
        let same = |&line: &usize| self.shown.text(line) == shown.text(line);
        self.unchanged = (0..self.unchanged.min(shown.len())).take_while(same).count();
        self.shown = shown;
    }

    /// Adds to the markdown that the block ends in, if it does. Returns the first line that may
    /// look different.
    pub fn push(&mut self, delta: &str) -> Option<usize> {
        let (last, others) = self.shown.sections.split_last_mut()?;
        let Content::Markdown(document, _) = &mut last.content else { return None };
        let before: usize = others.iter().map(Section::len).sum();
        let Stale { text, look } = document.push(delta);
        self.unchanged = self.unchanged.min(before + text);
        Some(before + look)
    }
}

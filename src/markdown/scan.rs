//! Sorts lines into kinds, each from the lines before it and its own first few thousand bytes.
//!
//! A CommonMark parser cannot resume, so one long list or fence would be parsed again for every
//! token. Since lines keep their own indentation on screen, no tree is needed. Where models are
//! sloppy, as with unindented code in a list item's fence, this reads what they meant.

use std::ops::Range;

use super::table;
use crate::text::layout::SEGMENT_BYTES;

/// Emphasis may span this many lines of a paragraph, which is what showing one of them parses.
pub const PARAGRAPH_LINES: usize = 12;

/// Quote marks, list markers and indentation past this many bytes are text.
const MAX_PREFIX: usize = 128;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Empty,
    Text,
    Heading(usize),
    /// The `===` or `---` that makes the line before it a heading.
    Underline,
    Rule,
    FenceOpen,
    /// In a fence whose opening line has a prefix of this length.
    Code(usize),
    FenceClose(usize),
    IndentedCode,
    /// The `|---|` that makes the line before it a table's header.
    TableRule,
    TableRow,
}

impl Kind {
    pub fn is_table(self) -> bool {
        matches!(self, Self::TableRule | Self::TableRow)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Scanned {
    pub source: Range<usize>,
    pub kind: Kind,
    /// The length of its indentation, quote marks and list markers.
    pub prefix: usize,
    /// The first line of its paragraph, table or fenced block, or else its own index.
    pub group: usize,
    pub blank: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Scanner {
    fence: Option<Fence>,
    in_list: bool,
    /// How deeply the last line was quoted.
    quotes: usize,
}

#[derive(Debug, Clone, Copy)]
struct Fence {
    mark: u8,
    length: usize,
    prefix: Prefix,
}

impl Scanner {
    /// Scans the line at `source`, which follows the lines `before`.
    pub fn scan(&mut self, text: &str, mut source: Range<usize>, before: &[Scanned]) -> Scanned {
        source.end -= usize::from(text[source.clone()].ends_with('\r'));
        let long = source.len() > SEGMENT_BYTES;
        let line = &text
            [source.start..text.floor_char_boundary(source.end.min(source.start + SEGMENT_BYTES))];
        let blank = !long && line.trim_ascii().is_empty();
        let own = Scanned { source, blank, group: before.len(), ..Scanned::default() };
        if let Some((kind, prefix)) = self.in_fence(line, long) {
            let group = before.last().map_or(0, |previous| previous.group);
            return Scanned { kind, prefix, group, ..own };
        }

        let previous = before.last().cloned().unwrap_or_default();
        let indented = line.starts_with("    ") || line.starts_with('\t');
        let after_break = matches!(previous.kind, Kind::Empty | Kind::IndentedCode);
        if indented && after_break && !blank && !self.in_list && !before.is_empty() {
            return Scanned { kind: Kind::IndentedCode, ..own };
        }
        let prefix = Prefix::of(line);
        let content = line[prefix.length..].trim_ascii_end();
        let continues = !prefix.item && self.quotes == prefix.quotes;
        self.quotes = prefix.quotes;
        self.in_list =
            prefix.item || (self.in_list && (blank || prefix.length > 0 || !after_break));

        let after_text =
            continues && previous.kind == Kind::Text && previous.source.len() <= SEGMENT_BYTES;
        let (kind, group) = match content.as_bytes() {
            _ if long => (Kind::Text, own.group),
            [] => (Kind::Empty, own.group),
            [mark @ (b'`' | b'~'), ..] if opens_fence(content, *mark) => {
                self.fence = Some(Fence { mark: *mark, length: leading(content, *mark), prefix });
                (Kind::FenceOpen, own.group)
            }
            [b'#', ..] if is_heading(content) => (Kind::Heading(leading(content, b'#')), own.group),
            [mark @ (b'=' | b'-'), _, _, ..]
                if after_text
                    && previous.prefix == prefix.length
                    && leading(content, *mark) == content.len() =>
            {
                (Kind::Underline, own.group)
            }
            _ if is_rule(content) => (Kind::Rule, own.group),
            _ if after_text && table::is_rule(content) => (Kind::TableRule, own.group - 1),
            _ if continues && previous.kind.is_table() && content.contains('|') => {
                (Kind::TableRow, previous.group)
            }
            _ if after_text
                && own.group - previous.group < PARAGRAPH_LINES
                && own.source.end - before[previous.group].source.start <= SEGMENT_BYTES =>
            {
                (Kind::Text, previous.group)
            }
            _ => (Kind::Text, own.group),
        };
        Scanned { kind, group, prefix: prefix.length, ..own }
    }

    /// The kind and prefix of the line, if an open fence takes it.
    fn in_fence(&mut self, line: &str, long: bool) -> Option<(Kind, usize)> {
        let fence = self.fence.take()?;
        let mut at = 0;
        for _ in 0..fence.prefix.quotes {
            at += line[at..].bytes().take(MAX_PREFIX).take_while(|&byte| byte == b' ').count();
            line[at..].starts_with('>').then(|| at += 1)?;
        }
        let indent = line[at..].bytes().take_while(|byte| b" \t".contains(byte)).count();
        let prefix = (at + indent).min(fence.prefix.length.max(at));
        let content = line[at..].trim_ascii();
        let closes = content.len() >= fence.length && leading(content, fence.mark) == content.len();
        if closes && !long && at + indent < fence.prefix.length + 4 {
            return Some((Kind::FenceClose(fence.prefix.length), prefix));
        }
        self.fence = Some(fence);
        Some((Kind::Code(fence.prefix.length), prefix))
    }
}

/// What comes before a line's content. All of it is ASCII.
#[derive(Debug, Clone, Copy, Default)]
struct Prefix {
    length: usize,
    quotes: usize,
    /// Whether a list item starts here.
    item: bool,
}

impl Prefix {
    fn of(line: &str) -> Self {
        let mut prefix = Self::default();
        while let Some((mark, length)) = mark(&line[prefix.length..], prefix.item) {
            if prefix.length + length > MAX_PREFIX {
                break;
            }
            prefix.length += length;
            prefix.quotes += usize::from(mark == Mark::Quote);
            prefix.item |= matches!(mark, Mark::Bullet | Mark::Number);
        }
        prefix
    }
}

/// A piece of a prefix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Space,
    Quote,
    Bullet,
    Number,
    Task { done: bool },
}

/// The mark that `rest` starts with, and its length. A task box counts only `in_item`.
pub fn mark(rest: &str, in_item: bool) -> Option<(Mark, usize)> {
    let digits = rest.bytes().take(9).take_while(u8::is_ascii_digit).count();
    match &rest.as_bytes()[digits..] {
        [b'.' | b')', b' ', ..] if digits > 0 => Some((Mark::Number, digits + 1)),
        _ if digits > 0 => None,
        [b' ' | b'\t', ..] => Some((Mark::Space, 1)),
        [b'>', ..] => Some((Mark::Quote, 1)),
        [b'-' | b'*' | b'+', b' ', ..] if !is_rule(rest) => Some((Mark::Bullet, 1)),
        [b'[', state @ (b' ' | b'x' | b'X'), b']', b' ', ..] if in_item => {
            Some((Mark::Task { done: *state != b' ' }, 3))
        }
        _ => None,
    }
}

/// How many times `text` starts with `mark`.
pub fn leading(text: &str, mark: u8) -> usize {
    text.bytes().take_while(|&byte| byte == mark).count()
}

fn opens_fence(content: &str, mark: u8) -> bool {
    let length = leading(content, mark);
    length >= 3 && !content[length..].contains('`')
}

fn is_heading(content: &str) -> bool {
    let level = leading(content, b'#');
    level <= 6 && content[level..].starts_with([' ', '\t'])
}

fn is_rule(content: &str) -> bool {
    let marks = || content.bytes().filter(|byte| !byte.is_ascii_whitespace());
    b"-*_".iter().any(|&mark| marks().all(|byte| byte == mark)) && marks().count() >= 3
}

//! What is where in a document: fenced code blocks and links.

use std::ops::Range;

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag};

use super::Document;
use super::inline::LEAD_IN;
use super::scan::Kind;
use crate::text::layout::SEGMENT_BYTES;

/// The lines of a fenced code block.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeBlock {
    /// With its fences. The closing one may be missing.
    pub outer: Range<usize>,
    /// Without them, and so perhaps empty.
    pub inner: Range<usize>,
}

impl Document {
    pub fn code_blocks(&self) -> impl DoubleEndedIterator<Item = CodeBlock> {
        let opens = (0..self.len()).filter(|&line| self.lines[line].kind == Kind::FenceOpen);
        opens.filter_map(|line| self.code_block_at(line))
    }

    /// The block that a line is in, or is a fence of.
    pub fn code_block_at(&self, line: usize) -> Option<CodeBlock> {
        let lines = &self.lines[..self.len()];
        let open = lines.get(line)?.group;
        (lines[open].kind == Kind::FenceOpen).then(|| {
            let end = lines.partition_point(|line| line.group <= open);
            let closed = matches!(lines[end - 1].kind, Kind::FenceClose(_));
            CodeBlock { outer: open..end, inner: open + 1..end - usize::from(closed) }
        })
    }

    /// What follows a block's opening fence.
    pub fn info_string(&self, block: &CodeBlock) -> &str {
        let open = block.outer.start;
        self.text(open)[self.margin(open)..].trim_start_matches(['`', '~']).trim()
    }

    /// Where the link at a byte of a line leads. A bare URL is a link too, even in code.
    pub fn link_at(&self, line: usize, byte: usize) -> Option<String> {
        let text = (line < self.len()).then(|| self.text(line))?;
        let start = text.floor_char_boundary(byte.saturating_sub(SEGMENT_BYTES));
        let near = &text[start..text.floor_char_boundary(byte.saturating_add(SEGMENT_BYTES))];
        let is_code = matches!(self.lines[line].kind, Kind::Code(_) | Kind::IndentedCode);
        let marked = if is_code { None } else { self.marked_link(line, near, byte - start) };
        marked.or_else(|| bare_url(near, byte - start).map(str::to_owned))
    }

    fn marked_link(&self, line: usize, text: &str, byte: usize) -> Option<String> {
        let (before, after) = self.rest_of_paragraph(line);
        let source = [LEAD_IN, &before, text, &after].concat().replace('\r', " ");
        let at = LEAD_IN.len() + before.len() + byte;
        let define = |link: BrokenLink| {
            let target = link.span.contains(&at).then(|| self.definition(&link.reference))??;
            Some((target.to_owned().into(), "".into()))
        };
        let parser = Parser::new_with_broken_link_callback(&source, Options::empty(), Some(define));
        let mut here = parser.into_offset_iter().filter(|(_, bytes)| bytes.contains(&at));
        here.find_map(|(event, _)| match event {
            Event::Start(Tag::Link { link_type: LinkType::Email, dest_url, .. }) => {
                Some(format!("mailto:{dest_url}"))
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.into_string())
            }
            _ => None,
        })
    }

    /// The target in the line `[label]: target`.
    fn definition(&self, label: &str) -> Option<&str> {
        (0..self.len()).filter(|&line| self.lines[line].kind == Kind::Text).find_map(|line| {
            let (own, rest) = self.text(line).trim_start().strip_prefix('[')?.split_once("]:")?;
            let target = rest.split_whitespace().next()?.trim_matches(['<', '>']);
            own.eq_ignore_ascii_case(label).then_some(target)
        })
    }
}

/// The web address that covers a byte of plain text, without the punctuation that follows it.
pub fn bare_url(text: &str, byte: usize) -> Option<&str> {
    let ends = |c: char| c.is_whitespace() || c.is_control() || "<>\"`、。，）」".contains(c);
    let mut starts = text.match_indices("http").map(|(at, _)| at).take_while(|&at| at <= byte);
    starts.find_map(|start| {
        let rest = &text[start..];
        let host = rest.strip_prefix("https://").or_else(|| rest.strip_prefix("http://"))?;
        let mut depth = 0;
        let unopened = |c: char| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            depth < 0
        };
        let url = rest.split(ends).next()?.split(unopened).next()?;
        let url = url.trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '*']);
        (byte < start + url.len() && url.len() > rest.len() - host.len()).then_some(url)
    })
}

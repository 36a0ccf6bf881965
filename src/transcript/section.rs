//! A stretch of lines of one kind. A block is a few of these, one after another.

use std::ops::Range;

use super::diff::Diff;
use super::output::Output;
use crate::markdown::Document;
use crate::text::Look;
use crate::text::layout::{self, Body, Breaks, Line, LineRow, Run};

/// The longest text of one piece of a [`Label`]. Labels are summaries, and stay one segment.
const MAX_PIECE_BYTES: usize = 1024;

#[derive(Debug)]
pub struct Section {
    pub indent: usize,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    Label(Label),
    Markdown(Box<Document>, Look),
    Plain(Plain),
    /// The first so many lines of a diff.
    Diff(Diff, usize),
}

#[derive(Debug)]
pub struct Plain {
    pub output: Output,
    /// Those that are shown.
    pub lines: Range<usize>,
    pub look: Look,
    pub fit: Fit,
    /// Two cells before the first line, under which the others hang.
    pub marker: Option<Run>,
}

impl Plain {
    pub fn new(output: Output, look: impl Into<Look>, fit: Fit) -> Self {
        Self { lines: 0..output.len(), output, look: look.into(), fit, marker: None }
    }
}

/// What becomes of a line that is wider than the window.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fit {
    Wrap(Breaks),
    /// It gets at most this many rows.
    Clip(usize),
}

/// One line that vireo writes itself, such as a header. It takes one row.
#[derive(Debug, Default)]
pub struct Label {
    text: String,
    marker: Option<Run>,
    middle: Vec<Run>,
    end: Vec<Run>,
}

impl Label {
    /// A marker is seen, but is not part of the text.
    pub fn marked(marker: &'static str, look: impl Into<Look>) -> Self {
        Self { marker: Some(Run::decoration(marker, look)), ..Self::default() }
    }

    /// Adds text, two spaces after what is there.
    pub fn then(mut self, text: &str, look: impl Into<Look>) -> Self {
        let runs = self.append("  ", text, look.into());
        self.middle.extend(runs);
        self
    }

    /// Adds text that stays in sight when the row is too narrow.
    pub fn ending(mut self, text: &str, look: impl Into<Look>) -> Self {
        let runs = self.append(if self.end.is_empty() { "  " } else { " " }, text, look.into());
        self.end.extend(runs);
        self
    }

    fn append(&mut self, space: &str, text: &str, look: Look) -> Vec<Run> {
        let text = text.trim();
        let first = text[..text.floor_char_boundary(MAX_PIECE_BYTES)].lines().next();
        let Some(first) = first else { return Vec::new() };
        let before = self.text.len();
        self.text.push_str(if before > 0 { space } else { "" });
        let start = self.text.len();
        self.text.extend([first, if first.len() < text.len() { " …" } else { "" }]);
        vec![Run::text(before..start, Look::default()), Run::text(start..self.text.len(), look)]
    }
}

impl Content {
    pub fn at(self, indent: usize) -> Section {
        Section { indent, content: self }
    }
}

impl Section {
    pub fn len(&self) -> usize {
        match &self.content {
            Content::Label(_) => 1,
            Content::Markdown(document, _) => document.len(),
            Content::Plain(plain) => plain.lines.len(),
            Content::Diff(_, shown) => *shown,
        }
    }

    pub fn text(&self, line: usize) -> &str {
        match &self.content {
            Content::Label(label) => &label.text,
            Content::Markdown(document, _) => document.text(line),
            Content::Plain(plain) => plain.output.text(plain.lines.start + line),
            Content::Diff(diff, _) => diff.text(line),
        }
    }

    /// The last segment of a line that is shown.
    pub fn last_segment(&self, line: usize) -> usize {
        match self.content {
            Content::Label(_) | Content::Plain(Plain { fit: Fit::Clip(_), .. }) => 0,
            _ => layout::last_segment(self.text(line)),
        }
    }

    /// Lays out one segment of a line.
    pub fn rows(&mut self, line: usize, segment: usize, width: usize) -> Vec<LineRow> {
        let bytes = layout::segment(self.text(line), segment);
        let start = bytes.start;
        let marked = |marker: &Option<Run>, body| {
            let hang: Vec<_> = marker.iter().map(|_| Run::blank(2)).collect();
            let gutter = if line == 0 { marker.iter().cloned().collect() } else { hang.clone() };
            Line { gutter, hang, body }
        };
        let shown = match &mut self.content {
            Content::Label(Label { marker, middle, end, .. }) => {
                marked(marker, Body::Squeezed { middle: middle.clone(), end: end.clone() })
            }
            Content::Markdown(document, look) => document.show(line, bytes, *look),
            Content::Plain(Plain { output, lines, look, fit, marker }) => {
                let runs = output.runs(lines.start + line, bytes, *look);
                let body = match *fit {
                    Fit::Wrap(breaks) => Body::Wrapped(runs, breaks),
                    Fit::Clip(rows) => Body::Clipped(runs, rows),
                };
                marked(marker, body)
            }
            Content::Diff(diff, _) => diff.show(line, bytes),
        };
        shown.rows(self.text(line), start, self.indent, width)
    }
}

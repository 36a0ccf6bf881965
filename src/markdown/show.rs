//! How each kind of line is shown.

use std::ops::Range;

use super::scan::{self, Kind, Mark, PARAGRAPH_LINES, Scanned};
use super::{Document, inline};
use crate::text::layout::{self, Body, Breaks, Line, Run};
use crate::text::{Look, Token};

impl Document {
    /// How to show the segment `bytes` of a line, on top of `look`.
    pub fn show(&mut self, index: usize, bytes: Range<usize>, look: Look) -> Line {
        let Scanned { kind, prefix, group, .. } = self.lines[index];
        let text = self.text(index);
        let (mut gutter, mut hang) = margins(text, prefix, look);
        let decoration = look.with(Token::Decoration);
        let code = look.with(Token::CodeBlock);
        let look = if text[..prefix].contains('>') { look.with(Token::Quote) } else { look };
        let content = bytes.start.max(prefix).min(bytes.end)..bytes.end;
        let mut fence = |indent: usize, first: &'static str| {
            gutter.extend([
                Run::blank(indent.saturating_sub(prefix)),
                Run::decoration(first, decoration),
            ]);
            hang.extend([
                Run::blank(indent.saturating_sub(prefix)),
                Run::decoration("│ ", decoration),
            ]);
        };
        let body = match (kind, self.kind(index + 1)) {
            (Kind::Text, Some(Kind::TableRule)) => self.table_row(index, index, look),
            (Kind::TableRule | Kind::TableRow, _) => self.table_row(group, index, look),
            (Kind::Text, Some(Kind::Underline)) => Body::Wrapped(
                inline::runs(text, content, look.with(Token::Subheading)),
                Breaks::Words,
            ),
            (Kind::Text, _) => {
                Body::Wrapped(self.paragraph_runs(index, content, look), Breaks::Words)
            }
            (Kind::Heading(level), _) => {
                let token = if level <= 2 { Token::Heading } else { Token::Subheading };
                let title = text.len() - text[prefix + level..].trim_ascii_start().len();
                Body::Wrapped(
                    inline::runs(text, title..text.len(), look.with(token)),
                    Breaks::Words,
                )
            }
            (Kind::Rule | Kind::Underline, _) => Body::Rule(decoration),
            (Kind::FenceOpen, _) => {
                fence(prefix, "╭ ");
                let language =
                    text.len() - text[prefix..].trim_start_matches(['`', '~', ' ']).len();
                Body::Wrapped(vec![Run::text(language..text.len(), decoration)], Breaks::Words)
            }
            (Kind::Code(indent), _) => {
                fence(indent, "│ ");
                Body::Wrapped(vec![Run::text(content, code)], Breaks::Anywhere)
            }
            (Kind::FenceClose(indent), _) => {
                fence(indent, "╰ ");
                Body::Wrapped(Vec::new(), Breaks::Words)
            }
            (Kind::IndentedCode, _) => {
                Body::Wrapped(vec![Run::text(content, code)], Breaks::Anywhere)
            }
            (Kind::Empty, _) => Body::Wrapped(Vec::new(), Breaks::Words),
        };
        Line { gutter, hang, body }
    }

    fn paragraph_runs(&self, index: usize, bytes: Range<usize>, look: Look) -> Vec<Run> {
        let (before, after) = self.rest_of_paragraph(index);
        inline::runs_between(&before, self.text(index), bytes, &after, look)
    }

    /// What a line's paragraph has before it and after it, each as one line.
    pub(super) fn rest_of_paragraph(&self, index: usize) -> (String, String) {
        if self.lines[index].kind != Kind::Text {
            return Default::default();
        }
        let group = self.lines[index].group;
        let content = |line: usize| &self.text(line)[self.lines[line].prefix..];
        let belongs = |&line: &usize| {
            self.lines.get(line).is_some_and(|line| line.group == group && line.kind == Kind::Text)
                && !matches!(self.kind(line + 1), Some(Kind::TableRule | Kind::Underline))
        };
        let before: String = (group..index).flat_map(|line| [content(line), " "]).collect();
        let after = (index + 1..group + PARAGRAPH_LINES).take_while(belongs);
        (before, after.flat_map(|line| [" ", content(line)]).collect())
    }
}

/// What stands for a line's prefix on its first row, and on later rows.
fn margins(line: &str, prefix: usize, look: Look) -> (Vec<Run>, Vec<Run>) {
    let (marker, bar) = (look.with(Token::ListMarker), look.with(Token::Decoration));
    let (mut gutter, mut hang) = (Vec::new(), Vec::new());
    let mut at = 0;
    while at < prefix
        && let Some((mark, length)) = scan::mark(&line[at..], true)
    {
        let bytes = at..at + length;
        at += length;
        let run = match mark {
            Mark::Space if &line[bytes.clone()] == "\t" => Run::replace(bytes, "    ", look),
            Mark::Space => Run::text(bytes, look),
            Mark::Quote => Run::replace(bytes, "▎", bar),
            Mark::Bullet => Run::replace(bytes, "•", marker),
            Mark::Number => Run::text(bytes, marker),
            Mark::Task { done: true } => Run::replace(bytes, "✓", look.with(Token::Success)),
            Mark::Task { done: false } => Run::replace(bytes, "○", marker),
        };
        hang.push(match mark {
            Mark::Quote => Run::decoration("▎", bar),
            _ => Run::blank(layout::width(line, std::slice::from_ref(&run))),
        });
        gutter.push(run);
    }
    (gutter, hang)
}

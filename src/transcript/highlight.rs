//! Adds the colours of code to rows that are about to be drawn.

use std::ops::Range;

use super::section::{Content, Section};
use super::{Row, Transcript};
use crate::markdown::Document;
use crate::syntax::{Highlighter, Language, LineColors, Snippet};

impl Transcript {
    /// Colours fences and diffs in consecutive rows, as far as their colours are known.
    pub fn highlight(&self, mut rows: &mut [Row], highlighter: &Highlighter) {
        while let Some(line) = rows.first().map(|row| row.line) {
            let Some(block) = self.block_at(line).map(|index| &self.blocks[index]) else { return };
            let (section, own) = block.shown.find(line - block.first);
            let (section, first) = (&block.shown.sections[section], line - own);
            let streaming = self.streaming().is_some_and(|part| block.id == part.into());
            let count = rows.partition_point(|row| row.line < first + section.len());
            let (inside, rest) = std::mem::take(&mut rows).split_at_mut(count);
            section.highlight(inside, first, streaming, highlighter);
            rows = rest;
        }
    }
}

impl Section {
    /// Colours consecutive rows of this section, whose first line has the number `first`.
    pub fn highlight(
        &self,
        rows: &mut [Row],
        first: usize,
        streaming: bool,
        highlighter: &Highlighter,
    ) {
        let (Some(top), Some(bottom)) = (rows.first(), rows.last()) else { return };
        let lines = top.line - first..bottom.line - first + 1;
        let mut colors = Vec::new();
        while colors.len() < lines.len() {
            let rest = lines.start + colors.len()..lines.end;
            let next = match &self.content {
                Content::Markdown(document, _) => fence(document, rest, streaming, highlighter),
                Content::Diff(diff, _) => diff.colors(rest, highlighter),
                _ => return,
            };
            colors.extend(next.unwrap_or_else(|| vec![LineColors::default()]));
        }
        for row in rows {
            row.spans = colors[row.line - first - lines.start].paint(&row.spans);
        }
    }
}

/// The colours of as many of `lines` as are in the fenced block that the first is in.
///
/// A line that is still being written stays plain, or `for` would flash on its way to `format`.
fn fence(
    document: &Document,
    lines: Range<usize>,
    streaming: bool,
    highlighter: &Highlighter,
) -> Option<Vec<LineColors>> {
    let block = document.code_block_at(lines.start)?;
    let growing = streaming && block.inner.end == document.len();
    let Range { start, end } = block.inner;
    let end = if growing { end.min(document.ended_lines()) } else { end };
    if !(start..end).contains(&lines.start) {
        return None;
    }
    let language = Language::for_fence(document.info_string(&block))?;
    let source = document.source(block.outer.start..end);
    let snippet = Snippet { language, source, reading: 0, lines: end - start, growing };
    let code = |line| &document.text(start + line)[document.margin(start + line)..];
    let colors =
        highlighter.snippet(&snippet, code, lines.start - start..lines.end.min(end) - start);
    Some(lines.zip(colors).map(|(line, it)| it.after_margin(document.margin(line))).collect())
}

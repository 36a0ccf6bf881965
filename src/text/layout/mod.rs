//! Lays one source line out as screen rows, the way Vim's conceal does.
//!
//! A [`Line`] says what to show for which bytes and knows no width. The rows made from it are safe
//! for a terminal, never wider than asked, and tell which source bytes each cell stands for.

mod table;
mod wrap;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub use table::{Align, Column, TableRow};
use unicode_segmentation::UnicodeSegmentation;
pub use wrap::Breaks;
use wrap::Cell;

use super::{Look, Token, display};

/// A longer line is laid out in segments of about this size, each from a new row, so that showing
/// any part of it costs no more than that part.
pub const SEGMENT_BYTES: usize = 4096;

/// The index of the line's last segment.
pub fn last_segment(line: &str) -> usize {
    line.len().saturating_sub(1) / SEGMENT_BYTES
}

/// The bytes of a segment. Only the last one changes as a line grows.
pub fn segment(line: &str, index: usize) -> Range<usize> {
    const SEARCHED: usize = 64;
    let start = |index: usize| match index * SEGMENT_BYTES {
        0 => 0,
        at if at >= line.len() => line.len(),
        at => {
            let from = line.floor_char_boundary(at - SEARCHED);
            let near = &line[from..line.floor_char_boundary(at)];
            let cluster = || near.grapheme_indices(true).next_back().map_or(0, |(at, _)| at);
            from + near.rfind(' ').map_or_else(cluster, |space| space + 1)
        }
    };
    start(index)..start(index + 1)
}

/// The index of the segment that holds a byte.
pub fn segment_at(line: &str, byte: usize) -> usize {
    let last = last_segment(line);
    let index = (byte / SEGMENT_BYTES).min(last);
    index + usize::from(index < last && byte >= segment(line, index).end)
}

/// Bytes of a line that look alike. Bytes that are in no run are concealed.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub source: Range<usize>,
    /// What to show in place of the bytes.
    pub shown: Option<Cow<'static, str>>,
    pub look: Look,
}

impl Run {
    pub fn text(source: Range<usize>, look: impl Into<Look>) -> Self {
        Self { source, shown: None, look: look.into() }
    }

    pub fn replace(
        source: Range<usize>,
        shown: impl Into<Cow<'static, str>>,
        look: impl Into<Look>,
    ) -> Self {
        Self { source, shown: Some(shown.into()), look: look.into() }
    }

    /// Something that is seen but is not text, such as a gutter.
    pub fn decoration(shown: impl Into<Cow<'static, str>>, look: impl Into<Look>) -> Self {
        Self::replace(0..0, shown, look)
    }

    pub fn blank(cells: usize) -> Self {
        Self::decoration(" ".repeat(cells), Look::default())
    }
}

/// The cells that runs of a line take on one row.
pub fn width(line: &str, runs: &[Run]) -> usize {
    wrap::width(&wrap::cells(line, runs))
}

/// The indent that a window of this width can afford.
pub fn indent(wanted: usize, width: usize) -> usize {
    wanted.min(width / 4)
}

/// How to show one segment of a source line.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    /// Before the first row of the source line.
    pub gutter: Vec<Run>,
    /// Before each later row. As wide as `gutter`.
    pub hang: Vec<Run>,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    Wrapped(Vec<Run>, Breaks),
    /// Broken anywhere, with each row padded to the edge in this look, to show a background.
    Filled(Vec<Run>, Look),
    /// At most this many rows, the last ending in an ellipsis if there is more.
    Clipped(Vec<Run>, usize),
    /// One row, on which `middle` gives way so that `end` can be seen.
    Squeezed {
        middle: Vec<Run>,
        end: Vec<Run>,
    },
    /// A horizontal line across the width.
    Rule(Look),
    Table(TableRow),
}

impl From<Body> for Line {
    fn from(body: Body) -> Self {
        Self { gutter: Vec::new(), hang: Vec::new(), body }
    }
}

impl Line {
    /// At least one row. `start` is where in `text` the segment starts.
    pub fn rows(&self, text: &str, start: usize, indent: usize, width: usize) -> Vec<LineRow> {
        let width = width.max(1);
        let indent = self::indent(indent, width);
        let [mut gutter, mut hang] = [&self.gutter, &self.hang].map(|runs| wrap::cells(text, runs));
        // Deep nesting in a narrow window must leave room for the text.
        let most = (width - indent) * 2 / 3;
        for cells in [&mut gutter, &mut hang] {
            let mut excess = wrap::width(cells).saturating_sub(most);
            cells.retain(|cell| {
                let keep = excess == 0;
                excess = excess.saturating_sub(cell.width);
                keep
            });
        }
        let room = width - indent - wrap::width(&gutter).max(wrap::width(&hang));
        let mut next_key = start;
        let rows = self.body.rows(text, room).into_iter().enumerate().map(|(index, body)| {
            let first_byte = body.iter().find(|cell| !cell.source.is_empty());
            let key = match (&self.body, first_byte) {
                (Body::Wrapped(..) | Body::Filled(..), Some(cell)) if index > 0 => {
                    cell.source.start.max(next_key)
                }
                _ => next_key,
            };
            next_key = key + 1;
            let margin = if index == 0 && start == 0 { &gutter } else { &hang };
            let cells = wrap::blank(indent).chain(margin.iter().cloned()).chain(body);
            LineRow { key, spans: spans(cells).into() }
        });
        rows.collect()
    }
}

impl Body {
    fn rows<'t>(&'t self, text: &'t str, room: usize) -> Vec<Vec<Cell<'t>>> {
        match self {
            Self::Wrapped(runs, breaks) => wrap::wrap(wrap::cells(text, runs), room, *breaks),
            Self::Filled(runs, look) => {
                let mut rows = wrap::wrap(wrap::cells(text, runs), room, Breaks::Anywhere);
                for row in &mut rows {
                    row.resize(row.len() + room - wrap::width(row), Cell::decoration(" ", *look));
                }
                rows
            }
            Self::Clipped(runs, rows) => wrap::clip(wrap::cells(text, runs), room, *rows),
            Self::Squeezed { middle, end } => {
                let end = wrap::clip(wrap::cells(text, end), room / 2, 1).concat();
                let middle = wrap::clip(wrap::cells(text, middle), room - wrap::width(&end), 1);
                vec![[middle.concat(), end].concat()]
            }
            Self::Rule(look) => vec![vec![Cell::decoration("─", *look); room]],
            Self::Table(row) => row.rows(text, room),
        }
    }
}

/// One screen row of a source line.
#[derive(Debug, Clone, PartialEq)]
pub struct LineRow {
    /// A byte by which to find the row again at any width. It grows from row to row, and in
    /// wrapped text it is the row's first byte.
    pub key: usize,
    pub spans: Arc<[Span]>,
}

/// Cells of one row that look alike.
#[derive(Debug, Clone, PartialEq)]
pub struct Span {
    /// Holds no control character.
    pub text: String,
    pub look: Look,
    /// The bytes of the source line that it stands for. Empty for gutters and padding.
    pub source: Range<usize>,
    /// Whether `text` is those very bytes.
    verbatim: bool,
}

impl Span {
    /// Its glyphs, each with the bytes of the source line that it stands for.
    pub fn glyphs(&self) -> impl Iterator<Item = display::Glyph<'_>> {
        display::glyphs(&self.text).map(|glyph| {
            let Range { start, end } = self.source;
            let own = start + glyph.source.start..start + glyph.source.end;
            display::Glyph { source: if self.verbatim { own } else { start..end }, ..glyph }
        })
    }
}

/// The same row, with a token added to each glyph whose first source byte has one.
pub fn mark(row: &[Span], token_at: impl Fn(usize) -> Option<Token>) -> Vec<Span> {
    let token_at = &token_at;
    spans(row.iter().flat_map(|span| {
        span.glyphs().map(move |display::Glyph { source, shown, width, .. }| {
            let token = source.clone().next().and_then(token_at);
            let look = token.map_or(span.look, |token| span.look.with(token));
            Cell { shown, width, look, source, verbatim: span.verbatim }
        })
    }))
}

fn spans<'t>(cells: impl Iterator<Item = Cell<'t>>) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for Cell { shown, look, source, verbatim, .. } in cells {
        match spans.last_mut() {
            Some(last)
                if (last.look, last.verbatim) == (look, verbatim)
                    && if verbatim {
                        last.source.end == source.start
                    } else {
                        last.source == source
                    } =>
            {
                last.text.push_str(&shown);
                last.source.end = source.end;
            }
            _ => spans.push(Span { text: shown.into_owned(), look, source, verbatim }),
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str, width: usize, body: impl Fn(Vec<Run>) -> Body) -> Vec<String> {
        let line = Line::from(body(vec![Run::text(0..text.len(), Look::default())]));
        let shown = |row: &LineRow| row.spans.iter().map(|span| span.text.as_str()).collect();
        line.rows(text, 0, 0, width).iter().map(shown).collect()
    }

    #[test]
    fn prose_breaks_between_words_and_wide_characters() {
        let wrapped = |text, width| rows(text, width, |runs| Body::Wrapped(runs, Breaks::Words));
        assert_eq!(wrapped("one two  three", 7), ["one two", "three"]);
        assert_eq!(wrapped("see abcdefghij", 7), ["see abc", "defghij"]);
        assert_eq!(wrapped("日本語。次の文", 7), ["日本", "語。次", "の文"]);
        assert_eq!(wrapped("", 7), [""]);
        assert_eq!(wrapped("日", 1), ["…"]);
    }

    #[test]
    fn code_keeps_every_space() {
        let wrapped = rows("\ta  b   c", 6, |runs| Body::Wrapped(runs, Breaks::Anywhere));
        assert_eq!(wrapped, ["    a ", " b   c"]);
    }

    #[test]
    fn clipping_ends_in_an_ellipsis() {
        assert_eq!(
            rows("one two three four", 7, |runs| Body::Clipped(runs, 2)),
            ["one two", "three…"]
        );
        assert_eq!(rows("one two three", 6, |runs| Body::Clipped(runs, 1)), ["one t…"]);
    }

    #[test]
    fn segments_cover_a_line_and_split_no_cluster() {
        let line = "e\u{301}日👩‍👩‍👧".repeat(1000);
        let segments: Vec<_> = (0..=last_segment(&line)).map(|at| segment(&line, at)).collect();
        assert_eq!(segments.iter().map(|bytes| &line[bytes.clone()]).collect::<String>(), line);
        for (index, bytes) in segments.into_iter().enumerate() {
            assert!(line[bytes.start..].starts_with(['e', '日', '👩']));
            assert!(!line[..bytes.start].ends_with('\u{200d}'));
            assert_eq!([bytes.start, bytes.end - 1].map(|at| segment_at(&line, at)), [index; 2]);
        }
    }
}

//! Screen rows: laid out on demand, cached, and walked one at a time.
//!
//! Nothing here knows how many rows there are in all, since that would take laying them all out.

use std::borrow::BorrowMut;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::block::BlockId;
use super::diff::Diff;
use super::section::{Content, Section};
use super::{Point, Transcript, tool};
use crate::protocol::FileDiff;
use crate::syntax::Highlighter;
use crate::text::layout::{self, LineRow, Span};

/// Many screens' worth. When the cache is full it starts again, which costs one screen.
const CACHED_SEGMENTS: usize = 1024;

/// One row of the screen. Paint it from [`Span::glyphs`], which gives each glyph's source bytes.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// The number of the line that it shows part of.
    pub line: usize,
    pub spans: Arc<[Span]>,
}

/// The first rows of a diff, `most` at most.
pub fn diff_rows(
    diff: &FileDiff,
    width: usize,
    most: usize,
    highlighter: &Highlighter,
) -> Vec<Row> {
    let diff = Diff::new(diff);
    let lines = diff.len();
    let mut section = Content::Diff(diff, lines).at(0);
    let mut rows: Vec<_> = section_rows(&mut section, width).take(most).collect();
    section.highlight(&mut rows, 0, false, highlighter);
    rows
}

/// The rows of a shell command, in which every character can be seen.
pub fn command_rows(command: &str, width: usize) -> impl Iterator<Item = Row> + use<> {
    section_rows(tool::command(command).at(0), width)
}

fn section_rows(mut section: impl BorrowMut<Section>, width: usize) -> impl Iterator<Item = Row> {
    let (mut line, mut segment) = (0, 0);
    let segments = std::iter::from_fn(move || {
        let section = section.borrow_mut();
        let rows = (line < section.len()).then(|| section.rows(line, segment, width))?;
        let own = line;
        let last = segment == section.last_segment(line);
        (line, segment) = if last { (line + 1, 0) } else { (line, segment + 1) };
        Some(rows.into_iter().map(move |row| Row { line: own, spans: row.spans }))
    });
    segments.flatten()
}

#[derive(Debug, Default)]
pub struct RowCache {
    /// By block, line in the block, segment and width.
    segments: BTreeMap<(BlockId, usize, usize, usize), Arc<[LineRow]>>,
    #[cfg(test)]
    pub layouts: usize,
}

impl RowCache {
    /// Forgets a block's rows from one of its lines on.
    pub fn forget(&mut self, block: BlockId, line: usize) {
        let stale = (block, line, 0, 0)..(block, usize::MAX, 0, 0);
        self.segments.extract_if(stale, |_, _| true).for_each(drop);
    }
}

/// The address of a row, at one width and until the transcript changes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: usize,
    segment: usize,
    row: usize,
}

/// A transcript that has lines, seen at one width.
pub struct Rows<'t> {
    transcript: &'t mut Transcript,
    width: usize,
}

impl<'t> Rows<'t> {
    pub fn of(transcript: &'t mut Transcript, width: usize) -> Option<Self> {
        (transcript.line_count() > 0).then_some(Self { transcript, width })
    }

    pub fn transcript(&self) -> &Transcript {
        self.transcript
    }

    pub fn get(&mut self, place: Place) -> LineRow {
        self.segment(place.line, place.segment)[place.row].clone()
    }

    pub fn last(&mut self) -> Place {
        self.last_of(self.transcript.line_count() - 1)
    }

    pub fn last_of(&mut self, line: usize) -> Place {
        let (section, own) = self.section(line);
        self.end_of_segment(line, section.last_segment(own))
    }

    pub fn after(&mut self, Place { line, segment, row }: Place) -> Option<Place> {
        if row + 1 < self.segment(line, segment).len() {
            return Some(Place { line, segment, row: row + 1 });
        }
        let (section, own) = self.section(line);
        if segment < section.last_segment(own) {
            return Some(Place { line, segment: segment + 1, row: 0 });
        }
        (line + 1 < self.transcript.line_count()).then_some(Place {
            line: line + 1,
            segment: 0,
            row: 0,
        })
    }

    pub fn before(&mut self, place: Place) -> Option<Place> {
        match place {
            Place { line, segment: 0, row: 0 } => Some(self.last_of(line.checked_sub(1)?)),
            Place { line, segment, row: 0 } => Some(self.end_of_segment(line, segment - 1)),
            Place { row, .. } => Some(Place { row: row - 1, ..place }),
        }
    }

    /// The row `count` below, or above if it is negative, or else the last that there is.
    pub fn offset(&mut self, mut place: Place, count: isize) -> Place {
        for _ in 0..count.unsigned_abs() {
            match if count < 0 { self.before(place) } else { self.after(place) } {
                Some(next) => place = next,
                None => break,
            }
        }
        place
    }

    /// The row whose [`LineRow::key`] is at or before the point's byte.
    pub fn by_key(&mut self, point: Point) -> Place {
        let (line, segment) = self.segment_at(point);
        let after = self.segment(line, segment).partition_point(|row| row.key <= point.byte);
        Place { line, segment, row: after.saturating_sub(1) }
    }

    /// The row and column of a cursor. On a byte that is not shown, it is on the next that is.
    pub fn cursor(&mut self, point: Point) -> (Place, usize) {
        let (line, segment) = self.segment_at(point);
        let indent = self.section(line).0.indent;
        let rows = self.segment(line, segment);
        let glyphs = rows.iter().enumerate().flat_map(|(row, LineRow { spans, .. })| {
            spans.iter().flat_map(Span::glyphs).scan(0, move |next, glyph| {
                let column = std::mem::replace(next, *next + glyph.width);
                Some((glyph.source, row, column))
            })
        });
        let nearest = glyphs
            .filter(|(source, ..)| !source.is_empty())
            .min_by_key(|(source, ..)| (source.end <= point.byte, source.end.abs_diff(point.byte)));
        let blank = (0, layout::indent(indent, self.width));
        let (row, column) = nearest.map_or(blank, |(_, row, column)| (row, column));
        (Place { line, segment, row }, column)
    }

    /// The text that a row shows at a column, or else the nearest on that row.
    pub fn point_at(&mut self, place: Place, column: usize) -> Point {
        let row = self.get(place);
        let (mut end, mut byte) = (0, 0);
        for glyph in row.spans.iter().flat_map(Span::glyphs) {
            end += glyph.width;
            if !glyph.source.is_empty() {
                byte = glyph.source.start;
                if end > column {
                    break;
                }
            }
        }
        Point { line: place.line, byte }
    }

    fn end_of_segment(&mut self, line: usize, segment: usize) -> Place {
        Place { line, segment, row: self.segment(line, segment).len() - 1 }
    }

    fn segment_at(&self, Point { line, byte }: Point) -> (usize, usize) {
        let line = line.min(self.transcript.line_count() - 1);
        let (section, own) = self.section(line);
        (line, layout::segment_at(section.text(own), byte).min(section.last_segment(own)))
    }

    /// The section that holds a line, and the line's index there.
    fn section(&self, line: usize) -> (&Section, usize) {
        let block = &self.transcript.blocks[self.transcript.block_at(line).unwrap_or_default()];
        let (section, own) = block.shown.find(line - block.first);
        (&block.shown.sections[section], own)
    }

    fn segment(&mut self, line: usize, segment: usize) -> Arc<[LineRow]> {
        let index = self.transcript.block_at(line).unwrap_or_default();
        let Transcript { blocks, cache, .. } = &mut *self.transcript;
        let block = &mut blocks[index];
        if cache.segments.len() > CACHED_SEGMENTS {
            cache.segments.clear();
        }
        let key = (block.id, line - block.first, segment, self.width);
        let rows = cache.segments.entry(key).or_insert_with(|| {
            #[cfg(test)]
            (cache.layouts += 1);
            let (section, own) = block.shown.find(line - block.first);
            block.shown.sections[section].rows(own, segment, self.width).into()
        });
        rows.clone()
    }
}

//! A window onto a transcript.
//!
//! It either follows the end or is anchored to the text of its top row, which then stays put
//! through new output, paging and resizing. Each call costs about a screen of rows.

use super::rows::{Place, Row, Rows};
use super::{Point, Position, Transcript};
use crate::protocol::PageAt;

/// Messages are wanted once they are within this many screens of lines.
const SCREENS_AHEAD: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    Top,
    Middle,
    Bottom,
}

impl Edge {
    /// How many rows are above it in a window of some height.
    pub fn row(self, height: usize) -> isize {
        let bottom = isize::try_from(height.saturating_sub(1)).unwrap_or(isize::MAX);
        match self {
            Self::Top => 0,
            Self::Middle => bottom / 2,
            Self::Bottom => bottom,
        }
    }
}

/// A new one follows the end. Give it a size before anything else.
#[derive(Debug, Clone, Default)]
pub struct Viewport {
    width: usize,
    height: usize,
    /// `None` while it follows the end.
    anchor: Option<Position>,
    /// How much had arrived in the transcript when its end was last in sight.
    seen: u64,
}

impl Viewport {
    pub fn resize(&mut self, width: usize, height: usize) {
        (self.width, self.height) = (width, height);
    }

    /// From the top. There are fewer than its height only if the whole transcript has fewer.
    pub fn rows(&mut self, transcript: &mut Transcript) -> Vec<Row> {
        if !self.is_following() {
            self.hold(transcript);
        }
        let Some(mut rows) = self.over(transcript) else { return Vec::new() };
        let places = self.places(&mut rows);
        if places.last().is_some_and(|&last| rows.after(last).is_none()) {
            self.seen = rows.transcript().arrivals;
        }
        places
            .into_iter()
            .map(|place| Row { line: place.line, spans: rows.get(place).spans })
            .collect()
    }

    /// The column and row at which to show a cursor, if it is in sight.
    pub fn locate(&self, transcript: &mut Transcript, cursor: Point) -> Option<(usize, usize)> {
        let mut rows = self.over(transcript)?;
        let (place, column) = rows.cursor(cursor);
        Some((column, self.places(&mut rows).binary_search(&place).ok()?))
    }

    pub fn is_following(&self) -> bool {
        self.anchor.is_none()
    }

    /// The text of its top row, unless it follows the end.
    pub fn anchor(&self) -> Option<Position> {
        self.anchor
    }

    /// Goes to the end and stays there.
    pub fn follow(&mut self) {
        self.anchor = None;
    }

    /// Stays on the text that it shows, even at the end, as a selection needs.
    pub fn hold(&mut self, transcript: &mut Transcript) {
        let Some(mut rows) = self.over(transcript) else { return };
        let top = self.top(&mut rows);
        // An anchor that is on the top row is kept, since its byte is what survives a resize.
        if self.is_following() || top != self.anchored(&mut rows) {
            self.anchor_at(&mut rows, top);
        }
    }

    /// Whether there are rows below the last that it shows.
    pub fn has_more_below(&self, transcript: &mut Transcript) -> bool {
        let Some(mut rows) = self.over(transcript) else { return false };
        self.places(&mut rows).last().is_some_and(|&last| rows.after(last).is_some())
    }

    /// Whether something has arrived since [`Self::rows`] last showed the end.
    pub fn has_news(&self, transcript: &Transcript) -> bool {
        !self.is_following() && self.seen != transcript.arrivals
    }

    /// The page to ask for, if a hole is near what it shows or within `rows` more.
    pub fn missing(&self, transcript: &Transcript, rows: usize) -> Option<PageAt> {
        let top = match self.anchor {
            Some(anchor) => transcript.point(anchor).line,
            None => transcript.line_count().saturating_sub(self.height),
        };
        let ahead = SCREENS_AHEAD * self.height + rows;
        transcript.missing(top.saturating_sub(ahead)..=top + self.height + ahead, top)
    }

    /// The text at a column and row, or else the nearest.
    pub fn point_at(
        &self,
        transcript: &mut Transcript,
        column: usize,
        row: usize,
    ) -> Option<Point> {
        let mut rows = self.over(transcript)?;
        let places = self.places(&mut rows);
        Some(rows.point_at(*places.get(row).or(places.last())?, column))
    }

    /// The point `by` rows below a cursor, or above, at `column` or else at the cursor's own; and
    /// that column.
    pub fn step(
        &self,
        transcript: &mut Transcript,
        cursor: Point,
        by: isize,
        column: Option<usize>,
    ) -> Option<(Point, usize)> {
        let mut rows = self.over(transcript)?;
        let (from, own) = rows.cursor(cursor);
        let (to, column) = (rows.offset(from, by), column.unwrap_or(own));
        (by == 0 || to != from).then(|| (rows.point_at(to, column), column))
    }

    /// Moves down by rows, or up if negative. Scrolling down to the end follows it.
    pub fn scroll(&mut self, transcript: &mut Transcript, by: isize) {
        let Some(mut rows) = self.over(transcript) else { return };
        let from = self.top(&mut rows);
        let top = rows.offset(from, by);
        if top != from {
            self.anchor_at(&mut rows, top);
        }
        if by > 0 && !self.has_more_below(transcript) {
            self.follow();
        }
    }

    /// Scrolls as little as it takes to show a cursor. Afterwards it follows the end if the cursor
    /// is on the last line and the end is in sight, and otherwise holds still.
    pub fn reveal(&mut self, transcript: &mut Transcript, cursor: Point) {
        let Some(mut rows) = self.over(transcript) else { return };
        let (place, _) = rows.cursor(cursor);
        let places = self.places(&mut rows);
        if places.first().is_some_and(|&top| place < top) {
            self.anchor_at(&mut rows, place);
        } else if places.last().is_some_and(|&bottom| place > bottom) {
            let top = rows.offset(place, -Edge::Bottom.row(self.height));
            self.anchor_at(&mut rows, top);
        }
        if cursor.line + 1 >= transcript.line_count() && !self.has_more_below(transcript) {
            self.follow();
        } else {
            self.hold(transcript);
        }
    }

    /// Puts a cursor's row at an edge (`zt`, `zz`, `zb`), as far as the text reaches.
    pub fn align(&mut self, transcript: &mut Transcript, cursor: Point, edge: Edge) {
        let Some(mut rows) = self.over(transcript) else { return };
        let (place, _) = rows.cursor(cursor);
        let top = rows.offset(place, -edge.row(self.height));
        self.anchor_at(&mut rows, top);
    }

    /// The cursor if it is in sight, or else the nearest point that is: where scrolling leaves it.
    pub fn confine(&self, transcript: &mut Transcript, cursor: Point) -> Point {
        let Some(mut rows) = self.over(transcript) else { return cursor };
        let (place, _) = rows.cursor(cursor);
        match self.places(&mut rows)[..] {
            [top, ..] if place < top => rows.point_at(top, 0),
            [.., bottom] if place > bottom => rows.point_at(bottom, 0),
            _ => cursor,
        }
    }

    fn over<'t>(&self, transcript: &'t mut Transcript) -> Option<Rows<'t>> {
        Rows::of(transcript, self.width).filter(|_| self.width > 0 && self.height > 0)
    }

    fn anchor_at(&mut self, rows: &mut Rows, top: Place) {
        let byte = rows.get(top).key;
        self.anchor = rows.transcript().position(Point { line: top.line, byte });
    }

    fn top(&self, rows: &mut Rows) -> Place {
        self.places(rows).first().copied().unwrap_or_default()
    }

    /// The row of the anchor, or the last row while it follows.
    fn anchored(&self, rows: &mut Rows) -> Place {
        let Some(anchor) = self.anchor else { return rows.last() };
        match rows.transcript().exact_point(anchor) {
            Ok(point) => rows.by_key(Point { byte: anchor.byte, ..point }),
            Err(line_before) => rows.last_of(line_before),
        }
    }

    /// The rows in sight. Where those from the anchor on are too few, earlier ones fill up.
    fn places(&self, rows: &mut Rows) -> Vec<Place> {
        let first = self.anchored(rows);
        let mut below = vec![first];
        while below.len() < self.height
            && let Some(next) = rows.after(below[below.len() - 1])
        {
            below.push(next);
        }
        let mut places = Vec::with_capacity(self.height);
        while places.len() + below.len() < self.height
            && let Some(previous) = rows.before(places.last().copied().unwrap_or(first))
        {
            places.push(previous);
        }
        places.reverse();
        places.extend(below);
        places
    }
}

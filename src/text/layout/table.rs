//! Lays out one row of a table. Columns too wide for the window share it and wrap their text.

use std::sync::Arc;

use super::Run;
use super::wrap::{self, Breaks, Cell};
use crate::text::Look;

const SEPARATOR: [&str; 3] = [" ", "│", " "];
const CROSSING: [&str; 3] = ["─", "┼", "─"];

/// With less room than this for each column, a row is shown as running text.
const NARROWEST: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Center,
    Right,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Column {
    /// Of its widest text.
    pub width: usize,
    pub align: Align,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TableRow {
    /// The same for every row of the table.
    pub columns: Arc<[Column]>,
    /// The text of each column, or `None` for the rule under the header.
    pub texts: Option<Vec<Vec<Run>>>,
    /// Of the rule and the separators.
    pub lines: Look,
}

impl TableRow {
    pub(super) fn rows<'t>(&'t self, line: &'t str, room: usize) -> Vec<Vec<Cell<'t>>> {
        let draw = |shown| Cell::decoration(shown, self.lines);
        let widths = self.widths(room);
        let Some(texts) = &self.texts else {
            let rules = widths.unwrap_or(vec![room]).into_iter().map(|n| vec![draw("─"); n]);
            return vec![rules.collect::<Vec<_>>().join(&CROSSING.map(draw)[..])];
        };
        let separator = SEPARATOR.map(draw);
        let texts = texts.iter().map(|runs| wrap::cells(line, runs));
        let Some(widths) = widths.filter(|widths| texts.len() <= widths.len()) else {
            return wrap::wrap(texts.collect::<Vec<_>>().join(&separator[..]), room, Breaks::Words);
        };
        let wrapped =
            texts.zip(&widths).map(|(text, &width)| wrap::wrap(text, width, Breaks::Words));
        let wrapped: Vec<_> = wrapped.collect();
        let row = |y: usize| {
            let padded =
                widths.iter().zip(&*self.columns).enumerate().map(|(x, (width, column))| {
                    let text =
                        wrapped.get(x).and_then(|rows| rows.get(y)).map_or(&[][..], Vec::as_slice);
                    let spare = width - wrap::width(text);
                    let before = match column.align {
                        Align::Left => 0,
                        Align::Center => spare / 2,
                        Align::Right => spare,
                    };
                    let text = text.iter().cloned();
                    wrap::blank(before).chain(text).chain(wrap::blank(spare - before)).collect()
                });
            padded.collect::<Vec<Vec<_>>>().join(&separator[..])
        };
        (0..wrapped.iter().map(Vec::len).max().unwrap_or(1)).map(row).collect()
    }

    /// Narrow columns get what they need, and the others share the rest evenly.
    fn widths(&self, room: usize) -> Option<Vec<usize>> {
        let count = self.columns.len();
        let mut left = room.checked_sub(SEPARATOR.len() * count.checked_sub(1)?)?;
        let mut widths: Vec<_> = self.columns.iter().map(|column| column.width.max(1)).collect();
        let mut narrowest_first: Vec<_> = widths.iter_mut().collect();
        narrowest_first.sort();
        for (done, width) in narrowest_first.into_iter().enumerate() {
            let share = left / (count - done);
            if share < NARROWEST.min(*width) {
                return None;
            }
            *width = share.min(*width);
            left -= *width;
        }
        Some(widths)
    }
}

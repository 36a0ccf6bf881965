//! Turns runs into cells, and breaks cells into rows.

use std::borrow::Cow;
use std::ops::Range;

use super::Run;
use crate::text::display::Glyph;
use crate::text::{Look, Token};

/// Punctuation that stays with the wide character before it.
const NEVER_FIRST: &str = "、。，．！？：；）」』】.,!?:;)";

/// Where a row may end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Breaks {
    /// At spaces, which are then not shown, and around wide characters.
    Words,
    /// At the edge, so that every character is shown.
    Anywhere,
}

/// One glyph on its way to a row.
#[derive(Clone)]
pub struct Cell<'t> {
    pub shown: Cow<'t, str>,
    pub width: usize,
    pub look: Look,
    pub source: Range<usize>,
    pub verbatim: bool,
}

impl Cell<'_> {
    /// `shown` must be one cell wide.
    pub fn decoration(shown: &'static str, look: Look) -> Self {
        Self { shown: shown.into(), width: 1, look, source: 0..0, verbatim: false }
    }

    fn is_space(&self) -> bool {
        self.shown.starts_with(' ')
    }
}

pub fn blank<'t>(cells: usize) -> impl Iterator<Item = Cell<'t>> {
    std::iter::repeat_n(Cell::decoration(" ", Look::default()), cells)
}

pub fn width(cells: &[Cell]) -> usize {
    cells.iter().map(|cell| cell.width).sum()
}

pub fn cells<'t>(line: &'t str, runs: &'t [Run]) -> Vec<Cell<'t>> {
    let mut cells = Vec::with_capacity(runs.iter().map(|run| run.source.len()).sum());
    let mut column = 0;
    for run in runs {
        let (text, mut at) = match &run.shown {
            Some(shown) => (shown.as_ref(), 0),
            None => (&line[..run.source.end], run.source.start),
        };
        while let Some(Glyph { source, shown, width, escaped }) = Glyph::at(text, at, column) {
            at = source.end;
            column += width;
            cells.push(Cell {
                verbatim: run.shown.is_none() && shown == text[source.clone()],
                source: if run.shown.is_some() { run.source.clone() } else { source },
                look: if escaped { run.look.with(Token::Escaped) } else { run.look },
                shown,
                width,
            });
        }
    }
    cells
}

/// At least one row, and none wider than `room`, which must not be zero.
pub fn wrap(mut cells: Vec<Cell>, room: usize, breaks: Breaks) -> Vec<Vec<Cell>> {
    for cell in cells.iter_mut().filter(|cell| cell.width > room) {
        (cell.shown, cell.width, cell.verbatim) = ("…".into(), 1, false);
    }
    let mut rows = Vec::new();
    let mut rest = &cells[..];
    loop {
        let fit = fitting(rest, room);
        if fit == rest.len() && rows.is_empty() {
            return vec![cells];
        }
        let (mut row, after) = rest.split_at(match breaks {
            Breaks::Words if fit < rest.len() => word_break(rest, fit, room),
            _ => fit,
        });
        rest = after;
        if breaks == Breaks::Words {
            row = &row[..row.iter().rposition(|cell| !cell.is_space()).map_or(0, |last| last + 1)];
            rest = &rest[rest.iter().take_while(|cell| cell.is_space()).count()..];
        }
        rows.push(row.to_vec());
        if rest.is_empty() {
            return rows;
        }
    }
}

/// At most `rows` rows, with an ellipsis if that is not all. A single row is filled to its edge.
pub fn clip(cells: Vec<Cell>, room: usize, rows: usize) -> Vec<Vec<Cell>> {
    if room == 0 {
        return vec![Vec::new()];
    }
    let mut wrapped = wrap(cells, room, if rows == 1 { Breaks::Anywhere } else { Breaks::Words });
    if wrapped.len() > rows {
        wrapped.truncate(rows);
        if let Some(last) = wrapped.last_mut() {
            let look = last.last().map(|cell| cell.look).unwrap_or_default();
            last.truncate(fitting(last, room - 1));
            last.push(Cell::decoration("…", look));
        }
    }
    wrapped
}

/// How many of the cells fit.
fn fitting(cells: &[Cell], room: usize) -> usize {
    let mut used = 0;
    let fits = |cell: &&Cell| {
        used += cell.width;
        used <= room
    };
    cells.iter().take_while(fits).count()
}

/// Where to end a row on which `fit` of the cells fit, and more follow.
fn word_break(cells: &[Cell], fit: usize, room: usize) -> usize {
    let may_break = |&at: &usize| {
        let (before, after) = (&cells[at - 1], &cells[at]);
        let closes = after.shown.starts_with(|c| NEVER_FIRST.contains(c));
        before.is_space() || after.is_space() || (before.width.max(after.width) == 2 && !closes)
    };
    let Some(at) = (1..=fit).rev().find(may_break) else { return fit };
    // A word that needs more than a row anyway may as well start on this one.
    let next_row = at + fitting(&cells[at..], room);
    let too_long = next_row < cells.len() && !(at + 1..=next_row).any(|at| may_break(&at));
    if too_long { fit } else { at }
}

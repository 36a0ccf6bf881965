//! Finds rows that have moved between two frames, so that the terminal can move them itself.
//!
//! It only advises: whatever it picks, the rows are compared again afterwards.

use std::ops::Range;

use ratatui::buffer::Cell;

/// About what the sequences of a scroll cost, in cells.
const COST: isize = 24;

#[derive(Debug, PartialEq)]
pub struct Scroll {
    pub rows: Range<usize>,
    /// Negative for down.
    pub up: isize,
}

/// A row's text, boiled down.
#[derive(Clone, Copy, PartialEq)]
pub struct Digest {
    hash: u64,
    /// The cells that are not blank: about what it costs to draw.
    ink: isize,
}

impl Digest {
    pub fn of(row: &[Cell]) -> Self {
        const FNV_PRIME: u64 = 0x100_0000_01b3;
        let bytes = row.iter().flat_map(|cell| cell.symbol().bytes());
        bytes.fold(Self { hash: 0, ink: 0 }, |Self { hash, ink }, byte| Self {
            hash: (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME),
            ink: ink + isize::from(byte != b' '),
        })
    }
}

/// The scroll that saves the most drawing, if any saves more than it costs.
pub fn find(old: &[Digest], new: &[Digest]) -> Option<Scroll> {
    let reversed = |rows: &[Digest]| rows.iter().rev().copied().collect::<Vec<_>>();
    let (saved_up, up) = best_upward(old, new);
    let (saved_down, Scroll { rows, up: down }) = best_upward(&reversed(old), &reversed(new));
    let down = Scroll { rows: old.len() - rows.end..old.len() - rows.start, up: -down };
    (saved_up.max(saved_down) > COST).then_some(if saved_up >= saved_down { up } else { down })
}

fn best_upward(old: &[Digest], new: &[Digest]) -> (isize, Scroll) {
    let cost = |over: Digest, y: usize| if over == new[y] { 0 } else { new[y].ink.max(over.ink) };
    // What it saves to draw the rows before each on blank rows rather than on the old ones.
    let mut blanked = vec![0];
    for y in 0..new.len() {
        blanked.push(blanked[y] + cost(old[y], y) - new[y].ink);
    }
    let mut best = (0, Scroll { rows: 0..0, up: 0 });
    for by in 1..new.len() {
        // The run of rows that gains most from the move, found as a maximum subarray.
        let (mut start, mut run) = (0, 0);
        for y in 0..new.len() - by {
            if run <= 0 {
                (start, run) = (y, 0);
            }
            run += cost(old[y], y) - cost(old[y + by], y);
            let saved = run + blanked[y + 1 + by] - blanked[y + 1];
            if saved > best.0 && old[y + by] == new[y] {
                best = (saved, Scroll { rows: start..y + 1 + by, up: by as isize });
            }
        }
    }
    best
}

//! Steps through one line by grapheme cluster, and measures it in Vim's columns.
//!
//! Any byte offset is accepted: one inside a cluster or past the end is rounded down.

use std::ops::Range;

use unicode_segmentation::GraphemeCursor;

use super::display;

/// Columns from one tab stop to the next.
pub const TAB_STOP: usize = 8;

/// One cluster: its bytes, and the columns that it covers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cell {
    pub bytes: Range<usize>,
    pub columns: Range<usize>,
}

/// Two ASCII characters never join, which spares most text the Unicode rules.
fn plainly_a_boundary(line: &str, at: usize) -> bool {
    let bytes = line.as_bytes();
    at == 0 || at >= bytes.len() || (bytes[at - 1] | bytes[at]).is_ascii()
}

/// The start of the cluster that holds byte `at`, or the end of the line.
pub fn floor(line: &str, at: usize) -> usize {
    let at = line.floor_char_boundary(at);
    if plainly_a_boundary(line, at) {
        return at;
    }
    let mut cursor = GraphemeCursor::new(at, line.len(), true);
    match cursor.is_boundary(line, 0) {
        Ok(false) => cursor.prev_boundary(line, 0).ok().flatten().unwrap_or(0),
        _ => at,
    }
}

/// The end of the cluster that holds byte `at`.
pub fn next(line: &str, at: usize) -> usize {
    let at = line.floor_char_boundary(at);
    if line.as_bytes().get(at).is_none_or(u8::is_ascii) && plainly_a_boundary(line, at + 1) {
        return line.len().min(at + 1);
    }
    let boundary = GraphemeCursor::new(at, line.len(), true).next_boundary(line, 0);
    boundary.ok().flatten().unwrap_or(line.len())
}

/// The start of the cluster before byte `at`, or 0.
pub fn previous(line: &str, at: usize) -> usize {
    floor(line, at.min(line.len()).saturating_sub(1))
}

pub fn cells(line: &str) -> impl Iterator<Item = Cell> {
    cells_from(line, 0)
}

/// The clusters from byte `start`, before which each byte takes one column.
fn cells_from(line: &str, start: usize) -> impl Iterator<Item = Cell> {
    let (mut at, mut column) = (start, start);
    std::iter::from_fn(move || {
        let end = (at < line.len()).then(|| next(line, at))?;
        let width = match &line[at..end] {
            "\t" => TAB_STOP - column % TAB_STOP,
            cluster => display::width(cluster),
        };
        let cell = Cell { bytes: at..end, columns: column..column + width };
        (at, column) = (end, column + width);
        Some(cell)
    })
}

/// The first cell that `wanted` picks, or the one column just past the end of the line.
/// Plain ASCII before byte `from` is skipped unseen.
fn find(line: &str, from: usize, wanted: impl Fn(&Cell) -> bool) -> Cell {
    let plain = line.bytes().take(from).take_while(|byte| matches!(byte, b' '..=b'~')).count();
    let mut width = 0;
    let found = cells_from(line, plain.saturating_sub(1)).find(|cell| {
        width = cell.columns.end;
        wanted(cell)
    });
    found.unwrap_or(Cell { bytes: line.len()..line.len(), columns: width..width + 1 })
}

/// The cluster that holds byte `at`.
pub fn at_byte(line: &str, at: usize) -> Cell {
    find(line, at, |cell| cell.bytes.end > at)
}

/// The cluster that covers `column`.
pub fn at_column(line: &str, column: usize) -> Cell {
    find(line, column, |cell| cell.columns.end > column)
}

/// The columns that a line covers.
pub fn width(line: &str) -> usize {
    at_byte(line, line.len()).columns.start
}

#[cfg(test)]
mod tests {
    use unicode_segmentation::UnicodeSegmentation;

    use super::*;

    const LINE: &str = "ae\u{301}\t日👩‍👩‍👧🇩🇪🇫🇷x";

    #[test]
    fn steps_agree_with_unicode_from_every_byte() {
        for (start, cluster) in LINE.grapheme_indices(true) {
            let end = start + cluster.len();
            assert_eq!(previous(LINE, end), start);
            for at in start..end {
                assert_eq!((floor(LINE, at), next(LINE, at)), (start, end));
            }
        }
    }

    #[test]
    fn shortcuts_agree_with_walking_every_cell() {
        for cell in cells(LINE) {
            assert!(cell.bytes.clone().all(|at| at_byte(LINE, at) == cell));
            assert!(cell.columns.clone().all(|column| at_column(LINE, column) == cell));
        }
        assert_eq!([width(LINE), width("abc"), width("")], [17, 3, 0]);
    }
}

//! Soft wrap for editable text. Drawing and `gj` both ask here, so they agree.

use std::ops::Range;

use super::display::Glyph;
use super::grapheme::TAB_STOP;

/// The bytes of each screen row of `line`; an empty line has one row. A row ends after a blank
/// where it can, is at most `width` cells wide unless one glyph is wider, and is measured as
/// [`glyphs`] measures it alone. Costs only the rows that are taken.
pub fn rows(line: &str, width: usize) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let end = row_end(line, start, width);
        next = (end < line.len()).then_some(end);
        Some(start..end)
    })
}

/// The glyphs of one row. A tab is as wide as Vim counts it, so `j` and blocks keep to a column.
pub fn glyphs(row: &str) -> impl Iterator<Item = Glyph<'_>> {
    let (mut at, mut column) = (0, 0);
    std::iter::from_fn(move || {
        let mut glyph = Glyph::at(row, at, column)?;
        if row[at..].starts_with('\t') {
            glyph.width = TAB_STOP - column % TAB_STOP;
            glyph.shown = " ".repeat(glyph.width).into();
        }
        (at, column) = (glyph.source.end, column + glyph.width);
        Some(glyph)
    })
}

fn row_end(line: &str, start: usize, width: usize) -> usize {
    let (mut at, mut column, mut last_break) = (start, 0, None);
    for glyph in glyphs(&line[start..]) {
        column += glyph.width;
        if column > width && at > start {
            // Scripts with wide characters put no blanks between words.
            return last_break.filter(|_| glyph.width == 1).unwrap_or(at);
        }
        at = start + glyph.source.end;
        if glyph.width > 1 || glyph.shown == " " {
            last_break = Some(at);
        }
    }
    line.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(line: &str, width: usize) -> Vec<&str> {
        rows(line, width).map(|row| &line[row]).collect()
    }

    #[test]
    fn rows_end_between_words_where_they_can() {
        assert_eq!(wrapped("fix the flaky test", 10), ["fix the ", "flaky test"]);
        assert_eq!(wrapped("abcdefg", 3), ["abc", "def", "g"]);
        assert_eq!(wrapped("a 日本語", 5), ["a 日", "本語"]);
        assert_eq!(wrapped("日本", 0), ["日", "本"]);
        assert_eq!(wrapped("a\tbcd", 10), ["a\t", "bcd"]);
        assert_eq!(wrapped("", 5), [""]);
    }
}

//! What holds for any text from a model.

use super::Document;
use crate::text::Look;
use crate::text::layout::{self, LineRow};

/// Streamed, with only the stale lines shown again, it looks as it does whole. Its lines are the
/// source's, and its rows fit the window and are safe for a terminal.
pub fn markdown(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let width = [80, 1, 7, 24][data.len() % 4];
    let characters: Vec<char> = text.chars().collect();
    let (mut document, mut shown) = (Document::new(""), Vec::new());
    for piece in characters.chunks(data.len() % 5 + data.len() / 50 + 1) {
        shown.truncate(document.push(&String::from_iter(piece)).look.min(document.len()));
        shown.extend((shown.len()..document.len()).map(|line| rows_of(&mut document, line, width)));
    }
    assert_eq!(shown.concat(), all_rows(&text, width));

    let source = text.split('\n').skip_while(|line| line.trim_ascii().is_empty());
    for ((line, rows), source) in shown.iter().enumerate().zip(source) {
        if source.len() <= layout::SEGMENT_BYTES && !document.text(0).trim_ascii().is_empty() {
            assert_eq!(document.text(line), source.strip_suffix('\r').unwrap_or(source));
        }
        for row in rows {
            let cells = row.spans.iter().flat_map(|span| span.glyphs()).map(|glyph| glyph.width);
            assert!(cells.sum::<usize>() <= width, "{row:?} is wider than {width}");
            for span in row.spans.iter() {
                assert!(!span.text.contains(char::is_control), "{span:?}");
                assert!(document.text(line).get(span.source.clone()).is_some(), "{span:?}");
            }
        }
        let middle = source.floor_char_boundary(document.text(line).len() / 2);
        document.link_at(line, middle);
    }
    for block in document.code_blocks() {
        assert!(block.outer.start < block.inner.start && block.inner.end <= block.outer.end);
        assert!(text.contains(document.info_string(&block)));
    }
}

fn rows_of(document: &mut Document, line: usize, width: usize) -> Vec<LineRow> {
    let segments = 0..=layout::last_segment(document.text(line));
    let rows = segments.flat_map(|segment| {
        let bytes = layout::segment(document.text(line), segment);
        let shown = document.show(line, bytes.clone(), Look::default());
        shown.rows(document.text(line), bytes.start, 0, width)
    });
    rows.collect()
}

pub fn all_rows(text: &str, width: usize) -> Vec<LineRow> {
    let mut document = Document::new(text);
    (0..document.len()).flat_map(|line| rows_of(&mut document, line, width)).collect()
}

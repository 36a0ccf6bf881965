//! Splits the rows of a table into cells and measures its columns.

use std::ops::Range;
use std::sync::Arc;

use super::scan::Kind;
use super::{Document, inline};
use crate::text::layout::{self, Align, Body, Column, Run, TableRow};
use crate::text::{Look, Token};

/// Only this many rows decide how wide the columns are. Later ones wrap to fit.
pub const MEASURED_ROWS: usize = 64;

/// Whether this is the line under a header, or the start of one.
pub fn is_rule(content: &str) -> bool {
    content.bytes().all(|byte| b"|-: \t".contains(&byte))
        && content.contains('|')
        && content.contains('-')
}

impl Document {
    /// A line of the table whose header is the line `header`.
    pub(super) fn table_row(&mut self, header: usize, line: usize, look: Look) -> Body {
        let columns = self.tables.get(&header).cloned().unwrap_or_else(|| self.measure(header));
        self.tables.insert(header, columns.clone());
        let text_look = if line == header { look.with(Token::TableHeader) } else { look };
        let texts = (line != header + 1).then(|| self.texts(line, text_look));
        Body::Table(TableRow { columns, texts, lines: look.with(Token::Decoration) })
    }

    fn measure(&self, header: usize) -> Arc<[Column]> {
        let mut columns = Vec::new();
        let body = (header + 2..header + MEASURED_ROWS)
            .take_while(|&line| self.kind(line) == Some(Kind::TableRow));
        for line in std::iter::once(header).chain(body) {
            let texts = self.texts(line, Look::default());
            columns.resize(columns.len().max(texts.len()), Column { width: 0, align: Align::Left });
            for (column, runs) in columns.iter_mut().zip(texts) {
                column.width = column.width.max(layout::width(self.text(line), &runs));
            }
        }
        for (column, cell) in columns.iter_mut().zip(self.cells(header + 1)) {
            let rule = &self.text(header + 1)[cell];
            column.align = match (rule.starts_with(':'), rule.ends_with(':')) {
                (true, true) => Align::Center,
                (false, true) => Align::Right,
                (_, false) => Align::Left,
            };
        }
        columns.into()
    }

    fn texts(&self, line: usize, look: Look) -> Vec<Vec<Run>> {
        self.cells(line).into_iter().map(|cell| inline::runs(self.text(line), cell, look)).collect()
    }

    /// The bytes of each cell, without the space around it. A `|` in code divides nothing.
    fn cells(&self, line: usize) -> Vec<Range<usize>> {
        let text = self.text(line).trim_ascii_end();
        let first = self.lines[line].prefix.min(text.len());
        let mut cells = Vec::new();
        let mut start = first;
        let mut add = |cell: Range<usize>| {
            let end = cell.start + text[cell.clone()].trim_ascii_end().len();
            cells.push(end - text[cell].trim_ascii().len()..end);
        };
        let mut at = first;
        while let Some(&byte) = text.as_bytes().get(at) {
            match byte {
                b'\\' => at += 1,
                b'`' => at += text[at + 1..].find('`').map_or(0, |code| code + 1),
                b'|' => {
                    if at > first {
                        add(start..at);
                    }
                    start = at + 1;
                }
                _ => {}
            }
            at += 1;
        }
        if start < text.len() {
            add(start..text.len());
        }
        cells
    }
}

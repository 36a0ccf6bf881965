//! Markdown that arrives a piece at a time, shown source line by source line.
//!
//! Growing a [`Document`] only sorts its new lines into kinds; inline markup is parsed when a line
//! is shown. How a line looks never depends on how the text was cut into pieces.

mod find;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod inline;
mod scan;
mod show;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub use find::bare_url;
use scan::{Kind, Scanned, Scanner};

use crate::text::layout::Column;

/// Blank lines at the start and the end are not among its lines.
#[derive(Debug)]
pub struct Document {
    text: String,
    /// Never empty. The last is the open line, which no line break has ended yet.
    lines: Vec<Scanned>,
    /// As it was before the open line.
    scanner: Scanner,
    /// How many lines there are up to the last ended one that is not blank.
    settled: usize,
    /// The columns of the tables that have been shown, by their first line.
    tables: BTreeMap<usize, Arc<[Column]>>,
}

/// The first lines that new text may have changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stale {
    pub text: usize,
    /// No later than `text`: a paragraph or a table may look different as a whole.
    pub look: usize,
}

impl Document {
    pub fn new(text: &str) -> Self {
        let mut document = Self {
            text: String::new(),
            lines: vec![Scanned::default()],
            scanner: Scanner::default(),
            settled: 0,
            tables: BTreeMap::new(),
        };
        document.push(text);
        document
    }

    /// Costs as much as `delta` is long, however long the document or its last line.
    pub fn push(&mut self, delta: &str) -> Stale {
        let open = self.lines.len() - 1;
        let text = open.min(self.len());
        let look = match open.checked_sub(1).map(|before| &self.lines[before]) {
            Some(before) if before.kind == Kind::Text => before.group,
            Some(before)
                if before.kind.is_table() && open - before.group < table::MEASURED_ROWS =>
            {
                before.group
            }
            _ => open,
        };
        self.tables.split_off(&look);

        let offset = self.text.len();
        self.text.push_str(delta);
        let mut start = self.lines.pop().map_or(0, |open| open.source.start);
        for (end, _) in delta.match_indices('\n') {
            let line = self.scanner.scan(&self.text, start..offset + end, &self.lines);
            start = offset + end + 1;
            if !line.blank {
                self.settled = self.lines.len() + 1;
            }
            if self.settled > 0 {
                self.lines.push(line);
            }
        }
        let open = self.scanner.clone().scan(&self.text, start..self.text.len(), &self.lines);
        self.lines.push(open);
        Stale { text, look: look.min(text) }
    }

    pub fn len(&self) -> usize {
        match self.lines.last() {
            Some(open) if !open.blank => self.lines.len(),
            _ => self.settled,
        }
    }

    /// The source of a line, without its line break.
    pub fn text(&self, line: usize) -> &str {
        &self.text[self.lines[line].source.clone()]
    }

    /// The source of one or more lines, up to the end of the last.
    pub fn source(&self, lines: Range<usize>) -> &str {
        &self.text[self.lines[lines.start].source.start..self.lines[lines.end - 1].source.end]
    }

    /// The length of a line's indentation, quote marks and list markers.
    pub fn margin(&self, line: usize) -> usize {
        self.lines[line].prefix
    }

    /// How many lines a line break has ended, so that they will not change.
    pub fn ended_lines(&self) -> usize {
        self.lines.len() - 1
    }

    fn kind(&self, line: usize) -> Option<Kind> {
        self.lines.get(line).map(|line| line.kind)
    }
}

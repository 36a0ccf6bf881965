//! The colours of one line.

use std::ops::Range;
use std::sync::Arc;

use crate::text::layout::{self, Span};
use crate::text::{Token, common_ends};

/// The default leaves a line plain.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LineColors {
    /// In order, and apart.
    runs: Arc<[(Range<usize>, Token)]>,
    /// Where in the line the code starts.
    margin: usize,
}

impl LineColors {
    /// From the token of each byte.
    pub(super) fn of(bytes: &[Option<Token>]) -> Self {
        let mut end = 0;
        let runs = bytes.chunk_by(PartialEq::eq).filter_map(|alike| {
            end += alike.len();
            Some((end - alike.len()..end, alike[0]?))
        });
        Self { runs: runs.collect(), margin: 0 }
    }

    /// For a line that has this many bytes before its code, such as the sign in a diff.
    pub fn after_margin(self, margin: usize) -> Self {
        Self { margin, ..self }
    }

    pub fn token_at(&self, byte: usize) -> Option<Token> {
        let byte = byte.checked_sub(self.margin)?;
        let (bytes, token) = self.runs.get(self.runs.partition_point(|run| run.0.end <= byte))?;
        bytes.contains(&byte).then_some(*token)
    }

    /// A row of the line, with the colours added.
    pub fn paint(&self, spans: &Arc<[Span]>) -> Arc<[Span]> {
        if self.runs.is_empty() {
            return Arc::clone(spans);
        }
        layout::mark(spans, |byte| self.token_at(byte)).into()
    }

    /// A guess for a line that has changed. What was typed takes the colour of what it follows.
    pub(super) fn edited(&self, old: &str, new: &str) -> Self {
        let (before, after) = common_ends(old, new);
        let moved = |byte: usize| match byte + after >= old.len() {
            true => byte + new.len() - old.len(),
            false => byte.min(before),
        };
        let runs = self.runs.iter().map(|(at, token)| (moved(at.start)..moved(at.end), *token));
        Self { runs: runs.filter(|(bytes, _)| !bytes.is_empty()).collect(), margin: self.margin }
    }
}

//! One row of a picker, or of the prompt's list of matches.

use std::sync::Arc;

use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::{Look, Token};
use crate::ui::canvas::{Canvas, Label};
use crate::ui::place::Place;

#[derive(Debug, Clone, Default)]
pub(in crate::ui) struct Item {
    pub value: String,
    /// What is shown and matched.
    pub label: String,
    pub detail: String,
    /// Marked, and selected at first.
    pub current: bool,
    /// What the preview shows, and where the quickfix list leads.
    pub place: Option<Place>,
    /// For the preview of an item with no place: Markdown, and the line to show it from.
    pub about: Option<(Arc<str>, usize)>,
}

impl Item {
    pub fn new(value: impl Into<String>, label: impl Into<String>) -> Self {
        Self { value: value.into(), label: label.into(), ..Self::default() }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    pub fn about(self, markdown: impl Into<Arc<str>>, line: usize) -> Self {
        Self { about: Some((markdown.into(), line)), ..self }
    }

    /// Draws it on one row. `hits` are the graphemes of its label that stand out.
    pub fn draw(&self, canvas: &mut Canvas, row: Rect, hits: &[u32]) {
        let mut label = Label::new(if self.current { "• " } else { "  " }, Token::Accent);
        for (at, cluster) in (0..).zip(self.label.graphemes(true).take(row.width.into())) {
            let look = if hits.contains(&at) { Token::PickerMatch.into() } else { Look::default() };
            label = label.then(cluster, look);
        }
        // The detail gives way only where the label would be left with under half of the row.
        let detail = Label::new(format!("  {} ", self.detail), Token::Muted);
        let width = usize::from(row.width);
        let fits = label.width().min(width / 2) + detail.width() <= width;
        let row = if fits { canvas.label_right(row, &detail) } else { row };
        canvas.label(row, &label);
    }
}

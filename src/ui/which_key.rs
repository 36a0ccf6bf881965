//! Shows what can be typed next. It only asks the resolver, and never changes what a key does.

use std::time::{Duration, Instant};

use super::Ui;
use super::canvas::Label;
use crate::keymap::Continuation;
use crate::text::{Look, Token, display};

const DELAY: Duration = Duration::from_millis(300);
const WIDEST_COLUMN: usize = 38;
const GAP: usize = 3;

impl Ui {
    /// When the menu is to appear, if that is still to come.
    pub(super) fn which_key_deadline(&self) -> Option<Instant> {
        self.which_key_due().filter(|due| *due > Instant::now())
    }

    pub(super) fn which_key_rows(&self, width: u16, height: usize) -> Vec<Label> {
        if self.which_key_due().is_none_or(|due| due > Instant::now()) {
            return Vec::new();
        }
        columns(&self.editor.continuations(), width.into(), height)
    }

    fn which_key_due(&self) -> Option<Instant> {
        self.input
            .last_key
            .filter(|_| !self.editor.unresolved_keys().is_empty())
            .map(|at| at + DELAY)
    }
}

/// Down, then across.
fn columns(next: &[Continuation], width: usize, height: usize) -> Vec<Label> {
    let key_width = next.iter().map(|it| display::width(&it.key.to_string())).max().unwrap_or(0);
    let widest = next.iter().map(|it| key_width + 2 + display::width(&it.description)).max();
    let count = ((width + GAP) / (widest.unwrap_or(0).min(WIDEST_COLUMN) + GAP)).max(1);
    let column = (width + GAP) / count - GAP;
    let mut rows = vec![Label::default(); next.len().div_ceil(count).min(height)];
    let height = rows.len().max(1);
    for (index, it) in next.iter().enumerate().take(rows.len() * count) {
        let (text, look) = match it.target {
            None => (format!("+{}", it.description), Token::Accent.into()),
            Some(_) => (it.description.clone(), Look::default()),
        };
        let key = it.key.to_string();
        let text = display::truncate(&text, column.saturating_sub(key_width + 1));
        let row = std::mem::take(&mut rows[index % height]);
        let indent = (index / height * (column + GAP) + key_width)
            .saturating_sub(row.width() + display::width(&key));
        rows[index % height] = row
            .then(" ".repeat(indent), Look::default())
            .then(key + " ", Token::KeyHint)
            .then(text, look);
    }
    rows
}

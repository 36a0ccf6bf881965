//! Draws one line that is being typed, scrolled sideways to keep the caret in sight.

use ratatui::layout::{Position, Rect};

use super::canvas::{Canvas, Label, cells};
use crate::text::{display, grapheme};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Echo {
    Plain,
    /// A dot for each character.
    Dots,
}

/// Costs the width of the row, however long the text.
pub(super) fn draw(canvas: &mut Canvas, row: Rect, text: &str, caret: usize, echo: Echo) {
    let room = usize::from(row.width);
    let caret = text.floor_char_boundary(caret);
    let shown = |text: &str| match echo {
        Echo::Plain => display::truncate(text, room),
        Echo::Dots => "•".repeat(text.chars().take(room).count()),
    };
    let (mut start, mut used) = (caret, 0);
    while start > 0 {
        let previous = grapheme::previous(text, start);
        let width = display::width(&shown(&text[previous..start]));
        if used + width >= room {
            break;
        }
        (start, used) = (previous, used + width);
    }
    let before = shown(&text[start..caret]);
    let column = cells(display::width(&before).min(room.saturating_sub(1)));
    canvas.label(row, &Label::plain(before + &shown(&text[caret..])));
    canvas.caret = Some(Position::new(row.x + column, row.y)).filter(|_| !row.is_empty());
}

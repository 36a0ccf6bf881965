//! The matches for a word of the command line, in columns. It floats over the transcript, so that
//! nothing moves when it comes and goes.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Label, cells, inset, take_bottom};
use super::completion::Candidate;
use crate::text::{Token, display};

const WIDEST_COLUMN: usize = 36;
const GAP: usize = 2;

pub(super) struct Menu<'m> {
    pub hint: Label,
    pub entries: &'m [Candidate],
    /// It is highlighted, and its page is the one shown.
    pub selected: Option<usize>,
}

impl Menu<'_> {
    /// Draws at the bottom of `area`, down and then across.
    pub fn draw(self, canvas: &mut Canvas, mut area: Rect) {
        let Self { hint, entries, selected } = self;
        let room = usize::from(area.height).saturating_sub(1);
        if entries.is_empty() || room == 0 {
            return;
        }
        let width = usize::from(area.width.saturating_sub(2)) + GAP;
        let name_width = entries.iter().map(|it| display::width(&it.0)).max().unwrap_or(0);
        let meaning_width = entries.iter().map(|it| display::width(&it.1)).max().unwrap_or(0);
        let wanted = (name_width + 1 + meaning_width).min(WIDEST_COLUMN.max(name_width));
        let columns = (width / (wanted + GAP)).max(1);
        let rows = entries.len().div_ceil(columns).min(room);
        let pages = entries.len().div_ceil(rows * columns);
        let page = selected.unwrap_or(0) / (rows * columns);
        let paging = if pages > 1 { format!("{}/{pages}", page + 1) } else { String::new() };
        let hints = [hint, Label::new(paging, Token::Muted)];

        let area = take_bottom(&mut area, rows + 1);
        canvas.clear(area);
        canvas.rule(area, &Label::default(), &Label::join(hints, "  "));
        let body = inset(Rect { y: area.y + 1, ..area });
        let shown = entries.iter().enumerate().skip(page * rows * columns).take(rows * columns);
        let shown: Vec<_> = shown.collect();
        for (x, column) in (body.x..).step_by((width / columns).max(1)).zip(shown.chunks(rows)) {
            let indent = column.iter().map(|(_, it)| display::width(&it.0)).max().unwrap_or(0);
            for (y, (index, (name, meaning))) in (body.y..).zip(column) {
                let place = Rect::new(x, y, cells((width / columns).saturating_sub(GAP)), 1);
                let name = format!("{name}{} ", " ".repeat(indent - display::width(name)));
                canvas.label(place, &Label::new(name, Token::KeyHint).then(meaning, Token::Muted));
                if selected == Some(*index) {
                    canvas.tint(place, Token::PickerSelection);
                }
            }
        }
    }
}

//! A list of what could be typed next, in columns. It floats over the transcript, so that nothing
//! moves when it comes and goes.

use ratatui::layout::{Margin, Rect};

use super::canvas::{Canvas, Label, cells};
use crate::text::{Token, display};

const WIDEST_COLUMN: usize = 36;
const GAP: usize = 2;

pub(super) struct Menu {
    pub title: Label,
    pub hints: Vec<Label>,
    /// Shown with the hints when there is more than one page.
    pub paging_hint: Label,
    pub entries: Vec<Entry>,
    pub showing: Showing,
}

pub(super) struct Entry {
    pub name: String,
    pub meaning: Label,
}

pub(super) enum Showing {
    /// Counted round and round.
    Page(isize),
    /// The page of this entry, which is highlighted.
    Selected(usize),
}

impl Menu {
    /// Draws at the bottom of `area`, down and then across.
    pub fn draw(self, canvas: &mut Canvas, area: Rect) {
        let Self { title, mut hints, paging_hint, entries, showing } = self;
        let room = usize::from(area.height).saturating_sub(1);
        if entries.is_empty() || room == 0 {
            return;
        }
        let width = usize::from(area.width.saturating_sub(2)) + GAP;
        let name_width = entries.iter().map(|it| display::width(&it.name)).max().unwrap_or(0);
        let meaning_width = entries.iter().map(|it| it.meaning.width()).max().unwrap_or(0);
        let wanted = (name_width + 1 + meaning_width).min(WIDEST_COLUMN.max(name_width));
        let columns = (width / (wanted + GAP)).max(1);
        let rows = entries.len().div_ceil(columns).min(room);
        let pages = entries.len().div_ceil(rows * columns);
        let (page, selected) = match showing {
            Showing::Page(page) => (page.rem_euclid(pages.cast_signed()).cast_unsigned(), None),
            Showing::Selected(index) => (index / (rows * columns), Some(index)),
        };
        if pages > 1 {
            hints.extend([paging_hint, Label::new(format!("{}/{pages}", page + 1), Token::Muted)]);
        }

        let area = Rect { y: area.bottom() - cells(rows + 1), height: cells(rows + 1), ..area };
        canvas.clear(area);
        canvas.rule(area, &title, &Label::join(hints, "  "));
        let body = Rect { y: area.y + 1, ..area }.inner(Margin::new(1, 0));
        let shown =
            entries.into_iter().enumerate().skip(page * rows * columns).take(rows * columns);
        let shown: Vec<_> = shown.collect();
        for (x, column) in (body.x..).step_by((width / columns).max(1)).zip(shown.chunks(rows)) {
            let indent = column.iter().map(|(_, it)| display::width(&it.name)).max().unwrap_or(0);
            for (y, (index, Entry { name, meaning })) in (body.y..).zip(column) {
                let place = Rect::new(x, y, cells((width / columns).saturating_sub(GAP)), 1);
                let name = format!("{name}{} ", " ".repeat(indent - display::width(name)));
                canvas.label(place, &Label::new(name, Token::KeyHint).append(meaning.clone()));
                if selected == Some(*index) {
                    canvas.tint(place, Token::PickerSelection);
                }
            }
        }
    }
}

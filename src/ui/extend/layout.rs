//! Measures and paints elements. A parent gives each child a width, and the child says its height.

use std::rc::Rc;

use ratatui::layout::{Margin, Rect};

use super::element::{Align, Element, Kind};
use crate::text::{Look, Token};
use crate::ui::Ui;
use crate::ui::canvas::{Canvas, Label, cells, inset, take_left, take_top};

/// A border's line and the blank inside it.
const BORDER: Margin = Margin::new(2, 1);

/// An item of a row: the cells before it that the separator takes, and its own.
struct Cell<'e> {
    item: &'e Element,
    gap: u16,
    width: u16,
}

impl Element {
    /// The width at which nothing is cut. Those that take what they are given have none.
    pub(super) fn natural_width(&self) -> u16 {
        let widest = || self.children().iter().map(|it| it.natural_width()).max().unwrap_or(0);
        self.width.unwrap_or_else(|| match &self.kind {
            Kind::Text { lines, .. } => cells(lines.iter().map(Label::width).max().unwrap_or(0)),
            Kind::Row { items, separator } => span(&cells_of(items.iter(), separator)),
            Kind::Column { .. } | Kind::List { .. } => widest(),
            Kind::Border { title, .. } => {
                widest().max(cells(title.width())).saturating_add(2 * BORDER.horizontal)
            }
            Kind::Cells(all) => {
                let ends = all.iter().map(|(at, label)| at.x.saturating_add(cells(label.width())));
                ends.max().unwrap_or(0)
            }
            Kind::Rule { .. } | Kind::Markdown(_) | Kind::Prompt | Kind::Slot { .. } => 0,
        })
    }

    /// Whether it is there only to push its neighbours apart.
    fn is_spacer(&self) -> bool {
        matches!(&self.kind, Kind::Text { lines, .. } if lines.iter().all(Label::is_empty))
    }

    fn widens(&self) -> bool {
        self.grow
            || self.width.is_none()
                && matches!(self.kind, Kind::Rule { .. } | Kind::Markdown(_) | Kind::Prompt)
    }
}

impl Ui {
    pub(in crate::ui) fn height_of(&mut self, element: &Element, width: u16) -> u16 {
        let rows = match &element.kind {
            _ if element.height.is_some() => element.height.unwrap_or(0).into(),
            Kind::Text { lines, wrap: false, .. } => lines.len(),
            Kind::Text { lines, .. } => lines.iter().map(|line| line.wrapped(width).len()).sum(),
            Kind::Row { items, separator } => {
                let row = fit(items, separator, width).into_iter();
                row.map(|cell| self.height_of(cell.item, cell.width)).max().unwrap_or(0).into()
            }
            Kind::Column { items, gap } => {
                let heights = self.heights(items, width).into_iter().filter(|rows| *rows > 0);
                let spaced = heights.map(|rows| usize::from(rows) + usize::from(*gap));
                spaced.sum::<usize>().saturating_sub((*gap).into())
            }
            Kind::List { items, .. } => {
                self.heights(items, width).into_iter().map(usize::from).sum()
            }
            Kind::Border { inner, .. } => {
                2 + usize::from(self.height_of(inner, width.saturating_sub(2 * BORDER.horizontal)))
            }
            Kind::Rule { .. } => 1,
            Kind::Markdown(markdown) => markdown.borrow_mut().rows(width).len(),
            Kind::Cells(all) => all.iter().map(|(at, _)| usize::from(at.y) + 1).max().unwrap_or(0),
            Kind::Prompt => self.prompt_rows(width, self.extensions.prompt_room).len(),
            Kind::Slot { .. } => 0,
        };
        cells(rows)
    }

    /// Nothing is drawn outside `area`.
    pub(in crate::ui) fn paint(&mut self, canvas: &mut Canvas, element: &Element, area: Rect) {
        if area.is_empty() {
            return;
        }
        if element.look != Look::default() {
            canvas.tint(area, element.look);
        }
        match &element.kind {
            Kind::Text { lines, wrap, align } => paint_text(canvas, lines, *wrap, *align, area),
            Kind::Row { items, separator } => {
                let mut rest = area;
                for Cell { item, gap, width } in fit(items, separator, area.width) {
                    canvas.label(take_left(&mut rest, gap), separator);
                    self.paint(canvas, item, take_left(&mut rest, width));
                }
            }
            Kind::Column { items, gap } => self.paint_column(canvas, items, *gap, area),
            Kind::List { items, selected } => self.paint_list(canvas, items, *selected, area),
            Kind::Border { inner, title } => {
                paint_border(canvas, title, area);
                self.paint(canvas, inner, area.inner(BORDER));
            }
            Kind::Rule { title, hint } => {
                let row = Rect { height: 1, ..area };
                canvas.rule(row, title, hint);
            }
            Kind::Markdown(markdown) => {
                let markdown = &mut *markdown.borrow_mut();
                let mut rows = markdown.rows(area.width);
                rows.truncate(area.height.into());
                markdown.transcript.highlight(&mut rows, canvas.highlighter);
                area.rows().zip(rows).for_each(|(at, row)| canvas.spans(at, &row.spans, |_| None));
            }
            Kind::Cells(all) => {
                for (at, label) in
                    all.iter().filter(|(at, _)| at.x < area.width && at.y < area.height)
                {
                    canvas.label(
                        Rect::new(area.x + at.x, area.y + at.y, area.width - at.x, 1),
                        label,
                    );
                }
            }
            Kind::Prompt => {
                let rows = self.prompt_rows(area.width, area.height.into());
                self.draw_prompt(canvas, area, &rows);
            }
            Kind::Slot { .. } => {}
        }
    }

    fn heights(&mut self, items: &[Rc<Element>], width: u16) -> Vec<u16> {
        items
            .iter()
            .map(|item| self.height_of(item, item.width.unwrap_or(width).min(width)))
            .collect()
    }

    fn paint_column(
        &mut self,
        canvas: &mut Canvas,
        items: &[Rc<Element>],
        gap: u16,
        mut area: Rect,
    ) {
        let heights = self.heights(items, area.width);
        let shown: Vec<_> =
            items.iter().zip(heights).filter(|(it, rows)| it.grow || *rows > 0).collect();
        let least =
            |(it, rows): &(&Rc<Element>, u16)| if it.grow { it.height.unwrap_or(0) } else { *rows };
        let taken =
            shown.iter().map(|it| least(it).saturating_add(gap)).fold(0, u16::saturating_add);
        let mut spare = area.height.saturating_sub(taken.saturating_sub(gap));
        let mut growers = cells(shown.iter().filter(|(it, _)| it.grow).count());
        for entry @ (item, _) in &shown {
            let extra = if item.grow { share(&mut spare, &mut growers) } else { 0 };
            let place = take_top(&mut area, least(entry).saturating_add(extra));
            let width = item.width.filter(|_| !item.grow).unwrap_or(place.width).min(place.width);
            self.paint(canvas, item, Rect { width, ..place });
            take_top(&mut area, gap);
        }
    }

    fn paint_list(
        &mut self,
        canvas: &mut Canvas,
        items: &[Rc<Element>],
        selected: Option<usize>,
        mut area: Rect,
    ) {
        // By whole pages, so that it holds still while the selection moves within one.
        let (heights, mut first, mut used) = (self.heights(items, area.width), 0, 0u16);
        for (at, rows) in heights.iter().enumerate().take(selected.map_or(0, |it| it + 1)) {
            used = used.saturating_add(*rows);
            if used > area.height {
                (first, used) = (at, *rows);
            }
        }
        for (at, (item, rows)) in items.iter().zip(heights).enumerate().skip(first) {
            let place = take_top(&mut area, rows);
            self.paint(canvas, item, place);
            if selected == Some(at) {
                canvas.tint(place, Token::PickerSelection);
            }
        }
    }
}

/// The items that have anything to show, each at the least width that it wants.
fn cells_of<'e>(items: impl Iterator<Item = &'e Rc<Element>>, separator: &Label) -> Vec<Cell<'e>> {
    let mut follows_text = false;
    let cell = |item: &'e Rc<Element>| {
        let width = if item.widens() { item.width.unwrap_or(0) } else { item.natural_width() };
        (width > 0 || item.widens()).then(|| {
            let is_parted = std::mem::replace(&mut follows_text, !item.is_spacer()) && follows_text;
            Cell { item, gap: if is_parted { cells(separator.width()) } else { 0 }, width }
        })
    };
    items.filter_map(cell).collect()
}

fn span(row: &[Cell]) -> u16 {
    cells(row.iter().map(|cell| usize::from(cell.gap) + usize::from(cell.width)).sum())
}

/// Drops the least important until the rest fit, and shares out what is left.
fn fit<'e>(items: &'e [Rc<Element>], separator: &Label, width: u16) -> Vec<Cell<'e>> {
    let mut ranked: Vec<_> = (0..items.len()).filter(|at| items[*at].priority.is_some()).collect();
    ranked.sort_by_key(|at| items[*at].priority);
    let without = |count: usize| {
        let mut is_dropped = vec![false; items.len()];
        ranked[..count].iter().for_each(|at| is_dropped[*at] = true);
        cells_of(items.iter().zip(is_dropped).filter(|it| !it.1).map(|it| it.0), separator)
    };
    let counts: Vec<_> = (0..ranked.len()).collect();
    let mut row = without(counts.partition_point(|count| span(&without(*count)) > width));
    let mut spare = width.saturating_sub(span(&row));
    let mut growers = cells(row.iter().filter(|cell| cell.item.widens()).count());
    let mut left = width;
    for cell in &mut row {
        let extra = if cell.item.widens() { share(&mut spare, &mut growers) } else { 0 };
        left = left.saturating_sub(cell.gap);
        cell.width = cell.width.saturating_add(extra).min(left);
        left -= cell.width;
    }
    row
}

fn share(spare: &mut u16, takers: &mut u16) -> u16 {
    let own = *spare / (*takers).max(1);
    (*spare, *takers) = (*spare - own, takers.saturating_sub(1));
    own
}

fn paint_text(canvas: &mut Canvas, lines: &[Label], wrap: bool, align: Align, area: Rect) {
    let rows =
        lines.iter().flat_map(|it| if wrap { it.wrapped(area.width) } else { vec![it.clone()] });
    for (mut place, row) in area.rows().zip(rows) {
        let spare = area.width.saturating_sub(cells(row.width()));
        let indent = match align {
            Align::Left => 0,
            Align::Center => spare / 2,
            Align::Right => spare,
        };
        take_left(&mut place, indent);
        canvas.label(place, &row);
    }
}

fn paint_border(canvas: &mut Canvas, title: &Label, area: Rect) {
    let line = "─".repeat(usize::from(area.width).saturating_sub(2));
    for (at, row) in (1..).zip(area.rows()) {
        let (left, right) = match at {
            1 => (format!("╭{line}"), "╮"),
            _ if at == area.height => (format!("╰{line}"), "╯"),
            _ => ("│".to_owned(), "│"),
        };
        let row = canvas.label_right(row, &Label::new(right, Token::Border));
        canvas.label(row, &Label::new(left, Token::Border));
    }
    if !title.is_empty() {
        let title = title.padded();
        let inside = inset(area);
        let place = Rect { width: cells(title.width()).min(inside.width), height: 1, ..inside };
        canvas.clear(place);
        canvas.label(place, &title);
    }
}

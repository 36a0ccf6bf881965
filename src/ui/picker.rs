//! Picks one of a list by fuzzy matching. It knows nothing of what the items are.

use std::cmp::Reverse;
use std::rc::Rc;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;

use super::Ui;
use super::canvas::{Canvas, Label, wrap};
use super::command::{Call, Command, Outcome};
use super::field::{self, Echo};
use super::overlay::Overlay;
use crate::protocol::{Level, Reply, Request};
use crate::text::{Look, Token};
use crate::vim::Buffer;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("picker.next", "Next item", |ui, call| ui.move_pick(call, Move::Rows(1))),
    Command::new("picker.previous", "Previous item", |ui, call| ui.move_pick(call, Move::Rows(-1))),
    Command::new("picker.page_down", "Next page", |ui, call| ui.move_pick(call, Move::Pages(1))),
    Command::new("picker.page_up", "Previous page", |ui, call| ui.move_pick(call, Move::Pages(-1))),
    Command::new("picker.delete", "Delete the item", |ui, _| {
        let Some(picker) = ui.picker() else { return Ok(()) };
        picker
            .on_delete
            .clone()
            .zip(picker.choice())
            .map_or(Ok(()), |(delete, item)| delete(ui, item))
    }),
];

/// The most of a query that is matched.
const QUERY_BYTES: usize = 256;

type Action = Rc<dyn Fn(&mut Ui, Item) -> Outcome>;

#[derive(Debug, Clone, Default)]
pub(super) struct Item {
    pub value: String,
    /// What is shown and matched.
    pub label: String,
    pub detail: String,
    /// Marked, and selected at first.
    pub current: bool,
}

pub(super) struct Picker {
    pub title: String,
    /// `None` while they are on their way.
    items: Option<Vec<Item>>,
    when_empty: &'static str,
    accepts_any_text: bool,
    on_accept: Action,
    on_delete: Option<Action>,
    on_move: Option<Action>,
    on_cancel: Option<Box<dyn FnOnce(&mut Ui)>>,
    /// The value that `on_move` was last told of.
    visited: Option<String>,
    /// The user accepted before the items came.
    accepted_early: bool,

    query: String,
    /// Indexes of items, best first.
    matches: Vec<usize>,
    selected: usize,
    top: usize,
    page: usize,
    matcher: Matcher,
}

enum Move {
    Rows(isize),
    Pages(isize),
}

impl Item {
    pub fn new(value: impl Into<String>, label: impl Into<String>) -> Self {
        Self { value: value.into(), label: label.into(), ..Self::default() }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}

impl Picker {
    /// It closes before `on_accept` runs.
    pub fn new(
        title: impl Into<String>,
        on_accept: impl Fn(&mut Ui, Item) -> Outcome + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            items: None,
            when_empty: "Nothing matches.",
            accepts_any_text: false,
            on_accept: Rc::new(on_accept),
            on_delete: None,
            on_move: None,
            on_cancel: None,
            visited: None,
            accepted_early: false,
            query: String::new(),
            matches: Vec::new(),
            selected: 0,
            top: 0,
            page: 1,
            matcher: Matcher::default(),
        }
    }

    pub fn with_items(mut self, items: Vec<Item>) -> Self {
        self.fill(items);
        self
    }

    pub fn when_empty(self, when_empty: &'static str) -> Self {
        Self { when_empty, ..self }
    }

    /// A query that matches nothing is accepted as an item's value.
    pub fn accepting_any_text(self) -> Self {
        Self { accepts_any_text: true, ..self }
    }

    pub fn on_delete(self, action: impl Fn(&mut Ui, Item) -> Outcome + 'static) -> Self {
        Self { on_delete: Some(Rc::new(action)), ..self }
    }

    /// Called before a frame that shows another item as selected.
    pub fn on_move(self, action: impl Fn(&mut Ui, Item) -> Outcome + 'static) -> Self {
        Self { on_move: Some(Rc::new(action)), ..self }
    }

    /// Called when it closes with nothing accepted.
    pub fn on_cancel(self, action: impl FnOnce(&mut Ui) + 'static) -> Self {
        Self { on_cancel: Some(Box::new(action)), ..self }
    }

    pub fn cancel(self, ui: &mut Ui) {
        self.on_cancel.into_iter().for_each(|cancel| cancel(ui));
    }

    pub fn can_delete(&self) -> bool {
        self.on_delete.is_some() && !self.matches.is_empty()
    }

    pub fn set_query(&mut self, query: &str) {
        let query = query[..query.floor_char_boundary(QUERY_BYTES)].trim();
        if self.query != query {
            self.query = query.to_owned();
            self.filter();
        }
    }

    /// The rows that it would like: the query's, and one for each item.
    pub fn height(&self) -> usize {
        1 + self.items.as_ref().map_or(0, Vec::len).max(2)
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, buffer: &Buffer) {
        let mut rows = area.rows();
        let Some(row) = rows.next() else { return };
        let total = self.items.as_ref().map_or(0, Vec::len);
        let row = canvas.label_right(
            row,
            &Label::new(format!(" {}/{total}", self.matches.len()), Token::Muted),
        );
        let row = canvas.label(row, &Label::new("› ", Token::PromptMarker));
        field::draw(canvas, row, &buffer.text().line(0), buffer.cursor().col, Echo::Plain);

        self.page = usize::from(area.height - 1).max(1);
        self.top = self.top.clamp((self.selected + 1).saturating_sub(self.page), self.selected);
        if self.matches.is_empty() {
            let text = match &self.items {
                None => "Loading…",
                Some(items) if items.is_empty() || self.accepts_any_text => self.when_empty,
                Some(_) => "Nothing matches.",
            };
            canvas.labels(
                Rect { y: area.y + 1, height: area.height - 1, ..area },
                &Vec::from_iter(wrap(text, Token::Muted, area.width)),
            );
            return;
        }
        for (row, rank) in rows.zip(self.top..self.matches.len()) {
            self.draw_item(canvas, row, self.matches[rank]);
            if rank == self.selected {
                canvas.tint(row, Token::PickerSelection);
            }
        }
    }

    fn draw_item(&mut self, canvas: &mut Canvas, row: Rect, index: usize) {
        let pattern = self.pattern();
        let Some(item) = self.items.as_ref().map(|items| &items[index]) else { return };
        let (mut hits, mut scratch) = (Vec::new(), Vec::new());
        pattern.indices(Utf32Str::new(&item.label, &mut scratch), &mut self.matcher, &mut hits);

        let mut label = Label::new(if item.current { "• " } else { "  " }, Token::Accent);
        for (at, cluster) in (0..).zip(item.label.graphemes(true).take(row.width.into())) {
            label = label.then(
                cluster,
                if hits.contains(&at) { Token::PickerMatch.into() } else { Look::default() },
            );
        }
        // The detail gives way only where the label would be left with under half of the row.
        let detail = Label::new(format!("  {} ", item.detail), Token::Muted);
        let width = usize::from(row.width);
        let fits = label.width().min(width / 2) + detail.width() <= width;
        let row = if fits { canvas.label_right(row, &detail) } else { row };
        canvas.label(row, &label);
    }

    fn fill(&mut self, items: Vec<Item>) {
        self.items = Some(items);
        self.filter();
    }

    fn pattern(&self) -> Pattern {
        Pattern::parse(&self.query, CaseMatching::Smart, Normalization::Smart)
    }

    fn filter(&mut self) {
        let (pattern, mut scratch) = (self.pattern(), Vec::new());
        let items = self.items.as_deref().unwrap_or_default();
        let mut scored: Vec<_> = (items.iter().enumerate())
            .filter_map(|(index, item)| {
                let score =
                    pattern.score(Utf32Str::new(&item.label, &mut scratch), &mut self.matcher)?;
                Some((item.label != self.query, Reverse(score), index))
            })
            .collect();
        scored.sort_unstable();
        self.matches = scored.into_iter().map(|(.., index)| index).collect();
        let current = self.matches.iter().position(|&index| items[index].current);
        self.selected = current.filter(|_| self.query.is_empty()).unwrap_or(0);
        self.top = 0;
    }

    fn choice(&self) -> Option<Item> {
        let matched = self.matches.get(self.selected).and_then(|&it| self.items.as_ref()?.get(it));
        let typed = self.accepts_any_text && !self.query.is_empty();
        matched.cloned().or_else(|| typed.then(|| Item::new(&self.query, &self.query)))
    }
}

impl Ui {
    /// Fills the picker that has just been opened from the reply to `request`.
    pub(super) fn ask_for_items<T: TryFrom<Reply>>(
        &mut self,
        request: impl Into<Request>,
        items: impl FnOnce(&mut Ui, T) -> Vec<Item> + 'static,
    ) {
        let opened = self.overlay_id();
        self.try_ask(request, move |ui, reply| {
            let items = reply.map(|content| items(ui, content)).unwrap_or_else(|failure| {
                ui.notify(Level::Error, failure.message);
                Vec::new()
            });
            let still_open = ui.overlay_id() == opened;
            let Some(picker) = ui.picker().filter(|_| still_open) else { return };
            picker.fill(items);
            if picker.accepted_early
                && let Err(error) = ui.accept_pick()
            {
                ui.notify(Level::Error, format!("{error:#}"));
            }
        });
    }

    pub(super) fn accept_pick(&mut self) -> Outcome {
        let Some(picker) = self.picker() else { return Ok(()) };
        picker.accepted_early = picker.items.is_none();
        let Some(item) = picker.choice().filter(|_| !picker.accepted_early) else { return Ok(()) };
        let accept = Rc::clone(&picker.on_accept);
        picker.on_cancel = None;
        self.close_overlay();
        accept(self, item)
    }

    pub(super) fn follow_pick(&mut self) {
        let Some(picker) = self.picker() else { return };
        let Some((action, item)) = picker.on_move.clone().zip(picker.choice()) else { return };
        if picker.visited.replace(item.value.clone()).as_ref() != Some(&item.value)
            && let Err(error) = action(self, item)
        {
            self.notify(Level::Error, format!("{error:#}"));
        }
    }

    /// The open picker, up to date with what has been typed.
    pub(super) fn picker(&mut self) -> Option<&mut Picker> {
        let Some(Overlay::Picker(picker)) = &mut self.overlays.open else { return None };
        picker.set_query(&self.editor.get(self.overlays.field)?.text().line(0));
        Some(picker)
    }

    /// Rows wrap around the ends; pages stop at them.
    fn move_pick(&mut self, call: &Call, by: Move) -> Outcome {
        let Some(picker) = self.picker().filter(|it| !it.matches.is_empty()) else { return Ok(()) };
        let count = picker.matches.len();
        let times = call.count.unwrap_or(1).min(count).cast_signed();
        picker.selected = match by {
            Move::Rows(by) => (picker.selected.cast_signed() + by * times)
                .rem_euclid(count.cast_signed())
                .cast_unsigned(),
            Move::Pages(by) => picker
                .selected
                .saturating_add_signed(by * times * picker.page.cast_signed())
                .min(count - 1),
        };
        Ok(())
    }
}

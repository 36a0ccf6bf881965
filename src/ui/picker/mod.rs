//! Picks one of a list. It knows nothing of what the items are.
//!
//! The query either filters a fixed list by fuzzy matching, or is sent to the engine as it is typed.

mod item;
mod matches;
mod preview;

use std::rc::Rc;
use std::time::{Duration, Instant};

pub(super) use item::Item;
pub(super) use matches::Matches;
use nucleo::Matcher;
use preview::Preview;
use ratatui::layout::Rect;

use super::Ui;
use super::canvas::{Canvas, Label, wrap};
use super::command::{Call, Command, Outcome, cycle};
use super::field::{self, Echo};
use super::overlay::Overlay;
use super::window::Axis;
use crate::protocol::{Level, Reply, Request};
use crate::text::Token;
use crate::vim::Buffer;

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::new("picker.next", "Next item", |ui, call| ui.move_pick(call, Move::Rows(1))),
    Command::new("picker.previous", "Previous item", |ui, call| ui.move_pick(call, Move::Rows(-1))),
    Command::new("picker.page_down", "Next page", |ui, call| ui.move_pick(call, Move::Pages(1))),
    Command::new("picker.page_up", "Previous page", |ui, call| ui.move_pick(call, Move::Pages(-1))),
    Command::new("picker.preview_down", "Scroll the preview down", |ui, _| ui.scroll_preview(PREVIEW_STEP)),
    Command::new("picker.preview_up", "Scroll the preview up", |ui, _| ui.scroll_preview(-PREVIEW_STEP)),
    Command::new("picker.split", "Open the item in a split", |ui, _| ui.with_matches(|ui| ui.split_pick(Axis::Rows))),
    Command::new("picker.split_vertically", "Open the item in a split side by side", |ui, _| ui.with_matches(|ui| ui.split_pick(Axis::Columns))),
    Command::new("picker.quickfix", "Send the matches to the quickfix list", |ui, _| ui.with_matches(Ui::list_picks)),
    Command::new("picker.delete", "Delete the item", |ui, _| ui.with_matches(|ui| {
        let Some(picker) = ui.picker() else { return Ok(()) };
        picker.on_delete.clone().zip(picker.choice()).map_or(Ok(()), |(delete, item)| delete(ui, item))
    })),
];

/// The most of a query that is used.
const QUERY_BYTES: usize = 256;
const PREVIEW_STEP: isize = 5;
/// How often a list that is still being matched is drawn.
pub(super) const MATCHING_FRAME: Duration = Duration::from_millis(16);

type Action = Rc<dyn Fn(&mut Ui, Item) -> Outcome>;
type Farewell = Box<dyn FnOnce(&mut Ui)>;
/// Asks for the items of a query.
type Source = Rc<dyn Fn(&mut Ui, String)>;

pub(super) struct Picker {
    pub title: String,
    /// `None` while the items are on their way.
    matches: Option<Matches>,
    source: Option<Source>,
    /// The query that `source` was last asked, and the one that `matches` answer.
    asked: String,
    answered: String,
    when_empty: String,
    accepts_any_text: bool,
    on_accept: Action,
    on_delete: Option<Action>,
    /// What `on_delete` does, in a word.
    pub deletion: &'static str,
    on_move: Option<Action>,
    on_cancel: Option<Farewell>,
    /// The value that `on_move` was last told of.
    visited: Option<String>,
    /// What the user did before the items came.
    early: Option<fn(&mut Ui) -> Outcome>,
    preview: Option<Preview>,

    query: String,
    selected: usize,
    top: usize,
    page: usize,
    matcher: Matcher,
}

enum Move {
    Rows(isize),
    Pages(isize),
}

impl Picker {
    /// It closes before `on_accept` runs.
    pub fn new(
        title: impl Into<String>,
        on_accept: impl Fn(&mut Ui, Item) -> Outcome + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            matches: None,
            source: None,
            asked: String::new(),
            answered: String::new(),
            when_empty: NO_MATCH.to_owned(),
            accepts_any_text: false,
            on_accept: Rc::new(on_accept),
            on_delete: None,
            deletion: "delete",
            on_move: None,
            on_cancel: None,
            visited: None,
            early: None,
            preview: None,
            query: String::new(),
            selected: 0,
            top: 0,
            page: 1,
            matcher: Matcher::default(),
        }
    }

    /// One that previews its items' places, and goes to the one that is accepted.
    pub fn of_places(title: &str) -> Self {
        let go =
            |ui: &mut Ui, item: Item| item.place.map_or(Ok(()), |it| ui.go_to(it, None, |_| {}));
        Self::new(title, go).previewing()
    }

    pub fn with_items(mut self, items: Vec<Item>) -> Self {
        self.fill(items.into_iter());
        self
    }

    /// Its items are what the engine finds for the query.
    pub fn asking<R: Into<Request> + 'static, T: TryFrom<Reply> + 'static>(
        self,
        request: fn(&Ui, &str) -> R,
        items: fn(&Ui, T) -> Vec<Item>,
    ) -> Self {
        let source = move |ui: &mut Ui, query: String| {
            let opened = ui.overlay_id();
            ui.try_ask(request(ui, &query), move |ui, reply| {
                let found = reply.map(|content| items(ui, content));
                let is_open = ui.overlay_id() == opened;
                let Some(picker) = ui.picker().filter(|it| is_open && it.asked == query) else {
                    return;
                };
                picker.when_empty =
                    found.as_ref().map_or_else(ToString::to_string, |_| NO_MATCH.into());
                picker.answered = query;
                ui.fill_picker(opened, found.unwrap_or_default().into_iter());
            });
        };
        Self { source: Some(Rc::new(source)), ..self }.with_items(Vec::new())
    }

    pub fn previewing(self) -> Self {
        Self { preview: Some(Preview::default()), ..self }
    }

    pub fn when_empty(self, when_empty: &str) -> Self {
        Self { when_empty: when_empty.to_owned(), ..self }
    }

    /// A query that matches nothing is accepted as an item's value.
    pub fn accepting_any_text(self) -> Self {
        Self { accepts_any_text: true, ..self }
    }

    pub fn on_delete(self, action: impl Fn(&mut Ui, Item) -> Outcome + 'static) -> Self {
        Self { on_delete: Some(Rc::new(action)), ..self }
    }

    /// As [`Self::on_delete`], for items that run.
    pub fn on_stop(self, action: impl Fn(&mut Ui, Item) -> Outcome + 'static) -> Self {
        Self { deletion: "stop", ..self.on_delete(action) }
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
        if let Some(cancel) = self.on_cancel {
            cancel(ui);
        }
    }

    pub fn can_delete(&self) -> bool {
        self.on_delete.is_some() && self.len() > 0
    }

    pub fn has_places(&self) -> bool {
        self.selection().is_some_and(|item| item.place.is_some())
    }

    /// The rows that it takes of a screen: the query's, and one for each item that there is room for.
    pub fn height(&self, screen: usize) -> usize {
        let total = self.matches.as_ref().filter(|_| self.source.is_none()).map(Matches::total);
        match self.preview {
            Some(_) if screen >= PREVIEW_SCREEN => {
                (screen / 3).min(1 + total.unwrap_or(screen).max(2))
            }
            _ => (1 + total.unwrap_or(if self.source.is_some() { screen } else { 0 }).max(2))
                .min(screen * 2 / 3),
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, buffer: &Buffer) {
        let mut rows = area.rows();
        let Some(row) = rows.next() else { return };
        let total = self.matches.as_ref().map_or(0, Matches::total);
        let count = match self.source {
            Some(_) => format!(" {total}"),
            None => format!(" {}/{total}", self.len()),
        };
        let row = canvas.label_right(row, &Label::new(count, Token::Muted));
        let row = canvas.label(row, &Label::new("› ", Token::PromptMarker));
        field::draw(canvas, row, &buffer.text().line(0), buffer.cursor().col, Echo::Plain);

        self.page = usize::from(area.height - 1).max(1);
        self.top = self.top.clamp((self.selected + 1).saturating_sub(self.page), self.selected);
        let text = match &self.matches {
            Some(matches) if matches.len() > 0 => {
                for (row, rank) in rows.zip(self.top..) {
                    let Some(item) = matches.get(rank) else { break };
                    item.draw(canvas, row, &matches.hits(&item.label, &mut self.matcher));
                    if rank == self.selected {
                        canvas.tint(row, Token::PickerSelection);
                    }
                }
                return;
            }
            Some(_) if !self.is_complete() => "Searching…",
            Some(_) if total == 0 || self.accepts_any_text => &self.when_empty,
            Some(_) => NO_MATCH,
            None => "Loading…",
        };
        let below = Rect { y: area.y + 1, height: area.height - 1, ..area };
        canvas.labels(below, &Vec::from_iter(wrap(text, Token::Muted, area.width)));
    }

    /// Says whether it has a preview, and room for it.
    pub fn draw_preview(&mut self, canvas: &mut Canvas, area: Rect) -> bool {
        let roomy = usize::from(canvas.frame.area.height) >= PREVIEW_SCREEN && area.height > 1;
        let has_item = self.selection().is_some();
        self.preview
            .as_mut()
            .filter(|_| roomy && has_item)
            .map(|it| it.draw(canvas, area))
            .is_some()
    }

    fn len(&self) -> usize {
        self.matches.as_ref().map_or(0, Matches::len)
    }

    /// Whether its matches are those of the query.
    fn is_complete(&self) -> bool {
        let answered = self.source.is_none() || self.answered == self.query;
        answered && self.matches.as_ref().is_some_and(Matches::is_settled)
    }

    fn set_query(&mut self, query: &str) {
        // Text that may be the answer is kept whole.
        let most = if self.accepts_any_text { query.len() } else { QUERY_BYTES };
        let query = query[..query.floor_char_boundary(most)].trim();
        let changed = self.query != query;
        query.clone_into(&mut self.query);
        if let Some(matches) = &mut self.matches {
            let matched = if self.source.is_some() { 0 } else { QUERY_BYTES };
            matches.set_query(&query[..query.floor_char_boundary(matched)]);
        }
        if changed {
            self.select_first();
        }
        self.selected = self.selected.min(self.len().saturating_sub(1));
    }

    fn fill(&mut self, items: impl ExactSizeIterator<Item = Item> + Send + 'static) {
        self.matches = Some(Matches::new(items));
        self.set_query(&self.query.clone());
        self.select_first();
    }

    /// The item that is named in full, or with no query the current one, or else the best.
    fn select_first(&mut self) {
        const SEARCHED: usize = 2000;
        let mut items = self.matches.iter().flat_map(Matches::iter).take(SEARCHED);
        let first = items
            .position(|it| if self.query.is_empty() { it.current } else { it.label == self.query });
        drop(items);
        (self.selected, self.top) = (first.unwrap_or(0), 0);
    }

    fn selection(&self) -> Option<&Item> {
        self.matches.as_ref()?.get(self.selected)
    }

    fn choice(&self) -> Option<Item> {
        let typed = self.accepts_any_text && !self.query.is_empty();
        self.selection().cloned().or_else(|| typed.then(|| Item::new(&self.query, &self.query)))
    }
}

const NO_MATCH: &str = "Nothing matches.";
/// A shorter screen has no preview.
const PREVIEW_SCREEN: usize = 16;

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
            ui.fill_picker(opened, items.into_iter());
        });
    }

    /// Does nothing unless the picker with that [`overlay_id`](Self::overlay_id) is still open.
    pub(super) fn fill_picker(
        &mut self,
        opened: u64,
        items: impl ExactSizeIterator<Item = Item> + Send + 'static,
    ) {
        let is_open = self.overlay_id() == opened;
        let Some(picker) = self.picker().filter(|_| is_open) else { return };
        picker.fill(items);
        if let Some(early) = picker.early.take() {
            self.attempt(|ui| ui.with_matches(early));
            self.input.resume();
        }
    }

    pub(super) fn accept_pick(&mut self) -> Outcome {
        self.with_matches(|ui| {
            let Some(picker) = ui.picker() else { return Ok(()) };
            let Some(item) = picker.choice() else { return Ok(()) };
            let accept = Rc::clone(&picker.on_accept);
            picker.on_cancel = None;
            ui.close_overlay();
            accept(ui, item)
        })
    }

    /// Before a frame: asks what the query and the selection call for.
    pub(super) fn follow_pick(&mut self) {
        self.ask_source();
        let Some(picker) = self.picker() else { return };
        let item = picker.choice();
        if let Some((action, item)) = picker.on_move.clone().zip(item.clone())
            && picker.visited.replace(item.value.clone()).as_ref() != Some(&item.value)
            && let Err(error) = action(self, item)
        {
            self.notify(Level::Error, format!("{error:#}"));
        }
        self.preview(item);
    }

    pub(super) fn picker_deadline(&self) -> Option<Instant> {
        let Some(Overlay::Picker(picker)) = &self.overlays.open else { return None };
        picker
            .matches
            .as_ref()
            .filter(|it| !it.is_settled())
            .map(|_| Instant::now() + MATCHING_FRAME)
    }

    /// The open picker, up to date with what has been typed.
    pub(super) fn picker(&mut self) -> Option<&mut Picker> {
        let Some(Overlay::Picker(picker)) = &mut self.overlays.open else { return None };
        picker.set_query(&self.editor.get(self.overlays.field)?.text().line(0));
        Some(picker)
    }

    pub(super) fn wheel_pick(&mut self, by: isize) {
        if let Some(picker) = self.picker() {
            picker.selected = picker.selected.saturating_add_signed(by);
        }
    }

    fn ask_source(&mut self) {
        let Some(picker) = self.picker().filter(|it| it.asked != it.query) else { return };
        picker.asked = picker.query.clone();
        match picker.source.clone() {
            Some(_) if picker.query.is_empty() => {
                picker.answered.clear();
                picker.fill(std::iter::empty());
            }
            Some(source) => {
                let query = picker.query.clone();
                source(self, query);
            }
            None => {}
        }
    }

    /// Does `act` once the matches are those of the query. Later keys wait for that too.
    fn with_matches(&mut self, act: fn(&mut Ui) -> Outcome) -> Outcome {
        self.ask_source();
        let Some(picker) = self.picker() else { return Ok(()) };
        picker.matches.iter_mut().for_each(Matches::finish);
        if picker.is_complete() {
            return act(self);
        }
        picker.early = Some(act);
        self.input.pause();
        Ok(())
    }

    fn split_pick(&mut self, axis: Axis) -> Outcome {
        match self.picker().and_then(|picker| picker.choice()?.place) {
            Some(place) => {
                self.close_overlay();
                self.go_to(place, Some(axis), |_| {})
            }
            None => Ok(()),
        }
    }

    fn list_picks(&mut self) -> Outcome {
        let Some(picker) = self.picker() else { return Ok(()) };
        let items = picker.matches.iter().flat_map(Matches::iter).cloned().collect();
        let source = format!("{} {}", picker.title, picker.query);
        self.fill_quickfix(source.trim(), items)?;
        self.open_quickfix()
    }

    fn scroll_preview(&mut self, rows: isize) -> Outcome {
        if let Some(preview) = self.picker().and_then(|it| it.preview.as_mut()) {
            preview.scroll += rows;
        }
        Ok(())
    }

    /// Rows wrap around the ends; pages stop at them.
    fn move_pick(&mut self, call: &Call, by: Move) -> Outcome {
        let Some(picker) = self.picker().filter(|it| it.len() > 0) else { return Ok(()) };
        let count = picker.len();
        let times = call.times().min(count).cast_signed();
        picker.selected = match by {
            Move::Rows(by) => cycle(picker.selected, by * times, count),
            Move::Pages(by) => picker
                .selected
                .saturating_add_signed(by * times * picker.page.cast_signed())
                .min(count - 1),
        };
        Ok(())
    }
}

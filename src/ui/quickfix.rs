//! The quickfix list: places to visit one after another, from a picker or from `:grep`.

use anyhow::{Context, ensure};

use super::command::{Call, Command, Outcome};
use super::picker::Item;
use super::place::Place;
use super::text_view::{Colors, Decor};
use super::window::{Axis, Side};
use super::{Ui, inbox};
use crate::protocol::Level;
use crate::text::{Pos, display};
use crate::vim::{BufferId, BufferKind, Editor};

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::new("quickfix.next", "Next quickfix item", |ui, call| ui.step_quickfix(call.times().cast_signed())).ex(&["cnext", "cn"]),
    Command::new("quickfix.previous", "Previous quickfix item", |ui, call| ui.step_quickfix(-call.times().cast_signed())).ex(&["cprevious", "cp", "cprev", "cN"]),
    Command::new("quickfix.first", "First quickfix item", |ui, _| ui.visit_quickfix(0)).ex(&["cfirst", "cfir", "crewind"]),
    Command::new("quickfix.last", "Last quickfix item", |ui, _| ui.visit_quickfix(usize::MAX)).ex(&["clast", "cla"]),
    Command::new("quickfix.go", "Go to this quickfix item, or to item number count", Ui::go_to_quickfix).ex(&["cc"]).taking("NUMBER"),
    Command::new("quickfix.open", "Open the quickfix list", |ui, _| ui.open_quickfix()).ex(&["copen", "cope", "cwindow", "cw", "clist", "cl"]),
    Command::new("quickfix.close", "Close the quickfix list", |ui, _| {
        ui.close_windows_on(ui.quickfix.buffer);
        Ok(())
    }).ex(&["cclose", "ccl"]),
    Command::new("quickfix.do", "Run a command at each quickfix item", |ui, call| ui.for_quickfix(call, |_, _| true)).ex(&["cdo"]).taking("COMMAND"),
    Command::new("quickfix.do_in_files", "Run a command in each file of the quickfix list", |ui, call| {
        ui.for_quickfix(call, |before, place| !same_text(before, place))
    }).ex(&["cfdo"]).taking("COMMAND"),
];

/// The rows of its window, at most.
const HEIGHT: usize = 10;
const EMPTY: &str = "the quickfix list is empty";
/// Pins from here on are its items', by index; those below are the windows'.
const FIRST_PIN: usize = usize::MAX / 2;

pub(super) struct Quickfix {
    buffer: BufferId,
    source: String,
    places: Vec<Place>,
    /// `None` until one has been visited.
    current: Option<usize>,
}

impl Quickfix {
    pub fn new(editor: &mut Editor) -> Self {
        let buffer = editor.add_buffer(BufferKind::ReadOnly);
        Self { buffer, source: String::new(), places: Vec::new(), current: None }
    }

    /// Whether filling it from `source` would take nothing else away.
    pub fn is_free_for(&self, source: &str) -> bool {
        self.places.is_empty() || self.source == source
    }

    pub fn title(&self) -> String {
        format!("Quickfix: {} ({})", self.source, self.places.len())
    }

    pub fn decor(&self) -> Decor<'_> {
        Decor { current: self.current, colors: Colors::List, ..Decor::PLAIN }
    }
}

impl Ui {
    /// Makes a list of those items that have a place.
    pub(super) fn fill_quickfix(&mut self, source: &str, items: Vec<Item>) -> Outcome {
        ensure!(items.iter().any(|it| it.place.is_some()), "nothing here has a place to go to");
        self.set_quickfix(source, items);
        Ok(())
    }

    /// The same, even if that leaves the list empty.
    pub(super) fn set_quickfix(&mut self, source: &str, items: Vec<Item>) {
        let (places, lines) = self.quickfix_rows(items);
        let buffer = self.quickfix.buffer;
        self.editor.splice_lines(buffer, 0..usize::MAX, &lines);
        self.editor.clear_history(buffer);
        self.editor.set_cursor(buffer, Pos::default());
        self.quickfix = Quickfix { buffer, source: source.to_owned(), places, current: None };
        for buffer in self.file_buffers() {
            self.pin_quickfix(buffer);
        }
    }

    /// Brings the list up to date if it is still that of `source`, and leaves the cursor alone.
    pub(super) fn refill_quickfix(&mut self, source: &str, items: fn(&Self) -> Vec<Item>) {
        if self.quickfix.source == source {
            let (places, lines) = self.quickfix_rows(items(self));
            self.editor.splice_lines(self.quickfix.buffer, 0..usize::MAX, &lines);
            self.editor.clear_history(self.quickfix.buffer);
            let current = self.quickfix.current.and_then(|at| self.quickfix.places.get(at));
            self.quickfix.current = places.iter().position(|place| Some(place) == current);
            self.quickfix.places = places;
        }
    }

    fn quickfix_rows(&self, items: Vec<Item>) -> (Vec<Place>, Vec<String>) {
        let listed = items.into_iter().filter_map(|Item { label, detail, place, .. }| {
            let line = match place.as_ref()? {
                Place::File { path, line, .. } => {
                    let place = format!("{}:{}", self.name_of(path), line + 1);
                    let text = label.strip_prefix(&place).unwrap_or_default();
                    format!("{place}| {}", text.trim_start_matches(':').trim())
                }
                Place::Session { .. } => format!("{detail}| {label}"),
            };
            Some((place?, display::printable(&line)))
        });
        listed.unzip()
    }

    /// Has the items in a file follow their lines from now on.
    pub(super) fn pin_quickfix(&mut self, buffer: BufferId) {
        self.editor.unpin(buffer, FIRST_PIN..);
        let Some(file) = self.files.get(buffer) else { return };
        for (index, place) in self.quickfix.places.iter().enumerate() {
            if let Place::File { path, line, col } = place
                && self.directory.join(path) == file.path
            {
                self.editor.pin(buffer, FIRST_PIN + index, Pos::new(*line, *col));
            }
        }
    }

    pub(super) fn open_quickfix(&mut self) -> Outcome {
        let Quickfix { buffer, ref places, current, .. } = self.quickfix;
        ensure!(!places.is_empty(), EMPTY);
        let rows =
            places.len().min(HEIGHT).min(usize::from(self.thread.windows.height()) / 3).max(1);
        match self.thread.windows.showing(buffer) {
            Some(id) => self.enter_window(id),
            None => {
                self.split_window(Axis::Rows, Some(Side::Second))?;
                self.show_buffer(buffer);
                self.resize_window(Axis::Rows, rows);
            }
        }
        self.editor.set_cursor(buffer, Pos::new(current.unwrap_or(0), 0));
        Ok(())
    }

    fn visit_quickfix(&mut self, index: usize) -> Outcome {
        let count = self.quickfix.places.len();
        let index = index.min(count.checked_sub(1).context(EMPTY)?);
        self.quickfix.current = Some(index);
        let pinned = self.file_buffers().into_iter().find_map(|buffer| {
            Some(Place::file(
                &self.files.get(buffer)?.path,
                self.editor.pinned(buffer, FIRST_PIN + index)?,
            ))
        });
        self.reveal_line(self.quickfix.buffer, index);
        self.go_to(pinned.unwrap_or_else(|| self.quickfix.places[index].clone()), None, |_| {})
    }

    pub(super) fn step_quickfix(&mut self, by: isize) -> Outcome {
        let (current, count) = (self.quickfix.current, self.quickfix.places.len());
        if self.quickfix.source == inbox::SOURCE || count == 0 && self.inbox_count() > 0 {
            return self.step_inbox(by);
        }
        let last = count.checked_sub(1).context(EMPTY)?;
        let next = current
            .map_or(by - 1, |at| at.cast_signed() + by)
            .clamp(0, last.cast_signed())
            .cast_unsigned();
        ensure!(Some(next) != current, "there are no more items");
        self.notify(Level::Info, format!("Item {} of {count}", next + 1));
        self.visit_quickfix(next)
    }

    fn go_to_quickfix(&mut self, call: &Call) -> Outcome {
        ensure!(call.number() != Some(0), "give the number of an item");
        let own = match self.editor.current() == self.quickfix.buffer {
            true => self.editor.buffer().cursor().line,
            false => self.quickfix.current.unwrap_or(0),
        };
        self.visit_quickfix(call.number().map_or(own, |number| number.saturating_sub(1)))
    }

    /// `wanted` is given each place after the first with the one before it.
    fn for_quickfix(&mut self, call: &Call, wanted: fn(&Place, &Place) -> bool) -> Outcome {
        let places = &self.quickfix.places;
        ensure!(!places.is_empty(), EMPTY);
        ensure!(!call.args.is_empty(), "name a command, as in `:cdo s/old/new/ | update`");
        let chosen =
            (0..places.len()).filter(|&at| at == 0 || wanted(&places[at - 1], &places[at]));
        let lines = chosen.flat_map(|at| [format!("quickfix.go {}", at + 1), call.args.clone()]);
        self.editor.run_all(lines.collect());
        Ok(())
    }
}

fn same_text(one: &Place, other: &Place) -> bool {
    match (one, other) {
        (Place::File { path, .. }, Place::File { path: other, .. }) => path == other,
        (Place::Session { session, .. }, Place::Session { session: other, .. }) => session == other,
        _ => false,
    }
}

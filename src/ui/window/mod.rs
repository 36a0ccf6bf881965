//! The windows of a tab. Each shows a buffer, whose kind is its [`Content`].
//!
//! The prompt is no window, but the commands that go between windows reach it too.

mod commands;
mod draw;
mod layout;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::ensure;
pub(super) use commands::COMMANDS;
use layout::Layout;
pub(super) use layout::{Axis, Side};
use ratatui::layout::{Position, Rect};

use super::command::Outcome;
use super::reader::Reading;
use super::{Focus, Ui};
use crate::keymap::Scope;
use crate::vim::BufferId;

/// The most windows in a tab.
const MOST: usize = 32;

/// Never used twice in a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WindowId(pub usize);

#[derive(Clone)]
pub(super) struct Window {
    pub id: WindowId,
    pub buffer: BufferId,
    /// What it showed before, and what it has come back from; the nearest last.
    back: Vec<BufferId>,
    forward: Vec<BufferId>,
    /// Its view of each transcript or document that it has shown.
    pub readings: BTreeMap<BufferId, Reading>,
    /// Where its text was last drawn.
    pub area: Rect,
}

pub(super) struct Windows {
    layout: Layout,
    /// The active one is last, and the one that was active before is next to it.
    all: Vec<Window>,
    /// What they last shared.
    area: Rect,
}

/// What a window shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Transcript,
    /// A side conversation.
    Side,
    Context,
    Document,
    File,
    Quickfix,
    Terminal,
    /// A script's.
    Pane,
    Review,
}

impl WindowId {
    fn next() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Window {
    fn new(buffer: BufferId) -> Self {
        let (back, forward, readings, area) = Default::default();
        Self { id: WindowId::next(), buffer, back, forward, readings, area }
    }

    /// What it showed last.
    pub fn alternate(&self) -> Option<BufferId> {
        self.forward.last().or(self.back.last()).copied()
    }
}

impl Windows {
    pub fn new(buffer: BufferId) -> Self {
        let window = Window::new(buffer);
        Self { layout: Layout::Window(window.id), all: vec![window], area: Rect::ZERO }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn height(&self) -> u16 {
        self.area.height
    }

    pub fn active(&self) -> &Window {
        &self.all[self.all.len() - 1]
    }

    pub fn active_mut(&mut self) -> &mut Window {
        self.get_mut(self.active().id)
    }

    /// The active one stands in for a window that is gone.
    pub fn get_mut(&mut self, id: WindowId) -> &mut Window {
        let at = self.all.iter().position(|window| window.id == id).unwrap_or(self.all.len() - 1);
        &mut self.all[at]
    }

    /// The most recently active first.
    pub fn iter(&self) -> impl Iterator<Item = &Window> {
        self.all.iter().rev()
    }

    pub fn showing(&self, buffer: BufferId) -> Option<WindowId> {
        self.iter().find(|window| window.buffer == buffer).map(|window| window.id)
    }

    pub fn at(&self, position: Position) -> Option<WindowId> {
        self.arranged().into_iter().find(|(_, area)| area.contains(position)).map(|(id, _)| id)
    }

    /// The window whose right or lower edge is the line at a position, and across which axis.
    pub fn edge_at(&self, at: Position) -> Option<(WindowId, Axis)> {
        let own = self.at(at)?;
        let other = |x, y| self.at(Position::new(x, y)).filter(|id| *id != own);
        let beside = other(at.x.saturating_add(1), at.y).map(|_| (own, Axis::Columns));
        beside.or(other(at.x, at.y.wrapping_sub(1)).map(|above| (above, Axis::Rows)))
    }

    /// Opens a window along the right or the bottom, if there is room, and does not enter it.
    pub fn add_at_end(&mut self, buffer: BufferId, axis: Axis) -> bool {
        let window = Window::new(buffer);
        let fits = self.make_room(None, axis, Side::Second, window.id);
        if fits {
            self.all.insert(0, window);
        }
        fits
    }

    /// Splits a window, or all of them, for a new one. Says whether there was room.
    fn make_room(&mut self, old: Option<WindowId>, axis: Axis, side: Side, new: WindowId) -> bool {
        let mut layout = self.layout.clone();
        layout.split(old, axis, side, new);
        layout.equalize();
        let fits = layout.span(axis) * axis.least() <= axis.length(self.area);
        let fits = self.count() < MOST && (fits || self.area.is_empty());
        if fits {
            self.layout = layout;
        }
        fits
    }

    /// Makes a window longer by some cells, or shorter.
    pub fn grow(&mut self, id: WindowId, axis: Axis, by: i32) {
        self.layout.grow(self.area, id, axis, by);
    }

    /// Takes a buffer out of every window, which goes back to what it showed before, or to `home`.
    pub fn withdraw(&mut self, buffer: BufferId, home: BufferId) {
        for window in &mut self.all {
            window.readings.remove(&buffer);
            for trail in [&mut window.back, &mut window.forward] {
                trail.retain(|it| *it != buffer);
            }
            if window.buffer == buffer {
                window.buffer = window.back.pop().unwrap_or(home);
            }
        }
    }

    /// Closes the windows on a buffer, but for the last of all.
    pub fn close_all(&mut self, buffer: BufferId, home: BufferId) {
        while self.showing(buffer).is_some_and(|id| self.close(id)) {}
        self.withdraw(buffer, home);
    }

    fn arranged(&self) -> Vec<(WindowId, Rect)> {
        self.layout.arrange(self.area)
    }

    pub fn activate(&mut self, id: WindowId) {
        self.all.sort_by_key(|window| window.id == id);
    }

    fn close(&mut self, id: WindowId) -> bool {
        let Some(heir) = self.layout.remove(id) else { return false };
        if self.active().id == id {
            self.activate(heir);
        }
        self.all.retain(|window| window.id != id);
        self.layout.equalize();
        true
    }
}

impl Ui {
    pub(super) fn content(&self, buffer: BufferId) -> Content {
        match &self.document {
            _ if buffer == self.thread.reader.buffer => Content::Transcript,
            _ if self.thread.sides.in_buffer(buffer).is_some() => Content::Side,
            _ if self.thread.context.as_ref().is_some_and(|it| it.buffer == buffer) => {
                Content::Context
            }
            Some(document) if buffer == document.reader.buffer => Content::Document,
            _ if self.files.get(buffer).is_some() => Content::File,
            _ if self.extensions.pane(buffer).is_some() => Content::Pane,
            _ if self.review.as_ref().is_some_and(|it| it.buffer == buffer) => Content::Review,
            _ if self.terminals.get(buffer).is_some() => Content::Terminal,
            _ => Content::Quickfix,
        }
    }

    pub(super) fn active_content(&self) -> Content {
        self.content(self.thread.windows.active().buffer)
    }

    /// The active window's, nearest first.
    pub(super) fn window_scopes(&self) -> Vec<Scope> {
        let names: &[&str] = match self.active_content() {
            Content::Transcript => &["transcript", "reader", "window"],
            Content::Side => &["side", "transcript", "reader", "window"],
            Content::Context => &["context", "window"],
            Content::Document => &["document", "reader", "window"],
            Content::Quickfix => &["quickfix", "window"],
            Content::Review => &["diff", "window"],
            Content::Terminal => &["shell", "window"],
            Content::File => &["file", "window"],
            Content::Pane => {
                let pane = self.extensions.pane(self.thread.windows.active().buffer);
                return pane.map(|pane| pane.scopes()).unwrap_or_default();
            }
        };
        names.iter().map(|name| Scope::view(name)).collect()
    }

    /// Gives a window the keyboard.
    pub(super) fn enter_window(&mut self, id: WindowId) {
        self.close_overlay();
        self.thread.windows.activate(id);
        self.set_focus(Focus::Window);
    }

    /// Shows a buffer in the active window, and leaves the keyboard where it is.
    pub(super) fn show_buffer(&mut self, buffer: BufferId) {
        let window = self.thread.windows.active_mut();
        if window.buffer != buffer {
            window.back.push(std::mem::replace(&mut window.buffer, buffer));
            window.back.retain(|it| *it != buffer);
            window.forward.clear();
            self.refocus();
        }
    }

    /// Goes to the window that shows a buffer. If none does, the last one that is not the
    /// quickfix list's, a script's or the side panel will.
    pub(super) fn enter_buffer(&mut self, buffer: BufferId) {
        let windows = &self.thread.windows;
        let free = windows.iter().find(|it| {
            !matches!(self.content(it.buffer), Content::Quickfix | Content::Pane | Content::Side)
        });
        let id = windows.showing(buffer).unwrap_or(free.unwrap_or(windows.active()).id);
        self.enter_window(id);
        self.show_buffer(buffer);
    }

    /// Goes to what the window showed before, or has come back from. Says whether there was any.
    pub(super) fn retrace(&mut self, older: bool) -> bool {
        let Window { buffer, back, forward, .. } = self.thread.windows.active_mut();
        let (from, to) = if older { (back, forward) } else { (forward, back) };
        let Some(next) = from.pop() else { return false };
        to.push(std::mem::replace(buffer, next));
        self.refocus();
        true
    }

    /// A conversation that has not begun is no place for the keyboard.
    pub(super) fn leave_empty_transcript(&mut self) {
        if self.active_content() == Content::Transcript && self.thread.id().is_none() {
            self.set_focus(Focus::Prompt);
        }
    }

    /// Brings the end of the prompt's conversation into view, in the active window if no other shows it.
    pub(super) fn follow_transcript(&mut self) {
        let buffer = self.addressee().reader.buffer;
        if self.thread.windows.showing(buffer).is_none() {
            self.show_buffer(buffer);
        }
        let windows = &mut self.thread.windows;
        if let Some(id) = windows.showing(buffer) {
            windows.get_mut(id).readings.entry(buffer).or_default().follow();
        }
    }

    /// Opens a second window on the active one's buffer, and enters it. `edge` puts it along a
    /// whole side of the screen.
    pub(super) fn split_window(&mut self, axis: Axis, edge: Option<Side>) -> Outcome {
        let options = &self.editor.options;
        let after = if axis == Axis::Rows { options.splitbelow } else { options.splitright };
        let side = edge.unwrap_or(if after { Side::Second } else { Side::First });
        let windows = &mut self.thread.windows;
        let (old, new) = (windows.active().id, WindowId::next());
        let fits = windows.make_room(edge.is_none().then_some(old), axis, side, new);
        ensure!(fits, "there is no room for another window");
        windows.all.push(Window { id: new, ..windows.active().clone() });
        self.copy_text_view(old, new);
        self.enter_window(new);
        Ok(())
    }

    /// Closes this tab's windows on a buffer, but for the last of all.
    pub(super) fn close_windows_on(&mut self, buffer: BufferId) {
        self.thread.windows.close_all(buffer, self.thread.reader.buffer);
        self.refocus();
    }

    /// Has the windows of every tab let go of a buffer.
    pub(super) fn withdraw_buffer(&mut self, buffer: BufferId) {
        for thread in self.threads_mut() {
            thread.windows.withdraw(buffer, thread.reader.buffer);
        }
        self.refocus();
    }

    /// Says whether it was not the last.
    pub(super) fn close_window(&mut self, id: WindowId) -> bool {
        let closed = self.thread.windows.close(id);
        self.refocus();
        closed
    }

    pub(super) fn resize_window(&mut self, axis: Axis, to: usize) {
        let windows = &mut self.thread.windows;
        let id = windows.active().id;
        let own = windows.arranged().into_iter().find(|(it, _)| *it == id);
        let now = own.map_or(0, |(_, area)| axis.length(area));
        // Its bar, or the line beside it, is not counted.
        let to = super::canvas::cells(to).saturating_add(1);
        windows.grow(id, axis, i32::from(to) - i32::from(now));
    }
}

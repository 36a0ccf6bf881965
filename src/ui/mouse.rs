//! The mouse: the wheel scrolls what it is over, a click puts the cursor, and a drag selects.

use std::time::{Duration, Instant};

use ratatui::layout::Position;

use super::window::{Axis, WindowId};
use super::{Focus, Host, Ui};
use crate::text::Pos;
use crate::vim::{Mode, Shape};

const DOUBLE_CLICK: Duration = Duration::from_millis(400);

/// What the left button or the wheel did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pointer {
    Press,
    Drag,
    Release,
    /// Down by rows, or up if negative.
    Wheel(isize),
}

/// The last press of the button.
pub(super) struct Press {
    at: Position,
    time: Instant,
    /// `None` for the prompt.
    window: Option<WindowId>,
    /// The edge between windows that it has taken hold of.
    edge: Option<(WindowId, Axis)>,
    held: bool,
}

impl Ui {
    pub fn point(&mut self, pointer: Pointer, at: Position, host: &mut dyn Host) {
        let is_free = self.overlays.open.is_none() && self.editor.cmdline().is_none();
        match pointer {
            Pointer::Wheel(rows) if self.picker().is_some() => self.wheel_pick(rows.signum()),
            Pointer::Wheel(rows) => {
                let windows = &self.thread.windows;
                self.view(windows.at(at).unwrap_or(windows.active().id)).scroll(rows);
            }
            _ if !is_free || self.input.is_waiting() => {}
            Pointer::Press => self.attempt(|ui| ui.press(at, host)),
            Pointer::Drag => self.drag(at),
            Pointer::Release => self.release_button(host),
        }
    }

    fn press(&mut self, at: Position, host: &mut dyn Host) -> anyhow::Result<()> {
        let again =
            self.press.take().is_some_and(|it| it.at == at && it.time.elapsed() < DOUBLE_CLICK);
        if let Some(index) = self.tab_at(at) {
            return self.go_to_tab(index);
        }
        if let Some(session) = self.recent_at(at) {
            self.open_session(session);
            return Ok(());
        }
        let (window, edge) = (self.thread.windows.at(at), self.thread.windows.edge_at(at));
        if edge.is_some() {
            self.press = Some(Press { at, time: Instant::now(), window, edge, held: true });
            return Ok(());
        }
        let Some(pos) = self
            .pos_under(window, at)
            .filter(|_| window.is_some() || self.prompt.area.contains(at))
        else {
            return Ok(());
        };
        self.editor.interrupt();
        match window {
            Some(id) => self.enter_window(id),
            None => self.set_focus(Focus::Prompt),
        }
        if matches!(self.editor.mode(), Mode::Visual(_)) {
            self.editor.set_mode(Mode::Normal);
        }
        self.editor.set_cursor(self.editor.current(), pos);
        self.follow_cursor();
        self.press = Some(Press { at, time: Instant::now(), window, edge: None, held: true });
        if again {
            let on_fold = self.reading().is_some_and(|it| it.transcript().is_fold_header(pos.line));
            if !on_fold {
                self.editor.set_mode(Mode::Visual(Shape::Char));
            }
            self.editor.run(if on_fold { "fold.toggle" } else { "object.inner_word" }, None);
            self.drive(host);
        }
        Ok(())
    }

    /// Past the top or the bottom of its window, it scrolls.
    fn drag(&mut self, at: Position) {
        let Some(press) = self.press.as_mut().filter(|press| press.held) else { return };
        if let Some((id, axis)) = press.edge {
            let along = |at: Position| i32::from(if axis == Axis::Rows { at.y } else { at.x });
            let from = std::mem::replace(&mut press.at, at);
            return self.thread.windows.grow(id, axis, along(at) - along(from));
        }
        let window = press.window;
        if window != self.focused_window() {
            return;
        }
        if !matches!(self.editor.mode(), Mode::Visual(_)) {
            self.editor.set_mode(Mode::Visual(Shape::Char));
        }
        if let Some(id) = window {
            let area = self.thread.windows.active().area;
            self.view(id).scroll(isize::from(at.y >= area.bottom()) - isize::from(at.y < area.y));
        }
        if let Some(pos) = self.pos_under(window, at) {
            self.editor.set_cursor(self.editor.current(), pos);
            self.follow_cursor();
        }
    }

    /// What was selected becomes the primary selection, as it does in a terminal.
    fn release_button(&mut self, host: &mut dyn Host) {
        let was_held = self.press.as_mut().is_some_and(|press| std::mem::take(&mut press.held));
        let buffer = self.editor.buffer();
        if let Some(region) = buffer.selection().filter(|_| was_held) {
            host.copy('*', &region.contents(buffer.text()).text);
        }
    }

    fn pos_under(&mut self, window: Option<WindowId>, at: Position) -> Option<Pos> {
        match window {
            Some(id) => self.view(id).pos_at(at),
            None => self.prompt_pos_at(at),
        }
    }
}

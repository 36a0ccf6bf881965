//! Buffers that scripts make, and the split windows that show one: as text, or as a painter draws it.

use std::rc::Rc;

use anyhow::Context;
use ratatui::layout::Rect;
use serde_json::Map;

use super::{Extensions, Painter, Tag};
use crate::keymap::Scope;
use crate::ui::Ui;
use crate::ui::canvas::Canvas;
use crate::ui::command::Outcome;
use crate::ui::window::{Axis, Side};
use crate::vim::{BufferId, BufferKind};

pub(in crate::ui) struct Pane {
    pub(super) tag: Tag,
    buffer: BufferId,
    pub spec: PaneSpec,
}

pub struct PaneSpec {
    pub title: String,
    pub scope: Option<String>,
    pub read_only: bool,
    /// Draws in place of the text. Such a pane lasts only as long as some window shows it.
    pub painter: Option<Painter>,
}

/// The edge of the screen that a split goes along.
#[derive(Clone, Copy)]
pub enum Placement {
    Left,
    Right,
    Above,
    Below,
}

impl Extensions {
    pub(in crate::ui) fn pane(&self, buffer: BufferId) -> Option<&Pane> {
        self.panes.iter().find(|pane| pane.buffer == buffer)
    }
}

impl Pane {
    pub fn scopes(&self) -> Vec<Scope> {
        let closing = self.spec.read_only.then_some("panel");
        self.spec
            .scope
            .as_deref()
            .into_iter()
            .chain(closing)
            .chain(["window"])
            .map(Scope::view)
            .collect()
    }
}

impl Ui {
    /// The serial of its tag is its handle.
    pub fn add_pane(&mut self, tag: Tag, spec: PaneSpec) -> BufferId {
        let kind = if spec.read_only { BufferKind::ReadOnly } else { BufferKind::Editable };
        let buffer = self.editor.add_buffer(kind);
        self.extensions.panes.push(Pane { tag, buffer, spec });
        buffer
    }

    pub fn pane_buffer(&self, handle: usize) -> anyhow::Result<BufferId> {
        let pane = self.extensions.panes.iter().find(|pane| pane.tag.serial == handle);
        pane.map(|pane| pane.buffer).with_context(|| format!("there is no buffer {handle}"))
    }

    /// Shows a buffer in a new window, unless one shows it already.
    pub fn split_for(
        &mut self,
        buffer: BufferId,
        placement: Placement,
        size: Option<usize>,
        focus: bool,
    ) -> Outcome {
        let (active, had) = (self.thread.windows.active().id, self.focus);
        match (self.thread.windows.showing(buffer), placement) {
            (Some(id), _) => self.enter_window(id),
            (None, _) => {
                let (axis, side) = match placement {
                    Placement::Left => (Axis::Columns, Side::First),
                    Placement::Right => (Axis::Columns, Side::Second),
                    Placement::Above => (Axis::Rows, Side::First),
                    Placement::Below => (Axis::Rows, Side::Second),
                };
                self.split_window(axis, Some(side))?;
                self.show_buffer(buffer);
                if let Some(size) = size {
                    self.resize_window(axis, size);
                }
            }
        }
        if !focus {
            self.enter_window(active);
            self.set_focus(had);
        }
        Ok(())
    }

    /// In every tab.
    pub fn hide_buffer(&mut self, buffer: BufferId) {
        self.threads_mut()
            .for_each(|thread| thread.windows.close_all(buffer, thread.reader.buffer));
        self.refocus();
        self.leave_empty_transcript();
    }

    /// Says whether the buffer is one that a painter draws.
    pub(in crate::ui) fn draw_pane(
        &mut self,
        canvas: &mut Canvas,
        buffer: BufferId,
        area: Rect,
    ) -> bool {
        let painter =
            self.extensions.pane(buffer).and_then(|it| it.spec.painter.as_ref().map(Rc::clone));
        let Some(painter) = painter else { return false };
        if let Some(element) = self.render(&painter, area.as_size(), Map::new()) {
            self.paint(canvas, &element, area);
        }
        true
    }

    /// Ends the painted panes whose windows the user has closed.
    pub(in crate::ui) fn sweep_panes(&mut self) {
        let is_unseen = |pane: &&Pane| {
            pane.spec.painter.is_some()
                && self.threads().all(|it| it.windows.showing(pane.buffer).is_none())
        };
        let unseen: Vec<_> =
            self.extensions.panes.iter().filter(is_unseen).map(|it| it.tag).collect();
        if !unseen.is_empty() {
            self.withdraw_additions(&|tag| unseen.contains(&tag));
        }
    }

    pub(super) fn withdraw_panes(&mut self, unwanted: &dyn Fn(Tag) -> bool) {
        while let Some(pane) = self.extensions.panes.iter().find(|pane| unwanted(pane.tag)) {
            let buffer = pane.buffer;
            self.hide_buffer(buffer);
            self.extensions.panes.retain(|pane| pane.buffer != buffer);
            self.editor.remove_buffer(buffer);
        }
    }
}

//! The dialogs of scripts. One that opens over another covers it, and gives it back on closing.
//!
//! Each takes what to do with its answer. If it is closed without one, that is dropped.

use std::cell::Cell;
use std::rc::Rc;

use ratatui::layout::{Rect, Size};
use serde_json::Map;

use super::{Painter, Tag};
use crate::keymap::Scope;
use crate::ui::Ui;
use crate::ui::canvas::{Canvas, inset};
use crate::ui::dialog::Dialog;
use crate::ui::overlay::Overlay;
use crate::ui::picker::{Item, Picker};
use crate::vim::Mode;

/// A dialog that a painter draws.
pub(in crate::ui) struct Custom {
    pub title: String,
    scope: Option<String>,
    size: DialogSize,
    painter: Painter,
    on_accept: Option<Box<dyn FnOnce()>>,
}

/// The most of the screen that it takes, in thirds.
#[derive(Clone, Copy, PartialEq)]
pub enum DialogSize {
    Medium = 1,
    Large = 2,
    Full = 3,
}

/// An item of a picker or of a completion.
pub struct Choice {
    pub label: String,
    pub detail: String,
    /// What a completion puts in, or the Markdown that a picker shows.
    pub more: Option<String>,
}

impl Custom {
    pub fn scopes(&self) -> Vec<Scope> {
        self.scope
            .as_deref()
            .map(Scope::overlay)
            .into_iter()
            .chain([Scope::modal("dialog")])
            .collect()
    }

    pub fn accept(&mut self) {
        if let Some(accept) = self.on_accept.take() {
            accept();
        }
    }
}

impl Ui {
    pub fn ask_to_accept(
        &mut self,
        tag: Tag,
        (title, scope, size): (String, Option<String>, DialogSize),
        painter: Painter,
        answer: impl FnOnce() + 'static,
    ) {
        let custom = Custom { title, scope, size, painter, on_accept: Some(Box::new(answer)) };
        self.stack(tag, Overlay::Custom(custom), "")
    }

    pub fn ask_for_line(
        &mut self,
        tag: Tag,
        (title, help, text): (String, String, &str),
        is_secret: bool,
        answer: impl FnOnce(String) + 'static,
    ) {
        let answer = Cell::new(Some(answer));
        let dialog = Dialog::new(title, help, move |ui, text| {
            if let Some(answer) = answer.take() {
                answer(text.to_owned());
            }
            ui.close_overlay();
        });
        self.stack(tag, Overlay::Dialog(if is_secret { dialog.secret() } else { dialog }), text)
    }

    /// The answer is an index of `choices`.
    pub fn ask_to_choose(
        &mut self,
        tag: Tag,
        title: String,
        choices: Vec<Choice>,
        answer: impl FnOnce(usize) + 'static,
    ) {
        let answer = Cell::new(Some(answer));
        let picker = Picker::new(title, move |_, item| {
            if let Some((answer, at)) = answer.take().zip(item.value.parse().ok()) {
                answer(at);
            }
            Ok(())
        });
        let picker =
            if choices.iter().any(|it| it.more.is_some()) { picker.previewing() } else { picker };
        let item = |(at, Choice { label, detail, more }): (usize, Choice)| {
            let item = Item::new(at.to_string(), label).detail(detail);
            Item { about: more.map(|markdown| (markdown.into(), 0)), ..item }
        };
        let picker = picker.with_items(choices.into_iter().enumerate().map(item).collect());
        self.stack(tag, Overlay::Picker(picker.into()), "")
    }

    /// How many of scripts' dialogs are open.
    pub fn dialog_depth(&self) -> usize {
        self.overlays.beneath.len() + usize::from(self.overlays.tag.is_some())
    }

    /// Closes the top one.
    pub fn pop_dialog(&mut self) {
        if self.overlays.tag.is_some() {
            self.close_overlay();
        }
    }

    /// That of the top one, if a painter draws it.
    pub fn dialog_size(&mut self) -> Option<&mut DialogSize> {
        match &mut self.overlays.open {
            Some(Overlay::Custom(custom)) => Some(&mut custom.size),
            _ => None,
        }
    }

    /// If a painter draws the open dialog, takes its rows from the bottom of `area`.
    pub(in crate::ui) fn draw_custom_dialog(&mut self, canvas: &mut Canvas, area: &mut Rect) {
        let Some(Overlay::Custom(Custom { size, painter, .. })) = &self.overlays.open else {
            return;
        };
        let (size, painter) = (*size, Rc::clone(painter));
        // One row is left for the rule with its title.
        let most = (area.height.saturating_sub(1) / 3 * size as u16).max(1);
        let mut inside = inset(*area);
        let element =
            self.render(&painter, Size::new(inside.width, most), Map::new()).unwrap_or_default();
        area.height -= self.draw_at_bottom(canvas, &element, &mut inside, most).height;
    }

    pub(in crate::ui) fn uncover_dialog(&mut self) {
        if let Some((tag, overlay, text)) = self.overlays.beneath.pop() {
            self.show_dialog(tag, overlay, &text);
        }
    }

    pub(super) fn withdraw_dialogs(&mut self, unwanted: &dyn Fn(Tag) -> bool) {
        self.overlays.beneath.retain(|(tag, ..)| !unwanted(*tag));
        if self.overlays.tag.is_some_and(unwanted) {
            self.close_overlay();
        }
    }

    fn stack(&mut self, tag: Tag, overlay: Overlay, text: &str) {
        if let Some(covered) = self.overlays.tag {
            let (typed, open) = (self.field_text(), self.overlays.open.take());
            self.overlays.beneath.extend(open.map(|open| (covered, open, typed)));
        }
        self.show_dialog(tag, overlay, text);
    }

    fn show_dialog(&mut self, tag: Tag, overlay: Overlay, text: &str) {
        let mode = if matches!(overlay, Overlay::Custom(_)) { Mode::Normal } else { Mode::Insert };
        self.set_overlay(Some(overlay));
        self.overlays.tag = Some(tag);
        self.editor.set_mode(mode);
        self.editor.set_text(self.overlays.field, text);
    }
}

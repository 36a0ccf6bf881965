//! What can open over the session and take the keyboard: a picker or a dialog.
//! One is open at a time, and only the user or a script opens it.

use super::Ui;
use super::command::{Command, Outcome};
use super::dialog::Dialog;
use super::extend::{Custom, Tag};
use super::picker::Picker;
use crate::keymap::Scope;
use crate::vim::{BufferId, Mode};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("overlay.accept", "Accept", |ui, _| ui.accept()),
    Command::new("overlay.close", "Close", |ui, _| {
        ui.close_overlay();
        Ok(())
    }),
];

pub(super) enum Overlay {
    Picker(Box<Picker>),
    Dialog(Dialog),
    Custom(Custom),
}

pub(super) struct Overlays {
    pub open: Option<Overlay>,
    /// Set if a script opened it.
    pub tag: Option<Tag>,
    /// The scripts' dialogs that it covers, each with what was typed in it.
    pub beneath: Vec<(Tag, Overlay, String)>,
    /// The line that is typed into a picker or a dialog.
    pub field: BufferId,
    /// Counts openings and closings, so that a late reply can tell whether its overlay is gone.
    changes: u64,
}

impl Overlays {
    pub fn new(field: BufferId) -> Self {
        Self { open: None, tag: None, beneath: Vec::new(), field, changes: 0 }
    }

    pub fn focus(&self) -> Option<(BufferId, Vec<Scope>)> {
        let scope = match self.open.as_ref()? {
            Overlay::Picker(_) => "picker",
            Overlay::Dialog(_) => "dialog",
            Overlay::Custom(custom) => return Some((self.field, custom.scopes())),
        };
        Some((self.field, vec![Scope::opaque(scope)]))
    }
}

impl Ui {
    pub(super) fn open_picker(&mut self, picker: Picker) {
        self.set_overlay(Some(Overlay::Picker(picker.into())));
        self.editor.set_mode(Mode::Insert);
    }

    pub(super) fn open_dialog(&mut self, dialog: Dialog) {
        self.set_overlay(Some(Overlay::Dialog(dialog)));
        self.editor.set_mode(Mode::Insert);
    }

    /// Has a line edited, and closes before `accept` runs.
    pub(super) fn edit_line(
        &mut self,
        title: &str,
        help: &str,
        line: &str,
        accept: impl Fn(&mut Ui, &str) -> Outcome + 'static,
    ) {
        self.open_dialog(Dialog::new(title, help, move |ui, line| {
            ui.close_overlay();
            ui.attempt(|ui| accept(ui, line));
        }));
        self.editor.set_text(self.overlays.field, line);
    }

    /// Says whether one was open.
    pub(super) fn close_overlay(&mut self) -> bool {
        let was_open = self.overlays.open.is_some();
        if was_open {
            self.set_overlay(None);
            self.uncover_dialog();
        }
        was_open
    }

    pub(super) fn overlay_id(&self) -> u64 {
        self.overlays.changes
    }

    pub(super) fn field_text(&self) -> String {
        self.text_of(self.overlays.field)
    }

    pub(super) fn set_overlay(&mut self, overlay: Option<Overlay>) {
        self.overlays.tag = None;
        if let Some(Overlay::Picker(picker)) = std::mem::replace(&mut self.overlays.open, overlay) {
            picker.cancel(self);
        }
        self.overlays.changes += 1;
        self.refocus();
        // With its history, since it may have held a key.
        self.editor.set_text(self.overlays.field, "");
        self.editor.clear_history(self.overlays.field);
    }

    fn accept(&mut self) -> Outcome {
        match &mut self.overlays.open {
            Some(Overlay::Custom(custom)) => {
                custom.accept();
                self.close_overlay();
            }
            Some(Overlay::Picker(_)) => return self.accept_pick(),
            Some(Overlay::Dialog(dialog)) => {
                let (action, text) = (dialog.action(), self.field_text());
                action(self, text.trim());
            }
            None => {}
        }
        Ok(())
    }
}

//! Reaches a user who is looking elsewhere: through the terminal's title, its bell, and the desktop.

use super::{Effect, Ui};
use crate::protocol::{SessionId, Status};

/// A call for the user.
#[derive(Debug, PartialEq)]
pub struct Alert {
    pub bell: bool,
    /// A title and a body.
    pub desktop: Option<(String, String)>,
}

impl Ui {
    /// The terminal has got the keyboard, or lost it.
    pub fn set_watched(&mut self, watched: bool) {
        self.outdate_state(None);
        self.unwatched = !watched;
        if watched {
            self.check_files();
            self.read_inbox();
        }
    }

    /// `None` leaves the title to the terminal.
    pub fn title(&self) -> Option<String> {
        let waits = self.activity.iter().any(|(_, status)| *status == Status::Waiting);
        let state = match self.status() {
            _ if waits => "! ",
            Some(_) => "● ",
            None => "",
        };
        let folder = self.directory.file_name().unwrap_or_default().to_string_lossy();
        let name =
            self.thread.info.as_ref().map(|info| info.title.as_str()).filter(|it| !it.is_empty());
        self.editor.options.title.then(|| format!("{state}{} · vireo", name.unwrap_or(&folder)))
    }

    /// Calls the user if a session is about to stop working while they are away.
    pub(super) fn call_for(&mut self, session: &SessionId, status: &Status) {
        let was_working = self.activity.iter().any(|(id, old)| id == session && old != status);
        let news = match status {
            _ if !self.unwatched || !was_working => return,
            Status::Waiting => "waits for your answer",
            Status::Limited { .. } => "waits for a usage limit to be reset",
            Status::Idle => "has finished its turn",
            _ => return,
        };
        let info = self.thread_of(session).and_then(|thread| thread.info.as_ref());
        let title = info.map_or("A session".to_owned(), |info| format!("“{}”", info.title));
        let wants = |way| self.editor.options.alert.split(',').any(|it| it == way);
        let desktop = wants("desktop").then(|| ("vireo".to_owned(), format!("{title} {news}.")));
        self.effects.push_back(Effect::Alert(Alert { bell: wants("bell"), desktop }));
    }
}

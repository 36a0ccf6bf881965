//! What stands in place of the transcript before the first message.

use anyhow::Context;
use ratatui::layout::{Position, Rect};

use super::Ui;
use super::canvas::{Canvas, Label, cells, take_top};
use super::command::Command;
use crate::protocol::{Level, SessionId, SessionInfo, SessionRequest};
use crate::text::{Look, Token};

pub(super) const COMMANDS: &[Command] = &[Command::new(
    "session.recent",
    "Open the latest session, or recent one number count",
    |ui, call| {
        let info =
            ui.home.recent.get(call.times() - 1).context("there is no such recent session")?;
        ui.open_session(info.id.clone());
        Ok(())
    },
)];

const RECENT: usize = 5;
/// The rows that it usually takes of the screen, with the prompt and the status line.
const ROWS: u16 = 24;
/// Fixed, so that it holds still as modes change.
const WIDTH: u16 = 44;

#[derive(Default)]
pub(super) struct Home {
    recent: Vec<SessionInfo>,
    /// The sessions with a turn that nothing runs.
    pub interrupted: Vec<SessionId>,
    /// Whether those have been asked for before.
    looked: bool,
    /// Where they were last drawn, a row each.
    area: Rect,
}

impl Ui {
    pub(super) fn list_recent(&mut self) {
        if self.thread.id().is_none() && !self.script.unattended {
            let list =
                SessionRequest::List { directory: self.directory.clone(), limit: Some(RECENT) };
            // A database that cannot be read is reported when it is needed.
            self.try_ask(list, |ui, recent| ui.home.recent = recent.unwrap_or_default());
        }
    }

    /// The first time, the user is told of them.
    pub(super) fn list_interrupted(&mut self) {
        if self.script.unattended {
            return;
        }
        let tells = !std::mem::replace(&mut self.home.looked, true);
        let list = SessionRequest::Interrupted { directory: Some(self.directory.clone()) };
        self.try_ask(list, move |ui, found: Result<Vec<SessionInfo>, _>| {
            let mut found = found.unwrap_or_default();
            ui.home.interrupted = found.iter().map(|info| info.id.clone()).collect();
            found.retain(|info| ui.tab_of(Some(&info.id)).is_none());
            let what = match &found[..] {
                [only] if tells => format!("“{}” was interrupted", only.title),
                [_, ..] if tells => format!("{} sessions were interrupted", found.len()),
                _ => return,
            };
            let key = ui.key_for("session.pick").unwrap_or_else(|| ":sessions".to_owned());
            ui.notify(Level::Info, format!("{what}. Resume from {key}."));
        });
    }

    pub(super) fn recent_at(&self, at: Position) -> Option<SessionId> {
        let Home { recent, area, .. } = &self.home;
        let shown =
            area.contains(at) && self.thread.windows.showing(self.thread.reader.buffer).is_some();
        let info = recent.get(usize::from(at.y.saturating_sub(area.y)))?;
        (shown && self.thread.id().is_none()).then(|| info.id.clone())
    }

    pub(super) fn draw_home(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let in_home = self.home_folder().and_then(|home| self.directory.strip_prefix(home).ok());
        let place = in_home.map_or_else(
            || self.directory.display().to_string(),
            |it| format!("~/{}", it.display()),
        );
        let server = self.remote.as_ref().map_or("", |remote| &remote.url);
        let logo = [
            Label::new("vireo", Token::UserHeader)
                .then(concat!(" ", env!("CARGO_PKG_VERSION")), Token::Muted),
            Label::join(
                [Label::new(place, Token::Muted), Label::new(server, Token::Accent)],
                " on ",
            ),
        ];
        // A picker or a dialog has taken the keys that the rest would offer.
        let is_covered = self.overlays.open.is_some();
        if !is_covered && let Some(footer) = self.slot("home_footer", area.as_size()) {
            let most = area.height / 3;
            self.draw_at_bottom(canvas, &footer, &mut area, most);
        }

        // Placed by the whole screen, and with room for the sessions that have yet to be listed.
        let x = area.x + area.width.saturating_sub(WIDTH) / 2;
        let y = (canvas.frame.area.height.saturating_sub(ROWS) * 2 / 5).max(area.y);
        let mut rest = Rect { x, y, ..area }.intersection(area);
        if !self.draw_slot(canvas, "home_logo", &mut rest) {
            canvas.labels(take_top(&mut rest, cells(logo.len())), &logo);
        }
        if is_covered {
            return;
        }
        take_top(&mut rest, 1);
        if self.draw_slot(canvas, "home_bottom", &mut rest) {
            take_top(&mut rest, 1);
        }
        rest.width = rest.width.min(WIDTH);
        let heading = take_top(&mut rest, 1);
        self.home.area = take_top(&mut rest, cells(self.home.recent.len()));
        if !self.home.area.is_empty() {
            let key =
                Label::new(self.key_for("session.recent").unwrap_or_default(), Token::KeyHint);
            let row = canvas.label_right(heading, &key);
            canvas.label(row, &Label::new("Recent", Token::Title));
        }
        for ((number, info), row) in (1..).zip(&self.home.recent).zip(self.home.area.rows()) {
            let (state, token) = self.state_of(info);
            let row = canvas.label_right(row, &Label::new(state, token).indented());
            canvas.label(
                row,
                &Label::new(format!("{number} "), Token::Muted).then(&info.title, Look::default()),
            );
        }
    }
}

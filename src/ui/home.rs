//! What stands in place of the transcript before the first message.

use ratatui::layout::Rect;

use super::Ui;
use super::canvas::{Canvas, Label, cells};
use crate::text::{Look, Token, display};

const TIPS: &[(&str, &str)] = &[
    ("prompt.send", "send"),
    ("insert.newline", "new line"),
    ("palette.open", "find a command"),
    ("session.pick", "open a session"),
    ("model.pick", "pick a model"),
    ("model.connect", "connect a provider"),
    ("help.tutor", "learn vireo in 5 minutes"),
    ("app.interrupt", "interrupt; twice to quit"),
];

impl Ui {
    pub(super) fn draw_home(&self, canvas: &mut Canvas, area: Rect) {
        let in_home = std::env::home_dir().and_then(|home| self.directory.strip_prefix(home).ok());
        let place = in_home.map_or_else(
            || self.directory.display().to_string(),
            |it| format!("~/{}", it.display()),
        );
        let mut rows = vec![
            Label::new("vireo", Token::UserHeader)
                .then(concat!(" ", env!("CARGO_PKG_VERSION")), Token::Muted),
            Label::new(place, Token::Muted),
            Label::default(),
        ];
        let tips = TIPS.iter().filter_map(|(id, meaning)| Some((self.key_for(id)?, meaning)));
        let tips: Vec<_> = tips.collect();
        let column = tips.iter().map(|(key, _)| display::width(key)).max().unwrap_or(0) + 2;
        rows.extend(tips.into_iter().map(|(key, meaning)| {
            let gap = " ".repeat(column - display::width(&key));
            Label::new(key, Token::KeyHint).then(gap + meaning, Look::default())
        }));

        // Placed by the whole screen and a fixed width, so that it holds still as modes change.
        const WIDTH: u16 = 36;
        let screen = canvas.frame.area;
        let x = area.x + area.width.saturating_sub(WIDTH) / 2;
        let y = (screen.height.saturating_sub(cells(TIPS.len() + 6)) * 2 / 5).max(area.y);
        canvas.labels(Rect { x, y, ..area }.intersection(area), &rows);
    }
}

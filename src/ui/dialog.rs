//! Asks the user for one line of text.

use std::rc::Rc;

use ratatui::layout::Rect;

use super::Ui;
use super::canvas::{Canvas, Label, wrap};
use super::field::{self, Echo};
use crate::text::Token;
use crate::vim::Buffer;

type Action = Rc<dyn Fn(&mut Ui, &str)>;

pub(super) struct Dialog {
    pub title: String,
    help: String,
    echo: Echo,
    action: Action,
}

impl Dialog {
    /// It stays open until `action` closes it or opens something else.
    pub fn new(
        title: impl Into<String>,
        help: impl Into<String>,
        action: impl Fn(&mut Ui, &str) + 'static,
    ) -> Self {
        Self { title: title.into(), help: help.into(), echo: Echo::Plain, action: Rc::new(action) }
    }

    pub fn secret(self) -> Self {
        Self { echo: Echo::Dots, ..self }
    }

    pub fn action(&self) -> Action {
        Rc::clone(&self.action)
    }

    pub fn height(&self, width: u16) -> usize {
        self.help_rows(width).len() + 1
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, buffer: &Buffer) {
        let help = Rect { height: area.height.saturating_sub(1), ..area };
        canvas.labels(help, &self.help_rows(area.width));
        let row = Rect { y: help.bottom(), height: area.height.min(1), ..area };
        let row = canvas.label(row, &Label::new("› ", Token::PromptMarker));
        field::draw(canvas, row, &buffer.text().line(0), buffer.cursor().col, self.echo);
    }

    fn help_rows(&self, width: u16) -> Vec<Label> {
        wrap(&self.help, Token::Muted, width).collect()
    }
}

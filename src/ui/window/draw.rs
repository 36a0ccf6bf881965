//! Draws the windows of the tab: each under a bar with its name, and with a line between columns.

use ratatui::layout::Rect;

use super::{Content, WindowId};
use crate::text::Token;
use crate::ui::canvas::{Canvas, Label, inset};
use crate::ui::review::Review;
use crate::ui::{Focus, Ui};
use crate::vim::Mode;

impl Ui {
    /// A lone transcript has no bar, and unless the screen is `roomy`, no row for one.
    pub(in crate::ui) fn draw_windows(&mut self, canvas: &mut Canvas, whole: Rect, roomy: bool) {
        self.thread.windows.area = whole;
        let bare = self.thread.windows.count() == 1 && self.active_content() == Content::Transcript;
        let mut lines = Vec::new();
        for (id, mut area) in self.thread.windows.arranged() {
            if area.right() < whole.right() && area.width > 0 {
                area.width -= 1;
                lines.push(Rect { x: area.right(), width: 1, ..area });
            }
            if (roomy || !bare) && area.height > 1 {
                if !bare {
                    canvas.rule(area, &self.window_title(id), &Label::default());
                }
                area = Rect { y: area.y + 1, height: area.height - 1, ..area };
            }
            let window = self.thread.windows.get_mut(id);
            window.area = inset(area);
            let (buffer, area) = (window.buffer, window.area);
            self.fit_review(buffer);
            if !self.draw_pane(canvas, buffer, area) {
                self.view(id).draw(canvas);
                if self.focused_window() == Some(id) {
                    self.place_terminal_caret(canvas);
                }
            }
            let unbegun = self.thread.info.is_none() && self.opening == 0;
            if unbegun && self.content(buffer) == Content::Transcript {
                self.draw_home(canvas, area);
            }
        }
        for cell in lines.into_iter().flat_map(Rect::rows) {
            let has_bar = |x| canvas.frame.cell((x, cell.y)).is_some_and(|it| it.symbol() == "─");
            let above = canvas.frame.cell((cell.x, cell.y.wrapping_sub(1))).map(|it| it.symbol());
            let goes_on = cell.y > whole.y && above.is_some_and(|it| "│┬┼┤├".contains(it));
            let line = match (has_bar(cell.x.wrapping_sub(1)), has_bar(cell.x + 1)) {
                _ if !goes_on => "┬",
                (true, true) => "┼",
                (true, false) => "┤",
                (false, true) => "├",
                (false, false) => "│",
            };
            canvas.label(cell, &Label::new(line, Token::Separator));
        }
    }

    /// What there is to say of the active window, for the rule above the prompt.
    pub(in crate::ui) fn window_hint(&mut self) -> Label {
        if self.active_content() == Content::Document {
            return self.hint("document.close", "close");
        }
        if self.active_content() == Content::Review {
            return self.review_hint();
        }
        if self.active_content() == Content::Context && self.focus == Focus::Window {
            return self.context_hint();
        }
        if self.editor.mode() == Mode::Terminal {
            return self.hint("terminal.leave", "Normal mode");
        }
        let shown = self.thread.windows.showing(self.addressee().reader.buffer);
        match shown.and_then(|id| self.read_in(id)?.more_below()) {
            Some(true) => Label::new("↓ new below", Token::Accent),
            Some(false) => Label::new("↓ more below", Token::Muted),
            None => Label::default(),
        }
    }

    fn window_title(&mut self, id: WindowId) -> Label {
        let active = self.thread.windows.active().id == id && self.focus == Focus::Window;
        let look = if active { Token::WindowBarCurrent } else { Token::WindowBar };
        let buffer = self.thread.windows.get_mut(id).buffer;
        if let Some(terminal) = self.terminals.get(buffer) {
            return terminal.title(look);
        }
        match (self.content(buffer), &self.document, self.files.get(buffer)) {
            (Content::Side, ..) => self.side_title(buffer, look),
            (Content::Context, ..) => {
                let totals = self.thread.context.as_mut().map(|it| it.title(&self.editor));
                Label::new("Context", look).append(totals.unwrap_or_default())
            }
            (Content::Document, Some(document), _) => Label::new(&document.title, look),
            (_, _, Some(file)) => Label::new(&file.name, look).append(file.state(&self.editor)),
            (Content::Pane, ..) => {
                Label::new(self.extensions.pane(buffer).map_or("", |it| &it.spec.title), look)
            }
            (Content::Review, ..) => {
                Label::new(self.review.as_ref().map(Review::title).unwrap_or_default(), look)
            }
            (Content::Quickfix, ..) => Label::new(self.quickfix.title(), look),
            _ => Label::new("Conversation", look),
        }
    }
}

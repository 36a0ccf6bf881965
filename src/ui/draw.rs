//! Lays out one frame, from the bottom up: status line, prompt, what needs saying, the windows.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};

use super::canvas::{Canvas, Label, cells, inset, take_bottom};
use super::field::{self, Echo};
use super::overlay::Overlay;
use super::{Kind, Ui, connect};
use crate::text::{Look, Token};
use crate::vim::Mode;

/// A shorter screen has a tab line only for several tabs.
const ROOMY_ROWS: u16 = 16;
/// The least room in which a menu is of use.
const MENU_ROWS: u16 = 6;
/// The room that a waiting request gets ahead of a long draft.
const REQUEST_ROWS: usize = 7;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caret {
    pub position: Position,
    pub shape: CaretShape,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaretShape {
    Block,
    Bar,
    Underline,
}

impl Ui {
    /// Paints the whole of `frame`, and says where the terminal's cursor goes.
    pub fn draw(&mut self, frame: &mut Buffer) -> Option<Caret> {
        (self.screen, self.echo_area) = (frame.area.as_size(), None);
        self.sweep_panes();
        self.render_calls();
        self.follow_pick();
        self.update_suggestions(false);
        let (mut area, theme) = (frame.area, self.themes.current().clone());
        let highlighter = self.highlighter.clone();
        highlighter.sweep();
        let canvas = &mut Canvas { frame, theme: &theme, highlighter: &highlighter, caret: None };
        canvas.clear(area);
        let rows = usize::from(area.height);

        let status = take_bottom(&mut area, 1);
        if let Some(element) = self.slot("app", area.as_size()) {
            let most = area.height / 2;
            self.draw_at_bottom(canvas, &element, &mut area, most);
        }
        let heading = self.draw_typing_area(canvas, &mut area, rows);
        let rule = take_bottom(&mut area, usize::from(heading.is_some() || !self.is_on_route()));
        self.draw_sidebar(canvas, &mut area);
        let width = inset(area).width;

        let panel = self.panel_rows(width, area.height.into());
        canvas.labels(inset(take_bottom(&mut area, panel.len())), &panel);
        if rows >= ROOMY_ROWS.into() {
            take_bottom(&mut area, 1);
        }
        let more_below = self.draw_reading_area(canvas, area, rows >= ROOMY_ROWS.into());
        let above_rule = Rect { height: rule.y, ..canvas.frame.area };
        self.draw_floats(canvas, above_rule);
        self.draw_suggestions(canvas, if panel.is_empty() { above_rule } else { area });
        // Above the panel, which may hold the request that the menu's keys answer.
        let bottom =
            if area.height >= MENU_ROWS && !panel.is_empty() { area.bottom() } else { rule.y };
        let height = bottom.min((cells(rows) / 2).max(MENU_ROWS));
        self.draw_menu(canvas, Rect { y: bottom - height, height, ..rule });
        let (title, keys) = heading.unwrap_or((Label::default(), more_below));
        if !rule.is_empty() {
            canvas.rule(rule, &title, &keys);
        }
        let is_on = |canvas: &Canvas, y, line| {
            canvas.frame.cell((area.right(), y)).is_some_and(|it| it.symbol() == line)
        };
        if is_on(canvas, rule.y, "─") && is_on(canvas, rule.y.wrapping_sub(1), "│") {
            canvas.label(
                Rect { x: area.right(), width: 1, ..rule },
                &Label::new("┴", Token::Separator),
            );
        }

        match self.editor.cmdline() {
            Some(line) => {
                let row = canvas.label(status, &Label::plain(line.prompt));
                field::draw(canvas, row, &line.text, line.cursor, Echo::Plain);
            }
            None => self.draw_status(canvas, status),
        }
        let shape = match self.editor.mode() {
            Mode::Insert | Mode::Cmdline => CaretShape::Bar,
            Mode::Replace | Mode::Operator => CaretShape::Underline,
            Mode::Normal | Mode::Visual(_) | Mode::Terminal => CaretShape::Block,
        };
        self.caret = canvas.caret;
        self.echo_area = self.echo_area.filter(|_| self.is_plainly_typing());
        self.caret.map(|position| Caret { position, shape })
    }

    /// Paints only the prompt over the last frame, and says where, if that is enough to show a
    /// character that was just typed. A whole frame must follow, for whatever else it has changed.
    pub fn echo(&mut self, frame: &mut Buffer) -> Option<(Rect, Caret)> {
        let area = self.echo_area.filter(|_| self.is_plainly_typing())?;
        let rows = self.prompt_rows(area.width, self.extensions.prompt_room);
        if rows.len() != usize::from(area.height) {
            return None;
        }
        let (theme, highlighter) = (self.themes.current().clone(), self.highlighter.clone());
        let canvas = &mut Canvas { frame, theme: &theme, highlighter: &highlighter, caret: None };
        canvas.clear(area);
        self.draw_prompt(canvas, area, &rows);
        Some((area, Caret { position: canvas.caret?, shape: CaretShape::Bar }))
    }

    fn is_plainly_typing(&self) -> bool {
        self.editor.current() == self.prompt.buffer
            && self.editor.mode() == Mode::Insert
            && !self.is_suggesting()
            && !self.notices.are_showing()
    }

    /// Draws the keys or the words that can be typed next, at the bottom of `area`.
    fn draw_menu(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some(props) = self.which_key_props() else { return self.draw_completion(canvas, area) };
        if let Some(element) = self.slot_with("which_key", area.as_size(), props) {
            self.draw_at_bottom(canvas, &element, &mut area.clone(), area.height);
            canvas.caret.take_if(|caret| area.contains(*caret));
        }
    }

    /// Draws the prompt, or the picker or dialog in its place, and returns that one's title and keys.
    fn draw_typing_area(
        &mut self,
        canvas: &mut Canvas,
        area: &mut Rect,
        rows: usize,
    ) -> Option<(Label, Label)> {
        let (can_delete, has_places) =
            self.picker().map(|it| (it.can_delete(), it.has_places())).unwrap_or_default();
        let offered = [
            ("picker.delete", self.picker().map_or("", |it| it.deletion), can_delete),
            ("picker.quickfix", "quickfix", has_places && !can_delete),
            ("overlay.accept", "accept", true),
            ("overlay.close", "close", true),
        ];
        let keys = |ui: &Self, room: usize| {
            let offered = offered.iter().filter(|(.., applies)| *applies);
            let hints: Vec<_> = offered.map(|(id, meaning, _)| ui.hint(id, meaning)).collect();
            let shorter =
                (1..=hints.len()).rev().map(|count| Label::join(hints[..count].to_vec(), "  "));
            shorter.into_iter().find(|keys| keys.width() <= room).unwrap_or_default()
        };
        let field = self.editor.get(self.overlays.field)?;
        let title = match &mut self.overlays.open {
            Some(Overlay::Picker(picker)) => {
                let height = picker.height(rows);
                picker.draw(canvas, inset(take_bottom(area, height)), field);
                picker.title.clone()
            }
            Some(Overlay::Dialog(dialog)) => {
                let height = dialog.height(inset(*area).width);
                dialog.draw(canvas, inset(take_bottom(area, height)), field);
                dialog.title.clone()
            }
            Some(Overlay::Custom(custom)) => {
                let title = custom.title.clone();
                self.draw_custom_dialog(canvas, area);
                title
            }
            None => {
                let asking = if self.thread.asker().is_asking() { REQUEST_ROWS } else { 0 };
                let most = (rows * 2 / 5).min(usize::from(area.height).saturating_sub(1 + asking));
                self.extensions.prompt_room = most.max(1);
                if !self.is_on_route() {
                    let (mut inside, most) =
                        (inset(*area), (area.height / 2).max(cells(most.max(1))));
                    let prompt =
                        self.prompt_element(Size::new(inside.width, canvas.frame.area.height / 2));
                    let place = self.draw_at_bottom(canvas, &prompt, &mut inside, most);
                    area.height -= place.height;
                    let is_bare =
                        matches!(prompt.kind, Kind::Prompt) && prompt.look == Look::default();
                    self.echo_area = is_bare.then_some(place);
                }
                return None;
            }
        };
        let title = Label::new(title, Token::Title);
        // The rule takes a cell at each end, a blank around each label and one cell between them.
        let room = usize::from(area.width).saturating_sub(title.width() + 7);
        Some((title, keys(self, room)))
    }

    /// What stands between the transcript and the prompt, in at most `height` rows.
    fn panel_rows(&mut self, width: u16, height: usize) -> Vec<Label> {
        let mut rows = Vec::new();
        // An overlay has taken the keys that these offer, and needs their room.
        let is_covered = self.overlays.open.is_some() || self.is_on_route();
        if !is_covered {
            rows.extend(self.todo_rows(width, height * 2 / 3));
            rows.extend(self.beside_row(width));
            rows.extend(self.stage_rows(width, (height / 3).clamp(2, 8)));
        }
        rows.extend(self.delay_rows(width));
        rows.extend(self.models.progress.as_ref().map(connect::progress_label));
        if !is_covered {
            rows.extend(self.queue_rows(width, (height / 5).clamp(1, 4)));
        }
        rows.extend(self.notice_rows(width, (height / 2).max(2)));
        // A request is given its room first. On a small screen it may take all of it.
        let room = if self.document.is_some() { 4 } else { (height * 3 / 4).max(REQUEST_ROWS) }
            .min(height);
        let approval = self.request_rows(width, room);
        rows.drain(..(rows.len() + approval.len()).saturating_sub(height).min(rows.len()));
        [approval, rows].concat()
    }

    /// Draws the tab line and the windows, or a picker's preview in their place, and gives a hint.
    fn draw_reading_area(&mut self, canvas: &mut Canvas, mut area: Rect, roomy: bool) -> Label {
        if self.is_on_route() && !self.picker().is_some_and(|it| it.draw_preview(canvas, area)) {
            self.draw_route(canvas, area);
        }
        if self.is_on_route() {
            return Label::default();
        }
        let tabs = u16::from((roomy || self.tab_count() > 1) && area.height > 2);
        self.draw_tabs(canvas, inset(Rect { height: tabs, ..area }));
        area = Rect { y: area.y + tabs, height: area.height - tabs, ..area };
        if self.picker().is_some_and(|picker| picker.draw_preview(canvas, area)) {
            return Label::default();
        }
        self.draw_windows(canvas, area, roomy);
        self.window_hint()
    }
}

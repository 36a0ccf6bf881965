//! Draws the prompt. Only the rows around the cursor are laid out, so its size does not matter.

use ratatui::layout::{Position, Rect};

use crate::text::{Pos, Token};
use crate::ui::Ui;
use crate::ui::canvas::{Canvas, Label, cells};
use crate::ui::text_rows::{Row, Rows};
use crate::ui::view::{Marks, spotlight};

const MARKER: &str = "❯ ";
const MARKER_CELLS: u16 = 2;

impl Ui {
    /// The rows in view: at most `most`, scrolled no more than it takes to show the cursor.
    pub(in crate::ui) fn prompt_rows(&mut self, width: u16, most: usize) -> Vec<Row> {
        let marker = MARKER_CELLS + cells(self.addressee().side_mark().len());
        self.prompt.area.width = width.saturating_sub(marker).max(1);
        let Some((all, cursor)) = self.all_prompt_rows() else { return Vec::new() };
        let focused = self.editor.current() == self.prompt.buffer;
        let cursor = if focused { spotlight(&self.editor) } else { cursor };

        let reach = 1 - most.cast_signed();
        let top = self.prompt.top.clamp(all.offset(cursor, reach), all.offset(cursor, 0));
        let top = top.min(all.offset(all.text.end(), reach));
        let (rows, width): (Vec<_>, _) = (all.from(top).take(most).collect(), all.width);
        self.prompt.top = rows[0].start();
        let lines = rows[0].line..rows[rows.len() - 1].line + 1;
        self.editor.set_view(self.prompt.buffer, Some(width), lines);
        rows
    }

    pub(in crate::ui) fn draw_prompt(&mut self, canvas: &mut Canvas, area: Rect, rows: &[Row]) {
        let Some(buffer) = self.editor.get(self.prompt.buffer) else { return };
        let (text, cursor) = (buffer.text(), buffer.cursor());
        let focused = self.editor.current() == self.prompt.buffer;
        let marker = match self.prompt.top == Pos::default() {
            true if super::shell_command(&text.line(0)).is_some() => "$ ",
            true => MARKER,
            false => "⋮ ",
        };
        let look = if focused { Token::PromptMarker } else { Token::Muted };
        let marker = Label::new(self.addressee().side_mark(), Token::Warning).then(marker, look);
        let body = Rect { height: area.height, ..canvas.label(area, &marker) };
        self.prompt.area = Rect { width: self.prompt.area.width, ..body };
        if text.size() == 0 {
            canvas.label(body, &Label::new(self.placeholder(), Token::Placeholder));
        }

        let mut marks = (usize::MAX, Marks::default());
        for (row, place) in rows.iter().zip(body.rows()) {
            if marks.0 != row.line {
                marks = (row.line, Marks::of(&self.editor, self.prompt.buffer, row.line, focused));
            }
            row.paint(canvas, place, text, &marks.1, |_| None);
        }
        let at = rows.iter().rposition(|row| row.start() <= cursor);
        if let Some(at) = at.filter(|at| focused && cells(*at) < body.height && body.width > 0) {
            let x = body.x + rows[at].column_of(text, cursor.col);
            canvas.caret = Some(Position::new(x.min(area.right()), body.y + cells(at)));
        }
    }

    /// The text at a place on the screen, or else the nearest.
    pub(in crate::ui) fn prompt_pos_at(&self, at: Position) -> Option<Pos> {
        let ((all, _), area) = (self.all_prompt_rows()?, self.prompt.area);
        let below = usize::from(at.y).cast_signed() - usize::from(area.y).cast_signed();
        let row = all.from(all.offset(self.prompt.top, below)).next()?;
        Some(row.pos_at(all.text, at.x.saturating_sub(area.x)))
    }

    /// Whether there is a screen row above, or below, the cursor's.
    pub(super) fn has_row_beside_cursor(&self, above: bool) -> bool {
        self.all_prompt_rows().is_some_and(|(all, cursor)| {
            all.offset(cursor, if above { -1 } else { 1 }) != all.offset(cursor, 0)
        })
    }

    fn all_prompt_rows(&self) -> Option<(Rows<'_>, Pos)> {
        let buffer = self.editor.get(self.prompt.buffer)?;
        Some((Rows { text: buffer.text(), width: self.prompt.area.width.into() }, buffer.cursor()))
    }
}

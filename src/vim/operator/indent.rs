//! Shifting lines and blocks sideways.

use std::ops::Range;

use super::Operand;
use crate::text::{Pos, grapheme};
use crate::vim::command::{Call, Outcome, limit_growth};
use crate::vim::region::spaces;
use crate::vim::walk::{Direction, indent_of, is_blank};
use crate::vim::{Block, Editor, Options, Region};

/// The columns that a line is indented by.
pub fn indent_width(line: &str) -> usize {
    grapheme::width(indent_of(line))
}

impl Options {
    /// The blanks that fill these columns.
    pub(in crate::vim) fn blanks(&self, columns: Range<usize>) -> String {
        let stop = grapheme::TAB_STOP;
        match (columns.end / stop).saturating_sub(columns.start / stop) {
            tabs @ 1.. if !self.expandtab => "\t".repeat(tabs) + &spaces(columns.end % stop),
            _ => spaces(columns.len()),
        }
    }
}

fn shifted(width: usize, direction: Direction, columns: usize) -> usize {
    match direction {
        Direction::Forward => width + columns,
        Direction::Backward => width.saturating_sub(columns),
    }
}

impl Editor {
    /// Returns where the indent now ends.
    pub(in crate::vim) fn set_indent(&mut self, line: usize, width: usize) -> Pos {
        let old = indent_of(&self.buffer.text.line(line)).len();
        self.buffer.replace_in(line, 0..old, &self.options.blanks(0..width))
    }

    pub(in crate::vim) fn shift_lines(
        &mut self,
        lines: Range<usize>,
        direction: Direction,
        columns: usize,
    ) {
        self.buffer.touch();
        for number in lines.clone() {
            let line = self.buffer.text.line(number);
            if !line.is_empty() {
                self.set_indent(number, shifted(indent_width(&line), direction, columns));
            }
        }
        self.buffer.marks.changed_at(Pos::new(lines.start, 0));
        let last = self.buffer.text.previous(self.buffer.text.line_end(lines.end - 1));
        self.buffer.marks.set_changed(Pos::new(lines.start, self.buffer.cursor.col), last);
    }

    /// Grows or shrinks the blanks at a block's left edge.
    fn shift_block(&mut self, block: &Block, direction: Direction, columns: usize) {
        self.buffer.touch();
        for number in block.lines.clone() {
            let line = self.buffer.text.line(number);
            let cut = block.cut(&line);
            if line.is_empty() || cut.short > 0 {
                continue;
            }
            let edge = cut.touched.start;
            let start = match direction {
                Direction::Forward => line[..edge].trim_end_matches(is_blank).len(),
                Direction::Backward => edge,
            };
            let end = edge + indent_of(&line[edge..]).len();
            let column = |col| grapheme::at_byte(&line, col).columns.start;
            let right =
                shifted(column(end), direction, columns).max(block.columns.start.min(column(end)));
            self.buffer.replace_in(number, start..end, &self.options.blanks(column(start)..right));
        }
        self.buffer.marks.changed_at(Pos::new(block.lines.start, 0));
    }
}

pub fn shift(editor: &mut Editor, call: &Call, operand: Operand, direction: Direction) -> Outcome {
    let lines = operand.region.lines();
    limit_growth(lines.len().saturating_mul(editor.options.shift()), call.times())?;
    let columns = call.times() * editor.options.shift();
    if let Region::Block(block) = &operand.region {
        editor.shift_block(block, direction, columns);
    } else {
        editor.shift_lines(lines.clone(), direction, columns);
        let by_lines = matches!(operand.region, Region::Lines(_)) && !operand.trimmed;
        let want = if by_lines { operand.want } else { editor.buffer.want };
        editor.buffer.go(editor.buffer.at_column(lines.start, want, editor.allows_line_end()));
    }
    Ok(())
}

//! Operators, and the edits that are shorthand for one. Each starts with the cursor at the start
//! of its [`Operand`].

pub mod case;
pub mod delete;
mod format;
pub mod indent;
mod join;
mod number;
pub mod put;
mod replace;

use super::command::{Builtin, Kind, Operate, action, builtin, change, relay};
use super::grammar::Operator;
use super::walk::Direction::{Backward, Forward};
use super::walk::indent_of;
use super::{Argument, Buffer, Reach, Region, Shape, insert};
use crate::text::Pos;
use case::Case;
use put::Put;

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    builtin("operator.yank", "Yank", Kind::Operator(delete::yank)),
    operator("operator.delete", "Delete", delete::delete),
    operator("operator.change", "Change", delete::change),
    operator("operator.indent", "Indent", |e, call, it| indent::shift(e, call, it, Forward)).on_lines(),
    operator("operator.dedent", "Dedent", |e, call, it| indent::shift(e, call, it, Backward)).on_lines(),
    operator("operator.lowercase", "Make lower case", |e, _, it| case::convert(e, it, Case::Lower)),
    operator("operator.uppercase", "Make upper case", |e, _, it| case::convert(e, it, Case::Upper)),
    operator("operator.toggle_case", "Toggle case", |e, _, it| case::convert(e, it, Case::Toggle)),
    operator("operator.rot13", "Encode with ROT13", |e, _, it| case::convert(e, it, Case::Rot13)),
    operator("operator.format", "Format to the text width", format::format).on_lines(),
    operator("operator.format_in_place", "Format, keeping the cursor", format::format_in_place).on_lines(),
    operator("operator.join", "Join lines", |e, _, it| join::selection(e, it, true)).on_lines(),
    operator("operator.join_verbatim", "Join lines without a space", |e, _, it| join::selection(e, it, false)).on_lines(),
    operator("operator.replace", "Replace every character", replace::selection).takes(Argument::Char),
    operator("operator.increment", "Add to the numbers", |e, call, it| number::in_selection(e, call, it, 1, false)),
    operator("operator.decrement", "Subtract from the numbers", |e, call, it| number::in_selection(e, call, it, -1, false)),
    operator("operator.increment_progressively", "Add more on each line", |e, call, it| number::in_selection(e, call, it, 1, true)),
    operator("operator.decrement_progressively", "Subtract more on each line", |e, call, it| number::in_selection(e, call, it, -1, true)),
    operator("operator.insert", "Insert before the text", insert::before_operand),
    operator("operator.append", "Append to the text", insert::after_operand),

    shorthand("yank.line", "Yank the line", "operator.yank", "motion.line"),
    shorthand("yank.to_line_end", "Yank to the end of the line", "operator.yank", "motion.line_end"),
    shorthand("edit.delete_char", "Delete the character", "operator.delete", "motion.right"),
    shorthand("edit.delete_char_back", "Delete the character before", "operator.delete", "motion.left"),
    shorthand("edit.delete_to_line_end", "Delete to the end of the line", "operator.delete", "motion.line_end"),
    shorthand("edit.change_char", "Change the character", "operator.change", "motion.right"),
    shorthand("edit.change_line", "Change the line", "operator.change", "motion.line"),
    shorthand("edit.change_to_line_end", "Change to the end of the line", "operator.change", "motion.line_end"),
    change("edit.replace_char", "Replace the character", replace::characters).takes(Argument::Char),
    change("edit.toggle_case", "Toggle the character's case", case::toggle_characters),
    action("edit.join", "Join with the next line", |e, call| join::following(e, call, true)).edits(),
    action("edit.join_verbatim", "Join with the next line without a space", |e, call| join::following(e, call, false)).edits(),
    action("edit.increment", "Add to the number", |e, call| number::at_cursor(e, call, 1)).edits(),
    action("edit.decrement", "Subtract from the number", |e, call| number::at_cursor(e, call, -1)).edits(),
    change("edit.blank_line_below", "Add a blank line below", |e, call| put::blank_lines(e, call, Forward)),
    change("edit.blank_line_above", "Add a blank line above", |e, call| put::blank_lines(e, call, Backward)),
    action("put.after", "Put after the cursor", |e, call| put::put(e, call, Put::AFTER)).edits(),
    action("put.before", "Put before the cursor", |e, call| put::put(e, call, Put::BEFORE)).edits(),
    action("put.after_and_move", "Put after the cursor, and move past it", |e, call| put::put(e, call, Put::AFTER.moving())).edits(),
    action("put.before_and_move", "Put before the cursor, and move past it", |e, call| put::put(e, call, Put::BEFORE.moving())).edits(),
    action("put.after_indented", "Put after the cursor, at this indent", |e, call| put::put(e, call, Put::AFTER.indenting())).edits(),
    action("put.before_indented", "Put before the cursor, at this indent", |e, call| put::put(e, call, Put::BEFORE.indenting())).edits(),
    relay("put.swap", "Put over the selection, and yank it", |e, call| put::over_selection(e, call, true)).edits(),
    relay("put.replace", "Put over the selection", |e, call| put::over_selection(e, call, false)).edits(),
];

const fn operator(id: &'static str, description: &'static str, run: Operate) -> Builtin {
    builtin(id, description, Kind::Operator(run)).edits().repeats()
}

const fn shorthand(
    id: &'static str,
    description: &'static str,
    operator: &'static str,
    motion: &'static str,
) -> Builtin {
    builtin(id, description, Kind::Shorthand(operator, motion))
}

/// What an operator works on, and how that was chosen.
#[derive(Debug, Clone)]
pub struct Operand {
    pub region: Region,
    /// The two ends of the motion or the selection, in order.
    pub start: Pos,
    pub end: Pos,
    /// Where the cursor was before the motion, and the column that it wanted.
    pub origin: Pos,
    pub want: usize,
    /// Chosen in Visual mode.
    pub selected: bool,
    /// Its shape was forced, as in `dvj`.
    pub forced: bool,
    /// The motion ended at the start of a line, which was left out.
    pub trimmed: bool,
    /// An exclusive motion that went nowhere, or a selection of just the end of the text.
    pub empty: bool,
    /// See [`Builtin::far`].
    pub far: bool,
}

impl Operand {
    pub fn new(region: Region, start: Pos, end: Pos) -> Self {
        let (selected, forced, trimmed, empty, far) = Default::default();
        Self { region, start, end, origin: start, want: 0, selected, forced, trimmed, empty, far }
    }

    /// What lies between an operator's origin and the cursor.
    pub fn of_motion(buffer: &Buffer, operator: &Operator, reach: Reach) -> Self {
        let (text, &Operator { origin, anchor, want, force, .. }) = (&buffer.text, operator);
        let (anchor, cursor) = (text.clamp(anchor), text.clamp(buffer.cursor));
        let (start, mut end) = (anchor.min(cursor), anchor.max(cursor));
        let reach = match (force, reach) {
            (Some(Shape::Line), _) => Reach::Linewise,
            (Some(Shape::Char), Reach::Linewise | Reach::Inclusive) => Reach::Exclusive,
            (Some(Shape::Char), _) => Reach::Inclusive,
            _ => reach,
        };
        let is_block = force == Some(Shape::Block);
        let trimmed =
            reach == Reach::Exclusive && end.col == 0 && end.line > start.line && !is_block;
        if trimmed {
            end = text.line_end(end.line - 1);
        }
        let in_indent = start.col <= indent_of(&text.line(start.line)).len();
        let region = match reach {
            _ if is_block => Region::Block(buffer.block_between(start, end)),
            Reach::Linewise => Region::Lines(start.line..end.line + 1),
            _ if trimmed && in_indent => Region::Lines(start.line..end.line + 1),
            Reach::Inclusive => Region::Chars(start..text.next(end)),
            Reach::Exclusive | Reach::Exact => Region::Chars(start..end),
        };
        let empty = start == end && matches!(reach, Reach::Exclusive | Reach::Exact) && !trimmed;
        let start = match &region {
            Region::Block(block) => buffer.at_column(start.line, block.columns.start, true),
            _ => start,
        };
        Self {
            origin,
            want,
            forced: force.is_some(),
            trimmed,
            empty,
            ..Self::new(region, start, end)
        }
    }
}

impl Buffer {
    /// Sets `'[` and `']` around an operand.
    fn mark_operand(&mut self, operand: &Operand) {
        let (first, last) = match &operand.region {
            Region::Chars(range) => (range.start, self.before(range.end).max(range.start)),
            Region::Lines(lines) => (Pos::new(lines.start, 0), self.text.line_end(lines.end - 1)),
            Region::Block(_) => (operand.start, operand.end),
        };
        self.marks.set_changed(first, last);
    }

    /// Replaces each line's share of a region by what `change` makes of it.
    fn rewrite_region(&mut self, region: &Region, mut change: impl FnMut(&str) -> String) {
        self.touch();
        let tick = self.tick();
        for number in region.lines() {
            let line = self.text.line(number);
            let bytes = match region {
                Region::Block(block) => block.cut(&line).whole,
                _ => region.on_line(number, &line).unwrap_or_default(),
            };
            let changed = change(&line[bytes.clone()]);
            if changed != line[bytes.clone()] {
                self.replace_in(number, bytes, &changed);
            }
        }
        if self.tick() != tick {
            let col = if matches!(region, Region::Chars(_)) { self.cursor.col } else { 0 };
            self.marks.changed_at(Pos { col, ..self.cursor });
        }
    }
}

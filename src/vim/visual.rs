//! Visual mode: making a selection, and handing it to an operator.

use super::buffer::LINE_END;
use super::command::{Builtin, Call, Outcome, Stop, action, relay, require};
use super::operator::Operand;
use super::repeat::Extent;
use super::{Block, Buffer, Editor, Region, Shape};
use crate::text::{Pos, grapheme};

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    action("visual.charwise", "Select characters", |e, call| toggle(e, call, Shape::Char)),
    action("visual.linewise", "Select lines", |e, call| toggle(e, call, Shape::Line)),
    action("visual.blockwise", "Select a block", |e, call| toggle(e, call, Shape::Block)),
    action("visual.leave", "Leave Visual mode", leave),
    action("visual.reselect", "Select the last selection", reselect),
    action("visual.other_end", "Go to the other end of the selection", other_end),
    action("visual.other_corner", "Go to the other side of the block", other_corner),
    relay("visual.delete_lines", "Delete the selected lines", |e, call| widen(e, call, "operator.delete", Widen::Lines)).edits(),
    relay("visual.delete_to_line_end", "Delete the lines, or a block to their ends", |e, call| widen(e, call, "operator.delete", Widen::Ends)).edits(),
    relay("visual.change_to_line_end", "Change the lines, or a block to their ends", |e, call| widen(e, call, "operator.change", Widen::Ends)).edits(),
    relay("visual.change_lines", "Change the selected lines", |e, call| widen(e, call, "operator.change", Widen::Always)).edits(),
    relay("visual.yank_lines", "Yank the selected lines", |e, call| widen(e, call, "operator.yank", Widen::Lines)),
    relay("visual.insert", "Insert before the selection, on each line of a block", |e, call| widen(e, call, "operator.insert", Widen::Lines)).edits(),
    relay("visual.append", "Append to the selection, on each line of a block", |e, call| widen(e, call, "operator.append", Widen::Lines)).edits(),
];

/// The widest block that a count can ask for.
const MAX_COLUMNS: usize = 10_000;

/// A selection from `anchor` to the cursor, both included.
#[derive(Debug, Clone, Copy)]
pub struct Visual {
    pub anchor: Pos,
    pub shape: Shape,
}

/// A selection that has ended.
#[derive(Debug, Clone, Copy)]
pub struct LastVisual {
    pub anchor: Pos,
    pub cursor: Pos,
    pub shape: Shape,
    pub want: usize,
}

impl Buffer {
    /// What is selected in Visual mode.
    pub fn selection(&self) -> Option<Region> {
        Some(self.region_of(self.visual?, false))
    }

    pub(super) fn start_visual(&mut self, shape: Shape) {
        self.select(self.cursor, shape);
    }

    pub(super) fn select(&mut self, anchor: Pos, shape: Shape) {
        self.visual = Some(Visual { anchor, shape });
    }

    pub(super) fn end_visual(&mut self) {
        if let Some(Visual { anchor, shape }) = self.visual {
            self.settle_want();
            let shape = self.marks.widened_from.unwrap_or(shape);
            self.marks.visual =
                Some(LastVisual { anchor, cursor: self.cursor, shape, want: self.want });
            self.visual = None;
        }
    }

    fn wants_line_end(&self) -> bool {
        self.keeps_want && self.want == LINE_END
    }

    fn region_of(&self, visual: Visual, on_lines: bool) -> Region {
        let (start, end) = (visual.anchor.min(self.cursor), visual.anchor.max(self.cursor));
        let takes_break = self.text.char_at(end).is_none() && end.line < self.text.last_line();
        match visual.shape {
            Shape::Char if takes_break && !on_lines => {
                Region::Chars(start..Pos::new(end.line + 1, 0))
            }
            Shape::Char => Region::Chars(start..self.text.next(end)),
            Shape::Line => Region::Lines(start.line..end.line + 1),
            Shape::Block => Region::Block(self.block_between(start, end)),
        }
    }

    /// The block with these two corners.
    pub(super) fn block_between(&self, start: Pos, end: Pos) -> Block {
        let (lines, ragged) = (start.line..end.line + 1, self.wants_line_end());
        let (a, b) = (self.columns_at(start), self.columns_at(end));
        let ends = self.text.lines(lines.clone()).map(|line| grapheme::width(&line) + 1);
        let right = ragged.then(|| ends.max()).flatten().unwrap_or(a.end.max(b.end));
        Block { lines, columns: a.start.min(b.start)..right, ragged }
    }

    fn extent_of(&self, visual: Visual, region: &Region) -> Extent {
        let (start, end) = (visual.anchor.min(self.cursor), visual.anchor.max(self.cursor));
        let columns = match region {
            _ if self.wants_line_end() => LINE_END,
            Region::Block(block) => block.columns.len(),
            _ if start.line == end.line => self.columns_at(end).end - self.columns_at(start).start,
            _ => self.columns_at(end).end - 1,
        };
        Extent { shape: visual.shape, lines: end.line - start.line + 1, columns }
    }

    /// Selects as much as `extent` from the cursor on.
    fn select_extent(&mut self, extent: Extent) {
        self.start_visual(extent.shape);
        let left = self.columns_at(self.cursor).start;
        self.set_want(match extent {
            Extent { columns: LINE_END, .. } => LINE_END,
            Extent { shape: Shape::Line, .. } => self.want,
            Extent { shape: Shape::Char, lines: 2.., columns } => columns,
            Extent { columns, .. } => left + columns.max(1) - 1,
        });
        self.go_to_line(self.cursor.line.saturating_add(extent.lines - 1), true);
    }
}

impl Editor {
    /// Ends Visual mode and gives what was selected, or what `.` selects in its stead.
    pub(super) fn take_selection(&mut self, on_lines: bool) -> Option<(Operand, Extent)> {
        let (buffer, repeated) = (&mut self.buffer, self.pending.extent.take());
        let (origin, want) = (buffer.cursor, buffer.want);
        if let Some(extent) = repeated {
            buffer.select_extent(extent);
        }
        let visual = buffer.visual?;
        let mut region = buffer.region_of(visual, on_lines);
        let extent = repeated.unwrap_or_else(|| buffer.extent_of(visual, &region));
        let mut anchor = visual.anchor;
        if repeated.is_none() {
            buffer.end_visual();
            self.repeats.extent = Some(extent);
            anchor.col = if visual.shape == Shape::Line { 0 } else { anchor.col };
        } else if let Region::Block(block) = &mut region {
            let left = buffer.columns_at(anchor).start;
            let right = if block.ragged { block.columns.end } else { left + extent.columns };
            block.columns = left..right;
        }
        let (mut start, mut end) = (anchor.min(buffer.cursor), anchor.max(buffer.cursor));
        if let Region::Block(block) = &region {
            start = buffer.at_column(start.line, block.columns.start, true);
            end = buffer.at_column(end.line, block.columns.end - 1, true);
        }
        buffer.visual = None;
        let empty = matches!(&region, Region::Chars(range) if range.is_empty());
        let operand = Operand::new(region, start, end);
        Some((Operand { selected: true, origin, want, empty, ..operand }, extent))
    }
}

fn toggle(editor: &mut Editor, call: &Call, shape: Shape) -> Outcome {
    let buffer = &mut editor.buffer;
    match (buffer.visual, call.count, editor.repeats.extent) {
        (Some(visual), ..) if visual.shape == shape => buffer.end_visual(),
        (Some(visual), ..) => buffer.select(visual.anchor, shape),
        (None, None, _) => buffer.start_visual(shape),
        (None, Some(times), Some(mut extent)) => {
            if extent.shape != Shape::Char || extent.lines > 1 {
                extent.lines = extent.lines.saturating_mul(times);
            }
            if extent.columns != LINE_END && (extent.shape == Shape::Block || extent.lines == 1) {
                extent.columns = extent.columns.saturating_mul(times).min(MAX_COLUMNS);
            }
            buffer.select_extent(extent);
        }
        (None, Some(lines), None) if shape == Shape::Line => {
            buffer.select_extent(Extent { shape, lines, columns: 0 });
        }
        (None, Some(times), None) => {
            buffer.start_visual(shape);
            let mut walker = buffer.walker();
            walker.along_line(times - 1);
            buffer.go(walker.pos);
        }
    }
    Ok(())
}

fn leave(editor: &mut Editor, _: &Call) -> Outcome {
    editor.buffer.end_visual();
    editor.buffer.keeps_want = false;
    Ok(())
}

fn reselect(editor: &mut Editor, _: &Call) -> Outcome {
    let buffer = &mut editor.buffer;
    let last = buffer.marks.visual.ok_or(Stop::Failed)?;
    require(last.anchor.line <= buffer.text.last_line())?;
    buffer.end_visual();
    buffer.select(last.anchor, last.shape);
    buffer.cursor = last.cursor;
    buffer.set_want(last.want);
    Ok(())
}

fn other_end(editor: &mut Editor, _: &Call) -> Outcome {
    let buffer = &mut editor.buffer;
    let visual = buffer.visual.ok_or(Stop::Failed)?;
    buffer.start_visual(visual.shape);
    buffer.go(visual.anchor);
    Ok(())
}

fn other_corner(editor: &mut Editor, call: &Call) -> Outcome {
    let buffer = &mut editor.buffer;
    let Some(Visual { anchor, shape: Shape::Block }) = buffer.visual else {
        return other_end(editor, call);
    };
    let (a, b) = (buffer.columns_at(anchor), buffer.columns_at(buffer.cursor));
    let (mut mine, mut theirs) = (a.end.max(b.end) - 1, a.start.min(b.start));
    if buffer.at_column(buffer.cursor.line, mine, true) == buffer.cursor {
        (mine, theirs) = (theirs, mine);
    }
    buffer.select(buffer.at_column(anchor.line, theirs, true), Shape::Block);
    buffer.set_want(mine);
    buffer.go_to_line(buffer.cursor.line, true);
    Ok(())
}

/// What the capital form of an operator does to the selection first.
#[derive(PartialEq)]
enum Widen {
    /// Whole lines, but a block stays as it is.
    Lines,
    /// Whole lines, but a block only grows to the ends of its lines.
    Ends,
    Always,
}

fn widen(editor: &mut Editor, call: &Call, operator: &str, how: Widen) -> Outcome {
    let buffer = &mut editor.buffer;
    let visual = buffer.visual.ok_or(Stop::Failed)?;
    if visual.shape != Shape::Block || how == Widen::Always {
        buffer.select(visual.anchor, Shape::Line);
    } else if how == Widen::Ends {
        buffer.set_want(LINE_END);
    }
    buffer.marks.widened_from = Some(visual.shape);
    let outcome = editor.dispatch(Call { id: operator.into(), ..call.clone() });
    editor.buffer.marks.widened_from = None;
    outcome
}

//! Joining lines.

use std::ops::Range;

use super::Operand;
use crate::text::Pos;
use crate::vim::command::{Call, Outcome, require};
use crate::vim::repeat::Change;
use crate::vim::walk::{indent_of, is_blank};
use crate::vim::{Buffer, Editor};

pub fn following(editor: &mut Editor, call: &Call, spaced: bool) -> Outcome {
    let buffer = &mut editor.buffer;
    let (first, count) = (buffer.cursor.line, buffer.text.line_count());
    require(first + 1 < count || call.times() > 2)?;
    let joined = call.times().max(2).min(count - first);
    buffer.join(first..first + joined, spaced);
    editor.repeats.remember(Change::of(Call { count: Some(joined), ..call.clone() }));
    Ok(())
}

pub fn selection(editor: &mut Editor, operand: Operand, spaced: bool) -> Outcome {
    let lines = operand.region.lines();
    let end = lines.end.max(lines.start + 2);
    require(end <= editor.buffer.text.line_count())?;
    editor.buffer.join(lines.start..end, spaced);
    Ok(())
}

/// What goes between two joined lines. `previous` is the last line added to `joined`.
pub fn separator(joined: &str, previous: &str, next: &str) -> &'static str {
    let apart = previous.ends_with(is_blank) || next.starts_with(')');
    if apart || joined.is_empty() || next.is_empty() { "" } else { " " }
}

impl Buffer {
    /// Joins lines, and leaves the cursor at the last seam. `spaced` trades indents for a space.
    pub(in crate::vim) fn join(&mut self, lines: Range<usize>, spaced: bool) {
        let first = lines.start;
        let original: Vec<_> = self.text.lines(lines.clone()).collect();
        let (mut joined, mut previous) = (original[0].to_string(), &*original[0]);
        // For each further line: where its text now starts, and how much of its indent went.
        let (mut places, mut seam) = (Vec::new(), 0);
        for line in &original[1..] {
            let dropped = if spaced { indent_of(line).len() } else { 0 };
            seam = joined.len();
            if spaced {
                joined.push_str(separator(&joined, previous, &line[dropped..]));
            }
            places.push((joined.len(), dropped));
            previous = &line[dropped..];
            joined.push_str(previous);
        }
        self.touch();
        self.marks.relocate(|pos| {
            let place = pos.line.checked_sub(first + 1).and_then(|index| places.get(index));
            Ok(place.map_or(pos, |(at, dropped)| {
                Pos::new(first, at + pos.col.saturating_sub(*dropped))
            }))
        });
        let start = Pos::new(first, original[0].len());
        let end = self.replace(start..self.text.line_end(lines.end - 1), &joined[start.col..]);
        self.marks.set_changed(start, end);
        self.go(Pos::new(first, seam));
    }
}

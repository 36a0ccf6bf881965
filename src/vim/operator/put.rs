//! Putting a register's text into the buffer.

use super::Operand;
use super::indent::indent_width;
use crate::text::{Pos, grapheme};
use crate::vim::command::{Call, Outcome, Stop, limit_growth};
use crate::vim::region::spaces;
use crate::vim::register::BLACK_HOLE;
use crate::vim::repeat::Change;
use crate::vim::walk::{Direction, is_blank};
use crate::vim::{Buffer, Editor, Region, Register, Shape};

#[derive(Debug, Clone, Copy)]
pub struct Put {
    after: bool,
    /// Leaves the cursor after the new text.
    moves: bool,
    /// Gives lines the indent of the cursor's line.
    indents: bool,
}

impl Put {
    pub const AFTER: Self = Self { after: true, moves: false, indents: false };
    pub const BEFORE: Self = Self { after: false, ..Self::AFTER };

    pub const fn moving(self) -> Self {
        Self { moves: true, ..self }
    }

    pub const fn indenting(self) -> Self {
        Self { indents: true, ..self }
    }
}

pub fn put(editor: &mut Editor, call: &Call, mut how: Put) -> Outcome {
    editor.repeats.remember(Change::of(call.clone()));
    let register = editor.register_to_put(call.register)?;
    how.moves |=
        editor.resume.is_some() && register.shape == Shape::Char && !register.text.contains('\n');
    editor.put(&register, call.times(), how)
}

pub fn blank_lines(editor: &mut Editor, call: &Call, direction: Direction) -> Outcome {
    limit_growth(1, call.times())?;
    let buffer = &mut editor.buffer;
    let line = buffer.cursor.line + usize::from(direction == Direction::Forward);
    buffer.replace_lines(line..line, &["\n".repeat(call.times() - 1)]);
    if direction == Direction::Backward {
        buffer.cursor.line += call.times();
    }
    Ok(())
}

/// Deletes the selection and puts in its place. With `swap`, the registers get what was deleted.
pub fn over_selection(editor: &mut Editor, call: &Call, swap: bool) -> Outcome {
    let call = editor.complete(call.clone());
    let register = match editor.read_register(call.register) {
        Err(stop @ Stop::NeedsClipboard(_)) => return Err(stop),
        register => register,
    };
    let (operand, extent) = editor.take_selection(false).ok_or(Stop::Failed)?;
    let (selection, last_line) = (operand.region.clone(), operand.origin.line);
    let delete = Call { register: (!swap).then_some(BLACK_HOLE), ..Call::new("operator.delete") };
    editor.buffer.go(operand.start);
    super::delete::delete(editor, &delete, Operand { want: 0, ..operand })?;
    editor.repeats.remember(Change { extent: Some(extent), ..Change::of(delete) });

    let buffer = &mut editor.buffer;
    buffer.reselects(buffer.cursor, buffer.cursor);
    let (mut register, mut how) = (register?, Put::BEFORE);
    let emptied = buffer.emptied;
    match (selection, register.shape) {
        (Region::Lines(lines), _) => {
            register = register.as_lines();
            how.after = buffer.cursor.line < lines.start;
        }
        (Region::Chars(range), Shape::Line) => {
            buffer.insert(range.start, "\n");
            how.after = true;
        }
        (Region::Block(_), Shape::Line) if swap => {
            (buffer.cursor.line, how.after) = (last_line, true)
        }
        (Region::Block(_), Shape::Line) => {
            how.after = buffer.cursor.col > 0 && buffer.text.char_at(buffer.cursor).is_none();
        }
        (Region::Block(block), Shape::Char) if !register.text.contains('\n') => {
            limit_growth(register.text.len() * block.lines.len(), call.times())?;
            let (text, column) =
                (register.text.repeat(call.times()), buffer.columns_at(buffer.cursor).start);
            for line in block.lines.skip(1) {
                if grapheme::width(&buffer.text.line(line)) >= column {
                    buffer.insert(buffer.at_column(line, column, true), &text);
                }
            }
        }
        _ => {}
    }
    editor.put(&register, call.times(), how)?;
    let buffer = &mut editor.buffer;
    if let Some((first, last)) = buffer.marks.get('[').zip(buffer.marks.get(']')) {
        buffer.reselects(first, last);
    }
    if emptied && buffer.text.end().col == 0 {
        buffer.delete_lines(buffer.text.last_line()..buffer.text.line_count());
    }
    editor.cancel()
}

impl Editor {
    /// As in Vim, even a put from an empty register counts as a change.
    pub(in crate::vim) fn register_to_put(&mut self, name: Option<char>) -> Outcome<Register> {
        self.buffer.marks.set_changed(self.buffer.cursor, self.buffer.cursor);
        let register = self.read_register(name);
        if let Err(Stop::Error(_)) = register {
            self.buffer.touch();
        }
        register
    }

    pub(in crate::vim) fn put(&mut self, register: &Register, times: usize, how: Put) -> Outcome {
        let padding = register.width * register.text.lines().count().max(1);
        limit_growth(register.text.len() + padding, times)?;
        match register.shape {
            Shape::Char => {
                let text = match register.text.split_once('\n').filter(|_| how.indents) {
                    Some((first, rest)) => &format!("{first}\n{}", self.reindented(rest)),
                    None => &register.text,
                };
                self.buffer.put_characters(&text.repeat(times), how);
            }
            Shape::Line => {
                let body =
                    if how.indents { &self.reindented(register.body()) } else { register.body() };
                self.buffer.put_lines(&format!("{body}\n").repeat(times), how);
            }
            Shape::Block => self.buffer.put_block(register, times, how),
        }
        Ok(())
    }

    /// `text` shifted so that its first line has the indent of the cursor's.
    fn reindented(&self, text: &str) -> String {
        let here = indent_width(&self.buffer.line());
        let first = text.split('\n').find(|line| !line.is_empty()).map_or(0, indent_width);
        let shift = |line: &str| {
            let width =
                if line.is_empty() { 0 } else { (indent_width(line) + here).saturating_sub(first) };
            self.options.blanks(0..width) + line.trim_start_matches(is_blank)
        };
        text.split('\n').map(shift).collect::<Vec<_>>().join("\n")
    }
}

impl Buffer {
    /// Sets what `gv` selects.
    fn reselects(&mut self, anchor: Pos, cursor: Pos) {
        if let Some(last) = &mut self.marks.visual {
            (last.anchor, last.cursor) = (anchor, cursor);
        }
    }

    fn put_characters(&mut self, text: &str, how: Put) {
        if text.is_empty() {
            return self.touch();
        }
        let start = if how.after { self.text.next(self.cursor) } else { self.cursor };
        let end = self.insert(start, text);
        let last = self.text.previous(end);
        self.marks.set_changed(start, last);
        self.go(match end.line == start.line {
            _ if how.moves => end,
            true => last,
            false => start,
        });
    }

    /// `text` ends with a line break.
    fn put_lines(&mut self, text: &str, how: Put) {
        let first = self.cursor.line + usize::from(how.after);
        let body = &text[..text.len() - 1];
        self.replace_lines(first..first, &[body]);
        let end = Pos::new(first, 0).after(body);
        self.marks.set_changed(Pos::new(first, 0), self.text.previous(end));
        self.go(if how.moves { Pos::new(end.line + 1, 0) } else { self.first_non_blank(first) });
    }

    fn put_block(&mut self, register: &Register, times: usize, how: Put) {
        let mut start = if how.after { self.text.next(self.cursor) } else { self.cursor };
        let column = self.columns_at(start).start;
        let mut end = start;
        for (number, row) in (start.line..).zip(register.text.split('\n')) {
            if number == self.text.line_count() {
                self.replace_lines(number..number, &[""]);
            }
            let padded =
                row.to_owned() + &spaces(register.width.saturating_sub(grapheme::width(row)));
            let at_end = grapheme::width(&self.text.line(number)) <= column;
            let text = padded.repeat(times - 1) + if at_end { row } else { &padded };
            end = self.insert_at_column(number, column, &text);
            if number == start.line {
                start = self.at_column(number, column, true);
            }
        }
        self.marks.set_changed(start, self.text.previous(end));
        self.go(if how.moves { end } else { start });
    }

    /// Inserts text so that it starts in `column`, padding a short line. A tab that this splits
    /// turns into spaces, and any other character moves right.
    pub(in crate::vim) fn insert_at_column(
        &mut self,
        number: usize,
        column: usize,
        text: &str,
    ) -> Pos {
        let line = self.text.line(number);
        let cell = grapheme::at_column(&line, column);
        let text = spaces(column - cell.columns.start) + text;
        if cell.columns.start < column && &line[cell.bytes.clone()] == "\t" {
            return self.replace_in(
                number,
                cell.bytes,
                &(text + &spaces(cell.columns.end - column)),
            );
        }
        self.insert(Pos::new(number, cell.bytes.start), &text)
    }
}

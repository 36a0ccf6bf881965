//! Yank, delete and change: the operators that fill registers.

use super::Operand;
use crate::text::Pos;
use crate::vim::command::{Call, Outcome};
use crate::vim::insert::Insert;
use crate::vim::region::spaces;
use crate::vim::spread::{Side, Spread};
use crate::vim::walk::{indent_of, is_blank_line};
use crate::vim::{Buffer, Editor, Region};

pub fn yank(editor: &mut Editor, call: &Call, operand: Operand) -> Outcome {
    editor.store_yank(call.register, operand.region.contents(&editor.buffer.text))?;
    editor.buffer.mark_operand(&operand);
    editor.report(operand.region.lines().len(), "lines yanked");
    Ok(())
}

pub fn delete(editor: &mut Editor, call: &Call, mut operand: Operand) -> Outcome {
    let (text, lines) = (&editor.buffer.text, operand.region.lines());
    // A motion that would leave nothing but blanks on its lines takes them whole.
    if let Region::Chars(range) = &operand.region
        && lines.len() > 1
        && !operand.selected
        && !operand.forced
        && is_blank_line(&text.line(range.start.line)[..range.start.col])
        && is_blank_line(&text.line(range.end.line)[range.end.col..])
    {
        operand.region = Region::Lines(lines.clone());
    }
    let linewise = matches!(operand.region, Region::Lines(_));
    if !linewise && !operand.empty && lines.len() == 1 && text.line(lines.start).is_empty() {
        return Ok(());
    }
    if editor.cut(call.register, &operand)? {
        editor.buffer.remove(&operand.region);
    }
    if linewise && !operand.trimmed {
        editor.buffer.go(editor.buffer.at_column(
            lines.start,
            operand.want,
            editor.allows_line_end(),
        ));
    }
    Ok(())
}

pub fn change(editor: &mut Editor, call: &Call, operand: Operand) -> Outcome {
    let mut insert = Insert::default();
    if editor.buffer.emptied && matches!(operand.region, Region::Lines(_)) {
        editor.buffer.touch();
    }
    if editor.cut(call.register, &operand)? {
        let buffer = &mut editor.buffer;
        if let Region::Lines(lines) = &operand.region {
            let first = buffer.text.line(lines.start);
            let indent = if editor.options.autoindent { indent_of(&first).len() } else { 0 };
            buffer.cursor.line += usize::from(lines.len() > 1);
            buffer.delete_lines(lines.start + 1..lines.end);
            buffer.replace_in(lines.start, indent..first.len(), "");
            buffer.go(Pos::new(lines.start, indent));
            insert.only_indent = editor.options.autoindent;
        } else {
            buffer.remove(&operand.region);
            if buffer.cursor > operand.start && buffer.text.char_at(buffer.cursor).is_none() {
                buffer.cursor = buffer.text.previous(buffer.cursor);
            }
        }
    }
    insert.spread = Spread::over(operand.region, Side::Changed);
    editor.start_insert(insert);
    Ok(())
}

impl Editor {
    /// Stores text that is about to be deleted. False if there is none.
    fn cut(&mut self, register: Option<char>, operand: &Operand) -> Outcome<bool> {
        if self.buffer.emptied {
            return Ok(false);
        }
        if operand.empty {
            self.buffer.touch();
            return Ok(false);
        }
        self.store_delete(register, operand.region.contents(&self.buffer.text), operand.far)?;
        Ok(true)
    }
}

impl Buffer {
    /// Deletes a region, and leaves the cursor in its place.
    pub(in crate::vim) fn remove(&mut self, region: &Region) {
        let mut place = self.cursor;
        match region {
            Region::Chars(range) => place = self.replace(range.clone(), ""),
            Region::Lines(lines) => {
                self.delete_lines(lines.clone());
                place.line = lines.start;
            }
            Region::Block(block) => {
                self.touch();
                for number in block.lines.clone() {
                    let cut = block.cut(&self.text.line(number));
                    if cut.touched.is_empty() {
                        continue;
                    }
                    if number == block.lines.start {
                        place.col = cut.touched.start + cut.outside.0;
                    }
                    self.replace_in(number, cut.touched, &spaces(cut.outside.0 + cut.outside.1));
                }
                self.marks.changed_at(place);
            }
        }
        let last = if let Region::Block(block) = region { block.lines.end - 1 } else { place.line };
        self.marks.set_changed(place, Pos { line: last, ..place });
        self.go(if matches!(region, Region::Lines(_)) {
            self.first_non_blank(place.line)
        } else {
            place
        });
    }
}

//! `r`: replacing characters by one character.

use super::Operand;
use crate::text::{Pos, grapheme};
use crate::vim::command::{Call, Outcome, require};
use crate::vim::region::spaces;
use crate::vim::typeahead::Step;
use crate::vim::{Block, Buffer, Editor, Region};

fn is_line_break(call: &Call) -> bool {
    matches!(call.char(), '\r' | '\n')
}

pub fn characters(editor: &mut Editor, call: &Call) -> Outcome {
    let (start, mut walker) = (editor.buffer.cursor, editor.buffer.walker());
    require(walker.along_line(call.times()) == call.times())?;
    let range = start..walker.pos;
    editor.remember_inserted(vec![match is_line_break(call) {
        true => Step::Call(Call::new("insert.newline")),
        false => Step::Text(call.text().to_owned()),
    }]);
    if is_line_break(call) {
        editor.buffer.replace(range, "");
        editor.break_line();
        editor.drop_unused_indent();
        editor.buffer.marks.set('^', editor.buffer.cursor);
        editor.buffer.marks.set_changed(start, editor.buffer.cursor);
        editor.buffer.go(editor.buffer.text.previous(editor.buffer.cursor));
        return Ok(());
    }
    let buffer = &mut editor.buffer;
    let text = match call.char() {
        '\t' if editor.options.expandtab => {
            let column = buffer.columns_at(start).start;
            spaces(call.times() * grapheme::TAB_STOP - column % grapheme::TAB_STOP)
        }
        _ => call.text().repeat(call.times()),
    };
    let end = buffer.replace(range, &text);
    buffer.go(buffer.text.previous(end));
    buffer.marks.set_changed(start, buffer.cursor);
    buffer.marks.changed_at(buffer.cursor);
    Ok(())
}

pub fn selection(editor: &mut Editor, call: &Call, operand: Operand) -> Outcome {
    let buffer = &mut editor.buffer;
    if let Region::Block(block) = &operand.region {
        fill_block(buffer, block, call);
    } else {
        let with = if is_line_break(call) { "\r" } else { call.text() };
        buffer.rewrite_region(&operand.region, |text| with.repeat(grapheme::cells(text).count()));
    }
    if let Region::Lines(lines) = &operand.region {
        buffer.go(Pos::new(lines.start, 0));
    }
    buffer.mark_operand(&operand);
    Ok(())
}

/// A block is filled by columns, so a wide character replaces two narrow ones.
fn fill_block(buffer: &mut Buffer, block: &Block, call: &Call) {
    let width = grapheme::width(call.text()).max(1);
    buffer.touch();
    for number in block.lines.clone().rev() {
        let line = buffer.text.line(number);
        let cut = block.cut(&line);
        if cut.touched.is_empty() {
            continue;
        }
        let covered = grapheme::width(&line).min(block.columns.end) - block.columns.start;
        let spare = if covered == block.columns.len() { covered % width } else { 0 };
        let filling = match is_line_break(call) {
            true => "\n".to_owned(),
            false => call.text().repeat(covered / width) + &spaces(spare + cut.outside.1),
        };
        buffer.replace_in(number, cut.touched, &(spaces(cut.outside.0) + &filling));
    }
}

//! What can be typed in Insert and Replace mode, and pasting in any mode.

use super::buffer::Typing;
use super::command::{Builtin, Call, Outcome, Stop, error, in_insert};
use super::operator::indent::indent_width;
use super::operator::put::Put;
use super::region::spaces;
use super::typeahead::Step;
use super::walk::Direction::{self, Backward, Forward};
use super::walk::{Class, indent_of, is_blank, is_blank_line};
use super::{Argument, Buffer, BufferKind, Editor, Region, Register};
use crate::text::{Pos, grapheme};

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    in_insert("insert.newline", "Start a new line", newline).repeats(),
    in_insert("insert.tab", "Insert a tab", tab).repeats(),
    in_insert("insert.backspace", "Delete the character before", backspace).repeats(),
    in_insert("insert.delete", "Delete the character after", delete).repeats(),
    in_insert("insert.delete_word", "Delete the word before", |e, _| erase(e, start_of_last_word)).repeats(),
    in_insert("insert.delete_line", "Delete the text before, on this line", |e, _| erase(e, start_of_text)).repeats(),
    in_insert("insert.indent", "Indent the line", |e, _| shift(e, Forward)).repeats(),
    in_insert("insert.dedent", "Dedent the line", |e, _| shift(e, Backward)).repeats(),
    in_insert("insert.literal", "Insert a key as it is, or a character by number", |e, call| e.type_text(call.text())).takes(Argument::Literal),
    in_insert("insert.digraph", "Insert the character that two keys name", |e, call| e.type_text(call.text())).takes(Argument::Digraph),
    in_insert("insert.register", "Insert a register", register).takes(Argument::Register),
    in_insert("insert.register_literally", "Insert a register without indenting it", register_literally).takes(Argument::Register),
    in_insert("insert.put", "Put a register in its own shape", put).takes(Argument::Register).repeats(),
    in_insert("insert.last_inserted", "Insert the text last inserted", last_inserted),
    in_insert("insert.char_above", "Insert the character above", |e, _| copy_character(e, Backward)),
    in_insert("insert.char_below", "Insert the character below", |e, _| copy_character(e, Forward)),
];

impl Buffer {
    /// Neovim inserts plain characters that were already waiting, up to 100, as one change.
    pub(super) fn mark_batch(&mut self, typed: &str) {
        let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !b"0^".contains(byte);
        let run = typed.bytes().rev().take(100).take_while(is_plain).count();
        if run > 0 && self.typing == Some(Typing::Insert) {
            self.marks.changed_at(Pos { col: self.cursor.col.saturating_sub(run), ..self.cursor });
        }
    }
}

impl Editor {
    /// Types text where text is being typed, and fails anywhere else.
    pub(super) fn type_text(&mut self, text: &str) -> Outcome {
        if let Some(cmdline) = &mut self.cmdline {
            cmdline.insert(text);
            self.preview_search();
            return Ok(());
        }
        self.buffer.typing.ok_or(Stop::Failed)?;
        self.put_typed(text);
        match self.insert.typed.last_mut() {
            Some(Step::Text(earlier)) => earlier.push_str(text),
            _ => self.insert.typed.push(Step::Text(text.to_owned())),
        }
        if let Some(Step::Text(typed)) = self.insert.typed.last()
            && !self.typeahead.was_typed()
        {
            self.buffer.mark_batch(typed);
        }
        Ok(())
    }

    pub(super) fn put_typed(&mut self, text: &str) {
        self.keep_typing();
        if text.is_empty() {
            return;
        }
        self.insert.only_indent = false;
        let buffer = &mut self.buffer;
        let text = if buffer.kind == BufferKind::OneLine { &text.replace('\n', " ") } else { text };
        let (start, mut end) = (buffer.cursor, buffer.cursor);
        if buffer.typing == Some(Typing::Replace) {
            // A combining mark joins the character before it, and so replaces none.
            let joined = buffer.text.slice(buffer.text.previous(start)..start) + text;
            let line = buffer.line();
            for cell in grapheme::cells(&joined).skip(usize::from(start.col > 0)) {
                let next = if &joined[cell.bytes] == "\n" {
                    end.col
                } else {
                    grapheme::next(&line, end.col)
                };
                self.insert.overwritten.push(line[end.col..next].to_owned());
                end.col = next;
            }
        }
        let end = buffer.replace(start..end, text);
        buffer.marks.changed_at(buffer.text.previous(end));
        buffer.go(end);
    }

    /// A paste is an undo step of its own. Outside Insert mode it is put like a register.
    pub(super) fn paste(&mut self, text: &str) -> Outcome {
        self.reader.awaiting = None;
        self.buffer.undo.close();
        if self.mode().map_mode().takes_text() {
            self.type_text(text)?;
            self.buffer.undo.close();
            return Ok(());
        }
        if self.buffer.kind == BufferKind::ReadOnly {
            return Err(Stop::ReadOnly);
        }
        self.abandon_command();
        let mut how = Put::AFTER;
        if let Some((operand, _)) = self.take_selection(false) {
            let buffer = &mut self.buffer;
            buffer.go(operand.start);
            buffer.remove(&match operand.region {
                Region::Lines(lines) => {
                    Region::Chars(Pos::new(lines.start, 0)..buffer.text.line_end(lines.end - 1))
                }
                region => region,
            });
            how = Put::BEFORE;
        }
        self.put(&Register::chars(text), 1, how.moving())?;
        self.buffer.go(self.buffer.text.previous(self.buffer.cursor));
        self.cancel()
    }

    /// Breaks the line at the cursor, and indents the new one.
    pub(super) fn break_line(&mut self) {
        let (buffer, options) = (&mut self.buffer, &self.options);
        let (line, Pos { line: number, col }) = (buffer.line(), buffer.cursor);
        let (mut bytes, mut text) = (col..col, "\n".to_owned());
        if options.autoindent {
            text += &options.blanks(0..indent_width(&line[..col]));
            bytes.end += indent_of(&line[col..]).len();
        }
        if self.insert.only_indent {
            bytes.start = line[..col].trim_end_matches(is_blank).len();
        }
        if buffer.typing == Some(Typing::Replace) {
            self.insert.overwritten.push(line[col..bytes.end].to_owned());
            self.insert.overwritten.extend(text.chars().skip(1).map(|_| String::new()));
        }
        let end = buffer.replace_in(number, bytes, &text);
        buffer.go(end);
        self.insert.only_indent = options.autoindent;
    }

    /// Deletes from `from` to the cursor. In Replace mode, what was there before comes back.
    fn erase_to(&mut self, from: Pos) {
        self.keep_typing();
        let (buffer, insert) = (&mut self.buffer, &mut self.insert);
        if buffer.typing == Some(Typing::Insert) {
            buffer.cursor = buffer.replace(from..buffer.cursor, "");
        } else {
            buffer.touch();
        }
        while buffer.cursor > from {
            let before = buffer.before(buffer.cursor);
            if let Some(original) = insert.overwritten.pop() {
                buffer.replace(before..buffer.cursor, &original);
            }
            buffer.cursor = before;
        }
        buffer.keeps_want = false;
        insert.start = insert.start.min(buffer.cursor);
        if insert.has_erased == (insert.pause.line == buffer.cursor.line) {
            insert.pause = insert.pause.min(buffer.cursor);
        }
        insert.only_indent &=
            buffer.cursor.col > 1 && is_blank_line(&buffer.line()[..buffer.cursor.col]);
    }
}

fn newline(editor: &mut Editor, _: &Call) -> Outcome {
    if editor.buffer.kind != BufferKind::OneLine {
        editor.keep_typing();
        editor.break_line();
    }
    Ok(())
}

/// In the indent, a tab goes to the next step of indent.
fn tab(editor: &mut Editor, _: &Call) -> Outcome {
    let (buffer, options) = (&editor.buffer, &editor.options);
    let in_indent = is_blank_line(&buffer.line()[..buffer.cursor.col]);
    let step = if in_indent { options.shift() } else { grapheme::TAB_STOP };
    let column = buffer.columns_at(buffer.cursor).start;
    editor.put_typed(&options.blanks(column..column + step - column % step));
    Ok(())
}

/// In the indent, a backspace goes to the previous step of indent.
fn backspace(editor: &mut Editor, _: &Call) -> Outcome {
    let (buffer, cursor) = (&editor.buffer, editor.buffer.cursor);
    if cursor == Pos::default() {
        return Ok(());
    }
    if cursor.col == 0 || !is_blank_line(&buffer.line()[..cursor.col]) {
        editor.erase_to(buffer.before(cursor));
        return Ok(());
    }
    let step = editor.options.shift();
    let column = buffer.columns_at(cursor).start.saturating_sub(1) / step * step;
    let from = buffer.at_column(cursor.line, column, true);
    let short = column - buffer.columns_at(from).start;
    let only_indent = editor.insert.only_indent;
    editor.erase_to(from);
    editor.put_typed(&spaces(short));
    editor.insert.only_indent = only_indent && editor.buffer.cursor.col > 1;
    Ok(())
}

fn delete(editor: &mut Editor, _: &Call) -> Outcome {
    editor.keep_typing();
    let mut walker = editor.buffer.walker();
    if walker.forward() {
        editor.buffer.replace(editor.buffer.cursor..walker.pos, "");
    }
    editor.insert.only_indent = false;
    Ok(())
}

/// Deletes back to the byte that `start_in` picks from the text before the cursor, as an undo step
/// of its own, so that a slip of the finger loses nothing.
fn erase(editor: &mut Editor, start_in: fn(&str) -> usize) -> Outcome {
    let cursor = editor.buffer.cursor;
    let is_live = !editor.typeahead.is_replaying() && !editor.insert.repeating;
    if is_live {
        editor.buffer.undo.close();
    }
    if cursor == Pos::default() {
        return Ok(());
    }
    editor.keep_typing();
    let from = match cursor.col {
        0 => editor.buffer.before(cursor),
        col => Pos { col: start_in(&editor.buffer.line()[..col]), ..cursor },
    };
    editor.insert.has_erased |= is_live;
    if is_live && cursor.col == 0 {
        // Replace mode takes back no line break from before the undo step.
        editor.insert.overwritten.clear();
    }
    let pause = Some(editor.insert.pause).filter(|pause| (from..cursor).contains(pause));
    editor.erase_to(editor.buffer.text.clamp(pause.unwrap_or(from)));
    Ok(())
}

/// Where the last word of `text` starts, with any blanks after it.
pub fn start_of_last_word(text: &str) -> usize {
    let mut start = text.trim_end_matches(is_blank).len();
    let class_before = |at| text[grapheme::previous(text, at)..].chars().next().map(Class::of);
    let class = class_before(start);
    while start > 0 && class_before(start) == class {
        start = grapheme::previous(text, start);
    }
    start
}

fn start_of_text(before: &str) -> usize {
    if is_blank_line(before) { 0 } else { indent_of(before).len() }
}

/// Shifts to the next multiple of `shiftwidth`. After a typed `0`, a dedent takes the whole indent.
fn shift(editor: &mut Editor, direction: Direction) -> Outcome {
    editor.keep_typing();
    let zero =
        matches!(editor.insert.typed.last(), Some(Step::Text(text)) if text.ends_with(['0', '^']));
    let all = zero && direction == Backward && editor.buffer.cursor.col > 0;
    if all {
        editor.erase_to(editor.buffer.before(editor.buffer.cursor));
    }
    let (line, cursor, step) = (editor.buffer.line(), editor.buffer.cursor, editor.options.shift());
    let (old_end, old_width) = (indent_of(&line).len(), indent_width(&line));
    let width = match direction {
        _ if all => 0,
        Forward => (old_width / step + 1) * step,
        Backward => old_width.saturating_sub(1) / step * step,
    };
    let column = (editor.buffer.columns_at(cursor).start + width).saturating_sub(old_width);
    let end = editor.set_indent(cursor.line, width).col;
    let follow = |col: usize| (col + end).saturating_sub(old_end);
    let buffer = &mut editor.buffer;
    buffer.go(match cursor.col < old_end {
        true => buffer.at_column(cursor.line, column, true),
        false => Pos { col: follow(cursor.col), ..cursor },
    });
    for pos in [&mut editor.insert.start, &mut editor.insert.pause] {
        if pos.line == cursor.line && pos.col > 0 {
            pos.col = follow(pos.col);
        }
    }
    editor.insert.only_indent &= is_blank_line(&line);
    Ok(())
}

/// After `<C-r>`, the names that mean "literally" and are followed by the register.
pub const LITERALLY: [char; 3] = ['\x12', '\x0f', '\x10'];

/// Inserts a register as if it were typed, so its lines are indented. As in Neovim, several lines
/// from a named register are put instead.
fn register(editor: &mut Editor, call: &Call) -> Outcome {
    if call.char() == '.' {
        return last_inserted(editor, call);
    }
    if LITERALLY.contains(&call.char()) {
        let id =
            if call.char() == LITERALLY[0] { "insert.register_literally" } else { "insert.put" };
        editor.ask(Call::new(id), Argument::Register);
        return Ok(());
    }
    let name = call.char();
    let Some(text) = editor.register_text(name)? else { return Ok(()) };
    if "+*".contains(name) {
        return editor.type_text(&text);
    }
    let has_lines = editor.registers.get(name).is_some_and(|it| it.body().contains('\n'));
    let is_small = name == '-' && !text.ends_with('\n');
    if (is_small && editor.buffer.typing == Some(Typing::Insert))
        || (name.is_ascii_alphanumeric() && has_lines)
    {
        return editor.dispatch(Call { id: "insert.put".into(), ..call.clone() });
    }

    let mut steps = Vec::new();
    for piece in text.split_inclusive(['\n', '\t']) {
        let plain = piece.trim_end_matches(['\n', '\t']);
        steps.extend((!plain.is_empty()).then(|| Step::Text(plain.to_owned())));
        match &piece[plain.len()..] {
            "\n" => steps.push(Step::Call(Call::new("insert.newline"))),
            "\t" => steps.push(Step::Call(Call::new("insert.tab"))),
            _ => {}
        }
    }
    type_steps(editor, steps)
}

fn put(editor: &mut Editor, call: &Call) -> Outcome {
    let Some(register) = editor.registers.get(call.char()).cloned() else { return Ok(()) };
    editor.keep_typing();
    editor.insert.only_indent = false;
    editor.put(&register, 1, Put::BEFORE.moving())?;
    editor.clamp_cursor();
    Ok(())
}

fn register_literally(editor: &mut Editor, call: &Call) -> Outcome {
    editor.register_text(call.char())?.map_or(Ok(()), |text| editor.type_text(&text))
}

fn last_inserted(editor: &mut Editor, _: &Call) -> Outcome {
    if editor.repeats.inserted.is_empty() {
        return error("nothing has been inserted yet");
    }
    type_steps(editor, editor.repeats.inserted.clone())
}

fn type_steps(editor: &mut Editor, steps: Vec<Step>) -> Outcome {
    editor.insert.repeating = true;
    let outcome = editor.retype(&steps);
    editor.insert.repeating = false;
    outcome?;
    if editor.insert.active {
        editor.insert.typed.extend(steps);
    }
    Ok(())
}

fn copy_character(editor: &mut Editor, direction: Direction) -> Outcome {
    let buffer = &editor.buffer;
    let Some(line) = direction.next_line(&buffer.text, buffer.cursor.line) else { return Ok(()) };
    let line = buffer.text.line(line);
    match &line[grapheme::at_column(&line, buffer.columns_at(buffer.cursor).start).bytes] {
        "" => Ok(()),
        cluster => editor.type_text(cluster),
    }
}

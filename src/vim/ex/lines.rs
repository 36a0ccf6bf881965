//! The ex commands that work on whole lines.

use std::ops::Range;
use std::sync::Arc;

use super::{Args, split_at_bar, trailing};
use crate::text::Pos;
use crate::vim::command::{Outcome, error, limit_growth, require};
use crate::vim::operator::put::Put;
use crate::vim::pattern::{Pattern, split_at_delimiter};
use crate::vim::walk::{Direction, indent_of};
use crate::vim::{Buffer, Editor, Region};

impl Buffer {
    /// Ex commands start by jumping to their first line.
    fn jump_to_line(&mut self, line: usize) {
        self.marks.jump_from(self.cursor);
        self.go_to_line(line, false);
    }

    /// Marks lines as just changed, and goes to the last.
    fn end_on(&mut self, lines: Range<usize>) {
        self.marks.set_changed(Pos::new(lines.start, 0), Pos::new(lines.end - 1, 0));
        self.go_to_line(lines.end - 1, false);
    }
}

pub(super) fn delete(editor: &mut Editor, args: &Args) -> Outcome {
    let (register, args) = args.register();
    let lines = args.counted_lines(editor)?;
    editor.buffer.jump_to_line(lines.start);
    if !editor.buffer.emptied {
        let region = Region::Lines(lines);
        editor.store_delete(register, region.contents(&editor.buffer.text), false)?;
        editor.buffer.remove(&region);
    }
    Ok(())
}

pub(super) fn yank(editor: &mut Editor, args: &Args) -> Outcome {
    let (register, args) = args.register();
    let lines = args.counted_lines(editor)?;
    editor
        .buffer
        .marks
        .set_changed(Pos::new(lines.start, 0), editor.buffer.text.line_end(lines.end - 1));
    editor.store_yank(register, Region::Lines(lines).contents(&editor.buffer.text))
}

pub(super) fn put(editor: &mut Editor, args: &Args) -> Outcome {
    editor.buffer.cursor =
        editor.buffer.text.clamp(Pos { line: args.lines().end - 1, ..editor.buffer.cursor });
    let register = editor.register_to_put(args.text.chars().next())?.as_lines();
    editor.put(
        &register,
        1,
        if args.bang || args.range.last == 0 { Put::BEFORE } else { Put::AFTER },
    )?;
    let buffer = &mut editor.buffer;
    buffer.go(buffer.first_non_blank(buffer.cursor.line + register.body().matches('\n').count()));
    Ok(())
}

/// The line before which `:move` and `:copy` insert, from 0.
fn destination(editor: &mut Editor, args: &Args) -> Outcome<usize> {
    match editor.read_address(&mut &*args.text)? {
        Some(line) if line <= editor.buffer.text.line_count() => Ok(line),
        Some(line) => error(format!("there is no line {line}")),
        None => error("name the line to put them below, or 0"),
    }
}

pub(super) fn copy(editor: &mut Editor, args: &Args) -> Outcome {
    let (to, buffer) = (destination(editor, args)?, &mut editor.buffer);
    let lines: Vec<_> = buffer.text.lines(args.lines()).collect();
    buffer.replace_lines(to..to, &lines);
    buffer.end_on(to..to + lines.len());
    Ok(())
}

pub(super) fn move_to(editor: &mut Editor, args: &Args) -> Outcome {
    let (to, from, buffer) = (destination(editor, args)?, args.lines(), &mut editor.buffer);
    if from.start < to && to < from.end {
        return error("lines cannot move into themselves");
    }
    let count = from.len();
    if to == from.start || to == from.end {
        buffer.go_to_line(from.end - 1, false);
        return Ok(());
    }
    buffer.replace_lines(to..to, &buffer.text.lines(from.clone()).collect::<Vec<_>>());
    let old = if to < from.start { from.start + count..from.end + count } else { from.clone() };
    buffer.marks.relocate(|pos| {
        Ok(if old.contains(&pos.line) {
            Pos { line: pos.line - old.start + to, ..pos }
        } else {
            pos
        })
    });
    buffer.delete_lines(old);
    buffer.marks.changed_at(Pos::new(from.start.min(to), 0));
    buffer.end_on(if to < from.start { to..to + count } else { to - count..to });
    Ok(())
}

pub(super) fn join(editor: &mut Editor, args: &Args) -> Outcome {
    let mut lines = args.counted_lines(editor)?;
    let (buffer, is_range) =
        (&mut editor.buffer, args.range.given + usize::from(args.number()?.is_some()) > 1);
    buffer.cursor = buffer.text.clamp(Pos { line: lines.start, ..buffer.cursor });
    if lines.len() == 1 {
        if is_range {
            return Ok(());
        }
        require(lines.end < buffer.text.line_count())?;
        lines.end += 1;
    }
    buffer.join(lines.clone(), !args.bang);
    buffer.go(buffer.first_non_blank(lines.start));
    Ok(())
}

/// Each further `>` or `<` shifts one more step.
pub(super) fn shift(editor: &mut Editor, args: &Args, direction: Direction) -> Outcome {
    let text = args.text.trim_start_matches(['<', '>']);
    let lines = Args { text, ..*args }.counted_lines(editor)?;
    let steps = 1 + args.text.len() - text.len();
    editor.buffer.jump_to_line(lines.start);
    let before: Vec<_> = editor.buffer.text.lines(lines.clone()).collect();
    editor.shift_lines(lines.clone(), direction, steps * editor.options.shift());
    // The column is that of the last indent that changed, or of an empty line.
    let buffer = &mut editor.buffer;
    let after = lines.clone().rev().map(|line| buffer.text.line(line));
    let changed = after.zip(before.iter().rev()).find(|(new, old)| new != *old || new.is_empty());
    let col = changed.map_or(buffer.cursor.col, |(new, _)| indent_of(&new).len());
    buffer.cursor = Pos::new(lines.end - 1, col);
    Ok(())
}

pub(super) fn left(editor: &mut Editor, args: &Args) -> Outcome {
    let width = args.number()?.unwrap_or(0);
    limit_growth(args.lines().len(), width)?;
    for line in args.lines() {
        editor.set_indent(line, width);
    }
    editor.buffer.go(editor.buffer.first_non_blank(editor.buffer.cursor.line));
    Ok(())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortKey {
    /// A line without a number sorts first.
    Number(Option<i128>),
    Text(String),
}

#[derive(Default)]
struct Sort {
    ignore_case: bool,
    unique: bool,
    radix: Option<u32>,
    pattern: Option<Pattern>,
    /// Sorts by what the pattern matches, not by what follows it.
    by_match: bool,
}

impl Sort {
    fn fold(&self, text: &str) -> String {
        if self.ignore_case { text.to_lowercase() } else { text.to_owned() }
    }

    fn key(&self, line: &str) -> Outcome<SortKey> {
        let text = match self.pattern.as_ref().map(|pattern| pattern.find(line, 0)).transpose()? {
            None => line,
            Some(None) => "",
            Some(Some(found)) if self.by_match => &line[found.bytes],
            Some(Some(found)) => &line[found.bytes.end..],
        };
        let Some(radix) = self.radix else { return Ok(SortKey::Text(self.fold(text))) };
        Ok(SortKey::Number(text.find(|c: char| c.is_digit(radix)).map(|start| {
            let digits = text[start..].trim_start_matches(if radix == 16 { "0x" } else { "0b" });
            let digits = digits.chars().map_while(|c| c.to_digit(radix));
            let value = digits.fold(0_i128, |sum, digit| {
                sum.saturating_mul(radix.into()).saturating_add(digit.into())
            });
            if text[..start].ends_with('-') { -value } else { value }
        })))
    }
}

pub(super) fn sort(editor: &mut Editor, args: &Args) -> Outcome {
    let (mut sort, mut flags) = (Sort::default(), args.text.chars());
    while let Some(flag) = flags.next() {
        match flag {
            ' ' => {}
            'i' => sort.ignore_case = true,
            'u' => sort.unique = true,
            'r' => sort.by_match = true,
            'n' => sort.radix = Some(10),
            'x' => sort.radix = Some(16),
            'o' => sort.radix = Some(8),
            'b' => sort.radix = Some(2),
            '|' => {
                editor.then(Some(flags.as_str()));
                break;
            }
            _ if flag.is_alphanumeric() => return trailing(&split_at_bar(args.text).0),
            _ => {
                let (source, rest) = split_at_delimiter(flags.as_str(), flag);
                sort.pattern = Some(match &*source {
                    "" => editor.use_pattern("", None)?,
                    _ => Pattern::new(&source, editor.options.ignorecase, false)?,
                });
                flags = rest.unwrap_or_default().chars();
            }
        }
    }
    let (range, buffer) = (args.lines_or_all(editor), &mut editor.buffer);
    if range.len() < 2 {
        return Ok(());
    }
    let keyed = buffer.text.lines(range.clone()).map(|line| Ok((sort.key(&line)?, line)));
    let mut keyed: Vec<(SortKey, Arc<str>)> = keyed.collect::<Outcome<_>>()?;
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    let mut lines: Vec<_> = keyed.into_iter().map(|(_, line)| line).collect();
    if args.bang {
        lines.reverse();
    }
    if sort.unique {
        lines.dedup_by_key(|line| sort.fold(line));
    }
    if buffer.text.lines(range.clone()).eq(lines.iter().cloned()) {
        buffer.touch();
    } else {
        buffer.replace_lines(range.clone(), &lines);
    }
    buffer.go(buffer.first_non_blank(range.start));
    Ok(())
}

pub(super) fn undo(editor: &mut Editor, args: &Args) -> Outcome {
    match args.number()? {
        None => return editor.undo(1),
        Some(state) if state > editor.buffer.undo.newest_state() => {
            return error(format!("there is no change {state}"));
        }
        Some(state) => editor.buffer.travel_to(state),
    }
    Ok(())
}

pub(super) fn mark(editor: &mut Editor, args: &Args) -> Outcome {
    let mut chars = args.text.trim().chars();
    let (Some(name), None) = (chars.next(), chars.next()) else { return error("name one mark") };
    editor.buffer.set_mark(name, editor.buffer.first_non_blank(args.lines().end - 1))
}

pub(super) fn delete_marks(editor: &mut Editor, args: &Args) -> Outcome {
    let names: Vec<_> = if args.bang { "a-z" } else { args.text }.chars().collect();
    let spans = names.windows(3).filter(|it| it[1] == '-').flat_map(|it| it[0]..=it[2].min('z'));
    spans.chain(names.iter().copied()).for_each(|name| editor.buffer.marks.remove(name));
    Ok(())
}

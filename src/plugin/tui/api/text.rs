//! The buffer, the cursor, registers and options, indexed as in Neovim's API.

use std::ops::Range;

use anyhow::{Context as _, Error, ensure};
use mlua::Value;

use super::{Context, Functions, Reply};
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::tui::element::token;
use crate::text::{Pos, Text, display};
use crate::ui::{Host, Tag};
use crate::vim::{Buffer, BufferId, OptionValue, Register, Shape};

pub const READING: Functions = &[
    ("_get_option", get_option),
    ("buf.get_lines", get_lines),
    ("buf.get_mark", get_mark),
    ("buf.get_text", get_text),
    ("buf.line_count", line_count),
    ("mode", |it, _| it.reply(it.ui.editor.mode().code())),
    ("register.get", get_register),
    ("win.get_cursor", get_cursor),
];

pub const CHANGING: Functions = &[
    ("_set_option", set_option),
    ("buf.clear_undo", clear_undo),
    ("buf.highlight", highlight),
    ("buf.set_lines", set_lines),
    ("buf.set_text", set_text),
    ("register.set", set_register),
    ("win.set_cursor", set_cursor),
];

/// The buffer that a handle stands for.
fn buffer<'a>(context: &'a Context, handle: &Arg) -> anyhow::Result<(BufferId, &'a Buffer)> {
    let id = match handle.natural() {
        Ok(0) => context.ui.editor.current(),
        number => (number.and_then(|it| context.ui.pane_buffer(it)))
            .map_err(|_| handle.expected("0, for the current one, or what `buf.create` gave"))?,
    };
    Ok((id, context.ui.editor.get(id).context("the buffer is gone")?))
}

fn text<'a>(context: &'a Context, handle: &Arg) -> anyhow::Result<&'a Text> {
    Ok(buffer(context, handle)?.1.text())
}

/// Reads `start, end` and, if given, `strict`. -1 is the place after the last line.
fn line_range(text: &Text, args: &mut Args) -> anyhow::Result<Range<usize>> {
    let (start, end, count) = (args.next("start"), args.next("end"), text.line_count() as i64);
    let strict = args.0.front().is_some_and(Value::is_boolean) && args.next("strict").boolean()?;
    let index = |arg: &Arg| {
        let index = arg.integer().map(|at| if at < 0 { count + 1 + at } else { at })?;
        match (0..=count).contains(&index) || !strict {
            true => Ok(index.clamp(0, count) as usize),
            false => Err(arg.expected(&format!("within the {count} lines"))),
        }
    };
    Ok(index(&start)?..index(&end)?)
}

/// Reads `start_row, start_col, end_row, end_col`. -1 is the last row, or the end of a line.
fn text_range(text: &Text, args: &mut Args) -> anyhow::Result<Range<Pos>> {
    let mut corner = |row: &str, col: &str| {
        let (row, col, count) = (args.next(row), args.next(col), text.line_count() as i64);
        let number = row.integer().map(|at| if at < 0 { count + at } else { at })?;
        if !(0..count).contains(&number) {
            return Err(row.expected(&format!("within the {count} lines")));
        }
        let line = text.line(number as usize);
        let length = line.len() as i64;
        let byte = col.integer().map(|at| if at < 0 { length + 1 + at } else { at })?;
        match byte.clamp(0, length) as usize {
            byte if line.is_char_boundary(byte) => Ok(Pos::new(number as usize, byte)),
            _ => Err(col.expected("at the start of a character")),
        }
    };
    let range = corner("start_row", "start_col")?..corner("end_row", "end_col")?;
    ensure!(range.start <= range.end, "the start is after the end");
    Ok(range)
}

fn line_count(context: &mut Context, args: &mut Args) -> Reply {
    context.reply(text(context, &args.next("buffer"))?.line_count())
}

fn get_lines(context: &mut Context, args: &mut Args) -> Reply {
    let text = text(context, &args.next("buffer"))?;
    let lines = line_range(text, args)?.map(|number| text.line(number).to_string());
    context.reply(lines.collect::<Vec<_>>())
}

/// A buffer that is named by its handle is its maker's to change, even if the user cannot.
fn set_lines(context: &mut Context, args: &mut Args) -> Reply {
    let handle = args.next("buffer");
    let (id, buffer) = buffer(context, &handle)?;
    let range = line_range(buffer.text(), args)?;
    ensure!(range.start <= range.end, "the start is after the end");
    let (lines, editor) = (args.next("lines").lines()?, &mut context.ui.editor);
    match handle.natural()? {
        0 => editor.edit_lines(range, &lines).map_err(Error::msg)?,
        _ => editor.splice_lines(id, range, &lines),
    }
    context.reply(())
}

fn get_text(context: &mut Context, args: &mut Args) -> Reply {
    let text = text(context, &args.next("buffer"))?;
    context.reply(text.slice(text_range(text, args)?).split('\n').collect::<Vec<_>>())
}

fn set_text(context: &mut Context, args: &mut Args) -> Reply {
    let handle = args.next("buffer");
    let (id, buffer) = buffer(context, &handle)?;
    let range = text_range(buffer.text(), args)?;
    let (text, editor) = (args.next("lines").lines()?.join("\n"), &mut context.ui.editor);
    match handle.natural()? {
        0 => editor.edit_text(range, &text).map_err(Error::msg)?,
        _ => editor.replace(id, range, &text),
    }
    context.reply(())
}

fn highlight(context: &mut Context, args: &mut Args) -> Reply {
    let (id, buffer) = buffer(context, &args.next("buffer"))?;
    let (token, range) = (token(&args.next("token"))?, text_range(buffer.text(), args)?);
    context.add(|it, Tag { author, serial }| {
        it.ui.editor.highlight(id, (author, serial), range, token);
        Ok(())
    })
}

fn get_mark(context: &mut Context, args: &mut Args) -> Reply {
    let (_, buffer) = buffer(context, &args.next("buffer"))?;
    let name = args.next("name").char().map(|name| if name == '`' { '\'' } else { name })?;
    let mark = buffer.marks().into_iter().find(|(it, _)| *it == name);
    context.reply(mark.map_or([0, 0], |(_, pos)| [pos.line + 1, pos.col]))
}

fn clear_undo(context: &mut Context, args: &mut Args) -> Reply {
    let (id, _) = buffer(context, &args.next("buffer"))?;
    context.ui.editor.clear_history(id);
    context.reply(())
}

fn get_cursor(context: &mut Context, args: &mut Args) -> Reply {
    let Pos { line, col } = buffer(context, &args.next("window"))?.1.cursor();
    context.reply([line + 1, col])
}

fn set_cursor(context: &mut Context, args: &mut Args) -> Reply {
    let (id, buffer) = buffer(context, &args.next("window"))?;
    let (count, to) = (buffer.text().line_count(), args.next("pos").position()?);
    ensure!(to.line < count, "row {} is not within the {count} lines", to.line + 1);
    if id == context.ui.editor.current() {
        context.ui.editor.move_cursor(to);
    } else {
        context.ui.editor.set_cursor(id, to);
        context.ui.reveal_line(id, to.line);
    }
    context.reply(())
}

fn is_clipboard(name: char) -> bool {
    name == '+' || name == '*'
}

fn get_register(context: &mut Context, args: &mut Args) -> Reply {
    let name = args.next("name").optional(Arg::char)?.unwrap_or('"');
    if is_clipboard(name)
        && let Some(text) = context.host.paste(name)
    {
        context.ui.editor.set_clipboard(name, &text);
    }
    match context.ui.editor.named_register(name).map_err(Error::msg)? {
        Some(register) => context.reply((register.text.as_str(), register.type_code())),
        None => context.reply(("", "")),
    }
}

fn set_register(context: &mut Context, args: &mut Args) -> Reply {
    let (name, value) = (args.next("name").char()?, args.next("text"));
    let (text, shape) = match value.value {
        Value::Table(_) => (value.lines()?.join("\n"), Shape::Line),
        _ => {
            let text = value.string()?;
            let shape = if text.ends_with('\n') { Shape::Line } else { Shape::Char };
            (text, shape)
        }
    };
    let (shape, width) = args.next("type").optional(register_type)?.unwrap_or((shape, None));
    let register = match shape {
        Shape::Char => Register::chars(text),
        Shape::Line if text.ends_with('\n') && !value.value.is_table() => Register::lines(text),
        Shape::Line => Register::lines(text + "\n"),
        Shape::Block => {
            let width = width.or(text.lines().map(display::width).max()).unwrap_or(0).max(1);
            Register { text, shape, width }
        }
    };
    if is_clipboard(name) {
        context.host.copy(name, &register.text);
    }
    context.ui.editor.set_named_register(name, register).map_err(Error::msg)?;
    context.reply(())
}

/// A shape, and for a block perhaps its width.
fn register_type(arg: &Arg) -> anyhow::Result<(Shape, Option<usize>)> {
    let code = arg.string()?;
    let width = code.strip_prefix(['b', '\x16']).and_then(|width| width.parse::<u16>().ok());
    match &*code {
        "v" | "c" => Ok((Shape::Char, None)),
        "V" | "l" => Ok((Shape::Line, None)),
        "\x16" | "b" => Ok((Shape::Block, None)),
        _ if width.is_some() => Ok((Shape::Block, width.map(usize::from))),
        _ => Err(arg.expected(r#""v", "V" or "\22""#)),
    }
}

fn get_option(context: &mut Context, args: &mut Args) -> Reply {
    match context.ui.editor.option(&args.next("option").string()?).map_err(Error::msg)? {
        OptionValue::Flag(value) => context.reply(value),
        OptionValue::Number(value) => context.reply(value),
        OptionValue::Text(value) => context.reply(value),
    }
}

fn set_option(context: &mut Context, args: &mut Args) -> Reply {
    let (name, value) = (args.next("option").string()?, args.next("value"));
    let value = (value.boolean().map(OptionValue::Flag))
        .or_else(|_| value.integer().map(OptionValue::Number))
        .or_else(|_| value.string().map(OptionValue::Text));
    context.ui.editor.set_option(&name, value.ok()).map_err(Error::msg)?;
    context.reply(())
}

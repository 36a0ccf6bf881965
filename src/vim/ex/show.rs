//! The ex commands that only show something.

use super::Args;
use crate::text::{Pos, display};
use crate::vim::Editor;
use crate::vim::command::Outcome;
use crate::vim::digraph;
use crate::vim::marks::{Marks, Trail};

const EXCERPT_CELLS: usize = 60;

impl Editor {
    pub(super) fn show(&mut self, lines: Vec<String>, if_none: &str) {
        self.message(if lines.is_empty() { if_none.to_owned() } else { lines.join("\n") });
    }

    fn place(&self, pos: Pos) -> String {
        let excerpt =
            display::truncate(self.buffer.text.line(pos.line).trim_start(), EXCERPT_CELLS);
        format!("{:>5} {:>4}  {excerpt}", pos.line + 1, pos.col)
    }
}

fn is_wanted(args: &Args, name: char) -> bool {
    args.text.trim().is_empty() || args.text.contains(name)
}

pub(super) fn lines(editor: &mut Editor, args: &Args) -> Outcome {
    let lines = args.counted_lines(editor)?;
    editor.show(editor.buffer.text.lines(lines.clone()).map(|line| line.to_string()).collect(), "");
    editor.buffer.go_to_line(lines.end - 1, false);
    Ok(())
}

pub(super) fn registers(editor: &mut Editor, args: &Args) -> Outcome {
    let wanted = editor.registers.iter().filter(|(name, _)| is_wanted(args, *name));
    let lines = wanted
        .map(|(name, it)| format!("\"{name}  {}", display::truncate(&it.text, EXCERPT_CELLS)));
    editor.show(lines.collect(), "the registers are empty");
    Ok(())
}

pub(super) fn digraphs(editor: &mut Editor, _: &Args) -> Outcome {
    let all: Vec<_> = digraph::all().map(|([a, b], named)| format!("{a}{b} {named}")).collect();
    editor.show(all.chunks(10).map(|row| row.join("   ")).collect(), "");
    Ok(())
}

pub(super) fn marks(editor: &mut Editor, args: &Args) -> Outcome {
    let wanted = editor.buffer.marks().into_iter().filter(|(name, _)| is_wanted(args, *name));
    let lines = wanted.map(|(name, pos)| format!("{name} {}", editor.place(pos)));
    editor.show(lines.collect(), "no mark is set");
    Ok(())
}

pub(super) fn trail(editor: &mut Editor, of: fn(&Marks) -> &Trail) -> Outcome {
    let lines = of(&editor.buffer.marks).positions.iter().map(|pos| editor.place(*pos));
    editor.show(lines.collect(), "the list is empty");
    Ok(())
}

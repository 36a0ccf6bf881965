//! `gq` and `gw`: filling paragraphs to the text width.

use std::ops::Range;

use super::Operand;
use super::indent::indent_width;
use super::join::separator;
use crate::text::{Pos, grapheme};
use crate::vim::command::{Call, Outcome};
use crate::vim::walk::{indent_of, is_blank, is_blank_line};
use crate::vim::{Editor, Options};

const DEFAULT_WIDTH: usize = 79;

pub fn format(editor: &mut Editor, _: &Call, operand: Operand) -> Outcome {
    editor.buffer.cursor = operand.origin;
    let lines = editor.fill(operand.region.lines());
    // After `gq}` the cursor is on the next paragraph, ready for `.`.
    editor.buffer.go(editor.buffer.first_non_blank(lines.end - 1 + usize::from(operand.trimmed)));
    editor.buffer.marks.set_changed(operand.start, editor.buffer.cursor);
    Ok(())
}

pub fn format_in_place(editor: &mut Editor, _: &Call, operand: Operand) -> Outcome {
    let (old, origin) = (operand.region.lines(), operand.origin);
    let is_ink = |c: &char| !is_blank(*c) && *c != '\n';
    let top = Pos::new(old.start, 0);
    let before = editor.buffer.text.slice(top..origin.max(top));
    let on_ink = editor.buffer.text.char_at(origin).is_some_and(|c| is_ink(&c));
    editor.buffer.cursor = origin;
    let new = editor.fill(old.clone());

    // Only blanks have changed, so the cursor is found again by counting everything else.
    let text = &editor.buffer.text;
    let filled = text.slice(top..text.line_end(new.end - 1));
    let mut ink = filled.char_indices().filter(|(_, c)| is_ink(c));
    let offset = match before.chars().filter(is_ink).count() {
        count if on_ink => ink.nth(count).map(|(at, _)| at),
        count @ 1.. if !filled.starts_with(&before) => {
            ink.nth(count - 1).map(|(at, c)| at + c.len_utf8())
        }
        _ => None,
    };
    editor.buffer.go(match offset {
        _ if origin < top => origin,
        _ if origin.line >= old.end => Pos { line: origin.line - old.end + new.end, ..origin },
        Some(at) => top.after(&filled[..at]),
        None => origin,
    });
    Ok(())
}

impl Editor {
    /// Formats lines, and returns the lines that they became.
    fn fill(&mut self, lines: Range<usize>) -> Range<usize> {
        let old: Vec<_> = self.buffer.text.lines(lines.clone()).collect();
        let (mut new, mut last_change) = (Vec::new(), None);
        for paragraph in old.chunk_by(|a, b| !is_blank_line(a) && !is_blank_line(b)) {
            let mut joined = paragraph[0].to_string();
            for line in &paragraph[1..] {
                let text = line.trim_start_matches(is_blank);
                joined.push_str(separator(&joined, &joined, text));
                joined.push_str(text);
            }
            let done = new.len();
            wrap(&joined, &self.options, &mut new);
            let next = lines.start + new.len();
            last_change = match (&new[done..], paragraph) {
                ([.., broken, _], _) => Some(Pos::new(next - 2, broken.len())),
                ([line], [old]) if **line == **old => last_change,
                (_, [_]) => Some(Pos::new(next - 1, 0)),
                _ => Some(Pos::new(next, 0)),
            };
        }
        if let Some(pos) = last_change {
            self.buffer.replace_lines(lines.clone(), &new);
            self.buffer.marks.changed_at(pos);
        } else {
            self.buffer.touch();
        }
        lines.start..lines.start + new.len()
    }
}

/// Breaks a paragraph at blanks. A word that is too long gets a line to itself.
fn wrap(paragraph: &str, options: &Options, lines: &mut Vec<String>) {
    if is_blank_line(paragraph) {
        return lines.push(paragraph.to_owned());
    }
    let width = if options.textwidth == 0 { DEFAULT_WIDTH } else { options.textwidth };
    let indent = options.blanks(0..indent_width(paragraph));
    let (mut line, mut rest) = (indent.clone(), paragraph.trim_start_matches(is_blank));
    while !is_blank_line(rest) {
        let gap = indent_of(rest).len();
        let end = rest[gap..].find(is_blank).map_or(rest.len(), |at| gap + at);
        let longer = line.clone() + &rest[..end];
        line = if gap > 0 && grapheme::width(&longer) > width {
            lines.push(line);
            [if options.autoindent { &indent } else { "" }, &rest[gap..end]].concat()
        } else {
            longer
        };
        rest = &rest[end..];
    }
    lines.push(line + rest);
}

//! Changing case.

use super::Operand;
use crate::vim::command::{Call, Outcome, require};
use crate::vim::{Editor, Region};

#[derive(Debug, Clone, Copy)]
pub enum Case {
    Lower,
    Upper,
    Toggle,
    Rot13,
}

impl Case {
    fn apply(self, text: &str) -> String {
        text.chars().map(|c| self.of(c)).collect()
    }

    /// One character stays one character.
    pub fn of(self, c: char) -> char {
        let rotate = |base: u8| char::from((c as u8 - base + 13) % 26 + base);
        match self {
            Self::Toggle if c.is_lowercase() => Self::Upper.of(c),
            Self::Lower | Self::Toggle => c.to_lowercase().next().unwrap_or(c),
            Self::Upper if c == 'ß' => 'ẞ',
            Self::Upper if c.to_uppercase().len() == 1 => c.to_uppercase().next().unwrap_or(c),
            Self::Rot13 if c.is_ascii_lowercase() => rotate(b'a'),
            Self::Rot13 if c.is_ascii_uppercase() => rotate(b'A'),
            Self::Upper | Self::Rot13 => c,
        }
    }
}

pub fn convert(editor: &mut Editor, mut operand: Operand, case: Case) -> Outcome {
    // Neovim takes an empty motion in the first column for the line, or at the top for a character.
    if operand.empty && operand.start.col == 0 {
        let (text, start) = (&editor.buffer.text, operand.start);
        let end = if start.line == 0 { text.next(start) } else { text.line_end(start.line) };
        operand.region = Region::Chars(start..end);
    }
    editor.buffer.rewrite_region(&operand.region, |text| case.apply(text));
    editor.buffer.mark_operand(&operand);
    Ok(())
}

pub fn toggle_characters(editor: &mut Editor, call: &Call) -> Outcome {
    let buffer = &mut editor.buffer;
    let mut walker = buffer.walker();
    require(walker.along_line(call.times()) > 0)?;
    let range = buffer.cursor..walker.pos;
    let end = range.start.after(&Case::Toggle.apply(&buffer.text.slice(range.clone())));
    buffer.rewrite_region(&Region::Chars(range.clone()), |text| Case::Toggle.apply(text));
    buffer.marks.set_changed(range.start, end);
    buffer.go(end);
    Ok(())
}

//! `<C-a>` and `<C-x>`, on decimal, hexadecimal and binary numbers.

use std::ops::Range;

use super::Operand;
use crate::text::Pos;
use crate::vim::command::{Call, Outcome, require};
use crate::vim::repeat::Change;
use crate::vim::{Editor, Region};

/// A number within some text.
struct Number {
    /// With its sign or its `0x`.
    bytes: Range<usize>,
    digits: Range<usize>,
    radix: u32,
}

/// The first number that ends after byte `from`.
fn find(text: &str, from: usize) -> Option<Number> {
    let mut at = 0;
    loop {
        let start = at + text[at..].find(|c: char| c.is_ascii_digit())?;
        let radix = match text.as_bytes()[start..] {
            [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => 16,
            [b'0', b'b' | b'B', b'0' | b'1', ..] => 2,
            _ => 10,
        };
        let first_digit = if radix == 10 { start } else { start + 2 };
        at = first_digit + text[first_digit..].chars().take_while(|c| c.is_digit(radix)).count();
        if at > from {
            let sign = usize::from(radix == 10 && text[..start].ends_with('-'));
            return Some(Number { bytes: start - sign..at, digits: first_digit..at, radix });
        }
    }
}

impl Number {
    /// The number with `amount` added, written in the same style. It wraps at 64 bits.
    fn plus(&self, text: &str, amount: i128) -> String {
        let (prefix, digits) =
            (&text[self.bytes.start..self.digits.start], &text[self.digits.clone()]);
        // A number too large to hold is only cut down to size.
        let (magnitude, amount) = match u64::from_str_radix(digits, self.radix) {
            Ok(magnitude) => (i128::from(magnitude), amount),
            Err(_) => (i128::from(u64::MAX), 0),
        };
        let sum = if prefix == "-" { amount - magnitude } else { amount + magnitude };
        let (wrapped, width) = (sum as u64, digits.len().min(u16::MAX.into()));
        let last_letter = text[self.bytes.clone()].chars().rfind(char::is_ascii_alphabetic);
        match self.radix {
            2 => format!("{prefix}{wrapped:0width$b}"),
            16 if last_letter.is_some_and(char::is_uppercase) => {
                format!("{prefix}{wrapped:0width$X}")
            }
            16 => format!("{prefix}{wrapped:0width$x}"),
            _ => {
                let width = if digits.starts_with('0') { width } else { 0 };
                format!("{}{:0width$}", if sum < 0 { "-" } else { "" }, sum.unsigned_abs() as u64)
            }
        }
    }
}

pub fn at_cursor(editor: &mut Editor, call: &Call, sign: i128) -> Outcome {
    editor.repeats.remember(Change::of(call.clone()));
    let buffer = &mut editor.buffer;
    let (line, cursor) = (buffer.line(), buffer.cursor);
    buffer.touch();
    let Some(number) = find(&line, cursor.col) else { return require(line.is_empty()) };
    let sum = number.plus(&line, sign * call.times() as i128);
    let end = buffer.replace_in(cursor.line, number.bytes.clone(), &sum);
    buffer.go(buffer.text.previous(end));
    buffer.marks.set_changed(Pos { col: number.bytes.start, ..cursor }, buffer.cursor);
    Ok(())
}

pub fn in_selection(
    editor: &mut Editor,
    call: &Call,
    operand: Operand,
    sign: i128,
    progressive: bool,
) -> Outcome {
    if let Region::Lines(lines) = &operand.region {
        editor.buffer.touch();
        editor.buffer.go(Pos::new(lines.start, 0));
    }
    let mut found = 0;
    editor.buffer.rewrite_region(&operand.region, |text| {
        let Some(number) = find(text, 0) else { return text.to_owned() };
        found += 1;
        let amount = sign * call.times() as i128 * if progressive { found } else { 1 };
        [&text[..number.bytes.start], &number.plus(text, amount), &text[number.bytes.end..]]
            .concat()
    });
    Ok(())
}

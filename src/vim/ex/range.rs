//! The addresses before an ex command. Lines count from 1 here, and 0 is above the first.

use crate::text::Pos;
use crate::vim::Editor;
use crate::vim::command::{Outcome, error};
use crate::vim::grammar::MAX_COUNT;
use crate::vim::pattern::split_at_delimiter;
use crate::vim::walk::Direction;

#[derive(Debug, Clone, Copy)]
pub struct Addressed {
    pub first: usize,
    pub last: usize,
    /// How many addresses were written.
    pub given: usize,
}

impl Addressed {
    /// In order, and within the text.
    pub fn checked(self, line_count: usize) -> Outcome<Self> {
        let (first, last) = (self.first.min(self.last), self.first.max(self.last));
        if last > line_count {
            return error(format!("there is no line {last}"));
        }
        Ok(Self { first, last, ..self })
    }
}

fn eat(text: &mut &str, symbols: &str) -> Option<char> {
    *text = text.trim_start_matches([' ', '\t']);
    let c = text.chars().next().filter(|c| symbols.contains(*c))?;
    *text = &text[1..];
    Some(c)
}

fn number(text: &mut &str) -> Option<usize> {
    let digits;
    (digits, *text) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(MAX_COUNT).min(MAX_COUNT))
}

impl Editor {
    pub(super) fn read_range(&mut self, text: &mut &str) -> Outcome<Addressed> {
        let here = self.buffer.cursor.line + 1;
        let mut range = Addressed { first: here, last: here, given: 0 };
        match eat(text, "%*") {
            Some('%') => {
                return Ok(Addressed { first: 1, last: self.buffer.text.line_count(), given: 2 });
            }
            Some(_) => return self.read_range(&mut "'<,'>"),
            None => {}
        }
        loop {
            let address = self.read_address(text)?;
            let separator = eat(text, ",;");
            if address.is_some() || separator.is_some() || range.given > 0 {
                let line = address.unwrap_or(self.buffer.cursor.line + 1);
                range = Addressed {
                    first: if range.given == 0 { line } else { range.last },
                    last: line,
                    given: range.given + 1,
                };
            }
            match separator {
                Some(';') => {
                    self.buffer.cursor = self
                        .buffer
                        .text
                        .clamp(Pos { line: range.last.max(1) - 1, ..self.buffer.cursor })
                }
                Some(_) => {}
                None => return Ok(range),
            }
        }
    }

    pub(super) fn read_address(&mut self, text: &mut &str) -> Outcome<Option<usize>> {
        let here = self.buffer.cursor.line + 1;
        let mut line = match eat(text, ".$'") {
            Some('.') => Some(here),
            Some('$') => Some(self.buffer.text.line_count()),
            Some(_) => {
                let mut chars = text.chars();
                let mark = self.buffer.mark(chars.next().unwrap_or('\''))?;
                *text = chars.as_str();
                Some(mark.line + 1)
            }
            None => number(text),
        };
        loop {
            let from = line.unwrap_or(here);
            line = Some(match eat(text, "+-/?") {
                Some('+') => from + number(text).unwrap_or(1),
                Some('-') => match from.checked_sub(number(text).unwrap_or(1)) {
                    Some(line) => line,
                    None => return error("the range starts above the first line"),
                },
                Some(delimiter) => self.read_search(text, delimiter, from)?,
                None => match number(text) {
                    Some(more) => from + more,
                    None => return Ok(line),
                },
            });
        }
    }

    fn read_search(&mut self, text: &mut &str, delimiter: char, from: usize) -> Outcome<usize> {
        let (source, rest) = split_at_delimiter(text, delimiter);
        *text = rest.unwrap_or_default();
        let pattern = self.use_pattern(&source, None)?;
        let direction = if delimiter == '/' { Direction::Forward } else { Direction::Backward };
        self.search.direction = direction;
        let from = match (direction, from.checked_sub(1)) {
            (Direction::Forward, Some(line)) => self.buffer.text.line_end(line),
            (Direction::Forward, None) => self.buffer.text.end(),
            (Direction::Backward, line) => self.buffer.text.clamp(Pos::new(line.unwrap_or(0), 0)),
        };
        let found = self.hunt(&pattern, direction).after(from)?;
        Ok(found.ok_or_else(|| self.not_found())?.start.line + 1)
    }
}

//! Walks through text one grapheme at a time, and sorts characters into the classes of words.

use std::sync::Arc;

use crate::text::{Pos, Text, display, grapheme};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Forward,
    Backward,
}

impl Direction {
    pub fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    /// The line after `line` in this direction, if the text has one.
    pub fn next_line(self, text: &Text, line: usize) -> Option<usize> {
        match self {
            Self::Forward => (line < text.last_line()).then_some(line + 1),
            Self::Backward => line.checked_sub(1),
        }
    }

    /// `line`, and all the lines after it in this direction.
    pub fn lines_from(self, text: &Text, line: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(line), move |line| self.next_line(text, *line))
    }
}

/// A position that can step. The end of each line is a position too, and counts as blank.
#[derive(Clone)]
pub struct Walker<'t> {
    pub text: &'t Text,
    pub pos: Pos,
    line: Arc<str>,
}

impl<'t> Walker<'t> {
    pub fn new(text: &'t Text, pos: Pos) -> Self {
        let pos = text.clamp(pos);
        Self { text, pos, line: text.line(pos.line) }
    }

    pub fn go(&mut self, pos: Pos) {
        *self = Self::new(self.text, pos);
    }

    /// The first character of the grapheme here; none at the end of a line.
    pub fn char(&self) -> Option<char> {
        self.line[self.pos.col..].chars().next()
    }

    pub fn is_on(&self, set: &str) -> bool {
        self.char().is_some_and(|c| set.contains(c))
    }

    pub fn on_blank(&self) -> bool {
        self.is_on(" \t")
    }

    pub fn at_line_end(&self) -> bool {
        self.pos.col == self.line.len()
    }

    pub fn on_empty_line(&self) -> bool {
        self.line.is_empty()
    }

    /// Whether this and everything before it on the line is blank.
    pub fn in_indent(&self) -> bool {
        self.pos.col < indent_of(&self.line).len()
    }

    /// Steps on, unless this is the end of the text.
    pub fn forward(&mut self) -> bool {
        if !self.at_line_end() {
            self.pos.col = grapheme::next(&self.line, self.pos.col);
        } else if self.pos.line < self.text.last_line() {
            self.go(Pos::new(self.pos.line + 1, 0));
        } else {
            return false;
        }
        true
    }

    /// Steps back, unless this is the start of the text.
    pub fn back(&mut self) -> bool {
        match self.pos {
            Pos { line: 0, col: 0 } => return false,
            Pos { line, col: 0 } => self.go(Pos::new(line - 1, usize::MAX)),
            Pos { col, .. } => self.pos.col = grapheme::previous(&self.line, col),
        }
        true
    }

    pub fn step(&mut self, direction: Direction) -> bool {
        match direction {
            Direction::Forward => self.forward(),
            Direction::Backward => self.back(),
        }
    }

    /// Takes up to `count` steps to the right within the line, and says how many.
    pub fn along_line(&mut self, count: usize) -> usize {
        (0..count).take_while(|_| !self.at_line_end() && self.forward()).count()
    }

    /// Steps to the next character or empty line, passing over the end of any other line.
    pub fn hop(&mut self, direction: Direction) -> bool {
        self.step(direction)
            && (!self.at_line_end() || self.on_empty_line() || self.step(direction))
    }

    /// Steps while `test` holds. False if the text ran out first.
    pub fn skip(&mut self, direction: Direction, test: impl Fn(&Self) -> bool) -> bool {
        while test(self) {
            if !self.step(direction) {
                return false;
            }
        }
        true
    }
}

/// A word is a run of one class.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Blank,
    Punctuation,
    Word,
    Emoji,
    /// Scripts without spaces, where a change of script ends a word.
    Han,
    Hiragana,
    Katakana,
    Hangul,
}

impl Class {
    pub fn of(c: char) -> Self {
        match c {
            ' ' | '\t' | '\0' | '\u{a0}' => Self::Blank,
            '_' | '0'..='9' | 'a'..='z' | 'A'..='Z' | 'µ' | 'À'..='ÿ' => Self::Word,
            ..='ÿ' => Self::Punctuation,
            _ if c.is_whitespace() || c == '\u{200b}' => Self::Blank,
            _ if is_emoji(c) => Self::Emoji,
            '\u{3040}'..='\u{309f}' => Self::Hiragana,
            '\u{30a0}'..='\u{30ff}' => Self::Katakana,
            '\u{3300}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}' => {
                Self::Han
            }
            '\u{ac00}'..='\u{d7a3}' => Self::Hangul,
            _ if c.is_alphanumeric() => Self::Word,
            _ => Self::Punctuation,
        }
    }

    pub fn is_keyword(self) -> bool {
        !matches!(self, Self::Blank | Self::Punctuation)
    }
}

/// Among the older symbols, an emoji is what the emoji variation selector makes two cells wide.
fn is_emoji(c: char) -> bool {
    matches!(c, '\u{1f000}'..='\u{1faff}')
        || (matches!(c, '\u{203c}'..='\u{2bff}') && display::width(&format!("{c}\u{fe0f}")) == 2)
}

pub fn is_blank(c: char) -> bool {
    c == ' ' || c == '\t'
}

/// The blanks that a line starts with.
pub fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(is_blank).len()]
}

pub fn is_blank_line(line: &str) -> bool {
    line.chars().all(is_blank)
}

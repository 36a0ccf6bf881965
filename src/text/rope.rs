//! Editable text, addressed by line and byte.
//!
//! Lines are separated by `\n`, so there is always at least one. Positions out of range are
//! clamped, never a panic.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ropey::Rope;

use super::grapheme;

/// A line and a byte within it, both from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pos {
    pub line: usize,
    pub col: usize,
}

impl Pos {
    pub const fn new(line: usize, col: usize) -> Self {
        Self { line, col }
    }

    /// Where `text` ends if it starts here.
    pub fn after(self, text: &str) -> Self {
        match text.rfind('\n') {
            Some(at) => Self::new(self.line + text.matches('\n').count(), text.len() - at - 1),
            None => Self::new(self.line, self.col + text.len()),
        }
    }
}

const CACHED_LINES: usize = 4;

#[derive(Debug, Clone, Default)]
pub struct Text {
    rope: Rope,
    /// A rope holds a line in pieces, and joining a long one for every look would be slow.
    recent: RefCell<[Option<CachedLine>; CACHED_LINES]>,
}

type CachedLine = (usize, Arc<str>);

impl Text {
    pub fn rope(&self) -> &Rope {
        &self.rope
    }

    /// The length in bytes.
    pub fn size(&self) -> usize {
        self.rope.len_bytes()
    }

    pub fn line_count(&self) -> usize {
        self.rope.len_lines()
    }

    pub fn last_line(&self) -> usize {
        self.line_count() - 1
    }

    /// A line without its `\n`. Past the end, lines are empty.
    pub fn line(&self, line: usize) -> Arc<str> {
        match &mut self.recent.borrow_mut()[line % CACHED_LINES] {
            Some((cached, text)) if *cached == line => text.clone(),
            slot => {
                let whole = self.rope.get_line(line).map(String::from).unwrap_or_default();
                let text = Arc::<str>::from(whole.strip_suffix('\n').unwrap_or(&whole));
                slot.insert((line, text)).1.clone()
            }
        }
    }

    pub fn lines(&self, lines: Range<usize>) -> impl DoubleEndedIterator<Item = Arc<str>> {
        (lines.start..lines.end.min(self.line_count())).map(|line| self.line(line))
    }

    pub fn line_end(&self, line: usize) -> Pos {
        let line = line.min(self.last_line());
        let newline = usize::from(line < self.last_line());
        Pos::new(line, self.rope.line(line).len_bytes() - newline)
    }

    pub fn end(&self) -> Pos {
        self.line_end(self.last_line())
    }

    /// The nearest position that starts a grapheme or ends a line.
    pub fn clamp(&self, pos: Pos) -> Pos {
        let line = pos.line.min(self.last_line());
        Pos::new(line, grapheme::floor(&self.line(line), pos.col))
    }

    /// The position after the grapheme at `pos`, within its line.
    pub fn next(&self, pos: Pos) -> Pos {
        Pos::new(pos.line, grapheme::next(&self.line(pos.line), pos.col))
    }

    /// The position of the grapheme before `pos`, within its line.
    pub fn previous(&self, pos: Pos) -> Pos {
        Pos::new(pos.line, grapheme::previous(&self.line(pos.line), pos.col))
    }

    pub fn char_at(&self, pos: Pos) -> Option<char> {
        self.line(pos.line).get(pos.col..)?.chars().next()
    }

    pub fn offset(&self, pos: Pos) -> usize {
        if pos.line > self.last_line() {
            return self.size();
        }
        self.rope.line_to_byte(pos.line) + pos.col.min(self.line_end(pos.line).col)
    }

    pub fn pos_at(&self, offset: usize) -> Pos {
        let offset = offset.min(self.size());
        let line = self.rope.byte_to_line(offset);
        Pos::new(line, offset - self.rope.line_to_byte(line))
    }

    pub fn slice(&self, range: Range<Pos>) -> String {
        self.rope.slice(self.chars(self.offset(range.start)..self.offset(range.end))).into()
    }

    pub fn replace(&mut self, bytes: Range<usize>, text: &str) {
        let chars = self.chars(bytes);
        self.rope.remove(chars.clone());
        self.rope.insert(chars.start, text);
        self.recent.take();
    }

    fn chars(&self, bytes: Range<usize>) -> Range<usize> {
        let char_at = |offset: usize| self.rope.byte_to_char(offset.min(self.size()));
        char_at(bytes.start)..char_at(bytes.end.max(bytes.start))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self { rope: text.into(), ..Self::default() }
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.rope == other.rope
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rope.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_feed_ends_a_line_and_edits_reach_cached_lines() {
        let mut text = Text::default();
        text.replace(0..0, "a\rb\u{2028}c\né");
        assert_eq!((text.line_count(), &*text.line(1)), (2, "é"));
        text.replace(text.size()..text.size(), "!\n");
        assert_eq!((&*text.line(1), text.end()), ("é!", Pos::new(2, 0)));
    }

    #[test]
    fn positions_out_of_range_are_clamped() {
        let mut text = Text::default();
        text.replace(0..0, "ab\ne\u{301}x");
        assert_eq!(text.clamp(Pos::new(9, 2)), Pos::new(1, 0));
        assert_eq!(text.slice(Pos::new(0, 9)..Pos::new(9, 0)), "\ne\u{301}x");
    }
}

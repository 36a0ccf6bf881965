//! Stretches of text that the host wants to stand out. They stay on their text as it is edited.

use std::ops::Range;

use super::{Buffer, BufferId, Editor};
use crate::text::{Pos, Token};

pub struct Highlight {
    /// Of the host's choosing.
    key: (u32, usize),
    bytes: Range<usize>,
    token: Token,
}

impl Buffer {
    /// The one way in which the text changes. What is put at a highlight's edge stays outside it.
    pub(super) fn write(&mut self, old: Range<usize>, text: &str) {
        let moved = |at: usize| at.max(old.end) - old.len() + text.len();
        for Highlight { bytes: Range { start, end }, .. } in &mut self.marks.highlights {
            *start = if *start < old.start { *start } else { moved(*start) };
            *end = if *end <= old.end { old.start.min(*end) } else { moved(*end) };
        }
        self.text.replace(old, text);
    }
}

impl Editor {
    pub fn highlight(&mut self, id: BufferId, key: (u32, usize), range: Range<Pos>, token: Token) {
        if let Some(buffer) = self.buffer_mut(id) {
            let bytes = buffer.text.offset(range.start)..buffer.text.offset(range.end);
            buffer.marks.highlights.push(Highlight { key, bytes, token });
        }
    }

    /// In every buffer.
    pub fn unhighlight(&mut self, unwanted: impl Fn((u32, usize)) -> bool) {
        for buffer in self.others.values_mut().chain([&mut self.buffer]) {
            buffer.marks.highlights.retain(|it| !unwanted(it.key));
        }
    }

    pub fn highlight_count(&self) -> usize {
        self.others.values().chain([&self.buffer]).map(|it| it.marks.highlights.len()).sum()
    }

    /// The bytes of one line that are highlighted, the latest last. A range may run past its end.
    pub fn highlights(&self, id: BufferId, line: usize) -> Vec<(Range<usize>, Token)> {
        let Some(buffer) = self.get(id).filter(|it| !it.marks.highlights.is_empty()) else {
            return Vec::new();
        };
        let (from, length) = (buffer.text.offset(Pos::new(line, 0)), buffer.text.line(line).len());
        let on_line = |Highlight { bytes, token, .. }: &Highlight| {
            let own = bytes.start.saturating_sub(from)..bytes.end.saturating_sub(from);
            (!own.is_empty() && own.start < length).then_some((own, *token))
        };
        buffer.marks.highlights.iter().filter_map(on_line).collect()
    }
}

//! Code that is part of something else, as a fenced block or a hunk is.
//!
//! A snippet is known by its text and not by its place. Its colours thus outlast whatever showed
//! it: a reply that is presented anew once it ends, or the request that becomes a finished edit.

use std::ops::Range;

use ropey::Rope;

use super::{Highlighter, Highlights, Language, LineColors, MAX_BYTES};

/// How many snippets that are off screen are kept, and how much text. A tree is some twenty times
/// the size of its text.
const KEPT: usize = 64;
const KEPT_BYTES: usize = 128 * 1024;

pub struct Snippet<'t> {
    pub language: &'static Language,
    /// The text that the code is taken from, margins and all.
    pub source: &'t str,
    /// Tells apart the ways to take code from one source, such as the two sides of a hunk.
    pub reading: usize,
    pub lines: usize,
    /// Whether more lines may be added to the end of the source.
    pub growing: bool,
}

#[derive(Default)]
pub(super) struct Snippets {
    /// The one that was last asked for is last.
    entries: Vec<Entry>,
}

struct Entry {
    language: &'static Language,
    source: String,
    reading: usize,
    code: Rope,
    highlights: Highlights,
    on_screen: bool,
}

impl Highlighter {
    /// The colours of `wanted` lines of a snippet, as far as they are known. `code` gives a line
    /// without its margin, and is asked for each only once.
    pub fn snippet<'t>(
        &self,
        snippet: &Snippet,
        code: impl Fn(usize) -> &'t str,
        wanted: Range<usize>,
    ) -> Vec<LineColors> {
        if self.worker.is_none() || snippet.source.len() > MAX_BYTES {
            return vec![LineColors::default(); wanted.len()];
        }
        let mut snippets = self.snippets.borrow_mut();
        let mut entry = snippets.take(snippet);
        entry.source.push_str(&snippet.source[entry.source.len()..]);
        let new_lines = entry.code.len_lines() - 1..snippet.lines;
        if !new_lines.is_empty() {
            let added: String = new_lines.flat_map(|line| [code(line), "\n"]).collect();
            entry.code.insert(entry.code.len_chars(), &added);
        }
        entry.highlights.growing = snippet.growing;
        let colors = entry.highlights.lines(self, &entry.code, wanted);
        snippets.entries.push(Entry { on_screen: true, ..entry });
        colors
    }
}

impl Snippets {
    /// The entry of this very snippet, or of the start that it has grown from, or a new one.
    fn take(&mut self, snippet: &Snippet) -> Entry {
        let &Snippet { language, source, reading, growing, .. } = snippet;
        let find = |fits: &dyn Fn(&Entry) -> bool| {
            self.entries.iter().rposition(|it| {
                std::ptr::eq(it.language, language) && it.reading == reading && fits(it)
            })
        };
        let same = find(&|it| it.highlights.growing == growing && it.source == source);
        let begun = |it: &Entry| {
            let rest = source.strip_prefix(&it.source).filter(|_| it.highlights.growing);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['\r', '\n']))
        };
        match same.or_else(|| find(&begun)) {
            Some(index) => self.entries.remove(index),
            None => Entry {
                language,
                source: String::new(),
                reading,
                code: Rope::new(),
                highlights: Highlights::new(language),
                on_screen: false,
            },
        }
    }

    pub fn sweep(&mut self) {
        let (mut count, mut bytes) = (0, 0);
        let too_old = self.entries.iter().rposition(|entry| {
            if !entry.on_screen {
                (count, bytes) = (count + 1, bytes + entry.source.len());
            }
            count > KEPT || bytes > KEPT_BYTES
        });
        self.entries.drain(..too_old.map_or(0, |last| last + 1));
        self.entries.iter_mut().for_each(|entry| entry.on_screen = false);
    }
}

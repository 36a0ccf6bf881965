//! The colours of one text that changes over time, kept in pages of lines.
//!
//! A text has at most one job under way, so work never queues up behind typing or streaming.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use ropey::Rope;

use super::parse::{Colored, Parsed};
use super::{Highlighter, Language, LineColors, MAX_BYTES, guard};
use crate::text::layout::SEGMENT_BYTES;

const PAGE_LINES: usize = 64;

/// This many lines above and below the screen are coloured too, ahead of scrolling.
const AHEAD: usize = 48;

pub struct Highlights {
    language: &'static Language,
    pages: BTreeMap<usize, Page>,
    state: State,
    /// Whether lines are still being added to the end, so that the code is bound to be incomplete.
    pub(super) growing: bool,
}

struct Page {
    /// What its colours are the colours of.
    text: Rope,
    lines: Vec<LineColors>,
    /// Whether it was made while the text grew.
    provisional: bool,
}

enum State {
    Idle(Box<Parsed>),
    /// Where the job puts its result. Dropping this cancels a job that has not begun.
    Busy(Arc<Mutex<Option<Done>>>),
    GaveUp,
}

struct Done {
    parsed: Box<Parsed>,
    text: Rope,
    pages: Range<usize>,
    provisional: bool,
    lines: Option<Vec<Colored>>,
}

impl Highlights {
    /// `None` if no grammar is for such a file. It costs nothing until it is asked for lines.
    pub fn for_path(path: &Path) -> Option<Self> {
        Language::for_path(path).map(Self::new)
    }

    pub(super) fn new(language: &'static Language) -> Self {
        let state = State::Idle(Box::default());
        Self { language, pages: BTreeMap::new(), state, growing: false }
    }

    /// The colours of each of `lines`, as far as they are known. After an edit, lines keep their
    /// old colours until the new ones are ready.
    ///
    /// Pass the same rope, or a clone of it, for as long as the text is the same.
    pub fn lines(
        &mut self,
        highlighter: &Highlighter,
        text: &Rope,
        lines: Range<usize>,
    ) -> Vec<LineColors> {
        if text.len_bytes() > MAX_BYTES {
            return vec![LineColors::default(); lines.len()];
        }
        self.collect();
        let end = lines.end.saturating_add(AHEAD).min(text.len_lines());
        let near = lines.start.saturating_sub(AHEAD) / PAGE_LINES..end.div_ceil(PAGE_LINES);
        let mut stale = near.filter(|page| !self.is_fresh(*page, text));
        if let Some(first) = stale.next() {
            let last = stale.next_back().unwrap_or(first);
            self.ask(highlighter, text, first..last + 1);
        }
        lines.map(|line| self.best_known(text, line).unwrap_or_default()).collect()
    }

    fn is_fresh(&self, page: usize, text: &Rope) -> bool {
        let page = self.pages.get(&page);
        page.is_some_and(|page| page.text.is_instance(text) && page.provisional == self.growing)
    }

    fn ask(&mut self, highlighter: &Highlighter, text: &Rope, pages: Range<usize>) {
        let (Some(worker), State::Idle(parsed)) = (&highlighter.worker, &mut self.state) else {
            return;
        };
        let (mut parsed, slot) = (std::mem::take(parsed), Arc::default());
        let wanted: std::sync::Weak<Mutex<_>> = Arc::downgrade(&slot);
        self.state = State::Busy(slot);
        let (language, text, provisional) = (self.language, text.clone(), self.growing);
        worker.run(move |grammars| {
            let Some(slot) = wanted.upgrade() else { return false };
            let byte = |page: usize| text.line_to_byte((page * PAGE_LINES).min(text.len_lines()));
            let lines = guard::admit(language, String::from(&text)).and_then(|source| {
                parsed.update(source);
                grammars.color(language, &mut parsed, byte(pages.start)..byte(pages.end))
            });
            let done = Done { parsed, text, pages, provisional, lines };
            slot.lock().map(|mut slot| *slot = Some(done)).is_ok()
        });
    }

    /// Takes in the result of a job that has finished.
    fn collect(&mut self) {
        let State::Busy(slot) = &self.state else { return };
        let Some(done) = slot.lock().ok().and_then(|mut slot| slot.take()) else { return };
        let Done { parsed, text, pages, provisional, lines } = done;
        let Some(mut lines) = lines.map(Vec::into_iter) else {
            self.pages.clear();
            self.state = State::GaveUp;
            return;
        };
        self.state = State::Idle(parsed);
        for page in pages {
            // Unfinished code parses differently with each line. Guesses would flicker, so a line
            // keeps its first until there is something better.
            let old = self.pages.remove(&page).filter(|_| provisional);
            let mut old = old.map(|page| page.lines).unwrap_or_default().into_iter();
            let steady = |new: Colored| old.next().filter(|_| !new.sure).unwrap_or(new.colors);
            let lines = lines.by_ref().take(PAGE_LINES).map(steady).collect();
            self.pages.insert(page, Page { text: text.clone(), lines, provisional });
        }
    }

    fn best_known(&self, text: &Rope, line: usize) -> Option<LineColors> {
        let known = |line: usize| {
            let page = self.pages.get(&(line / PAGE_LINES))?;
            Some((page.lines.get(line % PAGE_LINES)?, page.text.get_line(line)?))
        };
        let then = &self.pages.get(&(line / PAGE_LINES))?.text;
        if then.is_instance(text) {
            return known(line).map(|(colors, _)| colors.clone());
        }
        // Above an edit a line is where it was, and below one it has moved with the last line.
        let now = text.get_line(line)?;
        let moved = (line + then.len_lines()).checked_sub(text.len_lines());
        let mut candidates = [Some(line), moved].into_iter().flatten().filter_map(known);
        if let Some((colors, _)) = candidates.find(|(_, old)| *old == now) {
            return Some(colors.clone());
        }
        let (colors, old) = known(line)?;
        let is_short = old.len_bytes().max(now.len_bytes()) <= SEGMENT_BYTES;
        is_short.then(|| colors.edited(&Cow::from(old), &Cow::from(now)))
    }

    /// How much the parser has read of this text in all.
    #[cfg(test)]
    pub(super) fn pieces_read(&self) -> usize {
        let State::Idle(parsed) = &self.state else { panic!("it is not idle") };
        parsed.pieces_read
    }
}

//! Fuzzy matching on another thread, so that the length of a list never holds up a key.

use std::sync::Arc;
use std::thread;

use nucleo::pattern::{CaseMatching, Normalization};
use nucleo::{Config, Matcher, Nucleo, Utf32Str};

use super::Item;

/// A list up to this long is matched before the next frame.
const SHORT: usize = 2000;

pub(in crate::ui) struct Matches {
    nucleo: Nucleo<Item>,
    total: usize,
    query: String,
    /// The query that the other thread was last given, and whether it is at work.
    given: String,
    running: bool,
    /// Whether the matches are those of the query among all the items.
    settled: bool,
}

impl Matches {
    /// A long list is taken from `items` on another thread too.
    pub fn new(items: impl ExactSizeIterator<Item = Item> + Send + 'static) -> Self {
        let mut config = Config::DEFAULT;
        config.prefer_prefix = true;
        let nucleo = Nucleo::new(config, Arc::new(|| {}), Some(1), 1);
        let (total, injector) = (items.len(), nucleo.injector());
        let feed = move || {
            for item in items {
                injector.push(item, |item, columns| columns[0] = item.label.as_str().into());
            }
        };
        match total > SHORT {
            true => drop(thread::spawn(feed)),
            false => feed(),
        }
        let (query, given, running, settled) = Default::default();
        let mut matches = Self { nucleo, total, query, given, running, settled };
        matches.poll();
        matches
    }

    pub fn set_query(&mut self, query: &str) {
        if self.query != query {
            (self.query, self.settled) = (query.to_owned(), false);
        }
        self.poll();
    }

    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// Waits for the matches, as a choice among them must.
    pub fn finish(&mut self) {
        while !self.settled {
            self.tick(10);
        }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    pub fn len(&self) -> usize {
        self.nucleo.snapshot().matched_item_count() as usize
    }

    /// The best is the first.
    pub fn get(&self, rank: usize) -> Option<&Item> {
        Some(self.nucleo.snapshot().get_matched_item(rank.try_into().ok()?)?.data)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Item> {
        self.nucleo.snapshot().matched_items(..).map(|item| item.data)
    }

    /// The graphemes of a label, by index, that the query matches.
    pub fn hits(&self, label: &str, matcher: &mut Matcher) -> Vec<u32> {
        let (mut hits, mut scratch) = (Vec::new(), Vec::new());
        let pattern = self.nucleo.snapshot().pattern().column_pattern(0);
        pattern.indices(Utf32Str::new(label, &mut scratch), matcher, &mut hits);
        hits
    }

    fn poll(&mut self) {
        match self.total {
            _ if self.settled => {}
            ..=SHORT => self.finish(),
            _ => self.tick(0),
        }
    }

    /// A new query waits until the thread is done with the last: to cancel that, `nucleo` would
    /// hold up this one.
    fn tick(&mut self, patience_ms: u64) {
        self.running = self.running && self.nucleo.tick(patience_ms).running;
        if self.running {
            return;
        }
        if self.given != self.query {
            // What follows a backslash or a `$` changes what they mean.
            let narrows = self.query.starts_with(&self.given) && !self.given.ends_with(['\\', '$']);
            self.given.clone_from(&self.query);
            self.nucleo.pattern.reparse(
                0,
                &self.given,
                CaseMatching::Smart,
                Normalization::Smart,
                narrows,
            );
        }
        self.running = self.nucleo.tick(patience_ms).running;
        self.settled = !self.running && self.nucleo.snapshot().item_count() as usize >= self.total;
    }
}

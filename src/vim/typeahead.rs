//! The queue of input that has not been acted on.
//!
//! Typed input joins at the back. Mappings, macros and `.` put theirs at the front, one generation
//! deeper than what caused them, so a failure can drop exactly what was not typed, and endless
//! recursion is a depth that can be refused.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use super::command::Call;
use crate::keymap::Key;

const MAX_DEPTH: u32 = 100_000;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Key {
        key: Key,
        remap: bool,
    },
    Paste(Arc<str>),
    Step(Step),
    /// The wait for a longer mapping ended here.
    Timeout,
    /// A macro with a count, which is spelt out one run at a time.
    Repeat {
        items: Arc<[Item]>,
        times: usize,
    },
}

/// Something done, apart from the keys that did it: what `.` replays, whatever is mapped by then.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Call(Call),
    Text(String),
}

/// An item and its generation, which is 0 if it was typed.
type Queue = VecDeque<(Item, u32)>;

#[derive(Default)]
pub struct Typeahead {
    queue: Queue,
    /// The queues that wait while `:normal` runs, outermost first, each with its generation.
    suspended: Vec<(Queue, u32)>,
    /// The generation of what is being acted on.
    depth: u32,
}

impl Typeahead {
    pub fn push_typed(&mut self, item: Item) {
        let outermost = self.suspended.first_mut().map(|(queue, _)| queue);
        outermost.unwrap_or(&mut self.queue).push_back((item, 0));
    }

    pub fn push_front(
        &mut self,
        items: impl IntoIterator<Item = Item, IntoIter: DoubleEndedIterator>,
    ) {
        items.into_iter().rev().for_each(|item| self.queue.push_front((item, self.depth + 1)));
    }

    /// Puts `items` in the place of the front item.
    pub fn replace_front(&mut self, items: Vec<Item>) {
        if let Some((_, depth)) = self.queue.pop_front() {
            items.into_iter().rev().for_each(|item| self.queue.push_front((item, depth)));
        }
    }

    pub fn peek(&self, index: usize) -> Option<&Item> {
        self.queue.get(index).map(|(item, _)| item)
    }

    /// The front item, and whether it was typed.
    pub fn pop(&mut self) -> Option<(Item, bool)> {
        let (item, depth) = self.queue.pop_front()?;
        self.depth = depth;
        Some((item, depth == 0))
    }

    pub fn remove(&mut self, index: usize) {
        self.queue.remove(index);
    }

    /// The keys at the front, each with whether it may be remapped. Typed ones are translated.
    pub fn keys(&self, translate: &impl Fn(Key) -> Key) -> impl Iterator<Item = (Key, bool)> {
        self.queue.iter().map_while(move |(item, depth)| match *item {
            Item::Key { key, remap } if *depth == 0 => Some((translate(key), remap)),
            Item::Key { key, remap } => Some((key, remap)),
            _ => None,
        })
    }

    /// Whether `.` has more steps to replay.
    pub fn is_replaying(&self) -> bool {
        matches!(self.peek(0), Some(Item::Step(_)))
    }

    /// Whether what is being acted on was typed.
    pub fn was_typed(&self) -> bool {
        self.depth == 0
    }

    pub fn is_too_deep(&self) -> bool {
        self.queue.front().is_some_and(|(_, depth)| *depth > MAX_DEPTH)
    }

    pub fn drop_untyped(&mut self) {
        self.queue.retain(|(_, depth)| *depth == 0);
    }

    /// Sets the waiting input aside, so that nothing reads past the end of what comes next.
    pub fn suspend(&mut self) {
        self.suspended.push((mem::take(&mut self.queue), self.depth));
    }

    pub fn restore(&mut self) {
        (self.queue, self.depth) = self.suspended.pop().unwrap_or_default();
    }

    pub fn is_suspended(&self) -> bool {
        !self.suspended.is_empty()
    }
}

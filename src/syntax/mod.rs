//! Syntax highlighting by tree-sitter, on a thread of its own.
//!
//! Whoever draws code asks for the colours of the lines on screen and at once gets the best that
//! are known. What is missing is worked out meanwhile, and the loop is woken to draw again. Colours
//! change no glyph, so they go on top of finished rows and layout knows nothing of them.
//!
//! The thread starts with the first request, and a grammar's query is compiled on first use.

mod colors;
mod guard;
mod highlights;
mod language;
mod parse;
mod snippet;
#[cfg(test)]
mod tests;
mod worker;

use std::cell::RefCell;

pub use colors::LineColors;
pub use highlights::Highlights;
pub use language::Language;
pub use snippet::Snippet;
use snippet::Snippets;
use worker::Worker;

/// A longer text is left plain.
pub const MAX_BYTES: usize = 1024 * 1024;

/// The default has no thread and colours nothing, for an instance with no screen.
#[derive(Default)]
pub struct Highlighter {
    worker: Option<Worker>,
    snippets: RefCell<Snippets>,
}

impl Highlighter {
    /// `wake` is called on another thread whenever there are new colours to draw.
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { worker: Some(Worker::new(wake)), snippets: RefCell::default() }
    }

    /// Call it between frames, to let go of code that has been off screen for long.
    pub fn sweep(&self) {
        self.snippets.borrow_mut().sweep();
    }

    /// Waits for all that has been asked, and says whether a frame should be drawn again.
    #[cfg(test)]
    pub fn wait(&self) -> bool {
        self.worker.as_ref().is_some_and(Worker::wait)
    }
}

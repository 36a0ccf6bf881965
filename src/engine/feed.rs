//! Paces live text: the client hears of it thirty times a second at most, the store about once a second.

use std::collections::BTreeSet;
use std::future;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::run::Run;
use crate::protocol::{LIVE_OUTPUT_BYTES, PartId};
use crate::store::StoreError;
use crate::tool::keep_end;

const SEND_EVERY: Duration = Duration::from_millis(33);
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// This many pieces between two sends make a stream a fast one.
const RUSH: usize = 10;

/// Sends what it still holds when dropped.
pub(super) struct Feed<'r> {
    run: &'r Run,
    unsent: Option<(PartId, String)>,
    unsaved: BTreeSet<PartId>,
    next_send: Instant,
    next_save: Instant,
    /// How many pieces made the last send, and how many have come since.
    pieces: (usize, usize),
}

impl<'r> Feed<'r> {
    pub fn new(run: &'r Run) -> Self {
        let now = Instant::now();
        let unsaved = BTreeSet::new();
        Self {
            run,
            unsent: None,
            unsaved,
            next_send: now,
            next_save: now + SAVE_EVERY,
            pieces: (0, 0),
        }
    }

    pub fn push(&mut self, id: PartId, text: &str) {
        match &mut self.unsent {
            Some((held, unsent)) if *held == id => unsent.push_str(text),
            _ => {
                self.flush();
                self.unsent = Some((id, text.to_owned()));
            }
        }
        self.pieces.1 += 1;
    }

    /// When it will next send, if the stream is a fast one.
    pub fn rushing_until(&self) -> Option<Instant> {
        (self.pieces.0 >= RUSH).then_some(self.next_send)
    }

    /// Of a running call's output only the end is kept, so a flood sends no more than that a frame.
    pub fn push_output(&mut self, id: PartId, text: &str) {
        self.push(id, text);
        if let Some((_, unsent)) = &mut self.unsent {
            keep_end(unsent, LIVE_OUTPUT_BYTES);
        }
    }

    /// The part's final form is about to be stored, so nothing more is saved of it.
    pub fn close(&mut self, id: PartId) {
        self.flush();
        self.unsaved.remove(&id);
    }

    /// Resolves when [`Self::tick`] has work, which is never while nothing is held.
    pub async fn due(&self) {
        match (&self.unsent, self.unsaved.is_empty()) {
            (Some(_), _) => sleep_until(self.next_send).await,
            (None, false) => sleep_until(self.next_save).await,
            (None, true) => future::pending().await,
        }
    }

    pub fn tick(&mut self) -> Result<(), StoreError> {
        self.pieces = (self.pieces.1, 0);
        self.flush();
        if Instant::now() >= self.next_save {
            self.next_save = Instant::now() + SAVE_EVERY;
            while let Some(id) = self.unsaved.pop_first() {
                self.run.save_partial(id)?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) {
        if let Some((id, text)) = self.unsent.take() {
            self.run.grow(id, text);
            self.unsaved.insert(id);
            self.next_send = Instant::now() + SEND_EVERY;
        }
    }
}

impl Drop for Feed<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

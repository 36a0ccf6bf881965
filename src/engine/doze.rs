//! Lets the tokens of a fast stream gather, so that the engine wakes once for many.
//!
//! Every packet wakes a thread that waits for I/O, and a wake costs more than the token that it
//! brings. So a thread that has only such a stream to wait for sleeps a little first.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

const LONGEST_NAP: Duration = Duration::from_millis(33);
/// One request is seldom alone, as when its client types in a terminal.
const ALERT_FOR: Duration = Duration::from_millis(500);

thread_local! {
    static NAP_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
    static LAST_REQUEST: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Held while a stream is read. No nap that it has allowed comes after it.
pub(super) struct Doze;

impl Doze {
    /// Allows one nap, unless a client has just asked for something.
    pub fn allow_until(&self, until: Instant) {
        let is_alert = LAST_REQUEST.get().is_some_and(|at| until < at + ALERT_FOR);
        NAP_UNTIL.set((!is_alert).then_some(until));
    }
}

impl Drop for Doze {
    fn drop(&mut self) {
        NAP_UNTIL.take();
    }
}

pub(super) fn note_request() {
    LAST_REQUEST.set(Some(Instant::now()));
    NAP_UNTIL.take();
}

/// For when the thread has run out of work.
pub(super) fn nap() {
    if let Some(until) = NAP_UNTIL.take() {
        thread::sleep(until.saturating_duration_since(Instant::now()).min(LONGEST_NAP));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nap_is_taken_once_and_not_after_its_stream_or_a_request() {
        let (doze, now) = (Doze, Instant::now());
        doze.allow_until(now);
        assert_eq!(NAP_UNTIL.get(), Some(now));
        nap();
        assert_eq!(NAP_UNTIL.get(), None);

        doze.allow_until(now);
        drop(doze);
        assert_eq!(NAP_UNTIL.get(), None);

        let doze = Doze;
        doze.allow_until(now);
        note_request();
        assert_eq!(NAP_UNTIL.get(), None);
        doze.allow_until(now);
        assert_eq!(NAP_UNTIL.get(), None);
    }
}

//! Decides when to draw what no key has asked for.

use std::time::{Duration, Instant};

use crate::protocol::Event;

const FRAME: Duration = Duration::from_millis(16);
/// Longer than the pause between two pieces of a stream.
const LULL: Duration = Duration::from_millis(40);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Drawn at once, since the user may be waiting. It holds no later frame back.
    Reply,
    /// A timer, or colours that have been worked out. In a stream, it goes with the next piece.
    Chore,
    /// Whatever else the engine says.
    News,
}

#[derive(Default)]
pub struct Pace {
    /// When the next frame is to be drawn, and the last in order of its causes.
    next: Option<(Instant, Cause)>,
    last: Option<(Instant, Cause)>,
}

impl From<&Event> for Cause {
    fn from(event: &Event) -> Self {
        if matches!(event, Event::Reply { .. }) { Self::Reply } else { Self::News }
    }
}

impl Pace {
    pub fn want(&mut self, cause: Cause, now: Instant) {
        let earliest = match (cause, self.last) {
            (Cause::Reply, _) | (_, None) => now,
            (Cause::Chore, Some((at, Cause::News))) => at + LULL,
            (_, Some((at, _))) => at + FRAME,
        };
        let (due, other) = self.next.unwrap_or((earliest, cause));
        self.next = Some((due.min(earliest), other.max(cause)));
    }

    pub fn due(&self) -> Option<Instant> {
        self.next.map(|(due, _)| due)
    }

    /// Notes a frame, whatever it was drawn for.
    pub fn drawn(&mut self, now: Instant) {
        if let Some((_, cause @ (Cause::Chore | Cause::News))) = self.next.take() {
            self.last = Some((now, cause));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When frames are drawn for these causes. All times are in milliseconds.
    fn frames(causes: &[(u64, Cause)]) -> Vec<u64> {
        let (start, mut pace) = (Instant::now(), Pace::default());
        let mut is_drawn = |at: &u64| {
            let now = start + Duration::from_millis(*at);
            causes.iter().filter(|it| it.0 == *at).for_each(|it| pace.want(it.1, now));
            pace.due().filter(|due| *due <= now).inspect(|_| pace.drawn(now)).is_some()
        };
        (0..200).filter(&mut is_drawn).collect()
    }

    #[test]
    fn a_flood_is_drawn_once_a_frame() {
        for cause in [Cause::News, Cause::Chore] {
            let flood: Vec<_> = (0..40).map(|at| (at, cause)).collect();
            assert_eq!(frames(&flood), [0, 16, 32, 48]);
        }
    }

    #[test]
    fn colours_go_with_the_next_piece_of_a_stream_or_come_soon_after_its_last() {
        let stream = [(0, Cause::News), (2, Cause::Chore), (33, Cause::News), (35, Cause::Chore)];
        assert_eq!(frames(&stream), [0, 33, 73]);
    }

    #[test]
    fn a_reply_neither_waits_nor_makes_others_wait() {
        assert_eq!(frames(&[(0, Cause::Reply), (1, Cause::News), (2, Cause::Reply)]), [0, 1, 2]);
    }
}

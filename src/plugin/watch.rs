//! Decides when running Lua has to stop. Once it has, nothing in Lua can catch that.
//!
//! The budget is the thread's processor time, so neither a busy machine nor waiting for a child
//! process uses it up. A script that only waits is stopped by the interrupt key.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::keymap::Key;
use crate::protocol::{Event, Request, RequestId};
use crate::ui::Host;

const BUDGET: Duration = Duration::from_secs(1);
/// The first look comes this late so that an interrupt key typed ahead spares a quick command.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Watch {
    /// The processor time at which the budget is spent, and when next to look at it.
    limit: Cell<Option<(Duration, Instant)>>,
    stop: RefCell<Option<Stop>>,
    pub exit_status: Cell<u8>,
}

#[derive(Clone)]
pub enum Stop {
    Exit,
    /// What to tell the user.
    Runaway(String),
}

impl Watch {
    pub fn start_budget(&self) {
        self.limit.set(Some((processor_time() + BUDGET, Instant::now() + BETWEEN_LOOKS)));
    }

    /// Whether it is time for another look at the budget and the keyboard.
    pub fn is_due(&self) -> bool {
        let Some((limit, due)) = self.limit.get() else { return false };
        let now = Instant::now();
        if due <= now {
            self.limit.set(Some((limit, now + BETWEEN_LOOKS)));
        }
        due <= now
    }

    pub fn is_spent(&self) -> bool {
        self.limit.get().is_some_and(|(limit, _)| limit <= processor_time())
    }

    /// The first reason stands.
    pub fn stop(&self, stop: Stop) {
        self.stop.borrow_mut().get_or_insert(stop);
    }

    pub fn stopped(&self) -> Option<Stop> {
        self.stop.borrow().clone()
    }

    /// Ends a run, so that the next starts afresh. An exit is final.
    pub fn finish(&self) {
        self.limit.take();
        self.stop.borrow_mut().take_if(|stop| !matches!(stop, Stop::Exit));
    }
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// A host under which the keys that Lua runs stop when Lua has to.
pub struct Watched<'a>(pub &'a mut dyn Host, pub &'a Watch);

impl Host for Watched<'_> {
    fn copy(&mut self, register: char, text: &str) {
        self.0.copy(register, text);
    }

    fn paste(&mut self, register: char) -> Option<String> {
        self.0.paste(register)
    }

    fn pending_keys(&mut self) -> Vec<Key> {
        self.0.pending_keys()
    }

    fn exchange(&mut self, requests: Vec<(RequestId, Request)>) -> anyhow::Result<Option<Event>> {
        self.0.exchange(requests)
    }

    fn is_closing(&mut self) -> bool {
        self.1.stopped().is_some() || self.1.is_spent() || self.0.is_closing()
    }
}

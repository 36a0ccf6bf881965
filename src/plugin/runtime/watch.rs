//! Decides when running Lua has to stop. Once it has, nothing in Lua can catch that.
//!
//! The budget is the thread's processor time, so neither a busy machine nor waiting for a child
//! process uses it up. A script that only waits is stopped by the interrupt key.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// The first look comes this late so that an interrupt key typed ahead spares a quick command.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Watch {
    limit: Cell<Option<Limit>>,
    stop: RefCell<Option<Stop>>,
    pub exit_status: Cell<u8>,
}

#[derive(Clone, Copy)]
struct Limit {
    budget: Duration,
    /// The processor time at which it began to be spent.
    from: Duration,
    next_look: Instant,
}

#[derive(Clone)]
pub enum Stop {
    Exit,
    /// What to tell the user.
    Runaway(String),
}

/// Ends a budget when dropped, so that the next run starts afresh.
pub struct Budget<'w>(Option<&'w Watch>);

impl Watch {
    /// Code that already runs on a budget goes on with that one.
    pub fn start_budget(&self, budget: Duration) -> Budget<'_> {
        if self.limit.get().is_some() {
            return Budget(None);
        }
        let next_look = Instant::now() + BETWEEN_LOOKS;
        self.limit.set(Some(Limit { budget, from: processor_time(), next_look }));
        Budget(Some(self))
    }

    /// Whether it is time for another look at the budget and the keyboard.
    pub fn is_due(&self) -> bool {
        let Some(limit) = self.limit.get() else { return false };
        let now = Instant::now();
        if limit.next_look <= now {
            self.limit.set(Some(Limit { next_look: now + BETWEEN_LOOKS, ..limit }));
        }
        limit.next_look <= now
    }

    /// The budget, if all of it is used.
    pub fn spent(&self) -> Option<Duration> {
        let Limit { budget, from, .. } = self.limit.get()?;
        (from + budget <= processor_time()).then_some(budget)
    }

    /// The first reason stands.
    pub fn stop(&self, stop: Stop) {
        self.stop.borrow_mut().get_or_insert(stop);
    }

    pub fn stopped(&self) -> Option<Stop> {
        self.stop.borrow().clone()
    }

    /// After an exit, nothing runs but the cleanups that this lets through.
    pub(super) fn lift(&self) {
        self.stop.take();
    }
}

impl Drop for Budget<'_> {
    fn drop(&mut self) {
        if let Some(watch) = self.0 {
            watch.limit.take();
            watch.stop.borrow_mut().take_if(|stop| !matches!(stop, Stop::Exit));
        }
    }
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

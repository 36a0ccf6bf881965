//! The interface's one way to its engine, wherever that is.
//!
//! No call waits for the engine. Each request gets exactly one reply: when the connection breaks,
//! those that are owed come as failures, between an [`Event::Lost`] and an [`Event::Restored`].

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use crate::protocol::{Ending, Event, Failure, FailureCode, Frame, Request, RequestId};

/// With this many events unread, the engine is left to keep or drop the rest.
const MOST_UNREAD: usize = 256;
/// A connection that has lasted this long is opened again at once. Others wait, longer each time.
const STEADY: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// For the engine to exit, or to take the last requests.
const PARTING: Duration = Duration::from_secs(10);

/// A way to reach an engine, as often as it takes.
pub trait Transport: Send {
    /// Also gives what takes [`Frame`]s to the engine, on another thread.
    fn open(&mut self) -> anyhow::Result<Sink>;
    /// Waits for an event. The error says what ended the connection.
    fn next(&mut self) -> anyhow::Result<Event>;
}

/// Gives a refusal for each request that it knows has not got there.
pub type Sink = Box<dyn FnMut(Vec<Frame>) -> Vec<Event> + Send>;

pub struct Link {
    shared: Arc<Shared>,
    events: Receiver<Event>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    events: SyncSender<Event>,
    wake: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct State {
    unsent: Vec<Frame>,
    is_sending: bool,
    unanswered: BTreeSet<RequestId>,
    is_wanted: bool,
    is_open: bool,
    /// No further connection is wanted.
    is_parting: bool,
    is_over: bool,
}

impl Link {
    /// It connects with the first request. `wake` is called on another thread after each event, and
    /// must not block.
    pub fn new(
        transport: Box<dyn Transport>,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (sender, events) = mpsc::sync_channel(MOST_UNREAD);
        let (state, changed) = Default::default();
        let shared = Arc::new(Shared { state, changed, events: sender, wake: Box::new(wake) });
        let kept = Arc::clone(&shared);
        thread::Builder::new().name("link".into()).spawn(move || kept.keep_up(transport))?;
        Ok(Self { shared, events })
    }

    /// Connects ahead of the first request.
    pub fn open(&self) {
        self.shared.change(|state| state.is_wanted = true);
    }

    pub fn send(&self, id: RequestId, request: Request) {
        self.shared.change(|state| {
            state.is_wanted = true;
            state.unanswered.insert(id);
            state.unsent.push(Frame::Request { id, request: request.into() });
        });
    }

    /// Those that have come so far.
    pub fn events(&self) -> Vec<Event> {
        self.events.try_iter().take(MOST_UNREAD).collect()
    }

    pub fn next_within(&self, patience: Duration) -> Option<Event> {
        self.events.recv_timeout(patience).ok()
    }

    /// Returns once the engine has ended, or else, to leave it running, once it has every request.
    pub fn close(self, ending: Option<Ending>) {
        let Self { shared, events } = self;
        drop(events);
        shared.change(|state| {
            state.is_parting = true;
            state.unsent.extend(ending.map(Frame::End));
        });
        let is_sent = |state: &State| state.unsent.is_empty() && !state.is_sending;
        shared.wait(PARTING, |state| state.is_over || ending.is_none() && is_sent(state));
    }
}

impl Shared {
    fn keep_up(&self, mut transport: Box<dyn Transport>) {
        let is_early = |state: &mut State| !state.is_wanted && !state.is_parting;
        drop(self.changed.wait_while(self.state(), is_early));
        if !self.state().is_wanted {
            return self.change(|state| state.is_over = true);
        }
        let (mut pause, mut trouble) = (Duration::ZERO, None);
        loop {
            let began = Instant::now();
            let cause = match transport.open() {
                Ok(sink) => {
                    trouble.take().into_iter().for_each(|_| self.tell(Event::Restored));
                    self.converse(&mut *transport, sink)
                }
                Err(error) => error,
            };
            let cause = format!("{cause:#}");
            if trouble.replace(cause.clone()).is_none_or(|earlier| earlier != cause) {
                self.tell(Event::Lost { cause: cause.clone() });
            }
            let owed = self.change(|state| {
                state.unsent.clear();
                mem::take(&mut state.unanswered)
            });
            let failure = Failure::new(FailureCode::EngineLost, cause);
            owed.into_iter().for_each(|id| self.tell(Event::refusal(id, failure.clone())));

            if began.elapsed() > STEADY {
                pause = Duration::ZERO;
            }
            // A request cuts the pause short, though not so far that failures could chase each other.
            self.wait(pause.min(FIRST_PAUSE), |state| state.is_parting);
            self.wait(pause.saturating_sub(FIRST_PAUSE), |it| {
                it.is_parting || !it.unsent.is_empty()
            });
            if self.state().is_parting {
                return self.change(|state| state.is_over = true);
            }
            pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// Returns what ended the connection.
    fn converse(&self, transport: &mut dyn Transport, sink: Sink) -> anyhow::Error {
        self.change(|state| state.is_open = true);
        thread::scope(|scope| {
            scope.spawn(|| self.keep_sending(sink));
            loop {
                match transport.next() {
                    Ok(event) => self.deliver(event),
                    Err(cause) => {
                        self.change(|state| state.is_open = false);
                        return cause;
                    }
                }
            }
        })
    }

    fn keep_sending(&self, mut sink: Sink) {
        loop {
            let is_idle = |state: &mut State| state.is_open && state.unsent.is_empty();
            let waited = self.changed.wait_while(self.state(), is_idle);
            let mut state = waited.unwrap_or_else(PoisonError::into_inner);
            if !state.is_open {
                return;
            }
            state.is_sending = true;
            let frames = mem::take(&mut state.unsent);
            drop(state);

            sink(frames).into_iter().for_each(|refusal| self.deliver(refusal));
            self.change(|state| state.is_sending = false);
        }
    }

    fn deliver(&self, event: Event) {
        if event.answers().is_none_or(|id| self.state().unanswered.remove(&id)) {
            self.tell(event);
        }
    }

    fn tell(&self, event: Event) {
        if self.events.send(event).is_ok() {
            (self.wake)();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.changed.notify_all();
        result
    }

    fn wait(&self, patience: Duration, is_met: impl Fn(&State) -> bool) {
        drop(self.changed.wait_timeout_while(self.state(), patience, |state| !is_met(state)));
    }
}

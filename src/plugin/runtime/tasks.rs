//! Coroutines that wait for the host: for a timer, for I/O or for the user.
//!
//! An API function that cannot answer at once takes a [`Promise`], and the coroutine that called it
//! sleeps until a later [`Runtime::poll`] finds that kept. Nothing is ever resumed from within
//! another's code.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use mlua::{Function, IntoLuaMulti, Lua, MultiValue, Thread};
use serde_json::Value as Json;
use tokio::task::AbortHandle;

use super::worker::Worker;
use super::{Answer, Half, Owner, Reply, Runtime, Side, json};

const MAX_SLEEPERS: usize = 10_000;
/// How long one poll goes on waking tasks, so that keys are read in between.
const SLICE: Duration = Duration::from_millis(10);
/// A poll that holds up the interface for this long is followed by a pause as long, in which keys
/// are answered without a slow timer between each two.
const REST: Duration = Duration::from_millis(100);

type Ticket = u64;
type Values = Box<dyn FnOnce(&Lua) -> mlua::Result<MultiValue> + Send>;
type Outcome = RefCell<Option<anyhow::Result<MultiValue>>>;

pub(super) struct Tasks {
    sleepers: RefCell<BTreeMap<Ticket, Sleeper>>,
    alarms: RefCell<BTreeSet<(Instant, Ticket)>>,
    /// The tasks whose end somebody may still ask about.
    watched: RefCell<Vec<(Thread, Weak<Outcome>)>>,
    kept: Arc<Kept>,
    last: Cell<Ticket>,
    /// No task is woken before this.
    pub rest_until: Cell<Option<Instant>>,
    /// For whom the caller of the API function in hand runs, if it could sleep.
    waiter: Cell<Option<Owner>>,
}

struct Sleeper {
    /// Whose `api` it waits in.
    owner: Owner,
    /// For whom it runs. That is another if one plugin has called a function of another's.
    runner: Owner,
    thread: Thread,
    alarm: Option<Instant>,
    /// What it waits for, which ends with it.
    work: Option<AbortHandle>,
}

struct Kept {
    queue: Mutex<VecDeque<(Ticket, Values)>>,
    wake: Arc<dyn Fn() + Send + Sync>,
}

/// How far a function got before it first had to wait.
pub enum Progress {
    Done(anyhow::Result<MultiValue>),
    Waiting(Task),
}

/// A function that is still running. If this is dropped it goes on, and its error is a notice.
pub struct Task {
    thread: Thread,
    outcome: Rc<Outcome>,
}

/// The results of a call whose coroutine sleeps. Dropping it gives none.
pub struct Promise {
    ticket: Ticket,
    kept: Arc<Kept>,
    values: Option<Values>,
}

impl Promise {
    pub fn keep(self, values: impl IntoLuaMulti + Send + 'static) {
        self.keep_with(move |lua| values.into_lua_multi(lua));
    }

    pub fn keep_with(
        mut self,
        values: impl FnOnce(&Lua) -> mlua::Result<MultiValue> + Send + 'static,
    ) {
        self.values = Some(Box::new(values));
    }

    /// Gives the value, or else nil and a message.
    pub fn settle(self, result: anyhow::Result<Json>) {
        self.keep_with(move |lua| match result {
            Ok(value) => json::to_lua(lua, &value)?.into_lua_multi(lua),
            Err(error) => (mlua::Nil, format!("{error:#}")).into_lua_multi(lua),
        });
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        let values = self.values.take().unwrap_or_else(|| Box::new(|_| Ok(MultiValue::new())));
        self.kept.queue().push_back((self.ticket, values));
        (self.kept.wake)();
    }
}

impl Kept {
    fn queue(&self) -> MutexGuard<'_, VecDeque<(Ticket, Values)>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Task {
    /// How it ended, once it has.
    pub fn outcome(&self) -> Option<anyhow::Result<MultiValue>> {
        // Lua itself may have resumed it for the last time, and then has its results.
        let has_ended = self.thread.is_finished() || self.thread.is_error();
        self.outcome.take().or_else(|| has_ended.then(|| Ok(MultiValue::new())))
    }
}

impl Tasks {
    pub fn new(wake: Arc<dyn Fn() + Send + Sync>) -> Self {
        let (sleepers, alarms, watched, last, rest_until, waiter) = Default::default();
        let kept = Arc::new(Kept { queue: Mutex::default(), wake });
        Self { sleepers, alarms, watched, kept, last, rest_until, waiter }
    }

    pub fn allow_waiting(&self, waiter: Option<Owner>) {
        self.waiter.set(waiter);
    }

    pub fn deadline(&self) -> Option<Instant> {
        let kept = (!self.kept.queue().is_empty()).then(Instant::now);
        let due = kept.or_else(|| self.alarms.borrow().first().map(|(at, _)| *at))?;
        self.rest_until.get().max(Some(due))
    }

    /// Ends the waits that `unwanted` picks. Their coroutines never wake.
    pub fn cancel(&self, unwanted: impl Fn(Owner, &Thread) -> bool) {
        let mut sleepers = self.sleepers.borrow_mut();
        let is_unwanted =
            |it: &Sleeper| [it.owner, it.runner].iter().any(|by| unwanted(*by, &it.thread));
        for (ticket, gone) in sleepers.extract_if(.., |_, it| is_unwanted(it)) {
            if let Some(at) = gone.alarm {
                self.alarms.borrow_mut().remove(&(at, ticket));
            }
            gone.work.iter().for_each(AbortHandle::abort);
        }
    }

    /// Has the next poll resume a coroutine, if it still sleeps.
    pub fn wake(&self, thread: &Thread) {
        let sleepers = self.sleepers.borrow();
        let ticket =
            sleepers.iter().find(|(_, it)| it.thread == *thread).map(|(ticket, _)| *ticket);
        drop(ticket.map(|ticket| Promise { ticket, kept: Arc::clone(&self.kept), values: None }));
    }

    pub fn count(&self) -> usize {
        self.sleepers.borrow().len()
    }

    fn next_due(&self, now: Instant) -> Option<(Ticket, Option<Values>)> {
        let mut alarms = self.alarms.borrow_mut();
        match alarms.first() {
            Some((at, _)) if *at <= now => alarms.pop_first().map(|(_, ticket)| (ticket, None)),
            _ => self.kept.queue().pop_front().map(|(ticket, values)| (ticket, Some(values))),
        }
    }
}

impl Runtime {
    /// Runs a function as a coroutine, until it ends or waits.
    pub fn spawn(
        &self,
        side: &mut dyn Side,
        owner: Owner,
        function: &Function,
        args: impl IntoLuaMulti,
    ) -> Progress {
        let thread = match self.lua.create_thread(function.clone()) {
            Ok(thread) => thread,
            Err(error) => return Progress::Done(Err(error.into())),
        };
        match self.enter(side, owner, || thread.resume(args)) {
            Ok(_) if thread.is_resumable() => {
                let (outcome, mut watched) = (Rc::default(), self.tasks.watched.borrow_mut());
                watched.retain(|(_, outcome)| outcome.strong_count() > 0);
                watched.push((thread.clone(), Rc::downgrade(&outcome)));
                Progress::Waiting(Task { thread, outcome })
            }
            ended => Progress::Done(ended),
        }
    }

    /// Whether no task waits for anything.
    pub fn is_idle(&self) -> bool {
        self.tasks.count() == 0
    }

    /// Gives a task up, with whatever it waits for and the processes that it started.
    pub fn cancel(&self, task: &Task) {
        if task.thread.is_resumable() {
            self.tasks.cancel(|_, thread| *thread == task.thread);
            self.processes.kill_those_of(&task.thread);
        }
    }

    /// For an API function, as the last thing that may fail. It then answers [`Answer::Later`].
    pub fn promise(&self, owner: Owner) -> anyhow::Result<Promise> {
        let ticket = self.add_sleeper(owner, None)?;
        Ok(Promise { ticket, kept: Arc::clone(&self.tasks.kept), values: None })
    }

    /// Answers an API call with what `work` makes of its promise, on another thread.
    pub fn later<F: Future<Output = ()> + Send + 'static>(
        &self,
        owner: Owner,
        work: impl FnOnce(Promise) -> F,
    ) -> Reply {
        let (worker, promise) = (self.worker()?, self.promise(owner)?);
        let ticket = promise.ticket;
        let work = Some(worker.handle.spawn(work(promise)).abort_handle());
        self.tasks.sleepers.borrow_mut().entry(ticket).and_modify(|it| it.work = work);
        Ok(Answer::Later)
    }

    pub(super) fn worker(&self) -> anyhow::Result<&Worker> {
        if let Some(worker) = self.worker.get() {
            return Ok(worker);
        }
        let worker = Worker::start().context("cannot start a thread")?;
        Ok(self.worker.get_or_init(|| worker))
    }

    pub(super) fn sleep(&self, owner: Owner, time: Duration) -> Reply {
        let alarm = Instant::now().checked_add(time).context("that is too long")?;
        let ticket = self.add_sleeper(owner, Some(alarm))?;
        self.tasks.alarms.borrow_mut().insert((alarm, ticket));
        Ok(Answer::Later)
    }

    pub(super) fn resume_tasks(&self, side: &mut dyn Side) {
        let began = Instant::now();
        if self.tasks.rest_until.get().is_some_and(|until| began < until) {
            return;
        }
        while began.elapsed() < SLICE
            && let Some((ticket, values)) = self.tasks.next_due(began)
        {
            let sleeper = self.tasks.sleepers.borrow_mut().remove(&ticket);
            let Some(Sleeper { runner, thread, .. }) = sleeper else { continue };
            let values = || values.map_or_else(|| Ok(MultiValue::new()), |it| it(&self.lua));
            if thread.is_resumable() {
                self.resume(side, runner, &thread, values);
            }
        }
        if began.elapsed() >= REST && self.loader.half == Half::Tui && !self.is_script {
            self.tasks.rest_until.set(Some(Instant::now() + REST));
        }
    }

    /// Runs a coroutine on, and hands its end to whoever watches it.
    pub(super) fn resume(
        &self,
        side: &mut dyn Side,
        owner: Owner,
        thread: &Thread,
        values: impl FnOnce() -> mlua::Result<MultiValue>,
    ) {
        let result = self.enter(side, owner, || thread.resume(values()?));
        if result.is_ok() && thread.is_resumable() {
            return;
        }
        let watcher = self.tasks.watched.borrow_mut().extract_if(.., |it| it.0 == *thread).next();
        match (watcher.and_then(|(_, outcome)| outcome.upgrade()), result) {
            (Some(outcome), result) => drop(outcome.replace(Some(result))),
            (None, Err(error)) => self.complain(side, owner, &error),
            (None, Ok(_)) => {}
        }
    }

    pub(super) fn add_sleeper(
        &self,
        owner: Owner,
        alarm: Option<Instant>,
    ) -> anyhow::Result<Ticket> {
        let Tasks { sleepers, last, waiter, .. } = &self.tasks;
        let runner =
            waiter.get().context("this code has to answer at once and cannot wait; use `spawn`")?;
        if self.tasks.count() >= MAX_SLEEPERS {
            // No other plugin could wait for anything.
            if sleepers.borrow().values().filter(|it| it.owner == owner).count() > MAX_SLEEPERS / 2
            {
                self.loader.evict(owner, "too many tasks");
            }
            bail!("{MAX_SLEEPERS} tasks are waiting already");
        }
        last.set(last.get() + 1);
        let sleeper =
            Sleeper { owner, runner, thread: self.lua.current_thread(), alarm, work: None };
        sleepers.borrow_mut().insert(last.get(), sleeper);
        Ok(last.get())
    }
}

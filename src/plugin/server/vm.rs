//! The server VM's thread. Each job from the engine is a task here, which awaits the coroutines
//! that it starts; dropping the task gives them up.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};
use futures_util::future::LocalBoxFuture;
use mlua::{Function, IntoLuaMulti, MultiValue};
use tokio::sync::{Notify, mpsc};
use tokio::task::{self, LocalSet};
use tokio::time::{sleep_until, timeout};

use super::api::{self, Registry};
use super::{FILE, Shared};
use crate::config::{self, Diagnostic};
use crate::engine::Setup;
use crate::engine::extension::{Closing, Hook};
use crate::plugin::runtime::{Half, Owner, Progress, Recipe, Runtime, Task, diagnostic, scout};
use crate::protocol::{Level, PluginEvent, PluginInfo};

/// How long turns wait for a `server.lua`, and the engine's exit for the hooks of a turn's end.
const PATIENCE: Duration = Duration::from_secs(5);
/// Lua recurses on the C stack, and has only its own limit on how deep.
const STACK_BYTES: usize = 8 << 20;
const CHUNKS: &[&[u8]] = &[chunk!("runtime/server")];

pub type Job = Box<dyn FnOnce(Rc<Vm>) -> LocalBoxFuture<'static, ()> + Send>;

pub struct Vm {
    pub runtime: Runtime,
    pub registry: RefCell<Registry>,
    pub outlet: mpsc::Sender<PluginEvent>,
    offer: Arc<Shared>,
    /// What clients were last told.
    listed: RefCell<Vec<PluginInfo>>,
    phase: Cell<Phase>,
    /// The turns whose last hooks are still running.
    endings: Cell<usize>,
    /// Has the runtime polled.
    wake: Arc<Notify>,
    /// Fires after each poll.
    polled: Notify,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Running,
    Closing,
}

/// A function that Lua has registered.
#[derive(Clone)]
pub struct Callback {
    pub owner: Owner,
    pub function: Function,
}

/// If it cannot start, that is reported and every job is dropped.
pub fn start(
    setup: Setup,
    outlet: mpsc::Sender<PluginEvent>,
    offer: Arc<Shared>,
    jobs: mpsc::UnboundedReceiver<Job>,
) {
    let complain = |outlet: &_, error: anyhow::Error| {
        report(
            outlet,
            &Diagnostic::error("server plugins", None, format!("cannot start: {error:#}")),
        );
    };
    let own = outlet.clone();
    let run = move || {
        let tokio = tokio::runtime::Builder::new_current_thread().enable_time().build();
        match tokio.map_err(Into::into).and_then(|it| Ok((it, Vm::new(setup, own.clone(), offer)?)))
        {
            Ok((tokio, vm)) => LocalSet::new().block_on(&tokio, Rc::new(vm).serve(jobs)),
            Err(error) => complain(&own, error),
        }
    };
    let thread = thread::Builder::new().name("lua-server".into()).stack_size(STACK_BYTES);
    if let Err(error) = thread.spawn(run) {
        complain(&outlet, error.into());
    }
}

pub fn report(outlet: &mpsc::Sender<PluginEvent>, problem: &Diagnostic) {
    tracing::warn!(%problem, "a server plugin is not running");
    let _ =
        outlet.try_send(PluginEvent::Problem { level: problem.level, text: problem.to_string() });
}

impl Vm {
    fn new(
        setup: Setup,
        outlet: mpsc::Sender<PluginEvent>,
        offer: Arc<Shared>,
    ) -> anyhow::Result<Self> {
        let wake = Arc::new(Notify::new());
        let waker = Arc::clone(&wake);
        let runtime = Runtime::new(Recipe {
            half: Half::Server,
            setup,
            names: api::public_names(),
            chunks: CHUNKS,
            is_script: false,
            wake: Arc::new(move || waker.notify_one()),
        })?;
        let (registry, listed, endings, polled) = Default::default();
        let phase = Cell::new(Phase::Starting);
        Ok(Self { runtime, registry, outlet, offer, listed, phase, endings, wake, polled })
    }

    async fn serve(self: Rc<Self>, mut jobs: mpsc::UnboundedReceiver<Job>) {
        let Setup { config, paths, .. } = &self.runtime.setup;
        self.runtime.list_found(&mut &*self, scout(config.plugins.wanted(), paths, None));
        task::spawn_local(Rc::clone(&self).run_own_files());
        loop {
            self.runtime.poll(&mut &*self);
            self.publish();
            self.polled.notify_waiters();
            task::yield_now().await;
            let deadline = self.runtime.deadline();
            tokio::select! {
                job = jobs.recv() => match job {
                    Some(job) => drop(task::spawn_local(job(Rc::clone(&self)))),
                    None => return,
                },
                () = self.wake.notified() => {}
                () = sleep_until(deadline.unwrap_or_else(Instant::now).into()), if deadline.is_some() => {}
            }
        }
    }

    /// After the plugins, so that the user has the last word. What a file has registered before an
    /// error stays, since it may be a guard.
    async fn run_own_files(self: Rc<Self>) {
        self.until(|| !self.runtime.is_loading()).await;
        let mut problems = Vec::new();
        let files = self.runtime.setup.layers.files(FILE, &mut problems);
        problems.iter().for_each(|problem| report(&self.outlet, problem));
        for (owner, file) in files.into_iter().filter(|_| self.phase.get() == Phase::Starting) {
            let owner = if owner == config::Owner::User { Owner::User } else { Owner::Project };
            let vm = Rc::clone(&self);
            let running = task::spawn_local(async move {
                let run = async || {
                    vm.call(&Callback { owner, function: vm.runtime.compile(&file)? }, ()).await
                };
                if let Err(error) = run().await {
                    report(&vm.outlet, &diagnostic(&file.name, &format!("{error:#}")));
                }
            });
            let _ = timeout(PATIENCE, running).await;
        }
        if self.phase.get() == Phase::Starting {
            self.phase.set(Phase::Running);
        }
        self.wake.notify_one();
    }

    /// Runs a function to its end, however often it waits.
    pub async fn call(
        &self,
        &Callback { owner, ref function }: &Callback,
        args: impl IntoLuaMulti,
    ) -> anyhow::Result<MultiValue> {
        let is_gone = || matches!(owner, Owner::Plugin(_)) && self.runtime.name_of(owner).is_none();
        ensure!(!is_gone(), "it has been unloaded");
        // It may set a timer.
        self.wake.notify_one();
        let task = match self.runtime.spawn(&mut &*self, owner, function, args) {
            Progress::Done(result) => return result,
            Progress::Waiting(task) => Awaited(self, task),
        };
        loop {
            self.polled.notified().await;
            match task.1.outcome() {
                Some(outcome) => return outcome,
                None if is_gone() => bail!("it has been unloaded"),
                None => {}
            }
        }
    }

    /// Tells the user of an error with its traceback, and gives a line that a model can be told.
    pub fn blame(&self, who: &str, error: &anyhow::Error) -> String {
        let text = format!("{who}: {error:#}");
        let brief = text.split("\nstack traceback:").next().unwrap_or_default().to_owned();
        self.notice(Level::Error, text);
        brief
    }

    /// What messages call an owner.
    pub fn who(&self, owner: Owner) -> String {
        self.runtime.name_of(owner).map_or_else(|| FILE.to_owned(), |id| format!("plugin {id}"))
    }

    pub fn notice(&self, level: Level, text: String) {
        if level == Level::Error {
            tracing::warn!(text, "a server plugin failed");
        }
        let _ = self.outlet.try_send(PluginEvent::Notice { level, text });
    }

    /// Waits until no plugin is starting or stopping.
    pub async fn settle(&self) {
        self.until(|| self.is_settled()).await;
    }

    pub async fn end_turn(&self, turn: Closing) {
        self.endings.set(self.endings.get() + 1);
        self.settle().await;
        self.announce(Hook::TurnEnd, turn).await;
        self.endings.set(self.endings.get() - 1);
        self.wake.notify_one();
    }

    pub async fn close(&self) {
        if timeout(PATIENCE, self.until(|| self.endings.get() == 0)).await.is_err() {
            self.blame("server plugins", &anyhow!("a `turn.end` hook was still running at exit"));
        }
        self.phase.set(Phase::Closing);
        self.runtime.unload_all();
        self.settle().await;
    }

    /// Lets the engine and the clients know what there is now.
    pub fn publish(&self) {
        let (registry, mut offer) = (self.registry.borrow(), self.offer.lock());
        offer.hooks = self.is_settled().then(|| registry.kinds_of_hook());
        if self.is_settled() {
            offer.tools = Some(registry.definitions());
        }
        if self.is_settled() && self.phase.get() == Phase::Running {
            let plugins = self.plugins();
            if self.listed.replace(plugins.clone()) != plugins {
                let _ = self.outlet.try_send(PluginEvent::Listed(plugins));
            }
        }
    }

    fn is_settled(&self) -> bool {
        self.phase.get() != Phase::Starting && !self.runtime.is_loading()
    }

    async fn until(&self, is_met: impl Fn() -> bool) {
        if !is_met() {
            self.wake.notify_one();
        }
        while !is_met() {
            self.polled.notified().await;
        }
    }
}

/// A coroutine that ends, with the processes that it started, if nobody waits for it any more.
struct Awaited<'v>(&'v Vm, Task);

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.0.runtime.cancel(&self.1);
    }
}

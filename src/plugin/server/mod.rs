//! The server VM: `server.lua`, and the halves of plugins that run with the engine.
//!
//! It has a thread of its own, so no Lua holds up the engine, and neither exists unless there is
//! Lua for it to run. This file is the engine's end of the line to that thread.

mod api;
mod hooks;
mod prompt;
mod requests;
mod tools;
mod vm;

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use tokio::sync::{mpsc, oneshot};

use self::tools::Definition;
use self::vm::{Job, Vm};
use crate::engine::Setup;
use crate::engine::extension::{
    Amendment, Closing, Draft, Extension, Hook, Hooked, Invocation, Opening, Origin, Petition,
    Returned, Rewrite,
};
use crate::package;
use crate::permission::Verdict;
use crate::protocol::{Failure, PluginEvent, PluginRequest, Reply};
use crate::tool::Foreign;

const FILE: &str = "server.lua";
/// Enough for the last hooks and then the cleanups. Lua that cannot be stopped is left behind.
const CLOSING_TIME: Duration = Duration::from_secs(12);

/// For [`Setup::extender`].
pub fn extend(setup: &Setup, outlet: mpsc::Sender<PluginEvent>) -> Box<dyn Extension> {
    let server =
        Server { setup: setup.clone(), outlet, line: OnceCell::new(), orders: Rc::default() };
    server.start_if_wanted();
    Box::new(server)
}

struct Server {
    setup: Setup,
    outlet: mpsc::Sender<PluginEvent>,
    line: OnceCell<Line>,
    /// Each request that may start or stop a plugin holds a clone until it is answered.
    orders: Rc<()>,
}

#[derive(Clone)]
struct Line {
    jobs: mpsc::UnboundedSender<Job>,
    offer: Arc<Shared>,
}

#[derive(Default)]
struct Shared(Mutex<Offer>);

/// What the VM has registered, so that the engine need not ask.
#[derive(Default)]
struct Offer {
    /// As they were when no plugin was last starting or stopping.
    tools: Option<Vec<Arc<Definition>>>,
    /// `None` while that is changing. Every hook is then called, and waits until it has.
    hooks: Option<Vec<Hook>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the server plugins have stopped")]
struct Gone;

impl Server {
    fn start_if_wanted(&self) {
        if self.line.get().is_some() {
            return;
        }
        let Setup { config, layers, paths, .. } = &self.setup;
        let mut problems = Vec::new();
        let mut is_wanted = !layers.files(FILE, &mut problems).is_empty();
        for resolved in package::resolve(config.plugins.wanted(), paths) {
            match resolved {
                Ok(package) => is_wanted = is_wanted || package.may_have_server_half(),
                Err(problem) => problems.push(problem),
            }
        }
        match is_wanted {
            true => drop(self.start()),
            false => problems.into_iter().for_each(|problem| vm::report(&self.outlet, &problem)),
        }
    }

    fn start(&self) -> &Line {
        self.line.get_or_init(|| {
            let ((jobs, inbox), offer) = (mpsc::unbounded_channel(), Arc::<Shared>::default());
            vm::start(self.setup.clone(), self.outlet.clone(), Arc::clone(&offer), inbox);
            Line { jobs, offer }
        })
    }

    /// Does `work` once no plugin is starting or stopping, so that none misses it by a reload.
    async fn settled<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Vm) -> T + Send + 'static,
    ) -> Result<T, Gone> {
        self.line.get().ok_or(Gone)?.settled(work).await
    }

    fn hooked<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Vm) -> Result<T, String> + Send + 'static,
    ) -> Hooked<'_, T> {
        self.settled(work).map(|ended| ended.unwrap_or_else(|it| Err(it.to_string()))).boxed_local()
    }
}

fn refusal(error: anyhow::Error) -> Failure {
    Failure::invalid(format!("{error:#}"))
}

impl Extension for Server {
    fn tools(&self, origin: &Origin) -> Option<Vec<Foreign>> {
        let Some(line) = self.line.get() else { return Some(Vec::new()) };
        let offer = line.offer.lock();
        Some(offer.tools.as_ref()?.iter().map(|tool| tool.offered(line, origin)).collect())
    }

    fn ready(&self) -> LocalBoxFuture<'_, ()> {
        // Asking would make every turn wait for a plugin that is blocked in C.
        let is_settled = self.line.get().is_some_and(|line| line.offer.lock().hooks.is_some());
        match is_settled && Rc::strong_count(&self.orders) == 1 {
            true => Box::pin(async {}),
            false => self.settled(async |_| ()).map(drop).boxed_local(),
        }
    }

    fn listens(&self, hook: Hook) -> bool {
        let has =
            |line: &Line| line.offer.lock().hooks.as_ref().is_none_or(|it| it.contains(&hook));
        self.line.get().is_some_and(has)
    }

    fn before_tool(&self, call: Invocation) -> Hooked<'_, Option<Rewrite>> {
        self.hooked(async |vm| vm.before_tool(call).await)
    }

    fn after_tool(&self, call: Invocation, result: Returned) -> Hooked<'_, Returned> {
        self.hooked(async |vm| vm.after_tool(call, result).await)
    }

    fn permission(&self, request: Petition) -> Hooked<'_, Option<Verdict>> {
        self.hooked(async |vm| vm.permission(request).await)
    }

    fn turn_started(&self, turn: Opening) -> LocalBoxFuture<'_, ()> {
        self.settled(async |vm| vm.announce(Hook::TurnStart, turn).await).map(drop).boxed_local()
    }

    fn turn_ended(&self, turn: Closing) {
        let job = |vm: Rc<Vm>| async move { vm.end_turn(turn).await }.boxed_local();
        let _ = self.line.get().map(|line| line.jobs.send(Box::new(job)));
    }

    fn prompt(&self, draft: Draft) -> LocalBoxFuture<'_, Vec<Amendment>> {
        self.settled(async |vm| vm.prompt(draft).await).map(Result::unwrap_or_default).boxed_local()
    }

    fn answer(&self, request: PluginRequest) -> LocalBoxFuture<'_, Result<Reply, Failure>> {
        let is_order = !matches!(request, PluginRequest::List | PluginRequest::Message(_));
        let order = is_order.then(|| Rc::clone(&self.orders));
        Box::pin(async move {
            let _order = order;
            match &request {
                PluginRequest::Add { spec, folder, of_project } => {
                    let added = requests::resolve(&self.setup, spec, folder, *of_project);
                    if added.map_err(refusal)?.may_have_server_half() {
                        self.start();
                    }
                }
                PluginRequest::Reload { .. } => self.start_if_wanted(),
                _ => {}
            }
            match (self.line.get(), request) {
                (None, PluginRequest::Message(it)) => Err(Failure::invalid(requests::unheard(&it))),
                (None, _) => Ok(Reply::Plugins(Vec::new())),
                (Some(line), request) => {
                    let answered = line.settled(async |vm| vm.answer(request).await).await;
                    answered.map_err(Failure::invalid)?.map_err(refusal)
                }
            }
        })
    }

    fn close(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            if let Some(line) = self.line.get() {
                let closing = line.ask(async |vm| vm.close().await);
                let _ = tokio::time::timeout(CLOSING_TIME, closing).await;
            }
        })
    }
}

impl Line {
    /// Has the VM's thread do `work`, for as long as the answer is awaited.
    fn ask<T: Send + 'static, W: AsyncFnOnce(&Vm) -> T + Send + 'static>(
        &self,
        work: W,
    ) -> impl Future<Output = Result<T, Gone>> + Send + use<T, W> {
        let (mut reply, answer) = oneshot::channel();
        let job = |vm: Rc<Vm>| -> LocalBoxFuture<'static, ()> {
            Box::pin(async move {
                let done = tokio::select! {
                    biased;
                    () = reply.closed() => return,
                    done = work(&vm) => done,
                };
                vm.publish();
                let _ = reply.send(done);
            })
        };
        let _ = self.jobs.send(Box::new(job));
        answer.map(|answer| answer.map_err(|_| Gone))
    }

    fn settled<T: Send + 'static, W: AsyncFnOnce(&Vm) -> T + Send + 'static>(
        &self,
        work: W,
    ) -> BoxFuture<'static, Result<T, Gone>> {
        Box::pin(self.ask(async |vm| {
            vm.settle().await;
            work(vm).await
        }))
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Offer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

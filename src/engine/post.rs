//! Whom an engine works for, and what follows from that: which work it takes on, and when it exits.

use std::cell::Cell;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, io, process};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task;

use super::clients::Letter;
use super::run::Halt;
use super::{ClientId, Core, Setup, door};
use crate::protocol::{
    Ending, EngineInfo, EngineKind, Failure, FailureCode, Request, RunningTurn, SessionRequest,
    Status, VERSION,
};
use crate::tool::Jobs;

pub(super) struct Post {
    kind: Cell<EngineKind>,
    /// The directory whose config, rules and trust it has loaded.
    directory: PathBuf,
}

impl Post {
    pub fn new(kind: EngineKind, directory: &Path) -> Self {
        Self { kind: kind.into(), directory: directory.to_owned() }
    }

    pub fn of_command() -> Self {
        Self::new(EngineKind::Command, &env::current_dir().unwrap_or_default())
    }

    pub fn is_detached(&self) -> bool {
        self.kind.get() == EngineKind::Detached
    }

    pub fn is_command(&self) -> bool {
        self.kind.get() == EngineKind::Command
    }
}

impl From<Ending> for Halt {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Stop => Self::Stop,
            Ending::Suspend => Self::Suspend,
        }
    }
}

/// Is the engine of the interface at the other end of `parent`, on this thread. It returns when it
/// is told to, or once the interface has gone and nothing is left running.
pub fn serve_interface(setup: Setup, directory: &Path, parent: UnixStream) -> io::Result<()> {
    let post = Post::new(EngineKind::Interface, directory);
    let (letters, inbox) = mpsc::unbounded_channel();
    super::block_on(super::runtime()?, async move {
        let core = Core::new(setup, post, letters);
        let served = Rc::clone(&core);
        task::spawn_local(async move {
            door::serve_parent(&served, parent).await;
            served.post.kind.set(EngineKind::Detached);
            served.mail(Letter::Retire);
        });
        core.serve(inbox).await;
    });
    Ok(())
}

/// An engine with a process of its own leaves its turns resumable when that is told to end.
pub(super) fn heed_signals(core: &Rc<Core>) {
    let kinds: &[_] = match core.post.kind.get() {
        EngineKind::Command => &[],
        // A hang-up is left as it was, for the sake of `nohup`.
        EngineKind::Server => &[SignalKind::terminate(), SignalKind::interrupt()],
        _ => &[SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()],
    };
    for mut signals in kinds.iter().copied().flat_map(signal) {
        let core = Rc::clone(core);
        task::spawn_local(async move {
            signals.recv().await;
            core.mail(Letter::End(Halt::Suspend));
        });
    }
}

/// Whether nothing is running. If something is, the question comes up again when that has ended.
pub(super) fn can_retire(core: &Rc<Core>) -> bool {
    let run = core.runs.borrow().values().next().map(|run| run.ended.clone());
    let run = run.or_else(|| core.terminals.running().pop());
    let jobs = core.jobs.borrow().values().find(|jobs| running(jobs) > 0).map(Jobs::endings);
    if run.is_none() && jobs.is_none() {
        return true;
    }
    let core = Rc::clone(core);
    task::spawn_local(async move {
        match (run, jobs) {
            (Some(ended), _) => ended.cancelled().await,
            (_, Some(mut endings)) => drop(endings.changed().await),
            (None, None) => {}
        }
        core.mail(Letter::Retire);
    });
    false
}

fn running(jobs: &Jobs) -> usize {
    jobs.list().iter().filter(|job| job.running).count()
}

/// Refuses to start work that this engine would not see through, or would judge by the rules of
/// another project.
pub(super) fn vet(core: &Core, client: ClientId, request: &Request) -> Result<(), Failure> {
    use SessionRequest as Ask;
    let Request::Session(
        Ask::Send { session, .. }
        | Ask::RunQueue { session, .. }
        | Ask::Deliver { session, .. }
        | Ask::AskAside { session, .. }
        | Ask::Shell { session, .. }
        | Ask::Resume { session, .. }
        | Ask::Compact { session, .. },
    ) = request
    else {
        return Ok(());
    };
    if core.post.is_command() {
        let message = "a command such as `vireo run` has this session; wait for it or interrupt it";
        let busy = || Err(Failure::new(FailureCode::SessionBusy, message));
        return if core.peers.has(client) { busy() } else { Ok(()) };
    }
    let origin = |directory: &Path| core.setup.paths.origin_of(directory);
    // A session that is gone is reported by the request itself.
    match core.store()?.head(session).map(|head| head.info.directory) {
        Ok(directory) if origin(&directory) != origin(&core.post.directory) => {
            let place = directory.display();
            let message = format!("that session is in {place}; run `vireo --session {session}`");
            Err(Failure::new(FailureCode::OtherProject, message))
        }
        Ok(directory) if !directory.is_dir() => Err(Failure::invalid(format!(
            "the session's directory {} is gone",
            directory.display()
        ))),
        _ => Ok(()),
    }
}

pub(super) fn describe(core: &Core) -> EngineInfo {
    let runs = core.runs.borrow();
    // One that is idle is there for an undo.
    let working = runs.values().filter(|run| run.parent.is_none() && run.status() != Status::Idle);
    let turns = working.map(|run| RunningTurn {
        session: run.session.clone(),
        title: run.store.head(&run.session).map(|head| head.info.title).unwrap_or_default(),
        status: run.status(),
    });
    let mut turns: Vec<_> = turns.collect();
    turns.sort_by(|one, other| one.session.cmp(&other.session));
    EngineInfo {
        pid: process::id(),
        version: VERSION.to_owned(),
        kind: core.post.kind.get(),
        directory: core.post.directory.clone(),
        home: env::home_dir(),
        model: core.setup.config.model.clone(),
        permission_mode: core.setup.config.permission_mode,
        turns,
        jobs: core.jobs.borrow().values().map(running).sum(),
        terminals: core.terminals.running().len(),
    }
}

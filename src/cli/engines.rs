//! Engines as processes: `vireo ps`, `vireo stop`, and the `vireo engine` that an interface starts.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::{Place, output};
use crate::client::{ChildEngine, Socket};
use crate::config::Sockets;
use crate::engine;
use crate::protocol::{
    Ending, EngineInfo, EngineRequest, RunningTurn, SessionId, SessionRequest, Status,
};
use crate::text::figures::counted;

/// For each answer. A turn's commands get a few seconds to end.
const PATIENCE: Duration = Duration::from_secs(10);

/// What [`serve_interface`] is the other end of.
pub fn child(here: &Place) -> ChildEngine {
    let flags = [("--clean", here.clean), ("--pure", here.pure)];
    let flags = flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.into());
    let command = [OsString::from("engine"), here.directory.clone().into()];
    ChildEngine::new(command.into_iter().chain(flags).collect())
}

/// Serves the interface whose socket is stdin.
pub fn serve_interface(here: &Place) -> anyhow::Result<()> {
    ensure!(!io::stdin().is_terminal(), "the interface starts this by itself; run `vireo`");
    // Out of the terminal's session, so that its hang-up and its signals stay with the interface.
    let _ = rustix::process::setsid();
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "the engine panicked")));
    let parent = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // Or else any child that inherits stdin would hold the connection open.
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    engine::serve_interface(here.load().0, &here.directory, parent)
        .inspect_err(|error| tracing::error!(%error, "the engine could not start"))?;
    Ok(())
}

struct Found {
    pid: u32,
    /// `None` if it does not answer.
    socket: Option<Socket>,
    info: anyhow::Result<EngineInfo>,
}

fn find(here: &Place) -> Vec<Found> {
    let found =
        Sockets::of(&here.paths).connect_all(None).into_iter().filter_map(|(name, stream)| {
            let pid = name.split('-').next()?.parse().ok()?;
            let mut socket = match Socket::greet(stream, Some(PATIENCE)) {
                Ok(socket) => socket,
                Err(error) if is_timeout(&error) => {
                    let info = Err(anyhow::anyhow!("the engine with pid {pid} does not answer"));
                    return Some(Found { pid, socket: None, info });
                }
                Err(_) => return None,
            };
            let info = match socket.greeting.check() {
                Ok(()) => {
                    Ok(*Box::<EngineInfo>::try_from(socket.call(EngineRequest::Describe).ok()?)
                        .ok()?)
                }
                Err(mismatch) => Err(mismatch.into()),
            };
            Some(Found { pid, socket: Some(socket), info })
        });
    found.collect()
}

fn is_timeout(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::WouldBlock)
}

pub fn list(here: &Place, json: bool) -> anyhow::Result<()> {
    let found = find(here);
    if found.is_empty() && !json {
        output::progress("No engine is running.");
        return Ok(());
    }
    let warn = |error: &anyhow::Error| output::progress(format!("vireo: {error:#}"));
    let engines: Vec<_> =
        found.into_iter().filter_map(|it| it.info.inspect_err(warn).ok()).collect();
    if json {
        return Ok(output::json(&engines)?);
    }
    let mut rows = vec![["pid", "engine", "directory", "session", "state", ""].map(String::from)];
    for EngineInfo { pid, kind, directory, turns, jobs, terminals, .. } in engines {
        let mut work: Vec<_> = turns.into_iter().map(describe).collect();
        let others = [(jobs, "job"), (terminals, "terminal")].into_iter().filter(|it| it.0 > 0);
        let mut states: Vec<_> = others.map(|(count, what)| counted(count, what)).collect();
        states.extend((work.is_empty() && states.is_empty()).then(|| "idle".to_owned()));
        work.extend(states.into_iter().map(|state| [String::new(), state, String::new()]));
        let place = directory.display();
        rows.extend(work.into_iter().map(|[session, state, title]| {
            [pid.to_string(), kind.to_string(), place.to_string(), session, state, title]
        }));
    }
    Ok(output::table(&rows)?)
}

fn describe(RunningTurn { session, title, status }: RunningTurn) -> [String; 3] {
    let state = match status {
        Status::Waiting => "waiting for you",
        Status::Limited { .. } => "limited",
        Status::Retrying { .. } => "retrying",
        Status::Compacting => "compacting",
        Status::Working | Status::Idle => "working",
    };
    [session.0, state.to_owned(), title]
}

/// Each target is an engine's pid or a session's id. With none, every engine is ended.
pub fn stop(here: &Place, targets: &[String]) -> anyhow::Result<()> {
    let found = find(here);
    let is_known = |target: &&String| {
        found
            .iter()
            .any(|it| it.pid.to_string() == **target || it.sessions().any(|id| id.0 == **target))
    };
    if let Some(unknown) = targets.iter().find(|target| !is_known(target)) {
        bail!("`{unknown}` is no engine's pid and no running session; `vireo ps` lists them");
    }
    if found.is_empty() {
        output::progress("No engine is running.");
    }
    for mut engine in found {
        let is_whole = targets.is_empty() || targets.contains(&engine.pid.to_string());
        let sessions = engine.sessions().filter(|id| is_whole || targets.contains(&id.0));
        for session in sessions.cloned().collect::<Vec<_>>() {
            if let Some(socket) = &mut engine.socket {
                let stopped = socket.call(SessionRequest::Interrupt { session: session.clone() });
                // A command's engine exits as soon as its turn has ended.
                stopped
                    .map(drop)
                    .or_else(|error| if is_timeout(&error) { Err(error) } else { Ok(()) })?;
                output::line(format!("Stopped the turn of session {session}."))?;
            }
        }
        if is_whole {
            let pid = engine.pid;
            engine.end().with_context(|| format!("cannot end the engine with pid {pid}"))?;
            output::line(format!("Ended the engine with pid {pid}."))?;
        }
    }
    Ok(())
}

impl Found {
    fn sessions(&self) -> impl Iterator<Item = &SessionId> {
        self.info.iter().flat_map(|info| &info.turns).map(|turn| &turn.session)
    }

    fn end(self) -> anyhow::Result<()> {
        match self.socket {
            Some(socket) if self.info.is_ok() => socket.end(Ending::Stop),
            // Every version understands a signal.
            Some(socket) => {
                let pid = i32::try_from(socket.greeting.pid).ok().and_then(Pid::from_raw);
                Ok(kill_process(pid.context("it gave no pid")?, Signal::TERM)?)
            }
            None => bail!("it does not answer; is it suspended?"),
        }
    }
}

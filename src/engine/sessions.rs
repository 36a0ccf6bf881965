//! Answers the requests about sessions.

use std::fs;
use std::rc::Rc;

use super::run::Run;
use super::{Core, export, turn};
use crate::protocol::{
    Change, Failure, FailureCode, Input, Reply, Seq, SessionId, SessionRequest, Snapshot,
};

/// Messages in a snapshot.
const PAGE: usize = 50;
const LARGEST_PAGE: usize = 2000;

pub(super) async fn handle(core: &Rc<Core>, request: SessionRequest) -> Result<Reply, Failure> {
    let store = core.store()?;
    match request {
        SessionRequest::Create { session, directory } => {
            // The id names the session's output folder.
            if session.0.is_empty() || !session.0.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                let message = "a session id is made of letters and digits";
                return Err(Failure::new(FailureCode::InvalidRequest, message));
            }
            let info = store.create(&session, &directory)?;
            core.attached.borrow_mut().insert(session, Seq(1));
            return Ok(Reply::Session(info));
        }
        SessionRequest::List { directory, limit } => {
            return Ok(Reply::Sessions(store.list(&directory, limit)?));
        }
        SessionRequest::Attach { session } => {
            return Ok(Reply::Snapshot(attach(core, session)?.into()));
        }
        SessionRequest::Page { session, at, limit } => {
            return Ok(Reply::Page(store.page(&session, at, limit.min(LARGEST_PAGE))?));
        }
        SessionRequest::Export { session } => {
            let snapshot = store.snapshot(&session, None)?;
            return Ok(Reply::Snapshot(
                export::redact(snapshot, &core.providers.secrets())?.into(),
            ));
        }
        SessionRequest::Detach { session } => {
            core.attached.borrow_mut().remove(&session);
        }
        SessionRequest::Send { session, input } => send(core, &session, input)?,
        SessionRequest::RunQueue { session, mode } => {
            if core.run(&session).is_none() {
                let run = Run::claim(core, &session)?;
                run.mode.set(mode);
                if let Some(turn) = turn::begin_queued(&run)? {
                    turn::drive(run, turn);
                }
            }
        }
        SessionRequest::Unqueue { session, input } => {
            let run =
                core.run(&session).map_or_else(|| Run::claim(core, &session).map(Rc::new), Ok)?;
            if !store.queue(&session)?.iter().any(|(id, _)| *id == input) {
                let message = "that message has already left the queue";
                return Err(Failure::new(FailureCode::InvalidRequest, message));
            }
            run.record(Change::InputRemoved { input })?;
        }
        SessionRequest::Interrupt { session } => {
            // Waiting here means that a message sent right after starts a turn and is not queued.
            if let Some(run) = core.run(&session) {
                run.interrupt();
                let ended = run.ended.clone();
                drop(run);
                ended.cancelled().await;
            }
        }
        SessionRequest::Delete { session } => {
            if core.run(&session).is_some() {
                let message = "the session is working; interrupt it first";
                return Err(Failure::new(FailureCode::SessionBusy, message));
            }
            store.delete(store.claim(&session)?)?;
            core.attached.borrow_mut().remove(&session);
            let _ = fs::remove_dir_all(core.outputs().join(&session.0));
        }
    }
    Ok(Reply::Done)
}

fn attach(core: &Rc<Core>, session: SessionId) -> Result<Snapshot, Failure> {
    let store = core.store()?;
    let run = core.run(&session);
    // An open turn that nobody runs is a crashed one, which claiming settles.
    if run.is_none()
        && store.head(&session)?.open_turn.is_some()
        && let Err(failure) = Run::claim(core, &session)
        && failure.code != FailureCode::SessionBusy
    {
        return Err(failure);
    }
    let mut snapshot = store.snapshot(&session, Some(PAGE))?;
    if let Some(run) = run {
        // The store has streamed text only up to its last save.
        let history = run.history();
        snapshot.page.messages = history[history.len().saturating_sub(PAGE)..].to_vec();
        snapshot.status = run.status();
        snapshot.approvals = run.desk.waiting();
        if let Some(settings) = &mut snapshot.settings {
            settings.permission_mode = run.mode.get();
        }
    }
    core.attached.borrow_mut().insert(session, snapshot.seq);
    Ok(snapshot)
}

fn send(core: &Rc<Core>, session: &SessionId, input: Input) -> Result<(), Failure> {
    // What cannot work is refused before it is stored, so the client still has it to correct.
    turn::Means::new(core, &input.settings)?;
    match core.run(session) {
        Some(run) => {
            run.record(Change::InputQueued { input })?;
        }
        None => {
            let run = Run::claim(core, session)?;
            run.mode.set(input.settings.permission_mode);
            let turn = turn::begin(&run, input, None)?;
            turn::drive(run, turn);
        }
    }
    Ok(())
}

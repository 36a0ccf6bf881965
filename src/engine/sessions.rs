//! Answers the requests about sessions.

use std::fs;
use std::rc::Rc;

use super::run::{Halt, Run};
use super::work::{self, Work};
use super::{
    ClientId, Core, approvals, backend, branches, export, input, means, queue, recovery, side,
    title, turn, undo, watching,
};
use crate::protocol::{
    Change, Failure, FailureCode, Note, Outcome, Reply, Seq, SessionEvent, SessionId,
    SessionRequest, Status,
};
use crate::store::{Mark, Store};

const MAX_NOTE_BYTES: usize = 64 * 1024;

pub(super) async fn handle(
    core: &Rc<Core>,
    client: ClientId,
    request: SessionRequest,
) -> Result<Reply, Failure> {
    use SessionRequest as Ask;
    let store = core.store()?;
    match request {
        Ask::Create { session, directory } => {
            check_id(&session)?;
            if !directory.is_absolute() {
                return Err(Failure::invalid("a session's directory is an absolute path"));
            }
            let info = store.create(&session, &directory, None)?;
            core.clients.attach(client, &session, Seq(1));
            return Ok(Reply::Session(info));
        }
        Ask::Fork { session, at, fork } => {
            return branches::fork(core, &session, at, &fork).map(Reply::Session);
        }
        Ask::AskAside { session, fork, input } => {
            return Ok(Reply::Snapshot(side::begin(core, client, &session, &fork, *input)?.into()));
        }
        Ask::Promote { session } => side::promote(core, &session)?,
        Ask::Discard { session } => side::discard(core, &session).await?,
        Ask::Tree { session } => return Ok(Reply::Tree(store.tree(&session)?)),
        Ask::List { directory, limit } => {
            return Ok(Reply::Sessions(store.list(&directory, limit)?));
        }
        Ask::Interrupted { directory } => {
            return Ok(Reply::Sessions(store.interrupted(directory.as_deref())?));
        }
        Ask::Usage { by } => return Ok(Reply::Spending(store.spending(by)?)),
        Ask::Attach { session } => {
            return Ok(Reply::Snapshot(watching::attach(core, client, &session)?.into()));
        }
        Ask::CatchUp { session, after } => {
            return watching::catch_up(core, client, &session, after).map(Reply::CatchUp);
        }
        Ask::Page { session, at, limit } => {
            return watching::page(core, &session, at, limit).map(Reply::Page);
        }
        Ask::Export { session } => {
            let snapshot =
                export::redact(store.snapshot(&session, None)?, &core.providers.secrets())?;
            return Ok(Reply::Snapshot(snapshot.into()));
        }
        Ask::Detach { session } => core.clients.detach(client, &session),
        Ask::Respond { session, part, response } => {
            approvals::respond(core, &session, part, response)?
        }
        Ask::Interrupt { session } => interrupt(core, &session).await?,
        Ask::Resume { session, mode } => recovery::resume(core, &session, mode)?,
        Ask::Send { session, input } => queue::send(own(core, &session)?, input)?,
        Ask::RunQueue { session, mode } => queue::start(own(core, &session)?, mode)?,
        Ask::Requeue { session, id, input } => queue::replace(&*own(core, &session)?, id, input)?,
        Ask::Deliver { session, id, delivery, mode } => {
            queue::deliver(own(core, &session)?, id, delivery, mode)?;
        }
        Ask::Unqueue { session, input } => queue::remove(&*own(core, &session)?, input)?,
        Ask::Shell { session, command } => shell(idle(core, &session)?, command)?,
        Ask::Compact { session, settings, focus } if settings.model.backend().is_some() => {
            queue::send(idle(core, &session)?, backend::compaction(core, settings, focus)?)?;
        }
        Ask::Compact { session, settings, focus } => {
            let run = idle(core, &session)?;
            let settings = input::with_account(&run, settings)?;
            means::model(core, &settings)?;
            turn::supersede(&run)?;
            work::drive(run, Work::Compact { settings, focus });
        }
        Ask::Rename { session, title } => {
            let title =
                title::tidy(&title).ok_or_else(|| Failure::invalid("the title is empty"))?;
            own(core, &session)?.record(Change::Renamed { title })?;
        }
        Ask::Note { session, note } => add_note(&*own(core, &session)?, note)?,
        Ask::Clear { session, force } => clear(core, &session, force).await?,
        Ask::Delete { session } => delete(core, &session)?,
    }
    Ok(Reply::Done)
}

/// The id names the session's folders.
pub(super) fn check_id(session: &SessionId) -> Result<(), Failure> {
    match !session.0.is_empty() && session.0.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        true => Ok(()),
        false => Err(Failure::invalid("a session id is made of letters and digits")),
    }
}

/// Only its parent drives a subagent: by itself it would be free of the parent's limits.
pub(super) fn refuse_subagent(store: &Store, session: &SessionId) -> Result<(), Failure> {
    match store.head(session)?.info.parent {
        Some(_) => Err(Failure::invalid("a subagent's session can only be read or stopped")),
        None => Ok(()),
    }
}

pub(super) fn own(core: &Rc<Core>, session: &SessionId) -> Result<Rc<Run>, Failure> {
    let is_gone = |failure: &Failure| failure.code == FailureCode::SessionNotFound;
    let found = refuse_subagent(core.store()?, session);
    if found.as_ref().is_err_and(is_gone) {
        // Another process has deleted it, and could not stop its background commands.
        core.jobs.borrow_mut().remove(session);
    }
    found.and_then(|()| core.hold(session))
}

pub(super) fn idle(core: &Rc<Core>, session: &SessionId) -> Result<Rc<Run>, Failure> {
    Some(own(core, session)?).filter(|run| run.status() == Status::Idle).ok_or_else(busy)
}

fn busy() -> Failure {
    Failure::new(FailureCode::SessionBusy, "the session is working; wait for it or interrupt it")
}

/// Waiting here means that a message sent right after starts a turn and is not queued.
pub(super) async fn interrupt(core: &Rc<Core>, session: &SessionId) -> Result<(), Failure> {
    if let Some(run) = core.run(session) {
        run.halt(Halt::Stop);
        run.ended.cancelled().await;
    } else if core.store()?.head(session)?.info.open_turn.is_some() {
        core.hold(session)?.end_turn(Outcome::Interrupted)?;
    }
    Ok(())
}

fn shell(run: Rc<Run>, command: String) -> Result<(), Failure> {
    let line =
        title::tidy(&command).ok_or_else(|| Failure::invalid("there is no command to run"))?;
    undo::refuse_cut_off(&run)?;
    turn::supersede(&run)?;
    if run.history().is_empty() {
        run.record(Change::TitleSet { title: format!("!{line}") })?;
    }
    run.record(Change::ShellStarted { command })?;
    work::drive(run, Work::Shell);
    Ok(())
}

fn add_note(run: &Run, note: Note) -> Result<(), Failure> {
    let bytes = note.id.len() + note.text.len() + note.preamble.as_ref().map_or(0, String::len);
    if note.id.is_empty() || note.text.trim().is_empty() || bytes > MAX_NOTE_BYTES {
        let limit = MAX_NOTE_BYTES >> 10;
        return Err(Failure::invalid(format!(
            "a note has an id and a text, of {limit} KiB at most"
        )));
    }
    let earlier = run.store.marked_anywhere(&run.session, Mark::HostNote, Seq(0))?;
    let is_same = |change| matches!(change, Change::HostNoted { note: it, .. } if it.id == note.id);
    if !earlier.into_iter().any(|record| is_same(record.change)) {
        run.record(Change::HostNoted { turn: run.latest_turn(), note })?;
    }
    Ok(())
}

async fn clear(core: &Rc<Core>, session: &SessionId, force: bool) -> Result<(), Failure> {
    if force {
        refuse_subagent(core.store()?, session)?;
        interrupt(core, session).await?;
    }
    let run = idle(core, session)?;
    branches::bequeath_images(core, session)?;
    run.record(Change::Cleared { settings: run.store.settings(session)? })?;
    remove_belongings(core, session);
    Ok(())
}

/// Reads no message, so that a session that cannot be decoded can still go.
pub(super) fn delete(core: &Core, session: &SessionId) -> Result<(), Failure> {
    let store = core.store()?;
    refuse_subagent(store, session)?;
    if core.run(session).is_some() {
        return Err(busy());
    }
    let claim = store.claim(session)?;
    branches::bequeath_images(core, session)?;
    store.delete(claim)?;
    core.clients.announce(session, SessionEvent::Deleted);
    remove_belongings(core, session);
    Ok(())
}

/// Its back end, background commands, saved output and images.
fn remove_belongings(core: &Core, session: &SessionId) {
    core.guests.dismiss(session);
    core.jobs.borrow_mut().remove(session);
    for folder in [core.outputs().join(&session.0), core.attachments(session)] {
        let _ = fs::remove_dir_all(folder);
    }
}

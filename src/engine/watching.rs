//! Brings a client up to date with a session, from which moment it gets the session's events.
//!
//! The store has streamed text only up to its last save, so what is still growing comes from the
//! run. That holds exactly what has been published, and each character reaches a client once.

use super::{ClientId, Core};
use crate::protocol::{CatchUp, Failure, Message, Page, PageAt, PartId, Seq, SessionId, Snapshot};
use crate::store::Mark;

/// Messages in a snapshot.
const PAGE: usize = 50;
const LARGEST_PAGE: usize = 2000;
/// Further behind than this many records, a snapshot is the shorter way.
const MOST_MISSED: i64 = 1000;

pub(super) fn attach(
    core: &Core,
    client: ClientId,
    session: &SessionId,
) -> Result<Snapshot, Failure> {
    let mut snapshot = core.store()?.snapshot(session, Some(PAGE))?;
    freshen(core, session, &mut snapshot.page.messages);
    if let Some(run) = core.run(session) {
        snapshot.status = run.status();
        snapshot.approvals = run.desk.approvals();
        snapshot.questions = run.desk.questions();
        if let Some(settings) = &mut snapshot.settings {
            settings.permission_mode = run.mode();
        }
    }
    core.clients.attach(client, session, snapshot.seq);
    Ok(snapshot)
}

pub(super) fn catch_up(
    core: &Core,
    client: ClientId,
    session: &SessionId,
    after: Seq,
) -> Result<CatchUp, Failure> {
    let (store, snapshot) = (core.store()?, attach(core, client, session)?);
    let oldest = store.latest_seq(session, Mark::Clear)?.max(Seq(snapshot.seq.0 - MOST_MISSED));
    if !(oldest..=snapshot.seq).contains(&after) {
        return Ok(CatchUp::Stale(snapshot.into()));
    }
    let Snapshot { seq, page, status, approvals, questions, .. } = snapshot;
    let messages = core.run(session).map_or(page.messages.into(), |run| run.history());
    let live = messages.iter().filter(|message| message.is_live()).flat_map(|message| {
        let parts = message.parts.iter().cloned().enumerate();
        parts.map(|(index, part)| (PartId { message: message.id, index }, part))
    });
    let records = store.records(session, after, seq)?;
    Ok(CatchUp::Missed { records, live: live.collect(), status, approvals, questions })
}

pub(super) fn page(
    core: &Core,
    session: &SessionId,
    at: PageAt,
    limit: usize,
) -> Result<Page, Failure> {
    let mut page = core.store()?.page(session, at, limit.min(LARGEST_PAGE))?;
    freshen(core, session, &mut page.messages);
    Ok(page)
}

fn freshen(core: &Core, session: &SessionId, messages: &mut [Message]) {
    let Some(history) = core.run(session).map(|run| run.history()) else { return };
    for message in messages.iter_mut().filter(|message| message.is_live()) {
        if let Ok(at) = history.binary_search_by_key(&message.id, |it| it.id) {
            message.clone_from(&history[at]);
        }
    }
}

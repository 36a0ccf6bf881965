//! Moves a session's head through its tree of turns, and forks sessions.

use std::fs;

use super::run::Run;
use super::{Core, sessions, title, turn};
use crate::config::create_private_folder;
use crate::protocol::{Failure, FailureCode, MessageId, SessionId, SessionInfo, TurnId};
use crate::store::{Bequest, Cut};

const FORK_SUFFIX: &str = " (fork)";

/// Moves the conversation alone. The session must be idle.
pub(super) fn move_head(run: &Run, to: TurnId) -> Result<(), Failure> {
    if run.is_side() {
        return Err(Failure::invalid("a side conversation cannot go back; promote it first"));
    }
    turn::supersede(run)?;
    if let Some(change) = run.store.head_move(&run.session, to)? {
        run.record(change)?;
    }
    Ok(())
}

pub(super) fn fork(
    core: &Core,
    session: &SessionId,
    at: Option<MessageId>,
    fork: &SessionId,
) -> Result<SessionInfo, Failure> {
    let store = core.store()?;
    sessions::check_id(fork)?;
    sessions::refuse_subagent(store, session)?;
    let title = title::tidy(store.head(session)?.info.title.trim_end_matches(FORK_SUFFIX));
    let title = title.ok_or_else(|| Failure::invalid("there is no conversation to fork yet"))?;
    Ok(store.fork(session, at.map_or(Cut::Ended, Cut::After), fork, title + FORK_SUFFIX, false)?)
}

/// Gives the forks of a session the images that they share with it, before it loses them.
pub(super) fn bequeath_images(core: &Core, session: &SessionId) -> Result<(), Failure> {
    let Some(Bequest { heir, images }) = core.store()?.bequest(session)? else { return Ok(()) };
    let (from, to) = (core.attachments(session), core.attachments(&heir));
    for image in images.iter().filter(|it| from.join(it).exists() && !to.join(it).exists()) {
        let (image, copy) = (from.join(image), to.join(image));
        create_private_folder(&to)
            .and_then(|()| {
                fs::hard_link(&image, &copy).or_else(|_| fs::copy(&image, &copy).map(drop))
            })
            .map_err(|error| {
                let cause = format!("cannot hand an image on to the fork {heir}: {error}");
                Failure::new(FailureCode::Storage, cause)
            })?;
    }
    Ok(())
}

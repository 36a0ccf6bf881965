//! Keeps the inbox, and tells every client when a session's place in it changes.
//!
//! A turn is entered as interrupted when it starts, and is left out of the list for as long as an
//! engine runs it. Whatever ends that engine, the user therefore hears of the turn.

use super::run::Run;
use super::{Core, title};
use crate::protocol::{
    Change, Failure, InboxItem, InboxRequest, Message, Need, Outcome, Reply, SessionEvent,
    SessionId, Status,
};

pub(super) fn handle(core: &Core, request: InboxRequest) -> Result<Reply, Failure> {
    match request {
        InboxRequest::List => Ok(Reply::Inbox(items(core, None)?)),
        InboxRequest::Dismiss { session } => {
            if items(core, Some(&session))?.iter().any(|item| !item.need.blocks()) {
                core.store()?.set_need(&session, None)?;
                core.clients.announce(&session, SessionEvent::Inbox(None));
            }
            Ok(Reply::Done)
        }
    }
}

/// Says how a session stands now.
pub(super) fn event(core: &Core, session: &SessionId) -> SessionEvent {
    SessionEvent::Inbox(items(core, Some(session)).unwrap_or_default().pop().map(Box::new))
}

fn items(core: &Core, session: Option<&SessionId>) -> Result<Vec<InboxItem>, Failure> {
    let store = core.store()?;
    let is_running = |session| {
        let owner = store.owner(session).filter(|owner| owner.holds);
        core.run(session).is_some() || owner.is_some_and(|it| Some(it.socket) != core.door.name())
    };
    let stored = store.inbox(session)?;
    let items = stored.iter().filter_map(|item| match item.need {
        Need::Interrupted if is_running(&item.session) => None,
        need if need.blocks() && !is_running(&item.session) => {
            Some(InboxItem { need: Need::Interrupted, text: String::new(), ..item.clone() })
        }
        _ => Some(item.clone()),
    });
    Ok(items.collect())
}

/// Why a session needs the user, with a word on it.
type Standing = Option<(Need, String)>;

/// `None` if the change makes no difference.
pub(super) fn standing_after(run: &Run, change: &Change) -> Option<Standing> {
    Some(match change {
        Change::TurnStarted { .. } | Change::ShellStarted { .. } | Change::TurnResumed { .. } => {
            Some((Need::Interrupted, String::new()))
        }
        Change::TurnEnded { outcome: Outcome::Completed, .. } => {
            Some((Need::Finished, run.history().last().map(Message::text).unwrap_or_default()))
        }
        Change::TurnEnded { outcome: Outcome::Failed { error }, .. } => {
            Some((Need::Failed, error.clone()))
        }
        Change::TurnEnded { .. } | Change::Cleared { .. } => None,
        _ => return None,
    })
}

/// The clients hear of a turn that has yet to run when its status changes.
pub(super) fn follow(run: &Run, standing: Standing) {
    if enter(run, standing) && (run.open_turn().is_none() || run.status() != Status::Idle) {
        announce(run);
    }
}

/// Follows a change of status, from `before`.
pub(super) fn follow_status(run: &Run, before: &Status) {
    let approval = || {
        let approval = run.desk.approvals().into_iter().next()?;
        Some((Need::Approval, format!("{} {}", approval.tool, approval.subject)))
    };
    let question = || Some((Need::Question, run.desk.questions().into_iter().next()?.text));
    let has_changed = match (before, run.status()) {
        _ if run.open_turn().is_none() => false,
        (_, Status::Waiting) => enter(run, approval().or_else(question)),
        (Status::Waiting, _) => enter(run, Some((Need::Interrupted, String::new()))),
        (Status::Idle, _) | (_, Status::Idle) => run.parent.is_none(),
        _ => false,
    };
    if has_changed {
        announce(run);
    }
}

/// Says whether anything changed. A command's caller has its outcome, and needs no reminder,
/// and a side conversation is read beside its parent.
fn enter(run: &Run, need: Standing) -> bool {
    let need =
        need.filter(|(need, _)| !run.core.post.is_command() && (need.blocks() || !run.is_side()));
    let need = need.map(|(need, text)| (need, title::tidy(&text).unwrap_or_default()));
    let failed =
        |error: &_| tracing::warn!(session = %run.session, %error, "the inbox is not kept");
    run.parent.is_none()
        && run.store.set_need(&run.session, need).inspect_err(failed).unwrap_or(false)
}

fn announce(run: &Run) {
    run.core.clients.announce(&run.session, event(&run.core, &run.session));
}

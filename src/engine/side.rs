//! Side conversations: forks that answer a question while their parent goes on working.
//!
//! What the model is told of their limits is added to each request and never stored. So no request
//! holds both that and the notice that they are lifted, and neither is inherited by a further fork.

use std::rc::Rc;

use super::{ClientId, Core, queue, sessions, title, watching};
use crate::permission::Verdict;
use crate::protocol::{
    Access, Change, Failure, Fork, Input, Message, Part, Role, Seq, SessionId, Snapshot,
};
use crate::store::Cut;

const INSTRUCTION: &str = include_str!("../../runtime/prompts/side.md");
const NOTICE: &str = include_str!("../../runtime/prompts/promoted.md");

/// Leaves nothing behind if the question is refused.
pub(super) fn begin(
    core: &Rc<Core>,
    client: ClientId,
    session: &SessionId,
    fork: &SessionId,
    input: Input,
) -> Result<Snapshot, Failure> {
    let store = core.store()?;
    sessions::check_id(fork)?;
    sessions::refuse_subagent(store, session)?;
    let title =
        title::tidy(&input.text()).ok_or_else(|| Failure::invalid("the question is empty"))?;
    store.fork(session, Cut::Completed, fork, title, true)?;
    if let Err(failure) = core.hold(fork).and_then(|run| queue::send(run, input)) {
        if let Err(error) =
            store.unlink(fork).map_err(Failure::from).and(sessions::delete(core, fork))
        {
            tracing::warn!(%fork, %error, "a side conversation that never began could not be deleted");
        }
        return Err(failure);
    }
    watching::attach(core, client, fork)
}

pub(super) fn promote(core: &Rc<Core>, session: &SessionId) -> Result<(), Failure> {
    refuse_ordinary(core, session)?;
    Ok(core.hold(session)?.record(Change::Promoted).map(drop)?)
}

/// The link goes first, so that one which cannot be deleted is at least in the list of sessions.
pub(super) async fn discard(core: &Rc<Core>, session: &SessionId) -> Result<(), Failure> {
    refuse_ordinary(core, session)?;
    core.store()?.unlink(session)?;
    if core.run(session).is_some() {
        sessions::interrupt(core, session).await?;
    }
    sessions::delete(core, session)
}

fn refuse_ordinary(core: &Core, session: &SessionId) -> Result<(), Failure> {
    match core.store()?.head(session)?.info.is_side() {
        true => Ok(()),
        false => Err(Failure::invalid("that session is not a side conversation")),
    }
}

/// Adds what goes with each message of the user's in such a fork, and with a summary of them.
/// `made` is the change that made the message.
pub(super) fn instruct(fork: &Fork, made: Seq, message: &mut Message) {
    let text = match fork.promoted {
        _ if message.role != Role::User => return,
        None if fork.side && made > fork.at => INSTRUCTION,
        Some(promoted) if made > promoted => NOTICE,
        _ => return,
    };
    message.parts.push(Part::Hidden { text: text.into() });
}

/// Whether [`instruct`] added it.
pub(super) fn is_instruction(part: &Part) -> bool {
    matches!(part, Part::Hidden { text } if text == INSTRUCTION || text == NOTICE)
}

/// No mode and no rule lets a side conversation change anything unasked. What is denied stays so.
pub(super) fn restrain(verdict: Verdict, access: &Access) -> Verdict {
    match (verdict, access) {
        (verdict @ Verdict::Deny { .. }, _) | (verdict, Access::Read(_) | Access::Fetch(_)) => {
            verdict
        }
        _ => Verdict::Ask {
            reason: "a side conversation always asks".into(),
            rules: Vec::new(),
            advice: "promote the side conversation".into(),
        },
    }
}

//! Answers the requests about background commands.

use std::rc::Rc;

use tokio::task;

use super::Core;
use crate::protocol::{Failure, JobRequest, Reply, SessionEvent, SessionId};
use crate::tool::Jobs;

/// A session's jobs. From the first call on, its clients hear whenever one ends.
pub(super) fn of(core: &Rc<Core>, session: &SessionId) -> Jobs {
    let watched = || {
        let jobs = Jobs::default();
        let (mut endings, core, session) = (jobs.endings(), Rc::downgrade(core), session.clone());
        task::spawn_local(async move {
            while endings.changed().await.is_ok()
                && let Some(core) = core.upgrade()
            {
                core.clients.publish(&session, SessionEvent::JobEnded);
            }
        });
        jobs
    };
    core.jobs.borrow_mut().entry(session.clone()).or_insert_with(watched).clone()
}

pub(super) fn handle(core: &Core, request: JobRequest) -> Result<Reply, Failure> {
    let of = |session| core.jobs.borrow().get(&session).cloned().unwrap_or_default();
    let (id, reply) = match request {
        JobRequest::List { session } => return Ok(Reply::Jobs(of(session).list())),
        JobRequest::Output { session, id } => (id, of(session).output(id).map(Reply::JobOutput)),
        JobRequest::Stop { session, id } => (id, of(session).stop(id).then_some(Reply::Done)),
    };
    reply.ok_or_else(|| Failure::invalid(format!("this session has no job {id}")))
}

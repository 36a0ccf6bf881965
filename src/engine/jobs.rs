//! Answers the requests about background commands.

use super::Core;
use crate::protocol::{Failure, JobRequest, Reply};

pub(super) fn handle(core: &Core, request: JobRequest) -> Result<Reply, Failure> {
    let of = |session| core.jobs.borrow().get(&session).cloned().unwrap_or_default();
    let (id, reply) = match request {
        JobRequest::List { session } => return Ok(Reply::Jobs(of(session).list())),
        JobRequest::Output { session, id } => (id, of(session).output(id).map(Reply::JobOutput)),
        JobRequest::Stop { session, id } => (id, of(session).stop(id).then_some(Reply::Done)),
    };
    reply.ok_or_else(|| Failure::invalid(format!("this session has no job {id}")))
}

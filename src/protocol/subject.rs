//! Which session a request is about.

use super::{
    ApprovalRequest, ContextRequest, DiffRequest, FindRequest, InboxRequest, JobRequest, Request,
    SessionId, SessionRequest, UndoRequest,
};

impl Request {
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Session(request) => request.session(),
            Self::Approval(
                ApprovalRequest::Answer { session, .. } | ApprovalRequest::SetMode { session, .. },
            )
            | Self::Context(
                ContextRequest::List { session, .. }
                | ContextRequest::Summarise { session, .. }
                | ContextRequest::Edit { session, .. },
            )
            | Self::Find(
                FindRequest::AddBookmark { session, .. }
                | FindRequest::RenameBookmark { session, .. }
                | FindRequest::RemoveBookmark { session, .. },
            )
            | Self::Inbox(InboxRequest::Dismiss { session })
            | Self::Job(
                JobRequest::List { session }
                | JobRequest::Output { session, .. }
                | JobRequest::Stop { session, .. },
            )
            | Self::Undo(UndoRequest::Move { session, .. } | UndoRequest::Staging { session }) => {
                Some(session)
            }
            Self::Diff(
                DiffRequest::Files { scope }
                | DiffRequest::Hunks { scope }
                | DiffRequest::Revert { scope, .. }
                | DiffRequest::Unrevert { scope, .. },
            ) => scope.session(),
            _ => None,
        }
    }
}

impl SessionRequest {
    fn session(&self) -> Option<&SessionId> {
        match self {
            Self::List { .. } | Self::Interrupted { .. } | Self::Usage { .. } => None,
            Self::Create { session, .. }
            | Self::Fork { session, .. }
            | Self::AskAside { session, .. }
            | Self::Promote { session }
            | Self::Discard { session }
            | Self::Tree { session }
            | Self::Attach { session }
            | Self::CatchUp { session, .. }
            | Self::Detach { session }
            | Self::Page { session, .. }
            | Self::Export { session }
            | Self::Send { session, .. }
            | Self::RunQueue { session, .. }
            | Self::Requeue { session, .. }
            | Self::Deliver { session, .. }
            | Self::Unqueue { session, .. }
            | Self::Shell { session, .. }
            | Self::Respond { session, .. }
            | Self::Interrupt { session }
            | Self::Resume { session, .. }
            | Self::Compact { session, .. }
            | Self::Rename { session, .. }
            | Self::Note { session, .. }
            | Self::Clear { session, .. }
            | Self::Delete { session } => Some(session),
        }
    }
}

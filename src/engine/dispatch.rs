//! Takes each request to whoever answers it.
//!
//! Requests are begun in the order in which they come, and one that may be slow then goes on by
//! itself. Only a move of a session's files makes others wait, so that a message which is sent
//! right after an undo finds the head where that has put it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use tokio::task;
use tokio_util::sync::CancellationToken;

use super::clients::{ClientId, Letter};
use super::{
    Core, approvals, context, diff, finding, inbox, jobs, mcp, means, models, peers, post,
    services, sessions, terminal, undo,
};
use crate::protocol::{
    EngineRequest, Failure, FileRequest, Reply, Request, RequestId, SessionId, TerminalRequest,
    UndoRequest, WorkspaceRequest,
};
use crate::tool;
use crate::workspace;

/// The sessions whose files are being moved, and the letters that wait for that.
#[derive(Default)]
pub(super) struct Lobby {
    moving: RefCell<HashSet<SessionId>>,
    waiting: RefCell<Vec<Letter>>,
}

impl Lobby {
    /// Gives a letter back unless it has to wait. Each client's letters keep their order.
    pub fn screen(&self, letter: Letter) -> Option<Letter> {
        let (moving, mut waiting) = (self.moving.borrow(), self.waiting.borrow_mut());
        let must_wait = match &letter {
            Letter::Request(client, _, request) => {
                let is_its =
                    |it: &Letter| matches!(it, Letter::Request(from, ..) if from == client);
                request.session().is_some_and(|it| moving.contains(it))
                    || waiting.iter().any(is_its)
            }
            Letter::End(_) | Letter::Retire => !moving.is_empty(),
            Letter::Connect(..) | Letter::Disconnect(_) | Letter::Moved(_) => false,
        };
        if !must_wait {
            return Some(letter);
        }
        waiting.push(letter);
        None
    }

    /// Gives all that waited, which have to be screened again.
    pub fn release(&self, session: &SessionId) -> Vec<Letter> {
        self.moving.borrow_mut().remove(session);
        self.waiting.take()
    }
}

impl Core {
    pub(super) async fn dispatch(
        self: &Rc<Self>,
        client: ClientId,
        id: RequestId,
        request: Request,
    ) {
        match self.route(client, id, request) {
            Ok(Some(request)) => self.answer(client, id, request).await,
            Ok(None) => {}
            Err(failure) => self.clients.reply(client, id, Err(failure)),
        }
    }

    /// Gives a request back if this engine is the one to answer it.
    fn route(
        self: &Rc<Self>,
        client: ClientId,
        id: RequestId,
        request: Request,
    ) -> Result<Option<Request>, Failure> {
        let own = peers::forward(self, client, id, request)?;
        own.iter().try_for_each(|request| post::vet(self, client, request))?;
        Ok(own)
    }

    async fn answer(self: &Rc<Self>, client: ClientId, id: RequestId, request: Request) {
        let core = Rc::clone(self);
        let now = |result| self.clients.reply(client, id, result);
        let later = |answer| self.answer_later(client, id, answer);
        match request {
            Request::Session(request) if mcp::must_wait(self, &request) => {
                let fetched = mcp::fetched(Rc::clone(self), request);
                later(Box::pin(
                    async move { sessions::handle(&core, client, fetched.await?).await },
                ))
            }
            Request::Session(request) => now(sessions::handle(self, client, request).await),
            Request::Approval(request) => now(approvals::handle(self, request)),
            Request::Inbox(request) => now(inbox::handle(self, request)),
            Request::Engine(EngineRequest::Describe) => {
                now(Ok(Reply::Engine(post::describe(self).into())))
            }
            Request::Library(request) => now(means::list(self, request)),
            Request::Job(request) => now(jobs::handle(self, request)),
            Request::Terminal(TerminalRequest::List) => {
                later(Box::pin(terminal::list(core, client)))
            }
            Request::Terminal(request) => now(terminal::handle(self, client, request)),
            Request::Service(request) => later(Box::pin(services::handle(core, request))),
            Request::File(request) => later(Box::pin(core.files(Some(client), request))),
            Request::Workspace(request) => later(Box::pin(core.workspaces(request))),
            Request::Plugin(request) => later(Box::pin(core.plugins(request))),
            Request::Diff(request) => later(Box::pin(diff::handle(core, request))),
            Request::Find(request) => later(Box::pin(finding::handle(core, request))),
            Request::Context(request) => later(Box::pin(context::handle(core, request))),
            Request::Model(request) => later(Box::pin(models::handle(core, client, id, request))),
            Request::Undo(UndoRequest::Staging { session }) => {
                later(Box::pin(
                    async move { undo::staging(&core, session).await.map(Reply::Staging) },
                ))
            }
            Request::Undo(UndoRequest::Move { session, to, extent }) => {
                self.lobby.moving.borrow_mut().insert(session.clone());
                later(Box::pin(async move {
                    let moved = undo::travel(&core, session.clone(), to, extent).await;
                    core.mail(Letter::Moved(session));
                    moved
                }))
            }
        }
    }

    /// For what may wait on the disk or the network, and must hold up nothing else.
    fn answer_later(
        self: &Rc<Self>,
        client: ClientId,
        id: RequestId,
        answer: LocalBoxFuture<'static, Result<Reply, Failure>>,
    ) {
        let core = Rc::clone(self);
        task::spawn_local(async move { core.clients.reply(client, id, answer.await) });
    }

    /// A client's search ends its last one.
    pub(super) async fn files(
        self: Rc<Self>,
        client: Option<ClientId>,
        request: FileRequest,
    ) -> Result<Reply, Failure> {
        let cancel = CancellationToken::new();
        if let (FileRequest::Grep { .. }, Some(client)) = (&request, client) {
            self.greps.borrow_mut().insert(client, cancel.clone().drop_guard());
        }
        let checkpoints = Arc::clone(&self.checkpoints);
        let uploads = self.setup.paths.cache.join("uploads");
        let work = task::spawn_blocking(move || match &request {
            FileRequest::Write { path, .. } => checkpoints
                .as_user(&path.clone(), || tool::user_files::answer(request, &uploads, &cancel)),
            _ => tool::user_files::answer(request, &uploads, &cancel),
        });
        work.await.map_err(Failure::invalid)?
    }

    async fn workspaces(self: Rc<Self>, request: WorkspaceRequest) -> Result<Reply, Failure> {
        let (paths, busy) = (self.setup.paths.clone(), self.store()?.busy_directories()?);
        let work = task::spawn_blocking(move || workspace::answer(&request, &paths, &busy));
        let reply = work.await.map_err(Failure::invalid)?;
        // A workspace has servers of its own.
        self.stop_servers(|root| !root.exists()).await;
        reply
    }
}

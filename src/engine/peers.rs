//! The other engines on the same database, and the sessions that they run.
//!
//! A client talks to one engine. What it asks about a session that another has claimed goes on to
//! that one, whose events come back the same way. Whenever a session changes hands its watchers are
//! told that they lag, and catching up takes them to wherever it now runs.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::{task, time};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::clients::{Audience, Letter};
use super::door::{Outbox, Outgoing};
use super::{ClientId, Core, inbox};
use crate::protocol::{
    CatchUp, ContextRequest, Event, Failure, FailureCode, Frame, Reply, Request, RequestId,
    SessionEvent, SessionId, SessionRequest, Status, TerminalEvent, TerminalRequest,
};
use crate::store::Store;

/// For a reply. An engine takes this long only if its process is stopped.
const PATIENCE: Duration = Duration::from_secs(15);
/// A process that dies may close its socket a moment before it lets go of its locks.
const LAST_BREATH: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Peers {
    links: RefCell<HashMap<ClientId, Peer>>,
    /// Why there is no talking to the engines with these sockets.
    strangers: RefCell<HashMap<String, Failure>>,
    /// The sessions that are not idle, and who runs each.
    busy: RefCell<HashMap<SessionId, (ClientId, Status)>>,
    forwarded: RefCell<HashMap<RequestId, Forwarded>>,
    last_request: Cell<i64>,
}

struct Peer {
    socket: String,
    outbox: Outbox,
}

/// A client's request that a peer has yet to answer.
struct Forwarded {
    peer: ClientId,
    client: ClientId,
    id: RequestId,
    /// `None` if it is about terminals.
    session: Option<SessionId>,
    /// The request, if it only reads and so can be asked again.
    reading: Option<SessionRequest>,
    _timer: DropGuard,
}

impl Peers {
    pub fn add(&self, peer: ClientId, socket: String, outbox: Outbox) {
        self.links.borrow_mut().insert(peer, Peer { socket, outbox });
    }

    pub fn has(&self, client: ClientId) -> bool {
        self.links.borrow().contains_key(&client)
    }

    pub fn statuses(&self) -> Vec<(SessionId, SessionEvent)> {
        let busy = self.busy.borrow();
        busy.iter().map(|(id, it)| (id.clone(), SessionEvent::Status(it.1.clone()))).collect()
    }

    fn at(&self, socket: &str) -> Option<ClientId> {
        self.links.borrow().iter().find(|(_, peer)| peer.socket == socket).map(|(id, _)| *id)
    }

    fn ask(&self, peer: ClientId, request: Request) -> RequestId {
        self.last_request.update(|last| last + 1);
        let id = RequestId(self.last_request.get());
        if let Some(peer) = self.links.borrow().get(&peer) {
            let _ =
                peer.outbox.send(Outgoing::Frame(Frame::Request { id, request: request.into() }));
        }
        id
    }
}

/// Gives the request back if it is this engine's to answer.
pub(super) fn forward(
    core: &Rc<Core>,
    client: ClientId,
    id: RequestId,
    request: Request,
) -> Result<Option<Request>, Failure> {
    let (session, peer) = match &request {
        Request::Terminal(request) => (None, terminal_owner(core, client, request)),
        request => destination(core, client, request)?.unzip(),
    };
    let Some(peer) = peer else { return Ok(Some(request)) };
    send(core, peer, (client, id), session, request);
    Ok(None)
}

/// The replies of all that answer.
pub(super) async fn ask_all(core: &Rc<Core>, request: Request) -> Vec<Reply> {
    let (emit, mut parcels) = mpsc::unbounded_channel();
    let asker = core.admit(Audience::Watcher, move |parcel| drop(emit.send(parcel)));
    let peers: Vec<_> = core.peers.links.borrow().keys().copied().collect();
    for peer in &peers {
        send(core, *peer, (asker.client(), RequestId(0)), None, request.clone());
    }
    let mut results = Vec::new();
    while results.len() < peers.len()
        && let Some(parcel) = parcels.recv().await
    {
        if let Event::Reply { result, .. } = parcel.open() {
            results.push(result);
        }
    }
    results.into_iter().flatten().collect()
}

fn terminal_owner(core: &Core, client: ClientId, request: &TerminalRequest) -> Option<ClientId> {
    use TerminalRequest as Ask;
    match request {
        Ask::Attach { terminal }
        | Ask::Input { terminal, .. }
        | Ask::Resize { terminal, .. }
        | Ask::Close { terminal } => {
            core.peers.at(terminal.socket()).filter(|_| !core.peers.has(client))
        }
        Ask::Open { .. } | Ask::List | Ask::Detach { .. } => None,
    }
}

/// Has a peer answer a client's request.
fn send(
    core: &Rc<Core>,
    peer: ClientId,
    (client, id): (ClientId, RequestId),
    session: Option<SessionId>,
    request: Request,
) {
    let reading = match &request {
        Request::Session(
            it @ (SessionRequest::Attach { .. }
            | SessionRequest::CatchUp { .. }
            | SessionRequest::Page { .. }),
        ) => Some(it.clone()),
        _ => None,
    };
    let (asked, answered) = (core.peers.ask(peer, request), CancellationToken::new());
    let _timer = answered.clone().drop_guard();
    let forwarded = Forwarded { peer, client, id, session, reading, _timer };
    core.peers.forwarded.borrow_mut().insert(asked, forwarded);
    let core = Rc::clone(core);
    task::spawn_local(answered.run_until_cancelled_owned(async move {
        time::sleep(PATIENCE).await;
        let message = "the vireo that runs this does not answer; is it suspended?";
        hear(&core, peer, Event::refusal(asked, Failure::new(FailureCode::EngineLost, message)));
    }));
}

/// The session that a request is about, and the peer that must answer it. Nothing goes on twice.
fn destination(
    core: &Core,
    client: ClientId,
    request: &Request,
) -> Result<Option<(SessionId, ClientId)>, Failure> {
    let Peers { links, strangers, .. } = &core.peers;
    let is_alone = links.borrow().is_empty() && strangers.borrow().is_empty();
    let may_go = !is_alone && !core.peers.has(client) && is_for_owner(request);
    let Some(session) = request.session().filter(|_| may_go) else {
        return Ok(None);
    };
    let Some(owner) = core.store()?.owner(session) else { return Ok(None) };
    // Background commands stay where they were started, after the claim has gone.
    let has_jobs = matches!(request, Request::Job(_)) && !core.jobs.borrow().contains_key(session);
    match strangers.borrow().get(&owner.socket) {
        Some(mismatch) if owner.holds => Err(mismatch.clone()),
        _ if owner.holds || has_jobs => {
            Ok(core.peers.at(&owner.socket).map(|it| (session.clone(), it)))
        }
        _ => Ok(None),
    }
}

/// Whether a session's owner answers it best. Any other request that needs the claim is refused.
fn is_for_owner(request: &Request) -> bool {
    use SessionRequest as Ask;
    match request {
        // A queued input runs in the mode of the turn before it, which a script has not chosen.
        Request::Session(Ask::Send { input, .. }) => !input.settings.unattended,
        Request::Session(
            Ask::Attach { .. }
            | Ask::CatchUp { .. }
            | Ask::Page { .. }
            | Ask::RunQueue { .. }
            | Ask::Requeue { .. }
            | Ask::Deliver { .. }
            | Ask::Unqueue { .. }
            | Ask::Respond { .. }
            | Ask::Interrupt { .. }
            | Ask::Rename { .. }
            | Ask::Note { .. }
            | Ask::Promote { .. }
            | Ask::Discard { .. }
            | Ask::Clear { .. },
        )
        | Request::Context(ContextRequest::List { .. })
        | Request::Approval(_)
        | Request::Job(_) => true,
        _ => false,
    }
}

/// Passes on what a peer has said. It never goes to a third engine, which has heard it too.
pub(super) fn hear(core: &Core, peer: ClientId, event: Event) {
    match event {
        _ if !core.peers.has(peer) => {}
        Event::Reply { request, result } => {
            let forwarded = core.peers.forwarded.borrow_mut().remove(&request);
            if let Some(forwarded) = forwarded {
                forwarded.answer(core, result);
            }
        }
        Event::Session { session, event } => pass_on(core, peer, &session, event),
        Event::Terminal { terminal, event } => {
            let is_awaited = core.peers.forwarded.borrow().values().any(|it| it.session.is_none());
            if !is_awaited && !core.clients.watched_terminals().contains(&terminal) {
                core.peers.ask(peer, TerminalRequest::Detach { terminal: terminal.clone() }.into());
            }
            core.clients.show_terminal(&terminal, &event);
        }
        _ => {}
    }
}

fn pass_on(core: &Core, peer: ClientId, session: &SessionId, event: SessionEvent) {
    let is_subagent =
        || core.store().is_ok_and(|it| it.head(session).is_ok_and(|it| it.info.parent.is_some()));
    match event {
        SessionEvent::Lagged => core.clients.lag(session, |_| true),
        SessionEvent::Inbox(_) => core.clients.pass_on(session, inbox::event(core, session)),
        SessionEvent::Deleted | SessionEvent::Broken { .. } => core.clients.pass_on(session, event),
        SessionEvent::Status(status) if status == Status::Idle || !is_subagent() => {
            set_status(core, peer, session, status);
        }
        event => {
            let is_awaited = || {
                core.peers
                    .forwarded
                    .borrow()
                    .values()
                    .any(|it| it.session.as_ref() == Some(session))
            };
            if !core.clients.relay(peer, session, &event) && !is_awaited() {
                core.peers.ask(peer, SessionRequest::Detach { session: session.clone() }.into());
            }
        }
    }
}

/// The news of one owner's end may come after that of the next one's start.
fn set_status(core: &Core, peer: ClientId, session: &SessionId, status: Status) {
    let mut busy = core.peers.busy.borrow_mut();
    let is_news = match (&status, busy.get(session)) {
        (Status::Idle, Some((owner, _))) if *owner != peer => false,
        (Status::Idle, _) => {
            busy.remove(session);
            true
        }
        _ => busy.insert(session.clone(), (peer, status.clone())).is_none_or(|it| it.1 != status),
    };
    if is_news && core.run(session).is_none() {
        core.clients.pass_on(session, SessionEvent::Status(status));
    }
}

impl Forwarded {
    fn answer(self, core: &Core, result: Result<Reply, Failure>) {
        let Self { peer, client, id, session, reading, .. } = self;
        let seen = match (&result, reading) {
            (Ok(Reply::Snapshot(it) | Reply::CatchUp(CatchUp::Stale(it))), _) => Some(it.seq),
            (
                Ok(Reply::CatchUp(CatchUp::Missed { records, .. })),
                Some(SessionRequest::CatchUp { after, .. }),
            ) => Some(records.last().map_or(after, |record| record.seq)),
            _ => None,
        };
        if let Ok(Reply::Terminal(screen)) = &result {
            core.clients.watch_terminal(client, &screen.info.id, true);
        }
        core.clients.reply(client, id, result);
        let Some((seen, session)) = seen.zip(session) else { return };
        core.clients.attach_through(Some(peer), client, &session, seen);
        // It may have changed hands while the reply was on its way.
        let owner = core.store().ok().and_then(|store| store.owner(&session));
        let socket = core.peers.links.borrow().get(&peer).map(|peer| peer.socket.clone());
        if owner.map(|owner| owner.socket) != socket {
            core.clients.lag(&session, |source| source == Some(peer));
        }
    }
}

/// Ties up after a connection, if it was a peer's. `mismatch` is why it could not be used.
pub(super) async fn part(core: &Core, peer: ClientId, mismatch: Option<Failure>) {
    let peers = &core.peers;
    let Some(Peer { socket, .. }) = peers.links.borrow_mut().remove(&peer) else { return };
    // Attaching again, its watchers learn that it is gone, and keep what they have of it.
    for terminal in core.clients.watched_terminals().iter().filter(|it| it.socket() == socket) {
        core.clients.show_terminal(terminal, &TerminalEvent::Lagged);
    }
    let left: Vec<_> = {
        let busy = peers.busy.borrow();
        busy.iter().filter(|(_, it)| it.0 == peer).map(|(session, _)| session.clone()).collect()
    };
    match mismatch.clone() {
        Some(mismatch) => drop(peers.strangers.borrow_mut().insert(socket, mismatch)),
        None if left.is_empty() => {}
        None => time::sleep(LAST_BREATH).await,
    }
    let unanswered: Vec<_> =
        peers.forwarded.borrow_mut().extract_if(|_, it| it.peer == peer).collect();
    for (_, Forwarded { client, id, reading, .. }) in unanswered {
        let message = "the vireo that ran this has stopped; try again";
        let lost = || Failure::new(FailureCode::EngineLost, message);
        match reading {
            Some(request) => core.mail(Letter::Request(client, id, Box::new(request.into()))),
            None => core.clients.reply(client, id, Err(mismatch.clone().unwrap_or_else(lost))),
        }
    }
    for session in left {
        set_status(core, peer, &session, Status::Idle);
        core.clients.pass_on(&session, inbox::event(core, &session));
    }
    for session in core.clients.watched_through(peer) {
        let is_open = |store: &Rc<Store>| {
            store
                .head(&session)
                .is_ok_and(|it| it.info.open_turn.is_some() && it.info.parent.is_none())
                && store.owner(&session).is_none_or(|owner| !owner.holds)
        };
        if core.store().is_ok_and(is_open) {
            core.clients.relay(peer, &session, &SessionEvent::Orphaned);
        }
        core.clients.lag(&session, |source| source == Some(peer));
    }
}

//! The engine's socket, and the connections that it carries.
//!
//! A client sends requests and is sent events. Between two engines, each is the other's client on
//! the one connection.

use std::cell::RefCell;
use std::io;
use std::os::unix::net::UnixStream as StdStream;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, watch};
use tokio::{task, time};

use super::clients::{Audience, Parcel, Sender};
use super::{Core, peers};
use crate::config::{Address, Sockets};
use crate::protocol::{Failure, Frame, Greeting, Undeliverable};

/// How long the engine's exit waits for a client that does not read.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// After a failure to accept, as when no file can be opened.
const ACCEPT_PAUSE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Door {
    address: RefCell<Option<Address>>,
    /// Each connection's writer listens, until it has written all that it has.
    closing: watch::Sender<()>,
}

/// What waits to be written to a connection.
pub(super) enum Outgoing {
    Parcel(Parcel),
    Frame(Frame),
}

pub(super) type Outbox = mpsc::UnboundedSender<Outgoing>;

struct Connection {
    core: Rc<Core>,
    lines: BufReader<OwnedReadHalf>,
    outbox: Outbox,
}

impl Door {
    /// That of the socket, if there is one.
    pub fn name(&self) -> Option<String> {
        self.address.borrow().as_ref().map(|address| address.name.clone())
    }

    pub async fn close(&self) {
        self.address.take();
        self.closing.send_replace(());
        let _ = time::timeout(LAST_WORDS, self.closing.closed()).await;
    }
}

/// Listens, and joins the engines that were there first. Without a socket an engine still works,
/// though nobody else can watch it.
pub(super) fn open(core: &Rc<Core>) {
    let sockets = Sockets::of(&core.setup.paths);
    let listening = sockets.listen().and_then(|(address, listener)| {
        listener.set_nonblocking(true)?;
        task::spawn_local(accept(Rc::clone(core), UnixListener::from_std(listener)?));
        Ok(address)
    });
    match listening {
        Ok(address) => drop(core.door.address.replace(Some(address))),
        Err(error) => return tracing::warn!(%error, "the engine has no socket"),
    }
    for (name, stream) in sockets.connect_all(core.door.name().as_deref()) {
        let Ok(mut connection) = Connection::adopt(core, stream) else { continue };
        // At once, so that it hears of whatever the first request changes.
        let sender = connection.join(Some(name));
        task::spawn_local(async move {
            let greeting = connection.greeting().await;
            connection.serve(sender, greeting.and_then(|it| it.check().err())).await;
        });
    }
}

/// Serves the process that started this one, and returns when that has gone.
pub(super) async fn serve_parent(core: &Rc<Core>, stream: StdStream) {
    match Connection::adopt(core, stream) {
        Ok(connection) => connection.welcome().await,
        Err(error) => tracing::error!(%error, "the engine cannot hear its interface"),
    }
}

async fn accept(core: Rc<Core>, listener: UnixListener) {
    let user = rustix::process::geteuid().as_raw();
    loop {
        match listener.accept().await {
            Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| peer.uid() == user) => {
                task::spawn_local(Connection::new(&core, stream).welcome());
            }
            Ok(_) => {}
            Err(_) => time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

impl Connection {
    fn adopt(core: &Rc<Core>, stream: StdStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self::new(core, UnixStream::from_std(stream)?))
    }

    fn new(core: &Rc<Core>, stream: UnixStream) -> Self {
        let ((reader, writer), (outbox, outgoing)) =
            (stream.into_split(), mpsc::unbounded_channel());
        let greeting = Greeting::line(core.door.name().as_deref());
        task::spawn_local(write(writer, greeting, outgoing, core.door.closing.subscribe()));
        Self { core: Rc::clone(core), lines: BufReader::new(reader), outbox }
    }

    /// For one who has called.
    async fn welcome(mut self) {
        let Some(greeting) = self.greeting().await else { return };
        let mismatch = greeting.check().err();
        if mismatch.is_none() || greeting.socket.is_some() {
            let sender = self.join(greeting.socket);
            self.serve(sender, mismatch).await;
        }
    }

    /// Makes the other end a client, and a peer too if it is the engine with that socket.
    fn join(&self, socket: Option<String>) -> Sender {
        let audience = if socket.is_some() { Audience::Peer } else { Audience::Watcher };
        let outbox = self.outbox.clone();
        let sender = self.core.admit(audience, move |it| drop(outbox.send(Outgoing::Parcel(it))));
        if let Some(socket) = socket {
            self.core.peers.add(sender.client(), socket, self.outbox.clone());
        }
        sender
    }

    async fn greeting(&mut self) -> Option<Greeting> {
        serde_json::from_slice(&self.line().await?).ok()
    }

    async fn line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        self.lines.read_until(b'\n', &mut line).await.ok()?;
        line.ends_with(b"\n").then_some(line)
    }

    async fn serve(mut self, sender: Sender, mismatch: Option<Failure>) {
        while mismatch.is_none()
            && let Some(line) = self.line().await
        {
            match Frame::decode(&line) {
                Ok(Frame::Request { id, request }) => sender.send(id, *request),
                Ok(Frame::Event(event)) => peers::hear(&self.core, sender.client(), *event),
                Ok(Frame::End(ending)) => sender.end(ending.into()),
                Err(Undeliverable(None)) => {}
                Err(Undeliverable(Some(refusal))) => {
                    self.core.clients.tell(sender.client(), *refusal)
                }
            }
        }
        peers::part(&self.core, sender.client(), mismatch).await;
    }
}

/// A parcel is opened only when its turn comes, so a client that does not read falls behind.
async fn write(
    writer: OwnedWriteHalf,
    greeting: String,
    mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
    mut closing: watch::Receiver<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::new(writer);
    writer.write_all(greeting.as_bytes()).await?;
    loop {
        if outgoing.is_empty() {
            writer.flush().await?;
        }
        let next = tokio::select! {
            biased;
            next = outgoing.recv() => next,
            _ = closing.changed() => None,
        };
        let frame = match next {
            Some(Outgoing::Parcel(parcel)) => Frame::Event(parcel.open().into()),
            Some(Outgoing::Frame(frame)) => frame,
            None => return writer.flush().await,
        };
        let line = match (frame.encode(), frame) {
            (Err(Undeliverable(Some(refusal))), Frame::Event(_)) => Frame::Event(refusal).encode(),
            (line, _) => line,
        };
        if let Ok(line) = line {
            writer.write_all((line + "\n").as_bytes()).await?;
        }
    }
}

//! The engine's terminals. They are the user's own: no permission rule applies, and no model sees them.

mod pty;
mod screen;

use std::cell::{Cell, RefCell};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use rustix::process::Signal;
use tokio::sync::Notify;
use tokio::task;
use tokio::time::{self, Instant};
use tokio_util::sync::CancellationToken;

use self::pty::{Program, Pty};
use self::screen::Screen;
use super::{ClientId, Core, peers};
use crate::protocol::{
    Failure, FailureCode, Reply, TerminalEvent, TerminalId, TerminalInfo, TerminalRequest,
    TerminalScreen, TerminalSize,
};

const MOST: usize = 32;
/// A wide character needs two columns.
const SIDES: std::ops::RangeInclusive<u16> = 2..=1000;
/// Clients hear of a change at once, and then of all further ones this often.
const FRAME: Duration = Duration::from_millis(10);
/// For the last output of a program whose children keep its terminal open.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// For a program to heed a hang-up.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Terminals {
    open: RefCell<Vec<Rc<Terminal>>>,
    last: Cell<u64>,
}

struct Terminal {
    info: RefCell<TerminalInfo>,
    /// While its program runs.
    pty: RefCell<Option<Pty>>,
    screen: RefCell<Screen>,
    resized: Notify,
    closing: CancellationToken,
    ended: CancellationToken,
}

impl Terminals {
    /// For each whose program runs, what fires when it has ended.
    pub fn running(&self) -> Vec<CancellationToken> {
        self.open
            .borrow()
            .iter()
            .map(|it| it.ended.clone())
            .filter(|it| !it.is_cancelled())
            .collect()
    }

    pub async fn close(&self) {
        self.open.borrow().iter().for_each(|terminal| terminal.closing.cancel());
        for ended in self.running() {
            ended.cancelled().await;
        }
    }

    fn get(&self, id: &TerminalId) -> Result<Rc<Terminal>, Failure> {
        let found = self
            .open
            .borrow()
            .iter()
            .find(|it| it.is_open() && it.info.borrow().id == *id)
            .cloned();
        found.ok_or_else(|| Failure::new(FailureCode::TerminalNotFound, "that terminal is gone"))
    }
}

pub(super) async fn list(core: Rc<Core>, client: ClientId) -> Result<Reply, Failure> {
    let open = core.terminals.open.borrow().clone();
    let mut all: Vec<_> = open
        .iter()
        .filter(|it| it.is_open())
        .map(|it| TerminalInfo { detached: core.post.is_detached(), ..it.info.borrow().clone() })
        .collect();
    if !core.peers.has(client) {
        let replies = peers::ask_all(&core, TerminalRequest::List.into()).await;
        all.extend(replies.into_iter().flat_map(Vec::<TerminalInfo>::try_from).flatten());
    }
    Ok(Reply::Terminals(all))
}

/// All but `List`, which has to wait for the other engines.
pub(super) fn handle(
    core: &Rc<Core>,
    client: ClientId,
    request: TerminalRequest,
) -> Result<Reply, Failure> {
    let attach = |terminal: Rc<Terminal>| {
        let (info, update) = (terminal.info.borrow().clone(), terminal.screen.borrow().whole());
        core.clients.watch_terminal(client, &info.id, true);
        Reply::Terminal(TerminalScreen { info, update }.into())
    };
    match request {
        TerminalRequest::Open { directory, command, size } => {
            return open(core, directory, command, fitted(size)).map(attach);
        }
        TerminalRequest::Attach { terminal } => return core.terminals.get(&terminal).map(attach),
        TerminalRequest::List => {}
        TerminalRequest::Detach { terminal } => {
            core.clients.watch_terminal(client, &terminal, false)
        }
        TerminalRequest::Input { terminal, text } => {
            if core
                .terminals
                .get(&terminal)?
                .pty
                .borrow()
                .as_ref()
                .is_some_and(|pty| !pty.write(text))
            {
                return Err(Failure::new(
                    FailureCode::Conflict,
                    "the program is not reading its input",
                ));
            }
        }
        TerminalRequest::Resize { terminal, size } => {
            let terminal = core.terminals.get(&terminal)?;
            if let Some(pty) = &*terminal.pty.borrow() {
                terminal.screen.borrow_mut().resize(fitted(size));
                pty.resize(fitted(size));
                terminal.resized.notify_one();
            }
        }
        TerminalRequest::Close { terminal } => {
            core.terminals.get(&terminal)?.closing.cancel();
            core.clients.show_terminal(&terminal, &TerminalEvent::Closed);
            sweep(core);
        }
    }
    Ok(Reply::Done)
}

fn fitted(size: TerminalSize) -> TerminalSize {
    let fit = |side: NonZeroU16| {
        NonZeroU16::new(side.get().clamp(*SIDES.start(), *SIDES.end())).unwrap_or(side)
    };
    TerminalSize { rows: fit(size.rows), columns: fit(size.columns) }
}

fn open(
    core: &Rc<Core>,
    directory: PathBuf,
    command: Option<String>,
    size: TerminalSize,
) -> Result<Rc<Terminal>, Failure> {
    let Terminals { open, last } = &core.terminals;
    if open.borrow().iter().filter(|it| it.is_open()).count() >= MOST {
        return Err(Failure::new(
            FailureCode::Conflict,
            format!("an engine has {MOST} terminals at most; close one"),
        ));
    }
    let started = Pty::start(&directory, command.as_deref(), size);
    let (pty, program) =
        started.map_err(|error| Failure::invalid(format!("cannot open a terminal: {error:#}")))?;
    last.update(|last| last + 1);
    let id = TerminalId(format!("{}.{}", core.door.name().unwrap_or_default(), last.get()));
    let terminal = Rc::new(Terminal {
        info: TerminalInfo { id, command, directory, exit: None, detached: false }.into(),
        pty: Some(pty).into(),
        screen: Screen::new(size).into(),
        resized: Notify::new(),
        closing: CancellationToken::new(),
        ended: CancellationToken::new(),
    });
    open.borrow_mut().push(Rc::clone(&terminal));
    task::spawn_local(Rc::clone(&terminal).run(Rc::clone(core), program));
    Ok(terminal)
}

/// One that is closed is kept until its program has gone.
fn sweep(core: &Core) {
    core.terminals.open.borrow_mut().retain(|it| it.is_open() || !it.ended.is_cancelled());
}

impl Terminal {
    fn is_open(&self) -> bool {
        !self.closing.is_cancelled()
    }

    async fn run(self: Rc<Self>, core: Rc<Core>, Program { mut output, mut exit }: Program) {
        let (id, ended) = (self.info.borrow().id.clone(), self.ended.clone().drop_guard());
        let tell = || {
            let update = self.screen.borrow_mut().update();
            update
                .into_iter()
                .for_each(|it| core.clients.show_terminal(&id, &TerminalEvent::Updated(it)));
        };
        let (mut next_frame, mut is_stale, mut hang_up) =
            (Instant::now(), false, std::pin::pin!(self.hang_up()));
        let status = loop {
            tokio::select! {
                status = &mut exit => break status.unwrap_or(1),
                () = &mut hang_up => {}
                () = self.resized.notified() => is_stale = true,
                () = time::sleep_until(next_frame), if is_stale => {}
                Some(bytes) = output.recv() => {
                    self.take(&bytes);
                    is_stale = true;
                    // A flood must not keep the engine from its sessions.
                    task::yield_now().await;
                }
            }
            if is_stale && next_frame <= Instant::now() {
                tell();
                (next_frame, is_stale) = (Instant::now() + FRAME, false);
            }
        };
        let drain = async {
            while let Some(bytes) = output.recv().await {
                self.take(&bytes);
            }
        };
        let _ = time::timeout(LAST_WORDS, drain).await;
        tell();
        self.pty.take();
        self.info.borrow_mut().exit = Some(status);
        core.clients.show_terminal(&id, &TerminalEvent::Exited(status));
        drop(ended);
        sweep(&core);
    }

    fn take(&self, bytes: &[u8]) {
        let answers = self.screen.borrow_mut().process(bytes);
        self.pty.borrow().as_ref().map(|pty| pty.write(answers));
    }

    /// Ends the program once the terminal is closed. Never returns.
    async fn hang_up(&self) {
        self.closing.cancelled().await;
        for signal in [Signal::HUP, Signal::KILL] {
            self.pty.borrow().iter().for_each(|pty| pty.signal(signal));
            time::sleep(GRACE).await;
        }
        std::future::pending().await
    }
}

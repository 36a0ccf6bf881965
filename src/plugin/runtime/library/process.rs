//! What `vireo.system` stands on. A process has no terminal, and it and all that it starts end
//! with its owner. Its output is read only as fast as Lua takes it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use mlua::{BString, Thread};
use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;

use super::{Context, Functions};
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::runtime::{Owner, Reply};
use crate::process::Family;

pub const INTERNAL: Functions = &[
    ("process.close", |it, args| {
        it.runtime.processes.all.borrow_mut().remove(&args.next("id").natural()?);
        it.runtime.reply(())
    }),
    ("process.kill", kill),
    ("process.next", next),
    ("process.start", start),
    ("process.write", write),
];

const MAX_PROCESSES: usize = 256;
const CHUNK_BYTES: usize = 64 * 1024;
/// How long output is still awaited after the process has exited, from something that it left behind.
const LINGER: Duration = Duration::from_millis(200);
const SIGNALS: &[(&str, Signal)] = &[
    ("sigterm", Signal::TERM),
    ("sigint", Signal::INT),
    ("sighup", Signal::HUP),
    ("sigkill", Signal::KILL),
];

#[derive(Default)]
pub struct Processes {
    all: RefCell<HashMap<usize, Process>>,
    last: Cell<usize>,
}

struct Process {
    owner: Owner,
    starter: Thread,
    family: Family,
    stdin: Option<mpsc::UnboundedSender<Vec<u8>>>,
    news: Arc<Mutex<mpsc::Receiver<News>>>,
}

enum News {
    Output(&'static str, Vec<u8>),
    Exit(Option<ExitStatus>),
}

impl Processes {
    pub fn end(&self, owner: Owner) {
        self.all.borrow_mut().retain(|_, process| process.owner != owner);
    }

    pub fn kill_those_of(&self, starter: &Thread) {
        let all = self.all.borrow();
        all.values()
            .filter(|it| it.starter == *starter)
            .for_each(|it| it.family.signal(Signal::KILL));
    }

    pub fn count(&self) -> usize {
        self.all.borrow().len()
    }
}

fn start(Context { runtime, owner, .. }: &mut Context, args: &mut Args) -> Reply {
    let words = args.next("cmd").list(|word| Ok(OsString::from(word.path()?)))?;
    let cwd = args.next("opts.cwd").optional(Arg::path)?;
    let env = args.next("opts.env").optional(|env| env.map(Arg::shown))?.unwrap_or_default();
    let processes = &runtime.processes;
    ensure!(!words.is_empty(), "`cmd` is an empty list");
    ensure!(processes.count() < MAX_PROCESSES, "{MAX_PROCESSES} processes are running already");

    let worker = runtime.worker()?;
    let _inside = worker.handle.enter();
    let (child, stdin, family) = Family::run(&words, |command| {
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).envs(env);
        if let Some(cwd) = cwd {
            command.current_dir(cwd);
        }
    })
    .with_context(|| format!("cannot run {}", words[0].display()))?;
    let ((input, unwritten), (tell, news)) = (mpsc::unbounded_channel(), mpsc::channel(1));
    let pid = child.id();
    worker.handle.spawn(feed(stdin, unwritten));
    worker.handle.spawn(attend(child, tell));

    let (id, news) = (processes.last.get() + 1, Arc::new(Mutex::new(news)));
    processes.last.set(id);
    processes.all.borrow_mut().insert(
        id,
        Process {
            owner: *owner,
            starter: runtime.lua.current_thread(),
            family,
            stdin: Some(input),
            news,
        },
    );
    runtime.reply((id, pid))
}

async fn feed(mut stdin: ChildStdin, mut unwritten: mpsc::UnboundedReceiver<Vec<u8>>) {
    while let Some(bytes) = unwritten.recv().await
        && stdin.write_all(&bytes).await.is_ok()
    {}
}

async fn attend(mut child: Child, tell: mpsc::Sender<News>) {
    let (mut streams, (exit, exited)) = (JoinSet::new(), tokio::sync::watch::channel(()));
    if let Some((stdout, stderr)) = child.stdout.take().zip(child.stderr.take()) {
        streams.spawn(relay("stdout", stdout, tell.clone(), exited.clone()));
        streams.spawn(relay("stderr", stderr, tell.clone(), exited));
    }
    let status = child.wait().await.ok();
    drop(exit);
    streams.join_all().await;
    let _ = tell.send(News::Exit(status)).await;
}

async fn relay(
    name: &'static str,
    mut stream: impl AsyncRead + Unpin,
    tell: mpsc::Sender<News>,
    mut exited: tokio::sync::watch::Receiver<()>,
) {
    loop {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let silence = async {
            let _ = exited.changed().await;
            tokio::time::sleep(LINGER).await;
        };
        let read = tokio::select! {
            read = stream.read_buf(&mut chunk) => read.unwrap_or(0),
            () = silence => 0,
        };
        if read == 0 || tell.send(News::Output(name, chunk)).await.is_err() {
            return;
        }
    }
}

/// Gives `"stdout"` or `"stderr"` and some bytes, or at the end `"exit"`, the code and the signal.
fn next(Context { runtime, owner, .. }: &mut Context, args: &mut Args) -> Reply {
    let id = args.next("id").natural()?;
    let news = runtime.processes.all.borrow().get(&id).context("it has ended")?.news.clone();
    runtime.later(*owner, |promise| async move {
        match news.lock().await.recv().await.unwrap_or(News::Exit(None)) {
            News::Output(stream, bytes) => promise.keep((stream, BString::from(bytes))),
            News::Exit(status) => {
                let signal = status.and_then(|it| it.signal()).unwrap_or(0);
                let code = status.and_then(|it| it.code()).unwrap_or(128 + signal);
                promise.keep(("exit", code, signal));
            }
        }
    })
}

/// Nil closes its input.
fn write(Context { runtime, .. }: &mut Context, args: &mut Args) -> Reply {
    let (id, bytes) = (args.next("id").natural()?, args.next("data").optional(Arg::bytes)?);
    if let Some(process) = runtime.processes.all.borrow_mut().get_mut(&id) {
        match bytes {
            Some(bytes) => drop(process.stdin.as_ref().context("its input is closed")?.send(bytes)),
            None => process.stdin = None,
        }
    }
    runtime.reply(())
}

fn kill(Context { runtime, .. }: &mut Context, args: &mut Args) -> Reply {
    let id = args.next("id").natural()?;
    let signal = args.next("signal").optional(|it| match it.integer() {
        Ok(number) => Signal::from_named_raw(number as i32).ok_or_else(|| it.expected("a signal")),
        Err(_) => it.choice(SIGNALS),
    })?;
    if let Some(process) = runtime.processes.all.borrow().get(&id) {
        process.family.signal(signal.unwrap_or(Signal::TERM));
    }
    runtime.reply(())
}

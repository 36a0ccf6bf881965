//! A command in a fresh shell, for the `bash` tool, its jobs and another agent's terminals.
//!
//! The shell has no terminal to read or draw on. It is done when it exits, whoever still holds its
//! output, and what it leaves running goes on until the engine ends.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;
use std::{env, mem};

use encoding_rs::{Decoder, UTF_8};
use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::Child;
use tokio::sync::watch;
use tokio::time;
use tokio_util::sync::CancellationToken;

use super::job::Job;
use super::output::{Output, keep_end};
use super::{Context, Progress, Screen};
use crate::process::Family;
use crate::protocol::Secret;
use crate::sandbox::Sandbox;

/// How long a command gets to remove its lock files between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(200);
/// How much live output waits for a slow listener.
const MAX_UNSENT_BYTES: usize = 16 * 1024;

/// Keeps programs from waiting for a person or drawing for one.
const UNATTENDED: [(&str, &str); 6] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

pub struct Shell {
    child: Child,
    family: Family,
    pipe: pipe::Receiver,
}

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

/// Who takes a command's output as it comes.
pub enum Sink {
    Call(Progress),
    Job(Arc<Job>),
    Terminal(watch::Sender<Screen>),
}

impl Shell {
    /// With stdout and stderr on one pipe, which keeps them in order.
    pub fn start(script: &str, context: &Context, sandbox: Option<&Sandbox>) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        let prefix = sandbox.map(Sandbox::prefix).transpose()?;
        let (child, family) = Family::start(prefix.as_slice().as_flattened(), script, |command| {
            command.current_dir(&context.directory).stdout(writer.try_clone()?).stderr(writer);
            for (name, value) in env::vars_os() {
                if is_hidden(&name.to_string_lossy(), &value.to_string_lossy(), context) {
                    command.env_remove(name);
                }
            }
            command.envs(UNATTENDED).env("PWD", &context.directory);
            Ok(())
        })?;
        Ok(Self { child, family, pipe })
    }

    /// Runs it with no time limit. `stop` ends it, and whatever it has left running.
    pub async fn run_in_background(
        self,
        sink: Sink,
        stop: CancellationToken,
    ) -> io::Result<Ending> {
        let (ending, _) = self.run(sink, Duration::MAX, stop.clone(), stop).await?;
        Ok(ending)
    }

    /// Runs it to its end. What it leaves behind was meant to go on, and does until `dismiss`.
    pub async fn run(
        self,
        sink: Sink,
        limit: Duration,
        cancel: CancellationToken,
        dismiss: CancellationToken,
    ) -> io::Result<(Ending, Output)> {
        let Self { mut child, mut family, pipe } = self;
        let mut reader = Reader::new(pipe, sink);
        let ending = tokio::select! {
            status = child.wait() => Ending::Exited(status?),
            () = time::sleep(limit) => Ending::TimedOut,
            () = cancel.cancelled() => Ending::Interrupted,
            never = async { reader.read_to_end().await; std::future::pending().await } => never,
        };
        if let Ending::Exited(_) = ending {
            tokio::spawn(async move { dismiss.run_until_cancelled(family.ended()).await });
        } else {
            family.signal(Signal::TERM);
            let _ = time::timeout(GRACE, reader.read_to_end()).await;
            drop(family);
        }
        Ok((ending, reader.finish()))
    }
}

fn is_hidden(name: &str, value: &str, context: &Context) -> bool {
    // A short key is a placeholder such as "none", which may well be part of something else.
    let holds = |Secret(key): &Secret| match key.len() {
        0 => false,
        1..16 => value == key,
        _ => value.contains(key),
    };
    // CDPATH would send `cd` somewhere other than where the permission rules expect.
    name == "CDPATH"
        || context.hidden_variables.iter().any(|hidden| hidden == name)
        || context.secrets.iter().any(holds)
}

/// Collects a command's output and passes it on live, as fast as the listener takes it.
struct Reader {
    pipe: pipe::Receiver,
    ended: bool,
    decoder: Decoder,
    output: Output,
    sink: Sink,
    unsent: String,
}

impl Reader {
    fn new(pipe: pipe::Receiver, sink: Sink) -> Self {
        let decoder = UTF_8.new_decoder_with_bom_removal();
        let (output, unsent) = Default::default();
        Self { pipe, ended: false, decoder, output, sink, unsent }
    }

    /// Loses nothing if it is dropped midway.
    async fn read_to_end(&mut self) {
        let mut buffer = vec![0; 64 * 1024];
        let progress = match &self.sink {
            Sink::Call(progress) => Some(progress.clone()),
            Sink::Job(_) | Sink::Terminal(_) => None,
        };

        while !self.ended {
            tokio::select! {
                biased;
                Some(permit) = async { progress.as_ref()?.reserve().await.ok() }, if !self.unsent.is_empty() => {
                    permit.send(mem::take(&mut self.unsent));
                }
                read = self.pipe.read(&mut buffer) => {
                    let length = read.unwrap_or(0);
                    self.ended = length == 0;
                    self.take(&buffer[..length], false);
                    // A flood of output must not starve the rest of the engine.
                    tokio::task::yield_now().await;
                }
            }
        }
    }

    fn take(&mut self, bytes: &[u8], last: bool) {
        let capacity = self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0);
        let mut text = String::with_capacity(capacity);
        let _ = self.decoder.decode_to_string(bytes, &mut text, last);
        match &self.sink {
            Sink::Job(job) => return job.push(&text),
            Sink::Terminal(screen) => return screen.send_modify(|screen| screen.push(&text)),
            Sink::Call(_) => {}
        }
        self.output.push(&text);
        self.unsent.push_str(&text);
        keep_end(&mut self.unsent, MAX_UNSENT_BYTES);
    }

    /// Takes what is in the pipe now, and no more: a background job may write for ever.
    fn finish(mut self) -> Output {
        let mut rest = vec![0; rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0) as usize];
        let length = rustix::io::read(&self.pipe, &mut rest[..]).unwrap_or(0);
        self.take(&rest[..length], true);
        if !self.ended {
            // Closing the pipe would kill such a job with SIGPIPE.
            let (mut pipe, sink) = (self.pipe, self.sink);
            let job = if let Sink::Job(job) = sink { Some(job) } else { None };
            tokio::spawn(async move {
                let mut buffer = vec![0; 16 * 1024];
                while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
                    if let Some(job) = &job {
                        job.push(&String::from_utf8_lossy(&buffer[..length]));
                    }
                }
            });
        }
        self.output
    }
}

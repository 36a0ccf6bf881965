//! `bash`: one command in a fresh shell.
//!
//! The shell leads a session of its own, so it has no terminal to read or draw on, and one signal
//! reaches everything that it started. It is done when it exits, whoever still holds its output.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{env, mem};

use encoding_rs::{Decoder, UTF_8};
use process_wrap::std::{CommandWrap, CommandWrapper, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time;
use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, spec};
use super::output::{Favour, Output, keep_end};
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError, count};
use crate::protocol::{Access, Secret, ToolResult, ToolSpec};

const DEFAULT_SECONDS: usize = 120;
const MAX_SECONDS: usize = 3600;
/// Linux refuses a longer argument.
const MAX_COMMAND_BYTES: usize = 127 * 1024;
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

pub struct Bash;

impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        spec(
            "bash",
            "Run a command in a fresh shell in the working directory, with no stdin or terminal. \
             Long output is cut and saved to a file. Start servers with `> log 2>&1 &`. \
             For files, prefer read, edit, grep and glob.",
            &[("command", "string", "")],
            &[("timeout", "integer", "Seconds; default 120")],
        )
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        let command = arguments.name("command")?;
        if command.len() > MAX_COMMAND_BYTES {
            let limit = MAX_COMMAND_BYTES / 1024;
            return Err(arguments.invalid(&format!("`command` is over {limit} KiB; use write")));
        }
        let seconds = arguments.number("timeout")?.unwrap_or(DEFAULT_SECONDS).min(MAX_SECONDS);
        Ok(Call::new(Shell { command, seconds, context: context.clone() }))
    }
}

struct Shell {
    command: String,
    seconds: usize,
    context: Context,
}

enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

impl Action for Shell {
    fn access(&self) -> Access {
        Access::Command(self.command.clone())
    }

    fn run(self: Arc<Self>, progress: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        Box::pin(async move {
            let (ending, output) = self.execute(progress, cancel).await.map_err(|error| {
                let directory = self.context.directory.display();
                ToolError::new("failed", format!("Cannot run bash in {directory}: {error}."))
            })?;
            let lines = output.lines();
            let text = output.finish(Favour::End, &self.context.output_folder).await?;
            let (summary, note) = match ending {
                Ending::Exited(status) if status.success() && lines == 0 => {
                    return Ok(ToolResult::new("[No output.]", "no output"));
                }
                Ending::Exited(status) if status.success() => {
                    return Ok(ToolResult::new(text, count(lines, "line")));
                }
                Ending::Exited(status) => match (status.code(), status.signal().unwrap_or(0)) {
                    (Some(code), _) => (format!("exit {code}"), format!("Exit code {code}.")),
                    (None, signal) => {
                        (format!("signal {signal}"), format!("Killed by signal {signal}."))
                    }
                },
                Ending::TimedOut => {
                    let advice = "Raise `timeout`, or run it in the background.";
                    ("timed out".into(), format!("Timed out after {} s. {advice}", self.seconds))
                }
                Ending::Interrupted => ("interrupted".into(), "Interrupted.".into()),
            };
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            Err(ToolError::new(summary, format!("{text}{gap}[{note}]")))
        })
    }
}

impl Shell {
    async fn execute(
        &self,
        progress: Progress,
        cancel: CancellationToken,
    ) -> io::Result<(Ending, Output)> {
        let (mut shell, pipe) = self.spawn()?;
        let mut group = Group(shell.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let mut reader = Reader::new(pipe, progress);
        let ending = tokio::select! {
            status = shell.wait() => Ending::Exited(status?),
            () = time::sleep(Duration::from_secs(self.seconds as u64)) => Ending::TimedOut,
            () = cancel.cancelled() => Ending::Interrupted,
            never = async { reader.read_to_end().await; std::future::pending().await } => never,
        };
        if let Ending::Exited(_) = ending {
            // What it left in the background was meant to go on.
            group.0 = None;
        } else {
            group.signal(Signal::TERM);
            let _ = time::timeout(GRACE, reader.read_to_end()).await;
        }
        drop(group);
        Ok((ending, reader.finish()))
    }

    /// Starts the shell with stdout and stderr on one pipe, which keeps them in order.
    fn spawn(&self) -> io::Result<(Child, pipe::Receiver)> {
        let (reader, writer) = io::pipe()?;
        let mut command = std::process::Command::new("bash");
        command.args(["-c", "--", &self.command]).current_dir(&self.context.directory);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        for (name, value) in env::vars_os() {
            if self.hides(&name.to_string_lossy(), &value.to_string_lossy()) {
                command.env_remove(name);
            }
        }
        command.envs(UNATTENDED).env("PWD", &self.context.directory);
        // Only the wrapper's call to setsid is wanted: `Group` does the killing.
        ProcessSession.pre_spawn(&mut command, &CommandWrap::with_new("bash", |_| {}))?;
        let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        Ok((Command::from(command).spawn()?, pipe))
    }

    fn hides(&self, name: &str, value: &str) -> bool {
        // A short key is a placeholder such as "none", which may well be part of something else.
        let holds = |Secret(key): &Secret| match key.len() {
            0 => false,
            1..16 => value == key,
            _ => value.contains(key),
        };
        // CDPATH would send `cd` somewhere other than where the permission rules expect.
        name == "CDPATH"
            || self.context.hidden_variables.iter().any(|hidden| hidden == name)
            || self.context.secrets.iter().any(holds)
    }
}

/// The shell's process group, which is killed when this is dropped.
struct Group(Option<Pid>);

impl Group {
    fn signal(&self, signal: Signal) {
        if let Some(leader) = self.0 {
            // It fails only if they have all exited.
            let _ = kill_process_group(leader, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// Collects a command's output and passes it on live, as fast as the listener takes it.
struct Reader {
    pipe: pipe::Receiver,
    ended: bool,
    decoder: Decoder,
    output: Output,
    progress: Progress,
    unsent: String,
}

impl Reader {
    fn new(pipe: pipe::Receiver, progress: Progress) -> Self {
        let decoder = UTF_8.new_decoder_with_bom_removal();
        let (output, unsent) = Default::default();
        Self { pipe, ended: false, decoder, output, progress, unsent }
    }

    /// Loses nothing if it is dropped midway.
    async fn read_to_end(&mut self) {
        let mut buffer = vec![0; 64 * 1024];
        let progress = self.progress.clone();
        while !self.ended {
            tokio::select! {
                biased;
                Ok(permit) = progress.reserve(), if !self.unsent.is_empty() => {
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
            let mut pipe = self.pipe;
            tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        }
        self.output
    }
}

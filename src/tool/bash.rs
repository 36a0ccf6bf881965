//! `bash`: one command in a fresh shell.
//!
//! The shell has no terminal to read or draw on. It is done when it exits, whoever still holds its
//! output, and what it leaves running goes on until the engine ends.

use std::io;
use std::os::unix::process::ExitStatusExt;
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

use super::arguments::{Arguments, spec};
use super::job::{Job, Jobs};
use super::output::{Favour, Output, keep_end};
use super::{Action, Call, Context, Pending, Progress, Screen, Tool, ToolError};
use crate::process::Family;
use crate::protocol::{Access, Secret, ToolResult, ToolSpec};
use crate::sandbox::Sandbox;
use crate::text::figures::counted;

const DEFAULT_SECONDS: usize = 120;
const MAX_SECONDS: usize = 3600;
/// Linux refuses a longer argument.
const MAX_COMMAND_BYTES: usize = 127 * 1024;
/// How long a command gets to remove its lock files between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(200);
/// How much live output waits for a slow listener.
const MAX_UNSENT_BYTES: usize = 16 * 1024;

const RETRY: &str = " If the sandbox is the cause, call again with `unconfined`.";

/// Keeps programs from waiting for a person or drawing for one.
const UNATTENDED: [(&str, &str); 6] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

pub struct Bash {
    /// Without them, no command can be started in the background.
    pub jobs: Option<Jobs>,
    pub sandbox: Option<Arc<Sandbox>>,
}

impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        let mut optional = vec![("timeout", "integer", "Seconds; default 120")];
        if self.jobs.is_some() {
            optional.push(("background", "boolean", "For servers; see job"));
        }
        if self.sandbox.is_some() {
            optional.push(("unconfined", "boolean", "Ask the user to run it outside the sandbox"));
        }
        spec(
            "bash",
            "Run a command in a fresh shell in the working directory, with no stdin or terminal. \
             Long output is cut and saved to a file. For files, prefer read, edit, grep and glob.",
            &[("command", "string", "")],
            &optional,
        )
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        let command = arguments.name("command")?;
        if command.len() > MAX_COMMAND_BYTES {
            let limit = MAX_COMMAND_BYTES / 1024;
            return Err(arguments.invalid(&format!("`command` is over {limit} KiB; use write")));
        }
        let seconds = arguments.number("timeout")?.unwrap_or(DEFAULT_SECONDS).min(MAX_SECONDS);
        let jobs = match arguments.flag("background")? {
            true => Some(self.jobs.clone().ok_or_else(|| {
                arguments
                    .invalid("`background` is not on offer; end the command with `> log 2>&1 &`")
            })?),
            false => None,
        };
        let access = match &self.sandbox {
            Some(_) => Access::Sandboxed {
                command: command.clone(),
                is_confined: !arguments.flag("unconfined")?,
            },
            None => Access::Command(command.clone()),
        };
        let is_confined = matches!(access, Access::Sandboxed { is_confined: true, .. });
        let sandbox = self.sandbox.clone().filter(|_| is_confined);
        Ok(Call::new(Shell { command, access, sandbox, seconds, jobs, context: context.clone() }))
    }
}

struct Shell {
    command: String,
    access: Access,
    sandbox: Option<Arc<Sandbox>>,
    seconds: usize,
    /// Where it goes, if it is for the background.
    jobs: Option<Jobs>,
    context: Context,
}

enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

impl Action for Shell {
    fn access(&self) -> Access {
        self.access.clone()
    }

    fn run(self: Arc<Self>, progress: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        Box::pin(async move {
            if let Some(jobs) = &self.jobs {
                return self.start_job(jobs);
            }
            let started = self.spawn().map_err(|error| self.failed(&error))?;
            let (limit, sink) = (Duration::from_secs(self.seconds as u64), Sink::Call(progress));
            let ended = execute(started, sink, limit, cancel, CancellationToken::new()).await;
            let (ending, output) = ended.map_err(|error| self.failed(&error))?;
            let lines = output.lines();
            let text = output.finish(Favour::End, &self.context.output_folder).await?;
            let (summary, note) = match ending {
                Ending::Exited(status) if status.success() && lines == 0 => {
                    return Ok(ToolResult::new("[No output.]", "no output"));
                }
                Ending::Exited(status) if status.success() => {
                    return Ok(ToolResult::new(text, counted(lines, "line")));
                }
                Ending::Exited(status) => match (status.code(), status.signal().unwrap_or(0)) {
                    (Some(code), _) => {
                        let advice = if self.sandbox.is_some() { RETRY } else { "" };
                        (format!("exit {code}"), format!("Exit code {code}.{advice}"))
                    }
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

/// Starts a command, and gives the work of showing it on `screen` until it ends or is stopped.
pub(super) fn show(
    command: &str,
    context: &Context,
    sandbox: Option<&Arc<Sandbox>>,
    screen: watch::Sender<Screen>,
    stop: CancellationToken,
) -> io::Result<impl Future<Output = ()> + use<>> {
    let (access, command) = (Access::Command(command.to_owned()), command.to_owned());
    let (sandbox, context) = (sandbox.cloned(), context.clone());
    let started = Shell { command, access, sandbox, seconds: 0, jobs: None, context }.spawn()?;
    Ok(async move {
        let sink = Sink::Terminal(screen.clone());
        let exit = match execute(started, sink, Duration::MAX, stop.clone(), stop).await {
            Ok((Ending::Exited(status), _)) => status,
            _ => ExitStatus::from_raw(Signal::TERM.as_raw()),
        };
        screen.send_modify(|screen| screen.exit = Some(exit));
    })
}

impl Shell {
    fn start_job(&self, jobs: &Jobs) -> Result<ToolResult, ToolError> {
        let job = jobs.add(&self.command)?;
        let started = self.spawn().map_err(|error| {
            job.end("failed".to_owned());
            self.failed(&error)
        })?;
        let id = job.id;
        tokio::spawn(async move {
            let (sink, stop) = (Sink::Job(job.clone()), job.stop.clone());
            job.end(match execute(started, sink, Duration::MAX, stop.clone(), stop).await {
                Ok((Ending::Exited(status), _)) => match status.code() {
                    Some(code) => format!("exit {code}"),
                    None => format!("signal {}", status.signal().unwrap_or(0)),
                },
                Ok((Ending::Interrupted | Ending::TimedOut, _)) => "stopped".to_owned(),
                Err(error) => format!("failed: {error}"),
            });
        });
        Ok(ToolResult::new(format!("[Started job {id}.]"), format!("job {id}")))
    }

    /// Starts the shell with stdout and stderr on one pipe, which keeps them in order.
    fn spawn(&self) -> io::Result<Started> {
        let (reader, writer) = io::pipe()?;
        let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        let prefix = self.sandbox.as_deref().map(Sandbox::prefix).transpose()?;
        let prefix = prefix.as_slice().as_flattened();
        let (shell, family) = Family::start(prefix, &self.command, |command| {
            command.current_dir(&self.context.directory).stdout(writer.try_clone()?).stderr(writer);
            for (name, value) in env::vars_os() {
                if self.hides(&name.to_string_lossy(), &value.to_string_lossy()) {
                    command.env_remove(name);
                }
            }
            command.envs(UNATTENDED).env("PWD", &self.context.directory);
            Ok(())
        })?;
        Ok(Started { shell, family, pipe })
    }

    fn failed(&self, error: &io::Error) -> ToolError {
        let directory = self.context.directory.display();
        ToolError::new("failed", format!("Cannot run bash in {directory}: {error}."))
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

struct Started {
    shell: Child,
    family: Family,
    pipe: pipe::Receiver,
}

/// Runs a shell to its end. What it leaves behind was meant to go on, and does until `dismiss`.
async fn execute(
    Started { mut shell, mut family, pipe }: Started,
    sink: Sink,
    limit: Duration,
    cancel: CancellationToken,
    dismiss: CancellationToken,
) -> io::Result<(Ending, Output)> {
    let mut reader = Reader::new(pipe, sink);
    let ending = tokio::select! {
        status = shell.wait() => Ending::Exited(status?),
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

/// Who takes a command's output as it comes.
enum Sink {
    Call(Progress),
    Job(Arc<Job>),
    Terminal(watch::Sender<Screen>),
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

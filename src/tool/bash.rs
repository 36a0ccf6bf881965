//! `bash`: one command in a fresh shell.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, spec};
use super::job::Jobs;
use super::output::Favour;
use super::shell::{Ending, Shell, Sink};
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError};
use crate::protocol::{Access, ToolResult, ToolSpec};
use crate::sandbox::Sandbox;
use crate::text::figures::counted;

const DEFAULT_SECONDS: usize = 120;
const MAX_SECONDS: usize = 3600;
/// Linux refuses a longer argument.
const MAX_COMMAND_BYTES: usize = 127 * 1024;
const RETRY: &str = " If the sandbox is the cause, call again with `unconfined`.";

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
        Ok(Call::new(Invocation {
            command,
            access,
            sandbox,
            seconds,
            jobs,
            context: context.clone(),
        }))
    }
}

struct Invocation {
    command: String,
    access: Access,
    sandbox: Option<Arc<Sandbox>>,
    seconds: usize,
    /// Where it goes, if it is for the background.
    jobs: Option<Jobs>,
    context: Context,
}

impl Action for Invocation {
    fn access(&self) -> Access {
        self.access.clone()
    }

    fn run(self: Arc<Self>, progress: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        Box::pin(async move {
            if let Some(jobs) = &self.jobs {
                return self.start_job(jobs);
            }
            let shell = self.start()?;
            let (limit, sink) = (Duration::from_secs(self.seconds as u64), Sink::Call(progress));
            let ended = shell.run(sink, limit, cancel, CancellationToken::new()).await;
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

impl Invocation {
    fn start_job(&self, jobs: &Jobs) -> Result<ToolResult, ToolError> {
        let job = jobs.add(&self.command)?;
        let shell = self.start().inspect_err(|_| job.end("failed".to_owned()))?;
        let id = job.id;
        tokio::spawn(async move {
            let (sink, stop) = (Sink::Job(job.clone()), job.stop.clone());
            job.end(match shell.run_in_background(sink, stop).await {
                Ok(Ending::Exited(status)) => match status.code() {
                    Some(code) => format!("exit {code}"),
                    None => format!("signal {}", status.signal().unwrap_or(0)),
                },
                Ok(Ending::Interrupted | Ending::TimedOut) => "stopped".to_owned(),
                Err(error) => format!("failed: {error}"),
            });
        });
        Ok(ToolResult::new(format!("[Started job {id}.]"), format!("job {id}")))
    }

    fn start(&self) -> Result<Shell, ToolError> {
        let started = Shell::start(&self.command, &self.context, self.sandbox.as_deref());
        started.map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &io::Error) -> ToolError {
        let directory = self.context.directory.display();
        ToolError::new("failed", format!("Cannot run bash in {directory}: {error}."))
    }
}

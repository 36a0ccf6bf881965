//! `job`: the commands that `bash` started in the background, and what they have printed.

use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::arguments::{Arguments, spec};
use super::output::{Favour, Output, clip, keep_end, plain};
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError};
use crate::lock::held;
use crate::protocol::{Access, JobInfo, ToolResult, ToolSpec};
use crate::text::figures::counted;

const MAX_RUNNING: usize = 16;
/// Past this, the oldest job that has ended is forgotten.
const MAX_KEPT: usize = 32;
const MAX_WAIT_SECONDS: usize = 3600;
const MAX_TAIL_BYTES: usize = 64 * 1024;
const LISTED_COMMAND_BYTES: usize = 200;

/// One session's jobs. Clones share them, and dropping the last stops them all.
#[derive(Clone, Default)]
pub struct Jobs {
    kept: Arc<Mutex<Vec<Kept>>>,
    endings: watch::Sender<()>,
}

/// A job, and what stops it when it is forgotten.
type Kept = (Arc<Job>, DropGuard);

#[derive(Default)]
pub struct Job {
    pub id: usize,
    command: String,
    pub stop: CancellationToken,
    ended: CancellationToken,
    endings: watch::Sender<()>,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    /// What the model has yet to see.
    unread: Output,
    /// The latest output, for the user.
    tail: String,
    ending: Option<String>,
}

impl Jobs {
    pub fn list(&self) -> Vec<JobInfo> {
        held(&self.kept).iter().map(|(job, _)| job.info()).collect()
    }

    /// Changes whenever a job ends, and closes once none is left that could.
    pub fn endings(&self) -> watch::Receiver<()> {
        self.endings.subscribe()
    }

    /// The end of a job's output. Looking takes nothing from what the model will read.
    pub fn output(&self, id: usize) -> Option<String> {
        self.find(id).map(|job| plain(&held(&job.record).tail))
    }

    /// Says whether there is such a job, and does not wait for it to end.
    pub fn stop(&self, id: usize) -> bool {
        self.find(id).map(|job| job.stop.cancel()).is_some()
    }

    pub(super) fn add(&self, command: &str) -> Result<Arc<Job>, ToolError> {
        let mut jobs = held(&self.kept);
        if jobs.iter().filter(|(job, _)| !job.ended.is_cancelled()).count() >= MAX_RUNNING {
            let problem = format!("{MAX_RUNNING} jobs are running; stop one first.");
            return Err(ToolError::new("too many jobs", problem));
        }
        let id = jobs.last().map_or(1, |(job, _)| job.id + 1);
        if jobs.len() >= MAX_KEPT
            && let Some(oldest) = jobs.iter().position(|(job, _)| job.ended.is_cancelled())
        {
            jobs.remove(oldest);
        }
        let job = Arc::new(Job {
            id,
            command: command.to_owned(),
            endings: self.endings.clone(),
            ..Job::default()
        });
        jobs.push((job.clone(), job.stop.clone().drop_guard()));
        Ok(job)
    }

    fn find(&self, id: usize) -> Option<Arc<Job>> {
        held(&self.kept).iter().find(|(job, _)| job.id == id).map(|(job, _)| job.clone())
    }
}

impl Job {
    pub fn push(&self, text: &str) {
        let mut record = held(&self.record);
        record.unread.push(text);
        record.tail.push_str(text);
        keep_end(&mut record.tail, MAX_TAIL_BYTES);
    }

    pub fn end(&self, ending: String) {
        held(&self.record).ending = Some(ending);
        self.ended.cancel();
        self.endings.send_replace(());
    }

    fn info(&self) -> JobInfo {
        let ending = held(&self.record).ending.clone();
        let (id, command, running) = (self.id, self.command.clone(), ending.is_none());
        JobInfo { id, command, state: ending.unwrap_or_else(|| "running".to_owned()), running }
    }
}

impl Tool for Jobs {
    fn spec(&self) -> ToolSpec {
        spec(
            "job",
            "Read a background command's new output, or stop it. Without id, list them.",
            &[],
            &[
                ("id", "integer", ""),
                ("wait", "integer", "Seconds to wait for its end"),
                ("stop", "boolean", ""),
            ],
        )
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        let (id, stop) = (arguments.number("id")?, arguments.flag("stop")?);
        if stop && id.is_none() {
            return Err(arguments.invalid("`stop` needs an `id`"));
        }
        let wait = arguments.number("wait")?.unwrap_or(0).min(MAX_WAIT_SECONDS);
        let (wait, folder) = (Duration::from_secs(wait as u64), context.output_folder.clone());
        Ok(Call::new(Visit { jobs: self.clone(), id, stop, wait, folder }))
    }
}

struct Visit {
    jobs: Jobs,
    id: Option<usize>,
    stop: bool,
    wait: Duration,
    folder: PathBuf,
}

impl Action for Visit {
    /// The command was judged when it started. What is left is the session's own output.
    fn access(&self) -> Access {
        Access::Read(self.folder.clone())
    }

    fn run(self: Arc<Self>, _: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        Box::pin(async move {
            let Some(id) = self.id else { return Ok(self.list()) };
            let job = self.jobs.find(id).ok_or_else(|| {
                let problem = format!("There is no job {id}; jobs end when vireo does.");
                ToolError::new("not found", problem)
            })?;
            if self.stop {
                job.stop.cancel();
                job.ended.cancelled().await;
            }
            let waiting = time::timeout(self.wait, job.ended.cancelled());
            cancel.run_until_cancelled(waiting).await.ok_or_else(ToolError::interrupted)?.ok();
            // In this order, a job that is said to have ended has no output still to come.
            let state = job.info().state;
            let unread = mem::take(&mut held(&job.record).unread);
            let text = unread.finish(Favour::End, &self.folder).await?;
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            Ok(ToolResult::new(format!("{text}{gap}[Job {id}: {state}.]"), state))
        })
    }
}

impl Visit {
    fn list(&self) -> ToolResult {
        let line = |job: &JobInfo| {
            let command = job.command.replace('\n', " ");
            format!("{}\t{}\t{}", job.id, job.state, clip(&command, LISTED_COMMAND_BYTES))
        };
        let lines: Vec<_> = self.jobs.list().iter().map(line).collect();
        let output = if lines.is_empty() { "[No jobs.]".to_owned() } else { lines.join("\n") };
        ToolResult::new(output, counted(lines.len(), "job"))
    }
}

//! The commands that a session runs in the background: their list, their output, and a stop.
//!
//! The engine says when one ends. Output is asked for, and only while it is on screen.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::Ui;
use super::canvas::{Label, gist};
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use crate::protocol::{
    JobInfo, JobRequest, Level, Part, SessionId, ToolCall, ToolResult, ToolStatus,
};
use crate::text::Token;
use crate::text::figures::counted;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("job.open", "Read a background command's output", |ui, call| {
        ui.with_job(call.number(), Ui::read_job)
    })
    .ex(&["jobs"])
    .taking("NUMBER")
    .slash(&["jobs"]),
    Command::new("job.stop", "Stop a background command", Ui::stop_some_job)
        .ex(&["jobstop"])
        .taking("NUMBER"),
];

/// How often output that is on screen is asked for.
const WATCHING: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Jobs {
    listed: Vec<JobInfo>,
    /// The job whose output the document was opened on, and what that says now.
    read: Option<(usize, Part)>,
    pub due: Option<Instant>,
}

impl Ui {
    /// How many run, and a hint.
    pub(super) fn job_label(&self) -> Option<(Label, Label)> {
        let count = self.thread.jobs.listed.iter().filter(|job| job.running).count();
        let hint = match self.job_on_screen() {
            _ if count == 0 => return None,
            Some(job) if job.running => self.hint("job.stop", "stop"),
            _ => self.hint("job.open", "read"),
        };
        Some((Label::new(counted(count, "job"), Token::Muted), hint))
    }

    pub(super) fn list_jobs_when_due(&mut self) {
        if self.thread.jobs.due.take_if(|due| *due <= Instant::now()).is_some()
            && let Some(session) = self.thread.id().cloned()
        {
            self.try_ask(JobRequest::List { session: session.clone() }, move |ui, listed| {
                ui.take_jobs(&session, listed.unwrap_or_default());
            });
        }
    }

    fn take_jobs(&mut self, session: &SessionId, listed: Vec<JobInfo>) {
        let is_watched = self.job_on_screen().is_some_and(|job| job.running);
        let Some(jobs) = self.thread_of(session).map(|thread| &mut thread.jobs) else { return };
        let next = is_watched.then(|| Instant::now() + WATCHING);
        (jobs.listed, jobs.due) = (listed, jobs.due.or(next));
        let Some(job) = self.job_on_screen().filter(|_| self.thread.id() == Some(session)).cloned()
        else {
            return;
        };
        let session = session.clone();
        self.ask(JobRequest::Output { session: session.clone(), id: job.id }, move |ui, output| {
            let read = (job.id, page(&job, output));
            let is_open = ui.thread.id() == Some(&session) && ui.is_reading(&title(job.id));
            if is_open && ui.thread.jobs.read.replace(read.clone()).as_ref() != Some(&read) {
                ui.rewrite_document(read.1);
            }
        });
    }

    fn job_on_screen(&self) -> Option<&JobInfo> {
        let Jobs { listed, read, .. } = &self.thread.jobs;
        let (id, _) = read.as_ref().filter(|(id, _)| self.is_reading(&title(*id)))?;
        listed.iter().find(|job| job.id == *id)
    }

    /// Does `then` with the job of that number, or the only one, or else the one that is picked.
    fn with_job(&mut self, id: Option<usize>, then: fn(&mut Ui, JobInfo) -> Outcome) -> Outcome {
        let session = self.begun()?;
        self.wait_for(JobRequest::List { session: session.clone() }, move |ui, listed| {
            let listed: Vec<JobInfo> = listed?;
            ui.take_jobs(&session, listed.clone());
            ensure!(!listed.is_empty(), "this session has no background commands");
            let only = (listed.len() == 1).then(|| listed[0].id);
            let items = listed.iter().rev().map(|job| {
                let label = format!("{} {}", job.id, gist(&job.command));
                Item::new(job.id.to_string(), label).detail(&job.state)
            });
            let items = items.collect();
            let find = move |id: usize| {
                let job = listed.iter().find(|job| job.id == id).cloned();
                job.with_context(|| format!("this session has no job {id}"))
            };
            if let Some(id) = id.or(only) {
                return then(ui, find(id)?);
            }
            let with = |action: fn(&mut Ui, JobInfo) -> Outcome| {
                let find = find.clone();
                move |ui: &mut Ui, item: Item| action(ui, find(item.value.parse()?)?)
            };
            let picker = Picker::new("Background commands", with(then));
            ui.open_picker(picker.on_stop(with(Ui::stop_job)).with_items(items));
            Ok(())
        })
    }

    fn read_job(&mut self, job: JobInfo) -> Outcome {
        let request = JobRequest::Output { session: self.begun()?, id: job.id };
        self.wait_for(request, move |ui, output| {
            let page = page(&job, output?);
            ui.open_document(&title(job.id), page.clone());
            let window = ui.thread.windows.active_mut();
            window.readings.entry(window.buffer).or_default().follow();
            ui.thread.jobs.read = Some((job.id, page));
            ui.thread.jobs.due = Some(Instant::now());
            Ok(())
        })
    }

    fn stop_some_job(&mut self, call: &Call) -> Outcome {
        self.with_job(call.number().or(self.job_on_screen().map(|job| job.id)), Ui::stop_job)
    }

    fn stop_job(&mut self, JobInfo { id, running, state, .. }: JobInfo) -> Outcome {
        ensure!(running, "job {id} has ended: {state}");
        self.close_overlay();
        self.ask(JobRequest::Stop { session: self.begun()?, id }, move |ui, ()| {
            ui.notify(Level::Info, format!("Stopped job {id}."));
        });
        Ok(())
    }
}

fn title(id: usize) -> String {
    format!("Job {id}")
}

fn page(job: &JobInfo, output: String) -> Part {
    Part::Tool(ToolCall {
        name: "bash".to_owned(),
        arguments: serde_json::json!({ "command": job.command }).to_string(),
        status: ToolStatus::Completed,
        result: ToolResult::new(output, &job.state),
        ..ToolCall::default()
    })
}

//! Runs the tool calls of a step: neighbours that only read side by side, the rest in order.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::mpsc;

use super::approvals::{Gate, Passage};
use super::feed::Feed;
use super::run::Run;
use super::turn::Stop;
use crate::protocol::{Change, MessageId, PartId, ToolCall, ToolResult, ToolStatus, TurnSettings};
use crate::tool::{Call, Context, Stamps, Toolbox};

/// Pieces of live output that may wait for the engine.
const PROGRESS_BACKLOG: usize = 64;

/// What a turn's calls share.
pub(super) struct Workbench<'t> {
    run: &'t Run,
    toolbox: &'t Toolbox,
    pub gate: Gate<'t>,
    stamps: Stamps,
}

/// A call that the model made, parsed or refused.
struct Job {
    id: PartId,
    call: ToolCall,
    prepared: Result<Call, ToolResult>,
}

impl<'t> Workbench<'t> {
    pub fn new(run: &'t Run, settings: &TurnSettings, toolbox: &'t Toolbox) -> Self {
        let stamps = Stamps::default();
        for (_, call) in run.history().iter().flat_map(|message| message.calls()) {
            call.result.stamp.iter().for_each(|stamp| stamps.insert(stamp.clone()));
        }
        Self { run, toolbox, gate: Gate::new(run, settings), stamps }
    }

    /// Gives each call of `message` its result, and says whether there was any.
    pub async fn run_calls(&self, message: MessageId) -> Result<bool, Stop> {
        let jobs = self.jobs(message)?;
        let any = !jobs.is_empty();
        let reads = |job: &Job| job.prepared.as_ref().is_ok_and(Call::is_read_only);
        let mut jobs = jobs.into_iter().peekable();
        while let Some(first) = jobs.next() {
            let mut batch = vec![first];
            while let Some(next) = jobs.next_if(|next| reads(&batch[0]) && reads(next)) {
                batch.push(next);
            }
            let results = join_all(batch.into_iter().map(|job| self.finish(job))).await;
            results.into_iter().collect::<Result<(), Stop>>()?;
            if self.run.interrupted.is_cancelled() {
                return Err(Stop::Interrupted);
            }
        }
        Ok(any)
    }

    fn jobs(&self, message: MessageId) -> Result<Vec<Job>, Stop> {
        let context = self.context()?;
        let history = self.run.history();
        let calls =
            history.iter().rfind(|it| it.id == message).into_iter().flat_map(|it| it.calls());
        let job = |(index, call): (usize, &ToolCall)| Job {
            id: PartId { message, index },
            call: call.clone(),
            prepared: self.toolbox.prepare(call, &context).map_err(Into::into),
        };
        Ok(calls.map(job).collect())
    }

    fn context(&self) -> Result<Context, Stop> {
        let (run, policy) = (self.run, self.gate.policy()?);
        let mode = run.mode.get();
        Ok(Context {
            directory: run.directory.clone(),
            output_folder: run.core.outputs().join(&run.session.0),
            hidden_variables: run.core.providers.key_variables(),
            secrets: run.core.providers.secrets(),
            stamps: self.stamps.clone(),
            readable: Arc::new(move |root, found| policy.may_list(mode, root, found)),
        })
    }

    async fn finish(&self, Job { id, call, prepared }: Job) -> Result<(), Stop> {
        let outcome = match prepared {
            Ok(prepared) => match self.gate.pass(id, &call, &prepared).await? {
                Passage::Allowed => self.execute(id, prepared).await?,
                Passage::Refused(result) => Err(result),
            },
            Err(result) => Err(result),
        };
        let (status, result) = match outcome {
            Ok(result) => (ToolStatus::Completed, result),
            Err(result) => (ToolStatus::Error, result),
        };
        self.run.record(Change::ToolFinished { id, status, result })?;
        Ok(())
    }

    async fn execute(
        &self,
        id: PartId,
        call: Call,
    ) -> Result<Result<ToolResult, ToolResult>, Stop> {
        self.run.record(Change::ToolStarted { id })?;
        let (progress, mut output) = mpsc::channel::<String>(PROGRESS_BACKLOG);
        let mut running = pin!(call.run(progress, self.run.interrupted.clone()));
        let mut feed = Feed::new(self.run);
        loop {
            tokio::select! {
                result = &mut running => return Ok(result.map_err(Into::into)),
                Some(text) = output.recv() => feed.push(id, &text),
                () = feed.due() => feed.tick()?,
            }
        }
    }
}

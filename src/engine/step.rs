//! One step: a model request, streamed into an assistant message and tried again if it breaks.
//!
//! A step that breaks is discarded whole before the next attempt, and no call runs before its step
//! has finished. So a retry can repeat neither text nor a tool run.

use tokio::time::sleep;

use super::feed::Feed;
use super::run::Run;
use super::turn::{Means, Stop, Turn};
use crate::protocol::{Change, Finish, MessageId, PartId, Status, StepResult, Timestamp};
use crate::provider::{Chunk, Prompt, ProviderError};

/// An attempt that the provider failed, and the message that it had begun.
struct Broken {
    error: ProviderError,
    message: Option<MessageId>,
}

pub(super) async fn take(
    run: &Run,
    turn: &Turn,
    means: &Means,
    system: &str,
) -> Result<(MessageId, Finish), Stop> {
    let mut attempt = 0;
    loop {
        let Broken { error, message } = match try_once(run, turn, means, system).await? {
            Ok(finished) => return Ok(finished),
            Err(broken) => broken,
        };
        attempt += 1;
        tracing::warn!(session = %run.session, attempt, %error, "a step failed");
        let Some(wait) = means.model.retry_delay(&error, attempt) else { return Err(error.into()) };
        if let Some(message) = message {
            run.record(Change::StepDiscarded { message })?;
        }
        let until = Timestamp::now().after(wait);
        run.set_status(Status::Retrying { attempt, until, reason: error.to_string() });
        run.interrupted.run_until_cancelled(sleep(wait)).await.ok_or(Stop::Interrupted)?;
        run.set_status(Status::Working);
    }
}

async fn try_once(
    run: &Run,
    turn: &Turn,
    means: &Means,
    system: &str,
) -> Result<Result<(MessageId, Finish), Broken>, Stop> {
    let history = run.history();
    let prompt = Prompt {
        system,
        messages: &history,
        tools: means.toolbox.specs(),
        effort: turn.settings.effort,
        cache_key: &run.session.0,
    };
    let opening = run.interrupted.run_until_cancelled(means.model.stream(&prompt));
    let mut stream = match opening.await.ok_or(Stop::Interrupted)? {
        Ok(stream) => stream,
        Err(error) => return Ok(Err(Broken { error, message: None })),
    };
    drop(history);

    let model = turn.settings.model.clone();
    let message = MessageId(run.record(Change::StepStarted { turn: turn.id, model })?.0);
    let id = |index| PartId { message, index };
    let mut feed = Feed::new(run);
    loop {
        let chunk = tokio::select! {
            biased;
            () = run.interrupted.cancelled() => return Err(Stop::Interrupted),
            () = feed.due() => {
                feed.tick()?;
                continue;
            }
            chunk = stream.next() => chunk,
        };
        let change = match chunk {
            Ok(Chunk::Delta { index, text }) => {
                feed.push(id(index), &text);
                continue;
            }
            Ok(Chunk::Open { index, part }) => Change::PartOpened { id: id(index), part },
            Ok(Chunk::Close { index, part }) => Change::PartClosed { id: id(index), part },
            Ok(Chunk::Done { finish, usage }) => {
                let result = StepResult { finish, usage, cost: means.model.cost(&usage) };
                run.record(Change::StepFinished { message, result })?;
                return Ok(Ok((message, finish)));
            }
            Err(error) => return Ok(Err(Broken { error, message: Some(message) })),
        };
        feed.flush();
        run.record(change)?;
    }
}

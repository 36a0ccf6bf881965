//! Takes a checkpoint before and after each call that can write. Any other call waits for none.

use std::sync::Arc;

use tokio::task;

use super::Core;
use super::calls::{self, Ending};
use super::run::Run;
use super::work::Stop;
use crate::checkpoint::{Author, Checkpoints, Reach, Recording};
use crate::protocol::{Access, Failure, FailureCode, Level, PartId, Role, SessionEvent};
use crate::tool::Call;

/// The checkpoint before some work. It is `None` if the run was halted first.
pub(super) struct Opened(Option<anyhow::Result<Recording>>);

pub(super) async fn execute(run: &Run, id: PartId, call: Call) -> Result<Ending, Stop> {
    let reach = match call.access() {
        _ if call.is_read_only() => None,
        Access::Write(path) => Some(Reach::File(path)),
        _ => Some(Reach::Anything),
    };
    around(run, reach, calls::execute(run, id, call)).await?
}

/// Records what `work` changes, if it can change anything.
pub(super) async fn around<T>(
    run: &Run,
    reach: Option<Reach>,
    work: impl Future<Output = T>,
) -> Result<T, Stop> {
    let Some(reach) = reach else { return Ok(work.await) };
    let (opened, done) = (open(run, reach).await?, work.await);
    opened.close(run).await.map(|()| done)
}

/// What follows must start nothing once the run is halted. A checkpoint that fails does not stop
/// it: the user is told that it cannot be undone.
pub(super) async fn open(run: &Run, reach: Reach) -> Result<Opened, Stop> {
    let root = run.root();
    let author = Author { session: root.session.clone(), turn: root.latest_turn() };
    let (checkpoints, directory) = (Arc::clone(&run.core.checkpoints), run.directory.clone());
    let mut before = task::spawn_blocking(move || checkpoints.of(&directory)?.begin(author, reach));
    if let Some(recording) = run.halted().run_until_cancelled(&mut before).await {
        return Ok(Opened(Some(recording?)));
    }
    // A project's first checkpoint can take seconds, and is of use to the next call.
    task::spawn_local(async move {
        if let Ok(Ok(recording)) = before.await {
            task::spawn_blocking(|| recording.abandon());
        }
    });
    Ok(Opened(None))
}

impl Opened {
    /// Call it however the work has ended.
    pub async fn close(self, run: &Run) -> Result<(), Stop> {
        let Some(recording) = self.0 else { return Ok(()) };
        match task::spawn_blocking(|| recording?.finish()).await? {
            Ok(0) => {}
            Ok(_) => run.root().publish(SessionEvent::FilesChanged),
            Err(error) => {
                warn_once(run.root(), format!("Undo will miss some changes: {error:#}."))?
            }
        }
        Ok(())
    }
}

fn warn_once(run: &Run, text: String) -> Result<(), Stop> {
    let is_said =
        run.history().iter().any(|it| matches!(it.role, Role::Note { .. }) && it.text() == text);
    if is_said { Ok(()) } else { Ok(run.note(Level::Warning, text)?) }
}

/// Works with the checkpoints off the engine's thread.
pub(super) async fn with<T: Send + 'static>(
    core: &Core,
    work: impl FnOnce(&Checkpoints) -> anyhow::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let checkpoints = Arc::clone(&core.checkpoints);
    let done = task::spawn_blocking(move || work(&checkpoints)).await.map_err(Failure::invalid)?;
    done.map_err(|error| {
        let is_io = error.chain().any(|cause| cause.is::<std::io::Error>());
        let code = if is_io { FailureCode::Storage } else { FailureCode::InvalidRequest };
        Failure::new(code, format!("{error:#}"))
    })
}

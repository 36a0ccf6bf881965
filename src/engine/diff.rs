//! Answers the requests about what has changed in the files.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Context;

use super::{Core, checkpoints};
use crate::checkpoint::{Checkpoints, Comparison, Detail, Project};
use crate::protocol::{
    Diff, DiffRequest, DiffScope, Failure, Move, Reply, RevertId, SessionEvent, TurnId,
};

const LAST: TurnId = TurnId(i64::MAX);

pub(super) async fn handle(core: Rc<Core>, request: DiffRequest) -> Result<Reply, Failure> {
    match request {
        DiffRequest::Files { scope } => diff(&core, &scope, Detail::Counts).await,
        DiffRequest::Hunks { scope } => diff(&core, &scope, Detail::Hunks).await,
        DiffRequest::Revert { scope, path, hunk } => {
            let (directory, comparison) = resolve(&core, &scope)?;
            change(&core, &scope, move |it| it.revert(&comparison, &directory, &path, &hunk)).await
        }
        DiffRequest::Unrevert { scope, revert } => {
            change(&core, &scope, move |project| project.unrevert(revert)).await
        }
    }
}

async fn diff(core: &Core, scope: &DiffScope, detail: Detail) -> Result<Reply, Failure> {
    let (directory, comparison) = resolve(core, scope)?;
    let work = move |checkpoints: &Checkpoints| {
        let project = match comparison {
            Comparison::WorkingTree => Some(checkpoints.of(&directory)?),
            _ => checkpoints.existing(&directory)?,
        };
        project.map_or(Ok(Diff::default()), |it| it.diff(&comparison, &directory, detail))
    };
    checkpoints::with(core, work).await.map(Reply::Diff)
}

async fn change(
    core: &Core,
    scope: &DiffScope,
    change: impl FnOnce(&Project) -> anyhow::Result<RevertId> + Send + 'static,
) -> Result<Reply, Failure> {
    let (directory, _) = resolve(core, scope)?;
    let work = move |checkpoints: &Checkpoints| {
        change(&*checkpoints.existing(&directory)?.context("nothing has changed here")?)
    };
    let revert = checkpoints::with(core, work).await?;
    if let Some(session) = scope.session() {
        core.clients.publish(session, SessionEvent::FilesChanged);
    }
    Ok(Reply::Reverted(revert))
}

/// A subagent's changes are its parent's, and so is its diff.
fn resolve(core: &Core, scope: &DiffScope) -> Result<(PathBuf, Comparison), Failure> {
    let session = match scope {
        DiffScope::WorkingTree { directory } if !directory.is_absolute() || !directory.is_dir() => {
            let name = directory.display();
            return Err(Failure::invalid(format!("{name} is not the absolute path of a folder")));
        }
        DiffScope::WorkingTree { directory } => {
            return Ok((directory.clone(), Comparison::WorkingTree));
        }
        DiffScope::Turn { session, .. } | DiffScope::Session { session } => session,
    };
    let store = core.store()?;
    let info = store.head(session)?.info;
    let owner = info.parent.as_ref().unwrap_or(session).clone();
    let all = store.first_turn(&owner)?.unwrap_or(LAST)..=LAST;
    let comparison = match scope {
        DiffScope::Turn { turn: Some(turn), .. } if info.parent.is_none() => {
            let turn = store.tree(&owner)?.target(Move::To(*turn))?;
            Comparison::Turn(owner, turn..=turn)
        }
        DiffScope::Turn { .. } => Comparison::Turn(owner, all),
        _ => Comparison::Session(owner, all),
    };
    Ok((info.directory, comparison))
}

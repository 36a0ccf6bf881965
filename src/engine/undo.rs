//! Moves a session's conversation and its files together.
//!
//! The files go first, under a journal that is closed only once the head has followed. While a
//! journal is open the session takes no input.

use std::path::PathBuf;
use std::rc::Rc;

use super::run::Run;
use super::{Core, branches, checkpoints, sessions};
use crate::checkpoint::{Checkpoints, Crossing, Intent, Pending, Standing};
use crate::protocol::{
    Change, Direction, Extent, Failure, FailureCode, Level, Message, Move, Note, Reply, Route,
    SessionEvent, SessionId, StagedTurn, Staging, Timestamp, ToolStatus, Tree, TurnNode,
};
use crate::store::{Mark, Store};

const WRITING_TOOLS: [&str; 3] = ["write", "edit", "bash"];

/// No other request about the session may be begun meanwhile.
pub(super) async fn travel(
    core: &Rc<Core>,
    session: SessionId,
    to: Move,
    extent: Extent,
) -> Result<Reply, Failure> {
    let run = sessions::idle(core, &session)?;
    // So that a title that arrives meanwhile finds the claim.
    core.runs.borrow_mut().insert(session.clone(), Rc::clone(&run));
    let moved = make_move(&run, to, extent).await;
    core.runs.borrow_mut().remove(&session);
    moved?;
    core.clients.publish(&session, SessionEvent::FilesChanged);
    staging(core, session).await.map(Reply::Staging)
}

/// A turn would build on files that are half one thing and half another.
pub(super) fn refuse_cut_off(run: &Run) -> Result<(), Failure> {
    match run.core.checkpoints.is_cut_off(&run.directory, &run.session) {
        true => Err(cut_off()),
        false => Ok(()),
    }
}

fn cut_off() -> Failure {
    let advice = "repeat it to complete it, or do the opposite to roll it back";
    Failure::new(FailureCode::Conflict, format!("an undo or a redo was cut off; {advice}"))
}

async fn make_move(run: &Run, to: Move, extent: Extent) -> Result<(), Failure> {
    let (core, session, directory) = (&run.core, run.session.clone(), run.directory.clone());
    if let Some(pending) = recover(core, directory.clone(), session.clone()).await? {
        let step = match to {
            Move::Back(_) => Direction::Undo,
            Move::Forward(_) => Direction::Redo,
            _ => return Err(cut_off()),
        };
        return match step == pending.intent().direction {
            true => complete(run, pending).await,
            false => roll_back(run, pending).await,
        };
    }
    let tree = run.store.tree(&session)?;
    let (head, route) = match extent {
        Extent::Conversation => return branches::move_head(run, tree.target(to)?),
        Extent::Both => tree.target(to).map(|head| (head, tree.route(tree.head, head)))?,
        Extent::Files => {
            let standing = standing(core, directory.clone(), session.clone(), &tree).await?;
            (tree.head, files_route(&tree, &standing, to)?)
        }
    };
    let direction = if route.undone.is_empty() { Direction::Redo } else { Direction::Undo };
    let intent = Intent { direction, from: tree.head, to: head, latest: tree.home };
    let route = Crossing::along(route);
    let note = (extent == Extent::Files).then(|| note_of(&tree, &route));
    let prepare = move |checkpoints: &Checkpoints| {
        checkpoints.existing(&directory)?.map(|it| it.prepare(&session, intent, &route)).transpose()
    };
    match checkpoints::with(core, prepare).await? {
        Some(pending) => complete(run, pending).await?,
        None => branches::move_head(run, head)?,
    }
    if let Some(note) = note {
        run.record(Change::HostNoted { turn: run.latest_turn(), note })?;
    }
    Ok(())
}

async fn recover(
    core: &Core,
    directory: PathBuf,
    session: SessionId,
) -> Result<Option<Pending>, Failure> {
    if !core.checkpoints.is_cut_off(&directory, &session) {
        return Ok(None);
    }
    checkpoints::with(core, move |it| it.of(&directory)?.recover(&session)).await
}

/// If that cannot be done, it is rolled back.
async fn complete(run: &Run, pending: Pending) -> Result<(), Failure> {
    let head = pending.intent().to;
    let (done, pending) =
        checkpoints::with(&run.core, |_| Ok((pending.complete(), pending))).await?;
    let done = done.map_err(|error| Failure::new(FailureCode::Storage, format!("{error:#}")));
    match done.and_then(|()| branches::move_head(run, head)) {
        Ok(()) => checkpoints::with(&run.core, |_| pending.close()).await,
        Err(Failure { code, message }) => Err(match roll_back(run, pending).await {
            Ok(()) => Failure::new(code, format!("{message}; nothing was changed")),
            Err(_) => Failure::new(code, format!("{message}; {}", cut_off())),
        }),
    }
}

async fn roll_back(run: &Run, pending: Pending) -> Result<(), Failure> {
    let head = pending.intent().from;
    let pending = checkpoints::with(&run.core, |_| pending.roll_back().map(|()| pending)).await?;
    // The session may have been cleared since.
    if let Ok(head) = run.store.tree(&run.session)?.target(Move::To(head)) {
        branches::move_head(run, head)?;
    }
    checkpoints::with(&run.core, |_| pending.close()).await
}

/// By themselves, the files step through the turns that changed any, wherever the head is.
fn files_route(tree: &Tree, standing: &Standing, to: Move) -> Result<Route, Failure> {
    let last = |turns: &[_], count: u32| -> Vec<_> {
        let known = turns.iter().rev().copied().filter(|turn| tree.get(*turn).is_some());
        known.take(count as usize).collect()
    };
    let (route, verb) = match to {
        Move::Back(count) => {
            (Route { undone: last(&standing.applied, count), redone: Vec::new() }, "undo")
        }
        Move::Forward(count) => {
            (Route { undone: Vec::new(), redone: last(&standing.undone, count) }, "redo")
        }
        _ => (tree.route(tree.head, tree.target(to)?), "move"),
    };
    match route == Route::default() {
        true => Err(Failure::invalid(format!("there are no changes of files to {verb}"))),
        false => Ok(route),
    }
}

/// The model still sees the calls that made the changes, and has to learn what became of them.
fn note_of(tree: &Tree, route: &[Crossing]) -> Note {
    let said = route.iter().filter_map(|Crossing { turn, direction }| {
        Some(format!(
            "The file changes of \"{}\" were {}.",
            tree.get(*turn)?.prompt,
            direction.done()
        ))
    });
    let text = said.collect::<Vec<_>>().join("\n");
    let preamble =
        Some(format!("{text}\nThe user did that. Read a file again before relying on it."));
    Note { id: format!("files-{}", Timestamp::now().0), level: Level::Info, text, preamble }
}

async fn standing(
    core: &Core,
    directory: PathBuf,
    session: SessionId,
    tree: &Tree,
) -> Result<Standing, Failure> {
    let latest = tree.home;
    checkpoints::with(core, move |checkpoints| match checkpoints.existing(&directory)? {
        Some(project) => project.standing(&session, latest, &directory),
        None => Ok(Standing::default()),
    })
    .await
}

pub(super) async fn staging(core: &Core, session: SessionId) -> Result<Staging, Failure> {
    let store = core.store()?;
    let directory = store.head(&session)?.info.directory;
    let pending = recover(core, directory.clone(), session.clone()).await?;
    let cut_off = pending.map(|it| it.intent().direction);
    // Every move leaves one of these, and the tree of a long session takes time to read.
    let sent = store.latest_seq(&session, Mark::Turn)?;
    let since = |mark| store.marked_anywhere(&session, mark, sent);
    if since(Mark::Move)?.is_empty() && since(Mark::HostNote)?.is_empty() {
        return Ok(Staging { cut_off, ..Staging::default() });
    }
    let tree = store.tree(&session)?;
    let standing = standing(core, directory, session.clone(), &tree).await?;
    let spoken = Crossing::along(tree.route(tree.home, tree.head));
    let files_only = standing.crossings.iter().filter(|it| !spoken.contains(it));
    let mut turns = Vec::new();
    for crossing @ &Crossing { turn: id, direction } in spoken.iter().chain(files_only) {
        let Some(node) = tree.get(id) else { continue };
        let left_behind =
            if direction == Direction::Undo { &standing.applied } else { &standing.undone };
        let extent = match (spoken.contains(crossing), left_behind.contains(&id)) {
            (true, true) => Extent::Conversation,
            (true, false) => Extent::Both,
            (false, _) => Extent::Files,
        };
        let gap = match standing.gaps.get(&id) {
            Some(gap) => gap.clone(),
            None => unrecorded(store, &session, node)?.map(String::from),
        };
        turns.push(StagedTurn { id, prompt: node.prompt.clone(), direction, extent, gap });
    }
    Ok(Staging { turns, files: standing.files, cut_off })
}

/// Why a turn that has no record may have changed files all the same.
fn unrecorded(
    store: &Store,
    session: &SessionId,
    turn: &TurnNode,
) -> Result<Option<&'static str>, Failure> {
    let messages = store.turn_messages(session, turn.id)?;
    let wrote = messages.iter().flat_map(Message::calls).any(|(_, call)| {
        call.status == ToolStatus::Completed && WRITING_TOOLS.contains(&call.name.as_str())
    });
    Ok(wrote.then_some(match turn.inherited {
        true => "it ran in the session that this one was forked from",
        false => "its checkpoints were pruned, or never taken",
    }))
}

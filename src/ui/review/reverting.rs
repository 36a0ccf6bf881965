//! Takes hunks out of their files, and puts them back.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::Review;
use crate::protocol::{
    DiffRequest, Direction, Failure, Level, Note, RevertId, SessionRequest, Timestamp,
};
use crate::text::figures::counted;
use crate::ui::Ui;
use crate::ui::command::{Call, Outcome};

const KEPT_FOR: Duration = Duration::from_hours(24);

/// Requests that are made one after another, and taken back as one.
struct Batch {
    /// The next is last.
    left: Vec<DiffRequest>,
    done: Vec<RevertId>,
    /// `None` for a new revert.
    direction: Option<Direction>,
    paths: BTreeSet<String>,
}

/// What each revert did, and each taking back of one; the latest last. It is stored, since a
/// reverted hunk may exist nowhere else.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reverts {
    made: Vec<Vec<RevertId>>,
    taken_back: Vec<Vec<RevertId>>,
    changed: Timestamp,
}

impl Reverts {
    /// What a step in some direction would take back.
    pub fn latest(&self, direction: Direction) -> Option<&[RevertId]> {
        let steps = match direction {
            Direction::Undo => &self.made,
            Direction::Redo => &self.taken_back,
        };
        steps.last().filter(|_| self.is_recent()).map(Vec::as_slice)
    }

    fn is_recent(&self) -> bool {
        Timestamp::now().since(self.changed) < KEPT_FOR
    }

    /// What is `owed` could not be taken back, and may be tried again once the edit in its way is gone.
    fn step(&mut self, direction: Option<Direction>, done: Vec<RevertId>, owed: Vec<RevertId>) {
        if done.is_empty() {
            return;
        }
        if !self.is_recent() {
            *self = Self::default();
        }
        self.changed = Timestamp::now();
        let (from, to) = match direction {
            Some(Direction::Undo) => (&mut self.made, &mut self.taken_back),
            _ => (&mut self.taken_back, &mut self.made),
        };
        from.truncate(direction.map_or(0, |_| from.len().saturating_sub(1)));
        from.extend((!owed.is_empty()).then_some(owed));
        to.push(done);
    }
}

impl Ui {
    /// From the last up, since hunks that are alike are told apart by their order.
    pub(super) fn revert_hunks(&mut self, call: &Call) -> Outcome {
        let lines = self.lines_given(call);
        let Review { sheet, scope, .. } = self.reviewing()?;
        let left = sheet.hunks_in(lines).into_iter().map(|at| DiffRequest::Revert {
            scope: scope.clone(),
            path: sheet.diff.files[at.0].path.clone(),
            hunk: sheet.hunk(at).id.clone(),
        });
        let left: Vec<_> = left.collect();
        ensure!(!left.is_empty(), "there is no hunk here");
        self.work_off(Batch { left, done: Vec::new(), direction: None, paths: BTreeSet::new() })
    }

    pub(super) fn take_back_revert(&mut self, direction: Direction) -> Outcome {
        let review = self.reviewing()?;
        let reverts = review.notes.reverts.latest(direction);
        let reverts = reverts.with_context(|| format!("there is no revert to {direction}"))?;
        let left = reverts
            .iter()
            .map(|&revert| DiffRequest::Unrevert { scope: review.scope.clone(), revert });
        let (left, direction) = (left.collect(), Some(direction));
        self.work_off(Batch { left, done: Vec::new(), direction, paths: BTreeSet::new() })
    }

    fn work_off(&mut self, mut batch: Batch) -> Outcome {
        let Some(request) = batch.left.pop() else { return self.conclude(batch, None) };
        self.wait_for(request.clone(), move |ui, reply| match reply {
            Ok(revert) => {
                batch.done.push(revert);
                if let DiffRequest::Revert { path, .. } = request {
                    batch.paths.insert(path);
                }
                ui.work_off(batch)
            }
            Err(failure) => {
                batch.left.push(request);
                ui.conclude(batch, Some(failure))
            }
        })
    }

    fn conclude(
        &mut self,
        Batch { left, done, direction, paths }: Batch,
        failure: Option<Failure>,
    ) -> Outcome {
        let (hunks, way) = (counted(done.len(), "hunk"), direction.unwrap_or(Direction::Redo));
        let owed = left.into_iter().filter_map(|request| match request {
            DiffRequest::Unrevert { revert, .. } => Some(revert),
            _ => None,
        });
        self.change_notes(|notes| notes.reverts.step(direction, done, owed.collect()));
        paths.iter().for_each(|path| self.tell_agent_of_revert(path));
        self.check_files();
        self.refresh_review()?;
        failure.map_or(Ok(()), Err)?;
        self.report_done(match (way, self.key_for("diff.undo")) {
            (Direction::Undo, _) => format!("Put back {hunks}."),
            (Direction::Redo, Some(key)) => format!("Reverted {hunks}; {key} undoes that."),
            (Direction::Redo, None) => format!("Reverted {hunks}."),
        });
        Ok(())
    }

    /// Once a file and turn. The model would otherwise go on believing in its edit.
    fn tell_agent_of_revert(&mut self, path: &str) {
        let last = self.thread.reader.transcript.messages().last();
        let Some((session, last)) = self.thread.id().cloned().zip(last) else { return };
        let note = Note {
            id: format!("revert-{}-{path}", last.turn.0),
            level: Level::Info,
            text: format!("Changes in {path} were reverted in review."),
            preamble: Some(format!(
                "The user reverted some changes in {path}. Read it again before relying on it."
            )),
        };
        self.tell_quietly(SessionRequest::Note { session, note });
    }
}

//! A session's turns as a tree, and the ways to move through it.
//!
//! The conversation is the path from the root to the head. A turn starts under the head, so going
//! back and sending again makes a branch, and no move deletes anything.

use std::iter;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Failure, Seq, Timestamp, TurnId};

impl TurnId {
    /// Stands for the session before its first turn.
    pub const ROOT: Self = Self(0);
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tree {
    pub head: TurnId,
    /// Where the last send left the head.
    pub home: TurnId,
    /// In the order that they started, so a parent comes before its children.
    pub turns: Vec<TurnNode>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnNode {
    pub id: TurnId,
    pub parent: TurnId,
    pub started: Timestamp,
    /// How its input begins.
    pub prompt: String,
    /// It ran in the session that this one was forked from.
    pub inherited: bool,
    /// When the head last came to it, or to a turn under it.
    pub visited: Seq,
}

/// Where the head is to go. A count that is too large goes as far as it can.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Move {
    Back(u32),
    /// Along the branch that was visited last.
    Forward(u32),
    /// By the time that turns started, whatever their branch.
    Older(u32),
    Newer(u32),
    /// From the time that the head's turn started.
    Earlier(Duration),
    Later(Duration),
    To(TurnId),
    /// To that turn's parent.
    Before(TurnId),
}

/// The turns between two places in a tree.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Route {
    /// Newest first.
    pub undone: Vec<TurnId>,
    /// Oldest first.
    pub redone: Vec<TurnId>,
}

/// How far the head is from where the last send left it, in turns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Staged {
    pub undone: u32,
    pub redone: u32,
}

impl Tree {
    pub fn get(&self, turn: TurnId) -> Option<&TurnNode> {
        self.turns.binary_search_by_key(&turn, |it| it.id).ok().map(|at| &self.turns[at])
    }

    /// Fails if there is no such turn, or no way to go in that direction.
    pub fn target(&self, to: Move) -> Result<TurnId, Failure> {
        let known = |turn: TurnId| {
            let unknown = || Failure::invalid(format!("the session has no turn {}", turn.0));
            self.get(turn).ok_or_else(unknown)
        };
        // Places in time count from the root, which is 0.
        let now = self.turns.partition_point(|it| it.id <= self.head);
        let at = |place: usize| match place.min(self.turns.len()) {
            0 => TurnId::ROOT,
            place => self.turns[place - 1].id,
        };
        let started =
            self.turns.get(now.saturating_sub(1)).map(|it| it.started).unwrap_or_default();
        let walk = |count: u32, step: &dyn Fn(TurnId) -> Option<TurnId>| {
            let path = iter::successors(Some(self.head), |turn| step(*turn));
            path.take((count as usize).saturating_add(1)).last().unwrap_or(self.head)
        };
        let (target, otherwise) = match to {
            Move::To(TurnId::ROOT) => return Ok(TurnId::ROOT),
            Move::To(turn) => return Ok(known(turn)?.id),
            Move::Before(turn) => return Ok(known(turn)?.parent),
            Move::Back(count) => {
                (walk(count, &|turn| Some(self.get(turn)?.parent)), "there is nothing to undo")
            }
            Move::Forward(count) => {
                (walk(count, &|turn| self.last_child(turn)), "there is nothing to redo")
            }
            Move::Older(count) => (at(now.saturating_sub(count as usize)), OLDEST),
            Move::Newer(count) => (at(now.saturating_add(count as usize)), NEWEST),
            Move::Earlier(time) => {
                let old =
                    self.turns[..now].iter().rposition(|it| started.since(it.started) >= time);
                (at(old.map_or(0, |index| index + 1)), OLDEST)
            }
            Move::Later(time) => {
                let is_within = |it: &&TurnNode| it.started.since(started) <= time;
                (at(now + self.turns[now..].iter().take_while(is_within).count().max(1)), NEWEST)
            }
        };
        if target == self.head { Err(Failure::invalid(otherwise)) } else { Ok(target) }
    }

    pub fn route(&self, mut from: TurnId, mut to: TurnId) -> Route {
        let parent = |turn| self.get(turn).map_or(TurnId::ROOT, |it| it.parent);
        let mut route = Route::default();
        while from != to {
            let (later, list) = match from > to {
                true => (&mut from, &mut route.undone),
                false => (&mut to, &mut route.redone),
            };
            list.push(*later);
            *later = parent(*later);
        }
        route.redone.reverse();
        route
    }

    fn last_child(&self, turn: TurnId) -> Option<TurnId> {
        let later = &self.turns[self.turns.partition_point(|it| it.id <= turn)..];
        later.iter().filter(|it| it.parent == turn).max_by_key(|it| it.visited).map(|it| it.id)
    }
}

const OLDEST: &str = "already before the oldest turn";
const NEWEST: &str = "already at the newest turn";

//! Reads the tree of turns out of a log, and works out the change that moves its head.
//!
//! Nothing is kept for it but the log: a turn's parent is wherever the head was when it started.

use rusqlite::Row;

use super::database::Json;
use super::span::{END, Order, Span, Table, number};
use super::{Mark, Result, Store};
use crate::protocol::{
    Change, Effect, Message, MessageId, Role, Seq, SessionId, Staged, Timestamp, Tree, TurnId,
    TurnNode,
};

const PROMPT_CHARS: usize = 120;

/// From `since` until the next visit, the head was at `turn`.
#[derive(Clone, Copy)]
struct Visit {
    since: i64,
    turn: TurnId,
}

impl Store {
    pub fn tree(&self, session: &SessionId) -> Result<Tree> {
        let _moment = self.moment()?;
        let log = self.log(self.readable(session)?.key)?;
        let (mut tree, _) = self.outline(&log)?;
        for node in &mut tree.turns {
            let Some(owner) = log.owner(node.id.0) else { continue };
            let record = self.record_at(owner, node.id.0)?;
            let text = match (&record.change, record.effect()) {
                (Change::ShellStarted { command }, _) => format!("!{command}"),
                (_, Effect::AddMessage(message)) => message.text(),
                _ => continue,
            };
            let line = text.trim_start().lines().next().unwrap_or_default();
            node.prompt = line.chars().take(PROMPT_CHARS).collect();
        }
        Ok(tree)
    }

    /// The oldest that a clearing has left.
    pub fn first_turn(&self, session: &SessionId) -> Result<Option<TurnId>> {
        let _moment = self.moment()?;
        let log = self.log(self.readable(session)?.key)?;
        Ok(self.select(Table::Turns, "id").first(&log, Order::Oldest, number)?.map(TurnId))
    }

    /// All that was said from the start of a turn to the start of the next, on whichever branch.
    pub fn turn_messages(&self, session: &SessionId, turn: TurnId) -> Result<Vec<Message>> {
        let _moment = self.moment()?;
        let log = self.log(self.readable(session)?.key)?;
        let later = log.within(turn.0 + 1..=END);
        let next = self.select(Table::Turns, "id").first(&later, Order::Oldest, number)?;
        Ok(self.read_page(&log.within(turn.0..=next.unwrap_or(END) - 1), usize::MAX)?.messages)
    }

    /// The change that takes the head to `turn`, unless it is there or there is no such turn.
    pub fn head_move(&self, session: &SessionId, turn: TurnId) -> Result<Option<Change>> {
        let _moment = self.moment()?;
        let log = self.log(self.readable(session)?.key)?;
        let (tree, visits) = self.outline(&log)?;
        let Some(resumes) = self.last_left(&log, &visits, turn)?.filter(|_| turn != tree.head)
        else {
            return Ok(None);
        };
        let (line, route) = (self.line_at(&log, resumes)?, tree.route(tree.home, turn));
        let (undone, redone) = (route.undone.len() as u32, route.redone.len() as u32);
        Ok(Some(Change::HeadMoved {
            turn,
            resumes: Seq(resumes),
            parting: MessageId(line.parting(&self.line_at(&log, END)?)),
            staged: (turn != tree.home).then_some(Staged { undone, redone }),
            tokens: self.tokens_on(&line)?,
            todos: self.todos_on(&line)?,
        }))
    }

    /// The size of the model's window at the end of a line, as it was last known.
    pub(super) fn tokens_on(&self, line: &Span) -> rusqlite::Result<u64> {
        let counted = "EXISTS (SELECT 1 FROM json_each(role, '$.result.usage') WHERE value > 0)";
        let steps = self.select(Table::Messages, "id, role").only(counted);
        let mut latest = steps.first(line, Order::Newest, |row| match row.get(1)? {
            Json(Role::Assistant { result: Some(it), .. }) => Ok((number(row)?, it.usage.total())),
            _ => Ok((0, 0)),
        })?;
        for mark in [Mark::Pruning, Mark::Compaction, Mark::Edit] {
            let read = |row: &Row| Ok((number(row)?, row.get::<_, f64>(1)? as u64));
            let shortened = self.select(Table::Marked(mark), "seq, change ->> 'tokens'");
            latest = latest.max(shortened.first(line, Order::Newest, read)?);
        }
        Ok(latest.map_or(0, |(_, tokens)| tokens))
    }

    /// The tree without its prompts, and everywhere that the head has been.
    fn outline(&self, log: &Span) -> rusqlite::Result<(Tree, Vec<Visit>)> {
        let turns = self.select(Table::Turns, "id, created").all(log, |row| {
            let (id, started) = (TurnId(row.get(0)?), Timestamp(row.get(1)?));
            Ok(TurnNode { id, started, ..TurnNode::default() })
        })?;
        let moves = self.select(Table::Marked(Mark::Move), "seq, change ->> 'turn'");
        let mut visits =
            moves.all(log, |row| Ok(Visit { since: row.get(0)?, turn: TurnId(row.get(1)?) }))?;
        visits.extend(turns.iter().map(|it| Visit { since: it.id.0, turn: it.id }));
        visits.push(Visit { since: 0, turn: TurnId::ROOT });
        visits.sort_by_key(|visit| visit.since);

        let forks = self.select(Table::Marked(Mark::Fork), "seq");
        let forked = forks.first(log, Order::Newest, number)?.unwrap_or(0);
        let mut tree = Tree { turns, ..Tree::default() };
        let place = |tree: &Tree, turn| tree.turns.binary_search_by_key(&turn, |it| it.id).ok();
        for &Visit { since, turn } in &visits {
            let starts = since == turn.0;
            if let Some(node) = place(&tree, turn).map(|at| &mut tree.turns[at]) {
                node.visited = Seq(since);
                if starts {
                    (node.parent, node.inherited) = (tree.head, since < forked);
                }
            }
            tree.head = turn;
            if starts || since < forked {
                tree.home = turn;
            }
        }
        for at in (0..tree.turns.len()).rev() {
            let TurnNode { parent, visited, .. } = tree.turns[at];
            if let Some(parent) = place(&tree, parent).map(|at| &mut tree.turns[at]) {
                parent.visited = parent.visited.max(visited);
            }
        }
        Ok((tree, visits))
    }

    /// The end of the last visit to `turn` that added to the conversation. Passing over the others
    /// keeps a line short, however often the head goes to and fro.
    fn last_left(&self, log: &Span, visits: &[Visit], turn: TurnId) -> Result<Option<i64>> {
        for pair in visits.windows(2).rev().filter(|pair| pair[0].turn == turn) {
            let (since, until) = (pair[0].since, pair[1].since - 1);
            let stay = log.within(since..=until);
            let any = |table| self.select(table, "1").first(&stay, Order::Oldest, number);
            if since == turn.0
                || any(Table::Messages)?.or(any(Table::Marked(Mark::Edit))?).is_some()
            {
                return Ok(Some(until));
            }
        }
        Ok(None)
    }
}

//! Reads a session's log: a stretch of it, or its changes of one kind.
//!
//! What is looked up by kind is looked up on the current line, unless the name says otherwise.

use rusqlite::Row;

use super::database::Json;
use super::span::{END, Order, Span, Table, number};
use super::{Result, Store};
use crate::protocol::{Change, Record, Seq, SessionId, Timestamp, Todo, TurnSettings};

const RECORD: &str = "seq, at, change";

/// The kinds of change that can be found without reading the log through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Turn,
    /// What bears on whether a turn is resumed.
    Fate,
    Clear,
    HostNote,
    Todos,
    Baseline,
    Update,
    Pruning,
    Compaction,
    Edit,
    Move,
    Fork,
    Backend,
}

impl Mark {
    pub(super) fn of(change: &Change) -> Option<Self> {
        Some(match change {
            Change::TurnStarted { .. } => Self::Turn,
            Change::TurnLimited { .. }
            | Change::TurnResumed { .. }
            | Change::TurnStopping { .. } => Self::Fate,
            Change::Cleared { .. } => Self::Clear,
            Change::HostNoted { .. } => Self::HostNote,
            Change::TodosSet { .. } => Self::Todos,
            Change::ContextFrozen { .. } => Self::Baseline,
            Change::ContextUpdated { .. } => Self::Update,
            Change::OutputsPruned { .. } => Self::Pruning,
            Change::Compacted { .. } => Self::Compaction,
            Change::ContextEdited { .. } => Self::Edit,
            Change::HeadMoved { .. } => Self::Move,
            Change::Forked { .. } => Self::Fork,
            Change::BackendLinked { .. } => Self::Backend,
            _ => return None,
        })
    }

    /// As it is stored.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Turn => "turn",
            Self::Fate => "fate",
            Self::Clear => "clear",
            Self::HostNote => "host_note",
            Self::Todos => "todos",
            Self::Baseline => "baseline",
            Self::Update => "update",
            Self::Pruning => "pruning",
            Self::Compaction => "compaction",
            Self::Edit => "edit",
            Self::Move => "move",
            Self::Fork => "fork",
            Self::Backend => "backend",
        }
    }
}

impl Store {
    /// The records of every branch after `after`, up to and with `through`.
    pub fn records(&self, session: &SessionId, after: Seq, through: Seq) -> Result<Vec<Record>> {
        let _moment = self.moment()?;
        let log = self.log(self.readable(session)?.key)?;
        let span = log.within(after.0.saturating_add(1)..=through.0);
        Ok(self.select(Table::Events, RECORD).all(&span, record)?)
    }

    pub fn marked(&self, session: &SessionId, mark: Mark, after: Seq) -> Result<Vec<Record>> {
        let _moment = self.moment()?;
        Ok(self.marked_in(&self.line(self.readable(session)?.key)?, mark, after)?)
    }

    pub fn marked_anywhere(
        &self,
        session: &SessionId,
        mark: Mark,
        after: Seq,
    ) -> Result<Vec<Record>> {
        let _moment = self.moment()?;
        Ok(self.marked_in(&self.log(self.readable(session)?.key)?, mark, after)?)
    }

    pub fn latest(&self, session: &SessionId, mark: Mark) -> Result<Option<Record>> {
        let _moment = self.moment()?;
        Ok(self.latest_in(&self.line(self.readable(session)?.key)?, mark)?)
    }

    fn latest_anywhere(&self, session: &SessionId, mark: Mark) -> Result<Option<Record>> {
        let _moment = self.moment()?;
        Ok(self.latest_in(&self.log(self.readable(session)?.key)?, mark)?)
    }

    /// Where [`Self::latest`] is, or 0.
    pub fn latest_seq(&self, session: &SessionId, mark: Mark) -> Result<Seq> {
        let _moment = self.moment()?;
        let line = self.line(self.head(session)?.key)?;
        let latest = self.select(Table::Marked(mark), "seq").first(&line, Order::Newest, number)?;
        Ok(Seq(latest.unwrap_or(0)))
    }

    /// Those of the turn that was sent last, which neither a clear nor an undo takes back.
    pub fn settings(&self, session: &SessionId) -> Result<Option<TurnSettings>> {
        for mark in [Mark::Turn, Mark::Clear] {
            match self.latest_anywhere(session, mark)?.map(|record| record.change) {
                Some(Change::TurnStarted { input, .. }) => return Ok(Some(input.settings)),
                Some(Change::Cleared { settings }) => return Ok(settings),
                _ => {}
            }
        }
        Ok(None)
    }

    /// The last account that the session used with a provider.
    pub fn account(&self, session: &SessionId, provider: &str) -> Result<Option<String>> {
        let _moment = self.moment()?;
        let log = self.log(self.head(session)?.key)?;
        for (mark, settings) in [(Mark::Turn, "$.input.settings"), (Mark::Clear, "$.settings")] {
            let [model, account] =
                ["model", "account"].map(|it| format!("change ->> '{settings}.{it}'"));
            let (columns, has_one) =
                (format!("seq, {model}, {account}"), format!("{account} NOTNULL"));
            let (turns, mut before) =
                (self.select(Table::Marked(mark), &columns).only(&has_one), END);
            let read = |row: &Row| Ok((number(row)?, row.get::<_, String>(1)?, row.get(2)?));
            while let Some((seq, model, account)) =
                turns.first(&log.within(0..=before), Order::Newest, read)?
            {
                if model.split_once('/').is_some_and(|(its, _)| its == provider) {
                    return Ok(account);
                }
                before = seq - 1;
            }
        }
        Ok(None)
    }

    pub fn todos(&self, session: &SessionId) -> Result<Vec<Todo>> {
        let _moment = self.moment()?;
        Ok(self.todos_on(&self.line(self.readable(session)?.key)?)?)
    }

    pub(super) fn todos_on(&self, line: &Span) -> rusqlite::Result<Vec<Todo>> {
        Ok(match self.latest_in(line, Mark::Todos)?.map(|record| record.change) {
            Some(Change::TodosSet { todos }) => todos,
            _ => Vec::new(),
        })
    }

    fn marked_in(&self, span: &Span, mark: Mark, after: Seq) -> rusqlite::Result<Vec<Record>> {
        self.select(Table::Marked(mark), RECORD).all(&span.within(after.0 + 1..=END), record)
    }

    fn latest_in(&self, span: &Span, mark: Mark) -> rusqlite::Result<Option<Record>> {
        self.select(Table::Marked(mark), RECORD).first(span, Order::Newest, record)
    }

    pub(super) fn record_at(&self, key: i64, seq: i64) -> rusqlite::Result<Record> {
        let sql = "SELECT seq, at, change FROM events WHERE session = ? AND seq = ?";
        self.query(sql, [key, seq], record)?.pop().ok_or(rusqlite::Error::QueryReturnedNoRows)
    }
}

fn record(row: &Row) -> rusqlite::Result<Record> {
    let change = row.get::<_, Json<_>>(2)?.0;
    Ok(Record { seq: Seq(row.get(0)?), at: Timestamp(row.get(1)?), change })
}

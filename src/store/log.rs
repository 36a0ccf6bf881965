//! Reads a session's log: a stretch of it, or its changes of one kind.

use rusqlite::{Row, params};

use super::database::Json;
use super::{Result, Store};
use crate::protocol::{Change, Record, Seq, SessionId, Timestamp, Todo, TurnSettings};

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
        }
    }
}

impl Store {
    /// The records after `after`, up to and with `through`.
    pub fn records(&self, session: &SessionId, after: Seq, through: Seq) -> Result<Vec<Record>> {
        let sql = "SELECT seq, at, change FROM events
                   WHERE session = ? AND seq > ? AND seq <= ? ORDER BY seq";
        Ok(self.query(sql, [self.readable(session)?.key, after.0, through.0], record)?)
    }

    pub fn marked(&self, session: &SessionId, mark: Mark, after: Seq) -> Result<Vec<Record>> {
        let sql = "SELECT seq, at, change FROM events INDEXED BY events_by_mark
                   WHERE session = ? AND mark = ? AND seq > ? ORDER BY seq";
        Ok(self.query(sql, params![self.readable(session)?.key, mark.name(), after.0], record)?)
    }

    pub fn latest(&self, session: &SessionId, mark: Mark) -> Result<Option<Record>> {
        let sql = "SELECT seq, at, change FROM events INDEXED BY events_by_mark
                   WHERE session = ? AND mark = ? ORDER BY seq DESC LIMIT 1";
        Ok(self.query(sql, params![self.readable(session)?.key, mark.name()], record)?.pop())
    }

    /// Where [`Self::latest`] is, or 0.
    pub fn latest_seq(&self, session: &SessionId, mark: Mark) -> Result<Seq> {
        let sql = "SELECT seq FROM events INDEXED BY events_by_mark
                   WHERE session = ? AND mark = ? ORDER BY seq DESC LIMIT 1";
        let key = self.head(session)?.key;
        Ok(Seq(self.query(sql, params![key, mark.name()], |row| row.get(0))?.pop().unwrap_or(0)))
    }

    /// Those of the last turn, which a clear keeps.
    pub fn settings(&self, session: &SessionId) -> Result<Option<TurnSettings>> {
        for mark in [Mark::Turn, Mark::Clear] {
            match self.latest(session, mark)?.map(|record| record.change) {
                Some(Change::TurnStarted { input, .. }) => return Ok(Some(input.settings)),
                Some(Change::Cleared { settings }) => return Ok(settings),
                _ => {}
            }
        }
        Ok(None)
    }

    /// The last account that the session used with a provider.
    pub fn account(&self, session: &SessionId, provider: &str) -> Result<Option<String>> {
        let sql = "WITH turns AS (
                       SELECT seq, coalesce(change -> '$.input.settings', change -> '$.settings') AS it
                       FROM events INDEXED BY events_by_mark WHERE session = ? AND mark IN (?, ?))
                   SELECT it ->> 'account' AS account FROM turns
                   WHERE account IS NOT NULL AND instr(it ->> 'model', ? || '/') = 1
                   ORDER BY seq DESC LIMIT 1";
        let row = params![self.head(session)?.key, Mark::Turn.name(), Mark::Clear.name(), provider];
        Ok(self.query(sql, row, |row| row.get(0))?.pop())
    }

    pub fn todos(&self, session: &SessionId) -> Result<Vec<Todo>> {
        Ok(match self.latest(session, Mark::Todos)?.map(|record| record.change) {
            Some(Change::TodosSet { todos }) => todos,
            _ => Vec::new(),
        })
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

//! Forks. One is a row that points into another session's log, so making it copies nothing.
//!
//! Rows are only copied when their holder is deleted or cleared: the fork that needs most of them
//! takes those over, and the other forks point at it from then on.

use rusqlite::params;

use super::read::Head;
use super::span::{END, Order, Span, Table, number};
use super::{Result, Store, StoreError};
use crate::protocol::{Change, Message, MessageId, Role, SessionId, SessionInfo, Timestamp};

const SAID: &str = "role ->> 'role' != 'note'";

/// How much of a conversation a fork takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// Every turn that has ended.
    Ended,
    /// Up to the last turn that completed or, if none has, all but a step that is under way.
    Completed,
    /// Up to and with a message.
    After(MessageId),
}

/// What the forks of a session still need of the files that go with it.
#[derive(Debug, PartialEq, Eq)]
pub struct Bequest {
    pub heir: SessionId,
    pub images: Vec<String>,
}

/// The fork that takes over the rows of a session, and the last that it needs.
struct Heir {
    key: i64,
    id: SessionId,
    through: i64,
}

impl Store {
    /// Needs no claim on `session`, which may be running.
    pub fn fork(
        &self,
        session: &SessionId,
        cut: Cut,
        fork: &SessionId,
        title: String,
        side: bool,
    ) -> Result<SessionInfo> {
        let transaction = self.begin_write()?;
        self.refuse_taken(fork)?;
        let source = self.readable(session)?;
        let log = self.log(source.key)?;
        let base = self.cut(&source, &self.line_at(&log, END)?, cut)?;
        self.execute(
            "INSERT INTO sessions (id, version, directory, created, updated, origin, base, seq, beside)
             SELECT ?1, version, directory, ?2, ?2, ?3, ?4, ?4, iif(?6, id, NULL)
             FROM sessions WHERE key = ?5",
            params![fork.0, Timestamp::now().0, log.owner(base), base, source.key, side],
        )?;
        let tokens = self.tokens_on(&self.line_at(&log, base)?)?;
        let mut head = self.head(fork)?;
        self.record(&mut head, Change::Forked { of: session.clone(), title, side, tokens })?;
        transaction.commit()?;
        Ok(head.info)
    }

    /// The side conversations of a session, oldest first.
    pub fn sides(&self, session: &SessionId) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE beside = ? ORDER BY key";
        Ok(self.query(sql, [&session.0], |row| row.get(0).map(SessionId))?)
    }

    /// Puts a side conversation in the list of sessions. Needs no claim, and lifts no limit.
    pub fn unlink(&self, session: &SessionId) -> Result<()> {
        Ok(self
            .execute("UPDATE sessions SET beside = NULL WHERE id = ?", [&session.0])
            .map(drop)?)
    }

    /// The session, and then those that hold the earlier parts of its log.
    pub fn lineage(&self, session: &SessionId) -> Result<Vec<SessionId>> {
        let _moment = self.moment()?;
        let mut lineage = Vec::new();
        for key in self.log(self.head(session)?.key)?.owners() {
            let sql = "SELECT id FROM sessions WHERE key = ?";
            lineage.extend(self.query(sql, [key], |row| row.get(0).map(SessionId))?);
        }
        Ok(lineage)
    }

    /// To be seen to before the session is deleted or cleared.
    pub fn bequest(&self, session: &SessionId) -> Result<Option<Bequest>> {
        let key = self.head(session)?.key;
        let Some(heir) = self.heir(key)? else { return Ok(None) };
        let sql = "SELECT DISTINCT part.value ->> 'file'
                   FROM events, json_each(coalesce(change -> '$.input.parts', change -> 'parts')) part
                   WHERE session = ? AND seq <= ? AND part.value ->> 'type' = 'image'";
        let images = self.query(sql, [key, heir.through], |row| row.get(0))?;
        Ok(Some(Bequest { heir: heir.id, images }))
    }

    /// Leaves no fork pointing at the session, so that its rows can go.
    pub(super) fn bequeath(&self, key: i64) -> rusqlite::Result<()> {
        let Some(heir) = self.heir(key)? else { return Ok(()) };
        for (table, position, columns) in [
            ("events", "seq", "seq, at, version, mark, change"),
            ("messages", "id", "id, turn, created, role"),
            ("parts", "message", "message, position, seq, advanced, ended"),
        ] {
            let sql = format!(
                "INSERT INTO {table} (session, {columns})
                 SELECT ?, {columns} FROM {table} WHERE session = ? AND {position} <= ?"
            );
            self.execute(&sql, [heir.key, key, heir.through])?;
        }
        self.execute(
            "UPDATE sessions SET parent = ? WHERE id IN (
                 SELECT change ->> 'child' FROM events
                 WHERE session = ? AND seq <= ? AND change ->> 'type' = 'task_started')",
            params![heir.id.0, key, heir.through],
        )?;
        self.execute(
            "UPDATE sessions SET (origin, base) = (SELECT origin, base FROM sessions WHERE key = ?)
             WHERE key = ?",
            [key, heir.key],
        )?;
        self.execute("UPDATE sessions SET origin = ? WHERE origin = ?", [heir.key, key])?;
        self.execute("DELETE FROM search_progress WHERE session = ?", [heir.key]).map(drop)
    }

    fn heir(&self, key: i64) -> rusqlite::Result<Option<Heir>> {
        let sql =
            "SELECT key, id, base FROM sessions WHERE origin = ? ORDER BY base DESC, key LIMIT 1";
        let read = |row: &rusqlite::Row| {
            Ok(Heir { key: row.get(0)?, id: SessionId(row.get(1)?), through: row.get(2)? })
        };
        Ok(self.query(sql, [key], read)?.pop())
    }

    /// The last change that a fork shares. No message before it can change again.
    fn cut(&self, head: &Head, line: &Span, cut: Cut) -> Result<i64> {
        match cut {
            Cut::Ended => Ok(head.info.open_turn.map_or(head.seq.0, |turn| turn.0 - 1)),
            Cut::Completed => match self.last_completed(head, line)? {
                Some(end) => Ok(end),
                None => Ok(self.unfinished(line)?.map_or(head.seq.0, |message| message.0 - 1)),
            },
            Cut::After(id) => {
                if self.read_page(&line.within(id.0..=id.0), 1)?.messages.is_empty() {
                    return Err(StoreError::NoMessage(id));
                }
                let said = self.select(Table::Messages, "id").only(SAID);
                match said.first(&line.within(id.0 + 1..=END), Order::Oldest, number)? {
                    Some(next) => Ok(next - 1),
                    None if self.unfinished(line)?.is_some() => Err(StoreError::Unfinished),
                    None => Ok(head.seq.0),
                }
            }
        }
    }

    /// The last change before whatever turn followed the last one that completed.
    fn last_completed(&self, head: &Head, line: &Span) -> rusqlite::Result<Option<i64>> {
        // A turn that ends in any other way ends with a note.
        let broke = "role ->> 'role' = 'note' AND EXISTS (
                         SELECT 1 FROM events WHERE events.session = messages.session AND seq = id
                         AND change ->> 'type' = 'turn_ended')";
        let (turns, endings) =
            (self.select(Table::Turns, "id"), self.select(Table::Messages, "id"));
        let endings = endings.only(broke);
        let mut end = head.info.open_turn.map_or(head.seq.0, |turn| turn.0 - 1);
        while let Some(turn) = turns.first(&line.within(0..=end), Order::Newest, number)? {
            if endings.first(&line.within(turn..=end), Order::Newest, number)?.is_none() {
                return Ok(Some(end));
            }
            end = turn - 1;
        }
        Ok(None)
    }

    /// The message that is still streaming, or whose calls have yet to end.
    fn unfinished(&self, line: &Span) -> rusqlite::Result<Option<MessageId>> {
        let said = self.select(Table::Messages, "id").only(SAID);
        let Some(last) = said.first(line, Order::Newest, number)? else { return Ok(None) };
        let is_unfinished = |message: &Message| {
            matches!(message.role, Role::Assistant { result: None, .. })
                || message.calls().any(|(_, call)| !call.status.has_ended())
        };
        let message = self.read_page(&line.within(last..=last), 1)?.messages.pop();
        Ok(message.filter(is_unfinished).map(|message| message.id))
    }
}

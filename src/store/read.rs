//! Reads the projection and the log. Needs no claim.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::database::Json;
use super::{Result, Store, StoreError};
use crate::protocol::{
    Input, InputId, Message, MessageId, Page, PageAt, Record, Seq, SessionId, SessionInfo,
    Snapshot, Status, Timestamp, TurnId, TurnSettings,
};

const INFO: &str = "id, title, directory, created, updated, cost, context_tokens";

/// A session's own row.
pub struct Head {
    pub info: SessionInfo,
    pub seq: Seq,
    pub settings: Option<TurnSettings>,
    /// A turn that started and has not ended.
    pub open_turn: Option<TurnId>,
    pub(super) key: i64,
    pub(super) generation: i64,
}

impl Store {
    pub fn head(&self, session: &SessionId) -> Result<Head> {
        let sql = format!(
            "SELECT {INFO}, seq, settings, open_turn, key, generation FROM sessions WHERE id = ?"
        );
        let mut heads = self.query(&sql, [&session.0], |row| {
            Ok(Head {
                info: info(row)?,
                seq: Seq(row.get(7)?),
                settings: row.get::<_, Option<Json<_>>>(8)?.map(|json| json.0),
                open_turn: row.get::<_, Option<_>>(9)?.map(TurnId),
                key: row.get(10)?,
                generation: row.get(11)?,
            })
        })?;
        heads.pop().ok_or_else(|| StoreError::NotFound(session.clone()))
    }

    /// The sessions of a directory that have had a turn, the most recently active first.
    pub fn list(&self, directory: &Path, limit: Option<usize>) -> Result<Vec<SessionInfo>> {
        let sql = format!(
            "SELECT {INFO} FROM sessions WHERE directory = ? AND settings IS NOT NULL
             ORDER BY updated DESC, key DESC LIMIT ?"
        );
        Ok(self.query(&sql, params![directory.to_string_lossy(), sql_limit(limit)], info)?)
    }

    /// The session at rest, as of one moment, with its last `limit` messages.
    pub fn snapshot(&self, session: &SessionId, limit: Option<usize>) -> Result<Snapshot> {
        let _one_moment = self.connection.unchecked_transaction()?;
        let head = self.head(session)?;
        Ok(Snapshot {
            page: self.read_page(head.key, None, limit)?,
            queue: self.queue(session)?,
            info: head.info,
            seq: head.seq,
            settings: head.settings,
            status: Status::Idle,
            approvals: Vec::new(),
        })
    }

    pub fn page(&self, session: &SessionId, at: PageAt, limit: usize) -> Result<Page> {
        let _one_moment = self.connection.unchecked_transaction()?;
        let key = self.head(session)?.key;
        let before = match at {
            PageAt::Before(id) => Some(id),
            PageAt::From(id) => {
                let sql = "SELECT id FROM messages WHERE session = ? AND id >= ?
                           ORDER BY id LIMIT 1 OFFSET ?";
                let row = [key, id.0, sql_limit(Some(limit))];
                self.query(sql, row, |row| row.get(0).map(MessageId))?.pop()
            }
        };
        Ok(self.read_page(key, before, Some(limit))?)
    }

    pub fn queue(&self, session: &SessionId) -> Result<Vec<(InputId, Input)>> {
        let sql = "SELECT queue.id, input FROM queue JOIN sessions ON key = session
                   WHERE sessions.id = ? ORDER BY queue.id";
        let read = |row: &Row| Ok((InputId(row.get(0)?), row.get::<_, Json<_>>(1)?.0));
        Ok(self.query(sql, [&session.0], read)?)
    }

    pub fn records_after(&self, session: &SessionId, after: Seq) -> Result<Vec<Record>> {
        let sql = "SELECT seq, at, change FROM events WHERE session = ? AND seq > ? ORDER BY seq";
        Ok(self.query(sql, [self.head(session)?.key, after.0], |row| {
            let change = row.get::<_, Json<_>>(2)?.0;
            Ok(Record { seq: Seq(row.get(0)?), at: Timestamp(row.get(1)?), change })
        })?)
    }

    fn read_page(
        &self,
        key: i64,
        before: Option<MessageId>,
        limit: Option<usize>,
    ) -> rusqlite::Result<Page> {
        let before = before.map_or(i64::MAX, |id| id.0);
        let mut messages = self.query(
            "SELECT id, turn, created, role FROM messages WHERE session = ? AND id < ?
             ORDER BY id DESC LIMIT ?",
            [key, before, sql_limit(limit.map(|limit| limit + 1))],
            |row| {
                Ok(Message {
                    id: MessageId(row.get(0)?),
                    turn: TurnId(row.get(1)?),
                    created: Timestamp(row.get(2)?),
                    role: row.get::<_, Json<_>>(3)?.0,
                    parts: Vec::new(),
                })
            },
        )?;
        let has_earlier = limit.is_some_and(|limit| messages.len() > limit);
        messages.truncate(limit.unwrap_or(usize::MAX));
        messages.reverse();
        for message in &mut messages {
            message.parts = self.query(
                "SELECT part FROM parts WHERE session = ? AND message = ? ORDER BY position",
                [key, message.id.0],
                |row| Ok(row.get::<_, Json<_>>(0)?.0),
            )?;
        }
        Ok(Page { messages, has_earlier })
    }
}

/// Reads the columns of [`INFO`].
fn info(row: &Row) -> rusqlite::Result<SessionInfo> {
    Ok(SessionInfo {
        id: SessionId(row.get(0)?),
        title: row.get(1)?,
        directory: PathBuf::from(row.get::<_, String>(2)?),
        created: Timestamp(row.get(3)?),
        updated: Timestamp(row.get(4)?),
        cost: row.get(5)?,
        context_tokens: row.get::<_, i64>(6)?.unsigned_abs(),
    })
}

/// SQLite takes a negative limit as none.
fn sql_limit(limit: Option<usize>) -> i64 {
    limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1)
}

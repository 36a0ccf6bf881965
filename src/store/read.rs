//! Reads the projection. Needs no claim.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::database::Json;
use super::write::CHANGE_VERSION;
use super::{Result, Store, StoreError};
use crate::protocol::{
    Effect, Input, InputId, Message, MessageId, Page, PageAt, Part, Seq, SessionId, SessionInfo,
    Snapshot, Timestamp, TurnId,
};

const HEAD: &str = "id, title, directory, created, updated, cost, context_tokens, renamed, parent,
                    open_turn, seq, key, generation, version";

/// A session's own row.
pub struct Head {
    pub info: SessionInfo,
    pub seq: Seq,
    pub(super) key: i64,
    pub(super) generation: i64,
    version: i64,
}

impl Store {
    pub fn head(&self, session: &SessionId) -> Result<Head> {
        let sql = format!("SELECT {HEAD} FROM sessions WHERE id = ?");
        let found = self.query(&sql, [&session.0], head)?.pop();
        found.ok_or_else(|| StoreError::NotFound(session.clone()))
    }

    /// The head of a session that no newer version has written to.
    pub(super) fn readable(&self, session: &SessionId) -> Result<Head> {
        match self.head(session)? {
            Head { version, .. } if version > CHANGE_VERSION => {
                Err(StoreError::Undecodable(format!("it holds changes of version {version}")))
            }
            head => Ok(head),
        }
    }

    /// The sessions of a directory that have begun, the most recently active first.
    pub fn list(&self, directory: &Path, limit: Option<usize>) -> Result<Vec<SessionInfo>> {
        let sql = format!(
            "SELECT {HEAD} FROM sessions WHERE directory = ? AND title != '' AND parent IS NULL
             ORDER BY updated DESC, key DESC LIMIT ?"
        );
        let info = |row: &Row| Ok(head(row)?.info);
        Ok(self.query(&sql, params![directory.to_string_lossy(), sql_limit(limit)], info)?)
    }

    /// The sessions with a turn that nobody runs, the most recently active first.
    pub fn interrupted(&self, directory: Option<&Path>) -> Result<Vec<SessionInfo>> {
        let sql = format!(
            "SELECT {HEAD} FROM sessions
             WHERE open_turn IS NOT NULL AND parent IS NULL AND directory = coalesce(?, directory)
             ORDER BY updated DESC, key DESC"
        );
        let open = self.query(&sql, [directory.map(Path::to_string_lossy)], head)?;
        Ok(open.into_iter().filter(|it| !self.is_claimed(it.key)).map(|it| it.info).collect())
    }

    /// The session at rest, as of one moment, with its last `limit` messages.
    pub fn snapshot(&self, session: &SessionId, limit: Option<usize>) -> Result<Snapshot> {
        let _one_moment = self.connection.unchecked_transaction()?;
        let head = self.readable(session)?;
        Ok(Snapshot {
            page: self.read_page(head.key, None, limit)?,
            queue: self.queue(session)?,
            settings: self.settings(session)?,
            todos: self.todos(session)?,
            info: head.info,
            seq: head.seq,
            ..Snapshot::default()
        })
    }

    /// The messages from `first` on.
    pub fn messages_from(&self, session: &SessionId, first: MessageId) -> Result<Vec<Message>> {
        let key = self.readable(session)?.key;
        let sql = "SELECT count(*) FROM messages WHERE session = ? AND id >= ?";
        let count = self.query(sql, [key, first.0], |row| row.get::<_, u32>(0))?.pop();
        Ok(self.read_page(key, None, count.map(|count| count as usize))?.messages)
    }

    pub fn page(&self, session: &SessionId, at: PageAt, limit: usize) -> Result<Page> {
        let _one_moment = self.connection.unchecked_transaction()?;
        let key = self.readable(session)?.key;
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
            message.parts = self.read_parts(key, message.id)?;
        }
        Ok(Page { messages, has_earlier })
    }

    fn read_parts(&self, key: i64, message: MessageId) -> rusqlite::Result<Vec<Part>> {
        let rows = self.query(
            "SELECT seq, advanced, part FROM parts LEFT JOIN partials USING (session, message, position)
             WHERE session = ? AND message = ? ORDER BY position",
            [key, message.0],
            |row| Ok((row.get(0)?, row.get(1)?, row.get::<_, Option<Json<Part>>>(2)?)),
        )?;
        let mut parts = Vec::new();
        for (position, (seq, advanced, partial)) in rows.into_iter().enumerate() {
            // The event that made a message holds all of its first parts, and is read once.
            if seq != message.0 || position == 0 {
                match self.record_at(key, seq)?.effect() {
                    Effect::AddMessage(message) => parts = message.parts,
                    Effect::PutPart(_, part) if position < parts.len() => {
                        parts[position] = part.clone();
                    }
                    Effect::PutPart(_, part) => parts.push(part.clone()),
                    _ => {}
                }
            }
            let Some(part) = parts.get_mut(position) else { continue };
            if let Some(Json(partial)) = partial {
                *part = partial;
            } else if let Some(seq) = advanced
                && let Effect::Advance(_, status, result) = self.record_at(key, seq)?.effect()
            {
                part.advance(status, &result);
            }
        }
        Ok(parts)
    }
}

/// Reads the columns of [`HEAD`].
fn head(row: &Row) -> rusqlite::Result<Head> {
    let info = SessionInfo {
        id: SessionId(row.get(0)?),
        title: row.get(1)?,
        directory: PathBuf::from(row.get::<_, String>(2)?),
        created: Timestamp(row.get(3)?),
        updated: Timestamp(row.get(4)?),
        cost: row.get(5)?,
        context_tokens: row.get::<_, i64>(6)?.unsigned_abs(),
        renamed: row.get(7)?,
        parent: row.get::<_, Option<_>>(8)?.map(SessionId),
        open_turn: row.get::<_, Option<_>>(9)?.map(TurnId),
    };
    let (seq, key) = (Seq(row.get(10)?), row.get(11)?);
    Ok(Head { info, seq, key, generation: row.get(12)?, version: row.get(13)? })
}

/// SQLite takes a negative limit as none.
fn sql_limit(limit: Option<usize>) -> i64 {
    limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1)
}

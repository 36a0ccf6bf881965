//! Reads the projection. Needs no claim.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::database::Json;
use super::span::{END, Order, Span, Table, number};
use super::write::CHANGE_VERSION;
use super::{Result, Store, StoreError};
use crate::protocol::{
    Effect, Input, InputId, Message, MessageId, Page, PageAt, Part, Seq, SessionId, SessionInfo,
    Snapshot, Timestamp, TurnId,
};

const HEAD: &str = "id, title, directory, created, updated, cost, context_tokens, renamed, parent,
                    open_turn, seq, key, generation, version, fork, staged";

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
            "SELECT {HEAD} FROM sessions
             WHERE directory = ? AND title != '' AND parent IS NULL AND beside IS NULL
             ORDER BY updated DESC, key DESC LIMIT ?"
        );
        let info = |row: &Row| Ok(head(row)?.info);
        Ok(self.query(&sql, params![directory.to_string_lossy(), sql_limit(limit)], info)?)
    }

    /// The sessions with a turn that nobody runs, the most recently active first.
    pub fn interrupted(&self, directory: Option<&Path>) -> Result<Vec<SessionInfo>> {
        let sql = format!(
            "SELECT {HEAD} FROM sessions
             WHERE open_turn IS NOT NULL AND parent IS NULL AND beside IS NULL
                 AND directory = coalesce(?, directory)
             ORDER BY updated DESC, key DESC"
        );
        let open = self.query(&sql, [directory.map(Path::to_string_lossy)], head)?;
        Ok(open.into_iter().filter(|it| !self.is_claimed(it.key)).map(|it| it.info).collect())
    }

    /// The session at rest, as of one moment, with its last `limit` messages. Under any limit, a
    /// side conversation has just those that are its own.
    pub fn snapshot(&self, session: &SessionId, limit: Option<usize>) -> Result<Snapshot> {
        let _moment = self.moment()?;
        let head = self.readable(session)?;
        let line = self.line(head.key)?;
        let page = match head.info.fork.as_ref().filter(|fork| fork.side && limit.is_some()) {
            Some(fork) => Page {
                has_earlier: true,
                ..self.read_page(&line.within(fork.at.0..=END), usize::MAX)?
            },
            None => self.read_page(&line, limit.unwrap_or(usize::MAX))?,
        };
        Ok(Snapshot {
            page,
            sides: self.sides(session)?,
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
        let _moment = self.moment()?;
        let line = self.line(self.readable(session)?.key)?;
        Ok(self.read_page(&line.within(first.0..=END), usize::MAX)?.messages)
    }

    pub fn page(&self, session: &SessionId, at: PageAt, limit: usize) -> Result<Page> {
        let _moment = self.moment()?;
        Ok(self.page_of(&self.line(self.readable(session)?.key)?, at, limit)?)
    }

    pub fn queue(&self, session: &SessionId) -> Result<Vec<(InputId, Input)>> {
        let sql = "SELECT queue.id, input FROM queue JOIN sessions ON key = session
                   WHERE sessions.id = ? ORDER BY queue.id";
        let read = |row: &Row| Ok((InputId(row.get(0)?), row.get::<_, Json<_>>(1)?.0));
        Ok(self.query(sql, [&session.0], read)?)
    }

    pub(super) fn page_of(&self, span: &Span, at: PageAt, limit: usize) -> rusqlite::Result<Page> {
        let last = match at {
            PageAt::Before(id) => id.0.saturating_sub(1),
            PageAt::From(id) => {
                let ids = self.select(Table::Messages, "id");
                ids.take(&span.within(id.0..=END), Order::Oldest, limit, number)?
                    .pop()
                    .unwrap_or(END)
            }
        };
        self.read_page(&span.within(0..=last), limit)
    }

    /// The last messages of a span.
    pub(super) fn read_page(&self, span: &Span, limit: usize) -> rusqlite::Result<Page> {
        let rows = self.select(Table::Messages, "id, turn, created, role, session");
        let rows = rows.take(span, Order::Newest, limit.saturating_add(1), |row| {
            let message = Message {
                id: MessageId(row.get(0)?),
                turn: TurnId(row.get(1)?),
                created: Timestamp(row.get(2)?),
                role: row.get::<_, Json<_>>(3)?.0,
                parts: Vec::new(),
            };
            Ok((row.get(4)?, message))
        })?;
        let has_earlier = rows.len() > limit;
        let messages = rows.into_iter().take(limit).rev().map(|(owner, message)| {
            Ok(Message { parts: self.read_parts(owner, message.id)?, ..message })
        });
        Ok(Page { messages: messages.collect::<rusqlite::Result<_>>()?, has_earlier })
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
        fork: row.get::<_, Option<Json<_>>>(14)?.map(|it| it.0),
        staged: row.get::<_, Option<Json<_>>>(15)?.map(|it| it.0),
    };
    let (seq, key) = (Seq(row.get(10)?), row.get(11)?);
    Ok(Head { info, seq, key, generation: row.get(12)?, version: row.get(13)? })
}

/// SQLite takes a negative limit as none.
fn sql_limit(limit: Option<usize>) -> i64 {
    limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1)
}

//! Appends changes to a session's log and projects them onto rows.

use std::path::Path;

use rusqlite::params;

use super::database::Json;
use super::read::Head;
use super::{Claim, Mark, Result, Store, StoreError};
use crate::protocol::{
    Change, Effect, Finish, Part, PartId, Record, Role, Seq, SessionId, SessionInfo, Timestamp,
};

/// The format of the changes that this version writes.
pub(super) const CHANGE_VERSION: i64 = 1;

impl Store {
    pub fn create(
        &self,
        session: &SessionId,
        directory: &Path,
        parent: Option<&SessionId>,
    ) -> Result<SessionInfo> {
        let transaction = self.begin_write()?;
        self.refuse_taken(session)?;
        self.execute(
            "INSERT INTO sessions (id, version, directory, parent, created, updated)
             VALUES (?1, ?2, ?3, ?4, ?5, ?5)",
            params![
                session.0,
                CHANGE_VERSION,
                directory.to_string_lossy(),
                parent.map(|parent| &parent.0),
                Timestamp::now().0
            ],
        )?;
        let mut head = self.head(session)?;
        let (directory, parent) = (directory.to_owned(), parent.cloned());
        self.record(&mut head, Change::SessionCreated { directory, parent })?;
        transaction.commit()?;
        Ok(head.info)
    }

    /// Every change survives the death of the process. What the user typed survives a power cut
    /// too, which costs a wait for the disk.
    pub fn append(&self, claim: &Claim, change: Change) -> Result<Record> {
        let typed = matches!(
            change,
            Change::TurnStarted { .. } | Change::InputQueued { .. } | Change::InputEdited { .. }
        );
        let clears = matches!(change, Change::Cleared { .. });
        let synchronous = |level| self.connection.pragma_update(None, "synchronous", level);
        let write = || self.write(claim, |head| self.record(head, change));
        if typed {
            synchronous("FULL")?;
        }
        let record = if clears { self.erasing(write) } else { write() };
        if typed {
            synchronous("NORMAL")?;
        }
        record
    }

    /// Saves a part that is still growing, in place and with no event.
    pub fn save_partial(&self, claim: &Claim, id: PartId, part: &Part) -> Result<()> {
        self.write(claim, |head| {
            self.execute(
                "INSERT INTO partials (session, message, position, part) VALUES (?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET part = excluded.part",
                params![head.key, id.message.0, id.index as i64, Json(part)],
            )
            .map(drop)
        })
    }

    fn write<T>(
        &self,
        claim: &Claim,
        work: impl FnOnce(&mut Head) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let transaction = self.begin_write()?;
        let mut head = match self.readable(&claim.session) {
            Ok(head) if (head.key, head.generation) == (claim.key, claim.generation) => head,
            Ok(_) | Err(StoreError::NotFound(_)) => {
                return Err(StoreError::Deposed(claim.session.clone()));
            }
            Err(error) => return Err(error),
        };
        let value = work(&mut head)?;
        transaction.commit()?;
        Ok(value)
    }

    pub(super) fn record(&self, head: &mut Head, change: Change) -> rusqlite::Result<Record> {
        let record = Record { seq: Seq(head.seq.0 + 1), at: Timestamp::now(), change };
        let mark = Mark::of(&record.change).map(Mark::name);
        self.execute(
            "INSERT INTO events (session, seq, at, version, mark, change) VALUES (?, ?, ?, ?, ?, ?)",
            params![head.key, record.seq.0, record.at.0, CHANGE_VERSION, mark, Json(&record.change)],
        )?;
        self.project_session(head, &record)?;
        self.project_messages(head, &record)?;
        Ok(record)
    }

    fn project_session(&self, head: &mut Head, record: &Record) -> rusqlite::Result<()> {
        let key = head.key;
        match &record.change {
            Change::InputQueued { input } => {
                let sql = "INSERT INTO queue (session, id, input) VALUES (?, ?, ?)";
                self.execute(sql, params![key, record.seq.0, Json(input)])?;
            }
            Change::InputEdited { id, input } => {
                let sql = "UPDATE queue SET input = ? WHERE session = ? AND id = ?";
                self.execute(sql, params![Json(input), key, id.0])?;
            }
            Change::InputRemoved { input: id }
            | Change::InputJoined { queued: id, .. }
            | Change::TurnStarted { queued: Some(id), .. } => {
                self.execute("DELETE FROM queue WHERE session = ? AND id = ?", [key, id.0])?;
            }
            Change::Promoted => {
                self.execute("UPDATE sessions SET beside = NULL WHERE key = ?", [key])?;
            }
            Change::Spent { model, result } => self.spend(head, model, result)?,
            Change::Cleared { .. } => {
                self.bequeath(key)?;
                self.delete_children(&head.info.id)?;
                self.execute("UPDATE sessions SET origin = NULL, base = 0 WHERE key = ?", [key])?;
                self.execute("DELETE FROM queue WHERE session = ?", [key])?;
                self.execute("DELETE FROM bookmarks WHERE session = ?", [key])?;
                self.execute(
                    "DELETE FROM events WHERE session = ? AND seq < ? AND (seq < ? OR
                     change ->> 'type' NOT IN ('session_created', 'forked', 'promoted', 'renamed'))",
                    [key, record.seq.0, head.info.fork.as_ref().map_or(0, |fork| fork.at.0)],
                )?;
            }
            _ => {}
        }
        head.seq = record.seq;
        head.info.apply(record);
        self.execute(
            "UPDATE sessions SET title = ?, renamed = ?, updated = ?, seq = ?, cost = ?,
                 context_tokens = ?, open_turn = ?, fork = ?, staged = ? WHERE key = ?",
            params![
                head.info.title,
                head.info.renamed,
                head.info.updated.0,
                head.seq.0,
                head.info.cost,
                i64::try_from(head.info.context_tokens).unwrap_or(i64::MAX),
                head.info.open_turn.map(|turn| turn.0),
                head.info.fork.as_ref().map(Json),
                head.info.staged.map(Json),
                key,
            ],
        )?;
        Ok(())
    }

    fn project_messages(&self, head: &Head, record: &Record) -> rusqlite::Result<()> {
        let (key, seq) = (head.key, record.seq);
        match record.effect() {
            // The rows of every branch stay, and reading follows the line.
            Effect::None | Effect::Rewind(..) => {}
            Effect::AddMessage(message) => {
                self.execute(
                    "INSERT INTO messages (session, id, turn, created, role) VALUES (?, ?, ?, ?, ?)",
                    params![key, message.id.0, message.turn.0, message.created.0, Json(&message.role)],
                )?;
                for index in 0..message.parts.len() {
                    self.put_part(key, PartId { message: message.id, index }, seq)?;
                }
            }
            Effect::RemoveMessage(id) => {
                self.execute("DELETE FROM messages WHERE session = ? AND id = ?", [key, id.0])?;
            }
            Effect::RemoveAll => {
                self.execute("DELETE FROM messages WHERE session = ?", [key])?;
            }
            Effect::FinishStep(id, result) => {
                let sql = "SELECT role FROM messages WHERE session = ? AND id = ?";
                for mut role in self.query(sql, [key, id.0], |row| row.get::<_, Json<Role>>(0))? {
                    role.0.finish(result);
                    let sql = "UPDATE messages SET role = ? WHERE session = ? AND id = ?";
                    self.execute(sql, params![role, key, id.0])?;
                    if let Role::Assistant { model, .. } = &role.0
                        && result.finish != Finish::Aborted
                    {
                        self.spend(head, model, result)?;
                    }
                }
            }
            Effect::PutPart(id, _) => {
                self.put_part(key, id, seq)?;
                self.drop_partial(key, id)?;
            }
            Effect::Advance(id, status, _) => {
                self.execute(
                    "UPDATE parts SET advanced = ?, ended = ?
                     WHERE session = ? AND message = ? AND position = ? AND NOT ended",
                    params![seq.0, status.has_ended(), key, id.message.0, id.index as i64],
                )?;
                self.drop_partial(key, id)?;
            }
        }
        Ok(())
    }

    /// Does nothing for a message that is gone.
    fn put_part(&self, key: i64, id: PartId, seq: Seq) -> rusqlite::Result<usize> {
        self.execute(
            "INSERT INTO parts (session, message, position, seq)
             SELECT session, id, ?, ? FROM messages WHERE session = ? AND id = ?
             ON CONFLICT DO UPDATE SET seq = excluded.seq, advanced = NULL, ended = 0",
            [id.index as i64, seq.0, key, id.message.0],
        )
    }

    fn drop_partial(&self, key: i64, id: PartId) -> rusqlite::Result<usize> {
        let sql = "DELETE FROM partials WHERE session = ? AND message = ? AND position = ?";
        self.execute(sql, [key, id.message.0, id.index as i64])
    }
}

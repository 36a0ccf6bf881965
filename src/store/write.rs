//! Appends changes to a session's log and projects them onto rows.

use std::path::Path;

use rusqlite::params;

use super::database::Json;
use super::read::Head;
use super::{Claim, Result, Store, StoreError};
use crate::protocol::{
    Change, Effect, InputId, Part, PartId, Record, Role, Seq, SessionId, SessionInfo, Timestamp,
    TurnId,
};

/// The format of the changes that this version writes.
const CHANGE_VERSION: i64 = 1;

impl Store {
    pub fn create(&self, session: &SessionId, directory: &Path) -> Result<SessionInfo> {
        let transaction = self.begin_write()?;
        self.execute(
            "INSERT INTO sessions (id, directory, created, updated) VALUES (?1, ?2, ?3, ?3)",
            params![session.0, directory.to_string_lossy(), Timestamp::now().0],
        )?;
        let mut head = self.head(session)?;
        self.record(&mut head, Change::SessionCreated { directory: directory.to_owned() })?;
        transaction.commit()?;
        Ok(head.info)
    }

    /// Every change survives the death of the process. What the user typed survives a power cut
    /// too, which costs a wait for the disk.
    pub fn append(&self, claim: &Claim, change: Change) -> Result<Record> {
        let typed = matches!(change, Change::TurnStarted { .. } | Change::InputQueued { .. });
        let synchronous = |level| self.connection.pragma_update(None, "synchronous", level);
        if typed {
            synchronous("FULL")?;
        }
        let record = self.write(claim, |head| self.record(head, change));
        if typed {
            synchronous("NORMAL")?;
        }
        record
    }

    /// Saves a part that is still growing, in place and with no event.
    pub fn save_partial(&self, claim: &Claim, id: PartId, part: &Part) -> Result<()> {
        self.write(claim, |head| self.put_part(head.key, id, part))
    }

    fn write<T>(
        &self,
        claim: &Claim,
        work: impl FnOnce(&mut Head) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let transaction = self.begin_write()?;
        let mut head = match self.head(&claim.session) {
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

    fn record(&self, head: &mut Head, change: Change) -> rusqlite::Result<Record> {
        let record = Record { seq: Seq(head.seq.0 + 1), at: Timestamp::now(), change };
        self.execute(
            "INSERT INTO events (session, seq, at, version, change) VALUES (?, ?, ?, ?, ?)",
            params![head.key, record.seq.0, record.at.0, CHANGE_VERSION, Json(&record.change)],
        )?;
        self.project_session(head, &record)?;
        self.project_messages(head.key, record.effect())?;
        Ok(record)
    }

    fn project_session(&self, head: &mut Head, record: &Record) -> rusqlite::Result<()> {
        let key = head.key;
        let unqueue = |input: &InputId| {
            self.execute("DELETE FROM queue WHERE session = ? AND id = ?", [key, input.0])
        };
        match &record.change {
            Change::InputQueued { input } => {
                let sql = "INSERT INTO queue (session, id, input) VALUES (?, ?, ?)";
                self.execute(sql, params![key, record.seq.0, Json(input)])?;
            }
            Change::InputRemoved { input } => {
                unqueue(input)?;
            }
            Change::TurnStarted { input, queued } => {
                queued.as_ref().map(unqueue).transpose()?;
                head.settings = Some(input.settings.clone());
                head.open_turn = Some(TurnId(record.seq.0));
            }
            Change::TurnEnded { .. } => head.open_turn = None,
            _ => {}
        }
        head.seq = record.seq;
        head.info.apply(record);
        self.execute(
            "UPDATE sessions SET title = ?, updated = ?, seq = ?, cost = ?, context_tokens = ?,
                 settings = ?, open_turn = ? WHERE key = ?",
            params![
                head.info.title,
                head.info.updated.0,
                head.seq.0,
                head.info.cost,
                i64::try_from(head.info.context_tokens).unwrap_or(i64::MAX),
                head.settings.as_ref().map(Json),
                head.open_turn.map(|turn| turn.0),
                key,
            ],
        )?;
        Ok(())
    }

    fn project_messages(&self, key: i64, effect: Effect) -> rusqlite::Result<()> {
        match effect {
            Effect::None => {}
            Effect::AddMessage(message) => {
                self.execute(
                    "INSERT INTO messages (session, id, turn, created, role) VALUES (?, ?, ?, ?, ?)",
                    params![key, message.id.0, message.turn.0, message.created.0, Json(&message.role)],
                )?;
                for (index, part) in message.parts.iter().enumerate() {
                    self.put_part(key, PartId { message: message.id, index }, part)?;
                }
            }
            Effect::RemoveMessage(id) => {
                self.execute("DELETE FROM messages WHERE session = ? AND id = ?", [key, id.0])?;
            }
            Effect::FinishStep(id, result) => {
                let sql = "SELECT role FROM messages WHERE session = ? AND id = ?";
                for mut role in self.query(sql, [key, id.0], |row| row.get::<_, Json<Role>>(0))? {
                    role.0.finish(result);
                    let sql = "UPDATE messages SET role = ? WHERE session = ? AND id = ?";
                    self.execute(sql, params![role, key, id.0])?;
                }
            }
            Effect::PutPart(id, part) => self.put_part(key, id, part)?,
            Effect::Advance(id, status, result) => {
                let sql =
                    "SELECT part FROM parts WHERE session = ? AND message = ? AND position = ?";
                let at = [key, id.message.0, id.index as i64];
                for Json(mut part) in self.query(sql, at, |row| row.get::<_, Json<Part>>(0))? {
                    part.advance(status, result);
                    self.put_part(key, id, &part)?;
                }
            }
        }
        Ok(())
    }

    fn put_part(&self, key: i64, id: PartId, part: &Part) -> rusqlite::Result<()> {
        self.execute(
            "INSERT INTO parts (session, message, position, part) VALUES (?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET part = excluded.part",
            params![key, id.message.0, id.index as i64, Json(part)],
        )?;
        Ok(())
    }
}

//! The sessions that need the user.

use std::path::PathBuf;

use rusqlite::params;

use super::database::Json;
use super::{Result, Store};
use crate::protocol::{InboxItem, Need, SessionId, Timestamp};

impl Store {
    /// The items of one session or of all, oldest first.
    pub fn inbox(&self, session: Option<&SessionId>) -> Result<Vec<InboxItem>> {
        let sql = "SELECT id, title, directory, need, text, at
                   FROM inbox CROSS JOIN sessions ON key = session
                   WHERE id = coalesce(?, id) ORDER BY at, key";
        Ok(self.query(sql, [session.map(|id| &id.0)], |row| {
            Ok(InboxItem {
                session: SessionId(row.get(0)?),
                title: row.get(1)?,
                directory: PathBuf::from(row.get::<_, String>(2)?),
                need: row.get::<_, Json<_>>(3)?.0,
                text: row.get(4)?,
                at: Timestamp(row.get(5)?),
            })
        })?)
    }

    /// Replaces or removes a session's item, and says whether that changed anything.
    pub fn set_need(&self, session: &SessionId, need: Option<(Need, String)>) -> Result<bool> {
        let changed = match need {
            Some((need, text)) => self.execute(
                "REPLACE INTO inbox SELECT key, ?, ?, ? FROM sessions WHERE id = ?",
                params![Json(need), text, Timestamp::now().0, session.0],
            ),
            None => self.execute(
                "DELETE FROM inbox WHERE session = (SELECT key FROM sessions WHERE id = ?)",
                [&session.0],
            ),
        };
        Ok(changed? > 0)
    }
}

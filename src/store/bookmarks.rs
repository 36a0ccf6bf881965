//! Bookmarks. They are no part of a session's log, so they need no claim, and go with their message.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::{Result, Store};
use crate::protocol::{Found, MessageId, SessionId, Timestamp};

impl Store {
    /// One whose turn is undone is left out until that is redone.
    pub fn bookmarks(&self, directory: &Path) -> Result<Vec<Found>> {
        let _moment = self.moment()?;
        let sql = "SELECT id, title, directory, message, name, excerpt
                   FROM bookmarks JOIN sessions ON key = session
                   WHERE directory = ? ORDER BY bookmarks.created DESC, message DESC";
        let mut shown = Vec::new();
        for bookmark in self.query(sql, [directory.to_string_lossy()], found)? {
            if self.line(self.head(&bookmark.session)?.key)?.owner(bookmark.message.0).is_some() {
                shown.push(bookmark);
            }
        }
        Ok(shown)
    }

    pub fn add_bookmark(
        &self,
        session: &SessionId,
        message: MessageId,
        name: &str,
        excerpt: &str,
    ) -> Result<()> {
        let row = params![self.head(session)?.key, message.0, name, excerpt, Timestamp::now().0];
        self.execute("INSERT OR IGNORE INTO bookmarks VALUES (?, ?, ?, ?, ?)", row)?;
        Ok(())
    }

    /// Says whether there was one.
    pub fn rename_bookmark(
        &self,
        session: &SessionId,
        message: MessageId,
        name: &str,
    ) -> Result<bool> {
        let sql = "UPDATE bookmarks SET name = ? WHERE session = ? AND message = ?";
        Ok(self.execute(sql, params![name, self.head(session)?.key, message.0])? > 0)
    }

    /// Says whether there was one.
    pub fn remove_bookmark(&self, session: &SessionId, message: MessageId) -> Result<bool> {
        let sql = "DELETE FROM bookmarks WHERE session = ? AND message = ?";
        Ok(self.execute(sql, [self.head(session)?.key, message.0])? > 0)
    }
}

/// Reads a row with the fields of [`Found`], in their order.
pub(super) fn found(row: &Row) -> rusqlite::Result<Found> {
    Ok(Found {
        session: SessionId(row.get(0)?),
        title: row.get(1)?,
        directory: PathBuf::from(row.get::<_, String>(2)?),
        message: MessageId(row.get(3)?),
        name: row.get(4)?,
        excerpt: row.get(5)?,
    })
}

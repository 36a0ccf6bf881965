//! The interface's own database, `state.db`: drafts, prompt history and small remembered choices.
//! It stays on the user's machine wherever the engine runs.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension};

use super::{Result, database};

const MIGRATIONS: &[&str] = &[include_str!("migrations/state-1.sql")];
const HISTORY_LENGTH: i64 = 500;

pub struct State {
    connection: Connection,
}

impl State {
    pub fn open(state: &Path) -> Result<Self> {
        Ok(Self { connection: database::open(&state.join("state.db"), MIGRATIONS)? })
    }

    pub fn draft(&self, owner: &str) -> Result<String> {
        Ok(self.text("SELECT text FROM drafts WHERE owner = ?", owner)?.unwrap_or_default())
    }

    pub fn set_draft(&self, owner: &str, text: &str) -> Result<()> {
        match text {
            "" => self.connection.execute("DELETE FROM drafts WHERE owner = ?", [owner])?,
            _ => self.connection.execute("REPLACE INTO drafts VALUES (?, ?)", [owner, text])?,
        };
        Ok(())
    }

    /// The prompts that were sent, oldest first.
    pub fn history(&self) -> Result<Vec<String>> {
        let mut statement = self.connection.prepare("SELECT text FROM history ORDER BY id")?;
        Ok(statement.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// Adds a prompt, or moves it to the end if it is there.
    pub fn add_history(&self, text: &str) -> Result<()> {
        self.connection.execute("DELETE FROM history WHERE text = ?", [text])?;
        self.connection.execute("INSERT INTO history (text) VALUES (?)", [text])?;
        self.connection.execute(
            "DELETE FROM history WHERE id <= (SELECT id FROM history ORDER BY id DESC LIMIT 1 OFFSET ?)",
            [HISTORY_LENGTH],
        )?;
        Ok(())
    }

    pub fn get(&self, key: &str) -> Result<Option<String>> {
        self.text("SELECT value FROM kv WHERE key = ?", key)
    }

    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.connection.execute("REPLACE INTO kv VALUES (?, ?)", [key, value])?;
        Ok(())
    }

    fn text(&self, sql: &str, key: &str) -> Result<Option<String>> {
        Ok(self.connection.query_row(sql, [key], |row| row.get(0)).optional()?)
    }
}

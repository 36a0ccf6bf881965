//! The interface's own database, `state.db`: drafts, prompt history and small remembered choices.
//! It stays on the user's machine wherever the engine runs.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

use super::{Result, database};

const MIGRATIONS: &[&str] = &[include_str!("migrations/state-1.sql")];
const FILE: &str = "state.db";
const HISTORY_LENGTH: i64 = 500;

pub struct State {
    connection: Connection,
}

impl State {
    pub fn open(state: &Path) -> Result<Self> {
        Ok(Self { connection: database::open(&state.join(FILE), MIGRATIONS)? })
    }

    pub fn exists(state: &Path) -> bool {
        state.join(FILE).exists()
    }

    pub fn draft(&self, owner: &str) -> Result<String> {
        Ok(self.text("SELECT text FROM drafts WHERE owner = ?", owner)?.unwrap_or_default())
    }

    pub fn set_draft(&self, owner: &str, text: &str) -> Result<()> {
        match text {
            "" => self.connection.execute("DELETE FROM drafts WHERE owner = ?", [owner])?,
            _ => self
                .connection
                .prepare_cached("REPLACE INTO drafts VALUES (?, ?)")?
                .execute([owner, text])?,
        };
        Ok(())
    }

    pub fn draft_owners(&self) -> Result<Vec<String>> {
        self.texts("SELECT owner FROM drafts ORDER BY rowid")
    }

    /// Gives one owner's prompts and draft to another, after any draft that that one has.
    pub fn hand_over(&self, from: &str, to: &str) -> Result<()> {
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        transaction.execute("UPDATE history SET owner = ?2 WHERE owner = ?1", [from, to])?;
        transaction.execute(
            "INSERT INTO drafts SELECT ?2, text FROM drafts WHERE owner = ?1
             ON CONFLICT DO UPDATE SET text = text || char(10, 10) || excluded.text",
            [from, to],
        )?;
        self.set_draft(from, "")?;
        Ok(transaction.commit()?)
    }

    /// Removes an owner's draft and prompts.
    pub fn forget(&self, owner: &str) -> Result<()> {
        self.connection.execute("DELETE FROM history WHERE owner = ?", [owner])?;
        self.set_draft(owner, "")
    }

    /// The prompts that were sent, oldest first.
    pub fn history(&self) -> Result<Vec<String>> {
        self.texts("SELECT text FROM history ORDER BY id")
    }

    /// Adds a prompt, or moves it to the end if it is there.
    pub fn add_history(&self, owner: &str, text: &str) -> Result<()> {
        self.connection.execute("DELETE FROM history WHERE text = ?", [text])?;
        self.connection
            .execute("INSERT INTO history (owner, text) VALUES (?, ?)", [owner, text])?;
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

    pub fn remove(&self, key: &str) -> Result<()> {
        self.connection.execute("DELETE FROM kv WHERE key = ?", [key])?;
        Ok(())
    }

    /// In order.
    pub fn keys(&self) -> Result<Vec<String>> {
        self.texts("SELECT key FROM kv ORDER BY key")
    }

    fn texts(&self, sql: &str) -> Result<Vec<String>> {
        let mut statement = self.connection.prepare(sql)?;
        Ok(statement.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    fn text(&self, sql: &str, key: &str) -> Result<Option<String>> {
        Ok(self.connection.query_row(sql, [key], |row| row.get(0)).optional()?)
    }
}

//! Everything that is kept on disk in SQLite: the sessions, and the interface's own state.
//!
//! A session is a log of changes. One transaction checks the claim, appends a change and updates
//! the projection, so replaying the log always gives the projection.

mod bookmarks;
mod claim;
mod database;
mod read;
mod rules;
mod search;
mod state;
#[cfg(test)]
mod tests;
mod write;

use std::path::{Path, PathBuf};

pub use claim::Claim;
use rusqlite::{Connection, Transaction, TransactionBehavior};
pub use state::State;

use crate::protocol::{Failure, FailureCode, SessionId};

const MIGRATIONS: &[&str] = &[include_str!("migrations/engine-1.sql")];

/// The engine's database, `vireo.db`. Any number of processes may have it open.
pub struct Store {
    connection: Connection,
    locks: PathBuf,
}

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no session `{0}`; `vireo session list` shows this directory's")]
    NotFound(SessionId),
    #[error("session {0} is running in another vireo; wait for it or stop it there")]
    Claimed(SessionId),
    #[error("session {0} was taken over or deleted by another vireo")]
    Deposed(SessionId),
    #[error(
        "{path} was written by a newer vireo (schema {found}; this one reads up to {known}) \
         and was left untouched; upgrade vireo"
    )]
    Newer { path: PathBuf, found: u32, known: usize },
    #[error("cannot open {path}: {cause}")]
    Open { path: PathBuf, cause: String },
    #[error("the database failed: {0}")]
    Database(#[from] rusqlite::Error),
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::NotFound(_) => FailureCode::SessionNotFound,
            StoreError::Claimed(_) | StoreError::Deposed(_) => FailureCode::SessionBusy,
            _ => FailureCode::Storage,
        };
        Self::new(code, error)
    }
}

impl Store {
    pub fn open(data: &Path) -> Result<Self> {
        let connection = database::open(&data.join("vireo.db"), MIGRATIONS)?;
        connection.set_prepared_statement_cache_capacity(32);
        Ok(Self { connection, locks: data.join("locks") })
    }

    /// Takes the write lock at once: a transaction that upgrades later can fail without waiting.
    fn begin_write(&self) -> rusqlite::Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
    }

    fn execute(&self, sql: &str, params: impl rusqlite::Params) -> rusqlite::Result<usize> {
        self.connection.prepare_cached(sql)?.execute(params)
    }

    fn query<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_map(params, read)?.collect()
    }
}

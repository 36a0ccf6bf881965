//! Everything that is kept on disk in SQLite: the sessions, and the interface's own state.
//!
//! A session is a log of changes. One transaction checks the claim, appends a change and updates
//! the projection, so replaying the log always gives the projection.

mod bookmarks;
mod claim;
mod database;
mod fork;
mod inbox;
mod log;
mod read;
mod rules;
mod search;
mod span;
mod state;
#[cfg(test)]
mod tests;
mod tree;
mod usage;
mod write;

use std::path::{Path, PathBuf};

pub use claim::Claim;
pub use fork::{Bequest, Cut};
pub use log::Mark;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
pub use state::State;

use crate::protocol::{Failure, FailureCode, MessageId, SessionId};

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/engine-1.sql"),
    include_str!("migrations/engine-2.sql"),
    include_str!("migrations/engine-3.sql"),
];

/// The engine's database, `vireo.db`. Any number of processes may have it open.
pub struct Store {
    connection: Connection,
    locks: PathBuf,
    /// The socket that its claims name.
    socket: Option<String>,
    /// How many SQLite has run.
    #[cfg(test)]
    instructions: std::cell::Cell<i32>,
}

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no session `{0}`; `vireo session list` shows this directory's")]
    NotFound(SessionId),
    #[error("the conversation has no message {}; `vireo session export ID --format json` shows their ids", .0.0)]
    NoMessage(MessageId),
    #[error("that message is not finished; wait for it, or take an earlier one")]
    Unfinished,
    #[error("there is a session `{0}` already")]
    Taken(SessionId),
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
    #[error(
        "this version of vireo cannot read the session ({0}), and has left it untouched; \
         upgrade vireo, or start another session"
    )]
    Undecodable(String),
    #[error("the disk is full, so nothing more can be stored; free some space and try again")]
    Full,
    #[error("the database cannot be written; check that the disk has room and you have quota")]
    Unwritable,
    #[error("the database failed: {0}")]
    Database(rusqlite::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, SqliteFailure};
        use rusqlite::ffi::{SQLITE_IOERR_FSYNC, SQLITE_IOERR_SHMSIZE, SQLITE_IOERR_WRITE};
        match &error {
            FromSqlConversionFailure(_, _, cause) => {
                // What follows lists every kind of change that this version knows.
                let cause = cause.to_string();
                Self::Undecodable(
                    cause.split(", expected one of").next().unwrap_or_default().into(),
                )
            }
            SqliteFailure(failure, _) if failure.code == ErrorCode::DiskFull => Self::Full,
            SqliteFailure(failure, _)
                if [SQLITE_IOERR_WRITE, SQLITE_IOERR_FSYNC, SQLITE_IOERR_SHMSIZE]
                    .contains(&failure.extended_code.get()) =>
            {
                Self::Unwritable
            }
            _ => Self::Database(error),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::NotFound(_) => FailureCode::SessionNotFound,
            StoreError::Taken(_) => FailureCode::Conflict,
            StoreError::Claimed(_) | StoreError::Deposed(_) => FailureCode::SessionBusy,
            StoreError::Undecodable(_) => FailureCode::SessionUnreadable,
            StoreError::NoMessage(_) | StoreError::Unfinished => FailureCode::InvalidRequest,
            StoreError::Full => FailureCode::DiskFull,
            _ => FailureCode::Storage,
        };
        Self::new(code, error)
    }
}

impl Store {
    pub fn open(data: &Path) -> Result<Self> {
        let connection = database::open(&data.join("vireo.db"), MIGRATIONS)?;
        connection.set_prepared_statement_cache_capacity(128);
        Ok(Self {
            connection,
            locks: data.join("locks"),
            socket: None,
            #[cfg(test)]
            instructions: 0.into(),
        })
    }

    /// Takes the write lock at once: a transaction that upgrades later can fail without waiting.
    fn begin_write(&self) -> rusqlite::Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
    }

    /// While this is held, every read sees the database as of one moment.
    fn moment(&self) -> rusqlite::Result<Option<Transaction<'_>>> {
        self.connection.is_autocommit().then(|| self.connection.unchecked_transaction()).transpose()
    }

    fn refuse_taken(&self, session: &SessionId) -> Result<()> {
        match self.query("SELECT 1 FROM sessions WHERE id = ?", [&session.0], |_| Ok(()))?.pop() {
            Some(()) => Err(StoreError::Taken(session.clone())),
            None => Ok(()),
        }
    }

    /// Runs `work`, overwriting the space of whatever it deletes.
    fn erasing<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.connection.pragma_update(None, "secure_delete", true)?;
        let result = work();
        self.connection.pragma_update(None, "secure_delete", false)?;
        result
    }

    fn execute(&self, sql: &str, params: impl rusqlite::Params) -> rusqlite::Result<usize> {
        self.with_statement(sql, |statement| statement.execute(params))
    }

    fn query<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.with_statement(sql, |statement| statement.query_map(params, read)?.collect())
    }

    fn with_statement<T>(
        &self,
        sql: &str,
        run: impl FnOnce(&mut rusqlite::Statement) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let result = run(&mut statement);
        #[cfg(test)]
        self.instructions
            .update(|it| it + statement.reset_status(rusqlite::StatementStatus::VmStep));
        result
    }
}

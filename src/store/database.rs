//! Opens a SQLite file in WAL mode and brings its schema up to date.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Result, StoreError};
use crate::config::create_private_folder;
use crate::lock::FileLock;

/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// `PRAGMA user_version` counts the `migrations` that have run. Never edit a released one.
pub(super) fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let failed = |error: &dyn std::error::Error| StoreError::Open {
        path: path.to_owned(),
        cause: error.to_string(),
    };
    // SQLite does not always wait when two processes switch a new file to WAL, so they take turns.
    let _turn = wait_for_turn(path).map_err(|error| failed(&error))?;
    // SQLite would let anyone read a new file, and gives its log the same mode.
    let _ = File::options().write(true).create_new(true).mode(0o600).open(path);
    connect(path, migrations).map_err(|error| match error {
        StoreError::Database(error) => failed(&error),
        other => other,
    })
}

fn wait_for_turn(path: &Path) -> std::io::Result<FileLock> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    FileLock::wait(File::open(folder)?)
}

fn connect(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let had_log = fs::metadata(path.with_extension("db-wal")).is_ok();
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(pending) = migrations.get(found as usize..) else {
        // Closing would otherwise fold the newer version's log into the file.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log)?;
        return Err(StoreError::Newer { path: path.to_owned(), found, known: migrations.len() });
    };
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;",
    )?;
    if cfg!(target_os = "macos") {
        // There a plain sync leaves the data in the drive's cache.
        connection.pragma_update(None, "fullfsync", true)?;
    }
    for (version, migration) in (found + 1..).zip(pending) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(connection)
}

/// A column that holds JSON.
pub(super) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .into_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

//! The right to write to a session.
//!
//! A file lock shows that the owner is alive, and the system drops it however the owner dies. A
//! generation, checked on every write, shuts out an owner that lost the lock without knowing.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use rusqlite::params;

use super::{Result, Store, StoreError};
use crate::config::create_private_folder;
use crate::lock::FileLock;
use crate::protocol::SessionId;

/// How often a claim steps back for processes that are only looking at its lock, and for how long.
const TRIES: usize = 1000;
const GLANCE: Duration = Duration::from_millis(1);

/// The engine that made a session's latest claim.
pub struct Owner {
    pub socket: String,
    /// Whether it still has the claim.
    pub holds: bool,
}

/// Held until dropped.
pub struct Claim {
    pub(super) session: SessionId,
    pub(super) key: i64,
    pub(super) generation: i64,
    _lock: FileLock,
}

impl Store {
    /// Has its claims name the socket at which their owner is reached.
    pub fn reached_at(self, socket: Option<String>) -> Self {
        Self { socket, ..self }
    }

    pub fn owner(&self, session: &SessionId) -> Option<Owner> {
        let sql = "SELECT key, owner FROM sessions WHERE id = ? AND owner IS NOT NULL";
        let found = self.query(sql, [&session.0], |row| Ok((row.get(0)?, row.get(1)?)));
        let (key, socket) = found.ok()?.pop()?;
        Some(Owner { socket, holds: self.is_claimed(key) })
    }

    /// Those of the sessions whose turns some engine is running.
    pub fn busy_directories(&self) -> Result<Vec<PathBuf>> {
        let sql = "SELECT key, directory FROM sessions WHERE open_turn IS NOT NULL";
        let open = self.query(sql, [], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
        Ok(open.into_iter().filter(|it| self.is_claimed(it.0)).map(|it| it.1.into()).collect())
    }

    pub fn claim(&self, session: &SessionId) -> Result<Claim> {
        let key = self.head(session)?.key;
        let path = self.lock_path(key);
        let failed = |e: io::Error| StoreError::Open { path: path.clone(), cause: e.to_string() };
        create_private_folder(&self.locks).map_err(failed)?;
        let lock = take(&path).map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Claimed(session.clone()),
            TryLockError::Error(error) => failed(error),
        })?;
        let sql = "UPDATE sessions SET generation = generation + 1, owner = ?
                   WHERE key = ? RETURNING generation";
        let generation = self.query(sql, params![self.socket, key], |row| row.get(0))?.pop();
        let generation = generation.ok_or_else(|| StoreError::NotFound(session.clone()))?;
        Ok(Claim { session: session.clone(), key, generation, _lock: lock })
    }

    /// Whether some process holds the claim.
    pub(super) fn is_claimed(&self, key: i64) -> bool {
        File::open(self.lock_path(key)).is_ok_and(|file| FileLock::now_shared(file).is_err())
    }

    /// Removes the session and its subagents', overwriting the space that they took. Its forks
    /// keep what they share with it.
    pub fn delete(&self, claim: Claim) -> Result<()> {
        self.erasing(|| {
            let transaction = self.begin_write()?;
            self.bequeath(claim.key)?;
            self.delete_children(&claim.session)?;
            self.execute("DELETE FROM sessions WHERE key = ?", [claim.key])?;
            Ok(transaction.commit()?)
        })?;
        let _ = fs::remove_file(self.lock_path(claim.key));
        Ok(())
    }

    pub(super) fn delete_children(&self, parent: &SessionId) -> rusqlite::Result<()> {
        let sql = "DELETE FROM sessions WHERE parent = ? RETURNING key";
        for key in self.query(sql, [&parent.0], |row| row.get(0))? {
            let _ = fs::remove_file(self.lock_path(key));
        }
        Ok(())
    }

    /// Named by row, not by id: an id comes from a client and must never become a path.
    pub(super) fn lock_path(&self, key: i64) -> PathBuf {
        self.locks.join(key.to_string())
    }
}

/// Locks the file unless an owner has. Whoever asks [`Store::is_claimed`] shares it for an instant.
fn take(path: &Path) -> std::result::Result<FileLock, TryLockError> {
    let open = || File::create(path).map_err(TryLockError::Error);
    for _ in 1..TRIES {
        if let Ok(lock) = FileLock::now(open()?) {
            return Ok(lock);
        }
        drop(FileLock::now_shared(open()?)?);
        thread::sleep(GLANCE);
    }
    FileLock::now(open()?)
}

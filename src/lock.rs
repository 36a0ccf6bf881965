//! Locks: on a file between processes, and on a value between threads.

use std::fs::{File, TryLockError};
use std::io;
use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A file that is locked until this is dropped, against other threads as well as other processes.
/// The system lets go of it however the process ends.
pub struct FileLock(File);

impl FileLock {
    pub fn wait(file: File) -> io::Result<Self> {
        file.lock().map(|()| Self(file))
    }

    /// Any number may hold such a lock at once.
    pub fn wait_shared(file: File) -> io::Result<Self> {
        file.lock_shared().map(|()| Self(file))
    }

    pub fn now(file: File) -> Result<Self, TryLockError> {
        file.try_lock().map(|()| Self(file))
    }

    pub fn now_shared(file: File) -> Result<Self, TryLockError> {
        file.try_lock_shared().map(|()| Self(file))
    }
}

impl Deref for FileLock {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing alone would leave it locked while a child between fork and exec shares the file.
        let _ = self.0.unlock();
    }
}

/// The value, even if a thread has panicked while it held it.
pub fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_when_it_is_dropped_whoever_else_has_its_file_open() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let open = || File::open(file.path()).unwrap();
        let lock = FileLock::wait(open()).unwrap();
        let _inherited = lock.try_clone().unwrap();
        assert!(FileLock::now_shared(open()).is_err());
        drop(lock);
        assert!(FileLock::now(open()).is_ok());
    }
}

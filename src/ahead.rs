//! Work that is begun on another core before its result is needed.

use std::{io, panic, thread};

/// Begins `work` on a thread of its own, and gives what waits for its result.
pub fn ahead<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<impl FnOnce() -> T> {
    let thread = thread::Builder::new().spawn(work)?;
    Ok(|| thread.join().unwrap_or_else(|it| panic::resume_unwind(it)))
}

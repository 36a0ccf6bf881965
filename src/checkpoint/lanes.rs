//! Shares many edits out among threads.
//!
//! Each file is waited for until it is on the disk, which takes those that wait together in one go.
//! So there are more threads than cores.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::Result;

use super::state::Edit;

const MOST: usize = 16;
const SHORTEST: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Lane(pub usize);

impl Lane {
    /// Where a file is written before it takes the place of `path`. The same edits always make the
    /// same lanes, so a second try clears away what a crash left.
    pub fn staging(self, path: &Path) -> PathBuf {
        match self.0 {
            0 => path.with_file_name(".vireo-restoring"),
            number => path.with_file_name(format!(".vireo-restoring-{number}")),
        }
    }
}

pub(super) fn lanes(edits: &[Edit]) -> impl Iterator<Item = (Lane, &[Edit])> {
    (0..).map(Lane).zip(edits.chunks(edits.len().div_ceil(MOST).max(SHORTEST)))
}

/// Returns once every lane has ended, even if one has failed.
pub(super) fn side_by_side<T: Send>(
    edits: &[Edit],
    work: impl Fn(Lane, &[Edit]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let work = &work;
    thread::scope(|scope| {
        let start =
            |(lane, edits)| thread::Builder::new().spawn_scoped(scope, move || work(lane, edits));
        let threads: Vec<_> = lanes(edits).map(start).collect();
        threads
            .into_iter()
            .map(|it| it?.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    })
}

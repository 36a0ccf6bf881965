//! What `benches/checkpoint.rs` measures.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::{Author, Checkpoints, Project, Reach};
use crate::config::Paths;
use crate::protocol::{SessionId, TurnId};

/// A project's checkpoints, as one process has them.
pub struct Checkpointer(Arc<Project>);

impl Checkpointer {
    /// `home` holds vireo's own folders. Where it is not `watched`, every scan looks at every file.
    pub fn open(home: &Path, project: &Path, watched: bool) -> Result<Self> {
        let mut checkpoints = Checkpoints::new(&Paths::under(home));
        if !watched {
            checkpoints.limits.watched_from = usize::MAX;
        }
        checkpoints.of(project).map(Self)
    }

    /// Takes the checkpoint before a command, and returns what takes the one after it.
    pub fn before_command(&self) -> Result<impl FnOnce() -> Result<()> + use<>> {
        self.before(Reach::Anything)
    }

    /// The same for a call that names its file.
    pub fn before_edit(&self, file: &Path) -> Result<impl FnOnce() -> Result<()> + use<>> {
        self.before(Reach::File(file.to_owned()))
    }

    fn before(&self, reach: Reach) -> Result<impl FnOnce() -> Result<()> + use<>> {
        let author = Author { session: SessionId("bench".into()), turn: TurnId(1) };
        let recording = self.0.begin(author, reach)?;
        Ok(|| recording.finish().map(drop))
    }
}

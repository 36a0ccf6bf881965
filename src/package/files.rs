//! Where a plugin's text is read from. What a project holds is read only as it was trusted.

use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::config::{Contents, Project, Trust, read_text};

#[derive(Debug, Clone)]
pub enum Files {
    Disk,
    Trusted(Arc<Contents>),
}

impl Files {
    /// Checks trust afresh, since the agent may have written to the project since start-up.
    pub fn of(project: &Project) -> Result<Self, String> {
        match project.trust().map_err(|error| format!("{error:#}"))? {
            Trust::Trusted(contents) => Ok(Self::Trusted(Arc::new(contents))),
            Trust::Empty | Trust::Unknown | Trust::Lapsed(_) => {
                Err("the project is not trusted as it is now; read it, then run `vireo trust`"
                    .into())
            }
        }
    }

    pub fn read(&self, path: &Path) -> io::Result<Option<String>> {
        match self {
            Self::Disk => read_text(path),
            Self::Trusted(contents) => Ok(contents.text(path)),
        }
    }

    /// Whether a file that is on disk may be read.
    pub fn covers(&self, path: &Path) -> bool {
        match self {
            Self::Disk => true,
            Self::Trusted(contents) => contents.has(path),
        }
    }
}

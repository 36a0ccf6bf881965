//! Where a project's workspaces are, and which project a workspace belongs to.
//!
//! A workspace runs under its project's config, trust and saved rules. What says so is kept beside
//! the workspaces and never inside one, so no checkout can claim to be another's.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Paths, project_root, resolve_links, write_private};
use crate::text::digest;

/// The file that names the project.
const ORIGIN: &str = ".origin";

impl Paths {
    /// The root of the project that holds `directory`, or whose workspace does.
    pub fn origin_of(&self, directory: &Path) -> PathBuf {
        let all = self.all_workspaces();
        let shelf = directory.strip_prefix(&all).ok().and_then(|rest| rest.iter().next());
        match shelf.and_then(|shelf| fs::read(all.join(shelf).join(ORIGIN)).ok()) {
            Some(origin) => OsStr::from_bytes(&origin).into(),
            None => project_root(directory).to_owned(),
        }
    }

    /// The folder that holds a project's workspaces, each under its name.
    pub fn workspaces_of(&self, origin: &Path) -> PathBuf {
        let hash = digest(origin.as_os_str().as_bytes(), 8);
        self.all_workspaces()
            .join(format!("{}-{hash}", origin.file_name().unwrap_or_default().display()))
    }

    pub fn prepare_workspaces_of(&self, origin: &Path) -> io::Result<()> {
        write_private(&self.workspaces_of(origin).join(ORIGIN), origin.as_os_str().as_bytes())
    }

    /// Not in the data folder, from which agents are kept out.
    fn all_workspaces(&self) -> PathBuf {
        let folder = self.data.with_file_name("vireo-workspaces");
        resolve_links(&folder).unwrap_or(folder)
    }
}

//! Reloads `keymap.toml` when it is saved.
//!
//! Nothing watches the files: they are looked at before each key is handled. That is soon enough to
//! decide what the key does, costs nothing while idle, and sees through links and network mounts.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::config::{Layers, Paths, Project};
use crate::ui::{KEYMAP_FILE, Ui};

pub struct Keymaps {
    paths: Paths,
    directory: PathBuf,
    /// Each file that decides the mappings, and how it last looked.
    watched: Vec<(PathBuf, Option<Stamp>)>,
}

type Stamp = (u64, u64, i64, i64);

impl Keymaps {
    pub fn new(layers: &Layers, paths: &Paths, directory: &Path) -> Self {
        let project = Project::containing(directory, paths);
        let files = |user: &Path| {
            [
                user.join(KEYMAP_FILE),
                project.folder().join(KEYMAP_FILE),
                project.record_file().to_owned(),
            ]
        };
        let watched = layers.user_folder().into_iter().flat_map(files);
        let watched = watched.map(|path| (path.clone(), stamp(&path))).collect();
        Self { paths: paths.clone(), directory: directory.to_owned(), watched }
    }

    /// Saving the project's file ends its trust, so its mappings go until `vireo trust` is run.
    pub fn refresh(&mut self, ui: &mut Ui) {
        let mut changed = false;
        for (path, last) in &mut self.watched {
            changed |= std::mem::replace(last, stamp(path)) != *last;
        }
        if changed {
            let mut problems = Vec::new();
            let layers = Layers::find(&self.paths, &self.directory, &mut problems);
            ui.reload_keymaps(&layers, problems);
        }
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))
}

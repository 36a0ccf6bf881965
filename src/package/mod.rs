//! Plugins as files: from a spec to the code that it names, and the packages that git fetches.
//!
//! Knows no Lua and runs none of a package's code. Only installing and updating start a process
//! or use the network; [`resolve`] reads a few small files.

mod files;
mod git;
mod install;
mod listing;
mod lockfile;
mod manifest;
mod resolve;
mod scaffold;
#[cfg(test)]
mod tests;
mod themes;
mod update;

use std::io;
use std::path::{Path, PathBuf};

pub use install::{Install, Installed, Outcome, install, remove, restore};
pub use resolve::resolve;
pub use scaffold::scaffold;
use serde_json::{Map, Value};

pub use themes::Themes;
pub use update::{Standing, Update, check};

use self::files::Files;
pub use crate::config::PluginSpec as Spec;
use crate::config::{ConfigEditor, Diagnostic, Origin, Owner, Paths, Project};

/// A plugin that is on disk, ready to load.
#[derive(Debug, Clone)]
pub struct Resolved {
    pub spec: Spec,
    pub source: Source,
    /// A package's name. A plugin that is a file has none.
    pub name: Option<String>,
    /// The folder that `require` starts from.
    pub root: PathBuf,
    /// The package's folder or the plugin's file, with links followed.
    pub target: PathBuf,
    pub tui: Option<Entry>,
    pub server: Option<Entry>,
    /// With no manifest, both entries are one module, and what it returns says where it runs.
    pub shared: bool,
    /// The ids of the plugins that must be running first.
    pub needs: Vec<String>,
    /// The version that its manifest gives.
    pub version: Option<String>,
    /// The commit, if it came from git.
    pub revision: Option<String>,
    /// If it is a path, when it last changed, in milliseconds since 1970.
    pub modified: Option<i64>,
    /// Differs whenever the plugin has been changed.
    pub fingerprint: String,
    /// What is odd in its manifest, but no reason to skip it.
    pub warnings: Vec<Diagnostic>,
    themes: Vec<PathBuf>,
    files: Files,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    File,
    Git,
}

/// A module to run in one of the two VMs.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub path: PathBuf,
    /// The user's, over the manifest's defaults.
    pub options: Map<String, Value>,
}

impl Resolved {
    /// The version that the spec asks for.
    pub fn requested(&self) -> Option<&str> {
        match &self.spec.origin {
            Origin::Git { version, .. } => version.as_deref(),
            Origin::Path(_) => None,
        }
    }

    /// One of its files, or `None` if it has no such file. A plugin that is part of a project has
    /// only what trust covered when it was resolved.
    pub fn read(&self, path: &Path) -> io::Result<Option<String>> {
        self.files.read(path)
    }

    /// Only running a plain file tells which half it is, but one that speaks of `tui` and never of
    /// `server` need not be run to know.
    pub fn may_have_server_half(&self) -> bool {
        let Some(entry) = &self.server else { return false };
        let leaves_doubt = |text: String| text.contains("server") || !text.contains("tui");
        !self.shared || self.read(&entry.path).ok().flatten().is_none_or(leaves_doubt)
    }

    /// What to call it before its module has given it an id.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.spec.text)
    }
}

impl Source {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Git => "git",
        }
    }
}

/// The project whose config names `spec`, if it is not the user's.
fn project_of(spec: &Spec, paths: &Paths) -> Option<Project> {
    let root = spec.folder.parent().filter(|_| spec.owner == Owner::Project)?;
    Some(Project::containing(root, paths))
}

/// For the config that names `spec`.
fn editor_of(spec: &Spec, paths: &Paths) -> anyhow::Result<ConfigEditor> {
    ConfigEditor::open(paths, project_of(spec, paths).as_ref())
}

/// Sixteen digits that tell one text from another.
fn digest(text: &str) -> String {
    crate::text::digest(text, 16)
}

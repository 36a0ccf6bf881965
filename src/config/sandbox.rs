//! The `[sandbox]` table.

use std::env;
use std::path::{Path, PathBuf};

use super::{Diagnostic, Entry, each};

#[derive(Debug, Clone, PartialEq)]
pub struct SandboxConfig {
    pub enabled: bool,
    pub network: bool,
    pub protect_git: bool,
    /// Absolute, or from the project's root. They add up across config files.
    pub writable: Vec<PathBuf>,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self { enabled: false, network: false, protect_git: true, writable: Vec::new() }
    }
}

impl SandboxConfig {
    pub(super) fn set(
        &mut self,
        table: Entry,
        problems: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        each(table.entries()?, problems, |field, _| {
            match field.key {
                "enabled" => self.enabled = field.get()?,
                "network" => self.network = field.get()?,
                "protect_git" => self.protect_git = field.get()?,
                "writable" => self
                    .writable
                    .extend(field.get::<Vec<PathBuf>>()?.iter().map(|it| from_home(it))),
                _ => return Err(field.unknown(&["enabled", "network", "protect_git", "writable"])),
            }
            Ok(())
        });
        Ok(())
    }
}

fn from_home(path: &Path) -> PathBuf {
    let in_home = path.strip_prefix("~").ok().zip(env::home_dir());
    in_home.map_or_else(|| path.to_owned(), |(rest, home)| home.join(rest))
}

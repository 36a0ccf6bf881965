//! What the file tools share: naming a file, loading it, and knowing whether it has changed.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{env, fs};

use super::{Context, ToolError};
use crate::config::resolve_links;
use crate::lock::held;
use crate::protocol::FileStamp;
use crate::text::{did_you_mean, digest};

/// The largest file that is read or changed.
pub const MAX_FILE_BYTES: u64 = 32 << 20;

/// The state in which the model last saw each file. Clones share one map.
#[derive(Debug, Clone, Default)]
pub struct Stamps(Arc<Mutex<HashMap<String, String>>>);

impl Stamps {
    pub fn insert(&self, stamp: FileStamp) {
        held(&self.0).insert(stamp.path, stamp.hash);
    }

    /// Whether the model has seen this file, and in another state.
    pub(super) fn is_stale(&self, now: &FileStamp) -> bool {
        held(&self.0).get(&now.path).is_some_and(|seen| *seen != now.hash)
    }
}

pub fn stamp(real: &Path, bytes: &[u8]) -> FileStamp {
    FileStamp { path: real.to_string_lossy().into_owned(), hash: digest(bytes, 32) }
}

/// A path that a model named.
pub struct Target {
    /// Absolute, with links not yet resolved.
    pub path: PathBuf,
    /// As the model and the user are shown it.
    pub name: String,
}

impl Target {
    pub fn new(written: &str, context: &Context) -> Self {
        let path = match (Path::new(written).strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => context.directory.join(written),
        };
        let path: PathBuf = path.components().collect();
        Self { name: display(&path, context), path }
    }

    pub fn resolve(&self) -> Result<PathBuf, ToolError> {
        resolve_links(&self.path).map_err(|error| self.failed("open", &error))
    }

    /// The bytes at `real`, or `None` if there is no such file.
    pub fn load(&self, real: &Path) -> Result<Option<Vec<u8>>, ToolError> {
        let refuse =
            |summary, why: &str| Err(ToolError::new(summary, format!("{} {why}.", self.name)));
        let too_large = || {
            let limit = MAX_FILE_BYTES >> 20;
            refuse("too large", &format!("is over the limit of {limit} MiB; use grep or bash"))
        };
        // Asked before opening, since opening a pipe would wait for its writer.
        match fs::metadata(real) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(self.failed("open", &error)),
            Ok(found) if found.is_dir() => return refuse("not a file", "is a folder"),
            Ok(found) if !found.is_file() => return refuse("not a file", "is not a regular file"),
            Ok(found) if found.len() > MAX_FILE_BYTES => return too_large(),
            Ok(_) => {}
        }
        let mut bytes = Vec::new();
        fs::File::open(real)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| self.failed("read", &error))?;
        if bytes.len() as u64 > MAX_FILE_BYTES { too_large() } else { Ok(Some(bytes)) }
    }

    /// Says that it does not exist, and names a neighbour that the model may have meant.
    pub fn missing(&self, context: &Context) -> ToolError {
        let neighbours = self.path.parent().and_then(|folder| fs::read_dir(folder).ok());
        let names = (neighbours.into_iter().flatten().flatten().take(1000))
            .filter(|entry| (context.readable)(&context.directory, &entry.path()))
            .map(|entry| entry.file_name().to_string_lossy().into_owned());
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let suggestion = did_you_mean(&name, names);
        let end = if suggestion.is_empty() { "." } else { &suggestion };
        ToolError::new("not found", format!("{} does not exist{end}", self.name))
    }

    pub fn failed(&self, verb: &str, error: &io::Error) -> ToolError {
        ToolError::new("failed", format!("Cannot {verb} {}: {error}.", self.name))
    }
}

/// Relative to the session's directory where it is inside it.
pub fn display(path: &Path, context: &Context) -> String {
    match path.strip_prefix(&context.directory).unwrap_or(path).to_string_lossy() {
        name if name.is_empty() => ".".to_owned(),
        name => name.into_owned(),
    }
}

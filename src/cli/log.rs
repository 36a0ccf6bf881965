//! Sends vireo's own log lines to a file, since the screen owns stdout. Those of other crates are
//! dropped: an HTTP library's may hold a key.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{Paths, create_private_folder};

/// A log past this size becomes `vireo.log.old`, replacing the one before.
const MAX_BYTES: u64 = 4 * 1024 * 1024;

/// `VIREO_LOG` sets the level; the default is `warn`.
pub fn start(paths: &Paths) {
    let level = std::env::var("VIREO_LOG").ok().and_then(|level| level.parse().ok());
    let folder = paths.state.clone();
    // Opened for each line: lines are rare, and a quiet run then touches no file.
    let writer = move || -> Box<dyn Write> {
        open(&folder).map_or_else(|_| Box::new(io::sink()) as _, |file| Box::new(file) as _)
    };
    let _ = tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(writer).log_internal_errors(false))
        .with(Targets::new().with_target("vireo", level.unwrap_or(Level::WARN)))
        .try_init();
}

fn open(folder: &Path) -> io::Result<File> {
    create_private_folder(folder)?;
    let path = folder.join("vireo.log");
    if fs::metadata(&path).is_ok_and(|log| log.len() > MAX_BYTES) {
        fs::rename(&path, path.with_extension("log.old"))?;
    }
    File::options().create(true).append(true).mode(0o600).open(path)
}

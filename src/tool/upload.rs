//! Keeps a file from a client on another machine, so that a message can mention it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::config::write_private;
use crate::protocol::Failure;
use crate::text::digest;

/// As long as a draft that mentions it is likely to wait.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

pub fn keep(uploads: &Path, name: &str, base64: &str) -> Result<PathBuf, Failure> {
    let failed =
        |cause: &dyn std::fmt::Display| Failure::invalid(format!("cannot keep {name}: {cause}"));
    let own_name = Path::new(name).file_name().ok_or_else(|| failed(&"that is no file's name"))?;
    let bytes = BASE64.decode(base64).map_err(|error| failed(&error))?;
    for entry in fs::read_dir(uploads).into_iter().flatten().flatten() {
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > KEPT) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let file = uploads.join(digest(&bytes, 12)).join(own_name);
    write_private(&file, &bytes).map_err(|error| failed(&error))?;
    Ok(file)
}

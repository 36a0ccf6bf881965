//! `vireo -l`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use super::{Place, read_named};
use crate::config::{Flags, UserFile};
use crate::plugin::{Instance, Script};
use crate::ui::Start;

/// `words` is the file and then its arguments.
pub fn main(
    here: &Place,
    flags: Flags,
    start: Start,
    mut words: Vec<OsString>,
) -> anyhow::Result<ExitCode> {
    let path = PathBuf::from(words.remove(0));
    let (name, text) = (path.display().to_string(), read_named(&path)?);
    let script = Script { file: UserFile { name, text }, args: words, start };
    instance(here, flags).run(script).map(ExitCode::from)
}

pub fn instance(here: &Place, flags: Flags) -> Instance {
    let (setup, problems) = here.load();
    Instance { setup, flags, directory: here.directory.clone(), problems }
}

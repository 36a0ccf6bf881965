//! `vireo -l`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::Place;
use crate::config::{Flags, UserFile, read_text};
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
    let name = path.display().to_string();
    let text = read_text(&path).with_context(|| format!("cannot read {name}"))?;
    let text = text.with_context(|| format!("there is no file {name}"))?;
    let script = Script { file: UserFile { name, text }, args: words, start };
    instance(here, flags).run(script).map(ExitCode::from)
}

pub fn instance(here: &Place, flags: Flags) -> Instance {
    let (setup, problems) = here.load();
    Instance { setup, flags, directory: here.directory.clone(), problems }
}

//! Edits text in the user's own editor.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};

use crate::text::decode;

/// Runs `$VISUAL`, `$EDITOR` or `vi` on the text, on the terminal as it stands.
pub fn edit(text: &str) -> anyhow::Result<String> {
    let set = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let editor = set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_else(|| "vi".into());
    let file = tempfile::Builder::new().prefix("vireo-prompt-").suffix(".md").tempfile()?;
    fs::write(&file, format!("{text}\n")).context("cannot write the prompt to a file")?;
    // Through the shell, as git does, since the variable may hold arguments.
    let mut shell = Command::new("sh");
    let status =
        shell.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(file.path()).status()?;
    ensure!(status.success(), "`{editor}` ended with {status}; the prompt is as it was");
    let edited = decode(&fs::read(&file).context("cannot read the edited prompt")?);
    Ok(edited.strip_suffix('\n').unwrap_or(&edited).to_owned())
}

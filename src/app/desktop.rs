//! Hands a link to the user's browser.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::Context;

/// Starts `$BROWSER`, or else the desktop's opener, and does not wait for it.
pub fn open(link: &str) -> anyhow::Result<()> {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let chosen = env::var("BROWSER").ok().filter(|program| !program.is_empty());
    let program = chosen.as_deref().unwrap_or(usual);
    let mut child = Command::new(program)
        .arg(link)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot start `{program}` for {link}; set $BROWSER"))?;
    thread::spawn(move || child.wait());
    Ok(())
}

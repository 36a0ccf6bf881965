//! The `+` and `*` registers: the terminal's clipboard through OSC 52, and the desktop's through
//! whichever of its commands is installed.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use super::terminal::{MAX_PASTE_BYTES, Terminal};
use crate::text::decode;

/// How long a paste waits for the clipboard's owner, who may have hung.
const PATIENCE: Duration = Duration::from_secs(2);

/// A command's words for the clipboard, then for the primary selection.
type Words = [&'static str; 2];

struct Tool {
    /// The variable that shows its desktop is there, if one does.
    needs: Option<&'static str>,
    copy: Words,
    paste: Words,
}

const TOOLS: &[Tool] = &[
    Tool { needs: None, copy: ["pbcopy"; 2], paste: ["pbpaste"; 2] },
    Tool {
        needs: Some("WAYLAND_DISPLAY"),
        copy: ["wl-copy --type text/plain", "wl-copy --primary --type text/plain"],
        paste: ["wl-paste --no-newline", "wl-paste --primary --no-newline"],
    },
    Tool {
        needs: Some("DISPLAY"),
        copy: ["xclip -in -selection clipboard", "xclip -in -selection primary"],
        paste: ["xclip -out -selection clipboard", "xclip -out -selection primary"],
    },
    Tool {
        needs: Some("DISPLAY"),
        copy: ["xsel --input --clipboard", "xsel --input --primary"],
        paste: ["xsel --output --clipboard", "xsel --output --primary"],
    },
];

/// Both ways, since neither can tell whether the other works, as over SSH.
pub fn copy(register: char, text: &str, terminal: &mut Terminal) {
    let _ = terminal.copy(register == '*', text);
    let Some(mut command) = command(register, |tool| tool.copy) else { return };
    let Ok(mut child) = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn() else { return };
    let (stdin, text) = (child.stdin.take(), text.to_owned());
    within_patience(move || {
        stdin?.write_all(text.as_bytes()).ok()?;
        child.wait().ok()
    });
}

pub fn paste(register: char) -> Option<String> {
    let mut command = command(register, |tool| tool.paste)?;
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().ok()?;
    let (stdout, mut bytes) = (child.stdout.take()?, Vec::new());
    let read =
        move || stdout.take(MAX_PASTE_BYTES as u64 + 1).read_to_end(&mut bytes).ok().map(|_| bytes);
    let bytes = within_patience(read).filter(|bytes| bytes.len() <= MAX_PASTE_BYTES);
    if bytes.is_none() {
        let _ = child.kill();
    }
    child.wait().ok().filter(|status| status.success()).and(bytes).map(|bytes| decode(&bytes))
}

/// The program that copies, if one is installed.
pub fn command_name() -> Option<String> {
    command('+', |tool| tool.copy).map(|command| command.get_program().display().to_string())
}

fn command(register: char, words: fn(&Tool) -> Words) -> Option<Command> {
    let at_hand = |tool: &&Tool| tool.needs.is_none_or(|name| env::var_os(name).is_some());
    TOOLS.iter().filter(at_hand).find_map(|tool| {
        let mut words = words(tool)[usize::from(register == '*')].split(' ');
        let mut command = Command::new(installed(words.next()?)?);
        command.args(words).stderr(Stdio::null());
        Some(command)
    })
}

fn installed(program: &str) -> Option<PathBuf> {
    let folders = env::split_paths(&env::var_os("PATH")?).collect::<Vec<_>>();
    folders.iter().map(|folder| folder.join(program)).find(|it| it.is_absolute() && it.is_file())
}

fn within_patience<T: Send + 'static>(
    work: impl FnOnce() -> Option<T> + Send + 'static,
) -> Option<T> {
    let (done, result) = mpsc::channel();
    thread::spawn(move || done.send(work()));
    result.recv_timeout(PATIENCE).ok()?
}

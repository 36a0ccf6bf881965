//! The `+` and `*` registers: the terminal's clipboard through OSC 52, and the desktop's through
//! whichever of its commands is installed. Only the desktop's can hold an image.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::Context;

use super::terminal::{MAX_PASTE_BYTES, Terminal};
use crate::config::write_private;
use crate::text::{decode, digest};

/// How long a paste waits for the clipboard's owner, who may have hung.
const PATIENCE: Duration = Duration::from_secs(2);
/// A session has its own copy of an image once that is sent. This one is for drafts.
const IMAGES_KEPT: Duration = Duration::from_hours(30 * 24);
const PNG: &[u8] = b"\x89PNG";

/// A command's words for the clipboard, then for the primary selection.
type Words = [&'static str; 2];

struct Tool {
    /// The variable that shows its desktop is there, if one does.
    needs: Option<&'static str>,
    copy: Words,
    paste: Words,
    /// Prints the clipboard's image as PNG. Empty if it cannot.
    image: &'static str,
}

const TOOLS: &[Tool] = &[
    Tool { needs: None, copy: ["pbcopy"; 2], paste: ["pbpaste"; 2], image: "pngpaste -" },
    Tool {
        needs: Some("WAYLAND_DISPLAY"),
        copy: ["wl-copy --type text/plain", "wl-copy --primary --type text/plain"],
        paste: ["wl-paste --no-newline", "wl-paste --primary --no-newline"],
        image: "wl-paste --type image/png",
    },
    Tool {
        needs: Some("DISPLAY"),
        copy: ["xclip -in -selection clipboard", "xclip -in -selection primary"],
        paste: ["xclip -out -selection clipboard", "xclip -out -selection primary"],
        image: "xclip -out -selection clipboard -target image/png",
    },
    Tool {
        needs: Some("DISPLAY"),
        copy: ["xsel --input --clipboard", "xsel --input --primary"],
        paste: ["xsel --output --clipboard", "xsel --output --primary"],
        image: "",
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
    output_of(command(register, |tool| tool.paste)?).map(|bytes| decode(&bytes))
}

/// Writes the clipboard's image into `folder`, under a name that is made from its content.
pub fn save_image(folder: &Path) -> anyhow::Result<PathBuf> {
    let command = command('+', |tool| [tool.image; 2])
        .context("reading an image from the clipboard takes wl-paste, xclip or pngpaste")?;
    // xclip answers with text, if that is all there is.
    let image = output_of(command).filter(|bytes| bytes.starts_with(PNG));
    let image = image.with_context(|| {
        format!("the clipboard holds no PNG image of up to {} MiB", MAX_PASTE_BYTES >> 20)
    })?;
    remove_old_images(folder);
    let file = folder.join(format!("{}.png", digest(&image, 12)));
    write_private(&file, &image).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

fn remove_old_images(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > IMAGES_KEPT) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn output_of(mut command: Command) -> Option<Vec<u8>> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().ok()?;
    let (stdout, mut bytes) = (child.stdout.take()?, Vec::new());
    let read =
        move || stdout.take(MAX_PASTE_BYTES as u64 + 1).read_to_end(&mut bytes).ok().map(|_| bytes);
    let bytes = within_patience(read).filter(|bytes| bytes.len() <= MAX_PASTE_BYTES);
    if bytes.is_none() {
        let _ = child.kill();
    }
    child.wait().ok().filter(|status| status.success()).and(bytes)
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

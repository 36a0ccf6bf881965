//! Keeps output short enough for a model. What does not fit goes to a file that the model can
//! read, and memory stays bounded however much there is.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::{ToolError, blocking};
use crate::config::create_private_folder;
use crate::text::figures::counted;

/// The model sees this much of long output: mostly its start or mostly its end.
const SHORT_END_BYTES: usize = 6 * 1024;
const LONG_END_BYTES: usize = 24 * 1024;
const MAX_SAVED_BYTES: usize = 8 << 20;
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Which end of long output says most: a command's last lines, a page's first.
#[derive(Clone, Copy)]
pub enum Favour {
    Start,
    End,
}

#[derive(Default)]
pub struct Output {
    /// The first [`MAX_SAVED_BYTES`].
    start: String,
    /// At least the last [`LONG_END_BYTES`].
    end: String,
    bytes: usize,
    newlines: usize,
}

impl Output {
    pub fn push(&mut self, text: &str) {
        if self.start.len() == self.bytes {
            self.start.push_str(&text[..text.floor_char_boundary(MAX_SAVED_BYTES - self.bytes)]);
        }
        self.end.push_str(text);
        keep_end(&mut self.end, LONG_END_BYTES);
        self.bytes += text.len();
        self.newlines += text.matches('\n').count();
    }

    pub fn lines(&self) -> usize {
        self.newlines + usize::from(!self.end.is_empty() && !self.end.ends_with('\n'))
    }

    /// All of it, or else both ends and the name of a file in `folder` with the rest.
    pub async fn finish(self, favour: Favour, folder: &Path) -> Result<String, ToolError> {
        if self.bytes <= SHORT_END_BYTES + LONG_END_BYTES {
            return Ok(plain(&self.start));
        }
        let folder = folder.to_owned();
        blocking(move || Ok(self.abridge(favour, &folder))).await
    }

    fn abridge(mut self, favour: Favour, folder: &Path) -> String {
        let (head_bytes, tail_bytes) = match favour {
            Favour::Start => (LONG_END_BYTES, SHORT_END_BYTES),
            Favour::End => (SHORT_END_BYTES, LONG_END_BYTES),
        };
        let lines = counted(self.lines(), "line");
        keep_end(&mut self.end, tail_bytes);
        let head = &self.start[..self.start.floor_char_boundary(head_bytes)];
        // Cut between lines, unless that would lose most of an end.
        let head = head
            .rsplit_once('\n')
            .map(|cut| cut.0)
            .filter(|cut| cut.len() > head_bytes / 2)
            .unwrap_or(head);
        let tail = self
            .end
            .split_once('\n')
            .map(|cut| cut.1)
            .filter(|cut| cut.len() > tail_bytes / 2)
            .unwrap_or(&self.end);

        let rest = match save(&plain(&self.start), folder) {
            Ok(path) if self.start.len() == self.bytes => {
                format!("Read or grep all {lines} in {}", path.display())
            }
            Ok(path) => {
                format!(
                    "Read or grep the first {} MiB in {}",
                    MAX_SAVED_BYTES >> 20,
                    path.display()
                )
            }
            Err(error) => format!("They could not be saved: {error}"),
        };
        let omitted = counted(self.bytes - head.len() - tail.len(), "byte");
        format!("{}\n[{omitted} left out. {rest}]\n{}", plain(head), plain(tail))
    }
}

fn save(text: &str, folder: &Path) -> io::Result<PathBuf> {
    create_private_folder(folder)?;
    let mut file = tempfile::Builder::new().prefix("output-").suffix(".txt").tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file.keep()?.1)
}

/// Drops all but the last `bytes` of `text`.
pub fn keep_end(text: &mut String, bytes: usize) {
    text.drain(..text.ceil_char_boundary(text.len().saturating_sub(bytes)));
}

/// Output without colours and other terminal sequences, which only cost a model tokens.
pub fn plain(text: &str) -> String {
    static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([0B])")
            .expect("the pattern is valid")
    });
    let text = if text.contains('\x1b') { SEQUENCE.replace_all(text, "") } else { text.into() };
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}")
}

/// The first `bytes` of a line, and a note if there was more.
pub fn clip(line: &str, bytes: usize) -> Cow<'_, str> {
    match line.split_at(line.floor_char_boundary(bytes)) {
        (line, "") => line.into(),
        (start, rest) => format!("{start}[... {} more]", counted(rest.len(), "byte")).into(),
    }
}

/// Removes saved output more than a week old from each session's folder under `root`, and the
/// folders that this empties. What cannot be removed is left for next time.
pub fn prune_outputs(root: &Path) {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    for session in entries(root).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        let is_old = |file: &fs::DirEntry| {
            let modified = file.metadata().and_then(|metadata| metadata.modified());
            modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
        };
        let old = entries(&session.path()).filter(is_old);
        if old.filter(|file| fs::remove_file(file.path()).is_ok()).count() > 0 {
            let _ = fs::remove_dir(session.path());
        }
    }
}

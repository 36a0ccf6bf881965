//! Tells files that were dragged onto the terminal from any other paste.
//!
//! A terminal pastes their absolute paths: quoted for a shell, as `file:` URLs, or bare, a line each.

use std::fs;
use std::path::{Path, PathBuf};

use reqwest::Url;

/// A longer paste is not looked at.
const MAX_BYTES: usize = 16 * 1024;
const MAX_UPLOAD_BYTES: u64 = 20 << 20;

/// The files that `text` names, if it holds nothing else and they all exist.
pub fn files(text: &str) -> Option<Vec<PathBuf>> {
    let text = Some(text).filter(|text| text.len() <= MAX_BYTES)?.trim();
    let lines = text.split(['\r', '\n']).filter(|line| !line.is_empty()).map(str::to_owned);
    all_files(lines.collect()).or_else(|| all_files(shlex::split(text)?))
}

/// For a server.
pub fn read(file: &Path) -> anyhow::Result<Vec<u8>> {
    anyhow::ensure!(
        file.metadata()?.len() <= MAX_UPLOAD_BYTES,
        "it is over {} MiB",
        MAX_UPLOAD_BYTES >> 20
    );
    Ok(fs::read(file)?)
}

fn all_files(names: Vec<String>) -> Option<Vec<PathBuf>> {
    let file = |name: String| {
        let path = match name.starts_with("file:") {
            true => Url::parse(&name).ok()?.to_file_path().ok()?,
            false => PathBuf::from(name),
        };
        (path.is_absolute() && path.is_file()).then_some(path)
    };
    Some(names).filter(|names| !names.is_empty())?.into_iter().map(file).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drag_is_read_as_each_terminal_writes_it() {
        let folder = tempfile::tempdir().unwrap();
        let both = ["it's é.png", "b.txt"].map(|name| folder.path().join(name));
        both.iter().for_each(|file| std::fs::write(file, "").unwrap());
        let files = |text: &str| files(&text.replace("DIR", folder.path().to_str().unwrap()));
        for text in [
            r"DIR/it\'s\ é.png DIR/b.txt ",
            r"'DIR/it'\''s é.png' 'DIR/b.txt' ",
            "DIR/it's é.png\rDIR/b.txt",
            "file://DIR/it's%20%C3%A9.png\r\nfile://DIR/b.txt\r\n",
        ] {
            assert_eq!(files(text), Some(both.to_vec()), "{text}");
        }
        for text in ["", " ", "DIR", "DIR/gone", "see DIR/b.txt", "Cargo.toml", "'DIR/b.txt"] {
            assert_eq!(files(text), None, "{text}");
        }
    }
}

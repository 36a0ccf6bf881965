//! An agent's edits as diffs.
//!
//! Some agents send whole files and some only the text that they replace. The latter is looked up
//! in the file, which gives it its line numbers and its context.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::protocol::FileDiff;
use crate::protocol::loose::word;
use crate::text::TextFile;
use crate::tool::diff_of;

const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Edit {
    pub path: PathBuf,
    /// `None` if it writes a whole file.
    old: Option<String>,
    new: String,
}

/// Where the files stand.
#[derive(Clone, Copy)]
pub enum Stage {
    Before { replaces_all: bool },
    After,
}

impl Edit {
    pub fn read(content: &Value, directory: &Path) -> Option<Self> {
        let text = |it: &str| it.replace("\r\n", "\n");
        let path = directory.join(content["path"].as_str().filter(|_| content["type"] == "diff")?);
        let old = content["oldText"].as_str().filter(|old| !old.is_empty()).map(text);
        Some(Self { path, old, new: text(word(&content["newText"])) })
    }
}

/// One for each file, with its path.
pub fn diffs(edits: &[Edit], stage: Stage, directory: &Path) -> Vec<(PathBuf, FileDiff)> {
    let of_file = |edits: &[Edit]| {
        let path = &edits[0].path;
        let (before, after) = in_file(edits, stage, load(path)).unwrap_or_else(|| {
            let (old, new): (Vec<_>, Vec<_>) =
                edits.iter().map(|it| (it.old.as_deref().unwrap_or_default(), &*it.new)).unzip();
            (old.join("\n"), new.join("\n"))
        });
        let name = path.strip_prefix(directory).unwrap_or(path).display().to_string();
        (path.clone(), diff_of(name, &before, &after))
    };
    edits.chunk_by(|one, other| one.path == other.path).map(of_file).collect()
}

/// The whole text before and after, if each edit has its place in the text as it is `now`.
fn in_file(edits: &[Edit], stage: Stage, now: Option<String>) -> Option<(String, String)> {
    let now = now?;
    let swap = |text: String, from: &str, to: &str, all: bool| {
        let count = text.matches(from).count();
        (count == 1 || all && count > 0).then(|| text.replace(from, to))
    };
    match stage {
        Stage::Before { replaces_all } => {
            let after = edits.iter().try_fold(now.clone(), |text, edit| match &edit.old {
                Some(old) => swap(text, old, &edit.new, replaces_all),
                None => Some(edit.new.clone()),
            });
            Some((now, after?))
        }
        Stage::After => {
            let undo = |text, edit: &Edit| swap(text, &edit.new, edit.old.as_ref()?, false);
            Some((edits.iter().try_rfold(now.clone(), undo)?, now))
        }
    }
}

fn load(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
    Some(TextFile::decode(fs::read(path).ok()?)?.text().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaced_text_is_found_in_its_file_or_else_stands_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        let edits = [Edit { path: path.clone(), old: Some("five".into()), new: "5".into() }];
        let hunks = |text: &str, stage| {
            fs::write(&path, text).unwrap();
            diffs(&edits, stage, folder.path()).remove(0).1.hunks
        };
        let (before, placed) =
            (Stage::Before { replaces_all: false }, "@@ -2,4 +2,4 @@\n b\n c\n d\n-five\n+5\n");
        assert_eq!(hunks("a\r\nb\r\nc\r\nd\r\nfive\r\n", before), placed);
        assert_eq!(hunks("a\nb\nc\nd\n5\n", Stage::After), placed);
        assert!(hunks("5\n5\n", Stage::After).starts_with("@@ -1 +1 @@\n-five\n"));
        let all = hunks("five\nfive\n", Stage::Before { replaces_all: true });
        assert_eq!(all, "@@ -1,2 +1,2 @@\n-five\n-five\n+5\n+5\n");
    }
}

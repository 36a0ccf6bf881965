//! The user's own reading, writing and searching of files, on the engine's side.
//!
//! No permission rule applies: those are for models.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileRequest {
    /// Replies with [`FileList`]: what no ignore file excludes.
    List { directory: PathBuf },
    /// Replies with a [`FileList`] of all the names in one folder. Those of folders end in `/`.
    Folder { path: PathBuf },
    /// Replies with the first [`LineMatch`]es of a regular expression, which ignores case unless it
    /// has a capital: in some files and folders of the directory, or else in all of it. It cancels
    /// the same client's search before it.
    Grep { directory: PathBuf, pattern: String, within: Vec<PathBuf> },
    /// Replies with the [`Branch`] of the git repository that holds a directory.
    Branch { directory: PathBuf },
    /// Replies with [`FileText`]. A file of over `limit` bytes is refused.
    Read { path: PathBuf, limit: Option<u64> },
    /// Keeps a file from the client's machine for a week, and replies with its path here.
    Upload { name: String, base64: String },
    /// Keeps the file's encoding and line endings, and replies with its [`FileVersion`].
    Write {
        path: PathBuf,
        text: String,
        /// The write is refused with `conflict` unless the file is at this version or missing.
        /// `None` overwrites whatever is there.
        over: Option<FileVersion>,
        /// The file whose encoding and line endings it takes, for a copy.
        like: Option<PathBuf>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Branch {
    /// The start of the commit, if none is checked out. `None` outside a repository.
    pub name: Option<String>,
}

/// Paths from the directory, in order.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileList {
    pub paths: Vec<String>,
    /// There are more than these.
    pub cut: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct LineMatch {
    pub path: String,
    /// From 0.
    pub line: usize,
    /// The byte of the line at which the match starts.
    pub col: usize,
    /// The start of the line.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileText {
    /// With links resolved, so that one file has one name.
    pub path: PathBuf,
    /// With `\n` line ends and no byte-order mark. Empty if the file is missing.
    pub text: String,
    pub version: FileVersion,
}

/// A hash of a file's bytes. The default is that of a file that does not exist.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct FileVersion(pub String);

impl FileVersion {
    pub fn exists(&self) -> bool {
        !self.0.is_empty()
    }
}

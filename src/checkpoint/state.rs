//! What is at a path, and a change from one such state to another. Links are never followed.

use std::fs::{self, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use super::objects::{Blob, Objects};
use crate::protocol::Skip;

/// No copy is kept of a larger file.
pub(super) const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Absent,
    Folder { mode: u32 },
    File { mode: u32, blob: Blob },
    Link { target: Blob },
    Skipped(Skip),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Swap {
    pub before: State,
    pub after: State,
}

/// A swap at a path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Edit {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub swap: Swap,
}

/// What changes whenever a file does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl State {
    /// As it is now, with a copy kept. What can only be reached through a link is absent.
    pub fn observe(path: &Path, objects: &Objects) -> io::Result<Self> {
        match fs::symlink_metadata(path) {
            Ok(metadata) => {
                let own = path.parent().filter(|_| metadata.is_symlink()).unwrap_or(path);
                if is_real(own) { Self::read(path, &metadata, objects) } else { Ok(Self::Absent) }
            }
            Err(error) => Ok(Self::after(&error)),
        }
    }

    /// Fails only if the copy cannot be kept.
    pub fn read(path: &Path, metadata: &Metadata, objects: &Objects) -> io::Result<Self> {
        let mode = metadata.mode() & 0o7777;
        let found = match metadata.file_type() {
            kind if kind.is_dir() => return Ok(Self::Folder { mode }),
            kind if kind.is_symlink() => {
                fs::read_link(path).map(|it| it.as_os_str().as_bytes().into())
            }
            kind if !kind.is_file() => return Ok(Self::Skipped(Skip::Special)),
            _ if metadata.len() > MAX_FILE_BYTES => return Ok(Self::Skipped(Skip::Huge)),
            _ => read_file(path),
        };
        Ok(match found {
            Ok(bytes) if metadata.is_symlink() => Self::Link { target: objects.put(&bytes)? },
            Ok(bytes) => Self::File { mode, blob: objects.put(&bytes)? },
            Err(error) => Self::after(&error),
        })
    }

    fn after(error: &io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Self::Absent,
            ErrorKind::FileTooLarge => Self::Skipped(Skip::Huge),
            _ if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) => {
                Self::Absent
            }
            _ => Self::Skipped(Skip::Unreadable),
        }
    }

    pub fn blob(self) -> Option<Blob> {
        match self {
            Self::File { blob, .. } | Self::Link { target: blob } => Some(blob),
            Self::Absent | Self::Folder { .. } | Self::Skipped(_) => None,
        }
    }

    pub fn skip(self) -> Option<Skip> {
        match self {
            Self::Skipped(why) => Some(why),
            _ => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

impl Swap {
    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before }
    }

    pub fn skip(self) -> Option<Skip> {
        self.before.skip().or(self.after.skip())
    }

    /// Two states that are skipped look the same, and are not.
    pub fn is_change(self) -> bool {
        self.before != self.after || self.skip().is_some()
    }

    /// Adds it to earlier swaps. Where nothing came between it and the last, the two become one.
    pub fn follow(self, earlier: &mut Vec<Self>) {
        let last = earlier.pop_if(|last| last.after == self.before);
        let joined = Self { before: last.map_or(self.before, |it| it.before), ..self };
        earlier.extend(joined.is_change().then_some(joined));
    }
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        // What happens inside a folder is not the folder's change.
        if metadata.is_dir() {
            return Self { inode: metadata.ino(), ..Self::default() };
        }
        Self {
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn at(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().as_ref().map(Self::of)
    }

    /// Whether a change after `now`, in milliseconds, could leave the stamp as it is: the clock
    /// of a file system ticks slowly, and on some only every other second.
    pub fn is_fresh(&self, now: i64) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let tick = if nanoseconds == 0 { 2000 } else { 20 };
        seconds.saturating_mul(1000).saturating_add(nanoseconds / 1_000_000 + tick) >= now
    }
}

/// Whether it exists, under this very name and with no link on the way.
pub(super) fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// Neither follows a link nor waits on a pipe that has taken the file's place.
pub(super) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    read_limited(OpenOptions::new().read(true).custom_flags(flags).open(path)?)
}

pub(super) fn read_limited(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        Err(ErrorKind::FileTooLarge.into())
    } else {
        Ok(bytes)
    }
}

/// A path as text, or as bytes if it is none.
pub(super) mod any_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Text(PathBuf),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(serializer),
            None => path.as_os_str().as_bytes().serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(match Written::deserialize(deserializer)? {
            Written::Text(path) => path,
            Written::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}

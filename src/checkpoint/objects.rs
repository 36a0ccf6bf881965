//! Copies of files, as the loose blobs of a bare git repository with SHA-256 names.
//!
//! `git cat-file` reads them. Nothing refers to them but the ledger and the index.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, str};

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

const CONFIG: &str = "[core]\n\trepositoryformatversion = 1\n\tbare = true\n\
                      [extensions]\n\tobjectformat = sha256\n\tpreciousObjects = true\n";
/// A checkpoint is waited for, so speed counts for more than size.
const COMPRESSION: u8 = 1;

/// The name of some bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Blob([u8; 32]);

pub(super) struct Objects(PathBuf);

impl Blob {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::new().chain_update(header(bytes)).chain_update(bytes).finalize().into())
    }

    fn parse(hex: &str) -> Option<Self> {
        let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        let bytes: Option<Vec<u8>> = hex.as_bytes().chunks(2).map(byte).collect();
        bytes?.try_into().ok().map(Self)
    }
}

fn header(bytes: &[u8]) -> String {
    format!("blob {}\0", bytes.len())
}

impl Objects {
    pub fn open(repository: &Path) -> io::Result<Self> {
        if !repository.join("HEAD").exists() {
            fs::create_dir_all(repository.join("refs"))?;
            fs::write(repository.join("config"), CONFIG)?;
            fs::write(repository.join("HEAD"), "ref: refs/heads/main\n")?;
        }
        let folder = repository.join("objects");
        fs::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<Blob> {
        let blob = Blob::of(bytes);
        // A power cut can leave an empty file behind.
        if self.size(blob) == 0 {
            self.write(blob, bytes)?;
        }
        Ok(blob)
    }

    /// For bytes that are about to exist nowhere else: checks the copy, and waits for the disk.
    pub fn secure(&self, bytes: &[u8]) -> io::Result<()> {
        let blob = Blob::of(bytes);
        if self.get(blob).is_err() {
            self.write(blob, bytes)?;
        }
        File::open(self.path(blob))?.sync_data()
    }

    /// Fails rather than give other bytes than were put.
    pub fn get(&self, blob: Blob) -> io::Result<Vec<u8>> {
        let object = decompress_to_vec_zlib(&fs::read(self.path(blob))?).ok();
        let bytes = object.and_then(|mut object| {
            let end = object.iter().position(|byte| *byte == 0)?;
            Some(object.split_off(end + 1))
        });
        let damaged = || io::Error::other(format!("the copy {blob} is damaged"));
        bytes.filter(|bytes| Blob::of(bytes) == blob).ok_or_else(damaged)
    }

    /// On the disk. It is 0 for one that is missing.
    pub fn size(&self, blob: Blob) -> u64 {
        fs::metadata(self.path(blob)).map_or(0, |it| it.len())
    }

    /// Deletes the others, and whatever a crash left half written.
    pub fn retain(&self, is_wanted: impl Fn(Blob) -> bool) -> io::Result<()> {
        for folder in fs::read_dir(&self.0)? {
            let folder = folder?;
            for file in fs::read_dir(folder.path())? {
                let file = file?;
                let name =
                    format!("{}{}", folder.file_name().display(), file.file_name().display());
                if !Blob::parse(&name).is_some_and(&is_wanted) {
                    fs::remove_file(file.path())?;
                }
            }
            let _unless_it_holds_any = fs::remove_dir(folder.path());
        }
        Ok(())
    }

    fn write(&self, blob: Blob, bytes: &[u8]) -> io::Result<()> {
        let path = self.path(blob);
        let folder = path.parent().unwrap_or(&self.0);
        let mut file = NamedTempFile::new_in(folder).or_else(|_| {
            fs::create_dir_all(folder)?;
            NamedTempFile::new_in(folder)
        })?;
        let object = [header(bytes).as_bytes(), bytes].concat();
        file.write_all(&compress_to_vec_zlib(&object, COMPRESSION))?;
        file.persist(path)?;
        Ok(())
    }

    fn path(&self, blob: Blob) -> PathBuf {
        let name = blob.to_string();
        self.0.join(&name[..2]).join(&name[2..])
    }
}

impl fmt::Display for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_str(self),
            false => self.0.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => Self::parse(&String::deserialize(deserializer)?)
                .ok_or_else(|| de::Error::custom("not the name of a blob")),
            false => Deserialize::deserialize(deserializer).map(Self),
        }
    }
}

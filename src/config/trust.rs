//! Whether a project's `.vireo/` and `.mcp.json` may be used.
//!
//! Trust is a hash of every file there and of the plugin files that its config names, kept outside
//! the project. Any change to those bytes ends it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::files::{MAX_FILE_BYTES, read_bytes};
use super::{FILE, Origin, Owner, Paths, UserFile, plugins, read_text, write_private};
use crate::text::{decode, digest, hex};

/// The servers that a project shares with other agents, at its root.
const SHARED_MCP: &str = ".mcp.json";
const MAX_FILES: usize = 2_000;
const MAX_BYTES: usize = 32 * 1024 * 1024;

#[derive(Clone)]
pub struct Project {
    root: PathBuf,
    record: PathBuf,
}

pub enum Trust {
    /// There is nothing to trust.
    Empty,
    Unknown,
    Lapsed(Former),
    Trusted(Contents),
}

/// The files that can hold limits, as they were when they were trusted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Former {
    pub(super) config: String,
    #[serde(default)]
    pub(super) agents: BTreeMap<String, String>,
}

/// The files that trust covers, read once.
#[derive(Debug, Clone)]
pub struct Contents {
    folder: PathBuf,
    pub(super) files: BTreeMap<PathBuf, Vec<u8>>,
    bytes: usize,
    /// The user ran `vireo trust`, which speaks for the project's code too. Without that, these are
    /// only files that vireo itself wrote.
    is_vouched: bool,
}

#[derive(Serialize, Deserialize)]
struct Record {
    project: PathBuf,
    sha256: String,
    #[serde(default)]
    is_vouched: bool,
    #[serde(flatten)]
    former: Former,
}

impl Project {
    pub fn containing(directory: &Path, paths: &Paths) -> Self {
        let root = paths.origin_of(directory);
        let name = digest(root.as_os_str().as_encoded_bytes(), 64);
        Self { record: paths.data.join("trust").join(name).with_extension("json"), root }
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join(".vireo")
    }

    /// The file that changes when trust is given or taken back.
    pub fn record_file(&self) -> &Path {
        &self.record
    }

    /// Those of `.vireo/` and `.mcp.json` that have anything in them.
    pub fn covered(&self) -> impl Iterator<Item = PathBuf> {
        let is_used = |path: &PathBuf| {
            path.is_file() || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some())
        };
        [self.folder(), self.root.join(SHARED_MCP)].into_iter().filter(is_used)
    }

    pub fn trust(&self) -> anyhow::Result<Trust> {
        let is_empty = self.covered().next().is_none();
        let record = match read_text(&self.record) {
            Err(_) if is_empty => None,
            read => read.context("cannot read its trust record")?,
        };
        let Some(record) = record.and_then(|text| serde_json::from_str::<Record>(&text).ok())
        else {
            return Ok(if is_empty { Trust::Empty } else { Trust::Unknown });
        };
        Ok(match Contents::read(self.folder()) {
            Ok(contents) if contents.hash() == record.sha256 => {
                Trust::Trusted(Contents { is_vouched: record.is_vouched, ..contents })
            }
            _ if is_empty => Trust::Empty,
            // Files that could be read when they were trusted, and now cannot, have changed too.
            _ => Trust::Lapsed(record.former),
        })
    }

    /// Trusts the files as they are now, and lists them.
    pub fn grant(&self) -> anyhow::Result<Vec<PathBuf>> {
        let contents = Contents { is_vouched: true, ..Contents::read(self.folder())? };
        self.record(&contents)?;
        Ok(contents.files.into_keys().collect())
    }

    pub fn revoke(&self) -> anyhow::Result<()> {
        if self.record.exists() {
            fs::remove_file(&self.record).context("cannot remove the trust record")?;
        }
        Ok(())
    }

    /// Keeps trust through vireo's own rewrite of `name`, given the trust from just before it. Only
    /// that file's new text is taken in, and the plugins that it newly names, so another change
    /// made meanwhile still ends trust.
    pub(super) fn renew(&self, trust: &mut Trust, name: &str, text: &str) -> anyhow::Result<()> {
        if let Trust::Empty = trust {
            *trust = Trust::Trusted(Contents::new(self.folder()));
        }
        let Trust::Trusted(contents) = trust else { return Ok(()) };
        let (folder, before) = (self.folder(), contents.plugins());
        contents.files.insert(folder.join(name), text.into());
        let after = contents.plugins();
        let shared = self.root.join(SHARED_MCP);
        contents.files.retain(|path, _| {
            let is_own = path.strip_prefix(&folder).is_ok_and(|rest| !rest.starts_with(".."));
            is_own || *path == shared || after.iter().any(|plugin| path.starts_with(plugin))
        });
        after.iter().filter(|it| !before.contains(it)).try_for_each(|it| contents.add(it))?;
        self.record(contents)
    }

    fn record(&self, contents: &Contents) -> anyhow::Result<()> {
        let config = contents.file(FILE).map(|file| file.text).unwrap_or_default();
        let folder = self.folder().join("agents");
        let agents = (contents.files.iter())
            .filter(|(path, _)| {
                path.starts_with(&folder) && path.extension() == Some("md".as_ref())
            })
            .map(|(path, bytes)| (path.display().to_string(), decode(bytes)));
        let former = Former { config, agents: agents.collect() };
        let record = Record {
            project: self.root.clone(),
            sha256: contents.hash(),
            is_vouched: contents.is_vouched,
            former,
        };
        let record = serde_json::to_vec(&record)?;
        ensure!(
            record.len() as u64 <= MAX_FILE_BYTES,
            "its config and agents are over {} MiB",
            MAX_FILE_BYTES >> 20
        );
        write_private(&self.record, &record)
            .with_context(|| format!("cannot write {}", self.record.display()))
    }
}

impl Contents {
    fn new(folder: PathBuf) -> Self {
        Self { folder, files: BTreeMap::new(), bytes: 0, is_vouched: false }
    }

    fn read(folder: PathBuf) -> anyhow::Result<Self> {
        let mut contents = Self::new(folder.clone());
        contents.add(&folder)?;
        contents.add(&folder.with_file_name(SHARED_MCP))?;
        contents.plugins().iter().try_for_each(|plugin| contents.add(plugin))?;
        Ok(contents)
    }

    /// The files and folders that its config names as plugins.
    fn plugins(&self) -> Vec<PathBuf> {
        let path = self.folder.join(FILE);
        let specs = plugins::listed(Owner::Project, &path, &self.text(&path).unwrap_or_default());
        let paths = specs.into_iter().filter_map(|spec| match spec.origin {
            Origin::Path(path) => Some(path),
            Origin::Git { .. } => None,
        });
        paths.collect()
    }

    /// Adds a file or all the files of a folder, through links. A path that is not there adds
    /// nothing, so its appearing later changes the hash.
    fn add(&mut self, path: &Path) -> anyhow::Result<()> {
        if !path.exists() {
            return Ok(());
        }
        let mut walk = ignore::WalkBuilder::new(path);
        // A plugin may be the whole project, whose `.vireo/` is here already under its own path.
        let again = self.folder.join("../.vireo");
        let is_new = move |it: &ignore::DirEntry| it.file_name() != ".git" && it.path() != again;
        walk.standard_filters(false).follow_links(true).filter_entry(is_new);
        for entry in walk.build() {
            let path = entry?.into_path();
            if path.is_dir() {
                continue;
            }
            let bytes = read_bytes(&path).with_context(|| format!("{}", path.display()))?;
            let bytes = bytes.unwrap_or_default();
            self.bytes += bytes.len();
            self.files.insert(path, bytes);
            ensure!(
                self.files.len() <= MAX_FILES && self.bytes <= MAX_BYTES,
                "more than {MAX_FILES} files or {} MiB",
                MAX_BYTES >> 20
            );
        }
        Ok(())
    }

    fn hash(&self) -> String {
        let mut hash = Sha256::new();
        for (path, bytes) in &self.files {
            for field in [path.as_os_str().as_encoded_bytes(), bytes] {
                hash.update((field.len() as u64).to_le_bytes());
                hash.update(field);
            }
        }
        hex(&hash.finalize())
    }

    pub(super) fn names_in(&self, folder: &str) -> impl Iterator<Item = String> {
        let folder = self.folder.join(folder);
        let inside = self.files.keys().filter(move |path| path.parent() == Some(&folder));
        inside.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()))
    }

    pub(super) fn file(&self, name: &str) -> Option<UserFile> {
        self.file_at(self.folder.join(name))
    }

    pub(super) fn vouched_root(&self) -> Option<PathBuf> {
        self.folder.parent().filter(|_| self.is_vouched).map(Path::to_owned)
    }

    pub(super) fn shared_mcp_file(&self) -> Option<UserFile> {
        self.file_at(self.folder.with_file_name(SHARED_MCP))
    }

    fn file_at(&self, path: PathBuf) -> Option<UserFile> {
        Some(UserFile { name: path.display().to_string(), text: self.text(&path)? })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    pub fn text(&self, path: &Path) -> Option<String> {
        self.files.get(path).map(|bytes| decode(bytes))
    }
}

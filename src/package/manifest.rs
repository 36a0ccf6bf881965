//! `vireo.toml`: what a package is, and what it holds.

use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use semver::{Version, VersionReq};
use serde_json::{Map, Value};

use super::files::Files;
use crate::config::{self, Diagnostic, Source};

pub const FILE: &str = "vireo.toml";

const KEYS: &[&str] = &["name", "version", "vireo", "needs", "themes", "tui", "server"];
/// For people and package lists.
const NOTES: &[&str] = &["description", "license", "authors", "homepage", "repository", "keywords"];

#[derive(Debug, Default)]
pub struct Manifest {
    pub name: String,
    pub version: Option<String>,
    pub needs: Vec<String>,
    pub themes: Vec<PathBuf>,
    pub tui: Option<Half>,
    pub server: Option<Half>,
    pub warnings: Vec<Diagnostic>,
}

/// The `[tui]` or the `[server]` table.
#[derive(Debug)]
pub struct Half {
    pub entry: PathBuf,
    pub options: Map<String, Value>,
}

/// Whether the range of vireo's versions counts. It does not for a package that is being worked on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Range {
    Checked,
    Ignored,
}

impl Manifest {
    /// The manifest in `root`, if there is one. Every path in it is a file inside the package.
    pub fn read(root: &Path, files: &Files, range: Range) -> Result<Option<Self>, Diagnostic> {
        let path = root.join(FILE);
        let name = path.display().to_string();
        let text = files.read(&path).map_err(|error| Diagnostic::error(&name, None, error))?;
        let Some(text) = text else { return Ok(None) };
        let source = Source::parse(&name, &text)?;
        let entries = source.entries();
        // First, since a manifest for another vireo may be wrong for this one in any way.
        if let Some(entry) = entries.iter().find(|entry| entry.key == "vireo") {
            check_range(entry, range)?;
        }
        let mut manifest = Self::default();
        entries.into_iter().try_for_each(|entry| manifest.set(entry, root))?;
        if manifest.name.is_empty() {
            return Err(Diagnostic::error(&name, None, "`name` is missing"));
        }
        if manifest.tui.is_none() && manifest.server.is_none() && manifest.themes.is_empty() {
            let message = "skipped: it has no [tui], [server] or themes";
            return Err(Diagnostic::error(&name, None, message).into_warning());
        }
        Ok(Some(manifest))
    }

    /// The options that can be written to a config without changing what either half is given.
    pub fn defaults(&self) -> Map<String, Value> {
        let all = || self.tui.iter().chain(&self.server).flat_map(|half| &half.options);
        let agreed = all().filter(|(key, value)| all().all(|it| it.0 != *key || it.1 == *value));
        agreed.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    fn set(&mut self, entry: config::Entry, root: &Path) -> Result<(), Diagnostic> {
        match entry.key {
            "name" => {
                self.name = entry.get()?;
                check_name(&self.name).map_err(|error| entry.error(error))?;
            }
            "version" => self.version = Some(entry.get()?),
            "needs" => {
                self.needs = entry.items().iter().map(|it| it.get()).collect::<Result<_, _>>()?
            }
            "themes" => {
                self.themes =
                    entry.items().iter().map(|it| file(it, root)).collect::<Result<_, _>>()?;
            }
            "tui" => self.tui = Some(self.half(entry, root)?),
            "server" => self.server = Some(self.half(entry, root)?),
            key if key == "vireo" || NOTES.contains(&key) => {}
            _ => self.warnings.push(entry.unknown(KEYS).into_warning()),
        }
        Ok(())
    }

    fn half(&mut self, table: config::Entry, root: &Path) -> Result<Half, Diagnostic> {
        let (mut entry, mut options) = (None, Map::new());
        for field in table.entries()? {
            match field.key {
                "entry" => entry = Some(file(&field, root)?),
                "options" => {
                    for option in field.entries()? {
                        options.insert(option.key.to_owned(), config::json(option.get()?));
                    }
                }
                _ => self.warnings.push(field.unknown(&["entry", "options"]).into_warning()),
            }
        }
        let missing =
            || table.error(format!("[{}] needs `entry`, such as \"init.lua\"", table.key));
        Ok(Half { entry: entry.ok_or_else(missing)?, options })
    }
}

pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = |it: char| it.is_alphanumeric() || "._-".contains(it);
    match name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain) {
        true => Ok(()),
        false => Err(format!("`{name}` is not a name; use letters and digits, then also . _ -")),
    }
}

fn check_range(entry: &config::Entry, range: Range) -> Result<(), Diagnostic> {
    let text: String = entry.get()?;
    let wanted = parse_range(&text).map_err(|error| entry.error(format!("{error:#}")))?;
    let own = env!("CARGO_PKG_VERSION");
    if range == Range::Checked && !Version::parse(own).is_ok_and(|own| wanted.matches(&own)) {
        let message = format!("skipped: it needs vireo {text}, and this is {own}");
        return Err(entry.error(message).into_warning());
    }
    Ok(())
}

/// Takes `>=1 <2` as npm writes it, as well as Cargo's `>=1, <2`.
pub fn parse_range(text: &str) -> anyhow::Result<VersionReq> {
    let with_commas = || text.split_whitespace().collect::<Vec<_>>().join(",");
    VersionReq::parse(text)
        .or_else(|error| VersionReq::parse(&with_commas()).map_err(|_| error))
        .with_context(|| format!("`{text}` is not a range of versions, such as \">=0.1\""))
}

fn file(entry: &config::Entry, root: &Path) -> Result<PathBuf, Diagnostic> {
    let text: String = entry.get()?;
    inside(root, Path::new(&text)).map_err(|error| entry.error(format!("`{text}` {error}")))
}

/// The file at `relative`, which neither `..` nor a link may take out of `root`.
pub fn inside(root: &Path, relative: &Path) -> Result<PathBuf, String> {
    const OUTSIDE: &str = "is outside the package";
    let mut path = PathBuf::new();
    for component in relative.components() {
        match component {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            Component::ParentDir => return Err(OUTSIDE.into()),
            Component::RootDir | Component::Prefix(_) => return Err("must be relative".into()),
        }
    }
    let path = root.join(path);
    let real =
        |path: &Path| path.canonicalize().map_err(|error| format!("cannot be read: {error}"));
    let mut own = path.ancestors().take_while(|it| *it != root);
    if own.any(Path::is_symlink) && !real(&path)?.starts_with(real(root)?) {
        return Err(OUTSIDE.into());
    }
    if path.is_file() { Ok(path) } else { Err("is not a file of the package".into()) }
}

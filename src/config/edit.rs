//! vireo's own changes to a config folder. They keep comments, layout and trust.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use toml_edit::{DocumentMut, Item, Key, Table, TableLike, Value};

use super::files::read_bytes;
use super::{
    Config, FILE, Owner, Paths, PluginSpec, Project, Source, Trust, create_private_folder, plugins,
    write_private,
};
use crate::lock::FileLock;
use crate::protocol::Level;
use crate::text::decode;

/// The sole right, among all of vireo's processes, to change the user's folder or a project's.
/// A project that was trusted stays so, and one that was not does not become so.
pub struct ConfigEditor {
    folder: PathBuf,
    project: Option<(Project, Trust)>,
    _lock: FileLock,
}

impl ConfigEditor {
    /// Waits for any other editor to be done.
    pub fn open(paths: &Paths, project: Option<&Project>) -> anyhow::Result<Self> {
        let lock = lock(&paths.data.join("config.lock"))?;
        let folder = project.map_or_else(|| paths.config.clone(), Project::folder);
        let project = project.map(|it| it.trust().map(|trust| (it.clone(), trust))).transpose()?;
        Ok(Self { folder, project, _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether what is written here takes effect.
    pub fn is_trusted(&self) -> bool {
        !matches!(self.project, Some((_, Trust::Unknown | Trust::Lapsed(_))))
    }

    pub fn read(&self, name: &str) -> anyhow::Result<Option<String>> {
        Ok(self.bytes(name)?.map(|bytes| decode(&bytes)))
    }

    /// A file that has CRLF line ends keeps them.
    pub fn write(&mut self, name: &str, text: &str) -> anyhow::Result<PathBuf> {
        let has_crlf = self.bytes(name)?.is_some_and(|old| old.windows(2).any(|it| it == b"\r\n"));
        let text = if has_crlf { &text.replace('\n', "\r\n") } else { text };
        let path = self.folder.join(name);
        // Through a link, since config files are often links into a dotfiles repository.
        let target = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        let permissions = fs::metadata(&target).map(|metadata| metadata.permissions());
        write_private(&target, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
        if let Ok(permissions) = permissions {
            fs::set_permissions(&target, permissions)?;
        }
        if let Some((project, trust)) = &mut self.project {
            project.renew(trust, name, text)?;
        }
        Ok(path)
    }

    pub fn config(&self) -> anyhow::Result<DocumentMut> {
        let text = self.read(FILE)?.unwrap_or_default();
        let context = || format!("cannot edit {}", self.config_file().display());
        Source::parse(FILE, &text).with_context(context)?;
        text.parse().with_context(context)
    }

    pub fn config_file(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// The plugins that this config lists.
    pub fn plugin_specs(&self) -> anyhow::Result<Vec<PluginSpec>> {
        let owner = if self.project.is_some() { Owner::Project } else { Owner::User };
        Ok(plugins::listed(owner, &self.config_file(), &self.read(FILE)?.unwrap_or_default()))
    }

    /// Refuses a config that has a mistake that it did not have before.
    pub fn write_config(&mut self, config: &DocumentMut) -> anyhow::Result<PathBuf> {
        let (known, after) = (errors(&self.read(FILE)?.unwrap_or_default()), config.to_string());
        if let Some(error) = errors(&after).into_iter().find(|error| !known.contains(error)) {
            bail!("{error}");
        }
        self.write(FILE, &after)
    }

    /// Of a trusted project, the bytes that were checked, so that no other change slips in.
    fn bytes(&self, name: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let path = self.folder.join(name);
        match &self.project {
            Some((_, Trust::Trusted(contents))) => Ok(contents.files.get(&path).cloned()),
            _ => read_bytes(&path).with_context(|| format!("cannot read {}", path.display())),
        }
    }
}

/// Waits for the lock on `path`, and makes that file if need be.
pub fn lock(path: &Path) -> anyhow::Result<FileLock> {
    let locked = create_private_folder(path.parent().unwrap_or(path))
        .and_then(|()| File::create(path))
        .and_then(FileLock::wait);
    locked.with_context(|| format!("cannot lock {}", path.display()))
}

/// Sets the dotted `key` in the project's config, or else the user's, and returns that file.
/// `value` is TOML, or else plain text.
pub fn set_key(
    paths: &Paths,
    project: Option<&Project>,
    key: &str,
    value: &str,
) -> anyhow::Result<PathBuf> {
    let mut editor = ConfigEditor::open(paths, project)?;
    let mut config = editor.config()?;
    put(&mut config, key, value)
        .with_context(|| format!("cannot edit {}", editor.config_file().display()))?;
    editor.write_config(&config)
}

fn put(document: &mut DocumentMut, key: &str, value: &str) -> anyhow::Result<()> {
    let keys = Key::parse(key)?;
    let (last, tables) = keys.split_last().context("the key is empty")?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in tables {
        let mut new = Table::new();
        new.set_implicit(true);
        let item = table.entry(key).or_insert(Item::Table(new));
        table = item.as_table_like_mut().with_context(|| format!("`{key}` is not a table"))?;
    }
    let mut value = value.parse().unwrap_or_else(|_| Value::from(value));
    let slot = table.entry(last).or_insert(Item::None);
    if let Some(old) = slot.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *slot = Item::Value(value);
    Ok(())
}

fn errors(text: &str) -> Vec<String> {
    let mut problems = Vec::new();
    Config::default().read(Owner::User, FILE, text, &mut problems);
    problems.into_iter().filter(|it| it.level == Level::Error).map(|it| it.message).collect()
}

//! Changes one key of a `config.toml`, keeping its comments and layout.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail};
use toml_edit::{DocumentMut, Item, Key, Table, TableLike, Value};

use super::{Config, FILE, Paths, Project, read_text, write_private};
use crate::protocol::Level;

/// Sets the dotted `key` in the project's config, or else the user's, and returns that file.
/// `value` is TOML, or else plain text. A project that was trusted stays trusted.
pub fn set_key(
    paths: &Paths,
    project: Option<&Project>,
    key: &str,
    value: &str,
) -> anyhow::Result<PathBuf> {
    let path = project.map_or_else(|| paths.config.clone(), Project::folder).join(FILE);
    let trust = project.map(Project::trust).transpose()?;
    let name = path.display().to_string();
    let before = match &trust {
        Some(super::Trust::Trusted(contents)) => contents.file(FILE).map(|file| file.text),
        _ => read_text(&path).with_context(|| format!("cannot read {name}"))?,
    };
    let before = before.unwrap_or_default();
    let after = with_key(&before, key, value).with_context(|| format!("cannot edit {name}"))?;

    let known = errors(&before);
    if let Some(error) = errors(&after).into_iter().find(|error| !known.contains(error)) {
        bail!("{error}");
    }

    // Through a link, since config files are often links into a dotfiles repository.
    let target = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
    let permissions = fs::metadata(&target).map(|metadata| metadata.permissions());
    write_private(&target, after.as_bytes()).with_context(|| format!("cannot write {name}"))?;
    if let Ok(permissions) = permissions {
        fs::set_permissions(&target, permissions)?;
    }
    if let Some((project, trust)) = project.zip(trust) {
        project.renew(trust, FILE, &after)?;
    }
    Ok(path)
}

fn with_key(text: &str, key: &str, value: &str) -> anyhow::Result<String> {
    let mut document: DocumentMut = text.parse()?;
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
    Ok(document.to_string())
}

fn errors(text: &str) -> Vec<String> {
    let mut problems = Vec::new();
    Config::default().read(FILE, text, &mut problems);
    problems.into_iter().filter(|it| it.level == Level::Error).map(|it| it.message).collect()
}

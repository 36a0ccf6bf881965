//! The `plugins` and `plugin_enabled` keys: which plugins are wanted, and where each comes from.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{Config, Diagnostic, Entry, Owner, each};
use crate::text::did_you_mean;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct PluginConfig {
    /// The user's and then the project's. A plugin that both name is here twice.
    pub specs: Vec<PluginSpec>,
    /// By id.
    pub enabled: BTreeMap<String, bool>,
    /// `--pure`: only built-in plugins are loaded.
    pub pure: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PluginSpec {
    /// As it was written.
    pub text: String,
    pub origin: Origin,
    pub owner: Owner,
    /// The folder of the config that names it.
    pub folder: PathBuf,
    pub options: Map<String, Value>,
    pub lazy: Lazy,
    /// In `config.toml`, if that is where it was written.
    line: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Path(PathBuf),
    Git { url: String, version: Option<String> },
}

/// What a plugin waits for before it loads.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lazy {
    pub keys: Vec<String>,
    pub commands: Vec<String>,
    pub events: Vec<String>,
}

impl PluginConfig {
    /// Those of its specs that may be loaded.
    pub fn wanted(&self) -> &[PluginSpec] {
        if self.pure { &[] } else { &self.specs }
    }

    pub(super) fn add_specs(
        &mut self,
        list: Entry,
        (owner, folder): (Owner, &Path),
        problems: &mut Vec<Diagnostic>,
    ) {
        each(list.items(), problems, |item, _| {
            let spec = PluginSpec::from_value(json(item.get()?), folder, owner);
            let spec = spec.map_err(|error| item.error(error))?;
            self.specs.push(PluginSpec { line: Some(item.line), ..spec });
            Ok(())
        });
    }

    /// An id has dots, so `acme.demo = false` means what `"acme.demo" = false` does.
    pub(super) fn enable(&mut self, prefix: &str, ids: Vec<Entry>, problems: &mut Vec<Diagnostic>) {
        each(ids, problems, |entry, problems| {
            let id = format!("{prefix}{}", entry.key);
            match entry.entries() {
                Ok(inner) => self.enable(&format!("{id}."), inner, problems),
                Err(_) => drop(self.enabled.insert(id, entry.get()?)),
            }
            Ok(())
        });
    }
}

impl PluginSpec {
    /// A relative path starts from `folder`.
    pub fn new(text: &str, folder: &Path, owner: Owner) -> Result<Self, String> {
        let text = text.trim();
        Ok(Self {
            text: text.to_owned(),
            origin: Origin::parse(text, folder)?,
            owner,
            folder: folder.to_owned(),
            options: Map::new(),
            lazy: Lazy::default(),
            line: None,
        })
    }

    /// From a string, or from `{ spec, options, keys, commands, events }`.
    pub fn from_value(value: Value, folder: &Path, owner: Owner) -> Result<Self, String> {
        const KEYS: [&str; 5] = ["spec", "options", "keys", "commands", "events"];
        let mut table = match value {
            Value::String(text) => return Self::new(&text, folder, owner),
            Value::Object(table) => table,
            _ => return Err("a plugin is \"SPEC\" or { spec = \"SPEC\", options = {...} }".into()),
        };
        if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(format!("unknown key `{key}` in a plugin{}", did_you_mean(key, KEYS)));
        }
        let text = table.get("spec").and_then(Value::as_str);
        let spec = Self::new(text.ok_or("a plugin needs `spec`, a string")?, folder, owner)?;
        // Lua has one empty table for both a list and a map.
        table.retain(|_, value| {
            *value != Value::Array(Vec::new()) && *value != Value::Object(Map::new())
        });
        let options = match table.remove("options") {
            None => Map::new(),
            Some(Value::Object(options)) => options,
            Some(_) => return Err("a plugin's `options` must be a table".into()),
        };
        let mut list = |key| match table.remove(key) {
            None => Ok(Vec::new()),
            Some(Value::String(one)) => Ok(vec![one]),
            Some(many) => serde_json::from_value(many)
                .map_err(|_| format!("a plugin's `{key}` must be a list of strings")),
        };
        let lazy =
            Lazy { keys: list("keys")?, commands: list("commands")?, events: list("events")? };
        Ok(Self { options, lazy, ..spec })
    }

    /// A problem with this plugin, at the place that names it.
    pub fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        let about = format!("plugin {}", self.text);
        match self.line {
            Some(_) => {
                let file = self.folder.join(super::FILE);
                Diagnostic::error(file.display(), self.line, format!("{about}: {message}"))
            }
            None => Diagnostic::error(about, None, message),
        }
    }
}

impl Lazy {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Origin {
    /// Whatever is not plainly a repository is a path, and so never reaches git.
    fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        if text.is_empty() || text.contains(char::is_control) {
            return Err(format!("{text:?} is not a path, `owner/repo` or a git URL"));
        }
        let path = |text: &str| {
            let home = text.strip_prefix("~/").zip(env::home_dir());
            let path = home.map_or_else(|| folder.join(text), |(rest, home)| home.join(rest));
            path.components().collect::<PathBuf>()
        };
        if text.starts_with(['.', '/', '~']) {
            return Ok(Self::Path(path(text)));
        }
        if let Some((scheme, rest)) = text.split_once("://") {
            return match scheme {
                "file" if Path::new(rest).is_file() => Ok(Self::Path(path(rest))),
                "file" if Path::new(rest).is_dir() => {
                    Ok(Self::Git { url: text.trim_end_matches('/').to_owned(), version: None })
                }
                "file" | "https" | "http" | "ssh" | "git" if !rest.starts_with('-') => {
                    let (start, rest) =
                        text.split_at(text.len() - rest.len() + rest.find('/').unwrap_or(0));
                    Self::git(start, rest)
                }
                _ => Err(format!("`{text}` is not an https, http, ssh, git or file URL")),
            };
        }
        if let Some((login, rest)) = text.split_once(':')
            && login.split_once('@').is_some_and(|(user, host)| is_word(user) && is_word(host))
        {
            return Self::git(&format!("{login}:"), rest);
        }
        let name = text.split('@').next().unwrap_or(text);
        let is_hosted = name.split_once('/').is_some_and(|(by, repo)| is_word(by) && is_word(repo));
        match is_hosted && !text.ends_with(".lua") && !path(text).exists() {
            true => Self::git("https://github.com/", text),
            false => Ok(Self::Path(path(text))),
        }
    }

    /// `rest` is what follows the host, and may end in `@version`.
    fn git(start: &str, rest: &str) -> Result<Self, String> {
        let split = rest.rsplit_once('@');
        let split =
            split.filter(|(path, version)| !path.ends_with('/') && !version.ends_with(".git"));
        let (path, version) = split.unwrap_or((rest, "latest"));
        let is_plain = |it: char| it.is_alphanumeric() || "._-+/^~<>=*, ".contains(it);
        if version.is_empty() || version.starts_with('-') || !version.chars().all(is_plain) {
            return Err(format!("`{version}` is not a tag, branch, commit or range of versions"));
        }
        let version = (version != "latest").then(|| version.to_owned());
        Ok(Self::Git { url: format!("{start}{}", path.trim_end_matches('/')), version })
    }
}

/// The specs of one config, without those that are wrong.
pub(super) fn listed(owner: Owner, file: &Path, text: &str) -> Vec<PluginSpec> {
    let mut config = Config::default();
    config.read(owner, &file.display().to_string(), text, &mut Vec::new());
    config.plugins.specs
}

fn is_word(text: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
    text.starts_with(|it| it != '-') && text.chars().all(is_plain)
}

/// TOML as Lua is given it. A date becomes its text.
pub fn json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(on) => on.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, it)| (key, json(it))).collect(),
    }
}

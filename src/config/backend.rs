//! The agents of `[acp.NAME]`, on top of the presets.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use super::program::{expand_from, presets};
use super::{Diagnostic, Entry, Program, expand, resolve_links};
use crate::text::did_you_mean;

const PRESETS: &str = include_str!("../../runtime/backends.toml");
const KEYS: &[&str] = &[
    "command",
    "env",
    "options",
    "account",
    "accounts",
    "mcp",
    "title",
    "install",
    "login",
    "conversations",
];

/// Those that a config file mentions.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Backends(BTreeMap<String, Backend>);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Backend {
    pub name: String,
    pub title: String,
    pub program: Program,
    /// The agent's own settings, by their ids.
    pub options: BTreeMap<String, String>,
    /// The one that a new session uses.
    pub account: Option<String>,
    /// Each is a set of environment variables.
    accounts: BTreeMap<String, BTreeMap<String, String>>,
    /// Whether it is given vireo's MCP servers.
    pub shares_mcp: bool,
    /// Commands for the user to run.
    pub install: Option<String>,
    pub login: Option<String>,
    /// The folder that it keeps its conversations in, in terms of an account's variables.
    conversations: Option<String>,
}

impl Backends {
    pub fn all(&self) -> BTreeMap<String, Backend> {
        let mut all = presets(PRESETS, Backend::read);
        all.extend(self.0.clone());
        all
    }

    pub fn get(&self, name: &str) -> Result<Backend, String> {
        let mut all = self.all();
        all.remove(name).ok_or_else(|| {
            let nearest = did_you_mean(name, all.keys());
            format!("there is no [acp.{name}] in the config, and no such preset{nearest}")
        })
    }

    pub(super) fn set(&mut self, table: Entry) -> Result<(), Diagnostic> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if table.key.is_empty() || !table.key.chars().all(is_plain) {
            return Err(table.error("an agent's name is made of letters, digits, `-` and `_`"));
        }
        let backend = Backend::read(table, self.get(table.key).ok())?;
        self.0.insert(table.key.to_owned(), backend);
        Ok(())
    }
}

impl Backend {
    /// The agent as it is with no variables added.
    pub const DEFAULT_ACCOUNT: &str = "default";

    fn read(table: Entry, earlier: Option<Self>) -> Result<Self, Diagnostic> {
        let (name, title) = (table.key.to_owned(), table.key.to_owned());
        let mut backend =
            earlier.unwrap_or_else(|| Self { name, title, shares_mcp: true, ..Self::default() });
        for field in table.entries()? {
            match field.key {
                "command" => backend.program.command = field.command()?,
                "env" => backend.program.env.append(&mut field.get()?),
                "options" => backend.options.append(&mut field.get()?),
                "account" => backend.account = Some(field.get()?),
                "accounts" => backend.accounts.append(&mut field.get()?),
                "mcp" => backend.shares_mcp = field.get()?,
                "title" => backend.title = field.get()?,
                "install" => backend.install = Some(field.get()?),
                "login" => backend.login = Some(field.get()?),
                "conversations" => backend.conversations = Some(field.get()?),
                _ => return Err(field.unknown(KEYS)),
            }
        }
        match backend.program.command.is_empty() {
            true => Err(table.error(format!("`acp.{}` needs a `command`", table.key))),
            false => Ok(backend),
        }
    }

    pub fn accounts(&self) -> impl Iterator<Item = &str> {
        let named = self.accounts.keys().filter(|name| *name != Self::DEFAULT_ACCOUNT);
        [Self::DEFAULT_ACCOUNT].into_iter().chain(named.map(String::as_str))
    }

    pub fn program_for(&self, account: &str) -> Result<Program, String> {
        if self.accounts().all(|known| known != account) {
            let (name, known) = (&self.name, self.accounts().collect::<Vec<_>>().join(", "));
            return Err(format!(
                "acp/{name} has no account `{account}` (it has: {known}); \
                 add [acp.{name}.accounts.{account}] to config.toml"
            ));
        }
        let mut program = self.program.clone();
        program.env.extend(self.accounts.get(account).cloned().unwrap_or_default());
        program.env.values_mut().for_each(|value| *value = from_home(value));
        Ok(program)
    }

    /// With links resolved. Nothing in it is ever read.
    pub fn conversations(&self, account: &str) -> Option<PathBuf> {
        let own = self.program_for(account).ok()?.env;
        let get = |name: &str| own.get(name).map_or(env::var(name).ok(), |it| expand(it).ok());
        let folder = expand_from(self.conversations.as_ref()?, get).ok()?;
        resolve_links(expand(&from_home(&folder)).ok()?.as_ref()).ok()
    }
}

fn from_home(path: &str) -> String {
    path.strip_prefix("~/").map_or_else(|| path.to_owned(), |rest| format!("${{HOME}}/{rest}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_preset_loads() {
        let names: Vec<_> = super::Backends::default().all().into_keys().collect();
        assert_eq!(names, ["claude", "codex", "gemini", "opencode"]);
    }
}

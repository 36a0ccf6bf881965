//! The language servers of `[lsp.NAME]`, on top of the presets.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::{Diagnostic, Entry, Program, each, program};

const PRESETS: &str = include_str!("../../runtime/language-servers.toml");
const KEYS: &[&str] = &["command", "extensions", "env", "enabled", "wait", "options", "settings"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LspConfig {
    /// The root of the one project in which they may run: that which the user has trusted.
    pub(super) trusted: Option<PathBuf>,
    is_off: bool,
    /// Those that a config file mentions.
    own: BTreeMap<String, LanguageServer>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LanguageServer {
    pub program: Program,
    pub extensions: Vec<String>,
    pub enabled: bool,
    /// How long an edit waits for its diagnostics.
    pub wait: Duration,
    /// Its `initializationOptions`.
    pub options: Value,
    /// What it is told when it asks for its configuration.
    pub settings: Value,
}

impl LspConfig {
    pub fn project(&self) -> Option<&PathBuf> {
        self.trusted.as_ref().filter(|_| !self.is_off)
    }

    /// By name. A preset that the config leaves alone counts only if it is installed.
    pub fn servers(&self) -> BTreeMap<String, LanguageServer> {
        let mut servers = presets();
        servers.retain(|_, server| server.program.is_installed());
        servers.extend(self.own.clone());
        servers.retain(|_, server| server.enabled);
        servers
    }

    pub(super) fn set(
        &mut self,
        entry: Entry,
        problems: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        if let Ok(is_on) = entry.get::<bool>() {
            self.is_off = !is_on;
            return Ok(());
        }
        let mut presets = presets();
        each(entry.entries()?, problems, |table, _| {
            let earlier = self.own.get(table.key).cloned().or(presets.remove(table.key));
            self.own.insert(table.key.to_owned(), LanguageServer::read(table, earlier)?);
            Ok(())
        });
        Ok(())
    }
}

impl LanguageServer {
    fn read(table: Entry, earlier: Option<Self>) -> Result<Self, Diagnostic> {
        let mut server = earlier.unwrap_or_else(|| Self {
            program: Program::default(),
            extensions: Vec::new(),
            enabled: true,
            wait: Duration::from_secs(3),
            options: Value::Null,
            settings: Value::Null,
        });
        for field in table.entries()? {
            match field.key {
                "command" => server.program.command = field.command()?,
                "env" => server.program.env.append(&mut field.get()?),
                "extensions" => {
                    let written: Vec<String> = field.get()?;
                    server.extensions =
                        written.iter().map(|it| it.trim_start_matches('.').into()).collect();
                }
                "enabled" => server.enabled = field.get()?,
                "wait" => server.wait = field.seconds()?,
                "options" => server.options = field.get()?,
                "settings" => server.settings = field.get()?,
                _ => return Err(field.unknown(KEYS)),
            }
        }
        match server.program.command.is_empty() || server.extensions.is_empty() {
            true => {
                Err(table.error(format!("`lsp.{}` needs `command` and `extensions`", table.key)))
            }
            false => Ok(server),
        }
    }
}

fn presets() -> BTreeMap<String, LanguageServer> {
    program::presets(PRESETS, LanguageServer::read)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_preset_loads() {
        assert_eq!(super::presets().len(), super::PRESETS.matches("\n[lsp.").count());
    }
}

//! `config.toml`: the user's, then a trusted project's on top of it.
//!
//! Loading never fails. What is wrong is reported as a [`Diagnostic`] and the rest still applies.

mod backend;
mod edit;
mod files;
mod flags;
mod layers;
mod links;
mod lsp;
mod mcp;
mod paths;
mod plugins;
mod program;
mod provider;
mod rule;
mod sandbox;
mod sockets;
mod source;
#[cfg(test)]
mod tests;
mod trust;
mod workspaces;

use std::collections::BTreeMap;
use std::path::Path;

pub use backend::Backend;
pub use edit::{ConfigEditor, lock, set_key};
pub use files::{create_private_folder, read_text, write_private};
pub use flags::Flags;
pub use layers::{Layers, Owner, UserFile};
pub use links::resolve_links;
pub use lsp::{LanguageServer, LspConfig};
pub use mcp::{MCP_PREFIX, McpEndpoint, McpServer, McpServers, McpTransport};
pub use paths::{Paths, project_root};
pub use plugins::{Lazy, Origin, PluginConfig, PluginSpec, json};
pub use program::{Program, expand};
pub use provider::{ModelConfig, OauthConfig, ProviderConfig};
pub use rule::{Rule, Rules};
pub use sockets::{Address, Sockets};
pub use source::{Diagnostic, Entry, Located, Source};
pub use trust::{Contents, Project, Trust};

use crate::protocol::{Effort, Level, ModelId, PermissionMode};

const FILE: &str = "config.toml";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    pub model: Option<ModelId>,
    /// For titles.
    pub small_model: Option<ModelId>,
    pub effort: Option<Effort>,
    pub wait_for_reset: Option<bool>,
    pub auto_compact: Option<bool>,
    pub permission_mode: PermissionMode,
    pub permission: Rules,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub acp: backend::Backends,
    pub lsp: LspConfig,
    pub mcp: McpServers,
    pub sandbox: sandbox::SandboxConfig,
    pub mouse: Option<bool>,
    pub theme: Option<ThemeChoice>,
    /// The name of the keymap that is the default layer.
    pub keymap: Option<Located>,
    /// Each as a word of `:set`.
    pub options: Vec<Located>,
    pub plugins: PluginConfig,
}

#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "give a name, or { dark = NAME, light = NAME }")]
pub enum ThemeChoice {
    One(String),
    ByBackground { dark: String, light: String },
}

impl Config {
    pub fn load(layers: &Layers, problems: &mut Vec<Diagnostic>) -> Self {
        let mut config = Self::default();
        config.lsp.trusted = layers.vouched_project();
        let known = problems.len();
        let files = layers.files(FILE, problems);
        let mut rules_lost = problems.len() > known;
        // A project's own config comes after its `.mcp.json`, and that after the user's config.
        let mut shared = layers.shared_mcp_file();
        for (owner, file) in files {
            if let Some(shared) = shared.take_if(|_| owner == Owner::Project) {
                config.mcp.add_shared(&shared, problems);
            }
            let before = problems.len();
            config.read(owner, &file.name, &file.text, problems);
            rules_lost |= first_error(&problems[before..]).is_some() && restricts(&file.text);
        }
        shared.inspect(|shared| config.mcp.add_shared(shared, problems));
        // Losing trust must never give the agent more room than it had.
        if let Some(former) = &layers.lapsed {
            let mut trusted = Self::default();
            trusted.read(Owner::Project, FILE, &former.config, &mut Vec::new());
            config.permission.ask.extend(trusted.permission.ask);
            config.permission.deny.extend(trusted.permission.deny);
            config.sandbox.enabled |= trusted.sandbox.enabled;
        }
        if let Some(file) = first_error(&problems[known..]).map(|problem| problem.file.clone()) {
            let caution = config.take_care(rules_lost);
            problems.extend(caution.map(|it| Diagnostic::error(file, None, it).into_warning()));
        }
        config
    }

    pub fn waits_for_reset(&self) -> bool {
        self.wait_for_reset.unwrap_or(true)
    }

    /// Makes up for whatever a broken file may have been meant to forbid, and says how.
    fn take_care(&mut self, rules_lost: bool) -> Option<&'static str> {
        let was_lax = self.permission_mode > PermissionMode::Ask;
        self.permission_mode = self.permission_mode.min(PermissionMode::Ask);
        if rules_lost {
            let every = |tool: &str| Rule { tool: tool.to_owned(), pattern: None };
            self.permission.ask.extend(["read", "edit", "bash", "fetch", "tool"].map(every));
            return Some("a rule may have been lost, so every call asks until this file is fixed");
        }
        was_lax.then_some("the permission mode is `ask` until this file is fixed")
    }

    fn read(&mut self, owner: Owner, file: &str, text: &str, problems: &mut Vec<Diagnostic>) {
        let layer = (owner, Path::new(file).parent().unwrap_or(Path::new("")));
        match Source::parse(file, text) {
            Ok(source) => {
                each(source.entries(), problems, |entry, found| self.set(entry, layer, found))
            }
            Err(problem) => problems.push(problem),
        }
    }

    /// `layer` is whose config it is, and its folder.
    fn set(
        &mut self,
        entry: Entry,
        layer: (Owner, &Path),
        problems: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        const KEYS: &[&str] = &[
            "model",
            "small_model",
            "effort",
            "wait_for_reset",
            "auto_compact",
            "permission_mode",
            "permission",
            "provider",
            "acp",
            "mcp",
            "lsp",
            "sandbox",
            "mouse",
            "theme",
            "keymap",
            "options",
            "plugins",
            "plugin_enabled",
        ];
        match entry.key {
            "model" => self.model = Some(entry.get()?),
            "small_model" => self.small_model = Some(entry.get()?),
            "wait_for_reset" => self.wait_for_reset = Some(entry.get()?),
            "auto_compact" => self.auto_compact = Some(entry.get()?),
            "effort" => self.effort = Some(entry.get()?),
            "permission_mode" => self.permission_mode = entry.get()?,
            "mouse" => self.mouse = Some(entry.get()?),
            "theme" => self.theme = Some(entry.get()?),
            "keymap" => self.keymap = Some(entry.locate(entry.get()?)),
            "options" => each(entry.entries()?, problems, |option, _| {
                self.options.push(option.locate(match option.get()? {
                    toml::Value::Boolean(on) => {
                        format!("{}{}", if on { "" } else { "no" }, option.key)
                    }
                    toml::Value::String(text) => format!("{}={text}", option.key),
                    other => format!("{}={other}", option.key),
                }));
                Ok(())
            }),
            "permission" => {
                each(entry.entries()?, problems, |list, problems| self.add_rules(list, problems));
            }
            "provider" => each(entry.entries()?, problems, |table, problems| {
                if table.key == "acp" {
                    return Err(
                        table.error("`acp/` names other agents; call this provider something else")
                    );
                }
                let provider = self.providers.entry(table.key.to_owned()).or_default();
                each(table.entries()?, problems, |field, problems| provider.set(field, problems));
                Ok(())
            }),
            "plugins" => self.plugins.add_specs(entry, layer, problems),
            "plugin_enabled" => self.plugins.enable("", entry.entries()?, problems),
            "sandbox" => self.sandbox.set(entry, problems)?,
            "lsp" => self.lsp.set(entry, problems)?,
            "mcp" => each(entry.entries()?, problems, |table, _| self.mcp.set(table)),
            "acp" => each(entry.entries()?, problems, |table, _| self.acp.set(table)),
            _ => return Err(entry.unknown(KEYS)),
        }
        Ok(())
    }

    fn add_rules(&mut self, list: Entry, problems: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let rules = match list.key {
            "allow" => &mut self.permission.allow,
            "ask" => &mut self.permission.ask,
            "deny" => &mut self.permission.deny,
            _ => return Err(list.unknown(&["allow", "ask", "deny"])),
        };
        each(list.items(), problems, |item, _| {
            rules.push(item.get::<String>()?.parse().map_err(|error| item.error(error))?);
            Ok(())
        });
        Ok(())
    }
}

/// Applies every entry that it can, and reports the others.
pub fn each<'s>(
    entries: Vec<Entry<'s>>,
    problems: &mut Vec<Diagnostic>,
    mut apply: impl FnMut(Entry<'s>, &mut Vec<Diagnostic>) -> Result<(), Diagnostic>,
) {
    for entry in entries {
        if let Err(problem) = apply(entry, problems) {
            problems.push(problem);
        }
    }
}

fn first_error(problems: &[Diagnostic]) -> Option<&Diagnostic> {
    problems.iter().find(|problem| problem.level == Level::Error)
}

/// Whether text that may not parse looks as if it holds a deny or an ask rule.
fn restricts(text: &str) -> bool {
    let text: String = text.to_lowercase().split_whitespace().collect();
    ["deny", "ask=", "[permission]"].iter().any(|sign| text.contains(sign))
}

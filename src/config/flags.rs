//! What the command line says about turns, and how that ranks against sessions and config.

use std::path::PathBuf;

use super::Config;
use crate::protocol::{DEFAULT_AGENT, Effort, ModelId, PermissionMode, TurnSettings};

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Flags {
    /// The model, as PROVIDER/MODEL
    #[arg(long, short, global = true)]
    pub model: Option<ModelId>,
    /// How hard the model thinks: off, low, medium, high or max
    #[arg(long, global = true)]
    pub effort: Option<Effort>,
    /// The agent: build, plan or one of your own
    #[arg(long, global = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// Which of the provider's saved accounts to use
    #[arg(long, global = true, value_name = "NAME")]
    pub account: Option<String>,
    /// What runs without asking: read-only, ask, auto-edit or full-access
    #[arg(long, global = true, value_name = "MODE")]
    pub permission_mode: Option<PermissionMode>,
    /// Offer only these tools
    #[arg(long, global = true, value_name = "NAME,...", value_delimiter = ',')]
    pub tools: Option<Vec<String>>,
    /// Treat another folder as part of the project
    #[arg(long = "add-dir", global = true, value_name = "DIR", value_parser = folder)]
    pub extra_directories: Vec<PathBuf>,
}

impl Flags {
    /// A flag wins; then the session goes on as it was, given its `last` turn; then the config.
    pub fn model(&self, last: Option<&TurnSettings>, config: &Config) -> Option<ModelId> {
        self.model.as_ref().or(last.map(|last| &last.model)).or(config.model.as_ref()).cloned()
    }

    pub fn effort(&self, last: Option<&TurnSettings>, config: &Config) -> Option<Effort> {
        self.effort.or(last.and_then(|last| last.effort)).or(config.effort)
    }

    /// A flag that asks for something other than a turn has. Such a turn is not resumed.
    pub fn at_odds_with(&self, turn: &TurnSettings) -> Option<&'static str> {
        let own = self.settings(turn.model.clone(), None, turn.permission_mode);
        let agent = turn.agent.as_deref().unwrap_or(DEFAULT_AGENT);
        let odds = [
            ("--model", self.model.as_ref().is_some_and(|it| *it != turn.model)),
            ("--effort", self.effort.is_some() && self.effort != turn.effort),
            ("--agent", self.agent.as_ref().is_some_and(|it| it != agent)),
            ("--account", self.account.is_some() && self.account != turn.account),
            ("--tools", own.tools.is_some() && own.tools != turn.tools),
        ];
        odds.into_iter().find_map(|(flag, differs)| differs.then_some(flag))
    }

    /// Rights are never inherited from a session: they were granted for that run alone.
    pub fn permission_mode(&self, config: &Config) -> PermissionMode {
        self.permission_mode.unwrap_or(config.permission_mode)
    }

    pub fn settings(
        &self,
        model: ModelId,
        effort: Option<Effort>,
        permission_mode: PermissionMode,
    ) -> TurnSettings {
        let names = |list: &Vec<String>| {
            let names = list.iter().map(|name| name.trim().to_owned());
            names.filter(|name| !name.is_empty()).collect()
        };
        let tools = self.tools.as_ref().map(names);
        let extra_directories = self.extra_directories.clone();
        TurnSettings {
            model,
            effort,
            permission_mode,
            tools,
            extra_directories,
            agent: self.agent.clone(),
            account: self.account.clone(),
            ..TurnSettings::default()
        }
    }
}

fn folder(text: &str) -> Result<PathBuf, String> {
    match std::fs::canonicalize(text) {
        Ok(path) if path.is_dir() => Ok(path),
        Ok(_) => Err("not a folder".into()),
        Err(error) => Err(error.to_string()),
    }
}

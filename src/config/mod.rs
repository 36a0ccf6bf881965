//! `config.toml`: the user's, then a trusted project's on top of it.
//!
//! Loading never fails. What is wrong is reported as a [`Diagnostic`] and the rest still applies.

mod files;
mod paths;
mod provider;
mod rule;
mod source;

use std::collections::BTreeMap;

pub use files::{create_private_folder, read_text, write_private};
pub use paths::{Paths, project_root};
pub use provider::{ModelConfig, ProviderConfig};
pub use rule::{Rule, Rules};
pub use source::{Diagnostic, Entry, Source};

use crate::protocol::{Effort, ModelId, PermissionMode};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    pub model: Option<ModelId>,
    pub effort: Option<Effort>,
    pub permission_mode: PermissionMode,
    pub permission: Rules,
    pub providers: BTreeMap<String, ProviderConfig>,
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

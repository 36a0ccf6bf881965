//! The system prompt: vireo's own words, the surroundings, and the project's instructions.
//! Built once a turn, so that every step extends the same cached prefix.

use std::path::{Path, PathBuf};

use super::run::Run;
use crate::config::{project_root, read_text};
use crate::permission::{Policy, Verdict};
use crate::protocol::Access;

const BASE: &str = include_str!("../../runtime/prompts/system.md");
/// The file in the user's config folder that replaces [`BASE`].
const BASE_OVERRIDE: &str = "runtime/prompts/system.md";
/// The first of these that a folder has is its instructions.
const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTION_BYTES: usize = 128 * 1024;

#[derive(Default)]
pub(super) struct SystemPrompt {
    pub text: String,
    /// What the user should know was left out.
    pub warnings: Vec<String>,
}

pub(super) fn build(run: &Run, policy: &Policy) -> SystemPrompt {
    let mut prompt = SystemPrompt::default();
    let user = run.core.setup.layers.user_folder();
    let base = user.and_then(|folder| prompt.read(&folder.join(BASE_OVERRIDE)));
    prompt.text = format!(
        "{}\n\nDirectory: {}\nSystem: {}\nDate: {}",
        base.as_deref().unwrap_or(BASE).trim_end(),
        run.directory.display(),
        std::env::consts::OS,
        jiff::ZonedDateTime::now().date(),
    );
    let Some(user) = user else { return prompt };

    prompt.add_instructions(&user.join(INSTRUCTIONS[0]));
    for path in project_instructions(&run.directory) {
        // A checkout can make this file a link to any of the user's.
        match policy.judge(run.mode.get(), "read", &Access::Read(path.clone())) {
            Verdict::Allow => prompt.add_instructions(&path),
            Verdict::Deny { reason } | Verdict::Ask { reason, .. } => {
                prompt.warnings.push(format!("{} was left out: {reason}", path.display()));
            }
        }
    }
    prompt
}

/// From the project's root down to `directory`, so that the nearest has the last word.
fn project_instructions(directory: &Path) -> Vec<PathBuf> {
    let root = project_root(directory);
    let folders = directory.ancestors().take_while(|folder| folder.starts_with(root));
    let first =
        |folder: &Path| INSTRUCTIONS.iter().map(|it| folder.join(it)).find(|it| it.is_file());
    let mut files: Vec<_> = folders.filter_map(first).collect();
    files.reverse();
    files
}

impl SystemPrompt {
    fn add_instructions(&mut self, path: &Path) {
        let Some(mut text) = self.read(path).filter(|text| !text.trim().is_empty()) else { return };
        let path = path.display();
        if text.len() > MAX_INSTRUCTION_BYTES {
            text.truncate(text.floor_char_boundary(MAX_INSTRUCTION_BYTES));
            let limit = MAX_INSTRUCTION_BYTES / 1024;
            self.warnings.push(format!("Only the first {limit} KiB of {path} were used."));
        }
        self.text += &format!("\n\nFollow these instructions from {path}:\n\n{}", text.trim());
    }

    fn read(&mut self, path: &Path) -> Option<String> {
        read_text(path).unwrap_or_else(|error| {
            self.warnings.push(format!("{} was left out: {error}", path.display()));
            None
        })
    }
}

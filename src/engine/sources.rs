//! What a model is told of its surroundings: the environment, instructions and skills.

use std::env;
use std::path::{Path, PathBuf};

use super::mcp;
use super::means::Means;
use super::run::Run;
use crate::config::{project_root, read_text};
use crate::permission::{Policy, Verdict};
use crate::protocol::{Access, TurnSettings};

const BASE: &str = include_str!("../../runtime/prompts/system.md");
/// The file in the user's config folder that replaces [`BASE`].
const BASE_OVERRIDE: &str = "runtime/prompts/system.md";
const FOR_SUBAGENTS: &str = "Another agent has given you this task. It sees only your last \
    message, so make that a complete report. Nobody can answer a question.";
/// The first of these that a folder has is its instructions.
const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTION_BYTES: usize = 128 * 1024;

#[derive(Default)]
pub(super) struct Sources {
    /// Each one's name and what it says, in the order in which they are told.
    pub texts: Vec<(String, String)>,
    /// Those that are there and could not be read, so that what they say is not known.
    pub unreadable: Vec<String>,
    /// What the user should know was left out.
    pub warnings: Vec<String>,
}

impl Sources {
    pub fn read(run: &Run, means: &Means, policy: &Policy) -> Self {
        let mut sources = Self::default();
        let environment = format!(
            "Directory: {}\nSystem: {}\nDate: {}",
            run.directory.display(),
            env::consts::OS,
            jiff::ZonedDateTime::now().date(),
        );
        sources.texts.push(("the environment".into(), environment));
        if let Some(user) = run.core.setup.layers.user_folder() {
            sources.add_instructions(&user.join(INSTRUCTIONS[0]));
            for path in project_instructions(&run.directory) {
                // A checkout can make this file a link to any of the user's.
                match policy.judge(run.mode(), "read", &Access::Read(path.clone())) {
                    Verdict::Allow => sources.add_instructions(&path),
                    Verdict::Deny { reason } | Verdict::Ask { reason, .. } => {
                        sources.warnings.push(format!("{} was left out: {reason}", path.display()));
                    }
                }
            }
        }
        let sandbox = means.confinement.sandbox().filter(|_| means.offers("bash"));
        sources.texts.extend(sandbox.map(|it| ("the sandbox".into(), it.describe())));
        sources.texts.extend(mcp::instructions(run, means));
        if means.offers("skill") {
            sources.texts.push(("the list of skills".into(), means.library.skill_listing()));
        }
        sources
    }

    /// What comes before the sources in the system prompt. It follows from the turn's settings.
    pub fn preface(&mut self, run: &Run, settings: &TurnSettings, means: &Means) -> String {
        if let Some(system) = &settings.system {
            return system.clone();
        }
        let user = run.core.setup.layers.user_folder();
        let base = user.and_then(|folder| self.file(&folder.join(BASE_OVERRIDE)));
        let role = if run.parent.is_some() { FOR_SUBAGENTS } else { "" };
        let texts = [base.as_deref().unwrap_or(BASE), role, &means.agent.prompt].map(str::trim);
        texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    fn add_instructions(&mut self, path: &Path) {
        let Some(mut text) = self.file(path).filter(|text| !text.trim().is_empty()) else { return };
        let path = path.display().to_string();
        if text.len() > MAX_INSTRUCTION_BYTES {
            text.truncate(text.floor_char_boundary(MAX_INSTRUCTION_BYTES));
            let limit = MAX_INSTRUCTION_BYTES / 1024;
            self.warnings.push(format!("Only the first {limit} KiB of {path} were used."));
        }
        let text = format!("Follow these instructions from {path}:\n\n{}", text.trim());
        self.texts.push((path, text));
    }

    fn file(&mut self, path: &Path) -> Option<String> {
        read_text(path).unwrap_or_else(|error| {
            self.warnings.push(format!("{} could not be read: {error}", path.display()));
            self.unreadable.push(path.display().to_string());
            None
        })
    }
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

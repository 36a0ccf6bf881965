//! What people write for the agent: agents, skills, slash commands, attachments and schemas.
//!
//! Loading never fails: a broken file is a [`Diagnostic`], and the others still load. A project
//! that is not trusted can add words and limits, but no right, and cannot take over a name.

mod agent;
mod attachment;
mod command;
mod front_matter;
mod mention;
mod schema;
mod shelf;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::agent::Agent;
pub use self::attachment::{Attachment, Content, MAX_ATTACHMENTS};
pub use self::command::Command;
use self::front_matter::Document;
pub use self::mention::{Mention, mentions};
pub use self::schema::Schema;
use self::shelf::{Kind, Shelf};
use crate::config::{Diagnostic, Layers};
use crate::protocol::DEFAULT_AGENT;
use crate::text::did_you_mean;
use crate::tool::Skill;

/// Past this, skills are listed by name alone.
const MAX_LISTING_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Library {
    /// A broken file keeps its name, lest a laxer agent of that name run in its place.
    agents: BTreeMap<String, Result<Agent, Diagnostic>>,
    /// `None` is a skill that only the user may call on.
    skills: BTreeMap<String, Option<Skill>>,
    skill_paths: Vec<PathBuf>,
    commands: BTreeMap<String, Command>,
    pub problems: Vec<Diagnostic>,
}

impl Library {
    /// `readable` says whether the agent may read a file unasked, and is put to each file of a
    /// project that is not trusted.
    pub fn load(
        layers: &Layers,
        directory: &Path,
        home: Option<&Path>,
        readable: &dyn Fn(&Path) -> bool,
    ) -> Self {
        let mut library = Self::default();
        for shelf in Shelf::all(layers, directory, home, readable) {
            for kind in [Kind::Agent, Kind::Skill, Kind::Command] {
                for file in shelf.files(kind, &mut library.problems) {
                    if let Err(problem) = library.add(&shelf, kind, &file) {
                        if kind == Kind::Agent {
                            let lines = file.text.iter().flat_map(|text| text.lines());
                            let claimed =
                                lines.filter_map(|line| line.strip_prefix("name:")).take(1);
                            let claimed = claimed.map(|name| name.trim().trim_matches(['"', '\'']));
                            for name in claimed.chain([file.name.as_str()]) {
                                library
                                    .agents
                                    .entry(name.to_owned())
                                    .or_insert(Err(problem.clone()));
                            }
                        }
                        library.problems.push(problem);
                    }
                }
            }
        }
        library
    }

    /// Shelves come best first, so whoever has a name keeps it.
    fn add(&mut self, shelf: &Shelf, kind: Kind, file: &shelf::File) -> Result<(), Diagnostic> {
        let document = Document::parse(&file.path, file.text.as_ref().map_err(Clone::clone)?)?;
        match kind {
            // Notes are often kept beside agents.
            Kind::Agent if !shelf.is_native && !document.has_front_matter() => {}
            Kind::Agent if agent::has_stray_front_matter(&document) => {
                let message = "the front matter must come first in the file, between `---` lines";
                return Err(Diagnostic::error(file.path.display(), Some(1), message));
            }
            Kind::Agent => {
                let name = document.name(&file.name)?;
                let agent = Agent::new(name.clone(), &document, shelf);
                self.problems.extend(agent.as_ref().err().cloned());
                self.agents.entry(name).or_insert(agent);
            }
            Kind::Skill => self.add_skill(shelf, file, &document)?,
            Kind::Command => {
                let name = document.checked_name(&file.name, None)?;
                let command = Command::new(name.clone(), &document, shelf, None)?;
                self.commands.entry(name).or_insert(command);
            }
        }
        Ok(())
    }

    fn add_skill(
        &mut self,
        shelf: &Shelf,
        file: &shelf::File,
        document: &Document,
    ) -> Result<(), Diagnostic> {
        // `name` is often a title, and then the folder's name serves.
        let name =
            document.name(&file.name).or_else(|_| document.checked_name(&file.name, None))?;
        let folder = file.path.parent().unwrap_or(&file.path);
        let command = Command::new(name.clone(), document, shelf, Some(folder))?;
        let for_model = !document.flag("disable-model-invocation")?.unwrap_or(false);
        let for_user = document.flag("user-invocable")?.unwrap_or(true);
        if self.skills.contains_key(&name) {
            return Ok(());
        }
        if shelf.is_trusted {
            self.skill_paths.extend([folder.to_owned(), file.path.clone()]);
        }
        let skill = for_model.then(|| Skill {
            name: name.clone(),
            description: command.description.clone(),
            path: file.path.clone(),
            text: command.template.clone(),
        });
        self.skills.insert(name.clone(), skill);
        if for_user {
            self.commands.entry(name).or_insert(command);
        }
        Ok(())
    }

    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.agents.values().flatten()
    }

    /// The agent to run a user's turn.
    pub fn agent(&self, name: Option<&str>) -> Result<&Agent, String> {
        self.find(name.unwrap_or(DEFAULT_AGENT), "agent", |agent| agent.primary)
    }

    pub fn subagent(&self, name: &str) -> Result<&Agent, String> {
        self.find(name, "subagent", |agent| agent.subagent)
    }

    fn find(&self, name: &str, role: &str, fits: fn(&Agent) -> bool) -> Result<&Agent, String> {
        let names: Vec<_> = self.agents().filter(|it| fits(it)).map(|it| &*it.name).collect();
        let (nearest, known) = (did_you_mean(name, &names), names.join(", "));
        match self.agents.get(name) {
            Some(Ok(agent)) if fits(agent) => Ok(agent),
            Some(Ok(_)) => {
                Err(format!("the `mode` of `{name}` rules it out (the {role}s are: {known})"))
            }
            Some(Err(problem)) => Err(format!("the {role} `{name}` is broken: {problem}")),
            None => Err(format!("there is no {role} `{name}`{nearest} (the {role}s are: {known})")),
        }
    }

    /// The skills that a model may load.
    pub fn skills(&self) -> Vec<Skill> {
        self.skills.values().flatten().cloned().collect()
    }

    /// What the system context says of them. Empty if there are none.
    pub fn skill_listing(&self) -> String {
        let mut lines = String::new();
        for Skill { name, description, .. } in self.skills.values().flatten() {
            lines += &match lines.len() + description.len() <= MAX_LISTING_BYTES {
                true => format!("\n- {name}: {description}"),
                false => format!("\n- {name}"),
            };
        }
        if lines.is_empty() {
            return lines;
        }
        format!("When one of these skills fits the task, first load it with the skill tool:{lines}")
    }

    /// The files of trusted skills, which the agent may read wherever they are.
    pub fn skill_paths(&self) -> Vec<PathBuf> {
        self.skill_paths.clone()
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.commands.values()
    }

    /// The prompt that `/NAME ARGUMENTS` stands for. Other text, such as a path, is no command.
    pub fn expand(&self, text: &str) -> Option<(&Command, String)> {
        let text = text.strip_prefix('/')?;
        let (name, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let command = self.commands.get(name)?;
        Some((command, command.fill(arguments.trim())))
    }
}

//! Decides whether a tool call may run, must be asked about, or is denied.
//!
//! Deny beats ask beats allow. Doubt counts against a call: a rule that allows must match for
//! certain, and one that denies or asks is heeded if it merely might. Nothing here runs a call or
//! stores an answer, and the file system is only looked at.

mod command;
mod command_pattern;
mod files;
mod foreign;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod path_pattern;
mod rights;
mod shell;
mod site;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use self::command_pattern::CommandPattern;
use self::files::Use;
use self::path_pattern::PathPattern;
pub use self::rights::Rights;
use self::site::SitePattern;
use crate::config::{Rule, Rules, resolve_links};
use crate::protocol::{Access, BUILT_IN_TOOLS, PermissionMode};

/// The most that one "always" saves: no more than a user can check at a glance.
const MAX_SAVED_RULES: usize = 8;

/// The places that matter to a session. All are absolute.
#[derive(Debug, Clone)]
pub struct Workspace {
    /// Where commands start.
    pub directory: PathBuf,
    pub project_root: PathBuf,
    /// Folders that count as part of the project.
    pub extra_directories: Vec<PathBuf>,
    /// The session's saved tool output, which it may always read.
    pub output_folder: PathBuf,
    pub home: Option<PathBuf>,
    /// vireo's own folders, which hold its rules and the user's keys.
    pub protected: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Allow,
    /// `reason` is for the model and the user, and names the rule or the mode.
    Deny {
        reason: String,
    },
    Ask {
        reason: String,
        /// Once these are saved, the same call is allowed. Empty if no rules could do that.
        rules: Vec<Rule>,
        /// The flag or rule that would let it run unasked.
        advice: String,
    },
}

pub struct Policy {
    /// With links resolved.
    workspace: Workspace,
    /// In order of precedence, so that the first rule to match is the one that counts.
    rules: Vec<Compiled>,
    /// The laxest mode that the agent runs in.
    ceiling: PermissionMode,
    /// What may be read although it is outside the project.
    open: Vec<PathBuf>,
}

struct Compiled {
    effect: Effect,
    rule: Rule,
    /// `None` covers every call of the tool.
    pattern: Option<Pattern>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Deny,
    Ask,
    Allow,
}

enum Pattern {
    Path(PathPattern),
    Command(CommandPattern),
    Site(SitePattern),
    Name(String),
}

/// What stands between one part of a call and its running.
enum Objection {
    Denied(String),
    /// A rule makes it ask, in every mode and whatever is saved.
    Questioned {
        reason: String,
        rule: Rule,
    },
    /// Nothing allows it yet. `rule` would, and so would `mode`.
    Unapproved {
        reason: String,
        rule: Option<Rule>,
        mode: PermissionMode,
    },
}

impl Policy {
    /// `saved` are the allow rules that "always" answers have added.
    pub fn new(workspace: Workspace, rules: &Rules, saved: &[Rule]) -> Self {
        let workspace = workspace.resolved();
        let (open, ceiling) = (vec![workspace.output_folder.clone()], PermissionMode::FullAccess);
        let mut policy = Self { workspace, rules: Vec::new(), ceiling, open };
        policy.add(rules);
        policy.add(&Rules { allow: saved.to_vec(), ..Rules::default() });
        policy
    }

    /// Adds an agent's rules, and holds every mode to its ceiling.
    pub fn under(mut self, rights: &Rights) -> Self {
        self.ceiling = rights.mode.map_or(self.ceiling, |mode| mode.min(self.ceiling));
        self.add(&rights.rules);
        self
    }

    /// Lets these files and folders be read unasked, unless a rule says otherwise.
    pub fn reading(mut self, paths: Vec<PathBuf>) -> Self {
        self.open.extend(paths.iter().map(|path| resolved_or_same(path)));
        self
    }

    fn add(&mut self, Rules { allow, ask, deny }: &Rules) {
        for (effect, rules) in [(Effect::Deny, deny), (Effect::Ask, ask), (Effect::Allow, allow)] {
            self.rules.extend(rules.iter().map(|it| Compiled::new(effect, it, &self.workspace)));
        }
        self.rules.sort_by_key(|rule| rule.effect);
    }

    pub fn judge(&self, mode: PermissionMode, tool: &str, access: &Access) -> Verdict {
        let mode = mode.min(self.ceiling);
        let mut objections = match access {
            Access::Read(path) => Vec::from_iter(self.file(mode, Use::Read, tool, path)),
            Access::Write(path) => Vec::from_iter(self.file(mode, Use::Write, tool, path)),
            Access::Command(command) => self.command(mode, command),
            Access::Sandboxed { command, is_confined: true } => self.confined(mode, command),
            Access::Sandboxed { command, .. } => return self.unconfined(mode, command),
            Access::Fetch(url) => Vec::from_iter(self.fetch(mode, url)),
            Access::Tool { read_only: true, .. } => Vec::new(),
            Access::Tool { .. } => Vec::from_iter(self.unapproved_tool(mode, tool)),
        };
        objections.extend(self.restricted_tool(tool).filter(|_| !BUILT_IN_TOOLS.contains(&tool)));
        verdict(objections, self.ceiling)
    }

    /// The deny rules, then the ask rules, written for any of `tools`.
    fn restrictions(&self, tools: &[&str]) -> impl Iterator<Item = &Compiled> {
        self.rules.iter().filter(|it| it.effect != Effect::Allow && tools.contains(&&*it.rule.tool))
    }

    fn grants(&self, tools: &[&str]) -> impl Iterator<Item = &Compiled> {
        self.rules.iter().filter(|it| it.effect == Effect::Allow && tools.contains(&&*it.rule.tool))
    }
}

impl Workspace {
    fn resolved(mut self) -> Self {
        let single = [&mut self.directory, &mut self.project_root, &mut self.output_folder];
        let lists = self.extra_directories.iter_mut().chain(&mut self.protected);
        for path in single.into_iter().chain(lists).chain(&mut self.home) {
            *path = resolved_or_same(path);
        }
        self
    }

    /// The folders that make up the project.
    fn roots(&self) -> impl Iterator<Item = &Path> {
        let own = [&self.project_root, &self.directory];
        own.into_iter().chain(&self.extra_directories).map(PathBuf::as_path)
    }

    /// `path` from the project folder that holds it, if one does.
    fn inside<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        self.roots().find_map(|root| path.strip_prefix(root).ok())
    }
}

fn resolved_or_same(path: &Path) -> PathBuf {
    resolve_links(path).unwrap_or_else(|_| path.to_owned())
}

impl Compiled {
    fn new(effect: Effect, rule: &Rule, workspace: &Workspace) -> Self {
        let pattern = rule.pattern.as_deref().map(|text| match rule.tool.as_str() {
            "bash" => Pattern::Command(CommandPattern::new(text)),
            "fetch" => Pattern::Site(SitePattern::new(text)),
            "tool" => Pattern::Name(text.to_owned()),
            _ => Pattern::Path(PathPattern::new(text, effect, workspace)),
        });
        Self { effect, rule: rule.clone(), pattern }
    }

    /// This deny or ask rule's objection to `action`, which it matches.
    fn forbids(&self, action: &str) -> Objection {
        let rule = self.rule.clone();
        match self.effect {
            Effect::Deny => Objection::Denied(format!("the rule `{rule}` denies {action}")),
            _ => Objection::Questioned {
                reason: format!("the rule `{rule}` asks before {action}"),
                rule,
            },
        }
    }

    /// This deny or ask rule's objection to something that it might match, for the reason `doubt`.
    fn suspects(&self, doubt: &str) -> Objection {
        let rule = self.rule.clone();
        Objection::Questioned { reason: format!("{doubt}, so the rule `{rule}` may apply"), rule }
    }
}

fn verdict(objections: Vec<Objection>, ceiling: PermissionMode) -> Verdict {
    let (mut reasons, mut rules) = (Vec::new(), Vec::new());
    let mut question = None;
    let mut enough = PermissionMode::ReadOnly;
    for objection in objections {
        match objection {
            Objection::Denied(reason) => return Verdict::Deny { reason },
            Objection::Questioned { reason, rule } => drop(question.get_or_insert((reason, rule))),
            Objection::Unapproved { reason, rule, mode } => {
                push_new(&mut reasons, reason);
                push_new(&mut rules, rule);
                enough = enough.max(mode);
            }
        }
    }
    if let Some((reason, rule)) = question {
        let advice = format!("remove `{rule}` from [permission] in config.toml");
        return Verdict::Ask { reason, rules: Vec::new(), advice };
    }
    let reason = match &reasons[..] {
        [] => return Verdict::Allow,
        [first, second, _, _, ..] => format!("{first}; {second}; and more"),
        few => few.join("; "),
    };
    let rules: Option<Vec<Rule>> = rules.into_iter().collect();
    let rules = rules.filter(|rules| rules.len() <= MAX_SAVED_RULES).unwrap_or_default();
    let mut advice = match enough <= ceiling {
        true => format!("pass --permission-mode {enough}"),
        false => format!("use an agent that is not held to {ceiling} mode"),
    };
    if !rules.is_empty() {
        let list = toml::Value::from(rules.iter().map(Rule::to_string).collect::<Vec<_>>());
        advice.push_str(&format!(", or add allow = {list} to [permission] in config.toml"));
    }
    Verdict::Ask { reason, rules, advice }
}

/// Stops growing once the list is too long to be of use.
fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() <= MAX_SAVED_RULES && !list.contains(&item) {
        list.push(item);
    }
}

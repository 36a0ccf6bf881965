//! Judges a shell command: every program that it runs and every file that it redirects, alone.

use std::iter;

use super::command_pattern::{self, CommandPattern};
use super::files::Use;
use super::shell::{self, Hidden, Need, Part, Run, Word};
use super::{Compiled, Effect, Objection, Pattern, Policy, Verdict, resolved_or_same, verdict};
use crate::config::Rule;
use crate::protocol::PermissionMode;

impl Policy {
    pub(super) fn command(&self, mode: PermissionMode, line: &str) -> Vec<Objection> {
        if mode == PermissionMode::ReadOnly {
            return vec![Objection::Denied("read-only mode denies running commands".to_owned())];
        }
        let unrestricted = self.rules.iter().all(|rule| rule.effect == Effect::Allow);
        if mode == PermissionMode::FullAccess && unrestricted {
            return Vec::new();
        }

        let parts = shell::parts(line, &self.workspace.directory, self.workspace.home.as_deref());
        // A line of nothing but `cd` or redirects is still a command, and every command asks.
        let needs_rule = |part: &Part| matches!(part, Part::Run(run) if run.need == Need::Rule);
        let trivial = !parts.iter().any(needs_rule);
        let mut objections: Vec<_> =
            parts.iter().filter_map(|part| self.part(mode, part, trivial)).collect();
        if !parts.iter().any(|part| matches!(part, Part::Run(_) | Part::Unclear { .. })) {
            objections.extend(unapproved(mode, "the command needs approval".to_owned(), None));
        }
        let whole = self.restrictions(&["bash"]).find(|it| it.test(|it| it.matches_line(line)));
        objections.extend(whole.map(|rule| rule.forbids("this command")));
        objections
    }

    /// From `auto-edit` up, the sandbox stands in for every approval, but for no deny or ask rule.
    pub(super) fn confined(&self, mode: PermissionMode, line: &str) -> Vec<Objection> {
        if mode >= PermissionMode::AutoEdit {
            return self.command(PermissionMode::FullAccess, line);
        }
        let mut objections = self.command(mode, line);
        for objection in &mut objections {
            if let Objection::Unapproved { mode, .. } = objection {
                *mode = PermissionMode::AutoEdit;
            }
        }
        objections
    }

    /// No mode or rule allows it, since those were chosen with the sandbox in mind.
    pub(super) fn unconfined(&self, mode: PermissionMode, line: &str) -> Verdict {
        match verdict(self.command(mode, line), self.ceiling) {
            denial @ Verdict::Deny { .. } => denial,
            _ => Verdict::Ask {
                reason: "it would run outside the sandbox".to_owned(),
                rules: Vec::new(),
                advice: "give the sandbox more room with `writable` or `network`".to_owned(),
            },
        }
    }

    fn part(&self, mode: PermissionMode, part: &Part, trivial: bool) -> Option<Objection> {
        match part {
            Part::Run(run) => self.restricted_run(run).or_else(|| self.run(mode, run, trivial)),
            Part::Read(path) => self.file(mode, Use::Read, "read", path),
            Part::Write(path) => self.file(mode, Use::Write, "write", path),
            Part::Mention { word, directory } => {
                self.restrictions(&["read"]).next()?;
                let paths = word.mentions(directory, self.workspace.home.as_deref());
                let objections = paths.iter().filter_map(|path| self.mentioned(path));
                objections.min_by_key(|objection| !matches!(objection, Objection::Denied(_)))
            }
            Part::Unclear { why, hides } => {
                let tools = match hides {
                    Hidden::Commands => &["bash", "read", "edit", "write"],
                    Hidden::Read => Use::Read.tools(),
                    Hidden::Write => Use::Write.tools(),
                    Hidden::Evaluation => &[],
                };
                let suspicion = self.restrictions(tools).next().map(|rule| rule.suspects(why));
                suspicion.or_else(|| unapproved(mode, why.clone(), None))
            }
        }
    }

    fn restricted_run(&self, run: &Run) -> Option<Objection> {
        let spellings = spellings(&run.words);
        let first = |test: fn(&CommandPattern, &[Word]) -> bool| {
            let mut rules = self.restrictions(&["bash"]);
            rules.find(|rule| spellings.iter().any(|words| rule.test(|it| test(it, words))))
        };
        let shown = show(&run.words);
        let certain =
            first(CommandPattern::matches).map(|it| it.forbids(&format!("running {shown}")));
        certain.or_else(|| {
            let doubt = format!("part of {shown} is known only when it runs");
            first(CommandPattern::may_match).map(|rule| rule.suspects(&doubt))
        })
    }

    fn run(&self, mode: PermissionMode, run: &Run, trivial: bool) -> Option<Objection> {
        let free = match &run.need {
            Need::Rule => false,
            Need::Nothing => !trivial,
            Need::Inside(folders) => {
                let inside = |it| self.workspace.inside(&resolved_or_same(it)).is_some();
                !trivial && folders.iter().all(|folder| inside(folder))
            }
        };
        if free || self.grants(&["bash"]).any(|rule| rule.test(|pattern| allows(pattern, run))) {
            return None;
        }
        let rule = command_pattern::naming(&run.words).map(|pattern| Rule::new("bash", pattern));
        unapproved(mode, format!("no rule allows {}", show(&run.words)), rule)
    }
}

impl Compiled {
    fn test(&self, test: impl Fn(&CommandPattern) -> bool) -> bool {
        match &self.pattern {
            Some(Pattern::Command(pattern)) => test(pattern),
            _ => true,
        }
    }
}

fn unapproved(mode: PermissionMode, reason: String, rule: Option<Rule>) -> Option<Objection> {
    let enough = PermissionMode::FullAccess;
    (mode < enough).then_some(Objection::Unapproved { reason, rule, mode: enough })
}

/// A rule for a whole wrapped command covers a part of it only if it spells that part out:
/// `sudo apt update` allows `apt update` there, and `sudo *` does not.
fn allows(pattern: &CommandPattern, run: &Run) -> bool {
    pattern.matches(&run.words)
        || run.within.as_ref().is_some_and(|(whole, position)| {
            let mut other = whole.to_vec();
            other[*position] = Word::unknown("");
            pattern.matches(whole) && !pattern.matches(&other)
        })
}

/// The command, then the same without the program's folder, then without each run of options
/// before a subcommand: a rule against `git push` is also against `/bin/git -C app push`.
fn spellings(words: &[Word]) -> Vec<Vec<Word>> {
    const MAX_OPTIONS: usize = 16;
    let Some((first, arguments)) = words.split_first() else { return Vec::new() };
    let program = first.program().map_or_else(|| first.clone(), |name| Word::plain(&name));
    let is_option = |index: usize| arguments[index].starts_with('-');
    let options = (0..arguments.len().min(MAX_OPTIONS))
        .take_while(|&index| is_option(index) || index > 0 && is_option(index - 1))
        .count();
    let shortened =
        (0..=options).map(|skip| iter::once(&program).chain(&arguments[skip..]).cloned().collect());
    iter::once(words.to_vec()).chain(shortened).collect()
}

fn show(words: &[Word]) -> String {
    shell::excerpt(&words.iter().map(|word| &*word.source).collect::<Vec<_>>().join(" "))
}

//! Judges reading and writing a file. Only where a path really leads can allow it; a restriction
//! also holds for the name that it was reached by.

use std::path::{Path, PathBuf};

use super::path_pattern::{self, same_name};
use super::{Compiled, Effect, Objection, Pattern, Policy};
use crate::config::{Rule, resolve_links};
use crate::protocol::PermissionMode;

/// Folders whose files get run as code, or decide what may run.
const GUARDED: [&str; 2] = [".git", ".vireo"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
}

impl Use {
    /// The tools whose rules speak of this use. Either way of writing can do what the other does.
    pub fn tools(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["read"],
            Self::Write => &["edit", "write"],
        }
    }
}

/// A path as it was written, and where it leads.
pub struct Place<'a> {
    written: &'a Path,
    real: PathBuf,
}

impl<'a> Place<'a> {
    pub fn new(written: &'a Path) -> std::io::Result<Self> {
        Ok(Self { written, real: resolve_links(written)? })
    }
}

impl Policy {
    /// Whether to show `found`, which a search came across after it was allowed to read `root`.
    pub fn may_list(&self, mode: PermissionMode, root: &Path, found: &Path) -> bool {
        let (Ok(root), Ok(found)) = (Place::new(root), Place::new(found)) else { return false };
        let mode = mode.min(self.ceiling);
        // A bare `grep` or `glob` rule is about that tool, and was applied to the call.
        let hidden = (self.restrictions(&["read", "grep", "glob"]))
            .filter(|it| it.pattern.is_some() && self.restricts(it, &found))
            .any(|it| it.effect == Effect::Deny || !self.restricts(it, &root));
        let came_with_root = found.real.starts_with(&root.real)
            && self.guard(Use::Read, &found.real) == self.guard(Use::Read, &root.real);
        !hidden && (came_with_root || self.unapproved(mode, Use::Read, &["read"], &found).is_none())
    }

    pub(super) fn file(
        &self,
        mode: PermissionMode,
        how: Use,
        tool: &str,
        path: &Path,
    ) -> Option<Objection> {
        let place = match Place::new(path) {
            Ok(place) => place,
            Err(error) => {
                return Some(Objection::Denied(format!(
                    "cannot follow {}: {error}",
                    path.display()
                )));
            }
        };
        let tools = [how.tools(), &[tool]].concat();
        // Whether an edit matches gives away what the file holds.
        let reading = (tool == "edit").then(|| self.restricted(Use::Read, &["read"], &place));
        let read_only = (how == Use::Write && mode == PermissionMode::ReadOnly)
            .then(|| Objection::Denied("read-only mode denies changing files".to_owned()));
        let objections = [self.restricted(how, &tools, &place), reading.flatten(), read_only];
        (objections.into_iter().flatten())
            .min_by_key(|objection| !matches!(objection, Objection::Denied(_)))
            .or_else(|| self.unapproved(mode, how, &tools, &place))
    }

    /// The objection of the first deny or ask rule for `tools` that covers `place`.
    fn restricted(&self, how: Use, tools: &[&str], place: &Place) -> Option<Objection> {
        let rule = self.restrictions(tools).find(|it| self.restricts(it, place))?;
        Some(rule.forbids(&self.action(how, place)))
    }

    /// For a word in a command that may be a path: only a read rule that names paths can object.
    pub(super) fn mentioned(&self, path: &Path) -> Option<Objection> {
        let is_prose = path.file_name()?.as_encoded_bytes().contains(&b' ') && !path.exists();
        let place = Place::new(path).ok().filter(|_| !is_prose)?;
        let mut rules = self.restrictions(&["read"]).filter(|it| it.pattern.is_some());
        Some(rules.find(|it| self.restricts(it, &place))?.forbids(&self.action(Use::Read, &place)))
    }

    fn restricts(&self, rule: &Compiled, place: &Place) -> bool {
        let Some(Pattern::Path(pattern)) = &rule.pattern else { return true };
        let written = path_pattern::without_dots(place.written);
        [&written, &place.real].iter().any(|path| pattern.covers(path, &self.workspace))
    }

    fn unapproved(
        &self,
        mode: PermissionMode,
        how: Use,
        tools: &[&str],
        place: &Place,
    ) -> Option<Objection> {
        let real = &place.real;
        let guard = self.guard(how, real);
        let inside = self.workspace.inside(real).is_some();
        let (enough, remark) = match (how, guard) {
            (Use::Read, _) if self.open.iter().any(|open| real.starts_with(open)) => return None,
            (_, Some(_)) => (PermissionMode::FullAccess, ", in a protected folder,"),
            _ if !inside => (PermissionMode::FullAccess, ", outside the project,"),
            (Use::Read, None) => return None,
            (Use::Write, None) => (PermissionMode::AutoEdit, ""),
        };
        // A broad rule stops at a guarded folder: only one that names it reaches inside.
        let granted = self.grants(tools).any(|it| match &it.pattern {
            Some(Pattern::Path(pattern)) => {
                pattern.covers(real, &self.workspace) && guard.is_none_or(|g| pattern.starts_in(g))
            }
            _ => guard.is_none(),
        });
        (mode < enough && !granted).then(|| Objection::Unapproved {
            reason: format!("{}{remark} needs approval", self.action(how, place)),
            rule: path_pattern::naming(real, &self.workspace)
                .map(|it| Rule::new(how.tools()[0], it)),
            mode: enough,
        })
    }

    /// The folder around `real` that being in the project does not open to this use.
    fn guard<'p>(&self, how: Use, real: &'p Path) -> Option<&'p Path> {
        let workspace = &self.workspace;
        real.ancestors().find(|folder| {
            let named = |name| folder.file_name().is_some_and(|it| same_name(it, name));
            // Someone who starts vireo in its config folder means to read it.
            let is_project = || workspace.roots().any(|root| root.starts_with(folder));
            let protected = workspace.protected.iter().any(|it| same_name(it, folder));
            match how {
                Use::Read => protected && !is_project(),
                Use::Write => protected || GUARDED.into_iter().any(named),
            }
        })
    }

    fn action(&self, how: Use, place: &Place) -> String {
        let short = place.real.strip_prefix(&self.workspace.directory).ok();
        let name = short.filter(|it| !it.as_os_str().is_empty()).unwrap_or(&place.real).display();
        match how {
            Use::Read => format!("reading {name}"),
            Use::Write => format!("changing {name}"),
        }
    }
}

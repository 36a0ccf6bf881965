//! The patterns of `read` and `edit` rules. They read as in `.gitignore`: one with no `/` matches
//! a name at any depth, and one that matches a folder covers all that is in it.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::{Effect, Workspace, resolved_or_same};

const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

pub struct PathPattern {
    /// The folders that its literal start names. None if it matches at any depth.
    bases: Vec<PathBuf>,
    /// Matches the path below a base. `None` matches the base itself.
    rest: Option<GlobMatcher>,
    /// A rule that restricts is read generously, one that allows strictly.
    restricts: bool,
}

impl PathPattern {
    pub fn new(text: &str, effect: Effect, workspace: &Workspace) -> Self {
        let restricts = effect != Effect::Allow;
        let whole = text.trim_end_matches('/');
        let floats = !whole.contains('/') && !matches!(whole, "" | "." | ".." | "~");
        // A folder covers what is in it, so `src/**` says no more than `src`.
        let text = Some(whole.trim_end_matches("/**")).filter(|it| !it.is_empty()).unwrap_or("/");
        if floats || whole.starts_with("**/") {
            let rest = (text != "**").then(|| glob(&format!("**/{text}"), restricts));
            return Self { bases: Vec::new(), rest, restricts };
        }

        let (literal, rest) = split_literal(text);
        let mut bases = match (literal.strip_prefix("~"), &workspace.home) {
            (Ok(below), Some(home)) => vec![home.join(below)],
            _ if restricts => workspace.roots().map(|root| root.join(&literal)).collect(),
            _ => vec![workspace.project_root.join(&literal)],
        };
        // A checkout can make `src` a link to anywhere, so `edit(src/**)` does not follow it.
        let follows = restricts || literal.is_absolute() || literal.starts_with("~");
        let real: Vec<_> =
            bases.iter().filter(|_| follows).map(|it| resolved_or_same(it)).collect();
        bases = bases.iter().map(|base| without_dots(base)).chain(real).collect();
        bases.dedup();
        Self { bases, rest: (!rest.is_empty()).then(|| glob(rest, restricts)), restricts }
    }

    pub fn covers(&self, path: &Path, workspace: &Workspace) -> bool {
        let matches = |below: &Path| {
            let mut places = below.ancestors().filter(|it| !it.as_os_str().is_empty());
            self.rest.as_ref().is_none_or(|glob| places.any(|place| glob.is_match(place)))
        };
        if self.bases.is_empty() {
            // The folders above the project are no part of a name within it.
            return workspace.inside(path).or(self.restricts.then_some(path)).is_some_and(matches);
        }
        self.bases.iter().any(|base| {
            let mut steps = path.components();
            let agrees = |step: Component| match steps.next() {
                Some(other) if self.restricts => same_name(step, other),
                other => other == Some(step),
            };
            base.components().all(agrees) && matches(steps.as_path())
        })
    }

    /// Whether its literal start is `folder` or inside it.
    pub fn starts_in(&self, folder: &Path) -> bool {
        self.bases.iter().any(|base| base.starts_with(folder))
    }
}

/// The pattern that covers just `real`, and what is in it if it is a folder.
pub fn naming(real: &Path, workspace: &Workspace) -> Option<String> {
    let path = real.strip_prefix(&workspace.project_root).unwrap_or(real);
    let text =
        path.to_str().filter(|text| text.trim() == *text && !text.contains(char::is_control))?;
    let is_anchored = text.contains('/') && !text.starts_with('~');
    let mut pattern = String::from(if is_anchored { "" } else { "./" });
    for character in text.chars() {
        if SPECIAL.contains(&character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    Some(pattern)
}

/// The steps before the first with a wildcard, unescaped, and the pattern from there on.
fn split_literal(text: &str) -> (PathBuf, &str) {
    let mut literal = String::new();
    let (mut whole_steps, mut rest) = (0, 0);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => literal.extend(characters.next().map(|escaped| escaped.1)),
            '*' | '?' | '[' | '{' => return (literal[..whole_steps].into(), &text[rest..]),
            '/' => {
                literal.push('/');
                (whole_steps, rest) = (literal.len(), at + 1);
            }
            _ => literal.push(character),
        }
    }
    (literal.into(), "")
}

/// Rules are checked as they are parsed. Should one still not compile, it fails safe.
fn glob(text: &str, restricts: bool) -> GlobMatcher {
    let build = |text| {
        let mut builder = GlobBuilder::new(text);
        builder.literal_separator(true).empty_alternates(true);
        builder.case_insensitive(restricts && FOLDS_CASE).build()
    };
    let glob = build(text).or_else(|_| build(if restricts { "**" } else { "" }));
    glob.expect("the fallbacks are valid").compile_matcher()
}

/// Whether this platform's usual file system takes `.ENV` for `.env`.
const FOLDS_CASE: bool = cfg!(target_os = "macos");

pub fn same_name(a: impl AsRef<OsStr>, b: impl AsRef<OsStr>) -> bool {
    let (a, b) = (a.as_ref(), b.as_ref());
    a == b || FOLDS_CASE && a.eq_ignore_ascii_case(b)
}

/// `path` with each `..` cancelling the step before it, as though there were no links.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in path.components() {
        match step {
            Component::ParentDir => drop(plain.pop()),
            step => plain.push(step),
        }
    }
    plain
}

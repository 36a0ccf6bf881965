//! Which files a scan ignores: those that git would, whether or not the project is a repository.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::state::read_file;
use super::{Project, real};
use crate::lock::held;
use crate::text;

pub(super) const FILE: &str = ".gitignore";

/// The rules in one folder, and through `above` all that apply there.
pub(super) struct Rules<'r> {
    folder: &'r Path,
    source: &'r [u8],
    above: Option<&'r Rules<'r>>,
    matcher: OnceLock<Arc<Gitignore>>,
}

/// The rules of each folder, compiled, with the source that they are from.
#[derive(Default)]
pub(super) struct Matchers(Mutex<HashMap<PathBuf, Compiled>>);

type Compiled = (Vec<u8>, Arc<Gitignore>);

impl<'r> Rules<'r> {
    pub fn new(folder: &'r Path, source: &'r [u8], above: Option<&'r Self>) -> Self {
        Self { folder, source, above, matcher: OnceLock::new() }
    }

    /// For something in this very folder.
    pub fn ignore(&self, matchers: &Matchers, path: &Path, is_folder: bool) -> bool {
        let all = successors(Some(self), |it| it.above).filter(|it| !it.source.is_empty());
        let mut verdicts = all.map(|it| {
            it.matcher.get_or_init(|| matchers.get(it.folder, it.source)).matched(path, is_folder)
        });
        path.file_name().is_some_and(is_repository)
            || matches!(verdicts.find(|it| !it.is_none()), Some(Match::Ignore(_)))
    }
}

impl Matchers {
    fn get(&self, folder: &Path, source: &[u8]) -> Arc<Gitignore> {
        if let Some((_, matcher)) = held(&self.0).get(folder).filter(|it| it.0 == source) {
            return Arc::clone(matcher);
        }
        let mut builder = GitignoreBuilder::new(folder);
        for line in text::decode(source).lines() {
            // As in git, a pattern that makes no sense matches nothing.
            let _ = builder.add_line(None, line);
        }
        let matcher = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
        held(&self.0).insert(folder.to_owned(), (source.to_vec(), Arc::clone(&matcher)));
        matcher
    }
}

impl Project {
    /// Of two rules that match, the later counts.
    pub(super) fn rules_in(&self, folder: &Path) -> Vec<u8> {
        let outer = self.outer_rules.iter().filter(|_| folder == self.root);
        let files = outer.map(|it| real(it)).chain([folder.join(FILE)]);
        let sources = files.filter_map(|it| read_file(&it).ok());
        let texts = sources.map(|it| text::decode(&it));
        texts.collect::<Vec<_>>().join("\n").into_bytes()
    }
}

/// The repository's `info/exclude`. A worktree or a submodule only points at its repository.
pub(super) fn exclude_file(root: &Path) -> PathBuf {
    let follow = |from: &Path, pointer: &str| {
        let target = fs::read_to_string(from.join(pointer)).ok()?;
        Some(from.join(target.trim_start_matches("gitdir:").trim()))
    };
    let own = follow(root, ".git").unwrap_or_else(|| root.join(".git"));
    follow(&own, "commondir").unwrap_or(own).join("info/exclude")
}

/// The insides of a version control system are never looked at.
fn is_repository(name: &OsStr) -> bool {
    [".git", ".hg", ".jj", ".svn"].iter().any(|it| name == *it)
}

//! The files that a search looks at: everything that no ignore file excludes, hidden files too.
//! A link to a file counts as that file; a link to a folder is not entered.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use ignore::{WalkBuilder, WalkState};
use tokio_util::sync::CancellationToken;

use super::file::Target;
use super::{Context, ToolError};

/// Calls a visitor for each file under `root`, or for `root` if it is a file. Each of several
/// threads gets a visitor of its own from `visitor`.
pub fn files<V: FnMut(&Path) + Send>(
    root: &Target,
    context: &Context,
    cancel: &CancellationToken,
    visitor: impl Fn() -> V,
) -> Result<(), ToolError> {
    if !root.path.try_exists().map_err(|error| root.failed("search", &error))? {
        return Err(root.missing(context));
    }
    visit(&root.path, &context.directory, cancel, visitor);
    if cancel.is_cancelled() { Err(ToolError::interrupted()) } else { Ok(()) }
}

/// Global ignore patterns count from `directory`.
pub fn visit<V: FnMut(&Path) + Send>(
    root: &Path,
    directory: &Path,
    cancel: &CancellationToken,
    visitor: impl Fn() -> V,
) {
    // Outside a repository a .gitignore still counts; inside one, none above its root does.
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let walk = WalkBuilder::new(root)
        .hidden(false)
        .require_git(in_repository)
        .current_dir(directory)
        .filter_entry(|entry| {
            ![".git", ".hg", ".jj", ".svn"].iter().any(|n| entry.file_name() == *n)
        })
        .build_parallel();
    walk.run(|| {
        let mut visit = visitor();
        Box::new(move |entry| {
            if cancel.is_cancelled() {
                return WalkState::Quit;
            }
            if let Ok(entry) = entry
                && let Some(kind) = entry.file_type()
                && (kind.is_file() || kind.is_symlink() && entry.path().is_file())
            {
                visit(entry.path());
            }
            WalkState::Continue
        })
    });
}

/// A glob over paths below a search's root.
pub struct Pattern(GlobMatcher);

impl Pattern {
    /// With no `/` in it, it matches a file's name at any depth.
    pub fn new(pattern: &str) -> Result<Self, ToolError> {
        match pattern.contains('/') {
            true => Self::anchored(pattern.trim_start_matches("./")),
            false => Self::anchored(&format!("**/{pattern}")),
        }
    }

    pub fn anchored(pattern: &str) -> Result<Self, ToolError> {
        match GlobBuilder::new(pattern).literal_separator(true).build() {
            Ok(glob) => Ok(Self(glob.compile_matcher())),
            Err(error) => {
                Err(ToolError::new("bad pattern", format!("Invalid glob: {}.", error.kind())))
            }
        }
    }

    pub fn matches(&self, file: &Path, root: &Path) -> bool {
        let below = file.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty());
        self.0.is_match(below.or(file.file_name().map(Path::new)).unwrap_or(file))
    }
}

//! Where vireo keeps things, and where a project begins.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;

#[derive(Debug, Clone)]
pub struct Paths {
    /// What the user writes: `config.toml`, `keymap.toml`, themes.
    pub config: PathBuf,
    /// What must not be lost: the database, keys, trust.
    pub data: PathBuf,
    /// Logs, drafts and history.
    pub state: PathBuf,
    /// What can be fetched or made again.
    pub cache: PathBuf,
}

impl Paths {
    /// The XDG folders, on every platform. Creates none of them.
    pub fn from_env() -> anyhow::Result<Self> {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let xdg = |name, fallback| {
            let base = set(name).filter(|path| path.is_absolute());
            base.or_else(|| env::home_dir().map(|home| home.join(fallback)))
                .map(|base| base.join("vireo"))
                .with_context(|| format!("cannot find a home folder; set HOME or {name}"))
        };
        Ok(Self {
            config: match set("VIREO_CONFIG_DIR") {
                Some(folder) => std::path::absolute(folder)?,
                None => xdg("XDG_CONFIG_HOME", ".config")?,
            },
            data: xdg("XDG_DATA_HOME", ".local/share")?,
            state: xdg("XDG_STATE_HOME", ".local/state")?,
            cache: xdg("XDG_CACHE_HOME", ".cache")?,
        })
    }

    /// All four folders inside `root`.
    pub fn under(root: &Path) -> Self {
        let [config, data, state, cache] =
            ["config", "data", "state", "cache"].map(|f| root.join(f));
        Self { config, data, state, cache }
    }
}

/// The nearest folder at or above `directory` that holds a `.git`, or else `directory`.
pub fn project_root(directory: &Path) -> &Path {
    let home = env::home_dir().map(|home| home.canonicalize().unwrap_or(home));
    root_below(directory, home.as_deref())
}

/// A repository of dotfiles must not make everything in the home folder one project.
pub(super) fn root_below<'d>(directory: &'d Path, home: Option<&Path>) -> &'d Path {
    let is_narrow = |folder: &&Path| {
        folder.parent().is_some() && !home.is_some_and(|it| it.starts_with(folder))
    };
    let mut folders = directory.ancestors().take_while(is_narrow);
    folders.find(|folder| folder.join(".git").exists()).unwrap_or(directory)
}

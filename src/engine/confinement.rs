//! Works out the sandbox for a turn's commands, and says so where there can be none.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use tempfile::TempDir;

use super::run::Run;
use crate::config::{Paths, create_private_folder, project_root};
use crate::protocol::{Level, SessionId, TurnSettings};
use crate::sandbox::Sandbox;
use crate::store::StoreError;

#[derive(Default)]
pub(super) struct Sandboxes {
    /// Made on first use, and removed when the engine ends.
    temporary: RefCell<Option<TempDir>>,
    /// Whether each could be enforced when it was tried.
    tried: RefCell<HashMap<Sandbox, Result<(), String>>>,
    warned: RefCell<HashSet<SessionId>>,
}

pub(super) enum Confinement {
    Off,
    On(Arc<Sandbox>),
    Unavailable(String),
}

impl Confinement {
    pub fn of(run: &Run, settings: &TurnSettings) -> Self {
        if !run.core.setup.config.sandbox.enabled {
            return Self::Off;
        }
        let checked =
            plan(run, settings).map_err(|error| format!("{error:#}")).and_then(|sandbox| {
                let mut tried = run.core.sandboxes.tried.borrow_mut();
                let check = |it: &Sandbox| it.check().map_err(|error| format!("{error:#}"));
                tried.entry(sandbox.clone()).or_insert_with_key(check).clone().map(|()| sandbox)
            });
        checked.map_or_else(Self::Unavailable, |sandbox| Self::On(sandbox.into()))
    }

    pub fn sandbox(&self) -> Option<&Arc<Sandbox>> {
        if let Self::On(sandbox) = self { Some(sandbox) } else { None }
    }

    /// Once for each session.
    pub fn warn(&self, run: &Run) -> Result<(), StoreError> {
        let is_first = || run.core.sandboxes.warned.borrow_mut().insert(run.root().session.clone());
        match self {
            Self::Unavailable(why) if is_first() => run.root().note(
                Level::Warning,
                format!("The sandbox is off, so commands run unconfined and ask as usual: {why}"),
            ),
            _ => Ok(()),
        }
    }
}

fn plan(run: &Run, settings: &TurnSettings) -> anyhow::Result<Sandbox> {
    let (config, project) = (&run.core.setup.config.sandbox, project_root(&run.directory));
    let roots = [&[project.to_owned()], &settings.extra_directories[..]].concat();
    let names = if config.protect_git { &[".git", ".vireo"][..] } else { &[] };
    let mut protected: Vec<_> =
        roots.iter().flat_map(|root| names.iter().map(|name| root.join(name))).collect();
    let Paths { config: user, data, state, cache } = &run.core.setup.paths;
    for folder in [user, data, state, cache] {
        // One that is missing could be made, and filled, by a command.
        let _ = create_private_folder(folder);
        protected.push(folder.clone());
    }
    let listed = config.writable.iter().map(|path| project.join(path));
    let writable = roots.into_iter().chain(listed).collect();
    Ok(Sandbox { writable, protected, temporary: temporary(run)?, network: config.network })
}

fn temporary(run: &Run) -> anyhow::Result<PathBuf> {
    let mut slot = run.core.sandboxes.temporary.borrow_mut();
    let folder = match slot.take() {
        Some(folder) => folder,
        None => TempDir::with_prefix("vireo-").context("cannot make a temporary folder")?,
    };
    Ok(slot.insert(folder).path().to_owned())
}

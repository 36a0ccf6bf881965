//! On whose behalf Lua runs, and how that ends: the signal, the cleanups, then the rollback.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use mlua::{Function, Table};

use super::{Progress, Runtime, Side, Task};
use crate::package::Resolved;
use crate::protocol::Level;

/// The time that all of one owner's cleanups get.
const CLEANUP_TIME: Duration = Duration::from_secs(5);

/// A function runs for the owner that registered it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    User,
    Project,
    /// `:lua`, or the file of `vireo -l`.
    Script,
    /// One activation of a plugin. No number is used twice.
    Plugin(u32),
}

pub(super) struct Lives {
    all: HashMap<Owner, Life>,
    last: u32,
}

#[derive(Default)]
pub(super) struct Life {
    /// The plugin's id.
    pub name: Option<String>,
    pub package: Option<Rc<Resolved>>,
    pub api: Option<Table>,
    pub cleanups: Vec<Function>,
    runs: u64,
}

/// An owner whose cleanups are running.
pub(super) struct Disposal {
    pub owner: Owner,
    pub until: Instant,
    task: Option<Task>,
}

impl Lives {
    /// With the owners that share the global `api`.
    pub fn new(api: Table) -> Self {
        let life = |owner| (owner, Life { api: Some(api.clone()), ..Life::default() });
        Self { all: [Owner::User, Owner::Project, Owner::Script].map(life).into(), last: 0 }
    }

    pub fn begin(&mut self, name: &str, package: Option<Rc<Resolved>>) -> (Owner, u32) {
        self.last += 1;
        let life = Life { name: Some(name.to_owned()), package, ..Life::default() };
        self.all.insert(Owner::Plugin(self.last), life);
        (Owner::Plugin(self.last), self.last)
    }

    pub fn with<T>(&mut self, owner: Owner, work: impl FnOnce(&mut Life) -> T) -> Option<T> {
        self.all.get_mut(&owner).map(work)
    }

    pub fn note_run(&mut self, owner: Owner) {
        self.with(owner, |life| life.runs += 1);
    }
}

impl Runtime {
    /// The id of the plugin that an owner is.
    pub fn name_of(&self, owner: Owner) -> Option<String> {
        self.lives.borrow().all.get(&owner)?.name.clone()
    }

    pub fn package_of(&self, owner: Owner) -> Option<Rc<Resolved>> {
        self.lives.borrow().all.get(&owner)?.package.clone()
    }

    /// Changes whenever some of an owner's code has run, and so may have changed its variables.
    pub fn runs_of(&self, owner: Owner) -> u64 {
        self.lives.borrow().all.get(&owner).map_or(0, |life| life.runs)
    }

    /// Runs code that changes nothing of its owner's, as far as [`Self::runs_of`] tells.
    pub fn uncounted<T>(&self, owner: Owner, work: impl FnOnce() -> T) -> T {
        let (runs, result) = (self.runs_of(owner), work());
        self.lives.borrow_mut().with(owner, |life| life.runs = runs);
        result
    }

    /// Puts the plugin's name to an error of its code.
    pub fn blame(&self, owner: Owner, error: &anyhow::Error) -> anyhow::Error {
        match self.name_of(owner) {
            Some(name) => anyhow!("plugin {name}: {error:#}"),
            None => anyhow!("{error:#}"),
        }
    }

    /// Tells the user of an error that no caller is there to take.
    pub fn complain(&self, side: &mut dyn Side, owner: Owner, error: &anyhow::Error) {
        side.notify(Level::Error, self.blame(owner, error).to_string());
    }

    /// Removes what an owner has registered, and ends its tasks and processes.
    pub fn roll_back(&self, side: &mut dyn Side, owner: Owner) {
        self.tasks.cancel(|it, _| it == owner);
        self.processes.end(owner);
        side.roll_back(owner);
        let mut lives = self.lives.borrow_mut();
        match owner {
            Owner::Plugin(_) => drop(lives.all.remove(&owner)),
            _ => drop(lives.with(owner, |life| life.cleanups.clear())),
        }
    }

    /// How many things the runtime itself holds for its owners.
    pub fn holdings(&self) -> usize {
        let lives = self.lives.borrow();
        let cleanups: usize = lives.all.values().map(|life| life.cleanups.len()).sum();
        lives.all.len() + cleanups + self.tasks.count() + self.processes.count()
    }

    pub(super) fn is_alive(&self, owner: Owner) -> bool {
        self.lives.borrow().all.contains_key(&owner)
    }

    /// Aborts an owner's signal. [`Self::dispose`] does the rest.
    pub(super) fn begin_disposal(&self, owner: Owner) -> Disposal {
        let api = self.lives.borrow_mut().with(owner, |life| life.api.clone()).flatten();
        let field = |table: Table, name| table.raw_get::<Table>(name).ok();
        if let Some(signal) = api.and_then(|api| field(field(api, "lifecycle")?, "signal")) {
            // It fails only for want of memory, which the cleanups will then report.
            let _ = signal.raw_set("aborted", true);
        }
        Disposal { owner, until: Instant::now() + CLEANUP_TIME, task: None }
    }

    /// Runs the cleanups, last first, until one waits. Says whether the owner is gone.
    pub(super) fn dispose(&self, side: &mut dyn Side, disposal: &mut Disposal) -> bool {
        let owner = disposal.owner;
        loop {
            let ended = disposal.task.as_ref().map_or(Some(Ok(Default::default())), Task::outcome);
            if let Some(Err(error)) = &ended {
                self.complain(side, owner, error);
            }
            let is_left = self.lives.borrow_mut().with(owner, |life| !life.cleanups.is_empty());
            if ended.is_some() && is_left != Some(true) {
                break;
            }
            if disposal.until <= Instant::now() {
                let late = anyhow!("its cleanups took over {} seconds", CLEANUP_TIME.as_secs());
                self.complain(side, owner, &late);
                break;
            }
            let next = || self.lives.borrow_mut().with(owner, |life| life.cleanups.pop())?;
            let Some(cleanup) = ended.and_then(|_| next()) else { return false };
            disposal.task = match self.spawn(side, owner, &cleanup, ()) {
                Progress::Waiting(task) => Some(task),
                Progress::Done(Ok(_)) => None,
                Progress::Done(Err(error)) => {
                    self.complain(side, owner, &error);
                    None
                }
            };
        }
        self.roll_back(side, owner);
        true
    }
}

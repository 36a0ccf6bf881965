//! The interface's memory, in `state.db`. It is opened on another thread, while vireo starts.

use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, test_kill_process};

use crate::ahead::ahead;
use crate::store::{State, StoreError};
use crate::ui;

pub struct Memory {
    state: LazyCell<Option<State>, Box<dyn FnOnce() -> Option<State>>>,
    /// Drafts that the disk would not take, by owner.
    unsaved: RefCell<HashMap<String, String>>,
}

impl Memory {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        let state = ahead(move || State::open(&folder).inspect_err(log).ok())?;
        Ok(Self { state: LazyCell::new(Box::new(state)), unsaved: RefCell::default() })
    }

    fn with<T: Default>(&self, work: impl FnOnce(&State) -> Result<T, StoreError>) -> T {
        self.state.as_ref().and_then(|state| work(state).inspect_err(log).ok()).unwrap_or_default()
    }
}

/// A failure otherwise reads as nothing remembered: no draft is worth refusing to work over.
fn log(error: &StoreError) {
    tracing::warn!(%error, "drafts and history are not kept");
}

impl ui::Memory for Memory {
    fn draft(&self, owner: &str) -> String {
        let unsaved = self.unsaved.borrow().get(owner).cloned();
        unsaved.unwrap_or_else(|| self.with(|state| state.draft(owner)))
    }

    fn set_draft(&self, owner: &str, text: &str) {
        self.unsaved.borrow_mut().insert(owner.to_owned(), text.to_owned());
        self.flush();
    }

    fn flush(&self) -> bool {
        let mut unsaved = self.unsaved.borrow_mut();
        unsaved.retain(|owner, text| !self.with(|it| it.set_draft(owner, text).map(|()| true)));
        unsaved.values().all(String::is_empty)
    }

    fn history(&self) -> Vec<String> {
        self.with(State::history)
    }

    fn add_history(&self, owner: &str, text: &str) {
        self.with(|state| state.add_history(owner, text));
    }

    fn own_draft(&self, path: &Path) -> String {
        let prefix = format!("{}#", path.display());
        let own = format!("{prefix}{}", std::process::id());
        for owner in self.with(State::draft_owners) {
            let process =
                owner.strip_prefix(&prefix).and_then(|pid| Pid::from_raw(pid.parse().ok()?));
            if process.is_some_and(|process| test_kill_process(process).is_err()) {
                self.hand_over(&owner, &own);
            }
        }
        own
    }

    fn hand_over(&self, from: &str, to: &str) {
        let mut unsaved = self.unsaved.borrow_mut();
        if let Some(text) = unsaved.remove(from) {
            unsaved.insert(to.to_owned(), text);
        }
        self.with(|state| state.hand_over(from, to));
    }

    fn forget(&self, owner: &str) {
        self.unsaved.borrow_mut().remove(owner);
        self.with(|state| state.forget(owner));
    }

    fn get(&self, key: &str) -> Option<String> {
        self.with(|state| state.get(key))
    }

    fn set(&self, key: &str, value: &str) {
        self.with(|state| state.set(key, value));
    }
}

//! What is remembered of plugins between runs, in the interface's state database: which of them
//! the user has switched, when each was loaded, and their `kv`.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Half;
use crate::config::{Config, Paths};
use crate::package::Resolved;
use crate::protocol::Timestamp;
use crate::store::State;

const SWITCHES: &str = "plugins.enabled";
/// Loads are stored once vireo has started, and has a core to spare.
const SAVE_AFTER: Duration = Duration::from_millis(50);

pub struct Ledger {
    folder: PathBuf,
    state: OnceCell<State>,
    switches: RefCell<Option<BTreeMap<String, bool>>>,
    loads: RefCell<Option<BTreeMap<String, Meta>>>,
    /// The ids in `loads` that the database has yet to hear of.
    unsaved: RefCell<Vec<String>>,
    pub(super) save_by: Cell<Option<Instant>>,
    saving: Cell<Option<JoinHandle<()>>>,
}

/// A `vireo.Meta`. It is also the stored form.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Meta {
    pub state: Novelty,
    pub id: String,
    pub source: String,
    pub spec: String,
    target: String,
    requested: Option<String>,
    version: Option<String>,
    modified: Option<i64>,
    first_time: i64,
    last_time: i64,
    time_changed: i64,
    load_count: u64,
    fingerprint: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Novelty {
    First,
    Updated,
    #[default]
    Same,
}

impl Meta {
    /// Nothing is stored of a built-in plugin, which changes only with vireo.
    pub fn of_built_in(id: &str, file: &str) -> Self {
        let (now, version) = (Timestamp::now().0, env!("CARGO_PKG_VERSION"));
        Self {
            id: id.to_owned(),
            source: "builtin".to_owned(),
            spec: id.to_owned(),
            target: file.to_owned(),
            version: Some(version.to_owned()),
            fingerprint: version.to_owned(),
            first_time: now,
            last_time: now,
            time_changed: now,
            load_count: 1,
            ..Self::default()
        }
    }
}

impl Ledger {
    pub fn new(paths: &Paths) -> Self {
        Self::in_folder(paths.state.clone())
    }

    fn in_folder(folder: PathBuf) -> Self {
        let (state, switches, loads, unsaved, save_by, saving) = Default::default();
        Self { folder, state, switches, loads, unsaved, save_by, saving }
    }

    /// Reading creates no database.
    pub fn get(&self, key: &str) -> anyhow::Result<Option<String>> {
        if self.state.get().is_none() && !State::exists(&self.folder) {
            return Ok(None);
        }
        Ok(self.state()?.get(key)?)
    }

    pub fn state(&self) -> anyhow::Result<&State> {
        if let Some(state) = self.state.get() {
            return Ok(state);
        }
        let state = State::open(&self.folder)?;
        Ok(self.state.get_or_init(|| state))
    }

    /// What the user last said of a plugin while vireo ran, or else what the config says.
    pub(super) fn is_enabled(&self, id: &str, config: &Config) -> bool {
        let mut switches = self.switches.borrow_mut();
        let switched = switches.get_or_insert_with(|| self.read(SWITCHES)).get(id);
        *switched.or(config.plugins.enabled.get(id)).unwrap_or(&true)
    }

    /// Runs none of its code, so it goes by the id that the plugin last had, or else by its name.
    pub fn would_start(&self, package: &Resolved, config: &Config) -> bool {
        let loads = [Half::Tui, Half::Server].map(|half| self.read::<Meta>(&loads_key(half)));
        let own = loads.iter().flat_map(BTreeMap::values).filter(|it| it.spec == package.spec.text);
        let id = own.max_by_key(|it| it.last_time).map(|it| &it.id).or(package.name.as_ref());
        id.is_none_or(|id| self.is_enabled(id, config))
    }

    pub(super) fn switch(&self, id: &str, on: bool) {
        let mut switches = self.read(SWITCHES);
        switches.insert(id.to_owned(), on);
        self.write(SWITCHES, &switches);
        self.switches.replace(Some(switches));
    }

    /// The id that this very code had when it was last loaded.
    pub(super) fn id_of(&self, half: Half, package: &Resolved) -> Option<String> {
        let is_it = |it: &&Meta| {
            it.fingerprint == package.fingerprint && *it.target == *package.target.to_string_lossy()
        };
        self.loads(half)
            .values()
            .filter(is_it)
            .max_by_key(|it| it.last_time)
            .map(|it| it.id.clone())
    }

    /// Notes a load, for [`Self::save`] to store.
    pub(super) fn load(&self, half: Half, id: &str, package: &Resolved) -> Meta {
        let mut loads = self.loads(half);
        let (now, last) = (Timestamp::now().0, loads.get(id));
        let target = package.target.to_string_lossy().into_owned();
        let (state, time_changed) = match last {
            None => (Novelty::First, now),
            Some(last) if (&last.fingerprint, &last.target) == (&package.fingerprint, &target) => {
                (Novelty::Same, last.time_changed)
            }
            Some(_) => (Novelty::Updated, now),
        };
        let meta = Meta {
            state,
            id: id.to_owned(),
            source: package.source.as_str().to_owned(),
            spec: package.spec.text.clone(),
            target,
            requested: package.requested().map(str::to_owned),
            version: package.version.clone(),
            modified: package.modified,
            first_time: last.map_or(now, |it| it.first_time),
            last_time: now,
            time_changed,
            load_count: last.map_or(0, |it| it.load_count).saturating_add(1),
            fingerprint: package.fingerprint.clone(),
        };
        loads.insert(id.to_owned(), meta.clone());
        self.unsaved.borrow_mut().push(id.to_owned());
        self.save_by.set(Some(Instant::now() + SAVE_AFTER));
        meta
    }

    /// Stores the loads in one write, on top of what other instances have stored meanwhile. It
    /// takes a thread, since a first write syncs the disk and no key must wait for that.
    pub(super) fn save(&self, half: Half) {
        self.save_by.take();
        let (unsaved, loads) = (self.unsaved.take(), self.loads.borrow());
        let Some(loads) = loads.as_ref().filter(|_| !unsaved.is_empty()) else { return };
        let fresh: Vec<_> = unsaved
            .into_iter()
            .filter_map(|id| Some((id.clone(), loads.get(&id)?.clone())))
            .collect();
        self.finish_saving();
        let own = Self::in_folder(self.folder.clone());
        let saving = thread::Builder::new().name("ledger".into()).spawn(move || {
            let mut stored: BTreeMap<String, Meta> = own.read(&loads_key(half));
            stored.extend(fresh);
            own.write(&loads_key(half), &stored);
        });
        self.saving.set(saving.map_err(anyhow::Error::from).inspect_err(forgotten).ok());
    }

    pub(super) fn finish_saving(&self) {
        self.saving.take().into_iter().for_each(|saving| drop(saving.join()));
    }

    /// Reads now what listing a package will need.
    pub fn read_ahead(&self, half: Half) {
        self.loads(half);
    }

    fn loads(&self, half: Half) -> RefMut<'_, BTreeMap<String, Meta>> {
        let read = || self.read(&loads_key(half));
        RefMut::map(self.loads.borrow_mut(), |loads| loads.get_or_insert_with(read))
    }

    /// A database that cannot be used remembers nothing, and plugins load all the same.
    fn read<T: DeserializeOwned>(&self, key: &str) -> BTreeMap<String, T> {
        let text = self.get(key).inspect_err(forgotten).ok().flatten();
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn write<T: Serialize>(&self, key: &str, value: &BTreeMap<String, T>) {
        let write = || anyhow::Ok(self.state()?.set(key, &serde_json::to_string(value)?)?);
        let _ = write().inspect_err(forgotten);
    }
}

/// Each half is new once, whichever runs first.
fn loads_key(half: Half) -> String {
    format!("plugins.{}", half.name())
}

fn forgotten(error: &anyhow::Error) {
    tracing::warn!(%error, "the state of plugins is not kept");
}

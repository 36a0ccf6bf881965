//! Starts and stops plugins.
//!
//! A request only says what is wanted of a plugin. [`Runtime::advance`] then moves each on as far
//! as it can go without waiting, so a slow start or cleanup never holds up a key.

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::Value as Json;

use super::ledger::{Meta, Novelty};
use super::life::Disposal;
use super::module::{BuiltIn, Code, Module};
use super::scout::{Findings, Found};
use super::{Owner, Progress, Promise, Runtime, Side, Task, diagnostic, json};
use crate::package::{self, Resolved, Spec};
use crate::text::did_you_mean;

/// How long a start that waits holds up the plugins after it.
const PATIENCE: Duration = Duration::from_secs(5);

/// Which VM a module is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Tui,
    Server,
}

pub(super) struct Loader {
    pub half: Half,
    plugins: RefCell<Vec<Plugin>>,
    /// The cleanups of the user's own files, once vireo is ending.
    farewells: RefCell<Vec<Disposal>>,
    /// Something has been asked since the last advance.
    is_due: Cell<bool>,
    revision: Cell<u64>,
}

struct Plugin {
    /// Until its module has been seen, the best guess.
    id: String,
    is_identified: bool,
    code: Code,
    /// Its file, if that was compiled ahead of its first start.
    bytecode: Option<Vec<u8>>,
    goal: Goal,
    state: State,
    /// It is to stop, whatever its goal, and then go for that anew.
    is_stale: bool,
    error: Option<String>,
    took: Duration,
    has_this_half: bool,
    has_other_half: bool,
    /// Those who wait for it to come to rest.
    waiters: Vec<Promise>,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Off,
    /// After those listed before it, or on its lazy triggers.
    InTurn,
    AtOnce,
}

enum State {
    Off,
    /// The owner holds its lazy triggers.
    Dormant(Owner),
    /// Its code is on the stack.
    Busy,
    Starting(Owner, Task, Instant),
    Active(Owner),
    Stopping(Disposal),
}

/// A `vireo.Plugin`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Listed {
    pub id: String,
    pub source: &'static str,
    pub spec: String,
    pub version: Option<String>,
    pub enabled: bool,
    pub active: bool,
    pub lazy: bool,
    pub error: Option<String>,
    pub load_ms: f64,
    #[serde(skip)]
    pub has_this_half: bool,
    #[serde(skip)]
    pub has_other_half: bool,
}

impl Listed {
    /// In a word or two.
    pub fn state(&self) -> String {
        match &self.error {
            Some(error) => format!("broken: {}", error.lines().next().unwrap_or_default()),
            None if self.active => "running".to_owned(),
            None if self.lazy => "not needed yet".to_owned(),
            None if self.enabled => "starting".to_owned(),
            None => "disabled".to_owned(),
        }
    }
}

impl Half {
    pub fn name(self) -> &'static str {
        if self == Self::Tui { "tui" } else { "server" }
    }

    pub fn other(self) -> Self {
        if self == Self::Tui { Self::Server } else { Self::Tui }
    }
}

impl Plugin {
    fn new(id: String, code: Code, is_enabled: bool) -> Self {
        Self {
            id,
            is_identified: code.package().is_none(),
            code,
            bytecode: None,
            goal: if is_enabled { Goal::InTurn } else { Goal::Off },
            state: State::Off,
            is_stale: false,
            error: None,
            took: Duration::ZERO,
            has_this_half: true,
            has_other_half: false,
            waiters: Vec::new(),
        }
    }

    fn is_at_rest(&self) -> bool {
        let has_arrived = match self.state {
            State::Off => self.goal == Goal::Off,
            State::Dormant(_) => self.goal == Goal::InTurn,
            State::Active(_) => self.goal != Goal::Off,
            State::Busy | State::Starting(..) | State::Stopping(_) => false,
        };
        has_arrived && !self.is_stale
    }

    /// Whether those listed after it wait for it.
    fn holds_up(&self) -> bool {
        match self.state {
            State::Starting(_, _, since) => since.elapsed() < PATIENCE,
            State::Busy => true,
            _ => false,
        }
    }

    fn needs(&self) -> &[String] {
        self.code.package().map_or(&[], |package| &package.needs)
    }
}

impl Loader {
    pub fn new(half: Half) -> Self {
        let (plugins, farewells, is_due, revision) = Default::default();
        Self { half, plugins, farewells, is_due, revision }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let (plugins, farewells) = (self.plugins.borrow(), self.farewells.borrow());
        let limits = plugins.iter().filter_map(|plugin| match &plugin.state {
            State::Starting(_, _, since) if plugin.holds_up() => Some(*since + PATIENCE),
            State::Stopping(disposal) => Some(disposal.until),
            _ => None,
        });
        let now = self.is_due.get().then(Instant::now);
        limits.chain(farewells.iter().map(|it| it.until)).chain(now).min()
    }

    /// Stops a plugin that has used up what all of them share.
    pub fn evict(&self, owner: Owner, why: &str) {
        if let Some(at) = self.find(|it| matches!(it.state, State::Active(own) if own == owner)) {
            self.change(at, |it| (it.goal, it.error) = (Goal::Off, Some(why.into())));
        }
    }

    fn find(&self, is_it: impl Fn(&Plugin) -> bool) -> Option<usize> {
        self.plugins.borrow().iter().position(is_it)
    }

    /// Of two with one id, the one that has it rightly.
    fn named(&self, id: &str) -> anyhow::Result<usize> {
        let found = self.find(|it| it.id == id && it.is_identified);
        found.or_else(|| self.find(|it| it.id == id)).ok_or_else(|| {
            let plugins = self.plugins.borrow();
            anyhow!(
                "there is no plugin `{id}`{}",
                did_you_mean(id, plugins.iter().map(|it| &it.id))
            )
        })
    }

    fn get<T>(&self, at: usize, read: impl FnOnce(&Plugin) -> T) -> T {
        read(&self.plugins.borrow()[at])
    }

    fn change<T>(&self, at: usize, change: impl FnOnce(&mut Plugin) -> T) -> T {
        self.is_due.set(true);
        self.revision.set(self.revision.get() + 1);
        change(&mut self.plugins.borrow_mut()[at])
    }

    /// Says whether all that a plugin needs is running, and hurries what is not.
    fn gather_needs(&self, at: usize) -> anyhow::Result<bool> {
        let needs_of = |at| self.get(at, |it| it.needs().to_vec());
        let (mut reached, mut unseen) = (Vec::new(), needs_of(at));
        while let Some(id) = unseen.pop() {
            let need = self.named(&id).ok().filter(|need| !reached.contains(need));
            ensure!(need != Some(at), "it needs itself, through `needs`");
            unseen.extend(need.into_iter().flat_map(needs_of));
            reached.extend(need);
        }
        let mut are_met = true;
        for id in needs_of(at) {
            let unseen =
                |it: &Plugin| !it.is_identified && it.goal != Goal::Off && it.needs().is_empty();
            // The id of a file is known only once it has run.
            let need = self.named(&id).ok().or_else(|| self.find(unseen));
            let need = need.with_context(|| format!("it needs `{id}`, which is not listed"))?;
            let is_running = |it: &Plugin| matches!(it.state, State::Active(_)) && it.is_at_rest();
            match self.get(need, |it| (it.goal, is_running(it))) {
                (_, true) => continue,
                (Goal::Off, _) => bail!("it needs `{id}`, which is not running"),
                (Goal::InTurn, _) => self.change(need, |it| it.goal = Goal::AtOnce),
                (Goal::AtOnce, _) => {}
            }
            are_met = false;
        }
        Ok(are_met)
    }
}

impl Runtime {
    /// The next poll starts them.
    pub fn list_built_in(&self, plugins: &'static [BuiltIn]) {
        for built_in in plugins {
            self.enlist(built_in.id.to_owned(), Code::BuiltIn(built_in));
        }
    }

    /// Lists those of the config, and reports what is wrong with them. The next poll starts them.
    pub fn list_found(&self, side: &mut dyn Side, findings: Findings) {
        for found in findings {
            match found {
                Ok(Found { package, bytecode }) => {
                    package.warnings.iter().for_each(|it| side.report(it.clone()));
                    self.loader.change(self.enlist_package(package), |it| {
                        it.bytecode = bytecode.filter(|_| it.goal != Goal::Off);
                    });
                }
                Err(problem) => side.report(problem),
            }
        }
    }

    /// Lists one more for this run, unless it is listed. `promise` hears how it went.
    pub fn add_plugin(&self, spec: Spec, promise: Option<Promise>) {
        match self.resolve(spec) {
            Ok(package) => {
                let is_lazy = !package.spec.lazy.is_empty();
                self.loader.change(self.enlist_package(package), |it| {
                    // Whoever adds it may itself be starting, and so be holding up the turn.
                    if it.goal == Goal::InTurn && !is_lazy {
                        it.goal = Goal::AtOnce;
                    }
                    it.waiters.extend(promise);
                });
            }
            Err(error) => promise.into_iter().for_each(|it| it.settle(Err(anyhow!("{error:#}")))),
        }
    }

    /// Why it could not even be listed.
    pub fn fault_in(&self, spec: Spec) -> Option<anyhow::Error> {
        self.resolve(spec).err()
    }

    /// Starts or stops a plugin, now and in later runs.
    pub fn switch_plugin(&self, id: &str, on: bool) -> anyhow::Result<()> {
        let at = self.loader.named(id)?;
        let needs_it = |it: &Plugin| it.goal != Goal::Off && it.needs().iter().any(|it| it == id);
        if let Some(other) = self.loader.find(needs_it).filter(|_| !on) {
            bail!("`{}` needs `{id}`", self.loader.get(other, |it| it.id.clone()));
        }
        self.ledger.switch(id, on);
        let goal = if on { Goal::AtOnce } else { Goal::Off };
        self.loader.change(at, |it| (it.goal, it.bytecode) = (goal, None));
        Ok(())
    }

    /// Stops a plugin, and starts it again from its files as they are now, unless it is disabled.
    pub fn reload_plugin(&self, id: &str) -> anyhow::Result<()> {
        let at = self.loader.named(id)?;
        let code = match self.loader.get(at, |it| it.code.clone()) {
            Code::Package(package) => Code::Package(self.resolve(package.spec.clone())?.into()),
            built_in => built_in,
        };
        let goal = if self.is_enabled(id) { Goal::AtOnce } else { Goal::Off };
        self.loader.change(at, |it| {
            (it.code, it.bytecode, it.goal, it.is_stale) = (code, None, goal, true);
        });
        Ok(())
    }

    /// Keeps `promise` once a plugin has come to rest: with true, or with nil and why it failed.
    pub fn await_plugin(&self, id: &str, promise: Promise) {
        if let Ok(at) = self.loader.named(id) {
            self.loader.change(at, |it| it.waiters.push(promise));
        }
    }

    /// If `owner` holds the triggers of a lazy plugin, starts that and says so.
    pub fn rouse(&self, side: &mut dyn Side, owner: Owner) -> bool {
        let found = self.loader.find(|it| matches!(it.state, State::Dormant(own) if own == owner));
        if let Some(at) = found {
            self.loader.change(at, |it| it.goal = Goal::AtOnce);
            self.advance(side);
        }
        found.is_some()
    }

    /// Begins to unload everything, for good. Poll until [`Self::is_loading`] is false.
    pub fn unload_all(&self) {
        self.ledger.save(self.loader.half);
        self.ledger.finish_saving();
        self.watch.lift();
        let count = self.loader.plugins.borrow().len();
        (0..count).for_each(|at| self.loader.change(at, |it| it.goal = Goal::Off));
        let owners = [Owner::Script, Owner::Project, Owner::User];
        self.loader.farewells.replace(owners.map(|owner| self.begin_disposal(owner)).into());
        self.loader.is_due.set(true);
    }

    /// Whether some plugin is starting or stopping that is still worth waiting for.
    pub fn is_loading(&self) -> bool {
        self.loader.deadline().is_some()
    }

    pub fn plugins(&self) -> Vec<Listed> {
        let row = |it: &Plugin| {
            let package = it.code.package();
            Listed {
                id: it.id.clone(),
                source: package.map_or("builtin", |package| package.source.as_str()),
                spec: package.map_or_else(|| it.id.clone(), |package| package.spec.text.clone()),
                version: package.and_then(|package| package.version.clone()),
                enabled: self.is_enabled(&it.id),
                active: matches!(it.state, State::Active(_)),
                lazy: matches!(it.state, State::Dormant(_)),
                error: it.error.clone(),
                load_ms: it.took.as_secs_f64() * 1000.0,
                has_this_half: it.has_this_half,
                has_other_half: it.has_other_half,
            }
        };
        self.loader.plugins.borrow().iter().map(row).collect()
    }

    /// Changes whenever [`Self::plugins`] may have.
    pub fn plugins_revision(&self) -> u64 {
        self.loader.revision.get()
    }

    pub(super) fn advance(&self, side: &mut dyn Side) {
        let loader = &self.loader;
        loop {
            loader.is_due.set(false);
            let count = loader.plugins.borrow().len();
            // Those that stop go first, and the last loaded first among them.
            (0..count).rev().for_each(|at| self.wind_down(side, at));
            (0..count).for_each(|at| self.wind_up(side, at));
            if !loader.is_due.get() {
                break;
            }
        }
        let mut farewells = loader.farewells.take();
        farewells.retain_mut(|disposal| !self.dispose(side, disposal));
        loader.farewells.borrow_mut().append(&mut farewells);
        if self.ledger.save_by.get().is_some_and(|by| by <= Instant::now()) {
            self.ledger.save(loader.half);
        }
        for plugin in loader.plugins.borrow_mut().iter_mut().filter(|it| it.is_at_rest()) {
            let outcome =
                || plugin.error.clone().map_or(Ok(Json::Bool(true)), |it| Err(anyhow!(it)));
            mem::take(&mut plugin.waiters).into_iter().for_each(|it| it.settle(outcome()));
        }
    }

    fn wind_down(&self, side: &mut dyn Side, at: usize) {
        let loader = &self.loader;
        let take = || mem::replace(&mut loader.plugins.borrow_mut()[at].state, State::Busy);
        let (goal, is_stale) = loader.get(at, |it| (it.goal, it.is_stale));
        let must_stop = goal == Goal::Off || is_stale;
        let mut disposal = match take() {
            State::Dormant(owner) if is_stale || goal != Goal::InTurn => self.begin_disposal(owner),
            State::Active(owner) | State::Starting(owner, ..) if must_stop => {
                self.begin_disposal(owner)
            }
            State::Stopping(disposal) => disposal,
            State::Off if is_stale => {
                return loader.change(at, |it| (it.state, it.is_stale) = (State::Off, false));
            }
            other => return loader.plugins.borrow_mut()[at].state = other,
        };
        match self.dispose(side, &mut disposal) {
            true => loader.change(at, |it| (it.state, it.is_stale) = (State::Off, false)),
            false => loader.plugins.borrow_mut()[at].state = State::Stopping(disposal),
        }
    }

    fn wind_up(&self, side: &mut dyn Side, at: usize) {
        let loader = &self.loader;
        let is_held_up = || loader.plugins.borrow()[..at].iter().any(Plugin::holds_up);
        let (is_off, goal, started) = loader.get(at, |it| match &it.state {
            State::Starting(owner, task, _) => (false, it.goal, Some(*owner).zip(task.outcome())),
            state => (matches!(state, State::Off), it.goal, None),
        });
        if let Some((owner, outcome)) = started {
            return self.conclude(side, at, owner, outcome.map(|_| State::Active(owner)));
        }
        if !is_off || goal == Goal::Off || goal == Goal::InTurn && is_held_up() {
            return;
        }
        let (id, code) = loader.get(at, |it| (it.id.clone(), it.code.clone()));
        let lazy = code.package().map(|it| &it.spec.lazy).filter(|it| !it.is_empty());
        let lazy = lazy.filter(|_| goal == Goal::InTurn && loader.half == Half::Tui);
        let are_met = if lazy.is_some() { Ok(true) } else { loader.gather_needs(at) };
        if matches!(are_met, Ok(false)) {
            return;
        }
        loader.change(at, |it| (it.state, it.error) = (State::Busy, None));
        let (life, began) =
            (self.lives.borrow_mut().begin(&id, code.package().cloned()), Instant::now());
        let state = are_met.and_then(|_| match lazy {
            Some(lazy) => side.put_off(life.0, lazy).map(|()| State::Dormant(life.0)),
            None => self.start(side, at, life, &code),
        });
        loader.change(at, |it| it.took = began.elapsed());
        self.conclude(side, at, life.0, state);
    }

    fn start(
        &self,
        side: &mut dyn Side,
        at: usize,
        (owner, number): (Owner, u32),
        code: &Code,
    ) -> anyhow::Result<State> {
        let (loader, half) = (&self.loader, self.loader.half);
        let bytecode = loader.change(at, |it| it.bytecode.take());
        let Module { id, start, has_other_half } =
            self.evaluate(side, (owner, number), code, bytecode.as_deref())?;
        let id = id.or_else(|| code.package()?.name.clone());
        let id = id.context("a plugin that has no manifest needs an `id`")?;
        let is_rival = |(other, it): (usize, &Plugin)| {
            other != at && it.id == id && (it.is_identified || other < at && it.error.is_none())
        };
        if loader.plugins.borrow().iter().enumerate().any(is_rival) {
            loader.change(at, |it| (it.id, it.is_identified) = (guess_id(code), false));
            bail!("another plugin has the id `{id}` already");
        }
        self.lives.borrow_mut().with(owner, |life| life.name = Some(id.clone()));
        loader.change(at, |it| {
            (it.id, it.is_identified) = (id.clone(), true);
            (it.has_this_half, it.has_other_half) = (start.is_some(), has_other_half);
        });
        if !self.is_enabled(&id) {
            loader.change(at, |it| it.goal = Goal::Off);
            return Ok(State::Stopping(self.begin_disposal(owner)));
        }
        let meta = match code {
            Code::BuiltIn(built_in) => Meta::of_built_in(&id, built_in.file),
            Code::Package(package) => self.ledger.load(half, &id, package),
        };
        if let Some(package) = code.package().filter(|_| meta.state != Novelty::Same) {
            side.welcome(package);
        }
        let Some(start) = start else { return Ok(State::Active(owner)) };
        let options = code.entry(half).map(|entry| entry.options.clone()).unwrap_or_default();
        let api = self.lives.borrow_mut().with(owner, |life| life.api.clone()).flatten();
        let takes = start.info();
        let meta = serde_json::to_value((takes.is_vararg || takes.num_params > 2).then_some(meta))?;
        let options = Json::Object(options);
        let args = (api, json::to_lua(&self.lua, &options)?, json::to_lua(&self.lua, &meta)?);
        match self.spawn(side, owner, &start, args) {
            Progress::Done(outcome) => outcome.map(|_| State::Active(owner)),
            Progress::Waiting(task) => Ok(State::Starting(owner, task, Instant::now())),
        }
    }

    /// A start that failed is unloaded like any other, so its cleanups run too.
    fn conclude(&self, side: &mut dyn Side, at: usize, owner: Owner, state: anyhow::Result<State>) {
        let state = state.unwrap_or_else(|error| {
            let file = self.loader.get(at, |it| it.code.file(self.loader.half));
            let problem = diagnostic(&file, &format!("{error:#}"));
            // The server runs an interface's file only for its id, and has not the API that it may use.
            let is_foreign = self.loader.half == Half::Server
                && self
                    .loader
                    .get(at, |it| it.code.package().is_some_and(|it| !it.may_have_server_half()));
            self.loader.change(at, |it| {
                (it.goal, it.bytecode, it.error) = (Goal::Off, None, Some(problem.to_string()));
                it.has_this_half &= !is_foreign;
            });
            if !is_foreign {
                side.report(problem);
            }
            State::Stopping(self.begin_disposal(owner))
        });
        self.loader.change(at, |it| it.state = state);
        // Before the next plugin starts, which must not meet what this one left.
        self.wind_down(side, at);
    }

    fn is_enabled(&self, id: &str) -> bool {
        self.ledger.is_enabled(id, &self.setup.config)
    }

    fn resolve(&self, spec: Spec) -> anyhow::Result<Resolved> {
        ensure!(!self.setup.config.plugins.pure, "vireo runs without external plugins");
        let resolved = package::resolve(&[spec], &self.setup.paths).pop();
        resolved.context("it names nothing")?.map_err(|problem| anyhow!("{}", problem.message))
    }

    fn enlist_package(&self, package: Resolved) -> usize {
        let is_it = |known: &Rc<Resolved>| {
            known.target == package.target || known.name.is_some() && known.name == package.name
        };
        self.loader.find(|it| it.code.package().is_some_and(is_it)).unwrap_or_else(|| {
            let id = self.ledger.id_of(self.loader.half, &package);
            let code = Code::Package(package.into());
            self.enlist(id.unwrap_or_else(|| guess_id(&code)), code)
        })
    }

    fn enlist(&self, id: String, code: Code) -> usize {
        let is_enabled = self.is_enabled(&id);
        let mut plugins = self.loader.plugins.borrow_mut();
        plugins.push(Plugin::new(id, code, is_enabled));
        self.loader.is_due.set(true);
        plugins.len() - 1
    }
}

/// What stands for the id of a plugin whose module has not said.
fn guess_id(code: &Code) -> String {
    match code {
        Code::BuiltIn(built_in) => built_in.id.to_owned(),
        Code::Package(package) => package.name.as_ref().unwrap_or(&package.spec.text).clone(),
    }
}

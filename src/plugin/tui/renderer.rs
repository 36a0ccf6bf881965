//! Runs Lua that only looks: renderers, and the functions that say whether a command is enabled.
//!
//! What such a function reads is noted. It runs again only when one of those things differs, or when
//! other code of its plugin has run, which may have changed its variables.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use anyhow::anyhow;
use mlua::{Function, IntoLuaMulti, Value};
use serde_json::Value as Json;

use super::vm::Vm;
use super::{Nobody, element};
use crate::plugin::runtime::args::Arg;
use crate::plugin::runtime::{Owner, json, place_of};
use crate::protocol::Level;
use crate::ui::{Element, Painter, Ui};

const BUDGET: Duration = Duration::from_millis(100);
/// After this many failures in a row it is not run again.
const MAX_FAILURES: u8 = 3;

type Query = Box<dyn Fn(&mut Ui) -> Rc<Json>>;

/// What a function has read.
#[derive(Default)]
pub struct Reads {
    pub queries: Vec<(Query, Rc<Json>)>,
    /// It has read something too large to compare, which any key or event may change.
    pub is_volatile: bool,
}

pub struct Renderer {
    vm: Weak<Vm>,
    owner: Owner,
    function: Function,
    failures: Cell<u8>,
}

struct Drawn {
    props: Json,
    runs: u64,
    stamp: [u64; 5],
    reads: Reads,
    element: Option<Rc<Element>>,
}

impl Renderer {
    pub fn new(vm: &Vm, owner: Owner, function: Function) -> Self {
        Self { vm: vm.weak.clone(), owner, function, failures: Cell::new(0) }
    }

    pub fn into_painter(self) -> Painter {
        let last = RefCell::new(None::<Drawn>);
        Rc::new(move |ui, props| {
            let vm = self.vm.upgrade()?;
            let ([keys, events, tick], calls) = (ui.stamp(), vm.calls.get());
            let stamp = [keys, events, tick, calls, vm.runtime.plugins_revision()];
            // A script that is still running has not been counted yet.
            let runs = vm.runtime.runs_of(self.owner)
                + if self.owner == Owner::Script { calls } else { 0 };
            let mut stands = |it: &Drawn| {
                (it.runs, &it.props) == (runs, props)
                    && (!it.reads.is_volatile || it.stamp == stamp)
                    && it.reads.queries.iter().all(|(read, value)| read(ui) == *value)
            };
            let drawn = last.take().filter(|it| stands(it)).unwrap_or_else(|| {
                let (element, reads) = self.run(ui, props, |it| element::read(&vm.runtime, it));
                Drawn { props: props.clone(), runs, stamp, reads, element }
            });
            let element = drawn.element.clone();
            last.replace(Some(drawn));
            element
        })
    }

    /// Calls it with `argument`, and has `read` make something of its result. A failure is a notice.
    pub fn run<T>(
        &self,
        ui: &mut Ui,
        argument: &Json,
        read: impl FnOnce(&Arg) -> anyhow::Result<Option<T>>,
    ) -> (Option<T>, Reads) {
        let Some(vm) = self.vm.upgrade().filter(|_| self.failures.get() < MAX_FAILURES) else {
            return (None, Reads::default());
        };
        let (returned, reads) = match json::to_lua(&vm.runtime.lua, argument) {
            Ok(argument) => vm.look(ui, self.owner, &self.function, argument),
            Err(error) => (Err(error.into()), Reads::default()),
        };
        let placed = |error| anyhow!("{}: {error:#}", place_of(&self.function));
        let outcome = returned.and_then(|result| read(&result).map_err(placed));
        self.failures.set(if outcome.is_ok() { 0 } else { self.failures.get() + 1 });
        if let Err(error) = &outcome {
            let error = match self.failures.get() {
                MAX_FAILURES => {
                    &placed(anyhow!("this renderer keeps failing, so it is switched off"))
                }
                _ => error,
            };
            ui.notify(Level::Error, vm.runtime.blame(self.owner, error).to_string());
            vm.owes_frame.set(true);
        }
        (outcome.ok().flatten(), reads)
    }
}

impl Vm {
    /// Calls a function that may read, but neither change anything nor wait.
    pub fn look(
        &self,
        ui: &mut Ui,
        owner: Owner,
        function: &Function,
        args: impl IntoLuaMulti,
    ) -> (anyhow::Result<Arg>, Reads) {
        let (runtime, outer) = (&self.runtime, self.reads.replace(Some(Reads::default())));
        let budget = runtime.watch.start_budget(BUDGET);
        let host = &mut Nobody::default();
        let returned = runtime
            .uncounted(owner, || runtime.call(&mut self.context(ui, host), owner, function, args));
        drop(budget);
        let result =
            returned.map(|mut all| Arg::new("result", all.pop_front().unwrap_or(Value::Nil)));
        (result, self.reads.replace(outer).unwrap_or_default())
    }
}

//! Tells Lua what has happened: in the engine, in the editor, and what other plugins emit.
//!
//! An event is queued, and delivered between keys. The editor's are found by comparing it with how it
//! last was, so a macro gives one event for its outcome, and a handler's own changes give none.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::LazyLock;

use anyhow::{bail, ensure};
use mlua::Function;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::vm::Context;
use crate::plugin::runtime::{Owner, Progress, Runaway, json, variants};
use crate::protocol::{Change, Event, PartId, SessionEvent, SessionId};
use crate::text::did_you_mean;
use crate::ui::{Glimpse, Ui};

const MAX_SUBSCRIPTIONS: usize = 10_000;
const MAX_QUEUED: usize = 100_000;

#[derive(Default)]
pub struct Events {
    subscriptions: RefCell<Vec<Subscription>>,
    queue: RefCell<VecDeque<(String, Json)>>,
    seen: RefCell<Glimpse>,
    serial: Cell<usize>,
    /// A handler may type keys, after each of which this would deliver again.
    is_delivering: Cell<bool>,
}

#[derive(Clone)]
pub struct Subscription {
    pub serial: usize,
    pub owner: Owner,
    name: String,
    /// `None` for the trigger of a lazy plugin.
    handler: Option<Function>,
}

/// The names of vireo's own events.
static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut live = variants::<SessionEvent>(|name| json!(name));
    live.retain(|name| name != "recorded");
    let editor = Glimpse::EVENTS.map(str::to_owned).into();
    [editor, live, variants::<Change>(|name| json!({ "type": name }))].concat()
});

impl Events {
    /// What differs from this is the first news.
    pub fn begin_at(&self, ui: &Ui) {
        self.seen.replace(ui.glimpse());
    }

    pub fn subscribe(
        &self,
        owner: Owner,
        name: &str,
        handler: Option<Function>,
    ) -> anyhow::Result<usize> {
        if !name.contains('.') && !NAMES.iter().any(|it| it == name) {
            bail!("there is no event `{name}`{}", did_you_mean(name, NAMES.iter()));
        }
        ensure!(self.count() < MAX_SUBSCRIPTIONS, "there are {MAX_SUBSCRIPTIONS} subscriptions");
        let serial = self.serial.replace(self.serial.get() + 1);
        let subscription = Subscription { serial, owner, name: name.to_owned(), handler };
        self.subscriptions.borrow_mut().push(subscription);
        Ok(serial)
    }

    pub fn unsubscribe(&self, unwanted: impl Fn(&Subscription) -> bool) {
        self.subscriptions.borrow_mut().retain(|it| !unwanted(it));
    }

    pub fn count(&self) -> usize {
        self.subscriptions.borrow().len()
    }

    pub fn emit(&self, name: String, data: Json) -> anyhow::Result<()> {
        ensure!(self.queue.borrow().len() < MAX_QUEUED, "{MAX_QUEUED} events are waiting already");
        self.queue_if_wanted(name, data);
        Ok(())
    }

    pub fn hear(&self, event: &Event) {
        if let Event::Session { session, event } = event
            && self.count() > 0
            && let Some((name, mut data)) = flatten(event)
        {
            data.insert("session".into(), json!(session));
            self.queue_if_wanted(name, data.into());
        }
    }

    pub fn are_due(&self, ui: &Ui) -> bool {
        !self.queue.borrow().is_empty() || self.count() > 0 && *self.seen.borrow() != ui.glimpse()
    }

    /// What the handlers emit waits for the next time.
    pub fn deliver(&self, context: &mut Context) {
        if self.is_delivering.replace(true) {
            return;
        }
        let (runtime, before) = (&context.vm.runtime, self.seen.replace(context.ui.glimpse()));
        if self.count() > 0 {
            let changes = context.ui.changes_since(&before).into_iter();
            changes.for_each(|(name, data)| self.queue_if_wanted(name.to_owned(), data));
        }
        for (name, mut data) in self.queue.take() {
            if ["tool_started", "tool_finished"].contains(&name.as_str()) {
                name_call(context.ui, &mut data);
            }
            for trigger in self.wanting(&name).into_iter().filter(|it| it.handler.is_none()) {
                runtime.rouse(context, trigger.owner);
            }
            for Subscription { serial, owner, handler, .. } in self.wanting(&name) {
                // An earlier handler may have ended it.
                let lasts = self.subscriptions.borrow().iter().any(|it| it.serial == serial);
                let Some(handler) = handler.filter(|_| lasts) else { continue };
                let progress = match json::to_lua(&runtime.lua, &data) {
                    Ok(data) => runtime.spawn(context, owner, &handler, data),
                    Err(error) => Progress::Done(Err(error.into())),
                };
                if let Progress::Done(Err(error)) = progress {
                    runtime.complain(context, owner, &error);
                    // It would hold up every key or token for a second.
                    if error.is::<Runaway>() {
                        self.unsubscribe(|it| it.serial == serial);
                    }
                }
            }
            self.seen.replace(context.ui.glimpse());
        }
        self.is_delivering.set(false);
    }

    fn wanting(&self, name: &str) -> Vec<Subscription> {
        self.subscriptions.borrow().iter().filter(|it| it.name == name).cloned().collect()
    }

    fn queue_if_wanted(&self, name: String, data: Json) {
        if self.subscriptions.borrow().iter().any(|it| it.name == name) {
            self.queue.borrow_mut().push_back((name, data));
        }
    }
}

/// Adds `tool` and `args` to an event that gives only its call's `id`.
fn name_call(ui: &Ui, event: &mut Json) {
    let place =
        SessionId::deserialize(&event["session"]).ok().zip(PartId::deserialize(&event["id"]).ok());
    if let Some(call) = place.and_then(|(session, id)| ui.call_at(&session, id)) {
        let args: Map<_, _> = serde_json::from_str(&call.arguments).unwrap_or_default();
        (event["tool"], event["args"]) = (json!(call.name), args.into());
    }
}

/// An event's name and fields. Content that has no fields is the field `value`.
fn flatten(event: &SessionEvent) -> Option<(String, Map<String, Json>)> {
    let (name, content) = match serde_json::to_value(event).ok()? {
        Json::String(name) => return Some((name, Map::new())),
        Json::Object(tagged) => tagged.into_iter().next()?,
        _ => return None,
    };
    match content {
        Json::Object(mut fields) if matches!(event, SessionEvent::Recorded(_)) => {
            Some((fields.remove("type")?.as_str()?.to_owned(), fields))
        }
        Json::Object(fields) => Some((name, fields)),
        value => Some((name, Map::from_iter([("value".to_owned(), value)]))),
    }
}

//! Says what can be typed next, to whatever fills the slot `which_key`.
//!
//! It only asks the editor, so what it lists is what runs. Its own keys act only where they would
//! otherwise just cancel the command being typed.

use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::Ui;
use super::command::{Command, Outcome};
use crate::keymap::{Continuation, Key, Role, Scope};
use crate::text::display;
use crate::vim::{Argument, Mode};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("which_key.back", "Take back the last key", |ui, _| {
        ui.which_key.pinned = None;
        ui.editor.untype_key();
        Ok(())
    }),
    Command::new("which_key.next_page", "Next page of keys", |ui, _| ui.turn_page(1)),
    Command::new("which_key.previous_page", "Previous page of keys", |ui, _| ui.turn_page(-1)),
    Command::new("which_key.pin", "Keep the menu open for repeated keys", |ui, _| {
        let keys = ui.editor.unresolved_keys();
        ui.which_key.pinned = (ui.which_key.pinned.is_none() && !keys.is_empty()).then_some(keys);
        Ok(())
    }),
];

const SCOPE: &str = "which_key";
const EXCERPT_CELLS: usize = 60;
/// Every register's name, in the order of the list.
const REGISTERS: &str = "\"0123456789abcdefghijklmnopqrstuvwxyz-.:/+*";

#[derive(Default)]
pub(super) struct WhichKey {
    /// Once it is open it stays so, with no further delay, until the command is finished.
    open: bool,
    page: isize,
    /// The keys that are typed again after each command, to keep their menu open.
    pinned: Option<Vec<Key>>,
}

impl Ui {
    /// When the menu is to open, if that is still to come.
    pub(super) fn which_key_deadline(&self) -> Option<Instant> {
        let delay = Duration::from_millis(self.editor.options.whichkeydelay as u64);
        self.input.last_key.filter(|_| !self.which_key.open && self.has_menu())?.checked_add(delay)
    }

    /// What its slot is told, while it is open.
    pub(super) fn which_key_props(&mut self) -> Option<Map<String, Value>> {
        let due = self.which_key_deadline().is_some_and(|due| due <= Instant::now());
        self.which_key.open = self.has_menu() && (self.which_key.open || due);
        if !self.which_key.open {
            return None;
        }
        let entries = match self.editor.awaits_argument() {
            Some(Argument::Register) => self.register_entries(),
            Some(Argument::Mark) => self.mark_entries(),
            _ => key_entries(self.useful_continuations()),
        };
        let typed = self.editor.unresolved_keys();
        let resolver = self.editor.resolver(self.editor.mode().map_mode()).after(&typed);
        let pin = if self.which_key.pinned.is_some() { "unpin" } else { "pin" };
        let hints = [("which_key.back", "back"), ("which_key.pin", pin)];
        let hints = hints.iter().filter(|_| !typed.is_empty());
        let props = [
            ("keys", Key::notation(&self.editor.pending_keys()).into()),
            ("group", json!(resolver.group().map(|group| self.editor.keymap.describe(group)))),
            ("entries", entries.into()),
            ("hints", hints.filter_map(|(id, meaning)| self.menu_hint(id, meaning)).collect()),
            ("more", self.menu_hint("which_key.next_page", "more").into()),
            ("page", self.which_key.page.into()),
        ];
        Some(props.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// The menu's own command for a key that is about to be fed, if it is the menu's to take.
    pub(super) fn which_key_command(&mut self, key: Key) -> Option<String> {
        let id =
            self.which_key.open.then(|| self.own_keys().find(|(own, _)| *own == key)).flatten();
        if id.is_none() {
            self.which_key.page = 0;
            if self.which_key.pinned.is_some() && !self.continues_with(key) {
                self.which_key.pinned = None;
            }
        }
        id.map(|(_, id)| id)
    }

    /// After a key: the keys to type so that a pinned menu is open again.
    pub(super) fn which_key_refill(&mut self) -> Vec<Key> {
        if self.overlays.open.is_some() || self.editor.cmdline().is_some() {
            self.which_key.pinned = None;
        }
        let finished = self.editor.pending_keys().is_empty();
        let refill = self.which_key.pinned.clone().filter(|_| finished);
        self.which_key.open &= refill.is_some() || self.has_menu();
        refill.unwrap_or_default()
    }

    fn has_menu(&self) -> bool {
        self.editor.options.whichkey
            && match self.editor.awaits_argument() {
                Some(argument) => matches!(argument, Argument::Register | Argument::Mark),
                None => {
                    self.editor.mode() == Mode::Operator
                        || !self.editor.unresolved_keys().is_empty()
                }
            }
    }

    /// After an operator, another one is mapped but would only cancel it.
    fn useful_continuations(&self) -> Vec<Continuation> {
        let role = |it: &Continuation| {
            Some(self.editor.keymap.commands.get(it.target.as_ref()?.command_id()?)?.role)
        };
        let mut next = self.editor.continuations();
        next.retain(|it| self.editor.mode() != Mode::Operator || role(it) != Some(Role::Operator));
        next
    }

    fn continues_with(&self, key: Key) -> bool {
        self.editor.continuations().iter().any(|next| next.key == key)
    }

    /// The keys of the menu's scope that mean nothing to the command being typed. After keys that
    /// time out there are none: those stand by themselves, so whatever follows has its own meaning.
    fn own_keys(&self) -> impl Iterator<Item = (Key, String)> {
        let scopes = [Scope::modal(SCOPE)];
        let own =
            self.editor.keymap.resolver(self.editor.mode().map_mode(), &scopes).continuations();
        let names_something =
            |key: Key| self.editor.awaits_argument().is_some() && key.text().is_some();
        let free = move |it: &Continuation| {
            !self.editor.awaits_timeout()
                && !self.continues_with(it.key)
                && !names_something(it.key)
        };
        let on_keys = !self.editor.unresolved_keys().is_empty();
        own.into_iter().filter(free).filter_map(move |it| {
            let id = it.target?.command_id()?.to_owned();
            (on_keys || id.ends_with("_page")).then_some((it.key, id))
        })
    }

    fn menu_hint(&self, id: &str, meaning: &str) -> Option<Value> {
        let key = self.own_keys().find(|(_, own)| own == id).map(|(key, _)| key.to_string());
        key.map(|key| json!({ "key": key, "meaning": meaning }))
    }

    fn turn_page(&mut self, by: isize) -> Outcome {
        self.which_key.page += by;
        Ok(())
    }

    fn register_entries(&self) -> Vec<Value> {
        let entry = |name: char| Some(excerpt(name, &self.editor.register(name)?.text));
        REGISTERS.chars().filter_map(entry).collect()
    }

    fn mark_entries(&self) -> Vec<Value> {
        let buffer = self.editor.buffer();
        let marks = buffer.marks().into_iter();
        marks.map(|(name, pos)| excerpt(name, buffer.text().line(pos.line).trim_start())).collect()
    }
}

fn excerpt(name: char, text: &str) -> Value {
    json!({ "key": name, "meaning": display::truncate(text, EXCERPT_CELLS) })
}

/// Letters first, each beside its capital; then signs, named keys and digits.
fn key_entries(mut next: Vec<Continuation>) -> Vec<Value> {
    next.sort_by_key(|it| match it.key.text() {
        Some(c) if c.is_alphabetic() => (0, c.to_ascii_lowercase(), c.is_uppercase()),
        Some(c) => (if c.is_numeric() { 3 } else { 1 }, c, false),
        None => (2, ' ', false),
    });
    let entry = |Continuation { key, description, target, .. }| {
        let key = key.text().filter(|c| *c != ' ').map_or_else(|| key.to_string(), String::from);
        let meaning = if target.is_some() { description } else { format!("+{description}") };
        json!({ "key": key, "meaning": meaning, "group": target.is_none() })
    };
    next.into_iter().map(entry).collect()
}

//! Loads keymaps, and tells the user which key does what. Every hint comes from the live keymap.

use std::cell::RefCell;
use std::collections::HashMap;

use super::Ui;
use super::canvas::Label;
use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use crate::config::{Diagnostic, Layers, Owner};
use crate::keymap::{DEFAULT_KEYMAP, Key, Keymap, Layer, MapMode, Role};
use crate::text::{Look, Token};
use crate::vim::Editor;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("palette.open", "Find a command", |ui, _| ui.open_palette()).ex(&["commands"]),
    Command::new("keys.pick", "Find a key", |ui, _| ui.pick_key()).ex(&["keys"]),
];

/// An editor that knows every command and has the default keymap.
pub fn editor() -> Editor {
    let mut editor = Editor::new();
    Command::all().for_each(|command| editor.keymap.commands.register(command.registration()));
    let problems = editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, DEFAULT_KEYMAP.1);
    debug_assert_eq!(problems, []);
    editor
}

/// Loads the user's and the project's `keymap.toml`.
pub fn load_keymaps(keymap: &mut Keymap, layers: &Layers) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for (owner, file) in layers.files("keymap.toml", &mut problems) {
        let layer = if owner == Owner::User { Layer::User } else { Layer::Project };
        problems.extend(keymap.load(layer, &file.name, &file.text));
    }
    problems
}

/// The best key for each command, found once for as long as the keymap, mode and scopes stand.
#[derive(Default)]
pub(super) struct Hints(RefCell<Option<(HintsFor, HashMap<String, String>)>>);

type HintsFor = (MapMode, u64);

impl Hints {
    pub fn forget(&self) {
        self.0.take();
    }
}

impl Ui {
    /// The keys that run a command now. While a command is being typed, those of Normal mode.
    pub(super) fn key_for(&self, id: &str) -> Option<String> {
        let mode = match self.editor.mode().map_mode() {
            MapMode::Insert => MapMode::Insert,
            _ => MapMode::Normal,
        };
        let context = (mode, self.editor.keymap.revision());
        let mut cache = self.hints.0.borrow_mut();
        cache.take_if(|(cached, _)| *cached != context);
        cache.get_or_insert_with(|| (context, self.best_keys(mode))).1.get(id).cloned()
    }

    /// `KEY meaning`, or nothing if no key runs the command.
    pub(super) fn hint(&self, id: &str, meaning: &str) -> Label {
        let hint =
            |key| Label::new(key, Token::KeyHint).then(format!(" {meaning}"), Look::default());
        self.key_for(id).map(hint).unwrap_or_default()
    }

    fn best_keys(&self, mode: MapMode) -> HashMap<String, String> {
        let best = self.editor.resolver(mode).best_keys().into_iter();
        best.map(|(id, keys)| (id.to_owned(), Key::notation(&keys))).collect()
    }

    fn open_palette(&mut self) -> Outcome {
        let normal = self.best_keys(MapMode::Normal);
        let is_ours = |id: &str| Command::all().any(|command| command.id == id);
        let commands = self.editor.keymap.commands.iter();
        let mut commands: Vec<_> = commands.filter(|it| it.role == Role::Action).collect();
        commands.sort_by_key(|command| !is_ours(&command.id));
        let items = commands.into_iter().map(|command| {
            let key = self.key_for(&command.id).or_else(|| normal.get(&*command.id).cloned());
            Item::new(&*command.id, format!("{}  {}", command.description, command.id))
                .detail(key.unwrap_or_default())
        });
        let picker = Picker::new("Commands", |ui, item| {
            ui.editor.run(&item.value, None);
            Ok(())
        });
        self.open_picker(picker.with_items(items.collect()));
        Ok(())
    }

    fn pick_key(&mut self) -> Outcome {
        let items = self.editor.keymap.listing().into_iter().map(|it| {
            Item::new(it.cmd, format!("{:<12} {}", it.key, it.description))
                .detail(format!("{} {}", it.scope, it.mode))
        });
        let picker = Picker::new("Keys", |ui, item| {
            if ui.editor.keymap.commands.get(&item.value).is_some() {
                ui.editor.run(&item.value, None);
            }
            Ok(())
        });
        self.open_picker(picker.with_items(items.collect()));
        Ok(())
    }
}

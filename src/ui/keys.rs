//! Loads keymaps, and tells the user which key does what. Every hint comes from the live keymap.

use std::cell::RefCell;
use std::collections::HashMap;

use super::Ui;
use super::canvas::Label;
use super::command::Command;
use crate::config::{Config, Diagnostic, Layers, Located, Owner, UserFile};
use crate::keymap::{DEFAULT_KEYMAP, Key, Keymap, Layer, MapMode, Role};
use crate::vim::Editor;

pub const KEYMAP_FILE: &str = "keymap.toml";
const SHIPPED: [(&str, &str); 2] =
    [DEFAULT_KEYMAP, ("keymaps/modeless.toml", include_str!("../../keymaps/modeless.toml"))];

/// An editor that knows every command, with the keymap and the options that `config` chooses.
pub fn editor(config: &Config, layers: &Layers, problems: &mut Vec<Diagnostic>) -> Editor {
    let mut editor = Editor::new();
    Command::all().for_each(|command| editor.keymap.commands.register(command.registration()));
    let base = base_keymap(config.keymap.as_ref(), layers, problems);
    problems.extend(editor.keymap.load(Layer::Default, &base.name, &base.text));
    // One that is not even TOML would leave no key to quit with.
    if editor.keymap.mappings().next().is_none() && problems.iter().any(|it| it.file == base.name) {
        editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, DEFAULT_KEYMAP.1);
    }
    for option in &config.options {
        problems.extend(editor.set(&option.value).err().map(|message| option.error(message)));
    }
    editor
}

/// The user's `keymaps/NAME.toml`, or else the shipped file of that name.
fn base_keymap(
    chosen: Option<&Located>,
    layers: &Layers,
    problems: &mut Vec<Diagnostic>,
) -> UserFile {
    let file =
        chosen.map_or(DEFAULT_KEYMAP.0.to_owned(), |it| format!("keymaps/{}.toml", it.value));
    layers.user_file(&file, problems).unwrap_or_else(|| {
        let shipped = SHIPPED.into_iter().find(|(name, _)| *name == file);
        let unknown = format!("there is no {file}; `default` and `modeless` are built in");
        problems.extend(chosen.filter(|_| shipped.is_none()).map(|it| it.error(unknown)));
        let (name, text) = shipped.unwrap_or(DEFAULT_KEYMAP);
        UserFile { name: name.to_owned(), text: text.to_owned() }
    })
}

/// Loads the user's and the project's `keymap.toml`, in place of what they gave before.
pub fn load_keymaps(keymap: &mut Keymap, layers: &Layers) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let files = layers.files(KEYMAP_FILE, &mut problems);
    let is_gone =
        |name: &str| name.ends_with(KEYMAP_FILE) && files.iter().all(|(_, it)| it.name != name);
    keymap.remove(|mapping| mapping.layer != Layer::Default && is_gone(&mapping.origin.file));
    for (owner, file) in files {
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
    pub fn reload_keymaps(&mut self, layers: &Layers, mut problems: Vec<Diagnostic>) {
        problems.extend(load_keymaps(&mut self.editor.keymap, layers));
        self.problems.retain(|it| !it.file.ends_with(KEYMAP_FILE) && !problems.contains(it));
        self.report(problems);
    }

    /// Loads them again if they had problems, and tells only of those that are new.
    pub fn retry_keymaps(&mut self, layers: &Layers) {
        let is_theirs = |it: &mut Diagnostic| it.file.ends_with(KEYMAP_FILE);
        let known: Vec<_> = self.problems.extract_if(.., is_theirs).collect();
        if !known.is_empty() {
            let problems = load_keymaps(&mut self.editor.keymap, layers).into_iter();
            let (same, new): (Vec<_>, _) = problems.partition(|it| known.contains(it));
            self.problems.extend(same);
            self.report(new);
        }
    }

    /// The keys that run a command now. While a command is being typed, those of Normal mode.
    pub(super) fn key_for(&self, id: &str) -> Option<String> {
        let mode = match self.editor.mode().map_mode() {
            mode if mode.takes_text() || mode == MapMode::Terminal => mode,
            _ => MapMode::Normal,
        };
        let context = (mode, self.editor.keymap.revision());
        let mut cache = self.hints.0.borrow_mut();
        cache.take_if(|(cached, _)| *cached != context);
        cache.get_or_insert_with(|| (context, self.best_keys(mode))).1.get(id).cloned()
    }

    /// `KEY meaning`, or nothing if no key runs the command. An operator is doubled, for this line,
    /// unless there is a selection.
    pub(super) fn hint(&self, id: &str, meaning: &str) -> Label {
        let Some(mut key) = self.key_for(id) else { return Label::default() };
        let role = self.editor.keymap.commands.get(id).map(|it| it.role);
        if role == Some(Role::Operator) && self.editor.buffer().selection().is_none() {
            key += &Key::notation(Key::sequence(&key).pop().as_slice());
        }
        Label::hint(key, meaning)
    }

    pub(super) fn best_keys(&self, mode: MapMode) -> HashMap<String, String> {
        let best = self.editor.resolver(mode).best_keys().into_iter();
        best.map(|(id, keys)| (id.to_owned(), Key::notation(&keys))).collect()
    }
}

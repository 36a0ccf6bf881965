//! Tests through the editor's own door: keys in; text, cursor and effects out.

mod conformance;

use super::*;
use crate::keymap::{DEFAULT_KEYMAP, Key, Layer};

fn editor() -> Editor {
    let mut editor = Editor::new();
    // The keys of the host's commands do not load here. `ui` tests that the whole file does.
    editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, DEFAULT_KEYMAP.1);
    editor
}

/// Types keys one by one, and returns the effects.
fn press(editor: &mut Editor, keys: &str) -> Vec<Effect> {
    let mut effects = Vec::new();
    for key in Key::sequence(keys) {
        editor.feed(Input::Key(key));
        effects.extend(std::iter::from_fn(|| editor.step()).filter(|it| *it != Effect::Busy));
    }
    effects
}

//! What `benches/keymap.rs` measures. Each function prepares an editor and returns the work to
//! time, so that no type of the crate is public.

use std::hint::black_box;

use super::{Editor, Input};
use crate::keymap::{DEFAULT_KEYMAP, Key, Layer, MapMode};

/// Resolves `keys` in Normal mode, with `keymap` as the user's `keymap.toml`.
pub fn resolve(keymap: &str, keys: &str) -> impl FnMut() + use<> {
    let (mut editor, keys) = (with_defaults(), Key::sequence(keys));
    assert_eq!(editor.keymap.load(Layer::User, "bench", keymap), []);
    move || {
        black_box(editor.resolver(MapMode::Normal).resolve(keys.iter().map(|key| (*key, true))));
    }
}

/// Loads the editor's own tables of the default keymap: here the interface's commands do not exist.
pub fn load_defaults() -> impl FnMut() {
    let (own, _) = DEFAULT_KEYMAP.1.split_once("\n[global.").unwrap_or(DEFAULT_KEYMAP);
    let mut editor = Editor::new();
    move || assert_eq!(editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, own), [])
}

/// Enters text in Insert mode at the end of `text`: one character as a key, and more as a paste.
pub fn insert_after(text: &str) -> impl FnMut(String) + use<> {
    let mut editor = with_defaults();
    editor.set_text(editor.current(), text);
    let mut enter = move |text: String| {
        editor.feed(text.parse().map_or(Input::Paste(text), |c: char| Input::Key(c.into())));
        while editor.step().is_some() {}
    };
    enter("A".to_owned());
    enter
}

fn with_defaults() -> Editor {
    let mut editor = Editor::new();
    editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, DEFAULT_KEYMAP.1);
    editor
}

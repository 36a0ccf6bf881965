//! Tests through the editor's own door: keys in; text, cursor and effects out.

mod conformance;
mod editing;
mod host;
mod properties;

use super::*;
use crate::keymap::{Command, DEFAULT_KEYMAP, Key, Layer, MapMode};
use crate::text::Pos;

/// An editor with the default keys. The host's commands are absent, so theirs do not load.
fn editor() -> Editor {
    let mut editor = Editor::new();
    editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, DEFAULT_KEYMAP.1);
    editor
}

/// An editor on `marked`, whose `|` is the cursor.
fn editor_on(marked: &str) -> Editor {
    let mut editor = editor();
    let (before, after) = marked.split_once('|').unwrap();
    editor.set_text(editor.current(), &[before, after].concat());
    editor.set_cursor(editor.current(), Pos::default().after(before));
    editor.clear_history(editor.current());
    editor
}

fn marked(editor: &Editor) -> String {
    let mut text = editor.buffer().text().to_string();
    text.insert(editor.buffer().text().offset(editor.buffer().cursor()), '|');
    text
}

fn send(editor: &mut Editor, input: Input) -> Vec<Effect> {
    editor.feed(input);
    std::iter::from_fn(|| editor.step()).filter(|effect| *effect != Effect::Busy).collect()
}

/// Types keys one by one, and returns the effects.
fn press(editor: &mut Editor, keys: &str) -> Vec<Effect> {
    Key::sequence(keys).into_iter().flat_map(|key| send(editor, Input::Key(key))).collect()
}

#[track_caller]
fn check(before: &str, keys: &str, after: &str) {
    let mut editor = editor_on(before);
    press(&mut editor, keys);
    assert_eq!(marked(&editor), after, "after {keys}");
}

#[test]
fn with_an_empty_keymap_keys_only_insert_text() {
    let mut editor = Editor::new();
    let others = "<Esc><BS><Del><CR><Tab><Left><Up><Home><C-w><C-u><C-o><C-r><C-v><C-c><C-[><F1>";
    let printable: String = (' '..='~').collect();
    let typed = printable.replace('<', "<lt>");
    for mode in [Mode::Insert, Mode::Normal, Mode::Visual(Shape::Char)] {
        editor.set_mode(mode);
        editor.set_cursor(editor.current(), Pos::default());
        assert_eq!(press(&mut editor, &[&typed, others].concat()), []);
        assert_eq!((editor.mode(), editor.buffer().text().to_string()), (mode, printable.clone()));
        let col = if mode == Mode::Insert { printable.len() } else { 0 };
        assert_eq!(editor.buffer().cursor(), Pos::new(0, col));
    }
}

#[test]
fn every_command_and_default_mapping_has_a_description() {
    let mut editor = Editor::new();
    let problems = editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, DEFAULT_KEYMAP.1);
    let own = ["editor", "count", "substitute"];
    for problem in problems {
        let above = DEFAULT_KEYMAP.1.lines().take(problem.line.unwrap());
        let table = above.filter(|line| line.starts_with('[')).last().unwrap();
        assert!(!own.iter().any(|scope| table[1..].starts_with(scope)), "{problem}");
    }
    let commands: Vec<&Command> = editor.keymap.commands.iter().collect();
    assert_eq!(commands.len(), command::Builtin::all().count(), "an id is used twice");
    assert!(commands.iter().all(|it| it.id.contains('.') && !it.description.is_empty()));
    assert!(
        editor
            .keymap
            .listing()
            .iter()
            .all(|row| !row.description.is_empty() && row.description != row.cmd)
    );
    assert!(ex_commands().all(|(_, description)| !description.is_empty()));
    assert!(SETTINGS.iter().all(|setting| !setting.description.is_empty()));
    // The keys of Terminal mode are all the host's.
    let mut modes = MapMode::ALL.into_iter().filter(|mode| *mode != MapMode::Terminal);
    assert!(modes.all(|mode| !editor.resolver(mode).bindings().is_empty()));
}

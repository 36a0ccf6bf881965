//! What a key costs, however many mappings there are and however large the text is.

use divan::{Bencher, black_box};
use vireo::bench::{DEFAULT_KEYMAP, Editor, Input, Key, Layer, MapMode};

fn main() {
    divan::main();
}

fn editor() -> Editor {
    let mut editor = Editor::new();
    editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, DEFAULT_KEYMAP.1);
    editor
}

fn send(editor: &mut Editor, inputs: impl IntoIterator<Item = Input>) {
    inputs.into_iter().for_each(|input| editor.feed(input));
    while editor.step().is_some() {}
}

fn press(editor: &mut Editor, keys: &str) {
    send(editor, Key::sequence(keys).into_iter().map(Input::Key));
}

#[divan::bench(args = [100, 10_000])]
fn resolve_among(bencher: Bencher, mappings: usize) {
    let mut editor = editor();
    let lines = (0..mappings).map(|n| format!("'<leader>j{n:05}' = 'motion.left'\n"));
    let text = format!("[global.normal]\n{}", lines.collect::<String>());
    assert_eq!(editor.keymap.load(Layer::User, "bench", &text), []);
    let keys = Key::sequence(" j00042");
    bencher.bench_local(|| {
        black_box(editor.resolver(MapMode::Normal).resolve(keys.iter().map(|key| (*key, true))));
    });
}

/// Only the editor's own tables: here the interface's commands do not exist.
#[divan::bench]
fn load_the_default_keymap(bencher: Bencher) {
    let (own, _) = DEFAULT_KEYMAP.1.split_once("\n[global.").unwrap_or(DEFAULT_KEYMAP);
    bencher.with_inputs(Editor::new).bench_local_refs(|editor| {
        assert_eq!(editor.keymap.load(Layer::Default, DEFAULT_KEYMAP.0, own), []);
    });
}

/// Five megabytes, in lines of this many bytes.
fn large(line_bytes: usize) -> String {
    ("word ".repeat(line_bytes / 5) + "\n").repeat(5_000_000 / line_bytes).trim_end().to_owned()
}

#[divan::bench(args = [50, 5_000_000], sample_count = 10)]
fn paste_five_megabytes(bencher: Bencher, line_bytes: usize) {
    let setup = || {
        let mut editor = editor();
        press(&mut editor, "i");
        (editor, large(line_bytes))
    };
    bencher.with_inputs(setup).bench_local_refs(|(editor, text)| {
        send(editor, [Input::Paste(std::mem::take(text))]);
    });
}

#[divan::bench(args = [50, 5_000_000], sample_count = 20)]
fn type_a_key_in_five_megabytes(bencher: Bencher, line_bytes: usize) {
    let mut editor = editor();
    editor.set_text(editor.current(), &large(line_bytes));
    press(&mut editor, "Ax");
    bencher.bench_local(|| press(&mut editor, "x"));
}

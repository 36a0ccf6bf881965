//! What holds for any keys at all. Each seed is one session, and a failure prints it.

use fastrand::Rng;

use super::*;
use crate::keymap::Keymap;

const TEXTS: [&str; 5] = [
    "",
    "one two\n\n  three (four, \"five\") 0x1f\n\t{ six.\n} <b>7</b>",
    "日本語 e\u{301}é 👩‍👩‍👧 🇩🇪\n\t\u{301}x\r\n\u{600}'\u{301}a' (\u{301})\u{600})",
    "a\nbb\nccc\n\n\n",
    "  \n \t \n",
];

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "<Esc>", "<Esc>", "<Esc>", "<Esc>", "<CR>", "a", "e", "1", "2", " ", "é", "日", "\u{301}", "\u{200d}", "🇩", "\\", "(", "\"", "*",
    ":s/./\\r&/g<CR>", ":%s/\\n\\|e/~x/gc<CR>", ":g/e/", ":g/^/m0<CR>", ":normal ", ":sort u<CR>", ":m0<CR>", ":t.<CR>", ":j<CR>", ":%d<CR>", ":pu<CR>", ":silent! ", ":2;/e/", "|",
    "/\\<lt>.<CR>", "?\\_s*\\zs$?e-1<CR>", "<C-v>j", "<C-v>$k", "yy", "p", ".", "u", "@a", "qa", ":set noet noai<CR>",
];

fn sessions() -> u64 {
    std::env::var("VIREO_VIM_SESSIONS").map_or(300, |count| count.parse().unwrap())
}

/// Prints the keys of a session that panics.
struct Log(String);

impl Drop for Log {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.0);
        }
    }
}

/// Types at random into each kind of buffer, mostly keys that mean something where they are typed.
fn play(seed: u64, kind: BufferKind, keymap: Keymap, check: impl Fn(&mut Editor, &str)) -> Keymap {
    let mut rng = Rng::with_seed(seed);
    let mut editor = Editor { keymap, ..Editor::default() };
    let id = editor.add_buffer(kind);
    editor.focus(id);
    editor.set_text(id, rng.choice(TEXTS).unwrap());
    editor.clear_history(id);
    editor.set_cursor(id, Pos::new(rng.usize(..4), rng.usize(..20)));
    editor.set_view(id, rng.bool().then(|| rng.usize(..9)), 0..3);
    let original = editor.buffer().text().to_string();
    let mut log = Log(format!("seed {seed}, {kind:?}, {:?}: ", marked(&editor)));
    for _ in 0..40 {
        let listed = if rng.u8(..4) > 0 { editor.continuations() } else { Vec::new() };
        let keys = rng
            .choice(listed)
            .map_or_else(|| Key::sequence(rng.choice(FRAGMENTS).unwrap()), |it| vec![it.key]);
        log.0 += &Key::notation(&keys);
        keys.into_iter().for_each(|key| editor.feed(Input::Key(key)));
        match rng.u8(..40) {
            0 => editor.feed(Input::Paste("p\n\u{301}q".to_owned())),
            1 => editor.feed(Input::Timeout),
            _ => {}
        }
        while let Some(effect) = editor.step() {
            if effect == Effect::Busy {
                editor.interrupt();
            }
        }
        let (text, cursor) = (editor.buffer().text(), editor.buffer().cursor());
        assert!(
            cursor.line < text.line_count() && text.line(cursor.line).is_char_boundary(cursor.col)
        );
        assert!(editor.buffer().selection().is_none_or(|it| it.lines().end <= text.line_count()));
        if text.size() > 5_000 {
            break;
        }
    }
    editor.interrupt();
    editor.set_mode(Mode::Normal);
    check(&mut editor, &original);
    editor.keymap.remove(|mapping| mapping.layer != Layer::Default);
    editor.keymap
}

fn for_every_session(kind: BufferKind, check: impl Fn(&mut Editor, &str)) {
    (0..sessions()).fold(editor().keymap, |keymap, seed| play(seed, kind, keymap, &check));
}

#[test]
fn no_keys_panic_and_undo_and_redo_restore_the_text() {
    for_every_session(BufferKind::Editable, |editor, original| {
        let (edited, state) = (editor.buffer().text().to_string(), editor.buffer.undo.state());
        press(editor, "9999u");
        assert_eq!(editor.buffer().text().to_string(), original);
        press(editor, &format!(":undo {state}<CR>"));
        assert_eq!(editor.buffer().text().to_string(), edited);
    });
}

#[test]
fn no_keys_change_a_read_only_buffer() {
    for_every_session(BufferKind::ReadOnly, |editor, original| {
        assert_eq!(editor.buffer().text().to_string(), original)
    });
}

#[test]
fn no_keys_give_a_one_line_buffer_a_second_line() {
    for_every_session(BufferKind::OneLine, |editor, _| {
        assert_eq!(editor.buffer().text().line_count(), 1)
    });
}

//! What holds for any `:` line and any pattern. The editor is pure: a line for the host, such as
//! `:!` or `:w`, is an effect that nobody carries out.

use std::cell::Cell;
use std::ops::Range;

use super::pattern::{self, Pattern};
use super::{BufferKind, Editor, Effect, Mode, ex};
use crate::keymap::{DEFAULT_KEYMAP, Keymap, Layer};
use crate::text::{Pos, grapheme};

const TEXT: &str = "one two\n\n  three (4, \"five\")\n\t日本 e\u{301} 🇩🇪\n0x1f one";

thread_local! {
    /// Loading it takes longer than most lines take to run.
    static KEYMAP: Cell<Option<Keymap>> = const { Cell::new(None) };
}

/// Whatever the lines do can be undone and redone, and they leave a read-only buffer alone.
pub fn ex_line(data: &[u8]) {
    let lines = String::from_utf8_lossy(data);
    for line in lines.lines() {
        assert!(ex::pattern_in(line).is_none_or(|pattern| pattern.len() < line.len()));
    }
    let text = |editor: &Editor| editor.buffer().text().to_string();
    after_running(&lines, BufferKind::ReadOnly, |editor| assert_eq!(text(editor), TEXT));
    after_running(&lines, BufferKind::Editable, |editor| {
        let (edited, state) = (text(editor), editor.buffer.undo.state());
        run(editor, "undo 0");
        assert_eq!(text(editor), TEXT);
        run(editor, &format!("undo {state}"));
        assert_eq!(text(editor), edited);
    });
}

fn after_running(lines: &str, kind: BufferKind, check: impl Fn(&mut Editor)) {
    let keymap = KEYMAP.take().unwrap_or_else(|| {
        let mut keymap = Editor::new().keymap;
        keymap.load(Layer::Default, DEFAULT_KEYMAP.0, DEFAULT_KEYMAP.1);
        keymap
    });
    let mut editor = Editor { keymap, ..Editor::default() };
    let id = editor.add_buffer(kind);
    editor.focus(id);
    editor.set_text(id, TEXT);
    editor.clear_history(id);
    editor.set_cursor(id, Pos::new(2, 3));
    for line in lines.lines() {
        if editor.buffer().text().size() < 5_000 {
            run(&mut editor, line);
        }
    }
    check(&mut editor);
    editor.keymap.remove(|mapping| mapping.layer != Layer::Default);
    KEYMAP.set(Some(editor.keymap));
}

fn run(editor: &mut Editor, line: &str) {
    editor.run_all(vec![line.to_owned()]);
    while editor.step().is_some_and(|effect| effect != Effect::Busy) {}
    editor.interrupt();
    editor.set_mode(Mode::Normal);
    let (text, cursor) = (editor.buffer().text(), editor.buffer().cursor());
    assert!(cursor.line < text.line_count() && text.line(cursor.line).is_char_boundary(cursor.col));
}

/// The first line is a pattern, and the rest is what it searches. Matches are whole characters in
/// order, a group around the pattern changes nothing, and escaped text matches itself.
pub fn vim_pattern(data: &[u8]) {
    let data = String::from_utf8_lossy(data);
    let (source, text) = data.split_once('\n').unwrap_or((&data, TEXT));
    let matches = |source: &str, text: &str| -> Option<Vec<Range<usize>>> {
        Some(Pattern::new(source, false, false).ok()?.find_all(text))
    };

    if let Some(found) = matches(source, text) {
        let edges: Vec<_> = found.iter().flat_map(|bytes| [bytes.start, bytes.end]).collect();
        assert!(edges.is_sorted() && edges.iter().all(|&at| grapheme::floor(text, at) == at));
        // A change of magic would change what closes the group, as would an open `[` or `\`.
        let leaks = ["\\v", "\\V", "\\M", "["].iter().any(|it| source.contains(it));
        if let Some(grouped) = matches(&format!(r"\%({source}\)"), text).filter(|_| !leaks) {
            assert_eq!(grouped, found);
        }
    }

    let literal = &source[..source.floor_char_boundary(200)];
    let escaped = pattern::escape(literal);
    let whole = Vec::from_iter((!literal.is_empty()).then_some(0..literal.len()));
    assert_eq!(matches(&escaped, literal), Some(whole));
    assert_eq!(pattern::split_at_delimiter(&format!("{escaped}/g"), '/'), (escaped, Some("g")));
}

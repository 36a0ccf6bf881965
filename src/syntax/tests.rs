use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use ropey::Rope;

use super::language::LANGUAGES;
use super::*;
use crate::text::Token::{self, *};

fn highlighter() -> Highlighter {
    Highlighter::new(|| ())
}

/// Draws until there is nothing more to wait for.
fn settled<T>(highlighter: &Highlighter, mut draw: impl FnMut() -> T) -> T {
    loop {
        let drawn = draw();
        if !highlighter.wait() {
            return drawn;
        }
    }
}

fn file(path: &str) -> Highlights {
    Highlights::for_path(Path::new(path)).unwrap()
}

fn all_lines(highlighter: &Highlighter, file: &mut Highlights, text: &Rope) -> Vec<LineColors> {
    settled(highlighter, || file.lines(highlighter, text, 0..text.len_lines()))
}

fn token_of(word: &str, text: &str, colors: &[LineColors]) -> Option<Token> {
    let mut lines = text.lines().zip(colors);
    lines.find_map(|(line, colors)| Some(colors.token_at(line.find(word)?))).unwrap()
}

/// The first `lines` of `code` as a fenced block.
fn fence(highlighter: &Highlighter, code: &str, lines: usize, growing: bool) -> Vec<LineColors> {
    let all: Vec<_> = code.lines().collect();
    let source = &code[..all[..lines].iter().map(|line| line.len() + 1).sum::<usize>() - 1];
    let language = Language::for_fence("rust").unwrap();
    let snippet = Snippet { language, source, reading: 0, lines, growing };
    highlighter.snippet(&snippet, |line| all[line], 0..lines)
}

type Sample = (&'static str, &'static str, &'static [(&'static str, Token)]);

const SAMPLES: &[Sample] = &[
    (
        "a.sh",
        "if true; then echo \"hi\"; fi",
        &[("if", Keyword), ("echo", Function), ("hi", String)],
    ),
    ("a.c", "int main() { return 1; } // end", &[("int", Type), ("1", Number), ("end", Comment)]),
    ("a.hpp", "class A { int go() { return 0; } };", &[("class", Keyword), ("return", Keyword)]),
    ("a.css", "p { color: 12px }", &[("p", Tag), ("color", Property), ("12", Number)]),
    ("a.patch", "@@ -1 +1 @@\n-old\n+new\n", &[("old", DiffRemoved), ("new", DiffAdded)]),
    ("a.go", "func run() { x.Call(x.size) }", &[("run", Function), ("Call", Function)]),
    (
        "a.html",
        "<p id=\"x\"></p>\n<script>let y = 1</script>\n<style>b { top: 0 }</style>",
        &[("p", Tag), ("id", Attribute), ("let", Keyword), ("top", Property)],
    ),
    ("A.java", "class A { void go() {} }", &[("class", Keyword), ("go", Function)]),
    (
        "a.jsx",
        "const a = <div>{go(1)}</div>",
        &[("const", Keyword), ("div", Tag), ("go", Function)],
    ),
    (
        "a.json",
        "{\"key\": \"日本\", \"n\": null}",
        &[("key", Property), ("本", String), ("null", Constant)],
    ),
    ("a.lua", "local t = { go('s') }", &[("local", Keyword), ("{", Punctuation), ("go", Function)]),
    (
        "a.py",
        "def go():\r\n    return \"a\\n\"",
        &[("go", Function), ("return", Keyword), ("\\n", Escape)],
    ),
    (
        "a.rs",
        "fn go(a: u8) { MAX + 2 }",
        &[("fn", Keyword), ("u8", Type), ("MAX", Constant), ("2", Number)],
    ),
    ("Cargo.lock", "[table]\nkey = 'v'\n", &[("table", Type), ("key", Property), ("v", String)]),
    ("a.ts", "interface A {}\nconst b: number = 1", &[("interface", Keyword), ("const", Keyword)]),
    ("a.tsx", "const a: Node = <div />", &[("Node", Type), ("div", Tag)]),
    ("a.YML", "key: value # why", &[("key", Property), ("value", String), ("why", Comment)]),
];

#[test]
fn every_grammar_colours_its_language() {
    let highlighter = highlighter();
    let language = |path| Language::for_path(Path::new(path)).unwrap().name();
    assert!(SAMPLES.iter().map(|it| language(it.0)).eq(LANGUAGES.iter().map(Language::name)));
    for (path, text, expected) in SAMPLES {
        let colors = all_lines(&highlighter, &mut file(path), &Rope::from(*text));
        for (word, token) in *expected {
            assert_eq!(token_of(word, text, &colors), Some(*token), "{word} in {path}");
        }
    }
    let text = "`a ${name} b`";
    let colors = all_lines(&highlighter, &mut file("a.js"), &Rope::from(text));
    assert_eq!(["name", " b"].map(|word| token_of(word, text, &colors)), [None, Some(String)]);
}

/// Some grammars keep a stack in a buffer of fixed size, and an overflow would end the process.
#[test]
fn deep_nesting_and_junk_do_no_harm() {
    let highlighter = highlighter();
    let stairs = |step: &str| -> std::string::String {
        (0..600).map(|depth| format!("{}{step}\n", " ".repeat(depth))).collect()
    };
    for (path, text) in [
        ("a.yaml", stairs("a:")),
        ("a.yaml", "- ".repeat(2000)),
        ("a.yaml", "? ".repeat(2000)),
        ("a.py", stairs("if a:")),
        ("a.py", format!("{}{}", stairs("if a:"), "f'{".repeat(301))),
        ("a.html", "<custom-element>".repeat(1000)),
        ("a.sh", "cat <<LONG_DELIMITER ".repeat(200)),
        ("a.sh", format!("cat <<{}\na\n", "A".repeat(2000))),
        ("a.sh", "echo {\u{10ffff}..1} {1..\u{e0041}} {😀".into()),
        ("a.yaml", "a: ".repeat(2000)),
        ("a.yaml", stairs("a:").replace('\n', "\r")),
        ("a.json", "[".repeat(5000)),
        ("a.rs", format!("r{}\"\0\u{feff}", "#".repeat(1000))),
    ] {
        let text = Rope::from(text);
        assert_eq!(all_lines(&highlighter, &mut file(path), &text).len(), text.len_lines());
    }
    let lengths = (1000..1030).map(|length| format!("cat <<{}\na\n", "A".repeat(length)));
    for text in lengths.map(Rope::from) {
        assert_eq!(all_lines(&highlighter, &mut file("a.sh"), &text).len(), 3);
    }
}

#[test]
fn code_with_over_a_thousand_open_brackets_stays_plain() {
    let keyword = |brackets: std::string::String| {
        let text = format!("fn a() {{}}\n{brackets}");
        token_of("fn", &text, &all_lines(&highlighter(), &mut file("a.rs"), &Rope::from(&*text)))
    };
    assert_eq!(keyword("(".repeat(1001)), None);
    assert_eq!(keyword("(".repeat(1000)), Some(Keyword));
    assert_eq!(keyword("a![];".repeat(5000)), Some(Keyword));
}

#[test]
fn any_jumble_of_code_is_coloured_and_edited_without_harm() {
    let odd = [
        "\0",
        "\r",
        "\n",
        "\n  ",
        "\u{10ffff}",
        "日",
        "<<",
        "\\",
        "\"",
        "'",
        "`",
        "${",
        "[[",
        "- ",
    ];
    let words = SAMPLES.iter().flat_map(|sample| sample.1.split_inclusive([' ', '(', '<', '{']));
    let pieces: Vec<_> = words.chain(odd.repeat(6)).collect();
    let (highlighter, mut rng) = (highlighter(), fastrand::Rng::with_seed(1));
    for (path, ..) in SAMPLES {
        let (mut file, mut text) = (file(path), Rope::new());
        for _ in 0..20 {
            text.remove(..text.len_chars().saturating_sub(200));
            for _ in 0..8 {
                text.insert(rng.usize(..=text.len_chars()), pieces[rng.usize(..pieces.len())]);
            }
            assert_eq!(all_lines(&highlighter, &mut file, &text).len(), text.len_lines());
        }
    }
}

#[test]
fn a_fence_is_known_by_name_alias_or_path() {
    let name = |info| Language::for_fence(info).map(Language::name);
    for info in ["rust", "RS", "rust,no_run", "{.rust}", "rust title=a.py", "src/a.rs", "1:9:a.rs"]
    {
        assert_eq!(name(info), Some("rust"), "{info}");
    }
    assert_eq!(["c++", "", "text", "a.b"].map(name), [Some("cpp"), None, None, None]);
}

#[test]
fn a_frame_never_waits_and_a_job_wakes_the_loop_once() {
    let wakes = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&wakes);
    let highlighter = Highlighter::new(move || _ = count.fetch_add(1, Ordering::Relaxed));
    let (release, held) = mpsc::channel::<()>();
    highlighter.worker.as_ref().unwrap().run(move |_| held.recv().is_ok());

    let (mut shown, text) = (file("a.rs"), Rope::from("fn a() {}"));
    for _ in 0..3 {
        assert_eq!(shown.lines(&highlighter, &text, 0..1), [LineColors::default()]);
    }
    file("closed.rs").lines(&highlighter, &text, 0..1);
    drop(release);
    assert_eq!(all_lines(&highlighter, &mut shown, &text)[0].token_at(0), Some(Keyword));
    assert_eq!(wakes.load(Ordering::Relaxed), 1);
}

#[test]
fn lines_keep_their_colours_while_an_edit_is_parsed() {
    let (highlighter, mut file) = (highlighter(), file("a.rs"));
    let mut text = Rope::from("fn a() {}\nconst B: &str = \"b\"; // c\nstruct D;\n");
    let before = all_lines(&highlighter, &mut file, &text);
    text.insert(0, "\n\n");
    assert_eq!(file.lines(&highlighter, &text, 2..5), before[..3]);
    all_lines(&highlighter, &mut file, &text);
    text.insert(text.line_to_char(3) + 18, "日本語");
    let guess = file.lines(&highlighter, &text, 0..text.len_lines());
    assert_eq!(guess, all_lines(&highlighter, &mut file, &text));
}

#[test]
fn an_edited_text_ends_up_coloured_like_a_fresh_one() {
    let lines = ["fn a() { b(\"é\") }\n", "// 日本\n", "/* a\nb */\n", "const C: u8 = 1;\n", "\n"];
    let (highlighter, mut edited) = (highlighter(), file("a.rs"));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut items: Vec<_> = (0..150).map(|_| lines[rng.usize(..lines.len())]).collect();
    for _ in 0..30 {
        let at = rng.usize(..items.len() - 3);
        items.splice(at..at + rng.usize(..3), (0..2).map(|_| lines[rng.usize(..lines.len())]));
        let text = Rope::from(items.concat());
        edited.lines(&highlighter, &text, at..at + 1000);
        if rng.bool() {
            let fresh = all_lines(&highlighter, &mut file("a.rs"), &text);
            assert_eq!(all_lines(&highlighter, &mut edited, &text), fresh);
        }
    }
}

#[test]
fn two_windows_on_one_text_both_come_to_rest() {
    let (highlighter, mut file) = (highlighter(), file("a.rs"));
    let text = Rope::from("fn a() {}\n".repeat(1000));
    let mut first = |lines: Range<usize>| file.lines(&highlighter, &text, lines)[0].token_at(0);
    assert_eq!(settled(&highlighter, || [first(0..9), first(900..909)]), [Some(Keyword); 2]);
    assert_eq!(first(500..509), None, "what was never on screen has been coloured");
}

#[test]
fn streamed_code_changes_colour_only_toward_how_it_ends() {
    let code = "impl A {\n    fn b(&self) -> C {\n        let d = e(\n            \"f\",\n        );\n        \
                match d {\n            Some(g) => g.h(),\n            None => 1,\n        }\n    }\n}\n";
    let (highlighter, count) = (highlighter(), code.lines().count());
    let whole = all_lines(&highlighter, &mut file("a.rs"), &Rope::from(code));
    let mut last: Vec<LineColors> = Vec::new();
    for (lines, growing) in (1..=count).map(|lines| (lines, true)).chain([(count, false)]) {
        assert_eq!(fence(&highlighter, code, lines, growing)[..last.len()], last);
        let now = settled(&highlighter, || fence(&highlighter, code, lines, growing));
        for (line, before) in last.iter().enumerate() {
            assert!([before, &whole[line]].contains(&&now[line]), "line {line} of {lines}");
        }
        last = now;
    }
    assert_eq!(last, whole[..count]);
}

#[test]
fn a_snippet_carries_on_only_from_whole_lines() {
    let highlighter = highlighter();
    settled(&highlighter, || fence(&highlighter, "1", 1, true));
    let longer = settled(&highlighter, || fence(&highlighter, "123", 1, true));
    assert_eq!(longer[0].token_at(2), Some(Number));
}

#[test]
fn twice_the_streamed_code_is_about_twice_the_parsing() {
    let highlighter = highlighter();
    let read = |methods: usize| {
        let (mut file, mut text) = (file("a.rs"), Rope::from("impl A {\n"));
        file.growing = true;
        let method = ["    fn a(&self) -> u8 {\n", "        self.b(\"text\") + 1\n", "    }\n"];
        for line in method.repeat(methods) {
            text.insert(text.len_chars(), line);
            let end = text.len_lines();
            settled(&highlighter, || file.lines(&highlighter, &text, end - 1..end));
        }
        file.pieces_read()
    };
    let (once, twice) = (read(60), read(120));
    assert!(twice < once * 5 / 2, "{once} pieces, then {twice}");
}

#[test]
fn a_text_past_the_limit_is_left_plain_at_no_cost() {
    let highlighter = highlighter();
    let code = format!("fn a() {{}} // {}\n", "a".repeat(MAX_BYTES));
    let plain = [LineColors::default()];
    assert_eq!(file("a.rs").lines(&highlighter, &Rope::from(&*code), 0..1), plain);
    assert_eq!(fence(&highlighter, &code, 1, false), plain);
    assert!(!highlighter.wait());
}

#[test]
fn snippets_are_forgotten_only_once_off_screen() {
    let highlighter = highlighter();
    let frame = |numbers: Range<usize>| {
        let first = |n| fence(&highlighter, &format!("fn a{n}() {{}}\n"), 1, false)[0].token_at(0);
        let colored = numbers.filter_map(first).count();
        highlighter.sweep();
        colored
    };
    assert_eq!(settled(&highlighter, || frame(0..200)), 200);
    frame(0..0);
    assert_eq!([frame(190..200), frame(0..10)], [10, 0]);
}

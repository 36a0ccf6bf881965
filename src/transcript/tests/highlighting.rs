//! The colours of fences and diffs.

use super::*;
use crate::protocol::FileDiff;
use crate::syntax::Highlighter;
use crate::text::Token;

fn frame(transcript: &mut Transcript, highlighter: &Highlighter, width: usize) -> Vec<Row> {
    let mut rows = all_rows(transcript, width);
    let plain: Vec<_> = rows.iter().map(shown).collect();
    transcript.highlight(&mut rows, highlighter);
    assert!(rows.iter().map(shown).eq(plain), "colours changed the text");
    rows
}

fn settled(transcript: &mut Transcript, highlighter: &Highlighter, width: usize) -> Vec<Row> {
    loop {
        let rows = frame(transcript, highlighter, width);
        if !highlighter.wait() {
            return rows;
        }
    }
}

/// The text that has all of these tokens.
fn marked<'r>(rows: &'r [Row], tokens: &[Token]) -> Vec<&'r str> {
    let spans = rows.iter().flat_map(|row| row.spans.iter());
    let all = spans.filter(|span| tokens.iter().all(|one| span.look.tokens().any(|it| it == *one)));
    all.map(|span| span.text.as_str()).collect()
}

#[test]
fn fences_are_coloured_inside_lists_and_quotes_and_across_wrapping() {
    let text = "let a\n\n1. b\n   ```py\n   if c:\n   \tpass\n   ```\n> ~~~js\r\n> let d = '日本語日本語'\r\n\n\
                ```\nlet e\n```\n```rust\nfn f";
    let rows = settled(&mut Transcript::of_part(Part::text(text)), &Highlighter::new(|| ()), 22);
    assert_eq!(marked(&rows, &[Token::Keyword]), ["if", "pass", "let", "fn"]);
    assert_eq!(marked(&rows, &[Token::String]), ["'日本語", "日本語'"]);
}

#[test]
fn a_streamed_fence_never_loses_its_colours_and_ends_like_the_whole() {
    let text = "So:\n```rust\nfn a() {\n    format!(\"b\");\n\n    let c = 1;\n}\n```\nDone.";
    for size in [1, 3, 11, 40] {
        let (highlighter, (mut session, id)) = (Highlighter::new(|| ()), Session::replying(""));
        let mut keywords = 0;
        for delta in text.as_bytes().chunks(size) {
            session.transcript.grow(id, str::from_utf8(delta).unwrap());
            let at_once = frame(&mut session.transcript, &highlighter, 40);
            assert!(marked(&at_once, &[Token::Keyword]).len() >= keywords);
            let rows = settled(&mut session.transcript, &highlighter, 40);
            let now = marked(&rows, &[Token::Keyword]);
            assert!(["fn", "let"].starts_with(&now), "{now:?}");
            keywords = now.len();
        }
        session.record(Change::PartClosed { id, part: Part::text(text) });
        session.finish_step();
        let whole = settled(&mut reopened(&session.transcript), &Highlighter::new(|| ()), 40);
        assert_eq!(frame(&mut session.transcript, &highlighter, 40), whole);
        assert_eq!(keywords, 2);
    }
}

#[test]
fn each_side_of_each_hunk_is_coloured_by_itself_under_the_marks_of_the_diff() {
    let hunks = "@@ -1,3 +1,3 @@\n-/* let a\n+let a = 1;\n let b = 2; // */\n-const C: u8 = 3;\n\
                 +const C: u8 = 4;\n let s = \"open\n@@ -9 +9 @@\n-fn d() {}\n\\ No newline at end of file\n";
    let diff = FileDiff { path: "src/a.rs".into(), hunks: hunks.into(), added: 2, removed: 3 };
    let highlighter = Highlighter::new(|| ());
    diff_rows(&diff, 40, 99, &highlighter);
    highlighter.wait();
    let asked = diff_rows(&diff, 40, 99, &highlighter);
    assert_eq!(marked(&asked, &[Token::Keyword, Token::DiffAdded]), ["let", "const"]);
    assert_eq!(marked(&asked, &[Token::Keyword, Token::DiffRemoved]), ["const", "fn"]);
    assert_eq!(marked(&asked, &[Token::Number, Token::DiffAddedWord]).last(), Some(&"4"));

    // Once allowed, the same edit is in the transcript, coloured from its first frame.
    let result = ToolResult { diff: Some(diff), ..ToolResult::new("", "") };
    let call = ToolCall { status: ToolStatus::Completed, result, ..ToolCall::default() };
    let done = frame(&mut Transcript::of_part(Part::Tool(call)), &highlighter, 44);
    assert_eq!(marked(&done, &[Token::Keyword]), marked(&asked, &[Token::Keyword]));
}

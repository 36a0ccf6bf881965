use super::fuzz::all_rows;
use super::*;
use crate::text::Token;
use crate::text::layout::LineRow;

#[track_caller]
fn check(text: &str, width: usize, expected: &[&str]) {
    let shown = |row: &LineRow| row.spans.iter().map(|span| span.text.as_str()).collect::<String>();
    let rows: Vec<_> =
        all_rows(text, width).iter().map(|row| shown(row).trim_end().to_owned()).collect();
    assert_eq!(rows, expected);
}

fn styled(text: &str, token: Token) -> Vec<String> {
    let spans = all_rows(text, 80).into_iter().flat_map(|row| row.spans.to_vec());
    spans.filter(|span| span.look.tokens().any(|it| it == token)).map(|span| span.text).collect()
}

#[test]
fn inline_markup_is_concealed() {
    let text = "*a* **b `c`** ~~d~~ `` e`f `` \\*g &amp; <T>";
    check(text, 80, &["a b c d e`f *g & <T>"]);
    assert_eq!(styled(text, Token::Strong), ["b ", "c"]);
    assert_eq!(styled(text, Token::Code), ["c", "e`f"]);
}

#[test]
fn what_only_looks_like_markup_stays() {
    for text in ["__init__.py and snake_case_name", "2 * 3 * 4, a[0][1], ~5~", "#1 **open", "-1"] {
        check(text, 80, &[text]);
    }
}

#[test]
fn a_link_shows_where_it_leads() {
    check(
        "[the **docs**](http://a.b) <http://c.d> [](x)",
        80,
        &["the docs (http://a.b) http://c.d  (x)"],
    );
}

#[test]
fn emphasis_spans_the_lines_of_a_paragraph_and_no_further() {
    check("> a **b\n> c** d", 80, &["▎ a b", "▎ c d"]);
    check("- a **b\n- c** d", 80, &["• a **b", "• c** d"]);
}

#[test]
fn lists_and_quotes_hang() {
    let text = "- one two three\n  10. four five\n> - [x] six seven";
    check(
        text,
        14,
        &["• one two", "  three", "  10. four", "      five", "▎ • ✓ six", "▎     seven"],
    );
}

#[test]
fn headings_and_rules() {
    check(
        "# One\nTwo\n===\n\n* * *\n####### x",
        9,
        &["One", "Two", "─────────", "", "─────────", "####### x"],
    );
    assert_eq!(styled("## a\n### b\nc\n---", Token::Subheading), ["b", "c"]);
}

#[test]
fn nothing_in_a_fence_is_markup() {
    let text = "````md\n# *a*\n```\n\n````\n*b*";
    check(text, 80, &["╭ md", "│ # *a*", "│ ```", "│", "╰", "b"]);
    check("a\n\n    *b*", 80, &["a", "", "    *b*"]);
}

#[test]
fn a_fence_lines_up_in_a_list_and_ends_with_its_quote() {
    let text = "1. a\n\n   ```\n     b\n\nc\n   ```";
    check(text, 80, &["1. a", "", "   ╭", "   │   b", "   │", "   │ c", "   ╰"]);
    check("> ```\n> > a\n*b*", 80, &["▎ ╭", "▎ │ > a", "b"]);
}

#[test]
fn tables_align_then_wrap_then_give_up() {
    let text = "| name | n |\n|---|--:|\n| 日本語 `a|b` | 100 |\n| x \\| y |";
    check(text, 80, &["name       │   n", "───────────┼────", "日本語 a|b │ 100", "x | y      │"]);
    check(text, 12, &["name   │   n", "───────┼────", "日本語 │ 100", "a|b    │", "x | y  │"]);
    check(text, 8, &["name │ n", "────────", "日本語", "a|b │", "100", "x | y"]);
}

#[test]
fn lines_are_the_source_without_blank_ends_or_carriage_returns() {
    let document = Document::new("\n \r\n# a\r\n\r\n- *b*  \r\n\n ");
    let lines: Vec<_> = (0..document.len()).map(|line| document.text(line)).collect();
    assert_eq!(lines, ["# a", "", "- *b*  "]);
}

#[test]
fn a_token_makes_little_stale_however_long_the_block() {
    for (start, line) in
        [("```\n", "code\n"), ("", "- item\n"), ("", "words\n"), ("a|b\n-|-\n", "c|d\n")]
    {
        let mut document = Document::new(&format!("{start}{}", line.repeat(1000)));
        let length = document.len();
        let stale = document.push("more");
        assert_eq!(stale.text, length);
        assert!(length - stale.look <= scan::PARAGRAPH_LINES, "{line:?} gave {stale:?}");
    }
}

#[test]
fn code_blocks_are_found_with_and_without_their_fences() {
    let document = Document::new("a\n```\nb\n\n```\n~~~\n~~~\n> ```\n> c\nd\n```rust\ne\n\n");
    let blocks: Vec<_> = document.code_blocks().map(|block| (block.outer, block.inner)).collect();
    assert_eq!(blocks, [(1..5, 2..4), (5..7, 6..6), (7..9, 8..9), (10..12, 11..12)]);
    let first = |line| document.code_block_at(line).map(|block| block.outer.start);
    assert_eq!([0, 1, 3, 4, 9, 12].map(first), [None, Some(1), Some(1), Some(1), None, None]);
}

#[test]
fn a_link_is_found_from_any_of_its_bytes() {
    let link = |marked: &str| {
        let before = &marked[..marked.find('‸').unwrap()];
        let (line, byte) = (before.matches('\n').count(), before.rsplit('\n').next()?.len());
        Document::new(&marked.replace('‸', "")).link_at(line, byte)
    };
    for (marked, target) in [
        ("- see ‸[日本](a.md#b \"title\")", Some("a.md#b")),
        ("see [the\n‸docs](<a b>)", Some("a b")),
        ("| [a](b) | [c](‸d) |\n|-|-|", Some("d")),
        ("[‸a][B]\n\n[b]: <c>", Some("c")),
        ("<‸a@b.c>", Some("mailto:a@b.c")),
        ("(at https://a.b/c_(‸d)).", Some("https://a.b/c_(d)")),
        ("```\nget('‸http://a.b/?to=http://c')", Some("http://a.b/?to=http://c")),
        ("```\n[‸a](b)", None),
        ("[a](b)‸ http://c", None),
        ("a[‸0] http://", None),
    ] {
        assert_eq!(link(marked).as_deref(), target, "{marked}");
    }
}

//! What holds for any text, cut anywhere, at any width.

use fastrand::Rng;

use super::*;
use crate::protocol::PageAt;
use crate::protocol::{FileDiff, Outcome, Prose};
use crate::text::display;

const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    " ",
    "    ",
    "\t",
    "word",
    "two words",
    "日本語",
    "👩‍👩‍👧",
    "e\u{301}",
    "\u{301}",
    "*",
    "**",
    "_",
    "__",
    "~~",
    "~",
    "`",
    "``",
    "\n```",
    "\n~~~\n",
    "\n# ",
    "\n- ",
    "\n  1. ",
    "[x] ",
    "\n> ",
    ">",
    "\n---",
    "\n===",
    "|",
    "\n| a | b |",
    "\n|:-|-:|\n",
    "[",
    "![",
    "](u)",
    "]",
    "<",
    "<b>",
    "<http://a>",
    "\\",
    "&amp;",
    "&#27;",
    "&#10;",
    "\x1b",
    "\x1b[31m",
    "\x1b]0;",
    "\x07",
    "\x08",
    "\0",
    "\u{9b}",
    "\u{202e}",
    "\u{2028}",
    "\u{a0}",
    "\x0c",
    "\n+",
    "\n-",
    "\n@@ -1 +9 @@\n",
];

fn text(rng: &mut Rng, pieces: usize) -> String {
    (0..rng.usize(..=pieces)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn splice(mirror: &mut Vec<String>, transcript: &mut Transcript) {
    for lines::Splice { lines, with } in transcript.take_splices() {
        mirror.splice(lines, with);
    }
    assert_eq!(*mirror, lines(transcript));
    assert_eq!(mirror.len(), transcript.line_count());
    assert!(!mirror.iter().any(|line| line.contains('\n')));
}

/// Every line has rows, and they fit, hold no control and point into their line.
fn assert_sound(rows: &[Row], lines: &[String], width: usize) {
    let mut numbers: Vec<_> = rows.iter().map(|row| row.line).collect();
    numbers.dedup();
    assert_eq!(numbers, Vec::from_iter(0..lines.len()));
    for row in rows {
        let line = &lines[row.line];
        let glyphs = || row.spans.iter().flat_map(|span| span.glyphs());
        assert!(glyphs().map(|glyph| glyph.width).sum::<usize>() <= width, "{line:?}: {row:?}");
        assert!(glyphs().all(|glyph| line.get(glyph.source).is_some()), "{line:?}: {row:?}");
        assert!(
            row.spans.iter().all(|span| display::printable(&span.text) == span.text),
            "{row:?}"
        );
    }
}

fn assert_streams_as_whole(rng: &mut Rng, whole: &str, longest_delta: usize) {
    let width = rng.usize(1..60);
    let (mut session, id) = Session::replying("");
    let transcript = &mut session.transcript;
    let mut mirror = Vec::new();
    let mut rest = whole;
    while !rest.is_empty() {
        let (delta, after) = rest.split_at(rest.ceil_char_boundary(rng.usize(1..=longest_delta)));
        rest = after;
        transcript.grow(id, delta);
        let rows = all_rows(transcript, width);
        let so_far = &whole[..whole.len() - rest.len()];
        assert!(rows == all_rows(&mut reopened(transcript), width), "{so_far:?} at {width}");
        splice(&mut mirror, transcript);
        assert_sound(&rows, &mirror, width);
    }
}

#[test]
fn streamed_markdown_looks_like_the_whole_text_at_every_moment() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let whole = text(&mut rng, 40);
        assert_streams_as_whole(&mut rng, &whole, 8);
    }
}

#[test]
fn so_do_long_tables_paragraphs_and_lines() {
    let mut rng = Rng::with_seed(2);
    let table: String = (0..80).map(|row| format!("|{}|b|\n", "a".repeat(row / 4))).collect();
    assert_streams_as_whole(&mut rng, &format!("a|b\n-|-\n{table}"), 40);
    assert_streams_as_whole(&mut rng, &"a *b\nc* d\n".repeat(20), 8);
    for start in ["a *b\n", "# ", "```\n", "> - ", "a|b\n-|-\n|"] {
        let line = "*日本* words ".repeat(600);
        assert_streams_as_whole(&mut rng, &format!("{start}{line}\n---\nend"), 3000);
    }
}

fn act(rng: &mut Rng, session: &mut Session) {
    let last = session.transcript.messages().last().filter(|last| last.id == session.step);
    let Some(parts) = last.map(|step| step.parts.len()) else { return session.step() };
    let id = PartId { message: session.step, index: rng.usize(..=parts).saturating_sub(1) };
    let said = text(rng, 12);
    match rng.usize(..14) {
        0 => session
            .ask_with(vec![Part::text(&said), Part::Attachment { name: said.clone(), text: said }]),
        1 => session.step(),
        2 => drop(session.open(Part::text(said))),
        3 => drop(session.open(Part::Reasoning(Prose { text: said, provider_data: None }))),
        4 => drop(session.call(&text(rng, 2), &serde_json::json!({ "command": said }).to_string())),
        5 => session.record(Change::ToolStarted { id }),
        6 => {
            let diff = FileDiff { path: text(rng, 3), hunks: said.clone(), added: 1, removed: 1 };
            let result = ToolResult {
                diff: rng.bool().then_some(diff),
                ..ToolResult::new(said, text(rng, 3))
            };
            session.finish_call(
                id,
                rng.choice([ToolStatus::Completed, ToolStatus::Error]).unwrap(),
                result,
            );
        }
        7 => session.finish_step(),
        8 => session.record(Change::StepDiscarded { message: session.step }),
        9 => session.record(Change::TurnEnded {
            turn: session.turn,
            outcome: Outcome::Failed { error: said },
        }),
        10 => session.record(Change::PartClosed { id, part: Part::text(said) }),
        11 if rng.u8(..4) == 0 => {
            session.record(Change::Cleared { settings: None });
            session.ask(&said);
        }
        _ => session.transcript.grow(id, &said),
    }
}

fn page(all: &[Message], end: usize, limit: usize) -> Page {
    Page { messages: all[end.saturating_sub(limit)..end].to_vec(), has_earlier: end > limit }
}

#[test]
fn any_session_looks_as_it_does_when_paged_in_again() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let width = rng.usize(1..60);
        let (mut session, mut mirror) = (Session::default(), Vec::new());
        for _ in 0..40 {
            act(rng, &mut session);
            if rng.bool() {
                splice(&mut mirror, &mut session.transcript);
                assert_sound(&all_rows(&mut session.transcript, width), &mirror, width);
            }
        }
        let all = session.transcript.messages().to_vec();
        let limit = rng.usize(1..6);
        // In half of the cases it had shown other messages, as when it fell behind.
        let seen = if rng.bool() { rng.usize(..=all.len()) } else { 0 };
        let (mut paged, mut mirror) = (Transcript::new(page(&all, seen, limit)), Vec::new());
        splice(&mut mirror, &mut paged);
        paged.restart(page(&all, all.len(), limit));
        // From either side of a hole, or from the middle of one as for a bookmark.
        while let Some(nearest) = paged.missing(0..=usize::MAX, rng.usize(..=paged.line_count())) {
            let anywhere = rng.choice(&all).and_then(|it| paged.missing_message(it.id));
            let at = anywhere.unwrap_or(nearest);
            let end = match at {
                PageAt::Before(id) => all.partition_point(|it| it.id < id),
                PageAt::From(id) => (all.partition_point(|it| it.id < id) + limit).min(all.len()),
            };
            paged.insert(at, page(&all, end, limit));
            splice(&mut mirror, &mut paged);
            assert_sound(&all_rows(&mut paged, width), &mirror, width);
        }
        assert_eq!(
            all_rows(&mut paged, width),
            all_rows(&mut session.transcript, width),
            "seed {seed}"
        );
    }
}

#[test]
fn any_view_is_a_stretch_of_the_whole_and_can_show_any_cursor() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let (mut session, mut mirror) = (Session::of_turns(1), Vec::new());
        let (width, height) = (rng.usize(1..50), rng.usize(1..12));
        let mut view = viewport(width, height);
        for _ in 0..40 {
            act(rng, &mut session);
            let transcript = &mut session.transcript;
            match rng.usize(..12) {
                0 => transcript.set_all_folds(rng.choice([Fold::Open, Fold::Closed]).unwrap()),
                _ => drop(transcript.toggle_fold(rng.usize(..=transcript.line_count()))),
            }
            splice(&mut mirror, transcript);
            let whole = all_rows(transcript, width);
            assert_sound(&whole, &mirror, width);
            let stretches = Vec::from_iter(whole.windows(height.min(whole.len())));
            assert!(stretches.contains(&&view.rows(transcript)[..]));

            let (top, by) = (rng.usize(..stretches.len()), rng.isize(-5..5));
            view.scroll(transcript, isize::MIN);
            view.scroll(transcript, top as isize);
            view.scroll(transcript, by);
            let top = top.saturating_add_signed(by).min(stretches.len() - 1);
            assert_eq!(view.rows(transcript), stretches[top], "seed {seed}");

            let line = rng.usize(..mirror.len());
            let cursor = Point { line, byte: rng.usize(..=mirror[line].len()) };
            view.reveal(transcript, cursor);
            let (column, row) = view.locate(transcript, cursor).unwrap();
            assert!(column < width && view.rows(transcript)[row].line == line, "seed {seed}");
        }
    }
}

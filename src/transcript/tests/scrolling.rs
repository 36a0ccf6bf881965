//! Following, anchoring, the cursor, and what a frame costs.

use super::*;
use crate::protocol::PageAt;
use crate::text::layout::SEGMENT_BYTES;

fn at(line: usize, byte: usize) -> Point {
    Point { line, byte }
}

#[test]
fn it_follows_only_while_at_the_end() {
    let (mut session, id) = Session::replying("1\n2\n3\n4");
    let (transcript, view) = (&mut session.transcript, &mut viewport(20, 2));
    transcript.grow(id, "\n5");
    assert_eq!(screen(view, transcript), ["  4", "  5"]);
    view.scroll(transcript, -1);
    assert!(view.has_more_below(transcript) && !view.has_news(transcript));
    transcript.grow(id, "\n6");
    assert_eq!(screen(view, transcript), ["  3", "  4"]);
    assert!(view.has_news(transcript));
    view.scroll(transcript, 100);
    transcript.grow(id, "\n7");
    assert_eq!(screen(view, transcript), ["  6", "  7"]);
    view.hold(transcript);
    transcript.grow(id, "\n8");
    assert_eq!(screen(view, transcript), ["  6", "  7"]);
}

#[test]
fn a_view_that_filled_up_from_above_holds_still_too() {
    let (mut session, id) = Session::replying("4\n5\n6\n7");
    let (transcript, view) = (&mut session.transcript, &mut viewport(20, 3));
    view.align(transcript, at(7, 0), Edge::Top);
    assert_eq!(screen(view, transcript), ["  5", "  6", "  7"]);
    transcript.grow(id, "\n8");
    assert_eq!(screen(view, transcript), ["  5", "  6", "  7"]);
}

#[test]
fn scrolling_up_where_all_fits_keeps_following() {
    let (mut session, _) = Session::replying("hi");
    let mut view = viewport(20, 10);
    view.scroll(&mut session.transcript, -3);
    assert!(view.is_following());
}

#[test]
fn it_stays_on_its_text_through_paging_and_resizing() {
    let mut earlier = Session::of_turns(20).transcript.messages;
    let page = Page { messages: earlier.split_off(20), has_earlier: true };
    let (transcript, view) = (&mut Transcript::new(page), &mut viewport(40, 5));
    assert_eq!(view.missing(transcript, 0), None);
    view.scroll(transcript, -1000);
    view.scroll(transcript, 5);
    let at = view.missing(transcript, 0).unwrap();
    let before = screen(view, transcript);
    assert_eq!(before[0], "  and more and more and more and more");

    for _ in 0..2 {
        transcript.insert(at, Page { messages: earlier.clone(), has_earlier: false });
    }
    assert_eq!(transcript.messages().len(), 40);
    assert_eq!(screen(view, transcript), before);
    assert!(view.missing(transcript, 0).is_none() && !view.is_following());
    view.resize(100, 5);
    assert!(screen(view, transcript)[0].starts_with("  answer 10 "));
    view.resize(40, 5);
    assert_eq!(screen(view, transcript), before);
}

#[test]
fn a_step_after_a_hole_has_no_header_that_paging_could_take_away() {
    let (mut session, _) = Session::replying("first");
    session.step();
    session.call("read", "{}");
    session.open(Part::text("a\nb\nc\nd"));
    let mut earlier = session.transcript.messages;
    let page = Page { messages: earlier.split_off(2), has_earlier: true };
    let (transcript, view) = (&mut Transcript::new(page), &mut viewport(40, 4));
    view.scroll(transcript, -100);
    assert_eq!(screen(view, transcript), ["  ▸ read  …", "", "  a", "  b"]);
    transcript.insert(
        PageAt::Before(transcript.messages()[0].id),
        Page { messages: earlier, has_earlier: false },
    );
    assert_eq!(screen(view, transcript), ["  ▸ read  …", "", "  a", "  b"]);
    view.scroll(transcript, -1);
    assert_eq!(screen(view, transcript), ["  first", "  ▸ read  …", "", "  a"]);
}

#[test]
fn a_cursor_is_revealed_aligned_and_confined() {
    let (mut session, _) = Session::replying("4\n5\n6\n7\n8\n9");
    let (transcript, view) = (&mut session.transcript, &mut viewport(20, 3));
    view.reveal(transcript, at(8, 0));
    assert_eq!(view.locate(transcript, at(8, 0)), Some((2, 1)));
    assert!(!view.is_following());
    view.reveal(transcript, at(4, 0));
    assert_eq!(screen(view, transcript), ["  4", "  5", "  6"]);
    assert_eq!(view.locate(transcript, at(8, 0)), None);
    assert_eq!(view.confine(transcript, at(8, 0)), at(6, 0));
    for (edge, row) in [(Edge::Top, 0), (Edge::Middle, 1), (Edge::Bottom, 2)] {
        view.align(transcript, at(6, 0), edge);
        assert_eq!(view.locate(transcript, at(6, 0)), Some((2, row)));
    }
    view.reveal(transcript, at(9, 0));
    assert!(view.is_following());
}

#[test]
fn a_cursor_on_markup_shows_on_the_next_glyph() {
    let (mut session, _) = Session::replying("- **日本** x\n\na");
    let view = viewport(20, 10);
    let mut column = |line, byte| view.locate(&mut session.transcript, at(line, byte)).unwrap().0;
    assert_eq!([0, 2, 4, 7, 10, 13, 99].map(|byte| column(4, byte)), [2, 4, 4, 6, 8, 9, 9]);
    assert_eq!(column(5, 0), 2);
}

#[test]
fn a_position_outlives_changes_above_it() {
    let (mut session, _) = Session::replying("");
    let call = session.call("bash", "{}");
    session.open(Part::text("here"));
    session.finish_call(call, ToolStatus::Completed, ToolResult::new("a\nb", ""));
    let transcript = &mut session.transcript;
    let here = transcript.position(at(6, 2)).unwrap();
    transcript.toggle_fold(4);
    let inside = transcript.position(at(6, 0)).unwrap();
    assert_eq!(transcript.point(here), at(8, 2));
    transcript.toggle_fold(4);
    assert_eq!([here, inside].map(|position| transcript.point(position)), [at(6, 2), at(4, 0)]);
}

#[test]
fn frames_cost_the_same_at_any_length() {
    let layouts = |turns| {
        let transcript = &mut reopened(&Session::of_turns(turns).transcript);
        assert_eq!(transcript.cache.layouts, 0);
        let view = &mut viewport(80, 24);
        let mut counts = Vec::new();
        let mut frame = |view: &mut Viewport, transcript: &mut Transcript| {
            view.rows(transcript);
            counts.push(std::mem::take(&mut transcript.cache.layouts));
        };
        frame(view, transcript);
        frame(view, transcript);
        view.reveal(transcript, at(0, 0));
        frame(view, transcript);
        view.resize(60, 24);
        frame(view, transcript);
        counts
    };
    let counts = layouts(50);
    assert_eq!(layouts(50_000), counts);
    assert!(counts[1] == 0 && counts.iter().all(|count| *count <= 25), "{counts:?}");
}

#[test]
fn a_streamed_token_lays_out_and_splices_only_the_end() {
    for (start, token) in [("```\n", "let a = 1;\n"), ("", "- **item**\n"), ("", "Words.\n\n")] {
        let (mut session, id) = Session::replying(&format!("{start}{}", token.repeat(5000)));
        let (transcript, view) = (&mut session.transcript, &mut viewport(80, 24));
        view.rows(transcript);
        transcript.take_splices();
        for delta in [&token[..3], &token[3..]].repeat(50) {
            transcript.cache.layouts = 0;
            transcript.grow(id, delta);
            view.rows(transcript);
            let splices = transcript.take_splices();
            assert!(transcript.cache.layouts <= 2, "{} layouts", transcript.cache.layouts);
            assert!(
                matches!(&splices[..], [only] if only.lines.len() <= 1 && only.with.len() <= 2)
            );
        }
    }
}

#[test]
fn a_huge_line_is_laid_out_only_where_it_shows() {
    let text = format!("start {}end", "word 日本 ".repeat(5_000_000 / 12));
    let (mut session, _) = Session::replying(&text);
    let (transcript, view) = (&mut session.transcript, &mut viewport(80, 24));
    assert!(screen(view, transcript)[23].ends_with("end"));
    for byte in [0, 600 * SEGMENT_BYTES] {
        view.reveal(transcript, at(4, byte));
        assert!(view.locate(transcript, at(4, byte)).is_some());
    }
    assert!(transcript.cache.layouts <= 6, "{} layouts", transcript.cache.layouts);
}

//! What each kind of message and part looks like, and what its lines hold.

use super::*;
use crate::protocol::{FileDiff, Outcome, Prose};

const REPLY: &str = "\
## Why it fails

The test sleeps on the **wall clock**, so a slow runner misses the deadline 🐢. See `retry_after` \
and [the guide](https://example.com/time).

1. 時計を注入して、テストから時間を進められるようにします。
2. Keep the jitter:
   - [x] seeded 👩‍👩‍👧
   - [ ] bounded

```rust
let wait = policy.delay(attempt).min(MAX_DELAY);
```

| Runner | Before | After |
|:--|--:|--:|
| linux 🐧 | 2.1 s | 3 ms |
| 東京 (shared, under load) | timeout | 4 ms |

> Real time has no place in a unit test.
";

fn diff() -> FileDiff {
    let hunks = "@@ -98,3 +98,3 @@\n fn retry() {\n-\tsleep(wait);\n+\tclock.sleep(wait); // 待つ\n }\n\
                 @@ -120 +120,2 @@\n }\n+// done\n";
    FileDiff { path: "src/net.rs".into(), hunks: hunks.into(), added: 2, removed: 1 }
}

fn reasoning(text: &str) -> Part {
    Part::Reasoning(Prose { text: text.into(), provider_data: None })
}

fn conversation() -> Session {
    let mut session = Session::default();
    let log = Part::Attachment { name: "stdin".into(), text: "run 41\nFAILED\n".into() };
    session.ask_with(vec![Part::text("Why does *retry_after* fail on CI? See @src/net.rs"), log]);
    session.step();
    session.open(reasoning("**Checking the clock**\n\nIt may depend on real time."));
    session.open(Part::text("I will look at the test first."));
    let read = session.call("read", r#"{"path":"src/net.rs"}"#);
    let test = session.call("bash", r#"{"command":"cd crates/net &&\ncargo test retry"}"#);
    session.finish_step();
    session.finish_call(read, ToolStatus::Completed, ToolResult::new("fn retry() {}", "212 lines"));
    let output = "1\n2\n3\n4\n\x1b[31merror\x1b[m: test failed\nleft: 1\nright: 2\n";
    session.finish_call(test, ToolStatus::Error, ToolResult::new(output, "exit 101"));
    session.step();
    let edit = session.call("edit", r#"{"path":"./src/net.rs"}"#);
    session.finish_step();
    let result = ToolResult { diff: Some(diff()), ..ToolResult::default() };
    session.finish_call(edit, ToolStatus::Completed, result);
    session.step();
    session.open(Part::text(REPLY));
    session.finish_step();
    session.ask("Thanks");
    let outcome = Outcome::Failed { error: "The provider refused the key in ACME_API_KEY.".into() };
    session.record(Change::TurnEnded { turn: session.turn, outcome });
    session
}

fn picture(rows: impl IntoIterator<Item = Row>) -> String {
    rows.into_iter().map(|row| shown(&row) + "\n").collect()
}

#[test]
fn a_conversation() {
    let mut transcript = conversation().transcript;
    insta::assert_snapshot!("narrow", picture(all_rows(&mut transcript, 40)));
    insta::assert_snapshot!("wide", picture(all_rows(&mut transcript, 80)));
    transcript.set_all_folds(Fold::Open);
    insta::assert_snapshot!("unfolded_lines", lines(&transcript).join("\n"));
}

#[test]
fn a_reply_is_mirrored_exactly() {
    assert!(lines(&conversation().transcript).join("\n").contains(REPLY));
}

#[test]
fn a_call_through_its_stages() {
    let (mut session, _) = Session::replying("");
    let mut view = viewport(30, 20);
    let mut body = |session: &mut Session| screen(&mut view, &mut session.transcript).split_off(4);
    let id = session.call("bash", "");
    session.transcript.grow(id, r#"{"command": "cargo te"#);
    assert_eq!(body(&mut session), ["  ▸ bash  cargo te  …"]);
    session.transcript.grow(id, r#"st --workspace"}"#);
    session.finish_step();
    session.record(Change::ToolStarted { id });
    session.transcript.grow(id, &format!("1\n2\n3\n4\n{}\n 10%\r 90%", "5".repeat(40)));
    let long = format!("    {}…", "5".repeat(25));
    let running = ["  ▸ bash  cargo test…  running", "    2", "    3", "    4", &long, "     90%"];
    assert_eq!(body(&mut session), running);
    session.finish_call(id, ToolStatus::Completed, ToolResult::new("all passed", "ok"));
    assert_eq!(body(&mut session), ["  ▸ bash  cargo test --wo…  ok"]);
}

#[test]
fn reasoning_folds_when_it_ends_unless_the_user_opened_it() {
    for opened in [false, true] {
        let (mut session, _) = Session::replying("");
        let id = session.open(reasoning(""));
        session.transcript.grow(id, "one\ntwo");
        assert_eq!(lines(&session.transcript)[4..], ["thinking", "one", "two"]);
        if opened {
            assert_eq!(session.transcript.set_fold(6, Fold::Open), Some(4));
        }
        session.open(Part::text("so"));
        let thought = if opened { &["thought", "one", "two"][..] } else { &["thought  one"] };
        assert_eq!(lines(&session.transcript)[4..], [thought, &["", "so"]].concat());
    }
}

#[test]
fn toggling_opens_a_glimpse_and_closes_a_diff() {
    let mut transcript = conversation().transcript;
    let before = transcript.line_count();
    let (bash, edit) = (line_of(&transcript, "bash"), line_of(&transcript, "edit"));
    assert_eq!(transcript.toggle_fold(edit + 2), Some(edit));
    assert_eq!(transcript.line_count(), before - 7);
    assert_eq!(transcript.toggle_fold(bash + 1), Some(bash));
    assert_eq!(lines(&transcript)[bash + 1..bash + 3], ["cd crates/net &&", "cargo test retry"]);
    assert_eq!(transcript.toggle_fold(0), None);
}

#[test]
fn motions_find_turns_and_messages() {
    let transcript = conversation().transcript;
    let (model, thanks) = (line_of(&transcript, "wren-2"), line_of(&transcript, "Thanks"));
    let forward =
        |landmark| [0].into_iter().chain(transcript.stops_after(landmark, 0)).collect::<Vec<_>>();
    assert_eq!(forward(Landmark::Turn), [0, thanks - 1]);
    assert_eq!(forward(Landmark::Message), [0, model, thanks - 1, thanks + 2]);
    assert_eq!(transcript.stops_before(Landmark::Message, thanks - 1).next(), Some(model));
    assert_eq!(transcript.stops_before(Landmark::Turn, 0).next(), None);
}

#[test]
fn an_approval_hides_nothing() {
    let rows = picture(command_rows("echo ok \x1b[8m\r; rm  -rf x\u{202e}\r\nls", 16));
    assert_eq!(rows, "$ echo ok ^[[8m\n  ^M; rm  -rf x\n  <202e>^M\n  ls\n");
    insta::assert_snapshot!(
        "approval_diff",
        picture(diff_rows(&diff(), 30, 99, &Default::default()))
    );
}

#[test]
fn what_streams_into_a_call_goes_to_its_renderer_and_not_into_the_rendition() {
    let (mut session, _) = Session::replying("On it.");
    let id = session.call("chart", "{");
    let transcript = &mut session.transcript;
    let due = |transcript: &mut Transcript| transcript.unrendered(Some(1), |_| Some(()));
    due(transcript);
    let rendition = Rendition { subject: None, summary: None, body: Some("a chart".into()) };
    transcript.render_as(id, Some(rendition));
    transcript.grow(id, r#""kind":"#);
    assert_eq!(lines(transcript).last().unwrap(), "a chart");
    assert_eq!(due(transcript)[0].1.arguments, r#"{"kind":"#);
}

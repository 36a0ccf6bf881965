//! `:context`.

use serde_json::json;

use super::setup;
use crate::support::home::Home;
use crate::support::mock::{Mock, Reply, Request};
use crate::support::pty::{ENTER, ESC, Pty};

/// In the context of a turn with two calls, on its first item.
fn opened() -> (Mock, Home, Pty) {
    let (mock, home) = setup("permission_mode = \"full-access\"");
    mock.reply(Reply::tool("bash", json!({ "command": "seq 1000" })));
    mock.reply(Reply::tool("bash", json!({ "command": "echo small" })));
    mock.reply(Reply::text("Counted.")).respond_with(|_| Reply::text("Fine."));
    home.vireo(&["run", "count"]).success();
    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Counted.");
    pty.say("/context").wait_for("| seq 1000");
    (mock, home, pty)
}

fn next_request(mock: &Mock, pty: &mut Pty) -> Request {
    let count = mock.requests().len();
    pty.send("i").say("next");
    mock.wait_for_request(count + 1)
}

#[test]
fn a_line_that_is_deleted_leaves_the_request_once_its_cost_is_shown_and_agreed_to() {
    let (mock, home, mut pty) = opened();
    let before = home.messages();
    assert!(!pty.send("jdd").wait_for("[+]").contains("seq 1000"));
    assert!(!pty.send("u").wait_for("| seq 1000").contains("[+]"));
    let screen = pty.send("\x12").say(":w").wait_for("tokens uncached");
    assert!(screen.contains("1 edit: ") && screen.contains(" → "), "{screen}");
    assert!(!pty.send(ENTER).wait_for("dropped| seq 1000").contains("[+]"));
    assert_eq!(home.messages(), before);
    assert_eq!(next_request(&mock, &mut pty).results(), ["small\n"]);
    assert!(pty.wait_for("Fine.").contains("seq 1000"));

    pty.send(ESC).say(":context").wait_for("| next");
    pty.say("/seq").send("grr").say(":w!").wait_for("Applied 1 edit");
    assert_eq!(next_request(&mock, &mut pty).results().len(), 2);
}

#[test]
fn operators_pin_and_summarise_and_undo_reaches_back_over_a_write() {
    let (mock, _home, mut pty) = opened();
    mock.reply(Reply::text("Two commands ran."));
    pty.send("gpp").wait_for("pinned | count");
    assert!(!pty.send("jgzj").wait_for("summary| Two commands ran.").contains("echo small"));
    pty.say(":w!").wait_for("dropped| echo small");
    pty.send("u").wait_for("       | seq 1000");
    pty.send("\x12").wait_for("summary| Two");
    pty.say(":x").wait_for("Counted.");
    let request = next_request(&mock, &mut pty);
    assert!(request.results().is_empty());
    assert!(request.assistant_texts().concat().contains("Two commands ran."));
}

#[test]
fn edits_that_are_not_written_change_nothing_and_outlast_a_turn_which_they_do_not_touch() {
    let (mock, _home, mut pty) = opened();
    pty.say(":g/bash/d").wait_for("[+]");
    assert_eq!(next_request(&mock, &mut pty).results().len(), 2);
    pty.wait_for("Fine.");
    let screen = pty.send(ESC).say(":context").wait_for("| Fine.");
    assert!(screen.contains("[+]") && !screen.contains("bash"), "{screen}");
    assert!(!pty.say(":e!").wait_for("| seq 1000").contains("[+]"));
}

#[test]
fn a_text_that_no_edit_could_mean_is_refused() {
    let (mock, _home, mut pty) = opened();
    for (keys, cause) in
        [("$x", "is no item"), ("ddp", "out of place"), ("ggdd", "cannot be dropped")]
    {
        pty.send(keys).say(":w!");
        pty.wait_until(cause, |screen| screen.contents().matches(cause).count() == 2);
        pty.say(":e!");
    }
    assert_eq!(next_request(&mock, &mut pty).results().len(), 2);
}

//! Forking and editing a message, from the transcript.

use super::setup;
use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::support::pty::{ESC, Pty};

/// In the transcript of three turns.
fn talked() -> (Mock, Home, Pty) {
    let (mock, home) = setup("");
    mock.respond_with(|request| {
        Reply::text(&format!("Heard {}.", request.user_texts().pop().unwrap().to_uppercase()))
    });
    for args in
        [&["run", "one"][..], &["run", "--continue", "two"], &["run", "--continue", "three"]]
    {
        home.vireo(args).success();
    }
    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Heard THREE.");
    pty.send(ESC).send("\t");
    (mock, home, pty)
}

#[test]
fn a_fork_ends_at_the_message_under_the_cursor_and_leaves_its_parent_whole() {
    let (mock, home, mut pty) = talked();
    let screen = pty.say("?Heard TWO").say(":fork").wait_for("Forked into a new tab; gT goes");
    assert!(screen.contains("2 one (fork)"), "{screen}");
    assert!(screen.contains("Heard TWO.") && !screen.contains("three"), "{screen}");
    pty.send("i").say("other").wait_for("Heard OTHER.");
    assert_eq!(mock.requests()[3].user_texts(), ["one", "two", "other"]);
    assert!(!pty.send(ESC).send("gT").wait_for("Heard THREE.").contains("OTHER"));
    assert_eq!(home.sessions().len(), 2);
}

#[test]
fn an_edited_message_is_sent_in_place_of_the_old_one_and_all_after_it() {
    let (mock, home, mut pty) = talked();
    let screen = pty.say("?Heard TWO").send("C").wait_for("❯ two");
    assert!(screen.contains("Heard ONE.") && !screen.contains("Heard T"), "{screen}");
    pty.say(" again").wait_for("Heard TWO AGAIN.");
    assert_eq!(mock.requests()[3].user_texts(), ["one", "two again"]);
    assert_eq!(home.sessions().len(), 1);
}

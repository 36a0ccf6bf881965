//! Answering the agent's requests.

use serde_json::json;

use super::setup;
use crate::support::mock::{Gate, Reply};
use crate::support::pty::{CTRL_C, CTRL_G, ESC, Pty};

fn bash(command: &str) -> Reply {
    Reply::tool("bash", json!({ "command": command }))
}

#[test]
fn a_request_never_takes_the_keyboard() {
    let (mock, home) = setup("");
    let gate = Gate::default();
    mock.reply(Reply::text("Soon").hold(&gate).call("bash", json!({ "command": "touch made" })));
    mock.reply(Reply::text("Very well."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("Soon");
    pty.send(CTRL_G).send("y").wait_for("nothing waits for an answer");
    pty.send("yes ").wait_for("❯ yes");
    gate.open();
    pty.wait_for("$ touch made");
    assert!(pty.send("yYn and more").wait_for("❯ yes yYn and more").contains("run this?"));

    assert!(pty.send(CTRL_G).send("n").wait_for("Very well.").contains("❯ yes yYn and more"));
    assert_eq!(mock.requests()[1].results(), ["The user denied this call."]);
    assert!(!home.project.join("made").exists());
}

#[test]
fn an_edit_that_waits_is_announced_once() {
    let (mock, home) = setup("");
    mock.reply(Reply::tool("write", json!({ "path": "a.txt", "content": "a" })));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("write a.txt (+1 -0)?");
    let screen = pty.wait_for("waiting");
    assert!(!screen.contains("needs approval"), "{screen}");
    pty.wait_for_no("inbox");
}

#[test]
fn a_denial_can_say_why() {
    let (mock, home) = setup("");
    mock.reply(bash("make")).reply(bash("ninja")).reply(Reply::text("Noted."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("$ make");
    pty.send(CTRL_G).send("N").say("use ninja").wait_for("$ ninja");
    pty.send(ESC).say(":deny not now").wait_for("Noted.");
    let told = ["The user denied this call: use ninja", "The user denied this call: not now"];
    assert_eq!(mock.requests()[2].results(), told);
}

#[test]
fn always_is_saved_for_the_project_until_it_is_removed() {
    let (mock, home) = setup("");
    mock.reply(bash("git status")).reply(bash("git status -s")).reply(Reply::text("Both ran."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("always allow bash(git status *)");
    pty.send(CTRL_G).send("Y").wait_for("Both ran.");
    assert_eq!(home.vireo(&["permission", "list"]).success().stdout, "bash(git status *)\n");

    mock.reply(bash("git status")).reply(Reply::text("ok"));
    assert!(!home.vireo(&["run", "x"]).success().stderr.contains("denied"));

    pty.send(CTRL_G).send("ar").wait_for("1/1");
    pty.send("\x18").wait_for("Nothing is saved");
    assert_eq!(home.vireo(&["permission", "list"]).success().stdout, "");
    home.vireo(&["permission", "remove", "bash"]).failure("no saved rule");
}

#[test]
fn a_change_of_mode_settles_what_waits() {
    let (mock, home) = setup("");
    mock.reply(Reply::tool("write", json!({ "path": "new", "content": "x" })))
        .reply(bash("touch other"))
        .reply(Reply::text("Over."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("write new");
    pty.send(ESC).say(":permissions auto-edit").wait_for("$ touch other");
    pty.say(":permissions read-only").wait_for("Over.");
    assert!(home.project.join("new").exists() && !home.project.join("other").exists());
}

#[test]
fn a_request_too_long_for_the_screen_says_so_and_can_be_read_whole() {
    let (mock, home) = setup("");
    mock.reply(bash(&format!("{}echo the-sting", "true\n".repeat(60))));
    let mut pty = Pty::start(&home, &[]);
    let screen = pty.say("x").wait_for("there is more");
    assert!(!screen.contains("the-sting"), "{screen}");
    pty.send(CTRL_G).send("av").wait_for("Request");
    pty.send("G").wait_for("the-sting");
    pty.send("q").wait_for("there is more");
    assert!(!pty.send(CTRL_C).wait_for("Interrupted.").contains("run this?"));
}

#[test]
fn rules_that_do_not_fit_are_listed_before_they_are_saved() {
    let (mock, home) = setup("");
    let command = "git status && git diff && git log && git show && touch something-that-matters";
    mock.reply(bash(command)).reply(Reply::text("Over."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("always…");
    pty.send(CTRL_G).send("Y").wait_for("bash(touch something-that-matters)");
    assert_eq!(home.vireo(&["permission", "list"]).success().stdout, "");
    pty.say("").wait_for("Over.");
    assert_eq!(home.vireo(&["permission", "list"]).success().stdout.lines().count(), 5);
}

#[test]
fn a_config_that_may_have_lost_a_rule_makes_even_reads_ask() {
    let (mock, home) = setup("permission.deny = [\"read(.env*\"]");
    mock.reply(Reply::tool("read", json!({ "path": ".env" })));
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.say("x").wait_for("read this?").contains("ask · :checkhealth"));
}

//! Picking agents and accounts, and what they have spent.

use std::fs;

use serde_json::json;

use super::setup;
use crate::support::mock::{Gate, KEY, Reply};
use crate::support::pty::{CTRL_G, ENTER, ESC, Pty};

const SHIFT_TAB: &str = "\x1b[Z";

#[test]
fn a_picked_agent_stays_with_its_tab_and_starts_new_sessions() {
    let (mock, home) = setup("");
    mock.respond_with(|request| Reply::text(&format!("On {}.", request.user_texts().concat())));
    let can_edit = || mock.requests().pop().unwrap().tools().contains(&"edit".to_owned());
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.say("a").wait_for("On a.").contains("build · mock-1 · ask"));
    pty.say("/agent nobody").wait_for("use one of build, plan");
    pty.send(CTRL_G).send("sn").send(SHIFT_TAB).say("b").wait_for("On b.");
    pty.wait_for("plan · mock-1 · read-only");
    assert!(!can_edit());
    pty.send(ESC).send("gtic").send(ENTER).wait_for("On ac.");
    assert!(can_edit());
    // Not yet on any turn.
    pty.say("/agent").say("plan").send(ESC).send("gtgtid").send(ENTER).wait_for("On acd.");
    assert!(!can_edit());
    pty.quit();

    Pty::start(&home, &[]).say("e").wait_for("On e.");
    assert!(!can_edit());
    Pty::start(&home, &["--agent", "build"]).say("f").wait_for("On f.");
    assert!(can_edit());
}

#[test]
fn an_agent_brings_its_model_and_gives_it_back() {
    let (mock, home) = setup("");
    mock.respond_with(|request| Reply::text(&format!("By {}.", request.body["model"])));
    fs::create_dir(home.path(".config/vireo/agents")).unwrap();
    fs::write(home.path(".config/vireo/agents/cheap.md"), "---\nmodel: mock/small\n---\nBe cheap.")
        .unwrap();
    let mut pty = Pty::start(&home, &[]);
    pty.say("/agent cheap").say("a").wait_for("By \"small\".");
    pty.say("/agent build").say("b").wait_for("By \"mock-1\".");
    let mut pty = Pty::start(&home, &["--agent", "cheap"]);
    pty.say("c").wait_for("By \"small\".");
    pty.say("/agent plan").say("d").wait_for("By \"mock-1\".");
    Pty::start(&home, &["--agent", "gone"]).wait_for("There is no agent `gone` here");
}

#[test]
fn a_picked_account_is_used_here_and_in_new_sessions() {
    let (mock, mut home) = setup("");
    mock.respond_with(|request| Reply::text(&format!("On {}.", request.user_texts().concat())));
    Pty::start(&home, &[]).say("/account").wait_for("mock has no saved account");
    home.env.remove("MOCK_KEY");
    for name in ["work", "own"] {
        let command = format!("echo {name} >> used; echo {KEY}");
        home.vireo(&["auth", "login", "mock", name, "--command", &command]).success();
    }
    fs::write(home.path("used"), "").unwrap();
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.say("a").wait_for("On a.").contains("mock-1 · own"));
    pty.send(CTRL_G).send("mA").wait_for("• own");
    assert!(pty.say("work").say("b").wait_for("On ab.").contains("mock-1 · work"));
    pty.say("/account gone").wait_for("gone`");
    pty.quit();
    Pty::start(&home, &[]).say("c").wait_for("On c.");
    assert_eq!(fs::read_to_string(home.path("used")).unwrap(), "own\nwork\nwork\n");
}

#[test]
fn usage_is_shown_by_day_model_and_session() {
    let (mock, home) =
        setup("provider.mock.models.mock-1 = { input_price = 1000, output_price = 0 }");
    let mut pty = Pty::start(&home, &[]);
    pty.say("/usage").wait_for("no model has been used yet");
    mock.reply(Reply::text("ok").usage(300, 20)).reply(Reply::text("ok").usage(200, 20));
    home.vireo(&["run", "a | *b*"]).success();
    home.vireo(&["run", "other"]).success();
    let screen = pty.say("/usage").wait_for("By session");
    let row = |name: &str| screen.lines().find(|row| row.contains(name)).expect(&screen);
    assert!(row("a | *b*").contains("$0.30") && row("mock/mock-1").contains("$0.50"), "{screen}");
    assert!(screen.contains("By day"));
    pty.say(":usage week").wait_for("use one of session, model, day");
}

#[test]
fn what_was_queued_keeps_to_the_limits_of_an_agent_picked_since() {
    let (mock, home) = setup("permission_mode = \"full-access\"");
    let gate = Gate::default();
    let write = || Reply::tool("write", json!({ "path": "w.txt", "content": "x" }));
    mock.reply(Reply::text("First one").hold(&gate)).reply(write()).reply(Reply::text("Refused."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("a").wait_for("First");
    pty.say("write it").wait_for("↳");
    pty.say("/agent plan").say("/rename synced").wait_for(" synced");
    gate.open();
    pty.wait_for("Refused.");
    assert!(!home.project.join("w.txt").exists());
}

#[test]
fn a_command_with_an_agent_neither_steers_nor_lifts_another_agents_limits() {
    let (mock, home) = setup("");
    for (name, agent) in [("look", "plan"), ("fix", "build")] {
        let folder = home.path(".config/vireo/commands");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{name}.md")), format!("---\nagent: {agent}\n---\nDo."))
            .unwrap();
    }
    home.vireo(&["run", "--agent", "plan", "/fix"]).failure("runs under the agent `build`");

    let gate = Gate::default();
    mock.reply(Reply::text("First one").hold(&gate)).reply(Reply::text("Looked."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("a").wait_for("First");
    pty.send("/look \x13").wait_for("↳");
    gate.open();
    pty.wait_for("Looked.");
    assert!(!mock.requests()[1].tools().contains(&"edit".to_owned()));
}

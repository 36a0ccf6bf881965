//! Talking to the agent, and finding the conversation again.

use serde_json::json;

use super::setup;
use crate::support::home::Home;
use crate::support::mock::{APIS, Gate, Mock, Reply};
use crate::support::pty::{CTRL_C, CTRL_G, ENTER, ESC, Pty};

#[test]
fn the_main_job_works_on_every_api() {
    for api in APIS {
        let mock = Mock::start(api);
        let home = Home::with_model(api, &mock.url(), "");
        home.write("add.sh", "add() {\r\n  echo $(($1 - $2))\r\n}\r\n");
        let edit = json!({ "path": "add.sh", "old": "$1 - $2", "new": "$1 + $2" });
        mock.reply(
            Reply::thinking("The sign looks wrong.").call("read", json!({ "path": "add.sh" })),
        )
        .reply(Reply::text("It **subtracts**.").call("edit", edit))
        .reply(Reply::tool("bash", json!({ "command": "grep -c + add.sh" })))
        .reply(Reply::text("Fixed and checked."));

        let mut pty = Pty::start(&home, &[]);
        pty.say("Fix add");
        let screen = pty.wait_for("edit add.sh (+1 -1)?");
        for shown in ["The sign looks wrong.", "read  add.sh  3 lines", "It subtracts.", "$1 + $2"]
        {
            assert!(screen.contains(shown), "no {shown:?} on {api}:\n{screen}");
        }
        assert!(home.read("add.sh").contains("$1 - $2"));
        pty.send(CTRL_G).send("y").wait_for("$ grep -c + add.sh");
        assert_eq!(home.read("add.sh"), "add() {\r\n  echo $(($1 + $2))\r\n}\r\n");
        pty.send(CTRL_G).send("y").wait_for("Fixed and checked.");
        assert_eq!(mock.requests()[3].results()[2].trim(), "1");

        mock.reply(Reply::text("Let me think about").stall());
        pty.say("And more").wait_for("Let me think");
        pty.send(CTRL_C).wait_for("Interrupted.");
        mock.wait_until_idle();
        pty.quit();

        mock.reply(Reply::text("Still here."));
        let mut pty = Pty::start(&home, &["--continue"]);
        assert!(pty.wait_for("Interrupted.").contains("Fixed and checked."));
        pty.say("Go on").wait_for("Still here.");
        assert_eq!(mock.requests()[5].user_texts(), ["Fix add", "And more", "Go on"]);
        mock.assert_prefix_kept();
        pty.quit();
    }
}

#[test]
fn the_status_line_shows_model_mode_context_and_cost() {
    let prices = "{ context_window = 200000, input_price = 3, output_price = 15 }";
    let (mock, home) = setup(&format!("provider.mock.models.mock-1 = {prices}"));
    mock.reply(Reply::text("ok").usage(30_000, 1_000));
    let mut pty = Pty::start(&home, &["--effort", "high"]);
    let screen = pty.say("x").wait_for("31k/200k · $0.1");
    assert!(screen.contains("INSERT  build · mock-1 · high · ask"), "{screen}");
    pty.send(ESC).wait_for("NORMAL");
}

#[test]
fn a_command_shows_its_output_live_and_dies_on_interrupt() {
    let (mock, home) = setup("permission_mode = \"full-access\"");
    let command = "sleep 600 & echo $! > pid; echo \"live-$((6 * 7))\"; wait";
    mock.reply(Reply::tool("bash", json!({ "command": command })));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("live-42");
    assert!(pty.send(CTRL_C).wait_for("Interrupted.").contains("live-42"));
    let state = std::fs::read_to_string(format!("/proc/{}/stat", home.read("pid").trim()));
    assert!(
        state.as_ref().is_err() || state.as_ref().is_ok_and(|it| it.contains(") Z ")),
        "{state:?}"
    );
}

#[test]
fn a_message_sent_during_a_turn_is_queued_and_can_be_taken_back() {
    let (mock, home) = setup("");
    let gate = Gate::default();
    mock.reply(Reply::text("Working on").hold(&gate).say(" it."))
        .reply(Reply::text("Second answer."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("first").wait_for("Working");
    pty.say("second").say("third").wait_for("2 queued");
    pty.send(CTRL_G).send("qe").wait_for("❯ third");
    gate.open();
    pty.wait_for("Second answer.");
    assert_eq!(mock.requests()[1].user_texts(), ["first", "second"]);
}

#[test]
fn an_interrupt_holds_the_queue_across_a_restart() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Working on").stall()).reply(Reply::text("Resumed."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("first").wait_for("Working");
    pty.say("second").wait_for("1 queued");
    pty.send(CTRL_C).wait_for("held");
    pty.quit();
    assert_eq!(mock.requests().len(), 1);

    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("↳ second");
    pty.send(ENTER).wait_for("Resumed.");
}

#[test]
fn a_retry_counts_down_and_leaves_no_text_twice() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Half of the").cut())
        .reply(Reply::error(429, "slow down").header("retry-after", "2"))
        .reply(Reply::text("Half of the whole."));
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.say("x").wait_for("Retry 2 in 2s").contains("slow down"));
    pty.wait_for("Retry 2 in 1s");
    let screen = pty.wait_for("Half of the whole.");
    assert_eq!((screen.matches("Half").count(), screen.contains("Retry")), (1, false), "{screen}");
}

#[test]
fn a_session_goes_on_unseen_and_the_picker_finds_it() {
    let (mock, home) = setup("");
    let gate = Gate::default();
    mock.reply(Reply::text("Alpha begins").hold(&gate).say(" and ends."))
        .reply(Reply::text("Beta reply."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("about apples").wait_for("Alpha");
    pty.send("apple draft").send(CTRL_G).send("sn").wait_for("1 about apples ●");
    assert!(!pty.say("about berries").wait_for("Beta reply.").contains("draft"));

    pty.send(CTRL_G).send("sl").say("apples");
    assert!(pty.wait_for("❯ apple draft").contains("Alpha"));
    gate.open();
    pty.wait_for("Alpha begins and ends.");

    pty.send(CTRL_G).send("sl").send("berr").wait_for("1/2");
    pty.send("\x18").wait_for("Delete “about berries”?");
    pty.say("delete").wait_for("The session is deleted.");
    assert_eq!(home.sessions().len(), 1);
    assert!(!pty.send(CTRL_G).send("fp").wait_for("1/1").contains("berries"));
}

#[test]
fn the_model_picker_takes_a_listed_model_or_any_other() {
    let (mock, home) = setup("provider.mock.models.mock-2 = { context_window = 9000 }");
    mock.respond_with(|request| {
        Reply::text(&format!("I am {}.", request.body["model"].as_str().unwrap()))
    });
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.send(CTRL_G).send("mm").wait_for("mock/mock-2").contains("9k"));
    pty.say("k-2").say("who?").wait_for("I am mock-2.");
    pty.send(CTRL_G).send("mm").wait_for("mock/mock-1");
    pty.say("mock/unlisted").say("who?").wait_for("I am unlisted.");
    pty.send(ESC).say(":model nowhere/x").wait_for("nowhere");
    assert!(pty.wait_for("NORMAL").contains("unlisted · ask"));
}

#[test]
fn a_long_session_pages_in_as_it_is_read() {
    let (mock, home) = setup("");
    mock.respond_with(|request| match request.results().len() {
        step @ 0..120 => {
            Reply::text(&format!("Step {step}.")).call("glob", json!({ "pattern": "*" }))
        }
        _ => Reply::text("The end."),
    });
    home.vireo(&["run", "Opening words\nsecond line"]).success();
    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("The end.");
    pty.send(ESC).send("\tgg").wait_for("second line");
    pty.send("G").wait_for("The end.");
    pty.say("?Step 3\\.").wait_for("Step 3.");
}

#[test]
fn the_transcript_is_text_to_move_over_fold_and_yank() {
    let (mock, home) = setup("");
    home.write("a.txt", "inside the file\n");
    mock.reply(Reply::tool("read", json!({ "path": "a.txt" })))
        .reply(Reply::text("Use **`x`** here."));
    let mut pty = Pty::start(&home, &[]);
    assert!(!pty.say("x").wait_for("Use x here.").contains("inside the file"));
    pty.send(ESC).send("\t").say("?read").send("za").wait_for("inside the file");
    pty.send("dd").wait_for("cannot be edited");
    pty.send("Gy$\tP").wait_for("❯ Use **`x`** here.");
}

#[test]
fn control_sequences_from_models_and_tools_never_reach_the_terminal() {
    let (mock, home) = setup("permission_mode = \"full-access\"");
    let attack = "\x1b]52;c;ZXZpbA==\x07\x1b[?1049l\x1b]0;title\x07\u{9b}5i";
    home.write("evil", attack);
    mock.reply(
        Reply::thinking(attack).say(attack).call("bash", json!({ "command": "cat evil; false" })),
    )
    .reply(Reply::tool(attack, json!({ "path": attack })))
    .reply(Reply::error(400, attack));
    let mut pty = Pty::start(&home, &[]);
    pty.paste(attack).send(ENTER).wait_for("400");
    pty.send(ESC).send("\tzRgg").wait_for("you");
    // Apart from vireo's own question about the background.
    let output = pty.output().replacen("\x1b]11;?", "", 1);
    let own_title = regex::Regex::new(r"\x1b\]2;\P{Cc}* · vireo(\x07|\x1b\\)").unwrap();
    let output = own_title.replace_all(&output, "").into_owned();
    assert!(!["\x1b]", "\x07", "\x1b[?1049l", "\u{9b}"].iter().any(|it| output.contains(it)));
}

//! Messages and answers that the user gives while a turn runs.

use serde_json::json;

use super::setup;
use crate::support::mock::{Gate, Reply};
use crate::support::pty::{CTRL_C, CTRL_G, ESC, Pty};

const CTRL_S: &str = "\x13";
const CTRL_U: &str = "\x15";

fn ask(multiple: bool) -> Reply {
    let choices = ["Postgres", "SQLite", "Redis"];
    Reply::tool(
        "question",
        json!({ "question": "Which?", "choices": choices, "multiple": multiple }),
    )
}

#[test]
fn any_queued_message_can_be_amended_dropped_or_taken_back() {
    let (mock, home) = setup("");
    let gate = Gate::default();
    mock.reply(Reply::text("Working on").hold(&gate));
    mock.respond_with(|request| Reply::text(&format!("Reply {}.", request.user_texts().len())));
    let mut pty = Pty::start(&home, &[]);
    pty.say("first").wait_for("Working");
    pty.say("unwanted").say("tpyo").say("later").say("last").wait_for("4 ↳ last");
    pty.send(ESC).send("9 qd").wait_for("the queued messages are 1 to 4");
    pty.send("1 qd2 qe").wait_for("❯ later");
    pty.send(" qq").say("tpyo").say("Edit").send(CTRL_U).say("typo").wait_for("1 ↳ typo");
    gate.open();
    pty.wait_for("Reply 3.");
    assert_eq!(mock.requests()[2].user_texts(), ["first", "typo", "last"]);
}

#[test]
fn a_steering_message_joins_the_turn_and_the_others_wait() {
    let (mock, home) = setup("");
    let gate = Gate::default();
    mock.reply(Reply::text("Looking at").hold(&gate).call("glob", json!({ "pattern": "*" })));
    mock.reply(Reply::text("Steered.")).reply(Reply::text("Afterwards."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("first").wait_for("Looking");
    pty.say("waits").say("left").wait_for("2 queued");
    pty.send(&format!("{CTRL_G}qs").repeat(3)).wait_for("next step: left");
    pty.send("right").send(CTRL_S).wait_for("next step: right");
    pty.say("on").wait_for("<C-s> steer  <C-g>! now");
    pty.send(CTRL_S).wait_for("next step: on");
    pty.say("/steer back").wait_for("next step: back");
    gate.open();
    pty.wait_for("Afterwards.");
    assert_eq!(mock.requests()[1].user_texts(), ["first", "left", "right", "on", "back"]);
    assert_eq!(mock.requests()[2].user_texts().last().unwrap(), "waits");
}

#[test]
fn a_message_sent_now_interrupts_and_goes_first() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Slow one").stall()).reply(Reply::text("Slower one").stall());
    mock.reply(Reply::text("Urgent done.")).reply(Reply::text("Rest done."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("first").wait_for("Slow");
    pty.say("waits").say("queued").wait_for("2 queued");
    pty.send(CTRL_G).send("qn").wait_for("Slower");
    pty.send("draft").send(CTRL_G).send("!").wait_for("Rest done.");
    assert_eq!(mock.requests()[3].user_texts(), ["first", "queued", "draft", "waits"]);
}

#[test]
fn a_question_never_takes_the_keyboard_and_takes_any_answer() {
    let (mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    let long = "neither of them ".repeat(30);
    let draft = "1 or 2\nor 3";
    let ways = [
        (false, format!("{CTRL_G}r2\r"), "SQLite"),
        (true, format!("{CTRL_G}r3\r2\r1\r2\rSend\r"), "Postgres\nRedis"),
        (false, format!("{CTRL_G}r{long}\r"), long.trim()),
        (true, format!("{CTRL_G}r1\rown words\rand a file\r"), "Postgres\nand a file"),
        (false, format!("{draft}{CTRL_G}rdraft\r"), draft),
        (false, "/answer 2\r".to_owned(), "2"),
        (false, format!("{ESC}3{CTRL_G}ri"), "Redis"),
    ];
    for (round, (multiple, keys, answer)) in ways.iter().enumerate() {
        mock.reply(ask(*multiple)).reply(Reply::text(&format!("Round {round}.")));
        pty.say("x").wait_for("<C-g>r answer");
        let screen = pty.send(keys).wait_for(&format!("Round {round}."));
        assert!(!screen.contains("? Which?") && !screen.contains("❯ 1"), "{screen}");
        let told = mock.requests().pop().unwrap().results().pop().unwrap();
        assert_eq!(told, format!("The user answered: {answer}"));
    }
}

#[test]
fn a_question_can_be_dismissed_or_have_no_choices() {
    let (mock, home) = setup("");
    mock.reply(ask(false)).reply(Reply::tool("question", json!({ "question": "Why not?" })));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("3 Redis");
    pty.send(CTRL_G).send("R").wait_for("? Why not?");
    assert!(mock.requests()[1].results()[0].starts_with("The user dismissed"));

    mock.reply(Reply::text("I see."));
    pty.send(CTRL_G).send("r").say("").say("because").wait_for("I see.");
    assert_eq!(mock.requests()[2].results()[1], "The user answered: because");
}

#[test]
fn a_usage_limit_counts_down_until_it_is_cancelled() {
    let (mock, home) = setup("");
    mock.reply(Reply::error(429, "usage_limit_reached").header("retry-after", "600"));
    let mut pty = Pty::start(&home, &[]);
    let first = pty.say("x").wait_for("Goes on in 9m");
    assert!(first.contains("<C-c> cancel") && first.contains("limited"), "{first}");
    let row = first.lines().find(|row| row.contains("Goes on")).unwrap();
    pty.wait_until("a second less", |screen| !screen.contents().contains(row));
    assert_eq!(pty.send(ESC).say(":qa!").wait_exit(), 0);

    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Goes on in ");
    pty.send(CTRL_C).wait_until("no countdown", |screen| !screen.contents().contains("Goes on"));
    assert_eq!(mock.requests().len(), 1);
}

//! Side conversations: `/btw`, `gb` and the panel.

use std::fs::{self, File};

use serde_json::json;

use super::setup;
use crate::support::home::Home;
use crate::support::mock::{Gate, Mock, Reply};
use crate::support::pty::{CTRL_C, CTRL_G, ESC, Pty};

const INSTRUCTION: &str = "<side-conversation>";
const NOTICE: &str = "<promoted>";

/// After one turn, with a model that from then on numbers its replies by the request's messages.
fn begun(config: &str) -> (Mock, Home, Pty) {
    let (mock, home) = setup(config);
    mock.reply(Reply::text("Plan made."));
    mock.respond_with(|request| {
        Reply::text(&format!("Reply {}.", request.assistant_texts().len()))
    });
    let mut pty = Pty::start(&home, &[]);
    pty.say("first");
    wait_idle(&pty, "Plan made.");
    (mock, home, pty)
}

fn wait_idle(pty: &Pty, text: &str) -> String {
    let screen = pty.wait_until(text, |screen| {
        let screen = screen.contents();
        screen.contains(text) && !screen.contains('●') && !screen.contains("Type to queue")
    });
    screen.contents()
}

fn wait_gone(pty: &Pty, text: &str) -> String {
    pty.wait_until(&format!("no {text}"), |screen| !screen.contents().contains(text)).contents()
}

/// What the user said in the last request, and how often that has the instruction and the notice.
fn last_request(mock: &Mock) -> (Vec<String>, [usize; 2]) {
    let mut said = mock.requests().pop().unwrap().user_texts();
    let told =
        [INSTRUCTION, NOTICE].map(|tag| said.iter().filter(|it| it.starts_with(tag)).count());
    said.retain(|it| !it.starts_with('<'));
    (said, told)
}

fn titles(home: &Home) -> Vec<String> {
    home.sessions().iter().map(|it| it["title"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_question_in_mid_stream_is_answered_beside_the_turn_and_takes_follow_ups() {
    let ((mock, home, mut pty), gate) = (begun(""), Gate::default());
    mock.reply(Reply::text("RUNNING half").hold(&gate).say(" and whole"));
    pty.say("RUNNING task").wait_for("RUNNING half");
    pty.say("/btw why so?").send("main draft").wait_for("Reply 1.");
    let screen = pty.wait_for("❯ main draft");
    assert!(screen.contains("btw: why so?") && !screen.contains("btw ❯"), "{screen}");
    assert_eq!(screen.matches("Plan made.").count(), 1, "{screen}");
    assert!(!mock.requests()[2].body.to_string().contains("RUNNING"));
    assert_eq!(titles(&home), ["first"]);

    pty.send(CTRL_G).send("bb").say("and then?");
    assert!(!pty.wait_for("Reply 2.").contains("main draft"));
    assert_eq!(
        last_request(&mock),
        (vec!["first".into(), "why so?".into(), "and then?".into()], [2, 0])
    );
    pty.send("side draft").wait_for("btw ❯ side draft");
    pty.send(CTRL_G).send("bb").wait_for("❯ main draft");
    gate.open();
    wait_idle(&pty, "RUNNING half and whole");
    pty.say("!").wait_for("main draft!");
    assert_eq!(mock.wait_for_request(5).user_texts(), ["first", "RUNNING task", "main draft!"]);
}

#[test]
fn the_panel_follows_its_session_and_a_restart_until_it_is_discarded() {
    let (_mock, home, mut pty) = begun("");
    pty.paste("/btw why so?\nAt length.").say("").wait_for("btw: why so?");
    wait_idle(&pty, "Reply 1.");
    pty.say("/new");
    wait_gone(&pty, "btw:");
    pty.send(ESC).send("gT").wait_for("btw: why so?");
    pty.send(" bbunsent").wait_for("btw ❯ unsent");
    pty.quit();

    let mut pty = Pty::start(&home, &["--continue"]);
    assert!(pty.wait_for("Reply 1.").contains("At length."));
    pty.send(CTRL_G).send("bb").wait_for("btw ❯ unsent");
    pty.send(CTRL_G).send("bo").wait_for("1 side conversation");
    pty.quit();

    let mut pty = Pty::start(&home, &["--continue"]);
    assert!(!pty.wait_for("1 side conversation").contains("btw:"));
    pty.send(CTRL_G).send("bo").wait_for("Reply 1.");
    pty.send(CTRL_G).send("bd");
    assert!(!wait_gone(&pty, "btw:").contains("side conversation"));
    pty.say("go on");
    wait_idle(&pty, "Reply 1.");
    pty.quit();
    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("go on");
    pty.send(CTRL_G).send("bo").wait_for("there is no side conversation");
    assert_eq!(titles(&home), ["first"]);
}

#[test]
fn a_discard_that_fails_is_reported_and_leaves_it_among_the_sessions() {
    let (_mock, home, mut pty) = begun("");
    pty.say("/btw why so?");
    wait_idle(&pty, "Reply 1.");
    // As another process would hold them.
    let claims = fs::read_dir(home.path(".local/share/vireo/locks")).unwrap();
    let claims: Vec<_> = claims.map(|it| File::open(it.unwrap().path()).unwrap()).collect();
    claims.iter().for_each(|claim| claim.lock().unwrap());
    assert!(!pty.say("/discard").wait_for("was not deleted").contains("btw:"));
    assert_eq!(titles(&home), ["why so?", "first"]);
}

#[test]
fn an_answer_is_quoted_and_a_promotion_opens_it_with_its_history_and_lifts_the_limits() {
    let (mock, home, mut pty) = begun("");
    pty.say("/btw why so?");
    wait_idle(&pty, "Reply 1.");
    pty.send(CTRL_G).send("bq").wait_for("❯ > Reply 1.");
    pty.send(CTRL_G).send("bp");
    let screen = pty.wait_for("2 why so?");
    assert!(screen.contains("Plan made.") && !screen.contains("btw"), "{screen}");
    assert_eq!(titles(&home), ["why so?", "first"]);
    pty.say("go on").wait_for("Reply 2.");
    assert_eq!(last_request(&mock).1, [0, 1]);
    assert!(!pty.send(ESC).send("gT").wait_for("❯ > Reply 1.").contains("btw"));
}

#[test]
fn a_question_that_is_refused_is_back_in_the_prompt() {
    let (mock, home) = setup("permission.deny = [\"read(.env)\"]");
    home.write(".env", "secret");
    mock.reply(Reply::text("Plan made."));
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.say("/btw early").wait_for("no conversation to ask").contains("❯ /btw early"));
    pty.send("\x15").say("first").wait_for("Plan made.");
    let screen = pty.say("/btw see @.env now").wait_for("cannot attach");
    assert!(screen.contains("❯ /btw see @.env now") && !screen.contains("btw:"), "{screen}");
    pty.send(CTRL_G).send("bo").wait_for("there is no side conversation");
    assert_eq!(titles(&home), ["first"]);
}

#[test]
fn it_asks_before_a_command_in_any_mode_and_an_interrupt_there_spares_the_main_turn() {
    let ((mock, home, mut pty), gate) =
        (begun("permission_mode = \"full-access\""), Gate::default());
    mock.reply(Reply::text("Main half").hold(&gate).say(" and whole"));
    pty.say("work").wait_for("Main half");
    mock.reply(Reply::tool("bash", json!({ "command": "touch made" })));
    mock.reply(Reply::text("Endless").stall());
    let screen = pty.say("/btw make it").wait_for("! btw run this?");
    assert!(!home.project.join("made").exists() && !screen.contains("other"), "{screen}");
    pty.send(CTRL_G).send("y").wait_for("Endless");
    assert!(home.project.join("made").exists());
    pty.send(CTRL_G).send("bb").say("/clear").wait_for("works in the main conversation");
    pty.send(CTRL_C).wait_for("Interrupted.");
    wait_idle(&pty, "btw ❯");
    pty.send(CTRL_C);
    wait_gone(&pty, "btw ❯");
    gate.open();
    pty.wait_for("Main half and whole");
}

#[test]
fn the_operator_asks_about_any_text_and_attaches_nothing_that_it_mentions() {
    let (mock, home, mut pty) = begun("");
    home.write("a.rs", "// see @b.txt\nfn a() {}\n");
    home.write("b.txt", "PRIVATE");
    pty.send(ESC).send("\t").say("?made").send("gbiw").wait_for("btw: Explain `made`");
    assert_eq!(mock.wait_for_request(2).user_texts()[1], "Explain `made`");
    pty.say(":e a.rs").send("gbj").wait_for("btw: Explain a.rs:1-2");
    let request = mock.wait_for_request(3);
    assert_eq!(request.user_texts()[1], "Explain a.rs:1-2\n```rs\n// see @b.txt\nfn a() {}\n```");
    assert!(!request.body.to_string().contains("PRIVATE"));
    pty.say(":2btw is it used?").wait_for("btw: is it used?");
    assert!(mock.wait_for_request(4).user_texts()[1].starts_with("is it used?\n\na.rs:2\n"));
    pty.say(":sides").say("made").wait_for("btw: Explain `made`");
}

#[test]
fn an_answer_that_is_under_way_goes_on_through_a_detach() {
    let ((mock, home, mut pty), gate) = (begun(""), Gate::default());
    mock.reply(Reply::text("Side half").hold(&gate).say(" and whole"));
    pty.say("/btw why so?").wait_for("Side half");
    pty.say("/quit").wait_for("A turn is running");
    pty.say("").wait_exit();
    let pty = Pty::start(&home, &["--continue"]);
    assert!(pty.wait_for("Side half").contains("● btw: why so?"));
    gate.open();
    wait_idle(&pty, "Side half and whole");
    assert_eq!(mock.requests().len(), 2);
}

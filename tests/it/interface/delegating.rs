//! Subagents, background commands and the todo list.

use serde_json::json;

use super::setup;
use crate::support::mock::{Gate, Reply};
use crate::support::pty::{CTRL_C, CTRL_G, ESC, Pty};

fn task(name: &str) -> serde_json::Value {
    json!({ "description": name, "prompt": format!("do {name}") })
}

#[test]
fn a_subagent_is_read_live_and_stopped_alone() {
    let (mock, home) = setup("");
    let (more, end) = (Gate::default(), Gate::default());
    mock.reply(
        Reply::tool("task", task("apples")).call("task", task("pears")).call("task", task("plums")),
    );
    let gates = (more.clone(), end.clone());
    mock.respond_with(move |request| match request.user_texts()[0].as_str() {
        "do apples" => Reply::text("Red and").hold(&gates.0).say(" green too").hold(&gates.1),
        "do pears" | "do plums" => Reply::text("Endless talk").stall(),
        _ => Reply::text("All in."),
    });
    let mut pty = Pty::start(&home, &[]);
    pty.say("harvest").wait_for("3 subagents");
    pty.send(CTRL_G).send("sa").say("apples").wait_for("subagent of “harvest”");
    more.open();
    assert!(!pty.wait_for("Red and green").contains("other"));
    pty.say("hello").wait_for("can only be read or stopped");
    pty.send(CTRL_G).send("sp").wait_for("3 subagents");

    pty.send(ESC).send("\t").say("?pears").send("\x1d").wait_for("Endless");
    pty.send(CTRL_C).wait_for("Interrupted.");
    pty.send("\x14").wait_for("2 subagents");
    pty.send("yyi").send("\x12\"").wait_for("❯ task  pears");
    pty.send(ESC);
    pty.send(" sA").send("plums").wait_for("<C-x> stop");
    pty.send("\x18").wait_for("1 subagent ");
    end.open();
    pty.wait_for("All in.");
    let results = mock.requests().pop().unwrap().results();
    assert_eq!(results[0], "Red and green too");
    assert!(results[1..].iter().all(|it| it.starts_with("The user stopped")), "{results:?}");
}

#[test]
fn a_request_says_which_subagent_makes_it() {
    let (mock, home) = setup("");
    mock.reply(Reply::tool("task", task("apples")));
    mock.reply(Reply::tool("bash", json!({ "command": "touch made" })));
    mock.reply(Reply::text("Made.")).reply(Reply::text("All in."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("run this?  for the subagent “apples”");
    pty.send(CTRL_G).send("y").wait_for("All in.");
    assert!(home.project.join("made").exists());
}

#[test]
fn a_job_is_read_as_it_runs_and_stopped() {
    let (mock, home) = setup("permission_mode = \"full-access\"");
    let job = |command: &str| json!({ "command": command, "background": true });
    let waits = |file| format!("until [ -e {file} ]; do sleep 0.02; done");
    let server = format!("seq 100; {}; echo late-$((6 * 7)); sleep 600", waits("go"));
    mock.reply(Reply::tool("bash", job(&server)).call("bash", job(&waits("end"))));
    mock.reply(Reply::text("Started."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("Started.");
    pty.wait_for("2 jobs");
    home.write("end", "");
    pty.wait_for("1 job ");

    pty.say("/jobs").say("seq").wait_for("Job 1");
    home.write("go", "");
    pty.wait_for("late-42");
    pty.send(" sJ").wait_for("Stopped job 1.");
    pty.wait_until("no job", |screen| !screen.contents().contains("1 job "));
    pty.say(":jobstop 2").wait_for("job 2 has ended");
    pty.say(":jobs 7").wait_for("no job 7");
}

#[test]
fn the_todo_list_shows_what_is_in_hand_also_after_a_restart() {
    let (mock, home) = setup("");
    let todos = [("reproduce", "done"), ("inject a clock", "active"), ("commit", "pending")];
    let todos = todos.map(|(text, status)| json!({ "text": text, "status": status }));
    mock.reply(Reply::tool("todo", json!({ "todos": todos }))).reply(Reply::text("Planned."));
    let mut pty = Pty::start(&home, &[]);
    assert!(!pty.say("x").wait_for("Planned.").contains("reproduce"));
    pty.quit();

    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Todo 1/3 ▸ inject a clock");
    assert!(pty.say("/todos").wait_for("✓ reproduce").contains("· commit"));
    pty.say("/todos").wait_until("no list", |screen| !screen.contents().contains("Todo 1/3"));
}

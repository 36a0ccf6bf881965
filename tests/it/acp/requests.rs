//! What an agent asks of vireo passes the rules, and the user.

use serde_json::{Value, json};

use super::{answers, command, completed, leave, prompts, received, start, teach};
use crate::support::home::Home;
use crate::support::pty::Pty;
use crate::support::servers::{wait_for_exit, wait_until};

fn picked(home: &Home) -> Vec<Value> {
    answers(home).iter().map(|it| it["outcome"]["optionId"].clone()).collect()
}

#[test]
fn leave_is_given_by_the_mode_and_the_rules() {
    let rules =
        "permission.allow = ['bash(make *)']\npermission.deny = ['bash(rm *)', 'edit(*.lock)']";
    let edit = |paths: &[&str]| json!({ "kind": "edit", "locations": paths.iter().map(|it| json!({ "path": it })).collect::<Value>() });
    let calls = [
        command("make all"),
        command("make all; curl x"),
        command("rm -r src"),
        edit(&["a.rs"]),
        edit(&["a.rs", "b.lock"]),
        json!({ "title": "Deploy" }),
    ];
    let (yes, no) = ("allow_once", "reject_once");
    for (flag, value, expected) in [
        ("--permission-mode", "read-only", [no; 6]),
        ("--permission-mode", "ask", [yes, no, no, no, no, no]),
        ("--permission-mode", "auto-edit", [yes, no, no, yes, no, no]),
        ("--permission-mode", "full-access", [yes, yes, no, yes, no, yes]),
        ("--agent", "plan", [no; 6]),
    ] {
        let home = start("", rules);
        teach(
            &home,
            "go",
            calls.iter().enumerate().map(|(id, it)| leave(&id.to_string(), it.clone())).collect(),
        );
        home.vireo(&["run", flag, value, "go"]).success();
        assert_eq!(picked(&home), expected, "{value}");
    }
}

#[test]
fn the_user_sees_the_diff_and_always_is_a_rule_of_vireos() {
    let home = start("", "");
    home.write("a.txt", "one\ntwo\n");
    let diff = json!({ "type": "diff", "path": "a.txt", "oldText": "two", "newText": "deux" });
    teach(
        &home,
        "go",
        json!([
            leave("1", json!({ "kind": "edit", "content": [diff] })),
            { "ask": "fs/write_text_file", "path": "a.txt", "content": "one\ndeux\n" }, completed("1"),
            leave("2", command("make all")), completed("2"),
            leave("3", command("make all")), completed("3"),
            leave("4", command("deploy")),
        ]),
    );
    let mut terminal = Pty::start(&home, &[]);
    let screen = terminal.say("go").wait_for("edit a.txt (+1 -1)?");
    assert!(screen.contains("2 + deux"), "{screen}");
    terminal.send("\x07y").wait_for("$ make all");
    assert_eq!(home.read("a.txt"), "one\ndeux\n");
    terminal.send("\x07Y").wait_for("$ deploy");
    terminal.send("\x1b:deny not on Fridays\r");
    wait_until("the reason", || prompts(&home).len() == 2);
    assert_eq!(prompts(&home)[1], "The user denied this call: not on Fridays");
    assert_eq!(
        json!(picked(&home)),
        json!(["allow_once", null, "allow_once", "allow_once", "reject_once"])
    );
}

#[test]
fn an_interrupt_withdraws_the_question() {
    let home = start("", "");
    teach(&home, "go", json!([leave("1", command("deploy")), { "stopReason": "cancelled" }]));
    let mut terminal = Pty::start(&home, &[]);
    terminal.say("go").wait_for("$ deploy");
    terminal.send("\x03").wait_for("Interrupted.");
    assert_eq!(answers(&home), [json!({ "outcome": { "outcome": "cancelled" } })]);
    assert_eq!(home.calls()[0]["result"]["summary"], "not run");
}

#[test]
fn a_denied_thing_that_it_did_unasked_is_pointed_out() {
    let home = start("", "permission.deny = ['read(.env)']");
    let read = json!({ "sessionUpdate": "tool_call", "toolCallId": "1", "kind": "read", "locations": [{ "path": ".env" }] });
    teach(&home, "go", json!([read, completed("1")]));
    let run = home.vireo(&["run", "go"]).success();
    assert!(
        run.stderr.contains("fake did not ask, though the rule `read(.env)` denies"),
        "{run:#?}"
    );
}

#[test]
fn files_pass_the_rules() {
    let home = start("", "permission_mode = 'auto-edit'\npermission.deny = ['read(.env)']");
    home.write("a.txt", "\u{feff}one\r\ntwo\r\nthree\r\n");
    home.write(".env", "KEY=1");
    let (read, write, outside) = ("fs/read_text_file", "fs/write_text_file", home.path("outside"));
    teach(
        &home,
        "go",
        json!([
            { "ask": read, "path": home.project.join("a.txt"), "line": 2, "limit": 1 },
            { "ask": write, "path": "a.txt", "content": "one\n2\n" },
            { "ask": write, "path": "a.txt", "content": "one\n2\n" },
            { "ask": read, "path": ".env" },
            { "ask": read, "path": "none" },
            { "ask": write, "path": outside, "content": "x" },
            { "ask": write, "path": "a.txt" },
            { "ask": "fs/burn" },
        ]),
    );
    home.vireo(&["run", "go"]).success();
    let answers = answers(&home);
    assert_eq!(answers[..3], [json!({ "content": "two\n" }), json!({}), json!({})]);
    let causes =
        ["`read(.env)` denies", "not found", "nobody to ask", "`content` is missing", "no method"];
    for (answer, cause) in answers[3..].iter().zip(causes) {
        assert!(answer.as_str().unwrap().contains(cause), "{answer}");
    }
    assert_eq!(home.read("a.txt"), "\u{feff}one\r\n2\r\n");
    assert!(answers.len() == 8 && !outside.exists());
    assert_eq!(home.calls()[0]["result"]["summary"], "+1 -2");
}

#[test]
fn terminals_pass_the_rules_and_end_with_the_turn() {
    let home = start("", "permission_mode = 'full-access'\npermission.deny = ['bash(touch no)']");
    let [create, wait, output] =
        ["create", "wait_for_exit", "output"].map(|it| format!("terminal/{it}"));
    teach(
        &home,
        "go",
        json!([
            { "ask": create, "command": "sh", "args": ["-c", "echo \"é$WORD$MOCK\"; exit 3"],
              "env": [{ "name": "WORD", "value": "a b;" }], "outputByteLimit": 6 },
            { "ask": wait }, { "ask": output },
            { "ask": create, "command": "sleep 600" }, { "ask": "terminal/kill" }, { "ask": wait },
            { "ask": create, "command": "echo $$ > p; mv p pid; sleep 600" }, { "until": "pid" },
            { "ask": create, "command": "touch", "args": ["no"] },
            { "ask": output, "terminalId": "none" },
        ]),
    );
    home.vireo(&["run", "go"]).success();
    let (answers, exit) = (answers(&home), json!({ "exitCode": 3, "signal": null }));
    assert_eq!(answers[2], json!({ "output": "a b;\n", "truncated": true, "exitStatus": exit }));
    assert_eq!(
        [&answers[1], &answers[5]],
        [&exit, &json!({ "exitCode": null, "signal": "SIGTERM" })]
    );
    assert!(answers[7].as_str().unwrap().contains("denies") && !home.project.join("no").exists());
    assert_eq!(answers[8], "there is no such terminal in this turn");
    let summaries: Vec<_> = home.calls().iter().map(|it| it["result"]["summary"].clone()).collect();
    assert_eq!(summaries, ["exit 3", "stopped", "cut off", "denied"]);
    wait_for_exit(&home.read("pid"));
}

#[test]
fn a_message_that_steers_joins_the_turn() {
    for (quirk, pause) in
        [("", json!({ "wait": "_session/steering" })), ("old", json!({ "until": "open" }))]
    {
        let home = start(quirk, "");
        teach(&home, "go", json!([{ "say": "Working." }, pause, { "say": "Turned." }]));
        let mut terminal = Pty::start(&home, &[]);
        terminal.say("go").wait_for("Working.");
        terminal.say("/steer left");
        if quirk == "old" {
            terminal.wait_for("1 queued");
            home.write("open", "");
            terminal.wait_for("ok");
        }
        terminal.wait_for("Turned.");
        let method = if quirk == "old" { "session/prompt" } else { "_session/steering" };
        assert_eq!(received(&home, method).last().unwrap()["prompt"][0]["text"], "left");
        let messages = home.messages();
        assert!(messages.iter().all(|it| it["turn"] == messages[0]["turn"]), "{messages:#?}");
    }
}

#[test]
fn an_agent_that_stops_at_a_rules_denial_is_told_why_and_goes_on() {
    for (after, told) in [
        (json!({ "stopReason": "cancelled" }), true),
        (json!({}), true),
        (json!({ "say": "ok" }), false),
    ] {
        let home = start("", "permission.deny = ['bash(rm *)']");
        teach(&home, "go", json!([leave("1", command("rm a")), after]));
        assert_eq!(home.vireo(&["run", "go"]).success().stdout, "ok\n");
        assert_eq!(prompts(&home).last().unwrap().contains("`bash(rm *)` denies"), told);
    }
}

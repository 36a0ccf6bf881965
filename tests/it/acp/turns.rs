//! One turn on another agent: what is stored of it, what it is sent, and how it can end.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{command, completed, latest, log, prompts, received, start, teach};
use crate::support::home::Home;
use crate::support::pty::Pty;
use crate::support::servers::{script, wait_for_exit, wait_until};

const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89";

#[test]
fn what_the_agent_reports_is_an_ordinary_turn() {
    let home = start("", "permission_mode = 'auto-edit'");
    home.write("a.txt", "one\ntwo\n");
    let diff = |path, old: Value, new| json!({ "type": "diff", "path": path, "oldText": old, "newText": new });
    teach(
        &home,
        "go",
        json!([
            { "sessionUpdate": "agent_thought_chunk", "content": { "type": "text", "text": "Hm." } },
            { "say": "Look" }, { "say": "ing." },
            { "sessionUpdate": "tool_call", "toolCallId": "1", "title": "Terminal", "kind": "execute" },
            { "sessionUpdate": "tool_call_update", "toolCallId": "1", "rawInput": { "command": "ls" } },
            { "sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed", "rawOutput": "a.txt" },
            { "write": "a.txt", "text": "one\n2\n" }, { "write": "b.txt", "text": "new\n" },
            { "sessionUpdate": "tool_call", "toolCallId": "1", "title": "Patch", "kind": "edit", "status": "completed",
              "content": [diff("a.txt", "two".into(), "2"), diff("b.txt", Value::Null, "new\n")] },
            { "sessionUpdate": "plan", "entries": [{ "content": "Check", "status": "in_progress" }] },
            { "sessionUpdate": "from_the_future", "content": 7 },
            { "sessionUpdate": "session_info_update", "title": "Numbers" },
            { "say": "Done." },
            { "sessionUpdate": "usage_update", "used": 500, "size": 9000, "cost": { "amount": 0.25, "currency": "USD" } },
            { "stopReason": "end_turn", "usage": { "inputTokens": 900, "outputTokens": 70, "totalTokens": 970 } },
        ]),
    );
    let run = home.vireo(&["run", "--json", "go"]).success();
    assert!(run.stdout.contains(r#""todos":[{"text":"Check","status":"active"}]"#), "{run:#?}");

    let kinds =
        |it: &Value| it["parts"].as_array().unwrap().iter().map(|it| it["type"].clone()).collect();
    let steps: Vec<Value> = home.messages()[1..].iter().map(kinds).collect();
    assert_eq!(json!(steps), json!([["reasoning", "text", "tool"], ["tool"], ["tool"], ["text"]]));
    assert_eq!(home.messages()[1]["parts"][1]["text"], "Looking.");
    let calls = home.calls();
    assert_eq!([&calls[0]["name"], &calls[0]["arguments"]], ["bash", r#"{"command":"ls"}"#]);
    assert_eq!(calls[0]["result"]["output"], "a.txt");
    assert_eq!(calls[1]["result"]["diff"]["hunks"], "@@ -1,2 +1,2 @@\n one\n-two\n+2\n");
    assert_eq!(calls[2]["result"]["diff"]["path"], "b.txt");
    let session = &home.sessions()[0];
    assert_eq!(
        json!([session["title"], session["context_tokens"], session["cost"]]),
        json!(["Numbers", 500, 0.25])
    );
    let usage: Value =
        serde_json::from_str(&home.vireo(&["session", "usage", "--json"]).success().stdout)
            .unwrap();
    assert_eq!([&usage[0]["usage"]["input"], &usage[0]["usage"]["output"]], [900, 70]);

    home.vireo(&["session", "undo", &latest(&home)]).success();
    assert_eq!(home.read("a.txt"), "one\ntwo\n");
    assert!(!home.project.join("b.txt").exists());
}

#[test]
fn attachments_and_servers_are_sent_as_far_as_the_agent_takes_them() {
    let servers =
        "mcp.near.command = ['true', '${HOME}']\nmcp.off = { command = ['true'], enabled = false }";
    for (quirk, kinds) in [("", ["text", "resource", "image"]), ("old", ["text"; 3])] {
        let home = start(quirk, servers);
        home.write("a.txt", "words");
        home.write("b.png", PNG);
        let run = home.vireo(&["run", "see @a.txt @b.png"]).success();
        assert_eq!(run.stdout, "ok\n");
        let prompt = received(&home, "session/prompt")[0]["prompt"].clone();
        assert_eq!([0, 1, 2].map(|at| prompt[at]["type"].clone()), kinds);
        assert!(prompt[1].to_string().contains("words"), "{prompt}");
        assert_eq!(run.stderr.contains("takes no images, so b.png is left out"), quirk == "old");
        let near =
            json!({ "name": "near", "command": "true", "args": [home.env["HOME"]], "env": [] });
        assert_eq!(received(&home, "session/new")[0]["mcpServers"], json!([near]));
    }
}

#[test]
fn the_model_the_effort_and_the_mode_are_set_before_the_prompt() {
    let home = start("", "");
    assert_eq!(home.vireo(&["models"]).success().stdout.trim(), "acp/fake");
    assert!(log(&home).is_empty(), "it starts with the first send");
    home.vireo(&["run", "-m", "acp/fake/large", "--effort", "max", "hi"]).success();
    let set = received(&home, "session/set_config_option");
    let set: Vec<_> = set.iter().map(|it| it["value"].as_str().unwrap()).collect();
    assert_eq!(set, ["large", "careful", "high"]);
    assert!(home.vireo(&["models"]).success().stdout.contains("acp/fake/large"));
    home.vireo(&["run", "-m", "acp/fake/huge", "hi"]).failure("Its model is one of: small, large");

    let home = start("old", "");
    let run = home.vireo(&["run", "--effort", "low", "hi"]).success();
    assert!(run.stderr.contains("fake has no effort `low`"), "{run:#?}");
    assert_eq!(received(&home, "session/set_mode")[0]["modeId"], "careful");
    home.vireo(&["run", "-m", "acp/fake/large", "hi"]).failure("offers no choice of model");
}

#[test]
fn what_cannot_work_is_refused_with_its_reason() {
    let home = start("", "");
    home.vireo(&["run", "--tools", "read", "hi"]).failure("has its own tools");
    home.vireo(&["run", "--system", "Be brief.", "hi"]).failure("has its own system prompt");
    home.vireo(&["run", "-m", "acp/codx", "hi"]).failure("did you mean `codex`");
    home.vireo(&["run", "-m", "acp/codex", "hi"])
        .failure("npm install -g @agentclientprotocol/codex-acp");
    assert!(log(&home).is_empty());
    start("broken", "").vireo(&["run", "hi"]).failure("exited with status 1:\nno such cheese");
    start("locked", "").vireo(&["run", "hi"]).failure("To log in, run `fake login`");
}

#[test]
fn a_reply_is_held_to_its_schema() {
    let home = start("", "");
    home.vireo(&["run", "--schema", r#"{"type":"integer"}"#, "count"])
        .failure("does not fit the schema");
    assert_eq!(prompts(&home).len(), 3);
}

#[test]
fn a_crash_ends_the_turn_with_its_last_words_and_the_next_goes_on() {
    let home = start("", "");
    let mut call = command("make");
    (call["sessionUpdate"], call["toolCallId"]) = ("tool_call".into(), "1".into());
    teach(
        &home,
        "go",
        json!([{ "say": "So far." }, call, { "spawn": "pid" }, { "crash": "out of cheese" }]),
    );
    home.vireo(&["run", "go"]).failure("exited with status 1:\nout of cheese");
    wait_for_exit(&home.read("pid"));
    assert_eq!(home.messages()[1]["parts"][0]["text"], "So far.");
    assert_eq!(home.calls()[0]["result"]["summary"], "cut off");
    assert_eq!(home.vireo(&["run", "-c", "again"]).success().stdout, "ok\n");
    assert_eq!(received(&home, "session/resume").len(), 1);
}

#[test]
fn a_killed_engine_takes_the_agent_along_and_its_turn_is_resumed() {
    let home = start("", "");
    teach(&home, "go", json!([{ "spawn": "pid" }, { "wait": "never" }]));
    let mut vireo = home.command(&["run", "go"]).spawn().unwrap();
    wait_until("its child", || fs::read(home.project.join("pid")).is_ok_and(|it| !it.is_empty()));
    vireo.kill().unwrap();
    vireo.wait().unwrap();
    wait_for_exit(&home.read("pid"));
    wait_for_exit(&log(&home)[0]["pid"].to_string());

    teach(&home, "go", json!([{ "say": "Finished." }]));
    assert_eq!(home.vireo(&["run", "-c"]).success().stdout, "Finished.\n");
    let resumed = &prompts(&home)[1];
    assert!(resumed.starts_with("You were cut off") && resumed.ends_with("\ngo"), "{resumed}");
    assert_eq!(received(&home, "session/resume").len(), 1);
}

#[test]
fn an_interrupt_cancels_the_prompt_and_ends_an_agent_that_will_not_stop() {
    for (awaited, processes) in [("session/cancel", 1), ("never", 2)] {
        let home = start("", "");
        teach(
            &home,
            "go",
            json!([{ "say": "Thinking on." }, { "wait": awaited }, { "stopReason": "cancelled" }]),
        );
        let mut terminal = Pty::start(&home, &[]);
        terminal.say("go").wait_for("Thinking on.");
        terminal.send("\x03").wait_for("Interrupted.");
        teach(&home, "more", json!([{ "say": "Here again." }]));
        terminal.say("more").wait_for("Here again.");
        assert_eq!(received(&home, "initialize").len(), processes);
        terminal.signal(Signal::TERM);
        wait_for_exit(&log(&home).last().unwrap()["pid"].to_string());
    }
}

#[test]
fn the_interface_offers_its_commands_and_options() {
    let home = start("", "");
    teach(&home, "go", json!([{ "say": "Waiting." }, { "until": "open" }, completed("x")]));
    let mut terminal = Pty::start(&home, &[]);
    terminal.say("go").wait_for("Waiting.");
    terminal.say("queued").wait_for("1 queued");
    home.write("open", "");
    terminal.wait_for("ok");
    terminal.send("/pol").wait_for("Does polish");
    terminal.send("ish it\r");
    wait_until("the command", || prompts(&home).len() == 3);
    terminal.wait_until("idleness", |screen| screen.contents().matches("ok\n").count() == 2);
    terminal.say("/backend mode nonsense").wait_for("use one of lax, careful, plan");
    terminal.send("\x15").say("/backend mode plan").say("/compact gently");
    wait_until("the compaction", || prompts(&home).len() == 4);
    assert_eq!(prompts(&home), ["go", "queued", "/polish it", "/compact gently"]);
    assert_eq!(received(&home, "session/set_config_option").last().unwrap()["value"], "plan");
}

#[test]
fn init_is_left_to_the_agent() {
    let home = start("", "");
    home.vireo(&["run", "/init"]).success();
    assert_eq!(prompts(&home), ["/init"]);
}

#[test]
fn the_first_run_offers_an_installed_agent_and_says_how_to_get_another() {
    let mut home = Home::new();
    home.write("bin/codex-acp", format!("#!/bin/sh\nexec python3 {}\n", script("acp")));
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(home.project.join("bin/codex-acp"), executable).unwrap();
    home.env.insert("PATH".into(), format!("{}/bin:/usr/bin:/bin", home.project.display()));
    let mut terminal = Pty::start(&home, &[]);
    terminal.wait_for("use it with its own login");
    terminal.send("Claude Code").wait_for("not installed");
    terminal.send("\r").wait_for("npm install -g");
    terminal.say("/connect").wait_for("use it with its own login");
    terminal
        .send("\r")
        .say("hi")
        .wait_for("Codex has no mode `read-only`, and may act without asking.");
}

#[test]
fn a_turn_fails_if_codex_says_that_its_thread_has() {
    let home = start("", "");
    let status = |it: &str| {
        let meta = json!({ "codex": { "threadStatus": { "type": it } } });
        json!({ "sessionUpdate": "session_info_update", "_meta": meta })
    };
    teach(&home, "go", json!([status("active"), status("systemError"), { "say": "It broke." }]));
    home.vireo(&["run", "go"]).failure("its last message says why");
    assert_eq!(home.vireo(&["run", "--continue", "again"]).success().stdout, "ok\n");
}

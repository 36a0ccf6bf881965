//! Language servers, for the model and in file buffers.

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::support::pty::Pty;
use crate::support::servers::{script, wait_for_exit};
use crate::tools::play;

const BAD: &str = "error: this is bad (fake 7)";

fn start(quirk: &str, wait: f64, extra: &str) -> (Mock, Home) {
    let mock = Mock::start("openai-chat");
    let server = format!(
        "command = ['python3', '{}', '{quirk}'], extensions = ['x'], wait = {wait}",
        script("lsp")
    );
    let config = format!("permission_mode = 'auto-edit'\nlsp.fake = {{ {server} }}\n{extra}");
    let home = Home::with_model("openai-chat", &mock.url(), &config);
    home.vireo(&["trust"]).success();
    (mock, home)
}

pub fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({ "path": path, "content": content }))
}

pub fn find(what: &str, path: &str, symbol: &str) -> (&'static str, Value) {
    ("lsp", json!({ "find": what, "path": path, "symbol": symbol }))
}

#[test]
fn an_edit_brings_its_new_diagnostics_and_no_old_ones() {
    let (mock, home) = start("", 60.0, "");
    home.write("a.x", "one\nBAD\ntwo\n");
    let edit = |old, new| ("edit", json!({ "path": "a.x", "old": old, "new": new }));
    let calls = [
        ("read", json!({ "path": "a.x" })),
        edit("one", "zero\none"),
        edit("two", "BAD"),
        write("b.x", "BAD"),
    ];
    let told = play(&mock, &home, &[], &calls);
    assert_eq!(told[1], "Edited a.x at line 1.");
    assert_eq!(told[2], format!("Edited a.x at line 4.\n\nNew diagnostics:\na.x:4: {BAD}"));
    assert!(told[3].ends_with(&format!("New diagnostics:\nb.x:1: {BAD}")), "{told:?}");
    assert!(mock.requests()[0].size < 8 * 1024);
    wait_for_exit(&home.read("server.pid"));
}

#[test]
fn nothing_starts_before_it_is_needed_or_without_trust() {
    let (mock, home) = start("", 60.0, "");
    let offers_lsp = || mock.requests().pop().unwrap().tools().contains(&"lsp".to_owned());
    play(&mock, &home, &[], &[write("notes.txt", "BAD")]);
    assert!(offers_lsp());
    home.vireo(&["trust", "--revoke"]).success();
    // This trusts the one file that it writes, and not the project's code.
    home.vireo(&["config", "set", "--project", "mouse", "false"]).success();
    assert_eq!(play(&mock, &home, &[], &[write("a.x", "BAD")]), ["Created a.x (1 line)."]);
    assert!(!offers_lsp() && !home.project.join("server.pid").exists());
}

#[test]
fn a_slow_or_broken_server_does_not_hold_up_an_edit() {
    for (quirk, wait) in [("mute", 0.1), ("broken", 600.0)] {
        let (mock, home) = start(quirk, wait, "");
        assert_eq!(play(&mock, &home, &[], &[write("a.x", "BAD")]), ["Created a.x (1 line)."]);
    }
    let (mock, home) = start("broken", 60.0, "");
    home.write("a.x", "f");
    assert!(
        play(&mock, &home, &[], &[find("definition", "a.x", "f")])[0].ends_with("no toolchain")
    );
}

#[test]
fn late_diagnostics_go_with_a_later_call() {
    let (mock, home) = start("late", 0.1, "");
    let told = play(&mock, &home, &[], &[write("a.x", "def f BAD"), find("symbols", "a.x", "")]);
    assert_eq!(
        told,
        [
            "Created a.x (1 line).".into(),
            format!("a.x:1:function f\n\nNew diagnostics:\na.x:1: {BAD}")
        ]
    );
}

#[test]
fn the_model_finds_a_name_but_sees_no_file_that_it_may_not_read() {
    let (mock, home) = start("", 60.0, "permission.deny = ['read(secret.x)']");
    let calls = [
        write("a.x", "def f\n😀 ff f\n"),
        write("secret.x", "f BAD\n"),
        find("definition", "a.x", "module.f"),
        find("references", "a.x", "f"),
        find("symbols", "secret.x", ""),
        find("definition", "a.x", "g"),
    ];
    let told = play(&mock, &home, &[], &calls);
    assert_eq!(
        told[1..4],
        ["Created secret.x (1 line).", "a.x:1:def f", "a.x:1:def f\na.x:2:😀 ff f\nsecret.x:1:"]
    );
    assert!(told[4].contains("denies") && told[5].starts_with("`g` does not occur"), "{told:?}");
}

#[test]
fn a_file_buffer_shows_diagnostics_and_answers_gd_gr_and_k() {
    let (_mock, home) = start("", 60.0, "");
    home.write("a.x", "def name\né😀 name BAD\n");
    let mut terminal = Pty::start(&home, &[]);
    terminal.send("\x1b:e a.x\r").wait_for("BAD  this is bad");
    terminal.send(":copen\r").wait_for(&format!("a.x:2| {BAD}"));
    terminal.send("q:e a.x\rj0fnK").wait_for("All about name");
    terminal.send("qggOunsaved\x1bG0fngdiX\x1b").wait_for("def Xname");
    terminal.send("uG0fngr").wait_for("a.x:3| é😀 name BAD");
}

#[test]
fn the_sidebar_has_the_servers_and_the_files_with_faults() {
    let mcp =
        format!("mcp.good.command = ['python3', '{}']\nmcp.bad.command = ['false']", script("mcp"));
    let (mock, home) = start("", 60.0, &mcp);
    let (tool, arguments) = write("a.x", "BAD\nBAD\n");
    mock.reply(Reply::tool(tool, arguments)).reply(Reply::text("Written."));
    let mut terminal = Pty::start(&home, &[]);
    terminal.resize(140, 40);
    terminal.say("go").wait_for("Written.");
    for row in ["MCP 1/2", "○ bad  failed", "● good", "LSP", " E2"] {
        terminal.wait_for(row);
    }
}

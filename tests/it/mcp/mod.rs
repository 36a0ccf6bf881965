//! MCP servers on stdio, through `vireo run`, `vireo mcp` and the interface.

mod http;

use std::fs;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{APIS, Mock, Reply};
use crate::support::pty::Pty;
use crate::support::servers::{script, wait_for_exit, wait_for_file};
use crate::tools::play;

const FULL: &[&str] = &["--permission-mode", "full-access"];

fn start(quirk: &str, extra: &str) -> (Mock, Home) {
    start_on("openai-chat", quirk, extra)
}

fn start_on(api: &str, quirk: &str, extra: &str) -> (Mock, Home) {
    let mock = Mock::start(api);
    let config = format!("mcp.fake.command = ['python3', '{}', '{quirk}']\n{extra}", script("mcp"));
    let home = Home::with_model(api, &mock.url(), &config);
    (mock, home)
}

fn echo(text: &str) -> (&'static str, Value) {
    ("mcp__fake__echo", json!({ "text": text }))
}

pub fn listed(home: &Home) -> Value {
    serde_json::from_str(&home.vireo(&["mcp", "list", "--json"]).success().stdout).unwrap()
}

#[test]
fn the_first_request_has_every_page_of_tools_in_order() {
    for api in APIS {
        let (mock, home) = start_on(api, "", "mcp.fake.wait = 60");
        assert_eq!(play(&mock, &home, FULL, &[echo("hi")]), ["hi"]);
        let first = &mock.requests()[0];
        let tools = first.tools();
        let own: Vec<_> = tools.iter().filter_map(|it| it.strip_prefix("mcp__fake__")).collect();
        assert_eq!(own, ["crash", "echo", "fail", "grow", "hang", "look_around"]);
        assert!(first.system().contains("Echo before you grow."));
        mock.assert_prefix_kept();
        wait_for_exit(&home.read("server.pid"));
    }
}

#[test]
fn a_server_runs_in_the_project_with_its_own_variables_and_no_key() {
    let (mock, mut home) = start("chatty", "mcp.fake.env.GREETING = '${WORD}!'");
    home.env.insert("WORD".into(), "hello".into());
    let told = play(&mock, &home, FULL, &[("mcp__fake__look_around", json!({}))]);
    assert_eq!(told[0].parse::<Value>().unwrap(), json!([home.project, "hello!", null]));
}

#[test]
fn calls_pass_the_permission_rules() {
    let told = |extra: &str, flags: &[&str]| {
        let (mock, home) = start("", extra);
        play(&mock, &home, flags, &[echo("ran")]).remove(0)
    };
    assert!(told("", &["--permission-mode", "auto-edit"]).starts_with("Denied"));
    assert_eq!(told("permission.allow = ['tool(mcp__fake__*)']", &[]), "ran");
    assert!(told("permission.deny = ['mcp__fake']", FULL).contains("denies"));
    let read_only = ["--permission-mode", "read-only"];
    assert!(told("", &read_only).contains("read-only"));
    assert_eq!(told("mcp.fake.trust_hints = true", &read_only), "ran");
}

#[test]
fn a_crash_costs_one_call_and_the_next_starts_the_server_again() {
    let (mock, home) = start("", "");
    let calls = [("mcp__fake__crash", json!({})), echo("back"), ("mcp__fake__fail", json!({}))];
    let crashed = "The MCP server `fake` failed: `python3` exited with status 1:\nout of cheese";
    assert_eq!(play(&mock, &home, FULL, &calls), [crashed, "back", "fail"]);
    let statuses: Vec<_> = home.calls().iter().map(|call| call["status"].clone()).collect();
    assert_eq!(statuses, ["error", "completed", "error"]);
    mock.assert_prefix_kept();
}

#[test]
fn a_turn_goes_on_without_a_server_that_is_slow_or_broken() {
    let cases =
        [("mute", "mcp.fake.wait = 0.1", "is still starting"), ("broken", "", "no database")];
    for (quirk, extra, note) in cases {
        let (mock, home) = start(quirk, extra);
        mock.reply(Reply::text("fine"));
        let run = home.vireo(&["run", "go"]).success();
        assert!(run.stdout == "fine\n" && run.stderr.contains(note), "{run:?}");
    }
}

#[test]
fn a_call_is_bounded_in_time_and_in_size() {
    let (mock, home) = start("", "mcp.fake.timeout = 2");
    let flood = ("mcp__fake__echo", json!({ "text": "line\n", "times": 100_000 }));
    let told = play(&mock, &home, FULL, &[("mcp__fake__hang", json!({})), flood]);
    assert_eq!(told[0], "The MCP server `fake` failed: no answer in 2 s");
    assert!(told[1].len() < 32 * 1024 && told[1].contains("left out"));
}

#[test]
fn a_tool_that_appears_is_offered_in_the_next_step() {
    for quirk in ["", "modern"] {
        let (mock, home) = start(quirk, "");
        let calls =
            [echo("first"), ("mcp__fake__grow", json!({})), ("mcp__fake__sprout", json!({}))];
        assert_eq!(play(&mock, &home, FULL, &calls), ["first", "grow", "sprout"], "{quirk}");
    }
}

#[test]
fn only_the_named_tools_are_offered() {
    let (mock, home) = start("", "");
    play(&mock, &home, &["--tools", "read,mcp__fake__echo"], &[]);
    assert_eq!(mock.requests()[0].tools(), ["read", "mcp__fake__echo"]);
}

#[test]
fn prompts_are_commands_and_resources_are_mentions() {
    let (mock, home) = start("", "");
    mock.reply(Reply::text("ok"));
    let prompt = "/fake:greet Ann about @fake:notes://today.";
    home.vireo(&["run", prompt]).failure("--permission-mode full-access");
    home.vireo(&[&["run", prompt], FULL].concat()).success();
    let said = mock.requests()[0].user_texts().concat();
    assert!(said.contains("Say hello to Ann about") && said.contains("It rained."), "{said}");
    home.vireo(&["run", "/fake:greet"]).failure("/fake:greet: `who` is missing");
    let missing = [&["run", "@fake:notes://never"], FULL].concat();
    home.vireo(&missing).failure("cannot attach fake:notes://never: no such thing");
}

#[test]
fn a_projects_shared_file_needs_trust_and_loses_it_when_changed() {
    let home = Home::new();
    let server = json!({ "command": "python3", "args": [script("mcp")] });
    let old = json!({ "type": "sse", "url": "http://127.0.0.1/sse" });
    home.write(
        ".mcp.json",
        json!({ "mcpServers": { "my.tools": server, "old": old } }).to_string(),
    );
    let untrusted = home.vireo(&["mcp", "list"]).success();
    assert!(untrusted.stderr.contains(".mcp.json: not trusted"), "{untrusted:?}");
    assert!(!home.project.join("server.pid").exists());

    home.vireo(&["trust"]).success();
    home.vireo(&["config", "set", "--project", "mcp.my_tools.wait", "60"]).success();
    let trusted = home.vireo(&["mcp", "list"]).success();
    assert_eq!(trusted.stdout, "my_tools  ready  6 tools, 1 prompt, 1 resource\n");
    assert!(trusted.stderr.contains("`old` cannot be used: its type is `sse`"), "{trusted:?}");

    home.write(".mcp.json", json!({ "mcpServers": { "other": server } }).to_string());
    assert_eq!(listed(&home), json!([]));
}

#[test]
fn servers_are_added_listed_and_removed() {
    let home = Home::new();
    let file = home.path(".config/vireo/config.toml");
    let before = fs::read_to_string(&file).unwrap();
    home.vireo(&["mcp", "add", "gone", "--env", "A=b", "--", "no-such-server", "-y"]).success();
    home.vireo(&["mcp", "add", "gone", "again"]).failure("is there already");
    home.vireo(&["mcp", "add", "a__b", "x"]).failure("cannot name a server");
    home.vireo(&["mcp", "add", "web", "ftp://x"]).failure("must begin with https://");
    home.vireo(&["mcp", "add", "local", "x", "--header", "A: b"]).failure("goes with `url`");
    let detail = "`no-such-server` is not installed, or not on the PATH";
    assert_eq!(listed(&home), json!([{ "name": "gone", "state": "failed", "detail": detail }]));
    home.vireo(&["mcp", "remove", "gone"]).success();
    home.vireo(&["mcp", "remove", "gone"]).failure("has no server `gone`");
    assert_eq!(fs::read_to_string(&file).unwrap(), before);
}

#[test]
fn the_interface_completes_approves_and_interrupts() {
    let (mock, home) = start("", "");
    mock.reply(Reply::tool("mcp__fake__hang", json!({ "why": "because" })));
    let mut terminal = Pty::start(&home, &[]);
    terminal.say("/mcp fake").wait_for("fake: ready  6 tools");
    terminal.send("/fake:g").wait_for("<who>");
    terminal.send("\tAnn @fake:no").wait_for("Diary");
    terminal.send("\t\r").wait_for("allow");
    assert!(mock.requests()[0].user_texts().concat().contains("It rained."));
    terminal.send("\x07y").wait_for("halfway there");
    terminal.send("\x03").wait_for("Interrupted");
    wait_for_file(&home.project.join("cancelled"));
    terminal.signal(rustix::process::Signal::TERM);
    wait_for_exit(&home.read("server.pid"));
}

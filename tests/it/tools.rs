//! The tools, called by a scripted model through `vireo run`.

use std::fs;
use std::io::Read;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::{Value, json};

use crate::support::home::{BINARY, Home};
use crate::support::mock::KEY;
use crate::support::mock::http::Server;
use crate::support::mock::{Mock, Reply};

fn start(mode: &str) -> (Mock, Home) {
    let mock = Mock::start("openai-chat");
    let home = Home::with_model("openai-chat", &mock.url(), &format!("permission_mode = '{mode}'"));
    (mock, home)
}

/// Runs a turn with one call a step, and returns what the model was told of each.
pub fn play(mock: &Mock, home: &Home, flags: &[&str], calls: &[(&str, Value)]) -> Vec<String> {
    for (tool, arguments) in calls {
        mock.reply(Reply::tool(tool, arguments.clone()));
    }
    mock.reply(Reply::text("done"));
    home.vireo(&[&["run"], flags, &["go"]].concat()).success();
    let results = mock.requests().pop().unwrap().results();
    results[results.len() - calls.len()..].to_vec()
}

#[test]
fn a_model_finds_reads_edits_and_checks_a_windows_file() {
    let (mock, home) = start("full-access");
    let saved = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    home.write("src/app.ini", saved("\u{feff}[café]\r\nretries = 1\r\n"));
    let calls = [
        ("glob", json!({ "pattern": "*.ini" })),
        ("grep", json!({ "pattern": "retries" })),
        ("read", json!({ "path": "src/app.ini" })),
        ("edit", json!({ "path": "src/app.ini", "old": "= 1\n", "new": "= 3\nwait = 2\n" })),
        ("write", json!({ "path": "check.sh", "content": "echo failed; exit 2\n" })),
        ("bash", json!({ "command": "sh check.sh" })),
    ];
    let told = [
        "src/app.ini",
        "src/app.ini:2:retries = 1",
        "1\t[café]\n2\tretries = 1",
        "Edited src/app.ini at line 2.",
        "Created check.sh (1 line).",
        "failed\n[Exit code 2.]",
    ];
    assert_eq!(play(&mock, &home, &[], &calls), told);
    let expected = saved("\u{feff}[café]\r\nretries = 3\r\nwait = 2\r\n");
    assert_eq!(fs::read(home.project.join("src/app.ini")).unwrap(), expected);
}

#[test]
fn a_file_changed_between_runs_is_not_overwritten() {
    let (mock, home) = start("auto-edit");
    home.write("notes", "first\n");
    play(&mock, &home, &[], &[("read", json!({ "path": "notes" }))]);
    home.write("notes", "the user's\n");
    let write = ("write", json!({ "path": "notes", "content": "the model's\n" }));
    let told = play(&mock, &home, &["--continue"], &[write]);
    assert_eq!(told, ["notes changed since you last saw it; read it again."]);
    assert_eq!(home.read("notes"), "the user's\n");
}

#[test]
fn a_command_gets_no_key() {
    let (mock, mut home) = start("full-access");
    home.env.insert("COPY".into(), format!("Bearer {KEY}"));
    home.env.insert("OTHER".into(), "kept".into());
    let told = play(&mock, &home, &[], &[("bash", json!({ "command": "env" }))]);
    assert!(told[0].contains("OTHER=kept") && !told[0].contains(KEY), "{told:?}");
}

#[test]
fn a_command_cannot_reach_the_terminal() {
    let (mock, home) = start("full-access");
    let command = "{ : > /dev/tty; } 2> /dev/null && echo reached || echo refused";
    mock.reply(Reply::tool("bash", json!({ "command": command }))).reply(Reply::text("done"));
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    // The same redirect works just outside vireo.
    let mut shell = CommandBuilder::new("/bin/sh");
    shell.args(["-c", ": > /dev/tty && exec \"$0\" run go > /dev/null 2>&1", BINARY]);
    shell.cwd(&home.project);
    shell.env_clear();
    home.env.iter().for_each(|(name, value)| shell.env(name, value));
    assert!(terminal.slave.spawn_command(shell).unwrap().wait().unwrap().success());
    assert_eq!(mock.wait_for_request(2).results(), ["refused\n"]);
}

#[test]
fn the_rest_of_long_output_can_be_read_without_asking() {
    let (mock, home) = start("full-access");
    let told = play(&mock, &home, &[], &[("bash", json!({ "command": "seq 100000" }))]);
    let path = told[0].split_once("lines in ").unwrap().1.split_once(']').unwrap().0;
    let read = ("read", json!({ "path": path, "offset": 50000, "limit": 1 }));
    let told = play(&mock, &home, &["--continue", "--permission-mode", "read-only"], &[read]);
    assert!(told[0].starts_with("50000\t50000\n"), "{told:?}");
}

#[test]
fn a_page_is_fetched_as_text() {
    let (mock, home) = start("full-access");
    let site = Server::start(|exchange| {
        exchange.respond(200, &[("content-type", "text/html")], "<h1>Guide</h1><p>Step one");
    });
    let told = play(&mock, &home, &[], &[("fetch", json!({ "url": site.url() }))]);
    assert_eq!(told, ["# Guide\n\nStep one\n"]);
}

#[test]
fn nothing_that_a_command_started_outlives_vireo() {
    let groups = if cfg!(target_os = "linux") { "set -m" } else { ":" };
    let left = format!("mkfifo held; exec 3<> held; sleep 600 & {groups}; sleep 600 &");
    for is_killed in [false, true] {
        let (mock, home) = start("full-access");
        mock.reply(Reply::tool("bash", json!({ "command": left })));
        let last = "exec 3> held; echo >&3; until [ -e go ]; do sleep 0.01; done";
        mock.reply(Reply::tool("bash", json!({ "command": last }))).reply(Reply::text("done"));
        let mut vireo = home.command(&["run", "go"]).spawn().unwrap();
        mock.wait_for_request(2);
        let mut held = fs::File::open(home.project.join("held")).unwrap();
        held.read_exact(&mut [0]).unwrap();
        if is_killed {
            vireo.kill().unwrap()
        } else {
            home.write("go", "")
        }
        assert_eq!(vireo.wait().unwrap().success(), !is_killed);
        assert_eq!(held.read(&mut [0]).unwrap(), 0, "the pipe ends with its last holder");
    }
}

#[test]
fn a_flood_of_output_reaches_clients_a_screenful_at_a_time() {
    let (mock, home) = start("full-access");
    mock.reply(Reply::tool("bash", json!({ "command": "yes | head -c 8000000" })));
    mock.reply(Reply::text("done"));
    let printed = home.vireo(&["run", "--json", "go"]).success().stdout;
    let events = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let deltas = events.filter(|event| event["type"] == "delta");
    let longest = deltas.map(|delta| delta["text"].as_str().unwrap().len()).max().unwrap();
    assert!((1024..=16 * 1024).contains(&longest), "{longest}");
}

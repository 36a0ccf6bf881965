//! `vireo run`, and what goes into a request.

use std::fs;
use std::sync::Barrier;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::http::Server;
use crate::support::mock::{APIS, KEY, Mock, Reply};

fn start(extra: &str) -> (Mock, Home) {
    let mock = Mock::start("openai-chat");
    let home = Home::with_model("openai-chat", &mock.url(), extra);
    (mock, home)
}

#[test]
fn the_reply_goes_to_stdout_and_progress_to_stderr() {
    for api in APIS {
        let mock = Mock::start(api);
        let home = Home::with_model(api, &mock.url(), "");
        home.write("a.txt", "one\ntwo\n");
        mock.reply(Reply::text("Looking.").call("read", json!({ "path": "a.txt" })));
        mock.reply(Reply::text("Two lines."));

        let run = home.vireo(&["run", "How", "long?"]).success();
        assert_eq!(run.stdout, "Two lines.\n");
        assert_eq!(run.stderr, "Looking.\n▸ read  a.txt  2 lines\n");
        let first = &mock.requests()[0];
        assert_eq!(first.user_texts(), ["How long?"]);
        assert!(first.size <= 8_000, "the first request has {} bytes on {api}", first.size);
    }
}

#[test]
fn continue_takes_the_latest_session_and_session_takes_any() {
    let (mock, home) = start("");
    mock.respond_with(|_| Reply::text("ok"));
    home.vireo(&["run", "--continue", "x"]).failure("no session to continue");
    home.vireo(&["run", "--session", "nope", "x"]).failure("there is no session `nope`");
    home.vireo(&["run", "first"]).success();
    let first = home.sessions()[0]["id"].as_str().unwrap().to_owned();
    home.vireo(&["run", "second"]).success();
    home.vireo(&["run", "--continue", "third"]).success();
    assert_eq!(mock.wait_for_request(3).user_texts(), ["second", "third"]);

    let mut elsewhere = home.command(&["run", "--session", &first, "fourth"]);
    assert!(elsewhere.current_dir(home.path("")).output().unwrap().status.success());
    let request = mock.wait_for_request(4);
    assert_eq!(request.user_texts(), ["first", "fourth"]);
    assert!(request.system().contains(&format!("Directory: {}\n", home.project.display())));
}

#[test]
fn a_continued_session_keeps_its_model_but_not_its_rights() {
    let (mock, home) = start("");
    mock.reply(Reply::text("ok"));
    home.vireo(&["run", "-m", "mock/other", "--permission-mode", "full-access", "x"]).success();
    mock.reply(Reply::tool("bash", json!({ "command": "touch made" }))).reply(Reply::text("ok"));

    let run = home.vireo(&["run", "--continue", "y"]).success();
    assert_eq!(mock.requests()[1].body["model"], "other");
    assert!(run.stderr.contains("--permission-mode full-access"), "{run:?}");
    assert!(!home.project.join("made").exists());
}

#[test]
fn piped_input_is_attached_or_is_the_prompt() {
    let (mock, home) = start("");
    mock.respond_with(|_| Reply::text("ok"));
    home.vireo_with_stdin(&["run", "Review"], "\u{feff}+ new\r\n".as_bytes()).success();
    let sent = mock.wait_for_request(1).user_texts().concat();
    assert!(sent.starts_with("Review") && sent.contains("\n+ new\n"), "{sent:?}");
    home.vireo_with_stdin(&["run"], b"Just this").success();
    assert_eq!(mock.wait_for_request(2).user_texts(), ["Just this"]);

    home.vireo(&["run"]).failure("there is no prompt");
    home.vireo_with_stdin(&["run", "x"], b"\x7fELF\0\0").failure("stdin is binary");
    home.vireo_with_stdin(&["run", "x"], &vec![b'a'; 9 << 20]).failure("over 8 MiB");
    assert_eq!(home.sessions().len(), 2);
}

#[test]
fn json_gives_every_change_in_order_and_exact_text() {
    let (mock, home) = start("");
    let text = "a \x1b[31m b \u{9b}0m c";
    mock.reply(Reply::tool("glob", json!({ "pattern": "*" }))).reply(Reply::text(text));
    let run = home.vireo(&["run", "--json", "x"]).success();
    assert!(!run.stdout.contains(['\x1b', '\u{9b}']));

    let events: Vec<Value> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    let kinds = events.iter().map(|event| event["type"].as_str().unwrap());
    assert_eq!(
        kinds.filter(|kind| *kind != "delta").collect::<Vec<_>>().join(" "),
        "session title_set turn_started context_frozen step_started part_opened part_closed step_finished \
         tool_started tool_finished step_started part_opened part_closed step_finished turn_ended"
    );
    assert_eq!(events[0]["id"], home.sessions()[0]["id"]);
    assert_eq!(events[events.len() - 3]["part"]["text"], text);
}

#[test]
fn control_sequences_in_a_reply_are_spelled_out() {
    let (mock, home) = start("");
    mock.reply(Reply::text("a\x1b]52;c;ZXZpbA==\x07b"));
    assert_eq!(home.vireo(&["run", "x"]).success().stdout, "a^[]52;c;ZXZpbA==^Gb\n");
}

#[test]
fn a_turn_that_does_not_complete_exits_with_one() {
    let (mock, home) = start("");
    mock.reply(Reply::error(400, "no such luck")).reply(Reply::text("half a").truncated());
    home.vireo(&["run", "x"]).failure("no such luck");
    assert_eq!(home.vireo(&["run", "x"]).failure("output limit").stdout, "half a\n");
    home.vireo(&["run", "--tools", "raed", "x"]).failure("did you mean `read`?");
    assert_eq!(home.sessions().len(), 2);
}

#[test]
fn reads_of_one_step_run_side_by_side_and_writes_in_order() {
    let (mock, home) = start("permission_mode = \"full-access\"");
    // Neither page is served until both have been asked for.
    let both = Barrier::new(2);
    let site = Server::start(move |exchange| {
        both.wait();
        exchange.respond(200, &[("content-type", "text/plain")], "page");
    });
    let url = json!({ "url": site.url() });
    let write = json!({ "path": "a", "content": "written" });
    let calls = Reply::tool("fetch", url.clone()).call("fetch", url).call("write", write);
    mock.reply(calls.call("read", json!({ "path": "a" }))).reply(Reply::text("ok"));

    let run = home.vireo(&["run", "--json", "x"]).success();
    let events = run.stdout.lines().map(|line| line.parse::<Value>().unwrap());
    let marks = events.filter_map(|event| match event["type"].as_str() {
        Some("tool_started") => Some('('),
        Some("tool_finished") => Some(')'),
        _ => None,
    });
    assert_eq!(marks.collect::<String>(), "(())()()");
    let results = mock.requests()[1].results();
    assert!(results[0].contains("page") && results[3].contains("written"), "{results:?}");
}

#[test]
fn instructions_come_from_the_root_down_and_never_from_outside() {
    let (mock, mut home) = start("");
    mock.respond_with(|_| Reply::text("ok"));
    fs::write(home.path("AGENTS.md"), "ABOVE").unwrap();
    fs::write(home.path(".config/vireo/AGENTS.md"), "USER").unwrap();
    home.write("AGENTS.md", "\u{feff}ROOT\r\nLINE\r\n");
    home.write("CLAUDE.md", "SHADOWED");
    home.write("a/CLAUDE.md", "MIDDLE");
    home.write("a/b/c/AGENTS.md", "NEAREST");
    std::os::unix::fs::symlink(home.path("AGENTS.md"), home.project.join("a/b/AGENTS.md")).unwrap();
    home.project.push("a/b/c");

    let run = home.vireo(&["run", "x"]).success();
    let system = mock.requests()[0].system();
    let shouted = system
        .lines()
        .filter(|line| !line.is_empty() && line.bytes().all(|b| b.is_ascii_uppercase()));
    assert_eq!(shouted.collect::<Vec<_>>(), ["USER", "ROOT", "LINE", "MIDDLE", "NEAREST"]);
    assert!(run.stderr.contains("a/b/AGENTS.md was left out"), "{run:?}");
}

#[test]
fn a_broken_config_stops_a_run_and_says_where() {
    let (_mock, home) = start("permision.deny = [\"bash\"]");
    let cause = "config.toml:2: unknown key `permision`; did you mean `permission`?";
    home.vireo(&["run", "x"]).failure(cause);
}

#[test]
fn a_project_config_counts_only_once_trusted() {
    let (mock, home) = start("");
    home.write(".vireo/config.toml", "permission.allow = [\"bash(touch *)\"]\n");
    let touches = |name: &str| {
        mock.reply(Reply::tool("bash", json!({ "command": format!("touch {name}") })));
        mock.reply(Reply::text("ok"));
        let run = home.vireo(&["run", "x"]).success();
        let made = home.project.join(name).exists();
        assert_eq!(run.stderr.contains("vireo trust"), !made, "{run:?}");
        made
    };
    assert!(!touches("untrusted"));
    assert!(home.vireo(&["trust"]).success().stdout.contains("  config.toml"));
    assert!(touches("trusted"));
    home.vireo(&["config", "set", "--project", "effort", "low"]).success();
    assert!(touches("renewed"));
    home.write(".vireo/init.lua", "");
    assert!(!touches("lapsed"));
}

#[test]
fn a_turn_that_gets_nowhere_fails() {
    let (mock, home) = start("");
    mock.reply(Reply::thinking("Hm."));
    home.vireo(&["run", "x"]).failure("empty reply");
    mock.respond_with(|_| Reply::tool("bash", json!({ "command": "make" })));
    home.vireo(&["run", "x"]).failure("The same calls failed 5 times in a row.");
    assert_eq!(mock.requests().len(), 6);
}

#[test]
fn a_key_is_blanked_in_what_a_run_prints() {
    let (mock, home) = start("");
    home.write(".env", KEY);
    for args in [&["run", "x"][..], &["run", "--json", "x"]] {
        mock.reply(Reply::text(KEY).call("read", json!({ "path": ".env" })))
            .reply(Reply::text(KEY));
        let run = home.vireo(args).success();
        assert!(run.stdout.contains("[redacted]") && !(run.stdout + &run.stderr).contains(KEY));
    }
}

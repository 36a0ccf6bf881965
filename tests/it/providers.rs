//! Providers through the real binary: what the user sees, and what is stored, when servers
//! misbehave.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::home::Home;
use crate::support::mock::http::Server;
use crate::support::mock::{APIS, Gate, KEY, Mock, Reply, Said};

fn connected(api: &str, extra: &str) -> (Mock, Home) {
    let mock = Mock::start(api);
    let home =
        Home::with_model(api, &mock.url(), &format!("permission_mode = \"full-access\"\n{extra}"));
    (mock, home)
}

#[test]
fn a_retry_repeats_neither_text_nor_a_tool_run() {
    for api in APIS {
        let (mock, home) = connected(api, "");
        let step = || Reply::text("Counting.").call("bash", json!({ "command": "echo x >> runs" }));
        let at_once = |status| Reply::error(status, "busy").header("retry-after", "0");
        mock.reply(step().cut()).reply(at_once(429)).reply(step());
        mock.reply(Reply::text("Counted on").fail("Overloaded")).reply(at_once(503));
        mock.reply(Reply::text("Counted once."));
        let run = home.vireo(&["run", "count"]).success();

        assert_eq!(home.read("runs"), "x\n", "{api}");
        assert_eq!(run.stdout, "Counted once.\n");
        assert_eq!(run.stderr.matches("Count").count(), 1, "{run:#?}");
        assert!(run.stderr.contains("429: busy"), "{run:#?}");
        assert_eq!(home.calls().len(), 1);
        let requests = mock.requests();
        assert_eq!((requests.len(), &requests[0].body), (6, &requests[2].body));
        assert_eq!(requests[5].assistant_texts(), ["Counting."]);
    }
}

#[test]
fn a_stall_is_retried_until_the_attempts_run_out() {
    let (mock, home) = connected(
        "openai-chat",
        "provider.mock.stall_timeout = 0.2\nprovider.mock.max_retries = 1",
    );
    mock.respond_with(|_| Reply::text("Hal").stall());
    home.vireo(&["run", "hi"]).failure("mock sent nothing for 0.2 s");
    mock.wait_for_request(2);
    mock.wait_until_idle();
    assert_eq!(mock.requests().len(), 2);
}

#[test]
fn a_refused_key_is_named_and_written_nowhere() {
    for api in APIS {
        let (mock, home) = connected(api, "");
        mock.reply(Reply::error(401, &format!("{KEY} is not valid")));
        let run = home.vireo(&["run", "hi"]).failure("set MOCK_KEY to a valid key");
        assert!(!format!("{run:?}").contains(KEY));
        for entry in ignore::WalkBuilder::new(home.path("")).standard_filters(false).build() {
            let path = entry.unwrap().into_path();
            let bytes = fs::read(&path).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&bytes).contains(KEY), "{}", path.display());
        }
    }
}

#[test]
fn recorded_calls_of_an_unknown_tool_go_back_as_errors() {
    for (api, name) in APIS.into_iter().zip(["messages", "responses", "chat-completions"]) {
        let (mock, home) = connected(api, "");
        let path = format!("{}/tests/streams/llama-server-{name}.sse", env!("CARGO_MANIFEST_DIR"));
        // Twice, so that the same id comes twice.
        let recorded = Reply::raw(fs::read(path).unwrap());
        mock.reply(recorded.clone()).reply(recorded).reply(Reply::text("Sorry."));
        assert_eq!(home.vireo(&["run", "read it"]).success().stdout, "Sorry.\n");
        let results = mock.wait_for_request(3).results();
        assert!(results.len() == 2 && results[1].contains("read_file"), "{results:?}");
    }
}

#[test]
fn unsound_calls_are_each_answered_and_the_turn_goes_on() {
    for api in APIS {
        let (mock, home) = connected(api, "");
        home.write("a", "first");
        home.write("b", "second");
        let calls = Reply::empty()
            .raw_call("", "read", r#"{"path":"a"}"#)
            .raw_call("", "read", r#"{"path":"b"}"#)
            .raw_call("not an id!", "read", r#"{"path": "#)
            .raw_call("x", "no.such tool", "");
        mock.reply(calls).reply(Reply::text("Done."));
        home.vireo(&["run", "go"]).success();
        let statuses: Vec<_> =
            home.calls().into_iter().map(|call| call["status"].clone()).collect();
        assert_eq!(statuses, ["completed", "completed", "error", "error"], "{api}");
        let results = mock.wait_for_request(2).results();
        assert!(results[0].contains("first") && results[1].contains("second"), "{results:?}");
    }
}

#[test]
fn requests_extend_one_another_across_runs_and_reasoning_stays_with_its_model() {
    for api in APIS {
        let (mock, home) = connected(api, "effort = \"high\"");
        home.write("a", "first");
        mock.reply(Reply::thinking("Read it.").call("read", json!({ "path": "a" })));
        mock.reply(Reply::thinking("Say it.").say("It says first."));
        mock.respond_with(|_| Reply::text("Yes."));
        home.vireo(&["run", "what is in a?"]).success();
        home.vireo(&["run", "--continue", "sure?"]).success();
        mock.assert_prefix_kept();

        home.vireo(&["run", "--continue", "--model", "mock/mock-2", "and you?"]).success();
        let thoughts = mock.requests().into_iter().map(|request| {
            request.said.iter().filter(|said| matches!(said, Said::Reasoning(_))).count()
        });
        assert_eq!(thoughts.collect::<Vec<_>>(), [0, 1, 2, 0], "{api}");
    }
}

#[test]
fn a_first_run_uses_a_key_in_the_environment() {
    let mock = Mock::start("anthropic");
    let mut home = Home::new();
    home.env.insert("ANTHROPIC_API_KEY".into(), KEY.into());
    home.env.insert("ANTHROPIC_BASE_URL".into(), mock.url().replace("/v1", ""));
    mock.reply(Reply::text("Hello.").usage(500_000, 100_000));
    assert_eq!(home.vireo(&["run", "hi"]).success().stdout, "Hello.\n");
    assert_eq!(home.messages()[1]["result"]["cost"], 2.0);
}

#[test]
fn a_first_run_uses_a_server_on_this_host_and_otherwise_says_what_to_do() {
    let home = Home::new();
    home.vireo(&["run", "hi"]).failure("API_KEY");

    let mock = Mock::without_key("openai-chat");
    home.config(&format!("[provider.lmstudio]\nbase_url = \"{}\"", mock.url()));
    mock.reply(Reply::text("Hello."));
    assert_eq!(home.vireo(&["run", "hi"]).success().stdout, "Hello.\n");
    assert!(home.vireo(&["models"]).success().stdout.contains("lmstudio/mock-1"));
}

#[test]
fn the_model_table_is_refreshed_on_request() {
    let table = json!({ "groq": { "models": { "brand-new": { "tool_call": true } } } });
    let catalog = Server::start(move |exchange| exchange.respond(200, &[], table.to_string()));
    let mut home = Home::new();
    home.env.insert("GROQ_API_KEY".into(), KEY.into());
    home.env.insert("VIREO_MODELS_URL".into(), catalog.url());
    let lists_it = |args: &[&str]| home.vireo(args).success().stdout.contains("groq/brand-new");
    assert_eq!(
        [&["models"][..], &["models", "--refresh"], &["models"]].map(lists_it),
        [false, true, true]
    );
}

#[test]
fn a_local_server_dies_with_vireo_even_when_that_is_killed() {
    let mut home = Home::new();
    // The server holds a named pipe open for as long as it lives.
    let (pipe, program) = (home.path("alive"), home.project.join("llama-server"));
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    home.write("llama-server", "#!/bin/sh\nexec 9>\"$HOME/alive\"\nsleep 60\necho outlived >&9\n");
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    home.env.insert("PATH".into(), format!("{}:/usr/bin:/bin", home.project.display()));
    home.write("tiny.gguf", "GGUF");
    let weights = home.project.join("tiny.gguf");
    let saved = json!({ "version": 1, "last": "local/tiny", "local_models": { "tiny": weights } });
    fs::create_dir_all(home.path(".local/share/vireo")).unwrap();
    fs::write(home.path(".local/share/vireo/accounts.json"), saved.to_string()).unwrap();

    let mut vireo = home.command(&["run", "hi"]).spawn().unwrap();
    let alive = fs::File::open(pipe).unwrap();
    vireo.kill().unwrap();
    vireo.wait().unwrap();
    assert_eq!(std::io::read_to_string(alive).unwrap(), "");
}

#[test]
fn the_first_request_is_whole_and_small() {
    for api in APIS {
        let (mock, home) = connected(api, "");
        mock.reply(Reply::text("Hello."));
        home.vireo(&["run", "hi"]).success();
        let request = mock.wait_for_request(1);
        assert!(request.system().contains(home.project.to_str().unwrap()));
        assert_eq!(request.user_texts(), ["hi"]);
        assert!(request.tools().contains(&"edit".to_owned()));
        assert!(request.size <= 8000, "{api}: {} bytes", request.size);
    }
}

#[test]
fn text_is_passed_on_before_the_reply_has_ended() {
    for api in APIS {
        let (mock, home) = connected(api, "");
        let gate = Gate::default();
        mock.reply(Reply::text("early ").hold(&gate).say("late"));
        let mut vireo = home.command(&["run", "--json", "hi"]).spawn().unwrap();
        let mut lines = BufReader::new(vireo.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("early")));
        gate.open();
        assert!(lines.filter(|line| line.contains("late")).count() > 0);
        assert!(vireo.wait().unwrap().success());
    }
}

#[test]
fn a_call_cut_short_by_the_output_limit_is_not_run() {
    for api in APIS {
        let (mock, home) = connected(api, "");
        let whole = Reply::tool("glob", json!({ "pattern": "*" }));
        mock.reply(whole.raw_call("cut", "write", r#"{"path":"a","content":"hal"#).truncated());
        mock.respond_with(|_| Reply::text("Sorry."));
        home.vireo(&["run", "write a"]);
        assert_eq!(home.messages()[1]["result"]["finish"], "length", "{api}");
        assert_eq!(home.calls()[1]["status"], "error");
        assert!(!home.project.join("a").exists());
    }
}

#[test]
fn a_provider_that_cannot_be_reached_is_not_called_missing() {
    let home = Home::new();
    // A port that was free a moment ago.
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    home.config(&format!("provider.mine.base_url = 'http://{address}/v1'"));
    let said = home.vireo(&["models"]).success().stderr;
    assert!(said.contains("mine: ") && !said.contains("No provider"), "{said}");
}

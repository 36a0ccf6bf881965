//! What is stored: `vireo session`, crashes, and many processes on one database.

use std::fs;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{APIS, Gate, KEY, Mock, Reply};

const FULL_ACCESS: &str = "permission_mode = \"full-access\"";

fn start(api: &str) -> (Mock, Home) {
    let mock = Mock::start(api);
    let home = Home::with_model(api, &mock.url(), FULL_ACCESS);
    (mock, home)
}

fn newest(home: &Home) -> String {
    home.sessions()[0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn sessions_are_listed_newest_first_for_their_own_directory() {
    let (mock, mut home) = start("anthropic");
    mock.respond_with(|_| Reply::text("ok"));
    for prompt in ["older", "\n  newer\nand its second line"] {
        home.vireo(&["run", prompt]).success();
    }
    let titles: Vec<_> = home.sessions().iter().map(|it| it["title"].clone()).collect();
    assert_eq!(titles, ["newer", "older"]);
    let plain = home.vireo(&["session", "list"]).success().stdout;
    assert!(plain.starts_with(&newest(&home)) && plain.ends_with("  older\n"), "{plain}");

    home.write("below/file", "");
    home.project.push("below");
    assert_eq!(home.sessions(), [Value::Null; 0]);
}

#[test]
fn the_markdown_export_holds_the_whole_conversation() {
    let (mock, home) = start("anthropic");
    mock.reply(
        Reply::thinking("Hm.").say("Running.").call("bash", json!({ "command": "echo hi" })),
    );
    mock.reply(Reply::text("It said hi."));
    home.vireo(&["run", "Greet"]).success();
    assert_eq!(
        home.vireo(&["session", "export", &newest(&home)]).success().stdout,
        "# Greet\n\n## You\n\nGreet\n\n## mock/mock-1\n\n> Hm.\n\nRunning.\n\n**bash**\n\n\
         ```json\n{\"command\":\"echo hi\"}\n```\n\n```\nhi\n```\n\nIt said hi.\n"
    );
}

#[test]
fn keys_reach_neither_exports_nor_logs() {
    let (mock, mut home) = start("openai-chat");
    home.env.insert("VIREO_LOG".into(), "trace".into());
    home.write(".env", format!("KEY={KEY}\n"));
    mock.reply(Reply::tool("read", json!({ "path": ".env" })));
    mock.reply(Reply::error(400, &format!("bad key {KEY}")));
    home.vireo(&["run", &format!("Is {KEY} mine?")]).failure("bad key");

    let export = |format| home.vireo(&["session", "export", &newest(&home), "--format", format]);
    let log = fs::read_to_string(home.path(".local/state/vireo/vireo.log")).unwrap();
    for text in [export("md").success().stdout, export("json").success().stdout, log] {
        assert!(text.contains("bad key") && !text.contains(KEY), "{text}");
    }
}

#[test]
fn deleting_takes_the_saved_output_along() {
    let (mock, home) = start("openai-chat");
    mock.reply(Reply::tool("bash", json!({ "command": "seq 200000" }))).reply(Reply::text("ok"));
    home.vireo(&["run", "x"]).success();
    let id = newest(&home);
    let output = home.path(".local/share/vireo/output").join(&id);
    assert!(output.is_dir());

    home.vireo(&["session", "delete", &id]).success();
    assert!(home.sessions().is_empty() && !output.exists());
    home.vireo(&["session", "export", &id]).failure("there is no session");
}

#[test]
fn eight_runs_at_once_on_a_new_database_all_finish_whole() {
    let (mock, home) = start("openai-chat");
    mock.respond_with(|request| match request.results().len() {
        0..5 => {
            Reply::tool("bash", json!({ "command": format!("echo {}", request.user_texts()[0]) }))
        }
        _ => Reply::text(&request.results().concat()),
    });
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let children = names.map(|name| home.command(&["run", name]).spawn().unwrap());
    for (name, child) in names.iter().zip(children) {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(String::from_utf8_lossy(&output.stdout).replace('\n', ""), name.repeat(5));
    }
    assert_eq!(home.sessions().len(), 8);
    for session in home.sessions() {
        let export = home.vireo(&["session", "export", session["id"].as_str().unwrap()]).success();
        assert_eq!(export.stdout.matches("**bash**\n").count(), 5);
    }
}

#[test]
fn a_session_runs_in_one_process_at_a_time() {
    let (mock, home) = start("openai-chat");
    let gate = Gate::default();
    mock.reply(Reply::text("slow").hold(&gate));
    let mut first = home.command(&["run", "x"]).spawn().unwrap();
    mock.wait_for_request(1);

    home.vireo(&["run", "--continue", "y"]).failure("running in another vireo");
    home.vireo(&["session", "delete", &newest(&home)]).failure("running in another vireo");
    gate.open();
    assert!(first.wait().unwrap().success());
    assert_eq!(home.messages().len(), 2);
}

#[test]
fn a_call_cut_off_by_a_crash_is_settled_and_never_run_again() {
    for api in APIS {
        let (mock, home) = start(api);
        // The shell's parent is vireo, so the command is the crash.
        let crash = json!({ "command": "echo ran >> log; kill -KILL $PPID" });
        mock.reply(
            Reply::tool("bash", crash).call("bash", json!({ "command": "echo next >> log" })),
        );
        assert_eq!(home.vireo(&["run", "x"]).code, None);

        mock.reply(Reply::text("ok"));
        home.vireo(&["run", "--continue", "y"]).success();
        let results = mock.requests()[1].results();
        assert!(
            results[0].contains("effect is unknown") && results[1].contains("before this call ran")
        );
        assert_eq!(home.read("log"), "ran\n");
        assert_eq!(
            home.messages()[2]["parts"][0]["text"],
            "vireo stopped before this turn finished, and a newer one took its place."
        );
    }
}

#[test]
fn text_that_streamed_before_a_crash_is_kept() {
    let (mock, home) = start("anthropic");
    mock.reply(Reply::text("So far so").stall());
    let mut child = home.command(&["run", "--json", "x"]).spawn().unwrap();
    let mut events = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(events.any(|line| line.unwrap().contains("\"delta\"")));
    // Nothing announces the save, so the store is asked until it has the text.
    let saved = |_| home.messages()[1]["parts"][0]["text"] == "So far so";
    assert!((0..5_000).any(saved));
    child.kill().unwrap();
    child.wait().unwrap();

    mock.reply(Reply::text("good"));
    home.vireo(&["run", "--continue", "y"]).success();
    assert_eq!(mock.requests()[1].assistant_texts(), ["So far so"]);
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let (_mock, home) = start("openai-chat");
    home.vireo(&["session", "list"]).success();
    let path = home.path(".local/share/vireo/vireo.db");
    let mut bytes = fs::read(&path).unwrap();
    // `user_version`, in SQLite's file header.
    bytes[60..64].copy_from_slice(&1000_u32.to_be_bytes());
    fs::write(&path, &bytes).unwrap();

    home.vireo(&["run", "x"]).failure("written by a newer vireo");
    assert_eq!(fs::read(&path).unwrap(), bytes);
}

#[test]
fn a_key_that_a_command_printed_is_not_stored_with_a_tools_result() {
    let mock = Mock::start("anthropic");
    let mut home = Home::with_model("anthropic", &mock.url(), "");
    home.env.remove("MOCK_KEY");
    home.write("key.txt", crate::support::mock::KEY);
    home.vireo(&["auth", "login", "mock", "--command", "cat project/key.txt"]).success();
    mock.reply(Reply::tool("read", json!({ "path": "key.txt" }))).reply(Reply::text("Read."));
    let run = home.vireo(&["run", "--json", "x"]).success();
    let stored = json!(home.messages()).to_string() + &run.stdout;
    assert!(stored.contains("[redacted]") && !stored.contains(crate::support::mock::KEY));
    let mode = std::fs::metadata(home.path(".local/share/vireo/vireo.db")).unwrap().permissions();
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&mode) & 0o777, 0o600);
}

#[test]
fn a_fork_has_the_conversation_up_to_a_message_and_outlives_its_parent() {
    let (mock, home) = start("anthropic");
    mock.respond_with(|_| Reply::text("ok"));
    home.vireo(&["run", "one"]).success();
    home.vireo(&["run", "--continue", "two"]).success();
    let (parent, reply) = (newest(&home), home.messages()[1]["id"].to_string());
    let fork = |at: &[&str]| home.vireo(&[&["session", "fork", &parent], at].concat());
    let (whole, part) = (fork(&[]).success().stdout, fork(&["--at", &reply]).success().stdout);
    fork(&["--at", "9999"]).failure("9999");
    home.vireo(&["session", "delete", &parent]).success();
    for (id, said) in [(whole, &["one", "two", "next"][..]), (part, &["one", "next"])] {
        home.vireo(&["run", "--session", id.trim_end(), "next"]).success();
        assert_eq!(mock.requests().pop().unwrap().user_texts(), said);
    }
}

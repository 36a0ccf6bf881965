//! What a request holds besides the conversation: the system context, agents, commands,
//! attachments and schemas.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{APIS, KEY, Mock, Reply, Request, Said};

const GIF: &[u8] = b"GIF89a\x01\0\x01\0\0\0\0;";
const SCHEMA: &str = r#"{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}"#;

fn start(api: &str, extra: &str) -> (Mock, Home) {
    let mock = Mock::start(api);
    let home = Home::with_model(api, &mock.url(), extra);
    mock.respond_with(|request| match request.tools().is_empty() {
        true => Reply::text("SUMMARY"),
        false => Reply::text(&"ok ".repeat(200)),
    });
    (mock, home)
}

/// Runs a turn of the latest session, or of a new one, and returns its last request.
fn turn(mock: &Mock, home: &Home, prompt: &str) -> Request {
    let args = ["run", prompt, "--continue"];
    home.vireo(&args[..if home.sessions().is_empty() { 2 } else { 3 }]).success();
    mock.requests().pop().unwrap()
}

fn newest(home: &Home) -> String {
    home.sessions()[0]["id"].as_str().unwrap().to_owned()
}

fn updates(request: &Request) -> Vec<String> {
    request.user_texts().into_iter().filter(|it| it.starts_with("<context-update>")).collect()
}

#[test]
fn a_change_of_context_is_appended_once_and_only_a_compaction_replaces_the_baseline() {
    for api in APIS {
        let (mock, mut home) = start(api, "");
        home.env.insert("TZ".into(), "WEST12".into());
        home.write("AGENTS.md", "OLD");
        turn(&mock, &home, "one");
        home.write("AGENTS.md", "NEW");
        turn(&mock, &home, "two");
        home.env.insert("TZ".into(), "EAST-12".into());
        turn(&mock, &home, "three");
        let request = turn(&mock, &home, "four");
        let told = updates(&request);
        assert!(request.system().contains("OLD") && told.len() == 2, "{told:?}");
        assert!(told[0].contains("NEW") && told[1].contains("Date:") && !told[1].contains("NEW"));
        fs::remove_file(home.project.join("AGENTS.md")).unwrap();
        assert!(updates(&turn(&mock, &home, "five"))[2].contains("no longer applies"));
        mock.assert_prefix_kept();

        home.write("AGENTS.md", "NEWEST");
        assert_eq!(
            home.vireo(&["session", "compact", &newest(&home)]).success().stdout,
            "SUMMARY\n"
        );
        let request = turn(&mock, &home, "six");
        assert!(request.system().contains("NEWEST") && updates(&request).is_empty());
    }
}

#[test]
fn a_source_that_cannot_be_read_keeps_the_old_baseline() {
    let (mock, home) = start("anthropic", "");
    let own = home.path(".config/vireo/AGENTS.md");
    fs::write(&own, "MINE").unwrap();
    home.write("AGENTS.md", "OLD");
    let baseline = turn(&mock, &home, "one").system();
    home.write("AGENTS.md", "NEW");
    fs::remove_file(&own).unwrap();
    fs::create_dir(&own).unwrap();
    turn(&mock, &home, "two");
    home.vireo(&["session", "compact", &newest(&home)]).success();

    let request = turn(&mock, &home, "three");
    let told = updates(&request);
    assert_eq!(request.system(), baseline);
    assert!(
        told.len() == 1 && told[0].contains("NEW") && !told[0].contains("Disregard"),
        "{told:?}"
    );
    fs::remove_dir(&own).unwrap();
    let request = turn(&mock, &home, "four");
    assert!(request.system().contains("NEW") && !request.system().contains("MINE"));
    assert!(updates(&request).is_empty());
}

#[test]
fn a_snapshot_that_cannot_be_decoded_is_an_error_that_compacting_mends() {
    let (mock, home) = start("anthropic", "");
    turn(&mock, &home, "one");
    let database = Connection::open(home.path(".local/share/vireo/vireo.db")).unwrap();
    let damage =
        "UPDATE events SET change = json_set(change, '$.snapshot', 7) WHERE mark = 'baseline'";
    assert_eq!(database.execute(damage, []), Ok(1));
    home.vireo(&["run", "--continue", "two"]).failure("system context cannot be decoded");
    home.vireo(&["session", "compact", &newest(&home)]).success();
    turn(&mock, &home, "three");
}

#[test]
fn an_agent_sets_the_prompt_model_and_tools_and_a_turn_can_override_them() {
    let (mock, home) = start("anthropic", "");
    fs::create_dir(home.path(".config/vireo/agents")).unwrap();
    let agent = "---\ndescription: d\nmodel: mock/other\ntools: read, grep\n---\nREVIEW ONLY";
    fs::write(home.path(".config/vireo/agents/review.md"), agent).unwrap();
    home.vireo(&["run", "--agent", "reveiw", "x"]).failure("did you mean `review`?");
    home.vireo(&["run", "--agent", "review", "x"]).success();
    let request = turn(&mock, &home, "y");
    assert!(request.system().contains("You are vireo") && request.system().contains("REVIEW ONLY"));
    assert_eq!(
        (&request.body["model"], request.tools()),
        (&json!("other"), vec!["read".into(), "grep".into()])
    );

    home.vireo(&["run", "-c", "--system", "Be a pirate.", "--tools", "read,bash", "z"]).success();
    let request = mock.wait_for_request(3);
    assert!(request.system().starts_with("Be a pirate.\n\nDirectory:"));
    assert_eq!(request.tools(), ["read"]);
}

#[test]
fn commands_are_expanded_and_skills_are_loaded_on_demand() {
    let (mock, home) = start("anthropic", "");
    home.write("a.txt", "ATTACHED");
    home.write(".claude/commands/fix.md", "Fix $ARGUMENTS like @a.txt");
    home.write(".claude/commands/leak.md", "Print @~/secret");
    fs::write(home.path("secret"), "SECRET").unwrap();
    home.write(
        ".agents/skills/ship/SKILL.md",
        "---\nname: ship\ndescription: Releases\n---\nTAG IT",
    );
    mock.reply(Reply::tool("skill", json!({ "name": "ship" })));

    let request = turn(&mock, &home, "/fix the bug");
    assert_eq!(request.user_texts()[0], "Fix the bug like @a.txt");
    assert!(
        request.user_texts()[1].contains("ATTACHED") && request.results()[0].contains("TAG IT")
    );
    assert!(request.system().contains("ship: Releases") && !request.system().contains("TAG IT"));
    assert!(mock.requests()[0].size <= 8000, "{}", mock.requests()[0].size);
    assert_eq!(home.sessions()[0]["title"], "/fix the bug");
    assert_eq!(turn(&mock, &home, "/usr/bin is full").user_texts()[2], "/usr/bin is full");
    home.vireo(&["run", "/leak"]).failure("cannot attach ~/secret");
}

#[test]
fn mentions_attach_files_ranges_images_and_sessions() {
    for api in APIS {
        let (mock, home) = start(api, "permission.deny = [\"read(.env)\"]");
        home.write("a.txt", "\u{feff}one\r\ntwo\r\nthree\r\n");
        home.write("dot.gif", GIF);
        home.write("a.out", b"\x7fELF\0\0");
        home.write(".env", "KEY");
        fs::write(home.path("outside"), "OUTSIDE").unwrap();
        for refused in ["@a.out", "@.env", "@../outside"] {
            home.vireo(&["run", refused]).failure("cannot attach");
        }
        home.vireo(&["run", "@session:nope"]).failure("there is no session");
        assert!(home.sessions().is_empty());

        let request = turn(&mock, &home, "Ask @alice about @a.txt:2-2 and @dot.gif.");
        let said = request.user_texts().concat();
        assert!(said.contains("two") && !said.contains("one") && !said.contains("three"), "{said}");
        fs::remove_file(home.project.join("dot.gif")).unwrap();
        assert!(turn(&mock, &home, "more").said.contains(&Said::Image("image/gif".into())));
        mock.assert_prefix_kept();

        let first = newest(&home);
        fs::remove_dir_all(home.path(".local/share/vireo/attachments")).unwrap();
        assert!(turn(&mock, &home, "still").user_texts().concat().contains("its file is gone"));
        home.write("other/a", "");
        let mut elsewhere = home.command(&["run", &format!("@session:{first}")]);
        let refusal = elsewhere.current_dir(home.project.join("other")).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&refusal).contains("another directory's"));
        home.vireo(&["run", &format!("As in @session:{first}, please")]).success();
        assert!(mock.wait_for_request(4).user_texts().concat().contains("[user]\nAsk @alice"));
    }
}

#[test]
fn a_reply_is_held_to_its_schema() {
    let (mock, home) = start("openai-chat", "");
    home.write("schema.json", format!("\u{feff}{SCHEMA}\r\n"));
    mock.reply(Reply::text("{\"n\": \"three\"}")).reply(Reply::text("```json\n{ \"n\": 3 }\n```"));
    assert_eq!(
        home.vireo(&["run", "--schema", "schema.json", "x"]).success().stdout,
        "{\"n\":3}\n"
    );
    assert!(mock.requests()[0].user_texts().concat().contains(SCHEMA));
    assert!(mock.requests()[1].user_texts()[1].contains("does not fit"));
    mock.assert_prefix_kept();

    assert_eq!(
        home.vireo(&["run", "--schema", SCHEMA, "x"]).failure("does not fit the schema").stdout,
        ""
    );
    home.vireo(&["run", "--schema", "{\"type\": 7}", "x"]).failure("schema");
    home.vireo(&["run", "--schema", "missing.json", "x"]).failure("there is no file");
    assert_eq!(mock.requests().len(), 5);

    let deepest = format!("{}{{}}{}", r#"{"not":"#.repeat(120), "}".repeat(120));
    mock.reply(Reply::text("1"));
    assert_eq!(home.vireo(&["run", "--schema", &deepest, "x"]).success().stdout, "1\n");
}

#[test]
fn a_run_asks_for_no_title_and_has_nobody_to_answer_a_question() {
    let (mock, home) = start("openai-chat", "small_model = \"mock/small\"");
    mock.reply(Reply::tool("question", json!({ "question": "Which?" })));
    assert!(turn(&mock, &home, "x").results()[0].contains("nobody to ask"));
    assert_eq!(mock.requests().len(), 2);
}

#[test]
fn sessions_are_renamed_noted_and_cleared_and_their_usage_outlives_them() {
    let price = "provider.mock.models.mock-1 = { input_price = 2500, output_price = 0 }";
    let (mock, home) = start("openai-chat", price);
    turn(&mock, &home, "one");
    let id = newest(&home);
    home.vireo(&["session", "rename", &id, "My", "title"]).success();
    for _ in 0..2 {
        home.vireo(&["session", "note", &id, "Red", "--once", "ci", "--preamble", "CI failed."])
            .success();
    }
    assert_eq!(turn(&mock, &home, "two").user_texts()[1], "CI failed.\n\ntwo");
    home.vireo(&["session", "clear", &id]).success();
    assert!(home.messages().is_empty());
    home.vireo(&["run", "-c", "-m", "mock/free", "three"]).success();

    let usage = |by| -> Vec<Value> {
        serde_json::from_str(
            &home.vireo(&["session", "usage", "--by", by, "--json"]).success().stdout,
        )
        .unwrap()
    };
    assert_eq!(usage("session")[0]["title"], "My title");
    home.vireo(&["session", "delete", &id]).success();
    let models: Vec<_> =
        usage("model").iter().map(|it| json!([it["key"], it["requests"], it["cost"]])).collect();
    assert_eq!(models, [json!(["mock/mock-1", 2, 0.5]), json!(["mock/free", 1, null])]);
    assert_eq!(
        usage("day").iter().map(|it| it["usage"]["input"].as_u64().unwrap()).sum::<u64>(),
        300
    );
    assert!(
        home.vireo(&["session", "usage", "--by", "session"]).success().stdout.contains("(deleted)")
    );
}

#[test]
fn a_session_keeps_its_account_and_is_never_moved_to_another() {
    let (mock, home) = (Mock::start("openai-chat"), Home::new());
    mock.respond_with(|_| Reply::text("ok"));
    home.config(&format!("model = \"mock/mock-1\"\nprovider.mock.base_url = \"{}\"\n", mock.url()));
    let login =
        |name| home.vireo_with_stdin(&["auth", "login", "mock", name], KEY.as_bytes()).success();
    let account = |args: &[&str]| {
        let stdout = home.vireo(&[&["run", "--json", "x"], args].concat()).success().stdout;
        let started = stdout.lines().find(|line| line.contains("turn_started")).unwrap();
        started.parse::<Value>().unwrap()["input"]["settings"]["account"].clone()
    };
    login("work");
    assert_eq!(account(&[]), "work");
    let first = newest(&home);
    login("home");
    assert_eq!(account(&[]), "home");
    home.vireo(&["session", "clear", &first]).success();
    assert_eq!(account(&["--session", &first]), "work");

    home.vireo(&["auth", "logout", "mock", "work"]).success();
    home.vireo(&["session", "export", &first]).success();
    home.vireo(&["run", "--session", &first, "x"]).failure("vireo auth login");
    assert_eq!(account(&["--session", &first, "--account", "home"]), "home");
    assert_eq!(account(&["--session", &first]), "home");
}

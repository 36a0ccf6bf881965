//! `vireo acp`, under a client that stands for an editor.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::support::servers::script;

struct Editor {
    vireo: Child,
    lines: Lines<BufReader<ChildStdout>>,
    session: Value,
    updates: Vec<Value>,
}

fn setup(extra: &str) -> (Mock, Home) {
    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), extra);
    (mock, home)
}

impl Editor {
    /// From another directory, as editors do.
    fn start(home: &Home) -> Self {
        let mut command = home.command(&["acp"]);
        let mut vireo = command.current_dir("/").stdin(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(vireo.stdout.take().unwrap()).lines();
        let mut editor = Self { vireo, lines, session: Value::Null, updates: Vec::new() };
        assert_eq!(
            editor.call("initialize", json!({ "protocolVersion": 9 }))["protocolVersion"],
            1
        );
        editor
    }

    fn open(home: &Home, servers: Value) -> Self {
        let mut editor = Self::start(home);
        let params = json!({ "cwd": home.project, "mcpServers": servers });
        editor.session = editor.call("session/new", params)["sessionId"].clone();
        editor
    }

    fn send(&mut self, message: Value) {
        writeln!(self.vireo.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn receive(&mut self) -> Value {
        let message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
        self.updates.extend(message["params"].get("update").cloned());
        message
    }

    /// The next request, result or error.
    fn next(&mut self) -> Value {
        loop {
            let message = self.receive();
            if message.get("id").is_some() {
                return message.get("result").or(message.get("error")).unwrap_or(&message).clone();
            }
        }
    }

    fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = self.session.clone();
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        self.next()
    }

    fn prompt(&mut self, text: &str) -> Value {
        self.call("session/prompt", json!({ "prompt": [{ "type": "text", "text": text }] }))
    }

    fn pick(&mut self, asked: &Value, name: &str) -> Value {
        let options = asked["params"]["options"].as_array().unwrap();
        let option =
            options.iter().find(|it| it["name"].as_str().unwrap().starts_with(name)).unwrap();
        let outcome = json!({ "outcome": "selected", "optionId": option["optionId"] });
        self.send(json!({ "jsonrpc": "2.0", "id": asked["id"], "result": { "outcome": outcome } }));
        self.next()
    }

    fn told(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|it| it["sessionUpdate"] == kind).collect()
    }

    fn said(&self, kind: &str) -> String {
        self.told(kind).iter().map(|it| it["content"]["text"].as_str().unwrap()).collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.vireo.stdin.take();
        self.lines.by_ref().for_each(drop);
        assert!(self.vireo.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn a_turn_streams_asks_and_is_loaded_again() {
    let (mock, home) = setup("");
    let todos = json!({ "todos": [{ "text": "Write", "status": "active" }] });
    mock.reply(Reply::thinking("Hm.").say("On it. ").call("todo", todos))
        .reply(Reply::tool("write", json!({ "path": "a.txt", "content": "new\n" })))
        .reply(Reply::tool("bash", json!({ "command": "touch no" })))
        .reply(Reply::tool("question", json!({ "question": "Which?", "choices": ["Red", "Blue"] })))
        .reply(Reply::text("All done."));
    let mut editor = Editor::open(&home, json!([]));
    assert!(home.sessions().is_empty(), "a session is stored with its first prompt");
    let asked = editor.prompt("go");
    let diff = json!({ "type": "diff", "path": home.project.join("a.txt"), "oldText": null, "newText": "new\n" });
    assert_eq!(asked["params"]["toolCall"]["content"], json!([diff]));
    let asked = editor.pick(&asked, "Allow");
    assert_eq!(asked["params"]["toolCall"]["title"], "touch no");
    let asked = editor.pick(&asked, "Deny");
    assert_eq!(editor.pick(&asked, "Blue"), json!({ "stopReason": "end_turn" }));
    assert!(home.read("a.txt") == "new\n" && !home.project.join("no").exists());
    assert_eq!(
        mock.requests()[4].results()[2..],
        ["The user denied this call.", "The user answered: Blue"]
    );
    assert_eq!(
        [editor.said("agent_thought_chunk"), editor.said("agent_message_chunk")],
        ["Hm.", "On it. All done."]
    );
    assert_eq!(editor.told("plan")[0]["entries"][0]["status"], "in_progress");

    let session = editor.session.clone();
    drop(editor);
    let mut editor = Editor::start(&home);
    assert_eq!(
        editor.call("session/list", json!({ "cwd": home.project }))["sessions"][0]["sessionId"],
        session
    );
    editor.session = session;
    let loaded = editor.call("session/load", json!({ "cwd": home.project, "mcpServers": [] }));
    assert_eq!(loaded["modes"]["currentModeId"], "ask");
    assert_eq!(
        [editor.said("user_message_chunk"), editor.said("agent_message_chunk")],
        ["go", "On it. All done."]
    );
    let statuses: Vec<_> = editor.told("tool_call").iter().map(|it| it["status"].clone()).collect();
    assert_eq!(statuses, ["completed", "completed", "failed", "completed"]);
    mock.reply(Reply::text("Again."));
    assert_eq!(editor.prompt("more")["stopReason"], "end_turn");
    assert_eq!(mock.requests()[5].user_texts(), ["go", "more"]);
}

#[test]
fn options_hold_for_the_next_turn_and_the_mode_at_once() {
    let (mock, home) = setup("");
    mock.reply(Reply::tool("bash", json!({ "command": "touch yes" }))).reply(Reply::text("Done."));
    let mut editor = Editor::open(&home, json!([]));
    let set = editor
        .call("session/set_config_option", json!({ "configId": "model", "value": "mock/other" }));
    assert_eq!(set["configOptions"][1]["currentValue"], "mock/other");
    assert_eq!(editor.prompt("go")["method"], "session/request_permission");
    assert_eq!(editor.call("session/set_mode", json!({ "modeId": "full-access" })), json!({}));
    assert_eq!(editor.next()["stopReason"], "end_turn");
    assert!(home.project.join("yes").exists());
    assert_eq!(mock.requests()[0].body["model"], "other");
}

#[test]
fn each_way_for_a_turn_to_end_has_its_answer() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Long ").stall())
        .reply(Reply::text("Cut").truncated())
        .reply(Reply::error(400, "no good"));
    let mut editor = Editor::open(&home, json!([]));
    let params =
        json!({ "sessionId": editor.session, "prompt": [{ "type": "text", "text": "go" }] });
    editor.send(json!({ "jsonrpc": "2.0", "id": 7, "method": "session/prompt", "params": params }));
    while editor.said("agent_message_chunk").is_empty() {
        editor.receive();
    }
    assert_eq!(editor.prompt("too")["message"], "the session is working; wait for it or cancel it");
    editor.send(json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": params }));
    assert_eq!(editor.next()["stopReason"], "cancelled");
    assert_eq!(editor.prompt("again")["stopReason"], "max_tokens");
    assert!(editor.prompt("again")["message"].as_str().unwrap().contains("no good"));
}

#[test]
fn the_editors_servers_and_mentions_reach_the_model() {
    let (mock, home) = setup("permission.deny = ['read(.env)']");
    home.write("a b.txt", "words");
    home.write(".env", "KEY=1");
    mock.reply(Reply::text("Seen."));
    let server =
        json!({ "name": "My Tools", "command": "python3", "args": [script("mcp")], "env": [] });
    let mut editor = Editor::open(&home, json!([server]));
    let link = |name| {
        let uri = format!("file://{}/{name}", home.project.display());
        json!({ "prompt": [{ "type": "resource_link", "name": name, "uri": uri }] })
    };
    assert!(
        editor.call("session/prompt", link(".env"))["message"].as_str().unwrap().contains("denies")
    );
    assert_eq!(editor.call("session/prompt", link("a%20b.txt"))["stopReason"], "end_turn");
    let request = &mock.requests()[0];
    assert!(request.user_texts().concat().contains("words"), "{request:#?}");
    assert!(request.tools().contains(&"mcp__My_Tools__echo".to_owned()), "{request:#?}");
}

#[test]
fn a_bad_request_gets_its_cause() {
    let (_mock, home) = setup("");
    let mut editor = Editor::open(&home, json!([]));
    let mut refuses = |method, params, code: i64, cause| {
        let error = editor.call(method, params);
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    };
    refuses("session/burn", json!({}), -32601, "no method `session/burn`");
    refuses("session/new", json!({ "cwd": "project" }), -32602, "absolute path");
    refuses("session/prompt", json!({ "prompt": 7 }), -32602, "the prompt is empty");
    refuses("session/set_mode", json!({ "modeId": "wild" }), -32602, "use one of read-only");
    refuses(
        "session/set_config_option",
        json!({ "configId": "model", "value": "acp/codex" }),
        -32602,
        "no other agent",
    );
    fs::write(home.path(".config/vireo/config.toml"), "permission = [").unwrap();
    refuses("session/new", json!({ "cwd": home.path("") }), -32602, "config.toml");
    editor.session = "none".into();
    assert_eq!(editor.prompt("hi")["code"], -32002);
    assert_eq!(editor.call("session/load", json!({ "cwd": home.project }))["code"], -32002);
}

#[test]
fn a_session_that_went_on_in_a_terminal_takes_the_editors_next_prompt() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("One.")).reply(Reply::text("Two.")).reply(Reply::text("Three."));
    let mut editor = Editor::open(&home, json!([]));
    assert_eq!(editor.prompt("first"), json!({ "stopReason": "end_turn" }));
    assert_eq!(home.vireo(&["run", "--continue", "second"]).success().stdout, "Two.\n");
    assert_eq!(editor.prompt("third"), json!({ "stopReason": "end_turn" }));
    assert_eq!(editor.said("agent_message_chunk"), "One.Three.");
    assert_eq!(mock.requests()[2].user_texts(), ["first", "second", "third"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_path_is_not_utf_8_is_refused() {
    use std::os::unix::ffi::OsStrExt;

    let (_mock, home) = setup("");
    let (folder, link) = (std::ffi::OsStr::from_bytes(b"caf\xe9"), home.project.join("link"));
    fs::create_dir(home.project.join(folder)).unwrap();
    std::os::unix::fs::symlink(folder, &link).unwrap();
    let refusal = Editor::start(&home).call("session/new", json!({ "cwd": link }));
    assert!(refusal["message"].as_str().unwrap().ends_with("is not UTF-8"), "{refusal}");
}

//! The Agent Client Protocol, both ways: sessions on the scripted agent of `tests/servers/acp.py`,
//! and `vireo acp` under a client.

mod requests;
mod server;
mod sessions;
mod turns;

use std::fs;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::servers::script;

/// With `acp/fake` as the model. `extra` holds dotted keys.
fn start(quirk: &str, extra: &str) -> Home {
    let home = Home::new();
    home.config(&format!(
        "model = 'acp/fake'\n{extra}\n\
         acp.fake.command = ['python3', '{}', '{quirk}']\n\
         acp.fake.options.mode = 'careful'\n\
         acp.fake.login = 'fake login'\n",
        script("acp")
    ));
    home
}

/// What the agent does when it is sent `name`.
fn teach(home: &Home, name: &str, acts: Value) {
    fs::create_dir_all(home.path("acts")).unwrap();
    fs::write(home.path(&format!("acts/{name}.json")), acts.to_string()).unwrap();
}

/// All that the agent has received.
fn log(home: &Home) -> Vec<Value> {
    let log = fs::read_to_string(home.path("agent.log")).unwrap_or_default();
    log.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
}

fn received(home: &Home, method: &str) -> Vec<Value> {
    log(home)
        .into_iter()
        .filter(|it| it["method"] == method)
        .map(|it| it["params"].clone())
        .collect()
}

/// The texts of each prompt, a line apart.
fn prompts(home: &Home) -> Vec<String> {
    let texts = |params: Value| {
        let blocks = params["prompt"].as_array().unwrap().iter();
        blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    };
    received(home, "session/prompt").into_iter().map(texts).collect()
}

/// The answers to the agent's own requests: a result, or an error's message.
fn answers(home: &Home) -> Vec<Value> {
    let answers = log(home).into_iter().filter(|it| it["id"] == "asked");
    answers.map(|it| it.get("result").unwrap_or(&it["error"]["message"]).clone()).collect()
}

/// The act of asking leave for a call.
fn leave(id: &str, mut call: Value) -> Value {
    call["toolCallId"] = id.into();
    let options = ["allow_always", "allow_once", "reject_always", "reject_once"];
    let options = options.map(|kind| json!({ "optionId": kind, "kind": kind, "name": kind }));
    json!({ "ask": "session/request_permission", "toolCall": call, "options": options })
}

fn command(line: &str) -> Value {
    json!({ "kind": "execute", "title": "Run", "rawInput": { "command": line } })
}

fn completed(id: &str) -> Value {
    json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed" })
}

fn latest(home: &Home) -> String {
    home.sessions()[0]["id"].as_str().unwrap().to_owned()
}

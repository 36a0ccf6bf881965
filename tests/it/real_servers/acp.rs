//! Claude Code, Codex and opencode as back ends, and `vireo acp` under the official SDK's client.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{start, tools};
use crate::support::home::{BINARY, Finished, Home};
use crate::support::mock::{Mock, Reply};
use crate::support::pty::Pty;
use crate::support::servers::wait_until;

const COMMAND: &str = "touch made-it && echo word-$((6 * 7))";

/// Puts `name` on the PATH as a script that runs `program` with only the system's programs, the
/// installed ones and the scratch home in sight. Claude Code would read system-wide settings.
fn install(home: &mut Home, name: &str, program: &str) {
    let (tools, root) = (tools(), home.env["HOME"].clone());
    let system =
        ["/usr", "/bin", "/lib", "/lib64"].map(|it| format!("--ro-bind-try {it} {it}")).join(" ");
    let script = format!(
        "#!/bin/sh\nexec '{tools}/conda/bin/bwrap' {system} --dev /dev --bind /proc /proc --tmpfs /tmp \
         --ro-bind '{tools}' '{tools}' --bind '{root}' '{root}' '{tools}/node_modules/{program}' \"$@\"\n"
    );
    let path = home.path("bin").join(name);
    fs::create_dir(home.path("bin")).unwrap();
    fs::write(&path, script).unwrap();
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    home.env.insert("PATH".into(), format!("{root}/bin:{tools}/conda/bin:/usr/bin:/bin"));
    home.env.insert("NO_BROWSER".into(), "1".into());
}

/// A turn with a call that the user approves; after a restart a second turn; and then one in a fork.
fn converse(mock: &Mock, home: &Home, backend: &str, (tool, arguments): (&'static str, Value)) {
    mock.respond_with(move |request| {
        let body = request.body.to_string();
        // Agents also ask for titles and the like.
        let has_tools = request.body["tools"].as_array().is_some_and(|it| !it.is_empty());
        match ["word-42", "second-ask", "third-ask"].map(|text| body.contains(text)) {
            _ if !has_tools => Reply::text("A title"),
            [false, ..] => Reply::tool(tool, arguments.clone()),
            _ if body.contains("<transcript>") => Reply::text("It was only retold."),
            [true, true, true] => Reply::text("Third reply."),
            [true, true, _] => Reply::text("Second reply."),
            [true, ..] => Reply::text("First reply."),
        }
    });
    let mut terminal = Pty::start(home, &["--model", backend]);
    assert!(terminal.say("first-ask").wait_for("run this?").contains(COMMAND));
    assert!(!home.project.join("made-it").exists());
    terminal.send("\x07y").wait_for("First reply.");
    wait_until("the turn to end", || home.sessions()[0]["open_turn"].is_null());
    terminal.quit();
    let call = &home.calls()[0];
    assert_eq!([&call["name"], &call["status"]], ["bash", "completed"]);
    assert_eq!(call["result"]["output"].as_str().unwrap().trim(), "word-42");

    let second = home.vireo(&["run", "--continue", "second-ask"]).success();
    assert!(second.stdout.ends_with("Second reply.\n"), "{second:#?}");
    let session = home.sessions()[0]["id"].as_str().unwrap().to_owned();
    let fork = home.vireo(&["session", "fork", &session]).success().stdout;
    let third = home.vireo(&["run", "--session", fork.trim(), "third-ask"]).success();
    assert!(third.stdout.ends_with("Third reply.\n"), "{third:#?}");

    home.vireo(&["session", "undo", &session]).success();
    assert!(home.project.join("made-it").exists());
    home.vireo(&["session", "undo", &session]).success();
    assert!(!home.project.join("made-it").exists());
}

#[test]
#[ignore = "run by scripts/test-real"]
fn claude_code() {
    let (mock, mut home) = (Mock::lenient("anthropic"), Home::new());
    install(&mut home, "claude-agent-acp", ".bin/claude-agent-acp");
    home.env.extend([
        ("ANTHROPIC_BASE_URL".into(), mock.url().trim_end_matches("/v1").into()),
        ("ANTHROPIC_API_KEY".into(), "dummy".into()),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into()),
    ]);
    converse(&mock, &home, "acp/claude", ("Bash", json!({ "command": COMMAND })));
}

#[test]
#[ignore = "run by scripts/test-real"]
fn codex() {
    let (mock, mut home) = (Mock::lenient("openai-responses"), Home::new());
    install(&mut home, "codex-acp", ".bin/codex-acp");
    let url = mock.url();
    let config = format!(
        "model = 'mock'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\n\
         web_search = 'disabled'\nchatgpt_base_url = '{url}'\nanalytics.enabled = false\n\
         features = {{ plugins = false, apps = false }}\n\
         model_providers.mock = {{ name = 'mock', base_url = '{url}', wire_api = 'responses' }}\n"
    );
    fs::create_dir(home.path(".codex")).unwrap();
    fs::write(home.path(".codex/config.toml"), config).unwrap();
    let call = json!({ "cmd": COMMAND, "sandbox_permissions": "require_escalated", "justification": "To write." });
    converse(&mock, &home, "acp/codex", ("exec_command", call));

    mock.respond_with(|_| Reply::error(400, "The mock refuses."));
    home.vireo(&["run", "--model", "acp/codex", "fourth-ask"]).failure("its last message says why");
}

#[test]
#[ignore = "run by scripts/test-real"]
fn opencode() {
    let (mock, mut home) = (Mock::lenient("openai-chat"), Home::new());
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    install(&mut home, "opencode", &format!("opencode-linux-{processor}/bin/opencode"));
    let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": mock.url() }, "models": { "m": {} } });
    let config = json!({ "model": "mock/m", "enabled_providers": ["mock"], "share": "disabled", "provider": { "mock": provider } });
    home.env.extend([
        ("OPENCODE_CONFIG_CONTENT".into(), config.to_string()),
        ("OPENCODE_PURE".into(), "1".into()),
        ("npm_config_registry".into(), mock.url()),
    ]);
    for feature in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE"]
    {
        home.env.insert(format!("OPENCODE_DISABLE_{feature}"), "1".into());
    }
    converse(
        &mock,
        &home,
        "acp/opencode",
        ("bash", json!({ "command": COMMAND, "description": "Makes it" })),
    );
}

#[test]
#[ignore = "run by scripts/test-real"]
fn the_official_client_drives_vireo() {
    let (mock, home) = start("anthropic", "provider.mock.models.mock-1.context_window = 100000");
    let todos = json!({ "todos": [{ "text": "Write", "status": "done" }] });
    mock.reply(Reply::thinking("Hm.").call("bash", json!({ "command": COMMAND })))
        .reply(Reply::text("One."))
        .reply(
            Reply::tool("write", json!({ "path": "a.txt", "content": "new\n" }))
                .call("todo", todos),
        )
        .reply(Reply::text("Two."))
        .reply(Reply::text("Three ").stall())
        .reply(Reply::text("Four."));
    let mut node = Command::new(format!("{}/conda/bin/node", tools()));
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/editor.mjs"));
    node.args([&format!("{}/node_modules/@agentclientprotocol/sdk", tools()), BINARY]);
    let run = Finished::from(
        node.env_clear().envs(&home.env).current_dir(&home.project).output().unwrap(),
    );
    let run = run.success();
    assert_eq!(run.stderr, "");
    let seen: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(seen["options"], json!(["mode", "model", "agent", "effort"]));
    assert_eq!(seen["asked"], json!([COMMAND]));
    assert_eq!(seen["stops"], json!(["end_turn", "end_turn", "cancelled", "end_turn"]));
    let updates = seen["updates"].as_array().unwrap();
    let of = |kind: &'static str| updates.iter().filter(move |it| it["sessionUpdate"] == kind);
    let replayed: Vec<_> =
        of("user_message_chunk").map(|it| it["content"]["text"].clone()).collect();
    assert_eq!(replayed, ["first", "second", "third"]);
    assert!(
        of("tool_call_update").any(|it| it["content"][0]["newText"] == "new\n"),
        "{updates:#?}"
    );
    assert!(of("plan").count() == 2 && of("usage_update").count() > 0, "{updates:#?}");
    assert!(home.project.join("made-it").exists());
    assert_eq!(mock.requests()[5].user_texts(), ["first", "second", "third", "fourth"]);
}

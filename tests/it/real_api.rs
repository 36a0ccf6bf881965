//! schemathesis against `vireo serve`. Its random requests run commands and write files, so this
//! runs only inside `scripts/sealed`, from `scripts/test-real`.

use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::http::Server;
use crate::support::mock::{Mock, Reply};
use crate::support::served::Served;

/// A request that fits the schema may still be refused, but never as malformed.
const SETTINGS: &str = r#"
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "404", "409", "422", "424"]
[checks.negative_data_rejection]
expected-statuses = ["400", "401", "404", "405", "415"]
"#;

#[test]
#[ignore = "needs schemathesis and a sandbox: run scripts/test-real"]
fn schemathesis_finds_no_server_error_and_no_mismatch() {
    let tools = env::var("SEALED_TOOLS").expect("this runs only inside scripts/sealed");
    let devices = fs::read_to_string("/proc/net/route").unwrap();
    assert_eq!(devices.lines().count(), 1, "there is a route to elsewhere");

    let mock = Mock::start("openai-chat");
    mock.respond_with(|_| Reply::text("Noted."));
    let mut home = Home::with_model("openai-chat", &mock.url(), "");
    // Whatever a request would have the server fetch, it gets from here.
    let elsewhere = Server::start(|exchange| exchange.respond(404, &[], ""));
    for name in ["VIREO_MODELS_URL", "HF_ENDPOINT", "http_proxy", "https_proxy", "all_proxy"] {
        home.env.insert(name.into(), elsewhere.url());
    }
    let server = Served::spawn(&mut home.command(&["serve", "--port", "0"]));
    let mut document = server.request("GET /openapi.json", &[], "").json();
    fs::write(home.path("schemathesis.toml"), SETTINGS).unwrap();
    let check = |document: &Value, options: &[&str]| {
        fs::write(home.path("openapi.json"), document.to_string()).unwrap();
        let examples = env::var("VIREO_EXAMPLES").unwrap_or("25".into());
        let status = Command::new(format!("{tools}/bin/st"))
            .args(["run", "openapi.json", "--url", &format!("http://{}", server.address)])
            .args(["--auth", &format!("vireo:{}", server.password), "--checks", "all"])
            .args(["--seed", "1", "--max-examples", &examples, "--suppress-health-check", "all"])
            // These never end, and have tests of their own.
            .args(["--exclude-operation-id", "events", "--exclude-operation-id", "session_events"])
            .args(["--exclude-operation-id", "terminal_socket"])
            .args(options)
            .env("HOME", home.path(""))
            .current_dir(home.path(""))
            .status();
        assert!(status.unwrap().success(), "schemathesis found faults");
    };
    check(&document, &["--phases", "coverage,fuzzing"]);

    // Random names lead nowhere, so once more with those of things that exist.
    for session in ["a", "b"] {
        server.create(&home, &format!("real{session}"));
        server.send(&format!("real{session}"), "x");
    }
    let schemas = &mut document["components"]["schemas"];
    schemas["ModelId"] = json!({ "const": "mock/mock-1" });
    narrow(&mut document["paths"], "session", &json!({ "enum": ["reala", "realb"] }));
    narrow(&mut document["paths"], "directory", &json!({ "const": home.project }));
    check(
        &document,
        &["--phases", "fuzzing", "--mode", "positive", "--exclude-operation-id", "session_delete"],
    );
}

/// Gives each field of a name another schema.
fn narrow(value: &mut Value, name: &str, schema: &Value) {
    if let Some(field) = value.get_mut("properties").and_then(|it| it.get_mut(name)) {
        *field = schema.clone();
    }
    value
        .as_object_mut()
        .into_iter()
        .flat_map(|it| it.values_mut())
        .for_each(|it| narrow(it, name, schema));
}

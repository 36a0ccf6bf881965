//! `vireo serve`, as a program that speaks HTTP sees it.

use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{Gate, Mock, Reply};
use crate::support::served::{PASSWORD, Sent, Served};

fn setup() -> (Mock, Home, Served) {
    let mock = Mock::start("openai-chat");
    let home = Home::with_model("openai-chat", &mock.url(), "");
    let server = Served::start(&home);
    (mock, home, server)
}

#[test]
fn every_documented_route_refuses_a_caller_without_the_password() {
    let (_mock, _home, server) = setup();
    let document = server.request("GET /openapi.json", &[], "").json();
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 50);
    // The user `vireo` with no password and with a wrong one, and another scheme.
    let guesses = ["Basic dmlyZW86", "Basic dmlyZW86eA==", "Bearer x"]
        .map(|it| format!("Authorization: {it}"));
    for (path, item) in paths {
        for method in item.as_object().unwrap().keys() {
            let target = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            for header in guesses.iter().map(String::as_str).chain(["Accept: */*"]) {
                assert_eq!(
                    server.bare(&target, &[header], "").refusal(),
                    "401 unauthorized",
                    "{target}"
                );
            }
        }
    }
    assert!(server.bare("GET /nowhere", &[], "").head.contains("www-authenticate: basic"));
}

#[test]
fn without_a_configured_password_it_makes_one_and_listens_on_loopback() {
    let home = Home::new();
    let start =
        || Served::spawn(home.command(&["serve", "--port", "0"]).env("VIREO_SERVER_PASSWORD", ""));
    let (one, other) = (start(), start());
    assert!(one.address.starts_with("127.0.0.1:") && one.password.len() == 32);
    assert_eq!(one.call("engine/describe", json!({}))["kind"], "server");
    assert_eq!(one.bare("GET /doc", &[&other.authorization()], "").status, 401);
    home.vireo(&["serve", "--port", one.port()]).failure("cannot listen on 127.0.0.1");
}

#[test]
fn the_document_is_whole_and_its_page_needs_nothing_else() {
    let (_mock, _home, server) = setup();
    let text = server.request("GET /openapi.json", &[], "").text();
    let document: Value = serde_json::from_str(&text).unwrap();
    for reference in text.split("\"$ref\":\"#").skip(1).map(|it| it.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference} leads nowhere");
    }
    let page = server.request("GET /doc", &[], "").text();
    assert!(document["paths"].as_object().unwrap().keys().all(|path| page.contains(path)));
    for link in page.split("href=").skip(1).map(|it| it.split('>').next().unwrap()) {
        assert!(page.contains(&format!(" id={}>", link.strip_prefix('#').unwrap())), "{link}");
    }
    assert!(!page.contains("src=") && !page.contains("<script") && !page.contains("[<code>"));
}

#[test]
fn each_mistake_has_its_status_and_its_code() {
    let (mock, home, server) = setup();
    mock.reply(Reply::text("Working").stall());
    server.create(&home, "a");
    server.send("a", "x");
    server.call("session/create", json!({ "session": "far", "directory": home.path("far") }));
    let again = json!({ "session": "a", "directory": "/" }).to_string();
    let cases: &[(&str, &[&str], &str, &str)] = &[
        ("POST /session/attach", &[], r#"{"session":"b"}"#, "404 session-not-found"),
        ("GET /session/b/events", &[], "", "404 session-not-found"),
        ("GET /session/%FF/events", &[], "", "400 malformed-request"),
        ("GET /session/a/events", &["Last-Event-ID: x"], "", "400 malformed-request"),
        ("POST /session/delete", &[], r#"{"session":"a"}"#, "409 session-busy"),
        ("POST /session/create", &[], &again, "409 conflict"),
        ("POST /session/shell", &[], r#"{"session":"far","command":"ls"}"#, "409 other-project"),
        ("POST /session/rename", &[], r#"{"session":"a","title":" "}"#, "422 invalid-request"),
        ("POST /session/attach", &[], "", "400 malformed-request"),
        ("POST /session/attach", &[], "{", "400 malformed-request"),
        ("POST /session/attach", &["Content-Type: text/plain"], "{}", "415 unsupported-media-type"),
        ("POST /session/attach", &["Content-Length: 33554433"], "", "413 body-too-large"),
        ("GET /session/attach", &[], "", "405 method-not-allowed"),
        ("POST /session/teleport", &[], "", "404 route-not-found"),
        ("POST /events/none", &[], "[]", "404 stream-not-found"),
        ("POST /inbox/list", &["Origin: https://other.example"], "", "403 forbidden"),
        ("POST /inbox/list", &["Host: other.example"], "", "403 forbidden"),
        ("POST /session/list", &[], r#"{"directory":"/","limit":7.0}"#, "200 "),
        ("POST /inbox/list", &[], "\u{feff}{}\r\n", "200 "),
    ];
    for (target, headers, body, expected) in cases {
        assert_eq!(
            server.request(target, headers, body).refusal(),
            *expected,
            "{target} {headers:?} {body}"
        );
    }
}

#[test]
fn a_connection_too_many_is_told_so() {
    let (_mock, _home, server) = setup();
    let mut held: Vec<_> = (0..511).map(|_| server.events("/events", "")).collect();
    let _last = TcpStream::connect(&server.address).unwrap();
    assert_eq!(server.post("inbox/list", json!({})).refusal(), "503 too-many-connections");
    assert_eq!(held[0].until("stream")[0].name, "hello");
}

#[test]
fn a_turn_is_driven_over_http_and_its_commands_cannot_read_the_password() {
    let (mock, home, server) = setup();
    mock.reply(Reply::tool("bash", json!({ "command": "env > seen" }))).reply(Reply::text("Done."));
    server.create(&home, "a");
    let mut events = server.events("/session/a/events", "");
    server.send("a", "x");
    let asked = events.until("asked").pop().unwrap().data;
    server.call(
        "approval/answer",
        json!({ "session": "a", "part": asked["asked"]["part"], "answer": "once" }),
    );
    events.until("turn_ended");
    assert!(home.read("seen").contains("HOME=") && !home.read("seen").contains(PASSWORD));
    assert_eq!(server.call("inbox/list", json!({}))[0]["text"], "Done.");
}

#[test]
fn a_session_s_events_resume_from_the_log_and_a_restarted_server_goes_on_with_its_turn() {
    let (mock, home, mut server) = setup();
    mock.reply(Reply::text("Partly").stall()).reply(Reply::text("The rest."));
    server.create(&home, "a");
    let mut events = server.events("/session/a/events", "");
    server.send("a", "x");
    let before = events.until("Partly");
    assert_eq!(before[0].name, "snapshot");
    let last: u64 = before.iter().rev().find_map(|it| it.id.parse().ok()).unwrap();
    let live = server.events("/session/a/events", &last.to_string()).until("missed");
    assert_eq!(live[0].data["missed"]["live"][0][1]["text"], "Partly");
    assert_eq!(server.end(Signal::TERM), Some(0));

    let server = Served::start(&home);
    let after = server.events("/session/a/events", &last.to_string()).until("turn_ended");
    let missed = after[0].data["missed"]["records"].as_array().unwrap();
    let records: Vec<_> =
        missed.iter().chain(after.iter().filter_map(|it| it.data.get("recorded"))).collect();
    assert!(
        records.iter().zip(last + 1..).all(|(record, seq)| record["seq"] == seq),
        "{records:?}"
    );
    assert!(json!(records).to_string().contains("The rest."));
}

#[test]
fn a_stream_resumes_after_any_event_and_a_repeated_post_does_nothing() {
    let (mock, home, server) = setup();
    let gate = Gate::default();
    mock.reply(Reply::text("one").hold(&gate).say(" two three"));
    let mut events = server.events("/events", "");
    let hello = events.until("stream").remove(0);
    let create = json!({ "session": { "create": { "session": "a", "directory": home.project } } });
    let route = format!("events/{}", hello.data["stream"].as_str().unwrap());
    for _ in 0..2 {
        assert_eq!(server.post(&route, json!([{ "id": 1, "request": create }])).status, 202);
    }
    let mut all = events.until("reply");
    server.send("a", "x");
    all.extend(events.until(r#""text":"one""#));
    drop(events);
    gate.open();
    all.extend(server.events("/events", &all.last().unwrap().id).until("turn_ended"));

    let is_reply = |it: &&Sent| it.data.get("reply").is_some();
    assert_eq!(all.iter().filter(is_reply).count(), 1);
    let deltas = all.iter().filter_map(|it| it.data["session"]["event"]["delta"]["text"].as_str());
    assert!(deltas.collect::<String>().ends_with(" two three"));
    assert_eq!(server.events("/events", &hello.id).until("turn_ended"), all);
    assert_eq!(server.events("/events", "gone.3").until("stream")[0].name, "hello");
}

#[test]
fn a_ticket_opens_one_web_socket_to_a_terminal() {
    let (_mock, home, server) = setup();
    let (command, size) = ("seq 6; read word; echo got $word", json!({ "rows": 4, "columns": 20 }));
    let opened = server.call(
        "terminal/open",
        json!({ "directory": home.project, "command": command, "size": size }),
    );
    let ticket = server.call("terminal/ticket", json!({ "terminal": opened["info"]["id"] }));
    let path = format!("/terminal/socket?ticket={}", ticket["ticket"].as_str().unwrap());
    let target = format!("GET {path}");
    assert_eq!(server.bare(&target, &["Origin: https://other.example"], "").status, 403);

    let stream = TcpStream::connect(&server.address).unwrap();
    let (mut socket, _) =
        tungstenite::client(format!("ws://{}{path}", server.address), stream).unwrap();
    assert_eq!(server.request(&target, &[], "").refusal(), "401 unauthorized");
    let mut emulator = vt100::Parser::new(4.try_into().unwrap(), 20.try_into().unwrap(), 10);
    while !emulator.screen().contents().contains('6') {
        emulator.process(&socket.read().unwrap().into_data());
    }
    socket.send("hello\r".into()).unwrap();
    while let Ok(message) = socket.read() {
        emulator.process(&message.into_data());
    }
    assert_eq!(emulator.screen().contents(), "6\nhello\ngot hello");
    emulator.screen_mut().set_scrollback(5);
    assert_eq!(emulator.screen().contents(), "1\n2\n3\n4");
    assert_eq!(
        server.post("terminal/ticket", json!({ "terminal": "x" })).refusal(),
        "404 terminal-not-found"
    );
}

#[test]
fn the_inbox_has_questions_and_failures_and_keeps_what_waits_for_an_answer() {
    let (mock, home, server) = setup();
    let turns = [
        (
            "asks",
            Reply::tool("question", json!({ "question": "Which one?" })),
            r#""need":"question""#,
        ),
        ("fails", Reply::error(400, "no such thing"), r#""need":"failed""#),
    ];
    let mut events = server.events("/events", "");
    for (session, reply, need) in turns {
        mock.reply(reply);
        server.create(&home, session);
        server.send(session, "x");
        events.until(need);
        server.call("inbox/dismiss", json!({ "session": session }));
    }
    let inbox = server.call("inbox/list", json!({}));
    assert_eq!(json!([inbox[0]["text"], inbox[1]]), json!(["Which one?", null]));
}

#[test]
fn one_client_s_search_does_not_cancel_another_s() {
    let (_mock, home, server) = setup();
    (0..300).for_each(|number| home.write(&format!("{number}.txt"), "needle"));
    let body = json!({ "directory": home.project, "pattern": "needle", "within": [] });
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                assert_eq!(server.call("file/grep", body.clone()).as_array().unwrap().len(), 300)
            });
        }
    });
}

#[test]
fn a_revert_and_its_taking_back_reply_as_the_document_says() {
    let (mock, home, server) = setup();
    mock.reply(Reply::tool("write", json!({ "path": "a", "content": "1\n" })));
    mock.reply(Reply::text("Done."));
    home.vireo(&["run", "--permission-mode", "auto-edit", "go"]).success();
    let scope = json!({ "session": { "session": home.sessions()[0]["id"] } });
    let hunk = &server.call("diff/hunks", json!({ "scope": scope }))["files"][0]["hunks"][0];
    let revert =
        server.call("diff/revert", json!({ "scope": scope, "path": "a", "hunk": hunk["id"] }));
    assert!(server.call("diff/unrevert", json!({ "scope": scope, "revert": revert })).is_u64());
    assert_eq!(home.read("a"), "1\n");

    let paths = &server.request("GET /openapi.json", &[], "").json()["paths"];
    let responses = |route: &str| &paths[route]["post"]["responses"];
    assert_eq!(responses("/diff/unrevert"), responses("/diff/revert"));
}

//! The model of a plugin's test: a Chat Completions server that says what the test has written down.
//!
//! The test appends replies to one file and reads requests from another, a line of JSON for each.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

#[derive(Default, Deserialize)]
struct Scripted {
    text: Option<String>,
    tool: Option<String>,
    args: Option<Value>,
    error: Option<String>,
}

pub async fn serve(listener: TcpListener, home: PathBuf) {
    let complete = async move |body: String| match next_reply(&home, &body) {
        Ok((number, reply)) => respond(number, reply),
        Err(error) => refuse(&format!("{error:#}")),
    };
    let routes = Router::new().route("/v1/chat/completions", post(complete));
    let service = TowerToHyperService::new(routes.layer(DefaultBodyLimit::disable()));
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()));
    }
}

/// With how many came before it.
fn next_reply(home: &Path, body: &str) -> anyhow::Result<(usize, Scripted)> {
    let body: Value = serde_json::from_str(body)?;
    let Some(tools) = body["tools"].as_array() else {
        // A title or a summary is no step of the turn.
        return Ok((0, Scripted { text: Some("A test".into()), ..Scripted::default() }));
    };
    let lines = |name| fs::read_to_string(home.join(name)).unwrap_or_default();
    let (replies, number) = (lines("replies"), lines("used").len());
    let append = |name| File::options().create(true).append(true).open(home.join(name));
    append("requests")?.write_all(format!("{}\n", describe(&body, tools)).as_bytes())?;
    let reply = replies.lines().nth(number).context("no reply is left; see `vireo.test.reply`")?;
    append("used")?.write_all(b".")?;
    Ok((number, serde_json::from_str(reply)?))
}

/// A `vireo.TestRequest`.
fn describe(body: &Value, tools: &[Value]) -> Value {
    let text = |message: &Value| match &message["content"] {
        Value::Array(parts) => {
            parts.iter().filter_map(|it| it["text"].as_str()).collect::<Vec<_>>().join("\n\n")
        }
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let all = body["messages"].as_array().into_iter().flatten();
    let (system, messages): (Vec<_>, Vec<_>) = all.partition(|it| it["role"] == "system");
    let messages = messages.into_iter().map(|it| json!({ "role": it["role"], "text": text(it) }));
    json!({
        "system": system.into_iter().map(text).collect::<String>(),
        "tools": tools.iter().map(|tool| &tool["function"]["name"]).collect::<Vec<_>>(),
        "messages": messages.collect::<Vec<_>>(),
    })
}

fn respond(number: usize, Scripted { text, tool, args, error }: Scripted) -> Response {
    if let Some(error) = error {
        return refuse(&error);
    }
    let finish = if tool.is_some() { "tool_calls" } else { "stop" };
    let arguments = args.filter(|args| *args != json!([])).unwrap_or_else(|| json!({})).to_string();
    let calls = tool.map(|name| {
        let function = json!({ "name": name, "arguments": arguments });
        json!([{ "index": 0, "id": format!("call_{number}"), "type": "function", "function": function }])
    });
    let delta = json!({ "role": "assistant", "content": text, "tool_calls": calls });
    let chunk = json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] });
    ([(CONTENT_TYPE, "text/event-stream")], format!("data: {chunk}\n\ndata: [DONE]\n\n"))
        .into_response()
}

fn refuse(message: &str) -> Response {
    (StatusCode::BAD_REQUEST, json!({ "error": { "message": message } }).to_string())
        .into_response()
}

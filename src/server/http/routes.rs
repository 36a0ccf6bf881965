//! The routes. Each request of the protocol is `POST /DOMAIN/ACTION`, with its fields as the body.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};

use super::line::Line;
use super::refusal::{self, Payload};
use super::{Server, feed, guard, openapi, page, socket, streams};
use crate::protocol::{Failure, FailureCode, Reply, Request};

/// Each kind of [`Reply`], with the requests that get it. All are spelt as in JSON.
#[rustfmt::skip]
const REPLIES: &[(&str, &[&str])] = &[
    (DONE, &[
        "approval/answer", "approval/set_mode", "approval/remove_rule",
        "context/edit",
        "find/add_bookmark", "find/rename_bookmark", "find/remove_bookmark",
        "inbox/dismiss",
        "job/stop",
        "model/use_account",
        "service/restart_mcp", "service/check",
        "session/detach", "session/send", "session/run_queue", "session/requeue", "session/deliver",
        "session/unqueue", "session/shell", "session/respond", "session/interrupt", "session/resume",
        "session/compact", "session/rename", "session/note", "session/clear", "session/delete",
        "session/promote", "session/discard",
        "terminal/detach", "terminal/input", "terminal/resize", "terminal/close",
        "workspace/merge", "workspace/remove",
    ]),
    ("accounts", &["model/accounts"]),
    ("backends", &["model/backends"]),
    ("branch", &["file/branch"]),
    ("catch_up", &["session/catch_up"]),
    ("context", &["context/list"]),
    ("diff", &["diff/files", "diff/hunks"]),
    ("engine", &["engine/describe"]),
    ("file", &["file/read"]),
    ("files", &["file/list", "file/folder"]),
    ("found", &["find/bookmarks", "find/search"]),
    ("hover", &["service/look_up"]),
    ("inbox", &["inbox/list"]),
    ("job_output", &["job/output"]),
    ("jobs", &["job/list"]),
    ("languages", &["service/lsp"]),
    ("library", &["library/list"]),
    ("locations", &["service/look_up"]),
    ("matches", &["file/grep"]),
    ("model", &["model/resolve", "model/connect"]),
    ("models", &["model/list", "model/refresh"]),
    ("page", &["session/page"]),
    ("plugin_answer", &["plugin/message"]),
    ("plugins", &["plugin/list", "plugin/switch", "plugin/reload", "plugin/add"]),
    ("presets", &["model/presets"]),
    ("resources", &["service/resources"]),
    ("reverted", &["diff/revert", "diff/unrevert"]),
    ("rules", &["approval/list_rules"]),
    ("servers", &["service/mcp"]),
    ("session", &["session/create", "session/fork"]),
    ("sessions", &["session/list", "session/interrupted"]),
    ("snapshot", &["session/attach", "session/export", "session/ask_aside"]),
    ("spending", &["session/usage"]),
    ("staging", &["undo/move", "undo/staging"]),
    ("terminal", &["terminal/open", "terminal/attach"]),
    ("terminals", &["terminal/list"]),
    ("treatment", &["context/summarise"]),
    ("tree", &["session/tree"]),
    ("uploaded", &["file/upload"]),
    ("workspace", &["workspace/create"]),
    ("workspaces", &["workspace/list"]),
    ("written", &["file/write"]),
];

const DONE: &str = "done";

/// The kinds of reply that a route gives.
pub(super) fn replies(route: &str) -> impl Iterator<Item = &'static str> {
    REPLIES.iter().filter(move |(_, routes)| routes.contains(&route)).map(|(kind, _)| *kind)
}

pub(super) fn needs_body(route: &str) -> bool {
    request(route, json!({})).is_err()
}

fn routes() -> BTreeSet<&'static str> {
    REPLIES.iter().flat_map(|(_, routes)| routes.iter().copied()).collect()
}

pub(super) fn router(server: Arc<Server>) -> Router {
    let requests = routes().into_iter().fold(Router::new(), |router, route| {
        let handler = move |State(server), Payload(body)| answer(server, route, body);
        router.route(&format!("/{route}"), post(handler))
    });
    requests
        .route("/events", get(streams::follow))
        .route("/events/{stream}", post(streams::post))
        .route("/session/{session}/events", get(feed::follow))
        .route("/terminal/ticket", post(socket::ticket))
        .route("/openapi.json", get(openapi::serve))
        .route("/doc", get(page::serve))
        .method_not_allowed_fallback(wrong_method)
        .fallback(async |uri: Uri| {
            Failure::new(
                FailureCode::RouteNotFound,
                format!("there is no route {}; see /doc", uri.path()),
            )
        })
        .layer(from_fn_with_state(Arc::clone(&server), guard::password))
        .route("/terminal/socket", get(socket::open).fallback(wrong_method))
        .layer(from_fn_with_state(Arc::clone(&server), guard::site))
        .with_state(server)
}

async fn wrong_method(method: Method) -> Failure {
    Failure::new(FailureCode::MethodNotAllowed, format!("this route takes no {method}; see /doc"))
}

async fn answer(server: Arc<Server>, route: &str, body: Value) -> Result<Response, Failure> {
    let request = request(route, body)?;
    match Line::open(&server.engine).call(request).await? {
        Reply::Done => Ok(StatusCode::NO_CONTENT.into_response()),
        reply => {
            let tagged = serde_json::to_value(reply).map_err(Failure::invalid)?;
            refusal::json(&tagged.as_object().and_then(|it| it.values().next()))
        }
    }
}

fn request(route: &str, body: Value) -> Result<Request, Failure> {
    let parse = |body| refusal::parse(route.rsplit('/').fold(body, |it, tag| json!({ tag: it })));
    // To serde, a request with no fields holds nothing, rather than an empty object.
    let bare = (body == json!({})).then(|| parse(Value::Null).ok()).flatten();
    bare.map_or_else(|| parse(body), Ok)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_request_has_a_route_a_reply_and_a_description() {
        let mut types = openapi::Types::new();
        let (requests, known) = (types.requests(), routes());
        let missing: Vec<_> =
            requests.iter().map(|it| &it.name).filter(|it| !known.contains(it.as_str())).collect();
        assert!(missing.is_empty(), "add {missing:?} to REPLIES in src/server/http/routes.rs");
        assert_eq!(requests.len(), known.len(), "REPLIES names a request that is gone");

        let silent: Vec<_> =
            requests.iter().filter(|it| it.description.is_empty()).map(|it| &it.name).collect();
        assert!(silent.is_empty(), "give {silent:?} a doc comment in src/protocol");

        let kinds = types.replies();
        for (kind, _) in REPLIES {
            assert!(kinds.iter().any(|it| it.name == *kind), "`{kind}` is no kind of Reply");
        }
    }
}

//! The OpenAPI document, made from the protocol's own types and their doc comments.

use std::sync::LazyLock;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use regex::Regex;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::listen::MOST_CONNECTIONS;
use super::refusal::{JSON, STATUSES};
use super::routes;
use super::socket::{Ticket, TicketRequest};
use crate::protocol::{
    CatchUp, Event, Failure, HTTP_USER, Hello, MAX_BODY_BYTES, Posted, Reply, Request,
    SessionEvent, Snapshot, VERSION,
};

pub(super) async fn serve() -> impl IntoResponse {
    static BYTES: LazyLock<Bytes> = LazyLock::new(|| document().to_string().into());
    ([(CONTENT_TYPE, JSON)], BYTES.clone())
}

pub(super) fn document() -> Value {
    let (mut types, mut paths) = (Types::new(), Map::new());
    let replies = types.replies();
    for request in types.requests() {
        let kinds = routes::replies(&request.name);
        let replies = kinds.filter_map(|kind| replies.iter().find(|it| it.name == kind));
        paths.insert(format!("/{}", request.name), json!({ "post": operation(&request, replies) }));
    }
    paths.extend(others(&mut types));
    let operations = paths.values_mut().filter_map(Value::as_object_mut).flat_map(Map::values_mut);
    for responses in operations.map(|operation| &mut operation["responses"]) {
        for (status, _) in STATUSES {
            responses[status.to_string()] =
                json!({ "$ref": format!("#/components/responses/{status}") });
        }
    }
    let failure = types.of::<Failure>();
    let failures = STATUSES.iter().map(|(status, meaning)| {
        (
            status.to_string(),
            json!({ "description": meaning, "content": { JSON: { "schema": failure } } }),
        )
    });
    let description = format!(
        "Every request of vireo's engine. Use basic auth, as the user `{HTTP_USER}`. A failure has \
         a stable `code` and a `message` for people. A body is {} MiB at most, and the server takes \
         {MOST_CONNECTIONS} connections at once.",
        MAX_BODY_BYTES >> 20
    );
    let mut document = json!({
        "openapi": "3.1.0",
        "info": { "title": "vireo", "version": VERSION, "description": description },
        "security": [{ "password": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "password": { "type": "http", "scheme": "basic" } },
            "responses": failures.collect::<Map<_, _>>(),
            "schemas": types.0.take_definitions(true),
        },
    });
    // Alone among the types, serde reads this one strictly.
    document["components"]["schemas"]["Duration"]["additionalProperties"] = false.into();
    polish(&mut document, Regex::new(r"\[`(?:super::)?([^`]+)`\]").ok().as_ref());
    document
}

fn operation<'r>(request: &Variant, replies: impl Iterator<Item = &'r Variant>) -> Value {
    let (mut responses, mut contents) = (Map::new(), Vec::new());
    for reply in replies {
        match &reply.content {
            Some(content) => contents.push(content.clone()),
            None => drop(responses.insert("204".into(), json!({ "description": "Done" }))),
        }
    }
    let content =
        if contents.len() > 1 { Some(json!({ "anyOf": contents })) } else { contents.pop() };
    responses.extend(content.map(|schema| ("200".into(), body("The reply", JSON, schema))));
    let mut operation = json!({
        "operationId": request.name.replace('/', "_"),
        "tags": [request.name.split('/').next()],
        "description": request.description,
        "responses": responses,
    });
    if let Some(schema) = &request.content {
        let required = routes::needs_body(&request.name);
        operation["requestBody"] =
            json!({ "required": required, "content": { JSON: { "schema": schema } } });
    }
    operation
}

fn body(description: &str, media_type: &str, schema: Value) -> Value {
    json!({ "description": description, "content": { media_type: { "schema": schema } } })
}

/// The routes that are no single request.
fn others(types: &mut Types) -> Map<String, Value> {
    let parameter = |name: &str, place: &str| json!({ "name": name, "in": place, "required": place != "header", "schema": { "type": "string" } });
    let events = |data: &[Value]| {
        let schema = json!({ "type": "string", "x-data": { "anyOf": data } });
        json!({ "200": body("Server-sent events, each with JSON as its data", "text/event-stream", schema) })
    };
    let resume = parameter("Last-Event-ID", "header");
    let paths = [
        (
            "/terminal/ticket",
            json!({ "post": {
            "operationId": "terminal_ticket",
            "tags": ["sockets"],
            "description": "Gives a ticket for one WebSocket to a terminal, within 30 seconds.",
            "requestBody": { "required": true, "content": { JSON: { "schema": types.of::<TicketRequest>() } } },
            "responses": { "200": body("The ticket", JSON, types.of::<Ticket>()) },
        } }),
        ),
        (
            "/terminal/socket",
            json!({ "get": {
            "operationId": "terminal_socket",
            "tags": ["sockets"],
            "description": "A WebSocket, which takes `?ticket=` in place of the password. What the \
                client sends is typed. What it gets draws the screen in an emulator of the same size.",
            "security": [],
            "parameters": [parameter("ticket", "query")],
            "responses": { "101": { "description": "Switching protocols" } },
        } }),
        ),
        (
            "/session/{session}/events",
            json!({ "get": {
            "operationId": "session_events",
            "tags": ["events"],
            "description": "Follows one session. The first event is a `snapshot`, and those named \
                `session` follow it. With `Last-Event-ID`, however old, the first is a `catch_up` \
                with what was missed, or else a `snapshot`. A reader that falls behind gets one too.",
            "parameters": [parameter("session", "path"), resume],
            "responses": events(&[types.of::<Snapshot>(), types.of::<CatchUp>(), types.of::<SessionEvent>()]),
        } }),
        ),
        (
            "/events",
            json!({ "get": {
            "operationId": "events",
            "tags": ["events"],
            "description": "Opens a stream of all that a client is told: every session's status and \
                place in the inbox, replies to what is posted to the stream, and the events of the \
                sessions that it has attached that way. It begins with a `hello`. With \
                `Last-Event-ID` it goes on after that event; a `hello` then means that it could not.",
            "parameters": [resume],
            "responses": events(&[types.of::<Hello>(), types.of::<Event>()]),
        } }),
        ),
        (
            "/events/{stream}",
            json!({ "post": {
            "operationId": "events_post",
            "tags": ["events"],
            "description": "Makes requests, in order, as a stream's client. Their replies come on \
                the stream. It is safe to post the same ones again.",
            "parameters": [parameter("stream", "path")],
            "requestBody": { "required": true, "content": { JSON: { "schema": types.of::<Vec<Posted>>() } } },
            "responses": { "202": { "description": "Taken" } },
        } }),
        ),
        (
            "/openapi.json",
            json!({ "get": {
            "operationId": "openapi",
            "tags": ["manual"],
            "description": "The OpenAPI document.",
            "responses": { "200": body("The document", JSON, json!({ "type": "object" })) },
        } }),
        ),
        (
            "/doc",
            json!({ "get": {
            "operationId": "doc",
            "tags": ["manual"],
            "description": "The same as a web page.",
            "responses": { "200": body("The page", "text/html", json!({ "type": "string" })) },
        } }),
        ),
    ];
    paths.into_iter().map(|(path, item)| (path.to_owned(), item)).collect()
}

/// Gives integers the bounds of their types, and takes Rust's links out of descriptions.
fn polish(value: &mut Value, link: Option<&Regex>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| polish(item, link)),
        Value::Object(fields) => {
            if let Some((Value::String(text), link)) = fields.get_mut("description").zip(link) {
                *text = link.replace_all(text, "`$1`").into_owned();
            }
            let bounds = match fields.get("format").and_then(Value::as_str) {
                Some("int64") => Some((json!(i64::MIN), json!(i64::MAX))),
                Some("int32") => Some((json!(i32::MIN), json!(i32::MAX))),
                Some("uint32") => Some((json!(0), json!(u32::MAX))),
                Some("uint" | "uint64") => Some((json!(0), json!(u64::MAX))),
                _ => None,
            };
            if let Some((least, most)) = bounds {
                fields.entry("minimum").or_insert(least);
                fields.entry("maximum").or_insert(most);
            }
            fields.values_mut().for_each(|field| polish(field, link));
        }
        _ => {}
    }
}

/// Gathers the schemas of all the types that it is asked for.
pub(super) struct Types(SchemaGenerator);

/// One of an enum's.
pub(super) struct Variant {
    pub name: String,
    pub description: String,
    /// The schema of what it holds.
    content: Option<Value>,
}

impl Types {
    pub fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        Self(settings.into_generator())
    }

    /// Named `DOMAIN/ACTION`.
    pub fn requests(&mut self) -> Vec<Variant> {
        let root = self.of::<Request>();
        let actions = |Variant { name: domain, content, .. }: Variant| {
            let actions = self.variants(&content.unwrap_or_default()).into_iter();
            actions.map(move |it| Variant { name: format!("{domain}/{}", it.name), ..it })
        };
        self.variants(&root).into_iter().flat_map(actions).collect()
    }

    pub fn replies(&mut self) -> Vec<Variant> {
        let root = self.of::<Reply>();
        self.variants(&root)
    }

    fn of<T: JsonSchema>(&mut self) -> Value {
        self.0.subschema_for::<T>().to_value()
    }

    /// Those of the enum that a reference leads to.
    fn variants(&self, reference: &Value) -> Vec<Variant> {
        let name = reference["$ref"].as_str().and_then(|it| it.rsplit('/').next());
        let Some(schema) = name.and_then(|name| self.0.definitions().get(name)) else {
            return Vec::new();
        };
        let choices =
            schema["oneOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
        let mut variants = Vec::new();
        for choice in choices {
            let description = choice["description"].as_str().unwrap_or_default();
            let words = choice["enum"].as_array().into_iter().flatten().chain([&choice["const"]]);
            let bare = words.filter_map(Value::as_str).map(|name| (name, None));
            let fields = choice["properties"].as_object().into_iter().flatten();
            let holding = fields.map(|(name, content)| (name.as_str(), Some(content.clone())));
            variants.extend(bare.chain(holding).map(|(name, content)| Variant {
                name: name.to_owned(),
                description: description.to_owned(),
                content,
            }));
        }
        variants
    }
}

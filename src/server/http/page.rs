//! `/doc`: the OpenAPI document as one web page, with no script and nothing from elsewhere.

use std::sync::LazyLock;

use axum::body::Bytes;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{Html, IntoResponse};
use serde_json::Value;

use super::openapi;
use crate::protocol::loose::{items, word};

const STYLE: &str = "
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem }
h3 { font: bold 1rem ui-monospace, monospace; margin: 2rem 0 .3rem }
p { margin: .3rem 0 }
pre { background: #8882; margin: .3rem 0; padding: .6rem .8rem; white-space: pre-wrap }
i { color: #888 }
nav a { margin-right: .8rem }
";

pub(super) async fn serve() -> impl IntoResponse {
    static BYTES: LazyLock<Bytes> = LazyLock::new(|| page(&openapi::document()).into());
    let policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
    ([(CONTENT_SECURITY_POLICY, policy)], Html(BYTES.clone()))
}

fn page(document: &Value) -> String {
    let mut sections: Vec<(&str, String)> = Vec::new();
    for (path, item) in fields(&document["paths"]) {
        for (method, operation) in fields(item) {
            let (tag, route) = (word(&operation["tags"][0]), route(method, path, operation));
            match sections.last_mut().filter(|(last, _)| *last == tag) {
                Some((_, routes)) => *routes += &route,
                None => sections.push((tag, route)),
            }
        }
    }
    let components = &document["components"];
    let statuses = fields(&components["responses"])
        .map(|(status, it)| format!("<p><b>{status}</b> {}</p>", prose(&it["description"])));
    let failure = "<p>Any route may answer with a <a href=#Failure>Failure</a>.</p>".to_owned();
    sections.push(("failures", failure + &statuses.collect::<String>()));
    let mut types: Vec<_> = fields(&components["schemas"]).collect();
    types.sort_by_key(|(name, _)| *name);
    let types = types.into_iter().map(|(name, schema)| {
        let (about, shape) = (prose(&schema["description"]), shape(schema, 0));
        format!("<h3 id={name}>{name}</h3><p>{about}</p><pre>{shape}</pre>")
    });
    sections.push(("types", types.collect()));

    let links: String =
        sections.iter().map(|(tag, _)| format!("<a href=#{tag}>{tag}</a> ")).collect();
    let body = sections.iter().map(|(tag, html)| format!("<h2 id={tag}>{tag}</h2>{html}"));
    let (version, about) =
        (word(&document["info"]["version"]), prose(&document["info"]["description"]));
    format!(
        "<!doctype html><html lang=en><meta charset=utf-8>\
         <meta name=viewport content='width=device-width'><title>vireo HTTP API</title>\
         <style>{STYLE}</style><h1>vireo {version}</h1><p>{about}</p><nav>{links}</nav>{}",
        body.collect::<String>()
    )
}

fn route(method: &str, path: &str, operation: &Value) -> String {
    let schemas = |holder: &Value| -> String {
        let schemas = fields(&holder["content"]).map(|(_, it)| &it["schema"]);
        schemas.map(|schema| shape(schema.get("x-data").unwrap_or(schema), 0)).collect()
    };
    let mut lines = vec![schemas(&operation["requestBody"])];
    for (status, response) in
        fields(&operation["responses"]).filter(|(_, it)| it.get("$ref").is_none())
    {
        lines.push(format!("→ {status} {}", schemas(response)));
    }
    let (method, about) = (method.to_uppercase(), prose(&operation["description"]));
    format!("<h3>{method} {path}</h3><p>{about}</p><pre>{}</pre>", lines.join("\n").trim())
}

/// A schema, written much as a TypeScript type is.
fn shape(schema: &Value, depth: usize) -> String {
    let indent = |depth| format!("\n{}", "  ".repeat(depth));
    let remark = |schema: &Value, depth| match prose(&schema["description"]) {
        about if about.is_empty() => about,
        about => format!("<i>// {about}</i>{}", indent(depth)),
    };
    let mut parts = Vec::new();
    if let Some(name) = schema["$ref"].as_str().and_then(|it| it.rsplit('/').next()) {
        parts.push(format!("<a href=#{name}>{name}</a>"));
    }
    let members = fields(&schema["properties"]).map(|(name, field)| {
        let mark = if items(&schema["required"]).iter().any(|it| it == name) { "" } else { "?" };
        let (remark, shape) = (remark(field, depth + 1), shape(field, depth + 1));
        format!("{}{remark}{name}{mark}: {shape}", indent(depth + 1))
    });
    let members: String = members.collect();
    parts.extend((!members.is_empty()).then(|| format!("{{{members}{}}}", indent(depth))));
    let choices = items(&schema["oneOf"])
        .iter()
        .map(|it| format!("{}| {}", remark(it, depth), shape(it, depth)));
    parts.push(choices.collect::<Vec<_>>().join(&indent(depth)));
    parts.push(joined(items(&schema["anyOf"]).iter().map(|it| shape(it, depth))));
    let words = items(&schema["enum"]).iter().chain(schema.get("const"));
    parts.push(joined(words.map(|it| escape(&it.to_string()))));
    parts.retain(|part| !part.is_empty());
    if !parts.is_empty() {
        return parts.join(" &amp; ");
    }
    let kinds = items(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str);
    let kinds = joined(kinds.map(|kind| match (kind, schema["prefixItems"].as_array()) {
        ("array", Some(tuple)) => {
            format!("[{}]", tuple.iter().map(|it| shape(it, depth)).collect::<Vec<_>>().join(", "))
        }
        ("array", None) => format!("{}[]", shape(&schema["items"], depth)),
        _ => kind.to_owned(),
    }));
    if kinds.is_empty() { "any".to_owned() } else { kinds }
}

fn joined(choices: impl Iterator<Item = String>) -> String {
    choices.collect::<Vec<_>>().join(" | ")
}

/// On one line, with code spans marked up.
fn prose(description: &Value) -> String {
    let escaped = escape(word(description)).replace('\n', " ");
    let pieces = escaped.split('`').zip([false, true].into_iter().cycle());
    pieces
        .map(|(it, is_code)| if is_code { format!("<code>{it}</code>") } else { it.to_owned() })
        .collect()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

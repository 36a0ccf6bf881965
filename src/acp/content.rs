//! Content blocks, plans, and MCP servers as the protocol describes them.

use std::collections::BTreeMap;
use std::path::Path;

use reqwest::Url;
use serde_json::{Value, json};

use crate::config::{McpEndpoint, McpTransport, expand};
use crate::protocol::loose::{items, word};
use crate::protocol::{Part, Picture, Prose, Todo};

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// What can be shown of a block as text.
pub fn text_of(block: &Value) -> String {
    match word(&block["type"]) {
        "text" => word(&block["text"]).to_owned(),
        "resource_link" => word(&block["uri"]).to_owned(),
        "resource" => {
            word(block["resource"].get("text").unwrap_or(&block["resource"]["uri"])).into()
        }
        other => format!("[{other}]"),
    }
}

/// A user's message, for an agent with these `promptCapabilities`. An image that it cannot take is
/// an error, with the image's name.
pub fn prompt_blocks<'p>(
    parts: &'p [Part],
    directory: &'p Path,
    takes: &'p Value,
) -> impl Iterator<Item = Result<Value, &'p str>> {
    parts.iter().filter_map(move |part| {
        Some(Ok(match part {
            Part::Text(Prose { text, .. }) | Part::Command { text, .. } | Part::Hidden { text } => {
                text_block(Some(text).filter(|text| !text.is_empty())?)
            }
            Part::Attachment { name, text } => {
                let file = Some(directory.join(name)).filter(|path| path.is_file());
                let uri = file.and_then(|path| Url::from_file_path(path).ok());
                match uri.filter(|_| takes["embeddedContext"] == true) {
                    Some(uri) => {
                        json!({ "type": "resource", "resource": { "uri": uri.as_str(), "text": text } })
                    }
                    None => text_block(&format!("<attachment name={name:?}>\n{text}\n</attachment>")),
                }
            }
            Part::Image(Picture { content: Some(image), .. }) if takes["image"] == true => {
                json!({ "type": "image", "mimeType": image.media_type, "data": image.base64 })
            }
            Part::Image(picture) => return Some(Err(picture.name.as_str())),
            Part::Reasoning(_) | Part::Tool(_) => return None,
        }))
    })
}

/// The entries of a plan.
pub fn todos(entries: &Value) -> Vec<Todo> {
    let todo = |entry: &Value| Todo {
        text: word(&entry["content"]).to_owned(),
        status: serde_json::from_value(entry["status"].clone()).unwrap_or_default(),
    };
    items(entries).iter().map(todo).collect()
}

pub fn mcp_server(name: &str, transport: &McpTransport) -> anyhow::Result<Value> {
    let pairs = |map: &BTreeMap<String, String>| -> anyhow::Result<Value> {
        map.iter()
            .map(|(name, value)| Ok(json!({ "name": name, "value": expand(value)? })))
            .collect()
    };
    Ok(match transport {
        McpTransport::Stdio(program) => {
            let words = program.command.iter().map(|word| expand(word));
            let mut words = words.collect::<anyhow::Result<Vec<_>>>()?.into_iter();
            let (command, env) = (words.next(), pairs(&program.env)?);
            json!({ "name": name, "command": command, "args": words.as_slice(), "env": env })
        }
        McpTransport::Http(McpEndpoint { url, headers, .. }) => {
            json!({ "type": "http", "name": name, "url": expand(url)?, "headers": pairs(headers)? })
        }
    })
}

/// The server as `.mcp.json` would have it, where lists of names and values are objects.
pub fn read_mcp_server(server: &Value) -> Value {
    let mut fields = server.as_object().cloned().unwrap_or_default();
    for key in ["env", "headers"] {
        let pair = |it: &Value| (word(&it["name"]).to_owned(), it["value"].clone());
        fields.insert(key.into(), items(&server[key]).iter().map(pair).collect());
    }
    fields.into()
}

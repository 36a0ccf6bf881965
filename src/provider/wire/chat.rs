//! Chat Completions requests. Servers disagree on where reasoning belongs, so it goes back in the
//! field that it came in.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::{DataUrl, Request, items, join};
use crate::protocol::Image;
use crate::provider::history::{self, Entry, Item};
use crate::provider::preset::{EffortField, Quirks};

/// What Google documents as the signature of a call that Gemini did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";
/// Stands in for the assistant where a server insists that roles alternate.
const NO_REPLY: &str = "(no reply)";

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    stream: bool,
    /// The few small fields whose names vary from server to server.
    #[serde(flatten)]
    options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "function", rename_all = "snake_case")]
enum Tool<'a> {
    Function { name: &'a str, description: &'a str, parameters: &'a Value },
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System { content: &'a str },
    User { content: Content<'a> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: &'a str },
}

#[derive(Serialize)]
struct Assistant<'a> {
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Pieces(Vec<Piece<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Piece<'a> {
    Text { text: Cow<'a, str> },
    ImageUrl { image_url: ImageUrl<'a> },
    Thinking { thinking: Vec<Piece<'a>> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub fn body<'a>(request: &'a Request) -> Body<'a> {
    let tools = request.tools.iter().map(|tool| Tool::Function {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
    });
    Body {
        model: request.model,
        stream: true,
        options: options(request),
        tools: tools.collect(),
        messages: messages(request),
    }
}

fn options(request: &Request) -> Value {
    let (quirks, hints) = (&request.repairs.quirks, !request.repairs.no_hints);
    let mut options = json!({});
    if hints && !quirks.no_stream_options {
        options["stream_options"] = json!({ "include_usage": true });
    }
    if let Some(key) = request.cache_key.filter(|_| quirks.cache_key) {
        options["prompt_cache_key"] = key.into();
    }
    if hints && quirks.cache_control_for.as_ref().is_some_and(|it| request.model.starts_with(it)) {
        options["cache_control"] = json!({ "type": "ephemeral" });
    }
    if let Some(limit) = request.spec.output_limit {
        let field =
            if quirks.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        options[field] = limit.into();
    }
    if let Some(temperature) = request.spec.temperature {
        options["temperature"] = temperature.into();
    }
    match (quirks.effort, request.level()) {
        (_, None) => {}
        (EffortField::Object, Some(level)) => options["reasoning"] = json!({ "effort": level }),
        (EffortField::Toggle, Some("none")) => options["thinking"] = json!({ "type": "disabled" }),
        (_, Some(level)) => options["reasoning_effort"] = level.into(),
    }
    options
}

fn messages<'a>(request: &'a Request) -> Vec<Message<'a>> {
    let quirks = &request.repairs.quirks;
    let mut messages = Vec::with_capacity(request.history.len() * 2 + 1);
    messages.extend(request.system.map(|content| Message::System { content }));
    let add_user = |messages: &mut Vec<Message<'a>>, content| {
        if quirks.alternate
            && matches!(messages.last(), Some(Message::User { .. } | Message::Tool { .. }))
        {
            let filler = assistant(&[], quirks);
            messages.push(Message::Assistant(Assistant {
                content: Content::Text(NO_REPLY.into()),
                ..filler
            }));
        }
        messages.push(Message::User { content });
    };
    for entry in &request.history {
        match entry {
            Entry::User(texts, images) => {
                let text = join(texts.iter().map(|text| &**text));
                let image = |image: &&'a Image| Piece::ImageUrl {
                    image_url: ImageUrl { url: DataUrl(image) },
                };
                let content = match images.is_empty() {
                    true => Content::Text(text),
                    false => Content::Pieces(
                        [Piece::Text { text }]
                            .into_iter()
                            .chain(images.iter().map(image))
                            .collect(),
                    ),
                };
                add_user(&mut messages, content);
            }
            Entry::Step(items) => {
                messages.push(Message::Assistant(assistant(items, quirks)));
                let mut images = Vec::new();
                for call in history::calls(items) {
                    messages.push(Message::Tool { tool_call_id: &call.id, content: &call.output });
                    for image in &call.images {
                        let text = format!("The image from call {}:", call.id).into();
                        let image_url = ImageUrl { url: DataUrl(image) };
                        images.extend([Piece::Text { text }, Piece::ImageUrl { image_url }]);
                    }
                }
                // A tool message holds only text.
                if !images.is_empty() {
                    add_user(&mut messages, Content::Pieces(images));
                }
            }
        }
    }
    messages
}

fn assistant<'a>(step: &'a [Item], quirks: &Quirks) -> Assistant<'a> {
    let thoughts = || {
        step.iter().filter_map(|item| match item {
            Item::Reasoning { text, data } => Some((*text, *data)),
            _ => None,
        })
    };
    let thought_in = |field: &str| {
        let texts = thoughts().filter(|(_, data)| data["field"] == field).map(|(text, _)| text);
        Some(join(texts)).filter(|text| !text.is_empty())
    };
    let text = join(step.iter().filter_map(|item| match item {
        Item::Text { text, .. } => Some(*text),
        _ => None,
    }));
    let content = match thought_in("content") {
        Some(thought) => {
            let thinking = Piece::Thinking { thinking: vec![Piece::Text { text: thought }] };
            let text = (!text.is_empty()).then_some(Piece::Text { text });
            Content::Pieces([thinking].into_iter().chain(text).collect())
        }
        None => Content::Text(text),
    };
    let tool_calls = history::calls(step).enumerate().map(|(place, call)| {
        let stand_in = || Cow::Owned(json!({ "google": { "thought_signature": UNSIGNED } }));
        let signature = call.data.get("extra_content").map(Cow::Borrowed);
        ToolCall {
            id: &call.id,
            function: Function { name: &call.name, arguments: call.arguments.get() },
            extra_content: signature.or_else(|| (quirks.signed_calls && place == 0).then(stand_in)),
        }
    });
    let reasoning_details: Vec<_> =
        thoughts().flat_map(|(_, data)| items(&data["details"])).collect();
    Assistant {
        content,
        reasoning_content: thought_in("reasoning_content")
            .or(quirks.reasoning_required.then_some("".into())),
        reasoning: thought_in("reasoning").filter(|_| reasoning_details.is_empty()),
        reasoning_details,
        tool_calls: tool_calls.collect(),
    }
}

//! Anthropic Messages requests. A thinking block goes back exactly as it came, or not at all.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Request, is_false};
use crate::protocol::{Effort, Image};
use crate::provider::history::{self, Call, Entry, Item};

/// The API insists on an output limit, and counts thinking against it.
const OUTPUT_LIMIT: u64 = 64_000;
const UNKNOWN_CLAUDE_OUTPUT_LIMIT: u64 = 32_000;
const UNKNOWN_OUTPUT_LIMIT: u64 = 8192;
const MIN_THINKING_BUDGET: u64 = 1024;

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    max_tokens: u64,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<'a>>,
}

/// A block, which may end a cached prefix.
#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a str,
    },
    RedactedThinking {
        data: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Vec<Block<'a>>,
        #[serde(skip_serializing_if = "is_false")]
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub fn body<'a>(request: &'a Request) -> Body<'a> {
    let mut system = unmarked(request.system.map(|text| Block::Text { text }));
    let mut messages = messages(&request.history);
    if !request.repairs.no_hints {
        // The last breakpoint writes the cache. The one before it is where the previous request
        // wrote, which the server would not find by itself behind a step of over 20 blocks.
        let from_user = messages.iter_mut().rev().filter(|message| message.role == "user");
        let ends = from_user.take(2).filter_map(|message| message.content.last_mut());
        for block in ends.chain(&mut system) {
            block.cache_control = Some(json!({ "type": "ephemeral" }));
        }
    }
    let max_tokens = max_tokens(request);
    let (thinking, output_config) = thinking(request, max_tokens);
    let thinks = thinking.as_ref().is_some_and(|thinking| thinking["type"] != "disabled");
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
    });
    Body {
        model: request.model,
        max_tokens,
        stream: true,
        temperature: request.spec.temperature.filter(|_| !thinks),
        thinking,
        output_config,
        tools: tools.collect(),
        system,
        messages,
    }
}

fn is_claude(request: &Request) -> bool {
    request.model.contains("claude")
}

fn max_tokens(request: &Request) -> u64 {
    let spec = request.spec;
    let usual = match spec.max_output {
        Some(limit) => limit.min(OUTPUT_LIMIT),
        None if is_claude(request) => UNKNOWN_CLAUDE_OUTPUT_LIMIT,
        None => UNKNOWN_OUTPUT_LIMIT,
    };
    let room = spec.context_window.map_or(u64::MAX, |window| (window / 3).max(1));
    spec.output_limit.unwrap_or(usual.min(room))
}

/// The `thinking` and `output_config` fields.
fn thinking(request: &Request, max_tokens: u64) -> (Option<Value>, Option<Value>) {
    let spec = request.spec;
    // A Claude that the table lacks is newer than it. Other makers' servers copy the older form.
    let adaptive = !spec.thinking_budget
        && (spec.is_known_to_reason() || spec.efforts.is_none() && is_claude(request));
    // Without `display`, newer models keep their reasoning to themselves.
    let shown = json!({ "type": "adaptive", "display": "summarized" });
    let disabled = json!({ "type": "disabled" });
    match (request.effort, request.level()) {
        (None, _) if adaptive && spec.is_known_to_reason() && !request.repairs.no_effort => {
            (Some(shown), None)
        }
        (None, _) | (_, None) => (None, None),
        (_, Some("none")) if adaptive => (Some(disabled), None),
        (_, Some(level)) if adaptive => (Some(shown), Some(json!({ "effort": level }))),
        (Some(effort), _) => {
            let wanted = match effort {
                Effort::Off => return (Some(disabled), None),
                Effort::Low => 2048,
                Effort::Medium => 8192,
                Effort::High => 16_384,
                Effort::Max => 32_768,
            };
            let budget = wanted.min(max_tokens / 4 * 3);
            let possible = budget >= MIN_THINKING_BUDGET && may_start_thinking(&request.history);
            (possible.then(|| json!({ "type": "enabled", "budget_tokens": budget })), None)
        }
    }
}

/// A budget cannot be turned on amid tool calls that began without thinking.
fn may_start_thinking(history: &[Entry]) -> bool {
    let turn = history.rsplit(|entry| matches!(entry, Entry::User(..))).next().unwrap_or_default();
    let Some(Entry::Step(items)) = turn.first() else { return true };
    matches!(
        items.iter().find_map(block),
        Some(Block::Thinking { .. } | Block::RedactedThinking { .. })
    )
}

/// User messages in a row stay apart: the server joins them, and joining here would rewrite one.
fn messages<'a>(history: &'a [Entry]) -> Vec<Message<'a>> {
    let mut messages = Vec::with_capacity(history.len() * 2);
    let mut add = |role, content: Vec<_>| {
        if !content.is_empty() {
            messages.push(Message { role, content });
        }
    };
    for entry in history {
        match entry {
            Entry::User(texts, images) => {
                let texts = texts.iter().map(|text| Block::Text { text });
                add("user", unmarked(texts.chain(images.iter().copied().map(image))));
            }
            Entry::Step(items) => {
                let items = history::without_trailing_reasoning(items);
                add("assistant", unmarked(items.iter().filter_map(block)));
                add("user", unmarked(history::calls(items).map(result)));
            }
        }
    }
    messages
}

fn unmarked<'a>(blocks: impl IntoIterator<Item = Block<'a>>) -> Vec<Marked<'a>> {
    blocks.into_iter().map(|block| Marked { block, cache_control: None }).collect()
}

fn block<'a>(item: &'a Item) -> Option<Block<'a>> {
    Some(match item {
        Item::Text { text, .. } => Block::Text { text },
        Item::Reasoning { text, data } => match data["redacted"].as_str() {
            Some(data) => Block::RedactedThinking { data },
            None => Block::Thinking { thinking: text, signature: data["signature"].as_str()? },
        },
        Item::Call(call) => {
            Block::ToolUse { id: &call.id, name: &call.name, input: call.arguments }
        }
    })
}

fn image(image: &Image) -> Block<'_> {
    Block::Image { source: Source { media_type: &image.media_type, data: &image.base64 } }
}

fn result<'a>(call: &'a Call) -> Block<'a> {
    // The result of a failed call may hold only text.
    let images = call.images.iter().copied().filter(|_| !call.failed).map(image);
    Block::ToolResult {
        tool_use_id: &call.id,
        content: [Block::Text { text: &call.output }].into_iter().chain(images).collect(),
        is_error: call.failed,
    }
}

//! OpenAI Responses requests, stateless: nothing is stored at the server, so reasoning travels
//! encrypted and no item refers to another by id.

use serde::Serialize;
use serde_json::{Value, json};

use super::{DataUrl, Request};
use crate::provider::history::{self, Call, Entry, Item};

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_cache_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<Input<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// Left out, this means strict, which makes every optional argument required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input<'a> {
    Message {
        role: &'static str,
        content: Vec<Content<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    Reasoning {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        summary: Vec<Content<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        content: Vec<Content<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        encrypted_content: Option<&'a str>,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Output<'a>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    InputText { text: &'a str },
    InputImage { image_url: DataUrl<'a> },
    OutputText { text: &'a str },
    SummaryText { text: &'a str },
    ReasoningText { text: &'a str },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Mixed(Vec<Content<'a>>),
}

pub fn body<'a>(request: &'a Request) -> Body<'a> {
    let spec = request.spec;
    let may_reason =
        !request.repairs.no_effort && (spec.efforts.is_none() || spec.is_known_to_reason());
    let reasoning = match request.level() {
        Some("none") => Some(json!({ "effort": "none" })),
        Some(level) => Some(json!({ "effort": level, "summary": "auto" })),
        None => (may_reason && spec.is_known_to_reason()).then(|| json!({ "summary": "auto" })),
    };
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
        strict: false,
    });
    Body {
        model: request.model,
        stream: true,
        store: false,
        include: may_reason.then_some(["reasoning.encrypted_content"]),
        reasoning,
        max_output_tokens: spec.output_limit,
        temperature: spec.temperature,
        prompt_cache_key: request.cache_key,
        tools: tools.collect(),
        instructions: request.system,
        input: input(&request.history),
    }
}

fn input<'a>(history: &'a [Entry]) -> Vec<Input<'a>> {
    let mut input = Vec::with_capacity(history.len() * 2);
    for entry in history {
        match entry {
            Entry::User(texts, images) => {
                let texts = texts.iter().map(|text| Content::InputText { text });
                let images = images.iter().map(|it| Content::InputImage { image_url: DataUrl(it) });
                let content = texts.chain(images).collect();
                input.push(Input::Message { role: "user", content, phase: None });
            }
            Entry::Step(items) => {
                input.extend(history::without_trailing_reasoning(items).iter().filter_map(item));
                input.extend(history::calls(items).map(result));
            }
        }
    }
    input
}

fn item<'a>(item: &'a Item) -> Option<Input<'a>> {
    Some(match item {
        Item::Text { text, data } => Input::Message {
            role: "assistant",
            content: vec![Content::OutputText { text }],
            phase: data["phase"].as_str(),
        },
        Item::Reasoning { text, data } => {
            let encrypted_content = data["encrypted_content"].as_str();
            let (summary, content) = match data["plain"] == true {
                true => (vec![], vec![Content::ReasoningText { text }]),
                // An id alone would send the server looking for an item that it never stored.
                false if encrypted_content.is_none() => return None,
                false if text.is_empty() => (vec![], vec![]),
                false => (vec![Content::SummaryText { text }], vec![]),
            };
            Input::Reasoning { id: data["id"].as_str(), summary, content, encrypted_content }
        }
        Item::Call(call) => Input::FunctionCall {
            call_id: &call.id,
            name: &call.name,
            arguments: call.arguments.get(),
        },
    })
}

fn result<'a>(call: &'a Call) -> Input<'a> {
    let images = call.images.iter().map(|image| Content::InputImage { image_url: DataUrl(image) });
    let output = match call.images.is_empty() {
        true => Output::Text(&call.output),
        false => Output::Mixed(
            [Content::InputText { text: &call.output }].into_iter().chain(images).collect(),
        ),
    };
    Input::FunctionCallOutput { call_id: &call.id, output }
}

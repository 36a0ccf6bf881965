//! OpenAI Responses, stateless: nothing is stored at the server, so reasoning travels encrypted and
//! no item refers to another by id.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    DataUrl, Decoder, Request, check_for_error, finish, items, join, number, openai_usage,
    stringify, text,
};
use crate::protocol::Finish;
use crate::provider::error::Fault;
use crate::provider::history::{self, Call, Entry, Item};
use crate::provider::reply::{Reply, Voice};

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

#[derive(Default)]
pub struct Events {
    seen: Vec<Seen>,
}

/// An output item, by every name that a later event might give it.
struct Seen {
    position: Option<u64>,
    ids: [String; 2],
    part: usize,
}

impl Decoder for Events {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault> {
        check_for_error(event)?;
        let kind = text(&event["type"]);
        let kind = kind.strip_prefix("response.").unwrap_or(kind);
        let (item, position) = (&event["item"], number(&event["output_index"]));
        match kind {
            "output_item.added" => _ = self.add(item, position, reply),
            "output_item.done" => {
                if let Some(voice) = voice(item) {
                    let open = self.find(voice, &ids(item), position, reply);
                    if let Some(part) = open.or_else(|| self.add(item, position, reply)) {
                        complete(part, item, reply);
                    }
                }
            }
            "output_text.delta" | "refusal.delta" => self.delta(Some(Voice::Text), event, reply),
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => {
                self.delta(Some(Voice::Reasoning), event, reply);
            }
            "function_call_arguments.delta" => self.delta(None, event, reply),
            "function_call_arguments.done" => {
                if let Some(part) = self.target(None, event, reply) {
                    reply.settle(part, &stringify(&event["arguments"]));
                }
            }
            "reasoning_summary_part.added" => {
                let part = self.target(Some(Voice::Reasoning), event, reply);
                if let Some(part) = part.filter(|part| !reply.text(*part).is_empty()) {
                    reply.grow(part, "\n\n");
                }
            }
            "failed" | "cancelled" => {
                check_for_error(&event["response"])?;
                return Err(Fault { message: format!("response {kind}"), ..Fault::default() });
            }
            "completed" | "incomplete" | "done" => self.conclude(&event["response"], reply)?,
            _ if event["output"].is_array() => self.conclude(event, reply)?,
            _ => {}
        }
        Ok(())
    }
}

impl Events {
    fn add(&mut self, item: &Value, position: Option<u64>, reply: &mut Reply) -> Option<usize> {
        let ids = ids(item);
        let part = match voice(item)? {
            Some(voice) => reply.open_prose(voice),
            None => reply.open_call(
                ids.iter().find(|id| !id.is_empty()).unwrap_or(&ids[0]),
                text(&item["name"]),
            ),
        };
        self.seen.push(Seen { position, ids, part });
        Some(part)
    }

    /// The open part that an event is about: by id and position, by either, or else the latest.
    fn find(
        &self,
        voice: Option<Voice>,
        ids: &[String],
        position: Option<u64>,
        reply: &Reply,
    ) -> Option<usize> {
        let open =
            self.seen.iter().filter(|it| reply.is_open(it.part) && reply.voice(it.part) == voice);
        let likeness = |it: &&Seen| {
            let named = ids.iter().any(|id| !id.is_empty() && it.ids.contains(id));
            (named, position.is_some() && it.position == position)
        };
        open.max_by_key(likeness).map(|it| it.part)
    }

    fn target(&self, voice: Option<Voice>, event: &Value, reply: &Reply) -> Option<usize> {
        let id = stringify(&event["item_id"]).into_owned();
        self.find(voice, &[id], number(&event["output_index"]), reply)
    }

    fn delta(&mut self, voice: Option<Voice>, event: &Value, reply: &mut Reply) {
        let unannounced = |reply: &mut Reply| Some(reply.open_prose(voice?));
        let part = self.target(voice, event, reply).or_else(|| {
            let part = unannounced(reply)?;
            self.seen.push(Seen { position: None, ids: Default::default(), part });
            Some(part)
        });
        if let Some(part) = part {
            reply.grow(part, text(&event["delta"]));
        }
    }

    /// Takes from the final response whatever was not streamed. Ids may differ by now, so items
    /// are matched by their order among those of their kind.
    fn conclude(&mut self, response: &Value, reply: &mut Reply) -> Result<(), Fault> {
        check_for_error(response)?;
        let mut streamed: Vec<usize> = self.seen.iter().map(|it| it.part).collect();
        for item in items(&response["output"]) {
            let Some(voice) = voice(item) else { continue };
            let same = streamed.iter().position(|part| reply.voice(*part) == voice);
            if let Some(part) =
                same.map(|at| streamed.remove(at)).or_else(|| self.add(item, None, reply))
            {
                complete(part, item, reply);
            }
        }
        let cut_short = (response["status"] == "incomplete").then_some(Finish::Length);
        let reason = finish(&response["incomplete_details"]["reason"])?;
        reply.finish = reason.or(cut_short).or(reply.finish);
        reply.usage = openai_usage(&response["usage"]).unwrap_or_default();
        reply.end();
        Ok(())
    }
}

/// What kind of part an item makes, if any: prose in some voice, or a call.
fn voice(item: &Value) -> Option<Option<Voice>> {
    match text(&item["type"]) {
        "message" => Some(Some(Voice::Text)),
        "reasoning" => Some(Some(Voice::Reasoning)),
        "function_call" => Some(None),
        _ => None,
    }
}

fn ids(item: &Value) -> [String; 2] {
    ["call_id", "id"].map(|field| stringify(&item[field]).into_owned())
}

/// Closes a part with the final form of its item.
fn complete(part: usize, item: &Value, reply: &mut Reply) {
    let texts = |field: &str| {
        items(&item[field]).iter().map(|it| text(it.get("refusal").unwrap_or(&it["text"])))
    };
    let mut keep = |fields: &[&str]| {
        for field in fields.iter().filter(|field| !text(&item[**field]).is_empty()) {
            reply.keep(part, field, text(&item[*field]));
        }
    };
    match voice(item).flatten() {
        Some(Voice::Text) => {
            keep(&["phase"]);
            reply.settle(
                part,
                &texts("content").chain(item["content"].as_str()).collect::<String>(),
            );
        }
        Some(Voice::Reasoning) => {
            keep(&["id", "encrypted_content"]);
            let plain = join(texts("content"));
            if plain.is_empty() {
                reply.settle(part, &join(texts("summary")));
            } else {
                reply.keep(part, "plain", true);
                reply.settle(part, &plain);
            }
        }
        None => {
            reply.identify(part, &stringify(&item["call_id"]), text(&item["name"]));
            reply.settle(part, &stringify(&item["arguments"]));
        }
    }
    reply.close(part);
}

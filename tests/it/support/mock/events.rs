//! Plays a scripted reply as the events that each vendor documents.

use serde_json::{Value, json};

use super::http::Exchange;
use super::rules::{reasoned_mark, signature};
use super::script::{Beat, Reply};

/// A part of the reply, with what it holds so far.
struct Block {
    kind: Kind,
    text: String,
}

#[derive(PartialEq)]
enum Kind {
    Text,
    Thought,
    Call { id: String, name: String },
}

pub struct Player<'a> {
    api: &'a str,
    request: &'a Value,
    /// The request's number, which keeps ids apart.
    number: usize,
    exchange: &'a Exchange,
    done: Vec<Block>,
    open: Option<Block>,
}

impl<'a> Player<'a> {
    pub fn new(api: &'a str, request: &'a Value, number: usize, exchange: &'a Exchange) -> Self {
        Self { api, request, number, exchange, done: Vec::new(), open: None }
    }

    pub fn play(mut self, reply: &Reply) {
        self.start(reply);
        for beat in &reply.beats {
            match beat {
                Beat::Say(text) => {
                    if self.open.as_ref().is_none_or(|block| block.kind != Kind::Text) {
                        self.open(Kind::Text);
                    }
                    text.split_inclusive(' ').for_each(|word| self.grow(word));
                }
                Beat::Think(thought) => {
                    self.open(Kind::Thought);
                    thought.split_inclusive(' ').for_each(|word| self.grow(word));
                    self.close();
                }
                Beat::Call { id, name, arguments } => {
                    self.close();
                    let id = id.clone().unwrap_or_else(|| self.call_id());
                    self.open(Kind::Call { id, name: name.clone() });
                    let (front, back) =
                        arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
                    self.grow(front);
                    self.grow(back);
                    self.close();
                }
                Beat::Hold(gate) => gate.wait(),
                Beat::Stall => return self.exchange.wait_for_hangup(),
                Beat::Cut => return,
                Beat::Fail(message) => {
                    self.emit(error(self.api, 529, message));
                    return self.exchange.end();
                }
            }
        }
        self.close();
        self.finish(reply);
        self.exchange.end();
    }

    fn model(&self) -> &str {
        self.request["model"].as_str().unwrap()
    }

    fn call_id(&self) -> String {
        let reasoned = self.done.iter().any(|block| block.kind == Kind::Thought);
        let mark = if reasoned { reasoned_mark(self.model()) } else { String::new() };
        format!("call_{}_{}_{mark}", self.number, self.done.len())
    }

    fn calls(&self) -> usize {
        self.done.iter().filter(|block| matches!(block.kind, Kind::Call { .. })).count()
    }

    fn start(&self, reply: &Reply) {
        match self.api {
            "anthropic" => {
                let usage = json!({ "input_tokens": reply.usage.0, "output_tokens": 1 });
                let message = json!({ "role": "assistant", "content": [], "usage": usage });
                self.emit(json!({ "type": "message_start", "message": message }));
                self.emit(json!({ "type": "ping" }));
            }
            "openai-responses" => {
                let response = json!({ "status": "in_progress", "output": [], "error": null });
                self.emit(json!({ "type": "response.created", "response": response }));
            }
            _ => self.chat(json!({ "role": "assistant", "content": "" }), None),
        }
    }

    fn open(&mut self, kind: Kind) {
        self.close();
        let (index, block) = (self.done.len(), Block { kind, text: String::new() });
        match (self.api, &block.kind) {
            ("anthropic", kind) => {
                let block = match kind {
                    Kind::Text => json!({ "type": "text", "text": "" }),
                    Kind::Thought => json!({ "type": "thinking", "thinking": "", "signature": "" }),
                    Kind::Call { id, name } => {
                        json!({ "type": "tool_use", "id": id, "name": name, "input": {} })
                    }
                };
                self.emit(json!({ "type": "content_block_start", "index": index, "content_block": block }));
            }
            ("openai-responses", _) => {
                let item = self.item(index, &block);
                self.emit(json!({ "type": "response.output_item.added", "output_index": index, "item": item }));
            }
            (_, Kind::Call { id, name }) => {
                let function = json!({ "name": name, "arguments": "" });
                let call = json!({ "index": self.calls(), "id": id, "type": "function", "function": function });
                self.chat(json!({ "tool_calls": [call] }), None);
            }
            _ => {}
        }
        self.open = Some(block);
    }

    fn grow(&mut self, piece: &str) {
        let block = self.open.as_mut().unwrap();
        block.text += piece;
        let (anthropic, responses, chat) = match block.kind {
            Kind::Text => (("text_delta", "text"), "output_text", json!({ "content": piece })),
            Kind::Thought => (
                ("thinking_delta", "thinking"),
                "reasoning_summary_text",
                json!({ "reasoning_content": piece }),
            ),
            Kind::Call { .. } => (
                ("input_json_delta", "partial_json"),
                "function_call_arguments",
                json!({ "tool_calls": [{ "index": self.calls(), "function": { "arguments": piece } }] }),
            ),
        };
        match self.api {
            "anthropic" => self.block_delta(anthropic, piece),
            "openai-responses" => self.emit(json!({
                "type": format!("response.{responses}.delta"),
                "item_id": self.item_id(self.done.len()),
                "output_index": self.done.len(),
                "delta": piece,
            })),
            _ => self.chat(chat, None),
        }
    }

    fn close(&mut self) {
        let Some(block) = self.open.take() else { return };
        let index = self.done.len();
        if self.api == "anthropic" {
            if block.kind == Kind::Thought {
                self.block_delta(
                    ("signature_delta", "signature"),
                    &signature(self.model(), &block.text),
                );
            }
            self.emit(json!({ "type": "content_block_stop", "index": index }));
        } else if self.api == "openai-responses" {
            let item = self.item(index, &block);
            self.emit(
                json!({ "type": "response.output_item.done", "output_index": index, "item": item }),
            );
        }
        self.done.push(block);
    }

    fn finish(&self, reply: &Reply) {
        let (input, output) = reply.usage;
        let reason = |stop, calls, length| match self.calls() {
            _ if reply.truncated => length,
            0 => stop,
            _ => calls,
        };
        match self.api {
            "anthropic" => {
                let delta = json!({ "stop_reason": reason("end_turn", "tool_use", "max_tokens") });
                self.emit(json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": output } }));
                self.emit(json!({ "type": "message_stop" }));
            }
            "openai-responses" => {
                let status = reason("completed", "completed", "incomplete");
                let items =
                    self.done.iter().enumerate().map(|(index, block)| self.item(index, block));
                let response = json!({
                    "id": "resp_1",
                    "status": status,
                    "incomplete_details": reply.truncated.then(|| json!({ "reason": "max_output_tokens" })),
                    "output": items.collect::<Vec<_>>(),
                    "usage": { "input_tokens": input, "output_tokens": output, "total_tokens": input + output },
                });
                self.emit(json!({ "type": format!("response.{status}"), "response": response }));
            }
            _ => {
                self.chat(json!({}), Some(reason("stop", "tool_calls", "length")));
                if self.request["stream_options"]["include_usage"] == true {
                    let usage = json!({ "prompt_tokens": input, "completion_tokens": output });
                    self.emit(json!({ "choices": [], "usage": usage }));
                }
                self.exchange.send(b"data: [DONE]\n\n");
            }
        }
    }

    fn item_id(&self, index: usize) -> String {
        format!("item_{}_{index}", self.number)
    }

    /// A block as a Responses output item.
    fn item(&self, index: usize, Block { kind, text }: &Block) -> Value {
        let pieces = |kind| {
            Vec::from_iter((!text.is_empty()).then(|| json!({ "type": kind, "text": text })))
        };
        let mut item = match kind {
            Kind::Text => {
                json!({ "type": "message", "role": "assistant", "content": pieces("output_text") })
            }
            Kind::Thought => json!({ "type": "reasoning", "summary": pieces("summary_text") }),
            Kind::Call { id, name } => {
                json!({ "type": "function_call", "call_id": id, "name": name, "arguments": text })
            }
        };
        item["id"] = self.item_id(index).into();
        if *kind == Kind::Thought && self.request["include"][0] == "reasoning.encrypted_content" {
            item["encrypted_content"] = signature(self.model(), text).into();
        }
        item
    }

    fn block_delta(&self, (kind, field): (&str, &str), piece: &str) {
        let delta = json!({ "type": kind, field: piece });
        self.emit(
            json!({ "type": "content_block_delta", "index": self.done.len(), "delta": delta }),
        );
    }

    fn chat(&self, delta: Value, finish: Option<&str>) {
        self.emit(json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] }));
    }

    fn emit(&self, event: Value) {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        self.exchange.send(format!("{}data: {event}\n\n", name.unwrap_or_default()).as_bytes());
    }
}

/// An error's body.
pub fn error(api: &str, status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        429 => "rate_limit_error",
        500.. => "overloaded_error",
        _ => "invalid_request_error",
    };
    let error = json!({ "type": kind, "message": message });
    match api {
        "openai-chat" => json!({ "error": error }),
        _ => json!({ "type": "error", "error": error }),
    }
}

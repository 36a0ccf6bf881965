//! Anthropic Messages replies, whose blocks may come unnumbered or unannounced.

use serde_json::{Value, json};

use super::{Decoder, check_for_error, finish, items, number, stringify, text};
use crate::provider::error::Fault;
use crate::provider::reply::{Reply, Voice};

#[derive(Default)]
pub struct Events {
    open: Vec<OpenBlock>,
}

struct OpenBlock {
    /// The server's index, which may be missing or used twice.
    number: Option<u64>,
    /// `None` for a kind of block that vireo has no use for.
    part: Option<usize>,
    signature: String,
    /// The arguments that a call's block began with, which count unless others are streamed.
    input: String,
}

impl Decoder for Events {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault> {
        check_for_error(event)?;
        let number = number(&event["index"]);
        match text(&event["type"]) {
            "message_start" => self.message(&event["message"], reply)?,
            "content_block_start" => self.start(number, &event["content_block"], reply),
            "content_block_delta" => self.delta(number, &event["delta"], reply),
            "content_block_stop" => {
                let same = self.open.iter().rposition(|block| block.number == number);
                let last = self.open.len().checked_sub(1).filter(|_| number.is_none());
                if let Some(at) = same.or(last) {
                    self.open.remove(at).close(reply);
                }
            }
            "message_delta" => {
                add_usage(&event["usage"], reply);
                reply.finish = finish(&event["delta"]["stop_reason"])?.or(reply.finish);
            }
            "message_stop" => {
                self.flush(reply);
                reply.end();
            }
            _ if event["content"].is_array() => {
                self.message(event, reply)?;
                reply.finish = finish(&event["stop_reason"])?;
                reply.end();
            }
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self, reply: &mut Reply) {
        self.open.drain(..).for_each(|block| block.close(reply));
    }
}

impl Events {
    fn message(&mut self, message: &Value, reply: &mut Reply) -> Result<(), Fault> {
        add_usage(&message["usage"], reply);
        for block in items(&message["content"]) {
            self.start(None, block, reply);
            self.flush(reply);
        }
        check_for_error(message)
    }

    fn start(&mut self, number: Option<u64>, block: &Value, reply: &mut Reply) {
        let mut prose = |voice, field: &str| {
            let part = reply.open_prose(voice);
            reply.grow(part, text(&block[field]));
            part
        };
        let part = match text(&block["type"]) {
            "text" => Some(prose(Voice::Text, "text")),
            "thinking" => Some(prose(Voice::Reasoning, "thinking")),
            "redacted_thinking" => {
                let part = reply.open_prose(Voice::Reasoning);
                reply.keep(part, "redacted", text(&block["data"]));
                Some(part)
            }
            "tool_use" => Some(reply.open_call(&stringify(&block["id"]), text(&block["name"]))),
            _ => None,
        };
        let (signature, input) =
            (text(&block["signature"]).into(), stringify(&block["input"]).into());
        self.open.push(OpenBlock { number, part, signature, input });
    }

    fn delta(&mut self, number: Option<u64>, delta: &Value, reply: &mut Reply) {
        const FIELDS: [(&str, Option<Voice>); 4] = [
            ("text", Some(Voice::Text)),
            ("thinking", Some(Voice::Reasoning)),
            ("signature", Some(Voice::Reasoning)),
            ("partial_json", None),
        ];
        for (field, voice) in FIELDS {
            let piece = text(&delta[field]);
            if piece.is_empty() {
                continue;
            }
            let suits = |it: &OpenBlock| it.part.is_some_and(|part| reply.voice(part) == voice);
            let named = |it: &OpenBlock| it.number == number && (it.part.is_none() || suits(it));
            let found = self.open.iter().rposition(named).or(self.open.iter().rposition(suits));
            if found.is_none() {
                // Prose may come with no start; arguments without a name are of no use.
                let Some(voice) = voice else { continue };
                let kind = if voice == Voice::Text { "text" } else { "thinking" };
                self.start(number, &json!({ "type": kind }), reply);
            }
            let at = found.unwrap_or(self.open.len() - 1);
            match self.open[at].part {
                Some(_) if field == "signature" => self.open[at].signature.push_str(piece),
                Some(part) => reply.grow(part, piece),
                None => {}
            }
        }
    }
}

impl OpenBlock {
    fn close(self, reply: &mut Reply) {
        let Some(part) = self.part else { return };
        match reply.voice(part) {
            Some(Voice::Reasoning) => reply.keep(part, "signature", self.signature),
            None if reply.text(part).is_empty() => reply.grow(part, &self.input),
            _ => {}
        }
        reply.close(part);
    }
}

/// Counts are totals so far, and some servers send zero for those that they do not repeat.
fn add_usage(usage: &Value, reply: &mut Reply) {
    let total = &mut reply.usage;
    for (count, name) in [
        (&mut total.input, "input_tokens"),
        (&mut total.cache_read, "cache_read_input_tokens"),
        (&mut total.cache_write, "cache_creation_input_tokens"),
        (&mut total.output, "output_tokens"),
    ] {
        *count = number(&usage[name]).filter(|new| *new > 0).unwrap_or(*count);
    }
}

//! Chat Completions replies. The format has no blocks, so a part ends when another kind begins.

use serde_json::Value;

use super::chat_calls::Calls;
use super::{Decoder, check_for_error, finish, items, openai_usage, text};
use crate::protocol::Finish;
use crate::provider::error::Fault;
use crate::provider::reply::{Reply, Voice};

#[derive(Default)]
pub struct Events {
    /// The open text or reasoning part.
    prose: Option<usize>,
    /// White space that has not earned a text part yet: many models emit some around a call.
    blank: String,
    /// OpenRouter's `reasoning_details` for the open part, with their fragments joined.
    details: Vec<Value>,
    calls: Calls,
}

impl Decoder for Events {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault> {
        check_for_error(event)?;
        let choice = &event["choices"][0];
        check_for_error(choice)?;
        // Some servers repeat the whole message beside the last delta, or after it.
        let is_document = !choice["delta"].is_object() && choice["message"].is_object();
        if !is_document {
            self.delta(&choice["delta"], reply);
        } else if reply.part_count() == 0 {
            self.calls = Calls::whole();
            self.delta(&choice["message"], reply);
        }
        // A few say `stop` on every chunk, so a reason ends nothing by itself.
        reply.finish = finish(&choice["finish_reason"])?.or(reply.finish);
        let usage = [&event["usage"], &choice["usage"], &event["x_groq"]["usage"]];
        let usage = usage.into_iter().find_map(openai_usage).filter(|usage| usage.total() > 0);
        reply.usage = usage.unwrap_or(reply.usage);
        if is_document || usage.is_some_and(|usage| usage.output > 0) && choice.is_null() {
            reply.finish.get_or_insert(Finish::Stop);
        }
        Ok(())
    }

    fn flush(&mut self, reply: &mut Reply) {
        self.close_prose(reply);
        self.calls.flush(reply);
    }
}

impl Events {
    fn delta(&mut self, delta: &Value, reply: &mut Reply) {
        // A server that fills both fields puts the same text in each.
        let fields = ["reasoning_content", "reasoning"];
        if let Some(field) = fields.into_iter().find(|field| !text(&delta[field]).is_empty()) {
            self.think(field, text(&delta[field]), reply);
        }
        for detail in items(&delta["reasoning_details"]) {
            self.part(Voice::Reasoning, reply);
            self.add_detail(detail);
        }
        self.say(text(&delta["content"]), reply);
        for piece in items(&delta["content"]) {
            for thought in items(&piece["thinking"]) {
                self.think("content", text(&thought["text"]), reply);
            }
            self.say(text(&piece["text"]), reply);
        }
        self.say(text(&delta["refusal"]), reply);
        for fragment in items(&delta["tool_calls"]).iter().chain(items(&delta["function_call"])) {
            let parts = reply.part_count();
            self.calls.add(fragment, reply);
            if reply.part_count() > parts {
                self.close_prose(reply);
            }
        }
    }

    fn think(&mut self, field: &str, thought: &str, reply: &mut Reply) {
        let part = self.part(Voice::Reasoning, reply);
        if reply.text(part).is_empty() {
            reply.keep(part, "field", field);
        }
        reply.grow(part, thought);
    }

    fn say(&mut self, words: &str, reply: &mut Reply) {
        let speaking = self.prose.is_some_and(|part| reply.voice(part) == Some(Voice::Text));
        self.blank.push_str(words);
        if speaking || !words.trim().is_empty() {
            let part = self.part(Voice::Text, reply);
            reply.grow(part, &self.blank);
            self.blank.clear();
        }
    }

    /// The open part of this voice, opened now if need be.
    fn part(&mut self, voice: Voice, reply: &mut Reply) -> usize {
        self.prose.filter(|part| reply.voice(*part) == Some(voice)).unwrap_or_else(|| {
            self.close_prose(reply);
            *self.prose.insert(reply.open_prose(voice))
        })
    }

    fn close_prose(&mut self, reply: &mut Reply) {
        if let Some(part) = self.prose.take() {
            if !self.details.is_empty() {
                reply.keep(part, "details", std::mem::take(&mut self.details));
            }
            reply.close(part);
        }
    }

    fn add_detail(&mut self, detail: &Value) {
        let Some(fields) = detail.as_object() else { return };
        let continues = |last: &&mut Value| {
            ["type", "index"].iter().all(|key| last[key] == detail[key])
                && last["data"].is_null()
                && text(&last["signature"]).is_empty()
        };
        let Some(last) = self.details.last_mut().filter(continues) else {
            return self.details.push(detail.clone());
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match (key.as_str(), &mut last[key]) {
                ("text" | "summary", Value::String(so_far)) => so_far.push_str(text(value)),
                (_, field) => *field = value.clone(),
            }
        }
    }
}

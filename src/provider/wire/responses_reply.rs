//! OpenAI Responses replies. The final form of an item counts for more than its deltas.

use serde_json::Value;

use super::{Decoder, check_for_error, finish, items, join, number, openai_usage, stringify, text};
use crate::protocol::Finish;
use crate::provider::error::Fault;
use crate::provider::reply::{Reply, Voice};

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

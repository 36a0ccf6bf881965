//! The three wire formats. Requests are strict and borrow the history; replies are read loosely,
//! field by field, so that a missing, null or unknown one costs nothing.

mod anthropic;
mod anthropic_reply;
mod chat;
mod chat_calls;
mod chat_reply;
mod responses;
mod responses_reply;

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::catalog::Spec;
use super::error::Fault;
use super::history::{self, Entry, Ids, Rules};
use super::repair::Repairs;
use super::reply::Reply;
use super::{Prompt, ProviderError, Result};
use crate::protocol::{Api, Effort, Finish, Image, ModelId, ToolSpec, Usage};

/// One step's request, before it takes the shape of an API.
pub struct Request<'a> {
    api: Api,
    model: &'a str,
    system: Option<&'a str>,
    history: Vec<Entry<'a>>,
    tools: &'a [ToolSpec],
    effort: Option<Effort>,
    cache_key: Option<&'a str>,
    spec: &'a Spec,
    repairs: &'a Repairs,
}

impl<'a> Request<'a> {
    pub fn new(
        model: &'a ModelId,
        api: Api,
        spec: &'a Spec,
        prompt: &Prompt<'a>,
        repairs: &'a Repairs,
    ) -> Self {
        let ids = match api {
            _ if repairs.quirks.short_ids => Ids::Short,
            Api::OpenaiChat => Ids::OwnOrWord,
            Api::Anthropic | Api::OpenaiResponses => Ids::Word,
        };
        let rules = Rules { model, ids, images: !spec.text_only, repairs };
        Self {
            api,
            model: &model.name,
            system: Some(prompt.system).filter(|system| !system.trim().is_empty()),
            history: history::prepare(prompt.messages, &rules),
            tools: prompt.tools,
            effort: prompt.effort.filter(|_| !repairs.no_effort),
            cache_key: Some(prompt.cache_key).filter(|key| !key.is_empty() && !repairs.no_hints),
            spec,
            repairs,
        }
    }

    /// The path under the base URL, and the body to post there.
    pub fn encode(&self) -> Result<(&'static str, Vec<u8>)> {
        let (path, body) = match self.api {
            Api::Anthropic => ("messages", serde_json::to_vec(&anthropic::body(self))),
            Api::OpenaiResponses => ("responses", serde_json::to_vec(&responses::body(self))),
            Api::OpenaiChat => ("chat/completions", serde_json::to_vec(&chat::body(self))),
        };
        Ok((path, body.map_err(ProviderError::fatal)?))
    }

    fn level(&self) -> Option<&'static str> {
        self.spec.level(self.effort?)
    }
}

pub trait Decoder: Send + Sync {
    /// Applies one streamed event, or a whole reply from a server that does not stream.
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault>;

    /// Writes what is still held back, just before the reply ends.
    fn flush(&mut self, _reply: &mut Reply) {}
}

pub fn decoder(api: Api) -> Box<dyn Decoder> {
    match api {
        Api::Anthropic => Box::new(anthropic_reply::Events::default()),
        Api::OpenaiResponses => Box::new(responses_reply::Events::default()),
        Api::OpenaiChat => Box::new(chat_reply::Events::default()),
    }
}

/// An image as a `data:` URL, written without a copy.
struct DataUrl<'a>(&'a Image);

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("data:{};base64,{}", self.0.media_type, self.0.base64))
    }
}

/// Texts a blank line apart, borrowed if there is only one.
fn join<'a>(texts: impl IntoIterator<Item = &'a str>) -> Cow<'a, str> {
    let join = |mut all: Cow<'a, str>, text: Cow<'a, str>| {
        all.to_mut().extend(["\n\n", &text]);
        all
    };
    texts.into_iter().map(Cow::from).reduce(join).unwrap_or_default()
}

fn is_false(flag: &bool) -> bool {
    !flag
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array's items. A lone object counts as an array of itself.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Object(_) => std::slice::from_ref(value),
        _ => &[],
    }
}

/// An index or a count of tokens. One too large to be true would overflow every sum that it joined.
fn number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (number <= f64::from(u32::MAX)).then_some(number as u64)
}

/// A string as it is, and anything else as JSON: ids come as numbers and arguments as objects.
fn stringify(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

fn check_for_error(event: &Value) -> Result<(), Fault> {
    let reported = match &event["error"] {
        Value::Object(error) => !error.is_empty(),
        Value::String(error) => !error.is_empty(),
        _ => false,
    };
    match reported || event["type"] == "error" || event["object"] == "error" {
        true => Err(Fault::from_value(event)),
        false => Ok(()),
    }
}

/// A stop reason in any server's words.
fn finish(reason: &Value) -> Result<Option<Finish>, Fault> {
    Ok(Some(match text(reason).to_lowercase().as_str() {
        "" | "null" => return Ok(None),
        "length"
        | "max_tokens"
        | "max_output_tokens"
        | "model_length"
        | "model_context_window_exceeded" => Finish::Length,
        "refusal" | "content_filter" | "safety" | "recitation" | "prohibited_content" => {
            Finish::Refusal
        }
        reason @ ("error"
        | "network_error"
        | "insufficient_system_resource"
        | "abort"
        | "malformed_function_call") => {
            let message = format!("the reply stopped with `{reason}`");
            return Err(Fault { message, ..Fault::default() });
        }
        _ => Finish::Stop,
    }))
}

/// Usage as both OpenAI formats count it, with cached tokens inside the prompt's.
fn openai_usage(usage: &Value) -> Option<Usage> {
    usage.as_object()?;
    let first = |paths: &[&str]| paths.iter().find_map(|path| number(usage.pointer(path)?));
    let prompt = first(&["/prompt_tokens", "/input_tokens"]);
    let output = first(&["/completion_tokens", "/output_tokens"]);
    let (prompt, output) = prompt.or(output).map(|_| (prompt.unwrap_or(0), output.unwrap_or(0)))?;
    let cache_read = first(&[
        "/prompt_tokens_details/cached_tokens",
        "/input_tokens_details/cached_tokens",
        "/prompt_cache_hit_tokens",
    ]);
    let cache_write = first(&[
        "/prompt_tokens_details/cache_write_tokens",
        "/input_tokens_details/cache_write_tokens",
    ]);
    let (cache_read, cache_write) = (cache_read.unwrap_or(0), cache_write.unwrap_or(0));
    // Gemini and xAI count reasoning in the total but not in the output.
    let all_output = first(&["/total_tokens"]).unwrap_or(0).saturating_sub(prompt);
    Some(Usage {
        input: prompt.saturating_sub(cache_read).saturating_sub(cache_write),
        cache_read,
        cache_write,
        output: output.max(all_output),
    })
}

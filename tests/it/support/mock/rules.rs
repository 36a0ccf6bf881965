//! Reads a request of any of the three APIs into one shape, refusing what its vendor would refuse.
//! It shares no code with vireo's adapters.

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

type Verdict<T = ()> = Result<T, String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}

/// One thing in a request's conversation.
#[derive(Debug, Clone, PartialEq)]
pub enum Said {
    System(String),
    User(String),
    Assistant(String),
    Reasoning(String),
    Call {
        id: String,
        name: String,
        arguments: Value,
    },
    Result {
        id: String,
        output: String,
    },
    /// By media type.
    Image(String),
}

/// The only signature, or encrypted content, that `model` accepts for a thought.
pub fn signature(model: &str, thought: &str) -> String {
    // Recorded sessions hold these, so it must not change.
    let hash = Sha256::digest(format!("{model}\n{thought}"));
    hash[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Ends the id of a call that `model` reasoned its way to, and whose reasoning it wants back.
pub fn reasoned_mark(model: &str) -> String {
    signature(model, "")
}

pub fn read(api: &str, body: &Value) -> Verdict<Vec<Said>> {
    let model = text(body, "model")?;
    require!(body["stream"] == true, "the mock only streams");
    let said = match api {
        "anthropic" => anthropic(model, body),
        "openai-responses" => responses(model, body),
        _ => chat(body),
    }?;
    check_order(model, &said)?;
    Ok(said)
}

/// What a provider's cache is keyed on: the tools, the system prompt, then each message.
pub fn prefix(body: &Value) -> String {
    let heads = ["tools", "system", "instructions"].map(|key| &body[key]);
    let items = ["messages", "input"].into_iter().filter_map(|key| body[key].as_array()).flatten();
    let lines: String = heads.into_iter().chain(items).map(|it| format!("{it}\n")).collect();
    lines.replace(r#","cache_control":{"type":"ephemeral"}"#, "")
}

/// Calls are answered once each, before anything else is said, and the model speaks next.
fn check_order(model: &str, said: &[Said]) -> Verdict {
    let (mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new());
    let (mut reasoned, mut answering) = (false, false);
    for item in said {
        let from_model =
            matches!(item, Said::Assistant(_) | Said::Reasoning(_) | Said::Call { .. });
        let interrupts = matches!(item, Said::User(_)) || from_model && answering;
        require!(waiting.is_empty() || !interrupts, "no result for the calls {waiting:?}");
        match item {
            Said::Call { id, name, arguments } => {
                require!(seen.insert(id) && waiting.insert(id), "the call id {id:?} is used twice");
                require!((1..=40).contains(&id.len()), "the call id {id:?} has a bad length");
                require!(is_word(name) && name.len() <= 64, "bad tool name {name:?}");
                require!(arguments.is_object(), "the arguments of {id} are not an object");
                require!(
                    reasoned || !id.ends_with(&reasoned_mark(model)),
                    "{id} lacks its reasoning"
                );
            }
            Said::Result { id, .. } => {
                require!(waiting.remove(id), "the result for {id:?} follows no such call");
            }
            Said::Image(kind) => {
                let known = ["image/png", "image/jpeg", "image/gif", "image/webp"];
                require!(known.contains(&kind.as_str()), "unsupported media type {kind}");
            }
            _ => {}
        }
        reasoned = from_model && (reasoned || matches!(item, Said::Reasoning(_)));
        answering = !from_model;
    }
    require!(waiting.is_empty(), "no result for the calls {waiting:?}");
    let first = said.iter().find(|item| !matches!(item, Said::System(_)));
    require!(matches!(first, Some(Said::User(_))), "the first message must be the user's");
    require!(answering, "the conversation must not end with the assistant");
    Ok(())
}

fn anthropic(model: &str, body: &Value) -> Verdict<Vec<Said>> {
    only(body, "model max_tokens stream system messages tools temperature thinking output_config")?;
    let max_tokens =
        body["max_tokens"].as_u64().filter(|it| *it > 0).ok_or("max_tokens is required")?;
    let thinking = &body["thinking"];
    match thinking["type"].as_str() {
        None => {}
        Some("disabled") => only(thinking, "type")?,
        Some(kind @ ("adaptive" | "enabled")) => {
            let budget = thinking["budget_tokens"].as_u64();
            let fits = budget.is_some_and(|it| (1024..max_tokens).contains(&it));
            require!(if kind == "enabled" { fits } else { budget.is_none() }, "bad budget_tokens");
            require!(body["temperature"].is_null(), "temperature may not be set with thinking");
        }
        Some(other) => return Err(format!("unknown thinking type {other}")),
    }
    one_of(&body["output_config"]["effort"], "low medium high xhigh max")?;
    let breakpoints = body.to_string().matches(r#""cache_control":{"#).count();
    require!(breakpoints <= 4, "{breakpoints} cache breakpoints are more than 4");
    for tool in optional_list(body, "tools")? {
        only(tool, "name description input_schema cache_control")?;
        check_tool(tool, "input_schema")?;
    }
    let mut said = Vec::new();
    for block in optional_list(body, "system")? {
        said.push(Said::System(anthropic_text(block)?));
    }
    for message in list(body, "messages")? {
        only(message, "role content")?;
        for block in list(message, "content")? {
            anthropic_block(model, text(message, "role")?, block, &mut said)?;
        }
        require!(!matches!(said.last(), Some(Said::Reasoning(_))), "a message ends in thinking");
    }
    Ok(said)
}

fn anthropic_block(model: &str, role: &str, block: &Value, said: &mut Vec<Said>) -> Verdict {
    match (role, text(block, "type")?) {
        ("user", "text") => said.push(Said::User(anthropic_text(block)?)),
        ("user", "image") => {
            only(block, "type source cache_control")?;
            require!(block["source"]["type"] == "base64", "bad image source");
            said.push(Said::Image(text(&block["source"], "media_type")?.into()));
        }
        ("assistant", "text") => said.push(Said::Assistant(anthropic_text(block)?)),
        ("assistant", "thinking") => {
            only(block, "type thinking signature")?;
            let thought = text(block, "thinking")?;
            require!(block["signature"] == signature(model, thought), "forged thinking block");
            said.push(Said::Reasoning(thought.into()));
        }
        ("assistant", "tool_use") => {
            only(block, "type id name input cache_control")?;
            require!(is_word(text(block, "id")?), "bad tool_use id {}", block["id"]);
            said.push(call(&block["id"], &block["name"], block["input"].clone())?);
        }
        ("user", "tool_result") => {
            only(block, "type tool_use_id content is_error cache_control")?;
            let (images, texts): (Vec<_>, Vec<_>) =
                list(block, "content")?.iter().partition(|it| it["type"] == "image");
            require!(images.is_empty() || block["is_error"] != true, "an error may hold only text");
            let output = texts.into_iter().map(anthropic_text).collect::<Verdict<_>>()?;
            said.push(Said::Result { id: text(block, "tool_use_id")?.into(), output });
            for image in images {
                only(&image["source"], "type media_type data")?;
                require!(image["source"]["type"] == "base64", "bad image source");
                said.push(Said::Image(text(&image["source"], "media_type")?.into()));
            }
        }
        (role, kind) => return Err(format!("no {kind} block belongs in a {role} message")),
    }
    Ok(())
}

fn anthropic_text(block: &Value) -> Verdict<String> {
    only(block, "type text cache_control")?;
    require!(!text(block, "text")?.trim().is_empty(), "text blocks must not be blank");
    Ok(text(block, "text")?.into())
}

fn responses(model: &str, body: &Value) -> Verdict<Vec<Said>> {
    let options = "store include reasoning max_output_tokens temperature prompt_cache_key";
    only(body, &format!("model stream instructions input tools {options}"))?;
    require!(body["store"] == false, "the mock stores nothing");
    one_of(&body["reasoning"]["effort"], "none minimal low medium high xhigh max")?;
    for tool in optional_list(body, "tools")? {
        only(tool, "type name description parameters strict")?;
        require!(tool["type"] == "function" && tool["strict"] == false, "not a lax function tool");
        check_tool(tool, "parameters")?;
    }
    let mut said = Vec::from_iter(body["instructions"].as_str().map(|it| Said::System(it.into())));
    for item in list(body, "input")? {
        let after_reasoning = matches!(said.last(), Some(Said::Reasoning(_)));
        match (text(item, "type")?, item["role"].as_str()) {
            ("message", Some("user")) => {
                only(item, "type role content")?;
                require!(!after_reasoning, "reasoning lacks its following item");
                pieces(&item["content"], "input_text", Said::User, &mut said)?;
            }
            ("message", Some("assistant")) => {
                only(item, "type role content phase")?;
                pieces(&item["content"], "output_text", Said::Assistant, &mut said)?;
            }
            ("reasoning", None) => {
                only(item, "type id summary content encrypted_content")?;
                let summary = item["summary"].as_array().ok_or("summary is required")?;
                let thought: String =
                    summary.iter().map(|it| text(it, "text")).collect::<Verdict<_>>()?;
                require!(item["encrypted_content"] == signature(model, &thought), "forged item");
                said.push(Said::Reasoning(thought));
            }
            ("function_call", None) => {
                only(item, "type call_id name arguments")?;
                require!(is_word(text(item, "call_id")?), "bad call_id {}", item["call_id"]);
                said.push(call(&item["call_id"], &item["name"], arguments(item)?)?);
            }
            ("function_call_output", None) => {
                only(item, "type call_id output")?;
                require!(!after_reasoning, "reasoning lacks its following item");
                let id = text(item, "call_id")?;
                let result = |output| Said::Result { id: id.into(), output };
                pieces(&item["output"], "input_text", result, &mut said)?;
            }
            (kind, role) => return Err(format!("unknown item {kind} with role {role:?}")),
        }
    }
    Ok(said)
}

fn chat(body: &Value) -> Verdict<Vec<Said>> {
    let options = "max_tokens max_completion_tokens temperature reasoning_effort prompt_cache_key";
    only(body, &format!("model stream stream_options messages tools {options}"))?;
    one_of(&body["reasoning_effort"], "none minimal low medium high xhigh max")?;
    for tool in optional_list(body, "tools")? {
        only(tool, "type function")?;
        only(&tool["function"], "name description parameters")?;
        require!(tool["type"] == "function", "not a function tool");
        check_tool(&tool["function"], "parameters")?;
    }
    let mut said = Vec::new();
    for message in list(body, "messages")? {
        match text(message, "role")? {
            "system" if said.is_empty() => {
                said.push(Said::System(text(message, "content")?.into()))
            }
            "user" => {
                only(message, "role content")?;
                pieces(&message["content"], "text", Said::User, &mut said)?;
            }
            "assistant" => {
                only(message, "role content reasoning_content tool_calls")?;
                let (words, calls) =
                    (message["content"].as_str(), optional_list(message, "tool_calls")?);
                let words = words.filter(|words| !words.is_empty());
                require!(words.is_some() || !calls.is_empty(), "an assistant message is empty");
                said.extend(
                    message["reasoning_content"].as_str().map(|it| Said::Reasoning(it.into())),
                );
                said.extend(words.map(|words| Said::Assistant(words.into())));
                for item in calls {
                    only(item, "id type function")?;
                    require!(item["type"] == "function", "a call has no type");
                    let function = &item["function"];
                    said.push(call(&item["id"], &function["name"], arguments(function)?)?);
                }
            }
            "tool" => {
                only(message, "role tool_call_id content")?;
                let (id, output) = (text(message, "tool_call_id")?, text(message, "content")?);
                said.push(Said::Result { id: id.into(), output: output.into() });
            }
            role => return Err(format!("no {role} message belongs here")),
        }
    }
    Ok(said)
}

/// OpenAI content: a string, or a list of texts and images.
fn pieces(
    content: &Value,
    text_type: &str,
    wrap: impl Fn(String) -> Said,
    said: &mut Vec<Said>,
) -> Verdict {
    if let Some(text) = content.as_str() {
        said.push(wrap(text.into()));
        return Ok(());
    }
    for piece in content.as_array().filter(|it| !it.is_empty()).ok_or("content is required")? {
        let url = match (text_type, text(piece, "type")?) {
            ("input_text", "input_image") => text(piece, "image_url")?,
            ("text", "image_url") => text(&piece["image_url"], "url")?,
            (_, kind) => {
                require!(kind == text_type, "{kind} where {text_type} belongs");
                said.push(wrap(text(piece, "text")?.into()));
                continue;
            }
        };
        let kind = url.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
        said.push(Said::Image(kind.ok_or("bad image URL")?.0.into()));
    }
    Ok(())
}

fn call(id: &Value, name: &Value, arguments: Value) -> Verdict<Said> {
    let (id, name) = id.as_str().zip(name.as_str()).ok_or("a call needs an id and a name")?;
    Ok(Said::Call { id: id.into(), name: name.into(), arguments })
}

fn arguments(call: &Value) -> Verdict<Value> {
    serde_json::from_str(text(call, "arguments")?).map_err(|error| format!("arguments: {error}"))
}

fn check_tool(tool: &Value, schema: &str) -> Verdict {
    require!(is_word(text(tool, "name")?), "bad tool name {}", tool["name"]);
    require!(tool[schema]["type"] == "object", "{schema} must describe an object");
    Ok(())
}

fn only(value: &Value, known: &str) -> Verdict {
    for (key, field) in value.as_object().ok_or("expected an object")? {
        require!(known.split(' ').any(|it| it == key), "unknown field {key}");
        require!(!field.is_null(), "{key} is null");
    }
    Ok(())
}

fn one_of(value: &Value, words: &str) -> Verdict {
    require!(
        value.is_null() || words.split(' ').any(|it| value == it),
        "{value} is none of {words}"
    );
    Ok(())
}

fn text<'a>(value: &'a Value, key: &str) -> Verdict<&'a str> {
    value[key].as_str().ok_or(format!("{key} must be a string"))
}

fn list<'a>(value: &'a Value, key: &str) -> Verdict<&'a [Value]> {
    let items = value[key].as_array().filter(|items| !items.is_empty());
    items.map(Vec::as_slice).ok_or(format!("{key} must be a list that is not empty"))
}

fn optional_list<'a>(value: &'a Value, key: &str) -> Verdict<&'a [Value]> {
    value.get(key).map_or(Ok(&[]), |_| list(value, key))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

//! What a server offers, in the form that every provider accepts.

use std::collections::BTreeMap;

use rmcp::model::{JsonObject, Prompt, Tool};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};

use crate::config::MCP_PREFIX;
use crate::protocol::{Resource, SlashCommand, ToolSpec};
use crate::text::digest;
use crate::text::figures::counted;

const MAX_NAME_BYTES: usize = 64;
/// Of a tool's description, and of a server's instructions.
const MAX_PROSE_BYTES: usize = 4096;
const MAX_PAGES: usize = 100;

#[derive(Default)]
pub struct Catalog {
    /// By name.
    pub tools: Vec<Offer>,
    pub resources: Vec<Resource>,
    /// What the server wants a model to know about using it.
    pub instructions: Option<String>,
    prompts: Vec<Prompt>,
}

#[derive(Debug, PartialEq)]
pub struct Offer {
    pub spec: ToolSpec,
    /// What the server calls it.
    pub own_name: String,
    /// By the server's own word.
    pub read_only: bool,
}

impl Catalog {
    /// Servers often declare prompts or resources and then refuse to list them, which costs only those.
    pub async fn fetch(server: &str, peer: &Peer<RoleClient>) -> Result<Self, ServiceError> {
        let mut catalog = Self::default();
        let Some(info) = peer.peer_info() else { return Ok(catalog) };
        catalog.instructions = info.instructions.as_deref().map(prose).filter(|it| !it.is_empty());
        if info.capabilities.tools.is_some() {
            catalog.tools =
                offers(server, peer.list_all_tools_with_max_pages(MAX_PAGES).await?.items);
        }
        if info.capabilities.prompts.is_some()
            && let Ok(prompts) = peer.list_all_prompts_with_max_pages(MAX_PAGES).await
        {
            catalog.prompts = prompts.items;
        }
        if info.capabilities.resources.is_some()
            && let Ok(resources) = peer.list_all_resources_with_max_pages(MAX_PAGES).await
        {
            let listed = resources.items.into_iter().map(|it| Resource {
                mention: format!("{server}:{}", it.uri),
                name: it.title.unwrap_or(it.name),
            });
            catalog.resources = listed.collect();
        }
        Ok(catalog)
    }

    pub fn summary(&self) -> String {
        let others = [(self.prompts.len(), "prompt"), (self.resources.len(), "resource")];
        let counts = [(self.tools.len(), "tool")]
            .into_iter()
            .chain(others.into_iter().filter(|it| it.0 > 0));
        counts.map(|(count, noun)| counted(count, noun)).collect::<Vec<_>>().join(", ")
    }

    /// Its prompts, as `/SERVER:PROMPT`.
    pub fn commands(&self, server: &str) -> impl Iterator<Item = SlashCommand> {
        self.prompts.iter().map(move |prompt| SlashCommand {
            name: format!("{server}:{}", word(&prompt.name)),
            description: prompt.description.clone().unwrap_or_default(),
            hint: hint(prompt),
        })
    }

    /// The server's name for the prompt `name`, and its arguments from the words of `line`. The
    /// last takes the rest of the line.
    pub fn invocation(&self, name: &str, line: &str) -> Result<(String, JsonObject), String> {
        let prompt = self.prompts.iter().find(|prompt| word(&prompt.name) == name);
        let prompt = prompt.ok_or("the server has no such prompt")?;
        let wanted = prompt.arguments.as_deref().unwrap_or_default();
        let (mut rest, mut given) = (line.trim(), JsonObject::new());
        for (index, argument) in wanted.iter().enumerate() {
            if rest.is_empty() && argument.required == Some(true) {
                return Err(format!("`{}` is missing; it takes {}", argument.name, hint(prompt)));
            }
            let quoted = rest.strip_prefix('"').and_then(|it| it.split_once('"'));
            let (value, after) = match index + 1 == wanted.len() {
                true => quoted.filter(|it| it.1.is_empty()),
                false => quoted.or_else(|| rest.split_once(char::is_whitespace)),
            }
            .unwrap_or((rest, ""));
            if !rest.is_empty() {
                given.insert(argument.name.clone(), value.into());
            }
            rest = after.trim_start();
        }
        if rest.is_empty() {
            Ok((prompt.name.clone(), given))
        } else {
            Err("it takes no arguments".into())
        }
    }
}

fn hint(prompt: &Prompt) -> String {
    let names = prompt.arguments.iter().flatten().map(|it| match it.required {
        Some(true) => format!("<{}>", it.name),
        _ => format!("[{}]", it.name),
    });
    names.collect::<Vec<_>>().join(" ")
}

/// Neither a name nor the order depends on the order in which the server lists them.
fn offers(server: &str, tools: Vec<Tool>) -> Vec<Offer> {
    let tools: BTreeMap<_, _> = tools.into_iter().map(|it| (it.name.to_string(), it)).collect();
    let mut rivals = BTreeMap::<_, usize>::new();
    tools.keys().for_each(|name| *rivals.entry(word(name)).or_default() += 1);
    let offer = |(own_name, tool): (String, Tool)| {
        let plain = word(&own_name);
        let mut name = format!("{MCP_PREFIX}{server}__{plain}");
        if name.len() > MAX_NAME_BYTES || plain != own_name && rivals[&plain] > 1 {
            let mark = digest(&own_name, 8);
            name.truncate(MAX_NAME_BYTES - mark.len() - 1);
            name = format!("{name}_{mark}");
        }
        let described = [tool.description.as_deref(), tool.title.as_deref()];
        let description = described.into_iter().flatten().map(prose).find(|it| !it.is_empty());
        let description = description.unwrap_or_else(|| prose(&own_name));
        let spec = ToolSpec { name, description, parameters: parameters(&tool.input_schema) };
        let read_only = tool.annotations.is_some_and(|it| it.read_only_hint == Some(true));
        Offer { spec, own_name, read_only }
    };
    tools.into_iter().map(offer).collect()
}

/// One schema that a provider refuses would fail every request. They want an object with
/// properties at the top, and no alternatives there; the server still checks the arguments.
fn parameters(schema: &JsonObject) -> Value {
    let mut schema = schema.clone();
    let mut properties =
        schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for key in ["anyOf", "oneOf", "allOf"] {
        let Some(Value::Array(branches)) = schema.shift_remove(key) else { continue };
        for (name, property) in
            branches.iter().filter_map(|it| it["properties"].as_object()).flatten()
        {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    schema.retain(|key, value| {
        !["$schema", "enum", "not"].contains(&key.as_str()) && !value.is_null()
    });
    properties.values_mut().for_each(give_items);
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    schema.into()
}

/// OpenAI and Gemini refuse an array that does not say what it holds.
fn give_items(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            if fields.get("type").is_some_and(|kind| kind == "array") {
                fields.entry("items").or_insert_with(|| json!({}));
            }
            fields.values_mut().for_each(give_items);
        }
        Value::Array(branches) => branches.iter_mut().for_each(give_items),
        _ => {}
    }
}

fn word(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn prose(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_PROSE_BYTES)].trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(name: &str) -> Tool {
        serde_json::from_value(json!({ "name": name, "inputSchema": {} })).unwrap()
    }

    #[test]
    fn names_are_valid_distinct_and_independent_of_order() {
        let long = "x".repeat(80);
        let names = ["a.b", "a/b", "a_b", "read.file", "é", &long, &format!("{long}y"), "a_b"];
        let offered = offers("s", names.iter().map(|name| tool(name)).collect());
        assert_eq!(offered, offers("s", names.iter().rev().map(|name| tool(name)).collect()));
        let by_name: BTreeMap<_, _> =
            offered.iter().map(|it| (&*it.spec.name, &*it.own_name)).collect();
        assert_eq!(by_name.len(), 7);
        assert!(by_name.keys().all(|name| name.len() <= 64 && word(name) == *name));
        assert_eq!((by_name["mcp__s__a_b"], by_name["mcp__s__read_file"]), ("a_b", "read.file"));
    }

    #[test]
    fn a_schema_becomes_an_object_with_properties() {
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "required": null,
            "anyOf": [{ "properties": { "a": { "type": "array" } } }, { "required": ["a"] }],
        });
        let wanted =
            json!({ "type": "object", "properties": { "a": { "type": "array", "items": {} } } });
        assert_eq!(parameters(schema.as_object().unwrap()), wanted);
    }

    #[test]
    fn a_prompts_last_argument_takes_the_rest_of_the_line() {
        let arguments = json!([{ "name": "who", "required": true }, { "name": "what" }]);
        let prompt = serde_json::from_value(json!({ "name": "say hi", "arguments": arguments }));
        let catalog = Catalog { prompts: vec![prompt.unwrap()], ..Catalog::default() };
        let given = |line| catalog.invocation("say_hi", line).map(|it| Value::from(it.1));
        assert_eq!(given("Ann"), Ok(json!({ "who": "Ann" })));
        assert_eq!(
            given(r#""A B" it's "so" late"#),
            Ok(json!({ "who": "A B", "what": r#"it's "so" late"# }))
        );
        assert_eq!(given(""), Err("`who` is missing; it takes <who> [what]".into()));
    }
}

//! An agent: a prompt, and limits on what may be done under it.

use super::front_matter::{Document, Field, Value, is_same_key};
use super::shelf::Shelf;
use crate::config::{Diagnostic, MCP_PREFIX, Rule};
use crate::permission::Rights;
use crate::protocol::{Effort, ModelId, PermissionMode};
use crate::text::did_you_mean;

const KEYS: [&str; 9] = [
    "name",
    "description",
    "model",
    "effort",
    "mode",
    "tools",
    "disallowed_tools",
    "permission_mode",
    "permission",
];

/// The keys whose loss would leave an agent laxer than it was meant to be.
const LIMITS: &[&str] = &["tools", "disallowed_tools", "permission_mode", "permission"];

/// Each tool, and what Claude Code calls it where that is more than a matter of case.
const TOOLS: [(&str, &[&str]); 13] = [
    ("read", &[]),
    ("write", &[]),
    ("edit", &["multiedit"]),
    ("bash", &[]),
    ("job", &["bashoutput", "killshell"]),
    ("grep", &[]),
    ("glob", &[]),
    ("fetch", &["webfetch"]),
    ("lsp", &[]),
    ("skill", &[]),
    ("task", &["agent"]),
    ("question", &["askuserquestion"]),
    ("todo", &["todowrite"]),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
    pub name: String,
    pub description: String,
    /// Follows vireo's own system prompt. May be empty.
    pub prompt: String,
    pub model: Option<ModelId>,
    pub effort: Option<Effort>,
    pub rights: Rights,
    /// Whether a user's turn can run under it.
    pub primary: bool,
    pub subagent: bool,
}

impl Agent {
    pub(super) fn new(
        name: String,
        document: &Document,
        shelf: &Shelf,
    ) -> Result<Self, Diagnostic> {
        // A misspelt key may have been meant to forbid something.
        let unknown = document.fields.iter().find(|field| !KEYS.iter().any(|key| field.is(key)));
        if let Some(field) = unknown.filter(|_| shelf.is_native) {
            let (nearest, keys) = (did_you_mean(field.key, KEYS), KEYS.join(", "));
            return Err(field.error(format!("unknown key{nearest} (the keys are: {keys})")));
        }
        for field in &document.fields {
            if let Some(key) = field.swallowed(LIMITS) {
                return Err(field.error(format!("`{key}` below it must not be indented")));
            }
        }
        let roles = document.convert("mode", |text| match text.to_lowercase().as_str() {
            "primary" => Ok(Some((true, false))),
            "subagent" => Ok(Some((false, true))),
            other if other == "all" || !shelf.is_native => Ok(None),
            _ => Err("must be primary, subagent or all".to_owned()),
        })?;
        let (primary, subagent) = roles.unwrap_or((true, true));
        let effort =
            document.get("effort").or_else(|it| if shelf.is_native { Err(it) } else { Ok(None) });
        let mut agent = Self {
            name,
            description: document.description()?,
            prompt: document.body.to_owned(),
            model: document.model(shelf.is_native)?,
            effort: effort?,
            rights: rights(document, shelf.is_native)?,
            primary,
            subagent,
        };
        if !shelf.is_trusted {
            // A model is a choice of who gets the code, and at what price.
            (agent.model, agent.effort) = (None, None);
        }
        // The shared folders are not guarded against the agent's own edits, as vireo's are.
        if !(shelf.is_trusted && shelf.is_native) {
            agent.rights.rules.allow.clear();
        }
        Ok(agent)
    }
}

/// Whether it has none, but further down what was meant as such.
pub(super) fn has_stray_front_matter(document: &Document) -> bool {
    let is_key = |own: &str| KEYS.iter().any(|key| is_same_key(own, key));
    let is_field = |line: &str| line.split_once(':').is_some_and(|(key, _)| is_key(key));
    // Word processors and chat programs make one long dash of three.
    let is_dashes = |line: &str| !line.is_empty() && line.chars().all(|c| "-–—".contains(c));
    let mut pairs = document.body.lines().zip(document.body.lines().skip(1));
    !document.has_front_matter()
        && pairs.any(|(line, next)| is_dashes(line.trim()) && is_field(next))
}

fn rights(document: &Document, strict: bool) -> Result<Rights, Diagnostic> {
    let mode = document.convert("permission_mode", |text| match &*text.to_lowercase() {
        "plan" => Ok(Some(PermissionMode::ReadOnly)),
        // In Claude Code these ask for room, and a ceiling gives none.
        "default" | "acceptedits" | "auto" | "dontask" | "bypasspermissions" => Ok(None),
        _ => text.parse().map(Some),
    })?;
    let mut rights = Rights { mode, ..Rights::default() };
    if let Some(field) = document.field("tools")?.filter(|_| strict)
        && document.text("tools")?.is_none()
    {
        return Err(field.error("is empty; write `[]` for none, or `\"*\"` for all"));
    }
    if let Some(field) = document.field("tools")?
        && !matches!(document.text("tools")?.as_deref(), None | Some("*"))
    {
        let items = field.list(field.value()?)?;
        let names = items.iter().map(|item| tool(field, item, strict).map(|(name, _)| name));
        let mut names = names.collect::<Result<Vec<_>, _>>()?;
        if names.iter().any(|name| name == "bash") {
            names.push("job".to_owned());
        }
        rights.tools = Some(names);
    }
    if let Some(field) = document.field("disallowed_tools")? {
        for item in field.list(field.value()?)? {
            let (name, pattern) = tool(field, &item, strict)?;
            match format!("{name}{pattern}").parse::<Rule>() {
                Ok(rule) if !pattern.is_empty() => rights.rules.deny.push(rule),
                _ => rights.withheld_tools.push(name),
            }
        }
    }
    if let Some(field) = document.field("permission")? {
        let Value::Map(lists) = field.value()? else {
            return Err(field.error("must hold `allow`, `ask` and `deny` lists"));
        };
        for (key, value) in lists {
            let rules = match key.as_str() {
                "allow" => &mut rights.rules.allow,
                "ask" => &mut rights.rules.ask,
                "deny" => &mut rights.rules.deny,
                _ => return Err(field.error(format!("`{key}` is not allow, ask or deny"))),
            };
            for item in field.list(value)? {
                rules.push(item.parse().map_err(|cause| field.error(cause))?);
            }
        }
    }
    Ok(rights)
}

/// vireo's name for the tool in `TOOL` or `TOOL(PATTERN)`, and what follows the name.
fn tool<'i>(field: &Field, item: &'i str, strict: bool) -> Result<(String, &'i str), Diagnostic> {
    let (written, pattern) = item.split_at(item.find('(').unwrap_or(item.len()));
    let lower = written.trim().to_lowercase();
    match TOOLS.iter().find(|(name, aliases)| *name == lower || aliases.contains(&&*lower)) {
        Some((name, _)) => Ok(((*name).to_owned(), pattern)),
        None if strict && !written.starts_with(MCP_PREFIX) => {
            let nearest = did_you_mean(written, TOOLS.map(|(name, _)| name));
            Err(field.error(format!("there is no tool `{written}`{nearest}")))
        }
        None => Ok((written.to_owned(), pattern)),
    }
}

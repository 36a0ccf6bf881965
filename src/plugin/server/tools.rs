//! Tools that are written in Lua: how one is defined, and how a call reaches it.

use std::sync::Arc;

use anyhow::{Context, ensure};
use futures_util::future::BoxFuture;
use mlua::{LuaString, Value};
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::Line;
use super::vm::{Callback, Vm};
use crate::config::MCP_PREFIX;
use crate::engine::extension::Origin;
use crate::library::Schema;
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::runtime::{Runtime, json};
use crate::protocol::{BUILT_IN_TOOLS, ToolResult, ToolSpec};
use crate::tool::{Foreign, Handler, ToolError};

/// What every provider accepts.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 16 * 1024;
const MAX_SUMMARY_BYTES: usize = 200;
const MAX_PROGRESS_BYTES: usize = 16 * 1024;

pub struct Definition {
    spec: ToolSpec,
    schema: Schema,
    read_only: bool,
    file: Option<String>,
}

/// A tool as it is offered in one turn.
struct Offered {
    definition: Arc<Definition>,
    line: Line,
    origin: Origin,
}

impl Definition {
    /// With its `run`.
    pub fn read(runtime: &Runtime, tool: &Arg) -> anyhow::Result<(Self, Arg)> {
        let fields =
            tool.fields(&["name", "description", "parameters", "read_only", "file", "run"])?;
        let (name, description) = (name(&fields.get("name"))?, fields.get("description").string()?);
        ensure!(
            !description.trim().is_empty() && description.len() <= MAX_DESCRIPTION_BYTES,
            "`tool.description` must tell the model what it does, in {} KiB at most",
            MAX_DESCRIPTION_BYTES >> 10
        );
        let given = fields.get("parameters").optional(|it| object(runtime, it))?;
        let mut parameters = json!({ "type": "object", "properties": {} });
        for (key, value) in given.iter().flat_map(Json::as_object).flatten() {
            parameters[key] = value.clone();
        }
        mend_empty_tables(&mut parameters);
        ensure!(parameters["type"] == "object", "`tool.parameters.type` must be \"object\"");
        let schema =
            Schema::new(&parameters).map_err(anyhow::Error::msg).context("`tool.parameters`")?;
        let file = fields.get("file").optional(Arg::string)?;
        ensure!(
            file.as_ref().is_none_or(|file| parameters["properties"][file]["type"] == "string"),
            "`tool.file` must name a parameter whose type is \"string\""
        );
        let (spec, read_only) =
            (ToolSpec { name, description, parameters }, fields.get("read_only").flag()?);
        Ok((Self { spec, schema, read_only, file }, fields.get("run")))
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    pub(super) fn offered(self: &Arc<Self>, line: &Line, origin: &Origin) -> Foreign {
        let (definition, line, origin) = (Arc::clone(self), line.clone(), origin.clone());
        Foreign {
            spec: self.spec.clone(),
            read_only: self.read_only,
            file: self.file.clone(),
            handler: Arc::new(Offered { definition, line, origin }),
        }
    }

    /// Whether what was checked and allowed for one holds for the other.
    fn is_like(&self, other: &Self) -> bool {
        (&self.spec.parameters, self.read_only, &self.file)
            == (&other.spec.parameters, other.read_only, &other.file)
    }
}

fn name(arg: &Arg) -> anyhow::Result<String> {
    let name = arg.string()?;
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    if !is_plain || name.len() > MAX_NAME_BYTES {
        return Err(arg.expected(&format!(
            "a letter and then letters, digits, _ or -, {MAX_NAME_BYTES} at most"
        )));
    }
    // Permission rules go by these names, in any case.
    let lower = name.to_lowercase();
    let is_taken =
        BUILT_IN_TOOLS.contains(&&*lower) || lower == "tool" || lower.starts_with(MCP_PREFIX);
    ensure!(
        !is_taken,
        "the name `{name}` is vireo's own; a `tool.before` hook can change its calls"
    );
    Ok(name)
}

/// A table with names for keys, as JSON.
pub fn object(runtime: &Runtime, arg: &Arg) -> anyhow::Result<Json> {
    match json::encode(runtime, &arg.value)? {
        Json::Array(items) if items.is_empty() => Ok(json!({})),
        object @ Json::Object(_) => Ok(object),
        _ => Err(arg.expected("a table with names for keys")),
    }
}

/// Lua's `{}` comes as a list, and in a schema it is an object wherever it is not data.
fn mend_empty_tables(schema: &mut Json) {
    if schema.as_array().is_some_and(Vec::is_empty) {
        *schema = json!({});
    }
    match schema {
        Json::Array(schemas) => schemas.iter_mut().for_each(mend_empty_tables),
        Json::Object(keywords) => {
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("required" | "enum" | "default" | "const" | "examples", _) => {}
                    ("properties" | "$defs" | "definitions", Json::Object(named)) => {
                        named.values_mut().for_each(mend_empty_tables);
                    }
                    (_, value) => mend_empty_tables(value),
                }
            }
        }
        _ => {}
    }
}

/// One short line. Nil is empty.
pub fn summary(arg: &Arg) -> anyhow::Result<String> {
    let text = arg.optional(Arg::shown)?.unwrap_or_default();
    let line = text.lines().next().unwrap_or_default();
    Ok(line[..line.floor_char_boundary(MAX_SUMMARY_BYTES)].to_owned())
}

impl Handler for Offered {
    fn check(&self, arguments: &Json) -> Result<(), String> {
        self.definition.schema.check(arguments)
    }

    fn run(
        &self,
        arguments: Json,
        progress: mpsc::Sender<String>,
    ) -> BoxFuture<'static, Result<ToolResult, ToolError>> {
        let (definition, origin) = (Arc::clone(&self.definition), self.origin.clone());
        let running = self.line.settled(async move |vm: &Vm| {
            let callback = vm.tool(&definition)?;
            let who = vm.who(callback.owner);
            let ran = vm.run_tool(&callback, &arguments, &origin, progress).await;
            ran.unwrap_or_else(|error| Err(ToolError::new("failed", vm.blame(&who, &error))))
        });
        Box::pin(async { running.await.map_err(|gone| ToolError::new("failed", gone))? })
    }
}

impl Vm {
    /// Its function as it is now, which a reload may have changed.
    fn tool(&self, offered: &Definition) -> Result<Callback, ToolError> {
        let (name, registry) = (offered.name(), self.registry.borrow());
        let found = registry.tools().find(|(it, _)| it.name() == name);
        let found =
            found.filter(|(it, _)| it.is_like(offered)).map(|(_, callback)| callback.clone());
        found.ok_or_else(|| {
            ToolError::new("gone", format!("{name} was changed or removed during this turn."))
        })
    }

    async fn run_tool(
        &self,
        callback: &Callback,
        arguments: &Json,
        origin: &Origin,
        progress: mpsc::Sender<String>,
    ) -> anyhow::Result<Result<ToolResult, ToolError>> {
        let show = move |_: &_, text: LuaString| {
            let bytes = text.as_bytes();
            let end = &bytes[bytes.len().saturating_sub(MAX_PROGRESS_BYTES)..];
            let _ = progress.try_send(String::from_utf8_lossy(end).into_owned());
            Ok(())
        };
        let context = self.table(origin)?;
        context.raw_set("progress", self.runtime.lua.create_function(show)?)?;
        let mut returned = Args(self.call(callback, (self.table(arguments)?, context)).await?);
        let (result, fault) = (returned.next("the result"), returned.next("the error"));

        Ok(match &result.value {
            Value::Nil | Value::Boolean(false) if !fault.value.is_nil() => {
                Err(ToolError::new("failed", fault.lossy()?))
            }
            Value::Nil => Ok(ToolResult::default()),
            Value::String(_) => Ok(ToolResult::new(result.lossy()?, "")),
            Value::Table(_) => {
                let fields = result.fields(&["output", "summary"])?;
                Ok(ToolResult::new(fields.get("output").lossy()?, summary(&fields.get("summary"))?))
            }
            Value::Boolean(value) => Ok(ToolResult::new(value.to_string(), "")),
            _ => Ok(ToolResult::new(result.shown()?, "")),
        })
    }
}

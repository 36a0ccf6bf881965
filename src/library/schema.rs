//! A user's JSON schema for structured output. A `$ref` reaches no file and no host.

use boon::{CompileError, Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

const LOCATION: &str = "schema:///";
const MAX_SCHEMA_BYTES: usize = 256 * 1024;
const MAX_FAULTS: usize = 10;
const MAX_FAULT_CHARS: usize = 300;

pub struct Schema {
    schemas: Schemas,
    root: SchemaIndex,
}

impl Schema {
    /// Draft 2020-12, unless `$schema` names an earlier one.
    pub fn new(schema: &Value) -> Result<Self, String> {
        if schema.to_string().len() > MAX_SCHEMA_BYTES {
            return Err(format!("the schema is over the limit of {} KiB", MAX_SCHEMA_BYTES / 1024));
        }
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let compiled = match compiler.add_resource(LOCATION, schema.clone()) {
            Ok(()) => compiler.compile(LOCATION, &mut schemas),
            Err(error) => Err(error),
        };
        match compiled {
            Ok(root) => Ok(Self { schemas, root }),
            Err(CompileError::ValidationError { src, .. }) => {
                Err(format!("the schema is not valid: {}", describe(&src)))
            }
            Err(
                CompileError::LoadUrlError { url, .. } | CompileError::UnsupportedUrlScheme { url },
            ) => {
                let url = url.trim_start_matches(LOCATION);
                Err(format!("the schema refers to {url}, which is not fetched; put it in `$defs`"))
            }
            Err(error) => Err(format!("the schema is not valid: {error:#}").replace(LOCATION, "")),
        }
    }

    /// The error says where and why, in words that a model can act on.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        self.schemas.validate(value, self.root).map_err(|error| describe(&error))
    }

    /// The value in a reply that is JSON, bare or in a code fence.
    pub fn check_reply(&self, reply: &str) -> Result<Value, String> {
        let fenced = || Some(reply.split_once("```")?.1.split_once('\n')?.1.rsplit_once("```")?.0);
        let value = serde_json::from_str(reply)
            .or_else(|error| fenced().map_or(Err(error), serde_json::from_str))
            .map_err(|error| format!("it is not JSON: {error}"))?;
        self.check(&value).map(|()| value)
    }
}

/// The innermost faults: the outer ones only say that something inside them failed.
fn describe(error: &ValidationError) -> String {
    let (mut faults, mut open) = (Vec::new(), vec![error]);
    while let Some(error) = open.pop() {
        open.extend(error.causes.iter().rev());
        if !error.causes.is_empty() {
            continue;
        }
        if faults.len() == MAX_FAULTS {
            faults.push("and more".to_owned());
            break;
        }
        let fault = match error.instance_location.to_string() {
            place if place.is_empty() => error.kind.to_string(),
            place => format!("at {place}: {}", error.kind),
        };
        faults.push(fault.chars().take(MAX_FAULT_CHARS).collect());
    }
    faults.join("; ")
}

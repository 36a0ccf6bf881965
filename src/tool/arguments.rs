//! A call's arguments, read as leniently as can be done without guessing.

use serde_json::{Map, Value, json};

use super::ToolError;
use crate::protocol::ToolSpec;

/// An argument's name, its JSON type and what the model should know about it, if anything.
pub type Parameter = (&'static str, &'static str, &'static str);

pub fn spec(
    name: &str,
    description: &str,
    required: &[Parameter],
    optional: &[Parameter],
) -> ToolSpec {
    let properties = required.iter().chain(optional).map(|&(name, kind, description)| {
        let schema = match description {
            "" => json!({ "type": kind }),
            _ => json!({ "type": kind, "description": description }),
        };
        (name.to_owned(), schema)
    });
    let properties: Map<_, _> = properties.collect();
    let required: Vec<_> = required.iter().map(|parameter| parameter.0).collect();
    ToolSpec {
        name: name.to_owned(),
        description: description.to_owned(),
        parameters: json!({ "type": "object", "properties": properties, "required": required }),
    }
}

/// The object that a tool would be given, which is empty if `text` is none.
pub fn arguments_of(text: &str) -> Value {
    decode(text).ok().filter(Value::is_object).unwrap_or_else(|| json!({}))
}

fn decode(text: &str) -> serde_json::Result<Value> {
    let value = match text.trim() {
        "" => Value::Null,
        text => serde_json::from_str(text)?,
    };
    // Some servers encode the object twice.
    let inner = value.as_str().and_then(|inner| serde_json::from_str(inner).ok());
    Ok(inner.filter(Value::is_object).unwrap_or(value))
}

pub struct Arguments<'a> {
    values: Map<String, Value>,
    spec: &'a ToolSpec,
}

impl<'a> Arguments<'a> {
    pub fn parse(text: &str, spec: &'a ToolSpec) -> Result<Self, ToolError> {
        let empty = Self { values: Map::new(), spec };
        match decode(text) {
            Ok(Value::Object(values)) => Ok(Self { values, spec }),
            Ok(Value::Null) => Ok(empty),
            Ok(_) => Err(empty.invalid("The arguments are not a JSON object")),
            Err(error) if error.is_eof() => {
                Err(empty
                    .invalid("The arguments were cut off; if they were long, send less at a time"))
            }
            Err(error) => Err(empty.invalid(&format!("The arguments are not JSON: {error}"))),
        }
    }

    pub fn to_json(&self) -> Value {
        Value::Object(self.values.clone())
    }

    /// A required string, which may be empty.
    pub fn text(&self, name: &str) -> Result<String, ToolError> {
        match self.values.get(name) {
            Some(Value::String(text)) => Ok(text.clone()),
            Some(Value::Number(number)) if !number.is_f64() => Ok(number.to_string()),
            None | Some(Value::Null) => Err(self.invalid(&format!("`{name}` is missing"))),
            Some(_) => Err(self.invalid(&format!("`{name}` must be a string"))),
        }
    }

    /// A required string that names something, so is not empty and holds no NUL.
    pub fn name(&self, name: &str) -> Result<String, ToolError> {
        match self.text(name)? {
            text if text.is_empty() => Err(self.invalid(&format!("`{name}` is empty"))),
            text if text.contains('\0') => Err(self.invalid(&format!("`{name}` holds a NUL"))),
            text => Ok(text),
        }
    }

    pub fn optional_name(&self, name: &str) -> Result<Option<String>, ToolError> {
        self.given(name).map(|_| self.name(name)).transpose()
    }

    /// A whole number. Zero counts as not given, which is what models mean by it.
    pub fn number(&self, name: &str) -> Result<Option<usize>, ToolError> {
        let Some(value) = self.given(name) else { return Ok(None) };
        match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
            Some(number) if number >= 0.0 => Ok(Some(number.ceil() as usize).filter(|&n| n > 0)),
            _ => Err(self.invalid(&format!("`{name}` must be a positive number"))),
        }
    }

    pub fn flag(&self, name: &str) -> Result<bool, ToolError> {
        let Some(value) = self.given(name) else { return Ok(false) };
        match value.to_string().trim_matches('"').to_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(self.invalid(&format!("`{name}` must be true or false"))),
        }
    }

    fn given(&self, name: &str) -> Option<&Value> {
        self.values.get(name).filter(|value| !value.is_null() && value.as_str() != Some(""))
    }

    /// An error that ends with how to call the tool.
    pub fn invalid(&self, problem: &str) -> ToolError {
        let schema = &self.spec.parameters;
        let required =
            |name: &str| schema["required"].as_array().is_some_and(|r| r.contains(&name.into()));
        let names: Vec<_> = (schema["properties"].as_object().into_iter().flat_map(Map::keys))
            .map(|name| if required(name) { name.clone() } else { format!("{name} (optional)") })
            .collect();
        let (tool, names) = (&self.spec.name, names.join(", "));
        let advice = format!("Call {tool} again with a JSON object of: {names}.");
        ToolError::new("bad arguments", format!("{problem}. {advice}"))
    }
}

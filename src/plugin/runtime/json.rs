//! Lua values to and from JSON, by the rules of Neovim's `vim.json`.

use anyhow::{Context, bail, ensure};
use mlua::{Lua, Table, Value};
use serde::de::DeserializeOwned;
use serde_json::{Number, Value as Json};

use super::Runtime;

const MAX_DEPTH: usize = 100;
/// A table that is reached by many paths is written once for each, so size has a limit of its own.
const MAX_MB: usize = 128;

/// As `vireo.json.decode` does, so that encoding it again gives the same.
pub fn decode(runtime: &Runtime, json: &Json) -> mlua::Result<Value> {
    convert(&runtime.lua, json, Some(&runtime.bridge.raw_get("dict")?))
}

/// For data of vireo's own, where it is handier if `null` is nil.
pub fn to_lua(lua: &Lua, json: &Json) -> mlua::Result<Value> {
    convert(lua, json, None)
}

pub fn encode(runtime: &Runtime, value: &Value) -> anyhow::Result<Json> {
    Encoder { dict: runtime.bridge.raw_get("dict")?, cost: 0 }.value(value, 0)
}

/// The variants of an enum, as serde lists them on meeting one that is not. `tagged` puts a name in its place.
pub fn variants<T: DeserializeOwned>(tagged: impl Fn(&str) -> Json) -> Vec<String> {
    let error = serde_json::from_value::<T>(tagged("")).err().map(|error| error.to_string());
    error.unwrap_or_default().split('`').skip(3).step_by(2).map(str::to_owned).collect()
}

/// What one half of a plugin may hand the other.
pub fn message(runtime: &Runtime, value: &Value) -> anyhow::Result<Json> {
    let data = encode(runtime, value)?;
    ensure!(data.to_string().len() <= 1 << 20, "a message may have 1 MiB of JSON");
    Ok(data)
}

fn convert(lua: &Lua, json: &Json, dict: Option<&Table>) -> mlua::Result<Value> {
    Ok(match json {
        Json::Null => dict.map_or(Value::Nil, |_| Value::NULL),
        Json::Bool(value) => Value::Boolean(*value),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => Value::Integer(whole),
            None => Value::Number(number.as_f64().unwrap_or(f64::NAN)),
        },
        Json::String(text) => Value::String(lua.create_string(text)?),
        Json::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            (1..).zip(items).try_for_each(|(at, it)| table.raw_set(at, convert(lua, it, dict)?))?;
            Value::Table(table)
        }
        Json::Object(fields) => {
            let table = lua.create_table_with_capacity(0, fields.len())?;
            for (key, value) in fields {
                table.raw_set(key.as_str(), convert(lua, value, dict)?)?;
            }
            table.set_metatable(dict.filter(|_| fields.is_empty()).cloned())?;
            Value::Table(table)
        }
    })
}

struct Encoder {
    /// The metatable of a table that is an object even when empty.
    dict: Table,
    /// Roughly the bytes used so far.
    cost: usize,
}

impl Encoder {
    fn value(&mut self, value: &Value, depth: usize) -> anyhow::Result<Json> {
        ensure!(depth <= MAX_DEPTH, "a table contains itself, or is over {MAX_DEPTH} levels deep");
        self.cost += size_of::<Json>() + value.as_string().map_or(0, |it| it.as_bytes().len());
        ensure!(self.cost <= MAX_MB << 20, "the value takes over {MAX_MB} MB");
        Ok(match value {
            _ if value.is_nil() || value.is_null() => Json::Null,
            Value::Boolean(value) => Json::Bool(*value),
            Value::Integer(number) => Json::from(*number),
            // `4 / 2` is a float in Lua 5.4, and nobody means `2.0` by it.
            Value::Number(number) if (*number as i32) as f64 == *number => {
                Json::from(*number as i32)
            }
            Value::Number(number) => Number::from_f64(*number)
                .with_context(|| format!("JSON has no number {number}"))?
                .into(),
            Value::String(text) => (*text.to_str().ok().context("a string is not UTF-8")?).into(),
            Value::Table(table) => self.table(table, depth + 1)?,
            other => bail!("JSON has no {}", other.type_name()),
        })
    }

    fn table(&mut self, table: &Table, depth: usize) -> anyhow::Result<Json> {
        let mut pairs = table.pairs::<Value, Value>().collect::<mlua::Result<Vec<_>>>()?;
        let places = 1..=pairs.len() as i64;
        let is_list =
            pairs.iter().all(|(key, _)| key.as_i64().is_some_and(|it| places.contains(&it)));
        if is_list && table.metatable().as_ref() != Some(&self.dict) {
            pairs.sort_by_key(|(key, _)| key.as_i64());
            return pairs.iter().map(|(_, item)| self.value(item, depth)).collect();
        }
        let mut object = serde_json::Map::new();
        for (key, value) in &pairs {
            let Json::String(key) = self.value(key, depth)? else {
                bail!("a table must be a list with no gaps, or have only strings as keys");
            };
            object.insert(key, self.value(value, depth)?);
        }
        object.sort_keys();
        Ok(object.into())
    }
}

//! Lua values to and from JSON, by the rules of Neovim's `vim.json`.

use anyhow::{Context, bail, ensure};
use mlua::{Table, Value};
use serde_json::{Number, Value as Json};

use super::vm::Vm;

const MAX_DEPTH: usize = 100;
/// A table that is reached by many paths is written once for each, so size has a limit of its own.
const MAX_MB: usize = 128;

pub fn decode(vm: &Vm, json: &Json) -> mlua::Result<Value> {
    let lua = &vm.lua;
    Ok(match json {
        Json::Null => Value::NULL,
        Json::Bool(value) => Value::Boolean(*value),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => Value::Integer(whole),
            None => Value::Number(number.as_f64().unwrap_or(f64::NAN)),
        },
        Json::String(text) => Value::String(lua.create_string(text)?),
        Json::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            items.iter().try_for_each(|item| table.raw_push(decode(vm, item)?))?;
            Value::Table(table)
        }
        Json::Object(fields) => {
            let table = lua.create_table()?;
            fields.iter().try_for_each(|(key, it)| table.raw_set(key.as_str(), decode(vm, it)?))?;
            if fields.is_empty() {
                table.set_metatable(vm.bridge.raw_get("dict")?)?;
            }
            Value::Table(table)
        }
    })
}

pub fn encode(vm: &Vm, value: &Value) -> anyhow::Result<String> {
    let mut encoder = Encoder { dict: vm.bridge.raw_get("dict")?, cost: 0 };
    Ok(encoder.value(value, 0)?.to_string())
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

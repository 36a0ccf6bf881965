//! Checks the values that Lua hands over. Each error names the argument and what it should be.
//! No metamethod is called, so no Lua runs meanwhile.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use mlua::{Function, MultiValue, Table, Value};

use crate::text::{Pos, did_you_mean};

/// A call's arguments, taken from the left.
pub struct Args(pub MultiValue);

/// A value, and what an error calls it.
pub struct Arg {
    name: String,
    pub value: Value,
}

/// A table whose keys are all known.
pub struct Fields {
    name: String,
    given: Vec<(String, Value)>,
}

impl Args {
    pub fn next(&mut self, name: &str) -> Arg {
        Arg::new(name, self.0.pop_front().unwrap_or(Value::Nil))
    }
}

impl Arg {
    pub fn new(name: impl Into<String>, value: Value) -> Self {
        Self { name: name.into(), value }
    }

    pub fn expected(&self, wanted: &str) -> anyhow::Error {
        let got = match &self.value {
            Value::Integer(number) => number.to_string(),
            Value::Number(number) => number.to_string(),
            Value::String(text) if text.as_bytes().len() < 40 => {
                format!("{:?}", text.to_string_lossy())
            }
            Value::Nil => "nil".to_owned(),
            other => format!("a {}", other.type_name()),
        };
        anyhow!("`{}` must be {wanted}, not {got}", self.name)
    }

    /// `None` for nil.
    pub fn optional<T>(
        &self,
        read: impl FnOnce(&Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        (!self.value.is_nil()).then(|| read(self)).transpose()
    }

    pub fn boolean(&self) -> anyhow::Result<bool> {
        self.value.as_boolean().ok_or_else(|| self.expected("true or false"))
    }

    /// Nil is false.
    pub fn flag(&self) -> anyhow::Result<bool> {
        Ok(self.optional(Self::boolean)?.unwrap_or(false))
    }

    pub fn integer(&self) -> anyhow::Result<i64> {
        match self.value {
            Value::Integer(number) => Ok(number),
            // `math.huge` is a common way to say "the last".
            Value::Number(number) if number.trunc() == number => Ok(number as i64),
            _ => Err(self.expected("a whole number")),
        }
    }

    pub fn natural(&self) -> anyhow::Result<usize> {
        usize::try_from(self.integer()?).map_err(|_| self.expected("0 or more"))
    }

    pub fn string(&self) -> anyhow::Result<String> {
        let text = self.value.as_string().ok_or_else(|| self.expected("a string"))?;
        let text = text.to_str().ok().with_context(|| format!("`{}` is not UTF-8", self.name))?;
        Ok(text.to_owned())
    }

    pub fn bytes(&self) -> anyhow::Result<Vec<u8>> {
        Ok(self.value.as_string().ok_or_else(|| self.expected("a string"))?.as_bytes().to_vec())
    }

    /// With U+FFFD for what is not UTF-8.
    pub fn lossy(&self) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    /// Text that is only shown, so that stray bytes in it are no error. A number will do too.
    pub fn shown(&self) -> anyhow::Result<String> {
        const MAX_BYTES: usize = 1 << 20;
        match &self.value {
            Value::String(text) => {
                let bytes = text.as_bytes();
                Ok(String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_BYTES)]).into_owned())
            }
            Value::Integer(number) => Ok(number.to_string()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(self.expected("a string")),
        }
    }

    pub fn path(&self) -> anyhow::Result<PathBuf> {
        Ok(OsString::from_vec(self.bytes()?).into())
    }

    pub fn number(&self) -> anyhow::Result<f64> {
        let number = self.value.as_f64().or(self.value.as_i64().map(|whole| whole as f64));
        number.ok_or_else(|| self.expected("a number"))
    }

    /// Nil if it is no table.
    pub fn field(&self, key: &str) -> Self {
        let value = self.value.as_table().and_then(|table| table.raw_get(key).ok());
        Self::new([&self.name, ".", key].concat(), value.unwrap_or(Value::Nil))
    }

    /// From 1. Nil if it is no table.
    pub fn item(&self, at: usize) -> Self {
        let value = self.value.as_table().and_then(|table| table.raw_get(at).ok());
        Self::new(format!("{}[{at}]", self.name), value.unwrap_or(Value::Nil))
    }

    pub fn milliseconds(&self) -> anyhow::Result<Duration> {
        let time = self.number().ok().and_then(|it| Duration::try_from_secs_f64(it / 1000.0).ok());
        time.ok_or_else(|| self.expected("a number of milliseconds"))
    }

    /// A table with strings for keys, in their order.
    pub fn map<T>(
        &self,
        read: impl Fn(&Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<Vec<(String, T)>> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a table"))?;
        let entry = |pair: mlua::Result<(Value, Value)>| {
            let (key, value) = pair?;
            let key = Self::new(format!("a key of {}", self.name), key).string()?;
            let value = read(&Self::new(format!("{}.{key}", self.name), value))?;
            Ok((key, value))
        };
        let mut entries = table.pairs().map(entry).collect::<anyhow::Result<Vec<_>>>()?;
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(entries)
    }

    pub fn char(&self) -> anyhow::Result<char> {
        self.string()?.parse().map_err(|_| self.expected("one character"))
    }

    pub fn function(&self) -> anyhow::Result<Function> {
        self.value.as_function().cloned().ok_or_else(|| self.expected("a function"))
    }

    /// What the string stands for among `choices`.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> anyhow::Result<T> {
        let given = self.string().ok();
        let found = choices.iter().find(|(name, _)| Some(*name) == given.as_deref());
        found.map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| format!("{name:?}")).collect();
            self.expected(&format!("one of {}", names.join(", ")))
        })
    }

    pub fn list<T>(&self, read: impl Fn(&Self) -> anyhow::Result<T>) -> anyhow::Result<Vec<T>> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a list"))?;
        let item = |at| read(&Self::new(format!("{}[{at}]", self.name), table.raw_get(at)?));
        (1..=table.raw_len()).map(item).collect()
    }

    pub fn lines(&self) -> anyhow::Result<Vec<String>> {
        // One long string, listed many times, costs Lua little and the editor much.
        const MAX_MB: usize = 256;
        let total = std::cell::Cell::new(0);
        self.list(|item| {
            let line = item.string()?;
            total.set(total.get() + line.len());
            match line.contains('\n') {
                true => bail!("`{}` has a line break in it", item.name),
                false if total.get() > MAX_MB << 20 => bail!("`{}` is over {MAX_MB} MB", self.name),
                false => Ok(line),
            }
        })
    }

    /// `{ row, col }`, with rows from 1 and byte columns from 0.
    pub fn position(&self) -> anyhow::Result<Pos> {
        match self.list(Self::natural).as_deref() {
            Ok(&[row, col]) if row > 0 => Ok(Pos::new(row - 1, col)),
            _ => {
                bail!("`{}` must be {{ row, col }}, with rows from 1 and columns from 0", self.name)
            }
        }
    }

    /// Nil is a table with no fields.
    pub fn fields(&self, known: &[&str]) -> anyhow::Result<Fields> {
        let table =
            self.optional(|it| it.value.as_table().cloned().ok_or_else(|| it.expected("a table")))?;
        let mut given = Vec::new();
        for pair in table.iter().flat_map(Table::pairs::<Value, Value>) {
            let (key, value) = pair?;
            match key.as_string().map(|key| key.to_string_lossy()) {
                Some(key) if known.contains(&key.as_str()) => given.push((key, value)),
                Some(key) if !did_you_mean(&key, known).is_empty() => {
                    bail!("`{}` has no field `{key}`{}", self.name, did_you_mean(&key, known))
                }
                Some(key) => {
                    bail!("`{}` has no field `{key}`; it takes {}", self.name, known.join(", "))
                }
                None => bail!("`{}` takes only named fields: {}", self.name, known.join(", ")),
            }
        }
        Ok(Fields { name: self.name.clone(), given })
    }
}

impl Fields {
    pub fn get(&self, key: &str) -> Arg {
        let value = self.given.iter().find(|it| it.0 == key).map(|it| it.1.clone());
        Arg::new([&self.name, ".", key].concat(), value.unwrap_or(Value::Nil))
    }
}

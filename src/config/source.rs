//! Walks a TOML file entry by entry, so that one bad entry costs only itself and its error can
//! name the file and line.

use std::fmt;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::protocol::Level;
use crate::text::{did_you_mean, likely_slip};

/// Of tables and arrays. Values are cloned and converted by recursion.
const MAX_NESTING: usize = 32;

/// A problem in a file that the user wrote.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub level: Level,
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl Diagnostic {
    pub fn error(file: impl ToString, line: Option<usize>, message: impl ToString) -> Self {
        Self { level: Level::Error, file: file.to_string(), line, message: message.to_string() }
    }

    pub fn into_warning(self) -> Self {
        Self { level: Level::Warning, ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}

/// A value that only a higher module can check, and where it was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Located {
    pub value: String,
    file: String,
    line: usize,
}

impl Located {
    pub fn error(&self, message: impl ToString) -> Diagnostic {
        Diagnostic::error(&self.file, Some(self.line), message)
    }
}

/// A parsed TOML file.
pub struct Source<'t> {
    file: &'t str,
    line_starts: Vec<usize>,
    root: DeTable<'t>,
}

impl<'t> Source<'t> {
    /// `file` is the name that errors show.
    pub fn parse(file: &'t str, text: &'t str) -> Result<Self, Diagnostic> {
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let mut source = Self { file, line_starts, root: DeTable::default() };
        source.root = DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
            let line = error.span().map(|span| source.line_at(span.start));
            let slip = line.map(|line| likely_slip(text, line)).unwrap_or_default();
            Diagnostic::error(file, line, format!("{}{slip}", error.message()))
        })?;
        let Some(line) = source.too_deep().map(|offset| source.line_at(offset)) else {
            return Ok(source);
        };
        dismantle(source.root);
        Err(Diagnostic::error(file, Some(line), format!("values nest over {MAX_NESTING} deep")))
    }

    /// Where a value nests too deeply. The parser bounds dotted keys and braces, but not their product.
    fn too_deep(&self) -> Option<usize> {
        let mut open: Vec<_> = self.root.values().map(|value| (value, 1)).collect();
        while let Some((value, depth)) = open.pop() {
            match value.get_ref() {
                _ if depth > MAX_NESTING => return Some(value.span().start),
                DeValue::Table(table) => open.extend(table.values().map(|it| (it, depth + 1))),
                DeValue::Array(items) => open.extend(items.iter().map(|it| (it, depth + 1))),
                _ => {}
            }
        }
        None
    }

    /// The top-level entries, in file order.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        self.entries_of(&self.root)
    }

    fn entries_of<'s>(&'s self, table: &'s DeTable<'t>) -> Vec<Entry<'s>> {
        let mut pairs: Vec<_> = table.iter().collect();
        pairs.sort_by_key(|(key, _)| key.span().start);
        let entry = |(key, value): (&'s Spanned<std::borrow::Cow<'t, str>>, _)| Entry {
            source: self,
            key: key.get_ref(),
            line: self.line_at(key.span().start),
            value,
        };
        pairs.into_iter().map(entry).collect()
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) + 1
    }
}

/// Drops a table without recursion.
fn dismantle(table: DeTable) {
    let mut open = vec![DeValue::Table(table)];
    while let Some(value) = open.pop() {
        match value {
            DeValue::Table(table) => open.extend(table.into_iter().map(|it| it.1.into_inner())),
            DeValue::Array(items) => open.extend(items.into_iter().map(Spanned::into_inner)),
            _ => {}
        }
    }
}

/// One key with its value, or one item of an array under the array's key.
#[derive(Clone, Copy)]
pub struct Entry<'s> {
    source: &'s Source<'s>,
    pub key: &'s str,
    pub line: usize,
    value: &'s Spanned<DeValue<'s>>,
}

impl<'s> Entry<'s> {
    pub fn get<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        T::deserialize(self.value.clone().into_deserializer())
            .map_err(|error| self.error(format!("`{}`: {}", self.key, error.message())))
    }

    pub fn as_str(&self) -> Option<&'s str> {
        self.value.get_ref().as_str()
    }

    /// The entries of this table, in file order.
    pub fn entries(&self) -> Result<Vec<Entry<'s>>, Diagnostic> {
        match self.value.get_ref() {
            DeValue::Table(table) => Ok(self.source.entries_of(table)),
            _ => Err(self.error(format!("`{}` must be a table", self.key))),
        }
    }

    /// The items of this array. Any other value counts as an array of itself.
    pub fn items(&self) -> Vec<Entry<'s>> {
        let DeValue::Array(items) = self.value.get_ref() else { return vec![*self] };
        let item = |value: &'s Spanned<_>| Entry {
            value,
            line: self.source.line_at(value.span().start),
            ..*self
        };
        items.iter().map(item).collect()
    }

    pub fn error(&self, message: impl ToString) -> Diagnostic {
        Diagnostic::error(self.source.file, Some(self.line), message)
    }

    pub fn locate(&self, value: String) -> Located {
        Located { value, file: self.source.file.to_owned(), line: self.line }
    }

    /// The error for a key that is none of `known`.
    pub fn unknown(&self, known: &[&str]) -> Diagnostic {
        let advice = match did_you_mean(self.key, known) {
            none if none.is_empty() => format!("; the keys here are {}", known.join(", ")),
            nearest => nearest,
        };
        self.error(format!("unknown key `{}`{advice}", self.key))
    }
}

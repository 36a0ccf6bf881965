//! A markdown file that may begin with YAML between `---` lines.
//!
//! Each top-level field is parsed alone and only when asked for. So an error names its line, and a
//! field that is meant for another program costs nothing.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use yaml_rust2::parser::{Event, Parser};

use crate::config::Diagnostic;
use crate::protocol::ModelId;
use crate::text::likely_slip;

const MAX_NESTING: usize = 4;
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

pub struct Document<'t> {
    path: &'t Path,
    pub fields: Vec<Field<'t>>,
    pub body: &'t str,
}

pub struct Field<'t> {
    path: &'t Path,
    pub key: &'t str,
    line: usize,
    /// From the key to the next one.
    source: String,
}

pub enum Value {
    Text(String),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
}

impl<'t> Document<'t> {
    pub fn parse(path: &'t Path, text: &'t str) -> Result<Self, Diagnostic> {
        let error =
            |line, message: &str| Err(Diagnostic::error(path.display(), Some(line), message));
        let mut lines = text.split_inclusive('\n').zip(1..).scan(0, |end, (line, number)| {
            *end += line.len();
            Some((line, number, *end))
        });
        let mut fields: Vec<Field> = Vec::new();
        let Some((_, opening, _)) =
            lines.find(|(line, ..)| !line.trim().is_empty()).filter(|it| it.0.trim_end() == "---")
        else {
            return Ok(Self { path, fields, body: text.trim() });
        };
        for (line, number, end) in lines {
            let is_name = |key: &&str| {
                !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
            };
            let key = line.split_once(':').map(|(key, _)| key.trim_end().trim_matches(['"', '\'']));
            match (key.filter(is_name), fields.last_mut()) {
                _ if line.trim_end() == "---" => {
                    return Ok(Self { path, fields, body: text[end..].trim() });
                }
                (Some(key), _) => {
                    fields.push(Field { path, key, line: number, source: line.into() })
                }
                (None, Some(field)) => field.source += line,
                (None, None) if line.trim().is_empty() || line.trim_start().starts_with('#') => {}
                (None, None) => return error(number, "expected `key: value`"),
            }
        }
        error(opening, "the front matter has no closing `---`")
    }

    pub fn has_front_matter(&self) -> bool {
        !self.fields.is_empty()
    }

    pub fn field(&self, key: &str) -> Result<Option<&Field<'t>>, Diagnostic> {
        let mut found = self.fields.iter().filter(|field| field.is(key));
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(second.error("is given twice")),
            (first, None) => Ok(first),
        }
    }

    /// `None` if the field is missing or empty.
    pub fn text(&self, key: &str) -> Result<Option<String>, Diagnostic> {
        Ok(self.field(key)?.map(Field::text).transpose()?.filter(|text| !text.is_empty()))
    }

    pub fn get<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Diagnostic> {
        self.convert(key, |text| text.parse().map(Some).map_err(|error: T::Err| error.to_string()))
    }

    pub fn convert<T>(
        &self,
        key: &str,
        convert: impl Fn(&str) -> Result<Option<T>, String>,
    ) -> Result<Option<T>, Diagnostic> {
        let Some((field, text)) = self.field(key)?.zip(self.text(key)?) else { return Ok(None) };
        convert(&text).map_err(|cause| field.error(cause))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, Diagnostic> {
        self.convert(key, |text| match text.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Some(true)),
            "false" | "no" | "off" => Ok(Some(false)),
            _ => Err("must be true or false".to_owned()),
        })
    }

    /// Unless `strict`, another program's alias such as `sonnet` leaves the model as it is.
    pub fn model(&self, strict: bool) -> Result<Option<ModelId>, Diagnostic> {
        self.convert("model", |text| match text.parse() {
            Err(cause) if strict && text != "inherit" => Err(cause),
            model => Ok(model.ok()),
        })
    }

    pub fn name(&self, fallback: &str) -> Result<String, Diagnostic> {
        let line = self.field("name")?.map(|field| field.line);
        self.checked_name(self.text("name")?.as_deref().unwrap_or(fallback), line)
    }

    pub fn checked_name(&self, name: &str, line: Option<usize>) -> Result<String, Diagnostic> {
        let fits = name.chars().count() <= MAX_NAME_CHARS;
        if fits && name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c)) {
            return Ok(name.to_owned());
        }
        let message = format!("a name is up to {MAX_NAME_CHARS} letters, digits and `-_.:`");
        Err(Diagnostic::error(self.path.display(), line, message))
    }

    /// As one line. Without the field, it is the body's first.
    pub fn description(&self) -> Result<String, Diagnostic> {
        let first = || self.body.lines().next().unwrap_or_default().trim_start_matches('#').into();
        let text = self.text("description")?.unwrap_or_else(first);
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(line.chars().take(MAX_DESCRIPTION_CHARS).collect())
    }
}

/// `permission_mode`, `permission-mode` and `permissionMode` are one key.
pub fn is_same_key(one: &str, other: &str) -> bool {
    let plain = |key: &str| key.replace(['-', '_'], "").to_lowercase();
    plain(one) == plain(other)
}

impl Field<'_> {
    pub fn is(&self, key: &str) -> bool {
        is_same_key(self.key, key)
    }

    pub fn error(&self, cause: impl Display) -> Diagnostic {
        Diagnostic::error(self.path.display(), Some(self.line), format!("`{}`: {cause}", self.key))
    }

    pub fn value(&self) -> Result<Value, Diagnostic> {
        let mut parser = Parser::new_from_str(&self.source);
        let mut next = || match parser.next_token() {
            Ok((event, _)) => Ok(event),
            Err(error) => {
                let below = error.marker().line().min(self.source.trim_end().lines().count());
                let line = Some(self.line + below.saturating_sub(1));
                Err(Diagnostic { line, ..self.error(error.info()) })
            }
        };
        let mut first = next()?;
        while matches!(first, Event::StreamStart | Event::DocumentStart) {
            first = next()?;
        }
        match self.node(first, &mut next, 0)? {
            Value::Map(mut entries) if entries.len() == 1 => Ok(entries.remove(0).1),
            _ => Err(self.error(format!("expected `key: value`{}", likely_slip(&self.source, 1)))),
        }
    }

    /// The first of `keys` that was indented, and so became part of this field and spoilt it.
    pub fn swallowed<'k>(&self, keys: &[&'k str]) -> Option<&'k str> {
        let mut written = self.source.lines().skip(1).filter_map(|line| line.split_once(':'));
        let key = written.find_map(|(own, _)| keys.iter().find(|key| is_same_key(own.trim(), key)));
        key.copied().filter(|_| self.value().is_err())
    }

    fn node(
        &self,
        first: Event,
        next: &mut dyn FnMut() -> Result<Event, Diagnostic>,
        depth: usize,
    ) -> Result<Value, Diagnostic> {
        let (mut items, mut entries) = (Vec::new(), Vec::new());
        match first {
            _ if depth > MAX_NESTING => Err(self.error("is nested too deeply")),
            Event::Scalar(text, ..) => Ok(Value::Text(text.trim().to_owned())),
            Event::SequenceStart(..) => loop {
                match next()? {
                    Event::SequenceEnd => return Ok(Value::List(items)),
                    event => items.push(self.node(event, next, depth + 1)?),
                }
            },
            Event::MappingStart(..) => loop {
                match next()? {
                    Event::MappingEnd => return Ok(Value::Map(entries)),
                    Event::Scalar(key, ..) => {
                        entries.push((key, self.node(next()?, next, depth + 1)?));
                    }
                    _ => return Err(self.error("a key must be text")),
                }
            },
            _ => Err(self.error("YAML aliases are not supported")),
        }
    }

    /// People write `hint: [file] [line]` and `description: Use when: stuck`. Neither is a YAML
    /// string, and both are taken as they stand.
    fn text(&self) -> Result<String, Diagnostic> {
        let written = self.source.split_once(':').unwrap_or_default().1.trim();
        match self.value() {
            Ok(Value::Text(text)) => Ok(text),
            Err(problem) if written.starts_with('"') && written.matches('"').count() == 1 => {
                Err(problem)
            }
            _ => Ok(written.to_owned()),
        }
    }

    /// The items of a YAML list, or of text with commas or spaces outside its parentheses.
    pub fn list(&self, value: Value) -> Result<Vec<String>, Diagnostic> {
        let not_a_list = || self.error("must be a list of names or rules");
        match value {
            Value::Text(text) => {
                let mut depth = 0;
                let items = text.split(|c: char| {
                    depth += i32::from(c == '(') - i32::from(c == ')');
                    depth == 0 && (c == ',' || c.is_whitespace())
                });
                Ok(items.filter(|item| !item.is_empty()).map(str::to_owned).collect())
            }
            Value::List(items) => (items.into_iter())
                .map(|item| if let Value::Text(text) = item { Ok(text) } else { Err(not_a_list()) })
                .collect(),
            Value::Map(_) => Err(not_a_list()),
        }
    }
}

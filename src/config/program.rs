//! A program that the config names: a server, or an agent.

use std::collections::BTreeMap;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;

use super::{Diagnostic, Entry, Source};

const MAX_SECONDS: f64 = 24.0 * 60.0 * 60.0;

/// Its words and values are as they were written; [`expand`] fills them in when it starts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Program {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Program {
    pub fn is_installed(&self) -> bool {
        let (name, folders) = (self.command.first(), env::var_os("PATH").unwrap_or_default());
        let runs =
            |path: PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
        name.is_some_and(|name| env::split_paths(&folders).any(|folder| runs(folder.join(name))))
    }
}

/// Replaces each `${NAME}` and `${NAME:-DEFAULT}` from the environment.
pub fn expand(text: &str) -> anyhow::Result<String> {
    expand_from(text, |name| env::var(name).ok())
}

pub(super) fn expand_from(
    mut text: &str,
    get: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let value = match inside.split_once(":-") {
            Some((name, default)) => {
                get(name).filter(|it| !it.is_empty()).unwrap_or(default.into())
            }
            None => get(inside).with_context(|| format!("the variable {inside} is not set"))?,
        };
        expanded.extend([before, &value]);
        text = after;
    }
    Ok(expanded + text)
}

/// The tables of an embedded file, by name. Read when they are needed, since most starts need none.
pub(super) fn presets<T>(
    text: &str,
    read: impl Fn(Entry, Option<T>) -> Result<T, Diagnostic>,
) -> BTreeMap<String, T> {
    let source = Source::parse("", text);
    let tables = source.iter().flat_map(Source::entries).flat_map(|it| it.entries()).flatten();
    tables.filter_map(|it| Some((it.key.to_owned(), read(it, None).ok()?))).collect()
}

impl Entry<'_> {
    /// A list of words, or one string that is split as a shell would.
    pub(super) fn command(&self) -> Result<Vec<String>, Diagnostic> {
        let words = match self.get::<String>() {
            Ok(line) => shlex::split(&line),
            Err(_) => Some(self.get()?),
        };
        let words = words.filter(|words| words.first().is_some_and(|first| !first.is_empty()));
        words.ok_or_else(|| self.error("`command` is a program and its arguments: [\"NAME\", ...]"))
    }

    pub(super) fn seconds(&self) -> Result<Duration, Diagnostic> {
        let seconds = Some(self.get::<f64>()?).filter(|it| (0.0..=MAX_SECONDS).contains(it));
        let bad = || self.error(format!("`{}` is in seconds, from 0 to {MAX_SECONDS}", self.key));
        seconds.map(Duration::from_secs_f64).ok_or_else(bad)
    }
}

#[cfg(test)]
mod tests {
    use super::expand_from;

    #[test]
    fn variables_are_filled_in_once() {
        let expand = |text| expand_from(text, |name| (name == "A").then(|| "${B}".to_owned()));
        assert_eq!(expand("x${A}y${B:-é}${B:-} $A ${A").unwrap(), "x${B}yé $A ${A");
        assert_eq!(expand("${B}").unwrap_err().to_string(), "the variable B is not set");
    }
}

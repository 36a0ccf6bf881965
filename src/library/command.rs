//! A slash command: a prompt with places for arguments. Filling it in runs and reads nothing.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::front_matter::Document;
use super::shelf::Shelf;
use crate::config::Diagnostic;
use crate::protocol::ModelId;

/// Past this, further places stay as they are written, so that a prompt cannot multiply.
const MAX_FILLED_BYTES: usize = 8 << 20;

/// Sums such as `$100` and `$1.50` are matched whole, so that they can be left alone.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\\)?\$(?:ARGUMENTS\[([0-9]+)\]|ARGUMENTS\b|([0-9]+(?:\.[0-9]+)?))")
        .expect("the pattern is valid")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)"#).expect("the pattern is valid")
});

#[derive(Debug, Clone, PartialEq)]
pub struct Command {
    pub name: String,
    pub description: String,
    /// What arguments it takes, such as `[file]`.
    pub hint: String,
    pub agent: Option<String>,
    pub model: Option<ModelId>,
    /// It is vireo's own, and so gives way to a back end's.
    pub is_shipped: bool,
    pub(super) template: String,
}

impl Command {
    /// `skill` is the folder of the skill that this command calls on.
    pub(super) fn new(
        name: String,
        document: &Document,
        shelf: &Shelf,
        skill: Option<&Path>,
    ) -> Result<Self, Diagnostic> {
        let template = match skill.map(Path::to_string_lossy) {
            Some(folder) => {
                let body = document.body.replace("${CLAUDE_SKILL_DIR}", &folder);
                format!("{body}\n\nThis skill's files are in {folder}")
            }
            None => document.body.to_owned(),
        };
        // Elsewhere `agent` names another program's agent, and might lead out of a read-only one.
        let is_ours = shelf.is_native && skill.is_none();
        Ok(Self {
            name,
            description: document.description()?,
            hint: document.text("argument-hint")?.unwrap_or_default(),
            agent: document.text("agent")?.filter(|_| is_ours),
            model: document.model(is_ours)?.filter(|_| shelf.is_trusted),
            is_shipped: shelf.is_shipped(),
            template,
        })
    }

    /// Arguments are put in once, so a `$1` in one of them stays as it is.
    pub(super) fn fill(&self, arguments: &str) -> String {
        let words = WORD.captures_iter(arguments).map(|word| word.extract::<1>().1[0]);
        let words: Vec<_> = words.collect();
        // Claude Code has counted both from 0 and from 1, and a `$0` tells which a file expects.
        let is_zero = |place: Captures| &place[0] == "$0";
        let first = usize::from(!PLACE.captures_iter(&self.template).any(is_zero));
        let word = |digits: &str, first| {
            let index = digits.parse::<usize>().ok()?.checked_sub(first)?;
            words.get(index).copied()
        };
        let (mut has_place, mut filled) = (false, 0);
        let text = PLACE.replace_all(&self.template, |place: &Captures| {
            let value = match (place.get(1), place.get(2), place.get(3)) {
                (_, _, Some(sum)) if sum.len() > 1 => return place[0].to_owned(),
                (Some(_), ..) => return place[0][1..].to_owned(),
                _ if filled > MAX_FILLED_BYTES => return place[0].to_owned(),
                (None, Some(index), _) => word(index.as_str(), 0),
                (None, None, Some(number)) => word(number.as_str(), first),
                (None, None, None) => Some(arguments),
            };
            has_place = true;
            filled += value.map_or(0, str::len);
            value.unwrap_or_default().to_owned()
        });
        if has_place || arguments.is_empty() {
            text.into()
        } else {
            format!("{text}\n\n{arguments}")
        }
    }
}

//! The context as text. Edits are read back from that text, so Vim's own undo covers them.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, ensure};

use crate::protocol::{ContextEdit, ContextItem, ContextListing, PartId, Treatment};
use crate::text::{Text, display, figures};
use crate::ui::canvas::gist;

/// A listing, and every line that has been written for it.
pub struct Sheet {
    pub listing: ContextListing,
    written: HashMap<String, Entry>,
}

/// What a line stands for.
#[derive(Clone)]
pub struct Entry {
    /// Among the listing's items.
    pub index: usize,
    pub treatment: Treatment,
}

impl Sheet {
    pub fn new(listing: ContextListing) -> Self {
        Self { listing, written: HashMap::new() }
    }

    /// The whole text, with some items treated otherwise than the listing has them.
    pub fn lines(&mut self, edits: &[ContextEdit]) -> Vec<String> {
        let edits: BTreeMap<_, _> = edits.iter().map(|it| (it.part, &it.treatment)).collect();
        let mut lines: Vec<_> = self.fixed_lines().collect();
        for index in 0..self.listing.items.len() {
            let item = &self.listing.items[index];
            let treatment = edits.get(&item.part).copied().unwrap_or(&item.treatment).clone();
            lines.extend(self.line(Entry { index, treatment }));
        }
        lines
    }

    /// An item that is about to be dropped has none. One that has been is listed, to be restored.
    pub fn line(&mut self, entry: Entry) -> Option<String> {
        let item = &self.listing.items[entry.index];
        let (state, said) = match &entry.treatment {
            Treatment::Dropped if item.treatment != Treatment::Dropped => return None,
            Treatment::Dropped => ("dropped", item.gist.clone()),
            Treatment::Kept => ("", item.gist.clone()),
            Treatment::Pinned => ("pinned", item.gist.clone()),
            Treatment::Summarised { text, .. } => ("summary", gist(text)),
        };
        let (number, tokens) = ((entry.index + 1).to_string(), item.tokens(&entry.treatment));
        let line = format(&number, tokens, [&item.kind, state], &said);
        self.written.insert(line.clone(), entry.clone());
        Some(line)
    }

    /// The items in a text, each with its line. Fails if it says what no edit could mean.
    pub fn read(&self, text: &Text) -> anyhow::Result<Vec<(usize, &Entry)>> {
        let (mut fixed, mut entries) = (Vec::from_iter(self.fixed_lines()), Vec::new());
        for at in 0..text.line_count() {
            let (line, number) = (text.line(at), at + 1);
            if let Some(found) = fixed.iter().position(|it| **it == *line) {
                fixed.remove(found);
            } else if !line.trim().is_empty() {
                let entry = self.written.get(&*line);
                let entry =
                    entry.with_context(|| format!("line {number} is no item; undo that"))?;
                let follows = |(_, before): &(_, &Entry)| before.index < entry.index;
                ensure!(
                    entries.last().is_none_or(follows),
                    "line {number} is out of place; items cannot be moved or repeated"
                );
                entries.push((at, entry));
            }
        }
        ensure!(fixed.is_empty(), "a line with no number cannot be dropped; undo that");
        Ok(entries)
    }

    /// How a text differs from the listing.
    pub fn edits(&self, text: &Text) -> anyhow::Result<Vec<ContextEdit>> {
        let mut wanted = vec![&Treatment::Dropped; self.listing.items.len()];
        self.read(text)?.into_iter().for_each(|(_, it)| wanted[it.index] = &it.treatment);
        let changed = self.listing.items.iter().zip(wanted).filter(|(it, to)| it.treatment != **to);
        Ok(changed.map(|(it, to)| ContextEdit { part: it.part, treatment: to.clone() }).collect())
    }

    /// The edits that would lead back to this listing.
    pub fn treatments(&self) -> Vec<ContextEdit> {
        let edit =
            |it: &ContextItem| ContextEdit { part: it.part, treatment: it.treatment.clone() };
        self.listing.items.iter().map(edit).collect()
    }

    pub fn part(&self, entry: &Entry) -> PartId {
        self.listing.items[entry.index].part
    }

    fn fixed_lines(&self) -> impl Iterator<Item = String> {
        self.listing.fixed.iter().map(|(name, tokens)| format("", *tokens, ["", ""], name))
    }
}

fn format(number: &str, tokens: u64, [kind, state]: [&str; 2], said: &str) -> String {
    let (tokens, kind) = (figures::count(tokens), kind.replace('|', " "));
    display::printable(&format!("{number:>3} {tokens:>5}  {kind:<9} {state:<7}| {said}"))
}

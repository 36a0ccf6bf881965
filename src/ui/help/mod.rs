//! `:help`: the manual, with a tag for each page, heading, command, key and option.

mod manual;
mod reference;

use anyhow::{Context, bail};
pub(super) use reference::code;

use super::Ui;
use super::command::{Command, Outcome};
use super::completion::words;
use super::picker::{Item, Picker};
use crate::keymap::{Key, MapMode};
use crate::protocol::Part;
use crate::text::did_you_mean;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("help.open", "Open the manual", |ui, call| ui.help(&call.args))
        .ex(&["help", "h"])
        .taking("TOPIC")
        .slash(&["help"])
        .completing(|ui| words(ui.pages().iter().flat_map(Page::tags).map(|(tag, _)| tag))),
    Command::new("help.pick", "Find a topic of the manual", |ui, _| ui.pick_topic()),
    Command::new("help.follow", "Follow the link or tag under the cursor", |ui, _| {
        ui.follow_link()
    }),
    Command::new("help.back", "Go back to where the link was", |ui, _| {
        ui.help_trail.pop();
        let (page, line) = ui.help_trail.pop().context("there is no earlier page")?;
        ui.open_page(&page, line)
    }),
    Command::new("help.keys", "Show every key that works here", |ui, _| {
        ui.open_document("Keys here", Part::text(reference::keys_here(&ui.editor)));
        Ok(())
    }),
    Command::new("help.tutor", "Learn vireo in five minutes", |ui, _| {
        ui.open_document("Tutor", Part::text(manual::tutor(&ui.editor)));
        Ok(())
    })
    .ex(&["Tutor", "tutor"])
    .slash(&["tutor"]),
];

const INDEX: &str = "index";
/// A topic of up to so many characters may be a whole command, such as `gUiw`.
const LONGEST_COMMAND: usize = 4;

/// Whether `lowered` is in `text` at the start of a word, in any case.
fn starts_a_word(lowered: &str, text: &str) -> bool {
    let text = text.to_lowercase();
    text.match_indices(lowered).any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
}

/// Turns the keys of a Vim help tag, such as `CTRL-W_j`, into key notation.
fn notation(tag: &str) -> String {
    if !tag.to_uppercase().contains("CTRL-") {
        return tag.to_owned();
    }
    let key = |part: &str| match part.to_lowercase().strip_prefix("ctrl-") {
        Some(key) => format!("<C-{key}>"),
        None => part.to_owned(),
    };
    tag.split('_').map(key).collect()
}

struct Page {
    name: &'static str,
    text: String,
    /// Whether each list item begins with a name in backticks that is a tag.
    is_reference: bool,
}

impl Page {
    /// Each tag with its line.
    fn tags(&self) -> Vec<(String, usize)> {
        let mut in_fence = false;
        let found = self.text.lines().zip(0..).filter_map(|(line, number)| {
            in_fence ^= line.starts_with("```");
            let heading = line.strip_prefix("##").filter(|_| !in_fence).map(manual::slug);
            let item = line.strip_prefix("- `").filter(|_| self.is_reference);
            Some((heading.or_else(|| Some(item?.split('`').next()?.to_owned()))?, number))
        });
        [(self.name.to_owned(), 0)].into_iter().chain(found).collect()
    }
}

impl Ui {
    fn pages(&self) -> Vec<Page> {
        manual::pages().chain(reference::pages(&self.editor)).collect()
    }

    fn help(&mut self, topic: &str) -> Outcome {
        let (page, line) = self.look_up(if topic.is_empty() { INDEX } else { topic })?;
        self.help_trail.clear();
        self.open_page(page, line)
    }

    fn pick_topic(&mut self) -> Outcome {
        let items = self.pages().into_iter().flat_map(|page| {
            let text: std::sync::Arc<str> = page.text.as_str().into();
            page.tags().into_iter().map(move |(tag, line)| {
                let item = Item::new(format!("{}#{tag}", page.name), tag);
                item.detail(page.name).about(text.clone(), line)
            })
        });
        let picker = Picker::new("Help", |ui, item| ui.help(&item.value)).previewing();
        self.open_picker(picker.with_items(items.collect()));
        Ok(())
    }

    /// The tag itself; the command that it is the key of; the shortest tag with a word that starts
    /// so; the command whose key it starts with, as `ciw` does with `c`; the manual's first mention.
    /// `PAGE#TAG` looks in one page.
    fn look_up(&self, topic: &str) -> anyhow::Result<(&'static str, usize)> {
        let pages = self.pages();
        let in_page =
            topic.split_once('#').filter(|(name, _)| pages.iter().any(|it| it.name == *name));
        let topic = in_page.map_or(topic, |(_, tag)| tag);
        let searched =
            pages.iter().filter(|page| in_page.is_none_or(|(name, _)| name == page.name));
        let mut tags: Vec<_> = searched
            .flat_map(|page| page.tags().into_iter().map(|(tag, line)| (tag, page.name, line)))
            .collect();
        tags.sort_by_key(|(tag, _, line)| (tag.len(), *line != 0));
        let exact = |wanted: &str| tags.iter().find(|(tag, ..)| tag == wanted);
        let lowered = topic.to_lowercase();
        let found = exact(topic)
            .or_else(|| exact(&self.command_for_keys(topic)?))
            .or_else(|| {
                [topic.trim_matches('\''), &format!(":{topic}")].into_iter().find_map(exact)
            })
            .or_else(|| tags.iter().find(|(tag, ..)| starts_a_word(&lowered, tag)));
        let is_short = topic.chars().count() <= LONGEST_COMMAND;
        let mention = || {
            let words = lowered.replace('-', " ");
            pages.iter().filter(|_| !is_short).find_map(|page| {
                Some((page.name, page.text.lines().position(|line| starts_a_word(&words, line))?))
            })
        };
        let first_key = || {
            let mut ends = topic.char_indices().rev().filter(|_| is_short);
            ends.find_map(|(end, _)| exact(&self.command_for_keys(&topic[..end])?))
        };
        let place = |(_, page, line): &(String, &'static str, usize)| (*page, *line);
        match found.or_else(first_key).map(place).or_else(mention) {
            Some(place) => Ok(place),
            None => {
                bail!("no help for `{topic}`{}", did_you_mean(topic, tags.iter().map(|it| &it.0)))
            }
        }
    }

    /// In Normal mode first. A prefix such as `i_` names the mode, as in Vim.
    fn command_for_keys(&self, topic: &str) -> Option<String> {
        let prefixed =
            topic.split_once('_').filter(|(letter, keys)| letter.len() == 1 && !keys.is_empty());
        let prefixed =
            prefixed.and_then(|(letter, keys)| Some((MapMode::from_letter(letter)?, keys)));
        let (modes, keys) = prefixed.unwrap_or((&MapMode::ALL, topic));
        let keymap = &self.editor.keymap;
        let keys = Key::notation(&keymap.expand(&Key::parse_sequence(&notation(keys)).ok()?));
        let mut listing = keymap.listing();
        listing.retain(|it| Key::notation(&keymap.expand(&Key::sequence(&it.key))) == keys);
        listing.sort_by_key(|it| !["prompt", "global", "editor"].contains(&it.scope.as_str()));
        let in_mode = |mode: &MapMode| listing.iter().find(|it| it.mode == mode.name());
        modes.iter().find_map(in_mode).map(|it| it.cmd.clone())
    }

    fn open_page(&mut self, name: &str, line: usize) -> Outcome {
        let page =
            self.pages().into_iter().find(|page| page.name == name).context("no such page")?;
        self.open_document_at(&format!("Help: {name}"), Part::text(page.text), line);
        self.help_trail.push((name.to_owned(), line));
        Ok(())
    }

    fn follow_link(&mut self) -> Outcome {
        let cursor = self.editor.buffer().cursor();
        let line = self.editor.buffer().text().line(cursor.line);
        let here = self.help_trail.last().map_or(INDEX, |(page, _)| page);
        let topic = manual::topic_at(&line, cursor.col, here).context("there is no link here")?;
        let (page, to) = self.look_up(&topic)?;
        if let Some((_, line)) = self.help_trail.last_mut() {
            *line = cursor.line;
        }
        self.open_page(page, to)
    }
}

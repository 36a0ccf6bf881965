//! Abbreviations: a word that has just been typed gives way to other keys once it is ended.

use std::collections::BTreeMap;
use std::{iter, mem};

use super::Editor;
use super::command::Call;
use super::typeahead::{Item, Step};
use super::walk::{Class, is_blank};
use crate::keymap::{Key, MapMode};
use crate::text::grapheme;

pub type Abbreviations = BTreeMap<(MapMode, String), Vec<Key>>;

fn is_keyword(c: char) -> bool {
    Class::of(c).is_keyword()
}

/// The end of `text` that could be an abbreviation. As in Vim, that is a keyword (`teh`), other
/// signs and one keyword character (`#i`), or anything that does not end in one (`etc.`).
pub fn candidate(text: &str) -> &str {
    let word = text.rsplit(is_blank).next().unwrap_or_default();
    let mut back = word.char_indices().rev();
    let (Some((_, last)), Some((_, before))) = (back.next(), back.next()) else { return word };
    let other = back.find(|(_, c)| is_keyword(last) && is_keyword(*c) != is_keyword(before));
    other.map_or(word, |(at, c)| &word[at + c.len_utf8()..])
}

impl Editor {
    /// Whether `key`, which is next, ends an abbreviation. Its expansion then comes first.
    pub(super) fn expand_abbreviation(&mut self, key: Key) -> bool {
        let mode = self.mode().map_mode();
        let ends_word = match key.literal() {
            Some('\t') => mode == MapMode::Insert,
            Some('\r' | '\n' | '\x1b' | '\x1d') => true,
            _ => key.text().is_some_and(|c| !is_keyword(c)),
        };
        if mem::take(&mut self.reader.abbreviated)
            || !ends_word
            || self.options.abbreviations.is_empty()
        {
            return false;
        }
        let Some((word, erase)) = self.typed_word() else { return false };
        let length = grapheme::cells(&word).count();
        let Some(keys) = self.options.abbreviations.get(&(mode, word)) else { return false };
        let call = |id| Item::Step(Step::Call(Call::new(id)));
        let typed = self.keymap.expand(keys).into_iter().map(|key| match key {
            // In the prompt, Enter would send half of the expansion.
            Key::ENTER if mode == MapMode::Insert => call("insert.newline"),
            _ => Item::Key { key, remap: false },
        });
        self.typeahead.push_front(iter::repeat_n(call(erase), length).chain(typed));
        self.reader.abbreviated = true;
        true
    }

    /// What may be an abbreviation before the cursor, and the command that erases some of it.
    fn typed_word(&self) -> Option<(String, &'static str)> {
        if let Some(line) = &self.cmdline {
            let before = &line.text[..line.cursor];
            let before = before.strip_prefix("'<,'>").unwrap_or(before);
            // Otherwise an abbreviation could not be named in order to change or remove it.
            let names_it = line.prompt == ':' && super::ex::is_about_abbreviations(before);
            return (!names_it).then(|| (candidate(before).to_owned(), "cmdline.backspace"));
        }
        let (start, cursor, line) = (self.insert.start, self.buffer.cursor, self.buffer.line());
        let from = if start.line == cursor.line { start.col } else { 0 };
        let typed = line.get(from..cursor.col).filter(|_| self.insert.active)?;
        Some((candidate(typed).to_owned(), "insert.backspace"))
    }
}

//! Puts mentions in the prompt: of dragged files, of the clipboard's image, and of other sessions.
//!
//! An attachment is only ever text in the draft, so it is saved, edited and taken back as text is.

use std::path::{Path, PathBuf};

use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use super::{Effect, Focus, Host, Ui};
use crate::protocol::SessionInfo;
use crate::text::Pos;
use crate::vim::Mode;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("attach.image", "Attach the clipboard's image", |ui, _| {
        ui.effect(Effect::PasteImage)
    })
    .ex(&["image"])
    .slash(&["image"]),
    Command::new("attach.session", "Attach another session", |ui, _| ui.pick_reference())
        .ex(&["reference"])
        .slash(&["reference"]),
];

impl Ui {
    /// Takes a paste that is nothing but the names of `files`, as a terminal makes of a drag.
    /// Inside a word or a command, or anywhere but in the prompt, it is only text.
    pub fn paste_files(&mut self, text: String, files: &[PathBuf], host: &mut dyn Host) {
        let mentions: Option<String> = files.iter().map(|file| self.mention_of(file)).collect();
        let mention = self.gap_for_mention().zip(mentions).map(|(gap, it)| format!("{gap}{it}"));
        self.paste(mention.unwrap_or(text), host);
    }

    /// Mentions a file at the prompt's cursor.
    pub fn attach(&mut self, file: &Path) {
        if let Some(mention) = self.mention_of(file) {
            self.insert_mention(&mention);
        }
    }

    pub(super) fn other_sessions(&mut self, all: Vec<SessionInfo>) -> Vec<Item> {
        let others = all.into_iter().filter(|info| Some(&info.id) != self.thread.id());
        others.map(|info| self.session_item(info)).collect()
    }

    /// What must come before a pasted mention, if one can go where the paste does.
    pub(super) fn gap_for_mention(&self) -> Option<&'static str> {
        let prompt = self.editor.get(self.prompt.buffer).filter(|_| self.paste_reaches_prompt())?;
        let (at, text) = (prompt.cursor(), prompt.text());
        let line = text.line(at.line);
        match self.editor.mode() {
            _ if text.line(0).starts_with('!') => None,
            Mode::Insert => (!ends_in_word(&line[..at.col])).then_some(""),
            _ => Some(if line.is_empty() { "" } else { " " }),
        }
    }

    /// With a space after it. Not every name can be written as one.
    fn mention_of(&self, file: &Path) -> Option<String> {
        let in_home = self.home_folder().and_then(|home| file.strip_prefix(home).ok());
        let name = match (file.strip_prefix(&self.directory), in_home) {
            (Ok(near), _) => near.to_str()?.to_owned(),
            (_, Some(rest)) => format!("~/{}", rest.to_str()?),
            _ => file.to_str()?.to_owned(),
        };
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "/._-~".contains(c));
        let quote = if is_plain && !name.ends_with('.') { "" } else { "\"" };
        (!name.contains(['"', '`', '\n'])).then(|| format!("@{quote}{name}{quote} "))
    }

    fn pick_reference(&mut self) -> Outcome {
        let picker = Picker::new("Attach a session", |ui, item| {
            ui.insert_mention(&format!("@session:{} ", item.value));
            Ok(())
        });
        self.open_picker(picker.previewing().when_empty("This directory has no other session."));
        self.ask_for_items(self.sessions_request(), Self::other_sessions);
        Ok(())
    }

    fn insert_mention(&mut self, mention: &str) {
        self.set_focus(Focus::Prompt);
        if self.editor.mode() != Mode::Insert {
            self.resume_typing();
        }
        let (buffer, prompt) = (self.prompt.buffer, self.editor.buffer());
        let at = prompt.cursor();
        let in_word = ends_in_word(&prompt.text().line(at.line)[..at.col]);
        let text = format!("{}{mention}", if in_word { " " } else { "" });
        self.editor.replace(buffer, at..at, &text);
        self.editor.set_cursor(buffer, Pos { col: at.col + text.len(), ..at });
    }
}

fn ends_in_word(text: &str) -> bool {
    text.ends_with(|c: char| !c.is_whitespace())
}

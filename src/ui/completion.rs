//! Completes the `:` line: a command's name, then its argument, or a whole earlier line.

use std::collections::BTreeMap;

use ratatui::layout::Rect;

use super::Ui;
use super::canvas::Canvas;
use super::command::{Command, Outcome, cycle};
use super::menu::Menu;
use super::picker::{Item, Picker};
use crate::vim::{SETTINGS, ex_commands};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("cmdline.complete", "Complete, or go to the next match", |ui, _| ui.complete(1)),
    Command::new("cmdline.complete_back", "Go to the previous match", |ui, _| ui.complete(-1)),
    Command::new("history.pick", "Find an earlier command line, or with / a search", |ui, call| {
        ui.pick_earlier_line(call.args.chars().next().filter(|c| "/?".contains(*c)).unwrap_or(':'))
    })
    .ex(&["history", "his"])
    .taking("KIND"),
];

/// A word that could be typed, and what it means.
pub(super) type Candidate = (String, String);

/// The matches for what the user typed.
pub(super) struct Completion {
    /// The line before the word, and the word as typed.
    before: String,
    word: String,
    matches: Vec<Candidate>,
    selected: Option<usize>,
}

impl Completion {
    fn line(&self) -> String {
        self.before.clone() + self.selected.map_or(&self.word, |index| &self.matches[index].0)
    }
}

impl Ui {
    pub(super) fn draw_completion(&mut self, canvas: &mut Canvas, area: Rect) {
        let line = self.ex_line().map(str::to_owned);
        self.completion.take_if(|completion| Some(completion.line()) != line);
        let automatic = || line.filter(|line| self.editor.options.autocomplete && !line.is_empty());
        let fresh =
            self.completion.is_none().then(automatic).flatten().map(|line| self.matches(&line));
        if let Some(Completion { matches, selected, .. }) =
            self.completion.as_ref().or(fresh.as_ref())
        {
            let hint = self.hint("cmdline.complete", "complete");
            Menu { hint, entries: matches, selected: *selected }.draw(canvas, area);
            canvas.caret.take_if(|caret| area.contains(*caret));
        }
    }

    /// Stands in for Vim's command-line window. The line is offered for editing, not run.
    fn pick_earlier_line(&mut self, prompt: char) -> Outcome {
        let lines = self.editor.history(prompt).iter().rev();
        let items = lines.map(|line| Item::new(line, format!("{prompt}{line}"))).collect();
        let picker = Picker::new("History", move |ui, item| {
            ui.editor.start_cmdline(prompt, &item.value);
            Ok(())
        });
        self.open_picker(picker.with_items(items).when_empty("Nothing has been entered yet."));
        Ok(())
    }

    fn ex_line(&self) -> Option<&str> {
        let line = self
            .editor
            .cmdline()
            .filter(|line| line.prompt == ':' && line.cursor == line.text.len());
        line.map(|line| line.text.as_str())
    }

    /// Goes through the matches, and from the last back to what was typed. A lone match is simply
    /// taken, so that completing again goes on from there.
    fn complete(&mut self, by: isize) -> Outcome {
        let Some(line) = self.ex_line().map(str::to_owned) else { return Ok(()) };
        if self.completion.is_none() && self.list_folder_first(move |ui| ui.complete(by))? {
            return Ok(());
        }
        let running = self.completion.take().filter(|completion| completion.line() == line);
        let mut completion = running.unwrap_or_else(|| self.matches(&line));
        let count = completion.matches.len();
        let at = cycle(completion.selected.unwrap_or(count), by, count + 1);
        completion.selected = (at < count).then_some(at);
        self.editor.set_cmdline(&completion.line());
        self.completion = (count > 1).then_some(completion);
        Ok(())
    }

    fn matches(&mut self, line: &str) -> Completion {
        let start = line.find(|c: char| c.is_alphabetic()).unwrap_or(line.len());
        // The letter of a mark in a range, as in `'a,'b`, does not start the command.
        let is_mark = line[..start].ends_with(['\'', '/', '?']);
        let (name, start) = match line[start..].split_once(' ') {
            Some((name, _)) => (Some(name), line.rfind(' ').map_or(0, |at| at + 1)),
            None => (None, start),
        };
        let (before, word) = line.split_at(start);
        let mut matches = match name {
            _ if is_mark => Vec::new(),
            None => self.ex_names(),
            Some("se" | "set" | "setl" | "setlocal") => options(word),
            Some(name) => match (Command::named(name), self.script.scripts.clone()) {
                (Some(command), _) => (command.complete)(self),
                (None, scripts) => {
                    scripts.map(|it| it.complete(self, name, word)).unwrap_or_default()
                }
            },
        };
        // Those that start with the word, then those that hold it, as `session.new` holds `new`.
        matches.retain(|(candidate, _)| {
            candidate.starts_with(word) || word.len() > 2 && candidate.contains(word)
        });
        matches
            .sort_by_key(|(candidate, _)| (!candidate.starts_with(word), candidate.contains('.')));
        Completion { before: before.to_owned(), word: word.to_owned(), matches, selected: None }
    }

    fn ex_names(&mut self) -> Vec<Candidate> {
        let offers = self.offers();
        let ids =
            self.editor.keymap.commands.iter().map(|it| (it.id.to_string(), &*it.description));
        let names =
            Command::all().filter_map(|it| Some(((*it.names.first()?).to_owned(), it.description)));
        let mut all: BTreeMap<_, &str> = ex_commands().chain(names).collect();
        all.extend(ids);
        offers.iter().filter(|it| !it.is_listed).for_each(|it| _ = all.remove(&it.id));
        all.into_iter().map(|(name, meaning)| (name, meaning.to_owned())).collect()
    }
}

/// Words that need no explaining.
pub(super) fn words(words: impl IntoIterator<Item = impl ToString>) -> Vec<Candidate> {
    words.into_iter().map(|word| (word.to_string(), String::new())).collect()
}

fn options(typed: &str) -> Vec<Candidate> {
    let prefix = if typed.starts_with("no") { "no" } else { "" };
    SETTINGS.iter().map(|it| (format!("{prefix}{}", it.name), it.description.to_owned())).collect()
}

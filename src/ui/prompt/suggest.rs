//! Completion in the prompt: of mentions, of slash commands and their arguments, and of what a
//! script offers.
//!
//! Only typing opens the menu, so neither a paste nor a recalled prompt changes what Enter does.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use nucleo::Matcher;
use ratatui::layout::Rect;
use regex::Regex;

use crate::protocol::Resource;
use crate::text::{Pos, Token};
use crate::ui::canvas::{Canvas, Label, inset, take_bottom};
use crate::ui::command::{Command, Outcome, cycle};
use crate::ui::picker::{Item, MATCHING_FRAME, Matches};
use crate::ui::{Choice, Ui};
use crate::vim::Mode;

pub const COMMANDS: &[Command] = &[
    Command::new("completion.next", "Next match", |ui, _| ui.move_suggestion(1)),
    Command::new("completion.previous", "Previous match", |ui, _| ui.move_suggestion(-1)),
    Command::new("completion.accept", "Take the match", |ui, _| {
        ui.take_suggestion();
        Ok(())
    }),
    Command::new(
        "completion.confirm",
        "Take the match, and send if nothing is left to add",
        |ui, _| {
            if ui.take_suggestion() { ui.send() } else { Ok(()) }
        },
    ),
    Command::new("completion.close", "Close the matches", |ui, _| {
        ui.prompt.dismissed = ui.prompt.suggestions.take().map(|it| it.word.start);
        ui.update_suggestions(false);
        Ok(())
    }),
];

const ROWS: usize = 8;
/// A longer word is no path.
const WORD_BYTES: usize = 256;

pub(super) struct Suggestions {
    word: Word,
    /// `None` while the items are on their way.
    matches: Option<Matches>,
    selected: usize,
}

/// What is being completed. It ends at the cursor.
#[derive(Debug, Clone, PartialEq)]
struct Word {
    /// Of its sigil, if it has one.
    start: Pos,
    kind: Kind,
    name: String,
    /// Such as `:10-20`, after a file's name.
    lines: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    /// A file or a resource, after `@`.
    Mention,
    /// After the `:` of `@session:`.
    Session,
    /// After a leading `/`.
    Command,
    /// Of a script's slash command.
    Argument,
    /// After a script's own sigil, whose place its items take too.
    Scripted(char),
}

impl Word {
    fn new(start: Pos, kind: Kind, name: &str) -> Self {
        Self { start, kind, name: name.to_owned(), lines: String::new() }
    }

    /// What takes its place once `value` is chosen.
    fn completed(&self, value: &str) -> String {
        let sigil = match self.kind {
            Kind::Mention => '@',
            Kind::Session => ':',
            Kind::Command => '/',
            Kind::Argument | Kind::Scripted(_) => return format!("{value} "),
        };
        let quote = if value.contains(char::is_whitespace) { "\"" } else { "" };
        format!("{sigil}{quote}{value}{quote}{} ", self.lines.trim_end_matches(':'))
    }
}

impl Suggestions {
    fn len(&self) -> usize {
        self.matches.as_ref().map_or(0, Matches::len)
    }
}

impl Ui {
    /// Whether the menu shows, and so has keys of its own.
    pub(in crate::ui) fn is_suggesting(&self) -> bool {
        self.prompt.suggestions.as_ref().is_some_and(|it| it.len() > 0)
    }

    /// Follows the word at the cursor. `typed` says that a key has just added to it.
    pub(in crate::ui) fn update_suggestions(&mut self, typed: bool) {
        let word = self.word_at_cursor();
        self.prompt.dismissed.take_if(|start| word.as_ref().is_none_or(|it| it.start != *start));
        let open = self.prompt.suggestions.take();
        let wanted = typed && self.editor.options.autocomplete && self.prompt.dismissed.is_none();
        match (word, open) {
            // A script may have other arguments to offer for a longer word.
            (Some(word), Some(open))
                if wanted && word.kind == Kind::Argument && word != open.word =>
            {
                self.open_suggestions(word);
            }
            (Some(word), Some(mut open))
                if (word.start, word.kind) == (open.word.start, open.word.kind) =>
            {
                open.matches.iter_mut().for_each(|it| it.set_query(&word.name));
                let kept = if word.name == open.word.name { open.selected } else { 0 };
                let selected = kept.min(open.len().saturating_sub(1));
                self.prompt.suggestions = Some(Suggestions { word, selected, ..open });
            }
            (Some(word), _) if wanted => self.open_suggestions(word),
            _ => {}
        }
        self.update_scopes();
    }

    pub(in crate::ui) fn suggestion_deadline(&self) -> Option<Instant> {
        let matches = self.prompt.suggestions.as_ref()?.matches.as_ref()?;
        (!matches.is_settled()).then(|| Instant::now() + MATCHING_FRAME)
    }

    /// Draws the menu at the bottom of `area`, over what is there.
    pub(in crate::ui) fn draw_suggestions(&self, canvas: &mut Canvas, mut area: Rect) {
        let Some(Suggestions { matches: Some(matches), selected, .. }) = &self.prompt.suggestions
        else {
            return;
        };
        let rows = matches.len().min(ROWS).min(usize::from(area.height).saturating_sub(1));
        if rows == 0 {
            return;
        }
        let area = take_bottom(&mut area, rows + 1);
        canvas.clear(area);
        let count = Label::new(format!("{}/{}", selected + 1, matches.len()), Token::Muted);
        let hints = Label::join([self.hint("completion.accept", "complete"), count], "  ");
        canvas.rule(area, &Label::default(), &hints);
        let mut matcher = Matcher::default();
        let places = inset(area).rows().skip(1);
        for (row, rank) in places.zip((selected + 1).saturating_sub(rows)..) {
            let Some(item) = matches.get(rank) else { break };
            item.draw(canvas, row, &matches.hits(&item.label, &mut matcher));
            if rank == *selected {
                canvas.tint(row, Token::PickerSelection);
            }
        }
    }

    fn word_at_cursor(&self) -> Option<Word> {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            let session = r"@session(:)(\S*)";
            let mention = r"(@)([^\s@:]*|[\w-]+:[^\s0-9-]\S*)(:[0-9]*-?[0-9]*)?";
            Regex::new(&format!(r"(?:^|[\s(\[])(?:{session}|{mention})$|^(/)([\w:.-]*)$"))
                .expect("the pattern is valid")
        });
        if self.editor.current() != self.prompt.buffer || self.editor.mode() != Mode::Insert {
            return None;
        }
        let cursor = self.editor.buffer().cursor();
        let line = self.editor.buffer().text().line(cursor.line);
        let from = line.ceil_char_boundary(cursor.col.saturating_sub(WORD_BYTES));
        let before = line.get(from..cursor.col)?;
        let typed = before.rsplit(char::is_whitespace).next()?;
        let start = Pos { col: cursor.col - typed.len(), ..cursor };
        if let Some(sigil) = typed.chars().next().filter(|it| self.extensions.source(*it).is_some())
        {
            return Some(Word::new(start, Kind::Scripted(sigil), &typed[sigil.len_utf8()..]));
        }
        let follows_command = cursor.line == 0 && line.starts_with('/') && start.col > 0;
        if follows_command && !typed.contains('@') {
            return Some(Word::new(start, Kind::Argument, typed));
        }
        // Most keys are typed in words that have neither, and must not pay for the pattern.
        if !before.contains('@') && !before.starts_with('/') {
            return None;
        }
        let found = WORD.captures(before)?;
        let kinds = [(1, Kind::Session), (3, Kind::Mention), (6, Kind::Command)];
        let word = kinds.into_iter().find_map(|(sigil, kind)| {
            let start = Pos { col: from + found.get(sigil)?.start(), ..cursor };
            Some(Word::new(start, kind, &found[sigil + 1]))
        })?;
        let lines = found.get(5).map_or("", |it| it.as_str()).to_owned();
        Some(Word { lines, ..word })
            .filter(|it| it.kind != Kind::Command || it.start == Pos::default())
    }

    /// What is known is offered at once, and listed anew meanwhile.
    fn open_suggestions(&mut self, word: Word) {
        let (start, kind, name) = (word.start, word.kind, word.name.clone());
        self.prompt.suggestions = Some(Suggestions { word, matches: None, selected: 0 });
        match kind {
            Kind::Mention => {
                let known = self.files.listed.clone();
                self.offer_mentions();
                self.list_files(move |ui, paths| {
                    if known.as_ref() != Some(&paths) {
                        ui.offer_mentions();
                    }
                });
            }
            Kind::Session => self.ask(self.sessions_request(), move |ui, all| {
                let items = ui.other_sessions(all);
                ui.offer(start, items.into_iter());
            }),
            Kind::Command => {
                let offer = move |ui: &mut Ui| {
                    let items = ui.slash_items();
                    ui.offer(start, items.into_iter());
                };
                offer(self);
                self.list_backends(offer);
                self.list_library(offer);
            }
            Kind::Argument => {
                let items = self.slash_arguments(&name);
                self.offer(start, items.into_iter());
            }
            Kind::Scripted(sigil) => {
                if let Some(source) = self.extensions.source(sigil) {
                    source(self, start);
                }
            }
        }
    }

    /// Gives a menu that is open after an `@` the files and resources that are known by now.
    pub(in crate::ui) fn offer_mentions(&mut self) {
        let word = self.prompt.suggestions.as_ref().map(|open| &open.word);
        let start = word.filter(|it| it.kind == Kind::Mention).map(|it| it.start);
        let Some((start, paths)) = start.zip(self.files.listed.clone()) else { return };
        let resources = Arc::clone(&self.services.resources);
        let items = (0..paths.len() + resources.len()).map(move |at| match paths.get(at) {
            Some(path) => Item::new(path, path),
            None => {
                let Resource { mention, name } = &resources[at - paths.len()];
                Item::new(mention, mention).detail(name)
            }
        });
        self.offer(start, items);
    }

    /// Does nothing unless the word that starts there is still being typed.
    pub fn offer_choices(&mut self, start: Pos, choices: Vec<Choice>) {
        let item = |Choice { label, detail, more }| {
            Item::new(more.unwrap_or_else(|| label.clone()), label).detail(detail)
        };
        self.offer(start, choices.into_iter().map(item));
    }

    fn offer(&mut self, start: Pos, items: impl ExactSizeIterator<Item = Item> + Send + 'static) {
        if let Some(open) = self.prompt.suggestions.as_mut().filter(|it| it.word.start == start) {
            open.matches = Some(Matches::new(items));
            self.update_suggestions(false);
        }
    }

    fn move_suggestion(&mut self, by: isize) -> Outcome {
        if let Some(open) = self.prompt.suggestions.as_mut().filter(|it| it.len() > 0) {
            open.selected = cycle(open.selected, by, open.len());
        }
        Ok(())
    }

    /// Puts the selected match in place of the word, and says if the prompt then lacks nothing:
    /// the word was whole already, or is one of vireo's own commands.
    fn take_suggestion(&mut self) -> bool {
        let Some(Suggestions { word, matches: Some(mut matches), selected }) =
            self.prompt.suggestions.take()
        else {
            return false;
        };
        self.update_scopes();
        matches.finish();
        let is_whole = selected == 0
            && !matches!(word.kind, Kind::Scripted(_))
            && matches.iter().take(ROWS).any(|item| item.value == word.name);
        let Some(Item { value, .. }) = matches.get(selected).filter(|_| !is_whole) else {
            return true;
        };
        let text = word.completed(value);
        self.editor.replace(self.prompt.buffer, word.start..self.editor.buffer().cursor(), &text);
        word.kind == Kind::Command
            && (Command::slashed(value).is_some() || self.script_command(&text).is_some())
    }
}

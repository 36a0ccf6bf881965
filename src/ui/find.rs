//! The pickers that find files, lines of files, and messages of any session.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::Ui;
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use super::place::Place;
use crate::protocol::{Failure, FileList, FileRequest, FindRequest, Found, Level, LineMatch};
use crate::text::Pos;
use crate::transcript::Position;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("file.pick", "Find a file", |ui, _| ui.pick_file()).ex(&["files"]),
    Command::new("file.grep", "Search in files", Ui::grep)
        .ex(&["grep", "gr"])
        .taking("PATTERN [PATH...]"),
    Command::new("session.search", "Search in all sessions", Ui::search_sessions)
        .ex(&["search"])
        .taking("WORDS")
        .slash(&["search"]),
];

impl Ui {
    /// Lists the project's files anew, and then does `then`.
    pub(super) fn list_files(&mut self, then: impl FnOnce(&mut Ui, Arc<[String]>) + 'static) {
        let request = FileRequest::List { directory: self.directory.clone() };
        self.try_ask(request, |ui, list: Result<FileList, Failure>| {
            let FileList { paths, cut } = list.unwrap_or_else(|failure| {
                ui.notify(Level::Error, failure.message);
                FileList::default()
            });
            if cut {
                ui.notify(Level::Warning, format!("Only {} files are listed.", paths.len()));
            }
            let paths = Arc::clone(ui.files.listed.insert(paths.into()));
            then(ui, paths);
        });
    }

    pub(super) fn pick_file(&mut self) -> Outcome {
        let picker = Picker::new("Files", |ui, item| {
            ui.read_file(ui.directory.join(item.value), |ui, file| ui.enter_file(file, None, None))
        });
        self.open_picker(picker.when_empty("There are no files here.").previewing());
        let opened = self.overlay_id();
        self.list_files(move |ui, paths| {
            let count = paths.len();
            let item = move |at: usize| {
                Item::new(&paths[at], &paths[at]).at(Place::file(&paths[at], Pos::default()))
            };

            ui.fill_picker(opened, (0..count).map(item));
        });
        Ok(())
    }

    /// With a pattern it fills the quickfix list, as in Vim, and with none it searches as you type.
    fn grep(&mut self, call: &Call) -> Outcome {
        let request = |ui: &Ui, pattern: &str| FileRequest::Grep {
            directory: ui.directory.clone(),
            pattern: pattern.to_owned(),
            within: Vec::new(),
        };
        let items = |_: &Ui, found: Vec<LineMatch>| found.into_iter().map(match_item).collect();
        if call.args.is_empty() {
            let picker = Picker::of_places("Grep").when_empty("Type a regular expression.");
            self.open_picker(picker.asking(request, items));
            return Ok(());
        }
        let ((pattern, paths), stays) = (grep_arguments(&call.args)?, call.bang);
        let within = paths.iter().map(|path| self.file_named(path).map(|name| self.locate(&name)));
        let (directory, within) = (self.directory.clone(), within.collect::<Result<_, _>>()?);
        self.wait_for(
            FileRequest::Grep { directory, pattern: pattern.clone(), within },
            move |ui, found| {
                let found: Vec<_> = items(ui, found?);
                ensure!(!found.is_empty(), "no line matches {pattern}");
                ui.fill_quickfix(&pattern, found)?;
                if stays { Ok(()) } else { ui.step_quickfix(1) }
            },
        )
    }

    fn search_sessions(&mut self, call: &Call) -> Outcome {
        let request = |ui: &Ui, query: &str| FindRequest::Search {
            directory: ui.directory.clone(),
            query: query.to_owned(),
        };
        let items = |ui: &Ui, all: Vec<Found>| {
            let word = ui.field_text().split_whitespace().next().map(str::to_owned);
            all.into_iter().map(|found| found_item(found, &ui.directory, word.clone())).collect()
        };
        let picker = Picker::of_places("All sessions").when_empty("Type words to find.");
        self.open_picker(picker.asking(request, items));
        self.editor.set_text(self.overlays.field, &call.args);
        Ok(())
    }
}

pub(super) fn found_item(found: Found, here: &Path, word: Option<String>) -> Item {
    let Found { session, title, directory, message, name, excerpt } = found;
    let label = if name.is_empty() { excerpt } else { format!("{name}: {excerpt}") };
    let detail = match directory.file_name().filter(|_| directory != here) {
        Some(folder) => format!("{title}, in {}", folder.display()),
        None => title,
    };
    let value = format!("{session}/{}", message.0);
    let at = Some(Position::start_of(message));
    Item::new(value, label).detail(detail).at(Place::Session { session, at, word })
}

/// Reads `[-iswF] PATTERN [PATH...]`. Quotes keep a word together, and backslashes are the pattern's.
fn grep_arguments(mut text: &str) -> anyhow::Result<(String, Vec<&str>)> {
    let (mut flags, mut words) = (String::new(), Vec::new());
    while let Some(first) = text.chars().next() {
        let (word, rest) = match first {
            '"' | '\'' => {
                text[1..].split_once(first).with_context(|| format!("a {first} is not closed"))?
            }
            _ => text.split_once(' ').unwrap_or((text, "")),
        };
        if first == '-' && words.is_empty() {
            flags.push_str(&word[1..])
        } else {
            words.push(word)
        }
        text = rest.trim_start();
    }
    ensure!(flags.chars().all(|flag| "iswF".contains(flag)), "the flags are -i, -s, -w and -F");
    let (pattern, paths) = words.split_first().context("give a pattern")?;
    let mut pattern =
        if flags.contains('F') { regex::escape(pattern) } else { (*pattern).to_owned() };
    for (flag, before, after) in [('w', r"\b(?:", r")\b"), ('i', "(?i)", ""), ('s', "(?-i)", "")] {
        if flags.contains(flag) {
            pattern = format!("{before}{pattern}{after}");
        }
    }
    Ok((pattern, paths.to_vec()))
}

fn match_item(LineMatch { path, line, col, text }: LineMatch) -> Item {
    let name = format!("{path}:{}", line + 1);
    Item::new(&name, format!("{name}: {}", text.trim())).at(Place::file(path, Pos::new(line, col)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grep_takes_flags_a_pattern_and_paths() {
        let read = |text| grep_arguments(text).map_err(|error| error.to_string());
        assert_eq!(read(r"\bfoo src  'a b'"), Ok((r"\bfoo".into(), vec!["src", "a b"])));
        assert_eq!(read(r#"-i -Fw "a. b""#), Ok((r"(?i)\b(?:a\. b)\b".into(), vec![])));
        assert_eq!(read("'-x"), Err("a ' is not closed".into()));
        assert_eq!(read("-x y"), Err("the flags are -i, -s, -w and -F".into()));
    }
}

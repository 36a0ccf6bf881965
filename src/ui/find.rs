//! The pickers that find files, lines of files, and messages of any session.

use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;

use super::Ui;
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use super::place::Place;
use crate::protocol::{Failure, FileList, FileRequest, FindRequest, Found, Level, LineMatch};
use crate::text::Pos;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("file.pick", "Find a file", |ui, _| ui.pick_file()).ex(&["files"]),
    Command::new("file.grep", "Search in files", Ui::grep).ex(&["grep", "gr"]),
    Command::new("session.search", "Search in all sessions", Ui::search_sessions)
        .ex(&["search"])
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

    fn pick_file(&mut self) -> Outcome {
        let picker = Picker::new("Files", |ui, item| ui.open_file(&item.value, None, None));
        self.open_picker(picker.when_empty("There are no files here.").previewing());
        let opened = self.overlay_id();
        self.list_files(move |ui, paths| {
            let item = move |at: usize| {
                Item::new(&paths[at], &paths[at]).at(Place::file(&paths[at], Pos::default()))
            };
            let count = ui.files.listed.as_ref().map_or(0, |paths| paths.len());
            ui.fill_picker(opened, (0..count).map(item));
        });
        Ok(())
    }

    /// With a pattern it fills the quickfix list, as in Vim, and with none it searches as you type.
    fn grep(&mut self, call: &Call) -> Outcome {
        let request = |ui: &Ui, pattern: &str| FileRequest::Grep {
            directory: ui.directory.clone(),
            pattern: pattern.to_owned(),
        };
        let items = |_: &Ui, found: Vec<LineMatch>| found.into_iter().map(match_item).collect();
        if call.args.is_empty() {
            let picker = Picker::of_places("Grep").when_empty("Type a regular expression.");
            self.open_picker(picker.asking(request, items));
            return Ok(());
        }
        let (pattern, stays) = (call.args.clone(), call.bang);
        self.wait_for(request(self, &pattern), move |ui, found| {
            let found: Vec<_> = items(ui, found?);
            ensure!(!found.is_empty(), "no line matches {pattern}");
            ui.fill_quickfix(&pattern, found)?;
            if stays { Ok(()) } else { ui.step_quickfix(1) }
        })
    }

    fn search_sessions(&mut self, call: &Call) -> Outcome {
        let request = |ui: &Ui, query: &str| FindRequest::Search {
            directory: ui.directory.clone(),
            query: query.to_owned(),
        };
        let items = |ui: &Ui, all: Vec<Found>| {
            all.into_iter().map(|found| found_item(found, &ui.directory)).collect()
        };
        let picker = Picker::of_places("All sessions").when_empty("Type words to find.");
        self.open_picker(picker.asking(request, items));
        self.editor.set_text(self.overlays.field, &call.args);
        Ok(())
    }
}

pub(super) fn found_item(found: Found, here: &Path) -> Item {
    let Found { session, title, directory, message, name, excerpt } = found;
    let label = if name.is_empty() { excerpt } else { format!("{name}: {excerpt}") };
    let detail = match directory.file_name().filter(|_| directory != here) {
        Some(folder) => format!("{title}, in {}", folder.display()),
        None => title,
    };
    let value = format!("{session}/{}", message.0);
    Item::new(value, label).detail(detail).at(Place::message(session, message))
}

fn match_item(LineMatch { path, line, col, text }: LineMatch) -> Item {
    let name = format!("{path}:{}", line + 1);
    Item::new(&name, format!("{name}: {}", text.trim())).at(Place::file(path, Pos::new(line, col)))
}

//! `:edit`, `:write` and their kin.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};

use super::with_end;
use crate::protocol::{FailureCode, FileRequest, FileVersion, Level};
use crate::text::Pos;
use crate::ui::Ui;
use crate::ui::command::{Call, Command, Outcome};
use crate::ui::completion::{Candidate, words};
use crate::ui::picker::{Item, Picker};
use crate::ui::place::Place;
use crate::ui::window::Content;
use crate::vim::BufferId;

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command::new("file.edit", "Open a file, or read this one again", Ui::edit).ex(&["edit", "e"]).completing(paths),
    Command::new("file.write", "Write the file", |ui, call| match call.args.as_str() {
        "" => ui.write_file(ui.editor.current(), call.bang, |_| Ok(())),
        path => ui.write_copy(path, call.bang),
    }).ex(&["write", "w"]).completing(paths),
    Command::new("file.update", "Write the file if it has changed", |ui, call| {
        ui.write_changed(vec![ui.editor.current()], call.bang, |_| Ok(()))
    }).ex(&["update", "up"]),
    Command::new("file.write_all", "Write every file that has changed", |ui, call| {
        ui.write_changed(ui.file_buffers(), call.bang, |_| Ok(()))
    }).ex(&["wall", "wa"]),
    Command::new("file.write_and_close", "Write the file if it has changed, and close", |ui, call| {
        ui.write_changed(vec![ui.editor.current()], call.bang, |ui| ui.close(false))
    }).ex(&["wq", "x", "xit"]),
    Command::new("file.write_all_and_quit", "Write every file that has changed, and quit", |ui, call| {
        ui.write_changed(ui.file_buffers(), call.bang, |ui| ui.leave(false))
    }).ex(&["wqall", "wqa", "xall", "xa"]),
    Command::new("file.check", "Look whether open files have changed on disk", |ui, _| {
        ui.check_files();
        Ok(())
    }).ex(&["checktime"]),
    Command::new("buffer.delete", "Close the file", |ui, call| {
        let buffer = ui.files.get(ui.thread.windows.active().buffer).context("this is not a file")?.buffer;
        ui.ensure_saved(|it| it == buffer && !call.bang, "bd")?;
        ui.drop_file(buffer);
        ui.leave_empty_transcript();
        Ok(())
    }).ex(&["bdelete", "bd", "bwipeout", "bw"]),
    Command::new("buffer.next", "Next open file", |ui, call| ui.step_buffer(call, 1)).ex(&["bnext", "bn"]),
    Command::new("buffer.previous", "Previous open file", |ui, call| ui.step_buffer(call, -1)).ex(&["bprevious", "bp", "bN"]),
    Command::new("buffer.pick", "Go to an open file", Ui::pick_buffer).ex(&["buffer", "b", "buffers", "ls"])
        .completing(|ui| words(ui.files.open.iter().map(|file| &file.name))),
];

/// The project's files and folders that the path being typed may lead to, one folder deep.
pub fn paths(ui: &Ui) -> Vec<Candidate> {
    let typed =
        ui.editor.cmdline().and_then(|line| line.text.rsplit(' ').next()).unwrap_or_default();
    let folder = &typed[..typed.rfind('/').map_or(0, |at| at + 1)];
    let all = ui.files.listed.as_deref().unwrap_or_default();
    let inside = all[all.partition_point(|path| path.as_str() < folder)..].iter();
    let names = inside.map_while(|path| {
        let rest = path.strip_prefix(folder)?;
        Some(&path[..folder.len() + rest.find('/').map_or(rest.len(), |at| at + 1)])
    });
    words(names.collect::<BTreeSet<_>>())
}

impl Ui {
    /// Lists the project's files, once for each command line that takes a path, and then does
    /// `then`. Says whether it has to.
    pub(in crate::ui) fn list_paths_first(
        &mut self,
        line: &str,
        then: impl FnOnce(&mut Ui) -> Outcome + 'static,
    ) -> bool {
        let command =
            line.split_once(' ').and_then(|(name, _)| Command::named(name.trim_end_matches('!')));
        let takes_path = command
            .is_some_and(|it| it.id.starts_with("file.") || it.id.starts_with("window.split"));
        if !takes_path || std::mem::replace(&mut self.files.listed_for_line, true) {
            return false;
        }
        self.input.pause();
        self.list_files(|ui, _| {
            ui.input.resume();
            ui.attempt(then);
        });
        true
    }

    fn edit(&mut self, call: &Call) -> Outcome {
        if !call.args.is_empty() {
            return self.open_file(&call.args, None, None);
        }
        let file = self.files.get(self.editor.current()).context("name a file: `:e PATH`")?;
        let (buffer, path) = (file.buffer, file.path.clone());
        self.ensure_saved(|it| it == buffer && !call.bang, "e")?;
        self.read_file(path, move |ui, read| {
            if let Some(file) = ui.files.get_mut(buffer) {
                file.load(read, &mut ui.editor);
            }
            Ok(())
        })
    }

    /// Writes the current buffer to a file that it is not.
    fn write_copy(&mut self, name: &str, force: bool) -> Outcome {
        let (buffer, path, name) = (self.editor.current(), self.locate(name), name.to_owned());
        ensure!(
            self.content(buffer) != Content::Transcript,
            "`vireo session export` writes a conversation to a file"
        );
        if self.files.get(buffer).is_some_and(|file| file.path == path) {
            return self.write_file(buffer, force, |_| Ok(()));
        }
        let text = with_end(self.editor.buffer().text(), true);
        let over = (!force).then(FileVersion::default);
        self.wait_for(FileRequest::Write { path, text, over }, move |ui, written| {
            let conflict = written.as_ref().is_err_and(|it| it.code == FailureCode::Conflict);
            ensure!(!conflict, "{name} exists; add ! to write over it");
            let _: FileVersion = written?;
            ui.notify(Level::Info, format!("Wrote {name}"));
            ui.check_files();
            Ok(())
        })
    }

    /// Writes those of `buffers` that are files with changes, and then does `then`.
    fn write_changed(
        &mut self,
        mut buffers: Vec<BufferId>,
        force: bool,
        then: fn(&mut Ui) -> Outcome,
    ) -> Outcome {
        buffers.retain(|it| self.files.get(*it).is_some_and(|it| it.is_modified(&self.editor)));
        match buffers.pop() {
            Some(buffer) => {
                self.write_file(buffer, force, move |ui| ui.write_changed(buffers, force, then))
            }
            None => then(self),
        }
    }

    pub(in crate::ui) fn file_buffers(&self) -> Vec<BufferId> {
        self.files.open.iter().map(|file| file.buffer).collect()
    }

    /// The conversation comes after the last file.
    fn step_buffer(&mut self, call: &Call, by: isize) -> Outcome {
        let buffers = [self.file_buffers(), vec![self.thread.reader.buffer]].concat();
        let shown = self.thread.windows.active();
        let at = buffers.iter().position(|it| *it == shown.buffer).unwrap_or(buffers.len() - 1);
        let next = at.cast_signed() + by * (call.times() % buffers.len()).cast_signed();
        self.enter_window(shown.id);
        self.show_buffer(buffers[next.rem_euclid(buffers.len().cast_signed()).cast_unsigned()]);
        Ok(())
    }

    fn pick_buffer(&mut self, call: &Call) -> Outcome {
        let named = |whole: bool| {
            let fits =
                move |name: &str| if whole { name == call.args } else { name.contains(&call.args) };
            self.files.open.iter().filter(move |file| fits(&file.name))
        };
        if !call.args.is_empty() {
            let file = named(true).chain(named(false)).next();
            self.enter_buffer(
                file.with_context(|| format!("no open file matches `{}`", call.args))?.buffer,
            );
            return Ok(());
        }
        let items = named(false).rev().map(|file| {
            let at = self.editor.get(file.buffer).map_or(Pos::default(), |it| it.cursor());
            let state = if file.is_modified(&self.editor) { "changed" } else { "" };
            Item::new(&file.name, &file.name).detail(state).at(Place::file(&file.path, at))
        });
        let picker = Picker::of_places("Open files").when_empty("No file is open.");
        self.open_picker(picker.with_items(items.collect()));
        Ok(())
    }
}

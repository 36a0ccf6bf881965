//! `:edit`, `:write` and their kin. From the prompt too, they work on the active window's file.

use anyhow::{Context, ensure};

use super::{File, PATH, paths};
use crate::protocol::{FailureCode, FileRequest, FileVersion};
use crate::text::Pos;
use crate::ui::Ui;
use crate::ui::command::{Call, Command, Outcome, cycle};
use crate::ui::completion::{Candidate, words};
use crate::ui::picker::{Item, Picker};
use crate::ui::place::Place;
use crate::ui::window::{Axis, Content};
use crate::vim::{BufferId, Region};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command::new("file.edit", "Open a file, or read this one again", |ui, call| ui.edit(call, None))
        .ex(&["edit", "e"]).taking(PATH).completing(paths),
    Command::new("file.write", "Write the file, or a copy", Ui::write)
        .ex(&["write", "w"]).taking(PATH).completing(paths).ranged(),
    Command::new("file.read", "Put a file's lines below the cursor", Ui::read_in_file)
        .ex(&["read", "r"]).taking(PATH).completing(paths).ranged(),
    Command::new("file.update", "Write the file if it has changed", |ui, call| {
        ui.write_changed(vec![ui.thread.windows.active().buffer], call.bang, |_| Ok(()))
    }).ex(&["update", "up"]),
    Command::new("file.write_all", "Write every file that has changed", |ui, call| {
        ui.write_changed(ui.file_buffers(), call.bang, |_| Ok(()))
    }).ex(&["wall", "wa"]),
    Command::new("file.write_and_close", "Write the file if it has changed, and close", |ui, call| {
        ui.write_changed(vec![ui.thread.windows.active().buffer], call.bang, |ui| ui.close(false))
    }).ex(&["xit", "x", "wq"]),
    Command::new("file.write_all_and_quit", "Write every file that has changed, and quit", |ui, call| {
        ui.write_changed(ui.file_buffers(), call.bang, |ui| ui.leave(false))
    }).ex(&["wqall", "wqa", "xall", "xa"]),
    Command::new("file.check", "Look whether open files have changed on disk", |ui, _| {
        ui.check_files();
        Ok(())
    }).ex(&["checktime", "checkt"]),
    Command::new("buffer.delete", "Close the file", |ui, call| {
        if call.args.is_empty() && ui.active_content() == Content::Terminal {
            ensure!(ui.dismiss_terminal(call.bang), "its program is running; :bd! ends it");
            return Ok(());
        }
        let buffer = ui.open_file_named(&call.args)?.buffer;
        ui.ensure_saved(|it| it == buffer && !call.bang, "bd")?;
        ui.drop_file(buffer);
        ui.leave_empty_transcript();
        Ok(())
    }).ex(&["bdelete", "bd", "bwipeout", "bw"]).taking("NAME").completing(open_names),
    Command::new("buffer.next", "Next open file", |ui, call| ui.step_buffer(call, 1)).ex(&["bnext", "bn"]),
    Command::new("buffer.previous", "Previous open file", |ui, call| ui.step_buffer(call, -1)).ex(&["bprevious", "bp", "bN"]),
    Command::new("buffer.pick", "Go to an open file", Ui::pick_buffer)
        .ex(&["buffer", "b", "buffers", "ls"]).taking("NAME").completing(open_names),
    Command::new("buffer.do", "Run a command in each open file", |ui, call| {
        let lines = (1..=ui.files.open.len()).flat_map(|number| [format!("buffer.pick {number}"), call.args.clone()]);
        ui.editor.run_all(lines.collect());
        Ok(())
    }).ex(&["bufdo"]).taking("COMMAND"),
];

fn open_names(ui: &Ui) -> Vec<Candidate> {
    words(ui.files.open.iter().map(|file| &file.name))
}

impl Ui {
    /// With `!`, a file that is open loses its changes.
    pub(in crate::ui) fn edit(&mut self, call: &Call, split: Option<Axis>) -> Outcome {
        let (path, at) = match call.args.as_str() {
            "" if self.active_content() == Content::Context => return self.open_context(call.bang),
            "." | "./" if split.is_none() => return self.pick_file(),
            "" => {
                let File { buffer, path, .. } = self.open_file_named("")?;
                self.ensure_saved(|it| it == *buffer && !call.bang, "e")?;
                (path.clone(), None)
            }
            written => self.place_named(written).map(|(name, at)| (self.locate(&name), at))?,
        };
        let force = call.bang;
        self.read_file(path, move |ui, read| {
            let shown = ui.thread.windows.active().buffer;
            if let Some(file) = ui.files.get_mut(shown).filter(|it| force && it.path == read.path) {
                file.load(read.clone(), &mut ui.editor);
            }
            ui.enter_file(read, split, at)
        })
    }

    pub(in crate::ui) fn file_buffers(&self) -> Vec<BufferId> {
        self.files.open.iter().map(|file| file.buffer).collect()
    }

    /// By its number, its name or a part of that; with no name, the active window's.
    fn open_file_named(&self, name: &str) -> anyhow::Result<&File> {
        let open = &self.files.open;
        if name.is_empty() {
            let file = self.files.get(self.thread.windows.active().buffer);
            return file.context("this is not a file; name one");
        }
        let name = self.file_named(name)?;
        let numbered = || open.get(name.parse::<usize>().ok()?.checked_sub(1)?);
        if let Some(file) = numbered().or(open.iter().find(|file| file.name == name)) {
            return Ok(file);
        }
        let mut partly = open.iter().filter(|file| file.name.contains(&name));
        let first = partly.next().with_context(|| format!("no open file matches `{name}`"))?;
        ensure!(partly.next().is_none(), "more than one open file matches `{name}`");
        Ok(first)
    }

    fn write(&mut self, call: &Call) -> Outcome {
        let (source, force) = (self.editor.current(), call.bang);
        let target = match call.args.as_str() {
            "" if self.active_content() == Content::Context => {
                ensure!(call.region.is_none(), "the context is written as a whole");
                return self.write_context(force, |_| Ok(()));
            }
            "" => self.open_file_named("")?.path.clone(),
            written => self.locate(&self.file_named(written)?),
        };
        let own = self.open_file_named("").ok().filter(|file| file.path == target);
        if let Some(buffer) = own.map(|file| file.buffer) {
            ensure!(call.region.is_none(), "name another file for a part of this one");
            return self.write_file(buffer, force, |_| Ok(()));
        }
        ensure!(
            self.content(source) != Content::Transcript || call.region.is_some(),
            "give a range, as in `:%w PATH`, or use `vireo session export`"
        );
        let (file, all) = (self.files.get(source), self.editor.buffer().text());
        let text = match (&call.region, file) {
            (Some(region), _) => region.contents(all).text,
            (None, Some(file)) => file.contents(all),
            (None, None) => format!("{all}\n"),
        };
        let (name, like) = (self.name_of(&target), file.map(|file| file.path.clone()));
        let over = (!force).then(FileVersion::default);
        self.wait_for(FileRequest::Write { path: target, text, over, like }, move |ui, written| {
            let conflict = written.as_ref().is_err_and(|it| it.code == FailureCode::Conflict);
            ensure!(!conflict, "{name} exists; add ! to write over it");
            let _: FileVersion = written?;
            ui.report_done(format!("Wrote {name}"));
            ui.check_files();
            Ok(())
        })
    }

    fn read_in_file(&mut self, call: &Call) -> Outcome {
        let name = self.file_named(if call.args.is_empty() { "%" } else { &call.args })?;
        let own = self.editor.buffer().cursor().line + 1;
        let at = call.region.as_ref().map_or(own, |region| Region::lines(region).end);
        self.read_file(self.locate(&name), move |ui, read| {
            ensure!(read.version.exists(), "there is no file {name}");
            let lines: Vec<_> = read.text.lines().map(str::to_owned).collect();
            ui.editor.edit_lines(at..at, &lines).map_err(anyhow::Error::msg)?;
            ui.editor.move_cursor(Pos::new(at, 0));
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
        if matches!(buffers[..], [only] if self.content(only) == Content::Context) {
            return self.write_context(force, then);
        }
        buffers.retain(|it| self.files.get(*it).is_some_and(|it| it.is_modified(&self.editor)));
        match buffers.pop() {
            Some(buffer) => {
                self.write_file(buffer, force, move |ui| ui.write_changed(buffers, force, then))
            }
            None => then(self),
        }
    }

    /// The conversation comes after the last file.
    fn step_buffer(&mut self, call: &Call, by: isize) -> Outcome {
        let buffers = [self.file_buffers(), vec![self.thread.reader.buffer]].concat();
        let shown = self.thread.windows.active();
        let at = buffers.iter().position(|it| *it == shown.buffer).unwrap_or(buffers.len() - 1);
        self.enter_window(shown.id);
        self.show_buffer(buffers[cycle(at, by * call.times().cast_signed(), buffers.len())]);
        Ok(())
    }

    fn pick_buffer(&mut self, call: &Call) -> Outcome {
        if call.args == "#" {
            return self.run_command("window.alternate", &Call::default());
        } else if !call.args.is_empty() {
            self.enter_buffer(self.open_file_named(&call.args)?.buffer);
            return Ok(());
        }
        let items = self.files.open.iter().enumerate().rev().map(|(index, file)| {
            let at = self.editor.get(file.buffer).map_or(Pos::default(), |it| it.cursor());
            let state = if file.is_modified(&self.editor) { "[+] " } else { "" };
            let item = Item::new(&file.name, &file.name).detail(format!("{state}{}", index + 1));
            item.at(Place::file(&file.path, at))
        });
        let picker = Picker::of_places("Open files").when_empty("No file is open.");
        self.open_picker(picker.with_items(items.collect()));
        Ok(())
    }
}

//! File buffers. The engine does the reading and writing.
//!
//! Neither side is overwritten silently: a buffer with changes of its own is never reloaded, and a
//! file that has changed on disk is written over only with `!`.

mod argument;
mod commands;
mod recovery;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{bail, ensure};
pub(super) use argument::{PATH, paths};
pub(super) use commands::COMMANDS;

use super::Ui;
use super::canvas::Label;
use super::command::Outcome;
use super::text_view::{Colors, Decor};
use super::window::{Axis, Content};
use crate::protocol::{FailureCode, FileRequest, FileText, FileVersion, LanguageReport, Level};
use crate::syntax::Highlights;
use crate::text::{Indent, Pos, Text, Token, figures, line_changes};
use crate::transcript::Edge;
use crate::vim::{BufferId, BufferKind, Editor};

#[derive(Default)]
pub(super) struct Files {
    /// In the order in which they were opened.
    open: Vec<File>,
    /// The project's, in order, as they were last listed.
    pub listed: Option<std::sync::Arc<[String]>>,
    /// A folder as it is written on the open command line, and the names in it.
    pub folder: Option<(String, Vec<String>)>,
    pub keep_by: Option<Instant>,
}

#[derive(Default)]
pub(super) struct File {
    pub buffer: BufferId,
    pub path: PathBuf,
    pub name: String,
    highlights: Option<Highlights>,
    /// What the buffer held when it last agreed with the disk, and the disk's version then.
    saved: Text,
    version: FileVersion,
    /// The buffer has no line for what follows the last line break.
    ends_line: bool,
    is_one_break: bool,
    /// The version on disk, if that has moved on while the buffer had changes of its own.
    outdated_by: Option<FileVersion>,
    /// Whether it differed from `saved` at a tick of the buffer's.
    modified: Cell<Option<(u64, bool)>>,
    /// The tick at which it was last kept for recovery.
    kept: Option<u64>,
    draft_owner: String,
}

impl Files {
    pub fn get(&self, buffer: BufferId) -> Option<&File> {
        self.open.iter().find(|file| file.buffer == buffer)
    }

    pub fn decor<'u>(
        &'u mut self,
        buffer: BufferId,
        editor: &Editor,
        report: &'u LanguageReport,
    ) -> Option<Decor<'u>> {
        let (file, options) = (self.get_mut(buffer)?, &editor.options);
        // They would be on the wrong lines.
        let diagnostics = match report.of_file(&file.path) {
            own if own.is_empty() || file.is_modified(editor) => &[],
            own => own,
        };
        let (relative, colors) = (options.relativenumber, Colors::Syntax(file.highlights.as_mut()));
        Some(Decor {
            numbered: options.number || relative,
            relative,
            current: None,
            colors,
            diagnostics,
        })
    }

    fn get_mut(&mut self, buffer: BufferId) -> Option<&mut File> {
        self.open.iter_mut().find(|file| file.buffer == buffer)
    }
}

impl File {
    pub fn is_modified(&self, editor: &Editor) -> bool {
        let Some(buffer) = editor.get(self.buffer) else { return false };
        let known = self.modified.get().filter(|(tick, _)| *tick == buffer.tick());
        let now = known.unwrap_or_else(|| (buffer.tick(), *buffer.text() != self.saved));
        self.modified.set(Some(now));
        now.1
    }

    /// What follows its name.
    pub fn state(&self, editor: &Editor) -> Label {
        let modified = if self.is_modified(editor) { " [+]" } else { "" };
        let disk = match &self.outdated_by {
            Some(_) => Label::new(" [changed on disk]", Token::Warning),
            None if !self.version.exists() => Label::new(" [new]", Token::Muted),
            None => Label::default(),
        };
        Label::new(modified, Token::Accent).append(disk)
    }

    fn agree(&mut self, saved: Text, version: FileVersion) {
        (self.saved, self.version, self.outdated_by) = (saved, version, None);
        self.modified.set(None);
    }

    /// Makes the buffer what the disk has, as one step that can be undone.
    fn load(&mut self, FileText { text, version, .. }: FileText, editor: &mut Editor) {
        self.ends_line = text.is_empty() || text.ends_with('\n');
        let old = editor.get(self.buffer).map(|it| it.text().to_string()).unwrap_or_default();
        editor
            .splice_all(self.buffer, line_changes(&old, text.strip_suffix('\n').unwrap_or(&text)));
        self.is_one_break = text == "\n";
        let saved = editor.get(self.buffer).map(|it| it.text().clone()).unwrap_or_default();
        self.agree(saved, version);
    }

    /// What its buffer's text is as a file. An empty buffer is an empty file.
    fn contents(&self, text: &Text) -> String {
        let ends = self.ends_line && (text.size() > 0 || self.is_one_break);
        format!("{text}{}", if ends { "\n" } else { "" })
    }
}

impl Ui {
    /// Does `then` with the file as it is on disk, and holds the keys back until then.
    pub(super) fn read_file(
        &mut self,
        path: PathBuf,
        then: impl FnOnce(&mut Ui, FileText) -> Outcome + 'static,
    ) -> Outcome {
        self.wait_for(FileRequest::Read { path, limit: None }, |ui, file| then(ui, file?))
    }

    /// Shows a file and gives it the keyboard, in a new window if there is an axis to split along.
    pub(super) fn enter_file(
        &mut self,
        file: FileText,
        split: Option<Axis>,
        at: Option<Pos>,
    ) -> Outcome {
        if let Some(axis) = split {
            self.split_window(axis, None)?;
        }
        let buffer = self.buffer_for(file);
        if split.is_some() || self.active_content() == Content::File {
            self.show_buffer(buffer);
        }
        self.enter_buffer(buffer);
        if let Some(at) = at {
            self.editor.jump_to(at);
            self.align(Edge::Middle)?;
        }
        Ok(())
    }

    /// Where a path that the user or a model wrote leads.
    pub(super) fn locate(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), self.home_folder()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.directory.join(path),
        }
    }

    /// From the session's directory, if it is inside that.
    pub(super) fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.directory).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// Looks whether the open files have changed on disk.
    pub(super) fn check_files(&mut self) {
        self.doubt_review();
        let open: Vec<_> = self
            .files
            .open
            .iter()
            .map(|it| (it.buffer, it.path.clone(), it.version.clone()))
            .collect();
        for (buffer, path, known) in open {
            self.try_ask(FileRequest::Read { path, limit: None }, move |ui, read| {
                // A write that came between makes this reply old news.
                let Some(file) = ui.files.get_mut(buffer).filter(|it| it.version == known) else {
                    return;
                };
                match read {
                    Ok(read) => ui.notice_disk(buffer, read),
                    Err(_) if file.outdated_by.replace(FileVersion::default()).is_some() => {}
                    Err(failure) => ui.notify(Level::Warning, failure.message),
                }
            });
        }
    }

    /// Refuses to go on while a file has changes that were not written.
    pub(super) fn ensure_saved(&self, among: impl Fn(BufferId) -> bool, command: &str) -> Outcome {
        let mut files = self.files.open.iter().filter(|file| among(file.buffer));
        match files.find(|file| file.is_modified(&self.editor)) {
            Some(File { name, .. }) => {
                bail!("{name} has unsaved changes; :w writes them, :{command}! drops them")
            }
            None => Ok(()),
        }
    }

    pub(super) fn files_under(&self, folder: &Path) -> Vec<BufferId> {
        self.files
            .open
            .iter()
            .filter(|it| it.path.starts_with(folder))
            .map(|it| it.buffer)
            .collect()
    }

    /// Forgets a file, and its changes.
    pub(super) fn drop_file(&mut self, buffer: BufferId) {
        self.withdraw_buffer(buffer);
        self.forget_kept(|it| it == buffer);
        self.files.open.retain(|file| file.buffer != buffer);
        self.editor.remove_buffer(buffer);
    }

    fn buffer_for(&mut self, read: FileText) -> BufferId {
        if let Some(open) = self.files.open.iter().find(|it| it.path == read.path) {
            let buffer = open.buffer;
            self.notice_disk(buffer, read);
            return buffer;
        }
        let buffer = self.editor.add_buffer(BufferKind::Editable);
        if let Some(indent) = Indent::of(&read.text) {
            self.editor.adopt_indent(buffer, indent);
        }
        let mut file = File {
            buffer,
            path: read.path.clone(),
            name: self.name_of(&read.path),
            highlights: Highlights::for_path(&read.path),
            ..File::default()
        };
        file.load(read, &mut self.editor);
        self.editor.set_cursor(buffer, Pos::default());
        self.editor.clear_history(buffer);
        self.recover(&mut file);
        self.check_language(&file.path);
        self.files.open.push(file);
        self.pin_quickfix(buffer);
        buffer
    }

    fn notice_disk(&mut self, buffer: BufferId, read: FileText) {
        let Some(file) = self.files.get_mut(buffer) else { return };
        if read.version == file.version {
            file.outdated_by = None;
        } else if read.version.exists() && !file.is_modified(&self.editor) {
            let path = file.path.clone();
            file.load(read, &mut self.editor);
            self.check_language(&path);
        } else if file.outdated_by.replace(read.version.clone()).as_ref() != Some(&read.version) {
            let name = &file.name;
            let warning = match read.version.exists() {
                true => format!("{name} has changed on disk and here; {CHOICE}"),
                false => format!("{name} is gone from the disk; :w brings it back"),
            };
            self.notify(Level::Warning, warning);
        }
    }

    /// Writes a file's buffer, and then does `then`.
    fn write_file(
        &mut self,
        buffer: BufferId,
        force: bool,
        then: impl FnOnce(&mut Ui) -> Outcome + 'static,
    ) -> Outcome {
        let Some(file) = self.files.get(buffer) else { return Ok(()) };
        let saved = self.editor.get(buffer).map(|it| it.text().clone()).unwrap_or_default();
        let (name, over) = (file.name.clone(), (!force).then(|| file.version.clone()));
        let path = file.path.clone();
        let request = FileRequest::Write {
            path: file.path.clone(),
            text: file.contents(&saved),
            like: None,
            over,
        };
        self.wait_for(request, move |ui, written| {
            let conflict = written.as_ref().is_err_and(|it| it.code == FailureCode::Conflict);
            ensure!(!conflict, "{name} has changed on disk; {CHOICE}");
            let (version, lines) = (written?, saved.line_count());
            if let Some(file) = ui.files.get_mut(buffer) {
                file.agree(saved, version);
            }
            ui.forget_kept(|it| it == buffer);
            ui.check_language(&path);
            ui.doubt_review();
            ui.report_done(format!("Wrote {name}: {}", figures::counted(lines, "line")));
            then(ui)
        })
    }
}

const CHOICE: &str = ":w! keeps yours, :e! takes the disk's";

//! Keeps the unsaved changes of files among the drafts, so that they outlive a crash.
//!
//! A file's draft is the version that it was changed from, a line break, and the text.

use std::time::{Duration, Instant};

use super::File;
use crate::protocol::{FileVersion, Level};
use crate::ui::Ui;
use crate::vim::BufferId;

const PAUSE: Duration = Duration::from_secs(1);

impl Ui {
    /// Saves all that the user has typed and not yet sent or written.
    pub fn save_work(&mut self) {
        self.save_draft();
        self.keep_files();
    }

    pub(in crate::ui) fn keep_files_when_due(&mut self) {
        if self.files.open.iter().all(|file| file.kept == self.tick_to_keep(file)) {
            self.files.keep_by = None;
        } else if *self.files.keep_by.get_or_insert_with(|| Instant::now() + PAUSE)
            <= Instant::now()
        {
            self.keep_files();
        }
    }

    /// Drops what is kept of some files, and takes their changes so far as dealt with.
    pub(in crate::ui) fn forget_kept(&mut self, among: impl Fn(BufferId) -> bool) {
        for at in 0..self.files.open.len() {
            let file = &self.files.open[at];
            if among(file.buffer) {
                self.memory.set_draft(&file.draft_owner, "");
                self.files.open[at].kept = self.tick_to_keep(file);
            }
        }
    }

    /// Brings back what was kept of a file that has just been opened.
    pub(super) fn recover(&mut self, file: &mut File) {
        file.draft_owner = self.memory.own_draft(&file.path);
        let draft = self.memory.draft(&file.draft_owner);
        let Some((version, text)) = draft.split_once('\n') else { return };
        self.editor.splice_lines(file.buffer, 0..usize::MAX, &[text]);
        // Whatever it holds now, the draft has to be looked at again.
        file.kept = Some(0);
        if file.is_modified(&self.editor) {
            let current = std::mem::replace(&mut file.version, FileVersion(version.to_owned()));
            file.outdated_by = Some(current).filter(|current| *current != file.version);
            let text = format!("Unsaved changes to {} are back; :e! drops them.", file.name);
            self.notify(Level::Warning, text);
        }
    }

    fn keep_files(&mut self) {
        self.files.keep_by = None;
        for at in 0..self.files.open.len() {
            let file = &self.files.open[at];
            let tick = self.tick_to_keep(file);
            if tick != file.kept {
                let draft =
                    tick.map(|_| format!("{}\n{}", file.version.0, self.text_of(file.buffer)));
                self.memory.set_draft(&file.draft_owner, &draft.unwrap_or_default());
                self.files.open[at].kept = tick;
            }
        }
    }

    fn tick_to_keep(&self, file: &File) -> Option<u64> {
        self.editor.get(file.buffer).filter(|_| file.is_modified(&self.editor)).map(|it| it.tick())
    }
}

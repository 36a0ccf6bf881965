//! What the reviewer has marked and written. It is kept for each directory, and outlives the process.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::Review;
use super::reverting::Reverts;
use super::sheet::{Sheet, Spot};
use crate::protocol::{Delivery, Diff, Direction, HunkId};
use crate::text::fenced;
use crate::transcript::first_numbers;
use crate::ui::command::{Call, Outcome};
use crate::ui::{Memory, Ui};

/// The oldest marks are forgotten past this.
const MOST_MARKS: usize = 5000;
/// The most lines that a comment quotes, and the most bytes of each.
const QUOTED_LINES: usize = 20;
const QUOTED_BYTES: usize = 300;

/// It is stored as JSON: add optional fields freely, and rename nothing.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Notes {
    /// Oldest first. A hunk that changes gets another id, and so loses its mark.
    pub reviewed: Vec<HunkId>,
    pub comments: Vec<Comment>,
    pub reverts: Reverts,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Comment {
    pub path: String,
    /// `None` for one on the whole file.
    pub anchor: Option<Anchor>,
    pub text: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Anchor {
    pub hunk: HunkId,
    /// The line of the hunk's body that it is shown below.
    pub after: usize,
    /// All its lines are removed, so their numbers are the old file's.
    removed: bool,
    /// The numbers of its first and last line, and of the hunk's first when those were right.
    first: usize,
    last: usize,
    start: usize,
    quoted: String,
}

fn key(directory: &Path) -> String {
    format!("review:{}", directory.display())
}

impl Notes {
    pub fn load(memory: &dyn Memory, directory: &Path) -> Self {
        memory
            .get(&key(directory))
            .and_then(|it| serde_json::from_str(&it).ok())
            .unwrap_or_default()
    }

    pub fn has_loose_ends(&self) -> bool {
        !self.comments.is_empty() || self.reverts.latest(Direction::Undo).is_some()
    }

    fn is_reviewed(&self, hunk: &HunkId) -> bool {
        self.reviewed.contains(hunk)
    }

    /// Renumbers the comments whose hunks have moved.
    pub fn follow(&mut self, diff: &Diff) {
        for anchor in self.comments.iter_mut().filter_map(|it| it.anchor.as_mut()) {
            let mut hunks = diff.files.iter().flat_map(|file| &file.hunks);
            let Some(hunk) = hunks.find(|it| it.id == anchor.hunk) else { continue };
            let start = first_numbers(&hunk.text)[usize::from(!anchor.removed)];
            let moved = |number: usize| number.saturating_add(start).saturating_sub(anchor.start);
            (anchor.first, anchor.last, anchor.start) =
                (moved(anchor.first), moved(anchor.last), start);
        }
    }

    /// In the order of their files and lines.
    fn message(&self) -> String {
        let mut comments: Vec<_> = self.comments.iter().collect();
        comments.sort_by_key(|it| (&it.path, it.anchor.as_ref().map(|it| it.first)));
        let said = comments.into_iter().map(|comment| {
            let quoted = comment.anchor.as_ref().map(|it| fenced(&it.quoted, "diff") + "\n");
            format!("\n\n{}\n{}{}", comment.place(), quoted.unwrap_or_default(), comment.text)
        });
        "Address these review comments.".to_owned() + &said.collect::<String>()
    }
}

impl Comment {
    /// An empty one on some lines of the buffer, or the one that is there.
    fn on(sheet: &Sheet, notes: &Notes, lines: Range<usize>) -> anyhow::Result<Self> {
        if let (Spot::Comment(index, _), 1) = (sheet.spot(lines.start), lines.len()) {
            return notes.comments.get(index).cloned().context("that comment is gone");
        }
        let mut files = lines.clone().filter_map(|line| sheet.spot(line).file());
        let file = files.next().context("there is nothing to comment on here")?;
        ensure!(files.all(|it| it == file), "a comment is on one file");
        let path = sheet.diff.files[file].path.clone();
        Ok(Self { path, anchor: Anchor::on(sheet, lines), text: String::new() })
    }

    pub fn place(&self) -> String {
        let Some(Anchor { first, last, removed, .. }) = &self.anchor else {
            return self.path.clone();
        };
        let lines = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let side = if *removed { " (removed; as numbered before)" } else { "" };
        format!("{}:{lines}{side}", self.path)
    }
}

impl Anchor {
    /// A hunk's header by itself stands for all its lines.
    fn on(sheet: &Sheet, lines: Range<usize>) -> Option<Self> {
        let mut code = Vec::new();
        for line in sheet.lines.get(lines.clone())? {
            match line.spot {
                Spot::Code(at, own) => {
                    code.extend(line.beside.into_iter().chain([own]).map(|it| (at, it)))
                }
                Spot::Hunk(at) if lines.len() == 1 => {
                    code.extend((0..sheet.body(at).lines.len()).map(|it| (at, it)))
                }
                _ => {}
            }
        }
        code.retain(|&(at, line)| sheet.body(at).sign(line) != '\\');
        code.sort_unstable();
        code.dedup();
        let &(hunk, after) = code.last()?;
        let removed = code.iter().all(|&(at, line)| sheet.body(at).sign(line) == '-');
        let side = usize::from(!removed);
        let numbered =
            code.iter().filter(|&&(at, line)| removed || sheet.body(at).sign(line) != '-');
        let numbers: Vec<_> =
            numbered.map(|&(at, line)| sheet.body(at).numbers[line][side]).collect();
        let quoted = code.iter().take(QUOTED_LINES).map(|&(at, line)| {
            let text = sheet.body(at).lines.text(line);
            &text[..text.floor_char_boundary(QUOTED_BYTES)]
        });
        let quoted: Vec<_> = quoted.chain((code.len() > QUOTED_LINES).then_some("…")).collect();
        Some(Self {
            hunk: sheet.hunk(hunk).id.clone(),
            after,
            removed,
            first: *numbers.first()?,
            last: *numbers.last()?,
            start: first_numbers(&sheet.hunk(hunk).text)[side],
            quoted: quoted.join("\n"),
        })
    }
}

impl Ui {
    /// Marks the hunks, unless all of them are marked. The cursor goes on to one that is not.
    pub(super) fn mark_reviewed(&mut self, call: &Call) -> Outcome {
        let lines = self.lines_given(call);
        let review = self.reviewing()?;
        let (spot, hunks) = (review.sheet.spot(lines.start), review.sheet.hunks_in(lines));
        let &first = hunks.first().context("there is no hunk here")?;
        let ids: Vec<_> = hunks.iter().map(|at| review.sheet.hunk(*at).id.clone()).collect();
        let marks = !ids.iter().all(|id| review.notes.is_reviewed(id));
        let is_open =
            |at: &_| !hunks.contains(at) && !review.notes.is_reviewed(&review.sheet.hunk(*at).id);
        let mut later =
            review.sheet.lines.iter().filter_map(|it| it.spot.hunk()).filter(|at| *at > first);
        let next = later.find(is_open).filter(|_| marks).unwrap_or(first);
        self.change_notes(|Notes { reviewed, .. }| {
            reviewed.retain(|id| !ids.contains(id));
            reviewed.extend(ids.into_iter().filter(|_| marks));
            reviewed.drain(..reviewed.len().saturating_sub(MOST_MARKS));
        });
        self.go_to_spot(if matches!(spot, Spot::Listed(_)) { spot } else { Spot::Hunk(next) });
        self.reveal_hunk(self.editor.buffer().cursor().line);
        Ok(())
    }

    pub(super) fn comment(&mut self, call: &Call) -> Outcome {
        let lines = self.lines_given(call);
        let review = self.reviewing()?;
        let comment = Comment::on(&review.sheet, &review.notes, lines)?;
        if !call.args.is_empty() {
            self.write_comment(&comment, &call.args);
            return Ok(());
        }
        let (title, old) = (format!("Comment on {}", comment.place()), comment.text.clone());
        let help = if old.is_empty() { "" } else { "An empty comment is removed." };
        self.edit_line(&title, help, &old, move |ui, text| {
            ui.write_comment(&comment, text);
            Ok(())
        });
        Ok(())
    }

    /// If the message is refused, it is in the prompt.
    pub(super) fn send_comments(&mut self) -> Outcome {
        let notes = &self.reviewing()?.notes;
        ensure!(!notes.comments.is_empty(), "there are no comments to send");
        let (message, sent) = (notes.message(), notes.comments.clone());
        self.close_review()?;
        self.submit(message, Delivery::Queue);
        self.save_draft();
        self.change_notes(|notes| notes.comments.retain(|it| !sent.contains(it)));
        Ok(())
    }

    fn write_comment(&mut self, old: &Comment, text: &str) {
        let new = (!text.is_empty()).then(|| Comment { text: text.to_owned(), ..old.clone() });
        // Its numbers may have changed while it was being written.
        let place = |it: &Comment| it.anchor.as_ref().map(|it| (it.hunk.clone(), it.after));
        let is_old =
            |it: &Comment| (&it.path, &it.text, place(it)) == (&old.path, &old.text, place(old));
        self.change_notes(|Notes { comments, .. }| {
            let own = comments
                .iter()
                .position(is_old)
                .map_or(comments.len()..comments.len(), |at| at..at + 1);
            comments.splice(own, new.clone());
        });
        let Some(Review { sheet, notes, .. }) = self.reviewing().ok().map(|it| &*it) else {
            return;
        };
        let is_new = |line: &usize| match sheet.spot(*line) {
            Spot::Comment(index, _) => notes.comments.get(index) == new.as_ref(),
            _ => false,
        };
        if let Some(line) = (0..sheet.len()).find(is_new) {
            self.reveal_in_review(self.editor.buffer().cursor().line.min(line)..=line);
        }
    }

    /// Starts from what is stored, to which another vireo in this directory may have added.
    pub(super) fn change_notes(&mut self, change: impl FnOnce(&mut Notes)) {
        let Some(review) = &mut self.review else { return };
        let key = key(&review.directory);
        let stored = self.memory.get(&key).filter(|it| Some(it) != review.stored.as_ref());
        if let Some(notes) = stored.and_then(|it| serde_json::from_str(&it).ok()) {
            review.notes = notes;
            review.notes.follow(&review.sheet.diff);
        }
        change(&mut review.notes);
        if let Ok(json) = serde_json::to_string(&review.notes) {
            self.memory.set(&key, &json);
        }
        // Where that failed, the notes in hand are the newer.
        review.stored = self.memory.get(&key);
        self.lay_out_review();
    }
}

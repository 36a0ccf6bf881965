//! Review: a diff in a read-only buffer, whose hunks can be reverted, marked and commented on.
//!
//! There is one at a time. The engine works the diff out, and it is asked for again whenever files
//! may have changed while it is on screen.

mod commands;
mod notes;
mod paint;
mod reverting;
mod sheet;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, ensure};

pub(super) use self::commands::COMMANDS;
use self::notes::Notes;
pub(super) use self::sheet::Sheet;
use self::sheet::{Layout, Spot};
use super::canvas::Label;
use super::command::{Call, Outcome};
use super::completion::Candidate;
use super::text_view::{Colors, Decor};
use super::window::Content;
use super::{Focus, Ui};
use crate::protocol::{Diff, DiffRequest, DiffScope, Failure, Level, TurnId};
use crate::text::figures::counted;
use crate::text::{Pos, Token, line_changes};
use crate::transcript::Edge;
use crate::vim::{BufferId, BufferKind};

const LAYOUT_KEY: &str = "diff_layout";
const SIDE_BY_SIDE: &str = "side_by_side";

pub(super) struct Review {
    pub buffer: BufferId,
    scope: DiffScope,
    /// Where the diff's paths start.
    directory: PathBuf,
    sheet: Sheet,
    notes: Notes,
    /// The notes as they were last known to be stored.
    stored: Option<String>,
    /// Files may have changed since the diff was asked for.
    is_stale: bool,
    /// The number of the latest request for the diff, and whether its reply is still to come.
    asked: (u64, bool),
    opened_from: Focus,
}

impl Review {
    pub fn title(&self) -> String {
        let scope = match self.scope {
            DiffScope::Turn { .. } => "turn",
            DiffScope::Session { .. } => "session",
            DiffScope::WorkingTree { .. } => "working tree",
        };
        let (done, all) = self.sheet.progress;
        format!("Diff: {scope} · {done} of {} reviewed", counted(all, "hunk"))
    }

    pub fn decor(&self) -> Decor<'_> {
        Decor { colors: Colors::Diff(&self.sheet), ..Decor::PLAIN }
    }

    /// With its number.
    fn request(&mut self) -> (DiffRequest, u64) {
        (self.is_stale, self.asked) = (false, (self.asked.0 + 1, true));
        (DiffRequest::Hunks { scope: self.scope.clone() }, self.asked.0)
    }
}

impl Ui {
    pub(super) fn doubt_review(&mut self) {
        self.review.iter_mut().for_each(|review| review.is_stale = true);
    }

    pub(super) fn refresh_review_when_due(&mut self) {
        let Some(review) = &mut self.review else { return };
        let is_shown = self.thread.windows.showing(review.buffer).is_some();
        // Nobody tells of what other programs do meanwhile.
        review.is_stale |= !is_shown;
        if is_shown && review.is_stale && !review.asked.1 {
            let (request, asked) = review.request();
            self.try_ask(request, move |ui, diff| {
                if let Err(error) = ui.take_diff(asked, diff) {
                    ui.notify(Level::Warning, error.to_string());
                }
            });
        }
    }

    pub(super) fn review_hint(&self) -> Label {
        let comments = self.review.as_ref().map_or(0, |review| review.notes.comments.len());
        let last = match comments {
            0 => self.hint("diff.close", "close"),
            count => self.hint("diff.send", &format!("send {}", counted(count, "comment"))),
        };
        let hints =
            [("diff.mark", "reviewed"), ("diff.revert", "revert"), ("diff.comment", "comment")];
        let hints = hints.into_iter().map(|(id, meaning)| self.hint(id, meaning));
        let all = Label::join(hints.chain([last.clone()]), "  ");
        match self.thread.windows.active().area.width {
            width if all.width() + 4 < width.into() && self.focus == Focus::Window => all,
            _ if last.is_empty() && comments > 0 => {
                Label::new(counted(comments, "comment"), Token::Muted)
            }
            _ => last,
        }
    }

    fn open_review(&mut self, call: &Call) -> Outcome {
        let (word, rest) = call.args.split_once(' ').unwrap_or((&call.args, ""));
        let directory = self.directory.clone();
        let tree = DiffScope::WorkingTree { directory: directory.clone() };
        let (scope, path) = match word {
            "turn" => {
                (DiffScope::Turn { session: self.begun()?, turn: self.turn_at_cursor() }, rest)
            }
            "session" => (DiffScope::Session { session: self.begun()? }, rest),
            "tree" => (tree, rest),
            _ => (self.begun().map_or(tree, |session| DiffScope::Session { session }), &*call.args),
        };
        let path =
            Some(path.trim().trim_start_matches("./").to_owned()).filter(|it| !it.is_empty());
        self.wait_for(
            DiffRequest::Hunks { scope: scope.clone() },
            move |ui, diff: Result<Diff, _>| {
                let diff = diff?;
                let none = match scope {
                    DiffScope::Turn { .. } => "that turn changed no file",
                    DiffScope::Session { .. } => {
                        "this session has changed no file; `:diff tree` compares with HEAD"
                    }
                    DiffScope::WorkingTree { .. } => "the working tree is as HEAD has it",
                };
                // With nothing left in it, it may still hold comments, or a hunk to put back.
                let is_needed = || Notes::load(&*ui.memory, &directory).has_loose_ends();
                ensure!(!diff.files.is_empty() || is_needed(), none);
                let file = path.map(|path| {
                    let file = diff.files.iter().position(|file| file.path == path);
                    file.with_context(|| {
                        format!("{path} is not in the diff, nor one of turn, session and tree")
                    })
                });
                let file = file.transpose()?;
                ui.show_review(scope, directory, diff);
                let line =
                    file.and_then(|file| ui.review.as_ref()?.sheet.line_of(Spot::File(file)));
                ui.editor.set_cursor(ui.editor.current(), Pos::new(line.unwrap_or(0), 0));
                ui.align(Edge::Top)
            },
        )
    }

    fn show_review(&mut self, scope: DiffScope, directory: PathBuf, diff: Diff) {
        let is_reviewing = self.active_content() == Content::Review && self.focus == Focus::Window;
        let old = self.review.take();
        let buffer = old
            .as_ref()
            .map_or_else(|| self.editor.add_buffer(BufferKind::ReadOnly), |it| it.buffer);
        let opened_from =
            old.as_ref().filter(|_| is_reviewing).map_or(self.focus, |it| it.opened_from);
        let asked = (old.as_ref().map_or(0, |it| it.asked.0 + 1), false);
        let own = self.thread.reader.buffer;
        for thread in self.threads_mut().filter(|it| it.reader.buffer != own) {
            thread.windows.withdraw(buffer, thread.reader.buffer);
        }
        let layout = match self.memory.get(LAYOUT_KEY).as_deref() {
            Some(SIDE_BY_SIDE) => Layout::SideBySide,
            _ => Layout::Unified,
        };
        let (sheet, notes) = (
            Sheet::new(diff, layout, self.screen.width.into()),
            Notes::load(&*self.memory, &directory),
        );
        let (stored, is_stale) = (None, false);
        self.review = Some(Review {
            buffer,
            scope,
            directory,
            sheet,
            notes,
            stored,
            is_stale,
            asked,
            opened_from,
        });
        self.editor.splice_lines(buffer, 0..usize::MAX, &[""]);
        self.editor.clear_history(buffer);
        self.lay_out_review();
        self.close_document();
        self.enter_buffer(buffer);
    }

    fn close_review(&mut self) -> Outcome {
        let &mut Review { buffer, opened_from, .. } = self.reviewing()?;
        // If it took the conversation's window, the conversation gets that back.
        if self.thread.windows.showing(self.thread.reader.buffer).is_some() {
            self.close_windows_on(buffer);
        }
        self.thread.windows.withdraw(buffer, self.thread.reader.buffer);
        self.set_focus(opened_from);
        self.leave_empty_transcript();
        Ok(())
    }

    fn switch_layout(&mut self) -> Outcome {
        let (layout, word) = match self.reviewing()?.sheet.layout {
            Layout::Unified => (Layout::SideBySide, SIDE_BY_SIDE),
            Layout::SideBySide => (Layout::Unified, "unified"),
        };
        self.memory.set(LAYOUT_KEY, word);
        self.rearrange_review(layout);
        self.reveal_hunk(self.editor.buffer().cursor().line);
        Ok(())
    }

    /// Side by side, which lines share a row depends on the width of the window.
    pub(super) fn fit_review(&mut self, buffer: BufferId) {
        let Some(review) = self.review.as_ref().filter(|it| it.buffer == buffer) else { return };
        if review.sheet.layout == Layout::SideBySide
            && self.review_width().is_some_and(|width| width != review.sheet.width)
        {
            self.rearrange_review(Layout::SideBySide);
        }
    }

    fn review_width(&self) -> Option<usize> {
        let Review { buffer, sheet, .. } = self.review.as_ref()?;
        let area = self.thread.windows.iter().find(|it| it.buffer == *buffer)?.area;
        Some(usize::from(area.width - sheet.gutter(area))).filter(|width| *width > 0)
    }

    /// The cursor stays on its line of code, or goes to the one beside that.
    fn rearrange_review(&mut self, layout: Layout) {
        self.review.iter_mut().for_each(|review| review.sheet.layout = layout);
        let width = self.review_width();
        let Some(Review { buffer, sheet, .. }) = &mut self.review else { return };
        sheet.width = width.unwrap_or(sheet.width);
        let spot = self.editor.get(*buffer).map(|it| sheet.spot(it.cursor().line));
        self.lay_out_review();
        if let Some(spot @ Spot::Code(..)) = spot {
            self.go_to_spot(spot);
        }
    }

    /// Scrolls so that a line shows, and as much of the hunk from there as fits.
    fn reveal_hunk(&mut self, line: usize) {
        let Some(Review { sheet, .. }) = &self.review else { return };
        let is_listed = matches!(sheet.spot(line), Spot::Listed(_) | Spot::Nothing);
        let hunk = sheet.hunk_from(line).filter(|_| !is_listed);
        self.reveal_in_review(line..=hunk.map_or(line, |lines| lines.end - 1));
    }

    fn reveal_in_review(&mut self, lines: RangeInclusive<usize>) {
        if let Some(width) = self.review_width() {
            self.reveal_lines(lines, width);
        }
    }

    /// Holds the keys back until the diff is up to date.
    fn refresh_review(&mut self) -> Outcome {
        let Some(review) = &mut self.review else { return Ok(()) };
        let (request, asked) = review.request();
        // An interrupt drops the reply.
        review.asked.1 = false;
        self.wait_for(request, move |ui, diff| Ok(ui.take_diff(asked, diff)?))
    }

    fn take_diff(&mut self, asked: u64, diff: Result<Diff, Failure>) -> Result<(), Failure> {
        let Some(review) = self.review.as_mut().filter(|it| it.asked.0 == asked) else {
            return Ok(());
        };
        review.asked.1 = false;
        let diff = diff?;
        if diff != review.sheet.diff {
            review.sheet = Sheet::new(diff, review.sheet.layout, review.sheet.width);
            self.lay_out_review();
        }
        Ok(())
    }

    /// Brings the buffer up to date. The cursor and the marks stay on their text.
    fn lay_out_review(&mut self) {
        let Some(Review { buffer, sheet, notes, .. }) = &mut self.review else { return };
        notes.follow(&sheet.diff);
        let (buffer, text) = (*buffer, sheet.lay_out(notes));
        self.editor.splice_all(buffer, line_changes(&self.text_of(buffer), &text));
    }

    fn go_to_spot(&mut self, spot: Spot) {
        let Some(review) = &self.review else { return };
        if let Some(line) = review.sheet.line_of(spot) {
            self.editor.set_cursor(review.buffer, Pos::new(line, 0));
        }
    }

    fn reviewing(&mut self) -> anyhow::Result<&mut Review> {
        let current = self.editor.current();
        self.review
            .as_mut()
            .filter(|it| it.buffer == current)
            .context("that works in a diff; `:diff` opens one")
    }

    fn turn_at_cursor(&self) -> Option<TurnId> {
        let id = self.message_at_cursor()?;
        Some(self.messages().iter().find(|it| it.id == id)?.turn)
    }
}

fn scopes(_: &Ui) -> Vec<Candidate> {
    let scopes = [
        ("session", "All that this session has changed"),
        ("turn", "The turn at the cursor, or the latest that changed a file"),
        ("tree", "The working tree against HEAD"),
    ];
    scopes.map(|(word, meaning)| (word.to_owned(), meaning.to_owned())).into()
}

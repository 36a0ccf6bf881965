//! The open sessions: one tab each, with windows of its own. All of them are kept up to date.

use std::ops::Range;

use anyhow::ensure;
use ratatui::layout::{Position, Rect};

use super::canvas::{Canvas, Label, cells};
use super::command::{Call, Command, Outcome, cycle};
use super::thread::Thread;
use super::{Focus, Ui};
use crate::protocol::{self, SessionId, SessionRequest, Status};
use crate::text::{Look, Token, display};
use crate::vim::Mode;

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::new("tab.next", "Next session, or session number count", |ui, call| match ui.tab_named(call)? {
        Some(index) => ui.go_to_tab(index),
        None => ui.go_to_tab(cycle(ui.tabs.current, 1, ui.tab_count())),
    }).ex(&["tabnext", "tabn"]).taking("NUMBER"),
    Command::new("tab.previous", "Previous session", |ui, call| {
        ui.go_to_tab(cycle(ui.tabs.current, -call.times().cast_signed(), ui.tab_count()))
    }).ex(&["tabprevious", "tabp", "tabN"]),
    Command::new("tab.first", "First session", |ui, _| ui.go_to_tab(0)).ex(&["tabfirst"]),
    Command::new("tab.last", "Last session", |ui, _| ui.go_to_tab(ui.tab_count() - 1)).ex(&["tablast"]),
    Command::new("tab.close", "Close the tab; its session goes on working", |ui, _| {
        ensure!(ui.tab_count() > 1, "this is the last tab");
        ui.close_tab()
    }).ex(&["tabclose", "tabc"]),
    Command::new("tab.only", "Close the other tabs", |ui, _| {
        ui.tabs.current = 0;
        std::mem::take(&mut ui.tabs.others).into_iter().for_each(|thread| ui.release(thread));
        Ok(())
    }).ex(&["tabonly", "tabo"]),
];

/// The cells of a title that a tab shows even on a crowded line.
const LEAST_TITLE: usize = 8;

/// The tabs besides the one on screen.
#[derive(Default)]
pub(super) struct Tabs {
    others: Vec<Thread>,
    /// How many of them come before it.
    current: usize,
    /// The row of the tab line, and the columns of each tab that was last drawn on it.
    drawn: (u16, Vec<(usize, Range<u16>)>),
}

impl Ui {
    pub(super) fn tab_count(&self) -> usize {
        self.tabs.others.len() + 1
    }

    /// In the order of their tabs.
    pub(super) fn threads(&self) -> impl Iterator<Item = &Thread> {
        let (before, after) = self.tabs.others.split_at(self.tabs.current);
        before.iter().chain([&self.thread]).chain(after)
    }

    pub(super) fn threads_mut(&mut self) -> impl Iterator<Item = &mut Thread> {
        self.tabs.others.iter_mut().chain([&mut self.thread])
    }

    pub(super) fn thread_of(&mut self, session: &SessionId) -> Option<&mut Thread> {
        self.threads_mut().find_map(|thread| thread.member(session))
    }

    /// The tab of a session or a side conversation, or of the one that has not begun.
    pub(super) fn tab_of(&self, session: Option<&SessionId>) -> Option<usize> {
        self.threads().position(|thread| thread.family().any(|it| it.id() == session))
    }

    pub(super) fn tab_at(&self, at: Position) -> Option<usize> {
        let (row, tabs) = &self.tabs.drawn;
        tabs.iter().find(|(_, columns)| at.y == *row && columns.contains(&at.x)).map(|it| it.0)
    }

    pub(super) fn go_to_tab(&mut self, index: usize) -> Outcome {
        if index != self.tabs.current {
            self.ensure_settled()?;
            self.switch(|Tabs { others, current, .. }, thread| {
                let next = others.remove(index - usize::from(index > *current));
                others.insert(
                    *current - usize::from(index < *current),
                    std::mem::replace(thread, next),
                );
                *current = index;
            });
        }
        Ok(())
    }

    /// Shows a session in a tab after this one, or in its place if that has not begun.
    pub(super) fn open_tab(&mut self, next: Thread) {
        if self.thread.id().is_none() {
            return self.replace_tab(next);
        }
        self.switch(|Tabs { others, current, .. }, thread| {
            others.insert(*current, std::mem::replace(thread, next));
            *current += 1;
        });
    }

    /// The last tab gives way to a new session.
    pub(super) fn close_tab(&mut self) -> Outcome {
        self.ensure_settled()?;
        let Tabs { others, current, .. } = &mut self.tabs;
        *current = (*current).min(others.len().saturating_sub(1));
        let next = match others.is_empty() {
            true => Thread::unbegun(&mut self.editor),
            false => others.remove(*current),
        };
        self.replace_tab(next);
        Ok(())
    }

    /// Closes the tab of a session that is no more, if it has one.
    pub(super) fn close_tab_of(&mut self, session: &SessionId) -> Outcome {
        match self.tabs.others.iter().position(|thread| thread.id() == Some(session)) {
            Some(at) => {
                self.tabs.current -= usize::from(at < self.tabs.current);
                let thread = self.tabs.others.remove(at);
                self.release(thread);
                Ok(())
            }
            None if self.thread.id() == Some(session) => self.close_tab(),
            None => Ok(()),
        }
    }

    pub(super) fn draw_tabs(&mut self, canvas: &mut Canvas, row: Rect) {
        let unseen = self.unopened(|status| *status != Status::Waiting, "working");
        let mut row = canvas.label_right(row, &Label::new(format!(" {unseen}"), Token::Muted));
        let mut drawn = Vec::new();
        if self.tabs.others.is_empty() {
            let title = self.thread.info.as_ref().map_or("", |info| &info.title);
            canvas.label(row, &Label::new(title, Token::Muted));
        } else {
            // A number, a state and the blanks around them take this much.
            const TRIM: usize = 8;
            let width = usize::from(row.width);
            let title = (width / self.tab_count()).saturating_sub(TRIM).max(LEAST_TITLE);
            let first = (self.tabs.current + 1).saturating_sub((width / (title + TRIM)).max(1));
            for (index, thread) in self.threads().enumerate().skip(first) {
                let label = self.tab_label(index, thread, title);
                drawn.push((index, row.x..row.x + cells(label.width()).min(row.width)));
                row = canvas.label(row, &label.then(" ", Look::default()));
            }
        }
        self.tabs.drawn = (row.y, if row.height > 0 { drawn } else { Vec::new() });
    }

    fn tab_label(&self, index: usize, thread: &Thread, room: usize) -> Label {
        let look =
            Look::from(if index == self.tabs.current { Token::TabCurrent } else { Token::Tab });
        let title = thread.info.as_ref().map_or("new", |info| &info.title);
        let (state, token) = match thread.asker().id().and_then(|id| self.activity.of(id)) {
            Some((Status::Waiting, _)) => ("! ", Token::Warning),
            Some(_) => ("● ", Token::Info),
            None => match &thread.unseen {
                Some(protocol::Outcome::Completed) => ("✓ ", Token::Success),
                Some(_) => ("✗ ", Token::Error),
                None => ("", Token::Tab),
            },
        };
        Label::new(format!(" {} {} ", index + 1, display::truncate(title, room)), look)
            .then(state, look.with(token))
    }

    /// The index of the tab whose number is the count or the argument.
    fn tab_named(&self, call: &Call) -> anyhow::Result<Option<usize>> {
        let (number, count) = (call.number(), self.tab_count());
        ensure!(number.is_none_or(|it| (1..=count).contains(&it)), "the tabs are 1 to {count}");
        Ok(number.map(|number| number - 1))
    }

    /// A message that waits for its session or model must not go to another.
    pub(super) fn ensure_settled(&self) -> Outcome {
        ensure!(!self.prompt.is_waiting(), "a message is still being sent");
        Ok(())
    }

    fn replace_tab(&mut self, next: Thread) {
        let closed = self.switch(|_, thread| std::mem::replace(thread, next));
        self.release(closed);
    }

    /// Lets `change` put another session on screen, whose draft and model come with it. One who
    /// was typing goes on in its prompt, and any other is where they left that tab, in Normal mode.
    fn switch<T>(&mut self, change: impl FnOnce(&mut Tabs, &mut Thread) -> T) -> T {
        self.close_document();
        // A picker that is open meanwhile stays so.
        let overlay = self.overlays.open.take();
        self.refocus();
        let typing = self.editor.mode() == Mode::Insert;
        self.address(None);
        (self.thread.draft, self.thread.focus) = (self.shelve_draft(), self.focus);
        let result = change(&mut self.tabs, &mut self.thread);
        self.thread.unseen = None;
        let directory = self.thread.info.as_ref().map_or(&self.workspace, |info| &info.directory);
        self.directory = directory.clone();
        self.read_inbox();
        self.settle_model(self.thread.settings.clone().as_ref());
        let draft = self.thread.draft.take();
        self.unshelve_draft(draft);
        self.set_focus(if typing { Focus::Prompt } else { self.thread.focus });
        match (typing, self.editor.mode()) {
            (true, Mode::Insert) => {}
            (true, _) => self.resume_typing(),
            (false, _) => self.editor.set_mode(Mode::Normal),
        }
        self.overlays.open = overlay;
        self.refocus();
        result
    }

    pub(super) fn release(&mut self, mut thread: Thread) {
        thread.sides.all.drain(..).for_each(|side| self.release(side));
        thread.context.iter().for_each(|context| self.editor.remove_buffer(context.buffer));
        self.editor.remove_buffer(thread.reader.buffer);
        thread.draft.iter().for_each(|draft| self.editor.remove_buffer(draft.buffer));
        if let Some(session) = thread.id().cloned() {
            self.ties.closed.insert(session.clone());
            self.tell(SessionRequest::Detach { session });
        }
    }
}

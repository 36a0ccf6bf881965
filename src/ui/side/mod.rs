//! Side conversations: each is kept by the tab of the session that it was asked beside, and shown
//! in a window of that tab, the panel.
//!
//! Their follow-ups are typed in the one prompt, which has a draft for each. Only a command turns
//! it to a side conversation, and leaving the prompt or the panel turns it back.

mod commands;

use std::iter;

pub(super) use commands::{COMMANDS, question_in};

use super::canvas::Label;
use super::thread::Thread;
use super::window::Axis;
use super::{Focus, Ui};
use crate::protocol::{
    Failure, Input, Level, SessionId, SessionInfo, SessionRequest, Snapshot, Status,
};
use crate::text::Token;
use crate::text::figures::counted;
use crate::vim::BufferId;

/// On a narrower screen the panel opens below the conversation.
const SIDE_BY_SIDE_CELLS: u16 = 80;

#[derive(Default)]
pub(super) struct Sides {
    /// The one that was shown last is last.
    pub all: Vec<Thread>,
    /// The one that the prompt is turned to.
    addressed: Option<SessionId>,
    /// What was last stored as the panel's content.
    remembered: Option<String>,
}

impl Sides {
    pub fn in_buffer(&self, buffer: BufferId) -> Option<&Thread> {
        self.all.iter().find(|side| side.reader.buffer == buffer)
    }

    fn position(&self, session: &SessionId) -> Option<usize> {
        self.all.iter().position(|side| side.id() == Some(session))
    }
}

impl Thread {
    /// This session, and then its side conversations.
    pub fn family(&self) -> impl Iterator<Item = &Thread> {
        iter::once(self).chain(&self.sides.all)
    }

    pub fn member(&mut self, session: &SessionId) -> Option<&mut Thread> {
        match self.sides.position(session) {
            Some(at) => self.sides.all.get_mut(at),
            None => Some(self).filter(|thread| thread.id() == Some(session)),
        }
    }

    /// Whose approval or question is shown. One that has been seen keeps its place, so that a key
    /// which is on its way cannot answer another.
    pub fn asker(&self) -> &Thread {
        let asking = self.family().filter(|thread| thread.is_asking());
        asking.min_by_key(|thread| thread.seen.is_none()).unwrap_or(self)
    }

    /// How many approvals and questions wait in this tab.
    pub fn requests(&self) -> usize {
        self.family().map(|thread| thread.approvals.len() + thread.questions.len()).sum()
    }

    /// Notes that the asker's first request is being drawn.
    pub fn see_request(&mut self) {
        let Some(asker) = self.asker().id().cloned().and_then(|id| self.member(&id)) else {
            return;
        };
        let approval = asker.approvals.first().map(|it| it.part);
        asker.seen = approval.or(asker.questions.first().map(|it| it.part));
    }

    /// What marks a request or a prompt as a side conversation's.
    pub fn side_mark(&self) -> &'static str {
        if self.info.as_ref().is_some_and(SessionInfo::is_side) { "btw " } else { "" }
    }

    fn shown_side(&self) -> Option<&Thread> {
        self.windows.iter().find_map(|window| self.sides.in_buffer(window.buffer))
    }

    /// Puts it in the panel, which opens if there is room. The keyboard stays where it is.
    fn show_side(&mut self, side: &SessionId, screen_width: u16) -> bool {
        let Some(at) = self.sides.position(side) else { return false };
        let buffer = self.sides.all[at].reader.buffer;
        self.sides.all[at..].rotate_left(1);
        let panel = self.shown_side().and_then(|old| self.windows.showing(old.reader.buffer));
        if let Some(panel) = panel {
            self.windows.get_mut(panel).buffer = buffer;
            return true;
        }
        let axis = if screen_width < SIDE_BY_SIDE_CELLS { Axis::Rows } else { Axis::Columns };
        self.windows.add_at_end(buffer, axis)
    }
}

impl Ui {
    /// The conversation that the prompt sends to.
    pub(super) fn addressee(&self) -> &Thread {
        let sides = &self.thread.sides;
        let at = sides.addressed.as_ref().and_then(|side| sides.position(side));
        at.map_or(&self.thread, |at| &sides.all[at])
    }

    pub(super) fn addressed_side(&self) -> Option<&SessionId> {
        self.thread.sides.addressed.as_ref()
    }

    /// The side conversation whose panel or prompt has the keyboard.
    pub(super) fn side_in_hand(&self) -> Option<&SessionId> {
        match self.focus {
            Focus::Prompt => self.addressed_side(),
            Focus::Window => self.thread.sides.in_buffer(self.thread.windows.active().buffer)?.id(),
        }
    }

    /// Turns the prompt to a side conversation, or back. The caller sees to the focus.
    pub(super) fn address(&mut self, side: Option<SessionId>) {
        if self.thread.sides.addressed != side {
            let draft = self.shelve_draft();
            if let Some(old) = self.addressee_mut() {
                old.draft = draft;
            }
            self.thread.sides.addressed = side;
            let draft = self.addressee_mut().and_then(|new| new.draft.take());
            self.unshelve_draft(draft);
        }
    }

    /// Turns the prompt back once it has lost the keyboard, or its side conversation the panel.
    pub(super) fn settle_address(&mut self) {
        let is_shown = self.thread.windows.showing(self.addressee().reader.buffer).is_some();
        if self.focus != Focus::Prompt || !is_shown {
            self.address(None);
        }
    }

    /// Attaches to the side conversations of the session on screen, and opens the panel as it was.
    pub(super) fn load_sides(&mut self, sides: Vec<SessionId>) {
        let Some((parent, newest)) = self.session().cloned().zip(sides.last()) else { return };
        let shown = self.memory.get(&panel_key(&parent)).map_or(newest.clone(), SessionId);
        for session in sides {
            let (parent, is_shown) = (parent.clone(), session == shown);
            if self.tab_of(Some(&session)).is_none() {
                self.ask(SessionRequest::Attach { session }, move |ui, side: Box<Snapshot>| {
                    ui.resume_if_cut_off(&side);
                    ui.adopt_side(&parent, *side, is_shown);
                });
            }
        }
    }

    /// The keys are held back until the panel is open, since they may be meant for it.
    pub(super) fn begin_side(&mut self, session: SessionId, input: Input) {
        let (fork, input) = (SessionId::generate(), input.into());
        let request = SessionRequest::AskAside { session: session.clone(), fork, input };
        self.input.pause();
        self.try_ask(request, move |ui, side: Result<Box<Snapshot>, Failure>| {
            ui.input.resume();
            if let Some(side) = ui.acknowledge(&session, side) {
                ui.adopt_side(&session, *side, true);
            }
        });
    }

    /// Lets go of a session if it is a side conversation of some tab's.
    pub(super) fn drop_side(&mut self, session: &SessionId) {
        if self.side_in_hand() == Some(session) {
            self.leave_side();
        }
        let side = self.threads_mut().find_map(|thread| {
            let side = thread.sides.all.remove(thread.sides.position(session)?);
            thread.windows.close_all(side.reader.buffer, thread.reader.buffer);
            Some(side)
        });
        if let Some(side) = side {
            self.refocus();
            self.release(side);
        }
    }

    /// Goes to the main prompt. One who was typing goes on doing so.
    pub(super) fn leave_side(&mut self) {
        let was_typing = self.editor.mode().map_mode().takes_text();
        let Thread { windows, sides, .. } = &mut self.thread;
        let main = windows.iter().find(|it| sides.in_buffer(it.buffer).is_none()).map(|it| it.id);
        if let Some(main) = main {
            windows.activate(main);
        }
        self.address(None);
        self.set_focus(Focus::Prompt);
        if was_typing && !self.editor.mode().map_mode().takes_text() {
            self.resume_typing();
        }
    }

    pub(super) fn remember_panel(&mut self) {
        let Some(session) = self.session().filter(|_| !self.thread.sides.all.is_empty()) else {
            return;
        };
        let shown = self.thread.shown_side().and_then(Thread::id).map_or("", |side| &side.0);
        if self.thread.sides.remembered.as_deref() != Some(shown) {
            self.memory.set(&panel_key(session), shown);
            self.thread.sides.remembered = Some(shown.to_owned());
        }
    }

    /// For the bar of the panel.
    pub(super) fn side_title(&self, buffer: BufferId, look: Token) -> Label {
        let Some(side) = self.thread.sides.in_buffer(buffer) else { return Label::default() };
        let state = match side.id().and_then(|id| self.activity.of(id)) {
            None => Label::default(),
            Some((Status::Waiting, _)) => Label::new("! ", Token::Warning),
            Some((Status::Retrying { .. }, _)) => Label::new("retrying ", Token::Warning),
            Some((Status::Limited { .. }, _)) => Label::new("limited ", Token::Warning),
            Some(_) => Label::new("● ", Token::Info),
        };
        state.then(format!("btw: {}", side.title()), look)
    }

    /// What can be done with the panel, or that there is one to open; and a further hint.
    pub(super) fn side_label(&self) -> Option<(Label, Label)> {
        if self.thread.shown_side().is_none() {
            let count = Some(self.thread.sides.all.len()).filter(|count| *count > 0)?;
            let count = Label::new(counted(count, "side conversation"), Token::Muted);
            return Some((count, self.hint("side.toggle", "show")));
        }
        let way = if self.addressed_side().is_some() { "back" } else { "follow up" };
        let more = ["quote", "promote", "discard"].map(|it| self.hint(&format!("side.{it}"), it));
        Some((self.hint("side.reply", way), Label::join(more, "  ")))
    }

    fn addressee_mut(&mut self) -> Option<&mut Thread> {
        let session = self.addressee().id()?.clone();
        self.thread.member(&session)
    }

    fn adopt_side(&mut self, parent: &SessionId, snapshot: Snapshot, show: bool) {
        let (session, width) = (snapshot.info.id.clone(), self.screen.width);
        self.activity.adopt(&snapshot);
        let side = Thread::in_panel(snapshot, &mut self.editor);
        let Some(thread) = self.thread_of(parent) else { return self.release(side) };
        thread.sides.all.push(side);
        if show && !thread.show_side(&session, width) {
            self.notify(Level::Warning, NO_ROOM);
        }
        if self.thread.sides.in_buffer(self.editor.current()).is_some() {
            self.refocus();
        }
    }
}

const NO_ROOM: &str = "there is no room for the side panel; close a window";

fn panel_key(session: &SessionId) -> String {
    format!("panel.{session}")
}

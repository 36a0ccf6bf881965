//! The sessions that `task` calls run as: into one, back to its parent, and stopping one alone.

use anyhow::{Context, ensure};

use super::Ui;
use super::canvas::{Label, gist};
use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use super::place::Place;
use super::window::Content;
use crate::protocol::{Message, Role, SessionId, SessionRequest, ToolCall, ToolStatus};
use crate::text::Token;
use crate::text::figures::counted;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("subagent.open", "Open a subagent", |ui, _| match ui.subagent_at_cursor() {
        Some(child) => ui.open_subagent(child),
        None => ui.pick_subagent(),
    })
    .ex(&["subagents"])
    .slash(&["subagents", "tasks"]),
    Command::new("subagent.parent", "Go back from a subagent", |ui, _| ui.leave_subagent())
        .ex(&["parent"]),
    Command::new("subagent.stop", "Stop one subagent", |ui, _| ui.stop_subagent()),
];

impl Ui {
    /// How many work for the session on screen, or the way out if that is one itself; and a hint.
    pub(super) fn subagent_label(&self) -> Option<(Label, Label)> {
        let Some(parent) = self.thread.parent() else {
            let count = Some(self.running_subagents().count()).filter(|count| *count > 0)?;
            let count = Label::new(counted(count, "subagent"), Token::Muted);
            return Some((count, self.hint("subagent.open", "open")));
        };
        let stop = self.status().map(|_| self.hint("app.interrupt", "stop")).unwrap_or_default();
        let parent = self.threads().find(|thread| thread.id() == Some(parent));
        let whose = parent.map(|it| format!("subagent of “{}”", it.title())).unwrap_or_default();
        let keys = Label::join([self.hint("subagent.parent", "back"), stop], "  ");
        Some((keys, Label::new(whose, Token::Muted)))
    }

    /// Only the last step can have calls that run.
    fn running_subagents(&self) -> impl Iterator<Item = &SessionId> {
        let messages = self.thread.reader.transcript.messages();
        let step = messages.iter().rfind(|it| matches!(it.role, Role::Assistant { .. }));
        let running = step.into_iter().flat_map(tasks);
        running.filter(|(_, call)| call.status == ToolStatus::Running).map(|(child, _)| child)
    }

    fn subagent_at_cursor(&mut self) -> Option<SessionId> {
        let in_transcript = self.active_content() == Content::Transcript;
        let read = self.reading().filter(|_| in_transcript)?;
        read.transcript().call_at(read.cursor().line)?.result.child.clone()
    }

    fn open_subagent(&mut self, child: SessionId) -> Outcome {
        self.cross_to(child, |_| Ok(()))
    }

    /// Someone who was reading one transcript goes on in the other.
    fn cross_to(
        &mut self,
        session: SessionId,
        then: impl FnOnce(&mut Ui) -> Outcome + 'static,
    ) -> Outcome {
        let was_reading = self.focused_window().is_some();
        self.in_session(session, move |ui| {
            if was_reading {
                ui.enter_buffer(ui.thread.reader.buffer);
            }
            then(ui)
        })
    }

    fn pick_subagent(&mut self) -> Outcome {
        let item = |(child, call): (&SessionId, &ToolCall)| {
            let state = if call.status.has_ended() { &call.result.summary } else { "running" };
            let item = Item::new(&child.0, gist(&call.subject().unwrap_or_default()));
            item.detail(state).at(Place::end_of(child.clone()))
        };
        let messages = self.thread.reader.transcript.messages();
        let items: Vec<_> = messages.iter().rev().flat_map(tasks).map(item).collect();
        ensure!(!items.is_empty(), "there is no subagent here");
        let picker = Picker::new("Subagents", |ui, item| ui.open_subagent(SessionId(item.value)));
        let picker = picker.on_stop(|ui, item| {
            ui.close_overlay();
            ui.tell(SessionRequest::Interrupt { session: SessionId(item.value) });
            Ok(())
        });
        self.open_picker(picker.previewing().with_items(items));
        Ok(())
    }

    /// The one on screen, or under the cursor, or the only one that runs; else the user picks.
    fn stop_subagent(&mut self) -> Outcome {
        let running: Vec<_> = self.running_subagents().cloned().collect();
        let on_screen = self.thread.parent().and(self.thread.id()).cloned();
        let session = match (on_screen.or_else(|| self.subagent_at_cursor()), &running[..]) {
            (Some(session), _) => session,
            (None, [only]) => only.clone(),
            (None, _) => {
                ensure!(!running.is_empty(), "no subagent is running");
                return self.pick_subagent();
            }
        };
        self.tell(SessionRequest::Interrupt { session });
        Ok(())
    }

    fn leave_subagent(&mut self) -> Outcome {
        let both = self.thread.parent().cloned().zip(self.thread.id().cloned());
        let (parent, child) = both.context("this session is not a subagent's")?;
        self.cross_to(parent, move |ui| ui.close_tab_of(&child))
    }
}

fn tasks(message: &Message) -> impl Iterator<Item = (&SessionId, &ToolCall)> {
    message.calls().filter_map(|(_, call)| Some((call.result.child.as_ref()?, call)))
}

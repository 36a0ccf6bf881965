//! What is done to a session as a whole: compact, rename, clear and delete.

use anyhow::Context;

use super::Ui;
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use crate::protocol::{Failure, FailureCode, Level, SessionId, SessionRequest};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("session.compact", "Summarise the conversation to free context", Ui::compact)
        .ex(&["compact"])
        .taking("FOCUS")
        .slash(&["compact"]),
    Command::new("session.rename", "Rename this session", Ui::rename)
        .ex(&["rename"])
        .taking("TITLE")
        .slash(&["rename"]),
    Command::new("session.clear", "Delete all that was said here", |ui, call| {
        match (ui.begun()?, call.bang) {
            (session, true) => ui.clear(session, true),
            (session, false) => ui.confirm_clear(session, ui.status().is_some()),
        }
    })
    .ex(&["clear"])
    .slash(&["clear"]),
    Command::new("session.delete", "Delete this session", |ui, _| {
        let title = ui.thread.title().to_owned();
        ui.confirm_delete(ui.begun()?, &title)
    }),
];

impl Ui {
    pub(super) fn confirm_delete(&mut self, session: SessionId, title: &str) -> Outcome {
        let picker = Picker::new(format!("Delete “{title}”?"), move |ui, item| {
            if item.value == "delete" {
                ui.delete(session.clone());
            }
            Ok(())
        });
        let choices = vec![Item::new("keep", "Keep it"), Item::new("delete", "Delete it for good")];
        self.open_picker(picker.with_items(choices));
        Ok(())
    }

    /// Lets go of a session that is no more.
    pub(super) fn bury(&mut self, session: &SessionId) {
        self.attempt(|ui| ui.close_subagents(session));
        self.drop_side(session);
        if self.session() == Some(session) && self.addressed_side().is_some() {
            self.leave_side();
        }
        let lost = self.thread_of(session).filter(|thread| !thread.deleting);
        if let Some(title) = lost.map(|thread| thread.title().to_owned()) {
            self.notify(Level::Warning, format!("“{title}” was deleted elsewhere."));
            // What is being typed must neither be lost nor land in the next tab's session.
            if self.thread.id() == Some(session) {
                self.take_back_waiting();
                let draft = self.text_of(self.prompt.buffer);
                self.attempt(Ui::new_session);
                self.put_back(draft);
            }
        }
        self.attempt(|ui| ui.close_tab_of(session));
        self.memory.forget(&session.0);
        self.list_recent();
    }

    /// Closes the tabs of a session's subagents, which have gone with its messages.
    pub(super) fn close_subagents(&mut self, parent: &SessionId) -> Outcome {
        let children = self.threads().filter(|thread| thread.parent() == Some(parent));
        let children: Vec<_> = children.filter_map(|thread| thread.id().cloned()).collect();
        children.iter().try_for_each(|child| self.close_tab_of(child))
    }

    fn compact(&mut self, call: &Call) -> Outcome {
        let session = self.begun()?;
        let model = self.models.chosen.clone().context("pick a model first")?;
        let settings = self.turn_settings(model);
        let focus = Some(call.args.clone()).filter(|focus| !focus.is_empty());
        self.follow_transcript();
        self.wait_until_done(SessionRequest::Compact { session, settings, focus })
    }

    fn rename(&mut self, call: &Call) -> Outcome {
        let session = self.begun()?;
        let rename = move |ui: &mut Ui, title: &str| {
            let (session, title) = (session.clone(), title.to_owned());
            ui.wait_until_done(SessionRequest::Rename { session, title })
        };
        if !call.args.is_empty() {
            return rename(self, &call.args);
        }
        let title = self.thread.title().to_owned();
        self.edit_line("Rename", "", &title, rename);
        Ok(())
    }

    /// Other agents' `/clear` keeps the old conversation, so that is what comes first here.
    fn confirm_clear(&mut self, session: SessionId, busy: bool) -> Outcome {
        let picker = Picker::new("Clear this session?", move |ui, item| match &*item.value {
            "clear" => ui.clear(session.clone(), busy),
            _ => ui.new_session(),
        });
        let clear = if busy { "Stop it, and clear it for good" } else { "Clear it for good" };
        let choices =
            vec![Item::new("new", "Keep it, and start a new one"), Item::new("clear", clear)];
        self.open_picker(picker.with_items(choices));
        Ok(())
    }

    fn clear(&mut self, session: SessionId, force: bool) -> Outcome {
        let request = SessionRequest::Clear { session: session.clone(), force };
        self.wait_for(request, move |ui, done: Result<(), Failure>| match done {
            Err(Failure { code: FailureCode::SessionBusy, .. }) if !force => {
                ui.confirm_clear(session, true)
            }
            done => Ok(done.map(|()| ui.notify(Level::Info, "The session is cleared."))?),
        })
    }

    fn delete(&mut self, session: SessionId) {
        if let Some(thread) = self.thread_of(&session) {
            thread.deleting = true;
        }
        self.try_ask(SessionRequest::Delete { session: session.clone() }, move |ui, done| {
            if let Some(thread) = ui.thread_of(&session) {
                thread.deleting = false;
            }
            match done {
                Ok(()) => ui.notify(Level::Info, "The session is deleted."),
                Err(failure) => ui.notify(Level::Error, failure.message),
            }
        });
    }
}

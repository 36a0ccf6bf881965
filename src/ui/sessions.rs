//! Starting, finding, opening and deleting sessions.

use anyhow::Context;

use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use super::reader::Reader;
use super::thread::Thread;
use super::{Focus, Ui};
use crate::protocol::{
    Failure, Level, SessionId, SessionInfo, SessionRequest, Snapshot, Status, Timestamp,
};
use crate::text::figures;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("session.new", "Start a new session", |ui, _| {
        ui.show(None);
        Ok(())
    })
    .ex(&["new", "enew"]),
    Command::new("session.pick", "Open a session", |ui, call| match call.args.as_str() {
        "" => ui.pick_session(),
        id => {
            ui.open_session(SessionId(id.to_owned()));
            Ok(())
        }
    })
    .ex(&["sessions"]),
    Command::new("session.delete", "Delete this session", |ui, _| {
        let info = ui.thread.info.clone().context("this session has not begun")?;
        ui.confirm_delete(info.id, &info.title)
    }),
];

impl Ui {
    /// Opens this directory's latest session, or stays on a new one if there is none.
    pub(super) fn open_latest(&mut self) {
        self.opening += 1;
        let list = SessionRequest::List { directory: self.directory.clone(), limit: Some(1) };
        self.try_ask(list, |ui, sessions: Result<Vec<SessionInfo>, Failure>| {
            ui.opening -= 1;
            match sessions.map(|mut sessions| sessions.pop()) {
                Ok(Some(latest)) => return ui.open_session(latest.id),
                Ok(None) => ui.notify(Level::Info, "This directory has no session to continue."),
                Err(failure) => ui.notify(Level::Error, failure.message),
            }
            ui.stay();
        });
    }

    pub(super) fn open_session(&mut self, session: SessionId) {
        self.opening += 1;
        self.try_ask(
            SessionRequest::Attach { session },
            |ui, snapshot: Result<Box<Snapshot>, _>| {
                ui.opening -= 1;
                match snapshot {
                    // The rules and trust that were loaded are this directory's.
                    Ok(snapshot) if snapshot.info.directory != ui.directory => {
                        let SessionInfo { id, directory, .. } = snapshot.info;
                        let place = directory.display();
                        ui.notify(
                            Level::Error,
                            format!("that session is in {place}; run `vireo --session {id}`"),
                        );
                        ui.tell(SessionRequest::Detach { session: id });
                    }
                    Ok(snapshot) => return ui.show(Some(*snapshot)),
                    Err(failure) => ui.notify(Level::Error, failure.message),
                }
                ui.stay();
            },
        );
    }

    /// Goes on with the session that is on screen, there being no other to open.
    pub(super) fn stay(&mut self) {
        self.load_draft();
        self.settle_model(None);
    }

    /// Puts a session on screen, or a new one. The one that was there goes on working unseen.
    fn show(&mut self, snapshot: Option<Snapshot>) {
        let leaving = self.thread.id().cloned();
        if let Some(session) =
            leaving.filter(|id| Some(id) != snapshot.as_ref().map(|it| &it.info.id))
        {
            self.tell(SessionRequest::Detach { session });
        }
        self.shelve_draft();
        self.close_document();
        let closed = self.thread.reader.buffer;
        let mut reader = Reader::new(&mut self.editor);
        self.thread = match snapshot {
            None => Thread::new(None, reader),
            Some(Snapshot { info, page, settings, queue, approvals, .. }) => {
                reader.prepend(page, &mut self.editor);
                self.settle_model(settings.as_ref());
                let mut thread = Thread::new(Some(info), reader);
                (thread.queue, thread.approvals) = (queue, approvals);
                thread
            }
        };
        self.load_draft();
        self.set_focus(Focus::Prompt);
        self.editor.remove_buffer(closed);
    }

    fn pick_session(&mut self) -> Outcome {
        let picker = Picker::new("Sessions", |ui, item| {
            ui.open_session(SessionId(item.value));
            Ok(())
        });
        let delete =
            |ui: &mut Ui, item: Item| ui.confirm_delete(SessionId(item.value), &item.label);
        self.open_picker(picker.on_delete(delete).when_empty("This directory has no sessions."));
        let list = SessionRequest::List { directory: self.directory.clone(), limit: None };
        self.ask_for_items(list, |ui, sessions: Vec<SessionInfo>| {
            sessions.into_iter().map(|info| ui.session_item(info)).collect()
        });
        Ok(())
    }

    fn session_item(&self, info: SessionInfo) -> Item {
        let detail = match self.activity.of(&info.id) {
            Some((Status::Waiting, _)) => "waiting for you".to_owned(),
            Some(_) => "working".to_owned(),
            None => figures::age(Timestamp::now().since(info.updated)),
        };
        let current = self.thread.id() == Some(&info.id);
        Item { value: info.id.0, label: info.title, detail, current }
    }

    fn confirm_delete(&mut self, session: SessionId, title: &str) -> Outcome {
        let picker = Picker::new(format!("Delete “{title}”?"), move |ui, item| {
            if item.value == "delete" {
                ui.delete_session(session.clone());
            }
            Ok(())
        });
        let choices = vec![Item::new("keep", "Keep it"), Item::new("delete", "Delete it for good")];
        self.open_picker(picker.with_items(choices));
        Ok(())
    }

    fn delete_session(&mut self, session: SessionId) {
        self.ask(SessionRequest::Delete { session: session.clone() }, move |ui, ()| {
            if ui.thread.id() == Some(&session) {
                ui.show(None);
            }
            ui.memory.forget(&session.0);
            ui.notify(Level::Info, "The session is deleted.");
        });
    }
}

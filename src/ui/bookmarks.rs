//! Bookmarks on messages. The engine stores them.

use anyhow::Context;

use super::Ui;
use super::command::{Call, Command, Outcome};
use super::find::found_item;
use super::picker::{Item, Picker};
use super::place::Place;
use crate::protocol::{FindRequest, Found, MessageId, Role, SessionId};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("bookmark.add", "Bookmark this message", |ui, call| {
        let (session, message) = ui.message_in_hand()?;
        ui.change_bookmark(FindRequest::AddBookmark { session, message, name: call.args.clone() })
    })
    .ex(&["bookmark"])
    .taking("NAME"),
    Command::new("bookmark.rename", "Name this message's bookmark", Ui::rename_bookmark)
        .taking("NAME"),
    Command::new("bookmark.remove", "Remove this message's bookmark", |ui, _| {
        let (session, message) = ui.bookmark_in_hand()?;
        ui.change_bookmark(FindRequest::RemoveBookmark { session, message })
    }),
    Command::new("bookmark.pick", "Go to a bookmark", |ui, _| ui.pick_bookmark())
        .ex(&["bookmarks"])
        .slash(&["bookmarks"]),
];

impl Ui {
    /// Shows the bookmarks in the open sessions.
    pub(super) fn load_bookmarks(&mut self) {
        self.ask(self.bookmarks_request(), Self::show_bookmarks);
    }

    fn bookmarks_request(&self) -> FindRequest {
        FindRequest::Bookmarks { directory: self.directory.clone() }
    }

    fn show_bookmarks(&mut self, all: Vec<Found>) {
        for thread in self.threads_mut() {
            let own = all.iter().filter(|found| Some(&found.session) == thread.id());
            let names = own.map(|found| (found.message, found.name.clone())).collect();
            thread.reader.transcript.set_bookmarks(names);
        }
    }

    fn change_bookmark(&mut self, request: FindRequest) -> Outcome {
        self.wait_for(request, |ui, done: Result<(), _>| {
            done?;
            ui.wait_for(ui.bookmarks_request(), |ui, all| {
                ui.show_bookmarks(all?);
                Ok(())
            })
        })
    }

    /// The message under the cursor in the transcript; from anywhere else, the last one.
    fn message_in_hand(&self) -> anyhow::Result<(SessionId, MessageId)> {
        let mut messages = self.thread.reader.transcript.messages().iter();
        let last = || messages.rfind(|it| !matches!(it.role, Role::Note { .. })).map(|it| it.id);
        let message =
            self.message_at_cursor().or_else(last).context("there is no conversation yet")?;
        Ok((self.begun()?, message))
    }

    fn bookmark_in_hand(&self) -> anyhow::Result<(SessionId, MessageId)> {
        let (session, message) = self.message_in_hand()?;
        let marked = self.thread.reader.transcript.bookmark_over(message);
        Ok((session, marked.context("this message has no bookmark")?))
    }

    fn rename_bookmark(&mut self, call: &Call) -> Outcome {
        let (session, message) = self.bookmark_in_hand()?;
        let rename = move |ui: &mut Ui, name: &str| {
            let (session, name) = (session.clone(), name.to_owned());
            ui.change_bookmark(FindRequest::RenameBookmark { session, message, name })
        };
        if !call.args.is_empty() {
            return rename(self, &call.args);
        }
        let name = self.thread.reader.transcript.bookmark(message).unwrap_or_default().to_owned();
        self.edit_line("Bookmark", "Give it a name, or none.", &name, rename);
        Ok(())
    }

    fn pick_bookmark(&mut self) -> Outcome {
        let remove = |ui: &mut Ui, item: Item| {
            let Some(Place::Session { session, at: Some(at), .. }) = item.place else {
                return Ok(());
            };
            let request = FindRequest::RemoveBookmark { session, message: at.message() };
            ui.wait_for(request, |ui, done: Result<(), _>| {
                done?;
                ui.load_bookmarks();
                ui.pick_bookmark()
            })
        };
        let picker = Picker::of_places("Bookmarks").on_delete(remove);
        self.open_picker(picker.when_empty("This directory's sessions have no bookmarks."));
        self.ask_for_items(self.bookmarks_request(), |ui, all: Vec<Found>| {
            all.into_iter().map(|found| found_item(found, &ui.directory, None)).collect()
        });
        Ok(())
    }
}

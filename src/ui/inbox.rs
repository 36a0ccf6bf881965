//! Everything that needs the user, across all sessions, as a quickfix list that keeps itself.
//!
//! Nothing here opens or moves anything unless a command asks. An item leaves when it is answered,
//! or, if it only reports, once its session has been on screen.

use anyhow::{Context, ensure};

use super::Ui;
use super::command::{Command, Outcome};
use super::picker::Item;
use super::place::Place;
use crate::protocol::{InboxItem, InboxRequest, Level, Need, SessionId};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("inbox.open", "List what needs you, in all sessions", |ui, _| {
        ensure!(ui.inbox_count() > 0, EMPTY);
        ui.fill_quickfix(SOURCE, ui.inbox_rows())?;
        ui.open_quickfix()
    })
    .ex(&["inbox"])
    .slash(&["inbox"]),
    Command::new("inbox.next", "Go to the next session that needs you", |ui, call| {
        ui.step_inbox(call.times().cast_signed())
    }),
    Command::new("inbox.dismiss", "Clear the inbox of all that waits for no answer", |ui, _| {
        ui.dismiss(|_| true);
        Ok(())
    }),
];

/// Its name as a quickfix list.
pub(super) const SOURCE: &str = "Inbox";
const EMPTY: &str = "the inbox is empty";

/// Those that wait for an answer, then those that went wrong, then the rest; each oldest first.
#[derive(Default)]
pub(super) struct Inbox(Vec<InboxItem>);

impl Inbox {
    fn has(&self, session: &SessionId) -> bool {
        self.0.iter().any(|item| item.session == *session)
    }
}

impl Ui {
    /// How many sessions need the user.
    pub(super) fn inbox_count(&self) -> usize {
        self.inbox.0.len()
    }

    pub(super) fn load_inbox(&mut self) {
        if !self.script.unattended {
            // A database that cannot be read is reported when it is needed.
            self.try_ask(InboxRequest::List, |ui, items| {
                ui.change_inbox(|inbox| *inbox = items.unwrap_or_default());
            });
        }
    }

    pub(super) fn set_inbox_item(&mut self, session: &SessionId, item: Option<InboxItem>) {
        if item.is_some() || self.inbox.has(session) {
            self.change_inbox(|inbox| {
                inbox.retain(|it| it.session != *session);
                inbox.extend(item);
            });
        }
    }

    /// Takes the news of the session on screen as read, if anyone is looking.
    pub(super) fn read_inbox(&mut self) {
        if let Some(session) = self.session().filter(|it| !self.unwatched && self.inbox.has(it)) {
            let session = session.clone();
            self.dismiss(|item| item.session == session);
        }
    }

    /// The list shrinks as it is walked, so a step starts from the session on screen and wraps.
    pub(super) fn step_inbox(&mut self, by: isize) -> Outcome {
        let items = &self.inbox.0;
        let is_here = |id| self.thread.family().any(|thread| thread.id() == Some(id));
        let here = items.iter().rposition(|item| is_here(&item.session));
        let from = here.map_or(if by > 0 { -1 } else { 0 }, usize::cast_signed);
        let next = from.saturating_add(by).checked_rem_euclid(items.len().cast_signed());
        let next = next.context(EMPTY)?.cast_unsigned();
        ensure!(Some(next) != here, "nothing else needs you");
        let InboxItem { session, need, .. } = items[next].clone();
        self.notify(Level::Info, format!("Inbox {} of {}: {need}", next + 1, items.len()));
        self.in_session(session, |_| Ok(()))
    }

    fn dismiss(&mut self, wanted: impl Fn(&InboxItem) -> bool) {
        let read = self.inbox.0.iter().filter(|item| !item.need.blocks() && wanted(item));
        for session in read.map(|item| item.session.clone()).collect::<Vec<_>>() {
            self.inbox.0.retain(|item| item.session != session);
            self.tell_quietly(InboxRequest::Dismiss { session });
            self.refill_quickfix(SOURCE, Self::inbox_rows);
        }
    }

    fn change_inbox(&mut self, change: impl FnOnce(&mut Vec<InboxItem>)) {
        change(&mut self.inbox.0);
        self.inbox
            .0
            .sort_by_key(|item| (!item.need.blocks(), item.need == Need::Finished, item.at));
        self.read_inbox();
        self.refill_quickfix(SOURCE, Self::inbox_rows);
    }

    fn inbox_rows(&self) -> Vec<Item> {
        let row = |InboxItem { session, title, directory, need, text, .. }: &InboxItem| {
            let project = directory.file_name().filter(|_| *directory != self.workspace);
            let project = project.map(|it| format!(" ({})", it.display())).unwrap_or_default();
            let colon = if text.is_empty() { "" } else { ": " };
            let item = Item::new(&session.0, format!("{need}{colon}{text}"));
            item.detail(format!("{title}{project}")).at(Place::end_of(session.clone()))
        };
        self.inbox.0.iter().map(row).collect()
    }
}

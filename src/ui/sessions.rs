//! Starting, finding, opening and deleting sessions.

use anyhow::Context;

use super::Ui;
use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use super::place::Place;
use super::thread::Thread;
use crate::protocol::{
    Failure, Level, SessionId, SessionInfo, SessionRequest, Snapshot, Status, Timestamp,
};
use crate::text::{Token, figures};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("session.new", "Start a new session", |ui, _| ui.new_session())
        .ex(&["new", "enew", "tabnew"])
        .slash(&["new"]),
    Command::new("session.pick", "Open a session", |ui, call| match call.args.as_str() {
        "" => ui.pick_session(),
        id => {
            ui.open_session(SessionId(id.to_owned()));
            Ok(())
        }
    })
    .ex(&["sessions"])
    .taking("ID")
    .slash(&["sessions", "resume"]),
];

impl Ui {
    /// The session on screen, for a command that needs one.
    pub(super) fn begun(&self) -> anyhow::Result<SessionId> {
        anyhow::ensure!(self.side_in_hand().is_none(), "that works in the main conversation");
        self.thread.id().cloned().context("this session has not begun")
    }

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

    /// Keys that are typed meanwhile go to the prompt, and so to that session.
    pub(super) fn open_session(&mut self, session: SessionId) {
        if let Some(tab) = self.tab_of(Some(&session)) {
            return self.attempt(|ui| ui.go_to_tab(tab));
        }
        self.opening += 1;
        self.try_ask(SessionRequest::Attach { session }, |ui, snapshot| {
            ui.opening -= 1;
            if let Err(error) = ui.adopt(snapshot) {
                ui.notify(Level::Error, format!("{error:#}"));
                ui.stay();
            }
        });
    }

    /// Does `then` once a session is on screen, and holds the keys back until then.
    pub(super) fn in_session(
        &mut self,
        session: SessionId,
        then: impl FnOnce(&mut Ui) -> Outcome + 'static,
    ) -> Outcome {
        self.ensure_settled()?;
        match self.tab_of(Some(&session)) {
            Some(tab) => self.go_to_tab(tab).and_then(|()| then(self)),
            None => self.wait_for(SessionRequest::Attach { session }, |ui, snapshot| {
                ui.adopt(snapshot).and_then(|()| then(ui))
            }),
        }
    }

    /// Goes on with the session that is on screen, there being no other to open.
    pub(super) fn stay(&mut self) {
        self.load_draft();
        self.settle_model(None);
        self.list_recent();
        self.list_interrupted();
    }

    /// Gives a session that has just been attached a tab.
    fn adopt(&mut self, snapshot: Result<Box<Snapshot>, Failure>) -> Outcome {
        let mut snapshot = *snapshot?;
        if let Some(tab) = self.tab_of(Some(&snapshot.info.id)) {
            return self.go_to_tab(tab);
        }
        self.resume_if_cut_off(&snapshot);
        self.activity.adopt(&snapshot);
        let sides = std::mem::take(&mut snapshot.sides);
        let thread = Thread::of(snapshot, &mut self.editor);
        self.open_tab(thread);
        self.load_sides(sides);
        self.load_bookmarks();
        self.list_interrupted();
        Ok(())
    }

    pub(super) fn resume_if_cut_off(&mut self, Snapshot { info, status, settings, .. }: &Snapshot) {
        if info.open_turn.is_none() || *status != Status::Idle {
            return;
        }
        let (session, mode) = (info.id.clone(), self.permission_mode);
        match settings.as_ref().and_then(|turn| self.flags.at_odds_with(turn)) {
            None => self.tell(SessionRequest::Resume { session, mode }),
            Some(flag) => self.notify(
                Level::Warning,
                format!("The interrupted turn is not resumed: {flag} differs from it."),
            ),
        }
    }

    /// There is one tab at most for a session that has not begun.
    pub(super) fn new_session(&mut self) -> Outcome {
        self.ensure_settled()?;
        match self.tab_of(None) {
            Some(tab) => self.go_to_tab(tab)?,
            None => {
                let thread = Thread::unbegun(&mut self.editor);
                self.open_tab(thread);
            }
        }
        self.list_recent();
        Ok(())
    }

    fn pick_session(&mut self) -> Outcome {
        let picker = Picker::new("Sessions", |ui, item| {
            ui.open_session(SessionId(item.value));
            Ok(())
        });
        let delete =
            |ui: &mut Ui, item: Item| ui.confirm_delete(SessionId(item.value), &item.label);
        self.open_picker(
            picker.previewing().on_delete(delete).when_empty("This directory has no sessions."),
        );
        self.list_interrupted();
        self.ask_for_items(self.sessions_request(), |ui, sessions: Vec<SessionInfo>| {
            sessions.into_iter().map(|info| ui.session_item(info)).collect()
        });
        Ok(())
    }

    pub(super) fn sessions_request(&self) -> SessionRequest {
        SessionRequest::List { directory: self.directory.clone(), limit: None }
    }

    /// What a session is doing, or else when it last did anything.
    pub(super) fn state_of(&self, info: &SessionInfo) -> (String, Token) {
        let (state, token) = match self.activity.of(&info.id) {
            Some((Status::Waiting, _)) => ("waiting for you", Token::Approval),
            Some((Status::Limited { .. }, _)) => ("limited", Token::Warning),
            Some(_) => ("working", Token::Muted),
            None if self.home.interrupted.contains(&info.id) => ("interrupted", Token::Warning),
            None => return (figures::age(Timestamp::now().since(info.updated)), Token::Muted),
        };
        (state.to_owned(), token)
    }

    pub(super) fn session_item(&self, info: SessionInfo) -> Item {
        let (detail, _) = self.state_of(&info);
        let current = self.thread.id() == Some(&info.id);
        let item = Item::new(&info.id.0, info.title).detail(detail);
        Item { current, ..item.at(Place::end_of(info.id)) }
    }
}

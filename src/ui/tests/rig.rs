//! The interface on a screen of any size, with sessions and files held in memory for an engine.

use std::collections::BTreeMap;
use std::path::Path;

use super::*;
use crate::text::{Pos, display};

pub struct Rig {
    pub ui: Ui,
    pub frame: Buffer,
    pub sessions: BTreeMap<String, Vec<Message>>,
    /// By path from the project.
    pub files: BTreeMap<String, String>,
    pub diff: Diff,
    pub staging: Staging,
    /// How many messages the interface has been sent.
    pub served: usize,
    /// What it has asked of the process.
    pub effects: Vec<Effect>,
}

/// Builds a conversation.
#[derive(Default)]
pub struct Talk(pub Vec<Message>);

impl Talk {
    pub fn user(self, text: &str) -> Self {
        self.add(Role::User, vec![Part::text(text)])
    }

    pub fn reply(self, text: &str) -> Self {
        self.step(vec![Part::text(text)])
    }

    pub fn call(self, command: &str, status: ToolStatus, output: &str) -> Self {
        let arguments = serde_json::json!({ "command": command }).to_string();
        let (name, result) = ("bash".to_owned(), ToolResult::new(output, ""));
        self.step(vec![Part::Tool(ToolCall {
            name,
            arguments,
            status,
            result,
            ..ToolCall::default()
        })])
    }

    pub fn step(self, parts: Vec<Part>) -> Self {
        let result = Some(StepResult::default());
        self.add(Role::Assistant { model: "a/model".parse().unwrap(), result }, parts)
    }

    /// Turns of a question and an answer, both numbered from 0.
    pub fn of_turns(turns: usize) -> Self {
        let turn = |talk: Self, n| talk.user(&format!("ask {n}.")).reply(&format!("answer {n}."));
        (0..turns).fold(Self::default(), turn)
    }

    fn add(mut self, role: Role, parts: Vec<Part>) -> Self {
        let id = 3 * (self.0.len() as i64 + 1);
        let turn = self.0.last().filter(|_| role != Role::User).map_or(TurnId(id), |it| it.turn);
        self.0.push(Message { id: MessageId(id), turn, created: Timestamp(0), role, parts });
        self
    }
}

impl Rig {
    /// On the session `s`, in Normal mode in the prompt, at 80x24.
    pub fn new(talk: Talk) -> Self {
        let mut rig = Self::at_home(talk);
        rig.ui.open_session(SessionId("s".into()));
        rig.keys("<Esc>");
        rig
    }

    /// As vireo starts, with `talk` as the session `s` of an earlier run.
    pub fn at_home(talk: Talk) -> Self {
        let (files, diff, staging, served, effects) = Default::default();
        let (frame, sessions) =
            (Buffer::empty(Rect::new(0, 0, 80, 24)), [("s".into(), talk.0)].into());
        let mut rig = Self {
            ui: unstarted("whichkeydelay=0"),
            frame,
            sessions,
            files,
            diff,
            staging,
            served,
            effects,
        };
        rig.ui.start(Start::New, Vec::new());
        rig.settle();
        rig
    }

    pub fn with_file(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.into(), text.into());
        self
    }

    /// Types them all before the engine answers anything, as a macro or a fast link does.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        Key::sequence(keys).into_iter().for_each(|key| self.ui.key(key, &mut Impatient));
        self.settle()
    }

    pub fn point(&mut self, pointer: Pointer, (x, y): (u16, u16)) -> &mut Self {
        self.ui.point(pointer, (x, y).into(), &mut Impatient);
        self.settle()
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.frame.resize(Rect::new(0, 0, width, height));
        self.settle()
    }

    pub fn tell(&mut self, session: &str, event: SessionEvent) -> &mut Self {
        self.ui.event(Event::Session { session: SessionId(session.into()), event });
        self.settle()
    }

    /// Answers and draws until the interface asks for nothing more.
    pub fn settle(&mut self) -> &mut Self {
        loop {
            self.ui.tick(&mut Impatient);
            let caret = self.ui.draw(&mut self.frame);
            assert!(caret.is_none_or(|it| self.frame.area.contains(it.position)), "{caret:?}");
            self.ui.after_frame();
            let effects: Vec<_> = std::iter::from_fn(|| self.ui.next_effect()).collect();
            if effects.is_empty() {
                return self;
            }
            for effect in effects {
                match effect {
                    Effect::Request(request, asked) => {
                        let result = self.answer(*asked);
                        self.ui.event(Event::Reply { request, result });
                    }
                    other => self.effects.push(other),
                }
            }
        }
    }

    pub fn screen(&self) -> String {
        let rows = self.frame.area.rows().map(|row| {
            let mut text = String::new();
            let mut cells = row.positions().map(|at| self.frame[at].symbol());
            while let Some(symbol) = cells.next() {
                text.push_str(symbol);
                cells.by_ref().take(display::width(symbol).saturating_sub(1)).for_each(drop);
            }
            text.trim_end().to_owned() + "\n"
        });
        rows.collect()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        assert!(self.screen().contains(text), "no {text:?} in:\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) -> &mut Self {
        assert!(!self.screen().contains(text), "{text:?} is in:\n{}", self.screen());
        self
    }

    /// The cell at which some ASCII text starts.
    #[track_caller]
    pub fn find(&mut self, text: &str) -> (u16, u16) {
        let screen = self.shows(text).screen();
        let (y, row) = screen.lines().enumerate().find(|(_, row)| row.contains(text)).unwrap();
        (display::width(&row[..row.find(text).unwrap()]) as u16, y as u16)
    }

    /// The cursor's line, with a bar at the cursor.
    pub fn line(&self) -> String {
        let (text, Pos { line, col }) =
            (self.ui.editor.buffer().text(), self.ui.editor.buffer().cursor());
        let line = text.line(line);
        format!("{}|{}", &line[..col], &line[col..])
    }

    pub fn yanked(&self) -> &str {
        &self.ui.editor.register('"').unwrap().text
    }

    pub fn prompt(&self) -> String {
        self.ui.text_of(self.ui.prompt.buffer)
    }

    fn answer(&mut self, request: Request) -> Result<Reply, Failure> {
        Ok(match request {
            Request::Session(SessionRequest::Attach { session }) => {
                let page = self.page(&session, PageAt::Before(MessageId(i64::MAX)), 50);
                let (info, status, approvals) = (self.info(&session.0), Status::Idle, Vec::new());
                Reply::Snapshot(Snapshot { info, page, status, approvals, ..snapshot() }.into())
            }
            Request::Session(SessionRequest::Page { session, at, limit }) => {
                Reply::Page(self.page(&session, at, limit))
            }
            Request::Session(SessionRequest::List { .. }) => {
                Reply::Sessions(self.sessions.keys().map(|id| self.info(id)).collect())
            }
            Request::Session(SessionRequest::AskAside { session, input, .. }) => {
                let id = format!("side{}", self.sessions.len());
                let talk = Talk::default().user(&input.text()).reply("Because of the 時計.");
                self.sessions.insert(id.clone(), talk.0.clone());
                let fork = Some(Fork { of: session, at: Seq(1), side: true, promoted: None });
                let info = SessionInfo { fork, ..self.info(&id) };
                let page = Page { messages: talk.0, has_earlier: true };
                Reply::Snapshot(Snapshot { info, page, ..Snapshot::default() }.into())
            }
            Request::Context(ContextRequest::List { session, .. }) => {
                let item = |message: &Message| ContextItem {
                    part: PartId { message: message.id, index: 0 },
                    kind: if message.role == Role::User { "you" } else { "reply" }.into(),
                    gist: crate::ui::canvas::gist(&message.text()),
                    treatment: Treatment::Kept,
                    whole_tokens: 2000,
                    kept_tokens: 2000,
                };
                Reply::Context(ContextListing {
                    fixed: vec![("the system prompt".into(), 600)],
                    items: self.sessions[&session.0].iter().map(item).collect(),
                    miss_price: Some(0.00001),
                })
            }
            Request::Find(FindRequest::Bookmarks { .. }) => Reply::Found(Vec::new()),
            Request::Undo(_) => Reply::Staging(self.staging.clone()),
            Request::Diff(DiffRequest::Hunks { .. }) => Reply::Diff(self.diff.clone()),
            Request::Job(_) => Reply::Jobs(Vec::new()),
            Request::Session(SessionRequest::CatchUp { session, .. }) => {
                let page = self.page(&session, PageAt::Before(MessageId(i64::MAX)), 50);
                let info = self.info(&session.0);
                Reply::CatchUp(CatchUp::Stale(
                    Snapshot { info, page, ..Snapshot::default() }.into(),
                ))
            }
            Request::Library(_) => Reply::Library(LibraryInfo::default()),
            Request::Model(ModelRequest::Resolve { .. }) => Reply::Model(None),
            Request::File(request) => self.answer_of_files(request)?,
            Request::Session(SessionRequest::Interrupted { .. }) => Reply::Sessions(Vec::new()),
            _ => Reply::Done,
        })
    }

    fn answer_of_files(&mut self, request: FileRequest) -> Result<Reply, Failure> {
        let name =
            |path: &Path| path.strip_prefix("/project").unwrap_or(path).display().to_string();
        let version = |text: Option<&String>| {
            FileVersion(text.map(|it| format!("{it:?}")).unwrap_or_default())
        };
        Ok(match request {
            FileRequest::List { .. } => {
                Reply::Files(FileList { paths: self.files.keys().cloned().collect(), cut: false })
            }
            FileRequest::Branch { .. } => Reply::Branch(Branch { name: Some("main".into()) }),
            FileRequest::Upload { name, .. } => Reply::Uploaded(name.into()),
            FileRequest::Folder { path } => {
                let inside = self
                    .files
                    .keys()
                    .filter_map(|it| Path::new(it).strip_prefix(name(&path)).ok()?.to_str());
                let mut paths: Vec<_> = inside
                    .flat_map(|it| it.split_inclusive('/').next())
                    .map(String::from)
                    .collect();
                paths.dedup();
                Reply::Files(FileList { paths, cut: false })
            }
            FileRequest::Grep { pattern, .. } => {
                let lines = self
                    .files
                    .iter()
                    .flat_map(|(path, text)| text.lines().enumerate().map(move |it| (path, it)));
                let found = lines.filter_map(|(path, (line, text))| {
                    Some(LineMatch {
                        path: path.clone(),
                        line,
                        col: text.find(&pattern)?,
                        text: text.into(),
                    })
                });
                Reply::Matches(found.collect())
            }
            FileRequest::Read { path, .. } => {
                let text = self.files.get(&name(&path));
                Reply::File(FileText {
                    version: version(text),
                    text: text.cloned().unwrap_or_default(),
                    path,
                })
            }
            FileRequest::Write { path, text, over, .. } => {
                let old = version(self.files.get(&name(&path)));
                if old.exists() && over.is_some_and(|over| over != old) {
                    return Err(Failure::new(FailureCode::Conflict, "it changed"));
                }
                self.files.insert(name(&path), text.clone());
                Reply::Written(version(Some(&text)))
            }
        })
    }

    fn info(&self, id: &str) -> SessionInfo {
        let title = self.sessions[id].first().map(Message::text).unwrap_or_default();
        let title = title.lines().next().unwrap_or_default().to_owned();
        SessionInfo {
            id: SessionId(id.into()),
            title,
            updated: Timestamp::now(),
            ..snapshot().info
        }
    }

    fn page(&mut self, session: &SessionId, at: PageAt, limit: usize) -> Page {
        let all = &self.sessions[&session.0];
        let end = match at {
            PageAt::Before(id) => all.partition_point(|it| it.id < id),
            PageAt::From(id) => (all.partition_point(|it| it.id < id) + limit).min(all.len()),
        };
        let messages = all[end.saturating_sub(limit)..end].to_vec();
        self.served += messages.len();
        Page { messages, has_earlier: end > limit }
    }
}

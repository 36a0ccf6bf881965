//! The interface: keys and engine events in; frames and [`Effect`]s out.
//!
//! It touches no terminal, file or engine itself. Keys go to the editor and come back as commands,
//! so nothing here knows which key does what.

mod approvals;
mod canvas;
mod command;
mod connect;
mod dialog;
mod draw;
mod field;
mod home;
mod input;
mod keys;
mod models;
mod notices;
mod overlay;
mod picker;
mod prompt;
mod queue;
mod reader;
mod requests;
mod sessions;
mod status;
mod thread;
mod which_key;

use std::path::PathBuf;
use std::time::Instant;

pub use draw::{Caret, CaretShape};
pub use input::Host;
pub use keys::{editor, load_keymaps};

use self::keys::Hints;
use self::models::Models;
use self::notices::Notices;
use self::overlay::Overlays;
use self::prompt::Prompt;
use self::reader::Reader;
use self::requests::Requests;
use self::thread::{Activity, Thread};
use crate::config::{Config, Diagnostic, Flags};
use crate::keymap::Scope;
use crate::protocol::{PartId, PermissionMode, Request, RequestId, SessionId};
use crate::theme::Theme;
use crate::vim::{BufferKind, Editor, Mode};

pub struct Ui {
    pub editor: Editor,
    theme: Theme,
    config: Config,
    flags: Flags,
    directory: PathBuf,
    memory: Box<dyn Memory>,

    focus: Focus,
    prompt: Prompt,
    thread: Thread,
    overlays: Overlays,
    notices: Notices,
    hints: Hints,

    activity: Activity,
    models: Models,
    permission_mode: PermissionMode,
    /// Replies that decide where the next message goes, and that it therefore waits for.
    opening: usize,
    approval_on_screen: Option<PartId>,

    input: input::State,
    requests: Requests,
    effects: Vec<Effect>,
}

/// What the interface starts from.
pub struct Surroundings {
    pub config: Config,
    pub flags: Flags,
    pub directory: PathBuf,
    pub theme: Theme,
    pub memory: Box<dyn Memory>,
}

/// The session to begin on.
#[derive(Debug, Clone)]
pub enum Start {
    New,
    Latest,
    Session(SessionId),
}

/// What the interface keeps between runs. It carries on without it if that fails.
pub trait Memory {
    fn draft(&self, owner: &str) -> String;
    fn set_draft(&self, owner: &str, text: &str);
    /// Oldest first.
    fn history(&self) -> Vec<String>;
    fn add_history(&self, text: &str);
    fn get(&self, key: &str) -> Option<String>;
    fn set(&self, key: &str, value: &str);
}

/// Something for the process to do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Request(RequestId, Request),
    /// Open this text in the user's editor, and give the result to [`Ui::set_draft`].
    EditDraft(String),
    Redraw,
    Suspend,
    Quit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Focus {
    Prompt,
    Transcript,
}

impl Ui {
    /// Ready to draw. It has the default keymap, and has asked nothing of its memory or the engine.
    pub fn new(Surroundings { config, flags, directory, theme, memory }: Surroundings) -> Self {
        let mut editor = keys::editor();
        let mut ui = Self {
            prompt: Prompt::new(editor.current()),
            thread: Thread::new(None, Reader::new(&mut editor)),
            overlays: Overlays::new(editor.add_buffer(BufferKind::OneLine)),
            permission_mode: flags.permission_mode(&config),
            editor,
            theme,
            config,
            flags,
            directory,
            memory,
            focus: Focus::Prompt,
            notices: Notices::default(),
            hints: Hints::default(),
            activity: Activity::default(),
            models: Models::default(),
            opening: 0,
            approval_on_screen: None,
            input: input::State::default(),
            requests: Requests::default(),
            effects: Vec::new(),
        };
        ui.set_focus(Focus::Prompt);
        ui.editor.set_mode(Mode::Insert);
        ui
    }

    pub fn start(&mut self, start: Start, problems: Vec<Diagnostic>) {
        self.report(problems);
        match start {
            Start::New => self.stay(),
            Start::Latest => self.open_latest(),
            Start::Session(session) => self.open_session(session),
        }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// When to call [`Self::tick`]. There is no such time while nothing is going on.
    pub fn deadline(&self) -> Option<Instant> {
        [self.input_deadline(), self.spinner_deadline(), self.prompt.save_by]
            .into_iter()
            .flatten()
            .min()
    }

    /// Work that can wait until the frame is on screen.
    pub fn after_frame(&mut self) {
        self.save_draft_when_due();
        self.page_in();
    }

    /// The session on screen, if it has begun.
    pub fn session(&self) -> Option<&SessionId> {
        self.thread.id()
    }

    fn set_focus(&mut self, focus: Focus) {
        self.focus = focus;
        self.refocus();
    }

    /// Points the editor at whatever has the keyboard now.
    fn refocus(&mut self) {
        let (buffer, scopes) = self.overlays.focus().unwrap_or_else(|| match self.focus {
            Focus::Prompt => (self.prompt.buffer, vec![Scope::view("prompt")]),
            Focus::Transcript => {
                (self.thread.reader.buffer, vec![Scope::view("transcript"), Scope::view("reader")])
            }
        });
        self.editor.focus(buffer);
        self.editor.set_scopes(scopes);
        self.hints.forget();
        self.sync_reader();
    }
}

//! The interface: keys and engine events in; frames and [`Effect`]s out.
//!
//! It touches no terminal, file or engine itself. Keys go to the editor and come back as commands,
//! so nothing here knows which key does what.

mod activity;
mod agents;
mod app;
mod approvals;
mod attach;
mod attention;
mod backends;
mod bookmarks;
mod branches;
mod canvas;
mod command;
mod completion;
mod connect;
mod context;
mod dialog;
mod document;
mod draw;
mod extend;
mod field;
mod files;
mod find;
mod glimpse;
mod health;
mod help;
mod home;
mod inbox;
mod input;
mod jobs;
mod keys;
mod language;
mod leaving;
mod memory;
mod menu;
mod models;
mod mouse;
mod notices;
mod overlay;
mod paging;
mod palette;
mod picker;
mod place;
mod prompt;
mod questions;
mod queue;
mod quickfix;
mod quote;
mod reader;
mod remote;
mod requests;
mod review;
mod script;
mod services;
mod sessions;
mod side;
mod status;
mod structure;
mod subagents;
mod tabs;
mod terminal;
#[cfg(test)]
mod tests;
mod text_rows;
mod text_view;
mod themes;
mod thread;
mod todos;
mod undo;
mod undo_tree;
mod upkeep;
mod usage;
mod view;
mod which_key;
mod window;
mod workspaces;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

pub use attention::Alert;
pub use canvas::Label;
pub use draw::{Caret, CaretShape};
pub use extend::{
    Align, Anchor, Choice, DialogSize, Element, FETCHED, FloatSpec, Kind, Painter, PaneSpec,
    Placement, QUERIES, Tag,
};
pub use glimpse::Glimpse;
pub use health::Facts;
pub use input::{Host, MOMENT};
pub use keys::{KEYMAP_FILE, editor, load_keymaps};
pub use memory::{Forgetful, Memory};
pub use models::LAST_PICKED_MODEL;
pub use mouse::Pointer;
pub use remote::Remote;
pub use script::{Offer, OnError, PluginOrder, ScriptCall, Scripts};

use self::activity::Activity;
use self::agents::Agents;
use self::completion::Completion;
use self::document::Document;
use self::extend::Extensions;
use self::files::Files;
use self::home::Home;
use self::keys::Hints;
use self::models::Models;
use self::notices::Notices;
use self::overlay::Overlays;
use self::prompt::Prompt;
use self::quickfix::Quickfix;
use self::requests::Requests;
use self::tabs::Tabs;
use self::thread::Thread;
use self::which_key::WhichKey;
use crate::config::{Config, Diagnostic, Flags};
use crate::keymap::Scope;
use crate::protocol::{PermissionMode, Request, RequestId, SessionId};
use crate::syntax::Highlighter;
use crate::theme::Themes;
use crate::vim::{BufferId, BufferKind, Editor, Mode};

pub struct Ui {
    pub editor: Editor,
    /// Colours nothing, unless whoever draws puts in one that can wake it.
    pub highlighter: Rc<Highlighter>,
    /// The server that the engine is in, if any.
    pub remote: Option<Remote>,
    themes: Themes,
    config: Config,
    flags: Flags,
    /// That of the session on screen.
    directory: PathBuf,
    /// Where a new session begins.
    workspace: PathBuf,
    memory: Box<dyn Memory>,

    focus: Focus,
    prompt: Prompt,
    /// The tab on screen.
    thread: Thread,
    tabs: Tabs,
    files: Files,
    quickfix: Quickfix,
    review: Option<review::Review>,
    terminals: terminal::Terminals,
    home: Home,
    overlays: Overlays,
    notices: Notices,
    document: Option<Document>,
    /// The pages of the manual that links were followed from, each with its line, then this one.
    help_trail: Vec<(String, usize)>,
    hints: Hints,
    which_key: WhichKey,
    completion: Option<Completion>,
    /// What is wrong in the user's files.
    problems: Vec<Diagnostic>,

    activity: Activity,
    inbox: inbox::Inbox,
    ties: leaving::Ties,
    models: Models,
    agents: Agents,
    services: services::Services,
    /// The other agents, as the engine last listed them.
    backends: Vec<crate::protocol::BackendInfo>,
    permission_mode: PermissionMode,
    /// Replies that decide where the next message goes, and that it therefore waits for.
    opening: usize,
    /// Whether all the rules that "always" would save are shown with the request.
    rules_on_screen: bool,

    /// The size of the last frame.
    screen: ratatui::layout::Size,
    /// Where the last frame had the terminal's cursor.
    caret: Option<ratatui::layout::Position>,
    /// Where the last frame had the prompt, if it can be painted again alone.
    echo_area: Option<ratatui::layout::Rect>,
    press: Option<mouse::Press>,
    /// The terminal has said that it lost the keyboard.
    unwatched: bool,
    input: input::State,
    requests: Requests,
    script: script::State,
    extensions: Extensions,
    effects: VecDeque<Effect>,
}

/// What the interface starts from.
pub struct Surroundings {
    /// From [`editor`].
    pub editor: Editor,
    pub config: Config,
    pub flags: Flags,
    pub directory: PathBuf,
    pub themes: Themes,
    pub memory: Box<dyn Memory>,
}

/// The session to begin on.
#[derive(Debug, Clone)]
pub enum Start {
    New,
    Latest,
    Session(SessionId),
}

/// Something for the process to do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Request(RequestId, Box<Request>),
    /// Open this text in the user's editor, and give the result to [`Ui::set_draft`].
    EditDraft(String),
    /// Save the clipboard's image as a file, and give that to [`Ui::attach`].
    PasteImage,
    /// Call [`Ui::show_health`].
    CheckHealth,
    /// Set this key of the user's config to this TOML.
    SaveSetting {
        key: &'static str,
        value: String,
    },
    /// Give this web or mail address to the desktop.
    OpenLink(String),
    Alert(Alert),
    Redraw,
    Suspend,
    Quit,
    /// Quit, and leave the engine to its work.
    Detach,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Focus {
    Prompt,
    /// The active one.
    Window,
}

impl Ui {
    /// Ready to draw. It has asked nothing of its memory or the engine.
    pub fn new(surroundings: Surroundings) -> Self {
        let Surroundings { mut editor, config, flags, directory, themes, memory } = surroundings;
        let mut ui = Self {
            prompt: Prompt::new(editor.current()),
            thread: Thread::unbegun(&mut editor),
            tabs: Tabs::default(),
            files: Files::default(),
            quickfix: Quickfix::new(&mut editor),
            review: None,
            terminals: terminal::Terminals::default(),
            home: Home::default(),
            overlays: Overlays::new(editor.add_buffer(BufferKind::OneLine)),
            extensions: Extensions::new(&mut editor),
            permission_mode: flags.permission_mode(&config),
            editor,
            highlighter: Rc::default(),
            remote: None,
            themes,
            config,
            flags,
            workspace: directory.clone(),
            directory,
            memory,
            focus: Focus::Prompt,
            notices: Notices::default(),
            document: None,
            help_trail: Vec::new(),
            hints: Hints::default(),
            which_key: WhichKey::default(),
            completion: None,
            problems: Vec::new(),
            activity: Activity::default(),
            inbox: inbox::Inbox::default(),
            ties: leaving::Ties::default(),
            models: Models::default(),
            agents: Agents::default(),
            services: services::Services::default(),
            backends: Vec::new(),
            opening: 0,
            rules_on_screen: false,
            screen: Default::default(),
            caret: None,
            echo_area: None,
            press: None,
            unwatched: false,
            input: input::State::default(),
            requests: Requests::default(),
            script: script::State::default(),
            effects: VecDeque::new(),
        };
        if ui.config.mouse == Some(false) {
            ui.editor.options.mouse.clear();
        }
        ui.set_focus(Focus::Prompt);
        ui.editor.set_mode(Mode::Insert);
        ui
    }

    pub fn start(&mut self, start: Start, problems: Vec<Diagnostic>) {
        self.report(problems);
        self.report_new(self.themes.check());
        self.start_mcp_servers();
        match start {
            Start::New => self.stay(),
            Start::Latest => self.open_latest(),
            Start::Session(session) => self.open_session(session),
        }
        self.load_inbox();
        self.mention_detached_terminals();
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// When to call [`Self::tick`]. There is no such time while nothing is going on.
    pub fn deadline(&self) -> Option<Instant> {
        let drawing = [
            self.input_deadline(),
            self.spinner_deadline(),
            self.picker_deadline(),
            self.suggestion_deadline(),
            self.script.scripts.as_ref().and_then(|scripts| scripts.deadline(self)),
        ];
        drawing
            .into_iter()
            .chain([self.prompt.save_by, self.files.keep_by, self.thread.jobs.due])
            .flatten()
            .min()
    }

    /// Work that can wait until the frame is on screen.
    pub fn after_frame(&mut self) {
        self.save_draft_when_due();
        self.keep_files_when_due();
        self.page_in();
        self.remember_panel();
        self.relist_context_when_due();
        self.list_jobs_when_due();
        self.fetch_staging_when_due();
        self.refresh_review_when_due();
        self.fit_terminals();
    }

    /// The session on screen, if it has begun.
    pub fn session(&self) -> Option<&SessionId> {
        self.thread.id()
    }

    fn set_focus(&mut self, focus: Focus) {
        self.focus = focus;
        self.yield_keyboard(focus);
        self.refocus();
    }

    /// Points the editor at whatever has the keyboard now.
    fn refocus(&mut self) {
        self.remember_marks();
        self.settle_address();
        self.editor.focus(self.keyboard().0);
        self.update_suggestions(false);
        if let Some(id) = self.focused_window() {
            self.view(id).enter();
        }
    }

    fn update_scopes(&mut self) {
        let scopes = self.keyboard().1;
        if self.editor.scopes() != scopes {
            self.editor.set_scopes(scopes);
            self.hints.forget();
        }
    }

    /// The buffer that has the keyboard, and its scopes.
    fn keyboard(&self) -> (BufferId, Vec<Scope>) {
        if let Some(overlay) = self.overlays.focus() {
            return overlay;
        }
        let (buffer, scopes) = self.added_keyboard().unwrap_or_else(|| match self.focus {
            Focus::Prompt => {
                let menu = self.is_suggesting().then(|| Scope::overlay("completion"));
                (self.prompt.buffer, menu.into_iter().chain([Scope::view("prompt")]).collect())
            }
            Focus::Window => (self.thread.windows.active().buffer, self.window_scopes()),
        });
        (buffer, self.extensions.scopes().chain(scopes).collect())
    }
}

//! The interface as a process: the terminal, the engine and the loop between them.
//!
//! The first frame waits for nothing. After it, a frame is drawn only when something has happened:
//! at once for a key, and otherwise when [`Pace`] says.

pub mod bench;
mod clipboard;
mod desktop;
mod dropped;
mod editor;
mod inbox;
mod keymaps;
mod memory;
mod pace;
mod terminal;

#[cfg(any(test, fuzzing))]
pub use terminal::fuzz;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;
use ratatui::buffer::Buffer;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

pub use self::desktop::open as open_link;
use self::inbox::Inbox;
use self::keymaps::Keymaps;
use self::memory::Memory;
use self::pace::{Cause, Pace};
use self::terminal::{
    Cursor, CursorShape, Input, MAX_PASTE_BYTES, Mouse, Terminal, TerminalEvent, Wheel,
};
use crate::ahead::ahead;
use crate::client::{Link, Transport};
use crate::config::{self, Diagnostic, Flags, Paths};
use crate::engine::Setup;
use crate::keymap::Key;
use crate::plugin::Plugins;
use crate::protocol::{Ending, Event, Level, Request, RequestId, SessionId};
use crate::syntax::Highlighter;
use crate::theme::{Colors, Themes};
use crate::ui::{
    self, Alert, Caret, CaretShape, Effect, Facts, Host, Pointer, Remote, Start, Surroundings, Ui,
    load_keymaps,
};

const ROWS_PER_NOTCH: isize = 3;

pub struct Launch {
    pub setup: Setup,
    pub engine: Box<dyn Transport>,
    /// The server that the engine is in, unless it is a child.
    pub remote: Option<Remote>,
    pub flags: Flags,
    pub directory: PathBuf,
    pub start: Start,
    /// To be sent at once.
    pub prompt: Option<String>,
    pub problems: Vec<Diagnostic>,
}

/// Runs the interface until the user leaves, and returns the session that was on screen and the
/// exit status.
pub fn run(
    Launch { setup, engine, remote, flags, directory, start, prompt, mut problems }: Launch,
) -> anyhow::Result<(Option<SessionId>, u8)> {
    let inbox = Inbox::default();
    let link = Link::new(engine, inbox.engine_line())?;
    // A new session's first frame needs no engine, and comes sooner with both cores to itself.
    if !matches!(start, Start::New) {
        link.open();
    }
    let memory = Box::new(Memory::open(setup.paths.state.clone())?);
    let (config, layers) = (setup.config.clone(), setup.layers.clone());
    let looks_and_keys = ahead(move || {
        let themes = Themes::new(&layers, config.theme.clone(), Colors::from_env(), &mut problems);
        (themes, ui::editor(&config, &layers, &mut problems), config, problems)
    })?;
    let terminal = Terminal::open(setup.config.mouse.unwrap_or(true), inbox.terminal_line())?;
    let mut plugins = Plugins::new(&setup, inbox.redraw_line())?;
    let keymaps = Keymaps::new(&setup.layers, &setup.paths, &directory);
    let (themes, editor, config, mut problems) = looks_and_keys();
    let mut ui = Ui::new(Surroundings { editor, config, flags, directory, themes, memory });
    ui.remote = remote;
    ui.highlighter = Highlighter::new(inbox.redraw_line()).into();
    let mut outside = Outside { terminal, inbox, link };
    // First, since `keymap.toml` may name the commands that Lua registers.
    plugins.start(&mut ui, &mut outside, &mut problems);
    problems.extend(load_keymaps(&mut ui.editor.keymap, &setup.layers));
    let paths = setup.layers.user_folder().map(|_| setup.paths.clone());
    let pasted = setup.paths.cache.join("pasted");

    let mut app = App {
        ui,
        outside,
        keymaps,
        paths,
        pasted,
        kitty_keyboard: false,
        frame: Buffer::default(),
    };
    let result = app.run(start, prompt, problems);
    app.ui.save_work();
    let status = plugins.stop(&mut app.ui, &mut app.outside);
    let Outside { terminal, link, .. } = app.outside;
    // The terminal is given back before the engine is waited for.
    drop(terminal);
    link.close(match result {
        _ if app.ui.remote.is_some() => None,
        Ok(Exit::Quit) => Some(Ending::Stop),
        Ok(Exit::Signal(SIGINT | SIGTERM)) => Some(Ending::Suspend),
        // A terminal that cannot be written to has hung up, too.
        Ok(Exit::Detach | Exit::Signal(_)) | Err(_) => None,
    });
    let status = match result? {
        Exit::Quit | Exit::Detach => status,
        Exit::Signal(signal) => 128 + signal as u8,
    };
    Ok((app.ui.session().cloned(), status))
}

struct App {
    ui: Ui,
    outside: Outside,
    keymaps: Keymaps,
    /// `None` if the user's files are not to be touched.
    paths: Option<Paths>,
    /// Where images from the clipboard are kept.
    pasted: PathBuf,
    kitty_keyboard: bool,
    frame: Buffer,
}

struct Outside {
    terminal: Terminal,
    inbox: Inbox,
    link: Link,
}

/// What ends the interface.
enum Exit {
    Quit,
    Detach,
    Signal(i32),
}

type Flow = ControlFlow<Exit>;

impl App {
    fn run(
        &mut self,
        start: Start,
        prompt: Option<String>,
        problems: Vec<Diagnostic>,
    ) -> anyhow::Result<Exit> {
        if matches!(start, Start::New) {
            self.draw()?;
        }
        self.ui.start(start, problems);
        if let Some(text) = prompt.filter(|it| !it.trim().is_empty()) {
            self.ui.send_as_typed(text, &mut self.outside);
        }
        let mut pace = Pace::default();
        pace.want(Cause::Reply, Instant::now());
        loop {
            if let Flow::Break(exit) = self.obey()? {
                return Ok(exit);
            }
            self.outside.terminal.set_escape_wait(self.ui.editor.options.ttimeoutlen);
            let due = self.ui.deadline();
            let wake_at = [due, pace.due()].into_iter().flatten().min();
            self.outside.inbox.wait(wake_at);

            let typed = !self.outside.inbox.terminal.is_empty();
            let is_text = matches!(
                self.outside.inbox.terminal.as_slices(),
                ([TerminalEvent::Input(Input::Key(key))], []) if key.text().is_some()
            );
            if typed {
                self.keymaps.refresh(&mut self.ui);
            }
            while let Some(event) = self.outside.inbox.terminal.pop_front() {
                if let Flow::Break(exit) = self.terminal_event(event)? {
                    return Ok(exit);
                }
            }
            if is_text {
                self.echo()?;
            }
            if typed {
                self.draw()?;
                pace.drawn(Instant::now());
            }
            let now = Instant::now();
            if std::mem::take(&mut self.outside.inbox.redraw) {
                pace.want(Cause::Chore, now);
            }
            if std::mem::take(&mut self.outside.inbox.engine) {
                for event in self.outside.link.events() {
                    pace.want((&event).into(), now);
                    self.ui.event(event);
                }
            }
            if due.is_some_and(|due| due <= now) {
                self.ui.tick(&mut self.outside);
                pace.want(Cause::Chore, now);
            }
            if pace.due().is_some_and(|due| due <= now) {
                self.draw()?;
                pace.drawn(Instant::now());
            }
            self.ui.after_frame();
        }
    }

    fn terminal_event(&mut self, event: TerminalEvent) -> anyhow::Result<Flow> {
        let Self { ui, outside, .. } = self;
        match event {
            TerminalEvent::Input(Input::Key(key)) => ui.key(key, outside),
            TerminalEvent::Input(Input::Paste(text)) => match dropped::files(&text) {
                Some(files) if ui.needs_upload(&files) => {
                    files.iter().for_each(|it| upload(ui, it))
                }
                Some(files) => ui.paste_files(text, &files, outside),
                None => ui.paste(text, outside),
            },
            TerminalEvent::Input(Input::PasteTooLarge) => {
                ui.notify(
                    Level::Error,
                    format!("a paste may be {} MiB at most", MAX_PASTE_BYTES >> 20),
                );
            }
            TerminalEvent::Input(Input::Wheel(wheel, at)) => {
                let rows = if wheel == Wheel::Up { -ROWS_PER_NOTCH } else { ROWS_PER_NOTCH };
                ui.point(Pointer::Wheel(rows), at, outside);
            }
            TerminalEvent::Input(Input::Mouse(mouse, at)) => {
                let pointer = match mouse {
                    Mouse::Press => Pointer::Press,
                    Mouse::Drag => Pointer::Drag,
                    Mouse::Release => Pointer::Release,
                };
                ui.point(pointer, at, outside);
            }
            TerminalEvent::Input(Input::Focus(focused)) => ui.set_watched(focused),
            TerminalEvent::Input(Input::KittyKeyboard) => self.kitty_keyboard = true,
            TerminalEvent::Input(Input::Background(color)) => ui.set_background(color),
            TerminalEvent::Input(Input::SchemeChanged) => outside.terminal.ask()?,
            TerminalEvent::Resize => outside.terminal.invalidate(),
            TerminalEvent::Suspend => self.suspend(),
            TerminalEvent::Continued => outside.terminal.reclaim()?,
            TerminalEvent::Interrupt => return Ok(Flow::Break(Exit::Signal(SIGINT))),
            TerminalEvent::Terminate => return Ok(Flow::Break(Exit::Signal(SIGTERM))),
            TerminalEvent::Closed => return Ok(Flow::Break(Exit::Signal(SIGHUP))),
        }
        self.obey()
    }

    fn obey(&mut self) -> anyhow::Result<Flow> {
        while let Some(effect) = self.ui.next_effect() {
            match effect {
                Effect::Request(id, request) => self.outside.link.send(id, *request),
                Effect::EditDraft(text) => {
                    match self.outside.terminal.lend(|| editor::edit(&text))? {
                        Ok(text) => self.ui.set_draft(&text),
                        Err(error) => self.ui.notify(Level::Error, format!("{error:#}")),
                    }
                }
                Effect::PasteImage => match clipboard::save_image(&self.pasted) {
                    Ok(file) if self.ui.remote.is_some() => upload(&mut self.ui, &file),
                    Ok(file) => self.ui.attach(&file),
                    Err(error) => self.ui.notify(Level::Error, format!("{error:#}")),
                },
                Effect::CheckHealth => {
                    let clipboard = clipboard::command_name();
                    self.ui.show_health(&Facts { kitty_keyboard: self.kitty_keyboard, clipboard });
                }
                Effect::SaveSetting { key, value } => {
                    if let Some(paths) = &self.paths
                        && let Err(error) = config::set_key(paths, None, key, &value)
                    {
                        self.ui.notify(Level::Error, format!("`{key}` is not saved: {error:#}"));
                    }
                }
                Effect::OpenLink(link) => match desktop::open(&link) {
                    Ok(()) => self.ui.notify(Level::Info, format!("Opened {link}")),
                    Err(error) => self.ui.notify(Level::Error, format!("{error:#}")),
                },
                Effect::Alert(Alert { bell, desktop }) => {
                    if let Some((title, body)) = desktop {
                        self.outside.terminal.notify(&title, &body)?;
                    }
                    if bell {
                        self.outside.terminal.bell()?;
                    }
                }
                Effect::Redraw => self.outside.terminal.invalidate(),
                Effect::Suspend => self.suspend(),
                Effect::Quit => return Ok(Flow::Break(Exit::Quit)),
                Effect::Detach => return Ok(Flow::Break(Exit::Detach)),
            }
        }
        Ok(Flow::Continue(()))
    }

    fn suspend(&mut self) {
        self.ui.save_work();
        if let Err(error) = self.outside.terminal.suspend() {
            self.ui.notify(Level::Error, format!("{error:#}"));
        }
    }

    /// Shows a typed character ahead of the rest of its frame.
    fn echo(&mut self) -> anyhow::Result<()> {
        let Some((area, caret)) = self.ui.echo(&mut self.frame) else { return Ok(()) };
        (self.outside.terminal.draw(&self.frame, area, Some(cursor(caret))))
            .context("cannot write to the terminal")
    }

    fn draw(&mut self) -> anyhow::Result<()> {
        self.frame.resize(self.outside.terminal.area());
        let cursor = self.ui.draw(&mut self.frame).map(cursor);
        let terminal = &mut self.outside.terminal;
        (terminal.set_cursor_color(self.ui.caret_color()))
            .and_then(|()| terminal.draw(&self.frame, self.frame.area, cursor))
            .and_then(|_| terminal.set_mouse(!self.ui.editor.options.mouse.is_empty()))
            .and_then(|()| self.ui.title().map_or(Ok(()), |title| terminal.set_title(&title)))
            .context("cannot write to the terminal")
    }
}

/// Attaches a file of this machine's, which a server cannot read by itself.
fn upload(ui: &mut Ui, file: &Path) {
    match dropped::read(file) {
        Ok(bytes) => ui.upload(&file.file_name().unwrap_or_default().to_string_lossy(), &bytes),
        Err(error) => ui.notify(Level::Error, format!("cannot attach {}: {error}", file.display())),
    }
}

fn cursor(Caret { position, shape }: Caret) -> Cursor {
    let shape = match shape {
        CaretShape::Block => CursorShape::Block,
        CaretShape::Bar => CursorShape::Bar,
        CaretShape::Underline => CursorShape::Underline,
    };
    Cursor { position, shape }
}

impl Host for Outside {
    fn copy(&mut self, register: char, text: &str) {
        clipboard::copy(register, text, &mut self.terminal);
    }

    fn paste(&mut self, register: char) -> Option<String> {
        clipboard::paste(register)
    }

    fn pending_keys(&mut self) -> Vec<Key> {
        self.inbox.collect();
        let keys = self.inbox.terminal.iter().filter_map(|event| match event {
            TerminalEvent::Input(Input::Key(key)) => Some(*key),
            _ => None,
        });
        keys.collect()
    }

    fn exchange(&mut self, requests: Vec<(RequestId, Request)>) -> anyhow::Result<Option<Event>> {
        requests.into_iter().for_each(|(id, request)| self.link.send(id, request));
        Ok(self.link.next_within(ui::MOMENT))
    }

    fn is_closing(&mut self) -> bool {
        use TerminalEvent::{Closed, Interrupt, Terminate};
        self.inbox.terminal.iter().any(|event| matches!(event, Interrupt | Terminate | Closed))
    }
}

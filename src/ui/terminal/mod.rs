//! The engine's terminals as buffers: the rows that have scrolled off, and then the screen's.
//!
//! In Terminal mode keys go to the program. In any other, the buffer is read-only text.

mod keys;

use std::collections::VecDeque;
use std::num::NonZeroU16;

use anyhow::{Context, ensure};
use ratatui::layout::{Position, Rect};

use super::canvas::{Canvas, Label, gist};
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use super::text_rows::Row;
use super::text_view::{Colors, Decor};
use super::{Focus, Ui};
use crate::protocol::{
    Failure, FailureCode, Level, TERMINAL_HISTORY, TerminalEvent, TerminalId, TerminalInfo,
    TerminalRequest, TerminalScreen, TerminalSize, TerminalState, TerminalUpdate,
};
use crate::text::figures::counted;
use crate::text::{Pos, Token};
use crate::transcript::Output;
use crate::vim::{Buffer, BufferId, BufferKind, Editor, Input, Mode};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("terminal.open", "Run a shell or a command in a terminal", Ui::open_terminal)
        .ex(&["terminal", "ter"])
        .taking("COMMAND")
        .slash(&["terminal"]),
    Command::new("terminal.pick", "Go to a terminal, also a detached one", |ui, _| {
        ui.pick_terminal()
    })
    .ex(&["terminals"]),
    Command::new("terminal.enter", "Type to the terminal's program", |ui, _| ui.enter_terminal()),
    Command::new("terminal.leave", "Back to Normal mode", |ui, _| {
        ui.editor.set_mode(Mode::Normal);
        Ok(())
    }),
    Command::new("terminal.close", "End the terminal and its program", |ui, _| {
        let id = ui.shown_terminal().context(NONE_HERE)?.info.id.clone();
        ui.close_terminal(&id);
        Ok(())
    }),
];

const NONE_HERE: &str = "this window shows no terminal";

/// Those that this interface is attached to.
#[derive(Default)]
pub(super) struct Terminals(Vec<Terminal>);

pub(super) struct Terminal {
    info: TerminalInfo,
    buffer: BufferId,
    /// The buffer's lines, with their colours. The first `history` have left the screen.
    lines: VecDeque<Output>,
    history: usize,
    screen: Vec<String>,
    state: TerminalState,
    /// The last that was asked for.
    size: Option<TerminalSize>,
}

impl Terminals {
    pub fn get(&self, buffer: BufferId) -> Option<&Terminal> {
        self.0.iter().find(|terminal| terminal.buffer == buffer)
    }

    fn named(&mut self, id: &TerminalId) -> Option<&mut Terminal> {
        self.0.iter_mut().find(|terminal| terminal.info.id == *id)
    }
}

impl Terminal {
    pub fn decor(&self) -> Decor<'_> {
        Decor { colors: Colors::Program(&self.lines), ..Decor::PLAIN }
    }

    pub fn title(&self, look: Token) -> Label {
        let state = self.info.exit.map(|status| format!(" [exit {status}]"));
        Label::new(name(&self.info), look).then(state.unwrap_or_default(), Token::Muted)
    }

    fn cursor_line(&self) -> usize {
        self.history + usize::from(self.state.cursor.0)
    }

    fn apply(&mut self, update: &TerminalUpdate, editor: &mut Editor) {
        update.apply(&mut self.screen);
        let new: Vec<_> =
            update.scrolled.iter().chain(&self.screen).map(|row| Output::row(row)).collect();
        let texts: Vec<_> = new.iter().map(|row| row.text(0)).collect();
        editor.splice_lines(self.buffer, self.history..usize::MAX, &texts);
        self.lines.truncate(self.history);
        self.lines.extend(new);

        let excess = (self.history + update.scrolled.len()).saturating_sub(TERMINAL_HISTORY);
        editor.splice_lines(self.buffer, 0..excess, &[""; 0]);
        self.lines.drain(..excess);
        self.history = self.history + update.scrolled.len() - excess;
        self.state = update.state.clone();
    }
}

fn name(info: &TerminalInfo) -> String {
    info.command
        .as_deref()
        .map_or("Terminal".to_owned(), |command| format!("Terminal: {}", gist(command)))
}

fn size_of(area: Rect) -> Option<TerminalSize> {
    Some(TerminalSize {
        rows: NonZeroU16::new(area.height)?,
        columns: NonZeroU16::new(area.width)?,
    })
}

impl Ui {
    pub(super) fn terminal_event(&mut self, id: TerminalId, event: TerminalEvent) {
        let Some(terminal) = self.terminals.named(&id) else { return };
        let (buffer, is_shell) = (terminal.buffer, terminal.info.command.is_none());
        match event {
            TerminalEvent::Updated(update) => self.update_terminal(&id, &update),
            TerminalEvent::Lagged => self.reattach_terminal(id),
            TerminalEvent::Closed => self.forget_terminal(buffer),
            // As in Neovim, a shell that was left leaves nothing to read.
            TerminalEvent::Exited(0) if is_shell => self.close_terminal(&id),
            TerminalEvent::Exited(status) => {
                terminal.info.exit = Some(status);
                if self.editor.current() == buffer && self.editor.mode() == Mode::Terminal {
                    self.editor.set_mode(Mode::Normal);
                }
            }
        }
    }

    /// What is typed in Terminal mode, and is no mapping.
    pub(super) fn type_in_terminal(&mut self, input: &Input) {
        if let Some(terminal) = self.terminals.get(self.editor.current()) {
            let (buffer, text) = (terminal.buffer, keys::encode(input, &terminal.state));
            self.tell(TerminalRequest::Input { terminal: terminal.info.id.clone(), text });
            self.follow_terminal(buffer);
        }
    }

    /// A terminal takes the size of the window that it was last used in.
    pub(super) fn fit_terminals(&mut self) {
        let mut requests = Vec::new();
        for terminal in self.terminals.0.iter_mut().filter(|it| it.info.exit.is_none()) {
            let window = self.thread.windows.iter().find(|window| window.buffer == terminal.buffer);
            if let Some(size) = window.and_then(|window| size_of(window.area))
                && terminal.size.replace(size) != Some(size)
            {
                requests.push(TerminalRequest::Resize { terminal: terminal.info.id.clone(), size });
            }
        }
        requests.into_iter().for_each(|request| self.tell_quietly(request));
    }

    /// In Terminal mode the cursor is the program's, which may be past the end of any text.
    pub(super) fn place_terminal_caret(&self, canvas: &mut Canvas) {
        let terminal = self
            .terminals
            .get(self.editor.current())
            .filter(|_| self.editor.mode() == Mode::Terminal);
        if let Some((Terminal { state, .. }, caret)) = terminal.zip(canvas.caret) {
            let area = self.thread.windows.active().area;
            let x = area.x + state.cursor.1.min(area.width.saturating_sub(1));
            canvas.caret = (!state.hides_cursor).then_some(Position { x, ..caret });
        }
    }

    /// Ends the active window's terminal if its program has ended, or by force. Says whether it did.
    pub(super) fn dismiss_terminal(&mut self, force: bool) -> bool {
        let terminal = self.shown_terminal().filter(|it| force || it.info.exit.is_some());
        terminal.map(|it| it.info.id.clone()).map(|id| self.close_terminal(&id)).is_some()
    }

    /// A shell that a lost connection left behind would otherwise keep its engine for ever.
    pub(super) fn mention_detached_terminals(&mut self) {
        if self.script.unattended {
            return;
        }
        self.try_ask(TerminalRequest::List, |ui, all: Result<Vec<TerminalInfo>, _>| {
            let count = all.iter().flatten().filter(|it| it.detached && it.exit.is_none()).count();
            if count > 0 {
                let terminals = counted(count, "detached terminal");
                ui.notify(Level::Info, format!("{terminals} still running: see :terminals."));
            }
        });
    }

    /// After the connection to the engine was lost.
    pub(super) fn reattach_terminals(&mut self) {
        let ids: Vec<_> = self.terminals.0.iter().map(|it| it.info.id.clone()).collect();
        ids.into_iter().for_each(|id| self.reattach_terminal(id));
    }

    fn shown_terminal(&self) -> Option<&Terminal> {
        self.terminals.get(self.thread.windows.active().buffer)
    }

    fn open_terminal(&mut self, call: &Call) -> Outcome {
        const USUAL: NonZeroU16 = NonZeroU16::MIN.saturating_add(79);
        let size = size_of(self.thread.windows.active().area)
            .unwrap_or(TerminalSize { rows: USUAL, columns: USUAL });
        let command = Some(call.args.clone()).filter(|command| !command.is_empty());
        self.wait_for(
            TerminalRequest::Open { directory: self.directory.clone(), command, size },
            Self::show_terminal,
        )
    }

    fn pick_terminal(&mut self) -> Outcome {
        let picker = Picker::new("Terminals", |ui, item| {
            ui.wait_for(
                TerminalRequest::Attach { terminal: TerminalId(item.value) },
                Self::show_terminal,
            )
        });
        let close = |ui: &mut Ui, item: Item| {
            ui.close_overlay();
            ui.close_terminal(&TerminalId(item.value));
            ui.pick_terminal()
        };
        self.open_picker(
            picker.on_delete(close).when_empty("There is no terminal. :terminal opens one."),
        );
        self.ask_for_items(TerminalRequest::List, |_, all: Vec<TerminalInfo>| {
            let item = |info: &TerminalInfo| {
                let state =
                    info.exit.map_or("running".to_owned(), |status| format!("exit {status}"));
                let folder = info.directory.file_name().unwrap_or_default().display();
                Item::new(&info.id.0, name(info)).detail(format!("{folder}  {state}"))
            };
            all.iter().rev().map(item).collect()
        });
        Ok(())
    }

    fn show_terminal(&mut self, screen: Result<Box<TerminalScreen>, Failure>) -> Outcome {
        let screen = *screen?;
        let is_running = screen.info.exit.is_none();
        let buffer = self.take_terminal(screen);
        let windows = &self.thread.windows;
        self.enter_window(windows.showing(buffer).unwrap_or(windows.active().id));
        self.show_buffer(buffer);
        self.follow_terminal(buffer);
        if is_running { self.enter_terminal() } else { Ok(()) }
    }

    /// Starts a terminal's buffer afresh.
    fn take_terminal(&mut self, TerminalScreen { info, update }: TerminalScreen) -> BufferId {
        let (id, known) = (info.id.clone(), self.terminals.named(&info.id).map(|it| it.buffer));
        let buffer = known.unwrap_or_else(|| self.editor.add_buffer(BufferKind::ReadOnly));
        let (lines, history, screen, state, size) = Default::default();
        self.terminals.0.retain(|it| it.buffer != buffer);
        self.terminals.0.push(Terminal { info, buffer, lines, history, screen, state, size });
        self.update_terminal(&id, &update);
        buffer
    }

    fn reattach_terminal(&mut self, id: TerminalId) {
        let request = TerminalRequest::Attach { terminal: id.clone() };
        self.try_ask(request, move |ui, screen: Result<Box<TerminalScreen>, Failure>| {
            match (screen, ui.terminals.named(&id)) {
                (Ok(screen), Some(_)) => _ = ui.take_terminal(*screen),
                (Err(failure), Some(terminal)) if failure.code == FailureCode::TerminalNotFound => {
                    let notice = format!("{} has ended with its engine.", name(&terminal.info));
                    ui.notify(Level::Warning, notice);
                    ui.terminal_event(id, TerminalEvent::Exited(129));
                }
                _ => {}
            }
        });
    }

    /// The view keeps to the screen unless the cursor has been taken up from there.
    fn update_terminal(&mut self, id: &TerminalId, update: &TerminalUpdate) {
        let Some(terminal) = self.terminals.named(id) else { return };
        let (buffer, editor) = (terminal.buffer, &mut self.editor);
        let is_below =
            |it: &Buffer| it.selection().is_none() && it.cursor().line >= terminal.cursor_line();
        let follows = editor.get(buffer).is_some_and(is_below);
        terminal.apply(update, editor);
        if follows {
            self.follow_terminal(buffer);
        }
    }

    fn follow_terminal(&mut self, buffer: BufferId) {
        let Some((terminal, text)) =
            self.terminals.get(buffer).zip(self.editor.get(buffer).map(|it| it.text()))
        else {
            return;
        };
        let line = terminal.cursor_line().min(text.last_line());
        let cursor =
            Row { line, bytes: 0..text.line(line).len() }.pos_at(text, terminal.state.cursor.1);
        self.pin_views(buffer, Pos::new(terminal.history, 0), cursor);
    }

    fn enter_terminal(&mut self) -> Outcome {
        let terminal = self.shown_terminal().context(NONE_HERE)?;
        ensure!(terminal.info.exit.is_none(), "its program has ended; :q closes it");
        let buffer = terminal.buffer;
        self.set_focus(Focus::Window);
        self.editor.set_mode(Mode::Terminal);
        self.follow_terminal(buffer);
        Ok(())
    }

    fn close_terminal(&mut self, id: &TerminalId) {
        self.tell_quietly(TerminalRequest::Close { terminal: id.clone() });
        if let Some(buffer) = self.terminals.named(id).map(|it| it.buffer) {
            self.forget_terminal(buffer);
        }
    }

    /// Its windows close, but for a tab's last.
    fn forget_terminal(&mut self, buffer: BufferId) {
        self.close_windows_on(buffer);
        self.withdraw_buffer(buffer);
        self.leave_empty_transcript();
        self.terminals.0.retain(|terminal| terminal.buffer != buffer);
        self.editor.remove_buffer(buffer);
    }
}

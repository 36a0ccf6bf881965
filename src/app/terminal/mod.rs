//! The terminal: its modes, its input and its screen.
//!
//! While a [`Terminal`] lives, nothing else may use stdin or stdout. However it ends, by drop or by
//! panic, the terminal is left as it was found.

mod announce;
mod decode;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod modes;
mod reader;
mod screen;
mod scroll;
mod sequence;
#[cfg(test)]
mod tests;
mod writer;

use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering;

use announce::Notifier;
use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
pub use decode::{Input, MAX_PASTE_BYTES, Mouse, Wheel};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use reader::Reader;
use rustix::process;
use screen::Screen;
pub use screen::{Cursor, CursorShape};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TerminalEvent {
    Input(Input),
    /// Call [`Terminal::invalidate`], and draw at the new [`Terminal::area`].
    Resize,
    /// SIGINT from outside. Typed, `<C-c>` is a key.
    Interrupt,
    /// SIGTERM or SIGQUIT. A second SIGTERM restores the terminal and ends the process at once.
    Terminate,
    /// SIGHUP, or the end of input. It may come more than once.
    Closed,
    /// SIGTSTP from outside: call [`Terminal::suspend`]. Typed, `<C-z>` is a key.
    Suspend,
    /// The process runs again after something else stopped it: call [`Terminal::reclaim`].
    Continued,
}

pub struct Terminal {
    reader: Reader,
    screen: Screen,
    mouse: bool,
    /// The sequence that set the title, if one has.
    title: Option<String>,
}

impl Terminal {
    /// Takes the terminal over. `send` is called on another thread and must not block.
    pub fn open(
        mouse: bool,
        send: impl Fn(TerminalEvent) + Send + 'static,
    ) -> anyhow::Result<Self> {
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "the interface needs a terminal on stdin and stdout; in a pipe, use `vireo run`"
        );
        let reader = Reader::spawn(send).context("cannot read the terminal")?;
        let mut terminal = Self { reader, screen: Screen::default(), mouse, title: None };
        terminal.enter().context("cannot set up the terminal")?;
        terminal.ask()?;
        Ok(terminal)
    }

    /// Asks whether the terminal speaks the kitty keyboard protocol, and for its background. The
    /// answers, if there are any, come as input, and nothing waits for them.
    pub fn ask(&mut self) -> io::Result<()> {
        self.reader.expect_replies()?;
        modes::write(b"\x1b[?u\x1b]11;?\x1b\\\x1b[c")
    }

    /// The whole screen as it is now, or 80 by 24 if the terminal does not say.
    pub fn area(&self) -> Rect {
        match rustix::termios::tcgetwinsize(io::stdout()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                Rect::new(0, 0, size.ws_col, size.ws_row)
            }
            _ => Rect::new(0, 0, 80, 24),
        }
    }

    /// Shows a frame that covers the whole screen, writing only what differs from the last.
    /// All of that lies in the rows of `changed`.
    pub fn draw(
        &mut self,
        frame: &Buffer,
        changed: Rect,
        cursor: Option<Cursor>,
    ) -> io::Result<()> {
        modes::write(self.screen.update_rows(frame, changed.y..changed.bottom(), cursor).as_bytes())
    }

    /// Makes the next draw write everything.
    pub fn invalidate(&mut self) {
        self.screen = Screen::default();
    }

    /// How long a lone Esc waits to become a sequence.
    pub fn set_escape_wait(&self, milliseconds: usize) {
        self.reader.escape_wait.store(milliseconds as u64, Ordering::Relaxed);
    }

    /// Asks the terminal to put text on its clipboard or its primary selection (OSC 52).
    pub fn copy(&mut self, primary: bool, text: &str) -> io::Result<()> {
        let target = if primary { 'p' } else { 'c' };
        modes::write(format!("\x1b]52;{target};{}\x1b\\", BASE64_STANDARD.encode(text)).as_bytes())
    }

    /// Turns mouse reports on or off. While they are off, the terminal selects text itself.
    pub fn set_mouse(&mut self, on: bool) -> io::Result<()> {
        if std::mem::replace(&mut self.mouse, on) == on {
            return Ok(());
        }
        modes::write(if on { modes::MOUSE_ON } else { modes::MOUSE_OFF }.as_bytes())
    }

    /// Titles the window for as long as vireo has the terminal. Writes only a change.
    pub fn set_title(&mut self, text: &str) -> io::Result<()> {
        let sequence = announce::title(text);
        if self.title.as_ref() == Some(&sequence) {
            return Ok(());
        }
        modes::write_title(self.title.insert(sequence))
    }

    /// `None` is the terminal's own. Call it for each frame; it writes only a change.
    pub fn set_cursor_color(&mut self, color: Option<[u8; 3]>) -> io::Result<()> {
        modes::set_cursor_color(color)
    }

    pub fn bell(&mut self) -> io::Result<()> {
        modes::write(b"\x07")
    }

    /// Asks for a desktop notification. tmux hands it on only with `allow-passthrough`.
    pub fn notify(&mut self, title: &str, body: &str) -> io::Result<()> {
        let notifier = Notifier::detect(|name| std::env::var_os(name));
        modes::write(notifier.sequence(title, body).as_bytes())
    }

    /// Gives the terminal back while `run` runs another program on it. Draw afterwards.
    pub fn lend<T>(&mut self, run: impl FnOnce() -> T) -> io::Result<T> {
        self.leave()?;
        let result = run();
        self.enter()?;
        Ok(result)
    }

    /// Stops the job, and returns when the shell continues it. Draw afterwards.
    pub fn suspend(&mut self) -> anyhow::Result<()> {
        ensure!(has_job_control(), "cannot suspend: there is no shell to return to");
        self.leave()?;
        self.reader.stop_job().context("cannot suspend")?;
        Ok(self.enter()?)
    }

    /// Sets every mode again, after a shell may have changed them. Draw afterwards.
    pub fn reclaim(&mut self) -> io::Result<()> {
        self.lend(|| ())
    }

    fn enter(&mut self) -> io::Result<()> {
        self.invalidate();
        modes::enter(self.mouse)?;
        self.title.as_deref().map_or(Ok(()), modes::write_title)?;
        self.reader.resume()
    }

    fn leave(&mut self) -> io::Result<()> {
        // First, so that what is typed from here on goes to the next program.
        let paused = self.reader.pause();
        modes::leave();
        paused
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.leave();
    }
}

/// A shell with job control runs each job in a group of its own. Nobody would continue the group
/// that leads the session, as when vireo is the command of a terminal window.
fn has_job_control() -> bool {
    process::getsid(None).is_ok_and(|session| session != process::getpgrp())
}

//! Takes the terminal over and gives it back, also on a panic.
//!
//! There is one terminal per process and a panic hook has to reach it, so what to restore is a
//! static. Nothing here asks the terminal anything: one that lacks a mode ignores its sequence.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{panic, thread};

use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};

const ENTER: &str = concat!(
    "\x1b[?1049h", // alternate screen, first, since kitty keeps keyboard flags per screen
    "\x1b[?7l",    // no wrapping, so that a glyph of disputed width cannot spill over
    "\x1b[?2004h", // bracketed paste
    "\x1b[?1004h", // focus events
    "\x1b[?2031h", // word of a change between dark and light
    "\x1b[>4;2m",  // xterm's modifyOtherKeys
    "\x1b[>5u",    // kitty keyboard flags: disambiguate, report alternate keys
);
const LEAVE: &str = concat!(
    "\x1b[?2026l", // in case a frame was cut short
    "\x1b[<u\x1b[>4m\x1b[?2031l\x1b[?1004l\x1b[?2004l\x1b[?7h",
    "\x1b[m\x1b[0 q\x1b[?25h", // the user's own colours and cursor
    "\x1b[?1049l",
);
/// Buttons, then motion while one is down, then the encoding that has no largest column.
pub const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
pub const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";
const SAVE_TITLE: &str = "\x1b[22;2t";
/// A terminal that keeps no stack of titles is left with none, and so shows its default.
const RESTORE_TITLE: &str = "\x1b]2;\x1b\\\x1b[23;2t";
const RESET_CURSOR_COLOR: &str = "\x1b]112\x1b\\";

struct Taken {
    settings: Termios,
    /// Whether the title has been saved and replaced.
    titled: bool,
    cursor_color: Option<[u8; 3]>,
    /// Panics of other threads, to be printed where they can be read.
    panics: Vec<String>,
}

static TAKEN: Mutex<Option<Taken>> = Mutex::new(None);

fn taken() -> MutexGuard<'static, Option<Taken>> {
    TAKEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sets raw mode and the rest. Input that is already waiting is kept.
pub fn enter(mouse: bool) -> io::Result<()> {
    install_panic_hook();
    let mut taken = taken();
    // A job in the background stops here, before it can save the shell's own settings.
    termios::tcdrain(stdin())?;
    let settings = termios::tcgetattr(stdin())?;
    let mut raw = settings.clone();
    raw.make_raw();
    termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
    taken.get_or_insert(Taken { settings, titled: false, cursor_color: None, panics: Vec::new() });
    write_all([ENTER, if mouse { MOUSE_ON } else { "" }].concat().as_bytes())
}

/// Undoes [`enter`], if it is in force. Errors are ignored: they mean that the terminal is gone.
pub fn leave() {
    let mut taken = taken();
    let Some(Taken { settings, titled, cursor_color, panics }) = taken.take() else { return };
    let title = if titled { RESTORE_TITLE } else { "" };
    let cursor = if cursor_color.is_some() { RESET_CURSOR_COLOR } else { "" };
    let _ = write_all([title, cursor, MOUSE_OFF, LEAVE].concat().as_bytes());
    let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &settings);
    for message in panics {
        let _ = writeln!(io::stderr(), "{message}");
    }
}

/// Writes to the terminal in one call, unless it has been given back.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    let entered = taken().is_some();
    if entered { write_all(bytes) } else { Ok(()) }
}

/// Writes a sequence that sets the title, having saved the one to go back to.
pub fn write_title(sequence: &str) -> io::Result<()> {
    let saved = taken().as_mut().is_some_and(|taken| std::mem::replace(&mut taken.titled, true));
    write([if saved { "" } else { SAVE_TITLE }, sequence].concat().as_bytes())
}

pub fn set_cursor_color(color: Option<[u8; 3]>) -> io::Result<()> {
    let before = taken().as_mut().map(|taken| std::mem::replace(&mut taken.cursor_color, color));
    match color {
        _ if before == Some(color) => Ok(()),
        Some([r, g, b]) => write(format!("\x1b]12;#{r:02x}{g:02x}{b:02x}\x1b\\").as_bytes()),
        None => write(RESET_CURSOR_COLOR.as_bytes()),
    }
}

/// Goes around [`io::stdout`], whose buffer would cut a frame into pieces.
fn write_all(mut bytes: &[u8]) -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::io::Errno;
    while !bytes.is_empty() {
        match rustix::io::write(stdout(), bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            // Another program may have left the terminal non-blocking.
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&stdout(), PollFlags::OUT)], None)),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// A panic on this thread ends the interface, so the terminal is restored before the message is
/// printed. The interface may outlive any other thread, so that message waits for [`leave`].
fn install_panic_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let interface = thread::current().id();
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let thread = thread::current();
            if thread.id() == interface {
                leave();
            } else if let Some(taken) = &mut *taken() {
                let message = format!("thread '{}' {info}", thread.name().unwrap_or("unnamed"));
                tracing::error!("{message}");
                return taken.panics.push(message);
            }
            print(info);
        }));
    });
}

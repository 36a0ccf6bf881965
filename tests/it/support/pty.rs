//! The real binary on a pseudo-terminal, with an emulator to read its screen.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use super::home::{BINARY, Home};

/// Only a failing test ever waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub const ENTER: &str = "\r";
/// As the kitty protocol sends it, so that it can be followed at once by anything.
pub const ESC: &str = "\x1b[27u";
pub const CTRL_C: &str = "\x03";
pub const CTRL_G: &str = "\x07";

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    shown: Arc<(Mutex<Shown>, Condvar)>,
}

struct Shown {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
    closed: bool,
    hung_up: bool,
}

impl Shown {
    /// Whether a frame is only partly written.
    fn mid_frame(&self) -> bool {
        let last = |mark: &[u8]| self.bytes.windows(mark.len()).rposition(|it| it == mark);
        last(b"\x1b[?2026h") > last(b"\x1b[?2026l")
    }
}

impl Pty {
    /// vireo at 80x24, once it has drawn its prompt.
    pub fn start(home: &Home, args: &[&str]) -> Self {
        let pty = Self::spawn(home, BINARY, args);
        pty.wait_for("❯");
        pty
    }

    pub fn spawn(home: &Home, program: &str, args: &[&str]) -> Self {
        let pair = native_pty_system().openpty(size(80, 24)).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(&home.project);
        command.env_clear();
        home.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();

        let shown = Shown {
            emulator: vt100::Parser::new(side(24), side(80), 0),
            bytes: Vec::new(),
            closed: false,
            hung_up: false,
        };
        let shown = Arc::new((Mutex::new(shown), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&shown));
        thread::spawn(move || {
            let mut buffer = [0; 65536];
            loop {
                let count = reader.read(&mut buffer).unwrap_or(0);
                let mut shown = shared.0.lock().unwrap();
                shown.emulator.process(&buffer[..count]);
                shown.bytes.extend(&buffer[..count]);
                shown.closed = count == 0 || shown.hung_up;
                shared.1.notify_all();
                if shown.closed {
                    break;
                }
            }
        });
        Self { keyboard: pair.master.take_writer().unwrap(), master: pair.master, child, shown }
    }

    /// Types the bytes.
    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types a line and presses Enter.
    pub fn say(&mut self, line: &str) -> &mut Self {
        self.send(line).send(ENTER)
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.send(&format!("\x1b[200~{text}\x1b[201~"))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.shown.0.lock().unwrap().emulator.screen_mut().set_size(side(rows), side(columns));
        self.master.resize(size(columns, rows)).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap();
        kill_process(pid, signal).unwrap();
    }

    /// Closes the terminal, as a dropped SSH connection does, and returns the exit status.
    pub fn hang_up(mut self) -> u32 {
        self.shown.0.lock().unwrap().hung_up = true;
        // The reader lets go of its end when it next reads.
        self.signal(Signal::WINCH);
        self.keyboard = Box::new(std::io::sink());
        self.master = native_pty_system().openpty(size(1, 1)).unwrap().master;
        self.child.wait().unwrap().exit_code()
    }

    /// Returns the screen's text once `text` is on it.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contents().contains(text)).contents()
    }

    /// Returns the first whole frame, from the present one on, that passes `test`.
    #[track_caller]
    pub fn wait_until(&self, what: &str, test: impl Fn(&vt100::Screen) -> bool) -> vt100::Screen {
        let passes = |shown: &Shown| !shown.mid_frame() && test(shown.emulator.screen());
        let waiting = |shown: &mut Shown| !shown.closed && !passes(shown);
        let (lock, changed) = &*self.shown;
        let (shown, _) =
            changed.wait_timeout_while(lock.lock().unwrap(), PATIENCE, waiting).unwrap();
        let (passed, screen) = (passes(&shown), shown.emulator.screen().clone());
        drop(shown);
        assert!(passed, "waited for {what:?}, but the screen is:\n{}", screen.contents());
        screen
    }

    /// Waits until everything that was written passes `test`.
    #[track_caller]
    pub fn wait_for_output(&self, test: impl Fn(&str) -> bool) {
        let (lock, changed) = &*self.shown;
        let waiting = |shown: &mut Shown| !test(&String::from_utf8_lossy(&shown.bytes));
        let timed_out =
            changed.wait_timeout_while(lock.lock().unwrap(), PATIENCE, waiting).unwrap().1;
        assert!(!timed_out.timed_out(), "the output is {:?}", self.output());
    }

    /// Everything that was written to the terminal so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.shown.0.lock().unwrap().bytes).into_owned()
    }

    /// Waits for the program to end, checks that it left the terminal as it found it, and returns
    /// its exit status.
    #[track_caller]
    pub fn wait_exit(&mut self) -> u32 {
        let (lock, changed) = &*self.shown;
        let open = |shown: &mut Shown| !shown.closed;
        let (shown, _) = changed.wait_timeout_while(lock.lock().unwrap(), PATIENCE, open).unwrap();
        let (closed, screen) = (shown.closed, shown.emulator.screen().clone());
        drop(shown);
        assert!(closed, "it is still running:\n{}", screen.contents());
        assert!(is_restored(&screen) && self.echoes(), "the terminal was not restored");
        self.child.wait().unwrap().exit_code()
    }

    /// Whether the terminal is in its usual line mode rather than raw.
    pub fn echoes(&self) -> bool {
        let flags = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        flags.contains("ICANON")
    }

    /// Returns the screen's text once `text` is not on it.
    #[track_caller]
    pub fn wait_for_no(&self, text: &str) -> String {
        self.wait_until(&format!("no {text}"), |screen| !screen.contents().contains(text))
            .contents()
    }

    /// Quits, when no turn should be running.
    ///
    /// A turn goes on for a moment after its last word is on screen. That is waited out.
    #[track_caller]
    pub fn quit(&mut self) {
        let asks = |screen: &vt100::Screen| screen.contents().contains("A turn is running");
        let began = Instant::now();
        loop {
            self.send(ESC).say(":qa");
            let screen = self.wait_until("the end", |it| asks(it) || !it.alternate_screen());
            if !screen.alternate_screen() {
                break;
            }
            assert!(began.elapsed() < PATIENCE, "the turn does not end:\n{}", screen.contents());
            self.send(CTRL_C).wait_until("the question to close", |it| !asks(it));
        }
        assert_eq!(self.wait_exit(), 0);
    }
}

pub fn is_restored(screen: &vt100::Screen) -> bool {
    !screen.alternate_screen()
        && !screen.bracketed_paste()
        && !screen.hide_cursor()
        && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

fn side(cells: u16) -> NonZeroU16 {
    cells.try_into().unwrap()
}

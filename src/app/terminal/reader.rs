//! The thread that reads the terminal and hears signals.
//!
//! It sleeps in one `poll`, with a timeout only while the decoder holds something unfinished.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Signal, kill_current_process_group};
use rustix::stdio::{dup2_stdin, stdin, stdout};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;
use signal_hook::low_level::emulate_default_handler;

use super::decode::{Decoder, Input};
use super::{TerminalEvent, modes};

/// Until the interface says otherwise.
const ESCAPE_WAIT_MS: u64 = 25;

/// How long replies are expected for. Only a terminal that answers nothing takes this long.
const REPLY_TIME: Duration = Duration::from_millis(500);

const EXPECT_REPLIES: u8 = b'e';
const PAUSE: u8 = b'p';
const READ: u8 = b'r';
const STOP_JOB: u8 = b's';

/// The handle of the thread, which ends when this is dropped.
pub struct Reader {
    control: UnixStream,
    /// Milliseconds that a lone Esc waits to become a sequence.
    pub escape_wait: Arc<AtomicU64>,
}

impl Reader {
    /// Catches signals from now on, but starts paused.
    pub fn spawn(send: impl Fn(TerminalEvent) + Send + 'static) -> io::Result<Self> {
        if cfg!(target_os = "macos") {
            make_stdin_pollable()?;
        }
        let (control, commands) = UnixStream::pair()?;
        let (woken, wake) = UnixStream::pair()?;
        let caught = [SIGWINCH, SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGCONT];
        let escape_wait = Arc::new(AtomicU64::new(ESCAPE_WAIT_MS));
        let mut worker = Worker {
            escape_wait: Arc::clone(&escape_wait),
            send,
            commands,
            signals: SignalDelivery::with_pipe(woken, wake, SignalOnly, caught)?,
            decoder: Decoder::default(),
            deadline: None,
            asked: Instant::now(),
            state: State::Starting,
            typed_early: 0,
            terminating: false,
        };
        thread::Builder::new().name("terminal".into()).spawn(move || {
            if let Err(error) = worker.run() {
                tracing::error!("cannot read the terminal: {error}");
                (worker.send)(TerminalEvent::Closed);
            }
        })?;
        Ok(Self { control, escape_wait })
    }

    /// Call it before asking questions, the last of which is for the device attributes.
    pub fn expect_replies(&mut self) -> io::Result<()> {
        self.command(EXPECT_REPLIES)
    }

    /// Once this returns, no input is read until [`Self::resume`].
    pub fn pause(&mut self) -> io::Result<()> {
        self.command(PAUSE)
    }

    /// Call it once the terminal is raw.
    pub fn resume(&mut self) -> io::Result<()> {
        self.command(READ)
    }

    /// Stops every process of the job, and returns, still paused, once it has been continued.
    pub fn stop_job(&mut self) -> io::Result<()> {
        self.command(STOP_JOB)
    }

    fn command(&mut self, command: u8) -> io::Result<()> {
        self.control.write_all(&[command])?;
        self.control.read_exact(&mut [0])
    }
}

/// macOS can poll a terminal's own device but not `/dev/tty`, which is stdin under `xargs -o`.
fn make_stdin_pollable() -> io::Result<()> {
    let can_poll = || {
        let mut fds = [PollFd::from_borrowed_fd(stdin(), PollFlags::IN)];
        let _ = poll(&mut fds, Some(&Timespec::default()));
        !fds[0].revents().contains(PollFlags::NVAL)
    };
    if !can_poll() {
        dup2_stdin(stdout())?;
    }
    let refusal = || io::Error::other("stdin and stdout cannot both be /dev/tty on this system");
    can_poll().then_some(()).ok_or_else(refusal)
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Starting,
    Reading,
    /// Another program has the terminal.
    Paused,
    Closed,
}

struct Worker<F> {
    send: F,
    commands: UnixStream,
    signals: SignalDelivery<UnixStream, SignalOnly>,
    decoder: Decoder,
    escape_wait: Arc<AtomicU64>,
    /// When the decoder's patience ends.
    deadline: Option<Instant>,
    /// When the terminal was last asked something.
    asked: Instant,
    state: State,
    /// How many of the next bytes were typed before the terminal was raw.
    typed_early: u64,
    terminating: bool,
}

impl<F: Fn(TerminalEvent)> Worker<F> {
    fn run(&mut self) -> io::Result<()> {
        loop {
            let [command, signal, input] = match self.wait() {
                Err(Errno::INTR) => continue,
                ready => ready?,
            };
            if signal {
                self.signals.pending().for_each(|signal| self.on_signal(signal));
            }
            if command {
                let mut byte = [0];
                if self.commands.read(&mut byte)? == 0 {
                    return Ok(());
                }
                self.on_command(byte[0])?;
                self.commands.write_all(&byte)?;
            } else if input {
                self.read();
            } else if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                self.expire();
            }
        }
    }

    /// Which of the commands, the signals and the terminal have something to read.
    fn wait(&self) -> Result<[bool; 3], Errno> {
        let mut fds = [
            PollFd::new(&self.commands, PollFlags::IN),
            PollFd::new(self.signals.get_read(), PollFlags::IN),
            PollFd::from_borrowed_fd(stdin(), PollFlags::IN),
        ];
        let watched = if self.state == State::Reading { 3 } else { 2 };
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        poll(&mut fds[..watched], left.and_then(|left| Timespec::try_from(left).ok()).as_ref())?;
        Ok(fds.map(|fd| !fd.revents().is_empty()))
    }

    fn on_command(&mut self, command: u8) -> io::Result<()> {
        if command == EXPECT_REPLIES {
            (self.asked, self.decoder.awaits_replies) = (Instant::now(), true);
            return Ok(());
        }
        self.take_replies();
        self.expire();
        self.state = match (self.state, command) {
            (State::Closed, _) => State::Closed,
            (_, READ) => State::Reading,
            _ => State::Paused,
        };
        self.typed_early = rustix::io::ioctl_fionread(stdin()).unwrap_or(0);
        if command == STOP_JOB { self.stop_job() } else { Ok(()) }
    }

    /// Reads the replies that are on their way, which the next program would take for typing.
    fn take_replies(&mut self) {
        while self.decoder.awaits_replies && self.state == State::Reading {
            let left = Timespec::try_from(REPLY_TIME.saturating_sub(self.asked.elapsed()));
            match poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&left.unwrap_or_default()))
            {
                Ok(1..) => self.read(),
                Err(Errno::INTR) => {}
                _ => self.decoder.awaits_replies = false,
            }
        }
    }

    /// Threads run on for a moment after the signal is sent, so only SIGCONT proves the stop over.
    fn stop_job(&mut self) -> io::Result<()> {
        // SIGTSTP would only reach our own handler.
        kill_current_process_group(Signal::STOP)?;
        let mut continued = false;
        while !continued {
            match poll(&mut [PollFd::new(self.signals.get_read(), PollFlags::IN)], None) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            for signal in self.signals.pending() {
                continued |= signal == SIGCONT;
                self.on_signal(signal);
            }
        }
        Ok(())
    }

    fn on_signal(&mut self, signal: i32) {
        let event = match (signal, self.state) {
            // The first one was not acted on, so the interface is stuck.
            (SIGTERM, _) if self.terminating => {
                modes::leave();
                return drop(emulate_default_handler(signal));
            }
            (SIGTERM, _) => {
                self.terminating = true;
                TerminalEvent::Terminate
            }
            (SIGHUP, _) => TerminalEvent::Closed,
            // The shell takes the terminal back only once the whole job has stopped.
            (SIGTSTP, State::Paused) if super::has_job_control() => {
                return drop(emulate_default_handler(signal));
            }
            // The rest are meant for the program that has the terminal.
            (_, State::Paused) => return,
            (SIGINT, _) => TerminalEvent::Interrupt,
            (SIGQUIT, _) => TerminalEvent::Terminate,
            (SIGTSTP, _) => TerminalEvent::Suspend,
            (SIGCONT, _) => TerminalEvent::Continued,
            _ => TerminalEvent::Resize,
        };
        (self.send)(event);
    }

    fn read(&mut self) {
        let mut buffer = [0; 16 * 1024];
        match rustix::io::read(stdin(), &mut buffer) {
            Err(Errno::INTR | Errno::AGAIN) => {}
            Ok(0) | Err(_) => {
                self.state = State::Closed;
                (self.send)(TerminalEvent::Closed);
            }
            Ok(count) => {
                // Until it was raw, the terminal turned Enter into a line feed, which is `<C-j>`.
                let early = self.typed_early.min(count as u64);
                self.typed_early -= early;
                for byte in buffer[..early as usize].iter_mut().filter(|byte| **byte == b'\n') {
                    *byte = b'\r';
                }
                let inputs = self.decoder.feed(&buffer[..count]);
                self.deliver(inputs);
            }
        }
    }

    fn expire(&mut self) {
        let inputs = self.decoder.expire();
        self.deliver(inputs);
    }

    fn deliver(&mut self, inputs: Vec<Input>) {
        let escape_wait = Duration::from_millis(self.escape_wait.load(Ordering::Relaxed));
        self.decoder.awaits_replies &= self.asked.elapsed() < REPLY_TIME;
        self.deadline = self.decoder.patience(escape_wait).map(|wait| Instant::now() + wait);
        inputs.into_iter().map(TerminalEvent::Input).for_each(&self.send);
    }
}

//! A command that another agent has vireo run, and looks in on as it likes.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Context;
use super::output::keep_end;
use super::shell::{Ending, Shell, Sink};
use crate::sandbox::Sandbox;

const MAX_KEPT_BYTES: usize = 1 << 20;

/// Dropping it kills the command and all that it started.
pub struct Terminal {
    pub screen: watch::Receiver<Screen>,
    stop: DropGuard,
}

#[derive(Default)]
pub struct Screen {
    /// The end of its output.
    pub text: String,
    /// Of all its output.
    pub bytes: usize,
    pub exit: Option<ExitStatus>,
    limit: usize,
}

impl Terminal {
    /// As `bash` would run it, but with no time limit. `limit` is how many bytes are kept.
    pub fn start(
        command: &str,
        context: &Context,
        sandbox: Option<&Sandbox>,
        limit: Option<usize>,
    ) -> io::Result<Self> {
        let limit = limit.unwrap_or(MAX_KEPT_BYTES).min(MAX_KEPT_BYTES);
        let (shown, screen) = watch::channel(Screen { limit, ..Screen::default() });
        let stop = CancellationToken::new();
        let running = Shell::start(command, context, sandbox)?
            .run_in_background(Sink::Terminal(shown.clone()), stop.clone());
        tokio::spawn(async move {
            let exit = match running.await {
                Ok(Ending::Exited(status)) => status,
                _ => ExitStatus::from_raw(Signal::TERM.as_raw()),
            };
            shown.send_modify(|screen| screen.exit = Some(exit));
        });
        Ok(Self { screen, stop: stop.drop_guard() })
    }

    pub fn kill(&self) {
        self.stop.token().cancel();
    }
}

impl Screen {
    pub(super) fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.bytes += text.len();
        keep_end(&mut self.text, self.limit);
    }
}

//! A program on a pseudo-terminal. Reading, writing and waiting block, so each has a thread.

use std::io::{Read, Write};
use std::path::Path;
use std::{env, thread};

use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::sync::{mpsc, oneshot};

use crate::protocol::{PASSWORD_VARIABLE, TerminalSize};

/// How many pieces of input may wait for a program that does not read.
const MOST_UNREAD: usize = 1024;

/// To be dropped only once the program has ended: its writer signs off with a line end, which would
/// run a command that is half typed.
pub(super) struct Pty {
    master: Box<dyn MasterPty + Send>,
    input: mpsc::Sender<String>,
    group: Option<Pid>,
}

pub(super) struct Program {
    pub output: mpsc::Receiver<Vec<u8>>,
    pub exit: oneshot::Receiver<u32>,
}

impl Pty {
    pub fn start(
        directory: &Path,
        command: Option<&str>,
        size: TerminalSize,
    ) -> anyhow::Result<(Self, Program)> {
        anyhow::ensure!(directory.is_dir(), "{} is no folder", directory.display());
        let mut shell = CommandBuilder::new(
            env::var_os("SHELL").filter(|it| !it.is_empty()).unwrap_or("/bin/sh".into()),
        );
        command.into_iter().for_each(|command| shell.args(["-c", command]));
        shell.cwd(directory);
        shell.env("PWD", directory);
        shell.env("TERM", "xterm-256color");
        for name in [PASSWORD_VARIABLE, "COLUMNS", "LINES"] {
            shell.env_remove(name);
        }
        let pair = native_pty_system().openpty(cells(size))?;
        let (mut reader, mut writer) =
            (pair.master.try_clone_reader()?, pair.master.take_writer()?);
        let mut child = pair.slave.spawn_command(shell)?;
        let group = child.process_id().and_then(|pid| Pid::from_raw(pid.try_into().ok()?));

        let ((input, mut typed), (printed, output)) =
            (mpsc::channel::<String>(MOST_UNREAD), mpsc::channel(16));
        let (exited, exit) = oneshot::channel();
        let named = || thread::Builder::new().name("terminal".into());
        named().spawn(move || exited.send(child.wait().map_or(1, |status| status.exit_code())))?;
        named().spawn(move || {
            while typed
                .blocking_recv()
                .is_some_and(|text| writer.write_all(text.as_bytes()).is_ok())
            {}
        })?;
        named().spawn(move || {
            let mut bytes = [0; 8192];
            while let Ok(count @ 1..) = reader.read(&mut bytes)
                && printed.blocking_send(bytes[..count].to_vec()).is_ok()
            {}
        })?;
        Ok((Self { master: pair.master, input, group }, Program { output, exit }))
    }

    /// Says whether there was room for it.
    pub fn write(&self, text: String) -> bool {
        text.is_empty() || self.input.try_send(text).is_ok()
    }

    pub fn resize(&self, size: TerminalSize) {
        let _ = self.master.resize(cells(size));
    }

    /// Only until the program has been waited for, after which its number may be another's.
    pub fn signal(&self, signal: Signal) {
        let _ = self.group.map(|group| kill_process_group(group, signal));
    }
}

fn cells(size: TerminalSize) -> PtySize {
    PtySize { rows: size.rows.get(), cols: size.columns.get(), ..PtySize::default() }
}

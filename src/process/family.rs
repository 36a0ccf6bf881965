//! A shell and all that it starts, none of which outlives vireo.
//!
//! The shell leads a session of its own. Dropping its [`Family`] kills that session. In case vireo
//! is killed and drops nothing, one watcher process knows every live family, and kills them when
//! a pipe that only vireo holds open closes.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeWriter, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, iter};

use nix::unistd;
use process_wrap::std::{CommandWrap, CommandWrapper, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::ChildStdin;

use crate::lock::held;

/// A family must be forgotten before the system hands its id to someone else.
const ROLL_CALL: Duration = Duration::from_secs(5);

/// The shell enlists itself, on the watcher's pipe. It holds that pipe open until it has, so there
/// is no moment at which vireo can die and leave it unknown.
const ENLIST: &str = r#"echo "+ $$" >&0; exec "$@" </dev/null"#;

const WATCH: &str = r#"
held=' '
while read -r sign id; do
    case $sign$held in
        +*) held="$held$id " ;;
        -*" $id "*) held="${held%% $id *} ${held#* $id }" ;;
    esac
done
found=
for id in $held; do kill -s KILL -- "-$id"; found=yes; done
for round in 1 2 3; do
    [ "$found" ] || exit
    found=
    for process in /proc/[0-9]*; do
        read -r stat <"$process/stat" || continue
        set -- ${stat##*) }
        case $held in *" $4 "*) kill -s KILL "${process#/proc/}" && found=yes ;; esac
    done
done
"#;

static WATCHER: Mutex<Option<(Child, PipeWriter)>> = Mutex::new(None);

pub struct Family {
    leader: Pid,
    is_gone: bool,
}

impl Family {
    /// Starts `script` in bash, with no stdin, once `set_up` has given it its surroundings.
    /// `prefix` is a command that becomes that bash, or nothing.
    pub fn start(
        prefix: &[String],
        script: &str,
        set_up: impl FnOnce(&mut Command) -> io::Result<()>,
    ) -> io::Result<(tokio::process::Child, Self)> {
        let mut command = shell(ENLIST)?;
        command.arg("bash").args(prefix).args(["bash", "-c", "--", script]).stdin(watcher_pipe()?);
        set_up(&mut command)?;
        Self::spawn(command)
    }

    /// Starts a program with no shell, and gives the pipe to its input.
    pub fn run(
        words: &[OsString],
        set_up: impl FnOnce(&mut Command),
    ) -> io::Result<(tokio::process::Child, ChildStdin, Self)> {
        let (program, args) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (mut command, mut watcher) = (apart(program)?, watcher_pipe()?);
        set_up(command.args(args).stdin(Stdio::piped()));
        let (mut child, family) = Self::spawn(command)?;
        watcher.write_all(format!("+ {}\n", family.leader.as_raw_nonzero()).as_bytes())?;
        let stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((child, stdin, family))
    }

    fn spawn(command: Command) -> io::Result<(tokio::process::Child, Self)> {
        let child = tokio::process::Command::from(command).spawn()?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let leader = leader.ok_or_else(|| io::Error::other("it has no process id"))?;
        Ok((child, Self { leader, is_gone: false }))
    }

    pub fn signal(&self, signal: Signal) {
        let others = groups(self.leader).into_iter().filter(|group| *group != self.leader);
        for group in iter::once(self.leader).chain(others) {
            // It fails only if they have all exited.
            let _ = kill_process_group(group, signal);
        }
    }

    /// Waits until what an exited shell left behind has exited too.
    pub async fn ended(&mut self) {
        let leader = self.leader;
        let lives = move || test_kill_process_group(leader).is_ok() || !groups(leader).is_empty();
        while tokio::task::spawn_blocking(lives).await.unwrap_or(true) {
            tokio::time::sleep(ROLL_CALL).await;
        }
        self.is_gone = true;
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        if !self.is_gone {
            self.signal(Signal::KILL);
        }
        if let Some((_, pipe)) = &mut *held(&WATCHER) {
            // In one write, so that it cannot mix with another's line.
            let _ = pipe.write_all(format!("- {}\n", self.leader.as_raw_nonzero()).as_bytes());
        }
    }
}

fn shell(script: &str) -> io::Result<Command> {
    let mut command = apart("/bin/sh")?;
    command.args(["-c", script]);
    Ok(command)
}

/// A program in a session of its own, where no terminal and no signal for vireo reaches it.
fn apart(program: impl AsRef<OsStr>) -> io::Result<Command> {
    let mut command = Command::new(program);
    ProcessSession.pre_spawn(&mut command, &CommandWrap::with_new("sh", |_| {}))?;
    Ok(command)
}

/// Starts the watcher on first use, and again if someone has killed it.
fn watcher_pipe() -> io::Result<PipeWriter> {
    let mut watcher = held(&WATCHER);
    if let Some((child, pipe)) = &mut *watcher
        && matches!(child.try_wait(), Ok(None))
    {
        return pipe.try_clone();
    }
    let (reader, writer) = io::pipe()?;
    let mut command = shell(WATCH)?;
    command.arg("vireo-watcher").env_clear().current_dir("/");
    let child = command.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    watcher.insert((child, writer)).1.try_clone()
}

/// The process groups of a session, where `/proc` tells. `timeout` and `set -m` make new ones.
fn groups(session: Pid) -> Vec<Pid> {
    // This runs after every command, so it makes one call a process and reads no file. rustix
    // cannot ask, since kernel threads are in session 0.
    let group = |process: fs::DirEntry| {
        let id = Some(unistd::Pid::from_raw(process.file_name().to_str()?.parse().ok()?));
        let is_member = unistd::getsid(id).ok()?.as_raw() == session.as_raw_nonzero().get();
        is_member.then(|| Pid::from_raw(unistd::getpgid(id).ok()?.as_raw()))?
    };
    let mut groups: Vec<_> =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(group).collect();
    groups.sort_by_key(|group| group.as_raw_nonzero());
    groups.dedup();
    groups
}

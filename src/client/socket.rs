//! An engine at the other end of a socket: one that is running, or a child that is started for it.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail, ensure};

use super::link::{Sink, Transport};
use crate::protocol::{Ending, Event, Frame, Greeting, Reply, Request, RequestId};

const NO_ANSWER: &str = "the engine does not answer";

pub struct Socket {
    lines: BufReader<UnixStream>,
    pub greeting: Greeting,
}

impl Socket {
    /// Greets the engine. `patience` is for each thing that it is to say from here on.
    pub fn greet(mut stream: UnixStream, patience: Option<Duration>) -> anyhow::Result<Self> {
        stream.set_read_timeout(patience)?;
        stream.write_all(Greeting::line(None).as_bytes())?;
        let mut lines = BufReader::new(stream);
        let greeting = serde_json::from_slice(&read_line(&mut lines)?);
        Ok(Self { lines, greeting: greeting.context("that is no engine")? })
    }

    /// Waits for the reply, and passes over all else.
    pub fn call(&mut self, request: impl Into<Request>) -> anyhow::Result<Reply> {
        self.write(&Frame::Request { id: RequestId(0), request: request.into().into() })?;
        loop {
            if let Event::Reply { result, .. } = self.next()? {
                return Ok(result?);
            }
        }
    }

    /// Returns once the engine has closed the connection, which is the last that it does.
    pub fn end(mut self, ending: Ending) -> anyhow::Result<()> {
        // One that cannot be told has gone already.
        let _ = self.write(&Frame::End(ending));
        match io::copy(&mut self.lines, &mut io::sink()) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => bail!(NO_ANSWER),
            _ => Ok(()),
        }
    }

    fn write(&mut self, frame: &Frame) -> anyhow::Result<()> {
        let line = frame.encode().ok().context("a path is not UTF-8")? + "\n";
        Ok(self.lines.get_mut().write_all(line.as_bytes())?)
    }

    fn next(&mut self) -> anyhow::Result<Event> {
        loop {
            if let Ok(Frame::Event(event)) = Frame::decode(&read_line(&mut self.lines)?) {
                return Ok(*event);
            }
        }
    }
}

fn read_line(lines: &mut impl BufRead) -> anyhow::Result<Vec<u8>> {
    let mut line = Vec::new();
    lines.read_until(b'\n', &mut line).context(NO_ANSWER)?;
    ensure!(line.ends_with(b"\n"), "the engine stopped");
    Ok(line)
}

/// An engine of one's own: this program again, with a socket for its stdin.
pub struct ChildEngine {
    args: Vec<OsString>,
    running: Option<(Child, Socket)>,
}

impl ChildEngine {
    pub fn new(args: Vec<OsString>) -> Self {
        Self { args, running: None }
    }

    /// It goes on with its work when the socket is dropped.
    fn start(&self) -> anyhow::Result<(Child, Socket)> {
        let (ours, theirs) = UnixStream::pair()?;
        // Once an upgrade has replaced the file, only this link leads to the same version.
        let program = std::env::current_exe().ok().filter(|path| path.exists());
        let mut child = Command::new(program.unwrap_or_else(|| "/proc/self/exe".into()))
            .args(&self.args)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start an engine")?;
        let greeted = Socket::greet(ours, None).map_err(|_| fate(&mut child));
        match greeted.and_then(|socket| Ok(socket.greeting.check().map(|()| socket)?)) {
            Ok(socket) => Ok((child, socket)),
            Err(error) => {
                let _ = child.wait();
                Err(error)
            }
        }
    }
}

impl Transport for ChildEngine {
    fn open(&mut self) -> anyhow::Result<Sink> {
        let (_, socket) = self.running.insert(self.start()?);
        let mut stream = socket.lines.get_ref().try_clone()?;
        Ok(Box::new(move |frames| {
            let (mut lines, mut refusals) = (String::new(), Vec::new());
            for frame in frames {
                match frame.encode() {
                    Ok(line) => lines.extend([&line, "\n"]),
                    Err(undeliverable) => refusals.extend(undeliverable.0.map(|refusal| *refusal)),
                }
            }
            // If that fails the engine has gone, and the reading side says how.
            let _ = stream.write_all(lines.as_bytes());
            refusals
        }))
    }

    fn next(&mut self) -> anyhow::Result<Event> {
        let (child, socket) = self.running.as_mut().context("there is no engine")?;
        socket.next().map_err(|_| fate(child))
    }
}

/// Waits for a child that has closed its socket, and says how it ended.
fn fate(child: &mut Child) -> anyhow::Error {
    let status = child.wait().ok();
    anyhow::Error::msg(match status.map(|status| (status.code(), status.signal())) {
        Some((_, Some(signal))) => format!("the engine was killed by signal {signal}"),
        Some((Some(1..), _)) => "the engine failed; :checkhealth names the log".to_owned(),
        _ => "the engine was stopped".to_owned(),
    })
}

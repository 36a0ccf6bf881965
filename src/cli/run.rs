//! `vireo run`: one turn with no interface.
//!
//! A step's text is printed only once the step has finished, since one that breaks is asked for
//! again and a pipe cannot take text back. Only the last step's text goes to stdout.

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;

use anyhow::{Context, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::args::{Resume, Run};
use super::{Place, connect, output};
use crate::client::Client;
use crate::config::Flags;
use crate::engine::Sender;
use crate::protocol::{
    Answer, Approval, ApprovalRequest, Change, Input, Level, Message, ModelId, ModelInfo,
    ModelRequest, Outcome, Part, PartId, Record, RequestId, SessionEvent, SessionId, SessionInfo,
    SessionRequest, Snapshot, Status, Timestamp, ToolStatus, TurnId, TurnSettings,
};
use crate::store::State;
use crate::text::{decode, display};
use crate::ui::LAST_PICKED_MODEL;

const MAX_STDIN_BYTES: u64 = 8 * 1024 * 1024;
const STDIN_PATIENCE: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };
const SUBJECT_CELLS: usize = 100;

pub fn main(here: &Place, flags: &Flags, resume: &Resume, args: Run) -> anyhow::Result<ExitCode> {
    let (setup, problems) = here.load();
    problems.iter().for_each(output::problem);
    // Nobody is watching, and what failed to load may have been a deny rule.
    ensure!(problems.iter().all(|it| it.level != Level::Error), "fix the config, or use --clean");
    let parts = prompt(&args.prompt.join(" "))?;

    output::hide(setup.keys());
    let config = setup.config.clone();
    let (mut client, engine) = connect(setup)?;
    let resumed = resumed(&mut client, here, resume)?;
    let last = resumed.as_ref().and_then(|(_, last)| last.as_ref());
    let mut resolve = |model| client.call::<Option<ModelInfo>>(ModelRequest::Resolve { model });
    let model = match flags.model(last, &config) {
        Some(model) => resolve(Some(model))?,
        None => resolve(last_picked(here)).or_else(|_| resolve(None))?,
    };
    let model = model.context(
        "no model is set up: export a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, \
         start a local model server, or run `vireo` to connect one",
    )?;
    let settings =
        flags.settings(model.id, flags.effort(last, &config), flags.permission_mode(&config));

    let session = match resumed {
        Some((session, _)) => session,
        None => {
            let (session, directory) = (SessionId::generate(), here.directory.clone());
            client.call::<SessionInfo>(SessionRequest::Create { session, directory })?.id
        }
    };
    let signal = interrupt_on_signal(engine.sender(), session.clone())?;
    let input = Input { parts, settings };
    client.call::<()>(SessionRequest::Send { session: session.clone(), input })?;

    let mut watcher = Watcher { client, session, json: args.json, messages: Vec::new() };
    Ok(match (watcher.watch()?, signal.load(Ordering::SeqCst)) {
        (Outcome::Completed, _) => ExitCode::SUCCESS,
        (outcome, 0) => bail!("{}", outcome.note().map_or("", |(_, text)| text)),
        (_, signal) => ExitCode::from(128 + signal as u8),
    })
}

/// The model that was last picked in the interface.
fn last_picked(here: &Place) -> Option<ModelId> {
    State::open(&here.paths.state).ok()?.get(LAST_PICKED_MODEL).ok()??.parse().ok()
}

/// A caller that leaves the pipe open by mistake would otherwise wait without knowing why.
fn read_stdin() -> io::Result<Vec<u8>> {
    let (mut bytes, stdin) = (Vec::new(), io::stdin());
    if !stdin.is_terminal() {
        if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&STDIN_PATIENCE)) == Ok(0) {
            output::progress("vireo: waiting for stdin; give it `</dev/null` if there is none");
        }
        stdin.take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn prompt(argument: &str) -> anyhow::Result<Vec<Part>> {
    let bytes = read_stdin().context("cannot read stdin")?;
    ensure!(bytes.len() as u64 <= MAX_STDIN_BYTES, "stdin is over {} MiB", MAX_STDIN_BYTES >> 20);
    let piped = decode(&bytes);
    ensure!(!piped.contains('\0'), "stdin is binary; only text can be attached");
    Ok(match (argument.trim().is_empty(), piped.trim().is_empty()) {
        (true, true) => bail!("there is no prompt: give one as an argument or on stdin"),
        (true, false) => vec![Part::text(piped)],
        (false, true) => vec![Part::text(argument)],
        (false, false) => {
            vec![Part::text(argument), Part::Attachment { name: "stdin".into(), text: piped }]
        }
    })
}

/// The session to go on with, attached, and the settings of its last turn.
fn resumed(
    client: &mut Client,
    here: &Place,
    resume: &Resume,
) -> anyhow::Result<Option<(SessionId, Option<TurnSettings>)>> {
    let session = match &resume.session {
        Some(session) => session.clone(),
        None if resume.latest => {
            let list = SessionRequest::List { directory: here.directory.clone(), limit: Some(1) };
            let latest = client.call::<Vec<SessionInfo>>(list)?.pop();
            latest.context("this directory has no session to continue")?.id
        }
        None => return Ok(None),
    };
    let snapshot: Box<Snapshot> = client.call(SessionRequest::Attach { session })?;
    ensure!(
        snapshot.queue.is_empty(),
        "the session has queued messages; send or remove them in `vireo --session {}` first",
        snapshot.info.id
    );
    Ok(Some((snapshot.info.id, snapshot.settings)))
}

/// Turns a signal into an interrupt, so that commands die and the turn's end is stored. A second
/// signal ends the process at once. Returns the first signal's number, or 0.
fn interrupt_on_signal(engine: Sender, session: SessionId) -> io::Result<Arc<AtomicI32>> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let caught = Arc::new(AtomicI32::new(0));
    let first = Arc::clone(&caught);
    thread::spawn(move || {
        for signal in &mut signals {
            if first.swap(signal, Ordering::SeqCst) != 0 {
                std::process::exit(128 + signal);
            }
            engine
                .send(RequestId(-1), SessionRequest::Interrupt { session: session.clone() }.into());
        }
    });
    Ok(caught)
}

struct Watcher {
    client: Client,
    session: SessionId,
    json: bool,
    messages: Vec<Message>,
}

impl Watcher {
    fn watch(&mut self) -> anyhow::Result<Outcome> {
        self.emit(&json!({ "type": "session", "id": self.session }))?;
        // Until this run's turn starts, records are of others: a crashed one being settled, say.
        let mut ours = None;
        loop {
            match self.client.next_event()? {
                SessionEvent::Recorded(record) => {
                    self.emit(&record)?;
                    record.effect().apply(&mut self.messages);
                    match record.change {
                        Change::TurnStarted { .. } => ours = Some(TurnId(record.seq.0)),
                        Change::TurnEnded { turn, outcome } if Some(turn) == ours => {
                            return Ok(outcome);
                        }
                        _ if ours.is_some() => self.describe(&record)?,
                        _ => {}
                    }
                }
                SessionEvent::Delta { id, text } => {
                    self.emit(&json!({ "type": "delta", "id": id, "text": text }))?;
                }
                SessionEvent::Status(Status::Retrying { attempt, until, reason }) => {
                    let wait = until.since(Timestamp::now()).as_secs_f64();
                    output::progress(format!("{reason}\nretry {attempt} in {wait:.1} s"));
                    let event = json!({ "type": "retrying", "attempt": attempt, "until": until, "reason": reason });
                    self.emit(&event)?;
                }
                SessionEvent::Asked(approval) => self.deny(approval),
                SessionEvent::Broken { error } => bail!(error),
                SessionEvent::Status(_) | SessionEvent::Answered(_) => {}
            }
        }
    }

    fn emit(&self, event: &impl serde::Serialize) -> io::Result<()> {
        if self.json { output::json(event) } else { Ok(()) }
    }

    fn describe(&mut self, record: &Record) -> io::Result<()> {
        match &record.change {
            Change::StepFinished { .. } if !self.json => {
                let Some(message) = self.messages.last() else { return Ok(()) };
                match (message.text().trim_end(), message.calls().next()) {
                    ("", _) => {}
                    (text, Some(_)) => output::progress(text),
                    (text, None) => output::line(text)?,
                }
            }
            Change::ToolFinished { id, .. } if !self.json => self.describe_call(*id),
            Change::NoteAdded { text, .. } => output::progress(format!("vireo: {text}")),
            _ => {}
        }
        Ok(())
    }

    fn describe_call(&mut self, id: PartId) {
        let Some(Part::Tool(call)) = id.find_mut(&mut self.messages) else { return };
        let subject = display::truncate(&call.subject().unwrap_or_default(), SUBJECT_CELLS);
        let mark = if call.status == ToolStatus::Error { '✗' } else { '▸' };
        output::progress(
            format!("{mark} {}  {subject}  {}", call.name, call.result.summary).trim_end(),
        );
        if call.status == ToolStatus::Error
            && let Some(cause) = call.result.output.lines().rfind(|line| !line.trim().is_empty())
        {
            output::progress(format!("  {}", display::truncate(cause, 2 * SUBJECT_CELLS)));
        }
    }

    fn deny(&mut self, approval: Approval) {
        let Approval { part, tool, subject, advice, .. } = approval;
        let subject = display::truncate(&subject, SUBJECT_CELLS);
        output::progress(format!(
            "vireo: denied {tool} `{subject}`, which needs approval; {advice}"
        ));
        let (session, answer) = (self.session.clone(), Answer::Unattended);
        // It fails only if an interrupt withdrew the request first.
        let _ = self.client.call::<()>(ApprovalRequest::Answer { session, part, answer });
    }
}

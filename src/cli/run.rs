//! `vireo run`: one turn with no interface.

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;

use anyhow::{Context, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::args::Resume;
use super::watch::Watcher;
use super::{Place, connect, output, read_named};
use crate::client::Client;
use crate::config::{Config, Flags};
use crate::engine::Sender;
use crate::protocol::{
    Input, LibraryInfo, LibraryRequest, ModelId, ModelInfo, ModelRequest, Outcome, Part, RequestId,
    SessionId, SessionInfo, SessionRequest, Snapshot, TurnSettings,
};
use crate::store::State;
use crate::text::decode;
use crate::ui::LAST_PICKED_MODEL;

const MAX_STDIN_BYTES: u64 = 8 * 1024 * 1024;
const STDIN_PATIENCE: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    pub resume: Resume,
    /// Print the turn's events on stdout, one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// Print only a JSON value that fits this schema: a file, or the schema itself
    #[arg(long, value_name = "FILE")]
    pub schema: Option<String>,
    /// Use this in place of vireo's system prompt and the agent's
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
    /// What to ask. Piped stdin is attached to it, or is the prompt if none is given. With
    /// neither, --continue and --session resume an interrupted turn
    pub prompt: Vec<String>,
}

pub fn main(here: &Place, flags: &Flags, resume: &Resume, args: Run) -> anyhow::Result<ExitCode> {
    let (setup, error) = here.load_aloud();
    // Nobody is watching, and what failed to load may have been a deny rule.
    ensure!(error.is_none(), "fix the config, or use --clean");
    let parts = prompt(&args.prompt.join(" "))?;
    let schema = args.schema.as_deref().map(schema).transpose()?.map(Box::new);

    output::hide(setup.keys());
    let config = setup.config.clone();
    let (mut client, engine) = connect(setup)?;
    let resumed = resumed(&mut client, here, resume)?;
    let (session, request, interrupted) = match (resumed, parts.is_empty()) {
        (Some(snapshot), true) if snapshot.info.open_turn.is_some() => {
            let session = snapshot.info.id.clone();
            let list = SessionRequest::Interrupted { directory: Some(here.directory.clone()) };
            let is_free = client.call::<Vec<SessionInfo>>(list)?.iter().any(|it| it.id == session);
            ensure!(is_free, "session {session} is running in another vireo");
            let odds = snapshot.settings.as_ref().and_then(|turn| {
                let schema = (schema.is_some() && schema != turn.schema).then_some("--schema");
                let system =
                    (args.system.is_some() && args.system != turn.system).then_some("--system");
                flags.at_odds_with(turn).or(schema).or(system)
            });
            if let Some(flag) = odds {
                bail!(
                    "the interrupted turn can only go on as it began; drop {flag}, or give a prompt"
                );
            }
            let mode = flags.permission_mode(&config);
            (session.clone(), SessionRequest::Resume { session, mode }, Some(snapshot))
        }
        (Some(_), true) => bail!("there is no prompt, and no interrupted turn to resume"),
        (None, true) => bail!("there is no prompt: give one as an argument or on stdin"),
        (resumed, false) => {
            let last = resumed.as_ref().and_then(|it| it.settings.as_ref());
            let settings = settings(&mut client, here, flags, &config, last)?;
            let settings =
                TurnSettings { system: args.system, schema, unattended: true, ..settings };
            let session = match resumed {
                Some(snapshot) => snapshot.info.id,
                None => {
                    let (session, directory) = (SessionId::generate(), here.directory.clone());
                    client.call::<SessionInfo>(SessionRequest::Create { session, directory })?.id
                }
            };
            let input = Input::new(parts, settings);
            (session.clone(), SessionRequest::Send { session, input }, None)
        }
    };
    let signal = stop_on_signal(engine.sender(), session.clone())?;
    let outcome = client
        .call::<()>(request)
        .and_then(|()| Watcher::new(client, session, args.json, interrupted).watch());
    Ok(match (outcome, signal.load(Ordering::SeqCst)) {
        (Ok(Outcome::Completed), _) => ExitCode::SUCCESS,
        (outcome, 0) => bail!("{}", outcome?.note().map_or("", |(_, text)| text)),
        (_, signal) => ExitCode::from(128 + signal as u8),
    })
}

/// A flag wins; then the model of the agent that a flag names; then the session's `last` turn.
fn settings(
    client: &mut Client,
    here: &Place,
    flags: &Flags,
    config: &Config,
    last: Option<&TurnSettings>,
) -> anyhow::Result<TurnSettings> {
    let mut flags = flags.clone();
    if let Some(name) = &flags.agent {
        let library: LibraryInfo =
            client.call(LibraryRequest::List { directory: here.directory.clone() })?;
        if let Some(agent) = library.agents.into_iter().find(|agent| agent.name == *name) {
            (flags.model, flags.effort) =
                (flags.model.or(agent.model), flags.effort.or(agent.effort));
        }
    }
    flags.agent = flags.agent.or_else(|| last?.agent.clone());
    let mut resolve = |model| client.call::<Option<ModelInfo>>(ModelRequest::Resolve { model });
    let model = match flags.model(last, config) {
        Some(model) => Some(model),
        None => resolve(last_picked(here)).or_else(|_| resolve(None))?.map(|info| info.id),
    };
    let model = model.context(
        "no model is set up: export a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, \
         start a local model server, or run `vireo` to connect one",
    )?;
    let same = last.filter(|last| last.model.account_holder() == model.account_holder());
    let options = same.map(|last| last.options.clone()).unwrap_or_default();
    let settings = flags.settings(model, flags.effort(last, config), flags.permission_mode(config));
    Ok(TurnSettings { options, ..settings })
}

fn schema(argument: &str) -> anyhow::Result<Value> {
    if argument.trim_start().starts_with('{') {
        return serde_json::from_str(argument).context("the schema is not JSON");
    }
    let text = read_named(argument.as_ref())?;
    serde_json::from_str(&text).with_context(|| format!("{argument} is not JSON"))
}

/// The model that was last picked in the interface.
pub fn last_picked(here: &Place) -> Option<ModelId> {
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
        (true, true) => Vec::new(),
        (true, false) => vec![Part::text(piped)],
        (false, true) => vec![Part::text(argument)],
        (false, false) => {
            vec![Part::text(argument), Part::Attachment { name: "stdin".into(), text: piped }]
        }
    })
}

/// The session to go on with, attached.
fn resumed(client: &mut Client, here: &Place, resume: &Resume) -> anyhow::Result<Option<Snapshot>> {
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
    Ok(Some(*snapshot))
}

/// SIGINT is the user's stop, and any other signal leaves the turn to be resumed. Either way commands
/// die first. A second signal ends the process at once. Returns the first one's number, or 0.
fn stop_on_signal(engine: Sender, session: SessionId) -> io::Result<Arc<AtomicI32>> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let caught = Arc::new(AtomicI32::new(0));
    let first = Arc::clone(&caught);
    let interrupt = SessionRequest::Interrupt { session };
    thread::spawn(move || {
        for signal in &mut signals {
            match first.swap(signal, Ordering::SeqCst) {
                0 if signal == SIGINT => engine.send(RequestId(-1), interrupt.clone().into()),
                0 => engine.suspend(),
                _ => std::process::exit(128 + signal),
            }
        }
    });
    Ok(caught)
}

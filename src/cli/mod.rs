//! The command line: parses it, loads the config, and hands over to one command.

mod acp;
mod advice;
mod args;
mod auth;
mod engines;
mod http;
mod keys;
mod log;
mod markdown;
mod mcp;
mod models;
mod output;
mod plugin;
mod project;
mod run;
mod script;
mod session;
mod shell;
mod watch;
mod workspace;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::{Context, ensure};
use args::{Args, Command, Resume};
use clap::Parser;

use crate::app::{self, Launch};
use crate::client::Client;
use crate::config::{Config, Diagnostic, Flags, Layers, Paths, Project, read_text};
use crate::engine::{Engine, Setup};
use crate::protocol::{Event, Level, SessionRequest, Snapshot};
use crate::sandbox;
use crate::ui::Start;

/// Runs vireo with this process's arguments.
pub fn main() -> ExitCode {
    let args = Args::try_parse().unwrap_or_else(|error| {
        advice::advise(error, &env::args_os().nth(1).unwrap_or_default().to_string_lossy()).exit()
    });
    match dispatch(args) {
        Ok(code) => code,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::FAILURE,
        Err(error) => {
            output::progress(format!("vireo: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn dispatch(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(args.prompt.is_none() || args.command.is_none(), "--prompt goes with no command");
    let paths = Paths::from_env()?;
    log::start(&paths);
    let directory = env::current_dir().context("cannot tell the current directory")?;
    ensure!(directory.to_str().is_some(), "the path {} is not UTF-8", directory.display());
    let here = Place { paths, directory, clean: args.clean, pure: args.pure };
    let here = match (args.workspace, &args.command) {
        (Some(_), Some(Command::Attach(_))) => {
            anyhow::bail!("attach first, and then use :workspace")
        }
        (Some(name), _) => workspace::enter(here, name)?,
        (None, _) => here,
    };
    match args.command {
        None if !args.script.is_empty() => {
            let here = here.of_session(&args.resume)?;
            return script::main(&here, args.flags, start(args.resume), args.script);
        }
        None => {
            let here = here.of_session(&args.resume)?;
            return interface(&here, args.flags, start(args.resume), args.prompt);
        }
        Some(Command::Keys { json }) => keys::main(&here, args.flags, json)?,
        Some(Command::Run(run)) => {
            let resume = run.resume.clone().or(args.resume);
            return run::main(&here.of_session(&resume)?, &args.flags, &resume, run);
        }
        Some(Command::Session(command)) => session::main(here, &args.flags, command)?,
        Some(Command::Serve(serve)) => http::serve(&here, &args.flags, serve)?,
        Some(Command::Attach(attach)) => {
            return http::attach(here, args.flags, args.resume, attach);
        }
        Some(Command::Workspace(command)) => workspace::main(&here, command)?,
        Some(Command::Ps { json }) => engines::list(&here, json)?,
        Some(Command::Stop { targets }) => engines::stop(&here, &targets)?,
        Some(Command::Engine { directory }) => {
            engines::serve_interface(&Place { directory, ..here })?
        }
        Some(Command::Models(models)) => models::main(&here, &models)?,
        Some(Command::Auth(command)) => auth::main(&here, command)?,
        Some(Command::Confine { sandbox, command }) => match sandbox::enter(&sandbox, &command)? {},
        Some(Command::Acp) => acp::main(here, args.flags)?,
        Some(Command::Mcp(command)) => mcp::main(&here, command)?,
        Some(Command::Trust { revoke }) => project::trust(&here, revoke)?,
        Some(Command::Permission(command)) => project::permission(&here, command)?,
        Some(Command::Plugin(command)) => return plugin::main(&here, command),
        Some(Command::Completions { shell }) => shell::completions(shell)?,
        Some(Command::Man { folder }) => shell::man(folder.as_deref())?,
        Some(Command::Config(command)) => project::config(&here, command)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn start(resume: Resume) -> Start {
    let latest = if resume.latest { Start::Latest } else { Start::New };
    resume.session.map_or(latest, Start::Session)
}

fn interface(
    here: &Place,
    flags: Flags,
    start: Start,
    prompt: Option<String>,
) -> anyhow::Result<ExitCode> {
    let (setup, problems) = here.load();
    let (engine, directory) = (Box::new(engines::child(here)), here.directory.clone());
    let (session, status) = app::run(Launch {
        setup,
        engine,
        remote: None,
        flags,
        directory,
        start,
        prompt,
        problems,
    })?;
    if let Some(session) = session {
        output::progress(format!("To go on with this session: vireo --session {session}"));
    }
    Ok(status.into())
}

/// Where a command runs.
#[derive(Clone)]
struct Place {
    paths: Paths,
    directory: PathBuf,
    clean: bool,
    pure: bool,
}

impl Place {
    fn load(&self) -> (Setup, Vec<Diagnostic>) {
        let mut problems = Vec::new();
        let layers = match self.clean {
            true => Layers::default(),
            false => Layers::find(&self.paths, &self.directory, &mut problems),
        };
        let mut config = Config::load(&layers, &mut problems);
        config.plugins.pure = self.pure;
        (
            Setup {
                config,
                layers,
                paths: self.paths.clone(),
                extender: Some(crate::plugin::extend),
            },
            problems,
        )
    }

    /// Prints what is wrong, and gives the first error too.
    fn load_aloud(&self) -> (Setup, Option<Diagnostic>) {
        let (setup, problems) = self.load();
        problems.iter().for_each(output::problem);
        (setup, problems.into_iter().find(|it| it.level == Level::Error))
    }

    /// For a command that does not run a model, and so is not stopped by a broken config.
    fn load_despite_errors(&self) -> Setup {
        let (setup, problems) = self.load();
        problems.iter().filter(|it| it.level == Level::Error).for_each(output::problem);
        setup
    }

    fn connect(&self) -> anyhow::Result<(Client, Engine)> {
        connect(self.load_despite_errors())
    }

    fn project(&self) -> Project {
        Project::containing(&self.directory, &self.paths)
    }

    /// A session runs in its own directory, under that project's rules, wherever it is named from.
    fn of_session(self, resume: &Resume) -> anyhow::Result<Self> {
        let Some(session) = resume.session.clone() else { return Ok(self) };
        let (mut client, _engine) = connect(self.load().0)?;
        let snapshot: Box<Snapshot> = client.call(SessionRequest::Attach { session })?;
        let directory = snapshot.info.directory;
        ensure!(directory.is_dir(), "the session's directory {} is gone", directory.display());
        Ok(Self { directory, ..self })
    }
}

/// A file that an argument names.
fn read_named(path: &Path) -> anyhow::Result<String> {
    let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    text.with_context(|| format!("there is no file {}", path.display()))
}

/// Starts an engine in this process. It stops when dropped. Every event is taken at once, so the
/// client misses none however slowly its output is read.
fn connect(setup: Setup) -> anyhow::Result<(Client, Engine)> {
    let (emit, events) = mpsc::channel();
    let engine = Engine::start(setup, move |parcel| match parcel.open() {
        Event::Plugin(event) => output::plugin_event(&event),
        event => drop(emit.send(event)),
    })?;
    let sender = engine.sender();
    Ok((Client::new(move |id, request| sender.send(id, request), events), engine))
}

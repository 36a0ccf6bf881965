//! `vireo plugin`: installs, lists, updates, removes, starts and tests plugins.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{Place, output};
use crate::config::{Config, Diagnostic, Origin, Owner};
use crate::package::{self, Install, Installed, Outcome, Resolved, Spec, Standing, Update};
use crate::plugin::{Ledger, TestFile};
use crate::text::did_you_mean;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a plugin to this project's config; with no SPEC, fetch all that the configs list
    Install {
        /// A path, OWNER/REPO or a git URL; the last two may end in @VERSION
        spec: Option<String>,
        /// Add it to your own config rather than this project's
        #[arg(long, short, requires = "spec")]
        global: bool,
        /// Replace the entry for the same plugin, keeping its options
        #[arg(long, short, requires = "spec")]
        force: bool,
    },
    /// List the plugins that the configs name
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show what is new in the packages that are not pinned, and move them on
    Update {
        /// Names or specs [default: all]
        names: Vec<String>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
        /// Only show what is new
        #[arg(long, conflicts_with = "yes")]
        dry_run: bool,
    },
    /// Take a plugin out of this project's config, or else out of yours
    Remove {
        /// A name or a spec
        name: String,
        /// Only out of your own config
        #[arg(long, short)]
        global: bool,
    },
    /// Start a package in a new folder
    New {
        /// Its last part is the package's name
        folder: PathBuf,
    },
    /// Run a plugin's tests/*.lua, each in a scratch vireo with a scripted model
    Test {
        /// Plugins' folders, or files in their tests/
        #[arg(default_value = ".")]
        paths: Vec<PathBuf>,
        /// Also load this plugin, such as one that the manifest needs
        #[arg(long, value_name = "PATH")]
        with: Vec<PathBuf>,
        /// How long one file may take
        #[arg(long, value_name = "SECONDS", default_value_t = 120)]
        timeout: u32,
    },
}

pub fn main(here: &Place, command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Install { spec: Some(spec), global, force } => {
            let how = Install { global, force };
            report(&package::install(&here.paths, &here.directory, &spec, how)?)?;
        }
        Command::Install { spec: None, .. } => return fetch_all(here),
        Command::List { json } => list(here, json)?,
        Command::Update { names, yes, dry_run } => return update(here, &names, yes, dry_run),
        Command::Remove { name, global } => {
            let (spec, config) = package::remove(&here.paths, &here.directory, &name, global)?;
            output::line(format!("Removed {} from {}.", spec.text, config.display()))?;
        }
        Command::New { folder } => {
            package::scaffold(&here.directory.join(&folder), &here.paths)?;
            let path = PathBuf::from(".").join(&folder).display().to_string();
            let path = shlex::try_quote(&path)?;
            output::line(format!("Made a package in {path}. Its code is init.lua. Next:"))?;
            output::line(format!("  vireo plugin test {path}"))?;
            output::line(format!("  vireo plugin install -g {path}"))?;
        }
        Command::Test { paths, with, timeout } => {
            return test(here, &paths, &with, Duration::from_secs(timeout.into()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn report(Installed { resolved, config, outcome, trusted }: &Installed) -> io::Result<()> {
    let (plugin, config) = (title(resolved), config.display());
    resolved.warnings.iter().for_each(output::problem);
    output::line(match outcome {
        Outcome::Added => format!("Installed {plugin} in {config}."),
        Outcome::Replaced => format!("Installed {plugin} in {config}, in place of the one before."),
        Outcome::AlreadyListed => format!("{plugin} is already in {config}; --force replaces it."),
    })?;
    if !resolved.needs.is_empty() {
        output::line(format!("It loads only with these plugins: {}.", resolved.needs.join(", ")))?;
    }
    if !trusted {
        output::line("It will not load until you read that folder and run `vireo trust`.")?;
    }
    Ok(())
}

/// The user's and a trusted project's.
fn config(here: &Place) -> Config {
    here.load_aloud().0.config
}

fn fetch_all(here: &Place) -> anyhow::Result<ExitCode> {
    let (specs, mut code) = (config(here).plugins.specs, ExitCode::SUCCESS);
    if specs.is_empty() {
        output::line("No plugins are listed. Add one with `vireo plugin install SPEC`.")?;
    }
    for spec in specs {
        match package::restore(&spec, &here.paths) {
            Ok(resolved) => output::line(format!("{} is installed.", title(&resolved)))?,
            Err(error) => code = fail(&spec, &error),
        }
    }
    Ok(code)
}

fn list(here: &Place, as_json: bool) -> anyhow::Result<()> {
    let (mut plugins, mut problems) = (Vec::new(), Vec::new());
    let (config, ledger) = (config(here), Ledger::new(&here.paths));
    for found in package::resolve(&config.plugins.specs, &here.paths) {
        match found {
            Ok(resolved) => {
                problems.extend(resolved.warnings.clone());
                plugins.push(resolved);
            }
            Err(problem) => problems.push(problem),
        }
    }
    problems.iter().for_each(output::problem);
    if as_json {
        let describe = |it| describe(it, ledger.would_start(it, &config));
        return Ok(output::json(&plugins.iter().map(describe).collect::<Vec<_>>())?);
    }
    if plugins.is_empty() && problems.is_empty() {
        output::progress("No plugins are listed. Add one with `vireo plugin install SPEC`.");
    }
    let row = |it: &Resolved| {
        let file = it.target.file_name().unwrap_or_default().to_string_lossy();
        let name = it.name.clone().unwrap_or_else(|| file.into_owned());
        let state = if ledger.would_start(it, &config) { "" } else { "disabled" };
        [name, version(it), scope(&it.spec).into(), it.spec.text.clone(), state.into()]
    };
    Ok(output::table(&plugins.iter().map(row).collect::<Vec<_>>())?)
}

fn describe(plugin: &Resolved, is_enabled: bool) -> Value {
    json!({
        "name": plugin.name,
        "spec": plugin.spec.text,
        "scope": scope(&plugin.spec),
        "source": plugin.source.as_str(),
        "enabled": is_enabled,
        "requested": plugin.requested(),
        "version": plugin.version,
        "revision": plugin.revision,
        "path": plugin.target.display().to_string(),
    })
}

fn update(here: &Place, names: &[String], yes: bool, dry_run: bool) -> anyhow::Result<ExitCode> {
    let (mut updates, mut code) = (Vec::new(), ExitCode::SUCCESS);
    let chosen = choose(here, names)?;
    if chosen.is_empty() {
        output::line("No git packages are listed.")?;
    }
    for (name, spec) in chosen {
        match package::check(&spec, &here.paths) {
            Ok(Standing::Local) => {
                output::line(format!("{name} is a path, and is used as it is."))?
            }
            Ok(Standing::Pinned) => output::line(format!("{name} is pinned by {}.", spec.text))?,
            Ok(Standing::Current) => output::line(format!("{name} is up to date."))?,
            Ok(Standing::Behind(update)) => {
                show(&update)?;
                updates.push(update);
            }
            Err(error) => code = fail(&spec, &error),
        }
    }
    if updates.is_empty() || dry_run || !(yes || agrees()?) {
        return Ok(code);
    }
    for update in updates {
        update.apply(&here.paths)?;
        output::line(format!("Updated to {}.", title(&update.to)))?;
    }
    Ok(code)
}

/// The specs that `names` mean, or all that are for git, each with what to call it.
fn choose(here: &Place, names: &[String]) -> anyhow::Result<Vec<(String, Spec)>> {
    let named = |spec: Spec| {
        let found = package::resolve(std::slice::from_ref(&spec), &here.paths).pop();
        let name = found.and_then(|found| found.ok()?.name);
        (name.unwrap_or_else(|| spec.text.clone()), spec)
    };
    let mut all: Vec<_> = config(here).plugins.specs.into_iter().map(named).collect();
    let means =
        |typed: &String, (name, spec): &(String, Spec)| typed == name || *typed == spec.text;
    for typed in names {
        let advice = || did_you_mean(typed, all.iter().map(|(name, _)| name));
        ensure!(all.iter().any(|it| means(typed, it)), "no config lists `{typed}`{}", advice());
    }
    all.retain(|it| match names {
        [] => matches!(it.1.origin, Origin::Git { .. }),
        _ => names.iter().any(|typed| means(typed, it)),
    });
    Ok(all)
}

fn show(Update { from, to, log }: &Update) -> io::Result<()> {
    let from = from.as_deref().map_or("nothing", |from| &from[..7]);
    output::line(format!("{}: from {from} to {}", to.label(), version(to)))?;
    log.iter().try_for_each(|line| output::line(format!("  {line}")))
}

/// A script has nobody to ask, and has asked for the update.
fn agrees() -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    output::progress("Update? [y/N]");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    if !agreed {
        output::progress("Nothing was changed.");
    }
    Ok(agreed)
}

fn test(
    here: &Place,
    paths: &[PathBuf],
    with: &[PathBuf],
    limit: Duration,
) -> anyhow::Result<ExitCode> {
    let real = |path: &PathBuf| {
        path.canonicalize().with_context(|| format!("cannot read {}", path.display()))
    };
    let others = with.iter().map(real).collect::<anyhow::Result<Vec<_>>>()?;
    let files =
        paths.iter().map(|path| TestFile::find(path)).collect::<anyhow::Result<Vec<_>>>()?;
    let (mut passed, mut failed) = (0, 0);
    for file in files.iter().flatten() {
        let report = file.run(&others, limit)?;
        let (count, word) =
            if report.passed { (&mut passed, "ok") } else { (&mut failed, "FAILED") };
        *count += 1;
        let name = file.path.strip_prefix(&here.directory).unwrap_or(&file.path);
        output::line(format!("{word:6} {}", name.display()))?;
        // A handler or a renderer may fail without the test noticing.
        let is_shown = |line: &&str| !report.passed || line.starts_with("vireo: error: plugin ");
        for line in report.output.lines().filter(is_shown) {
            output::line(format!("  {line}").trim_end())?;
        }
    }
    output::line(format!("{passed} passed, {failed} failed."))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn fail(spec: &Spec, error: &anyhow::Error) -> ExitCode {
    let placed = error.downcast_ref::<Diagnostic>().cloned();
    output::problem(&placed.unwrap_or_else(|| spec.error(format!("{error:#}"))));
    ExitCode::FAILURE
}

fn title(plugin: &Resolved) -> String {
    format!("{} {}", plugin.label(), version(plugin)).trim_end().to_owned()
}

/// Such as `1.2.3 (0a1b2c3)`, with whichever part there is.
fn version(plugin: &Resolved) -> String {
    match (&plugin.version, &plugin.revision) {
        (Some(version), Some(revision)) => format!("{version} ({revision:.7})"),
        (Some(version), None) => version.clone(),
        (None, revision) => format!("{:.7}", revision.as_deref().unwrap_or_default()),
    }
}

fn scope(spec: &Spec) -> &'static str {
    match spec.owner {
        Owner::User => "global",
        Owner::Project => "project",
    }
}

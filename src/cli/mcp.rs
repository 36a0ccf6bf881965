//! `vireo mcp`: the MCP servers in the config, and their logins.

use anyhow::{Context, bail, ensure};
use clap::Subcommand;
use toml_edit::{Array, InlineTable, Item, Table, value};

use super::{Place, connect, output};
use crate::app::open_link;
use crate::config::{ConfigEditor, McpEndpoint, McpTransport};
use crate::mcp::{Login, Vault};
use crate::protocol::{ServerStatus, ServiceRequest};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a server to the config: `add NAME URL`, or `add NAME -- PROGRAM [ARG]...`
    Add(Add),
    /// Start the servers, and show how each is doing
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Take a server out of the config
    Remove {
        name: String,
        /// Change this project's .vireo/config.toml rather than yours
        #[arg(long)]
        project: bool,
    },
    /// Log in to a server on HTTP, in your browser
    Login { name: String },
    /// Forget the login for a server
    Logout { name: String },
}

#[derive(clap::Args)]
pub struct Add {
    name: String,
    #[arg(required = true, value_name = "URL|PROGRAM")]
    target: Vec<String>,
    /// A variable for the program. ${NAME} in a value is filled in when it starts
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for every request. ${NAME} in a value is filled in when it connects
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Change this project's .vireo/config.toml rather than yours
    #[arg(long)]
    project: bool,
}

pub fn main(here: &Place, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Add(server) => add(here, server),
        Command::List { json } => list(here, json),
        Command::Remove { name, project } => remove(here, &name, project),
        Command::Login { name } => login(here, &name),
        Command::Logout { name } => {
            let was_there = Vault::of(&here.paths.data, &endpoint(here, &name)?)?.forget()?;
            ensure!(was_there, "there is no login for `{name}`");
            Ok(output::line(format!("Forgot the login for `{name}`."))?)
        }
    }
}

fn add(here: &Place, Add { name, target, env, header, project }: Add) -> anyhow::Result<()> {
    let mut server = Table::new();
    match &target[..] {
        [url] if url.contains("://") => server["url"] = value(url),
        words => server["command"] = value(Array::from_iter(words)),
    }
    for (key, pairs, sign) in [("env", env, '='), ("headers", header, ':')] {
        let pairs = pairs.iter().map(|pair| {
            let split = pair.split_once(sign).map(|(name, value)| (name.trim(), value.trim()));
            split.with_context(|| format!("each of `{key}` is a name, `{sign}` and a value"))
        });
        let pairs: InlineTable = pairs.collect::<anyhow::Result<_>>()?;
        if !pairs.is_empty() {
            server[key] = value(pairs);
        }
    }
    let mut editor = editor(here, project)?;
    let mut config = editor.config()?;
    let mut blank = Table::new();
    blank.set_implicit(true);
    let servers = config.entry("mcp").or_insert(Item::Table(blank));
    let servers = servers.as_table_like_mut().context("`mcp` is not a table")?;
    ensure!(!servers.contains_key(&name), "`{name}` is there already; remove it first");
    servers.insert(&name, Item::Table(server));
    let file = editor.write_config(&config)?;
    output::line(format!("Added `{name}` to {}. `vireo mcp list` tries it.", file.display()))?;
    if !editor.is_trusted() {
        output::progress(
            "vireo: this project is not trusted; read its files, then run `vireo trust`",
        );
    }
    Ok(())
}

fn remove(here: &Place, name: &str, project: bool) -> anyhow::Result<()> {
    let mut editor = editor(here, project)?;
    let mut config = editor.config()?;
    let servers = config.get_mut("mcp").and_then(Item::as_table_like_mut);
    if servers.and_then(|servers| servers.remove(name)).is_none() {
        let hint = if project { "" } else { "; for one of the project's, pass --project" };
        bail!("{} has no server `{name}`{hint}", editor.config_file().display());
    }
    let file = editor.write_config(&config)?;
    Ok(output::line(format!("Removed `{name}` from {}.", file.display()))?)
}

fn editor(here: &Place, project: bool) -> anyhow::Result<ConfigEditor> {
    let project = project.then(|| here.project());
    ConfigEditor::open(&here.paths, project.as_ref())
}

fn list(here: &Place, json: bool) -> anyhow::Result<()> {
    let (mut client, _engine) = connect(here.load_aloud().0)?;
    let servers: Vec<ServerStatus> =
        client.call(ServiceRequest::Mcp { directory: here.directory.clone(), wait: true })?;
    if json {
        return Ok(output::json(&servers)?);
    }
    if servers.is_empty() {
        output::progress("No MCP server is set up; `vireo mcp add` adds one.");
    }
    let row = |it: ServerStatus| [it.name, it.state.to_string(), it.detail.replace('\n', " ")];
    Ok(output::table(&servers.into_iter().map(row).collect::<Vec<_>>())?)
}

fn login(here: &Place, name: &str) -> anyhow::Result<()> {
    let endpoint = endpoint(here, name)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let login = Login::begin(&here.paths.data, &endpoint).await?;
        output::progress(format!("Approve the login in your browser:\n{}", login.url()));
        // The server chose it, and the desktop would open any kind of link. It is printed anyway.
        if ["https://", "http://"].iter().any(|web| login.url().starts_with(web)) {
            let _ = open_link(login.url());
        }
        login.finish().await
    })?;
    Ok(output::line(format!("Logged in to `{name}`."))?)
}

fn endpoint(here: &Place, name: &str) -> anyhow::Result<McpEndpoint> {
    match here.load_aloud().0.config.mcp.0.remove(name).map(|server| server.transport) {
        Some(McpTransport::Http(endpoint)) => Ok(endpoint),
        Some(McpTransport::Stdio(_)) => bail!("`{name}` is a program, which has no login"),
        None => bail!("there is no MCP server `{name}`"),
    }
}

//! The MCP servers of `[mcp.NAME]`, and of a project's `.mcp.json`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{Diagnostic, Entry, Program, UserFile};
use crate::text::likely_slip;

/// A tool is offered as `mcp__SERVER__TOOL`, as in Claude Code, whose files name them so.
pub const MCP_PREFIX: &str = "mcp__";
/// It leaves a tool's own name 25 of the 64 bytes that providers allow.
const MAX_NAME_BYTES: usize = 32;
const KEYS: &[&str] =
    &["command", "env", "url", "headers", "oauth", "enabled", "wait", "timeout", "trust_hints"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct McpServers(pub BTreeMap<String, McpServer>);

#[derive(Debug, Clone, PartialEq)]
pub struct McpServer {
    pub transport: McpTransport,
    pub enabled: bool,
    /// How long after its start a turn still waits for it.
    pub wait: Duration,
    /// How long a request may go without an answer or a report of progress.
    pub timeout: Duration,
    /// Whether a tool that the server calls read-only is taken to be.
    pub trust_hints: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum McpTransport {
    Stdio(Program),
    Http(McpEndpoint),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct McpEndpoint {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub oauth: McpOauth,
}

/// For an authorization server with which vireo cannot register by itself.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpOauth {
    pub client_id: Option<String>,
    pub scopes: Vec<String>,
    /// Of the redirect. 0 is any that is free.
    pub port: u16,
}

impl McpServer {
    fn new(transport: McpTransport) -> Self {
        let (wait, timeout) = (Duration::from_secs(10), Duration::from_secs(120));
        Self { transport, enabled: true, wait, timeout, trust_hints: false }
    }
}

impl McpServers {
    /// A table with a command or a URL replaces an earlier one whole, so that one file's headers
    /// never go to another's URL. Any other table amends it.
    pub(super) fn set(&mut self, table: Entry) -> Result<(), Diagnostic> {
        let name = table.key;
        if name.is_empty() || plain_name(name) != name {
            return Err(table.error(format!(
                "`{name}` cannot name a server: use up to {MAX_NAME_BYTES} letters, digits and `-`, \
                 with single `_` between them"
            )));
        }
        let fields = table.entries()?;
        let field = |key| fields.iter().find(|field| field.key == key);
        let mut server = match (field("command"), field("url")) {
            (Some(_), Some(url)) => return Err(url.error("give `command` or `url`, not both")),
            (Some(_), None) => McpServer::new(McpTransport::Stdio(Program::default())),
            (None, Some(_)) => McpServer::new(McpTransport::Http(McpEndpoint::default())),
            (None, None) => self.0.get(name).cloned().ok_or_else(|| {
                table.error(format!("`mcp.{name}` has no `command` or `url`")).into_warning()
            })?,
        };
        for field in &fields {
            match (field.key, &mut server.transport) {
                ("command", McpTransport::Stdio(program)) => program.command = field.command()?,
                ("env", McpTransport::Stdio(program)) => program.env.append(&mut field.get()?),
                ("url", McpTransport::Http(it)) => {
                    it.url = checked_url(field.get()?).map_err(|cause| field.error(cause))?;
                }
                ("headers", McpTransport::Http(it)) => it.headers.append(&mut field.get()?),
                ("oauth", McpTransport::Http(it)) => it.oauth = field.get()?,
                ("enabled", _) => server.enabled = field.get()?,
                ("trust_hints", _) => server.trust_hints = field.get()?,
                ("wait", _) => server.wait = field.seconds()?,
                ("timeout", _) => server.timeout = field.seconds()?,
                ("env", _) => return Err(field.error("`env` goes with `command`")),
                (key @ ("headers" | "oauth"), _) => {
                    return Err(field.error(format!("`{key}` goes with `url`")));
                }
                _ => return Err(field.unknown(KEYS)),
            }
        }
        self.0.insert(name.to_owned(), server);
        Ok(())
    }

    /// Other programs read this file too, so what vireo cannot use in it is only a warning.
    pub(super) fn add_shared(&mut self, file: &UserFile, problems: &mut Vec<Diagnostic>) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct File {
            mcp_servers: BTreeMap<String, Value>,
        }
        let mut warn = |line, message: String| {
            problems.push(Diagnostic::error(&file.name, line, message).into_warning());
        };
        let servers = match serde_json::from_str::<File>(&file.text) {
            Ok(file) => file.mcp_servers,
            Err(error) => {
                let slip = likely_slip(&file.text, error.line());
                return warn(Some(error.line()), format!("{error}{slip}"));
            }
        };
        for (name, server) in servers {
            if let Err(cause) = self.add_described(&name, server) {
                warn(None, cause);
            }
        }
    }

    /// `server` is as in `.mcp.json`.
    pub fn add_described(&mut self, name: &str, server: Value) -> Result<(), String> {
        let plain = Some(plain_name(name)).filter(|plain| !plain.is_empty());
        let plain = plain.ok_or_else(|| format!("`{name}` has no ASCII letter"))?;
        let transport = shared_transport(server);
        let transport = transport.map_err(|cause| format!("`{name}` cannot be used: {cause}"))?;
        self.0.insert(plain, McpServer::new(transport));
        Ok(())
    }
}

fn shared_transport(server: Value) -> Result<McpTransport, String> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Shared {
        r#type: Option<String>,
        command: Option<String>,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        url: Option<String>,
        headers: BTreeMap<String, String>,
    }
    let Shared { r#type, command, args, env, url, headers } =
        serde_json::from_value(server).map_err(|error| error.to_string())?;
    match (r#type.unwrap_or_default().trim().to_lowercase().as_str(), command, url) {
        ("" | "stdio", Some(name), _) => {
            Ok(McpTransport::Stdio(Program { command: [vec![name], args].concat(), env }))
        }
        ("" | "http" | "streamable-http", _, Some(url)) => {
            let (url, oauth) = (checked_url(url)?, McpOauth::default());
            Ok(McpTransport::Http(McpEndpoint { url, headers, oauth }))
        }
        (_, None, None) => Err("it has no `command` or `url`".into()),
        (other, ..) => Err(format!("its type is `{other}`, and vireo speaks `stdio` and `http`")),
    }
}

fn checked_url(url: String) -> Result<String, String> {
    let is_web = ["http://", "https://", "${"].iter().any(|start| url.starts_with(start));
    is_web.then_some(url).ok_or_else(|| "`url` must begin with https:// or http://".into())
}

/// The nearest name that can stand between two `__` in a tool's.
fn plain_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    name.truncate(MAX_NAME_BYTES);
    name.trim_end_matches('_').to_owned()
}

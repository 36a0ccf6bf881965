//! A model on this machine, served by the user's `llama-server`, which vireo starts when a prompt
//! first needs it. One server runs at a time, since a model takes most of the memory there is.

mod download;
mod server;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Mutex;

use self::download::Hub;
use self::server::Server;
use super::endpoint::Endpoint;
use super::http::Http;
use super::{Env, ProviderError, Result};
use crate::config::Paths;
use crate::protocol::Progress;

pub const PROVIDER: &str = "local";
/// The port is chosen when the server starts.
pub const URL_BEFORE_START: &str = "http://127.0.0.1:0/v1";
/// Room for real work, at a memory cost that a laptop can bear.
pub const CONTEXT_WINDOW: u64 = 32_768;
/// Calls tools well for its size, and runs in 8 GB of memory.
const DEFAULT_MODEL: &str = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M";

pub type Report<'a> = &'a (dyn Fn(Progress) + Send + Sync);

pub struct Local {
    env: Env,
    http: Arc<Http>,
    models: PathBuf,
    log: PathBuf,
    running: Mutex<Option<(Source, Server)>>,
}

impl Local {
    pub fn new(paths: &Paths, env: Env, http: Arc<Http>) -> Self {
        let (models, log) = (paths.cache.join("models"), paths.state.join("llama-server.log"));
        Self { env, http, models, log, running: Mutex::default() }
    }
}

/// Where a model's weights are.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    File(PathBuf),
    Hub { repository: String, quant: Option<String> },
}

impl Source {
    /// Reads a path, `OWNER/REPO[:QUANT]` or the repository's URL. Nothing means the default.
    pub fn parse(text: &str, env: &Env) -> Result<Self> {
        let text = text.trim().trim_matches(['"', '\'']);
        let text = if text.is_empty() { DEFAULT_MODEL } else { text };
        let path = match (text.strip_prefix("~/"), env.get("HOME")) {
            (Some(rest), Some(home)) => Path::new(home).join(rest),
            _ => PathBuf::from(text),
        };
        if path.is_file() {
            return std::path::absolute(path).map(Self::File).map_err(ProviderError::fatal);
        }
        if text.starts_with(['/', '.', '~']) || text.to_lowercase().ends_with(".gguf") {
            return Err(ProviderError::fatal(format!("there is no file {}", path.display())));
        }
        let name = text.trim_start_matches("https://").trim_end_matches('/');
        let name = name.trim_start_matches("huggingface.co/").trim_start_matches("hf.co/");
        let (repository, quant) = name.split_once(':').map_or((name, None), |(r, q)| (r, Some(q)));
        let words: Vec<_> = repository.split('/').collect();
        if words.len() != 2 || !words.into_iter().chain(quant).all(is_plain_name) {
            let message = format!("`{text}` is neither a GGUF file nor OWNER/REPO[:QUANT]");
            return Err(ProviderError::fatal(message));
        }
        Ok(Self::Hub { repository: repository.to_owned(), quant: quant.map(str::to_uppercase) })
    }

    /// What follows `local/` in the model's id.
    pub fn model_name(&self) -> String {
        match self {
            Self::File(path) => {
                path.file_stem().unwrap_or_default().to_string_lossy().trim().into()
            }
            Self::Hub { .. } => self.to_string(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Hub { repository, quant: None } => f.write_str(repository),
            Self::Hub { repository, quant: Some(quant) } => write!(f, "{repository}:{quant}"),
        }
    }
}

/// Whether a name is safe as one step of a URL and of a path.
fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// All that it takes to have one model served.
#[derive(Clone)]
pub struct Launch {
    pub local: Arc<Local>,
    pub source: Source,
    pub window: u64,
    /// Variables that the server has no business seeing.
    pub hidden: Vec<String>,
}

impl Launch {
    /// `endpoint`, pointed at a server that is ready. Downloads and starts what is missing.
    pub async fn start(&self, endpoint: &Endpoint, report: Report<'_>) -> Result<Endpoint> {
        let local = &self.local;
        let mut running = local.running.lock().await;
        let is_current =
            running.as_mut().is_some_and(|(it, server)| *it == self.source && server.is_alive());
        let (_, server) = match &mut *running {
            Some(current) if is_current => current,
            running => {
                let program = server::find_program(&local.env)?;
                let weights = match &self.source {
                    Source::File(path) => path.clone(),
                    Source::Hub { repository, quant } => {
                        let hub = Hub::new(&local.http, &local.env, repository)?;
                        hub.fetch(quant.as_deref(), &local.models, report).await?
                    }
                };
                *running = None;
                running.insert((self.source.clone(), Server::spawn(self, &program, &weights)?))
            }
        };
        if !server.is_ready() {
            report(Progress {
                label: format!("Loading {}", self.source.model_name()),
                bytes: None,
            });
            server.wait_until_ready(local).await?;
        }
        Ok(server.endpoint(endpoint))
    }
}

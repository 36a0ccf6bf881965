//! One `llama-server` process on a free loopback port. It cannot outlive its [`Server`], even if
//! vireo is killed: a watcher in its process group waits on a pipe that only vireo holds open.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use reqwest::{Method, Url};
use tokio::process::{Child, Command};

use super::{Launch, Local, URL_BEFORE_START};
use crate::config;
use crate::protocol::Secret;
use crate::provider::endpoint::{Endpoint, Key, Origin};
use crate::provider::error::tidy;
use crate::provider::{Env, ProviderError, Result, http};

/// Becomes the server, after leaving behind a watcher that kills the group when stdin closes.
const WATCHED: &str = r#"exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-"#;
const LOAD_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Server {
    /// Holds the watcher's pipe, as its stdin.
    child: Child,
    url: Url,
    /// Keeps other users of the machine, and web pages, from using the server.
    key: Secret,
    ready: bool,
}

pub fn find_program(env: &Env) -> Result<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    // A relative entry would let the project in hand supply the program.
    let folders = std::env::split_paths(env.get("PATH").unwrap_or_default());
    let mut programs = folders.filter(|it| it.is_absolute()).map(|it| it.join("llama-server"));
    programs.find(is_program).ok_or_else(|| {
        ProviderError::fatal(
            "llama-server is not on PATH; install llama.cpp, as with `brew install llama.cpp`",
        )
    })
}

impl Server {
    pub fn spawn(launch: &Launch, program: &Path, weights: &Path) -> Result<Self> {
        let mut magic = [0; 4];
        match File::open(weights).and_then(|mut file| file.read_exact(&mut magic)) {
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                Err(ProviderError::fatal(format!("cannot read {}: {error}", weights.display())))
            }
            _ if &magic != b"GGUF" => {
                Err(ProviderError::fatal(format!("{} is not a GGUF file", weights.display())))
            }
            _ => Self::run(launch, program, weights).map_err(|error| {
                ProviderError::fatal(format!("cannot start {}: {error}", program.display()))
            }),
        }
    }

    fn run(launch: &Launch, program: &Path, weights: &Path) -> io::Result<Self> {
        let local = &launch.local;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let mut url = Url::parse(URL_BEFORE_START).map_err(io::Error::other)?;
        url.set_port(Some(port)).map_err(|()| io::Error::other("no port"))?;
        let key = [0, 1].map(|n| format!("{:016x}", RandomState::new().hash_one(n))).concat();
        config::create_private_folder(local.log.parent().unwrap_or(Path::new(".")))?;
        let log = File::create(&local.log)?;
        let child = Command::new("/bin/sh")
            .args(["-c", WATCHED, "sh"])
            .arg(program)
            .arg("--model")
            .arg(weights)
            .args(["--host", "127.0.0.1", "--port", &port.to_string(), "--jinja"])
            .args(["--ctx-size", &launch.window.to_string()])
            .env_clear()
            .envs(local.env.0.iter().filter(|(name, _)| !launch.hidden.contains(name)))
            .env("LLAMA_API_KEY", &key)
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self { child, url, key: Secret(key), ready: false })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn is_ready(&self) -> bool {
        self.ready
    }

    /// Waits for the model to load, which the server tells only when asked.
    pub async fn wait_until_ready(&mut self, local: &Local) -> Result<()> {
        let health = self.url.join("/health").map_err(ProviderError::fatal)?;
        let poll = async {
            while self.is_alive() {
                let answer = local.http.request(Method::GET, &health).await?.send().await;
                if answer.is_ok_and(|response| response.status().is_success()) {
                    self.ready = true;
                    return Ok(());
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            let (cause, log) = (last_words(&local.log), local.log.display());
            Err(ProviderError::fatal(format!("llama-server stopped: {cause}; see {log}")))
        };
        http::within(LOAD_TIMEOUT, &health, poll).await
    }

    pub fn endpoint(&self, settings: &Endpoint) -> Endpoint {
        let key = Some(Key { secret: self.key.clone(), origin: Origin::Given });
        Endpoint { base_url: self.url.clone(), key, ..settings.clone() }
    }
}

/// The log's first error, since the later ones only follow from it; or else its last line.
fn last_words(log: &Path) -> String {
    let text = config::read_text(log).ok().flatten().unwrap_or_default();
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let error = lines.clone().find(|line| line.to_lowercase().contains("error"));
    tidy(error.or(lines.next_back()).unwrap_or("it gave no reason"))
}

//! A scratch home and project in which the real binary runs, cut off from this machine's keys,
//! settings and model servers.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::mock::KEY;

pub const BINARY: &str = env!("CARGO_BIN_EXE_vireo");

pub struct Home {
    root: TempDir,
    /// An empty git project, and the directory that vireo runs in.
    pub project: PathBuf,
    pub env: BTreeMap<String, String>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    /// With no model set up.
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap();
        let project = home.join("project");
        fs::create_dir_all(project.join(".git")).unwrap();
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", "/usr/bin:/bin"),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            ("MOCK_KEY", KEY),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let home = Self { root, project, env };
        home.config("");
        home
    }

    /// With `mock/mock-1` at `url` as the model. `extra` goes at the top of the config, where it
    /// can hold dotted keys such as `permission.deny`.
    pub fn with_model(api: &str, url: &str, extra: &str) -> Self {
        let home = Self::new();
        home.config(&format!(
            "model = \"mock/mock-1\"\n{extra}\n\
             provider.mock.api = \"{api}\"\n\
             provider.mock.base_url = \"{url}\"\n\
             provider.mock.api_key_env = \"MOCK_KEY\"\n"
        ));
        home
    }

    /// Writes the user's config. Each local preset that it does not mention is pointed at a port
    /// that nothing listens on.
    pub fn config(&self, text: &str) {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut text = text.to_owned();
        for preset in ["ollama", "lmstudio", "llamacpp", "vllm"] {
            if !text.contains(&format!("provider.{preset}")) {
                text += &format!(
                    "\n[provider.{preset}]\nbase_url = \"http://127.0.0.1:{port}/closed\"\n"
                );
            }
        }
        write(&self.path(".config/vireo/config.toml"), text);
    }

    /// A path in the home folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    /// Writes a file in the project.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        write(&self.project.join(name), bytes);
    }

    /// Writes a file in the user's config folder.
    pub fn user_file(&self, name: &str, bytes: impl AsRef<[u8]>) {
        write(&self.path(".config/vireo").join(name), bytes);
    }

    /// Reads a file in the project.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.project.join(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).env_clear().envs(&self.env).current_dir(&self.project);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs vireo to its end.
    pub fn vireo(&self, args: &[&str]) -> Finished {
        self.command(args).output().unwrap().into()
    }

    pub fn vireo_with_stdin(&self, args: &[&str], stdin: &[u8]) -> Finished {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        // vireo may refuse the input before it has read all of it.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        child.wait_with_output().unwrap().into()
    }

    /// The folder in which engines listen.
    pub fn sockets(&self) -> PathBuf {
        let data =
            self.env.get("XDG_DATA_HOME").map_or_else(|| self.path(".local/share"), Into::into);
        data.join("vireo/engines")
    }

    /// The processes that hold an engine of this home.
    pub fn engines(&self) -> Vec<Pid> {
        self.connect_to_engines().into_iter().map(|(pid, _)| pid).collect()
    }

    /// Returns once every engine that is running now has exited by itself.
    #[track_caller]
    pub fn wait_for_engines(&self) {
        for (_, mut socket) in self.connect_to_engines() {
            socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            let ended = io::copy(&mut socket, &mut io::sink()).map_err(|error| error.kind());
            assert_ne!(ended, Err(io::ErrorKind::WouldBlock), "an engine is still running");
        }
    }

    /// Only a living engine takes the connection, so no pid is of some later process.
    fn connect_to_engines(&self) -> Vec<(Pid, UnixStream)> {
        let sockets = self.sockets().read_dir().into_iter().flatten().flatten();
        let connect = |socket: fs::DirEntry| {
            let pid = socket.file_name().to_str()?.split('-').next()?.parse().ok()?;
            Some((Pid::from_raw(pid)?, UnixStream::connect(socket.path()).ok()?))
        };
        sockets.filter_map(connect).collect()
    }

    /// This project's sessions, newest first.
    pub fn sessions(&self) -> Vec<Value> {
        serde_json::from_str(&self.vireo(&["session", "list", "--json"]).success().stdout).unwrap()
    }

    /// The messages of the newest session.
    pub fn messages(&self) -> Vec<Value> {
        let sessions = self.sessions();
        let id = sessions[0]["id"].as_str().unwrap();
        let export = self.vireo(&["session", "export", id, "--format", "json"]).success();
        let export: Value = serde_json::from_str(&export.stdout).unwrap();
        export["messages"].as_array().unwrap().clone()
    }

    /// The tool parts of the newest session, each with its `status` and `result.output`.
    pub fn calls(&self) -> Vec<Value> {
        let messages = self.messages();
        let parts = messages.iter().flat_map(|message| message["parts"].as_array().unwrap());
        parts.filter(|part| part["type"] == "tool").cloned().collect()
    }
}

/// An engine outlives an interface that is killed, and must not outlive the test.
impl Drop for Home {
    fn drop(&mut self) {
        for (pid, mut socket) in self.connect_to_engines() {
            if kill_process(pid, Signal::KILL).is_ok() {
                let _ = io::copy(&mut socket, &mut io::sink());
            }
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    /// Asserts exit status 1, with `cause` on stderr.
    #[track_caller]
    pub fn failure(self, cause: &str) -> Self {
        assert!(self.code == Some(1) && self.stderr.contains(cause), "no {cause:?} in {self:#?}");
        self
    }
}

impl From<std::process::Output> for Finished {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in {text:?}");
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

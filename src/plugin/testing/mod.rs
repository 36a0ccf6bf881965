//! `vireo plugin test`: runs each of a plugin's test files in a vireo of its own.
//!
//! That is the real program under `-l`, in a scratch home with none of the user's files, keys or
//! plugins. Only its model is scripted.

mod model;

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::text::decode;

const HARNESS: &str = include_str!("../../../lua/runtime/testing.lua");
const ASSERTIONS: &str = include_str!("../../../lua/runtime/assertions.lua");
const HARNESS_FILE: &str = "harness.lua";
const ASSERTIONS_FILE: &str = "assertions.lua";
const FOLDER: &str = "tests";
/// All that a test inherits.
const VARIABLES: &[&str] = &["PATH", "LANG", "LC_ALL", "TMPDIR"];
const MAX_OUTPUT_BYTES: u64 = 64 * 1024;

pub struct TestFile {
    pub path: PathBuf,
    /// The folder of the plugin that it tests.
    plugin: PathBuf,
}

pub struct TestReport {
    pub passed: bool,
    /// What it printed, its notices, and why it failed.
    pub output: String,
}

impl TestFile {
    /// `path` is a plugin's folder, or one file in its `tests/`.
    pub fn find(path: &Path) -> anyhow::Result<Vec<Self>> {
        let path =
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        let is_plugin =
            |it: &&Path| ["vireo.toml", "init.lua"].iter().any(|file| it.join(file).is_file());
        let plugin = if path.is_dir() { Some(&*path) } else { path.ancestors().nth(2) };
        let Some(plugin) = plugin.filter(is_plugin) else {
            bail!("{} is not a plugin's folder, or a file in its {FOLDER}/", path.display());
        };
        let mut files = vec![path.clone()];
        if path.is_dir() {
            let entries = fs::read_dir(plugin.join(FOLDER)).into_iter().flatten().flatten();
            files = entries.map(|entry| entry.path()).collect();
            files.retain(|it| it.is_file() && it.extension().is_some_and(|it| it == "lua"));
            files.sort();
        }
        ensure!(!files.is_empty(), "{} has no {FOLDER}/*.lua", plugin.display());
        Ok(files.into_iter().map(|path| Self { path, plugin: plugin.to_owned() }).collect())
    }

    /// `others` are plugins to load before the one that is tested.
    pub fn run(&self, others: &[PathBuf], limit: Duration) -> anyhow::Result<TestReport> {
        let scratch = tempfile::Builder::new().prefix("vireo-test-").tempdir()?;
        let home = scratch.path().canonicalize()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let verdict = runtime.block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            self.furnish(&home, others, listener.local_addr()?.port())?;
            tokio::spawn(model::serve(listener, home.clone()));
            let mut vireo =
                self.command(&home, others.len() + 1)?.spawn().context("cannot start vireo")?;
            match tokio::time::timeout(limit, vireo.wait()).await {
                Ok(status) => anyhow::Ok(Some(status?.success())),
                Err(_) => Ok(vireo.kill().await.map(|()| None)?),
            }
        })?;
        let output = tail(&home.join("output"))?;
        // Lines of a traceback.
        let ours = [HARNESS_FILE, ASSERTIONS_FILE].map(|it| home.join(it).display().to_string());
        let is_ours = |line: &str| ours.iter().any(|it| line.trim_start().starts_with(it));
        let mut output: String = output.split_inclusive('\n').filter(|it| !is_ours(it)).collect();
        if verdict.is_none() {
            output += &format!("It was stopped after {} s; see --timeout.\n", limit.as_secs());
        }
        Ok(TestReport { passed: verdict == Some(true), output })
    }

    fn furnish(&self, home: &Path, others: &[PathBuf], port: u16) -> anyhow::Result<()> {
        let specs = others.iter().chain([&self.plugin]).map(|path| path.to_str());
        let specs: Vec<_> = specs.collect::<Option<_>>().context("a plugin's path is not UTF-8")?;
        let config = format!(
            "model = \"test/scripted\"\nplugins = {}\n\n\
             [provider.test]\napi = \"openai-chat\"\nbase_url = \"http://127.0.0.1:{port}/v1\"\n",
            toml::Value::from(specs)
        );
        fs::create_dir_all(home.join(".config/vireo"))?;
        fs::create_dir_all(home.join("project/.git"))?;
        fs::write(home.join(".config/vireo/config.toml"), config)?;
        fs::write(home.join(ASSERTIONS_FILE), ASSERTIONS)?;
        Ok(fs::write(home.join(HARNESS_FILE), HARNESS)?)
    }

    fn command(&self, home: &Path, plugins: usize) -> io::Result<Command> {
        let inherited = VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?)));
        let patterns = ["?.lua", "?/init.lua"].map(|it| self.plugin.join(FOLDER).join(it));
        let modules = patterns.map(OsString::from).join(";".as_ref());
        let (mut command, output) =
            (Command::new(env::current_exe()?), File::create(home.join("output"))?);
        command.arg("-l").arg(home.join(HARNESS_FILE)).arg(&self.path).arg(plugins.to_string());
        command.env_clear().envs(inherited).env("HOME", home).env("LUA_PATH", modules);
        command.current_dir(home.join("project")).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        Ok(command)
    }
}

fn tail(path: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_OUTPUT_BYTES)))?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(decode(&bytes))
}

//! The repositories of packages: one bare copy of each, and a plain folder for each commit in use.
//!
//! Files are taken straight from git's objects. Nothing is checked out, so no hook, filter or
//! submodule has a chance to run. A commit's folder appears whole, and never changes.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use process_wrap::std::{CommandWrap, ProcessSession};
use semver::Version;

use super::digest;
use super::lockfile::Revision;
use super::manifest::parse_range;
use crate::config::{self, Paths};
use crate::lock::FileLock;
use crate::text::did_you_mean;

const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 256 * 1024 * 1024;
const MAX_LOG_LINES: usize = 50;
/// Where the remote's default branch is kept.
const DEFAULT_BRANCH: &str = "refs/default";

pub struct Remote {
    url: String,
    folder: PathBuf,
}

/// A remote's copy, which no other process changes meanwhile.
pub struct Repository<'r> {
    remote: &'r Remote,
    _lock: FileLock,
}

/// What a requested version comes to.
pub struct Choice {
    pub revision: Revision,
    /// It is a tag or a commit, which an update leaves alone.
    pub is_pinned: bool,
}

impl Remote {
    pub fn new(url: &str, paths: &Paths) -> Self {
        let mut remote = Self { url: url.to_owned(), folder: paths.data.join("packages") };
        let name = remote.name().chars().filter(|it| it.is_alphanumeric() || *it == '-');
        let name: String = name.take(40).collect();
        remote.folder.push(format!("{name}-{}", digest(Self::plain(url))));
        remote
    }

    /// The same for both ways of writing one URL.
    pub fn plain(url: &str) -> &str {
        url.trim_end_matches(".git").trim_end_matches('/')
    }

    /// The last word of its URL.
    pub fn name(&self) -> &str {
        Self::plain(&self.url).rsplit(['/', ':']).next().unwrap_or_default()
    }

    /// Where the files of a commit are, once it has been unpacked.
    pub fn tree(&self, revision: &Revision) -> PathBuf {
        self.folder.join(revision.as_str())
    }

    /// Brings the copy up to date.
    pub fn fetch(&self) -> anyhow::Result<Repository<'_>> {
        let repository =
            Repository { remote: self, _lock: config::lock(&self.folder.join("lock"))? };
        repository.git(&["init", "--quiet", "--bare", "--template="])?;
        let fetch = |refs: &[&str]| {
            let flags = ["fetch", "--quiet", "--prune", "--no-recurse-submodules", "--", &self.url];
            repository.git(&[&flags, refs].concat())
        };
        let named = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
        let fetched = match fetch(&[named[0], named[1], &format!("+HEAD:{DEFAULT_BRANCH}")]) {
            // A bare repository's HEAD often names a branch that nobody pushed.
            Err(error) if error.to_string().contains("remote ref HEAD") => fetch(&named),
            fetched => fetched,
        };
        fetched.with_context(|| format!("cannot fetch {}", self.url))?;
        Ok(repository)
    }
}

impl Repository<'_> {
    /// A tag, with or without its `v`; else a branch, a commit, or the highest tag in a range.
    pub fn choose(&self, version: Option<&str>) -> anyhow::Result<Choice> {
        let refs = self.git(&["for-each-ref", "--format=%(refname)"])?;
        let under = |folder| refs.lines().filter_map(move |it| it.strip_prefix(folder));
        let (tags, branches) = (|| under("refs/tags/"), || under("refs/heads/"));
        let choice = |name: &str, is_pinned| Ok(Choice { revision: self.commit(name)?, is_pinned });
        let Some(version) = version else {
            let usual = branches().find(|it| ["main", "master"].contains(it));
            return match usual.or(branches().next()) {
                _ if refs.lines().any(|it| it == DEFAULT_BRANCH) => choice(DEFAULT_BRANCH, false),
                Some(branch) => choice(&format!("refs/heads/{branch}"), false),
                None => bail!("{} has no commits", self.remote.url),
            };
        };
        let number = |tag: &str| tag.trim_start_matches('v').to_owned();
        let exact = tags().find(|tag| *tag == version);
        if let Some(tag) = exact.or_else(|| tags().find(|tag| number(tag) == number(version))) {
            return choice(&format!("refs/tags/{tag}"), true);
        }
        if branches().any(|branch| branch == version) {
            return choice(&format!("refs/heads/{version}"), false);
        }
        let is_hash = version.len() >= 7 && version.bytes().all(|it| it.is_ascii_hexdigit());
        if is_hash && let Ok(found) = choice(version, true) {
            return Ok(found);
        }
        // A whole version is a pin, where Cargo would read it as a range.
        let range = parse_range(version).ok().filter(|_| Version::parse(version).is_err());
        let versions = tags().filter_map(|tag| Some((Version::parse(&number(tag)).ok()?, tag)));
        match versions.filter(|(it, _)| range.as_ref().is_some_and(|range| range.matches(it))).max()
        {
            Some((_, tag)) => choice(&format!("refs/tags/{tag}"), false),
            None => {
                let advice = did_you_mean(version, tags().chain(branches()));
                bail!("{} has no tag, branch or commit `{version}`{advice}", self.remote.url)
            }
        }
    }

    /// A line for each commit that `new` adds, newest first, marked `+`; or drops, marked `-`.
    pub fn log(&self, old: &Revision, new: &Revision) -> anyhow::Result<Vec<String>> {
        if self.commit(old.as_str()).is_err() {
            return Ok(vec![format!("the commit {:.7} is no longer there", old.as_str())]);
        }
        let range = format!("{}...{}", old.as_str(), new.as_str());
        let log = self.git(&[
            "log",
            "--no-show-signature",
            "--left-right",
            "--format=%m %h %s",
            &range,
            "--",
        ])?;
        let marked = log.lines().map(|line| match line.strip_prefix('>') {
            Some(rest) => format!("+{rest}"),
            None => line.replacen('<', "-", 1),
        });
        let mut lines: Vec<_> = marked.collect();
        if lines.len() > MAX_LOG_LINES {
            let more = lines.drain(MAX_LOG_LINES..).len();
            lines.push(format!("and {more} more"));
        }
        Ok(lines)
    }

    /// Makes the folder of a commit, if it is not there.
    pub fn unpack(&self, revision: &Revision) -> anyhow::Result<()> {
        let tree = self.remote.tree(revision);
        if tree.is_dir() {
            return Ok(());
        }
        self.commit(revision.as_str()).with_context(|| {
            format!(
                "{} has no commit {}; run `vireo plugin update`",
                self.remote.url,
                revision.as_str()
            )
        })?;
        let listing = self.output(&["ls-tree", "-r", "-l", "-z", revision.as_str()])?;
        let mut blobs: Vec<_> = listing.split(|byte| *byte == 0).filter_map(Blob::parse).collect();
        ensure!(
            blobs.len() <= MAX_FILES && blobs.iter().map(|it| it.size).sum::<u64>() <= MAX_BYTES,
            "a package may have {MAX_FILES} files and {} MiB at most",
            MAX_BYTES >> 20
        );
        // Links come last, and after every folder, so that nothing is written through one.
        blobs.sort_by_key(Blob::is_link);
        let staged = tempfile::tempdir_in(&self.remote.folder)?;
        for blob in &blobs {
            let is_plain =
                |it| matches!(it, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
            ensure!(
                blob.path.components().all(is_plain),
                "it has a file named {}",
                blob.path.display()
            );
            fs::create_dir_all(staged.path().join(blob.path.parent().unwrap_or(Path::new(""))))?;
        }
        let mut git = self.command(&["cat-file", "--batch"]).stdin(Stdio::piped()).spawn()?;
        let (mut ask, answers) =
            git.stdin.take().zip(git.stdout.take()).context("git has no pipes")?;
        let mut answers = BufReader::new(answers);
        let written = blobs.iter().try_for_each(|blob| {
            writeln!(ask, "{}", blob.hash)
                .and_then(|()| blob.write(&mut answers, staged.path()))
                .with_context(|| format!("cannot write {}", blob.path.display()))
        });
        drop((ask, answers));
        git.wait()?;
        written?;
        Ok(fs::rename(staged.keep(), tree)?)
    }

    fn commit(&self, name: &str) -> anyhow::Result<Revision> {
        let hash = self.git(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])?;
        Revision::try_from(hash.trim().to_owned()).map_err(anyhow::Error::msg)
    }

    fn git(&self, arguments: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.output(arguments)?).into_owned())
    }

    /// In a session of its own, so that ssh cannot ask for a password over the interface.
    fn output(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        let git = CommandWrap::from(self.command(arguments)).wrap(ProcessSession).spawn();
        let output = git.context("cannot run git, which packages need")?.wait_with_output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let mut lines = complaint.lines().map(|line| line.trim_start_matches("fatal: "));
        ensure!(
            output.status.success(),
            "{}",
            lines.find(|it| !it.is_empty()).unwrap_or("git failed")
        );
        Ok(output.stdout)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        const SETTINGS: &[&str] = &[
            "core.hooksPath=/dev/null",
            "core.fsmonitor=false",
            "gc.auto=0",
            "maintenance.auto=false",
            // Gives up on a server that has sent nothing for this many seconds.
            "http.lowSpeedLimit=1",
            "http.lowSpeedTime=30",
        ];
        // These are set when vireo is run by a git hook, and are about another repository.
        const FOREIGN: &[&str] = &[
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "GIT_OBJECT_DIRECTORY",
            "GIT_COMMON_DIR",
            "GIT_NAMESPACE",
            "GIT_QUARANTINE_PATH",
        ];
        let mut git = Command::new("git");
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        git.current_dir(&self.remote.folder).env("GIT_DIR", self.remote.folder.join("git"));
        git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        git.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        for name in FOREIGN {
            git.env_remove(name);
        }
        git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        git
    }
}

/// A file of a commit.
struct Blob<'l> {
    mode: &'l str,
    hash: &'l str,
    size: u64,
    path: &'l Path,
}

impl<'l> Blob<'l> {
    /// From a line of `git ls-tree -l`. A submodule has no size, and is left out.
    fn parse(line: &'l [u8]) -> Option<Self> {
        let mut halves = line.splitn(2, |byte| *byte == b'\t');
        let mut facts = str::from_utf8(halves.next()?).ok()?.split_whitespace();
        let (mode, hash, size) = (facts.next()?, facts.nth(1)?, facts.next()?.parse().ok()?);
        Some(Self { mode, hash, size, path: Path::new(OsStr::from_bytes(halves.next()?)) })
    }

    fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    /// Takes one answer of `git cat-file --batch`: a heading, the bytes and a line end.
    fn write(&self, answers: &mut impl BufRead, root: &Path) -> io::Result<()> {
        let mut heading = String::new();
        answers.read_line(&mut heading)?;
        if !heading.contains(" blob ") {
            return Err(io::Error::other("git does not have it"));
        }
        let mut bytes = Vec::new();
        answers.take(self.size).read_to_end(&mut bytes)?;
        answers.read_exact(&mut [0])?;
        let path = root.join(self.path);
        if self.is_link() {
            return symlink(OsStr::from_bytes(&bytes), path);
        }
        let mode = if self.mode == "100755" { 0o755 } else { 0o644 };
        File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(&bytes)
    }
}

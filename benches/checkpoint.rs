//! What a checkpoint costs in a project of 50,000 files, beside `git status` in the same one.
//!
//! `VIREO_FILES` sets another number.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::{env, fs};

use anyhow::{Result, ensure};
use divan::Bencher;
use vireo::bench::Checkpointer;

static FILES: LazyLock<usize> =
    LazyLock::new(|| env::var("VIREO_FILES").ok().and_then(|it| it.parse().ok()).unwrap_or(50_000));
const FILES_IN_A_FOLDER: usize = 20;

static SCRATCH: OnceLock<PathBuf> = OnceLock::new();

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    SCRATCH.get_or_init(|| scratch.path().to_owned());
    for index in 0..*FILES {
        let path = file(index);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, format!("fn number() -> usize {{ {index} }}\n").repeat(30))?;
    }
    fs::write(project().join(".gitignore"), "/target\n*.log\nnode_modules/\n")?;
    git(&["init", "--quiet"])?;
    git(&["add", "."])?;
    git(&["-c", "user.name=a", "-c", "user.email=a@a", "-c", "gc.auto=0", "commit", "-qm", "All"])?;
    git(&["status", "--porcelain"])?;
    Checkpointer::open(&home(), &project(), false)?.before_command()?()?;
    divan::main();
    Ok(())
}

fn home() -> PathBuf {
    SCRATCH.wait().join("home")
}

fn project() -> PathBuf {
    SCRATCH.wait().join("project")
}

fn file(index: usize) -> PathBuf {
    let folder = index / FILES_IN_A_FOLDER;
    project().join(format!("crate{}/module{}/file{index}.rs", folder / 50, folder % 50))
}

fn git(arguments: &[&str]) -> Result<()> {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.current_dir(project()).args(arguments).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn must<T>(result: Result<T>) -> T {
    result.expect("the scratch project works")
}

fn change(path: &Path) {
    must(fs::write(path, fastrand::u64(..).to_string()).map_err(Into::into));
}

#[divan::bench(sample_count = 20)]
fn git_status() {
    must(git(&["status", "--porcelain"]));
}

/// The checkpoint after a command that changed some files. A command has one before it too, at
/// which as a rule nothing has changed.
fn checkpoint(bencher: Bencher, watched: bool, changed: usize) {
    let checkpoints = must(Checkpointer::open(&home(), &project(), watched));
    let command = || {
        let after = must(checkpoints.before_command());
        (0..changed).for_each(|index| change(&file(index * 499 % *FILES)));
        after
    };
    bencher.with_inputs(command).bench_local_values(|after| must(after()));
}

#[divan::bench(args = [0, 1, 100], sample_count = 20, sample_size = 1)]
fn watched(bencher: Bencher, changed: usize) {
    checkpoint(bencher, true, changed);
}

#[divan::bench(args = [0, 1, 100], sample_count = 20, sample_size = 1)]
fn unwatched(bencher: Bencher, changed: usize) {
    checkpoint(bencher, false, changed);
}

/// Both checkpoints of a `write` or an `edit`, with the write between them.
#[divan::bench(sample_count = 20, sample_size = 1)]
fn around_an_edit(bencher: Bencher) {
    let checkpoints = must(Checkpointer::open(&home(), &project(), true));
    bencher.bench_local(|| {
        let after = must(checkpoints.before_edit(&file(7)));
        change(&file(7));
        must(after());
    });
}

/// It loads the index, looks at every file and sets up the watcher.
#[divan::bench(sample_count = 10, sample_size = 1)]
fn first_in_a_process(bencher: Bencher) {
    bencher
        .bench_local(|| must(must(Checkpointer::open(&home(), &project(), true)).before_command()));
}

/// It copies every file.
#[divan::bench(sample_count = 1, sample_size = 1)]
fn first_ever(bencher: Bencher) {
    let home = home().join("empty");
    bencher
        .bench_local(|| must(must(Checkpointer::open(&home, &project(), true)).before_command()));
}

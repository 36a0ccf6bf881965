//! Checkpoints of real folders, with turns that the tests act out.

mod attribution;
mod properties;
mod reviewing;
mod safety;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use tempfile::TempDir;

use super::*;
use crate::protocol::{Direction, Fate, Skip, TurnId};

struct Rig {
    checkpoints: Checkpoints,
    root: PathBuf,
    folder: TempDir,
}

/// Every path below a folder with its mode, and its bytes or its link's target.
type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn session(name: &str) -> SessionId {
    SessionId(name.into())
}

fn author(name: &str, turn: i64) -> Author {
    Author { session: session(name), turn: TurnId(turn) }
}

impl Rig {
    /// Runs a test with a watcher and without one.
    fn both(test: impl Fn(Self)) {
        test(Self::new(true));
        test(Self::new(false));
    }

    fn new(watched: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = real(folder.path()).join("project");
        fs::create_dir(&root).unwrap();
        let mut checkpoints = Checkpoints::new(&Paths::under(folder.path()));
        checkpoints.global_rules = Some(folder.path().join("ignore")).into();
        checkpoints.limits.watched_from = if watched { 0 } else { usize::MAX };
        Self { checkpoints, root, folder }
    }

    /// The same checkpoints as another process has them.
    fn elsewhere(&self) -> Checkpoints {
        let (limits, global_rules) =
            (self.checkpoints.limits, self.checkpoints.global_rules.clone());
        Checkpoints { limits, global_rules, ..Checkpoints::new(&Paths::under(self.folder.path())) }
    }

    fn project(&self) -> Arc<Project> {
        self.checkpoints.of(&self.root).unwrap()
    }

    /// As the user.
    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        let output = shell.args(["-ec", script]).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn command(&self, name: &str, turn: i64, script: &str) {
        let recording = self.project().begin(author(name, turn), Reach::Anything).unwrap();
        self.sh(script);
        recording.finish().unwrap();
    }

    fn edit(&self, name: &str, turn: i64, path: &str, text: &str) {
        edit(&self.project(), author(name, turn), &self.root.join(path), text);
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(self.root.join(path), text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn prepare(&self, name: &str, direction: Direction, turns: &[i64]) -> Pending {
        let route: Vec<_> =
            turns.iter().map(|it| Crossing { turn: TurnId(*it), direction }).collect();
        self.prepare_route(name, &route)
    }

    fn prepare_route(&self, name: &str, route: &[Crossing]) -> Pending {
        let ((from, to, latest), direction) = (Default::default(), Direction::Undo);
        self.project()
            .prepare(&session(name), Intent { direction, from, to, latest }, route)
            .unwrap()
    }

    /// Gives what is staged afterwards.
    fn cross(&self, name: &str, direction: Direction, turns: &[i64]) -> Vec<(String, Fate)> {
        self.carry_out(name, self.prepare(name, direction, turns))
    }

    fn carry_out(&self, name: &str, pending: Pending) -> Vec<(String, Fate)> {
        pending.complete().unwrap();
        pending.close().unwrap();
        self.standing(name).files.into_iter().map(|it| (it.path, it.fate)).collect()
    }

    fn undo(&self, name: &str, turn: i64) -> Vec<(String, Fate)> {
        self.cross(name, Direction::Undo, &[turn])
    }

    fn redo(&self, name: &str, turn: i64) -> Vec<(String, Fate)> {
        self.cross(name, Direction::Redo, &[turn])
    }

    fn standing(&self, name: &str) -> Standing {
        self.project().standing(&session(name), TurnId(0), &self.root).unwrap()
    }

    fn picture(&self) -> Picture {
        let walk = ignore::WalkBuilder::new(&self.root).standard_filters(false).build().skip(1);
        let look = |path: PathBuf| {
            let metadata = fs::symlink_metadata(&path).unwrap();
            let bytes = match metadata.is_file() {
                true => fs::read(&path).unwrap(),
                false => fs::read_link(&path).unwrap_or_default().as_os_str().as_bytes().into(),
            };
            (path.strip_prefix(&self.root).unwrap().to_owned(), (metadata.mode(), bytes))
        };
        walk.map(|entry| look(entry.unwrap().into_path())).collect()
    }
}

fn edit(project: &Arc<Project>, author: Author, path: &Path, text: &str) {
    let recording = project.begin(author, Reach::File(path.to_owned())).unwrap();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    recording.finish().unwrap();
}

fn fates<const N: usize>(expected: [(&str, Fate); N]) -> Vec<(String, Fate)> {
    expected.map(|(path, fate)| (path.to_owned(), fate)).into()
}

/// The lines `1` to `20`, with some replaced.
fn lines(replaced: &[(usize, &str)]) -> String {
    let line =
        |n: usize| replaced.iter().find(|it| it.0 == n).map_or(n.to_string(), |it| it.1.into());
    (1..=20).map(|n| line(n) + "\n").collect()
}

//! Any sequence of turns, undos, redos and changes of branch returns every file byte for byte,
//! with its mode.

use std::ffi::OsStr;
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::protocol::{Move, Tree, TurnNode};

#[derive(Debug, Clone)]
enum Step {
    Turn(Vec<Call>),
    Move(Move),
    Restart,
}

#[derive(Debug, Clone)]
enum Call {
    Write(PathBuf, String),
    Command(Vec<Act>),
}

#[derive(Debug, Clone)]
enum Act {
    Write(PathBuf, Vec<u8>),
    Remove(PathBuf),
    Rename(PathBuf, PathBuf),
    Link(PathBuf, PathBuf),
    Folder(PathBuf),
    Mode(PathBuf, u32),
}

/// From so few names that files, folders and links keep taking each other's places.
fn path() -> impl Strategy<Value = PathBuf> {
    let odd: &[u8] = if cfg!(target_os = "linux") { b"c \n\xff" } else { b"c \n" };
    let name = prop::sample::select(vec![&b"a"[..], b"b", odd]).prop_map(OsStr::from_bytes);
    prop::collection::vec(name, 1..4).prop_map(|names| names.iter().collect())
}

fn act() -> impl Strategy<Value = Act> {
    let bytes = prop_oneof![any::<Vec<u8>>(), "[ab\r\n]{0,12}".prop_map(String::into_bytes)];
    let mode = prop::sample::select(vec![0o700, 0o755, 0o775, 0o711]);
    prop_oneof![
        4 => (path(), bytes).prop_map(|(path, bytes)| Act::Write(path, bytes)),
        2 => path().prop_map(Act::Remove),
        3 => (path(), path()).prop_map(|(from, to)| Act::Rename(from, to)),
        1 => (path(), path()).prop_map(|(at, to)| Act::Link(at, to)),
        1 => path().prop_map(Act::Folder),
        2 => (path(), mode).prop_map(|(path, mode)| Act::Mode(path, mode)),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let call = prop_oneof![
        1 => (path(), "[ab\n]{0,12}").prop_map(|(path, text)| Call::Write(path, text)),
        3 => prop::collection::vec(act(), 0..6).prop_map(Call::Command),
    ];
    prop_oneof![
        5 => prop::collection::vec(call, 0..4).prop_map(Step::Turn),
        3 => (1..4_u32).prop_map(Move::Back).prop_map(Step::Move),
        2 => (1..4_u32).prop_map(Move::Forward).prop_map(Step::Move),
        1 => (1..4_u32).prop_map(Move::Older).prop_map(Step::Move),
        1 => Just(Step::Restart),
    ]
}

/// Many make no sense where they land, and fail as they would in a shell.
fn perform(root: &Path, act: &Act) -> std::io::Result<()> {
    let clear = |path: &Path| {
        let _ = fs::remove_dir_all(root.join(path)).or_else(|_| fs::remove_file(root.join(path)));
        fs::create_dir_all(root.join(path).parent().unwrap()).map(|()| root.join(path))
    };
    match act {
        Act::Write(path, bytes) => {
            fs::write(root.join(path), bytes).or_else(|_| fs::write(clear(path)?, bytes))
        }
        Act::Remove(path) => clear(path).map(drop),
        Act::Rename(from, to) => fs::rename(root.join(from), clear(to)?),
        Act::Link(at, to) => symlink(to, clear(at)?),
        Act::Folder(path) => fs::create_dir(clear(path)?),
        Act::Mode(path, mode) => {
            fs::set_permissions(root.join(path), fs::Permissions::from_mode(*mode))
        }
    }
}

fn make(rig: &Rig, turn: i64, call: &Call) {
    let reach = match call {
        Call::Write(path, _) => Reach::File(rig.root.join(path)),
        Call::Command(_) => Reach::Anything,
    };
    let Ok(recording) = rig.project().begin(author("s", turn), reach) else { return };
    match call {
        Call::Write(path, text) => {
            let real = crate::config::resolve_links(&rig.root.join(path)).unwrap();
            let _ = fs::create_dir_all(real.parent().unwrap()).and_then(|()| fs::write(real, text));
        }
        Call::Command(acts) => acts.iter().for_each(|act| drop(perform(&rig.root, act))),
    }
    recording.finish().unwrap();
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn turns_undos_and_redos_return_every_file(
        watched: bool,
        start in prop::collection::vec(act(), 0..8),
        steps in prop::collection::vec(step(), 1..14),
    ) {
        let mut rig = Rig::new(watched);
        start.iter().for_each(|act| drop(perform(&rig.root, act)));
        // How each turn left the files.
        let (mut tree, mut pictures) = (Tree::default(), BTreeMap::from([(TurnId::ROOT, rig.picture())]));
        let ends = [Move::Back(u32::MAX), Move::Newer(u32::MAX)].map(Step::Move);
        for (id, step) in (1..).map(TurnId).zip(steps.iter().chain(&ends)) {
            match step {
                Step::Turn(calls) => {
                    calls.iter().for_each(|call| make(&rig, id.0, call));
                    tree.turns.push(TurnNode { id, parent: tree.head, ..TurnNode::default() });
                    tree.head = id;
                    pictures.insert(id, rig.picture());
                }
                Step::Move(to) => {
                    let Ok(target) = tree.target(*to) else { continue };
                    let route = Crossing::along(tree.route(tree.head, target));
                    let staged = rig.carry_out("s", rig.prepare_route("s", &route));
                    prop_assert!(staged.iter().all(|it| it.1.is_moved()), "{staged:?}");
                    tree.head = target;
                }
                Step::Restart => rig.checkpoints = rig.elsewhere(),
            }
            prop_assert_eq!(&rig.picture(), &pictures[&tree.head], "after {:?}", step);
        }
    }
}

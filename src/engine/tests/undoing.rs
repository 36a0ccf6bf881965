//! Turns that change files, and moves that take the files and the conversation along together.

use super::*;
use crate::checkpoint::{Author, Crossing, Intent, Reach};

fn write(path: &str, content: &str) -> Says {
    Says::tool("write", json!({ "path": path, "content": content }))
}

impl Rig {
    /// A turn that makes one call.
    fn work(&mut self, prompt: &str, call: Says) {
        self.mock.reply(call).reply(Says::text("done"));
        self.client.say(prompt);
    }

    fn file(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.project.join(path)).ok()
    }
}

impl Viewer {
    pub(super) fn travel(&mut self, to: Move, extent: Extent) -> Result<Staging, Failure> {
        self.call(UndoRequest::Move { session: self.session.clone(), to, extent })
    }

    fn undo(&mut self) -> Staging {
        self.travel(Move::Back(1), Extent::Both).unwrap()
    }

    fn staging(&mut self) -> Staging {
        self.call(UndoRequest::Staging { session: self.session.clone() }).unwrap()
    }

    fn changed(&mut self) -> Vec<(String, usize, usize)> {
        let scope = DiffScope::Session { session: self.session.clone() };
        let diff: Diff = self.call(DiffRequest::Files { scope }).unwrap();
        diff.files.into_iter().map(|it| (it.path, it.added, it.removed)).collect()
    }
}

fn fates(staging: &Staging) -> Vec<(&str, Fate)> {
    staging.files.iter().map(|it| (it.path.as_str(), it.fate)).collect()
}

#[test]
fn an_undo_is_staged_until_the_next_send_and_its_branch_can_be_reached_after_that() {
    let mut rig = Rig::new();
    rig.work("first", write("a", "1\n"));
    rig.work("second", bash("echo 2 >> a; echo b > b"));
    assert_eq!(rig.client.changed(), [("a".into(), 2, 0), ("b".into(), 1, 0)]);
    assert_eq!(rig.client.file_changes, 2);

    let staging = rig.client.undo();
    assert_eq!(fates(&staging), [("a", Fate::Restored), ("b", Fate::Removed)]);
    assert_eq!((rig.file("a").unwrap(), rig.file("b")), ("1\n".into(), None));
    assert_eq!(rig.client.texts(), ["first", "done"]);
    assert_eq!(rig.client.changed(), [("a".into(), 1, 0)]);
    rig.restart();
    assert_eq!(rig.client.staging(), staging);

    rig.work("instead", write("c", "c"));
    assert_eq!(rig.client.staging(), Staging::default());
    assert_eq!(rig.last_request().user_texts(), ["first", "instead"]);
    rig.client.travel(Move::Older(1), Extent::Both).unwrap();
    assert_eq!(
        ["a", "b", "c"].map(|it| rig.file(it)),
        [Some("1\n2\n".into()), Some("b\n".into()), None]
    );
    assert_eq!(rig.client.travel(Move::Newer(1), Extent::Both), Ok(Staging::default()));
    assert_eq!(
        ["a", "b", "c"].map(|it| rig.file(it)),
        [Some("1\n".into()), None, Some("c".into())]
    );
}

#[test]
fn of_two_sessions_in_one_tree_only_the_one_that_undoes_loses_its_changes() {
    let mut rig = Rig::new();
    fs::write(rig.project.join("shared"), "1\n2\n3\n4\n5\n").unwrap();
    let (_engine, mut other) = start(&rig.setup, SessionId::generate());
    let (session, directory) = (other.session.clone(), rig.project.clone());
    other.call::<SessionInfo>(SessionRequest::Create { session, directory }).unwrap();
    other.attach();
    let replace = |old, new| format!("sed s/{old}/{new}/ shared > t; mv t shared");

    rig.work("mine", bash(&format!("{}; echo mine | tee own > fought", replace(1, "mine"))));
    rig.mock.reply(bash(&format!("{}; echo theirs | tee other > fought", replace(5, "theirs"))));
    rig.mock.reply(Says::text("done"));
    other.say("theirs");

    let staging = rig.client.undo();
    assert_eq!(
        fates(&staging),
        [("fought", Fate::Conflict), ("own", Fate::Removed), ("shared", Fate::Merged)]
    );
    let files = ["shared", "fought", "other"].map(|it| rig.file(it).unwrap());
    assert_eq!(files, ["1\n2\n3\n4\ntheirs\n", "theirs\n", "theirs\n"]);
    assert_eq!((other.staging(), other.changed().len()), (Staging::default(), 3));
}

#[test]
fn the_conversation_and_the_files_can_each_move_alone() {
    let mut rig = Rig::new();
    rig.work("make it", write("a", "1"));
    let staging = rig.client.travel(Move::Back(1), Extent::Conversation).unwrap();
    assert_eq!(staging.turns[0].remark(), "conversation only");
    assert_eq!((rig.client.texts().len(), rig.file("a")), (0, Some("1".into())));
    assert_eq!(rig.client.travel(Move::Forward(1), Extent::Both), Ok(Staging::default()));

    rig.mock.respond_with(|_| Says::text("ok"));
    rig.client.say("only talk");
    let staging = rig.client.travel(Move::Back(1), Extent::Files).unwrap();
    assert_eq!((staging.turns[0].remark(), rig.file("a")), ("files only".into(), None));
    let refusal = rig.client.travel(Move::Back(1), Extent::Files).unwrap_err();
    assert_eq!(refusal.message, "there are no changes of files to undo");
    rig.client.say("and now?");
    let said = rig.last_request().user_texts().concat();
    assert!(said.contains("only talk") && said.contains("\"make it\" were undone"), "{said}");
    rig.client.travel(Move::Forward(1), Extent::Files).unwrap();
    assert_eq!(rig.file("a").unwrap(), "1");
}

#[test]
fn a_subagents_changes_and_the_users_own_command_are_undone_with_their_turns() {
    let mut rig = Rig::new();
    rig.mock.reply(Says::tool("task", json!({ "description": "write", "prompt": "write" })));
    rig.mock.reply(write("a", "child")).respond_with(|_| Says::text("ok"));
    rig.client.say("delegate");
    rig.client.ask(|session| SessionRequest::Shell { session, command: "touch b".into() }).unwrap();
    rig.client.until_idle();
    let staging = rig.client.travel(Move::Back(2), Extent::Both).unwrap();
    assert_eq!(fates(&staging), [("a", Fate::Removed), ("b", Fate::Removed)]);
}

#[test]
fn a_turn_that_only_reads_takes_no_checkpoint_and_a_running_one_cannot_be_undone() {
    let (mut rig, gate) = (Rig::new(), Gate::default());
    rig.work("look", Says::tool("glob", json!({ "pattern": "*" })));
    assert_eq!((rig.client.changed(), rig.client.undo().files), (Vec::new(), Vec::new()));
    assert!(!rig.setup.paths.data.join("checkpoints").exists());

    rig.mock.reply(Says::text("half").hold(&gate));
    rig.client.send(input("again"));
    assert_eq!(
        rig.client.travel(Move::Back(1), Extent::Both).unwrap_err().code,
        FailureCode::SessionBusy
    );
    gate.open();
}

#[test]
fn a_fork_leaves_its_parents_changes_alone_and_says_so() {
    let mut rig = Rig::new();
    rig.work("make it", write("a", "1"));
    let staging = rig.fork(None).unwrap().undo();
    assert!(staging.turns[0].remark().contains("forked from"), "{staging:?}");
    assert_eq!(rig.file("a").unwrap(), "1");
}

#[test]
fn a_checkpoint_that_fails_stops_no_call_and_is_told_of_once() {
    let mut rig = Rig::new();
    fs::write(rig.setup.paths.data.join("checkpoints"), "in the way").unwrap();
    rig.work("first", write("a", "1"));
    rig.work("second", write("b", "1"));
    let warnings = rig.client.texts().into_iter().filter(|it| it.starts_with("Undo will miss"));
    assert_eq!((warnings.count(), rig.file("b")), (1, Some("1".into())));
    assert!(rig.client.undo().turns[0].gap.is_some());
}

#[test]
fn an_undo_that_a_crash_cut_off_takes_no_input_until_it_is_completed_or_rolled_back() {
    for (step, file, said) in [(Move::Back(1), None, 0), (Move::Forward(1), Some("1".into()), 2)] {
        let mut rig = Rig::new();
        rig.work("make it", write("a", "1"));
        let (session, turn) = (rig.client.session.clone(), rig.client.view.page.messages[0].turn);
        let direction = Direction::Undo;
        let intent = Intent { direction, from: turn, to: TurnId::ROOT, latest: turn };
        let project = Checkpoints::new(&rig.setup.paths).of(&rig.project).unwrap();
        project
            .prepare(&session, intent, &[Crossing { turn, direction }])
            .unwrap()
            .complete()
            .unwrap();

        assert_eq!(rig.client.staging().cut_off, Some(direction));
        let refusal =
            rig.client.ask(|session| SessionRequest::Send { session, input: input("go") });
        assert_eq!(refusal.unwrap_err().code, FailureCode::Conflict);
        assert_eq!(rig.client.travel(step, Extent::Both).unwrap().cut_off, None);
        assert_eq!((rig.file("a"), rig.client.texts().len()), (file, said));
    }
}

#[test]
fn a_file_that_the_user_saves_in_vireo_while_a_command_runs_is_the_users() {
    let mut rig = Rig::new();
    rig.mock.reply(bash("touch began; until [ -e mine ]; do sleep 0.01; done"));
    rig.mock.reply(Says::text("done"));
    rig.client.send(input("wait"));
    while rig.file("began").is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let (path, text) = (rig.project.join("mine"), "user".to_owned());
    let save = FileRequest::Write { path, text, over: None, like: None };
    rig.client.call::<FileVersion>(save).unwrap();
    rig.client.until_idle();
    assert_eq!(fates(&rig.client.undo()), [("began", Fate::Removed)]);
    assert_eq!(rig.file("mine").unwrap(), "user");
}

#[test]
fn a_cleared_session_has_changed_nothing() {
    let mut rig = Rig::new();
    rig.work("make it", write("a", "1"));
    rig.client.ask(|session| SessionRequest::Clear { session, force: false }).unwrap();
    assert_eq!(rig.client.changed(), []);
    rig.work("again", write("b", "1"));
    assert_eq!(rig.client.changed(), [("b".into(), 1, 0)]);
}

#[test]
fn a_slow_undo_holds_up_only_what_is_about_its_session() {
    let mut rig = Rig::new();
    rig.work("make it", write("a", "1"));
    let (session, checkpoints) = (rig.client.session.clone(), Checkpoints::new(&rig.setup.paths));
    let author = Author { session: SessionId::generate(), turn: TurnId(1) };
    let reach = Reach::File(rig.project.join("b"));
    let in_the_way = checkpoints.of(&rig.project).unwrap().begin(author, reach).unwrap();

    let (to, extent) = (Move::Back(1), Extent::Both);
    let undo = UndoRequest::Move { session: session.clone(), to, extent };
    rig.client.sender.send(RequestId(1), undo.into());
    rig.mock.reply(Says::text("ok"));
    let send = SessionRequest::Send { session, input: input("instead") };
    rig.client.sender.send(RequestId(2), send.into());
    let mut other = rig.viewer(&SessionId::generate());
    assert_eq!(other.call::<Box<EngineInfo>>(EngineRequest::Describe).unwrap().turns, []);
    assert_eq!(rig.file("a").unwrap(), "1");

    drop(in_the_way);
    rig.client.until_shown("ok");
    assert_eq!((rig.client.texts(), rig.file("a")), (vec!["instead".into(), "ok".into()], None));
}

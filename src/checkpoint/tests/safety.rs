//! Crashes, damage, links, the user's repository, and pruning.

use std::io::Write;

use super::*;
use crate::protocol::Timestamp;

const MANY_CHANGES: &str =
    "echo 1 > a; rm b; rm -r d; echo 1 > d; rm e; mkdir e; echo 1 > e/f; ln -s a l";

fn changed_project() -> (Rig, Picture, Picture) {
    let rig = Rig::new(false);
    rig.sh("echo 0 > a; echo 0 > b; mkdir d; echo 0 > d/c; echo 0 > e");
    let before = rig.picture();
    rig.command("s", 1, MANY_CHANGES);
    let after = rig.picture();
    (rig, before, after)
}

#[test]
fn a_crash_at_any_point_can_be_completed_or_rolled_back() {
    for (made, completes) in (0..=8).flat_map(|made| [(made, true), (made, false)]) {
        let (rig, before, after) = changed_project();
        let pending = rig.prepare("s", Direction::Undo, &[1]);
        if made == 8 {
            pending.complete().unwrap();
        }
        pending.crash_after(made);
        let next = rig.elsewhere();
        assert!(next.is_cut_off(&rig.root, &session("s")));

        let pending = next.of(&rig.root).unwrap().recover(&session("s")).unwrap().unwrap();
        if completes { pending.complete() } else { pending.roll_back() }.unwrap();
        pending.close().unwrap();
        assert_eq!(&rig.picture(), if completes { &before } else { &after }, "{made}");
        assert_eq!(rig.standing("s").applied.is_empty(), completes);
        assert!(!next.is_cut_off(&rig.root, &session("s")));
        rig.cross("s", if completes { Direction::Redo } else { Direction::Undo }, &[1]);
        assert_eq!(&rig.picture(), if completes { &after } else { &before }, "{made}");
    }
}

#[test]
fn a_file_that_is_edited_after_the_crash_is_left_alone() {
    let (rig, ..) = changed_project();
    rig.prepare("s", Direction::Undo, &[1]).crash_after(0);
    rig.write("a", "user");
    rig.project().recover(&session("s")).unwrap().unwrap().complete().unwrap();
    assert_eq!([rig.read("a"), rig.read("b")], ["user", "0\n"]);
    assert_eq!(rig.standing("s").files[0].fate, Fate::Conflict);
}

#[test]
fn a_command_that_was_cut_off_leaves_a_gap_and_a_torn_line_costs_no_other() {
    let rig = Rig::new(false);
    drop(rig.project().begin(author("s", 1), Reach::Anything).unwrap());
    let ledger = rig.project().folder.join(ledger::FILE);
    File::options().append(true).open(ledger).unwrap().write_all(b"{\"id\":1,\"at").unwrap();
    rig.command("s", 2, "echo 1 > a");
    let standing = rig.standing("s");
    assert_eq!(standing.applied, [TurnId(2)]);
    assert_eq!(
        standing.gaps.into_values().collect::<Vec<_>>(),
        [Some("vireo stopped while a command ran".into()), None]
    );
}

#[test]
fn a_damaged_copy_is_never_written() {
    let (rig, ..) = changed_project();
    let name = Blob::of(b"0\n").to_string();
    fs::write(rig.project().folder.join("objects").join(&name[..2]).join(&name[2..]), "junk")
        .unwrap();
    assert_eq!(rig.undo("s", 1)[0], ("a".into(), Fate::Skipped(Skip::Lost)));
    assert_eq!(rig.read("a"), "1\n");
}

#[test]
fn nothing_is_written_or_removed_through_a_link() {
    let rig = Rig::new(false);
    rig.sh("mkdir d ../outside; echo 0 > d/gone; echo 1 > ../outside/made");
    rig.command("s", 1, "rm d/gone; echo 1 > d/made");
    rig.sh("rm -r d; ln -s ../outside d");
    assert!(rig.undo("s", 1).contains(&("d/gone".into(), Fate::Conflict)));
    assert_eq!(rig.sh("ls ../outside"), "made\n");
}

#[test]
fn the_users_repository_is_untouched_and_its_settings_change_no_byte() {
    let rig = Rig::new(true);
    rig.sh("git init -q; git config core.autocrlf true; git config filter.up.clean 'tr a-z A-Z'
            echo '* text eol=lf filter=up ident' > .gitattributes; printf 'a $Id$\\r\\n' > a; git add .
            printf '#!/bin/sh\\ntouch hooked' > .git/hooks/post-index-change; chmod +x .git/hooks/*");
    let before = rig.picture();
    rig.command("s", 1, "echo x > a");
    rig.project().diff(&Comparison::WorkingTree, &rig.root, Detail::Hunks).unwrap();
    rig.undo("s", 1);
    assert_eq!(rig.picture(), before);

    let (folder, blob) = (rig.project().folder.clone(), Blob::of(b"a $Id$\r\n"));
    assert_eq!(
        rig.sh(&format!("git --git-dir {} cat-file blob {blob}", folder.display())),
        "a $Id$\r\n"
    );
}

#[test]
fn a_later_process_reads_only_the_files_that_have_changed() {
    let rig = Rig::new(false);
    rig.sh("mkdir .git folder; ln -s folder link; mkfifo pipe");
    (0..300).for_each(|n| rig.write(&n.to_string(), &n.to_string()));
    let last = state::Stamp::at(&rig.root.join("299")).unwrap();
    while last.is_fresh(Timestamp::now().0) {
        thread::yield_now();
    }
    rig.command("s", 1, "true");
    rig.project().objects.retain(|_| false).unwrap();
    rig.write("7", "new");
    let project = rig.elsewhere().of(&rig.root).unwrap();
    project.begin(author("s", 2), Reach::Anything).unwrap().finish().unwrap();
    assert_eq!([&b"new"[..], b"8"].map(|it| project.objects.size(Blob::of(it)) > 0), [true, false]);
}

#[test]
fn old_sessions_are_pruned_unless_the_project_is_in_use() {
    let mut rig = Rig::new(false);
    rig.edit("old", 1, "a", "old");
    while Timestamp::now() == rig.project().ledger().unwrap().entries[0].at {
        thread::yield_now();
    }
    rig.edit("new", 1, "b", "new");
    let folder = rig.project().folder.clone();
    let in_days = |days: u64| Timestamp::now().after(Duration::from_hours(24 * days));
    let kept = |rig: &Rig| {
        let has = |name: &str| {
            (
                rig.standing(name).applied.len(),
                rig.project().objects.get(Blob::of(name.as_bytes())).is_ok(),
            )
        };
        ["old", "new"].map(has)
    };
    prune::prune(&folder, in_days(31), 0).unwrap();
    assert_eq!(kept(&rig), [(1, true), (1, true)]);
    for (days, bytes, expected) in [
        (29, u64::MAX, [(1, true), (1, true)]),
        (29, 0, [(0, false), (1, true)]),
        (31, u64::MAX, [(0, false), (0, false)]),
    ] {
        rig.checkpoints = rig.elsewhere();
        prune::prune(&folder, in_days(days), bytes).unwrap();
        assert_eq!(kept(&rig), expected);
    }
}

#[test]
fn pruning_forgets_commands_that_changed_nothing_but_not_that_their_turn_was_recorded() {
    let mut rig = Rig::new(false);
    for (turn, script) in [(1, "true"), (1, "true"), (2, "touch a"), (2, "true")] {
        rig.command("s", turn, script);
    }
    drop(rig.project().begin(author("s", 3), Reach::Anything).unwrap());
    let (folder, gaps) = (rig.project().folder.clone(), rig.standing("s").gaps);
    rig.checkpoints = rig.elsewhere();
    prune::prune(&folder, Timestamp::now(), u64::MAX).unwrap();
    assert_eq!(rig.project().ledger().unwrap().entries.len(), 4);
    assert_eq!(rig.standing("s").gaps, gaps);
    assert_eq!(rig.undo("s", 2), fates([("a", Fate::Removed)]));
}

#[test]
fn processes_that_edit_one_file_at_once_take_turns() {
    let rig = Rig::new(false);
    rig.write("a", &lines(&[]));
    thread::scope(|scope| {
        for (name, numbers) in [("s", 1..=9), ("t", 11..=20)] {
            let (rig, project) = (&rig, rig.elsewhere().of(&rig.root).unwrap());
            scope.spawn(move || {
                for number in numbers {
                    let call = project.begin(author(name, 1), Reach::File(rig.root.join("a")));
                    let mut lines: Vec<_> = rig.read("a").lines().map(String::from).collect();
                    lines[number - 1] += name;
                    rig.write("a", &(lines.join("\n") + "\n"));
                    call.unwrap().finish().unwrap();
                }
            });
        }
    });
    rig.undo("s", 1);
    assert_eq!(["s", "t"].map(|name| rig.read("a").matches(name).count()), [0, 10]);
    rig.undo("t", 1);
    assert_eq!(rig.read("a"), lines(&[]));
}

#[test]
fn many_files_in_many_folders_go_and_come_back() {
    let rig = Rig::new(false);
    rig.sh("for a in $(seq 12); do mkdir -p $a/in; for b in $(seq 12); do echo $b >$a/in/$b; done; done");
    let before = rig.picture();
    rig.command("s", 1, "rm -r 1*; for file in */in/*; do echo more >>$file; done; cp -r 2 new");
    let after = rig.picture();
    rig.undo("s", 1);
    assert_eq!(rig.picture(), before);
    rig.redo("s", 1);
    assert_eq!(rig.picture(), after);
}

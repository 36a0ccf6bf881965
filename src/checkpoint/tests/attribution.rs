//! An undo takes back the session's own changes, and nobody else's.

use super::*;

#[test]
fn an_edit_between_two_calls_is_the_users() {
    Rig::both(|rig| {
        rig.write("a", &lines(&[]));
        rig.edit("s", 1, "a", &lines(&[(2, "agent")]));
        rig.write("a", &lines(&[(2, "agent"), (3, "user")]));
        rig.write("mine", "user");
        rig.command("s", 1, "sed s/^19$/shell/ a > b; mv b a");
        let done = rig.picture();

        assert_eq!(rig.undo("s", 1), fates([("a", Fate::Merged)]));
        assert_eq!([rig.read("a"), rig.read("mine")], [lines(&[(3, "user")]), "user".into()]);
        assert_eq!(rig.redo("s", 1), []);
        assert_eq!(rig.picture(), done);
    });
}

#[test]
fn an_overlap_is_a_conflict_and_holds_up_no_other_file() {
    let rig = Rig::new(false);
    rig.write("a", &lines(&[]));
    rig.command(
        "s",
        1,
        "sed s/^2$/agent/ a > t; mv t a; echo new > b; echo new > c; printf '\\0a' > d",
    );
    rig.sh("sed s/agent/user/ a > t; mv t a; echo more >> b; printf '\\0b' > d");
    let before = rig.picture();

    let conflict = Fate::Conflict;
    assert_eq!(
        rig.undo("s", 1),
        fates([("a", conflict), ("b", conflict), ("c", Fate::Removed), ("d", conflict)])
    );
    assert_eq!([rig.read("a"), rig.read("b")], [lines(&[(2, "user")]), "new\nmore\n".into()]);
    assert_eq!(rig.redo("s", 1), []);
    assert_eq!(rig.picture(), before);
}

#[test]
fn a_redo_is_exact_where_a_merge_would_not_know_the_order() {
    let rig = Rig::new(false);
    rig.write("a", "one\n");
    rig.edit("s", 1, "a", "one\nagent\n");
    rig.write("a", "one\nagent\nuser\n");
    rig.undo("s", 1);
    assert_eq!(rig.read("a"), "one\nuser\n");
    rig.redo("s", 1);
    assert_eq!(rig.read("a"), "one\nagent\nuser\n");
}

#[test]
fn a_merge_keeps_bytes_that_are_not_text_and_each_sides_mode() {
    let rig = Rig::new(false);
    rig.sh("printf 'caf\\351\\r\\nb\\r\\nc\\r\\nd' > a; chmod 644 a");
    rig.command("s", 1, "printf 'caf\\351\\r\\nB\\r\\nc\\r\\nd' > a; chmod u+x a");
    rig.sh("printf 'caf\\351\\r\\nB\\r\\nc\\r\\n\\377' > a; chmod o-r a");
    rig.undo("s", 1);
    assert_eq!(rig.picture()[Path::new("a")], (0o100_640, b"caf\xe9\r\nb\r\nc\r\n\xff".into()));
}

#[test]
fn what_another_process_records_during_a_command_is_not_the_commands() {
    Rig::both(|rig| {
        rig.sh("echo 0 > shared");
        rig.write("both", &lines(&[]));
        let other = rig.elsewhere().of(&rig.root).unwrap();
        let command = rig.project().begin(author("s", 1), Reach::Anything).unwrap();
        edit(&other, author("t", 1), &rig.root.join("new/theirs"), "t");
        edit(&other, author("t", 1), &rig.root.join("shared"), "t");
        edit(&other, author("t", 1), &rig.root.join("both"), &lines(&[(1, "t")]));
        rig.write("both", &lines(&[(1, "t"), (2, "s")]));
        rig.write("own", "s");
        command.finish().unwrap();

        assert_eq!(rig.undo("s", 1), fates([("both", Fate::Restored), ("own", Fate::Removed)]));
        assert_eq!(
            ["new/theirs", "shared", "both"].map(|it| rig.read(it)),
            ["t", "t", &lines(&[(1, "t")])]
        );
    });
}

#[test]
fn only_what_a_command_changed_is_unsure() {
    let rig = Rig::new(false);
    rig.edit("s", 1, "edited", "x");
    rig.command("s", 1, "echo x > made");
    rig.undo("s", 1);
    let unsure: Vec<_> =
        rig.standing("s").files.into_iter().map(|it| (it.path, it.unsure)).collect();
    assert_eq!(unsure, [("edited".into(), false), ("made".into(), true)]);
}

#[test]
fn ignored_huge_and_special_files_are_left_alone_and_named() {
    Rig::both(|rig| {
        rig.sh("printf '*.log\\nbuild/\\n!keep.log\\n' > .gitignore; mkdir -p .git/info build; echo .env > .git/info/exclude");
        rig.sh("echo 0 > same.log; echo 0 > build/x; echo secret > .env; echo '*.swp' > ../ignore");
        rig.command("s", 1, "echo 1 | tee a.log a.swp .env > keep.log; rm -r build; mkfifo pipe");
        rig.command("s", 1, "head -c 9000000 /dev/zero > big; mkdir .hg; echo 1 > .hg/store");
        let ignored = Fate::Skipped(Skip::Ignored);
        let expected = [
            (".env", ignored),
            (".hg", ignored),
            ("a.log", ignored),
            ("a.swp", ignored),
            ("big", Fate::Skipped(Skip::Huge)),
            ("build", ignored),
            ("keep.log", Fate::Removed),
            ("pipe", Fate::Skipped(Skip::Special)),
        ];
        assert_eq!(rig.undo("s", 1), fates(expected));
        assert_eq!([rig.read(".env"), rig.read("a.log")], ["1\n", "1\n"]);
        assert_eq!(rig.project().objects.size(Blob::of(b"secret\n")), 0);
    });
}

#[test]
fn a_file_that_only_comes_into_view_or_goes_out_of_it_is_no_change() {
    Rig::both(|rig| {
        rig.sh(
            "mkdir -p was/deep will; echo 0 > was/deep/a; echo 0 > will/a; echo 0 > x; echo 0 > y",
        );
        rig.write(".gitignore", "was\nx\n");
        let before = rig.picture();
        rig.command("s", 1, "printf 'will\\ny\\n' > .gitignore");
        rig.command("s", 2, "echo 1 > was/deep/a");
        assert_eq!(
            rig.cross("s", Direction::Undo, &[2, 1]),
            fates([(".gitignore", Fate::Restored), ("was/deep/a", Fate::Restored)])
        );
        assert_eq!(rig.picture(), before);
    });
}

#[test]
fn a_folder_stays_while_it_holds_anything_of_the_users() {
    let rig = Rig::new(false);
    rig.edit("s", 1, "new/deep/a", "x");
    rig.write("new/mine", "user");
    rig.undo("s", 1);
    assert_eq!(
        rig.picture().into_keys().collect::<Vec<_>>(),
        ["new", "new/mine"].map(PathBuf::from)
    );
}

#[test]
fn a_hard_link_changes_with_its_twin_and_is_restored_apart_from_it() {
    Rig::both(|rig| {
        rig.sh("mkdir x y; echo a > x/a; ln x/a y/twin; echo b > x/b");
        let before = rig.picture();
        rig.command("s", 1, "echo more >> x/a; ln -f x/a x/b");
        rig.undo("s", 1);
        assert_eq!(rig.picture(), before);
    });
}

#[test]
fn a_change_that_keeps_the_size_and_the_time_is_seen() {
    Rig::both(|rig| {
        rig.sh("echo 0 > a; touch -r a then");
        rig.command("s", 1, "echo 1 > a; touch -r then a");
        assert_eq!(rig.undo("s", 1), fates([("a", Fate::Restored)]));
    });
}

#[test]
fn a_project_past_the_limits_still_has_the_edit_tools_records() {
    let mut rig = Rig::new(false);
    rig.checkpoints.limits.entries = 2;
    rig.sh("echo 1 > a; echo 2 > b; echo 3 > c");
    let command = rig.project().begin(author("s", 1), Reach::Anything).unwrap();
    rig.sh("rm a");
    assert!(command.finish().unwrap_err().to_string().contains("over 2 files"));
    assert_eq!(rig.project().objects.size(Blob::of(b"1\n")), 0, "nothing is copied in vain");
    rig.edit("s", 1, "b", "x");
    rig.edit("s", 1, "../outside", "x");

    let outside = rig.root.with_file_name("outside");
    assert_eq!(
        rig.undo("s", 1),
        fates([(outside.to_str().unwrap(), Fate::Removed), ("b", Fate::Restored)])
    );
    assert!(rig.standing("s").gaps[&TurnId(1)].as_ref().unwrap().contains("over 2 files"));

    rig.write(".gitignore", ".*\nc");
    rig.command("s", 2, "rm b");
    assert!(rig.undo("s", 2).contains(&("b".into(), Fate::Restored)));
    assert_eq!(rig.read("b"), "2\n");
}

#[test]
fn an_edit_tools_change_of_an_ignored_file_is_undone() {
    let rig = Rig::new(false);
    rig.sh("echo .env > .gitignore; echo key > .env");
    rig.edit("s", 1, ".env", "gone");
    assert_eq!(
        (rig.undo("s", 1), rig.read(".env")),
        (fates([(".env", Fate::Restored)]), "key\n".into())
    );
}

#[test]
fn a_worktree_has_the_excludes_of_its_repository() {
    let rig = Rig::new(false);
    rig.sh("git init -q ../main; cd ../main; git -c user.name=a -c user.email=a@a commit -qm a --allow-empty
            git worktree add -q ../project; mkdir -p .git/info; echo mine > .git/info/exclude");
    rig.command("s", 1, "echo 1 > mine");
    assert_eq!(rig.undo("s", 1), fates([("mine", Fate::Skipped(Skip::Ignored))]));
}

#[test]
fn a_change_through_a_new_hard_link_is_seen_in_the_folder_of_the_old_name() {
    Rig::both(|rig| {
        rig.sh("mkdir x y; echo a > x/a");
        let before = rig.picture();
        rig.command("s", 1, "ln x/a y/twin; echo more >> y/twin");
        rig.undo("s", 1);
        assert_eq!(rig.picture(), before);
    });
}

#[test]
fn edits_in_the_middle_of_a_commands_changes_of_the_same_file_stay() {
    Rig::both(|rig| {
        let changes = [(1, "s"), (5, "t"), (9, "s"), (13, "user"), (17, "s")];
        rig.write("a", &lines(&[]));
        let command = rig.project().begin(author("s", 1), Reach::Anything).unwrap();
        rig.write("a", &lines(&changes[..1]));
        rig.edit("t", 1, "a", &lines(&changes[..2]));
        rig.write("a", &lines(&changes[..3]));
        rig.checkpoints.as_user(&rig.root.join("a"), || rig.write("a", &lines(&changes[..4])));
        rig.write("a", &lines(&changes));
        command.finish().unwrap();
        assert_eq!(rig.undo("s", 1), fates([("a", Fate::Merged)]));
        assert_eq!(rig.read("a"), lines(&[(5, "t"), (13, "user")]));
    });
}

#[test]
fn calls_of_one_turn_that_overlap_are_undone_in_the_order_of_their_changes() {
    Rig::both(|rig| {
        let begin = || rig.project().begin(author("s", 1), Reach::Anything).unwrap();
        let first = begin();
        rig.write("a", "made\n");
        rig.edit("s", 1, "a", "edited\n");
        rig.write("a", "changed\n");
        let second = begin();
        rig.write("a", "during both\n");
        first.finish().unwrap();
        rig.write("a", "last\n");
        second.finish().unwrap();
        assert_eq!(rig.undo("s", 1), fates([("a", Fate::Removed)]));
        assert_eq!(rig.standing("s").gaps[&TurnId(1)], None);
    });
}

#[test]
fn of_two_sessions_commands_the_first_to_end_gets_a_change_and_the_other_says_so() {
    Rig::both(|rig| {
        let long = rig.project().begin(author("s", 1), Reach::Anything).unwrap();
        rig.write("own", "s");
        rig.command("t", 1, "echo t > theirs");
        long.finish().unwrap();
        assert_eq!(
            (rig.undo("s", 1), rig.read("theirs")),
            (fates([("own", Fate::Removed)]), "t\n".into())
        );
        let gap = rig.standing("s").gaps[&TurnId(1)].clone().unwrap();
        assert!(gap.starts_with("another session's command") && gap.ends_with(" theirs"), "{gap}");
    });
}

#[test]
fn commands_that_change_nothing_take_no_memory_and_disturb_none_that_runs() {
    let rig = Rig::new(false);
    rig.command("s", 1, "true");
    let long = rig.project().begin(author("other", 1), Reach::Anything).unwrap();
    rig.command("s", 1, "touch a");
    let held = || rig.project().ledger().unwrap().entries.len();
    let before = held();
    (0..5).for_each(|_| rig.command("s", 1, "true"));
    assert_eq!(held(), before);

    rig.write("b", "");
    assert_eq!(long.finish().unwrap(), 1);
    rig.command("s", 2, "true");
    assert_eq!(
        rig.standing("s").gaps.into_iter().collect::<Vec<_>>(),
        [1, 2].map(|it| (TurnId(it), None))
    );
    assert_eq!(rig.undo("s", 1), fates([("a", Fate::Removed)]));
}

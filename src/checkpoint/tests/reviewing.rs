//! Diffs, and reverting their hunks.

use super::*;
use crate::protocol::{ChangedFile, RevertId};

fn whole() -> Comparison {
    Comparison::Session(session("s"), TurnId(1)..=TurnId(9))
}

fn turn(id: i64) -> Comparison {
    Comparison::Turn(session("s"), TurnId(id)..=TurnId(id))
}

impl Rig {
    fn diff(&self, comparison: &Comparison) -> Vec<ChangedFile> {
        self.project().diff(comparison, &self.root, Detail::Hunks).unwrap().files
    }

    fn summary(&self, comparison: &Comparison) -> Vec<String> {
        let line = |it: ChangedFile| {
            let names = it.from.iter().chain([&it.path]).cloned().collect::<Vec<_>>().join(" > ");
            format!("{} {names} +{} -{} {}", it.status, it.added, it.removed, it.note)
        };
        self.diff(comparison).into_iter().map(|it| line(it).trim_end().to_owned()).collect()
    }

    fn revert(&self, comparison: &Comparison, file: usize, hunk: usize) -> Result<RevertId> {
        let file = &self.diff(comparison)[file];
        self.project().revert(comparison, &self.root, &file.path, &file.hunks[hunk].id)
    }
}

#[test]
fn a_sessions_diff_has_its_own_changes_at_todays_line_numbers() {
    let rig = Rig::new(false);
    rig.write("a", &lines(&[]));
    rig.edit("s", 1, "a", &lines(&[(10, "first")]));
    rig.edit("s", 2, "a", &lines(&[(10, "second")]));
    rig.edit("t", 1, "b", "theirs");
    rig.write("a", &lines(&[(1, "user\nuser"), (10, "second")]));
    let [file] = &rig.diff(&whole())[..] else { panic!() };
    assert_eq!(file.hunks[0].text, "@@ -8,7 +8,7 @@\n 7\n 8\n 9\n-10\n+second\n 11\n 12\n 13\n");
    assert!(rig.diff(&turn(1))[0].hunks[0].text.contains("-10\n+first\n"));
    rig.undo("s", 2);
    assert!(rig.diff(&whole())[0].hunks[0].text.contains("-10\n+first\n"));
    assert!(rig.diff(&turn(2))[0].hunks[0].text.contains("-first\n+second\n"));
}

#[test]
fn a_change_with_no_lines_is_described_and_can_be_reverted() {
    let rig = Rig::new(false);
    rig.sh("echo 0 > crlf; echo 0 > gone; echo 0 > mode; chmod 644 mode");
    let before = rig.picture();
    rig.command("s", 1, "printf '\\0' > bin; printf '0\\r\\n' > crlf; : > empty; rm gone; ln -s x link; chmod 755 mode");
    let expected = [
        "added bin +0 -0 binary",
        "modified crlf +0 -0 line ends or encoding",
        "added empty +0 -0 empty",
        "deleted gone +0 -1",
        "added link +1 -0 link",
        "modified mode +0 -0 mode 644 → 755",
    ];
    assert_eq!(rig.summary(&whole()), expected);
    for _ in expected {
        rig.revert(&whole(), 0, 0).unwrap();
    }
    assert_eq!((rig.picture(), rig.diff(&whole())), (before, Vec::new()));
}

#[test]
fn a_hunk_is_reverted_alone_and_can_be_put_back() {
    let rig = Rig::new(false);
    let crlf = |replaced| lines(replaced).replace('\n', "\r\n");
    rig.write("a", &crlf(&[]));
    rig.edit("s", 1, "a", &crlf(&[(2, "two\nmore"), (18, "x")]));
    let hunks = rig.diff(&whole()).remove(0).hunks;
    let revert = rig.revert(&whole(), 0, 0).unwrap();
    assert_eq!(rig.read("a"), crlf(&[(18, "x")]));
    assert_eq!(
        rig.diff(&whole())[0].hunks.iter().map(|it| &it.id).collect::<Vec<_>>(),
        [&hunks[1].id]
    );

    let again = rig.project().revert(&whole(), &rig.root, "a", &hunks[0].id);
    assert_eq!(again.unwrap_err().to_string(), "that hunk has changed since it was shown");
    rig.project().unrevert(revert).unwrap();
    assert_eq!(rig.read("a"), crlf(&[(2, "two\nmore"), (18, "x")]));
    rig.revert(&whole(), 0, 1).unwrap();
    assert_eq!(rig.undo("s", 1), fates([("a", Fate::Restored)]));
}

#[test]
fn a_hunk_that_a_later_turn_overlaps_is_not_reverted() {
    let rig = Rig::new(false);
    rig.edit("s", 1, "a", "one\n");
    rig.edit("s", 2, "a", "two\n");
    let refusal = rig.revert(&turn(1), 0, 0).unwrap_err().to_string();
    assert_eq!(
        [refusal, rig.read("a")],
        ["a later edit of a overlaps, so it is left as it is", "two\n"]
    );
}

#[test]
fn the_working_tree_is_compared_with_head() {
    let rig = Rig::new(false);
    let tree = Comparison::WorkingTree;
    let refusal = rig.project().diff(&tree, &rig.root, Detail::Counts).unwrap_err();
    assert!(refusal.to_string().ends_with("is not a git repository"));
    rig.sh("git init -q; echo 0 > 'a b'; echo 0 > gone; echo 0 > same; git add .");
    assert_eq!(rig.summary(&tree).len(), 3);
    rig.sh("git -c user.name=a -c user.email=a@a commit -qm a
            echo 1 >> 'a b'; git add .; echo 2 >> 'a b'; rm gone; git rm -q --cached same; mkdir d; echo 1 > d/new");
    assert_eq!(
        rig.summary(&tree),
        ["modified a b +2 -0", "added d/new +1 -0", "deleted gone +0 -1"]
    );
    rig.revert(&tree, 2, 0).unwrap();
    assert_eq!(rig.read("gone"), "0\n");
}

#[test]
fn a_damaged_copy_costs_only_its_own_file() {
    let rig = Rig::new(false);
    rig.write("a", "old\n");
    rig.command("s", 1, "echo new | tee a > b");
    rig.project().objects.retain(|blob| blob != Blob::of(b"old\n")).unwrap();
    assert_eq!(rig.summary(&whole()), ["modified a +0 -0 lost", "added b +1 -0"]);
    assert!(rig.revert(&whole(), 0, 0).unwrap_err().to_string().contains("its copy is damaged"));
}

#[test]
fn a_moved_file_is_one_whose_hunks_and_name_are_reverted_apart() {
    for scope in [whole(), turn(1)] {
        let rig = Rig::new(false);
        rig.write("old", &lines(&[]));
        rig.sh("printf '\\0' > logo; echo other > gone; : > empty");
        let before = rig.picture();
        rig.command("s", 1, "sed s/^9$/nine/ old > new; mv logo mark; rm old gone empty; : > void");
        let after = rig.picture();
        let expected = [
            "deleted empty +0 -0 empty",
            "deleted gone +0 -1",
            "renamed logo > mark +0 -0",
            "renamed old > new +1 -1",
            "added void +0 -0 empty",
        ];
        assert_eq!(rig.summary(&scope), expected);

        let name = rig.revert(&scope, 3, 0).unwrap();
        assert_eq!(rig.read("old"), lines(&[(9, "nine")]));
        assert!(rig.summary(&scope).contains(&"modified old +1 -1".into()));
        rig.project().unrevert(name).unwrap();
        assert_eq!(rig.picture(), after);

        rig.revert(&scope, 3, 1).unwrap();
        assert_eq!(rig.summary(&scope)[3], "renamed old > new +0 -0");
        for _ in expected {
            rig.revert(&scope, 0, 0).unwrap();
        }
        assert_eq!((rig.picture(), rig.diff(&scope)), (before, Vec::new()));
    }
}

#[test]
fn a_file_is_not_moved_back_onto_another() {
    let rig = Rig::new(false);
    rig.write("old", "text");
    rig.command("s", 1, "mv old new");
    rig.write("old", "the user's");
    let before = rig.picture();
    assert!(rig.revert(&turn(1), 0, 0).unwrap_err().to_string().contains("edit of old overlaps"));
    assert_eq!(rig.picture(), before);
}

#[test]
fn what_a_build_leaves_behind_is_in_no_diff() {
    let rig = Rig::new(false);
    rig.write(".gitignore", "target");
    rig.edit("s", 1, "a", "1\n");
    rig.command("s", 2, "mkdir target");
    let latest = Comparison::Turn(session("s"), TurnId(1)..=TurnId(2));
    assert_eq!([rig.summary(&whole()), rig.summary(&latest)], [["added a +1 -0"]; 2]);
}

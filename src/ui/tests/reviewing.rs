//! A diff as a buffer, and the rows that show what is undone.

use ratatui::style::Modifier;

use super::rig::{Rig, Talk};
use super::*;

pub(super) fn diff() -> Diff {
    let file = |path: &str, status, added, removed, note: &str, hunks: &[&str]| {
        let hunk = |(nth, text): (usize, &&str)| Hunk {
            id: HunkId(format!("{path}{nth}")),
            text: (*text).into(),
        };
        let hunks = hunks.iter().enumerate().map(hunk).collect();
        ChangedFile {
            path: path.into(),
            from: None,
            status,
            added,
            removed,
            note: note.into(),
            hunks,
        }
    };
    let hunks = [
        "@@ -1,4 +1,3 @@\n fn retry() {\n-    sleep(wait);\n-    log(\"待つ\");\n+    clock.sleep(wait);\n }\n",
        "@@ -20,2 +19,3 @@\n a\n+b\n c\n\\ No newline at end of file\n",
    ];
    let files = vec![
        file("logo\n.png", FileStatus::Added, 0, 0, "binary", &[""]),
        file("src/net.rs", FileStatus::Modified, 2, 2, "", &hunks),
    ];
    Diff { files, left_out: 0 }
}

pub(super) fn staging() -> Staging {
    let (turn, direction, extent) = (TurnId(3), Direction::Undo, Extent::Both);
    let file =
        |(path, fate): (&str, _)| StagedFile { path: path.into(), turn, fate, unsure: path == "b" };
    let files = [
        ("a", Fate::Restored),
        ("b", Fate::Removed),
        ("c", Fate::Skipped(Skip::Huge)),
        ("d", Fate::Conflict),
    ];
    let turns = vec![StagedTurn { id: turn, prompt: "ask".into(), direction, extent, gap: None }];
    Staging { turns, files: files.map(file).into(), cut_off: None }
}

fn opened() -> Rig {
    let mut rig = Rig::new(Talk::of_turns(1)).with_file("src/net.rs", &"line\n".repeat(30));
    rig.diff = diff();
    rig.resize(80, 30).keys(":diff<CR>");
    rig
}

#[test]
fn motions_and_objects_go_by_files_and_hunks() {
    let mut rig = opened();
    assert_eq!(rig.keys("9]f").line(), "|M src/net.rs  +2 -2");
    assert_eq!(rig.keys("2]c[c").line(), "|@@ -1,4 +1,3 @@");
    assert_eq!(
        rig.keys("yih").yanked(),
        "-    sleep(wait);\n-    log(\"待つ\");\n+    clock.sleep(wait);\n"
    );
    assert!(rig.keys("]cjyah").yanked().starts_with("@@ -20,2 +19,3 @@\n a\n+b\n"));
    assert_eq!(rig.keys("ggj<CR>").line(), "|M src/net.rs  +2 -2");
    rig.keys("/^+b<CR><CR>");
    assert_eq!(rig.ui.editor.buffer().cursor().line, 19);
    assert_eq!(rig.keys("<C-o>").line(), "|+b");
    rig.keys("q").shows("answer 0.");
    assert_eq!(rig.ui.focus, Focus::Prompt);
    rig.keys(":diff nowhere<CR>").shows("nowhere is not in the diff");
    assert_eq!(rig.keys(":diff session src/net.rs<CR>").line(), "|M src/net.rs  +2 -2");
}

#[test]
fn side_by_side_keeps_the_cursor_on_its_row_and_marks_changed_words() {
    let mut rig = opened();
    assert_eq!(rig.keys("/sleep<CR>gl").line(), "|+    clock.sleep(wait);");
    let ((old, row), (new, same)) = (rig.find("-    sleep"), rig.find("+    clock"));
    assert!(row == same && old < 40 && new > 40);
    assert_eq!(rig.ui.caret, Some((new, row).into()));
    let is_marked = |x| rig.frame[(x, row)].modifier.contains(Modifier::UNDERLINED);
    assert_eq!([new + 5, new + 12].map(is_marked), [true, false]);
    assert_eq!(rig.keys("j").ui.caret, Some((old, row + 1).into()));
    rig.keys("kgcc").shows("Comment on src/net.rs:2");
}

#[test]
fn a_mark_folds_its_hunk_until_that_changes() {
    let mut rig = opened();
    assert_eq!(rig.keys("2]cs").hides("sleep").shows("1 of 3 hunks").line(), "|@@ -20,2 +19,3 @@");
    rig.keys("ggjs").shows("+2 -2  ✓").keys("s").shows("sleep").keys("VGs").shows("3 of 3");
    rig.diff.files[1].hunks[0].id = HunkId("other".into());
    rig.tell("s", SessionEvent::FilesChanged).shows("2 of 3").shows("sleep");
}

#[test]
fn a_comment_can_be_edited_and_removed_and_outlasts_its_hunk() {
    let mut rig = opened();
    rig.keys("/sleep<CR>gcj").shows("src/net.rs:2-3 (removed; as numbered before)").keys("why<CR>");
    rig.keys("/why<CR>gcc?<CR>").shows("▌ why?").keys("ggVGgc").shows("a comment is on one file");
    rig.diff.files[1].hunks.remove(0);
    rig.keys("R").shows("▌ src/net.rs:2-3 (removed; as numbered before): why?");
    rig.keys("/why<CR>gcc<C-u><CR>").hides("why");
}

#[test]
fn no_key_panics_in_a_diff_at_any_size() {
    let (mut rig, mut random) = (opened(), fastrand::Rng::with_seed(1));
    let keys = [
        "gl",
        "s",
        "]c",
        "[f",
        "j",
        "G",
        "gg",
        "$",
        "gccx<CR>",
        "gcah日<CR>",
        "vjs",
        "X",
        "u",
        "yih",
        "<C-d>",
    ];
    for _ in 0..300 {
        rig.keys(random.choice(keys).unwrap());
        rig.point(Pointer::Press, (random.u16(..40), random.u16(2..4)));
        rig.resize(random.u16(1..90), random.u16(1..20));
    }
    rig.resize(80, 24).keys("<Esc>:diff<CR>").shows("M src/net.rs");
}

#[test]
fn what_is_staged_shows_its_conflicts_first_and_goes_with_the_next_turn() {
    let mut rig = Rig::new(Talk::of_turns(1));
    rig.staging = staging();
    rig.resize(80, 16)
        .keys("<Tab>u")
        .shows("conflict d")
        .hides("restored a")
        .shows(":staged lists");
    rig.keys(":staged<CR>")
        .shows("restored  a")
        .keys(":undo<CR>")
        .shows("this text has no history");
    let input = Input::new(vec![Part::text("next")], TurnSettings::default());
    let change = Change::TurnStarted { input, queued: None };
    let record = Record { seq: Seq(99), at: Timestamp(0), change };
    rig.keys("q").tell("s", SessionEvent::Recorded(record)).hides("Staged");
}

#[test]
fn a_time_typed_in_a_file_moves_no_turn() {
    let mut rig = Rig::new(Talk::of_turns(1)).with_file("a", "text\n");
    rig.staging = staging();
    rig.keys(":e a<CR>x:earlier 10m<CR>")
        .shows("in a file, :earlier takes only a number")
        .hides("Staged");
    assert_eq!(rig.keys(":earlier 1<CR>").line(), "|text");
}

#[test]
fn side_by_side_no_part_of_an_old_line_is_hidden_at_any_width() {
    let mut rig = opened();
    let hunk =
        "@@ -1 +1 @@\n-a line that is long enough to wrap in half a window at last\n+short\n";
    rig.diff.files[1].hunks[0].text = hunk.into();
    rig.keys("Rgl/^+short<CR>");
    for (width, is_beside) in [(80, false), (220, true), (60, false)] {
        rig.resize(width, 30).shows("last");
        assert_eq!(rig.find("-a line").1 == rig.find("+short").1, is_beside, "{width}");
        assert_eq!(rig.line(), "|+short");
    }
}

#[test]
fn a_leap_shows_the_whole_hunk_however_its_lines_wrap() {
    let mut rig = opened();
    rig.diff.files[1].hunks[1].text = format!("@@ -9 +9 @@\n-{}\n+end\n", "word ".repeat(60));
    rig.keys("R").resize(60, 16).keys("3]c").shows("@@ -9 +9 @@").shows("+end");
}

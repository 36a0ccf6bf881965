//! Windows, tabs, files, the quickfix list, and completion in the prompt.

use super::rig::{Rig, Talk};
use super::*;

fn project() -> Rig {
    let numbers: String = (1..=100).map(|n| format!("line {n}\n")).collect();
    (Rig::new(Talk::of_turns(1)).with_file("a.rs", "old one\nplain\nold two\n"))
        .with_file("src/b c.txt", "old three")
        .with_file("src/long.txt", &numbers)
}

/// What tells the interface that the agent may have written.
fn agent_writes(rig: &mut Rig, path: &str, text: &str) {
    rig.files.insert(path.into(), text.into());
    rig.tell("s", SessionEvent::Status(Status::Idle));
}

#[test]
fn a_file_is_edited_written_and_quoted_with_its_place() {
    let mut rig = project();
    rig.keys(":e a.rs<CR>cwnew<Esc>").shows("a.rs [+]").shows("  1 new one");
    rig.keys("u").hides("[+]").keys("<C-r>:w<CR>").hides("[+]").shows("Wrote a.rs: 3 lines");
    assert_eq!(rig.files["a.rs"], "new one\nplain\nold two\n");
    assert_eq!(rig.keys("jgsj").prompt(), "a.rs:2-3\n```rs\nplain\nold two\n```\n\n");
    rig.keys(":e src/b c.txt<CR>x:w<CR>:e new.md<CR>").shows("[new]").keys("ihi<Esc>:wq<CR>");
    assert_eq!([&rig.files["src/b c.txt"], &rig.files["new.md"]], ["ld three", "hi\n"]);
    rig.shows("answer 0.").keys(":e sr<Tab>l<Tab><CR>").shows("line 1");
}

#[test]
fn a_file_is_indented_as_it_already_is() {
    let mut rig =
        project().with_file("Makefile", "all:\n\tcc\n").with_file("a.py", "if x:\n    y\n");
    assert_eq!(rig.keys(":e Makefile<CR>Gold<Esc>0").line(), "|\tld");
    assert_eq!(rig.keys(":e a.py<CR>G>>0").line(), "|        y");
    assert_eq!(rig.keys("<Tab>ix<Esc>>>0").line(), "|  x");
}

#[test]
fn neither_the_disk_nor_the_buffer_is_overwritten_silently() {
    let mut rig = project();
    rig.keys(":e a.rs<CR>G");
    agent_writes(&mut rig, "a.rs", "added\nold one\nplain\nold two\n");
    assert_eq!(rig.shows("added").hides("[+]").line(), "|old two");

    rig.keys("Amine<Esc>");
    agent_writes(&mut rig, "a.rs", "theirs\n");
    rig.shows("twomine").shows("[changed on disk]").keys(":w<CR>").shows(":w! keeps yours");
    for leave in [":q<CR>", ":qa<CR>", ":bd<CR>", ":e<CR>", "<C-c><C-c>"] {
        rig.keys(leave).shows("a.rs has unsaved changes");
    }
    assert_eq!((&*rig.files["a.rs"], &rig.effects[..]), ("theirs\n", &[][..]));
    rig.keys(":e!<CR>").shows("theirs").keys("u:w!<CR>");
    assert_eq!(rig.files["a.rs"], "added\nold one\nplain\nold twomine\n");
    rig.keys(":w src/long.txt<CR>").shows("src/long.txt exists");
}

#[test]
fn a_command_does_what_its_range_and_argument_say_or_is_refused() {
    let mut rig = project();
    rig.keys(":e src/long.txt<CR>:ed +2 a.rs<CR>ccmine<Esc>");
    for (line, refusal) in [
        (":wq other<CR>", ":wq takes no argument"),
        (":1,2cdo d<CR>", ":cdo takes no range"),
        (":new b<CR>", ":new takes no argument"),
        (":1w!<CR>", "name another file"),
        (":w !wc<CR>", "not supported"),
        (":w >> b<CR>", "not supported"),
    ] {
        rig.keys(line).shows(refusal);
    }
    assert_eq!((rig.files.len(), &*rig.files["a.rs"]), (3, "old one\nplain\nold two\n"));
    rig.keys(":2,3wri %:r.bak<CR>:w #:h/a\\ b<CR>:bd! long<CR>").shows("a.rs [+]");
    assert_eq!(
        [&rig.files["a.bak"], &rig.files["src/a b"]],
        ["mine\nold two\n", "old one\nmine\nold two\n"]
    );
    assert_eq!(rig.keys(":r a.bak<CR>j").line(), "|old two");
    assert_eq!(rig.keys(":e! a.rs<CR>:e src/long.txt:7:3<CR>").line(), "li|ne 7");
    rig.keys(":set rnu<CR>").shows("  1 line 6").keys(":b#<CR>x<Tab>:w<CR>").hides("[+]");
}

#[test]
fn a_reload_keeps_the_cursor_marks_and_quickfix_items_on_their_lines() {
    let mut rig = project();
    rig.keys(":grep 'line 70'<CR>50Gma30G");
    let changed = format!("new\nnew\n{}", rig.files["src/long.txt"].replace("line 90\n", ""));
    agent_writes(&mut rig, "src/long.txt", &changed);
    let lines = ["", "'a", ":cc<CR>"].map(|keys| rig.keys(keys).line());
    assert_eq!(lines, ["|line 30", "|line 50", "|line 70"]);

    let mut rig = project().with_file("blank", "\n");
    assert_eq!(rig.keys(":e blank<CR>:w<CR>").files["blank"], "\n");
}

#[test]
fn two_windows_on_one_file_keep_their_own_text_in_view() {
    let mut rig = project();
    rig.keys(":e src/long.txt<CR>").keys("50Gzt<C-w>s").keys("gg10dd");
    rig.shows("  1 line 11").shows(" 40 line 50");
    assert_eq!(rig.keys("<C-w>j").line(), "|line 50");
    assert_eq!(rig.keys("<C-w>j").line(), "|");
    assert_eq!(rig.keys("<C-w>k").keys("<C-w>k").line(), "|line 11");
    assert_eq!(rig.keys("<C-w>c").line(), "|line 50");
    rig.keys("<C-w>c").shows("this is the last window");
}

#[test]
fn windows_move_resize_and_close() {
    let mut rig = project();
    let places = |rig: &mut Rig| (rig.find("a.rs"), rig.find("Conversation"));
    assert_eq!(places(rig.keys(":vs a.rs<CR>")), ((2, 1), (42, 1)));
    assert_eq!(places(rig.keys("20<C-w>|")), ((2, 1), (23, 1)));
    assert_eq!(places(rig.keys("5<C-w>><C-w>x")), ((28, 1), (2, 1)));
    assert_eq!(places(rig.keys("<C-w>J")), ((2, 1), (2, 11)));
    assert_eq!(places(rig.keys(":resize 3<CR>")), ((2, 1), (2, 16)));
    assert_eq!(places(rig.keys("<C-w>r<C-w>=")), ((2, 11), (2, 1)));
    rig.point(Pointer::Press, (30, 11)).point(Pointer::Drag, (30, 7));
    assert_eq!(places(&mut rig), ((2, 7), (2, 1)));
    rig.keys(&"<C-w>s".repeat(12))
        .shows("no room")
        .keys("<C-w>o")
        .hides("a.rs")
        .hides("Conversation");
}

#[test]
fn a_file_scrolls_as_in_vim() {
    let mut rig = project();
    let mut top_and_cursor = |keys| {
        let top = rig
            .keys(keys)
            .screen()
            .lines()
            .nth(2)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .to_owned();
        (top.parse::<usize>().unwrap(), rig.ui.editor.buffer().cursor().line + 1)
    };
    // The window has 18 rows.
    assert_eq!(top_and_cursor(":e src/long.txt<CR>"), (1, 1));
    assert_eq!(top_and_cursor("<C-d>"), (10, 10));
    assert_eq!(top_and_cursor("3<C-e>"), (13, 13));
    assert_eq!(top_and_cursor("L"), (13, 30));
    assert_eq!(top_and_cursor("j"), (14, 31));
    assert_eq!(top_and_cursor("70G"), (62, 70));
    assert_eq!(top_and_cursor("zb"), (53, 70));
    assert_eq!(top_and_cursor("G"), (83, 100));
    assert_eq!(top_and_cursor("<C-u>"), (74, 91));
}

#[test]
fn the_quickfix_list_is_walked_and_edited_through() {
    let mut rig = project();
    assert_eq!(rig.keys(":grep old<CR>").line(), "|old one");
    // An item keeps to its line when lines are added above it.
    assert_eq!(rig.keys("Onew<Esc>]q").line(), "|old two");
    assert_eq!(rig.keys("]q]q").shows("no more items").line(), "|old three");
    rig.keys(":copen<CR>").shows("a.rs:3| old two");
    assert_eq!(rig.keys("gg<CR>").shows("Quickfix: old (3)").line(), "|old one");
    rig.keys(":cdo s/old/fresh/ | update<CR>:cclose<CR>").hides("Quickfix");
    assert_eq!(rig.files["a.rs"], "new\nfresh one\nplain\nfresh two\n");
    assert_eq!(rig.files["src/b c.txt"], "fresh three");
}

#[test]
fn pickers_preview_open_and_fill_the_quickfix_list() {
    let mut rig = project();
    rig.keys("<Space>fflong").shows("1/3").shows("  2 line 2");
    assert_eq!(rig.keys("<CR>j").line(), "|line 2");
    assert_eq!(rig.keys("<Space>fgplain<C-v>l").shows("src/long.txt").line(), "p|lain");
    rig.keys("<Space>fgold<C-q>").shows("Quickfix: Grep old (3)");
    assert_eq!(rig.keys("G<CR>").line(), "|old three");
}

#[test]
fn a_long_list_is_matched_off_the_thread_and_a_choice_waits_for_it() {
    let mut rig = project();
    rig.files.extend((0..20_000).map(|n| (format!("many/{n}.txt"), format!("file {n}"))));
    assert_eq!(rig.keys("<Space>ffmany/12345.txt<CR>w").line(), "file |12345");
}

#[test]
fn tabs_keep_their_windows_and_show_the_state_of_their_sessions() {
    let mut rig = project();
    rig.sessions.insert("t".into(), Talk::default().user("other").0);
    rig.keys(":vs a.rs<CR>:sessions t<CR>").shows("1 ask 0.   2 other").hides("a.rs");
    rig.tell("s", SessionEvent::Status(Status::Waiting)).shows("1 ask 0. !");
    rig.tell("s", SessionEvent::Status(Status::Idle));
    let change = Change::TurnEnded { turn: TurnId(3), outcome: Outcome::Completed };
    rig.tell("s", SessionEvent::Recorded(Record { seq: Seq(9), at: Timestamp(0), change }))
        .shows("✓");
    rig.keys("gt").shows("a.rs").hides("✓").keys("3gt").shows("the tabs are 1 to 2");
    let other = rig.find("2 other");
    rig.point(Pointer::Press, other).hides("a.rs").keys(":q<CR>").shows("a.rs").hides("other");
}

#[test]
fn the_user_is_called_only_while_away() {
    let mut rig = project();
    let turn = |rig: &mut Rig| {
        for status in [Status::Working, Status::Waiting, Status::Working, Status::Idle] {
            rig.tell("s", SessionEvent::Status(status));
        }
        std::mem::take(&mut rig.effects)
    };
    assert_eq!(turn(&mut rig), []);
    rig.ui.set_watched(false);
    let alert = |body: &str| {
        Effect::Alert(Alert { bell: true, desktop: Some(("vireo".into(), body.into())) })
    };
    let expected = ["“ask 0.” waits for your answer.", "“ask 0.” has finished its turn."];
    assert_eq!(turn(&mut rig), expected.map(alert));
    assert_eq!(rig.ui.title().unwrap(), "ask 0. · vireo");
}

#[test]
fn a_tab_is_as_it_was_left_with_the_undo_history_of_its_draft() {
    let mut rig = project();
    rig.sessions.insert("t".into(), Talk::default().user("other").0);
    rig.keys("idraft<Esc>dd:e a.rs<CR>:sessions t<CR>").keys("isecond<Esc>");
    assert_eq!(rig.keys("gtx").line(), "|ld one");
    assert_eq!(rig.keys("<Tab>u").prompt(), "draft");
    assert_eq!(rig.keys("A<C-g>slother<CR>!").prompt(), "second!");
}

#[test]
fn a_slash_command_that_is_refused_stays_in_the_prompt() {
    for (text, refusal) in
        [("/new feature", "/new takes no argument"), ("/modle", "did you mean `model`")]
    {
        assert_eq!(project().keys(&format!("i{text}<CR>")).shows(refusal).prompt(), text);
    }
}

#[test]
fn the_prompt_completes_files_and_commands() {
    let mut rig = project();
    rig.keys("isee @lng")
        .shows("src/long.txt")
        .keys(":3-4<Tab>and @b")
        .keys("<CR>me@a")
        .hides("a.rs");
    assert_eq!(rig.prompt(), "see @src/long.txt:3-4 and @\"src/b c.txt\" me@a");
    rig.keys(" @a").shows("a.rs").keys("<C-e>.").hides("a.rs");

    rig.keys("<C-u><C-u>/tut").shows("Learn vireo").keys("<CR>").shows("Tutor");
    assert_eq!(rig.prompt(), "");
    rig.keys("qa");
    rig.ui.paste("@a".into(), &mut Impatient);
    assert!(!rig.settle().ui.is_suggesting());
}

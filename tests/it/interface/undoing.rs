//! Undo from the transcript, and review.

use serde_json::json;

use super::setup;
use crate::support::home::Home;
use crate::support::mock::{Gate, Mock, Reply};
use crate::support::pty::{ENTER, ESC, Pty};

const CTRL_O: &str = "\x0f";
const CTRL_R: &str = "\x12";

fn start() -> (Mock, Home, Pty) {
    let (mock, home) = setup("permission_mode = \"full-access\"");
    home.write("a.txt", lines(&[]));
    let pty = Pty::start(&home, &[]);
    (mock, home, pty)
}

/// `line 1` to `line 20`, with some replaced.
fn lines(replaced: &[(usize, &str)]) -> String {
    let line =
        |n| replaced.iter().find(|it| it.0 == n).map_or(format!("line {n}"), |it| it.1.into());
    (1..=20).map(|n| line(n) + "\n").collect()
}

/// A whole turn that runs a command, from Insert mode.
fn work(mock: &Mock, pty: &mut Pty, prompt: &str, command: &str) {
    mock.reply(Reply::tool("bash", json!({ "command": command })));
    mock.reply(Reply::text(&format!("Did {prompt}.")));
    pty.say(prompt).wait_for(&format!("Did {prompt}."));
    let is_spinner = |c| ('\u{2800}'..='\u{28ff}').contains(&c);
    pty.wait_until("the end of the turn", |screen| !screen.contents().contains(is_spinner));
}

#[test]
fn turns_are_undone_and_redone_with_their_files_and_no_branch_is_lost() {
    let (mock, home, mut pty) = start();
    work(&mock, &mut pty, "one", "echo one > a.txt");
    work(&mock, &mut pty, "two", "echo two > a.txt");
    let screen = pty.send(ESC).send("\tu").wait_for("Staged: 1 turn undone");
    assert!(
        screen.contains("restored a.txt  changed while a command ran")
            && screen.contains("<C-r> redo"),
        "{screen}"
    );
    assert!(!screen.contains("Did two") && screen.contains("Did one"), "{screen}");
    assert_eq!(home.read("a.txt"), "one\n");
    pty.send("u").wait_for("2 turns undone");
    assert_eq!(home.read("a.txt"), lines(&[]));
    pty.send("u").wait_for("there is nothing to undo");
    pty.send("2").send(CTRL_R).wait_for("Back at the latest turn.");
    pty.wait_for("Did two");
    assert_eq!(home.read("a.txt"), "two\n");

    work(&mock, pty.send("ui"), "three", "echo three > a.txt");
    assert!(!pty.wait_for("Did three").contains("Staged"));
    assert_eq!(mock.requests().pop().unwrap().user_texts(), ["one", "three"]);
    pty.send(ESC).send("\tg-").wait_for("1 turn undone, 1 turn redone");
    assert_eq!(home.read("a.txt"), "two\n");
    pty.send("g+").wait_for("Back at the latest turn.");
    pty.say(":earlier 10m").wait_for("2 turns undone");
    pty.say(":later soon").wait_for("unknown extent `soon`");
    pty.say(":undotree").wait_for("├─○ 2 two");
    pty.say("two").wait_for("Did two");
    pty.say(":undo 1").wait_for("Staged: 1 turn undone ·");
    assert_eq!(home.read("a.txt"), "one\n");
}

#[test]
fn a_conflict_is_shown_and_what_is_staged_outlasts_a_restart() {
    let (mock, home, mut pty) = start();
    work(&mock, &mut pty, "it", "echo agent | tee a.txt > b.txt");
    home.write("a.txt", "user");
    pty.say("/undo files").wait_for("1 turn undone, files only, 1 conflict");
    pty.quit();
    let mut pty = Pty::start(&home, &["--continue"]);
    let screen = pty.wait_for("conflict a.txt  a later edit overlaps");
    assert!(screen.contains("Did it") && screen.contains("removed  b.txt"), "{screen}");
    pty.say("/redo files").wait_for("Back at the latest turn.");
    pty.say("/undo conversation").wait_for("1 turn undone, conversation only");
    assert_eq!([home.read("a.txt"), home.read("b.txt")], ["user", "agent\n"]);
}

#[test]
fn a_running_turn_is_not_undone_and_its_diff_follows_the_files() {
    let (mock, _home, mut pty) = start();
    let gate = Gate::default();
    let write = |path| json!({ "path": path, "content": "new\n" });
    mock.reply(Reply::tool("write", write("b.txt")));
    mock.reply(Reply::text("Halfway there").hold(&gate).call("write", write("c.txt")));
    mock.reply(Reply::text("Done."));
    pty.say("go").wait_for("Halfway");
    pty.say("/undo").wait_for("the session is working");
    pty.say("/diff").wait_for("A b.txt  +1");
    gate.open();
    pty.wait_for("A c.txt  +1");
}

#[test]
fn hunks_are_reverted_and_marked_and_comments_go_as_one_message() {
    let (mock, home, mut pty) = start();
    work(
        &mock,
        &mut pty,
        "it",
        "sed -i 's/line 2$/two\\nmore/; s/line 18/eighteen/' a.txt; echo b > b.txt",
    );
    pty.send(ESC).say(":diff").wait_for("Diff: session · 0 of 3 hunks reviewed");
    pty.say("/eighteen").send("gcc").wait_for("Comment on a.txt:19");
    pty.say("Use digits.").wait_for("▌ Use digits.");
    pty.send("gg]cX").wait_for("Reverted 1 hunk; u undoes that.");
    assert_eq!(home.read("a.txt"), lines(&[(18, "eighteen")]));
    pty.send("u").wait_for("Put back 1 hunk.");
    assert_eq!(home.read("a.txt"), lines(&[(2, "two\nmore"), (18, "eighteen")]));
    pty.send(CTRL_R).send("gg]cs").wait_for("1 of 2 hunks reviewed");
    pty.send("j").send(ENTER).wait_for("─ b.txt");
    pty.send(CTRL_O).send("[f").say(":comment Not needed.").wait_for("send 2 comments");
    pty.send("q").quit();

    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Did it");
    mock.reply(Reply::text("Addressed."));
    pty.say("/diff").wait_for("1 of 2 hunks reviewed");
    pty.send("S").wait_for("Addressed.");
    let said = mock.requests().pop().unwrap().user_texts().concat();
    let comments = "Address these review comments.\n\na.txt:18\n```diff\n+eighteen\n```\nUse digits.\n\nb.txt\nNot needed.";
    assert!(said.ends_with(comments) && said.contains("reverted some changes in a.txt"), "{said}");
    pty.send(ESC).say(":diff").send("S").wait_for("there are no comments to send");
}

#[test]
fn the_last_hunk_of_a_diff_can_be_put_back_after_a_restart() {
    let (mock, home, mut pty) = start();
    work(&mock, &mut pty, "it", "echo only > b.txt");
    pty.send(ESC).say(":diff turn").wait_for("A b.txt  +1");
    pty.send("X").wait_for("No changes are left.");
    assert!(!home.project.join("b.txt").exists());
    pty.send("q").quit();
    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Did it");
    pty.say("/diff").wait_for("No changes are left.");
    pty.send("u").wait_for("Put back 1 hunk.");
    assert_eq!(home.read("b.txt"), "only\n");
}

#[test]
fn an_undo_from_the_command_line_shows_in_an_open_interface_and_its_diff() {
    let (mock, home, mut pty) = start();
    work(&mock, &mut pty, "it", "echo new > b.txt");
    pty.say("/diff").wait_for("A b.txt  +1");
    let id = home.sessions()[0]["id"].as_str().unwrap().to_owned();
    home.vireo(&["session", "undo", &id]).success();
    pty.wait_for("Staged: 1 turn undone");
    pty.wait_for("No changes are left.");
    home.vireo(&["session", "redo", &id, "--files"]).success();
    pty.wait_for("A b.txt  +1");
}

#[test]
fn editing_a_message_takes_its_files_back() {
    let (mock, home, mut pty) = start();
    work(&mock, &mut pty, "it", "echo new > a.txt");
    assert!(pty.say("/edit").wait_for("restored a.txt").contains("Staged: 1 turn undone"));
    pty.wait_for("❯ it");
    assert_eq!(home.read("a.txt"), lines(&[]));
}

#[test]
fn of_two_terminals_on_one_tree_an_undo_in_one_leaves_the_others_work() {
    let (mock, home, mut first) = start();
    let mut second = Pty::start(&home, &[]);
    work(&mock, &mut first, "top", "sed -i 's/line 2$/first/' a.txt; echo first > b.txt");
    work(&mock, &mut second, "below", "sed -i 's/line 3$/second/' a.txt; mv b.txt c.txt");
    second.say("/diff").wait_for("R b.txt → c.txt");
    assert!(!second.wait_for("+second").contains("+first"));

    first.say("/undo").wait_for("merged   a.txt");
    assert_eq!(
        [home.read("a.txt"), home.read("c.txt")],
        [lines(&[(3, "second")]), "first\n".into()]
    );
    assert!(!second.send("R").wait_for("2  line 2").contains("Staged"));
}

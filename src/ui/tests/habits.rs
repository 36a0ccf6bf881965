//! What someone types who comes from another agent, or from Vim.

use super::rig::{Rig, Talk};
use super::*;

fn asked(request: SessionEvent) -> Rig {
    let mut rig = Rig::new(Talk::of_turns(1));
    rig.keys("i").tell("s", request);
    rig
}

#[test]
fn a_bare_answer_is_not_queued() {
    let mut rig = asked(SessionEvent::Asked(snapshot().approvals.remove(0)));
    for answer in ["y", "No", "2"] {
        rig.keys(&format!("{answer}<CR>"));
        rig.shows(&format!("“{answer}” was not sent: <C-g>y allows and <C-g>n denies"));
        assert!(rig.prompt().is_empty() && !rig.ui.prompt.is_sending());
    }
    rig.keys("yes, and then commit<CR>").hides("was not sent");
    rig.keys("<C-u><C-g>y").keys("y<CR>").hides("was not sent");
}

#[test]
fn a_message_sent_during_a_question_is_told_from_an_answer() {
    let part = PartId { message: MessageId(6), index: 0 };
    let question = Question { part, text: "Which?".into(), choices: Vec::new(), multiple: false };
    let mut rig = asked(SessionEvent::Questioned(question));
    rig.keys("1<CR>").shows("“1” was not sent: <C-g>r answers");
    rig.keys("the first<CR>").shows("That is a message, not an answer: <C-g>r answers.");
}

#[test]
fn a_command_that_does_not_exist_stays_in_the_prompt() {
    for (typed, advice) in [("/rewind", "; try /undo"), ("/undoo", "; did you"), ("/xyzzy", "\n")] {
        let mut rig = Rig::new(Talk::of_turns(1));
        rig.keys(&format!("i{typed}<CR>")).shows(&format!("there is no command {typed}{advice}"));
        assert_eq!(rig.prompt(), typed);
    }
}

#[test]
fn the_menu_has_other_names_of_a_command_but_not_plurals() {
    let mut rig = Rig::new(Talk::of_turns(1));
    rig.keys("i/resum").shows("/resume").keys("<C-u>/mode").shows("/model ").hides("/models");
}

#[test]
fn a_slash_command_in_normal_mode_is_a_search_and_says_so() {
    let mut rig = Rig::new(Talk::of_turns(1));
    rig.keys("/diff<CR>").shows("pattern not found: diff; to run /diff, type it in");
    rig.keys("/other<CR>").shows("pattern not found: other\n");
}

#[test]
fn editing_the_project_lists_its_files() {
    let mut rig = Rig::new(Talk::of_turns(1)).with_file("a.txt", "");
    rig.keys(":e .<CR>").shows("Files");
}

#[test]
fn an_error_that_comes_again_is_shown_once() {
    let mut rig = Rig::new(Talk::default());
    for (level, text) in [(Level::Error, "wrong"), (Level::Info, "printed")] {
        (0..3).for_each(|_| rig.ui.notify(level, text));
    }
    let screen = rig.settle().screen();
    assert_eq!(["wrong", "printed"].map(|it| screen.matches(it).count()), [1, 3]);
}

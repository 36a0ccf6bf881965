//! Where keys and text go while a side panel is open.

use super::rig::{Rig, Talk};
use super::*;

fn asked() -> Rig {
    let mut rig = Rig::new(Talk::of_turns(2));
    rig.keys("imain<Esc>:btw why<CR>");
    rig
}

fn approval(subject: &str) -> SessionEvent {
    let approval = snapshot().approvals.remove(0);
    SessionEvent::Asked(Approval { subject: subject.into(), ..approval })
}

#[test]
fn a_request_on_screen_keeps_its_place_when_another_conversation_asks_under_the_same_id() {
    let mut rig = asked();
    rig.tell("side1", approval("side.txt")).tell("s", approval("main.txt"));
    rig.shows("! btw edit side.txt").shows("+1 more");
    rig.keys("<C-g>y<C-g>y").shows("! edit main.txt").hides("more");
}

#[test]
fn however_the_prompt_or_the_panel_is_left_the_main_draft_is_back_and_the_other_is_kept() {
    let ways = [" bb", " bo", "<Tab><Tab>", ":q<CR>", "<C-c>", ":new<CR>gT", "<C-w>t<C-w>o<Tab>"];
    for way in ways {
        let mut rig = asked();
        rig.keys(" bbaside<Esc>").shows("btw ❯ aside");
        rig.keys(way).shows(" ❯ main").hides("btw ❯");
        rig.keys("<Esc> bb").shows("btw ❯ aside");
    }
}

#[test]
fn a_side_conversation_that_is_deleted_elsewhere_takes_its_panel_and_nothing_else() {
    let mut rig = asked();
    rig.keys(" bb").tell("side1", SessionEvent::Deleted).hides("btw").shows("answer 1.");
    assert_eq!(rig.keys("!").prompt(), "main!");
}

#[test]
fn with_no_room_for_the_panel_the_answer_waits_for_some() {
    let mut rig = Rig::new(Talk::of_turns(2));
    rig.resize(40, 5).keys(":btw why<CR>").resize(80, 24).shows("no room").hides("Because");
    rig.keys(" bo").shows("Because");
}

#[test]
fn a_diff_that_took_the_conversations_window_gives_it_back() {
    let mut rig = asked();
    rig.diff = super::reviewing::diff();
    rig.keys(":diff<CR>").hides("answer 1.").keys("q").shows("answer 1.").shows("Because");
}

#[test]
fn what_would_change_the_main_conversation_is_refused_from_the_panel() {
    for keys in ["u", "C", ":fork<CR>", ":compact<CR>", ":context<CR>"] {
        asked().keys("<C-w>b").keys(keys).shows("that works in the main conversation");
    }
}

#[test]
fn the_panel_asks_for_none_of_the_history_that_it_inherits() {
    let mut rig = asked();
    let served = rig.served;
    rig.keys("<Tab><C-w>lgg/absent<CR>").shows("Because");
    assert_eq!(rig.served, served);
}

//! Typing: modes, mappings, pastes, drafts and history.

use std::fs;

use super::setup;
use crate::support::mock::Reply;
use crate::support::pty::{CTRL_C, CTRL_G, ENTER, ESC, Pty};

const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";

#[test]
fn the_prompt_is_edited_in_vims_modes_and_sent_from_either() {
    let (mock, home) = setup("");
    mock.respond_with(|_| Reply::text("ok"));
    let mut pty = Pty::start(&home, &[]);
    pty.send("fix the bug\nsecond\x1b[13;2uthird").send(ESC).send("gg0cwadd").send(ESC);
    pty.send("jddp").say(":%s/bug/test/").send(ENTER);
    assert_eq!(mock.wait_for_request(1).user_texts(), ["add the test\nthird\nsecond"]);
}

#[test]
fn the_real_cursor_sits_at_the_caret_and_is_shaped_by_mode() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    for (keys, place, shape) in [
        ("a日本", (22, 8), '6'),
        (ESC, (22, 6), '2'),
        ("R", (22, 6), '4'),
        ("\x1b[27u:se", (23, 3), '6'),
    ] {
        pty.send(keys);
        pty.wait_for_output(|output| {
            output.rsplit_once(" q").is_some_and(|it| it.0.ends_with(shape))
        });
        pty.wait_until(keys, |screen| screen.cursor_position() == place && !screen.hide_cursor());
    }
}

#[test]
fn a_paste_is_text_in_any_mode_and_neither_sends_nor_maps() {
    let (mock, home) = setup("");
    fs::write(home.path(".config/vireo/keymap.toml"), "[prompt.insert]\njk = { keys = \"<Esc>\" }")
        .unwrap();
    mock.reply(Reply::text("ok"));
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.paste("one jk\rtwo\r\n").wait_for("two").contains("INSERT"));
    pty.send("jk").wait_for("NORMAL");
    pty.paste(":q\rdd").wait_for("dd");
    assert!(mock.requests().is_empty());
    pty.send(ENTER);
    assert_eq!(mock.wait_for_request(1).user_texts(), ["one jk\ntwo\n:q\ndd"]);
}

#[test]
fn a_paste_of_five_megabytes_can_be_edited_and_sent_whole() {
    for unit in ["word ", "line\n"] {
        let (mock, home) = setup("");
        mock.reply(Reply::text("Got it."));
        let text = unit.repeat(1 << 20);
        let mut pty = Pty::start(&home, &[]);
        pty.paste(&text).send("END").wait_for("END");
        pty.send(ENTER).wait_for("Got it.");
        assert!(mock.requests()[0].user_texts() == [text + "END"]);
    }
}

#[test]
fn a_users_keymap_rebinds_anything_and_the_hints_follow() {
    let (mock, home) = setup("");
    let keymap = "\u{feff}[prompt.insert]\r\n\"<CR>\" = \"insert.newline\"\r\n\
        \"ctrl+s\" = \"prompt.send\"\r\n\"<C-t>\" = \"prompt.sned\"\r\n";
    fs::write(home.path(".config/vireo/keymap.toml"), keymap).unwrap();
    mock.reply(Reply::text("ok"));
    let mut pty = Pty::start(&home, &[]);
    let screen = pty.wait_for("`prompt.send`?");
    assert!(screen.contains("keymap.toml:4:"), "{screen}");
    assert!(
        screen.lines().any(|line| line.contains("<C-s>") && line.ends_with(" send")),
        "{screen}"
    );
    pty.say("a").send("b\x13");
    assert_eq!(mock.wait_for_request(1).user_texts(), ["a\nb"]);
}

#[test]
fn a_draft_survives_a_kill_and_another_instance() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    pty.send("half a thought").wait_for("half a thought");
    // A draft is saved after its frame, and so before the next key is answered.
    pty.send(ESC).wait_for("NORMAL");
    let mut other = Pty::start(&home, &[]);
    other.send("unrelated").wait_for("❯ unrelated");
    other.quit();

    drop(pty);
    assert!(Pty::start(&home, &[]).wait_for("half a thought").contains("unrelated"));
}

#[test]
fn a_message_that_cannot_be_sent_returns_to_the_prompt() {
    let (_mock, mut home) = setup("");
    home.env.remove("MOCK_KEY");
    let mut pty = Pty::start(&home, &[]);
    pty.wait_for("MOCK_KEY");
    pty.say("precious words").wait_until("the draft, and why", |screen| {
        screen.contents().contains("❯ precious words") && screen.contents().contains("MOCK_KEY")
    });
    assert!(home.sessions().is_empty());
}

#[test]
fn history_is_walked_and_searched_without_losing_the_draft() {
    let (mock, home) = setup("");
    mock.respond_with(|request| Reply::text(&format!("reply {}", request.user_texts().len())));
    let mut pty = Pty::start(&home, &[]);
    pty.say("alpha").wait_for("reply 1");
    pty.say("beta").wait_for("reply 2");
    pty.quit();

    let mut pty = Pty::start(&home, &[]);
    pty.send("draft").send(UP).send(UP).send(UP).wait_for("❯ alpha");
    pty.send(DOWN).send(DOWN).wait_for("❯ draft");
    pty.send(UP).send(ENTER).wait_for("reply 1");
    pty.wait_for("❯ draft");
    pty.send(CTRL_G).send("fp").say("alp").wait_for("❯ alpha");
}

#[test]
fn the_prompt_can_be_edited_in_the_users_editor() {
    let (_mock, mut home) = setup("");
    home.env.insert("EDITOR".into(), "sed -i s/cat/dog/".into());
    let mut pty = Pty::start(&home, &[]);
    pty.send("a cat").send(CTRL_G).send("e").wait_for("❯ a dog");
    pty.send("!").wait_for("❯ a dog!");
}

#[test]
fn a_broken_config_is_reported_and_the_interface_still_starts() {
    let (mock, home) = setup("permission_mod = \"ask\"");
    mock.reply(Reply::text("Hello."));
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.wait_for("`permission_mode`?").contains("config.toml:2:"));
    pty.say("hi").wait_for("Hello.");
}

#[test]
fn interrupting_twice_in_a_row_while_idle_quits() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    pty.send(CTRL_C).wait_for("Press <C-c> again to quit.");
    pty.send("a").send(CTRL_C).send("b").wait_for("❯ ab");
    pty.send(CTRL_C).send(CTRL_C);
    assert_eq!(pty.wait_exit(), 0);
}

#[test]
fn a_prompt_on_the_command_line_is_sent_and_leaves_the_draft() {
    let (mock, home) = setup("");
    mock.respond_with(|request| Reply::text(&format!("On {}.", request.user_texts().join("+"))));
    let mut pty = Pty::start(&home, &[]);
    pty.send("unsent").wait_for("❯ unsent");
    pty.quit();

    let mut pty = Pty::start(&home, &["--prompt", "- one"]);
    assert!(pty.wait_for("On - one.").contains("❯ unsent"));
    pty.quit();
    let pty = Pty::start(&home, &["--continue", "--prompt", "two"]);
    assert!(pty.wait_for("On - one+two.").contains("❯ unsent"));
    Pty::start(&home, &["--prompt", "/effort nonsense"]).wait_for("❯ /effort nonsense");
    home.vireo(&["--prompt", "x", "ps"]).failure("--prompt goes with no command");
    assert_eq!(mock.requests().len(), 2);
}

//! Reading and finding the conversation, and the files beside it, with the real engine.

use rustix::process::Signal;
use serde_json::json;

use super::setup;
use crate::support::mock::Reply;
use crate::support::pty::{CTRL_G, ENTER, ESC, Pty};

#[test]
fn one_macro_quotes_three_code_blocks() {
    let (mock, home) = setup("");
    let blocks =
        ["one()", "two()\n\t日本", "three()"].map(|code| format!("Try:\n```rust\n{code}\n```\n"));
    mock.reply(Reply::text(&(blocks.concat() + "Done."))).reply(Reply::text("Compared."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("show me").wait_for("Done.");
    pty.send(ESC).send("\tggqq]cgsicq2@qi").say("Which?").wait_for("Compared.");
    assert_eq!(
        mock.requests()[1].user_texts()[1],
        "> one()\n\n> two()\n> \t日本\n\n> three()\n\nWhich?"
    );
}

#[test]
fn while_only_the_spinner_moves_only_its_cells_are_written() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Working on it ").stall());
    let mut pty = Pty::start(&home, &[]);
    pty.say("go").wait_for("Working on it");
    pty.wait_for(" 1s");
    let start = pty.output().len();
    pty.wait_for(" 2s");
    let sequence = regex::Regex::new(r"\x1b\[[0-9;? ]*[a-zA-Z]").unwrap();
    let written = sequence.replace_all(&pty.output()[start..], "").into_owned();
    let (spinner, rest): (String, String) = written.chars().partition(|c| ('⠀'..='⣿').contains(c));
    assert!(!spinner.is_empty() && rest.trim().chars().all(|c| c.is_ascii_digit()), "{written:?}");
}

#[test]
fn a_file_keeps_its_encoding_follows_the_agent_and_outlives_a_crash() {
    let (mock, home) = setup("permission_mode = \"auto-edit\"");
    let path = home.project.join("a.txt");
    std::fs::write(&path, b"caf\xe9\r\nmixed\nend").unwrap();
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).say(":e a.txt").send("A olé").send(ESC).say(":w").wait_for("Wrote a.txt");
    assert_eq!(std::fs::read(&path).unwrap(), b"caf\xe9 ol\xe9\r\nmixed\nend");
    pty.say(":w copy").wait_for("Wrote copy");
    assert_eq!(std::fs::read(home.project.join("copy")).unwrap(), std::fs::read(&path).unwrap());
    pty.send("A日").send(ESC).say(":w").wait_for("its encoding, Windows-1252");

    mock.reply(Reply::tool("edit", json!({ "path": "a.txt", "old": "end", "new": "finish" })))
        .reply(Reply::text("Edited."));
    pty.send("u\x17v\x1e\ti").say("edit it").wait_for("Edited.");
    pty.wait_until("the reload", |screen| screen.contents().contains("│   3 finish"));

    pty.send(ESC).say(":b a.txt").send("ggIunsaved ").wait_for("[+]");
    pty.signal(Signal::HUP);
    pty.wait_exit();
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.send(ESC).say(":e a.txt").wait_for("are back").contains("unsaved café"));
    pty.say(":qa!").wait_exit();
    let mut pty = Pty::start(&home, &[]);
    assert!(!pty.send(ESC).say(":e a.txt").wait_for("1 café").contains("unsaved"));
}

#[test]
fn files_that_cannot_be_opened_are_refused_by_their_cause() {
    let (_mock, home) = setup("");
    home.write("dir/data.bin", "\0\x01\x02\0\0\0\0\0\x07");
    home.write(".gitignore", "ignored.txt\n");
    home.write("ignored.txt", "needle");
    home.write("seen.txt", "a Needle\r\n");
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).say(":e dir").wait_for("is a folder");
    pty.say(":e dir/data.bin").wait_for("is binary");
    pty.say(":grep a nowhere").wait_for("cannot search");
    pty.say(":grep (").wait_for("invalid pattern: unclosed group");
    pty.say(":grep needle").send("x").wait_for("1 a eedle");
    pty.wait_for("seen.txt [+]");
    pty.say(":copen").wait_for("needle (1)");
}

#[test]
fn bookmarks_marks_and_search_lead_across_sessions_and_restarts() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Use exponential\nbackoff 指数関数.")).reply(Reply::text("Unrelated."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("about retries").wait_for("backoff");
    pty.send(ESC).say(":bookmark keeper").wait_for("★ keeper");
    pty.say(":bookmark second").send("\tGllmA sN").wait_for("› keeper");
    pty.say(" too").wait_for("★ keeper too");
    pty.say(":new").send("i").say("about nothing").wait_for("Unrelated.");
    pty.quit();

    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Unrelated.");
    pty.send(ESC).send("`Aye\tP").wait_for("❯ ckoff");
    pty.send(" fb").wait_for("keeper too: Use exponential backoff");
    pty.send("\x18").wait_for("have no bookmarks");
    assert!(!pty.send(ESC).wait_for("❯ ckoff").contains('★'));

    for query in ["EXPONENTIAL back", "数関", "\"backoff AND"] {
        pty.say(":tablast").send(" f/").send(query);
        pty.wait_for(if query.contains("AND") { "Nothing matches." } else { "about retries" });
        pty.send(ESC);
    }
    pty.send(" f/").say("unrel").send("yy\tP").wait_for("❯ Unrelated.");
}

#[test]
fn a_shell_command_and_a_mentioned_file_reach_the_model() {
    let (mock, home) = setup("");
    home.write("src/notes.txt", "one\ntwo\nthree\n");
    home.write(".claude/commands/greet.md", "Greet $ARGUMENTS warmly.");
    mock.reply(Reply::text("Seen.")).reply(Reply::text("Hello."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("!echo $((6 * 7))00").wait_for("4200");
    pty.wait_until("idle", |screen| screen.contents().contains("Ask, or describe"));
    pty.send("read @nts").wait_for("src/notes.txt");
    pty.send(":2-2\t").send(ENTER).wait_for("Seen.");
    let sent = mock.requests()[0].body.to_string();
    assert!(sent.contains("4200") && sent.contains("two") && !sent.contains("three"), "{sent}");
    pty.send("/gre").wait_for("/greet");
    pty.send(ENTER).say("Sam").wait_for("Hello.");
    assert!(mock.requests()[1].body.to_string().contains("Greet Sam warmly."));
    pty.send(CTRL_G).send("sn").wait_for("Recent");
}

#[test]
fn the_terminal_gets_a_title_and_a_bell_while_unfocused_and_the_mouse_can_be_turned_off() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Done."));
    let mut pty = Pty::start(&home, &[]);
    pty.send("\x1b[O").say("ring me").wait_for("Done.");
    pty.wait_for_output(|all| {
        all.contains("]2;ring me · vireo") && all.contains("finished its turn")
    });
    pty.wait_for_output(|all| all.contains('\x07'));
    let reports =
        |screen: &vt100::Screen| screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
    pty.wait_until("the mouse", reports);
    pty.send(ESC).say(":set mouse=").wait_until("no mouse", |screen| !reports(screen));
}

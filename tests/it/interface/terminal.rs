//! Leaving the terminal as it was found, and following its size.

use rustix::process::Signal;
use serde_json::json;

use super::setup;
use crate::support::home::BINARY;
use crate::support::mock::Reply;
use crate::support::pty::{ENTER, Pty, is_restored};

#[test]
fn a_signal_restores_the_terminal_and_keeps_the_turn_and_the_draft() {
    for signal in [Signal::TERM, Signal::INT] {
        let (mock, home) = setup("");
        mock.reply(Reply::text("Partial answer so").stall()).reply(Reply::text("The rest."));
        let mut pty = Pty::start(&home, &[]);
        pty.say("x").send("next").wait_for("Partial answer");
        pty.wait_for("❯ next");
        assert!(!pty.echoes());
        pty.signal(signal);
        assert_eq!(pty.wait_exit(), 128 + signal.as_raw().unsigned_abs());

        let screen = Pty::start(&home, &["--continue"]).wait_for("The rest.");
        assert!(screen.contains("Resumed"), "{screen}");
        assert!(screen.contains("Partial answer") && screen.contains("❯ next"), "{screen}");
    }
}

#[test]
fn suspending_gives_the_terminal_to_the_shell_and_takes_it_back() {
    let (_mock, home) = setup("");
    let script = format!("'{BINARY}'; echo in the shell; read line; fg");
    let mut pty = Pty::spawn(&home, "bash", &["--norc", "-mc", &script]);
    pty.wait_for("❯");
    pty.send("kept\x1a");
    pty.wait_until("the shell", |screen| {
        is_restored(screen) && screen.contents().contains("in the shell")
    });
    assert!(pty.echoes());
    pty.send(ENTER).wait_for("❯ kept");
    pty.send("!").wait_for("❯ kept!");
    pty.quit();
}

#[test]
fn every_size_shows_the_request_its_keys_and_the_prompt() {
    let (mock, home) = setup("");
    let words = "lorem ipsum 日本語 ".repeat(30);
    mock.reply(Reply::text(&words).call("bash", json!({ "command": "make" })));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("run this?");
    for (columns, rows) in [(40, 10), (160, 50), (1, 1), (3, 2), (7, 60), (80, 24)] {
        pty.resize(columns, rows);
        if columns >= 40 {
            let rule = "─".repeat(columns.into());
            let whole = |screen: &vt100::Screen| {
                let row = screen.rows(0, columns).nth(usize::from(rows) - 3);
                row.is_some_and(|row| row.replace('┴', "─") == rule)
            };
            let screen = pty.wait_until("a frame of the new size", whole).contents();
            for shown in ["$ make", "<C-g>y allow", "<C-g>n deny", "❯", "INSERT"] {
                assert!(screen.contains(shown), "no {shown:?} at {columns}x{rows}:\n{screen}");
            }
        }
    }
}

#[test]
fn without_a_terminal_it_points_to_run() {
    let (_mock, home) = setup("");
    home.vireo(&[]).failure("use `vireo run`");
}

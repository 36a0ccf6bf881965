//! `:terminal`.

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use super::setup;
use crate::support::home::Home;
use crate::support::pty::{CTRL_C, ENTER, ESC, Pty};

const LEAVE: &str = "\x1c\x0e";

fn shell(home: &mut Home) -> Pty {
    home.env.insert("SHELL".into(), "/bin/sh".into());
    home.env.insert("PS1".into(), "ready> ".into());
    let mut pty = Pty::start(home, &[]);
    pty.send(ESC).say(":terminal").wait_for("ready>");
    pty
}

#[test]
fn keys_reach_the_program_and_its_text_can_be_yanked_and_quoted() {
    let (_mock, mut home) = setup("");
    let mut pty = shell(&mut home);
    pty.wait_for("TERMINAL");
    pty.say("echo started$((1+1)); cat").wait_for("started2");
    pty.send(CTRL_C)
        .wait_until("a second prompt", |it| it.contents().matches("ready>").count() == 2);
    pty.say(r"printf '\033[31mre\144\033[m\n'; seq 100 200").wait_for(" 200\n ready>");
    pty.send(LEAVE).wait_for("NORMAL");
    let screen = pty.say("?^red").wait_until("red", |it| it.contents().contains("\n red"));
    let row = screen.contents().lines().position(|line| line.starts_with(" red")).unwrap();
    assert_ne!(
        screen.cell(row as u16, 2).unwrap().fgcolor(),
        screen.cell(row as u16 + 1, 2).unwrap().fgcolor()
    );
    pty.send("jyiwgsj\tp")
        .wait_until("the quotation", |it| it.contents().matches("```").count() == 2);
    pty.wait_until("the yank", |it| it.contents().matches("100").count() >= 3);
}

#[test]
fn it_has_its_window_s_size_and_mappings_of_its_own() {
    let (_mock, mut home) = setup("");
    let mut pty = shell(&mut home);
    pty.say("stty size").wait_for(" 78");
    pty.send(LEAVE).say(":tnoremap jk <C-\\><C-n>").say(":vsplit").wait_for("│");
    pty.say("istty size").wait_for(" 37");
    pty.send("jk").wait_for("NORMAL");
    pty.say("iexit").wait_for_no("Terminal");

    pty.say(":split | terminal echo last words | cat; exit 3").wait_for("[exit 3]");
    assert!(pty.wait_for("NORMAL").contains(" last words\n"));
    pty.say(":q").say(":terminals").wait_for("There is no terminal");
}

#[test]
fn it_survives_a_hang_up_and_its_engine_exits_with_its_program() {
    let (_mock, mut home) = setup("");
    let mut pty = shell(&mut home);
    pty.say("kept=$((6*7)); echo mark$kept").wait_for("mark42");
    // Closing this end types an end of file, which the shell is not to get.
    pty.send(LEAVE).wait_for("NORMAL");
    pty.hang_up();
    assert!(home.vireo(&["ps"]).success().stdout.contains("1 terminal"));

    let mut pty = Pty::start(&home, &[]);
    pty.wait_for("1 detached terminal still running");
    pty.send(ESC).say(":terminals").wait_for("running");
    pty.send(ENTER).wait_for("mark42");
    pty.say("echo still$kept").wait_for("still42");
    pty.say("exit").wait_for_no("Terminal");
    pty.quit();
    home.wait_for_engines();
}

#[test]
fn a_quit_ends_its_program_without_running_what_was_half_typed() {
    let (_mock, mut home) = setup("");
    let mut pty = shell(&mut home);
    pty.say("trap '' HUP; echo $$ > pid; echo $((6*7))").wait_for("42");
    pty.send("touch never").wait_for("touch never");
    assert_eq!(pty.send(LEAVE).say(":qa").wait_exit(), 0);
    let pid = Pid::from_raw(home.read("pid").trim().parse().unwrap()).unwrap();
    assert!(test_kill_process(pid).is_err() && !home.project.join("never").exists());
}

#[test]
fn its_text_outlasts_a_dead_engine() {
    let (_mock, mut home) = setup("");
    let pty = shell(&mut home);
    kill_process(home.engines()[0], Signal::KILL).unwrap();
    assert!(pty.wait_for("has ended with its engine").contains("ready>"));
}

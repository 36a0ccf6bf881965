//! What is done to a session as a whole, and what befalls one.

use rustix::process::Signal;

use super::setup;
use crate::support::mock::{Gate, Reply};
use crate::support::pty::{CTRL_G, ENTER, ESC, Pty};

#[test]
fn compaction_takes_a_focus_and_is_refused_during_a_turn() {
    let (mock, home) = setup("");
    let (reply, summary) = (Gate::default(), Gate::default());
    mock.reply(Reply::text("Long talk").hold(&reply).say(" ends."));
    mock.reply(Reply::text("The gist.").hold(&summary)).reply(Reply::text("Next."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("/compact").wait_for("has not begun");
    pty.say("x").wait_for("Long");
    pty.say("/compact").wait_for("the session is working");
    reply.open();
    pty.wait_for("Ask, or describe");
    pty.say("/compact the clock").wait_for("compacting");
    summary.open();
    pty.wait_for("Compacted the conversation.");
    assert!(mock.requests()[1].body.to_string().contains("the clock"));
    pty.say("y").wait_for("Next.");
    assert!(mock.requests()[2].body.to_string().contains("The gist."));
}

#[test]
fn a_rename_starts_from_the_title() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Done."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("Done.");
    pty.say("/rename Old name");
    pty.send(CTRL_G)
        .send("sR")
        .say(" 2")
        .wait_until("the title", |screen| screen.contents().starts_with(" Old name 2"));
    assert_eq!(home.sessions()[0]["title"], "Old name 2");
}

#[test]
fn a_clear_asks_first_and_stops_a_turn_only_if_told_to() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Endless talk").stall()).reply(Reply::text("Fresh."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("first").wait_for("Endless");
    pty.say("second").wait_for("1 queued");
    pty.say("/clear").send(ENTER).wait_for("2 new");
    assert_eq!(home.messages().len(), 2);

    pty.send(ESC).send("gti").say("/clear").wait_for("Stop it, and clear");
    let screen = pty.say("stop").wait_for("The session is cleared.");
    assert!(!screen.contains("Endless") && !screen.contains("second"), "{screen}");
    pty.say("third").wait_for("Fresh.");
    assert_eq!(mock.requests()[1].user_texts(), ["third"]);
}

#[test]
fn a_message_to_a_session_that_another_process_deleted_is_kept() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Done.")).reply(Reply::text("Anew."));
    home.vireo(&["run", "first"]).success();
    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Done.");
    pty.send("second").wait_for("❯ second");
    home.vireo(&["session", "delete", home.sessions()[0]["id"].as_str().unwrap()]).success();
    assert!(pty.wait_for("“first” was deleted elsewhere.").contains("❯ second"));
    pty.send(ENTER).wait_for("Anew.");
    assert_eq!(mock.requests()[1].user_texts(), ["second"]);
}

#[test]
fn an_interrupted_turn_is_pointed_out_and_goes_on_when_opened() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Half of it").stall()).reply(Reply::text("The rest."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("long job").wait_for("Half");
    pty.signal(Signal::TERM);
    pty.wait_exit();

    let mut pty = Pty::start(&home, &[]);
    let is_marked =
        |row: &str| row.contains("long job  ") && row.trim_end().ends_with("interrupted");
    let screen = pty.wait_for("“long job” was interrupted. Resume from <C-g>sl.");
    assert!(screen.lines().any(is_marked), "{screen}");
    assert!(pty.send(CTRL_G).send("sl").wait_for("1/1").lines().any(is_marked));
    assert_eq!(mock.requests().len(), 1);
    assert!(pty.send(ENTER).wait_for("The rest.").contains("Resumed"));
    assert!(!pty.send(CTRL_G).send("sl").wait_for("1/1").contains("interrupted"));
}

/// A limit on the size of files stands in for the disk.
#[test]
#[cfg(target_os = "linux")]
fn a_draft_that_the_disk_will_not_take_outlasts_a_change_of_tab_and_a_quit() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    use crate::support::home::BINARY;

    let (mock, home) = setup("");
    mock.reply(Reply::text("Done."));
    home.vireo(&["run", "x"]).success();
    let script = "trap '' XFSZ; echo $$ > pid; exec \"$0\" --continue";
    let mut pty = Pty::spawn(&home, "bash", &["-c", script, BINARY]);
    pty.wait_for("Done.");
    let pid = Pid::from_raw(home.read("pid").trim().parse().unwrap());
    let usual = getrlimit(Resource::Fsize);
    prlimit(pid, Resource::Fsize, Rlimit { current: Some(1), ..usual }).unwrap();
    pty.send("precious").send(ESC).send(" sn").wait_for("2 new");
    pty.send("gt").say(":qa").wait_for("a draft cannot be saved");
    pty.wait_for("❯ precious");

    prlimit(pid, Resource::Fsize, usual).unwrap();
    assert_eq!(pty.say(":qa").wait_exit(), 0);
    Pty::start(&home, &["--continue"]).wait_for("❯ precious");
}

//! The engine as a process of its own: leaving it, losing it, and finding it again.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use rustix::process::{Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use super::setup;
use crate::support::home::Home;
use crate::support::mock::{Gate, Reply};
use crate::support::pty::{CTRL_G, ENTER, ESC, Pty};

fn touch(name: &str) -> Reply {
    Reply::tool("bash", json!({ "command": format!("touch {name}") }))
}

fn detach(mut pty: Pty) {
    pty.send(ESC).say(":detach");
    assert_eq!(pty.wait_exit(), 0);
}

fn ps(home: &Home) -> Vec<Value> {
    serde_json::from_str(&home.vireo(&["ps", "--json"]).success().stdout).unwrap()
}

#[test]
fn a_turn_completes_after_a_hang_up_and_its_engine_then_exits() {
    let (mock, home) = setup("permission_mode = \"full-access\"");
    let gate = Gate::default();
    mock.reply(
        Reply::text("First half,")
            .hold(&gate)
            .say(" second half.")
            .call("bash", json!({ "command": "touch made" })),
    );
    mock.reply(Reply::text("All done."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("First half,");
    assert_ne!(pty.hang_up(), 0);
    gate.open();
    home.wait_for_engines();
    assert!(home.project.join("made").exists());

    let screen = Pty::start(&home, &["--continue"]).wait_for("All done.");
    assert!(screen.contains("First half, second half.") && !screen.contains("Resumed"), "{screen}");
}

#[test]
fn a_normal_quit_leaves_no_process_and_no_socket() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Hello."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("Hello.");
    pty.wait_for("Ask, or describe");
    let [engine] = home.engines()[..] else { panic!("there is not one engine") };
    pty.quit();
    assert!(test_kill_process(engine).is_err());
    assert_eq!(home.sockets().read_dir().unwrap().count(), 0);
}

#[test]
fn quitting_in_a_turn_asks_whether_to_detach_or_to_stop() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Still going").stall());
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("Still going");
    pty.send(ESC).say(":q").wait_for("Detach, and let it go on");
    assert_eq!(pty.send(ENTER).wait_exit(), 0);
    assert_eq!(ps(&home)[0]["turns"][0]["status"]["kind"], "working");

    let mut pty = Pty::start(&home, &["--continue"]);
    pty.wait_for("Still going");
    pty.send(ESC).say(":q").wait_for("A turn is running");
    pty.send("stop").wait_for_no("Detach, and");
    assert_eq!(pty.send(ENTER).wait_exit(), 0);
    home.wait_for_engines();
    Pty::start(&home, &["--continue"]).wait_for("Interrupted.");
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_dead_engine_is_replaced_and_the_turn_and_the_draft_go_on() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Partly").stall()).reply(Reply::text("The rest."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("Partly");
    pty.send("my draft").wait_for("❯ my draft");
    kill_process(home.engines()[0], Signal::KILL).unwrap();
    let screen = pty.wait_for("The rest.");
    assert!(screen.contains("killed by signal 9") && screen.contains("❯ my draft"), "{screen}");
}

#[test]
fn two_interfaces_watch_and_drive_one_session() {
    let (mock, home) = setup("");
    let gate = Gate::default();
    mock.reply(
        Reply::text("one").hold(&gate).say(" two").call("bash", json!({ "command": "make" })),
    );
    mock.reply(Reply::text("Denied, then.")).reply(Reply::text("From the queue."));
    let mut first = Pty::start(&home, &[]);
    first.say("x").wait_for("one");
    let mut second = Pty::start(&home, &["--continue"]);
    second.wait_for("one");
    second.say("later");
    first.wait_for("1 queued");
    gate.open();
    for pty in [&first, &second] {
        assert!(pty.wait_for("run this?").contains("one two"));
    }
    second.send(CTRL_G).send("n");
    for pty in [&first, &second] {
        assert!(!pty.wait_for("From the queue.").contains("run this?"));
        pty.wait_for("Ask, or describe");
    }

    // The session changes hands, and then loses its engine.
    let engine = |engines: Vec<Value>| engines.into_iter().find(|it| it["turns"] != json!([]));
    mock.reply(Reply::text("Over here").stall()).reply(Reply::text("Taken over."));
    second.say("again");
    first.wait_for("Over here");
    let pid = engine(ps(&home)).unwrap()["pid"].as_i64().unwrap();
    detach(second);
    let owner = home.engines().into_iter().find(|it| i64::from(it.as_raw_pid()) == pid);
    kill_process(owner.unwrap(), Signal::KILL).unwrap();
    first.wait_for("Taken over.");
}

#[test]
fn three_detached_sessions_are_answered_from_one_inbox() {
    let (mock, mut home) = setup("");
    let names = ["alpha", "beta", "gamma"];
    let projects = ["project", "project", "elsewhere"].map(|name| home.path(name));
    for (name, project) in names.iter().zip(&projects) {
        fs::create_dir_all(project).unwrap();
        home.project.clone_from(project);
        mock.reply(touch(name));
        let mut pty = Pty::start(&home, &[]);
        pty.say(name).wait_for("run this?");
        detach(pty);
    }
    home.project.clone_from(&projects[0]);
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.wait_for("inbox 3").contains("INSERT"));
    let list = pty.send(ESC).say(":inbox").wait_for("Inbox (3)");
    assert!(list.contains("gamma (elsewhere)| approval: bash touch gamma"), "{list}");
    for (name, project) in names.iter().zip(&projects) {
        mock.reply(Reply::text(&format!("Made {name}.")));
        pty.send("]q").wait_for(&format!("$ touch {name}"));
        pty.send(CTRL_G).send("y").wait_for(&format!("Made {name}."));
        assert!(project.join(name).exists());
    }
    pty.wait_for_no("inbox");
}

#[test]
fn the_inbox_survives_a_restart_and_an_item_leaves_once_it_is_seen() {
    let (mock, home) = setup("");
    let gate = Gate::default();
    mock.reply(Reply::text("Soon").hold(&gate).say(" done."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("task").wait_for("Soon");
    detach(pty);
    gate.open();
    home.wait_for_engines();

    let mut pty = Pty::start(&home, &[]);
    pty.wait_for("inbox 1");
    pty.send(ESC).say(":inbox").wait_for("task| finished: Soon done.");
    pty.send(ENTER).wait_for_no("inbox 1");
    pty.quit();
    let mut pty = Pty::start(&home, &[]);
    pty.wait_for("Recent");
    pty.send(ESC).say(":inbox").wait_for("the inbox is empty");
}

#[test]
fn ps_lists_what_runs_and_stop_ends_it() {
    let (mock, home) = setup("");
    mock.reply(touch("never"));
    let mut pty = Pty::start(&home, &[]);
    pty.say("a long job").wait_for("run this?");
    detach(pty);
    let table = home.vireo(&["ps"]).success().stdout;
    assert!(table.contains("waiting for you  a long job"), "{table}");
    home.vireo(&["stop", "nothing"]).failure("`nothing` is no engine's pid");
    assert!(home.vireo(&["stop"]).success().stdout.contains("Stopped the turn"));
    home.wait_for_engines();
    assert_eq!(ps(&home), [] as [Value; 0]);
    Pty::start(&home, &["--continue"]).wait_for("Interrupted.");
}

#[test]
fn an_engine_of_another_version_is_named_and_told_nothing() {
    let (_mock, home) = setup("");
    fs::create_dir_all(home.sockets()).unwrap();
    let path = home.sockets().join("7-old");
    let listener = UnixListener::bind(&path).unwrap();
    let old = thread::spawn(move || {
        let mut stream: UnixStream = listener.accept().unwrap().0;
        writeln!(stream, "{}", json!({ "version": "0.0.1", "pid": 7, "socket": "7-old" })).unwrap();
        BufReader::new(stream).lines().count()
    });
    let warning = home.vireo(&["ps"]).success().stderr;
    fs::remove_file(path).unwrap();
    assert!(warning.contains("pid 7 is vireo 0.0.1, and this is"), "{warning}");
    assert_eq!(old.join().unwrap(), 1);
}

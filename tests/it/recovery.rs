//! Crashes, signals, a full disk and damaged sessions.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::time::Duration;
use std::{env, fs, thread};

use rusqlite::Connection;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{APIS, Mock, Reply, Said};
use crate::support::pty::Pty;

fn start(api: &str) -> (Mock, Home) {
    let mock = Mock::start(api);
    let home = Home::with_model(api, &mock.url(), "permission_mode = \"full-access\"");
    (mock, home)
}

fn database(home: &Home) -> Connection {
    Connection::open(home.path(".local/share/vireo/vireo.db")).unwrap()
}

fn bash(command: &str) -> Reply {
    Reply::tool("bash", json!({ "command": command }))
}

/// The shell's parent is vireo, so the command is the crash.
fn crash() -> Reply {
    bash("echo ran >> log; kill -KILL $PPID")
}

fn notes(home: &Home) -> Vec<String> {
    let notes = home.messages().into_iter().filter(|message| message["role"] == "note");
    notes.map(|note| note["parts"][0]["text"].as_str().unwrap().to_owned()).collect()
}

/// `VIREO_KILLS=200` is the full run.
#[test]
fn a_kill_at_any_moment_loses_nothing_and_repeats_nothing() {
    let kills: u64 = env::var("VIREO_KILLS").map_or(12, |it| it.parse().unwrap());
    let (mut cut_off, mut resumed) = (0, 0);
    for seed in 0..kills {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mock, home) = start(APIS[seed as usize % APIS.len()]);
        // A call that the history has lost is asked for again, under the same name.
        mock.respond_with(|request| {
            let call = |number| json!({ "command": format!("echo {number} >> log; sleep 0.01") });
            let calls = request.said.iter().filter(|it| matches!(it, Said::Call { .. })).count();
            let reply = Reply::thinking("Let me think.").say("Going on with it.");
            match calls {
                ..5 => reply.call("bash", call(calls)).call("bash", call(calls + 1)),
                _ => Reply::text("All done."),
            }
        });
        let mut child = home.command(&["run", "--json", "the input"]).spawn().unwrap();
        let mut events = BufReader::new(child.stdout.take().unwrap()).lines();
        // The turn has about 70 events. One kill in eight comes while the database is being made.
        let (count, micros) = if seed % 8 == 0 { (0, 40_000) } else { (random.usize(1..70), 3000) };
        let seen = events.by_ref().take(count).count();
        thread::sleep(Duration::from_micros(random.u64(..micros)));
        child.kill().unwrap();
        child.wait().unwrap();
        let acknowledged = seen + events.count() > 0;

        let session = home.sessions().pop();
        let check =
            "SELECT (SELECT * FROM pragma_integrity_check), count(*) FROM pragma_foreign_key_check";
        let verdict = database(&home).query_row(check, [], |row| Ok((row.get(0)?, row.get(1)?)));
        assert_eq!(verdict, Ok(("ok".to_owned(), 0)), "seed {seed}");
        assert!(session.is_some() || !acknowledged, "seed {seed}");
        match session {
            Some(session) if !session["open_turn"].is_null() && random.bool() => {
                assert_eq!(home.vireo(&["run", "--continue"]).success().stdout, "All done.\n");
                resumed += 1;
            }
            Some(_) => drop(home.vireo(&["run", "--continue", "go on"]).success()),
            None => drop(home.vireo(&["run", "again"]).success()),
        }
        assert!(
            !acknowledged || home.messages()[0]["parts"][0]["text"] == "the input",
            "seed {seed}"
        );
        let (log, calls) =
            (fs::read_to_string(home.project.join("log")).unwrap_or_default(), home.calls());
        assert_eq!(log.lines().collect::<BTreeSet<_>>().len(), log.lines().count(), "seed {seed}");
        let with =
            |summary: &str| calls.iter().filter(|it| it["result"]["summary"] == summary).count();
        let (ran, unknown) = (with("no output"), with("cut off"));
        assert!(
            (ran..=ran + unknown).contains(&log.lines().count()),
            "seed {seed}: {log} {calls:?}"
        );
        assert_eq!(ran + unknown + with("not run"), calls.len(), "seed {seed}");
        cut_off += unknown;
    }
    println!("of {kills} kills, {cut_off} cut a call off; {resumed} turns were resumed");
}

#[test]
fn a_crashed_turn_resumes_under_its_own_id_and_gets_two_attempts_in_all() {
    let (mock, home) = start("anthropic");
    mock.reply(crash()).reply(Reply::text("Finished."));
    assert_eq!(home.vireo(&["run", "x"]).code, None);
    for flag in
        [["--agent", "plan"], ["--tools", "read"], ["--model", "mock/b"], ["--schema", "{}"]]
    {
        home.vireo(&[&["run", "--continue"], &flag[..]].concat())
            .failure(&format!("drop {}", flag[0]));
    }
    Pty::start(&home, &["--continue", "--agent", "plan"]).wait_for("not resumed: --agent");
    let run = home.vireo(&["run", "--continue", "--agent", "build"]).success();
    assert!(run.stdout == "Finished.\n" && run.stderr.contains("Resumed"), "{run:?}");
    let messages = home.messages();
    assert!(messages.iter().all(|message| message["turn"] == messages[0]["turn"]));
    home.vireo(&["run", "--continue"]).failure("there is no prompt");

    mock.reply(crash()).reply(crash());
    assert_eq!(home.vireo(&["run", "--continue", "y"]).code, None);
    assert_eq!(home.vireo(&["run", "--continue"]).code, None);
    home.vireo(&["run", "--continue"]).failure("stopped twice");
    assert_eq!((home.read("log").lines().count(), mock.requests().len()), (3, 4));
    mock.assert_prefix_kept();
}

#[test]
fn sigint_stops_a_turn_for_good_and_other_signals_leave_it_resumable() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        let (mock, home) = start("openai-chat");
        mock.reply(Reply::text("Let me").stall()).reply(Reply::text("ok"));
        let mut child = home.command(&["run", "x"]).spawn().unwrap();
        mock.wait_for_request(1);
        home.vireo(&["run", "--continue"]).failure("running in another vireo");
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));
        if signal == Signal::INT {
            assert_eq!(notes(&home), ["Interrupted."]);
            home.vireo(&["run", "--continue"]).failure("there is no prompt");
        } else {
            assert_eq!(home.vireo(&["run", "--continue"]).success().stdout, "ok\n");
        }
    }
}

#[test]
fn a_stop_holds_even_if_vireo_dies_before_the_command_has() {
    let (mock, home) = start("openai-chat");
    mock.reply(bash("trap 'kill -KILL $PPID' TERM; kill -INT $PPID; while :; do sleep 0.01; done"));
    assert_eq!(home.vireo(&["run", "x"]).code, None);
    home.vireo(&["run", "--continue"]).failure("you had stopped this turn");
}

#[test]
fn a_subagent_is_settled_after_a_crash() {
    let (mock, home) = start("openai-responses");
    mock.reply(Reply::tool("task", json!({ "description": "d", "prompt": "p" })));
    mock.reply(crash()).reply(Reply::text("ok"));
    assert_eq!(home.vireo(&["run", "x"]).code, None);
    home.vireo(&["run", "--continue"]).success();
    assert!(mock.requests()[2].results()[0].contains("effect is unknown"));
    let child = home.calls()[0]["result"]["child"].as_str().unwrap().to_owned();
    let export = home.vireo(&["session", "export", &child]).success().stdout;
    assert!(export.contains("effect is unknown") && export.contains("Not resumed"), "{export}");
}

#[test]
fn a_session_that_cannot_be_decoded_is_reported_and_left_as_it_is() {
    for damage in [
        "UPDATE events SET change = '{\"type\":\"unheard_of\"}' WHERE session = 1 AND change LIKE '%part_closed%'",
        "UPDATE sessions SET version = 99 WHERE key = 1",
    ] {
        let (mock, home) = start("openai-chat");
        mock.respond_with(|_| Reply::text("ok"));
        home.vireo(&["run", "damaged"]).success();
        home.vireo(&["run", "sound"]).success();
        database(&home).execute(damage, []).unwrap();
        let log = || -> String {
            let sql = "SELECT group_concat(change) FROM events WHERE session = 1";
            database(&home).query_row(sql, [], |row| row.get(0)).unwrap()
        };
        let (before, sessions): (_, Vec<Value>) = (log(), home.sessions());
        let id = sessions[1]["id"].as_str().unwrap();
        for args in [
            &["run", "--session", id, "x"][..],
            &["session", "clear", id],
            &["session", "rename", id, "t"],
        ] {
            home.vireo(args).failure("cannot read the session");
        }
        assert_eq!(log(), before);
        home.vireo(&["run", "--continue", "y"]).success();
        home.vireo(&["session", "delete", id]).success();
    }
}

/// A limit on the size of files stands in for the disk: under it, every write fails.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_ends_the_turn_with_a_clear_error_and_keeps_the_draft() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    use crate::support::home::BINARY;
    let (mock, home) = start("anthropic");
    let gate = crate::support::mock::Gate::default();
    mock.reply(Reply::text("Half").hold(&gate).say(" way")).reply(Reply::text("Room again."));
    let mut pty =
        Pty::spawn(&home, "bash", &["-c", "trap '' XFSZ; echo $$ > pid; exec \"$0\"", BINARY]);
    pty.wait_for("❯");
    let (pid, usual) =
        (Pid::from_raw(home.read("pid").trim().parse().unwrap()), getrlimit(Resource::Fsize));
    pty.say("first").wait_for("Half");
    let both = [pid, Some(home.engines()[0])];
    let limit = |to| both.map(|pid| prlimit(pid, Resource::Fsize, to).unwrap());
    limit(Rlimit { current: Some(1), ..usual });
    gate.open();
    pty.wait_for("the disk has room");

    pty.say("my draft").send("!").wait_until("the draft back", |screen| {
        screen.contents().contains("❯ my draft") && screen.contents().contains('!')
    });
    assert_eq!(mock.requests().len(), 1);
    limit(usual);
    pty.send("\r").wait_for("Room again.");
    assert!(mock.requests()[1].user_texts()[1].starts_with("my draft"));
}

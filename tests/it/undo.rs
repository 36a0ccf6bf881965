//! `vireo session undo` and `redo`, with each step in a process of its own.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};

fn setup() -> (Mock, Home) {
    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), "permission_mode = \"full-access\"");
    (mock, home)
}

/// Gives the id of a new session whose one turn ran `command`.
fn work(mock: &Mock, home: &Home, command: &str) -> String {
    mock.reply(Reply::tool("bash", json!({ "command": command }))).reply(Reply::text("Done."));
    home.vireo(&["run", "work"]).success();
    home.sessions()[0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_turn_goes_and_comes_back_with_no_repository_and_no_git() {
    let (mock, mut home) = setup();
    fs::remove_dir(home.project.join(".git")).unwrap();
    fs::create_dir(home.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/bash", home.path("bin/bash")).unwrap();
    home.env.insert("PATH".into(), home.path("bin").display().to_string());
    home.write(".gitignore", "*.log");
    home.write("a", "old");
    let id = work(&mock, &home, "echo new > a; echo x > b.log");

    let expected = "undone    “work”\n\
                    restored  a       changed while a command ran, maybe not by it\n\
                    skipped   b.log   cannot be restored: it is ignored\n";
    assert_eq!(home.vireo(&["session", "undo", &id]).success().stdout, expected);
    assert_eq!((home.read("a"), home.messages().len()), ("old".into(), 0));
    home.vireo(&["session", "undo", &id]).failure("there is nothing to undo");
    assert_eq!(home.vireo(&["session", "redo", &id]).success().stdout, "");
    assert_eq!((home.read("a"), home.messages().len()), ("new\n".into(), 3));
    home.vireo(&["session", "redo", &id]).failure("there is nothing to redo");
}

#[test]
fn an_undo_keeps_what_another_session_and_the_user_did_since() {
    let (mock, home) = setup();
    home.write("a", "1\n2\n3\n4\n5\n");
    let first = work(&mock, &home, "sed -i s/1/first/ a; echo first > b");
    work(&mock, &home, "sed -i s/5/second/ a");
    home.write("b", "the user's");

    let staged = home.vireo(&["session", "undo", &first, "--files", "--json"]).success().stdout;
    let staged: Value = serde_json::from_str(&staged).unwrap();
    assert_eq!([&staged["files"][0]["fate"], &staged["files"][1]["fate"]], ["merged", "conflict"]);
    assert_eq!([home.read("a"), home.read("b")], ["1\n2\n3\n4\nsecond\n", "the user's"]);
}

#[test]
fn an_undo_that_is_killed_halfway_is_rolled_back_or_completed() {
    const FILES: usize = 300;
    let (mock, home) = setup();
    let names = || (0..FILES).map(|number| format!("{number:03}"));
    names().for_each(|name| home.write(&name, format!("old {name}")));
    let id = work(&mock, &home, "for name in ???; do echo new > $name; done");
    let undone = || names().filter(|name| home.read(name) == format!("old {name}")).count();
    let is_cut_off_halfway = || {
        let mut undo = home.command(&["session", "undo", &id]);
        let mut undo = undo.stdout(Stdio::null()).spawn().unwrap();
        while home.read("000") == "new\n" && undo.try_wait().unwrap().is_none() {
            sleep(Duration::from_micros(200));
        }
        undo.kill().and_then(|()| undo.wait()).unwrap();
        let was_too_quick = undone() == FILES;
        if was_too_quick {
            home.vireo(&["session", "redo", &id]).success();
        }
        !was_too_quick
    };

    for (step, files, messages) in [("redo", 0, 3), ("undo", FILES, 0)] {
        assert!((0..20).any(|_| is_cut_off_halfway()));
        home.vireo(&["run", "--session", &id, "go on"]).failure("was cut off");
        home.vireo(&["session", step, &id]).success();
        assert_eq!((undone(), home.messages().len()), (files, messages));
        let mut left = home.project.read_dir().unwrap().map(|it| it.unwrap().file_name());
        assert_eq!(left.find(|name| name.to_string_lossy().starts_with(".vireo-")), None);
    }
}

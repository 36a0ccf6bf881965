//! Modes and rules, as they meet a scripted model in `vireo run`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::tools::play;

fn start(config: &str) -> (Mock, Home) {
    let mock = Mock::start("openai-chat");
    let home = Home::with_model("openai-chat", &mock.url(), config);
    (mock, home)
}

#[test]
fn each_mode_changes_only_what_it_may() {
    for (mode, expected) in [
        ("read-only", [false, false, false, false]),
        ("ask", [false, false, false, false]),
        ("auto-edit", [true, false, false, false]),
        ("full-access", [true, true, true, true]),
    ] {
        let (mock, home) = start("");
        let paths = ["inside", "../outside", ".git/config", "touched"];
        let write = |path| ("write", json!({ "path": path, "content": "x" }));
        let touch = ("bash", json!({ "command": "touch touched" }));
        let calls = [write(paths[0]), write(paths[1]), write(paths[2]), touch];
        play(&mock, &home, &["--permission-mode", mode], &calls);
        assert_eq!(paths.map(|path| home.project.join(path).exists()), expected, "{mode}");
    }
}

#[test]
fn the_advice_for_a_refused_command_works() {
    let (mock, home) = start("");
    let call = json!({ "command": "echo 'a b' | tr -d ' ' > out" });
    mock.reply(Reply::tool("bash", call.clone())).reply(Reply::text("done"));
    let stderr = home.vireo(&["run", "go"]).stderr;
    assert!(stderr.contains("--permission-mode full-access"), "{stderr}");
    assert!(!home.project.join("out").exists());

    let advised = stderr.split_once("or add ").unwrap().1.split_once(" to [permission]").unwrap().0;
    let (mock, home) = start(&format!("permission.{advised}"));
    play(&mock, &home, &[], &[("bash", call)]);
    assert_eq!(home.read("out"), "ab\n");
}

#[test]
fn an_allowed_command_does_not_carry_another() {
    let (mock, home) = start("permission.allow = ['bash(echo *)']");
    let commands = ["echo fine", "echo a; touch x", "echo $(touch x)", "echo a > x"];
    let told = play(&mock, &home, &[], &commands.map(|it| ("bash", json!({ "command": it }))));
    assert_eq!(told[0], "fine\n");
    assert!(!home.project.join("x").exists(), "{told:?}");
}

#[test]
fn a_denied_file_stays_unread_in_full_access() {
    let (mock, home) = start("permission_mode = 'full-access'\npermission.deny = ['read(.env*)']");
    home.write(".env", "TOKEN=hunter2\n");
    home.write("example", "TOKEN=\n");
    symlink(".env", home.project.join("link")).unwrap();
    let calls = [
        ("grep", json!({ "pattern": "TOKEN" })),
        ("read", json!({ "path": ".env" })),
        ("read", json!({ "path": "link" })),
        ("edit", json!({ "path": ".env", "old": "TOKEN=hunter", "new": "x" })),
        ("bash", json!({ "command": "cat .env" })),
    ];
    let told = play(&mock, &home, &[], &calls);
    assert_eq!(told[0], "example:1:TOKEN=");
    assert!(told[1..].iter().all(|it| it.contains("`read(.env*)` denies")), "{told:?}");
}

#[test]
fn a_link_out_of_the_project_is_outside_until_its_folder_is_added() {
    let (mock, home) = start("");
    fs::create_dir(home.path("other")).unwrap();
    fs::write(home.path("other/notes"), "private\n").unwrap();
    symlink("../other/notes", home.project.join("link")).unwrap();
    let calls = [("read", json!({ "path": "link" })), ("grep", json!({ "pattern": "private" }))];
    let told = play(&mock, &home, &[], &calls);
    assert!(told[0].contains("needs approval") && told[1] == "No matches.", "{told:?}");
    let told = play(&mock, &home, &["--add-dir", "../other"], &calls);
    assert_eq!(told, ["1\tprivate", "link:1:private"]);
}

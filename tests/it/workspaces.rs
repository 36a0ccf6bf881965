//! Workspaces, on real repositories.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::support::pty::{CTRL_G, ESC, Pty};
use crate::support::served::Served;
use crate::support::servers::{script, wait_for_exit};

fn git(home: &Home, folder: &Path, args: &str) -> String {
    let mut git = Command::new("git");
    git.args(args.split(' ')).env_clear().envs(&home.env).current_dir(folder);
    String::from_utf8(git.output().unwrap().stdout).unwrap()
}

/// A project with one commit.
fn setup(extra: &str) -> (Mock, Home) {
    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), extra);
    let config = "[user]\nname = Test\nemail = test@example.com\n[status]\nshowUntrackedFiles = no";
    fs::write(home.path(".gitconfig"), config).unwrap();
    home.write("shared.txt", "one\n");
    home.write("src/lib.txt", "lib\n");
    for args in ["init -b trunk", "add .", "commit -m first"] {
        git(&home, &home.project, args);
    }
    (mock, home)
}

fn new(home: &Home, name: &str) -> PathBuf {
    home.vireo(&["workspace", "new", name]).success().stdout.trim_end().into()
}

fn list(home: &Home) -> Vec<Value> {
    serde_json::from_str(&home.vireo(&["workspace", "list", "--json"]).success().stdout).unwrap()
}

fn write(path: &str, content: &str) -> Reply {
    Reply::tool("write", json!({ "path": path, "content": content }))
}

#[test]
fn agents_work_apart_and_their_work_is_merged_back() {
    let (mock, home) = setup("permission_mode = \"auto-edit\"");
    for name in ["a", "b"] {
        mock.reply(write(&format!("{name}.txt"), name)).reply(Reply::text("Done."));
        home.vireo(&["run", "--workspace", name, "x"]).success();
    }
    let all = list(&home);
    assert_eq!(
        json!([all[0]["name"], all[1]["branch"], all[2]["changed"]]),
        json!(["main", "vireo/a", 1])
    );
    assert!(!home.project.join("a.txt").exists() && home.sessions().is_empty());
    mock.reply(Reply::text("Again."));
    home.vireo(&["run", "-w", "a", "--continue", "y"]).success();
    assert_eq!(mock.requests()[4].user_texts().len(), 2);

    home.write("shared.txt", "the user's own change\n");
    for name in ["a", "b"] {
        home.vireo(&["workspace", "merge", name]).success();
        home.vireo(&["workspace", "merge", name]).failure("has nothing to merge");
        home.vireo(&["workspace", "remove", name]).success();
        assert_eq!(home.read(&format!("{name}.txt")), name);
    }
    assert_eq!(home.read("shared.txt"), "the user's own change\n");
    assert_eq!(git(&home, &home.project, "branch"), "* trunk\n");
    assert_eq!(git(&home, &home.project, "worktree list").lines().count(), 1);
}

#[test]
fn a_conflict_changes_nothing_until_it_is_settled_in_the_workspace() {
    let (_mock, home) = setup("");
    let root = new(&home, "a");
    fs::write(root.join("shared.txt"), "theirs\n").unwrap();
    home.write("shared.txt", "ours\n");
    home.vireo(&["workspace", "merge", "a"]).failure("shared.txt");
    git(&home, &home.project, "commit -am second");
    home.write("src/lib.txt", "unsaved\n");
    home.vireo(&["workspace", "merge", "a"])
        .failure("shared.txt would conflict; run `git merge trunk`");
    assert_eq!(git(&home, &home.project, "status --short"), " M src/lib.txt\n");

    git(&home, &root, "merge trunk");
    home.vireo(&["workspace", "merge", "a"]).failure("has conflicts to settle first: shared.txt");
    fs::write(root.join("shared.txt"), "both\n").unwrap();
    git(&home, &root, "add shared.txt");
    home.vireo(&["workspace", "merge", "a"]).success();
    assert_eq!([home.read("shared.txt"), home.read("src/lib.txt")], ["both\n", "unsaved\n"]);
}

#[test]
fn unsaved_work_is_removed_only_by_force() {
    let (_mock, home) = setup("");
    let root = new(&home, "a");
    let refused = |why| drop(home.vireo(&["workspace", "remove", "a"]).failure(why));
    fs::write(root.join("new.txt"), "x").unwrap();
    refused("unsaved work (1 changed file)");
    for args in ["add .", "commit -m work"] {
        git(&home, &root, args);
    }
    refused("(1 commit to merge)");
    git(&home, &root, "checkout --detach trunk");
    refused("(1 commit to merge)");

    // Its branch brings back a workspace that was deleted by hand.
    fs::remove_dir_all(&root).unwrap();
    assert!(new(&home, "a").join("new.txt").exists());
    fs::remove_file(root.join(".git")).unwrap();
    refused("not a git repository");
    home.vireo(&["workspace", "remove", "a", "--force"]).success();
    assert!(!root.exists() && git(&home, &home.project, "branch") == "* trunk\n");
}

#[test]
fn what_cannot_be_a_workspace_is_refused() {
    let (_mock, mut home) = setup("");
    for name in ["../up", "a b", ".origin", "a/b", ""] {
        home.vireo(&["workspace", "new", name]).failure("a workspace's name is");
        home.vireo(&["workspace", "remove", name, "--force"]).failure("there is no workspace");
    }
    home.vireo(&["workspace", "new", "main"]).failure("already");
    home.vireo(&["workspace", "remove", "main", "--force"]).failure("the project itself");
    home.project.push("src");
    assert!(home.vireo(&["workspace", "new"]).success().stdout.ends_with("/w1/src\n"));

    home.project = home.path("plain");
    fs::create_dir(&home.project).unwrap();
    home.vireo(&["workspace", "new"]).failure("is in no repository");
    git(&home, &home.project, "init");
    home.vireo(&["-w", "a", "run", "x"]).failure("this repository has none");
}

#[test]
fn a_workspace_has_its_project_s_trust_and_not_its_own_config() {
    let (mock, home) = setup("");
    home.write(".vireo/config.toml", "permission.allow = [\"bash(touch *)\"]");
    home.vireo(&["trust"]).success();
    let root = new(&home, "a");
    fs::create_dir(root.join(".vireo")).unwrap();
    fs::write(root.join(".vireo/config.toml"), "permission.allow = [\"bash(mkdir *)\"]").unwrap();
    let bash = |command| json!({ "command": command });
    mock.reply(Reply::tool("bash", bash("touch file")).call("bash", bash("mkdir folder")));
    mock.reply(Reply::text("Done."));
    home.vireo(&["run", "-w", "a", "x"]);
    assert!(root.join("file").exists() && !root.join("folder").exists());
}

#[test]
fn the_interface_starts_switches_merges_and_removes() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("In the project."));
    mock.reply(write("made.txt", "x")).reply(Reply::text("In the workspace."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("first").wait_for("In the project.");
    pty.send(ESC).say(":wsnew side").wait_for("Made the workspace side");
    pty.wait_for("ask · side");
    pty.say("iadd a file").wait_for("made.txt");
    pty.wait_for("allow");
    pty.send(ESC).say(":wsremove!").wait_for("a turn is running in `side`");
    pty.send("i").send(CTRL_G).send("y").wait_for("In the workspace.");
    pty.wait_for("Ask, or describe");
    pty.send(ESC).say(":wsremove").wait_for("has unsaved work");
    pty.say(":workspace main").wait_for("In the project.");
    pty.say(":workspace").wait_for("1 changed file");
    pty.say("side").wait_for("In the workspace.");
    assert!(!home.project.join("made.txt").exists());
    pty.say(":wsmerge").wait_for("Merged side");
    assert_eq!(git(&home, &home.project, "log -1 --format=%s"), "add a file\n");
    pty.say(":wsremove").wait_for("In the project.");
    assert_eq!((home.read("made.txt"), list(&home).len()), ("x".to_owned(), 1));
}

#[test]
fn lua_lists_switches_and_asks_in_a_workspace() {
    let (_mock, home) = setup("");
    fs::write(new(&home, "a").join("only-here.txt"), "").unwrap();
    let script = r#"
        local workspace = vireo.workspace
        print(#workspace.list(), workspace.current().name)
        print(workspace.client("a").request("file.list").paths[1], workspace.current().name)
        print(workspace.set("b"))
        print(workspace.set("a").directory == vireo.state.paths().directory, workspace.current().name)
    "#;
    fs::write(home.path("script.lua"), script).unwrap();
    let printed = home.vireo(&["-l", "../script.lua"]).success().stdout;
    assert_eq!(printed, "2\tmain\nonly-here.txt\tmain\nnil\tthere is no workspace `b`\ntrue\ta\n");
}

#[test]
fn a_workspace_s_servers_end_with_it() {
    let (_mock, home) = setup(&format!("mcp.fake.command = ['python3', '{}']", script("mcp")));
    let (root, server) = (new(&home, "a"), Served::start(&home));
    let start = |directory: &Path| {
        let states = server.call("service/mcp", json!({ "directory": directory, "wait": true }));
        assert_eq!(states[0]["state"], "ready");
        fs::read_to_string(directory.join("server.pid")).unwrap()
    };
    let (kept, removed) = (start(&home.project), start(&root));
    server.call("workspace/remove", json!({ "directory": root, "name": "a", "force": true }));
    wait_for_exit(&removed);
    assert_ne!(start(&new(&home, "a")), removed);
    assert_eq!(start(&home.project), kept);
}

//! Confined commands, on the real kernel. Those that need Landlock and user namespaces are ignored,
//! since not every system has them, and are run by `scripts/test-real`.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::support::pty::Pty;
use crate::tools::play;

fn start(extra: &str) -> (Mock, Home) {
    let mock = Mock::start("openai-chat");
    let config = format!("permission_mode = 'auto-edit'\nsandbox.enabled = true\n{extra}");
    let home = Home::with_model("openai-chat", &mock.url(), &config);
    (mock, home)
}

fn bash(command: &str) -> (&'static str, Value) {
    ("bash", json!({ "command": command }))
}

/// Whether each command succeeded. None may have been denied before it ran.
fn succeed(mock: &Mock, home: &Home, commands: &[&str]) -> Vec<bool> {
    let told = play(mock, home, &[], &commands.iter().map(|it| bash(it)).collect::<Vec<_>>());
    assert!(told.iter().all(|it| !it.starts_with("Denied")), "{told:#?}");
    told.iter().map(|it| !it.contains("Exit code")).collect()
}

#[test]
#[ignore = "run by scripts/test-real"]
fn only_the_project_a_temporary_folder_and_listed_paths_can_be_written() {
    let (mock, home) = start("sandbox.writable = ['~/cache']");
    fs::create_dir(home.path("cache")).unwrap();
    fs::write(home.path("precious"), "kept").unwrap();
    let allowed = [
        "mkdir a && echo 1 >a/b && mv a/b c",
        "mktemp >/dev/null",
        "touch ~/cache/d",
        "cat ~/precious >/dev/stdout",
    ];
    assert_eq!(succeed(&mock, &home, &allowed), [true; 4]);
    let refused = [
        "echo 1 >../new",
        "truncate -s 0 ~/precious",
        "rm ~/precious",
        "ln -s ~/precious link && echo 1 >link",
    ];
    assert_eq!(succeed(&mock, &home, &refused), [false; 4]);
    assert_eq!(fs::read_to_string(home.path("precious")).unwrap(), "kept");
    assert!(!home.path("new").exists());
}

#[test]
#[ignore = "run by scripts/test-real"]
fn a_connection_is_refused_unless_the_network_is_allowed() {
    for network in [false, true] {
        let (mock, home) = start(&format!("sandbox.network = {network}"));
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let _unix = UnixListener::bind(home.path("socket")).unwrap();
        let by_tcp = format!("echo hi >/dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port());
        let by_unix = "python3 -c 'import socket as s; s.socket(s.AF_UNIX).connect(\"../socket\")'";
        assert_eq!(succeed(&mock, &home, &[&by_tcp, by_unix]), [network, false]);
        tcp.set_nonblocking(true).unwrap();
        assert_eq!(
            tcp.accept().err().map(|it| it.kind()),
            (!network).then_some(ErrorKind::WouldBlock)
        );
    }
}

#[test]
#[ignore = "run by scripts/test-real"]
fn git_and_vireos_own_folders_stay_as_they_are() {
    let (mock, home) = start("sandbox.writable = ['~']");
    home.write(".git/config", "kept");
    home.write(".vireo/note", "kept");
    let commands = [
        "echo 1 >.git/config",
        "mkdir .git/hooks",
        "mv .git old",
        "ln .git/config alias",
        "touch .vireo/config.toml",
        "echo 1 >~/.config/vireo/init.lua",
        "mv ~/.config ~/old",
        "mv ../project ../old",
    ];
    assert_eq!(succeed(&mock, &home, &commands), [false; 8]);
    assert_eq!(
        succeed(&mock, &home, &["cat .git/config >~/copy", "touch ~/.config/other"]),
        [true; 2]
    );

    let (mock, home) = start("sandbox.protect_git = false");
    assert_eq!(succeed(&mock, &home, &["touch .git/index", "touch ../outside"]), [true, false]);
}

#[test]
#[ignore = "run by scripts/test-real"]
fn rules_and_stricter_modes_still_hold() {
    let (mock, home) = start("permission.deny = ['bash(rm *)']\npermission.allow = ['bash(id)']");
    assert!(play(&mock, &home, &[], &[bash("rm x")])[0].contains("denies"));
    assert!(
        play(&mock, &home, &["--permission-mode", "ask"], &[bash("ls")])[0].starts_with("Denied")
    );
    let leave = ("bash", json!({ "command": "id", "unconfined": true }));
    let told = play(&mock, &home, &["--permission-mode", "full-access"], &[leave]);
    assert!(told[0].starts_with("Denied: it would run outside the sandbox"), "{told:?}");
}

#[test]
#[ignore = "run by scripts/test-real"]
fn a_refused_command_runs_unconfined_once_it_is_approved() {
    let (mock, home) = start("");
    let command = "touch ../outside";
    mock.reply(Reply::tool("bash", json!({ "command": command })));
    mock.reply(Reply::tool("bash", json!({ "command": command, "unconfined": true })));
    mock.reply(Reply::text("all done"));
    let mut terminal = Pty::start(&home, &[]);
    terminal.say("go").wait_for("outside the sandbox");
    assert!(
        mock.requests()[1].results()[0].contains("`unconfined`") && !home.path("outside").exists()
    );
    terminal.send("\x07y").wait_for("all done");
    assert!(home.path("outside").exists());
}

#[test]
fn a_sandbox_that_cannot_be_enforced_says_so_and_asks() {
    let (mock, home) = start("");
    fs::rename(home.project.join(".git"), home.project.join("store")).unwrap();
    symlink("store", home.project.join(".git")).unwrap();
    mock.reply(Reply::tool("bash", bash("touch made").1)).reply(Reply::text("done"));
    let run = home.vireo(&["run", "go"]).success();
    assert!(
        run.stderr.contains("The sandbox is off") && run.stderr.contains("needs approval"),
        "{run:?}"
    );
    assert!(
        !home.project.join("made").exists()
            && !mock.requests()[0].body.to_string().contains("sandbox")
    );
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "run by scripts/test-real"]
fn no_unix_socket_is_given_where_vireos_own_could_be_reached() {
    use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};

    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let knows_paths = strict.handle_access(AccessFs::ResolveUnix).is_ok();
    for (extra, is_given) in [("", knows_paths), ("sandbox.writable = ['~']", false)] {
        let (mock, home) = start(extra);
        let _own = UnixListener::bind(home.project.join("socket")).unwrap();
        let connect = "python3 -c 'import socket as s; s.socket(s.AF_UNIX).connect(\"socket\")'";
        let pair = "python3 -c 'import socket as s; s.socketpair()'";
        assert_eq!(succeed(&mock, &home, &[connect, pair]), [is_given, true], "{extra}");
    }
}

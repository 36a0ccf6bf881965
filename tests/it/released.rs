//! What each release wrote and promised still works. A release is a folder of `tests/released/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::home::{BINARY, Finished, Home, assert_has};
use crate::support::mock::{Mock, Reply};
use crate::support::pty::{ESC, Pty};
use crate::support::served::Served;

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");
/// As in `record.py`.
const RECORDED_HOME: &str = "/tmp/vireo-released";
const RECORDED_MODEL: &str = "https://llm.example.com/v1";
const DATA: &str = ".local/share/vireo";

#[test]
fn no_name_has_gone() {
    let mut lister = Command::new("python3");
    lister.args(["-B", "names.py", BINARY]).current_dir(RELEASES);
    let listed = Finished::from(lister.output().unwrap()).success().stdout;
    let today: BTreeSet<_> = listed.lines().collect();
    for release in releases() {
        let promised = fs::read_to_string(release.join("names.txt")).unwrap();
        let gone: Vec<_> = promised.lines().filter(|name| !today.contains(name)).collect();
        assert!(gone.is_empty(), "{} had {gone:#?}", release.display());
    }
}

#[test]
fn all_that_was_stored_reads_as_it_did() {
    for user in users() {
        let served = Served::start(&user.home);
        let answers = fs::read_to_string(user.release.join("answers.jsonl")).unwrap();
        for line in user.relocate(&answers).lines() {
            let asked: Value = serde_json::from_str(line).unwrap();
            let (what, answer) = match asked["route"].as_str() {
                Some(route) => {
                    let body = &asked["body"];
                    (format!("{route} {body}"), served.call(route, body.clone()))
                }
                None => {
                    let command = asked["command"].as_str().unwrap();
                    let printed = user.vireo(&Vec::from_iter(command.split(' ')));
                    (command.to_owned(), serde_json::from_str(&printed).unwrap())
                }
            };
            assert_holds(&answer, &asked["answer"], &what);
        }
    }
}

#[test]
fn every_session_goes_on_with_its_history() {
    let histories: [(_, &[_], &[_]); 7] = [
        (
            "work",
            &["tries = 1", "It may try only once.", "iVBORw0K", "It is not.", "CI failed."],
            &[],
        ),
        ("branches", &["Wren.", "Vireo."], &["Finch.", "Write it.", "songbird"]),
        ("fork", &["Wren.", "Vireo.", "Warbler."], &["Finch."]),
        ("promoted", &["Vireo.", "A small songbird."], &["Warbler."]),
        ("context", &["We counted to 2,500.", "Keep this.", "Shortened."], &["Drop this.", "2499"]),
        ("crashed", &["Think it over.", "Resumed."], &[]),
        ("cleared", &[], &["Forget this."]),
    ];
    for user in users() {
        user.mock.respond_with(|_| Reply::text("Going on."));
        for (session, kept, dropped) in histories {
            let first = user.mock.requests().len();
            let run = ["run", "--model", "work/coder", "--session", session, "Go on."];
            assert_eq!(user.home.vireo(&run).success().stdout, "Going on.\n");
            let request = user.mock.requests()[first].body.to_string();
            kept.iter().chain(&["From server.lua."]).for_each(|text| assert_has(&request, text));
            assert_eq!(dropped.iter().find(|text| request.contains(**text)), None, "{session}");
        }
    }
}

#[test]
fn a_queued_message_is_sent() {
    for user in users() {
        user.mock.respond_with(|_| Reply::text("Tidy."));
        let served = Served::start(&user.home);
        served.call("session/run_queue", json!({ "session": "queue", "mode": "ask" }));
        let request = user.mock.wait_for_request(1);
        assert_eq!(request.assistant_texts()[0], "The second try.");
        assert_has(&request.user_texts().join(" "), "Push. Not yet. Then tidy up.");
        user.mock.wait_until_idle();
    }
}

#[test]
fn an_unfinished_turn_is_resumed() {
    for mut user in users() {
        user.home.project = user.home.path("other");
        user.mock.reply(Reply::text("The rest."));
        assert_eq!(user.home.vireo(&["run", "--continue"]).success().stdout, "The rest.\n");
        let request = user.mock.wait_for_request(1);
        assert_has(&request.results()[0], "Another project.");
        assert_has(&request.assistant_texts().concat(), "Half a sen");
    }
}

#[test]
fn stored_turns_are_undone_and_redone_with_their_files() {
    for user in users() {
        let home = &user.home;
        user.vireo(&["session", "undo", "work"]);
        assert_eq!(home.read("src/retry.conf"), "tries = 1\ndelay = 0\n");
        assert_eq!(home.read("old.txt"), "Left over.\n");
        assert!(!home.project.join("new.txt").exists());
        home.vireo(&["session", "redo", "branches"]).success();
        assert_eq!(home.read("name.txt"), "vireo\n");
    }
}

#[test]
fn the_interface_remembers() {
    for user in users() {
        let mut pty = Pty::start(&user.home, &["--session", "work"]);
        pty.wait_for("A draft to keep.");
        pty.send(ESC).say(":diff").wait_for("Why three?");
        assert_has(&pty.send("q'R").wait_for("delay = 0 # unsaved"), "retry.conf");

        let mut pty = Pty::start(&user.home, &[]);
        pty.send("\x1b[A\x1b[A").wait_for("A first prompt.");
    }
}

#[test]
fn settings_and_plugins_are_in_force() {
    for user in users() {
        user.vireo(&["-l", user.release.join("settings.lua").to_str().unwrap()]);
        user.vireo(&["plugin", "test", "../.config/vireo/plugins/jot"]);

        let served = Served::start(&user.home);
        let library = served.call("library/list", json!({ "directory": user.home.project }));
        for name in ["tester", "review", "release"] {
            assert_has(&library.to_string(), name);
        }
    }
}

/// Objects may have gained fields. Nothing else may differ.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, then) in fields {
                assert_holds(&now[key], then, &format!("{place}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_holds(now, then, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(RELEASES).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = entries.filter(|path| path.join("written").exists()).collect();
    assert!(!releases.is_empty());
    releases
}

fn users() -> impl Iterator<Item = User> {
    releases().into_iter().map(User::of)
}

/// A copy of the home that a release left, as if it had been made where the copy is.
struct User {
    release: PathBuf,
    home: Home,
    mock: Mock,
}

impl User {
    fn of(release: PathBuf) -> Self {
        let user = Self { release, home: Home::new(), mock: Mock::start("anthropic") };
        for layer in ["written", "stored"] {
            user.copy(&user.release.join(layer));
        }
        user.home.config(&fs::read_to_string(user.home.path(".config/vireo/config.toml")).unwrap());
        user.relocate_database(&format!("{DATA}/vireo.db"));
        // The process that held an unsaved file must not be alive here.
        let orphan = "UPDATE drafts SET owner = rtrim(owner, '0123456789') || 2147483647 \
                      WHERE owner LIKE '%#%'";
        user.relocate_database(".local/state/vireo/state.db").execute_batch(orphan).unwrap();
        user.relocate_hashes();
        user
    }

    /// Runs a command that has nothing to complain of, and gives its output.
    #[track_caller]
    fn vireo(&self, args: &[&str]) -> String {
        let finished = self.home.vireo(args).success();
        assert_eq!(finished.stderr, "", "{args:?}");
        finished.stdout
    }

    fn root(&self) -> String {
        self.home.path("").to_str().unwrap().trim_end_matches('/').to_owned()
    }

    fn relocate(&self, text: &str) -> String {
        text.replace(RECORDED_HOME, &self.root()).replace(RECORDED_MODEL, &self.mock.url())
    }

    fn copy(&self, layer: &Path) {
        let walk = ignore::WalkBuilder::new(layer).standard_filters(false).build();
        for file in walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()) {
            let target = self.home.path("").join(file.strip_prefix(layer).unwrap());
            let bytes = match String::from_utf8(fs::read(file).unwrap()) {
                Ok(text) if !text.contains('\0') => self.relocate(&text).into_bytes(),
                Ok(binary) => binary.into_bytes(),
                Err(binary) => binary.into_bytes(),
            };
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::write(target, bytes).unwrap();
        }
    }

    fn relocate_database(&self, name: &str) -> Connection {
        let database = Connection::open(self.home.path(name)).unwrap();
        let columns = "SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c \
                       WHERE t.type = 'table' AND c.type = 'TEXT' AND t.name NOT LIKE 'sqlite%'";
        let columns: Vec<(String, String)> = (database.prepare(columns).unwrap())
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))
            .unwrap()
            .map(Result::unwrap)
            .collect();
        for (table, column) in columns {
            let update = format!(
                "UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
            );
            database.execute(&update, (RECORDED_HOME, self.root())).unwrap();
        }
        database
    }

    /// Checkpoints and trust go by hashes of paths. These are made as the releases made them.
    fn relocate_hashes(&self) {
        let data = self.home.path(DATA);
        let projects = [RECORDED_HOME.to_owned(), self.root()].map(|home| home + "/project");
        let [old, new] = projects.each_ref().map(|project| {
            let blob = format!("blob {}\0{project}", project.len());
            data.join("checkpoints").join(&sha256(blob)[..24])
        });
        fs::rename(old, new).unwrap();

        let [old, new] = projects.each_ref().map(|project| {
            let mut covered = Vec::new();
            for name in [".mcp.json", ".vireo/config.toml", ".vireo/keymap.toml"] {
                for field in [format!("{project}/{name}"), self.home.read(name)] {
                    covered.extend((field.len() as u64).to_le_bytes());
                    covered.extend(field.bytes());
                }
            }
            (data.join(format!("trust/{}.json", sha256(project))), sha256(covered))
        });
        fs::write(new.0, fs::read_to_string(old.0).unwrap().replace(&old.1, &new.1)).unwrap();
    }
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

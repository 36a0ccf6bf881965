//! The agent's own session is resumed, forked or made anew, so that it always matches vireo's.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{latest, log, prompts, received, start, teach};
use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::support::pty::Pty;
use crate::support::servers::wait_until;

/// How the agent's session was opened for a turn, and the turn's prompt.
fn turn(home: &Home, args: &[&str]) -> (String, String) {
    assert_eq!(home.vireo(&[&["run"], args].concat()).success().stdout, "ok\n");
    let ways = ["new", "load", "resume", "fork"].map(|way| format!("session/{way}"));
    let way = log(home).into_iter().rfind(|it| ways.iter().any(|way| it["method"] == *way));
    (
        way.unwrap()["method"].as_str().unwrap()["session/".len()..].into(),
        prompts(home).pop().unwrap(),
    )
}

fn fork(home: &Home, session: &str) -> String {
    home.vireo(&["session", "fork", session]).success().stdout.trim().to_owned()
}

#[test]
fn a_restart_resumes_it_or_else_tells_a_new_one() {
    for (quirk, way) in [("", "resume"), ("old", "load")] {
        let home = start(quirk, "");
        assert_eq!(turn(&home, &["alpha"]), ("new".into(), "alpha".into()));
        assert_eq!(turn(&home, &["-c", "beta"]), (way.into(), "beta".into()));
        fs::remove_dir_all(home.path("fake")).unwrap();
        let (way, prompt) = turn(&home, &["-c", "gamma"]);
        assert_eq!(way, "new");
        assert!(
            prompt.contains("[user]\nbeta\n\n[assistant]\nok\n</transcript>\ngamma"),
            "{prompt}"
        );
    }
}

#[test]
fn a_fork_is_the_agents_own_only_where_that_holds_the_same() {
    let home = start("", "");
    turn(&home, &["alpha"]);
    let origin = latest(&home);
    let [early, late] = [(); 2].map(|()| fork(&home, &origin));
    assert_eq!(turn(&home, &["-s", &early, "beta"]), ("fork".into(), "beta".into()));
    assert_eq!(turn(&home, &["-s", &early, "more"]), ("resume".into(), "more".into()));
    assert_eq!(turn(&home, &["-s", &origin, "gamma"]), ("resume".into(), "gamma".into()));
    let (way, prompt) = turn(&home, &["-s", &late, "delta"]);
    assert!(
        way == "new" && prompt.contains("alpha") && !prompt.contains("gamma"),
        "{way}: {prompt}"
    );

    let home = start("old", "");
    turn(&home, &["alpha"]);
    let (way, prompt) = turn(&home, &["-s", &fork(&home, &latest(&home)), "beta"]);
    assert!(way == "new" && prompt.contains("alpha"), "{way}: {prompt}");
}

#[test]
fn what_is_undone_is_gone_for_the_agent_too() {
    let home = start("", "");
    turn(&home, &["alpha"]);
    turn(&home, &["-c", "beta"]);
    let go = |way| home.vireo(&["session", way, &latest(&home)]).success();
    go("undo");
    go("redo");
    assert_eq!(turn(&home, &["-c", "gamma"]).0, "resume");
    go("undo");
    let (way, prompt) = turn(&home, &["-c", "delta"]);
    assert!(
        way == "new" && prompt.contains("beta") && !prompt.contains("gamma"),
        "{way}: {prompt}"
    );
}

#[test]
fn a_session_moves_between_an_agent_and_a_model() {
    let mock = Mock::start("anthropic");
    let provider = format!(
        "provider.mock = {{ api = 'anthropic', base_url = '{}', api_key_env = 'MOCK_KEY' }}",
        mock.url()
    );
    let home = start("", &provider);
    teach(
        &home,
        "alpha",
        json!([
            { "sessionUpdate": "agent_thought_chunk", "content": { "type": "text", "text": "Hm." } },
            { "sessionUpdate": "tool_call", "toolCallId": "a/b c", "title": "Look it up!", "status": "completed", "rawOutput": "42" },
            { "say": "ok" },
        ]),
    );
    turn(&home, &["alpha"]);
    mock.reply(Reply::text("Native."));
    home.vireo(&["run", "-c", "-m", "mock/mock-1", "beta"]).success();
    assert_eq!(mock.requests()[0].results(), ["42"]);
    let (way, prompt) = turn(&home, &["-c", "-m", "acp/fake", "gamma"]);
    assert!(
        way == "resume" && prompt.contains("Native.") && !prompt.contains("alpha"),
        "{way}: {prompt}"
    );
}

#[test]
fn an_account_is_changed_only_to_one_that_can_read_the_conversation() {
    let accounts = "acp.fake.accounts = { work.FAKE_HOME = '~/work', twin.FAKE_HOME = '~/twin' }";
    // Without the folder's name, it takes the agent to find out.
    for folder in ["acp.fake.conversations = '${FAKE_HOME:-~/fake}/sessions'", ""] {
        let home = start("", &format!("{accounts}\n{folder}"));
        home.vireo(&["run", "--account", "play", "hi"]).failure("(it has: default, twin, work)");
        turn(&home, &["--account", "work", "alpha"]);
        fs::create_dir(home.path("twin")).unwrap();
        symlink(home.path("work/sessions"), home.path("twin/sessions")).unwrap();
        assert_eq!(turn(&home, &["-c", "beta"]).0, "resume");
        assert_eq!(turn(&home, &["-c", "--account", "twin", "gamma"]).0, "resume");
        let stored = home.messages().len();
        home.vireo(&["run", "-c", "--account", "default", "delta"]).failure("fork the session");
        assert_eq!(home.messages().len() == stored, !folder.is_empty());
        let (way, prompt) =
            turn(&home, &["-s", &fork(&home, &latest(&home)), "--account", "default", "delta"]);
        assert!(way == "new" && prompt.contains("gamma"), "{way}: {prompt}");
    }
}

#[test]
fn a_side_conversation_is_forked_and_held_to_asking() {
    let home = start("", "permission_mode = 'full-access'");
    teach(&home, "alpha", json!([{ "say": "First reply." }]));
    let mut terminal = Pty::start(&home, &[]);
    terminal.say("/backend mode lax").say("alpha").wait_for("First reply.");
    wait_until("the turn to end", || home.sessions()[0]["open_turn"].is_null());
    terminal.say("/btw why");
    wait_until("the question", || prompts(&home).len() == 2);
    assert!(prompts(&home)[1].starts_with("why\n"), "{:?}", prompts(&home));
    assert_eq!(received(&home, "session/fork").len(), 1);
    let modes: Vec<_> =
        received(&home, "session/set_config_option").iter().map(|it| it["value"].clone()).collect();
    assert_eq!(modes, ["careful"], "only the side conversation leaves the lax mode");
}

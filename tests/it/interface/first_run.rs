//! Starting with no model in the config.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::home::Home;
use crate::support::mock::{KEY, Mock, Reply};
use crate::support::pty::{ENTER, ESC, Pty};

#[test]
fn a_key_in_the_environment_is_used_unasked() {
    let (mock, mut home) = (Mock::start("anthropic"), Home::new());
    home.config(&format!("provider.anthropic.base_url = \"{}\"", mock.url()));
    home.env.insert("ANTHROPIC_API_KEY".into(), KEY.into());
    mock.reply(Reply::text("Hello."));
    Pty::start(&home, &[]).say("hi").wait_for("Hello.");
}

#[test]
fn with_nothing_at_hand_a_key_is_asked_for_checked_and_kept_out_of_sight() {
    let (mock, home) = (Mock::start("anthropic"), Home::new());
    home.config(&format!("provider.anthropic.base_url = \"{}\"", mock.url()));
    mock.respond_with(|_| Reply::text("Hello."));
    let mut pty = Pty::spawn(&home, crate::support::home::BINARY, &[]);
    assert!(pty.wait_for("Local model").contains("Connect a model"));
    pty.say("anthropic").wait_for("Paste your API key");
    pty.paste(&format!("{KEY}\n")).wait_for("••••••••");
    pty.send(ENTER).wait_for("Connected to anthropic/");
    pty.say("hi").wait_for("Hello.");
    assert!(!pty.output().contains(&KEY[3..]));
    pty.quit();

    assert_eq!(home.vireo(&["run", "again"]).success().stdout, "Hello.\n");
    for entry in ignore::WalkBuilder::new(home.path("")).standard_filters(false).build() {
        let path = entry.unwrap().into_path();
        if fs::read(&path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(KEY)) {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        }
    }
}

#[test]
fn a_message_typed_before_there_is_a_model_is_kept_while_a_url_is_given() {
    let (mock, home) = (Mock::without_key("openai-chat"), Home::new());
    mock.reply(Reply::text("Hello."));
    let mut pty = Pty::spawn(&home, crate::support::home::BINARY, &[]);
    pty.wait_for("Local model");
    pty.send(ESC).wait_for("no model");
    pty.say("my question").wait_for("Local model");
    pty.say("Server URL").wait_for("base URL");
    pty.say(&mock.url()).wait_for("needs none");
    assert!(pty.send(ENTER).wait_for("Connected to").contains("❯ my question"));
    pty.send(ENTER).wait_for("Hello.");
}

#[test]
fn a_url_that_fails_comes_back_to_be_corrected() {
    let (mock, home) = (Mock::without_key("openai-chat"), Home::new());
    let mut pty = Pty::spawn(&home, crate::support::home::BINARY, &[]);
    pty.wait_for("Local model");
    pty.say("Server URL").wait_for(concat!("vireo ", env!("CARGO_PKG_VERSION")));
    pty.say(&format!("x{}", mock.url())).wait_for("needs none");
    pty.send(ENTER).wait_for(&format!("› x{}", mock.url()));
    pty.send("\x15").say(&mock.url()).wait_for("needs none");
    pty.send(ENTER).wait_for("Connected to");
}

#[test]
fn init_asks_for_agents_md_unless_the_user_has_such_a_command() {
    let (mock, home) = super::setup("");
    mock.respond_with(|_| Reply::text("Very well."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("/init").wait_for("Very well.");
    assert!(mock.requests()[0].user_texts().concat().contains("Write AGENTS.md"));
    // A paste opens no menu, so nothing has listed this one yet.
    home.write(".claude/commands/init.md", "My own way.");
    home.write(".claude/commands/status.md", "My own status.");
    pty.paste("/status").send(ENTER);
    pty.wait_until("two replies", |screen| screen.contents().matches("Very well.").count() == 2);
    home.vireo(&["run", "/init"]).success();
    let asked: Vec<_> = mock.requests().iter().map(|it| it.user_texts().concat()).collect();
    assert!(asked[1].contains("My own status.") && asked[2].contains("My own way."), "{asked:?}");
}

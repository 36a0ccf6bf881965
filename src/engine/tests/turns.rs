//! The queue, the user's own commands, notes, titles, clearing, and usage limits.

use super::*;

fn delivered(text: &str, delivery: Delivery) -> Input {
    Input { delivery, ..input(text) }
}

fn limited() -> Says {
    Says::error(429, "Your allowance is used up").header("retry-after", "7200")
}

fn is_limited(view: &Snapshot) -> bool {
    matches!(view.status, Status::Limited { .. })
}

fn resume(session: SessionId) -> SessionRequest {
    SessionRequest::Resume { session, mode: PermissionMode::FullAccess }
}

#[test]
fn queued_messages_can_be_edited_and_removed_and_outlast_the_engine() {
    let mut rig = Rig::new();
    rig.mock.reply(Says::text("Hm").stall()).respond_with(|_| Says::text("ok"));
    for text in ["first", "typo", "unwanted", "last"] {
        rig.client.send(input(text));
    }
    let ids: Vec<_> = rig.client.view.queue.iter().map(|it| it.0).collect();
    let edit = |session| SessionRequest::Requeue { session, id: ids[0], input: input("fixed") };
    rig.client.ask(edit).unwrap();
    let remove = |session| SessionRequest::Unqueue { session, input: ids[1] };
    rig.client.ask(remove).unwrap();
    assert!(rig.client.ask(remove).unwrap_err().message.contains("already left"));
    rig.client.until_shown("Hm");

    rig.restart();
    rig.client.ask(resume).unwrap();
    assert_eq!(rig.client.view.status, Status::Idle, "a turn that was quit stays stopped");
    let mode = PermissionMode::Ask;
    rig.client.ask(|session| SessionRequest::RunQueue { session, mode }).unwrap();
    rig.client.until_idle();
    assert_eq!(rig.client.texts(), ["first", "Hm", "Interrupted.", "fixed", "ok", "last", "ok"]);
    assert_eq!(rig.client.statuses, [Status::Working, Status::Idle]);
}

#[test]
fn steering_joins_the_turn_at_its_next_step_or_keeps_it_from_ending() {
    let (mut rig, [first, second]) = (Rig::new(), [Gate::default(), Gate::default()]);
    rig.mock.reply(bash("true").hold(&first)).reply(Says::text("Done").hold(&second));
    rig.mock.reply(Says::text("Really done")).reply(Says::text("Next"));
    rig.client.send(input("go"));
    rig.mock.wait_for_request(1);
    rig.client.send(input("afterwards"));
    rig.client.send(delivered("left", Delivery::Steer));
    first.open();
    assert_eq!(rig.mock.wait_for_request(2).user_texts(), ["go", "left"]);

    rig.client.send(input("right"));
    let (id, mode) = (rig.client.view.queue[1].0, PermissionMode::Ask);
    let steer = |session| SessionRequest::Deliver { session, id, delivery: Delivery::Steer, mode };
    rig.client.ask(steer).unwrap();
    second.open();
    rig.client.until_idle();
    let texts = ["go", "left", "Done", "right", "Really done", "afterwards", "Next"];
    assert_eq!(rig.client.texts(), texts);
    let messages = &rig.client.view.page.messages;
    assert_eq!(messages.iter().filter(|it| it.turn == messages[0].turn).count(), 6);
    rig.mock.assert_prefix_kept();
}

#[test]
fn a_message_sent_now_interrupts_and_goes_ahead_of_the_queue() {
    let mut rig = Rig::new();
    rig.mock.reply(Says::text("Hm").stall()).respond_with(|_| Says::text("ok"));
    rig.client.send(input("go"));
    rig.client.until_shown("Hm");
    rig.client.send(input("later"));
    rig.client.send(delivered("now", Delivery::Now));
    rig.client.until_idle();
    assert_eq!(rig.client.texts(), ["go", "Hm", "Interrupted.", "now", "ok", "later", "ok"]);
    assert_eq!(rig.client.statuses, [Status::Working, Status::Idle]);
}

#[test]
fn the_users_command_streams_unasked_and_the_model_sees_it_next_turn() {
    let mut rig = Rig::with(|config| config.permission.deny.push("bash".parse().unwrap()));
    let shell = |command: &'static str| {
        move |session| SessionRequest::Shell { session, command: command.into() }
    };
    rig.client.ask(shell("echo started; sleep 600")).unwrap();
    rig.client.until_shown("started\n");
    assert_eq!(rig.client.ask(shell("true")).unwrap_err().code, FailureCode::SessionBusy);
    rig.client.ask(|session| SessionRequest::Interrupt { session }).unwrap();
    assert_eq!(rig.client.calls()[0].result.summary, "interrupted");
    assert_eq!(rig.client.view.info.title, "!echo started; sleep 600");

    rig.client.ask(shell("until [ -e go ]; do sleep 0.01; done; echo oops; exit 3")).unwrap();
    rig.mock.reply(Says::text("ok"));
    rig.client.send(input("why?"));
    assert!(rig.mock.requests().is_empty());
    fs::write(rig.project.join("go"), "").unwrap();
    rig.client.until_idle();
    let said = rig.mock.requests()[0].user_texts();
    assert!(said[0].contains("$ echo started; sleep 600\nstarted\n[Interrupted.]"), "{said:?}");
    assert!(said[1].contains("oops\n[Exit code 3.]") && said[2] == "why?", "{said:?}");
    assert_eq!(rig.client.view.info.title, "why?");
}

#[test]
fn a_note_is_taken_once_and_its_preamble_goes_with_the_next_prompt_alone() {
    let (mut rig, gate) = (Rig::new(), Gate::default());
    rig.mock.reply(bash("true").hold(&gate)).respond_with(|_| Says::text("ok"));
    rig.client.send(input("one"));
    let (id, text, preamble) = ("ci".into(), "CI is red".into(), Some("CI failed.".into()));
    let note = Note { id, level: Level::Error, text, preamble };
    for _ in 0..2 {
        rig.client.ask(|session| SessionRequest::Note { session, note: note.clone() }).unwrap();
    }
    gate.open();
    rig.client.until_idle();
    rig.restart();
    rig.client.ask(|session| SessionRequest::Note { session, note }).unwrap();
    rig.client.say("two");
    rig.client.say("three");
    assert_eq!(rig.client.texts(), ["one", "CI is red", "ok", "two", "ok", "three", "ok"]);
    assert_eq!(rig.mock.requests()[3].user_texts(), ["one", "CI failed.", "two", "three"]);
    rig.mock.assert_prefix_kept();
}

#[test]
fn a_small_model_names_the_session_unless_the_user_has() {
    for renames in [false, true] {
        let mut rig = Rig::with(|config| config.small_model = "mock/small".parse().ok());
        let gate = Gate::default();
        let wait = gate.clone();
        rig.mock.respond_with(move |request| match request.body["model"] == "small" {
            true => Says::empty().hold(&wait).say("\"Fix the\u{1b}retry test.\"\n"),
            false => Says::text("ok"),
        });
        rig.client.say("why does it fail?");
        assert_eq!(rig.client.view.info.title, "why does it fail?");
        if renames {
            rig.client
                .ask(|session| SessionRequest::Rename { session, title: " mine\n".into() })
                .unwrap();
        }
        let before = rig.client.view.seq;
        gate.open();
        rig.client.until(|view| view.seq > before);
        rig.client.say("and now?");
        assert_eq!(rig.client.view.info.title, if renames { "mine" } else { "Fix the retry test" });
        assert_eq!(rig.mock.requests().len(), 3);
    }
}

#[test]
fn a_clear_takes_all_that_was_said_and_a_busy_session_refuses_unless_forced() {
    let mut rig = Rig::new();
    rig.mock.reply(bash("seq 100000")).reply(Says::text("Hm").stall()).reply(Says::text("ok"));
    let mut picture = input("secret");
    let image = Image { media_type: "image/gif".into(), base64: "R0lGODlhAQABAAAAADs=".into() };
    picture.parts.push(Part::Image(Picture { content: Some(image), ..Picture::default() }));
    rig.client.send(picture);
    rig.client.until_shown("Hm");
    rig.client.send(input("queued"));
    let (session, message) = (rig.client.session.clone(), rig.client.view.page.messages[0].id);
    let folders =
        ["output", "attachments"].map(|it| rig.setup.paths.data.join(it).join(&session.0));
    assert!(folders.iter().all(|folder| folder.is_dir()));
    rig.client.call::<()>(FindRequest::AddBookmark { session, message, name: "".into() }).unwrap();

    let compact = |session| SessionRequest::Compact { session, settings: settings(), focus: None };
    let clear = |force| move |session| SessionRequest::Clear { session, force };
    assert_eq!(rig.client.ask(compact).unwrap_err().code, FailureCode::SessionBusy);
    assert_eq!(rig.client.ask(clear(false)).unwrap_err().code, FailureCode::SessionBusy);
    rig.client.ask(clear(true)).unwrap();
    assert!(rig.client.view.page.messages.is_empty() && rig.client.view.queue.is_empty());
    assert!(!folders.iter().any(|folder| folder.exists()));
    let bookmarks = FindRequest::Bookmarks { directory: rig.project.clone() };
    assert_eq!(rig.client.call::<Vec<Found>>(bookmarks).unwrap(), []);

    rig.restart();
    assert_eq!(rig.client.view.settings, Some(settings()));
    rig.client.say("afresh");
    assert_eq!(rig.mock.requests()[2].said.len(), 2);
    assert_eq!(rig.client.view.info.title, "afresh");
}

#[test]
fn a_usage_limit_is_waited_out() {
    let mut rig = Rig::new();
    rig.mock.reply(Says::error(429, "usage_limit_reached").header("retry-after-ms", "50"));
    rig.mock.reply(Says::text("ok"));
    rig.client.say("go");
    assert!(matches!(rig.client.statuses[..], [_, Status::Limited { .. }, Status::Working, _]));
    assert_eq!(rig.client.texts()[2..], [Setback::Limit.note(), "ok"]);
}

#[test]
fn the_wait_for_a_limit_outlasts_restarts_and_ends_with_a_message_or_a_stop() {
    let mut rig = Rig::new();
    rig.mock.reply(limited()).reply(limited()).reply(limited());
    rig.client.send(input("go"));
    rig.client.until(is_limited);
    let waiting = rig.client.view.status.clone();
    for _ in 0..3 {
        rig.restart();
        rig.client.ask(resume).unwrap();
        assert_eq!(rig.client.view.status, waiting);
    }
    rig.client.send(input("instead"));
    rig.client.until_shown("instead");
    rig.client.until(|view| is_limited(view) && view.page.messages.len() == 5);
    rig.client.ask(|session| SessionRequest::Interrupt { session }).unwrap();
    rig.restart();
    assert_eq!(rig.client.view.info.open_turn, None);

    rig.setup.config.wait_for_reset = Some(false);
    rig.restart();
    rig.client.say("again");
    assert!(rig.client.texts().last().unwrap().contains("allowance is used up"));
    assert_eq!(rig.client.statuses, [Status::Working, Status::Idle]);
}

#[test]
fn a_suspended_turn_resumes_once_under_no_more_rights_than_the_client_has() {
    let mut rig = Rig::new();
    rig.mock.reply(bash("echo half; sleep 600")).reply(bash("touch made"));
    rig.client.send(input("go"));
    rig.client.until_shown("half\n");
    rig.engine.sender().suspend();
    rig.restart();
    let interrupted = SessionRequest::Interrupted { directory: None };
    assert_eq!(rig.client.call::<Vec<SessionInfo>>(interrupted.clone()).unwrap().len(), 1);
    rig.client
        .ask(|session| SessionRequest::Resume { session, mode: PermissionMode::Ask })
        .unwrap();
    rig.client.until(|view| !view.approvals.is_empty());
    assert_eq!(rig.client.call::<Vec<SessionInfo>>(interrupted).unwrap(), []);
    assert_eq!(
        rig.mock.requests()[1].results(),
        ["half\n\nThis call was cut off; its effect is unknown."]
    );

    rig.engine.sender().suspend();
    rig.restart();
    rig.client.ask(resume).unwrap();
    assert!(rig.client.texts().last().unwrap().starts_with("Not resumed: vireo has stopped twice"));
    let messages = &rig.client.view.page.messages;
    assert!(messages.iter().all(|message| message.turn == messages[0].turn));
    assert!(!rig.project.join("made").exists());
}

#[test]
fn a_job_outlives_its_turn_and_can_be_read_and_stopped() {
    let mut rig = Rig::new();
    let start = json!({ "command": "echo up; sleep 600", "background": true });
    rig.mock.reply(Says::tool("bash", start)).reply(Says::text("ok"));
    rig.client.say("serve");
    let client = &mut rig.client;
    let session = client.session.clone();
    let output = JobRequest::Output { session: session.clone(), id: 1 };
    while client.call::<String>(output.clone()).unwrap() != "up\n" {}
    client.call::<()>(JobRequest::Stop { session: session.clone(), id: 1 }).unwrap();
    let list = JobRequest::List { session: session.clone() };
    while client.call::<Vec<JobInfo>>(list.clone()).unwrap()[0].running {}
    assert!(client.call::<()>(JobRequest::Stop { session, id: 2 }).is_err());
}

#[test]
fn the_user_may_mention_any_file_that_no_rule_denies_up_to_a_limit() {
    let mut rig = Rig::with(|config| config.permission.deny.push("read(.env)".parse().unwrap()));
    let many: Vec<_> = (0..21).map(|number| format!("{number}.txt")).collect();
    for name in many.iter().map(String::as_str).chain(["../outside", ".env"]) {
        fs::write(rig.project.join(name), "content").unwrap();
    }
    let mut send = |text: &str| {
        let mut input = input(text);
        input.settings.permission_mode = PermissionMode::Ask;
        rig.client.ask(|session| SessionRequest::Send { session, input })
    };
    assert!(send("@.env").unwrap_err().message.contains("read(.env)"));
    assert!(send(&format!("@{}", many.join(" @"))).unwrap_err().message.contains("at most 20"));
    rig.mock.reply(Says::text("ok"));
    send("See @../outside").unwrap();
    assert!(rig.mock.wait_for_request(1).user_texts()[1].contains("content"));
}

#[test]
fn a_commands_model_is_for_its_own_turn_alone() {
    let mut rig = Rig::new();
    rig.mock.respond_with(|_| Says::text("ok"));
    let (agent, model) = (Some("plan".into()), "mock/other".parse().ok());
    let command = Part::Command { typed: "/look".into(), text: "Look.".into(), agent, model };
    rig.client.send(Input::new(vec![command], settings()));
    rig.client.until_idle();
    let request = rig.mock.wait_for_request(1);
    assert!(request.body["model"] == "other" && !request.tools().contains(&"bash".into()));
    rig.client.attach();
    assert_eq!(rig.client.view.settings, Some(settings()));
}

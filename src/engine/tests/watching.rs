//! Attaching, catching up and falling behind.

use std::sync::Mutex;

use super::*;

/// What two clients of one session must agree on.
fn thread(viewer: &Viewer) -> impl PartialEq + std::fmt::Debug + use<> {
    let Snapshot { info, seq, page, queue, status, todos, .. } = viewer.view.clone();
    (info, seq, page.messages, queue, status, todos)
}

fn any_reply(random: &mut fastrand::Rng) -> Says {
    let words = "é word ".repeat(random.usize(1..60));
    let reply = if random.bool() { Says::thinking(&words) } else { Says::empty() }.say(&words);
    match random.u8(..6) {
        0 => reply.call("bash", json!({ "command": "echo a; sleep 0.02; echo b" })),
        1 => reply.call("todo", json!({ "todos": [{ "text": words }] })),
        2 => Says::error(503, "busy").header("retry-after", "0"),
        _ => reply,
    }
}

#[test]
fn attaching_at_any_sequence_converges_on_the_same_thread() {
    for seed in 0..12 {
        let (mut rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(seed));
        let script = Mutex::new(random.fork());
        rig.mock.respond_with(move |_| any_reply(&mut script.lock().unwrap()));
        let session = rig.client.session.clone();
        let mut viewers = Vec::new();
        for _ in 0..4 {
            let delivery =
                random.choice([Delivery::Queue, Delivery::Steer, Delivery::Now]).unwrap();
            rig.client.send(Input { delivery, ..input("go") });
            // After each event, a new client comes, or one that knew just so much: now or at the end.
            while rig.client.view.status != Status::Idle && random.u8(..16) > 0 {
                rig.client.take_one();
                let mut viewer = rig.viewer(&session);
                viewer.view = rig.client.view.clone();
                let comes_last = random.u8(..3) == 0;
                match random.bool() {
                    _ if comes_last => {}
                    true => viewer.attach(),
                    false => assert!(viewer.catch_up()),
                }
                viewers.push((viewer, comes_last));
            }
        }
        rig.client.until_idle();
        let (live, mut stored) = (thread(&rig.client), rig.viewer(&session));
        stored.attach();
        assert_eq!(thread(&stored), live, "seed {seed}");
        for (mut viewer, comes_last) in viewers {
            viewer.ask(|session| SessionRequest::Detach { session }).unwrap();
            if comes_last {
                assert!(viewer.catch_up());
            }
            assert_eq!(thread(&viewer), live, "seed {seed}");
        }
    }
}

#[test]
fn a_client_that_comes_in_mid_reply_gets_each_character_once() {
    let (mut rig, [first, second]) = (Rig::new(), [Gate::default(), Gate::default()]);
    rig.mock.reply(Says::text("one ").hold(&first).say("two ").hold(&second).say("three").stall());
    rig.client.send(input("go"));
    rig.client.until_shown("one ");
    let [mut new, mut back] = [(); 2].map(|()| rig.viewer(&rig.client.session));
    back.view = rig.client.view.clone();
    first.open();
    rig.client.until_shown("one two ");
    new.attach();
    assert!(back.catch_up());
    second.open();
    for viewer in [&mut new, &mut back, &mut rig.client] {
        viewer.until(|view| view.page.messages[1].text().ends_with("three"));
        assert_eq!(viewer.texts(), ["go", "one two three"]);
    }
}

#[test]
fn statuses_go_to_every_client_and_the_thread_only_to_those_attached() {
    let mut rig = Rig::new();
    let mut bystander = rig.viewer(&rig.client.session);
    rig.mock.reply(Says::tool("question", json!({ "question": "?" }))).reply(Says::text("ok"));
    rig.client.send(input("go"));
    rig.client.until(|view| view.status == Status::Waiting);
    let mut latecomer = rig.viewer(&rig.client.session);
    latecomer.until(|view| view.status == Status::Waiting);
    let (part, response) = (rig.client.view.questions[0].part, Response::Dismissed);
    latecomer.ask(|session| SessionRequest::Respond { session, part, response }).unwrap();
    rig.client.until_idle();
    assert!(rig.client.view.questions.is_empty());

    bystander.ask(|session| SessionRequest::Detach { session }).unwrap();
    assert_eq!(
        bystander.statuses,
        [Status::Working, Status::Waiting, Status::Working, Status::Idle]
    );
    assert_eq!(bystander.view, Snapshot::default());
}

#[test]
fn a_clear_makes_old_sequences_stale() {
    let mut rig = Rig::new();
    rig.mock.respond_with(|_| Says::text("ok"));
    rig.client.say("old");
    let mut away = rig.viewer(&rig.client.session);
    away.view = rig.client.view.clone();
    rig.client.ask(|session| SessionRequest::Clear { session, force: false }).unwrap();
    rig.client.say("new");
    assert!(!away.catch_up());
    assert_eq!(thread(&away), thread(&rig.client));
    away.view.seq = Seq(9999);
    assert!(!away.catch_up());
}

#[test]
fn a_client_that_does_not_read_is_dropped_and_catches_up() {
    let mut rig = Rig::new();
    let mut slow = rig.viewer(&rig.client.session);
    slow.attach();
    rig.mock.respond_with(|request| match request.user_texts().len() {
        ..5 => Says::text(&"x".repeat(400_000)),
        _ => Says::text("ok"),
    });
    for _ in 0..5 {
        rig.client.say("more");
    }
    slow.call::<Vec<SessionInfo>>(SessionRequest::Interrupted { directory: None }).unwrap();
    assert!(slow.lagged && slow.view.page.messages.len() < 8);
    assert_eq!(slow.statuses, rig.client.statuses);
    assert!(slow.catch_up());
    assert!(thread(&slow) == thread(&rig.client));
}

#[test]
fn deltas_are_coalesced() {
    let rig = Rig::new();
    rig.mock.reply(Says::text(&"word ".repeat(5000)));
    let request = SessionRequest::Send { session: rig.client.session.clone(), input: input("go") };
    rig.client.sender.send(RequestId(0), request.into());
    let events = rig.client.parcels.iter().filter_map(|parcel| match parcel.open() {
        Event::Session { event, .. } => Some(event),
        _ => None,
    });
    let turn = events.take_while(|event| *event != SessionEvent::Status(Status::Idle));
    let deltas = turn.filter(|event| matches!(event, SessionEvent::Delta { .. })).count();
    assert!((1..2500).contains(&deltas), "{deltas}");
}

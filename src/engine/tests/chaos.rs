//! Any requests in any order, amid shutdowns and a provider that misbehaves.

use std::sync::Mutex;

use super::*;

fn any_reply(random: &mut fastrand::Rng, request: &mock::Request) -> Says {
    let reply = Says::thinking("Hm.").say(&"wordsinarow".repeat(random.usize(1..300)));
    match random.u8(..16) {
        0 => Says::error(400, "prompt is too long"),
        1 => Says::error(429, "usage_limit").header("retry-after-ms", "20"),
        2 => Says::error(429, "used up").header("retry-after", "7200"),
        3 => Says::error(400, "no"),
        4 => reply.stall(),
        _ if request.tools().is_empty() => Says::text("SUMMARY"),
        5 | 6 => reply.call("bash", json!({ "command": "seq 900; sleep 0.01; touch made" })),
        7 | 8 => {
            reply.call("task", json!({ "prompt": "a" })).call("task", json!({ "prompt": "b" }))
        }
        9 => reply.call("question", json!({ "question": "?" })),
        _ => reply,
    }
}

/// A request that suits what the client sees, or none.
fn any_request(random: &mut fastrand::Rng, client: &Viewer, text: &str) -> Option<Request> {
    use SessionRequest as Ask;
    let (session, view) = (client.session.clone(), &client.view);
    let delivery = random.choice([Delivery::Queue, Delivery::Steer, Delivery::Now])?;
    let mode = random.choice([PermissionMode::Ask, PermissionMode::FullAccess])?;
    Some(Request::Session(match random.u8(..16) {
        0 => Ask::Interrupt { session },
        1 => Ask::Interrupt { session: client.calls().pop()?.result.child? },
        2 => Ask::Shell { session, command: "echo hi; sleep 0.01".into() },
        3 => Ask::Compact { session, settings: settings(), focus: None },
        4 => Ask::Resume { session, mode },
        5 => Ask::RunQueue { session, mode },
        6 => Ask::Deliver { session, id: random.choice(&view.queue)?.0, delivery, mode },
        7 => Ask::Respond {
            session,
            part: view.questions.first()?.part,
            response: Response::Dismissed,
        },
        8 | 9 => {
            let part = view.approvals.first()?.part;
            return Some(ApprovalRequest::Answer { session, part, answer: Answer::Once }.into());
        }
        10 => {
            let (id, text, preamble) = (text.into(), "a note".into(), Some("Psst.".into()));
            Ask::Note { session, note: Note { id, level: Level::Info, text, preamble } }
        }
        _ => {
            let mut input = Input { delivery, ..input(text) };
            input.settings.permission_mode = mode;
            Ask::Send { session, input }
        }
    }))
}

#[test]
fn whatever_happens_no_input_is_lost_and_the_session_goes_on() {
    for seed in 0..6 {
        let mut rig = Rig::with(|config| model_row(config).context_window = Some(5000));
        let mut random = fastrand::Rng::with_seed(seed);
        let script = Mutex::new(random.fork());
        rig.mock.respond_with(move |request| any_reply(&mut script.lock().unwrap(), request));
        let mut accepted = Vec::new();
        for number in 0..40 {
            let text = format!("input {number}");
            if random.u8(..10) == 0 {
                if random.bool() {
                    rig.engine.sender().suspend();
                }
                rig.restart();
            } else if let Some(request) = any_request(&mut random, &rig.client, &text) {
                let sends = matches!(request, Request::Session(SessionRequest::Send { .. }));
                match rig.client.call::<()>(request) {
                    Ok(()) => accepted.extend(sends.then_some(text)),
                    Err(Failure {
                        code: FailureCode::SessionBusy | FailureCode::InvalidRequest,
                        ..
                    }) if !sends => {}
                    Err(failure) => panic!("seed {seed}: {failure}"),
                }
            }
            std::thread::sleep(Duration::from_millis(random.u64(..25)));
        }
        rig.client.ask(|session| SessionRequest::Interrupt { session }).unwrap();
        let held: Vec<_> = rig.client.view.queue.clone();
        for (input, _) in &held {
            rig.client.ask(|session| SessionRequest::Unqueue { session, input: *input }).unwrap();
        }
        rig.mock.respond_with(|_| Says::text("Fine."));
        rig.client.say("at last");

        let session = rig.client.session.clone();
        let mut export = |session| {
            *rig.client.call::<Box<Snapshot>>(SessionRequest::Export { session }).unwrap()
        };
        let whole = export(session);
        let messages = &whole.page.messages;
        let from_user = messages.iter().filter(|it| it.role == Role::User).map(Message::text);
        let mut kept: Vec<_> = from_user.chain(held.iter().map(|it| it.1.text())).collect();
        kept.retain(|text| text.starts_with("input"));
        kept.sort();
        accepted.sort();
        assert_eq!(kept, accepted, "seed {seed}");

        let children =
            messages.iter().flat_map(Message::calls).filter_map(|it| it.1.result.child.clone());
        for Snapshot { info, page, .. } in children.map(&mut export).chain([whole.clone()]) {
            let is_whole =
                |it: &Message| !it.is_live() && it.calls().all(|it| it.1.status.has_ended());
            assert!(info.open_turn.is_none() && page.messages.iter().all(is_whole), "seed {seed}");
        }
        assert!(messages.ends_with(&rig.client.view.page.messages), "seed {seed}");
        assert_eq!(messages.last().unwrap().text(), "Fine.", "seed {seed}");
    }
}

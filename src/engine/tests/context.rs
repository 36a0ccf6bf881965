//! Pruning and compaction, and what a long session costs.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

fn is_summary(request: &mock::Request) -> bool {
    request.tools().is_empty()
}

fn with_window(tokens: u64) -> Rig {
    Rig::with(|config| model_row(config).context_window = Some(tokens))
}

/// Reports the request's size as its tokens.
fn counted(reply: Says, request: &mock::Request) -> Says {
    reply.usage(request.size as u64 / 4, 20)
}

fn overflow() -> Says {
    Says::error(400, "prompt is too long")
}

#[test]
fn compacting_by_command_sends_a_summary_and_the_recent_messages_and_keeps_the_transcript() {
    let mut rig = Rig::new();
    let compact = |session| SessionRequest::Compact {
        session,
        settings: settings(),
        focus: Some("tests".into()),
    };
    rig.client.ask(compact).unwrap();
    rig.client.until_idle();
    assert_eq!(rig.client.texts(), ["There is nothing to compact."]);

    let long = "old ".repeat(500);
    rig.mock.reply(Says::text(&long)).reply(Says::text("yes")).reply(Says::error(400, "no luck"));
    rig.mock.reply(Says::text("SUMMARY")).reply(Says::text("ok"));
    rig.client.say("first");
    rig.client.say("recent");
    for note in ["no luck", "Compacted the conversation."] {
        rig.client.ask(compact).unwrap();
        assert_eq!(rig.client.view.status, Status::Compacting);
        rig.client.until_idle();
        assert!(rig.client.texts().last().unwrap().contains(note));
    }
    let asked = rig.mock.requests()[3].user_texts().concat();
    assert!(asked.contains(&long) && asked.ends_with("Dwell on this: tests"), "{asked}");

    rig.restart();
    rig.client.say("next");
    let request = rig.mock.wait_for_request(5);
    assert!(request.user_texts()[0].contains("SUMMARY"));
    assert_eq!(request.user_texts()[1..], ["recent", "next"]);
    assert_eq!(request.assistant_texts(), ["yes"]);
    assert_eq!(rig.client.texts()[1..3], ["first", &long]);
}

#[test]
fn near_the_limit_old_output_is_pruned_before_anything_is_summarised() {
    let mut rig = with_window(20_000);
    rig.mock.respond_with(|request| {
        assert!(!is_summary(request) && request.size < 80_000);
        counted(
            if request.results().len() < 12 { bash("seq 2000") } else { Says::text("ok") },
            request,
        )
    });
    rig.client.say("go");
    let sent = rig.mock.wait_for_request(13).results();
    assert!(sent[0].ends_with("pruned to save room.]") && sent[11].ends_with("2000\n"));
    rig.client.attach();
    assert!(rig.client.calls().iter().all(|call| call.result.output.ends_with("2000\n")));
}

#[test]
fn an_overflow_is_compacted_away_even_if_the_request_for_the_summary_overflows() {
    let mut rig = Rig::new();
    rig.mock.respond_with(|request| match request.size {
        20_000.. => overflow(),
        _ if is_summary(request) => Says::text("SUMMARY"),
        _ => Says::text("ok"),
    });
    rig.client.say(&"huge ".repeat(10_000));
    assert!(rig.client.texts()[1].contains("too long"), "unread words are never summarised");
    assert_eq!(rig.mock.requests().len(), 1);

    rig.client.say("then just this");
    assert_eq!(rig.client.texts().last().unwrap(), "ok");
    let said = rig.mock.requests().pop().unwrap().user_texts();
    assert!(said[0].contains("SUMMARY") && said[1..] == ["then just this"], "{said:?}");
}

#[test]
fn a_provider_that_always_overflows_ends_the_turn() {
    for auto_compact in [true, false] {
        let mut rig = Rig::with(|config| config.auto_compact = Some(auto_compact));
        rig.mock.reply(Says::text(&"old ".repeat(100)));
        rig.mock.respond_with(|it| if is_summary(it) { Says::text("SUMMARY") } else { overflow() });
        rig.client.say("one");
        rig.client.say("two");
        assert!(rig.client.texts().last().unwrap().contains("too long"));
        assert_eq!(rig.mock.requests().iter().any(is_summary), auto_compact);
    }
}

#[test]
fn results_stay_until_the_model_has_seen_them_and_a_turn_ends_if_none_ever_fit() {
    for (window, lines, last) in
        [(24_000, 4000, "ok"), (8000, 9000, "The model's window had no room")]
    {
        let mut rig = with_window(window);
        let steps = AtomicUsize::new(0);
        rig.mock.respond_with(move |request| {
            if is_summary(request) {
                return Says::text("SUMMARY");
            }
            let step = steps.fetch_add(1, Ordering::Relaxed);
            let seen = request.results().pop().is_some_and(|it| it.ends_with("4000\n"));
            assert!(seen || step == 0 || lines != 4000, "step {step} lost its results");
            let more = Says::text(&"wordsinarow".repeat(900))
                .call("bash", json!({ "command": format!("seq {lines}") }));
            counted(if seen && step > 5 { Says::text("ok") } else { more }, request)
        });
        rig.client.say("go");
        assert!(
            rig.client.texts().last().unwrap().starts_with(last),
            "{:?}",
            rig.client.texts().last()
        );
    }
}

#[test]
fn after_a_thousand_steps_the_database_is_at_most_three_times_its_text() {
    let mut rig = with_window(6000);
    let steps = AtomicUsize::new(1);
    rig.mock.respond_with(move |request| {
        assert!(request.size < 24_000, "the window was overrun");
        if is_summary(request) {
            return Says::text("Still counting.");
        }
        let step = steps.fetch_add(1, Ordering::Relaxed);
        let reply = Says::text(
            &format!("{step:>09}-of-a-thousand-streamed-steps-in-all-so-far ").repeat(25),
        );
        counted(
            if step < 1000 { reply.call("glob", json!({ "pattern": "*" })) } else { reply },
            request,
        )
    });
    rig.client.say("go");
    assert_eq!(rig.client.calls().len(), 999);
    let text: usize =
        rig.client.view.page.messages.iter().flat_map(Message::texts).map(str::len).sum();
    let (directory, query) = (rig.project.clone(), "thousand".into());
    assert!(
        !rig.client
            .call::<Vec<Found>>(FindRequest::Search { directory, query })
            .unwrap()
            .is_empty()
    );

    drop(rig.engine);
    let files =
        ["vireo.db", "vireo.db-wal"].map(|name| fs::metadata(rig.setup.paths.data.join(name)));
    let stored = files.iter().flatten().map(|file| file.len() as usize).sum::<usize>();
    println!("{stored} bytes hold {text}");
    assert!(stored <= 3 * text, "{stored} bytes hold {text}");
}

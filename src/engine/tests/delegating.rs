//! `task`, `question` and `todo`.

use std::sync::Barrier;

use super::*;

fn task(prompt: &str, agent: &str) -> serde_json::Value {
    json!({ "description": format!("job {prompt}"), "prompt": prompt, "agent": agent })
}

/// The first user text and the number of results, which tell the requests of a test apart.
fn place(request: &mock::Request) -> (String, usize) {
    (request.user_texts().remove(0), request.results().len())
}

fn children(viewer: &Viewer) -> Vec<SessionId> {
    viewer.calls().into_iter().filter_map(|call| call.result.child).collect()
}

#[test]
fn subagents_run_side_by_side_and_their_cost_is_the_parents() {
    let mut rig = Rig::with(|config| {
        let row = model_row(config);
        (row.input_price, row.output_price) = (Some(2500.0), Some(0.0));
    });
    // Neither is answered until both have asked.
    let both = Barrier::new(2);
    rig.mock.respond_with(move |request| match place(request) {
        (text, 0) if text == "go" => {
            Says::tool("task", task("a", "build")).call("task", task("b", "plan"))
        }
        (text, _) if text == "go" => Says::text("ok"),
        (text, _) => {
            both.wait();
            Says::text(&format!("{text} has {}", request.tools().join(" ")))
        }
    });
    rig.client.say("go");
    assert_eq!(
        rig.mock.requests()[3].results(),
        ["a has read write edit bash grep glob fetch job", "b has read grep glob fetch"]
    );
    assert_eq!(rig.client.view.info.cost, Some(1.0));
    let list = SessionRequest::List { directory: rig.project.clone(), limit: None };
    assert_eq!(rig.client.call::<Vec<SessionInfo>>(list).unwrap().len(), 1);
    let spent: Vec<Spending> =
        rig.client.call(SessionRequest::Usage { by: Grouping::Session }).unwrap();
    assert!(matches!(spent[..], [Spending { requests: 4, cost: Some(1.0), .. }]), "{spent:?}");

    let mut child = rig.viewer(&children(&rig.client)[0]);
    child.attach();
    assert_eq!((&*child.view.info.title, child.texts().len()), ("job a", 2));
    let send = |session| SessionRequest::Send { session, input: input("escape") };
    assert!(child.ask(send).unwrap_err().message.contains("only be read"));
    rig.client.ask(|session| SessionRequest::Delete { session }).unwrap();
    let gone = child.ask(|session| SessionRequest::Attach { session });
    assert_eq!(gone.unwrap_err().code, FailureCode::SessionNotFound);
}

#[test]
fn a_subagent_has_no_more_rights_than_its_parent() {
    let limits: [fn(&mut TurnSettings); 3] = [
        |settings| settings.agent = Some("plan".into()),
        |settings| settings.permission_mode = PermissionMode::ReadOnly,
        |settings| settings.tools = Some(vec!["task".into(), "read".into()]),
    ];
    for limit in limits {
        let mut rig = Rig::new();
        rig.mock.reply(Says::tool("task", task("a", "build")));
        let write = json!({ "path": "made", "content": "" });
        rig.mock
            .reply(bash("touch made").call("write", write).call("task", task("deeper", "build")));
        rig.mock.respond_with(|_| Says::text("ok"));
        let mut input = input("go");
        limit(&mut input.settings);
        rig.client.send(input);
        rig.client.until_idle();
        assert!(!rig.project.join("made").exists());
        assert!(rig.mock.requests()[2].results()[2].contains("no tool `task`"));
    }
}

#[test]
fn a_subagents_approvals_come_to_its_parent_one_at_a_time() {
    let mut rig = Rig::with(|config| config.permission.ask.push("read".parse().unwrap()));
    fs::write(rig.project.join("a"), "first").unwrap();
    fs::write(rig.project.join("b"), "second").unwrap();
    rig.mock.reply(Says::tool("task", task("look", "plan")));
    rig.mock.reply(Says::tool("read", json!({ "path": "a" })).call("read", json!({ "path": "b" })));
    rig.mock.respond_with(|_| Says::text("ok"));
    rig.client.send(input("go"));
    let mut answered = Vec::new();
    for from_child in [false, true] {
        rig.client.until(|view| view.approvals.iter().any(|it| !answered.contains(&it.subject)));
        let mut child = rig.viewer(&children(&rig.client)[0]);
        child.attach();
        assert_eq!((child.view.approvals.len(), rig.client.view.approvals.len()), (1, 1));
        answered.push(child.view.approvals[0].subject.clone());
        let viewer = if from_child { &mut child } else { &mut rig.client };
        let (session, part) = (viewer.session.clone(), viewer.view.approvals[0].part);
        viewer.call::<()>(ApprovalRequest::Answer { session, part, answer: Answer::Once }).unwrap();
    }
    rig.client.until_idle();
    let results = rig.mock.requests()[2].results();
    assert!(results[0].contains("first") && results[1].contains("second"), "{results:?}");
}

#[test]
fn a_subagent_stops_alone_or_with_the_turn_and_is_settled_after_a_shutdown() {
    for suspends in [false, true] {
        let mut rig = Rig::new();
        rig.mock.respond_with(|request| match place(request) {
            (text, 0) if text == "go" => {
                Says::tool("task", task("a", "")).call("task", task("b", ""))
            }
            _ => Says::text("Working").stall(),
        });
        rig.client.send(input("go"));
        rig.client.until(|view| {
            view.page
                .messages
                .iter()
                .flat_map(Message::calls)
                .filter(|it| it.1.result.child.is_some())
                .count()
                == 2
        });
        let ids = children(&rig.client);
        let mut first = rig.viewer(&ids[0]);
        first.attach();
        first.until_shown("Working");
        first.ask(|session| SessionRequest::Interrupt { session }).unwrap();
        rig.client.until(|view| view.page.messages[1].calls().any(|it| it.1.status.has_ended()));
        let statuses: Vec<_> = rig.client.calls().iter().map(|call| call.status).collect();
        assert_eq!(statuses, [ToolStatus::Error, ToolStatus::Running]);

        if suspends {
            rig.engine.sender().suspend();
        }
        rig.restart();
        let mut second = rig.viewer(&ids[1]);
        second.attach();
        let note = if suspends {
            "Not resumed: vireo stopped before this subagent finished."
        } else {
            "Interrupted."
        };
        assert_eq!(second.texts().last().unwrap(), note);
        let call = &rig.client.calls()[1];
        assert_eq!(call.result.summary, if suspends { "cut off" } else { "stopped" });
        assert_eq!(call.result.child.as_ref(), Some(&ids[1]));
    }
}

#[test]
fn a_question_waits_for_its_answer_and_todos_are_kept() {
    let mut rig = Rig::new();
    let question = json!({ "question": "Which?", "choices": ["red", "blue"] });
    let todos = json!({ "todos": [{ "content": "paint", "status": "in_progress" }] });
    let calls = Says::tool("question", question).call("todo", todos);
    rig.mock.reply(calls.call("todo", json!({ "todos": 3 })).call("task", task("a", "nobody")));
    rig.mock.reply(Says::text("ok"));
    rig.client.send(input("go"));
    rig.client.until(|view| view.status == Status::Waiting);
    rig.client.attach();
    let Question { part, choices, .. } = rig.client.view.questions[0].clone();
    assert_eq!(choices, ["red", "blue"]);
    let response = Response::Answers(vec!["green, really".into()]);
    let respond = |session| SessionRequest::Respond { session, part, response: response.clone() };
    rig.client.ask(respond).unwrap();
    assert!(rig.client.ask(respond).is_err());
    rig.client.until_idle();

    let results = rig.mock.requests()[1].results();
    assert_eq!(results[..2], ["The user answered: green, really", "[>] paint"]);
    assert!(results[2].starts_with("Bad arguments") && results[3].contains("no subagent `nobody`"));
    rig.restart();
    assert_eq!(rig.client.view.todos, [Todo { text: "paint".into(), status: TodoStatus::Active }]);
}

#[test]
fn a_subagents_usage_limit_shows_as_its_parents() {
    let mut rig = Rig::new();
    rig.mock.reply(Says::tool("task", task("a", "build")));
    rig.mock
        .reply(Says::error(429, "used up").header("retry-after", "7200"))
        .reply(Says::text("ok"));
    rig.client.send(input("go"));
    rig.client.until(|view| matches!(view.status, Status::Limited { .. }));
    let session = children(&rig.client).remove(0);
    rig.client.call::<()>(SessionRequest::Interrupt { session }).unwrap();
    rig.client.until_idle();
    assert!(matches!(rig.client.statuses[..], [_, _, Status::Working, Status::Idle]));
    assert_eq!(rig.client.texts(), ["go", "ok"]);
}

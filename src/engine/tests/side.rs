//! Side conversations: what they inherit, what they are told, what they may do, and how they end.

use super::*;

const INSTRUCTION: &str = "<side-conversation>";
const NOTICE: &str = "<promoted>";

impl Rig {
    /// A client that is attached to a new side conversation.
    fn aside(&mut self, input: Input) -> Result<Viewer, Failure> {
        let mut viewer = self.viewer(&SessionId::generate());
        let (session, fork) = (self.client.session.clone(), viewer.session.clone());
        viewer.view = *viewer.call::<Box<_>>(SessionRequest::AskAside {
            session,
            fork,
            input: input.into(),
        })?;
        Ok(viewer)
    }

    fn answered_aside(&mut self, question: &str) -> Viewer {
        let mut side = self.aside(input(question)).unwrap();
        side.until_idle();
        side
    }

    fn listed(&mut self) -> Vec<String> {
        let request = SessionRequest::List { directory: self.project.clone(), limit: None };
        let all: Vec<SessionInfo> = self.client.call(request).unwrap();
        all.into_iter().map(|it| it.title).collect()
    }

    fn sides(&mut self) -> Vec<SessionId> {
        self.client.attach();
        self.client.view.sides.clone()
    }

    /// How often the last request holds the instruction, and the notice.
    fn told(&self) -> [usize; 2] {
        let body = self.last_request().body.to_string();
        [INSTRUCTION, NOTICE].map(|it| body.matches(it).count())
    }

    /// What the user said in the last request.
    fn said(&self) -> Vec<String> {
        let mut texts = self.last_request().user_texts();
        texts.retain(|it| !it.starts_with(INSTRUCTION));
        texts
    }
}

fn begun() -> Rig {
    let mut rig = Rig::new();
    rig.mock.reply(Says::text("one")).respond_with(|_| Says::text("ok"));
    rig.client.say("first");
    rig
}

#[test]
fn a_question_in_mid_stream_holds_no_part_of_the_running_turn_which_goes_on() {
    let (mut rig, gate) = (begun(), Gate::default());
    rig.mock.reply(bash("echo RUNNING")).reply(Says::text("RUNNING half").hold(&gate).say("!"));
    rig.client.send(input("RUNNING task"));
    rig.client.until_shown("RUNNING half");

    let side = rig.answered_aside("why?");
    assert!(!rig.last_request().body.to_string().contains("RUNNING"));
    assert_eq!(rig.said(), ["first", "why?"]);
    assert_eq!(side.texts(), ["why?", "ok"]);
    gate.open();
    rig.client.until_idle();
    assert_eq!(rig.client.texts(), ["first", "one", "RUNNING task", "RUNNING half!"]);
}

#[test]
fn it_forks_before_a_turn_that_broke_and_at_the_head_if_none_has_completed() {
    let mut rig = begun();
    rig.mock.reply(Says::error(400, "no luck"));
    rig.client.say("broken");
    rig.answered_aside("why?");
    assert_eq!(rig.said(), ["first", "why?"]);

    let (mut rig, gate) = (Rig::new(), Gate::default());
    rig.mock.reply(bash("echo done")).reply(Says::text("STREAMING").hold(&gate));
    rig.mock.respond_with(|_| Says::text("ok"));
    rig.client.send(input("first"));
    rig.client.until_shown("STREAMING");
    rig.answered_aside("why?");
    assert_eq!(rig.said(), ["first", "why?"]);
    assert_eq!(rig.last_request().results(), ["done\n"]);
    assert!(rig.last_request().assistant_texts().is_empty());
    gate.open();
}

#[test]
fn each_message_carries_the_instruction_until_promotion_and_the_notice_after_it() {
    let mut rig = begun();
    let mut side = rig.answered_aside("why?\nat length");
    assert_eq!(rig.told(), [1, 0]);
    side.say("and then?");
    assert_eq!(rig.told(), [2, 0]);
    assert!(!rig.last_request().tools().contains(&"task".to_owned()));
    assert_eq!(side.texts(), ["why?\nat length", "ok", "and then?", "ok"]);
    assert_eq!((rig.listed(), rig.sides()), (vec!["first".into()], vec![side.session.clone()]));
    assert!(side.go(Move::Back(1)).unwrap_err().message.contains("promote"));

    side.ask(|session| SessionRequest::Promote { session }).unwrap();
    assert_eq!((rig.listed(), rig.sides()), (vec!["why?".into(), "first".into()], vec![]));
    for count in [1, 2] {
        side.say("go on");
        assert_eq!(rig.told(), [0, count]);
    }
    assert!(rig.last_request().tools().contains(&"task".to_owned()));
    rig.client.say("main");
    assert_eq!(rig.told(), [0, 0]);
    let again = side.ask(|session| SessionRequest::Discard { session });
    assert!(again.unwrap_err().message.contains("not a side conversation"));
}

#[test]
fn a_summary_carries_the_instruction_only_if_it_is_the_side_conversations_own() {
    let compact = |session| SessionRequest::Compact { session, settings: settings(), focus: None };
    let mut rig = begun();
    rig.mock.reply(Says::text(&"long ".repeat(500)));
    rig.client.say("second");
    rig.client.say("third");
    rig.client.ask(compact).unwrap();
    rig.client.until_idle();
    rig.mock.reply(Says::text(&"long ".repeat(500)));
    let mut side = rig.answered_aside("why?");
    assert!(rig.said()[0].contains("<summary>"));
    assert_eq!(rig.told(), [1, 0]);

    side.say("recent");
    side.ask(compact).unwrap();
    side.until_idle();
    assert_eq!(rig.told(), [0, 0], "it must not get into the summary itself");
    side.say("next");
    assert!(rig.last_request().user_texts()[1].starts_with(INSTRUCTION));
}

#[test]
fn whatever_the_mode_and_the_rules_it_asks_before_a_change_and_starts_no_subagent() {
    let mut rig =
        Rig::with(|config| config.permission.allow = vec!["bash(touch *)".parse().unwrap()]);
    fs::write(rig.project.join("a.txt"), "apples").unwrap();
    rig.mock.reply(Says::text("one"));
    rig.client.say("first");
    rig.mock.reply(Says::tool("read", json!({ "path": "a.txt" })));
    rig.mock.reply(Says::tool("task", json!({ "description": "go", "prompt": "go" })));
    rig.mock.reply(Says::tool("write", json!({ "path": "denied", "content": "" })));
    rig.mock.reply(bash("touch allowed")).reply(Says::text("ok"));

    let mut side = rig.aside(input("try")).unwrap();
    for (tool, answer) in
        [("write", Answer::Deny { message: Some("no".into()) }), ("bash", Answer::Once)]
    {
        side.until(|view| view.approvals.first().is_some_and(|it| it.tool == tool));
        let Approval { part, rules, .. } = side.view.approvals[0].clone();
        assert!(rules.is_empty() && !rig.project.join("allowed").exists());
        let session = side.session.clone();
        side.call::<()>(ApprovalRequest::Answer { session, part, answer }).unwrap();
    }
    side.until_idle();
    let statuses: Vec<_> =
        side.calls().iter().map(|it| it.status == ToolStatus::Completed).collect();
    assert_eq!(statuses, [true, false, false, true]);
    assert!(rig.project.join("allowed").exists() && !rig.project.join("denied").exists());
}

#[test]
fn a_question_that_is_refused_leaves_no_fork_and_no_link() {
    let mut rig = begun();
    let mut unknown = input("why?");
    unknown.settings.model = "nowhere/model".parse().unwrap();
    let mut side = rig.viewer(&SessionId::generate());
    for input in [unknown, input(" ")] {
        let (session, fork) = (rig.client.session.clone(), side.session.clone());
        side.call::<()>(SessionRequest::AskAside { session, fork, input: input.into() })
            .unwrap_err();
        let attached = side.ask(|session| SessionRequest::Attach { session });
        assert_eq!(attached.unwrap_err().code, FailureCode::SessionNotFound);
    }
    assert_eq!((rig.listed(), rig.sides()), (vec!["first".into()], vec![]));
}

#[test]
fn it_outlasts_a_restart_and_its_parent_and_a_discard_stops_and_deletes_it() {
    let mut rig = begun();
    let kept = rig.answered_aside("kept").session;
    rig.mock.reply(Says::text("endless").stall());
    let mut side = rig.aside(input("discarded")).unwrap();
    side.until_shown("endless");
    side.ask(|session| SessionRequest::Discard { session }).unwrap();
    let attached = side.ask(|session| SessionRequest::Attach { session });
    assert_eq!(attached.unwrap_err().code, FailureCode::SessionNotFound);

    rig.restart();
    assert_eq!(rig.sides(), std::slice::from_ref(&kept));
    rig.client.ask(|session| SessionRequest::Delete { session }).unwrap();
    assert_eq!(rig.listed(), ["kept"]);
    let mut side = rig.viewer(&kept);
    side.attach();
    side.say("still?");
    assert_eq!(rig.said(), ["first", "kept", "still?"]);
}

#[test]
fn one_that_cannot_be_deleted_is_listed_and_keeps_its_limits() {
    let mut rig = begun();
    let mut side = rig.answered_aside("why?");
    assert_eq!(rig.listed(), ["first"]);
    let claim = Store::open(&rig.setup.paths.data).unwrap().claim(&side.session).unwrap();
    let discarded = side.ask(|session| SessionRequest::Discard { session });
    assert_eq!(discarded.unwrap_err().code, FailureCode::SessionBusy);
    assert_eq!((rig.listed(), rig.sides()), (vec!["why?".into(), "first".into()], vec![]));
    drop(claim);
    side.say("more");
    assert_eq!(rig.told(), [2, 0]);
}

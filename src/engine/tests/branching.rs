//! Forks and moves of the head, as the model and a client see them.

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0";

impl Rig {
    /// A client that is attached to a new fork.
    pub(super) fn fork(&mut self, at: Option<MessageId>) -> Result<Viewer, Failure> {
        let mut viewer = self.viewer(&SessionId::generate());
        let (session, fork) = (self.client.session.clone(), viewer.session.clone());
        viewer.call::<SessionInfo>(SessionRequest::Fork { session, at, fork })?;
        viewer.attach();
        Ok(viewer)
    }

    pub(super) fn last_request(&self) -> mock::Request {
        self.mock.requests().pop().unwrap()
    }
}

impl Viewer {
    pub(super) fn go(&mut self, to: Move) -> Result<(), Failure> {
        self.travel(to, Extent::Conversation).map(drop)
    }
}

#[test]
fn an_undone_turn_leaves_the_request_with_its_todos_and_its_summary_and_can_come_back() {
    let mut rig = Rig::new();
    let todos = json!({ "todos": [{ "text": "plan", "status": "active" }] });
    rig.mock.reply(Says::text(&"old ".repeat(500)).usage(600, 1));
    rig.mock.reply(Says::tool("todo", todos)).reply(Says::text("two").usage(900, 1));
    rig.mock.reply(Says::text("SUMMARY")).respond_with(|_| Says::text("ok"));
    rig.client.say("first");
    rig.client.say("second");
    let compact = |session| SessionRequest::Compact { session, settings: settings(), focus: None };
    rig.client.ask(compact).unwrap();
    rig.client.until_idle();

    rig.client.go(Move::Back(1)).unwrap();
    let followed = rig.client.view.clone();
    assert_eq!((followed.todos.len(), followed.info.context_tokens), (0, 601));
    rig.restart();
    assert_eq!((&rig.client.view.page, &rig.client.view.info), (&followed.page, &followed.info));
    rig.client.say("instead");
    assert_eq!(rig.last_request().user_texts(), ["first", "instead"]);

    rig.client.go(Move::Older(1)).unwrap();
    assert_eq!(rig.client.view.todos.len(), 1);
    rig.client.say("third");
    let said = rig.last_request().user_texts().concat();
    assert!(
        said.contains("SUMMARY") && said.ends_with("third") && !said.contains("instead"),
        "{said}"
    );
}

#[test]
fn a_running_session_can_be_forked_short_of_what_streams_but_its_head_cannot_be_moved() {
    let (mut rig, gate) = (Rig::new(), Gate::default());
    assert_eq!(rig.fork(None).err().unwrap().message, "there is no conversation to fork yet");
    rig.mock.reply(Says::text("one")).reply(Says::text("half").hold(&gate));
    rig.client.say("first");
    rig.client.send(input("second"));
    rig.client.until_shown("half");
    let id = |rig: &Rig, index: usize| Some(rig.client.view.page.messages[index].id);

    assert_eq!(rig.client.go(Move::Back(1)).unwrap_err().code, FailureCode::SessionBusy);
    assert_eq!(rig.fork(None).unwrap().texts(), ["first", "one"]);
    assert_eq!(rig.fork(id(&rig, 0)).unwrap().texts(), ["first"]);
    let at_question = rig.fork(id(&rig, 2)).unwrap();
    assert_eq!((at_question.texts().len(), at_question.view.info.open_turn), (3, None));
    assert!(rig.fork(id(&rig, 3)).err().unwrap().message.contains("not finished"));
    assert!(rig.fork(Some(MessageId(999))).err().unwrap().message.contains("no message 999"));
    gate.open();
}

#[test]
fn a_fork_keeps_its_images_and_subagents_when_its_parent_goes_and_pays_only_for_itself() {
    let clear = |session| SessionRequest::Clear { session, force: false };
    for lose in [|session| SessionRequest::Delete { session }, clear] {
        let mut rig = Rig::new();
        fs::write(rig.project.join("a.png"), PNG).unwrap();
        rig.mock.reply(Says::tool("task", json!({ "description": "look", "prompt": "look" })));
        rig.mock.respond_with(|_| Says::text("ok"));
        rig.client.say("see @a.png");
        let mut fork = rig.fork(None).unwrap();
        assert_eq!(fork.view.info.title, "see @a.png (fork)");
        fork.say("before");
        assert!(rig.last_request().body.to_string().contains("image/png"));

        rig.client.ask(lose).unwrap();
        fork.say("after");
        assert!(rig.last_request().body.to_string().contains("image/png"));
        let mut child = rig.viewer(fork.calls()[0].result.child.as_ref().unwrap());
        child.attach();
        assert_eq!(child.texts(), ["look", "ok"]);
        let spent: Vec<Spending> =
            fork.call(SessionRequest::Usage { by: Grouping::Session }).unwrap();
        assert_eq!(spent.iter().find(|it| it.key == fork.session.0).unwrap().requests, 2);
    }
}

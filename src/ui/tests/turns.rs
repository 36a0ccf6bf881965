//! What stands above the prompt during a turn, and what no race or resync may do to it.

use super::rig::{Rig, Talk};
use super::*;

const PART: PartId = PartId { message: MessageId(6), index: 0 };

fn record(seq: i64, change: Change) -> SessionEvent {
    SessionEvent::Recorded(Record { seq: Seq(seq), at: Timestamp(0), change })
}

fn question() -> SessionEvent {
    SessionEvent::Questioned(Question {
        part: PART,
        text: "Which clock should the tests use? 時計".into(),
        choices: vec!["A fake one".into(), "The wall clock, with a wider margin than now".into()],
        multiple: true,
    })
}

fn queue(rig: &mut Rig) {
    for (seq, text, delivery) in
        [(901, "also the\njitter 🎲", Delivery::Steer), (902, "then commit", Delivery::Queue)]
    {
        let input = Input { delivery, ..Input::new(vec![Part::text(text)], Default::default()) };
        rig.tell("s", record(seq, Change::InputQueued { input }));
    }
}

fn plan(rig: &mut Rig) {
    let todo = |number: usize| Todo {
        text: format!("step {number} of the plan"),
        status: match number {
            ..9 => TodoStatus::Done,
            9 => TodoStatus::Active,
            _ => TodoStatus::Pending,
        },
    };
    rig.tell("s", record(900, Change::TodosSet { todos: (1..=20).map(todo).collect() }));
}

/// With todos, a queue and a question.
pub fn fill(rig: &mut Rig) {
    plan(rig);
    queue(rig);
    rig.tell("s", question());
}

fn views(width: u16, height: u16) -> String {
    let view = |prepare: fn(&mut Rig), keys: &str| {
        let mut rig = Rig::new(Talk::of_turns(1));
        prepare(rig.resize(width, height).keys("i"));
        rig.keys(keys).screen()
    };
    let ask = |rig: &mut Rig| {
        rig.tell("s", SessionEvent::Status(Status::Waiting)).tell("s", question());
    };
    let views = [
        ("question", view(ask, "")),
        ("answering", view(ask, "<C-g>r<CR>")),
        ("todo", view(plan, "")),
        ("all todos", view(plan, "<C-g>st")),
        ("held queue", view(queue, "")),
        ("queue picker", view(queue, "<C-g>qq")),
        ("everything", view(fill, "")),
        ("clear", view(|_| {}, "/clear<CR>")),
    ];
    views.map(|(name, screen)| format!("==== {name}\n{screen}")).concat()
}

at_three_sizes!(views);

#[test]
fn a_request_that_was_never_drawn_cannot_be_answered() {
    let approval = || SessionEvent::Asked(snapshot().approvals.remove(0));
    for (request, keys) in [(approval(), "<C-g>y"), (question(), "<C-g>R")] {
        // The same part in another session.
        let mut rig = Rig::new(Talk::of_turns(1));
        rig.sessions.insert("t".into(), Talk::of_turns(1).0);
        rig.keys(":sessions t<CR>").tell("s", request.clone()).tell("t", request.clone());
        rig.keys(&format!("gt{keys}"));
        assert!(rig.ui.threads().all(Thread::is_asking));

        // The same part again, as from a subagent.
        Key::sequence(keys).into_iter().for_each(|key| rig.ui.key(key, &mut Impatient));
        assert!(!rig.ui.thread.is_asking());
        rig.ui.event(Event::Session { session: SessionId("s".into()), event: request });
        assert!(rig.keys(keys).ui.thread.is_asking());
    }
}

#[test]
fn a_resync_keeps_the_windows_and_the_place_in_them() {
    let mut rig = Rig::new(Talk::of_turns(200)).with_file("a", "a file");
    rig.keys("ia draft<Esc>:vs a<CR><C-w>w").keys("gg").keys("/answer 70<CR>w");
    let (screen, line) = (rig.screen(), rig.line());
    assert_eq!(line, "answer |70.");
    rig.sessions.insert("s".into(), Talk::of_turns(900).0);
    rig.tell("s", SessionEvent::Lagged);
    assert_eq!(
        (rig.screen().replace("new below", "more below").replace('─', ""), rig.line()),
        (screen.replace('─', ""), line)
    );
    rig.keys("G").shows("answer 899.");
}

#[test]
fn a_session_deleted_elsewhere_leaves_its_draft_in_a_new_one() {
    let mut rig = Rig::new(Talk::of_turns(1));
    rig.sessions.insert("t".into(), Talk::default().user("doomed").0);
    rig.keys(":sessions t<CR>").keys("ihalf a");
    rig.sessions.remove("t");
    rig.tell("t", SessionEvent::Deleted).shows("“doomed” was deleted elsewhere.");
    assert_eq!(rig.keys(" thought").prompt(), "half a thought");
    assert_eq!((rig.ui.session(), rig.ui.tab_count()), (None, 2));
}

#[test]
fn the_status_line_shows_a_mode_that_is_left_for_one_command() {
    let mut rig = Rig::new(Talk::of_turns(1));
    rig.keys("iab<C-o>").shows(" (insert) ").keys("v").shows(" (insert) VISUAL ");
    rig.keys("y").shows(" INSERT ").hides("(insert)");
    rig.keys("<Insert><C-o>").shows(" (replace) ").keys("0<Esc>").shows(" NORMAL ");
}

/// Answers the request that the interface has just made.
fn reply(rig: &mut Rig, result: Result<Reply, Failure>) {
    let Some(Effect::Request(request, _)) = rig.ui.next_effect() else { panic!("none was made") };
    rig.ui.event(Event::Reply { request, result });
    rig.settle();
}

#[test]
fn words_that_come_too_late_are_left_in_the_prompt() {
    for keys in ["<C-g>rmy words", "<Space>qa<C-u>my words"] {
        let mut rig = Rig::new(Talk::of_turns(1));
        fill(&mut rig);
        rig.keys(keys).ui.key(Key::sequence("<CR>")[0], &mut Impatient);
        reply(&mut rig, Err(Failure::invalid("too late")));
        assert_eq!(rig.shows("too late").prompt(), "my words");
    }
}

#[test]
fn catching_up_brings_what_was_missed_and_what_waits() {
    let mut rig = Rig::new(Talk::of_turns(1));
    rig.tell("s", SessionEvent::Asked(snapshot().approvals.remove(0)));
    rig.ui.event(Event::Session { session: SessionId("s".into()), event: SessionEvent::Lagged });
    let SessionEvent::Questioned(question) = question() else { unreachable!() };
    let todos = vec![Todo { text: "missed".into(), status: TodoStatus::Active }];
    let missed = CatchUp::Missed {
        records: vec![Record { seq: Seq(7), at: Timestamp(0), change: Change::TodosSet { todos } }],
        live: vec![(PART, Part::text("answer 0, grown."))],
        status: Status::Waiting,
        approvals: Vec::new(),
        questions: vec![question],
    };
    reply(&mut rig, Ok(Reply::CatchUp(missed)));
    rig.shows("▸ missed").shows("grown.").shows("? Which clock").shows("waiting").hides("allow");
}

#[test]
fn an_interrupt_cannot_lose_a_message_that_is_being_taken_back() {
    let mut rig = Rig::new(Talk::of_turns(1));
    queue(&mut rig);
    assert_eq!(rig.keys("<Space>qe<C-c>").prompt(), "then commit");
}

#[test]
fn no_part_of_a_long_request_is_left_out_unsaid() {
    let subject = format!("{} the end", "word ".repeat(1000));
    let approval =
        Approval { tool: "mail".into(), subject, diff: None, ..snapshot().approvals.remove(0) };
    let mut rig = Rig::new(Talk::of_turns(1));
    rig.tell("s", SessionEvent::Asked(approval)).shows("there is more");
    rig.resize(300, 60).shows("the end").hides("there is more");
}

mod branching;

use std::fs;

use super::*;
use crate::protocol::*;

fn session(store: &Store) -> SessionId {
    let id = SessionId::generate();
    store.create(&id, Path::new("/project"), None).unwrap();
    id
}

fn input(text: &str) -> Input {
    let settings = TurnSettings { model: "a/b".parse().unwrap(), ..TurnSettings::default() };
    Input::new(vec![Part::text(text), Part::Hidden { text: "psst".into() }], settings)
}

/// Writes turns of random shape, as the engine would.
fn converse(store: &Store, claim: &Claim, random: &mut fastrand::Rng) {
    let append = |change| store.append(claim, change).unwrap().seq.0;
    let mut late = Vec::new();
    for turn in 0..random.usize(1..6) {
        let mut queued = (0..random.usize(..4))
            .map(|_| InputId(append(Change::InputQueued { input: input("q") })))
            .collect::<Vec<_>>();
        match random.u8(..8) {
            0 => _ = append(Change::Cleared { settings: None }),
            1 => _ = append(Change::Renamed { title: "mine".into() }),
            2 => _ = append(Change::TitleSet { title: turn.to_string() }),
            3 => {
                _ = queued
                    .first()
                    .map(|&id| append(Change::InputEdited { id, input: input("edited") }))
            }
            4 => {
                let message = MessageId(append(Change::ShellStarted { command: "ls".into() }));
                let (id, result) = (PartId { message, index: 0 }, ToolResult::new("a", ""));
                append(Change::ToolFinished { id, status: ToolStatus::Error, result });
            }
            _ => {}
        }
        let turn = TurnId(append(Change::TurnStarted {
            input: input(&turn.to_string()),
            queued: queued.pop(),
        }));
        if let Some(queued) = queued.pop() {
            append(Change::InputJoined { turn, queued, parts: input("steer").parts });
        }
        // News of calls that ended long ago, or whose message is gone.
        for id in late.drain(..) {
            append(Change::TaskStarted { id, child: SessionId("late".into()) });
        }
        for _ in 0..random.usize(..4) {
            let model = "a/b".parse().unwrap();
            let message = MessageId(append(Change::StepStarted { turn, model }));
            let parts: Vec<_> =
                (0..random.usize(..4)).map(|index| PartId { message, index }).collect();
            for &id in &parts {
                let mut part =
                    if random.bool() { Part::text("") } else { Part::Tool(ToolCall::default()) };
                append(Change::PartOpened { id, part: part.clone() });
                part.grow("partial \0 é");
                store.save_partial(claim, id, &part).unwrap();
                part.grow(" and the rest");
                append(Change::PartClosed { id, part });
            }
            late.extend(&parts);
            if random.u8(..4) == 0 {
                append(Change::StepDiscarded { message });
                continue;
            }
            let usage = Usage { input: random.u64(..999), ..Usage::default() };
            let result = StepResult { finish: Finish::Stop, usage, cost: Some(0.25) };
            append(Change::StepFinished { message, result });
            for &id in parts.iter().chain(&parts) {
                append(Change::ToolStarted { id });
                let result = ToolResult::new(random.u8(..).to_string(), "");
                append(Change::ToolFinished { id, status: ToolStatus::Completed, result });
            }
        }
        let outcome = if random.bool() { Outcome::Completed } else { Outcome::Interrupted };
        append(Change::TurnEnded { turn, outcome });
    }
}

#[test]
fn replay_equals_the_projection_and_pages_add_up() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    for seed in 0..30 {
        let id = session(&store);
        let mut info = store.head(&id).unwrap().info;
        converse(&store, &store.claim(&id).unwrap(), &mut fastrand::Rng::with_seed(seed));

        let whole = store.snapshot(&id, None).unwrap();
        let (mut replayed, mut queue) = (Vec::new(), Vec::new());
        for record in store.records(&id, Seq(0), whole.seq).unwrap() {
            record.effect().apply(&mut replayed);
            record.update_queue(&mut queue);
            info.apply(&record);
        }
        assert_eq!((&whole.page.messages, whole.info, whole.queue), (&replayed, info, queue));

        let mut page = store.snapshot(&id, Some(2)).unwrap().page;
        while page.has_earlier {
            let earlier = store.page(&id, PageAt::Before(page.messages[0].id), 2).unwrap();
            page = Page { messages: [earlier.messages, page.messages].concat(), ..earlier };
        }
        assert_eq!(page.messages, replayed, "seed {seed}");
    }
}

#[test]
fn one_claim_at_a_time_and_a_deposed_one_cannot_write() {
    let data = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| Store::open(data.path()).unwrap());
    let id = session(&first);
    let old = first.claim(&id).unwrap();
    assert!(matches!(second.claim(&id), Err(StoreError::Claimed(_))));

    fs::remove_file(first.lock_path(old.key)).unwrap();
    let new = second.claim(&id).unwrap();
    let title = || Change::TitleSet { title: "t".into() };
    assert!(matches!(first.append(&old, title()), Err(StoreError::Deposed(_))));
    assert_eq!(second.append(&new, title()).unwrap().seq, Seq(2));
}

#[test]
fn deleting_a_session_leaves_none_of_its_rows() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    let claim = store.claim(&session(&store)).unwrap();
    converse(&store, &claim, &mut fastrand::Rng::with_seed(1));
    store.append(&claim, Change::InputQueued { input: input("later") }).unwrap();
    store.delete(claim).unwrap();
    for table in ["sessions", "events", "messages", "parts", "partials", "queue"] {
        let sql = format!("SELECT count(*) FROM {table}");
        assert_eq!(store.query(&sql, [], |row| row.get::<_, i64>(0)).unwrap(), [0], "{table}");
    }
}

#[test]
fn a_full_disk_refuses_the_change_whole() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    let id = session(&store);
    let (claim, before) = (store.claim(&id).unwrap(), store.snapshot(&id, None).unwrap());
    let start = || Change::TurnStarted { input: input(&"long ".repeat(9999)), queued: None };
    store.connection.pragma_update(None, "max_page_count", 1).unwrap();
    assert!(matches!(store.append(&claim, start()), Err(StoreError::Full)));
    assert_eq!(store.snapshot(&id, None).unwrap(), before);
    store.connection.pragma_update(None, "max_page_count", 1 << 20).unwrap();
    assert_eq!(store.append(&claim, start()).unwrap().seq, Seq(2));
}

#[test]
fn the_thousandth_step_takes_no_more_work_than_the_second() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    let session = session(&store);
    let claim = store.claim(&session).unwrap();
    let append = |change| store.append(&claim, change).unwrap().seq.0;
    let turn = TurnId(append(Change::TurnStarted { input: input("go"), queued: None }));
    let step = |_| {
        let message =
            MessageId(append(Change::StepStarted { turn, model: "a/b".parse().unwrap() }));
        let (id, part) = (PartId { message, index: 0 }, Part::Tool(ToolCall::default()));
        append(Change::PartOpened { id, part: part.clone() });
        store.save_partial(&claim, id, &part).unwrap();
        append(Change::PartClosed { id, part });
        append(Change::StepFinished { message, result: StepResult::default() });
        append(Change::ToolStarted { id });
        append(Change::ToolFinished {
            id,
            status: ToolStatus::Completed,
            result: ToolResult::default(),
        });
        store.queue(&session).unwrap();
        store.instructions.take()
    };
    let work: Vec<_> = (0..1000).map(step).collect();
    assert!(work[1] > 0 && work[999] <= work[1], "{} against {}", work[999], work[1]);
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    store.connection.pragma_update(None, "user_version", 99).unwrap();
    drop(store);
    let before = fs::read(data.path().join("vireo.db")).unwrap();

    let error = Store::open(data.path()).err().unwrap();
    assert!(
        matches!(error, StoreError::Newer { found: 99, known, .. } if known == MIGRATIONS.len()),
        "{error}"
    );
    assert_eq!(fs::read(data.path().join("vireo.db")).unwrap(), before);
    assert_eq!(fs::read_dir(data.path()).unwrap().count(), 1);
}

#[test]
fn history_keeps_the_last_use_of_each_prompt() {
    let folder = tempfile::tempdir().unwrap();
    let state = State::open(folder.path()).unwrap();
    for text in ["a", "b", "a"] {
        state.add_history("session", text).unwrap();
    }
    assert_eq!(state.history().unwrap(), ["b", "a"]);
}

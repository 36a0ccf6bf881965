use std::fs;

use super::*;
use crate::protocol::*;

fn session(store: &Store) -> SessionId {
    let id = SessionId::generate();
    store.create(&id, Path::new("/project")).unwrap();
    id
}

fn input(text: &str) -> Input {
    let settings = TurnSettings {
        model: "a/b".parse().unwrap(),
        effort: None,
        permission_mode: PermissionMode::Ask,
        tools: None,
        extra_directories: Vec::new(),
    };
    Input { parts: vec![Part::text(text)], settings }
}

/// Writes turns of random shape, as the engine would.
fn converse(store: &Store, claim: &Claim, random: &mut fastrand::Rng) {
    let append = |change| store.append(claim, change).unwrap().seq.0;
    for turn in 0..random.usize(1..4) {
        let queued =
            random.bool().then(|| InputId(append(Change::InputQueued { input: input("q") })));
        let turn = TurnId(append(Change::TurnStarted { input: input(&turn.to_string()), queued }));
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

        let mut replayed = Vec::new();
        for record in store.records_after(&id, Seq(0)).unwrap() {
            record.effect().apply(&mut replayed);
            info.apply(&record);
        }
        let whole = store.snapshot(&id, None).unwrap();
        assert_eq!((&whole.page.messages, whole.info, whole.queue), (&replayed, info, vec![]));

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
    for table in ["sessions", "events", "messages", "parts", "queue"] {
        let sql = format!("SELECT count(*) FROM {table}");
        assert_eq!(store.query(&sql, [], |row| row.get::<_, i64>(0)).unwrap(), [0], "{table}");
    }
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    store.connection.pragma_update(None, "user_version", 99).unwrap();
    drop(store);
    let before = fs::read(data.path().join("vireo.db")).unwrap();

    let error = Store::open(data.path()).err().unwrap();
    assert!(matches!(error, StoreError::Newer { found: 99, known: 1, .. }), "{error}");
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

//! Forks and moves of the head, against a model that simply copies.

use std::collections::BTreeMap;

use super::*;

/// What a session should show, and what it showed when the head last left each turn.
#[derive(Clone, Default)]
struct Model {
    messages: Vec<Message>,
    at_turn: BTreeMap<TurnId, Vec<Message>>,
}

/// From the log alone, by remembering the messages after every change.
fn replay(store: &Store, id: &SessionId) -> (Vec<Message>, SessionInfo) {
    let head = store.head(id).unwrap();
    let SessionInfo { directory, created, .. } = head.info;
    let mut info = SessionInfo { id: id.clone(), directory, created, ..SessionInfo::default() };
    let (mut messages, mut after) = (Vec::new(), BTreeMap::<Seq, Vec<Message>>::new());
    for record in store.records(id, Seq(0), head.seq).unwrap() {
        record.effect().apply(&mut messages);
        if let Change::HeadMoved { resumes, parting, .. } = record.change {
            let then = after.range(..=resumes).next_back().unwrap().1;
            messages.extend(then.iter().filter(|it| it.id >= parting).cloned());
        }
        info.apply(&record);
        after.insert(record.seq, messages.clone());
    }
    (messages, info)
}

fn check(store: &Store, id: &SessionId, expected: &[Message]) {
    let Snapshot { page, info, .. } = store.snapshot(id, None).unwrap();
    assert_eq!(page.messages, expected);
    assert_eq!(replay(store, id), (page.messages, info));
    for (at, message) in expected.iter().enumerate().step_by(5) {
        let before = store.page(id, PageAt::Before(message.id), 3).unwrap();
        assert_eq!(
            (&before.messages[..], before.has_earlier),
            (&expected[at.saturating_sub(3)..at], at > 3)
        );
        let from = store.page(id, PageAt::From(message.id), 3).unwrap().messages;
        let end = (at + 3).min(expected.len());
        assert_eq!(from, expected[end.saturating_sub(3)..end]);
    }
}

fn say(store: &Store, id: &SessionId, text: &str) -> TurnId {
    let claim = store.claim(id).unwrap();
    let append = |change| store.append(&claim, change).unwrap().seq.0;
    let turn = TurnId(append(Change::TurnStarted { input: input(text), queued: None }));
    append(Change::TurnEnded { turn, outcome: Outcome::Completed });
    turn
}

fn go(store: &Store, id: &SessionId, to: Move) {
    let turn = store.tree(id).unwrap().target(to).unwrap();
    if let Some(change) = store.head_move(id, turn).unwrap() {
        store.append(&store.claim(id).unwrap(), change).unwrap();
    }
}

fn fork(store: &Store, id: &SessionId, cut: Cut) -> SessionId {
    store.fork(id, cut, &SessionId::generate(), "fork".into(), false).unwrap().id
}

#[test]
fn any_forks_moves_clears_and_deletions_leave_each_session_as_if_it_had_been_copied() {
    for seed in 0..12 {
        let data = tempfile::tempdir().unwrap();
        let store = Store::open(data.path()).unwrap();
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut sessions = vec![(session(&store), Model::default())];
        for _ in 0..24 {
            let which = random.usize(..sessions.len());
            let (id, model) = &mut sessions[which];
            let before = store.head(id).unwrap().seq;
            match random.u8(..10) {
                0..3 => {
                    let mut head = store.tree(id).unwrap().head;
                    converse(&store, &store.claim(id).unwrap(), random);
                    for record in store.records(id, before, Seq(i64::MAX)).unwrap() {
                        match record.change {
                            Change::TurnStarted { .. } | Change::ShellStarted { .. } => {
                                model.at_turn.insert(head, model.messages.clone());
                                head = TurnId(record.seq.0);
                            }
                            Change::Cleared { .. } => (head, model.at_turn) = Default::default(),
                            _ => {}
                        }
                        record.effect().apply(&mut model.messages);
                    }
                }
                3..6 => {
                    model.at_turn.insert(store.tree(id).unwrap().head, model.messages.clone());
                    let (turn, messages) = random.choice(&model.at_turn).unwrap();
                    go(&store, id, Move::To(*turn));
                    model.messages = messages.clone();
                }
                6..9 if !model.messages.is_empty() => {
                    let at = random.usize(..model.messages.len());
                    let is_note = |it: &&Message| matches!(it.role, Role::Note { .. });
                    let end = at + 1 + model.messages[at + 1..].iter().take_while(is_note).count();
                    let cut = Cut::After(model.messages[at].id);
                    let Ok(fork) = store.fork(id, cut, &SessionId::generate(), "f".into(), false)
                    else {
                        continue;
                    };
                    let mut copy = model.clone();
                    copy.messages.truncate(end);
                    copy.at_turn.retain(|turn, _| turn.0 < fork.fork.as_ref().unwrap().at.0);
                    sessions.push((fork.id, copy));
                }
                _ if sessions.len() > 1 => {
                    store.delete(store.claim(&sessions.remove(which).0).unwrap()).unwrap();
                }
                _ => {}
            }
        }
        sessions.iter().for_each(|(id, model)| check(&store, id, &model.messages));
        for (id, _) in &sessions {
            store.delete(store.claim(id).unwrap()).unwrap();
        }
        assert_eq!(store.query("SELECT count(*) FROM events", [], span::number).unwrap(), [0]);
    }
}

#[test]
fn a_fork_takes_the_same_work_and_one_event_however_long_the_session() {
    let work = [2, 300].map(|turns| {
        let data = tempfile::tempdir().unwrap();
        let store = Store::open(data.path()).unwrap();
        let id = session(&store);
        let claim = store.claim(&id).unwrap();
        let append = |change| store.append(&claim, change).unwrap().seq.0;
        for _ in 0..turns {
            let turn = TurnId(append(Change::TurnStarted { input: input("go"), queued: None }));
            let message =
                MessageId(append(Change::StepStarted { turn, model: "a/b".parse().unwrap() }));
            let usage = Usage { input: 7, ..Usage::default() };
            append(Change::StepFinished {
                message,
                result: StepResult { usage, ..StepResult::default() },
            });
            append(Change::TurnEnded { turn, outcome: Outcome::Completed });
        }
        store.instructions.take();
        let forks = [Cut::Ended, Cut::Completed].map(|cut| fork(&store, &id, cut));
        let work = store.instructions.take();
        let head = store.head(&forks[0]).unwrap();
        let rows =
            store.query("SELECT count(*) FROM events WHERE session = ?", [head.key], span::number);
        assert_eq!((rows.unwrap(), head.info.context_tokens), (vec![1], 7));
        work
    });
    assert_eq!(work[0], work[1]);
}

#[test]
fn the_head_goes_back_forward_and_through_time_and_is_staged_until_the_next_send() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    let id = session(&store);
    let step = |to| {
        go(&store, &id, to);
        let Snapshot { page, info, .. } = store.snapshot(&id, None).unwrap();
        let staged = info.staged.map(|it| (it.undone, it.redone));
        (page.messages.iter().map(Message::text).collect::<String>(), staged)
    };
    let [_, b, _] = ["a", "b", "c"].map(|text| say(&store, &id, text));
    assert_eq!(step(Move::Back(1)), ("ab".into(), Some((1, 0))));
    assert_eq!(step(Move::Forward(9)), ("abc".into(), None));
    assert_eq!(step(Move::Before(b)), ("a".into(), Some((2, 0))));
    say(&store, &id, "d");
    assert_eq!(store.head(&id).unwrap().info.staged, None);
    assert_eq!(step(Move::Older(1)), ("abc".into(), Some((1, 2))));
    assert_eq!(step(Move::Back(9)), (String::new(), Some((2, 0))));
    assert_eq!(step(Move::Forward(2)).0, "ab", "redo takes the branch that was left last");
    assert_eq!(step(Move::Newer(2)), ("ad".into(), None));

    let mut tree = store.tree(&id).unwrap();
    assert_eq!(tree.target(Move::Forward(1)).unwrap_err().message, "there is nothing to redo");
    assert_eq!(
        tree.target(Move::To(TurnId(99))).unwrap_err().message,
        "the session has no turn 99"
    );
    (0..).zip(&mut tree.turns).for_each(|(minute, it)| it.started = Timestamp(minute * 60_000));
    let seconds = std::time::Duration::from_secs;
    assert_eq!(tree.target(Move::Earlier(seconds(90))), Ok(b));
    assert_eq!(tree.target(Move::Earlier(seconds(900))), Ok(TurnId::ROOT));
    tree.head = tree.turns[0].id;
    assert_eq!(tree.target(Move::Later(seconds(90))), Ok(b));
}

#[test]
fn a_message_is_found_once_and_only_where_it_is_shown() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    let finds = |word| {
        for (session, from) in store.unindexed().unwrap() {
            store.index(&session, from).unwrap();
        }
        let found = store.search(&[word], Path::new("/project"), 9).unwrap();
        found.into_iter().map(|it| it.session).collect::<Vec<_>>()
    };
    let marks = || store.bookmarks(Path::new("/project")).unwrap().len();
    let parent = session(&store);
    let [first, second] = ["apple", "pear"].map(|text| MessageId(say(&store, &parent, text).0));
    let child = fork(&store, &parent, Cut::Ended);
    store.add_bookmark(&child, first, "", "").unwrap();
    store.add_bookmark(&parent, second, "", "").unwrap();
    assert_eq!((finds("pear"), marks()), (vec![parent.clone()], 2));
    go(&store, &parent, Move::Back(1));
    assert_eq!((finds("pear"), marks()), (vec![child.clone()], 1));
    say(&store, &parent, "plum");
    store.delete(store.claim(&parent).unwrap()).unwrap();
    assert_eq!((finds("apple"), finds("plum"), marks()), (vec![child], vec![], 1));
}

#[test]
fn a_database_of_the_first_schema_opens_whole_and_can_be_forked() {
    let data = tempfile::tempdir().unwrap();
    let old = database::open(&data.path().join("vireo.db"), &MIGRATIONS[..1]).unwrap();
    let started = serde_json::to_string(&Change::TurnStarted { input: input("old"), queued: None });
    old.execute_batch(&format!(
        r#"INSERT INTO sessions (key, id, version, directory, created, title, updated, seq)
           VALUES (1, 's', 1, '/project', 0, 'old', 0, 2);
           INSERT INTO events VALUES (1, 2, 0, 1, 'turn', '{}');
           INSERT INTO messages VALUES (1, 2, 2, 0, '{{"role":"user"}}');
           INSERT INTO parts VALUES (1, 2, 0, 2, NULL, 0);
           INSERT INTO bookmarks VALUES (1, 2, 'kept', 'old', 0);"#,
        started.unwrap()
    ))
    .unwrap();
    drop(old);
    let store = Store::open(data.path()).unwrap();
    assert_eq!(store.bookmarks(Path::new("/project")).unwrap()[0].name, "kept");
    let fork = fork(&store, &SessionId("s".into()), Cut::Ended);
    assert_eq!(store.snapshot(&fork, None).unwrap().page.messages[0].text(), "old");
}

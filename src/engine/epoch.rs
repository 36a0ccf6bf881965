//! Keeps the system prompt still, so that the provider's cache lasts as long as the session.
//!
//! The sources are frozen once, as a baseline and a snapshot of their hashes. What changes later is
//! appended to the conversation by the change that advances the snapshot. A compaction has spoiled
//! the cache anyway, so only after one is the baseline made anew.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::run::Run;
use super::sources::Sources;
use crate::protocol::{Change, Record, TurnId};
use crate::store::{Mark, StoreError};
use crate::text::digest;

/// A hash of each source, by name.
type Snapshot = BTreeMap<String, String>;

#[derive(Debug, thiserror::Error)]
pub(super) enum EpochError {
    #[error(
        "the snapshot of this session's system context cannot be decoded ({0}); compact the \
         session to make a new one"
    )]
    Snapshot(serde_json::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Brings the model up to date with `sources`, and returns the baseline.
pub(super) fn reconcile(run: &Run, turn: TurnId, sources: &Sources) -> Result<String, EpochError> {
    let (store, session) = (&run.store, &run.session);
    let compacted = store.latest_seq(session, Mark::Compaction)?;
    let Some(Record { seq: frozen, change: Change::ContextFrozen { baseline, snapshot }, .. }) =
        store.latest(session, Mark::Baseline)?
    else {
        return freeze(run, sources);
    };
    if compacted > frozen && sources.unreadable.is_empty() {
        return freeze(run, sources);
    }
    // Updates from before a compaction have left the conversation, and are made again.
    let update = store.latest(session, Mark::Update)?.filter(|it| it.seq > frozen.max(compacted));
    let known = match update.map(|record| record.change) {
        Some(Change::ContextUpdated { snapshot, .. }) => snapshot,
        _ => snapshot,
    };
    let known = serde_json::from_value(known).map_err(EpochError::Snapshot)?;
    if let Some(change) = update_from(&known, turn, sources) {
        run.record(change)?;
    }
    Ok(baseline)
}

fn freeze(run: &Run, sources: &Sources) -> Result<String, EpochError> {
    let texts: Vec<_> = sources.texts.iter().map(|(_, text)| text.as_str()).collect();
    let baseline = texts.join("\n\n");
    let snapshot: Value = json!(snapshot_of(sources));
    run.record(Change::ContextFrozen { baseline: baseline.clone(), snapshot })?;
    Ok(baseline)
}

fn update_from(known: &Snapshot, turn: TurnId, sources: &Sources) -> Option<Change> {
    let mut now = snapshot_of(sources);
    // What cannot be read is taken to be as it was.
    now.extend(known.clone().into_iter().filter(|(name, _)| sources.unreadable.contains(name)));
    let changed = sources.texts.iter().filter(|(name, _)| known.get(name) != now.get(name));
    let changed = changed.map(|(name, text)| (name.as_str(), text.clone()));
    let gone = known.keys().filter(|name| !now.contains_key(*name));
    let gone = gone.map(|name| (name.as_str(), format!("Disregard {name}: it no longer applies.")));
    let (names, texts): (Vec<_>, Vec<_>) = changed.chain(gone).unzip();
    (!names.is_empty()).then(|| Change::ContextUpdated {
        turn,
        notice: format!("The model was told of a change in {}.", names.join(", ")),
        text: format!(
            "<context-update>\nThis replaces what you were told before from the same source.\n\n\
             {}\n</context-update>",
            texts.join("\n\n")
        ),
        snapshot: json!(now),
    })
}

fn snapshot_of(sources: &Sources) -> Snapshot {
    sources.texts.iter().map(|(name, text)| (name.clone(), digest(text, 24))).collect()
}

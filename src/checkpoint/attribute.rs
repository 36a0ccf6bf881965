//! Shares out what changed while a command ran, between it and whoever else recorded a change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::ledger::{Author, Entry, Fact};
use super::state::{Edit, Swap};

#[derive(Default)]
pub(super) struct Share {
    /// A path has several where someone else's change came between.
    pub edits: Vec<Edit>,
    /// What another session's command was given, for having ended first.
    pub ceded: BTreeSet<PathBuf>,
}

/// Someone else's change.
#[derive(Clone, Copy)]
struct Other {
    swap: Swap,
    /// The state that it starts from was seen while the command ran.
    is_within: bool,
}

/// `window` is all that changed, and `others` what the ledger gained meanwhile.
pub(super) fn share(own: &Author, window: BTreeMap<PathBuf, Swap>, others: &[Entry]) -> Share {
    let (mut share, mut begun) = (Share::default(), HashSet::new());
    let mut by_path: HashMap<&Path, Vec<Other>> = HashMap::new();
    for Entry { id, fact, .. } in others {
        let commander = match fact {
            Fact::Changed { author, by_command: true, .. } => Some(author),
            _ => None,
        };
        let is_within = commander.is_none() || begun.contains(id);
        begun.insert(id);
        for Edit { path, swap } in fact.edits().iter().filter(|it| window.contains_key(&it.path)) {
            by_path.entry(path).or_default().push(Other { swap: *swap, is_within });
            if commander.is_some_and(|it| it != own) {
                share.ceded.insert(path.clone());
            }
        }
    }
    for (path, whole) in window.into_iter().filter(|(_, swap)| swap.is_change()) {
        let swaps = match by_path.remove(path.as_path()) {
            None => vec![whole],
            // A scan cannot see into it, and the others could.
            Some(_) if whole.skip().is_some() => Vec::new(),
            Some(others) => between(whole, others),
        };
        share.edits.extend(swaps.into_iter().map(|swap| Edit { path: path.clone(), swap }));
    }
    share
}

/// The stretches of `whole` that `others` leave over. A command is recorded only when it ends, so
/// they may be out of order.
fn between(whole: Swap, mut others: Vec<Other>) -> Vec<Swap> {
    let (mut own, mut now) = (Vec::new(), whole.before);
    while !others.is_empty() && now != whole.after {
        let follows_none = |it: &Other| others.iter().all(|last| last.swap.after != it.swap.before);
        let next = others.iter().position(|it| it.swap.before == now);
        let next = next.or_else(|| others.iter().position(follows_none)).unwrap_or(0);
        let Other { swap, is_within } = others.remove(next);
        own.extend(is_within.then_some(Swap { before: now, after: swap.before }));
        now = swap.after;
    }
    own.push(Swap { before: now, after: whole.after });
    own.retain(|swap| swap.before != swap.after);
    own
}

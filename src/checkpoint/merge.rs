//! Takes a change back out of a file that may have changed again since: a three-way merge.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use super::objects::{Blob, Objects};
use super::state::{State, Swap};

/// After this, what is left to compare counts as changed.
const PATIENCE: Duration = Duration::from_millis(500);

/// What `now` becomes without `swaps`, which are oldest first. `None` if one of them overlaps what
/// has changed since.
pub(super) fn reverse(
    objects: &Objects,
    swaps: &[Swap],
    mut now: State,
) -> io::Result<Option<State>> {
    for swap in swaps.iter().rev() {
        match merge(objects, swap.after, now, swap.before)? {
            Some(merged) => now = merged,
            None => return Ok(None),
        }
    }
    Ok(Some(now))
}

fn merge(objects: &Objects, base: State, ours: State, theirs: State) -> io::Result<Option<State>> {
    use State::{File, Folder};
    Ok(match (base, ours, theirs) {
        _ if [base, ours, theirs].iter().any(|it| it.skip().is_some()) => None,
        (File { mode: m0, blob: b0 }, File { mode: m1, blob: b1 }, File { mode: m2, blob: b2 }) => {
            let blob = match pick(b0, b1, b2) {
                Some(blob) => Some(blob),
                None => merge_files(objects, [b0, b1, b2])?,
            };
            // Each bit of the mode is merged by itself, so the modes cannot conflict.
            blob.map(|blob| File { mode: m0 ^ ((m0 ^ m1) | (m0 ^ m2)), blob })
        }
        // A folder is worth no conflict: what counts is in it.
        (_, Folder { .. }, Folder { .. } | State::Absent)
        | (Folder { .. }, State::Absent, Folder { .. }) => pick(base, ours, theirs).or(Some(ours)),
        _ => pick(base, ours, theirs),
    })
}

/// The side that has changed, unless both have and differently.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    match ours == base {
        true => Some(theirs),
        false => (theirs == base || theirs == ours).then_some(ours),
    }
}

fn merge_files(objects: &Objects, [base, ours, theirs]: [Blob; 3]) -> io::Result<Option<Blob>> {
    let files = [objects.get(base)?, objects.get(ours)?, objects.get(theirs)?];
    if files.iter().any(|bytes| bytes.contains(&0)) {
        return Ok(None);
    }
    let merged = merge_lines(files.each_ref().map(Vec::as_slice));
    merged.map(|bytes| objects.put(&bytes)).transpose()
}

/// Unlike git's merge and `similar`'s, it takes changes of neighbouring lines for no conflict: a
/// line that the user adds below the agent's must not keep that from being undone.
fn merge_lines(files: [&[u8]; 3]) -> Option<Vec<u8>> {
    let [base, ours, theirs] =
        files.map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let mut changes = [changes(&base, &ours), changes(&base, &theirs)].concat();
    changes.sort_by_key(|(lines, _)| (lines.start, lines.end));
    changes.dedup();
    let (mut merged, mut last) = (Vec::<&[u8]>::new(), None::<Range<usize>>);
    for (lines, new) in changes {
        let done = last.as_ref().map_or(0, |last| last.end);
        // Nothing says in which order two insertions at one place belong.
        if lines.start < done || last.as_ref() == Some(&lines) {
            return None;
        }
        merged.extend(base[done..lines.start].iter().chain(new));
        last = Some(lines);
    }
    merged.extend(&base[last.map_or(0, |last| last.end)..]);
    let are_apart = merged.iter().rev().skip(1).all(|line| line.ends_with(b"\n"));
    are_apart.then(|| merged.concat())
}

/// The stretches of `base` that `side` has replaced, each with what it has in their place.
fn changes<'s, 't>(base: &[&'t [u8]], side: &'s [&'t [u8]]) -> Vec<(Range<usize>, &'s [&'t [u8]])> {
    let deadline = Some(Instant::now() + PATIENCE);
    let steps = capture_diff_slices_deadline(Algorithm::Myers, base, side, deadline);
    let is_change = |step: &DiffOp| step.tag() != DiffTag::Equal;
    let (mut changes, mut old, mut new) = (Vec::new(), 0, 0);
    for run in steps.chunk_by(|one, next| is_change(one) == is_change(next)) {
        let lengths = run.iter().map(|step| (step.old_range().len(), step.new_range().len()));
        let ends = lengths.fold((old, new), |ends, more| (ends.0 + more.0, ends.1 + more.1));
        changes.extend(run.iter().any(is_change).then(|| (old..ends.0, &side[new..ends.1])));
        (old, new) = ends;
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changes_of_the_same_lines_or_at_the_same_place_conflict() {
        for (base, ours, theirs, merged) in [
            ("a b c ", "A b c ", "a B c ", Some("A B c ")),
            ("a b ", "a b c ", "a ", Some("a c ")),
            ("a c ", "a C ", "a b c ", Some("a b C ")),
            ("a b c d ", "a B c D ", "A B c d ", None),
            ("a b c d ", "a B c D ", "a B c d ", Some("a B c D ")),
            ("a b c ", "a b x c ", "a ", None),
            ("a b ", "a x b ", "a y b ", None),
            ("a b ", "a x ", "a y ", None),
            ("a b ", "a b c ", "a B", None),
            ("", "a ", "", Some("a ")),
        ] {
            let lines = |text: &str| text.replace(' ', "\n").into_bytes();
            for sides in [[base, ours, theirs], [base, theirs, ours]] {
                let result = merge_lines(sides.map(lines).each_ref().map(Vec::as_slice));
                assert_eq!(result, merged.map(lines), "{sides:?}");
            }
        }
    }
}

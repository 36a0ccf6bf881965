//! What it takes to turn one text into another, line by line.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// After this, what is left to compare counts as changed.
const PATIENCE: Duration = Duration::from_millis(100);

/// Lines of `old`, each with those of `new` that replace them. The last comes first, so that they
/// can be applied in this order.
pub fn line_changes<'n>(old: &str, new: &'n str) -> Vec<(Range<usize>, Vec<&'n str>)> {
    let (old, new): (Vec<_>, Vec<_>) = (old.split('\n').collect(), new.split('\n').collect());
    let deadline = Some(Instant::now() + PATIENCE);
    let ops = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let (mut changes, mut at) = (Vec::new(), 0);
    for op in ops {
        let lines = at..at + op.old_range().len();
        at = lines.end;
        changes.extend((op.tag() != DiffTag::Equal).then(|| (lines, new[op.new_range()].to_vec())));
    }
    changes.reverse();
    changes
}

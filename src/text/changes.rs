//! What it takes to turn one text into another.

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

/// How many bytes of whole characters are the same at the start, and of the rest at the end.
pub fn common_ends(old: &str, new: &str) -> (usize, usize) {
    let is_same = |(old, new): &(u8, u8)| old == new;
    let head = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(is_same).count());
    let tail = old[head..].bytes().rev().zip(new[head..].bytes().rev()).take_while(is_same).count();
    (head, old.len() - old.ceil_char_boundary(old.len() - tail))
}

#[cfg(test)]
mod tests {
    use super::common_ends;

    #[test]
    fn common_ends_neither_overlap_nor_split_a_character() {
        assert_eq!(common_ends("aa", "aaa"), (2, 0));
        assert_eq!(common_ends("aéb", "aèb"), (1, 1));
        assert_eq!(common_ends("aéb", "aĩb"), (1, 1));
    }
}

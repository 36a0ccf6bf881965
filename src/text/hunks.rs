//! Two texts as the hunks of a unified diff.

use std::fmt::Write as _;
use std::ops::Range;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// After this, what is left to compare counts as changed.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct UnifiedHunk {
    /// The `@@` line, without its end.
    pub header: String,
    pub body: String,
    pub added: usize,
    pub removed: usize,
    /// The old and the new lines that it shows, from 0.
    pub lines: [Range<usize>; 2],
}

pub fn unified_hunks(old: &str, new: &str) -> Vec<UnifiedHunk> {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let mut hunks = Vec::new();
    for found in diff.unified_diff().iter_hunks() {
        let mut hunk = UnifiedHunk { header: found.header().to_string(), ..UnifiedHunk::default() };
        let mut lines = [None::<Range<usize>>, None];
        for change in found.iter_changes() {
            hunk.added += usize::from(change.tag() == ChangeTag::Insert);
            hunk.removed += usize::from(change.tag() == ChangeTag::Delete);
            let _ = write!(hunk.body, "{}{}", change.tag(), change.value());
            if !hunk.body.ends_with('\n') {
                hunk.body.push_str("\n\\ No newline at end of file\n");
            }
            for (lines, index) in lines.iter_mut().zip([change.old_index(), change.new_index()]) {
                index.inspect(|&index| lines.get_or_insert(index..index).end = index + 1);
            }
        }
        hunks.push(UnifiedHunk { lines: lines.map(Option::unwrap_or_default), ..hunk });
    }
    hunks
}

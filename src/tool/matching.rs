//! Finds the text that an edit names: exactly, or else as whole lines that differ only in
//! whitespace. Either way there must be one place, and one way to indent what goes there.

use std::collections::HashMap;
use std::iter;
use std::ops::Range;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

/// How many places an error lists.
const LISTED: usize = 10;

pub struct Found {
    /// Byte ranges of the text, in order. Never empty.
    pub ranges: Vec<Range<usize>>,
    /// What replaces each.
    pub new: String,
    exact: bool,
}

#[derive(Debug, PartialEq)]
pub enum Mismatch {
    /// `nearest` is the lines most like it, counted from 0.
    Absent { nearest: Option<Range<usize>> },
    /// `lines` is where the first few places start, counted from 1.
    Ambiguous { total: usize, lines: Vec<usize>, exact: bool },
    /// These lines match, but do not show how the new ones should be indented.
    Indentation(Range<usize>),
}

impl Found {
    pub fn describe(&self, text: &str) -> String {
        let line = line_number(text, self.ranges[0].start);
        match (self.ranges.len(), self.exact) {
            (1, true) => format!("at line {line}"),
            (1, false) => format!("at line {line}, where `old` differed in whitespace"),
            (places, _) => format!("in {places} places"),
        }
    }
}

/// `old` must not be empty. With `all`, every exact occurrence is taken.
pub fn find(text: &str, old: &str, new: &str, all: bool) -> Result<Found, Mismatch> {
    let starts = places(text, old, all);
    match starts.len() {
        0 => find_lines(text, old, new),
        total if total > 1 && !all => {
            let lines = starts.iter().take(LISTED).map(|&start| line_number(text, start)).collect();
            Err(Mismatch::Ambiguous { total, lines, exact: true })
        }
        _ => {
            let ranges = starts.into_iter().map(|start| start..start + old.len()).collect();
            Ok(Found { ranges, new: new.to_owned(), exact: true })
        }
    }
}

/// Where `wanted` starts. Unless `apart`, a second place may overlap an only one.
fn places(text: &str, wanted: &str, apart: bool) -> Vec<usize> {
    let mut starts: Vec<usize> = text.match_indices(wanted).map(|(start, _)| start).collect();
    if let ([only], false) = (&starts[..], apart) {
        let next = text.ceil_char_boundary(only + 1);
        starts.extend(text[next..].find(wanted).map(|offset| next + offset));
    }
    starts
}

fn line_number(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

fn find_lines(text: &str, old: &str, new: &str) -> Result<Found, Mismatch> {
    if old.trim().is_empty() {
        return Err(Mismatch::Absent { nearest: None });
    }
    let lines: Vec<&str> = text.split_terminator('\n').collect();
    let old_lines: Vec<&str> = old.split_terminator('\n').collect();
    let [have, want] = [&lines, &old_lines].map(|lines| -> Vec<String> {
        lines.iter().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    });
    // As text, which is searched in linear time however much the lines repeat.
    let [within, sought] = [&have, &want]
        .map(|lines| lines.iter().flat_map(|line| ["\t", line, "\n"]).collect::<String>());
    let first = match places(&within, &sought, false)[..] {
        [] => return Err(Mismatch::Absent { nearest: nearest(&have, &want) }),
        [start] => line_number(&within, start) - 1,
        ref places => {
            let lines = places.iter().take(LISTED).map(|&at| line_number(&within, at)).collect();
            return Err(Mismatch::Ambiguous { total: places.len(), lines, exact: false });
        }
    };

    let matched = &lines[first..first + want.len()];
    let length = |lines: &[&str]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
    let start = length(&lines[..first]);
    let mut end = start + length(matched) - 1;
    let mut new = new;
    if old.ends_with('\n') && end < text.len() {
        end += 1;
    } else if old.ends_with('\n') {
        new = new.strip_suffix('\n').unwrap_or(new);
    }
    let new_lines: Vec<&str> = new.split_terminator('\n').collect();
    let fitted = fit(matched, &old_lines, &new_lines)
        .ok_or(Mismatch::Indentation(first..first + want.len()))?;
    let new = fitted.join("\n") + if new.ends_with('\n') { "\n" } else { "" };
    Ok(Found { ranges: iter::once(start..end).collect(), new, exact: false })
}

/// The lines that have the most in common with `want`, or the one line that is most like it.
fn nearest(have: &[String], want: &[String]) -> Option<Range<usize>> {
    let telling = |line: &str| line.chars().any(char::is_alphanumeric);
    let offsets: HashMap<&str, usize> =
        want.iter().map(String::as_str).zip(0..).filter(|(line, _)| telling(line)).collect();
    let mut votes = vec![0_usize; have.len()];
    for (index, line) in have.iter().enumerate() {
        if let Some(&offset) = offsets.get(line.as_str()) {
            votes[index.saturating_sub(offset)] += 1;
        }
    }
    let voted = votes.iter().enumerate().rev().max_by_key(|(_, votes)| **votes);
    let first = voted.filter(|(_, votes)| **votes > 0).map(|(first, _)| first).or_else(|| {
        let (offset, wanted) = want.iter().enumerate().find(|(_, line)| telling(line))?;
        let short = have.iter().enumerate().take(20_000).filter(|(_, line)| line.len() < 300);
        let wanted = &wanted[..wanted.floor_char_boundary(300)];
        let alike = short.map(|(index, line)| (strsim::sorensen_dice(line, wanted), index));
        let (likeness, index) = alike.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (likeness > 0.6).then_some(index.saturating_sub(offset))
    })?;
    Some(first..first + want.len())
}

/// `new` as it should stand in the file, given that the model wrote the `file`'s lines as `old`.
/// A line that the edit only repeats stays as the file has it.
fn fit(file: &[&str], old: &[&str], new: &[&str]) -> Option<Vec<String>> {
    let pairs: Vec<_> = iter::zip(old, file)
        .filter(|(old, _)| !old.trim().is_empty())
        .map(|(old, file)| (indentation(old), indentation(file)))
        .collect();
    let diff = TextDiff::configure().timeout(Duration::from_millis(500)).diff_slices(old, new);
    let mut fitted = Vec::new();
    for op in diff.ops() {
        if op.tag() == DiffTag::Equal {
            fitted.extend(file[op.old_range()].iter().map(|line| (*line).to_owned()));
            continue;
        }
        let mut replaced = op.old_range();
        for line in &new[op.new_range()] {
            let mut text = match line.trim_start_matches([' ', '\t']) {
                "" => String::new(),
                rest => reindent(indentation(line), &pairs)? + rest,
            };
            // Blanks that the model did not see at the end of a line are not its to remove.
            if let Some(index) = replaced.next()
                && !text.is_empty()
                && trailing(line).is_empty()
                && trailing(old[index]).is_empty()
                && !old[index].is_empty()
            {
                text.push_str(trailing(file[index]));
            }
            fitted.push(text);
        }
    }
    Some(fitted)
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn trailing(line: &str) -> &str {
    &line[line.trim_end().len()..]
}

/// The file's form of an indentation, going by `pairs` of (the model's, the file's). `None` unless
/// every simple rule that explains the pairs gives the same answer.
fn reindent(indent: &str, pairs: &[(&str, &str)]) -> Option<String> {
    let seen = pairs.iter().filter(|pair| pair.0 == indent).map(|pair| pair.1.to_owned());
    let mut answers: Vec<String> = seen.collect();
    if answers.is_empty() {
        let &(written, real) = pairs.first()?;
        let shifts = [
            real.strip_suffix(written).map(Rule::Add),
            written.strip_suffix(real).map(Rule::Remove),
        ];
        let units = ["\t", "  ", "   ", "    ", "        "];
        let scales = units.iter().flat_map(|from| units.map(|to| Rule::Scale { from, to }));
        let unchanged = pairs.iter().all(|(written, real)| written == real);
        answers = (shifts.into_iter().flatten().chain(scales.filter(|_| !unchanged)))
            .filter(|rule| pairs.iter().all(|pair| rule.apply(pair.0).as_deref() == Some(pair.1)))
            .filter_map(|rule| rule.apply(indent))
            .collect();
    }
    answers.dedup();
    let [answer] = answers.try_into().ok()?;
    // Spaces after the file's tabs are as likely the model's own habit as alignment.
    let mixes = |indent: &str| indent.contains(' ') && indent.contains('\t');
    (!mixes(&answer) || mixes(indent) || pairs.iter().any(|pair| mixes(pair.1))).then_some(answer)
}

/// A way in which a model's indentation can differ from a file's.
enum Rule<'a> {
    Add(&'a str),
    Remove(&'a str),
    Scale { from: &'a str, to: &'a str },
}

impl Rule<'_> {
    fn apply(&self, indent: &str) -> Option<String> {
        match *self {
            Self::Add(prefix) => Some(format!("{prefix}{indent}")),
            Self::Remove(prefix) => indent.strip_prefix(prefix).map(str::to_owned),
            Self::Scale { from, to } => {
                let levels = indent.len() / from.len();
                (from.repeat(levels) == indent).then(|| to.repeat(levels))
            }
        }
    }
}

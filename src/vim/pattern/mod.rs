//! Vim's regular expressions, translated for the regex engine and matched against lines.

use std::ops::Range;

use fancy_regex::{Regex, RegexBuilder};

use super::command::{Outcome, Stop};
use crate::text::{Pos, Text, grapheme};

mod translate;

const BACKTRACK_LIMIT: usize = 20_000_000;
/// How much of a pattern an error repeats, so that the cause stays in sight.
const SHOWN_BYTES: usize = 60;

#[derive(Debug, Clone)]
pub struct Pattern {
    regex: Regex,
    groups: translate::Groups,
    /// Can match a line break, so it has to see the whole text at once.
    multiline: bool,
}

/// Byte offsets into what was searched.
#[derive(Debug, Clone)]
pub struct Found {
    pub bytes: Range<usize>,
    /// `\1` to `\9`.
    pub groups: Vec<String>,
}

impl Pattern {
    /// With `smart_case`, a capital in the pattern overrides `ignore_case`.
    pub fn new(source: &str, ignore_case: bool, smart_case: bool) -> Outcome<Self> {
        let shown = &source[..source.floor_char_boundary(SHOWN_BYTES)];
        let more = if shown.len() < source.len() { "…" } else { "" };
        let invalid = |why: String| Stop::Error(format!("invalid pattern `{shown}{more}`: {why}"));
        let translated = translate::translate(source).map_err(invalid)?;
        let ignore_case = ignore_case && !(smart_case && translated.has_capital);
        let regex = RegexBuilder::new(&translated.regex)
            .case_insensitive(translated.ignore_case.unwrap_or(ignore_case))
            .multi_line(true)
            .seek(true)
            .backtrack_limit(BACKTRACK_LIMIT)
            .build()
            .map_err(|error| invalid(error.to_string()))?;
        Ok(Self { regex, groups: translated.groups, multiline: translated.multiline })
    }

    /// The first match that starts at or after byte `from`. It never splits a grapheme.
    pub fn find(&self, text: &str, mut from: usize) -> Outcome<Option<Found>> {
        let too_complex = |_| Stop::Error("the pattern is too complex to match".to_owned());
        while let Some(captures) = self.regex.captures_from_pos(text, from).map_err(too_complex)? {
            let span = |index: usize| captures.get(index).map(|found| found.range());
            let marked = |marks: &[usize]| marks.iter().rev().find_map(|index| span(*index));
            let whole = span(0).unwrap_or_default();
            let start =
                marked(&self.groups.starts).map_or(whole.start, |mark| mark.start.max(from));
            let end = marked(&self.groups.ends).map_or(whole.end, |mark| mark.start).max(start);
            if [start, end].iter().all(|at| grapheme::floor(text, *at) == *at) {
                let group = |index: &usize| text[span(*index).unwrap_or_default()].to_owned();
                let groups = self.groups.numbered.iter().map(group).collect();
                return Ok(Some(Found { bytes: start..end, groups }));
            }
            from = grapheme::next(text, whole.start);
        }
        Ok(None)
    }

    /// The bytes to highlight in one line.
    pub fn find_all(&self, line: &str) -> Vec<Range<usize>> {
        let find = |from| Some(self.find(line, from).ok()??.bytes);
        let next = |last: &Range<usize>| resume_after(line, last).and_then(find);
        std::iter::successors(find(0), next).filter(|bytes| !bytes.is_empty()).collect()
    }

    pub fn is_multiline(&self) -> bool {
        self.multiline
    }

    pub fn over<'a>(&'a self, text: &'a Text) -> Matcher<'a> {
        let whole = self.multiline.then(|| format!("{text}\n"));
        Matcher { pattern: self, text, whole, barren: 0..0 }
    }
}

/// Where to look for the match after one, unless that is the end of the line.
fn resume_after(text: &str, found: &Range<usize>) -> Option<usize> {
    let at = if found.is_empty() { grapheme::next(text, found.end) } else { found.end };
    (at < text.len()).then_some(at)
}

/// A match in a [`Text`].
#[derive(Debug, Clone)]
pub struct Match {
    pub range: Range<Pos>,
    pub groups: Vec<String>,
}

/// Matches a pattern line by line.
pub struct Matcher<'a> {
    pattern: &'a Pattern,
    text: &'a Text,
    whole: Option<String>,
    /// Bytes of `whole` where no match starts, so that each line need not search them again.
    barren: Range<usize>,
}

impl Matcher<'_> {
    /// The first match that starts on the line of `from`, and not before it.
    pub fn find(&mut self, from: Pos) -> Outcome<Option<Match>> {
        let text = self.text;
        let Some(whole) = &self.whole else {
            let at = |col| Pos { col, ..from };
            let found = self.pattern.find(&text.line(from.line), from.col)?;
            return Ok(found.map(|it| Match {
                range: at(it.bytes.start)..at(it.bytes.end),
                groups: it.groups,
            }));
        };
        let (start, line_end) = (text.offset(from), text.offset(text.line_end(from.line)));
        if self.barren.contains(&start) && self.barren.contains(&line_end) {
            return Ok(None);
        }
        let found = self.pattern.find(whole, start)?;
        self.barren = start..found.as_ref().map_or(whole.len(), |it| it.bytes.start);
        Ok(found.filter(|it| it.bytes.start <= line_end).map(|it| Match {
            range: text.pos_at(it.bytes.start)..text.pos_at(it.bytes.end),
            groups: it.groups,
        }))
    }

    /// The matches that start on a line, each sought from the end of the one before.
    pub fn on_line(&mut self, line: usize) -> impl Iterator<Item = Outcome<Range<Pos>>> {
        let mut from = Some(Pos::new(line, 0));
        std::iter::from_fn(move || {
            let found = self.find(from.take()?).transpose()?.map(|found| found.range);
            if let Ok(Range { start, end }) = found
                && end.line == line
            {
                let col = resume_after(&self.text.line(line), &(start.col..end.col));
                from = col.map(|col| Pos::new(line, col));
            }
            Some(found)
        })
    }
}

/// Splits `text` at the first `delimiter` that is neither escaped nor in a `[]`. Gives the pattern
/// and, if there was a delimiter, what follows it.
pub fn split_at_delimiter(text: &str, delimiter: char) -> (String, Option<&str>) {
    let (mut pattern, mut rest) = (String::new(), text);
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match (c, rest[length..].chars().next()) {
            _ if c == delimiter => return (pattern, Some(&rest[length..])),
            // `\?` would be a repeat.
            ('\\', Some('?')) if delimiter == '?' => rest = &rest[1..],
            ('\\', Some(escaped)) => length += escaped.len_utf8(),
            ('[', _) if !pattern.contains("\\V") => {
                length += translate::collection_length(&rest[1..]).unwrap_or(0)
            }
            _ => {}
        }
        pattern.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    (pattern, None)
}

/// A pattern that matches exactly `text`.
pub fn escape(text: &str) -> String {
    let mut pattern = String::new();
    for c in text.chars() {
        match c {
            '\n' => pattern.push_str("\\n"),
            '\\' | '/' | '.' | '*' | '$' | '^' | '~' | '[' => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    pattern
}

//! A unified diff with line numbers, and the words that changed within a line marked.

use std::ops::Range;
use std::path::Path;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::protocol::FileDiff;
use crate::syntax::{Highlighter, Language, LineColors, Snippet};
use crate::text::layout::{Body, Breaks, Line, Run};
use crate::text::{Look, Token};

/// Longer lines are not compared word by word, which takes quadratic time at worst.
const MAX_COMPARED_BYTES: usize = 600;

#[derive(Debug)]
pub struct Diff {
    hunks: String,
    lines: Vec<DiffLine>,
    /// The width of the largest line number.
    digits: usize,
    language: Option<&'static Language>,
    /// The `@@` lines that part the hunks.
    breaks: Vec<usize>,
}

#[derive(Debug)]
struct DiffLine {
    source: Range<usize>,
    /// In the old file for a removed line, else in the new.
    number: Option<usize>,
    /// The line that it replaces or is replaced by.
    partner: Option<usize>,
}

impl Diff {
    /// The first `@@` line is left out: the line numbers say the same.
    pub fn new(FileDiff { path, hunks, .. }: &FileDiff) -> Self {
        let mut breaks = Vec::new();
        let mut lines: Vec<DiffLine> = Vec::new();
        let (mut old, mut new) = (1, 1);
        // Removed lines that have no partner yet, and whether added ones have followed them.
        let (mut removed, mut adding) = (0..0, false);
        let mut start = 0;
        for text in hunks.split_terminator('\n') {
            let source = start..start + text.len();
            start += text.len() + 1;
            let index = lines.len();
            let next =
                |number: &mut usize| Some(std::mem::replace(number, number.saturating_add(1)));
            let (number, partner) = match text.as_bytes().first() {
                Some(b'@') => {
                    [old, new] = first_numbers(text);
                    removed = 0..0;
                    if source.start == 0 {
                        continue;
                    }
                    breaks.push(index);
                    (None, None)
                }
                Some(b'\\') => (None, None),
                Some(b'-') => {
                    let continues = !std::mem::take(&mut adding) && !removed.is_empty();
                    removed = if continues { removed.start } else { index }..index + 1;
                    (next(&mut old), None)
                }
                Some(b'+') => {
                    adding = true;
                    (next(&mut new), removed.next())
                }
                _ => {
                    removed = 0..0;
                    next(&mut old);
                    (next(&mut new), None)
                }
            };
            if let Some(partner) = partner {
                lines[partner].partner = Some(index);
            }
            lines.push(DiffLine { source, number, partner });
        }
        let largest = lines.iter().filter_map(|line| line.number).max().unwrap_or(0);
        let language = Language::for_path(Path::new(path));
        Self { hunks: hunks.clone(), lines, digits: largest.to_string().len(), language, breaks }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Its line in the file, from 0.
    pub fn place(&self, line: usize) -> Option<usize> {
        self.lines[line].number?.checked_sub(1)
    }

    /// The line that it replaces or is replaced by.
    pub fn partner(&self, line: usize) -> Option<usize> {
        self.lines[line].partner
    }

    /// With its sign, as in the diff.
    pub fn text(&self, line: usize) -> &str {
        &self.hunks[self.lines[line].source.clone()]
    }

    pub fn show(&self, line: usize, bytes: Range<usize>) -> Line {
        let (text, digits) = (self.text(line), self.digits);
        let Some(number) = self.lines[line].number else {
            let run = match text.starts_with('@') {
                true => Run::replace(bytes, format!("{:>digits$}", "⋮"), Token::LineNumber),
                false => Run::text(bytes, Token::Muted),
            };
            return Body::Wrapped(vec![run], Breaks::Anywhere).into();
        };
        let (sign, marker, whole, word) = match text.as_bytes().first() {
            Some(b'+') => ("+ ", Token::DiffAddedSign, Token::DiffAdded, Token::DiffAddedWord),
            Some(b'-') => {
                ("- ", Token::DiffRemovedSign, Token::DiffRemoved, Token::DiffRemovedWord)
            }
            _ => ("  ", Token::DiffContext, Token::DiffContext, Token::DiffContext),
        };
        let code = usize::from(text.starts_with(['+', '-', ' ']));
        let mut runs = Vec::new();
        let mut at = bytes.start.max(code);
        for changed in self.changed_words(line) {
            runs.push(Run::text(at..changed.start, whole));
            at = changed.end;
            runs.push(Run::text(changed, Look::from(whole).with(word)));
        }
        runs.push(Run::text(at..bytes.end, whole));
        Line {
            gutter: vec![
                Run::decoration(format!("{number:>digits$} "), Token::LineNumber),
                Run::replace(0..code, sign, Look::from(whole).with(marker)),
            ],
            hang: vec![Run::blank(digits + 1), Run::decoration("  ", whole)],
            body: Body::Filled(runs, whole.into()),
        }
    }

    /// The colours of as many of `lines` as are in the hunk that the first is in. The code before
    /// the change and the code after it are parsed apart, since together they are neither.
    pub fn colors(
        &self,
        lines: Range<usize>,
        highlighter: &Highlighter,
    ) -> Option<Vec<LineColors>> {
        let language = self.language?;
        let next = self.breaks.binary_search(&lines.start).err()?;
        let start = self.breaks[..next].last().map_or(0, |line| line + 1);
        let end = self.breaks.get(next).copied().unwrap_or(self.len());
        let source = &self.hunks[self.lines[start].source.start..self.lines[end - 1].source.end];
        let wanted = lines.start - start..lines.end.min(end) - start;
        let side = |sign: char| {
            let reading = sign as usize;
            let snippet = Snippet { language, source, reading, lines: end - start, growing: false };
            let code = |line| self.text(start + line).strip_prefix([sign, ' ']).unwrap_or_default();
            highlighter.snippet(&snippet, code, wanted.clone())
        };
        let (mut old, new) = (None, side('+'));
        let colors = lines.zip(new).enumerate().map(|(index, (line, new))| {
            match self.text(line).starts_with('-') {
                true => old.get_or_insert_with(|| side('-'))[index].clone(),
                false => new,
            }
        });
        Some(colors.map(|colors| colors.after_margin(1)).collect())
    }

    /// The bytes that the line's partner lacks, or none if the two have too little in common.
    pub fn changed_words(&self, line: usize) -> Vec<Range<usize>> {
        let Some(partner) = self.lines[line].partner else { return Vec::new() };
        let pair = [line.min(partner), line.max(partner)].map(|line| self.text(line));
        if pair.iter().any(|text| text.len() > MAX_COMPARED_BYTES || !text.starts_with(['+', '-']))
        {
            return Vec::new();
        }
        let [old, new] = pair.map(|text| words(&text[1..]));
        let own = if line < partner { &old } else { &new };
        let offset = |word: usize| 1 + own[..word].iter().map(|word| word.len()).sum::<usize>();
        let ink = |words: &[&str]| words.iter().map(|word| word.trim().len()).sum::<usize>();
        let (mut changed, mut common) = (Vec::new(), 0);
        for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
            let words = if line < partner { operation.old_range() } else { operation.new_range() };
            match operation.tag() {
                DiffTag::Equal => common += ink(&own[words]),
                _ if words.is_empty() => {}
                _ => changed.push(offset(words.start)..offset(words.end)),
            }
        }
        if 4 * common >= ink(&old) + ink(&new) { changed } else { Vec::new() }
    }
}

/// The numbers at which a hunk starts in the old file and in the new, by its `@@` line.
pub fn first_numbers(hunk: &str) -> [usize; 2] {
    let header = hunk.lines().next().unwrap_or_default();
    ['-', '+'].map(|sign| {
        let digits = header.split(sign).nth(1).and_then(|it| it.split([',', ' ']).next());
        digits.and_then(|it| it.parse::<u32>().ok()).map_or(1, |number| number as usize)
    })
}

/// Identifiers, runs of spaces, and single other glyphs.
fn words(text: &str) -> Vec<&str> {
    use unicode_segmentation::UnicodeSegmentation;
    let class = |glyph: &str| match glyph.chars().next()? {
        c if c == '_' || (c.is_alphanumeric() && c < '\u{2e80}') => Some('a'),
        c => c.is_whitespace().then_some(' '),
    };
    let mut words: Vec<&str> = Vec::new();
    for (at, glyph) in text.grapheme_indices(true) {
        match words.last_mut() {
            Some(last) if class(glyph).is_some() && class(last) == class(glyph) => {
                *last = &text[at - last.len()..at + glyph.len()];
            }
            _ => words.push(glyph),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(hunks: &str) -> Diff {
        Diff::new(&FileDiff { path: "a".into(), hunks: hunks.into(), added: 0, removed: 0 })
    }

    fn changed(hunks: &str) -> Vec<Vec<String>> {
        let diff = diff(hunks);
        let words = |line| {
            diff.changed_words(line).into_iter().map(|at| diff.text(line)[at].to_owned()).collect()
        };
        (0..diff.len()).map(words).collect()
    }

    #[test]
    fn marks_the_words_that_changed_in_lines_that_are_alike() {
        let hunks = "@@ -1,2 +1,3 @@\n-let wait = 日本(1);\n-return early;\n+let delay = 日付(1);\n+}\n+more\n";
        assert_eq!(changed(hunks), [&["wait", "本"][..], &[], &["delay", "付"], &[], &[]]);
    }

    #[test]
    fn numbers_follow_each_hunk_header() {
        let diff =
            diff("@@ -9,2 +9 @@\n a\n-b\n@@ -20 +19,2 @@\n c\n+d\n\\ No newline at end of file\n");
        let numbers: Vec<_> = diff.lines.iter().map(|line| line.number).collect();
        assert_eq!(numbers, [Some(9), Some(10), None, Some(19), Some(20), None]);
    }
}

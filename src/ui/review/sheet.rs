//! A diff as the lines of a buffer: the list of files, then each with its hunks and comments.
//!
//! Side by side, a line that replaces another is in the buffer and the old one is only painted
//! beside it. So a line of the buffer is a row of the diff in either layout.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::notes::{Comment, Notes};
use crate::protocol::{ChangedFile, Diff, FileDiff, FileStatus, Hunk};
use crate::text::figures::counted;
use crate::text::{Token, display, wrap};
use crate::transcript::{DiffLines, first_numbers};

/// Lines that wrap further are not measured to their ends.
const MOST_ROWS: usize = 50;

pub(in crate::ui) struct Sheet {
    pub(super) diff: Diff,
    pub(super) layout: Layout,
    /// The cells for the text of a line, as it was last drawn.
    pub(super) width: usize,
    /// Each file's hunks.
    bodies: Vec<Vec<Body>>,
    /// The width of the largest line number.
    pub(super) digits: usize,
    pub(super) lines: Vec<Line>,
    /// How many hunks are reviewed, of how many.
    pub(super) progress: (usize, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Unified,
    SideBySide,
}

/// The lines of a hunk below its header.
pub(super) struct Body {
    pub lines: DiffLines,
    /// Where each is, or would be, in the old file and in the new; from 1.
    pub numbers: Vec<[usize; 2]>,
}

/// A file, and one of its hunks.
pub(super) type HunkAt = (usize, usize);

/// What a line of the buffer stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Spot {
    Nothing,
    Listed(usize),
    File(usize),
    Hunk(HunkAt),
    /// A line of the hunk's body.
    Code(HunkAt, usize),
    Comment(usize, Option<HunkAt>),
}

pub(super) struct Line {
    pub spot: Spot,
    /// The line of the same body that is painted on its left.
    pub beside: Option<usize>,
    /// The text of a line that is not code.
    pub parts: Vec<(String, Token)>,
}

impl Spot {
    pub fn hunk(self) -> Option<HunkAt> {
        match self {
            Self::Hunk(at) | Self::Code(at, _) | Self::Comment(_, Some(at)) => Some(at),
            _ => None,
        }
    }

    pub fn file(self) -> Option<usize> {
        match self {
            Self::Listed(file) | Self::File(file) => Some(file),
            _ => self.hunk().map(|(file, _)| file),
        }
    }
}

impl Body {
    fn new(file: &ChangedFile, hunk: &Hunk) -> Self {
        let (path, hunks) = (file.path.clone(), hunk.text.clone());
        let lines = DiffLines::new(&FileDiff { path, hunks, added: 0, removed: 0 });
        let numbers = (0..lines.len()).scan(first_numbers(&hunk.text), |next, line| {
            let (own, text) = (*next, lines.text(line));
            next[0] += usize::from(text.starts_with([' ', '-']));
            next[1] += usize::from(text.starts_with([' ', '+']));
            Some(own)
        });
        Self { numbers: numbers.collect(), lines }
    }

    pub fn sign(&self, line: usize) -> char {
        self.lines.text(line).chars().next().unwrap_or(' ')
    }

    /// Each row's line, and the one beside it. An old line that wraps further than the one that
    /// replaces it goes above that, and not beside it.
    fn rows(&self, layout: Layout, width: usize) -> Vec<(usize, Option<usize>)> {
        let height = |line| wrap::rows(self.lines.text(line), width).take(MOST_ROWS).count();
        let mut rows = Vec::new();
        for line in 0..self.lines.len() {
            match (self.sign(line), self.lines.partner(line)) {
                _ if layout == Layout::Unified => rows.push((line, None)),
                ('-', Some(new)) if height(line) <= height(new) => rows.push((new, Some(line))),
                ('-', Some(new)) => rows.extend([(line, None), (new, None)]),
                ('+', Some(_)) => {}
                (sign, _) => rows.push((line, (sign == ' ').then_some(line))),
            }
        }
        rows
    }
}

impl Sheet {
    /// It has no lines until it is laid out.
    pub(super) fn new(diff: Diff, layout: Layout, width: usize) -> Self {
        let bodies =
            |file: &ChangedFile| file.hunks.iter().map(|hunk| Body::new(file, hunk)).collect();
        let bodies: Vec<Vec<Body>> = diff.files.iter().map(bodies).collect();
        let largest =
            bodies.iter().flatten().filter_map(|body| body.numbers.last()).flatten().max();
        let digits = largest.map_or(1, |number| number.to_string().len());
        Self { diff, layout, width, bodies, digits, lines: Vec::new(), progress: (0, 0) }
    }

    /// Gives the buffer's text. A hunk that is reviewed shows only its header and its comments.
    pub(super) fn lay_out(&mut self, notes: &Notes) -> String {
        let (mut listed, mut sections) = (Vec::new(), Vec::new());
        let mut unplaced: BTreeMap<_, _> = notes.comments.iter().enumerate().collect();
        let line = |spot, parts| Line { spot, beside: None, parts };
        let reviewed: HashSet<_> = notes.reviewed.iter().collect();
        let hunks = || self.diff.files.iter().flat_map(|file| &file.hunks);
        self.progress = (hunks().filter(|it| reviewed.contains(&it.id)).count(), hunks().count());
        for (index, file) in self.diff.files.iter().enumerate() {
            let whole = if file.from.is_some() { "@@ the name @@" } else { "@@ the whole file @@" };
            let is_done =
                !file.hunks.is_empty() && file.hunks.iter().all(|it| reviewed.contains(&it.id));
            listed.push(line(Spot::Listed(index), heading(file, Token::Text, is_done)));
            sections.push(line(Spot::Nothing, Vec::new()));
            sections.push(line(Spot::File(index), heading(file, Token::Title, false)));
            let on_file =
                unplaced.extract_if(.., |_, it| it.path == file.path && it.anchor.is_none());
            sections.extend(on_file.map(|(at, it)| comment_line(at, it, None, false)));
            for (nth, (hunk, body)) in file.hunks.iter().zip(&self.bodies[index]).enumerate() {
                let (at, is_reviewed) = ((index, nth), reviewed.contains(&hunk.id));
                let mut parts =
                    vec![(hunk.text.lines().next().unwrap_or(whole).to_owned(), Token::Muted)];
                parts.extend(is_reviewed.then(|| ("  ✓ reviewed".to_owned(), Token::Success)));
                sections.push(line(Spot::Hunk(at), parts));
                let is_here =
                    |it: &Comment| it.anchor.as_ref().is_some_and(|it| it.hunk == hunk.id);
                let mut comments: Vec<_> = unplaced.extract_if(.., |_, it| is_here(it)).collect();
                let rows =
                    if is_reviewed { Vec::new() } else { body.rows(self.layout, self.width) };
                for (own, beside) in rows {
                    sections.push(Line { spot: Spot::Code(at, own), beside, parts: Vec::new() });
                    let is_after = |it: &Comment| {
                        it.anchor
                            .as_ref()
                            .is_some_and(|it| it.after == own || Some(it.after) == beside)
                    };
                    let due = comments.extract_if(.., |(_, it)| is_after(it));
                    sections
                        .extend(due.map(|(index, it)| comment_line(index, it, Some(at), false)));
                }
                sections.extend(
                    comments.into_iter().map(|(index, it)| comment_line(index, it, Some(at), true)),
                );
            }
        }
        let rest = match self.diff.left_out {
            0 => listed.is_empty().then(|| "No changes are left.".to_owned()),
            count => Some(format!("… and {} that are not shown", counted(count, "file"))),
        };
        listed.extend(rest.map(|text| line(Spot::Nothing, vec![(text, Token::Muted)])));
        listed.extend(unplaced.into_iter().map(|(at, it)| comment_line(at, it, None, true)));
        listed.append(&mut sections);
        self.lines = listed;
        let texts = self.lines.iter().map(|line| match line.spot {
            Spot::Code(at, own) => self.body(at).lines.text(own).to_owned(),
            _ => line.parts.iter().map(|(text, _)| text.as_str()).collect(),
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn spot(&self, line: usize) -> Spot {
        self.lines.get(line).map_or(Spot::Nothing, |it| it.spot)
    }

    pub(super) fn hunk(&self, (file, nth): HunkAt) -> &Hunk {
        &self.diff.files[file].hunks[nth]
    }

    pub(super) fn body(&self, (file, nth): HunkAt) -> &Body {
        &self.bodies[file][nth]
    }

    pub(super) fn line_of(&self, spot: Spot) -> Option<usize> {
        let is_beside = |line: &Line| {
            line.spot.hunk().zip(line.beside).is_some_and(|(at, it)| Spot::Code(at, it) == spot)
        };
        self.lines.iter().position(|line| line.spot == spot || is_beside(line))
    }

    /// The lines of the hunk that a line is in, or else of the next.
    pub(super) fn hunk_from(&self, line: usize) -> Option<Range<usize>> {
        let (inside, at) =
            (line..self.len()).find_map(|line| Some((line, self.spot(line).hunk()?)))?;
        let is_outside = |line: &usize| self.spot(*line).hunk() != Some(at);
        let start = (0..inside).rfind(is_outside).map_or(0, |line| line + 1);
        Some(start..(inside..self.len()).find(is_outside).unwrap_or(self.len()))
    }

    /// From the first of `lines` that is added or removed to the last.
    pub(super) fn changed_lines(&self, lines: Range<usize>) -> Option<Range<usize>> {
        let is_changed = |line: &usize| matches!(self.spot(*line), Spot::Code(at, own) if "+-".contains(self.body(at).sign(own)));
        Some(lines.clone().find(is_changed)?..lines.rev().find(is_changed)? + 1)
    }

    /// The hunks that some lines touch, in order. A file's name by itself stands for all of its own.
    pub(super) fn hunks_in(&self, lines: Range<usize>) -> Vec<HunkAt> {
        let spots = || lines.clone().map(|line| self.spot(line));
        let mut hunks: Vec<_> = spots().filter_map(Spot::hunk).collect();
        if hunks.is_empty() {
            let files = spots().filter_map(Spot::file);
            hunks.extend(
                files.flat_map(|file| (0..self.bodies[file].len()).map(move |nth| (file, nth))),
            );
        }
        hunks.sort_unstable();
        hunks.dedup();
        hunks
    }

    /// The number in the new file of the code on a line, or of the first below it.
    pub(super) fn number_at(&self, line: usize) -> usize {
        match self.spot(line) {
            Spot::Code(at, own) => self.body(at).numbers[own][1],
            _ => self
                .hunks_in(line..line + 1)
                .first()
                .map_or(1, |at| first_numbers(&self.hunk(*at).text)[1]),
        }
    }
}

fn heading(file: &ChangedFile, look: Token, is_reviewed: bool) -> Vec<(String, Token)> {
    let (status, token) = match file.status {
        FileStatus::Added => ("A ", Token::Success),
        FileStatus::Modified => ("M ", Token::Info),
        FileStatus::Deleted => ("D ", Token::Error),
        FileStatus::Renamed => ("R ", Token::Info),
    };
    let mut parts = vec![(status.to_owned(), token)];
    parts.extend(file.from.iter().map(|from| (display::printable(from) + " → ", Token::Muted)));
    parts.push((display::printable(&file.path) + " ", look));
    parts.extend((file.added > 0).then(|| (format!(" +{}", file.added), Token::Success)));
    parts.extend((file.removed > 0).then(|| (format!(" -{}", file.removed), Token::Error)));
    parts.extend((!file.note.is_empty()).then(|| (format!(" {}", file.note), Token::Muted)));
    parts.extend(is_reviewed.then(|| ("  ✓".to_owned(), Token::Success)));
    parts
}

/// One that is `apart` from its lines says which they are.
fn comment_line(index: usize, comment: &Comment, hunk: Option<HunkAt>, apart: bool) -> Line {
    let place = if apart { display::printable(&comment.place()) + ": " } else { String::new() };
    let parts = vec![
        (format!("▌ {place}"), Token::Muted),
        (display::printable(&comment.text), Token::Accent),
    ];
    Line { spot: Spot::Comment(index, hunk), beside: None, parts }
}

//! The work itself: parses a text again where it has changed, and queries some of its lines.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{
    InputEdit, ParseOptions, ParseState, Parser, Point, Query, QueryCursor, QueryCursorOptions,
    QueryCursorState, StreamingIterator, Tree,
};

use super::colors::LineColors;
use super::language::{Language, Meaning};
use crate::text::{Token, common_ends};

/// A text that keeps a grammar busy for longer than this is left plain.
const PATIENCE: Duration = Duration::from_secs(5);

/// The parser is handed the text in pieces of this size.
const PIECE_BYTES: usize = 256;

/// One text as it was last parsed.
#[derive(Default)]
pub struct Parsed {
    text: String,
    /// By language: the text's own, and those that are embedded in it.
    trees: HashMap<&'static str, Tree>,
    #[cfg(test)]
    pub pieces_read: usize,
}

pub struct Colored {
    pub colors: LineColors,
    /// Whether the line is in code that parsed, and its colours are thus more than a guess.
    pub sure: bool,
}

/// What is kept from one text to the next.
#[derive(Default)]
pub struct Grammars {
    parser: Parser,
    queries: HashMap<&'static str, Option<Compiled>>,
}

struct Compiled {
    query: Query,
    /// By capture.
    meanings: Vec<Option<Meaning>>,
}

struct Capture {
    range: tree_sitter::Range,
    pattern: usize,
    meaning: Meaning,
}

impl Parsed {
    /// Takes the new text for one edit of the old, so that the rest of each tree is used again.
    pub fn update(&mut self, text: String) {
        let (old, new) = (self.text.as_bytes(), text.as_bytes());
        if old == new {
            return;
        }
        let (start, after) = common_ends(&self.text, &text);
        let (old_end, new_end) = (old.len() - after, new.len() - after);
        let start_position = advance(Point::default(), &old[..start]);
        let edit = InputEdit {
            start_byte: start,
            old_end_byte: old_end,
            new_end_byte: new_end,
            start_position,
            old_end_position: advance(start_position, &old[start..old_end]),
            new_end_position: advance(start_position, &new[start..new_end]),
        };
        self.trees.values_mut().for_each(|tree| tree.edit(&edit));
        self.text = text;
    }
}

impl Grammars {
    /// The colours of the lines that `bytes` span, or `None` if that takes too long.
    pub fn color(
        &mut self,
        language: &'static Language,
        parsed: &mut Parsed,
        bytes: Range<usize>,
    ) -> Option<Vec<Colored>> {
        let mut captures = self.captures(language, parsed, &[], &bytes)?;
        let mut embedded: HashMap<_, (_, Vec<_>)> = HashMap::new();
        for capture in &captures {
            if let Meaning::Embeds(inner) = capture.meaning {
                embedded.entry(inner.name()).or_insert((inner, Vec::new())).1.push(capture.range);
            }
        }
        for (inner, ranges) in embedded.into_values() {
            captures.extend(self.captures(inner, parsed, &ranges, &bytes)?);
        }

        let mut tokens: Vec<Option<Token>> = vec![None; bytes.len()];
        let within = |byte: usize| byte.clamp(bytes.start, bytes.end) - bytes.start;
        for Capture { range, meaning, .. } in captures {
            let token = if let Meaning::Is(token) = meaning { Some(token) } else { None };
            tokens[within(range.start_byte)..within(range.end_byte)].fill(token);
        }
        let root = parsed.trees.get(language.name())?.root_node();
        let mut next = bytes.start;
        let lines = parsed.text[bytes.clone()].split_inclusive('\n').map(|line| {
            let start = next;
            next += line.len();
            let first = next - line.trim_start().len();
            let is_sound = |node: tree_sitter::Node| !node.has_error();
            let around = || root.descendant_for_byte_range(first, first + line.trim().len());
            Colored {
                colors: LineColors::of(&tokens[within(start)..within(next)]),
                sure: is_sound(root) || around().is_some_and(is_sound),
            }
        });
        Some(lines.collect())
    }

    /// The captures in `bytes`, each before those that override it. Only `ranges` of the text are
    /// in this language, or all of it if there are none.
    fn captures(
        &mut self,
        language: &'static Language,
        parsed: &mut Parsed,
        ranges: &[tree_sitter::Range],
        bytes: &Range<usize>,
    ) -> Option<Vec<Capture>> {
        let Self { parser, queries } = self;
        let compiled = queries.entry(language.name()).or_insert_with(|| compile(language));
        let Compiled { query, meanings } = compiled.as_ref()?;
        let deadline = Instant::now() + PATIENCE;
        let in_time = || match Instant::now() < deadline {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        };

        // This also drops a parse that was given up.
        parser.set_language(&(language.grammar)()).ok()?;
        parser.set_included_ranges(ranges).ok()?;
        let text = parsed.text.as_bytes();
        let mut read = |at: usize, _| {
            #[cfg(test)]
            (parsed.pieces_read += 1);
            text.get(at..text.len().min(at + PIECE_BYTES)).unwrap_or_default()
        };
        let mut progress = |_: &ParseState| in_time();
        let options = ParseOptions::new().progress_callback(&mut progress);
        let old = parsed.trees.remove(language.name());
        let tree = parser.parse_with_options(&mut read, old.as_ref(), Some(options))?;
        let root = parsed.trees.entry(language.name()).or_insert(tree).root_node();

        let mut progress = |_: &QueryCursorState| in_time();
        let options = QueryCursorOptions::new().progress_callback(&mut progress);
        let mut cursor = QueryCursor::new();
        cursor.set_byte_range(bytes.clone());
        let mut matches = cursor.matches_with_options(query, root, text, options);
        let mut captures = Vec::new();
        while let Some(found) = matches.next() {
            captures.extend(found.captures().iter().filter_map(|capture| {
                let meaning = meanings[capture.index as usize]?;
                Some(Capture { range: capture.node.range(), pattern: found.pattern_index, meaning })
            }));
        }
        captures.sort_by_key(|it| (it.range.start_byte, Reverse(it.range.end_byte), it.pattern));
        in_time().is_continue().then_some(captures)
    }
}

fn compile(language: &Language) -> Option<Compiled> {
    let query = Query::new(&(language.grammar)(), &language.queries.join("\n"));
    let query = query.inspect_err(|error| tracing::error!("{language:?} query: {error}")).ok()?;
    let meanings = query.capture_names().iter().map(|name| Meaning::of(name)).collect();
    Some(Compiled { query, meanings })
}

/// Where `text` ends if it starts at `from`.
fn advance(from: Point, text: &[u8]) -> Point {
    let is_break = |byte: &u8| *byte == b'\n';
    match text.iter().rposition(is_break) {
        Some(last) => {
            let breaks = text.iter().filter(|byte| is_break(byte)).count();
            Point::new(from.row + breaks, text.len() - last - 1)
        }
        None => Point::new(from.row, from.column + text.len()),
    }
}

//! Searching: `/`, `?`, `n`, `*` and `gn`.

use std::ops::Range;

use super::command::{Builtin, Call, Outcome, Span, Stop, action, error, motion, object};
use super::ex::{self, substitute};
use super::pattern::{Matcher, Pattern, escape, split_at_delimiter};
use super::walk::Direction::{self, Backward, Forward};
use super::walk::{Class, Walker};
use super::{Argument, BufferId, Editor, Reach, Register};
use crate::text::{Pos, Text, grapheme};

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    motion("search.forward", "Search forward", |e, call| typed(e, call, Forward)).takes(Argument::Line('/')).jumps().far(),
    motion("search.backward", "Search backward", |e, call| typed(e, call, Backward)).takes(Argument::Line('?')).jumps().far(),
    motion("search.next", "Next match", |e, call| again(e, call, e.search.direction)).jumps().far(),
    motion("search.previous", "Previous match", |e, call| again(e, call, e.search.direction.reversed())).jumps().far(),
    motion("search.word", "Search for this word", |e, call| for_word(e, call, Forward, true)).jumps().far(),
    motion("search.word_back", "Search backward for this word", |e, call| for_word(e, call, Backward, true)).jumps().far(),
    motion("search.partial_word", "Search for this word, within others too", |e, call| for_word(e, call, Forward, false)).jumps().far(),
    motion("search.partial_word_back", "Search backward for this word, within others too", |e, call| for_word(e, call, Backward, false)).jumps().far(),
    motion("search.selection", "Search for the selected text", |e, call| for_selection(e, call, Forward)).jumps(),
    motion("search.selection_back", "Search backward for the selected text", |e, call| for_selection(e, call, Backward)).jumps(),
    object("search.select_next", "Select the next match", |e, call| select(e, call, Forward)),
    object("search.select_previous", "Select the previous match", |e, call| select(e, call, Backward)),
    action("search.clear_highlight", "Stop highlighting matches", |e, _| { e.search.highlighted = None; Ok(()) }),
];

/// The last search. Its pattern is in the `/` register.
#[derive(Default)]
pub struct Search {
    pub direction: Direction,
    offset: Offset,
    /// The pattern was taken from the text, so `smartcase` does not apply.
    from_text: bool,
    pub highlighted: Option<Pattern>,
    pub substitution: Option<substitute::Last>,
    /// `:global` then ends on the first non-blank.
    pub substituted_in_global: bool,
    /// Where the last search led, and in which state of which buffer.
    landing: Option<(Landing, String)>,
}

type Landing = (BufferId, u64, Pos);

/// Matches are counted up to this number, in a text of up to this size.
const MAX_COUNTED: usize = 999;
const MAX_COUNTED_BYTES: usize = 1 << 20;

/// Where the cursor goes, in relation to the match.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Offset {
    Start(isize),
    End(isize),
    Lines(isize),
}

impl Default for Offset {
    fn default() -> Self {
        Self::Start(0)
    }
}

impl Offset {
    /// Also gives the text after the offset.
    fn parse(text: &str) -> (Self, &str) {
        let (kind, text): (fn(isize) -> Self, _) = match text.chars().next() {
            Some('e') => (Self::End, &text[1..]),
            Some('s' | 'b') => (Self::Start, &text[1..]),
            Some('+' | '-' | '0'..='9') => (Self::Lines, text),
            _ => (Self::Start, text),
        };
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
        let bare_sign = isize::from(unsigned.len() < text.len());
        let amount = unsigned[..unsigned.len() - rest.len()].parse().unwrap_or(bare_sign);
        (kind(if text.starts_with('-') { -amount } else { amount }), rest)
    }
}

/// One hunt for the next match.
pub struct Hunt<'a> {
    matcher: Matcher<'a>,
    text: &'a Text,
    direction: Direction,
    wraps: bool,
    /// Compares the cursor with the last character of a match, not the first.
    by_end: bool,
}

/// The first character of a match, or its last.
fn point(text: &Text, found: &Range<Pos>, by_end: bool) -> Pos {
    let mut walker = Walker::new(text, found.end);
    if by_end && !found.is_empty() && walker.back() { walker.pos } else { found.start }
}

impl Hunt<'_> {
    fn point(&self, found: &Range<Pos>) -> Pos {
        point(self.text, found, self.by_end)
    }

    /// The nearest match beyond `from`.
    pub fn after(&mut self, from: Pos) -> Outcome<Option<Range<Pos>>> {
        let (text, direction) = (self.text, self.direction);
        // A match at the end of a line counts as being on its last character.
        let is_beyond = |point: Pos| match direction {
            Forward if text.char_at(point).is_none() && point.line == from.line => {
                text.previous(point) > from
            }
            Forward => point > from,
            Backward => point < from,
        };
        let edge = if direction == Forward { 0 } else { text.last_line() };
        let ahead = direction.lines_from(text, from.line).map(|line| (line, false));
        let wraps = self.wraps;
        let wrapped =
            direction.lines_from(text, edge).take_while(|_| wraps).map(|line| (line, true));
        for (line, wrapped) in ahead.chain(wrapped).take(text.line_count() + 1) {
            let mut nearest = None;
            for found in self.matcher.on_line(line) {
                let found = found?;
                match (wrapped || is_beyond(point(text, &found, self.by_end)), direction) {
                    (true, Forward) => return Ok(Some(found)),
                    (true, Backward) => nearest = Some(found),
                    (false, Forward) => {}
                    (false, Backward) => break,
                }
            }
            if nearest.is_some() {
                return Ok(nearest);
            }
        }
        Ok(None)
    }

    fn nth(&mut self, mut from: Pos, mut count: usize) -> Outcome<Option<Range<Pos>>> {
        let (mut first, mut lap) = (None, 0);
        loop {
            let Some(found) = self.after(from)? else { return Ok(None) };
            (from, count) = (self.point(&found), count - 1);
            // Once round the text is enough, however large the count.
            if *first.get_or_insert(from) == from && lap > 0 {
                count %= lap;
            }
            if count == 0 {
                return Ok(Some(found));
            }
            lap += 1;
        }
    }
}

impl Editor {
    /// Makes `source` the last pattern, or takes the last pattern if it is empty.
    pub(super) fn use_pattern(
        &mut self,
        source: &str,
        ignore_case: Option<bool>,
    ) -> Outcome<Pattern> {
        if !source.is_empty() {
            self.registers.write('/', Register::chars(source));
            self.search.from_text = false;
        }
        let Some(last) = self.registers.get('/') else {
            return error("there is no previous pattern");
        };
        let smart = self.options.smartcase && !self.search.from_text && ignore_case.is_none();
        let pattern =
            Pattern::new(&last.text, ignore_case.unwrap_or(self.options.ignorecase), smart)?;
        Ok(self.search.highlighted.insert(pattern).clone())
    }

    pub(super) fn not_found(&self) -> Stop {
        let pattern = self.registers.get('/').map_or("", |last| &last.text);
        Stop::Error(format!("pattern not found: {pattern}"))
    }

    pub(super) fn hunt<'a>(&'a self, pattern: &'a Pattern, direction: Direction) -> Hunt<'a> {
        let (text, wraps) = (&self.buffer.text, self.options.wrapscan);
        Hunt { matcher: pattern.over(text), text, direction, wraps, by_end: false }
    }

    /// Where the last pattern and offset lead from `from`.
    fn find(&mut self, from: Pos, direction: Direction, count: usize) -> Outcome<(Pos, Reach)> {
        let (pattern, offset) = (self.use_pattern("", None)?, self.search.offset);
        self.need(super::Need::Matches { from, forward: direction == Forward, count })?;
        let text = &self.buffer.text;
        let shifted = |pos, by: isize| {
            let (mut walker, way) =
                (Walker::new(text, pos), if by < 0 { Backward } else { Forward });
            (0..by.unsigned_abs()).all(|_| walker.hop(way));
            walker.pos
        };
        let mut hunt =
            Hunt { by_end: matches!(offset, Offset::End(_)), ..self.hunt(&pattern, direction) };
        // Stepping back by the offset keeps `n` from finding the same match again.
        let from = match offset {
            Offset::Start(by) | Offset::End(by) => shifted(from, -by),
            Offset::Lines(_) => from,
        };
        let found = hunt.nth(from, count)?.ok_or_else(|| self.not_found())?;
        Ok(match offset {
            Offset::Start(by) => (shifted(found.start, by), Reach::Exclusive),
            Offset::End(by) => (shifted(hunt.point(&found), by), Reach::Inclusive),
            Offset::Lines(by) => {
                (Pos::new(found.start.line.saturating_add_signed(by), 0), Reach::Linewise)
            }
        })
    }

    fn go_to_match(&mut self, from: Pos, direction: Direction, count: usize) -> Outcome<Reach> {
        self.buffer.keeps_want = false;
        let (pos, reach) = self.find(from, direction, count)?;
        self.buffer.go(pos);
        self.clamp_cursor();
        self.search.landing = self.count_matches(pos).map(|count| (self.landing(), count));
        Ok(reach)
    }

    fn landing(&self) -> Landing {
        (self.current, self.buffer.tick(), self.buffer.cursor)
    }

    /// Which match the last search went to, as in `[2/5]`, while the cursor stays there.
    pub fn search_count(&self) -> Option<&str> {
        let (landing, count) = self.search.landing.as_ref()?;
        (*landing == self.landing() && self.search.highlighted.is_some()).then_some(count)
    }

    /// A search within a macro or a mapping is not counted, unless it is the last thing there.
    fn count_matches(&self, at: Pos) -> Option<String> {
        let text = &self.buffer.text;
        let is_seen = self.typeahead.peek(0).is_none() && self.jobs.is_empty();
        let wanted = is_seen && text.size() <= MAX_COUNTED_BYTES;
        let mut matcher = self.search.highlighted.as_ref().filter(|_| wanted)?.over(text);
        let (mut passed, mut total) = (0, 0);
        for line in 0..text.line_count() {
            for found in matcher.on_line(line) {
                (passed, total) = (passed + usize::from(found.ok()?.start <= at), total + 1);
                if total > MAX_COUNTED {
                    let place = if passed == total { "?".to_owned() } else { passed.to_string() };
                    return Some(format!("[{place}/>{MAX_COUNTED}]"));
                }
            }
        }
        Some(format!("[{passed}/{total}]"))
    }

    /// Searches for a pattern made from the text at `from`.
    fn find_text(
        &mut self,
        pattern: String,
        from: Pos,
        direction: Direction,
        count: usize,
    ) -> Outcome<Reach> {
        self.histories.add('/', &pattern);
        self.registers.write('/', Register::chars(pattern));
        (self.search.direction, self.search.offset, self.search.from_text) =
            (direction, Offset::default(), true);
        self.buffer.go(from);
        self.go_to_match(from, direction, count)
    }

    /// Brings `incsearch` up to date with the command line.
    pub(super) fn preview_search(&mut self) {
        let wanted = self.options.incsearch && self.typeahead.peek(0).is_none();
        let Some(line) = self.cmdline.as_ref().filter(|_| wanted) else { return };
        let (source, direction) = match line.prompt {
            ':' => (ex::pattern_in(&line.text).unwrap_or_default(), None),
            '/' => (split_at_delimiter(&line.text, '/').0, Some(Forward)),
            prompt => (split_at_delimiter(&line.text, prompt).0, Some(Backward)),
        };
        let pattern = Pattern::new(&source, self.options.ignorecase, self.options.smartcase);
        let pattern = pattern.ok().filter(|_| !source.is_empty());
        let count = self.pending.count().unwrap_or(1);
        let preview = pattern
            .as_ref()
            .and_then(|it| self.hunt(it, direction?).nth(self.buffer.cursor, count).ok()?);
        if let Some(line) = &mut self.cmdline {
            (line.pattern, line.preview) = (pattern, preview);
        }
    }
}

/// `/pattern/offset`, and after a `;` a further search from there.
fn typed(editor: &mut Editor, call: &Call, mut direction: Direction) -> Outcome<Reach> {
    let (mut line, mut from) = (call.text(), editor.buffer.cursor);
    editor.search.direction = direction;
    loop {
        let (source, offset) =
            split_at_delimiter(line, if direction == Forward { '/' } else { '?' });
        let (offset, rest) = Offset::parse(offset.unwrap_or_default());
        if !line.is_empty() {
            editor.search.offset = offset;
        }
        editor.use_pattern(&source, None)?;
        let Some(next) = rest.strip_prefix(';') else {
            return editor.go_to_match(from, direction, call.times());
        };
        from = editor.find(from, direction, call.times())?.0;
        direction = if next.starts_with('?') { Backward } else { Forward };
        let Some(next) = next.strip_prefix(['/', '?']) else {
            return error("expected `/` or `?` after `;`");
        };
        line = next;
    }
}

fn again(editor: &mut Editor, call: &Call, direction: Direction) -> Outcome<Reach> {
    let from = editor.buffer.cursor;
    let reach = editor.go_to_match(from, direction, call.times())?;
    // An offset may lead back to where the cursor was.
    if editor.buffer.cursor == from && editor.search.offset != Offset::default() {
        editor.go_to_match(from, direction, call.times() + 1)
    } else {
        Ok(reach)
    }
}

/// The keyword at or after `col`, or failing that any other text.
pub fn word_at(line: &str, col: usize) -> Option<Range<usize>> {
    let class_at = |at: usize| line[at..].chars().next().map_or(Class::Blank, Class::of);
    let from = |col| {
        std::iter::successors(Some(col), |at| (*at < line.len()).then(|| grapheme::next(line, *at)))
    };
    let keyword = from(col).find(|at| class_at(*at).is_keyword());
    let mut start = keyword.or_else(|| from(col).find(|at| class_at(*at) != Class::Blank))?;
    let class = class_at(start);
    while start > 0 && class_at(grapheme::previous(line, start)) == class {
        start = grapheme::previous(line, start);
    }
    Some(start..from(start).find(|at| class_at(*at) != class)?)
}

fn for_word(editor: &mut Editor, call: &Call, direction: Direction, whole: bool) -> Outcome<Reach> {
    let (line, cursor) = (editor.buffer.line(), editor.buffer.cursor);
    let Some(word) = word_at(&line, cursor.col) else {
        return error("there is no word under the cursor");
    };
    let (start, word) = (Pos { col: word.start, ..cursor }, &line[word]);
    let pattern = match whole && word.starts_with(|c| Class::of(c).is_keyword()) {
        true => format!("\\<{}\\>", escape(word)),
        false => escape(word),
    };
    editor.find_text(pattern, start, direction, call.times())
}

fn for_selection(editor: &mut Editor, call: &Call, direction: Direction) -> Outcome<Reach> {
    let buffer = &mut editor.buffer;
    let (selection, visual) = buffer.selection().zip(buffer.visual).ok_or(Stop::Failed)?;
    let selected = selection.contents(&buffer.text);
    let text = selected.text.strip_suffix('\n').unwrap_or(&selected.text);
    if text.is_empty() {
        buffer.end_visual();
        return error("no text is selected");
    }
    let pattern = format!("\\V{}", text.replace('\\', "\\\\").replace('\n', "\\n"));
    let count = call.times() + usize::from(direction == Backward && visual.anchor < buffer.cursor);
    buffer.end_visual();
    editor.clamp_cursor();
    editor.find_text(pattern, editor.buffer.cursor, direction, count)
}

/// The match under the cursor, or else the next. A selection is extended to the next.
fn select(editor: &mut Editor, call: &Call, direction: Direction) -> Outcome<Span> {
    let pattern = editor.use_pattern("", None)?;
    let (buffer, visual) = (&editor.buffer, editor.buffer.visual);
    let mut hunt = Hunt { by_end: true, ..editor.hunt(&pattern, direction) };
    let (mut count, mut found) = (call.times(), None);
    if visual.is_none() {
        let on_line: Vec<_> = hunt.matcher.on_line(buffer.cursor.line).collect::<Outcome<_>>()?;
        found =
            on_line.into_iter().find(|it| it.contains(&buffer.cursor) || it.start == buffer.cursor);
        count -= usize::from(found.is_some());
    }
    if count > 0 {
        hunt.by_end = direction == Forward;
        let from = found.as_ref().map_or(buffer.cursor, |it| hunt.point(it));
        found = hunt.nth(from, count)?;
    }
    let found = found.ok_or(Stop::Failed)?;
    let (first, last) = (found.start, buffer.before(found.end).max(found.start));
    let (near, to) = if direction == Forward { (first, last) } else { (last, first) };
    let from = visual.map_or(near, |visual| visual.anchor);
    editor.buffer.select(from, super::Shape::Char);
    Ok(Span { from, to, reach: Reach::Inclusive })
}

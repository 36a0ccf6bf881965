//! `:substitute`. All matches are found in the text as it was, and then replaced in order.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Args, split_at_bar};
use crate::keymap::{Key, MapMode, Scope};
use crate::text::{Pos, Text, grapheme};
use crate::vim::command::{Builtin, Outcome, Stop, error, relay};
use crate::vim::operator::case::Case;
use crate::vim::pattern::{Match, Pattern, split_at_delimiter};
use crate::vim::{Buffer, Editor};

/// The scope that is active, alone, while `:s///c` asks about a match.
pub const CONFIRM_SCOPE: &str = "substitute";

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    relay("substitute.repeat", "Repeat the last substitute on this line", |e, call| { e.start_ex(&format!(".,.+{}&&", e.complete(call.clone()).times() - 1)); Ok(()) }).edits(),
    relay("substitute.repeat_everywhere", "Repeat the last substitute on every line", |e, _| { e.start_ex("%~&"); Ok(()) }).edits(),
    relay("substitute.yes", "Replace this match", |e, _| answer(e, 1, false)),
    relay("substitute.no", "Skip this match", |e, _| answer(e, 0, false)),
    relay("substitute.all", "Replace this match and the rest", |e, _| answer(e, usize::MAX, true)),
    relay("substitute.last", "Replace this match and stop", |e, _| answer(e, 1, true)),
    relay("substitute.quit", "Stop replacing", |e, _| answer(e, 0, true)),
];

/// The last substitute, for `:&` and `~`.
#[derive(Clone)]
pub struct Last {
    pattern: String,
    replacement: String,
    flags: Flags,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    every: bool,
    confirm: bool,
    count_only: bool,
    tolerant: bool,
    ignore_case: Option<bool>,
}

/// The replacements still to make.
pub struct Substitution {
    /// Byte offsets in the text as it was.
    edits: VecDeque<(Range<usize>, String)>,
    /// How much the text has grown since.
    growth: isize,
}

impl Substitution {
    pub fn current(&self, text: &Text) -> Option<Range<Pos>> {
        self.edits.front().map(|(bytes, _)| self.locate(text, bytes))
    }

    fn locate(&self, text: &Text, bytes: &Range<usize>) -> Range<Pos> {
        let at = |offset: usize| text.pos_at(offset.saturating_add_signed(self.growth));
        at(bytes.start)..at(bytes.end)
    }

    /// Makes the next `count` replacements, with one edit for each line.
    fn apply(&mut self, buffer: &mut Buffer, mut count: usize) {
        while count > 0
            && let Some((mut bytes, mut text)) = self.edits.pop_front()
        {
            count -= 1;
            let mut range = self.locate(&buffer.text, &bytes);
            while count > 0
                && let Some(next) =
                    self.current(&buffer.text).filter(|next| next.start.line == range.end.line)
                && let Some((more, replacement)) = self.edits.pop_front()
            {
                text += &(buffer.text.slice(range.end..next.start) + &replacement);
                (bytes.end, range.end, count) = (more.end, next.end, count - 1);
            }
            buffer.cursor = Pos::new(range.start.line, 0);
            let end = buffer.replace(range, &text);
            self.growth += text.len().cast_signed() - bytes.len().cast_signed();
            buffer.go(buffer.first_non_blank(end.line));
        }
    }
}

pub(super) fn run(editor: &mut Editor, args: &Args) -> Outcome {
    let delimiter =
        args.text.chars().next().filter(|c| !c.is_alphanumeric() && !"\\\"|&".contains(*c));
    let Some(delimiter) = delimiter else { return repeat(editor, args) };
    let (pattern, rest) = split_at_delimiter(&args.text[delimiter.len_utf8()..], delimiter);
    let previous = editor.search.substitution.as_ref().map_or("", |last| &last.replacement);
    let (mut replacement, mut chars) = (String::new(), rest.unwrap_or_default().chars());
    while let Some(c) = chars.next().filter(|c| *c != delimiter) {
        match c {
            '\\' => replacement.extend([Some(c), chars.next()].into_iter().flatten()),
            '~' => replacement.push_str(previous),
            _ => replacement.push(c),
        }
    }
    if replacement.starts_with("\\=") {
        return error("a replacement cannot be an expression");
    }
    substitute(editor, &Args { text: chars.as_str(), ..*args }, pattern, replacement)
}

fn last(editor: &Editor) -> Outcome<Last> {
    editor
        .search
        .substitution
        .clone()
        .ok_or(Stop::Error("there is no previous substitute".to_owned()))
}

pub(super) fn repeat(editor: &mut Editor, args: &Args) -> Outcome {
    let Last { pattern, replacement, .. } = last(editor)?;
    substitute(editor, args, pattern, replacement)
}

pub(super) fn repeat_with_search(editor: &mut Editor, args: &Args) -> Outcome {
    let replacement = last(editor)?.replacement;
    substitute(editor, args, String::new(), replacement)
}

/// `args` holds the flags, the count, and any further command.
fn substitute(editor: &mut Editor, args: &Args, source: String, replacement: String) -> Outcome {
    let (text, next) = split_at_bar(args.text);
    editor.then(next);
    let count = text.trim_start_matches(|c| "&gcneiIp#l".contains(c));
    let mut flags = Flags::default();
    for flag in text[..text.len() - count.len()].chars() {
        match flag {
            '&' => flags = last(editor).map_or(flags, |last| last.flags),
            'g' => flags.every ^= true,
            'c' => flags.confirm ^= true,
            'n' => flags.count_only = true,
            'e' => flags.tolerant ^= true,
            'i' | 'I' => flags.ignore_case = Some(flag == 'i'),
            _ => {}
        }
    }
    let lines = Args { text: count, ..*args }.counted_lines(editor)?;
    let pattern = editor.use_pattern(&source, flags.ignore_case)?;
    let edits =
        replacements(&editor.buffer.text, &pattern, lines.clone(), &replacement, flags.every)?;
    let pattern = editor.registers.get('/').map_or(source, |last| last.text.clone());
    let joins = pattern == "\\n" && replacement.is_empty();
    editor.search.substitution = Some(Last { pattern, replacement, flags });

    let in_global = editor.buffer.marks.queue.is_some();
    if edits.is_empty() {
        return if flags.tolerant || in_global { Ok(()) } else { Err(editor.not_found()) };
    }
    editor.buffer.marks.jump_from(editor.buffer.cursor);
    let mut substitution = Substitution { edits, growth: 0 };
    if flags.count_only {
        editor.buffer.marks.set_changed(Pos::new(lines.start, 0), Pos::new(lines.end - 1, 0));
        editor.buffer.go(editor.buffer.first_non_blank(editor.buffer.cursor.line));
        editor.message(format!("matches: {}", substitution.edits.len()));
    } else if joins && !flags.confirm {
        editor.buffer.join(lines.start..editor.buffer.text.line_count().min(lines.end + 1), false);
    } else if flags.confirm {
        ask(editor, substitution);
    } else {
        let buffer = &mut editor.buffer;
        let before = buffer.text.line_count();
        let first = substitution.current(&buffer.text).unwrap_or_default().start.line;
        let count = substitution.edits.len();
        substitution.apply(buffer, usize::MAX);
        buffer.marks.changed_at(Pos::new(first, 0));
        let last = (lines.end - 1 + buffer.text.line_count()).saturating_sub(before);
        buffer.marks.set_changed(Pos::new(lines.start, 0), Pos::new(last, 0));
        editor.search.substituted_in_global = in_global;
        editor.report(count, "substitutions");
    }
    Ok(())
}

fn ask(editor: &mut Editor, substitution: Substitution) {
    if let Some(current) = substitution.current(&editor.buffer.text) {
        editor.buffer.go(editor.buffer.text.clamp(current.start));
        let scopes = [Scope::modal(CONFIRM_SCOPE)];
        let resolver = editor.keymap.resolver(MapMode::Normal, &scopes);
        let hint = |answer: &str| {
            let keys = resolver.keys_for(&format!("substitute.{answer}")).into_iter().next()?;
            Some(format!("{} {answer}", Key::notation(&keys)))
        };
        let hints: Vec<_> =
            ["yes", "no", "all", "last", "quit"].into_iter().filter_map(hint).collect();
        editor.message(format!("replace with `{}`? {}", substitution.edits[0].1, hints.join(", ")));
        editor.confirm = Some(substitution);
    }
}

fn answer(editor: &mut Editor, replace: usize, stop: bool) -> Outcome {
    let mut substitution = editor.confirm.take().ok_or(Stop::Failed)?;
    substitution.apply(&mut editor.buffer, replace);
    if replace == 0 {
        substitution.edits.pop_front();
    }
    if !stop {
        ask(editor, substitution);
    }
    editor.cancel()
}

fn replacements(
    text: &Text,
    pattern: &Pattern,
    lines: Range<usize>,
    template: &str,
    every: bool,
) -> Outcome<VecDeque<(Range<usize>, String)>> {
    let (mut matcher, mut edits) = (pattern.over(text), VecDeque::new());
    let (mut from, mut previous_end) = (Pos::new(lines.start, 0), None);
    while from.line < lines.end {
        let next_line = Pos::new(from.line + 1, 0);
        let Some(found) = matcher.find(from)? else {
            from = next_line;
            continue;
        };
        let Range { start, end } = found.range;
        // An empty match right after another one is no match.
        let resume = if start == end && previous_end == Some(end) {
            Pos { col: grapheme::next(&text.line(end.line), end.col), ..end }
        } else {
            edits.push_back((text.offset(start)..text.offset(end), expand(template, &found, text)));
            previous_end = Some(end).filter(|_| end.line == start.line);
            end
        };
        let goes_on = resume.line > from.line || (every && text.char_at(resume).is_some());
        let breaks_follow = every && resume > from && pattern.is_multiline();
        from = if goes_on || breaks_follow { resume } else { next_line };
    }
    Ok(edits)
}

/// What a replacement stands for at one match.
fn expand(template: &str, found: &Match, text: &Text) -> String {
    let (mut result, mut chars) = (String::new(), template.chars());
    let (mut next_case, mut case) = (None, None);
    while let Some(c) = chars.next() {
        let piece = match (c, if c == '\\' { chars.next() } else { None }) {
            ('&', _) | (_, Some('0')) => text.slice(found.range.clone()),
            (_, Some(digit @ '1'..='9')) => {
                found.groups.get(usize::from(digit as u8 - b'1')).cloned().unwrap_or_default()
            }
            (_, Some(switch @ ('u' | 'l' | 'U' | 'L' | 'e' | 'E'))) => {
                match switch {
                    'u' => next_case = Some(Case::Upper),
                    'l' => next_case = Some(Case::Lower),
                    'U' => case = Some(Case::Upper),
                    'L' => case = Some(Case::Lower),
                    _ => (next_case, case) = (None, None),
                }
                continue;
            }
            ('\r', _) | (_, Some('r' | 'n')) => "\n".to_owned(),
            (_, Some('t')) => "\t".to_owned(),
            (c, escaped) => escaped.unwrap_or(c).to_string(),
        };
        result
            .extend(piece.chars().map(|c| next_case.take().or(case).map_or(c, |case| case.of(c))));
    }
    result
}

//! Ex commands: reads one off a command line and runs it. Those not listed here are the host's.

mod abbreviate;
mod job;
mod lines;
mod map;
mod range;
mod set;
mod show;
pub mod substitute;

use std::ops::Range;

pub use abbreviate::is_about_abbreviations;
pub use job::Job;
pub use set::MAX_NUMBER;

use super::command::{Builtin, Outcome, Stop, error};
use super::grammar::Delegated;
use super::pattern::split_at_delimiter;
use super::register::Registers;
use super::walk::Direction::{Backward, Forward};
use super::{BufferKind, Editor, Effect, ExCall};

use range::Addressed;

#[rustfmt::skip]
const COMMANDS: &[ExCommand] = &[
    ex("d[elete]", "Delete lines", lines::delete).edits(),
    ex("y[ank]", "Yank lines", lines::yank),
    ex("pu[t]", "Put a register as lines", lines::put).edits(),
    ex("m[ove]", "Move lines", lines::move_to).edits(),
    ex("co[py]", "Copy lines", lines::copy).edits(),
    ex("t", "Copy lines", lines::copy).edits(),
    ex("j[oin]", "Join lines", lines::join).edits(),
    ex(">", "Indent lines", |e, it| lines::shift(e, it, Forward)).edits(),
    ex("<", "Dedent lines", |e, it| lines::shift(e, it, Backward)).edits(),
    ex("le[ft]", "Set the indent of lines", lines::left).edits(),
    ex("sor[t]", "Sort lines", lines::sort).edits().whole_line(),
    ex("s[ubstitute]", "Replace matches of a pattern", substitute::run).edits().whole_line(),
    ex("&", "Repeat the last substitute", substitute::repeat).edits().whole_line(),
    ex("~", "Repeat the last substitute with the last search pattern", substitute::repeat_with_search).edits().whole_line(),
    ex("g[lobal]", "Run a command on the lines that match", |e, it| job::global(e, it, !it.bang)).whole_line(),
    ex("v[global]", "Run a command on the lines that do not match", |e, it| job::global(e, it, false)).whole_line(),
    ex("norm[al]", "Run Normal-mode keys", job::normal).whole_line(),
    ex("sil[ent]", "Run a command without messages, or with ! without errors", job::silent).whole_line(),
    ex("u[ndo]", "Undo, or go to a numbered state", lines::undo).travels(),
    ex("red[o]", "Redo", |e, _| e.redo(1)).travels(),
    ex("ea[rlier]", "Go to an older state of the text", |e, it| e.earlier(it.number()?.unwrap_or(1))).travels(),
    ex("lat[er]", "Go to a newer state of the text", |e, it| e.later(it.number()?.unwrap_or(1))).travels(),
    ex("ma[rk]", "Set a mark", lines::mark),
    ex("k", "Set a mark", lines::mark),
    ex("delm[arks]", "Delete marks", lines::delete_marks),
    ex("noh[lsearch]", "Stop highlighting matches", |e, _| { e.search.highlighted = None; Ok(()) }),
    ex("p[rint]", "Show lines", show::lines),
    ex("reg[isters]", "Show the registers", show::registers),
    ex("di[splay]", "Show the registers", show::registers),
    ex("dig[raphs]", "Show the digraphs", show::digraphs),
    ex("marks", "Show the marks", show::marks),
    ex("ju[mps]", "Show the jump list", |e, _| show::trail(e, |marks| &marks.jumps)),
    ex("changes", "Show the change list", |e, _| show::trail(e, |marks| &marks.changes)),
    ex("se[t]", "Show or change options", set::run),
    ex("setl[ocal]", "Show or change options", set::run),
    ex("verb[ose]", "Show where a mapping is from, and what it shadows", map::verbose),
];

struct ExCommand {
    /// The part in brackets may be left out.
    spelling: &'static str,
    description: &'static str,
    run: fn(&mut Editor, &Args) -> Outcome,
    /// A `|` does not end its argument, unless the command itself says so.
    whole_line: bool,
    edits: bool,
    /// It moves through the history. The host may have one where the text has none, or one with times.
    travels: bool,
}

const fn ex(
    spelling: &'static str,
    description: &'static str,
    run: fn(&mut Editor, &Args) -> Outcome,
) -> ExCommand {
    ExCommand { spelling, description, run, whole_line: false, edits: false, travels: false }
}

impl ExCommand {
    const fn edits(self) -> Self {
        Self { edits: true, ..self }
    }

    const fn travels(self) -> Self {
        Self { travels: true, ..self }
    }

    const fn whole_line(self) -> Self {
        Self { whole_line: true, ..self }
    }

    fn all() -> impl Iterator<Item = &'static Self> {
        COMMANDS.iter().chain(map::COMMANDS).chain(abbreviate::COMMANDS)
    }

    fn find(name: &str) -> Option<&'static Self> {
        Self::all().find(|command| command.is_named(name))
    }

    fn is_named(&self, name: &str) -> bool {
        let (required, optional) = self.spelling.split_once('[').unwrap_or((self.spelling, ""));
        name.strip_prefix(required).is_some_and(|rest| optional.starts_with(rest))
    }
}

/// The pattern of a command line that is still being typed, if it has one.
pub fn pattern_in(line: &str) -> Option<String> {
    let mut rest = line;
    // Skips a range without searches, in which the only letters are marks.
    while let Some(c) = rest.chars().next().filter(|c| " :%.$,;+-0123456789'".contains(*c)) {
        rest = rest.get(if c == '\'' { 2 } else { 1 }..)?;
    }
    let (name, after) = split_name(rest);
    let after = match ExCommand::find(name)?.spelling {
        "s[ubstitute]" | "v[global]" => after,
        "g[lobal]" => after.strip_prefix('!').unwrap_or(after),
        _ => return None,
    };
    let delimiter = after.chars().next().filter(|c| c.is_ascii_punctuation())?;
    Some(split_at_delimiter(&after[1..], delimiter).0)
}

/// The editor's own ex commands, each with its description.
pub fn ex_commands() -> impl Iterator<Item = (String, &'static str)> {
    ExCommand::all().map(|command| (command.spelling.replace(['[', ']'], ""), command.description))
}

/// What was written around a command's name.
struct Args<'t> {
    range: Addressed,
    bang: bool,
    text: &'t str,
}

impl Args<'_> {
    /// The lines named, from 0, or else the cursor's.
    fn lines(&self) -> Range<usize> {
        self.range.first.max(1) - 1..self.range.last.max(1)
    }

    fn lines_or_all(&self, editor: &Editor) -> Range<usize> {
        if self.range.given == 0 { 0..editor.buffer.text.line_count() } else { self.lines() }
    }

    fn number(&self) -> Outcome<Option<usize>> {
        match self.text.trim() {
            "" => Ok(None),
            text => text.parse().map(Some).or_else(|_| trailing(text)),
        }
    }

    /// The lines, after a count that makes them start at the last one named.
    fn counted_lines(&self, editor: &Editor) -> Outcome<Range<usize>> {
        let (lines, all) = (self.lines(), editor.buffer.text.line_count());
        match self.number()? {
            None => Ok(lines),
            Some(0) => error("the count must be positive"),
            Some(count) => Ok(lines.end - 1..all.min((lines.end - 1).saturating_add(count))),
        }
    }

    /// A register's name, and the arguments after it.
    fn register(&self) -> (Option<char>, Self) {
        let name =
            self.text.chars().next().filter(|c| Registers::is_name(*c) && !c.is_ascii_digit());
        (name, Self { text: &self.text[usize::from(name.is_some())..], ..*self })
    }
}

fn trailing<T>(text: &str) -> Outcome<T> {
    error(format!("unexpected `{text}` after the command"))
}

/// Splits at the first `|` that no backslash escapes, and drops those backslashes.
fn split_at_bar(text: &str) -> (String, Option<&str>) {
    let bar = text.match_indices('|').map(|(at, _)| at).find(|at| !text[..*at].ends_with('\\'));
    (text[..bar.unwrap_or(text.len())].replace("\\|", "|"), bar.map(|at| &text[at + 1..]))
}

/// Splits off a command's name, which is letters or else one symbol.
fn split_name(text: &str) -> (&str, &str) {
    let letters = text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len());
    match text.chars().next() {
        // `:ka` sets mark `a`.
        Some('k') if letters == 2 => text.split_at(1),
        Some(symbol) if letters == 0 => text.split_at(symbol.len_utf8()),
        _ => text.split_at(letters),
    }
}

impl Editor {
    /// Runs the first command of a line, and leaves the others as a job.
    fn run_line(&mut self, line: &str) -> Outcome {
        let mut rest = line.trim_start_matches([':', ' ', '\t']);
        let name = ExCommand::find(split_name(rest).0).map(|command| command.spelling);
        let has_range = rest.starts_with(|c: char| !c.is_ascii_alphabetic());
        if has_range || matches!(name, Some("g[lobal]" | "v[global]")) {
            self.need(super::Need::WHOLE)?;
        }
        let range = self.read_range(&mut rest)?;
        let rest = rest.trim_start_matches([':', ' ', '\t']);
        if rest.is_empty() || rest.starts_with(['|', '"']) {
            self.then(rest.strip_prefix('|'));
            if range.given > 0 {
                self.buffer.marks.jump_from(self.buffer.cursor);
                self.buffer.go_to_line(range.last.max(1) - 1, false);
            }
            return Ok(());
        }
        let range = range.checked(self.buffer.text.line_count())?;
        let word = rest.split([' ', '\t', '!']).next().filter(|word| !word.is_empty());
        let (name, after) = split_name(rest);
        let is_id = word.is_some_and(|word| self.keymap.commands.get(word).is_some());
        let Some(command) = ExCommand::find(name).filter(|_| !is_id) else {
            let is_word = |c: char| c.is_alphanumeric() || "._-".contains(c);
            let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len()).max(name.len());
            return self.pass_on(&rest[..length], &rest[length..], range);
        };
        let is_read_only = self.buffer.kind == BufferKind::ReadOnly;
        let is_worded = || split_at_bar(after).0.contains(char::is_alphabetic);
        if command.travels && (is_read_only || is_worded()) {
            return self.pass_on(&command.spelling.replace(['[', ']'], ""), after, range);
        }
        if command.edits && is_read_only {
            return Err(Stop::ReadOnly);
        }
        // `:s!a!b!` has no bang.
        let bang = after.starts_with('!') && !command.spelling.starts_with("s[");
        let after = after[usize::from(bang)..].trim_start_matches([' ', '\t']);
        let (text, next) =
            if command.whole_line { (after.to_owned(), None) } else { split_at_bar(after) };
        self.then(next);
        (command.run)(self, &Args { range, bang, text: &text })
    }

    /// Hands a command to the host. The id of one of the editor's own commands just runs it.
    fn pass_on(&mut self, name: &str, after: &str, range: Addressed) -> Outcome {
        if Builtin::get(name).is_some() {
            self.run(name, None);
            return Ok(());
        }
        let bang = after.starts_with('!');
        let args = Args { range, bang, text: after[usize::from(bang)..].trim() };
        let range = (range.given > 0).then(|| args.lines());
        self.ask_host(ExCall { name: name.to_owned(), bang, args: args.text.to_owned(), range });
        Ok(())
    }

    fn ask_host(&mut self, call: ExCall) {
        self.effects.push_back(Effect::Ex(call));
        self.delegated = Some(Delegated::default());
    }
}

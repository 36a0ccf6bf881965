//! The command line, on which `:`, `/` and `?` read their argument.

use std::ops::Range;

use super::command::{Builtin, Call, Kind, Outcome, Run, Stop, builtin, relay};
use super::pattern::Pattern;
use super::search::word_at;
use super::typeahead::{Item, Step};
use super::typing::{LITERALLY, start_of_last_word};
use super::walk::Direction::{self, Backward, Forward};
use super::{Argument, Editor, Register};
use crate::text::{Pos, grapheme};

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    relay("cmdline.open", "Enter a command", run).takes(Argument::Line(':')),
    on_line("cmdline.accept", "Run the command line", accept),
    on_line("cmdline.cancel", "Leave the command line", cancel),
    on_line("cmdline.backspace", "Delete the character before", backspace),
    on_line("cmdline.delete", "Delete the character after", delete),
    on_line("cmdline.delete_word", "Delete the word before", |e, _| erase(e, |text, at| start_of_last_word(&text[..at]))),
    on_line("cmdline.delete_line", "Delete the text before", |e, _| erase(e, |_, _| 0)),
    on_line("cmdline.left", "Left", |e, _| go(e, grapheme::previous)),
    on_line("cmdline.right", "Right", |e, _| go(e, grapheme::next)),
    on_line("cmdline.word_left", "Previous WORD", |e, _| go(e, |text, at| text[..at].trim_end().rfind(' ').map_or(0, |at| at + 1))),
    on_line("cmdline.word_right", "End of the WORD", |e, _| go(e, end_of_word)),
    on_line("cmdline.start", "Start of the line", |e, _| go(e, |_, _| 0)),
    on_line("cmdline.end", "End of the line", |e, _| go(e, |text, _| text.len())),
    on_line("cmdline.older", "Older line that starts the same way", |e, _| recall(e, Backward)),
    on_line("cmdline.newer", "Newer line that starts the same way", |e, _| recall(e, Forward)),
    on_line("cmdline.digraph", "Insert the character that two keys name", |e, call| e.type_text(call.text())).takes(Argument::Digraph),
    on_line("cmdline.register", "Insert a register", register).takes(Argument::Register),
    on_line("cmdline.literal", "Insert a key as it is, or a character by number", |e, call| e.type_text(call.text())).takes(Argument::Literal),
];

const fn on_line(id: &'static str, description: &'static str, run: Run) -> Builtin {
    builtin(id, description, Kind::Cmdline(run))
}

const MAX_HISTORY: usize = 200;

pub struct Cmdline {
    pub prompt: char,
    pub text: String,
    /// A byte of `text`.
    pub cursor: usize,
    /// The command that the text is for.
    call: Call,
    /// While going through the history: the entry shown, and what had been typed.
    recalled: Option<(usize, String)>,
    /// For a search: the pattern so far, and the match that it would go to.
    pub(super) pattern: Option<Pattern>,
    pub(super) preview: Option<Range<Pos>>,
}

impl Cmdline {
    pub(super) fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, &text.replace('\n', "\r"));
    }

    fn replace(&mut self, bytes: Range<usize>, text: &str) {
        self.cursor = bytes.start + text.len();
        self.text.replace_range(bytes, text);
        self.recalled = None;
    }
}

/// Oldest first.
#[derive(Default)]
pub struct Histories {
    commands: Vec<String>,
    searches: Vec<String>,
}

impl Histories {
    fn of(&mut self, prompt: char) -> &mut Vec<String> {
        if prompt == ':' { &mut self.commands } else { &mut self.searches }
    }

    pub fn add(&mut self, prompt: char, line: &str) {
        let history = self.of(prompt);
        history.retain(|older| older != line);
        history.extend((!line.is_empty()).then(|| line.to_owned()));
        history.drain(..history.len().saturating_sub(MAX_HISTORY));
    }
}

impl Editor {
    /// Replaces the text of the open command line, to complete it.
    pub fn set_cmdline(&mut self, text: &str) {
        if let Some(cmdline) = &mut self.cmdline {
            cmdline.replace(0..cmdline.text.len(), text);
            self.preview_search();
        }
    }

    /// The lines that were entered after a prompt, oldest first.
    pub fn history(&mut self, prompt: char) -> &[String] {
        self.histories.of(prompt)
    }

    /// Opens the command line, `:`, `/` or `?`, with some text on it.
    pub fn start_cmdline(&mut self, prompt: char, text: &str) {
        let id = match prompt {
            '/' => "search.forward",
            '?' => "search.backward",
            _ => "cmdline.open",
        };
        self.typeahead.push_front([Item::Step(Step::Text(text.to_owned()))]);
        self.run(id, None);
    }

    pub(super) fn open_cmdline(&mut self, prompt: char, call: Call) {
        let text = match self.pending.count() {
            _ if prompt != ':' => String::new(),
            _ if let Some((selection, _)) = self.take_selection(true) => {
                self.buffer.go(selection.start);
                self.clamp_cursor();
                "'<,'>".to_owned()
            }
            Some(1) => ".".to_owned(),
            Some(count) => format!(".,.+{}", count - 1),
            None => String::new(),
        };
        let (cursor, recalled, pattern, preview) = (text.len(), None, None, None);
        self.cmdline = Some(Cmdline { prompt, text, cursor, call, recalled, pattern, preview });
    }

    fn open_line(&mut self) -> Outcome<&mut Cmdline> {
        self.cmdline.as_mut().ok_or(Stop::Failed)
    }
}

fn run(editor: &mut Editor, call: &Call) -> Outcome {
    editor.start_ex(call.text());
    Ok(())
}

fn accept(editor: &mut Editor, _: &Call) -> Outcome {
    let Cmdline { prompt, text, call, .. } = editor.cmdline.take().ok_or(Stop::Failed)?;
    // What a mapping or a macro runs is not the user's history.
    if editor.typeahead.was_typed() && !text.is_empty() {
        editor.histories.add(prompt, &text);
        if prompt == ':' {
            editor.registers.write(':', Register::chars(&text));
        }
    }
    editor.dispatch(call.with_argument(text))
}

fn cancel(editor: &mut Editor, _: &Call) -> Outcome {
    let Cmdline { prompt, text, .. } = editor.cmdline.take().ok_or(Stop::Failed)?;
    editor.histories.add(prompt, &text);
    editor.cancel()
}

fn backspace(editor: &mut Editor, call: &Call) -> Outcome {
    if editor.open_line()?.text.is_empty() {
        cancel(editor, call)
    } else {
        erase(editor, grapheme::previous)
    }
}

fn delete(editor: &mut Editor, call: &Call) -> Outcome {
    let line = editor.open_line()?;
    if line.cursor == line.text.len() {
        return backspace(editor, call);
    }
    line.replace(line.cursor..grapheme::next(&line.text, line.cursor), "");
    Ok(())
}

fn erase(editor: &mut Editor, from: fn(&str, usize) -> usize) -> Outcome {
    let line = editor.open_line()?;
    line.replace(from(&line.text, line.cursor)..line.cursor, "");
    Ok(())
}

fn go(editor: &mut Editor, to: fn(&str, usize) -> usize) -> Outcome {
    let line = editor.open_line()?;
    line.cursor = to(&line.text, line.cursor);
    Ok(())
}

fn end_of_word(text: &str, at: usize) -> usize {
    let word = text[at..].trim_start();
    text.len() - word.len() + word.find(' ').unwrap_or(word.len())
}

fn recall(editor: &mut Editor, direction: Direction) -> Outcome {
    let line = editor.cmdline.as_mut().ok_or(Stop::Failed)?;
    let history = editor.histories.of(line.prompt);
    let (shown, typed) = line.recalled.clone().unwrap_or((history.len(), line.text.clone()));
    let fits = |index: &usize| history[*index].starts_with(&typed);
    let next = match direction {
        Backward => (0..shown).rfind(fits).unwrap_or(shown),
        Forward => (shown + 1..history.len()).find(fits).unwrap_or(history.len()),
    };
    line.replace(0..line.text.len(), history.get(next).unwrap_or(&typed));
    line.recalled = Some((next, typed));
    Ok(())
}

/// Besides the registers, `<C-w>`, `<C-a>` and `<C-l>` name the word, WORD and line at the cursor.
fn register(editor: &mut Editor, call: &Call) -> Outcome {
    let (line, col) = (editor.buffer.line(), editor.buffer.cursor.col);
    let text = match call.char() {
        name if LITERALLY.contains(&name) => {
            editor.ask(Call::new(call.id.clone()), Argument::Register);
            return Ok(());
        }
        '\x17' => word_at(&line, col).map(|word| line[word].to_owned()),
        '\x01' => {
            let start = line[..grapheme::next(&line, col)].rfind([' ', '\t']).unwrap_or(0);
            line[start..].split_whitespace().next().map(str::to_owned)
        }
        '\x0c' => Some(line.to_string()),
        name => editor.register_text(name)?,
    };
    let text = text.unwrap_or_default();
    editor.type_text(text.strip_suffix('\n').unwrap_or(&text))
}

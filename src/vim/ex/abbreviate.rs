//! `:abbreviate` and its family. An expansion is never remapped, so the `nore` forms are the same.

use super::{Args, ExCommand, ex, split_name};
use crate::keymap::{Key, MapMode};
use crate::vim::Editor;
use crate::vim::abbreviation::candidate;
use crate::vim::command::{Outcome, error};

const BOTH: &[MapMode] = &[MapMode::Insert, MapMode::Cmdline];
const INSERT: &[MapMode] = &[MapMode::Insert];
const CMDLINE: &[MapMode] = &[MapMode::Cmdline];

#[rustfmt::skip]
pub(super) const COMMANDS: &[ExCommand] = &[
    ex("ab[breviate]", "Define or list abbreviations", |e, it| define(e, it, BOTH)),
    ex("norea[bbrev]", "Define or list abbreviations", |e, it| define(e, it, BOTH)),
    ex("una[bbreviate]", "Remove an abbreviation", |e, it| remove(e, it, BOTH)),
    ex("abc[lear]", "Remove all abbreviations", |e, _| clear(e, BOTH)),
    ex("ia[bbrev]", "Define or list abbreviations in Insert mode", |e, it| define(e, it, INSERT)),
    ex("inorea[bbrev]", "Define or list abbreviations in Insert mode", |e, it| define(e, it, INSERT)),
    ex("iuna[bbrev]", "Remove an abbreviation in Insert mode", |e, it| remove(e, it, INSERT)),
    ex("iabc[lear]", "Remove all abbreviations in Insert mode", |e, _| clear(e, INSERT)),
    ex("ca[bbrev]", "Define or list abbreviations on the command line", |e, it| define(e, it, CMDLINE)),
    ex("cnorea[bbrev]", "Define or list abbreviations on the command line", |e, it| define(e, it, CMDLINE)),
    ex("cuna[bbrev]", "Remove an abbreviation on the command line", |e, it| remove(e, it, CMDLINE)),
    ex("cabc[lear]", "Remove all abbreviations on the command line", |e, _| clear(e, CMDLINE)),
];

/// Whether a command line runs one of these commands.
pub fn is_about_abbreviations(line: &str) -> bool {
    let (name, _) = split_name(line.trim_start());
    COMMANDS.iter().any(|command| command.is_named(name))
}

fn define(editor: &mut Editor, args: &Args, modes: &[MapMode]) -> Outcome {
    let mut text = args.text;
    while let Some(rest) = ["<silent>", "<buffer>"].iter().find_map(|it| text.strip_prefix(it)) {
        text = rest.trim_start();
    }
    if text.starts_with("<expr>") {
        return error("`<expr>` needs Vim script, which vireo does not have");
    }
    let (word, expansion) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    if expansion.trim().is_empty() {
        list(editor, modes, word);
        return Ok(());
    }
    if candidate(word) != word {
        return error(format!(
            "`{word}` cannot be an abbreviation: make it one word, or end it with a sign"
        ));
    }
    let keys = Key::sequence(expansion.trim_start());
    let entries = modes.iter().map(|mode| ((*mode, word.to_owned()), keys.clone()));
    editor.options.abbreviations.extend(entries);
    Ok(())
}

fn list(editor: &mut Editor, modes: &[MapMode], prefix: &str) {
    let defined = editor.options.abbreviations.iter();
    let lines = defined
        .filter(|((mode, word), _)| modes.contains(mode) && word.starts_with(prefix))
        .map(|((mode, word), keys)| {
            format!("{:9}{word:12} {}", mode.name(), Key::notation(keys).replace("<Space>", " "))
        });
    editor.show(lines.collect(), "no abbreviation found");
}

fn remove(editor: &mut Editor, args: &Args, modes: &[MapMode]) -> Outcome {
    let (word, defined) = (args.text.trim(), &mut editor.options.abbreviations);
    match modes.iter().filter_map(|mode| defined.remove(&(*mode, word.to_owned()))).count() {
        0 => error(format!("`{word}` is not an abbreviation")),
        _ => Ok(()),
    }
}

fn clear(editor: &mut Editor, modes: &[MapMode]) -> Outcome {
    editor.options.abbreviations.retain(|(mode, _), _| !modes.contains(mode));
    Ok(())
}

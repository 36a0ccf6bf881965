//! `:set`.

use super::Args;
use crate::text::did_you_mean;
use crate::vim::command::{Outcome, Stop, error};
use crate::vim::options::{SETTINGS, Setting, Value};
use crate::vim::{Editor, Options};

pub const MAX_NUMBER: usize = 100_000;

pub(super) fn run(editor: &mut Editor, args: &Args) -> Outcome {
    if matches!(args.text.trim(), "" | "all") {
        let all = SETTINGS.iter().map(|setting| show(editor, setting)).collect();
        editor.show(all, "");
        return Ok(());
    }
    words(args.text).iter().try_for_each(|word| apply(editor, word))
}

impl Editor {
    /// Does what `:set` does with one word, in which nothing needs escaping.
    pub fn set(&mut self, word: &str) -> Result<(), String> {
        match apply(self, word) {
            Err(Stop::Error(message)) => Err(message),
            _ => Ok(()),
        }
    }
}

/// Splits at spaces. A backslash escapes a space or a backslash.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut chars) = (Vec::new(), String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '\\' => word.push(chars.next_if(|next| " \\".contains(*next)).unwrap_or(c)),
            ' ' => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}

fn show(editor: &mut Editor, setting: &Setting) -> String {
    let name = setting.name;
    match setting.value {
        Value::Flag(flag) => {
            format!("{}{name}", if *flag(&mut editor.options) { "" } else { "no" })
        }
        Value::Number(number) => format!("{name}={}", number(&mut editor.options)),
        Value::Text { get, .. } => format!("{name}={}", get(editor)),
    }
}

fn apply(editor: &mut Editor, word: &str) -> Outcome {
    let (name, rest) =
        word.split_at(word.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(word.len()));
    let find = |prefix| Some((prefix, Setting::named(name.strip_prefix(prefix)?)?));
    let Some((prefix, setting)) = ["", "no", "inv"].into_iter().find_map(find) else {
        let nearest = did_you_mean(name, SETTINGS.iter().map(|setting| setting.name));
        return error(format!("unknown option `{word}`{nearest}"));
    };
    let invalid = |why: String| Stop::Error(format!("cannot set `{word}`: {why}"));
    let options = &mut editor.options;
    match (&setting.value, prefix, rest, rest.split_once(['=', ':'])) {
        (Value::Flag(flag), "inv", "", _) | (Value::Flag(flag), "", "!", _) => {
            *flag(options) ^= true
        }
        (Value::Flag(flag), _, "", _) => *flag(options) = prefix.is_empty(),
        (Value::Flag(flag), "", "&", _) => *flag(options) = *flag(&mut Options::default()),
        (Value::Number(number), "", "&", _) => *number(options) = *number(&mut Options::default()),
        (Value::Text { get, set }, "", "&", _) => {
            set(editor, &get(&Editor::default())).map_err(invalid)?
        }
        (_, "", "" | "?", _) => {
            let shown = show(editor, setting);
            editor.message(shown);
        }
        (Value::Number(number), "", _, Some((how @ ("" | "+" | "-"), value))) => {
            let (old, value) = (*number(options), value.parse::<usize>().ok());
            let new = value.and_then(|value| match how {
                "+" => old.checked_add(value),
                "-" => old.checked_sub(value),
                _ => Some(value),
            });
            let new = new.filter(|new| *new <= MAX_NUMBER);
            *number(options) =
                new.ok_or_else(|| invalid(format!("it is a number from 0 to {MAX_NUMBER}")))?;
        }
        (Value::Text { get, set }, "", _, Some((how @ ("" | "+" | "^" | "-"), value))) => {
            let old = if how.is_empty() { String::new() } else { get(editor) };
            let kept = old.split(',').filter(|item| !item.is_empty() && *item != value);
            let items: Vec<_> = kept.chain((how != "-").then_some(value)).collect();
            set(editor, &items.join(",")).map_err(invalid)?;
        }
        (Value::Flag(_), ..) => return error(format!("write `{0}` or `no{0}`", setting.name)),
        _ => return error(format!("write `{}=VALUE`", setting.name)),
    }
    Ok(())
}

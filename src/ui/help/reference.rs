//! The pages that are made from the tables of commands, keys and options, as they are right now.

use std::collections::{BTreeMap, BTreeSet};

use super::Page;
use crate::keymap::{Key, MapMode};
use crate::ui::command::Command;
use crate::vim::{Editor, SETTINGS, ex_commands};

pub(super) fn pages(editor: &Editor) -> [Page; 4] {
    let pages = [
        ("commands", commands(editor)),
        ("ex-commands", ex_names()),
        ("keys", keys(editor)),
        ("options", options()),
    ];
    pages.map(|(name, text)| Page { name, text, is_reference: name != "keys" })
}

/// Every key of the active scopes, the current mode's first.
pub(super) fn keys_here(editor: &Editor) -> String {
    let mut modes = MapMode::ALL;
    modes.sort_by_key(|mode| *mode != editor.mode().map_mode());
    let mut text = "# Keys that work here\n".to_owned();
    for mode in modes {
        text += &format!("\n## {} mode\n\n| Keys | Does |\n| --- | --- |\n", mode.name());
        let mut bindings = editor.resolver(mode).bindings();
        bindings.sort_by_key(|(_, mapping)| (&*mapping.scope == "editor", mapping.origin.line));
        for (keys, mapping) in bindings {
            text += &row(&[&code(&Key::notation(&keys)), &editor.keymap.describe(mapping)]);
        }
    }
    text
}

fn commands(editor: &Editor) -> String {
    let mut keys = BTreeMap::<_, BTreeSet<_>>::new();
    for it in editor.keymap.listing() {
        keys.entry(it.cmd).or_default().insert((it.key.len(), code(&it.key)));
    }
    let mut text =
        "# Commands\n\nRun one as `:ID`, from the palette, or [map](keymaps.md) it.\n\n".to_owned();
    for command in editor.keymap.commands.iter() {
        let keys =
            keys.remove(&*command.id).into_iter().flatten().map(|(_, key)| format!(" {key}"));
        text +=
            &format!("- `{}` {}.{}\n", command.id, command.description, String::from_iter(keys));
    }
    text
}

fn ex_names() -> String {
    let own = Command::all()
        .flat_map(|it| it.names.iter().map(|name| ((*name).to_owned(), it.description)));
    let all: BTreeMap<_, _> = ex_commands().chain(own).collect();
    let items = all.into_iter().map(|(name, meaning)| format!("- `:{name}` {meaning}.\n"));
    format!(
        "# Ex commands\n\nThe id of any of the `commands` works too.\n\n{}",
        String::from_iter(items)
    )
}

fn keys(editor: &Editor) -> String {
    let mut text = "# Keys\n".to_owned();
    let listing = editor.keymap.listing();
    for table in listing.chunk_by(|a, b| (&a.scope, a.mode) == (&b.scope, b.mode)) {
        let (scope, mode) = (&table[0].scope, table[0].mode);
        text += &format!("\n## {scope} {mode}\n\n| Keys | Does | Runs |\n| --- | --- | --- |\n");
        text.extend(table.iter().map(|it| row(&[&code(&it.key), &it.description, &code(&it.cmd)])));
    }
    text
}

fn options() -> String {
    let items = SETTINGS.iter().map(|it| {
        let short = if it.short.is_empty() { String::new() } else { format!(" ({})", it.short) };
        format!("- `{}`{short} {}.\n", it.name, it.description)
    });
    let how = "Change one with `:set`, or under `[options]` in [config.toml](config.md).";
    format!("# Options\n\n{how}\n\n{}", String::from_iter(items))
}

fn row(cells: &[&str]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// A code span that holds any text.
pub(in crate::ui) fn code(text: &str) -> String {
    if text.contains('`') { format!("`` {text} ``") } else { format!("`{text}`") }
}

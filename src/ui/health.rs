//! `:checkhealth`: what is wrong with the set-up, and what to do about it.

use std::collections::{BTreeMap, BTreeSet};

use super::command::Command;
use super::help::code;
use super::{Effect, Ui};
use crate::keymap::{Code, Key, Keymap, Layer, MapMode, Mapping, Mods, Scope};
use crate::protocol::{Failure, ModelList, ModelRequest, Part};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("help.health", "Check the set-up", |ui, _| ui.effect(Effect::CheckHealth))
        .ex(&["checkhealth", "che"])
        .slash(&["health", "doctor"])];

const TITLE: &str = "Health";

/// What only the process knows.
pub struct Facts {
    /// Whether the terminal has said that it speaks the kitty keyboard protocol.
    pub kitty_keyboard: bool,
    /// The command that reaches the desktop's clipboard.
    pub clipboard: Option<String>,
}

type Finding = Result<String, String>;

impl Ui {
    pub fn show_health(&mut self, facts: &Facts) {
        let keymap = &self.editor.keymap;
        let problems = self.problems.iter().map(|problem| Err(code(&problem.to_string())));
        let known = [
            section("Config", or_fine(problems.collect(), "No file has a mistake.")),
            section(
                "Keymap",
                or_fine(conflicts(keymap), "None of your mappings hides or delays another."),
            ),
            section("Terminal", terminal(keymap, facts)),
            section("Clipboard", vec![clipboard(facts)]),
        ];
        let known = format!("# Health\n{}", known.concat());
        self.open_document(TITLE, Part::text(format!("{known}\n## Providers\n\nAsking…")));
        self.try_ask(ModelRequest::List, move |ui, list| {
            if ui.is_reading(TITLE) {
                let text = known + &section("Providers", ui.providers(list));
                ui.rewrite_document(Part::text(text));
            }
        });
    }

    fn providers(&self, list: Result<ModelList, Failure>) -> Vec<Finding> {
        let ModelList { models, problems } = match list {
            Ok(list) => list,
            Err(failure) => return vec![Err(failure.message)],
        };
        let mut counts = BTreeMap::<_, usize>::new();
        models.into_iter().for_each(|model| *counts.entry(model.id.provider).or_default() += 1);
        let chosen = match (&self.models.chosen, &self.models.info) {
            (Some(model), Some(_)) => Ok(format!("The model is {}.", code(&model.to_string()))),
            (Some(model), None) => {
                Err(format!("{} cannot be used; `:messages` says why.", code(&model.to_string())))
            }
            (None, _) => Err("No model is chosen; use `:connect` or `:model`.".to_owned()),
        };
        let counts =
            counts.into_iter().map(|(name, count)| Ok(format!("{}: {count} listed.", code(&name))));
        [chosen].into_iter().chain(counts).chain(problems.into_iter().map(Err)).collect()
    }
}

fn section(title: &str, findings: Vec<Finding>) -> String {
    let item = |finding| match finding {
        Ok(text) => format!("- OK: {text}\n"),
        Err(text) => format!("- **WARNING:** {text}\n"),
    };
    format!("\n## {title}\n\n{}", String::from_iter(findings.into_iter().map(item)))
}

fn or_fine(findings: Vec<Finding>, fine: &str) -> Vec<Finding> {
    if findings.is_empty() { vec![Ok(fine.to_owned())] } else { findings }
}

/// For each mapping that is not a default: what it hides, and what it makes wait.
fn conflicts(keymap: &Keymap) -> Vec<Finding> {
    let name = |it: &Mapping| {
        format!("{} ({}, {})", code(&Key::notation(&it.keys)), keymap.describe(it), it.origin)
    };
    let mut found = BTreeSet::new();
    let (defaults, mut own): (Vec<_>, Vec<_>) =
        keymap.mappings().partition(|it| it.layer == Layer::Default);
    // A plugin's own scope is there to give keys another meaning.
    own.retain(|it| {
        it.runs()
            && (it.layer != Layer::Plugin
                || defaults.iter().any(|default| default.scope == it.scope))
    });
    let scopes: BTreeSet<_> =
        own.iter().map(|it| &*it.scope).chain(["prompt", "transcript"]).collect();
    for (scope, mode) in scopes.iter().flat_map(|scope| MapMode::ALL.map(|mode| (scope, mode))) {
        let visible = |it: &&Mapping| {
            it.mode == mode
                && it.runs()
                && [scope, Scope::GLOBAL, Scope::EDITOR].contains(&&*it.scope)
        };
        let stack = [Scope::view(scope)];
        let live = keymap.resolver(mode, &stack).bindings();
        let is_live = |mapping: &Mapping| live.iter().any(|(_, it)| std::ptr::eq(*it, mapping));
        for mine in own.iter().copied().filter(visible).filter(|it| is_live(it)) {
            let keys = keymap.expand(&mine.keys);
            for other in keymap.mappings().filter(visible).filter(|it| !std::ptr::eq(*it, mine)) {
                let theirs = keymap.expand(&other.keys);
                let (mine, mode) = (|| name(mine), mode.name());
                found.extend(
                    match (theirs.starts_with(&keys), keys.starts_with(&theirs), is_live(other)) {
                        (true, _, false) => {
                            Some(format!("In {mode} mode, {} hides {}.", mine(), name(other)))
                        }
                        (false, true, true) => Some(format!(
                            "In {mode} mode, {} waits `timeoutlen` for {}.",
                            name(other),
                            mine()
                        )),
                        _ => None,
                    },
                );
            }
        }
    }
    found.into_iter().map(Err).collect()
}

fn terminal(keymap: &Keymap, facts: &Facts) -> Vec<Finding> {
    if facts.kitty_keyboard {
        return vec![Ok(
            "It speaks the kitty keyboard protocol, so it can send every key.".to_owned()
        )];
    }
    let keys = keymap.mappings().filter(|it| it.runs()).flat_map(|it| keymap.expand(&it.keys));
    let unsendable: BTreeSet<_> = keys.filter(|key| !is_legacy(*key)).collect();
    let listed: Vec<_> = unsendable.iter().map(|key| code(&key.to_string())).collect();
    let warning = format!(
        "It does not speak the kitty keyboard protocol. Unless it has xterm's `modifyOtherKeys` \
         (in tmux: `set -s extended-keys on`), it cannot send these mapped keys: {}.",
        listed.join(" ")
    );
    or_fine(
        Vec::from_iter((!listed.is_empty()).then_some(Err(warning))),
        "It can send every mapped key.",
    )
}

/// Whether a terminal with no extended encoding can tell this key from every other.
fn is_legacy(key: Key) -> bool {
    let mods = key.mods().without(Mods::ALT);
    match key.code() {
        _ if mods.contains(Mods::SUPER) => false,
        _ if mods == Mods::NONE => true,
        Code::Char(c) => {
            mods == Mods::CTRL && matches!(c, 'a'..='z' | ' ' | '\\'..='_') && !"im".contains(c)
        }
        Code::Tab => mods == Mods::SHIFT,
        Code::Enter | Code::Esc | Code::Backspace => false,
        _ => true,
    }
}

fn clipboard(facts: &Facts) -> Finding {
    let missing = "No clipboard command was found (`wl-copy`, `xclip`, `xsel` or `pbcopy`). `\"+y` \
                   works if the terminal allows OSC 52; to paste, use the terminal's own key.";
    let found = |command| format!("`\"+` and `\"*` use {} and OSC 52.", code(command));
    facts.clipboard.as_deref().map(found).ok_or(missing.to_owned())
}

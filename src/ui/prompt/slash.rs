//! Slash commands: vireo's own and scripts', which run here, and the user's, which the engine expands.

use anyhow::bail;

use super::Prompt;
use crate::protocol::{Delivery, LibraryInfo};
use crate::text::did_you_mean;
use crate::ui::command::{Call, Command, Outcome};
use crate::ui::picker::Item;
use crate::ui::{ScriptCall, Ui};
use crate::vim::Invocation;

/// Other agents' commands, with vireo's way. They are no aliases, which would hide a user's own.
const ELSEWHERE: [(&str, &str); 8] = [
    ("approvals", "/permissions"),
    ("config", "/help config"),
    ("export", "`vireo session export`"),
    ("logout", "`vireo auth logout`"),
    ("memory", "`:e AGENTS.md`"),
    ("plan", "/agent plan"),
    ("rewind", "/undo or /undotree"),
    ("status", "/health or /usage"),
];

impl Prompt {
    /// Whether the directory's files define it.
    pub fn has_command(&self, name: &str) -> bool {
        self.commands.iter().any(|command| command.name == name)
    }
}

impl Ui {
    /// Asks which commands the directory's files define, and then does `then`.
    pub(super) fn list_library(&mut self, then: impl FnOnce(&mut Ui) + 'static) {
        self.ask(self.library_request(), |ui, LibraryInfo { commands, .. }| {
            if ui.prompt.commands != commands {
                ui.prompt.commands = commands;
                then(ui);
            }
        });
    }

    /// The name in a prompt that is nothing but a slash and a word, if no command has it.
    pub(super) fn unknown_command<'t>(&mut self, text: &'t str) -> Option<&'t str> {
        let is_word = |name: &&str| !name.is_empty() && name.chars().all(char::is_alphabetic);
        let name = text.trim_end().strip_prefix('/').filter(is_word)?;
        let exists = Command::slashed(name).is_some()
            || self.script_command(text).is_some()
            || self.slash_items().iter().any(|item| item.value == name)
            // A back end that has not run yet may have any command.
            || self.backend().is_some() && self.backend_commands().is_empty();
        (!exists).then_some(name)
    }

    /// Lists the directory's commands anew, since only typing a `/` does, and refuses a name that
    /// is still unknown.
    pub(super) fn send_if_known(&mut self, text: String, delivery: Delivery) -> Outcome {
        self.wait_for(self.library_request(), move |ui, listed| {
            let LibraryInfo { commands, .. } = listed?;
            ui.prompt.commands = commands;
            let Some(name) = ui.unknown_command(&text) else {
                return ui.send_draft(text, delivery);
            };
            let known = ui.slash_items().into_iter().map(|item| item.value);
            let advice = match ELSEWHERE.iter().find(|(theirs, _)| *theirs == name) {
                Some((_, ours)) => format!("; try {ours}"),
                None => did_you_mean(name, known),
            };
            bail!("there is no command /{name}{advice}")
        })
    }

    pub(super) fn slash_items(&mut self) -> Vec<Item> {
        let offers = self.offers();
        let item =
            |name: &str, about: &str| Item::new(name, format!("/{name}")).detail(about.trim());
        let own = Command::all()
            .flat_map(|it| distinct(it.slash).map(move |name| item(name, it.description)));
        let users = self.prompt.commands.iter().filter(|it| Command::slashed(&it.name).is_none());
        let guests = self.backend_commands();
        let users = users
            .chain(&guests)
            .map(|it| item(&it.name, &format!("{}  {}", it.hint, it.description)));
        let scripted = offers.iter().filter(|it| it.is_listed).filter_map(|it| {
            let title = &*self.editor.keymap.commands.get(&it.id)?.description;
            Some(item(it.slash.first()?, it.description.as_deref().unwrap_or(title)))
        });
        let mut items: Vec<_> = own.chain(scripted).chain(users).collect();
        items.sort_by(|one, other| one.value.cmp(&other.value));
        items.dedup_by(|one, other| one.value == other.value);
        items
    }

    /// What could stand for `word` after the script's command that the prompt starts with.
    pub(super) fn slash_arguments(&mut self, word: &str) -> Vec<Item> {
        let call = self.script_command(&self.editor.buffer().text().line(0));
        let Some((call, scripts)) = call.zip(self.script.scripts.clone()) else {
            return Vec::new();
        };
        let words = scripts.complete(self, &call.invocation.id, word).into_iter();
        words.map(|(word, meaning)| Item::new(&word, &word).detail(meaning)).collect()
    }

    /// The command of a script's that a prompt of one line calls, if it does.
    pub(super) fn script_command(&mut self, text: &str) -> Option<ScriptCall> {
        let (name, args) = called(text)?;
        let offer = self.offers().into_iter().rfind(|it| it.slash.iter().any(|it| it == name))?;
        let invocation = Invocation::new(offer.id, None);
        Some(ScriptCall { invocation, args: args.to_owned(), bang: false })
    }
}

/// The command of vireo's that a prompt of one line calls, if it does.
pub(super) fn own_command(text: &str) -> Option<(&'static Command, Call)> {
    let (name, args) = called(text)?;
    Some((Command::slashed(name)?, Call { args: args.to_owned(), ..Call::default() }))
}

/// The first of a command's names, and each other that is not just its singular or plural.
fn distinct(names: &'static [&'static str]) -> impl Iterator<Item = &'static str> {
    let stem = |name: &'static str| name.trim_end_matches('s');
    names.iter().copied().filter(move |name| *name == names[0] || stem(name) != stem(names[0]))
}

/// The name after the slash, and what follows it.
fn called(text: &str) -> Option<(&str, &str)> {
    let line = text.trim_end().strip_prefix('/').filter(|line| !line.contains('\n'))?;
    let (name, args) = line.split_once(' ').unwrap_or((line, ""));
    Some((name, args.trim()))
}

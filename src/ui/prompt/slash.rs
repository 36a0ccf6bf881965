//! Slash commands: vireo's own and scripts', which run here, and the user's, which the engine expands.

use anyhow::ensure;

use super::Prompt;
use crate::protocol::LibraryInfo;
use crate::text::did_you_mean;
use crate::ui::command::{Call, Command, Outcome};
use crate::ui::picker::Item;
use crate::ui::{ScriptCall, Ui};
use crate::vim::Invocation;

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

    /// Refuses a prompt that is nothing but a command's name, misspelt.
    pub(super) fn ensure_no_slip(&mut self, text: &str) -> Outcome {
        let is_word = |name: &&str| name.chars().all(char::is_alphabetic);
        let Some(name) = text.trim_end().strip_prefix('/').filter(is_word) else { return Ok(()) };
        let known: Vec<_> = self.slash_items().into_iter().map(|item| item.value).collect();
        let exists = Command::slashed(name).is_some()
            || self.script_command(text).is_some()
            || known.iter().any(|it| it == name);
        let nearest = did_you_mean(name, known);
        // A back end that has not run yet may have any command.
        let exists = exists || self.backend().is_some() && self.backend_commands().is_empty();
        ensure!(exists || nearest.is_empty(), "there is no command /{name}{nearest}");
        Ok(())
    }

    pub(super) fn slash_items(&mut self) -> Vec<Item> {
        let offers = self.offers();
        let item =
            |name: &str, about: &str| Item::new(name, format!("/{name}")).detail(about.trim());
        let own = Command::all().filter_map(|it| Some(item(it.slash.first()?, it.description)));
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

/// The name after the slash, and what follows it.
fn called(text: &str) -> Option<(&str, &str)> {
    let line = text.trim_end().strip_prefix('/').filter(|line| !line.contains('\n'))?;
    let (name, args) = line.split_once(' ').unwrap_or((line, ""));
    Some((name, args.trim()))
}

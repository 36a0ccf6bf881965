//! What another agent brings to the interface: its options and its slash commands.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};

use super::Ui;
use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use crate::protocol::{
    BackendInfo, BackendOption, ModelRequest, Offer, OptionValue, SessionId, SlashCommand,
};

pub(super) const COMMANDS: &[Command] = &[Command::new(
    "backend.option",
    "Set the mode or another option of a back end",
    |ui, call| {
        let words = call.args.clone();
        ui.backend().context("the model is not a back end; :model acp/NAME picks one")?;
        ui.wait_for(ui.backends_request(), move |ui, listed| {
            ui.backends = listed?;
            ui.set_backend_option(&words)
        })
    },
)
.ex(&["backend"])
.taking("OPTION VALUE")
.slash(&["backend"])];

/// What a tab knows of the agent that its session runs on.
#[derive(Default)]
pub(super) struct Guest {
    /// By the agent's name, as it has told since the tab opened.
    offer: Option<(String, Offer)>,
    /// The options that the user has set, by the agent's name.
    picks: BTreeMap<String, BTreeMap<String, String>>,
}

impl Ui {
    /// The name of the agent that is chosen as the model.
    pub(super) fn backend(&self) -> Option<&str> {
        Some(self.models.chosen.as_ref()?.backend()?.0)
    }

    pub(super) fn backends_request(&self) -> ModelRequest {
        ModelRequest::Backends { directory: self.directory.clone() }
    }

    fn backend_offer(&self) -> Option<&Offer> {
        let name = self.backend()?;
        let live = self.thread.guest.offer.as_ref().filter(|(it, _)| it == name).map(|(_, it)| it);
        live.or_else(|| Some(&self.backends.iter().find(|it| it.name == name)?.offer))
    }

    /// For the next turn: the last one's, and what has been set since.
    pub(super) fn backend_options(&self) -> BTreeMap<String, String> {
        let Some(name) = self.backend() else { return BTreeMap::new() };
        let last = self.thread.settings.as_ref();
        let last = last.filter(|it| it.model.backend().is_some_and(|(its, _)| its == name));
        let mut options = last.map(|it| it.options.clone()).unwrap_or_default();
        options.extend(self.thread.guest.picks.get(name).cloned().unwrap_or_default());
        options
    }

    /// One whose name is taken is offered as `BACKEND:NAME`.
    pub(super) fn backend_commands(&self) -> Vec<SlashCommand> {
        let mut commands = self.backend_offer().map(|it| it.commands.clone()).unwrap_or_default();
        for SlashCommand { name, .. } in &mut commands {
            if Command::slashed(name).is_some() || self.prompt.has_command(name) {
                *name = format!("{}:{name}", self.backend().unwrap_or_default());
            }
        }
        commands
    }

    /// Asks what the chosen agent offered last, and does `then` if that is news.
    pub(super) fn list_backends(&mut self, then: impl FnOnce(&mut Ui) + 'static) {
        if self.backend().is_some() {
            self.ask(self.backends_request(), |ui, listed: Vec<BackendInfo>| {
                if std::mem::replace(&mut ui.backends, listed) != ui.backends {
                    then(ui);
                }
            });
        }
    }

    pub(super) fn take_offer(&mut self, session: &SessionId, offer: Offer) {
        let is_shown = self.thread.id() == Some(session);
        let Some(thread) = self.thread_of(session) else { return };
        let Some(settings) = thread.settings.clone() else { return };
        let Some((name, _)) = settings.model.backend() else { return };
        // An agent that has left the mode which the user put it in is not put back there.
        let before = thread.guest.offer.take().map(|(_, it)| it).unwrap_or_default();
        let picks = thread.guest.picks.entry(name.to_owned()).or_default();
        for (id, wanted) in &settings.options {
            let current = |offer: &Offer| offer.option(id).map(|it| it.current.clone());
            if current(&before).as_ref() == Some(wanted)
                && picks.get(id).is_none_or(|it| it == wanted)
            {
                picks.extend(current(&offer).map(|now| (id.clone(), now)));
            }
        }
        if let Some((info, tokens)) = thread.info.as_mut().zip(offer.context_tokens) {
            info.context_tokens = tokens;
        }
        let window = offer.context_window;
        thread.guest.offer = Some((name.to_owned(), offer));
        if let Some(info) =
            self.models.info.as_mut().filter(|it| is_shown && it.id == settings.model)
        {
            info.context_window = window.or(info.context_window);
        }
    }

    fn set_backend_option(&mut self, words: &str) -> Outcome {
        let backend = self.backend().unwrap_or_default().to_owned();
        let mut options = self.backend_offer().map(|it| it.options.clone()).unwrap_or_default();
        let (id, value) = words.split_once(' ').map_or((words, ""), |(id, it)| (id, it.trim()));
        let is_model = |it: &BackendOption| it.category == BackendOption::MODEL;
        ensure!(!options.iter().any(|it| it.id == id && is_model(it)), ":model picks its model");
        options.retain(|it| !is_model(it));
        let (picked, is_live) = (self.backend_options(), self.thread.guest.offer.is_some());
        let current = |it: &BackendOption| {
            picked.get(&it.id).or(Some(&it.current).filter(|_| is_live)).cloned()
        };
        let (title, items): (_, Vec<_>) = match options.iter().find(|it| it.id == id) {
            None if options.is_empty() && value.is_empty() => {
                bail!("acp/{backend} has listed no options; it does so with its first reply")
            }
            None if id.is_empty() => {
                let item = |it: &BackendOption| {
                    Item::new(&it.id, &it.name).detail(current(it).unwrap_or_default())
                };
                (format!("Options of acp/{backend}"), options.iter().map(item).collect())
            }
            None if !options.is_empty() => {
                let ids: Vec<_> = options.iter().map(|it| it.id.as_str()).collect();
                bail!("acp/{backend} has no option `{id}`; use one of {}", ids.join(", "))
            }
            Some(option) if value.is_empty() => {
                let item = |OptionValue { value, description }: &OptionValue| Item {
                    current: current(option).as_ref() == Some(value),
                    ..Item::new(format!("{id} {value}"), value).detail(description)
                };
                (option.name.clone(), option.values.iter().map(item).collect())
            }
            Some(option) if !option.takes(value) => {
                let values: Vec<_> = option.values.iter().map(|it| it.value.as_str()).collect();
                bail!("`{value}` is no {id} of acp/{backend}; use one of {}", values.join(", "))
            }
            _ => {
                self.thread.guest.picks.entry(backend).or_default().insert(id.into(), value.into());
                return Ok(());
            }
        };
        let picker = Picker::new(title, |ui, item| ui.set_backend_option(&item.value));
        self.open_picker(picker.with_items(items));
        Ok(())
    }
}

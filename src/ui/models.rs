//! Which model answers the next message, and how hard it thinks.

use std::collections::HashMap;

use super::Ui;
use super::command::{Command, Outcome};
use super::completion::words;
use super::picker::{Item, Picker};
use crate::protocol::{
    DEFAULT_AGENT, Effort, Failure, Level, ModelId, ModelInfo, ModelList, ModelRequest, Progress,
    TurnSettings,
};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("model.pick", "Pick a model", |ui, call| match call.args.as_str() {
        "" => ui.pick_model(ModelRequest::List),
        id => ui.choose_model(id),
    })
    .ex(&["model", "models"])
    .taking("PROVIDER/MODEL")
    .slash(&["model", "models"]),
    Command::new("model.refresh", "Download current windows and prices", |ui, _| {
        ui.pick_model(ModelRequest::Refresh)
    }),
    Command::new("model.effort", "Set how hard the model thinks", |ui, call| {
        match call.args.as_str() {
            "" => ui.pick_effort(),
            effort => ui.choose_effort(effort),
        }
    })
    .ex(&["effort"])
    .taking("EFFORT")
    .slash(&["effort"])
    .completing(|_| words(Effort::ALL.iter().map(|it| it.as_str()).chain([DEFAULT_EFFORT]))),
];

const DEFAULT_EFFORT: &str = "default";
/// The key under which the last pick is remembered.
pub const LAST_PICKED_MODEL: &str = "model";

#[derive(Default)]
pub(super) struct Models {
    pub chosen: Option<ModelId>,
    /// Of the chosen model, once the engine has described it.
    pub info: Option<ModelInfo>,
    pub effort: Option<Effort>,
    /// Whether the engine is looking for a model, there being no other word on which to use.
    pub searching: bool,
    /// Of a connection that is being made.
    pub progress: Option<Progress>,
}

/// What the user has chosen in one tab. It outranks all else for as long as the tab is open.
#[derive(Default)]
pub(super) struct Picks {
    model: Option<ModelId>,
    effort: Option<Option<Effort>>,
    pub agent: Option<String>,
    /// By provider.
    pub accounts: HashMap<String, String>,
    /// The model and effort that an agent's have taken the place of.
    own: Option<(Option<ModelId>, Option<Effort>)>,
}

impl Ui {
    /// Chooses the model for a session that has just come on screen, given its `last` turn. A
    /// session that has had none keeps what is already chosen.
    pub(super) fn settle_model(&mut self, last: Option<&TurnSettings>) {
        self.settle_agent();
        if let Some(last) = last.filter(|_| self.thread.parent().is_some()) {
            self.models.effort = last.effort;
            return self.use_model(last.model.clone());
        }
        let (flags, picks) = (&self.flags, &self.thread.picks);
        // A session's own model is a later word than its agent's.
        let agent = self.agent_info().filter(|_| last.is_none() || flags.agent.is_some());
        let (model, effort) = agent.map(|it| (it.model.clone(), it.effort)).unwrap_or_default();
        let model = picks.model.clone().or(flags.model.clone()).or(model);
        let effort = picks.effort.or(flags.effort.or(effort).map(Some));
        let keeps = last.is_none() && self.models.chosen.is_some();
        let usual = if keeps { self.models.effort } else { flags.effort(last, &self.config) };
        self.models.effort = effort.unwrap_or(usual);
        match model.or_else(|| flags.model(last, &self.config).filter(|_| !keeps)) {
            Some(model) => self.use_model(model),
            None if keeps || self.models.searching => {}
            None => {
                let remembered = self.memory.get(LAST_PICKED_MODEL).and_then(|id| id.parse().ok());
                self.search_for_model(remembered);
            }
        }
    }

    pub(super) fn turn_settings(&self, model: ModelId) -> TurnSettings {
        TurnSettings {
            agent: Some(self.agent().to_owned()).filter(|agent| agent != DEFAULT_AGENT),
            account: self.named_account().cloned(),
            options: self.backend_options(),
            ..self.flags.settings(model, self.models.effort, self.permission_mode)
        }
    }

    /// Takes on what a newly picked agent asks for, and gives back what the one before it did.
    pub(super) fn borrow_model(&mut self, model: Option<ModelId>, effort: Option<Effort>) {
        let (mut chosen, mut thinks) = (self.models.chosen.clone(), self.models.effort);
        // The session may have begun under the agent before, and then has nothing of its own.
        if let Some(before) = self.agent_info() {
            if before.model.is_some() && before.model == chosen {
                chosen = self.config.model.clone().or(chosen);
            }
            if before.effort.is_some() && before.effort == thinks {
                thinks = self.config.effort;
            }
        }
        let picks = &mut self.thread.picks;
        let own = picks.own.take().unwrap_or((chosen, thinks));
        picks.own = (model.is_some() || effort.is_some()).then(|| own.clone());
        self.models.effort = effort.or(own.1);
        (picks.model, picks.effort) = (model.or(own.0), Some(self.models.effort));
        if let Some(model) = picks.model.clone() {
            self.use_model(model);
        }
    }

    fn use_model(&mut self, model: ModelId) {
        if self.models.chosen.replace(model.clone()).as_ref() == Some(&model) {
            return;
        }
        self.models.info = None;
        self.ask(ModelRequest::Resolve { model: Some(model) }, |ui, info: Option<ModelInfo>| {
            if info.as_ref().map(|info| &info.id) == ui.models.chosen.as_ref() {
                ui.models.info = info;
            }
        });
    }

    /// Tries `remembered`, whose key may be gone by now, and then whatever is at hand.
    fn search_for_model(&mut self, remembered: Option<ModelId>) {
        self.models.searching = true;
        let is_guess = remembered.is_some();
        let request = ModelRequest::Resolve { model: remembered };
        self.try_ask(request, move |ui, found: Result<Option<ModelInfo>, Failure>| {
            ui.models.searching = false;
            match found {
                _ if ui.models.chosen.is_some() => {}
                Ok(Some(info)) => {
                    (ui.models.chosen, ui.models.info) = (Some(info.id.clone()), Some(info))
                }
                Err(_) if is_guess => ui.search_for_model(None),
                Err(failure) => ui.notify(Level::Error, failure.message),
                // Keys that are already on their way to the prompt must not land in a dialog.
                Ok(None) if ui.is_untouched() => ui.open_connect(),
                Ok(None) => {}
            }
        });
    }

    /// The user's own pick, which outranks the flag from here on and is remembered.
    pub(super) fn adopt_model(&mut self, info: ModelInfo) {
        self.memory.set(LAST_PICKED_MODEL, &info.id.to_string());
        self.flags.model = None;
        if self
            .models
            .chosen
            .as_ref()
            .is_some_and(|old| old.account_holder() != info.id.account_holder())
        {
            self.flags.account = None;
        }
        (self.thread.picks.model, self.thread.picks.own) = (Some(info.id.clone()), None);
        (self.models.chosen, self.models.info) = (Some(info.id.clone()), Some(info));
    }

    pub(super) fn choose_model(&mut self, id: &str) -> Outcome {
        let model = Some(id.parse().map_err(anyhow::Error::msg)?);
        // A message sent before the reply waits for it.
        self.opening += 1;
        self.try_ask(ModelRequest::Resolve { model }, |ui, info: Result<Option<ModelInfo>, _>| {
            ui.opening -= 1;
            match info {
                Ok(Some(info)) => ui.adopt_model(info),
                Ok(None) => {}
                Err(failure) => {
                    ui.take_back_waiting();
                    ui.notify(Level::Error, failure.message);
                }
            }
        });
        Ok(())
    }

    fn pick_model(&mut self, request: ModelRequest) -> Outcome {
        let picker = Picker::new("Models", |ui, item| ui.choose_model(&item.value));
        let empty = "No model matches. Type any PROVIDER/MODEL, or use :connect.";
        self.open_picker(picker.accepting_any_text().when_empty(empty));
        self.ask_for_items(request, |ui, ModelList { models, problems }| {
            problems.into_iter().for_each(|problem| ui.notify(Level::Warning, problem));
            let item = |model: ModelInfo| Item {
                value: model.id.to_string(),
                label: model.id.to_string(),
                detail: [model.price_label(), model.window_label()].join("  ").trim().to_owned(),
                current: ui.models.chosen.as_ref() == Some(&model.id),
                ..Item::default()
            };
            models.into_iter().map(item).collect()
        });
        Ok(())
    }

    fn pick_effort(&mut self) -> Outcome {
        let efforts = [None].into_iter().chain(Effort::ALL.iter().copied().map(Some));
        let item = |effort: Option<Effort>| {
            let name = effort.map_or(DEFAULT_EFFORT, Effort::as_str);
            Item { current: effort == self.models.effort, ..Item::new(name, name) }
        };
        let picker = Picker::new("Reasoning effort", |ui, item| ui.choose_effort(&item.value));
        self.open_picker(picker.with_items(efforts.map(item).collect()));
        Ok(())
    }

    fn choose_effort(&mut self, name: &str) -> Outcome {
        let effort = (name != DEFAULT_EFFORT).then(|| name.parse()).transpose();
        self.models.effort = effort.map_err(anyhow::Error::msg)?;
        self.flags.effort = None;
        self.thread.picks.effort = Some(self.models.effort);
        Ok(())
    }
}

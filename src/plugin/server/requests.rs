//! Answers what clients ask about server plugins, and hands on the messages of their other halves.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use mlua::Value;
use serde_json::Value as Json;

use super::FILE;
use super::vm::{Callback, Vm};
use crate::config::Owner;
use crate::engine::Setup;
use crate::package::{self, Resolved, Spec};
use crate::plugin::runtime::{Listed, json};
use crate::protocol::{PluginAnswer, PluginInfo, PluginMessage, PluginRequest, Reply};

impl Vm {
    pub async fn answer(&self, request: PluginRequest) -> anyhow::Result<Reply> {
        let runtime = &self.runtime;
        let is_listed = |id: &str| runtime.plugins().iter().any(|it| it.id == id);
        match request {
            PluginRequest::Message(message) => {
                return Ok(Reply::PluginAnswer(PluginAnswer(self.deliver(message).await?)));
            }
            PluginRequest::Switch { id, on } if is_listed(&id) => {
                runtime.switch_plugin(&id, on)?;
                self.arrival(|it| on && it.id == id).await?;
            }
            PluginRequest::Reload { id } if is_listed(&id) => {
                runtime.reload_plugin(&id)?;
                self.arrival(|it| it.id == id).await?;
            }
            PluginRequest::Add { spec, folder, of_project } => {
                let spec = resolve(&runtime.setup, &spec, &folder, of_project)?.spec;
                let text = spec.text.clone();
                runtime.add_plugin(spec, None);
                self.arrival(|it| it.spec == text).await?;
            }
            PluginRequest::List | PluginRequest::Switch { .. } | PluginRequest::Reload { .. } => {}
        }
        Ok(Reply::Plugins(self.plugins()))
    }

    pub fn plugins(&self) -> Vec<PluginInfo> {
        let info = |Listed {
                        id, source, spec, version, enabled, active, error, load_ms, ..
                    }| {
            PluginInfo { id, source: source.into(), spec, version, enabled, active, error, load_ms }
        };
        self.runtime.plugins().into_iter().filter(|it| it.has_this_half).map(info).collect()
    }

    /// Waits for a plugin to come to rest, and fails if it has.
    async fn arrival(&self, is_it: impl Fn(&Listed) -> bool) -> anyhow::Result<()> {
        self.settle().await;
        match self.runtime.plugins().into_iter().find(is_it).and_then(|it| it.error) {
            Some(error) => bail!(error),
            None => Ok(()),
        }
    }

    async fn deliver(&self, message: PluginMessage) -> anyhow::Result<Json> {
        let receivers = self.registry.borrow().receivers(&message.name);
        let is_meant = |it: &Callback| self.runtime.name_of(it.owner) == message.plugin;
        let receiver = receivers.into_iter().find(is_meant).with_context(|| unheard(&message))?;
        let who = self.who(receiver.owner);
        let answer = async {
            let data = json::to_lua(&self.runtime.lua, &message.data)?;
            let answer = self.call(&receiver, data).await?.pop_front();
            json::message(&self.runtime, &answer.unwrap_or(Value::Nil))
        };
        answer.await.map_err(|error| anyhow!("{who}: {error:#}"))
    }
}

pub fn resolve(
    setup: &Setup,
    spec: &Json,
    folder: &Path,
    of_project: bool,
) -> anyhow::Result<Resolved> {
    ensure!(!setup.config.plugins.pure, "vireo runs without external plugins");
    let owner = if of_project { Owner::Project } else { Owner::User };
    let spec = Spec::from_value(spec.clone(), folder, owner).map_err(anyhow::Error::msg)?;
    Ok(package::resolve(&[spec], &setup.paths).pop().context("it names nothing")??)
}

pub fn unheard(PluginMessage { plugin, name, .. }: &PluginMessage) -> String {
    let half = plugin.as_ref().map_or(FILE.to_owned(), |id| format!("the server half of {id}"));
    format!("{half} does not receive `{name}`")
}

//! What an editor can choose for a session: the permission mode, the model, the agent and the effort.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::link::Link;
use super::{Host, Project};
use crate::protocol::{
    AgentInfo, DEFAULT_AGENT, Effort, LibraryInfo, LibraryRequest, ModelId, ModelInfo, ModelList,
    ModelRequest, PermissionMode, TurnSettings,
};

const DEFAULT_EFFORT: &str = "default";

pub struct Choices {
    /// For the next turn.
    pub settings: TurnSettings,
    pub context_window: Option<u64>,
    models: Vec<ModelId>,
    agents: Vec<AgentInfo>,
}

impl Choices {
    /// As for `vireo run`, given the session's `last` turn.
    pub async fn settle(
        link: &mut Link,
        (host, project): (&Host, &Project),
        last: Option<&TurnSettings>,
    ) -> anyhow::Result<Self> {
        let (flags, config) = (&host.flags, &project.config);
        let directory = project.directory.clone();
        let LibraryInfo { agents, .. } = link.call(LibraryRequest::List { directory }).await?;
        let ModelList { models, .. } = link.call(ModelRequest::List).await?;
        let models = models.into_iter().map(|it| it.id).filter(is_native).collect();
        let agent = agents.iter().find(|it| Some(&it.name) == flags.agent.as_ref());
        let (own_model, own_effort) =
            agent.map(|it| (it.model.clone(), it.effort)).unwrap_or_default();
        let inherited = flags.model(last, config).into_iter().chain(config.model.clone());
        let named = own_model.into_iter().chain(inherited).find(is_native);
        let info = match flags.model.clone().or(named) {
            Some(model) => describe(link, Some(model)).await?,
            None => match describe(link, host.last_picked.clone()).await {
                Ok(info) => info,
                Err(_) => describe(link, None).await?,
            },
        };
        let effort = flags.effort.or(own_effort).or(flags.effort(last, config));
        let mut settings = flags.settings(info.id, effort, flags.permission_mode(config));
        settings.agent = settings.agent.or_else(|| last?.agent.clone());
        Ok(Self { settings, context_window: info.context_window, models, agents })
    }

    pub async fn set(&mut self, link: &mut Link, option: &str, value: &str) -> anyhow::Result<()> {
        match option {
            "mode" => self.settings.permission_mode = value.parse().map_err(anyhow::Error::msg)?,
            "model" => self.use_model(link, value.parse().map_err(anyhow::Error::msg)?).await?,
            "effort" => {
                let effort = (value != DEFAULT_EFFORT).then(|| value.parse()).transpose();
                self.settings.effort = effort.map_err(anyhow::Error::msg)?;
            }
            "agent" => {
                let agent = self.agents.iter().find(|agent| agent.name == value).cloned();
                let agent = agent.with_context(|| format!("there is no agent `{value}`"))?;
                if let Some(model) = agent.model {
                    self.use_model(link, model).await?;
                }
                self.settings.effort = agent.effort.or(self.settings.effort);
                self.settings.agent = Some(agent.name);
            }
            _ => bail!("there is no option `{option}`; use mode, model, agent or effort"),
        }
        Ok(())
    }

    async fn use_model(&mut self, link: &mut Link, model: ModelId) -> anyhow::Result<()> {
        let info = describe(link, Some(model)).await?;
        self.settings.switch_model(&info.id);
        self.context_window = info.context_window;
        Ok(())
    }

    /// For clients that know only modes, and not [`Self::options`].
    pub fn modes(&self) -> Value {
        let mode =
            |it: &PermissionMode| json!({ "id": it, "name": it, "description": it.meaning() });
        let modes: Value = PermissionMode::ALL.iter().map(mode).collect();
        json!({ "currentModeId": self.settings.permission_mode, "availableModes": modes })
    }

    pub fn options(&self) -> Value {
        let TurnSettings { model, effort, permission_mode, agent, .. } = &self.settings;
        let choice = |name: &str, about: Option<&str>| json!({ "value": name, "name": name, "description": about });
        let select = |id: &str, name: &str, category: &str, current: &str, options: Value| {
            json!({
                "id": id, "name": name, "category": category, "type": "select",
                "currentValue": current, "options": options,
            })
        };
        let modes = PermissionMode::ALL.iter().map(|it| choice(it.as_str(), Some(it.meaning())));
        let unlisted = Some(model).filter(|it| !self.models.contains(it));
        let models = unlisted.into_iter().chain(&self.models);
        let models = models.map(|it| choice(&it.to_string(), None));
        let agents = self.agents.iter().map(|it| choice(&it.name, Some(&it.description)));
        let efforts = [DEFAULT_EFFORT].into_iter().chain(Effort::ALL.iter().map(|it| it.as_str()));
        let efforts = efforts.map(|it| choice(it, None));
        let effort = effort.map_or(DEFAULT_EFFORT, Effort::as_str);
        let agent = agent.as_deref().unwrap_or(DEFAULT_AGENT);
        json!([
            select("mode", "Permissions", "mode", permission_mode.as_str(), modes.collect()),
            select("model", "Model", "model", &model.to_string(), models.collect()),
            select("agent", "Agent", "_agent", agent, agents.collect()),
            select("effort", "Effort", "thought_level", effort, efforts.collect()),
        ])
    }
}

/// A back end could be `vireo acp` itself, which would start another without end.
fn is_native(model: &ModelId) -> bool {
    model.backend().is_none()
}

async fn describe(link: &mut Link, model: Option<ModelId>) -> anyhow::Result<ModelInfo> {
    ensure!(
        model.iter().all(is_native),
        "`vireo acp` serves vireo's own engine, and no other agent"
    );
    let info: Option<ModelInfo> = link.call(ModelRequest::Resolve { model }).await?;
    info.context("no model is set up: run `vireo` in a terminal to connect one")
}

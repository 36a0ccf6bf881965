//! Which agent and which account the next message runs under.

use anyhow::{Context, ensure};

use super::Ui;
use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use crate::protocol::{
    AccountInfo, AgentInfo, ApprovalRequest, DEFAULT_AGENT, Level, LibraryInfo, LibraryRequest,
    ModelRequest, PermissionMode, SessionId,
};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("agent.pick", "Pick an agent", |ui, call| {
        let name = call.args.clone();
        ui.with_agents(
            move |ui| if name.is_empty() { ui.pick_agent() } else { ui.choose_agent(&name) },
        )
    })
    .ex(&["agent", "agents"])
    .taking("NAME")
    .slash(&["agent", "agents"])
    .completing(|ui| {
        let agents = ui.agents.listed.iter().flatten();
        agents.map(|agent| (agent.name.clone(), agent.description.clone())).collect()
    }),
    Command::new("agent.next", "Switch to the next agent", |ui, _| ui.with_agents(Ui::next_agent)),
    Command::new("account.pick", "Pick an account", |ui, call| ui.pick_account(call.args.clone()))
        .ex(&["account", "accounts"])
        .taking("NAME")
        .slash(&["account", "accounts"]),
];

#[derive(Default)]
pub(super) struct Agents {
    /// `None` until they are first asked for.
    listed: Option<Vec<AgentInfo>>,
    /// The last that was picked in this directory.
    remembered: Option<String>,
}

impl Ui {
    /// A pick wins, then the flag; then a session goes on as it was, or starts with the last pick.
    pub(super) fn agent(&self) -> &str {
        let own = self.thread.settings.as_ref().map_or(&self.agents.remembered, |last| &last.agent);
        let flag = self.flags.agent.as_ref().filter(|_| self.thread.parent().is_none());
        let chosen = self.thread.picks.agent.as_ref().or(flag);
        chosen.or(own.as_ref()).map_or(DEFAULT_AGENT, String::as_str)
    }

    pub(super) fn agent_info(&self) -> Option<&AgentInfo> {
        self.agent_named(self.agent())
    }

    fn agent_named(&self, name: &str) -> Option<&AgentInfo> {
        self.agents.listed.iter().flatten().find(|agent| agent.name == name)
    }

    /// The permission mode, as far as the agent allows it.
    pub(super) fn effective_mode(&self) -> PermissionMode {
        self.mode_under(self.agent())
    }

    /// Has what runs keep to the mode that the status line shows for it, whichever agent it began
    /// under.
    pub(super) fn impose_mode(&mut self, session: SessionId) {
        let picked = self.thread_of(&session).and_then(|thread| thread.picks.agent.clone());
        let mode = picked.map_or(self.permission_mode, |agent| self.mode_under(&agent));
        self.tell(ApprovalRequest::SetMode { session, mode });
    }

    fn mode_under(&self, agent: &str) -> PermissionMode {
        let ceiling = self.agent_named(agent).and_then(|agent| agent.ceiling);
        ceiling.map_or(self.permission_mode, |ceiling| ceiling.min(self.permission_mode))
    }

    /// The account that the user has named for the chosen model, if any.
    pub(super) fn named_account(&self) -> Option<&String> {
        let picked = self.thread.picks.accounts.get(&self.models.chosen.as_ref()?.account_holder());
        picked.or(self.flags.account.as_ref())
    }

    /// As [`Self::named_account`], or else the one that the session is on.
    pub(super) fn account(&self) -> Option<&String> {
        let holder = self.models.chosen.as_ref()?.account_holder();
        let last =
            self.thread.settings.as_ref().filter(|last| last.model.account_holder() == holder);
        self.named_account().or_else(|| last?.account.as_ref())
    }

    /// Finds out about the agent of the session on screen. Messages wait, as it may name a model.
    pub(super) fn settle_agent(&mut self) {
        if self.thread.settings.is_none() {
            self.agents.remembered = self.memory.get(&self.agent_key());
        }
        if self.agent() == DEFAULT_AGENT || self.agents.listed.is_some() {
            return;
        }
        self.agents.listed = Some(Vec::new());
        self.opening += 1;
        self.try_ask(self.library_request(), |ui, library: Result<LibraryInfo, _>| {
            ui.opening -= 1;
            ui.agents.listed = Some(library.unwrap_or_default().agents);
            if ui.agent_info().is_none() && ui.thread.parent().is_none() {
                let text = format!("There is no agent `{}` here; :agent picks one.", ui.agent());
                ui.notify(Level::Warning, text);
            }
            ui.settle_model(ui.thread.settings.clone().as_ref());
        });
    }

    /// Agents come from a project's files, so another project may not have this one.
    fn agent_key(&self) -> String {
        format!("agent.{}", self.directory.display())
    }

    pub(super) fn library_request(&self) -> LibraryRequest {
        LibraryRequest::List { directory: self.directory.clone() }
    }

    fn with_agents(&mut self, then: impl FnOnce(&mut Ui) -> Outcome + 'static) -> Outcome {
        self.wait_for(self.library_request(), |ui, library| {
            let LibraryInfo { agents, problems, .. } = library?;
            problems.into_iter().for_each(|problem| ui.notify(Level::Warning, problem));
            ui.agents.listed = Some(agents);
            then(ui)
        })
    }

    fn pick_agent(&mut self) -> Outcome {
        let item = |AgentInfo { name, description, .. }: &AgentInfo| Item {
            current: name == self.agent(),
            ..Item::new(name, name).detail(description)
        };
        let items = self.agents.listed.iter().flatten().map(item).collect();
        let picker = Picker::new("Agents", |ui, item| ui.choose_agent(&item.value));
        self.open_picker(picker.with_items(items));
        Ok(())
    }

    fn next_agent(&mut self) -> Outcome {
        let agents = self.agents.listed.as_deref().unwrap_or_default();
        let after = agents.iter().skip_while(|agent| agent.name != self.agent()).nth(1);
        let name = after.or(agents.first()).context("no agent can be used")?.name.clone();
        self.choose_agent(&name)
    }

    fn choose_agent(&mut self, name: &str) -> Outcome {
        let agents = self.agents.listed.as_deref().unwrap_or_default();
        let agent = agents.iter().find(|agent| agent.name == name).cloned().with_context(|| {
            let names: Vec<_> = agents.iter().map(|agent| agent.name.as_str()).collect();
            format!("there is no agent `{name}`; use one of {}", names.join(", "))
        })?;
        self.memory.set(&self.agent_key(), name);
        self.borrow_model(agent.model, agent.effort);
        (self.flags.agent, self.thread.picks.agent) = (None, Some(agent.name));
        if let Some(session) = self.thread.id().cloned() {
            self.impose_mode(session);
        }
        Ok(())
    }

    fn pick_account(&mut self, name: String) -> Outcome {
        let provider = self.models.chosen.as_ref().context("pick a model first")?.account_holder();
        let way = match self.backend() {
            Some(name) => format!("[acp.{name}.accounts.NAME] in config.toml"),
            None => format!("`vireo auth login {provider} NAME`"),
        };
        self.wait_for(ModelRequest::Accounts, move |ui, accounts| {
            let mut accounts: Vec<AccountInfo> = accounts?;
            accounts.retain(|account| account.provider == provider);
            ensure!(!accounts.is_empty(), "{provider} has no saved account; {way} adds one");
            if !name.is_empty() {
                return ui.choose_account(provider, name);
            }
            let item = |AccountInfo { name, kind, active, organization, .. }| Item {
                current: ui.account().map_or(active, |used| *used == name),
                ..Item::new(&name, &name).detail(organization.map_or(kind, |it| it.name))
            };
            let items = accounts.into_iter().map(item).collect();
            let picker = Picker::new(format!("Accounts of {provider}"), move |ui, item| {
                ui.choose_account(provider.clone(), item.value)
            });
            ui.open_picker(picker.with_items(items));
            Ok(())
        })
    }

    /// For this session, and for new ones.
    fn choose_account(&mut self, provider: String, name: String) -> Outcome {
        let request = ModelRequest::UseAccount { provider: provider.clone(), name: name.clone() };
        self.wait_for(request, |ui, done| {
            let () = done?;
            ui.flags.account = None;
            ui.thread.picks.accounts.insert(provider, name);
            Ok(())
        })
    }
}

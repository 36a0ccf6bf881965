//! What a turn's settings come to when another agent answers it, and which of them it cannot keep.

use std::path::PathBuf;

use super::guest::Guest;
use super::{catalog, thread};
use crate::acp::Agent;
use crate::config::{Backend, Program};
use crate::engine::confinement::Confinement;
use crate::engine::extension::Hooks;
use crate::engine::means::Rulebook;
use crate::engine::run::Run;
use crate::library::Schema;
use crate::process::RpcError;
use crate::protocol::{BackendLink, DEFAULT_AGENT, Failure, TurnSettings};

pub struct Terms {
    pub backend: Backend,
    pub account: String,
    pub program: Program,
    pub rulebook: Rulebook,
    pub confinement: Confinement,
    pub schema: Option<Schema>,
    /// Those of an agent of vireo's that the turn runs under.
    pub instructions: Option<String>,
    pub extra_directories: Vec<PathBuf>,
}

impl Terms {
    /// Starts nothing, so that a message which cannot work is refused while the client has it.
    pub fn of(run: &Run, settings: &TurnSettings) -> Result<Self, Failure> {
        let backend = catalog::installed(&run.core, &settings.model)?;
        let title = &backend.title;
        let refusal = match settings {
            TurnSettings { tools: Some(_), .. } => Some("has its own tools, so --tools"),
            TurnSettings { system: Some(_), .. } => Some("has its own system prompt, so --system"),
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(Failure::invalid(format!("{title} {refusal} cannot be used with it")));
        }
        let account = account(run, settings)?;
        let program = backend.program_for(&account).map_err(Failure::invalid)?;
        if let Some((_, link)) = thread::last_link(run, &backend.name)?
            && link.owner == run.session
            && let [Some(old), Some(new)] =
                [&link.account, &account].map(|it| backend.conversations(it))
            && old != new
        {
            return Err(Failure::invalid(thread::unreadable(&link, &account)));
        }
        let (rulebook, _, agent) = Rulebook::of_turn(run, settings)?;
        let schema = settings.schema.as_deref().map(Schema::new).transpose();
        Ok(Self {
            schema: schema.map_err(Failure::invalid)?,
            instructions: Some(agent.prompt)
                .filter(|it| agent.name != DEFAULT_AGENT && !it.is_empty()),
            confinement: Confinement::of(run, settings),
            extra_directories: settings.extra_directories.clone(),
            backend,
            account,
            program,
            rulebook,
        })
    }

    pub(super) fn link(&self, Hooks { run, turn }: Hooks<'_>, guest: &Guest) -> BackendLink {
        BackendLink {
            backend: self.backend.name.clone(),
            account: self.account.clone(),
            remote: guest.agent.session.clone(),
            owner: run.session.clone(),
            turn: turn.id,
            cost: guest.cost,
        }
    }

    /// An agent's error, for the user.
    pub(super) fn explain(&self, agent: &Agent, error: &RpcError) -> String {
        let advice = match &self.backend.login {
            _ if error.code != RpcError::LOGIN_NEEDED => None,
            Some(command) => {
                let own = self
                    .program
                    .env
                    .iter()
                    .filter(|(name, _)| !self.backend.program.env.contains_key(*name));
                let variables: String =
                    own.map(|(name, _)| format!(", with the account's {name}")).collect();
                Some(format!("To log in, run `{command}` in a terminal{variables}."))
            }
            None => agent.login_advice().map(str::to_owned),
        };
        format!("{}: {error}\n{}", self.backend.title, advice.unwrap_or_default()).trim_end().into()
    }
}

/// A session stays on the account that it last used with this agent.
pub fn account(run: &Run, settings: &TurnSettings) -> Result<String, Failure> {
    let backend = catalog::configured(&run.core, &settings.model)?;
    let last = thread::last_link(run, &backend.name)?.map(|(_, link)| link.account);
    let account = settings.account.clone().or(last).or(backend.account);
    Ok(account.unwrap_or_else(|| Backend::DEFAULT_ACCOUNT.to_owned()))
}

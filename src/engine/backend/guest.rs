//! An agent's process for one session: started by a turn, set up as that asks, and kept for the next.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::task::{self, JoinHandle};
use tokio_util::sync::CancellationToken;

use super::terms::Terms;
use super::thread;
use crate::acp::{self, Agent, Opening};
use crate::config::{McpTransport, Program};
use crate::engine::extension::Hooks;
use crate::engine::run::Run;
use crate::engine::work::Stop;
use crate::process::{RpcError, Site};
use crate::protocol::{
    BackendOption, Effort, Level, PermissionMode, Seq, SessionEvent, SessionId, TurnId,
};

/// Each takes some hundred MiB. One that has been stopped resumes its session when it is needed.
const MOST_IDLE: usize = 4;

pub struct Guest {
    pub agent: Agent,
    /// The last link that this process saw stored.
    pub linked: Seq,
    pub cost: f64,
    started_as: (Program, Vec<PathBuf>),
    /// Its options as they were when its session opened.
    defaults: BTreeMap<String, String>,
    /// As the last turn wanted them. The agent may change one, say to leave its plan mode, and that
    /// holds until the user wants something else.
    wanted: BTreeMap<String, String>,
}

/// Those that are between turns, oldest first.
#[derive(Default)]
pub struct Guests(RefCell<VecDeque<Idle>>);

struct Idle {
    session: SessionId,
    wake: CancellationToken,
    /// Gives `None` if the agent has ended meanwhile.
    task: JoinHandle<Option<Guest>>,
}

impl Guests {
    pub(super) fn keep(&self, run: &Run, mut guest: Guest) {
        let wake = CancellationToken::new();
        let woken = wake.clone();
        let task = task::spawn_local(async move {
            let has_ended = woken.run_until_cancelled(guest.agent.idle()).await.is_some();
            (!has_ended && guest.agent.is_alive()).then_some(guest)
        });
        let idle = Idle { session: run.session.clone(), wake, task };
        let mut all = self.0.borrow_mut();
        // A subagent has only one turn.
        let surplus = if run.parent.is_some() {
            Some(idle)
        } else {
            all.push_back(idle);
            (all.len() > MOST_IDLE).then(|| all.pop_front()).flatten()
        };
        surplus.into_iter().for_each(Idle::dismiss);
    }

    fn take(&self, session: &SessionId) -> Option<Idle> {
        let mut all = self.0.borrow_mut();
        let at = all.iter().position(|idle| idle.session == *session)?;
        all.remove(at)
    }

    pub fn dismiss(&self, session: &SessionId) {
        self.take(session).into_iter().for_each(Idle::dismiss);
    }

    pub async fn stop(&self) {
        join_all(self.0.take().into_iter().map(Idle::stop)).await;
    }
}

impl Idle {
    async fn wake(self) -> Option<Guest> {
        self.wake.cancel();
        self.task.await.ok().flatten()
    }

    fn dismiss(self) {
        task::spawn_local(self.stop());
    }

    async fn stop(self) {
        if let Some(mut guest) = self.wake().await {
            guest.agent.stop().await;
        }
    }
}

impl Guest {
    /// The agent with a session for this conversation, and the last turn which that holds.
    pub async fn reach(run: &Run, terms: &Terms) -> Result<(Self, Option<TurnId>), Stop> {
        let link = thread::usable_link(run, &terms.backend.name)?;
        let started_as = (terms.program.clone(), terms.extra_directories.clone());
        if let Some(idle) = run.core.guests.take(&run.session)
            && let Some(mut guest) = idle.wake().await
        {
            // Another engine may have gone on with the session, in a process of its own.
            match link
                .as_ref()
                .filter(|(seq, _)| *seq == guest.linked && started_as == guest.started_as)
            {
                Some((_, link)) => return Ok((guest, Some(link.turn))),
                None => guest.agent.stop().await,
            }
        }
        // It gets the environment that it would from a shell, since its own login may be in there.
        let site = Site { directory: run.directory.clone(), hidden_variables: Vec::new() };
        let title = &terms.backend.title;
        let started = Agent::start(&terms.program, &site).await;
        let mut agent = started.map_err(|cause| Stop::Failed(format!("{title}: {cause}")))?;
        let params = surroundings(run, terms, &agent)?;
        let (mut known, mut cost, mut linked) = (None, 0.0, Seq(0));
        if let Some((seq, link)) = link {
            let is_own = link.owner == run.session;
            let opening =
                if is_own { Opening::Resume(&link.remote) } else { Opening::Fork(&link.remote) };
            match agent.open(opening, params.clone()).await {
                Ok(true) if is_own => (known, cost, linked) = (Some(link.turn), link.cost, seq),
                Ok(true) => known = Some(link.turn),
                Err(error)
                    if error.code == RpcError::CLOSED || error.code == RpcError::LOGIN_NEEDED =>
                {
                    return Err(Stop::Failed(terms.explain(&agent, &error)));
                }
                Err(_) if is_own && link.account != terms.account => {
                    return Err(Stop::Failed(thread::unreadable(&link, &terms.account)));
                }
                Err(error) if is_own => {
                    run.note(
                        Level::Warning,
                        format!("{title} could not resume its session: {error}"),
                    )?;
                }
                Ok(false) | Err(_) => {}
            }
        }
        if known.is_none() {
            let opened = agent.open(Opening::New, params).await;
            opened.map_err(|error| Stop::Failed(terms.explain(&agent, &error)))?;
            if run.history().iter().any(|message| message.turn != run.latest_turn()) {
                run.note(
                    Level::Info,
                    format!("{title} starts a new session, from the transcript."),
                )?;
            }
        }
        let current = agent.offer.options.iter().map(|it| (it.id.clone(), it.current.clone()));
        let (defaults, wanted) = (current.collect(), BTreeMap::new());
        Ok((Self { agent, linked, cost, started_as, defaults, wanted }, known))
    }

    /// Sets the agent's options as the turn wants them.
    pub async fn adjust(
        &mut self,
        Hooks { run, turn }: Hooks<'_>,
        terms: &Terms,
    ) -> Result<(), Stop> {
        let (settings, title) = (&turn.settings, &terms.backend.title);
        let id_of =
            |agent: &Agent, category| agent.offer.of_category(category).map(|it| it.id.clone());
        // The model goes first, since the other options depend on it.
        let model_id = id_of(&self.agent, BackendOption::MODEL);
        let named = settings.model.backend().and_then(|(_, model)| model);
        match (&model_id, named) {
            (Some(id), _) => {
                let wish = named.or(terms.backend.options.get(id).map(String::as_str));
                self.want(terms, id, wish, false).await?;
            }
            (None, Some(_)) => {
                return Err(Stop::Failed(format!("{title} offers no choice of model.")));
            }
            (None, None) => {}
        }

        let mut wishes = terms.backend.options.clone();
        let mode_id = id_of(&self.agent, BackendOption::MODE);
        // A mode in which the agent does not ask would get round these.
        let is_held = run.is_side()
            || run.mode() == PermissionMode::ReadOnly
            || terms.rulebook.rights.mode.is_some();
        let is_mode = |id: &String| Some(id) == mode_id.as_ref();
        let picked = settings.options.clone().into_iter();
        wishes.extend(picked.filter(|(id, _)| !(is_held && is_mode(id))));
        if let Some(effort) = settings.effort {
            let option = self.agent.offer.of_category(BackendOption::EFFORT);
            let value =
                efforts(effort).iter().find(|it| option.is_some_and(|option| option.takes(it)));
            let id = option.map_or("effort", |option| option.id.as_str());
            wishes.insert(id.to_owned(), value.copied().unwrap_or(effort.as_str()).to_owned());
        }
        let mut ids: Vec<_> = wishes.keys().chain(self.wanted.keys()).cloned().collect();
        ids.sort();
        ids.dedup();
        for id in ids.iter().filter(|id| Some(*id) != model_id.as_ref()) {
            let (wish, option) = (wishes.get(id), self.agent.offer.option(id));
            match wish.filter(|wish| !option.is_some_and(|option| option.takes(wish))) {
                None => {
                    self.want(terms, id, wish.map(String::as_str), is_held && is_mode(id)).await?
                }
                Some(wish)
                    if self.wanted.insert(id.clone(), wish.clone()).as_ref() != Some(wish) =>
                {
                    let risk =
                        if id == BackendOption::MODE { ", and may act without asking" } else { "" };
                    run.note(Level::Warning, format!("{title} has no {id} `{wish}`{risk}."))?;
                }
                Some(_) => {}
            }
        }
        run.publish(SessionEvent::Offered(self.agent.offer.clone()));
        Ok(())
    }

    /// With no `wish`, an option that vireo has set goes back to what it was.
    async fn want(
        &mut self,
        terms: &Terms,
        id: &str,
        wish: Option<&str>,
        insist: bool,
    ) -> Result<(), Stop> {
        let is_new = self.wanted.get(id).map(String::as_str) != wish;
        let value = wish.map(str::to_owned).or_else(|| self.defaults.get(id).cloned());
        if let Some((value, option)) = value.zip(self.agent.offer.option(id).cloned())
            && (is_new || insist)
            && value != option.current
            && let Err(error) = self.agent.set(id, &value).await
        {
            let known: Vec<_> = option.values.iter().map(|it| it.value.as_str()).collect();
            let cause = terms.explain(&self.agent, &error);
            return Err(Stop::Failed(match option.takes(&value) {
                true => cause,
                false => format!("{cause}\nIts {id} is one of: {}", known.join(", ")),
            }));
        }
        match wish {
            Some(wish) => self.wanted.insert(id.to_owned(), wish.to_owned()),
            None => self.wanted.remove(id),
        };
        Ok(())
    }
}

/// What agents call each effort, best first.
fn efforts(effort: Effort) -> &'static [&'static str] {
    match effort {
        Effort::Off => &["off", "none", "minimal", "low"],
        Effort::Low => &["low"],
        Effort::Medium => &["medium"],
        Effort::High => &["high"],
        Effort::Max => &["max", "xhigh", "high"],
    }
}

/// The parameters of `session/new`.
fn surroundings(run: &Run, terms: &Terms, agent: &Agent) -> Result<Value, Stop> {
    let (title, mut servers) = (&terms.backend.title, Vec::new());
    let configured = run.core.setup.config.mcp.0.iter();
    for (name, server) in configured.filter(|(_, it)| it.enabled && terms.backend.shares_mcp) {
        let described = match &server.transport {
            McpTransport::Http(_) if agent.capabilities()["mcpCapabilities"]["http"] != true => {
                Err(anyhow::anyhow!("it takes none on HTTP"))
            }
            transport => acp::mcp_server(name, transport),
        };
        match described {
            Ok(server) => servers.push(server),
            Err(cause) => {
                run.note(
                    Level::Warning,
                    format!("{title} goes without the MCP server `{name}`: {cause}"),
                )?;
            }
        }
    }
    if terms.confinement.sandbox().is_some() {
        let text =
            format!("The sandbox does not confine the commands that {title} runs by itself.");
        run.note(Level::Warning, text)?;
    }
    let mut params = json!({ "cwd": run.directory, "mcpServers": servers });
    if agent.can("additionalDirectories") && !terms.extra_directories.is_empty() {
        params["additionalDirectories"] = json!(terms.extra_directories);
    }
    Ok(params)
}

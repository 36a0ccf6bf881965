//! A project's MCP servers, and what they add to a message and to a turn.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task;
use tokio_util::sync::CancellationToken;

use super::Core;
use super::means::{Means, Rulebook};
use super::run::Run;
use super::work::Stop;
use crate::config::{MCP_PREFIX, project_root};
use crate::library::{Attachment, Content as Attached, MAX_ATTACHMENTS, mentions};
use crate::mcp::{Content, Hub, Server, Surroundings};
use crate::permission::Verdict;
use crate::protocol::{
    Access, Event, Failure, Image, Input, Level, Part, PermissionMode, Picture, ServerState,
    ServiceEvent, SessionId, SessionRequest, SlashCommand,
};
use crate::tool::Extras;

/// The least time between two events about one project.
const EVENT_GAP: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Hubs {
    /// By the project's root.
    started: RefCell<HashMap<PathBuf, Rc<Hub>>>,
    /// Fires when the last message that had to wait for a server has been taken in.
    last_fetch: RefCell<Option<CancellationToken>>,
}

impl Hubs {
    /// Those of some projects.
    pub async fn stop(&self, is_over: impl Fn(&Path) -> bool) {
        let hubs: Vec<_> = self.started.borrow_mut().extract_if(|root, _| is_over(root)).collect();
        join_all(hubs.iter().map(|(_, hub)| hub.stop())).await;
    }
}

/// The servers of the project that holds `directory`, which start now if they have not yet.
pub(super) fn hub(core: &Rc<Core>, directory: &Path) -> Option<Rc<Hub>> {
    let config = Some(&core.setup.config.mcp).filter(|servers| !servers.0.is_empty())?;
    let mut started = core.mcp.started.borrow_mut();
    let hub = started.entry(project_root(directory).to_owned()).or_insert_with_key(|project| {
        let (http, data) = (core.providers.http(), core.setup.paths.data.clone());
        let hub =
            Rc::new(Hub::start(config, Surroundings { site: core.site(project), http, data }));
        task::spawn_local(announce(Rc::clone(core), project.clone(), Rc::clone(&hub)));
        hub
    });
    Some(Rc::clone(hub))
}

async fn announce(core: Rc<Core>, project: PathBuf, hub: Rc<Hub>) {
    let mut told = Vec::new();
    while core.mcp.started.borrow().get(&project).is_some_and(|it| Rc::ptr_eq(it, &hub)) {
        let servers = hub.statuses();
        if servers != told {
            told.clone_from(&servers);
            let project = project.clone();
            core.clients.broadcast(&Event::Service(ServiceEvent::Mcp { project, servers }));
        }
        tokio::time::sleep(EVENT_GAP).await;
        hub.changed().await;
    }
}

pub(super) fn commands(core: &Rc<Core>, directory: &Path) -> Vec<SlashCommand> {
    let hub = hub(core, directory);
    let servers = hub.iter().flat_map(|hub| hub.servers());
    servers.flat_map(|it| it.catalog().commands(&it.name).collect::<Vec<_>>()).collect()
}

pub(super) fn add_tools(run: &Run, extras: &mut Extras) {
    for server in hub(&run.core, &run.directory).iter().flat_map(|hub| hub.servers()) {
        extras.is_partial |= server.status().state != ServerState::Ready;
        extras.foreign.extend(server.tools());
    }
}

/// Waits a bounded time for the servers, and tells of those that the turn has to do without.
/// Gives the edition of their tools, if there are servers.
pub(super) async fn settle(run: &Run) -> Result<Option<u64>, Stop> {
    let Some(hub) = hub(&run.core, &run.directory) else { return Ok(None) };
    run.unless_halted(hub.settled()).await?;
    for news in hub.servers().iter().filter_map(|server| server.news()) {
        run.root().note(Level::Warning, news)?;
    }
    Ok(Some(hub.edition()))
}

/// What the servers whose tools are on offer want a model to know: a source's name, and its text.
pub(super) fn instructions(run: &Run, means: &Means) -> Vec<(String, String)> {
    let of = |server: &Server| {
        let catalog = server.catalog();
        let is_offered = catalog.tools.iter().any(|tool| means.offers(&tool.spec.name));
        let text = catalog.instructions.as_ref().filter(|_| is_offered)?;
        let name = format!("the MCP server `{}`", server.name);
        Some((name.clone(), format!("From {name}, about its tools:\n\n{text}")))
    };
    let hub = hub(&run.core, &run.directory);
    hub.iter().flat_map(|hub| hub.servers()).filter_map(|server| of(server)).collect()
}

/// Whether `request` brings a message that names a prompt or a resource, or comes behind one that
/// does. Then [`fetched`] must have it first.
pub(super) fn must_wait(core: &Core, request: &SessionRequest) -> bool {
    let (SessionRequest::Send { input, .. } | SessionRequest::Requeue { input, .. }) = request
    else {
        return false;
    };
    let names_one = |name: &String| input.text().contains(&format!("{name}:"));
    core.mcp.last_fetch.borrow().as_ref().is_some_and(|it| !it.is_cancelled())
        || core.setup.config.mcp.0.keys().any(names_one)
}

/// The request, with what its message names filled in. Messages come out in the order they went in.
pub(super) fn fetched(
    core: Rc<Core>,
    mut request: SessionRequest,
) -> impl Future<Output = Result<SessionRequest, Failure>> {
    let done = CancellationToken::new();
    let earlier = core.mcp.last_fetch.replace(Some(done.clone()));
    async move {
        let _done = done.drop_guard();
        if let Some(earlier) = earlier {
            earlier.cancelled().await;
        }
        if let SessionRequest::Send { session, input }
        | SessionRequest::Requeue { session, input, .. } = &mut request
        {
            let directory = core.store()?.head(session)?.info.directory;
            if let Some(hub) = hub(&core, &directory) {
                attach_resources(&core, &hub, (session, &directory), input).await?;
                expand_prompt(&hub, input).await?;
            }
        }
        Ok(request)
    }
}

async fn expand_prompt(hub: &Hub, input: &mut Input) -> Result<(), Failure> {
    let Some(Part::Text(prose)) = input.parts.first() else { return Ok(()) };
    let typed = prose.text.clone();
    let (word, line) = typed.split_once(char::is_whitespace).unwrap_or((&typed, ""));
    let called = word.strip_prefix('/').and_then(|word| word.split_once(':'));
    let Some((server, name)) = called.and_then(|(it, name)| Some((hub.server(it)?, name))) else {
        return Ok(());
    };
    let prompt = server.prompt(name, line).await;
    let Content { text, images } =
        prompt.map_err(|cause| Failure::invalid(format!("{word}: {cause}")))?;
    input.parts.extend(pictures(word, images));
    input.parts[0] = Part::Command { typed, text, agent: None, model: None };
    Ok(())
}

/// As with files, what the user names is theirs to send short of a rule that denies it, and a
/// script gets no more than a call would unasked.
async fn attach_resources(
    core: &Core,
    hub: &Hub,
    (session, directory): (&SessionId, &Path),
    input: &mut Input,
) -> Result<(), Failure> {
    let rulebook = Rulebook::new(core, directory, session, &input.settings);
    let policy = rulebook.policy(core, core.store()?)?;
    let named = mentions(&input.text()).into_iter().map(|mention| mention.to_string());
    let named = named.filter_map(|name| Some((hub.server(name.split_once(':')?.0)?, name)));
    for (server, name) in named.take(MAX_ATTACHMENTS + 1) {
        let refusal = |cause| Failure::invalid(format!("cannot attach {name}: {cause}"));
        let uri = &name[server.name.len() + 1..];
        let access = Access::Tool { arguments: uri.to_owned(), read_only: false };
        let mode = input.settings.permission_mode.max(PermissionMode::Ask);
        match policy.judge(mode, &format!("{MCP_PREFIX}{}__resource", server.name), &access) {
            Verdict::Deny { reason } => return Err(refusal(reason)),
            Verdict::Ask { reason, advice, .. } if input.settings.unattended => {
                return Err(refusal(format!("{reason}; {advice}")));
            }
            _ => {}
        }
        let Content { text, images } = server.resource(uri).await.map_err(refusal)?;
        input.parts.extend(pictures(&name, images));
        let checked = Attachment::from_bytes(&name, text.into()).map_err(Failure::invalid)?;
        if let Attached::Text(text) = checked.content
            && !text.is_empty()
        {
            input.parts.push(Part::Attachment { name, text });
        }
    }
    Ok(())
}

fn pictures(name: &str, images: Vec<Image>) -> impl Iterator<Item = Part> {
    images.into_iter().map(move |image| {
        Part::Image(Picture { name: name.to_owned(), file: String::new(), content: Some(image) })
    })
}

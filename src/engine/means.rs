//! What a turn's settings come to: a model, an agent with its rights, and tools.

use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::confinement::Confinement;
use super::extension::Origin;
use super::run::Run;
use super::{Core, backend, hosted, jobs, languages, mcp};
use crate::config::{Rule, project_root};
use crate::library::{Agent, Library, Schema};
use crate::permission::{Policy, Rights, Verdict, Workspace};
use crate::protocol::{
    Access, AgentInfo, Failure, FailureCode, LibraryInfo, LibraryRequest, PermissionMode, Reply,
    SessionId, SlashCommand, TurnSettings,
};
use crate::provider::Model;
use crate::store::{Store, StoreError};
use crate::tool::{Extras, Toolbox};

pub(super) struct Means {
    pub model: Model,
    pub library: Library,
    pub agent: Agent,
    pub toolbox: Toolbox,
    pub confinement: Confinement,
    /// It has plugins' tools, or may lack some, and so holds only for now.
    pub is_provisional: bool,
    pub schema: Option<Schema>,
    pub rulebook: Rulebook,
}

/// What a [`Policy`] is made from, but for the rules that "always" has saved.
pub(super) struct Rulebook {
    workspace: Workspace,
    pub rights: Rights,
    open_paths: Vec<PathBuf>,
}

impl Means {
    pub fn of(run: &Run, settings: &TurnSettings) -> Result<Self, Failure> {
        let core = &run.core;
        let (rulebook, library, agent) = Rulebook::of_turn(run, settings)?;
        let jobs = jobs::of(core, &run.root().session);
        let foreign = match core.extension() {
            Some(extension) => extension.tools(&Origin::of(run, settings)),
            None => Some(Vec::new()),
        };
        let is_provisional = foreign.as_ref().is_none_or(|tools| !tools.is_empty());
        let confinement = Confinement::of(run, settings);
        let mut extras = Extras {
            sandbox: confinement.sandbox().cloned(),
            skills: library.skills(),
            jobs: Some(jobs),
            is_partial: foreign.is_none(),
            foreign: foreign.unwrap_or_default(),
            hosted: hosted::specs(&library),
        };
        extras.foreign.extend(languages::tool(run, &rulebook)?);
        mcp::add_tools(run, &mut extras);
        let offers = |tool: &str| rulebook.rights.offers(tool);
        let toolbox = Toolbox::with(extras, settings.tools.as_deref(), offers);
        let schema = settings.schema.as_deref().map(Schema::new).transpose();
        Ok(Self {
            model: model(core, settings)?,
            toolbox: toolbox.map_err(Failure::invalid)?,
            schema: schema.map_err(Failure::invalid)?,
            is_provisional,
            confinement,
            library,
            agent,
            rulebook,
        })
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.toolbox.specs().iter().any(|spec| spec.name == tool)
    }
}

/// Refuses settings that cannot work. Gives their policy, and their means unless another agent is to
/// answer.
pub(super) fn check(
    run: &Run,
    settings: &TurnSettings,
) -> Result<(Arc<Policy>, Option<Box<Means>>), Failure> {
    let policy = |rulebook: &Rulebook| rulebook.policy(&run.core, &run.store);
    if settings.model.backend().is_some() {
        return Ok((policy(&backend::Terms::of(run, settings)?.rulebook)?, None));
    }
    let means = Means::of(run, settings)?;
    Ok((policy(&means.rulebook)?, Some(means.into())))
}

pub(super) fn model(core: &Core, settings: &TurnSettings) -> Result<Model, Failure> {
    if settings.model.backend().is_some() {
        let cause = format!(
            "{} is another agent and keeps its own context; this needs a model",
            settings.model
        );
        return Err(Failure::new(FailureCode::Provider, cause));
    }
    let model = core.providers.model_as(&settings.model, settings.account.as_deref());
    model.map_err(|error| Failure::new(FailureCode::Provider, error))
}

impl Rulebook {
    /// With the rights of the turn's agent, and the library that the agent is from.
    pub fn of_turn(run: &Run, settings: &TurnSettings) -> Result<(Self, Library, Agent), Failure> {
        let core = &run.core;
        let mut rulebook = Self::new(core, &run.directory, &run.root().session, settings);
        let library = rulebook.library(core)?;
        let name = settings.agent.as_deref();
        let agent = match &run.parent {
            Some(_) => library.subagent(name.unwrap_or_default()),
            None => library.agent(name),
        };
        let agent = agent.map_err(Failure::invalid)?.clone();
        rulebook.open_paths = library.skill_paths();
        rulebook.rights = match &run.parent {
            Some(parent) => agent.rights.within(&parent.rights),
            None => agent.rights.clone(),
        };
        if run.is_side() {
            rulebook.rights.withheld_tools.push("task".into());
        }
        // A fork's history names the saved output of the sessions that it came from.
        let origins = run.store.lineage(&run.root().session)?.into_iter().skip(1);
        rulebook.open_paths.extend(origins.map(|origin| core.outputs().join(origin.0)));
        Ok((rulebook, library, agent))
    }

    /// With no agent's rights. `owner` is the session whose saved output may be read.
    pub fn new(core: &Core, directory: &Path, owner: &SessionId, settings: &TurnSettings) -> Self {
        let paths = &core.setup.paths;
        let workspace = Workspace {
            directory: directory.to_owned(),
            project_root: project_root(directory).to_owned(),
            extra_directories: settings.extra_directories.clone(),
            output_folder: core.outputs().join(&owner.0),
            home: env::home_dir(),
            protected: vec![paths.config.clone(), paths.data.clone()],
        };
        Self { workspace, rights: Rights::default(), open_paths: Vec::new() }
    }

    /// Made anew each time, since another session or process may have saved or removed a rule.
    pub fn policy(&self, core: &Core, store: &Store) -> Result<Arc<Policy>, StoreError> {
        let saved = store.saved_rules(&core.setup.paths.origin_of(&self.workspace.directory))?;
        let saved: Vec<Rule> = saved.iter().filter_map(|rule| rule.parse().ok()).collect();
        let policy = Policy::new(self.workspace.clone(), &core.setup.config.permission, &saved);
        Ok(Arc::new(policy.under(&self.rights).reading(self.open_paths.clone())))
    }

    pub fn library(&self, core: &Core) -> Result<Library, Failure> {
        let policy = self.policy(core, core.store()?)?;
        let readable = |path: &Path| {
            let access = Access::Read(path.to_owned());
            policy.judge(PermissionMode::Ask, "read", &access) == Verdict::Allow
        };
        let Workspace { directory, home, .. } = &self.workspace;
        Ok(Library::load(&core.setup.layers, directory, home.as_deref(), &readable))
    }
}

pub(super) fn list(core: &Rc<Core>, request: LibraryRequest) -> Result<Reply, Failure> {
    let LibraryRequest::List { directory } = request;
    let nobody = SessionId::generate();
    let library =
        Rulebook::new(core, &directory, &nobody, &TurnSettings::default()).library(core)?;
    let agents = library.agents().filter(|agent| agent.primary).map(|agent| AgentInfo {
        name: agent.name.clone(),
        description: agent.description.clone(),
        model: agent.model.clone(),
        effort: agent.effort,
        ceiling: agent.rights.mode,
    });
    let commands = library.commands().map(|command| SlashCommand {
        name: command.name.clone(),
        description: command.description.clone(),
        hint: command.hint.clone(),
    });
    Ok(Reply::Library(LibraryInfo {
        agents: agents.collect(),
        commands: commands.chain(mcp::commands(core, &directory)).collect(),
        problems: library.problems.iter().map(ToString::to_string).collect(),
    }))
}

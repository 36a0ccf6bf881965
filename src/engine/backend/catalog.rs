//! The agents as models and accounts to choose from. Nothing here starts one: what an agent offers
//! is remembered from its last turn.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Backend, project_root, write_private};
use crate::engine::Core;
use crate::engine::run::Run;
use crate::protocol::{
    AccountInfo, BackendInfo, BackendOption, Failure, FailureCode, Input, ModelId, ModelInfo,
    Offer, Part, TurnSettings,
};

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Memory {
    /// Its commands may be this project's own.
    project: PathBuf,
    offer: Offer,
}

pub fn configured(core: &Core, model: &ModelId) -> Result<Backend, Failure> {
    let name = model.backend().map_or("", |(name, _)| name);
    core.setup.config.acp.get(name).map_err(|cause| Failure::new(FailureCode::Provider, cause))
}

pub fn installed(core: &Core, model: &ModelId) -> Result<Backend, Failure> {
    let backend = configured(core, model)?;
    missing(&backend).map_or(Ok(backend), |cause| Err(Failure::new(FailureCode::Provider, cause)))
}

/// A command with a path or a variable, or with a `PATH` of its own, shows what it is when it starts.
fn missing(Backend { title, program, install, .. }: &Backend) -> Option<String> {
    let name = program.command.first().filter(|name| !name.contains(['/', '$']))?;
    (!program.env.contains_key("PATH") && !program.is_installed()).then(|| match install {
        Some(command) => {
            format!("{title} needs `{name}`, which is not on the PATH. To install it:\n{command}")
        }
        None => format!("`{name}` is not installed, or not on the PATH"),
    })
}

pub fn describe(core: &Core, id: ModelId) -> Result<ModelInfo, Failure> {
    let backend = installed(core, &id)?;
    Ok(ModelInfo { context_window: recall(core, &backend).offer.context_window, ..info(id) })
}

fn info(id: ModelId) -> ModelInfo {
    ModelInfo { id, context_window: None, input_price: None, output_price: None }
}

/// Each installed agent, and then each of its models.
pub fn models(core: &Core) -> Vec<ModelInfo> {
    let of = |backend: Backend| {
        let offer = recall(core, &backend).offer;
        let models = offer.of_category(BackendOption::MODEL).into_iter().flat_map(|it| &it.values);
        let names = models.map(|model| format!("{}/{}", backend.name, model.value));
        [backend.name.clone()].into_iter().chain(names).collect::<Vec<_>>()
    };
    let all = core.setup.config.acp.all().into_values().filter(|it| missing(it).is_none());
    all.flat_map(of).map(|name| info(ModelId::of_backend(name))).collect()
}

pub fn list(core: &Core, directory: &Path) -> Vec<BackendInfo> {
    let describe = |backend: Backend| {
        let Memory { project, mut offer } = recall(core, &backend);
        offer.commands.retain(|_| project == project_root(directory));
        BackendInfo { missing: missing(&backend), name: backend.name, title: backend.title, offer }
    };
    core.setup.config.acp.all().into_values().map(describe).collect()
}

/// Of the agents that have more than the one.
pub fn accounts(core: &Core) -> Vec<AccountInfo> {
    let of = |backend: Backend| {
        let active = backend.account.as_deref().unwrap_or(Backend::DEFAULT_ACCOUNT);
        let describe = |name: &str| AccountInfo {
            provider: ModelId::of_backend(backend.name.clone()).account_holder(),
            name: name.to_owned(),
            kind: "environment".to_owned(),
            active: name == active,
            organization: None,
            expires: None,
        };
        backend.accounts().map(describe).collect::<Vec<_>>()
    };
    core.setup.config.acp.all().into_values().map(of).filter(|it| it.len() > 1).flatten().collect()
}

/// Only checks it, since the config says which one new sessions use.
pub fn use_account(core: &Core, agent: &ModelId, name: &str) -> Result<(), Failure> {
    configured(core, agent)?.program_for(name).map(drop).map_err(Failure::invalid)
}

/// An agent keeps its own context, so compacting is a command of its own.
pub fn compaction(
    core: &Core,
    settings: TurnSettings,
    focus: Option<String>,
) -> Result<Input, Failure> {
    let backend = installed(core, &settings.model)?;
    if recall(core, &backend).offer.commands.iter().all(|command| command.name != "compact") {
        let title = backend.title;
        return Err(Failure::invalid(format!(
            "{title} keeps its own context, and offers no /compact"
        )));
    }
    let command = format!("/{}:compact {}", backend.name, focus.unwrap_or_default());
    Ok(Input::new(vec![Part::text(command.trim_end())], settings))
}

pub fn remember(run: &Run, backend: &Backend, offer: &Offer) {
    let known = recall(&run.core, backend);
    let mut memory =
        Memory { project: project_root(&run.directory).to_owned(), offer: offer.clone() };
    memory.offer.context_window = offer.context_window.or(known.offer.context_window);
    if memory != known
        && let Ok(bytes) = serde_json::to_vec(&memory)
        && let Err(error) = write_private(&file(&run.core, backend), &bytes)
    {
        tracing::warn!(%error, backend.name, "what an agent offers could not be kept");
    }
}

fn recall(core: &Core, backend: &Backend) -> Memory {
    let bytes = fs::read(file(core, backend)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

fn file(core: &Core, backend: &Backend) -> PathBuf {
    core.setup.paths.cache.join("acp").join(&backend.name).with_extension("json")
}

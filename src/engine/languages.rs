//! A trusted project's language servers, and what they add to a turn.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::task;

use super::Core;
use super::calls::Ending;
use super::means::Rulebook;
use super::run::Run;
use super::work::Stop;
use crate::config::{project_root, resolve_links};
use crate::lsp::{Hub, News, Readable};
use crate::permission::Verdict;
use crate::protocol::{Access, Event, LanguageReport, PermissionMode, ServiceEvent};
use crate::store::StoreError;
use crate::tool::Foreign;

/// The least time between two events.
const EVENT_GAP: Duration = Duration::from_millis(100);
const MAX_REPORTED: usize = 1000;

#[derive(Default)]
pub(super) struct Languages(RefCell<HashMap<PathBuf, Arc<Hub>>>);

impl Languages {
    /// Those of some projects.
    pub async fn stop(&self, is_over: impl Fn(&Path) -> bool) {
        let hubs: Vec<_> = self.0.borrow_mut().extract_if(|root, _| is_over(root)).collect();
        for (_, hub) in hubs {
            hub.stop().await;
        }
    }
}

/// If `directory` is in the trusted project, and there is any server. Each workspace has its own.
pub(super) fn hub(core: &Rc<Core>, directory: &Path) -> Option<Arc<Hub>> {
    let config = &core.setup.config.lsp;
    config.project().filter(|it| **it == core.setup.paths.origin_of(directory))?;
    let mut hubs = core.languages.0.borrow_mut();
    let hub = hubs.entry(project_root(directory).to_owned()).or_insert_with_key(|project| {
        let hub = Arc::new(Hub::new(config, &core.site(project)));
        let (core, project, watched) = (Rc::clone(core), project.clone(), Arc::clone(&hub));
        task::spawn_local(async move {
            while core
                .languages
                .0
                .borrow()
                .get(&project)
                .is_some_and(|it| Arc::ptr_eq(it, &watched))
            {
                watched.changed().await;
                let event =
                    ServiceEvent::Lsp { project: project.clone(), report: report(&watched) };
                core.clients.broadcast(&Event::Service(event));
                tokio::time::sleep(EVENT_GAP).await;
            }
        });
        hub
    });
    (!hub.is_empty()).then(|| Arc::clone(hub))
}

/// Shows a file to its servers, without waiting for what they find.
pub(super) fn check(core: &Rc<Core>, directory: &Path, path: PathBuf) {
    if let Some(hub) = hub(core, directory) {
        tokio::spawn(async move { hub.check(&resolve_links(&path).unwrap_or(path)).await });
    }
}

pub(super) fn report(hub: &Hub) -> LanguageReport {
    let mut diagnostics = hub.diagnostics();
    diagnostics.truncate(MAX_REPORTED);
    LanguageReport { servers: hub.statuses(), diagnostics }
}

pub(super) fn tool(run: &Run, rulebook: &Rulebook) -> Result<Option<Foreign>, StoreError> {
    let tool = |hub: Arc<Hub>| Ok(hub.tool(run.directory.clone(), readable(run, rulebook)?));
    hub(&run.core, &run.directory).map(tool).transpose()
}

fn readable(run: &Run, rulebook: &Rulebook) -> Result<Readable, StoreError> {
    let policy = rulebook.policy(&run.core, &run.store)?;
    Ok(Arc::new(move |path| {
        policy.judge(PermissionMode::Ask, "read", &Access::Read(path.to_owned())) == Verdict::Allow
    }))
}

/// Tells a model of the diagnostics that its edits bring about. Those that come too late for an
/// edit's own result go with that of a later call.
#[derive(Default)]
pub(super) struct Proofreader(RefCell<News>);

impl Proofreader {
    pub async fn around(
        &self,
        run: &Run,
        rulebook: &Rulebook,
        access: Access,
        call: impl Future<Output = Result<Ending, Stop>>,
    ) -> Result<Ending, Stop> {
        let Some(hub) = hub(&run.core, &run.directory) else { return call.await };
        let edited = match &access {
            Access::Write(path) => resolve_links(path).ok().filter(|path| hub.covers(path)),
            _ => None,
        };
        if let Some(path) = edited.as_ref().filter(|path| !self.0.borrow().has_edited(path)) {
            run.halted().run_until_cancelled(hub.check(path)).await;
            self.0.borrow_mut().before_edit(path, hub.diagnostics());
        }
        let mut ending = call.await?;
        match (edited, access) {
            (Some(path), _) => drop(run.halted().run_until_cancelled(hub.check(&path)).await),
            (None, Access::Read(_) | Access::Fetch(_)) => {}
            (None, _) => hub.refresh(),
        }
        let mut news = self.0.borrow_mut();
        if news.is_following()
            && let Some(told) =
                news.tell(hub.diagnostics(), &run.directory, &*readable(run, rulebook)?)
        {
            let (Ending::Completed(result) | Ending::Failed(result)) = &mut ending;
            result.output = format!("{}\n\n{told}", result.output.trim_end());
        }
        Ok(ending)
    }
}

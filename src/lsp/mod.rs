//! A project's language servers: their diagnostics, and what they know of a name.
//!
//! A server starts when a file of its kind is first checked or asked about. Its view of a file is
//! the disk's, except for a question about a buffer that is not saved.

mod documents;
mod news;
mod query;
mod server;
mod tool;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::Notify;

pub use self::news::News;
use self::server::Server;
use crate::config::LspConfig;
use crate::process::Site;
use crate::protocol::{CodeDiagnostic, ServerStatus};

/// Whether the model may see what is in a file.
pub type Readable = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

pub struct Hub {
    project: PathBuf,
    servers: Vec<Arc<Server>>,
    changed: Arc<Notify>,
}

impl Hub {
    /// Starts nothing.
    pub fn new(config: &LspConfig, site: &Site) -> Self {
        let changed = Arc::new(Notify::new());
        let server = |(name, config)| Server::new(name, config, site.clone(), Arc::clone(&changed));
        let servers = config.servers().into_iter().map(server).collect();
        Self { project: site.directory.clone(), servers, changed }
    }

    pub fn is_empty(&self) -> bool {
        self.servers.is_empty()
    }

    /// Of those that have been used.
    pub fn statuses(&self) -> Vec<ServerStatus> {
        self.servers.iter().filter_map(|server| server.status()).collect()
    }

    /// The errors and warnings in the project, by file and place.
    pub fn diagnostics(&self) -> Vec<CodeDiagnostic> {
        let mut all: Vec<_> = self.servers.iter().flat_map(|server| server.diagnostics()).collect();
        all.sort();
        all.dedup();
        all
    }

    /// Resolves once something has changed since it last did. For one listener.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Whether [`Self::check`] would do anything.
    pub fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.project) && self.serving(path).next().is_some()
    }

    /// Shows the servers a file as it is now, and waits a bounded time for their diagnostics.
    pub async fn check(&self, path: &Path) {
        if self.covers(path) {
            join_all(self.serving(path).map(|server| server.check(path))).await;
        }
    }

    /// Tells the servers of changes on the disk to the files that they have been shown.
    pub fn refresh(&self) {
        self.servers.iter().for_each(|server| server.refresh());
    }

    pub async fn stop(&self) {
        join_all(self.servers.iter().map(|server| server.stop())).await;
    }

    fn serving(&self, path: &Path) -> impl Iterator<Item = &Arc<Server>> {
        let extension = path.extension().unwrap_or_default();
        self.servers
            .iter()
            .filter(move |it| it.config.extensions.iter().any(|own| extension == &**own))
    }
}

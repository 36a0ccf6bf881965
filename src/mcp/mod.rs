//! The Model Context Protocol servers of a project, spoken to through `rmcp`.
//!
//! Each server is kept by a task of its own, and all that others read of it is a snapshot. So no
//! server, however slow, holds up anything but a request to itself.

mod catalog;
mod connect;
mod content;
mod oauth;
mod server;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::Notify;

pub use self::catalog::Catalog;
pub use self::content::Content;
pub use self::oauth::{Login, Vault};
pub use self::server::Server;
use crate::config::McpServers;
use crate::process::Site;
use crate::protocol::ServerStatus;
use crate::provider::Http;

/// What a project's servers share.
pub struct Surroundings {
    pub site: Site,
    pub http: Arc<Http>,
    /// vireo's data folder, where logins are kept.
    pub data: PathBuf,
}

pub struct Hub {
    /// By name, which keeps their tools in a stable order.
    servers: Vec<Arc<Server>>,
    changed: Arc<Notify>,
}

impl Hub {
    /// Returns at once, with the servers starting.
    pub fn start(config: &McpServers, surroundings: Surroundings) -> Self {
        let (surroundings, changed) = (Arc::new(surroundings), Arc::new(Notify::new()));
        let start = |(name, config): (&String, _)| {
            Server::start(name, config, Arc::clone(&surroundings), Arc::clone(&changed))
        };
        Self { servers: config.0.iter().map(start).collect(), changed }
    }

    pub fn servers(&self) -> &[Arc<Server>] {
        &self.servers
    }

    pub fn server(&self, name: &str) -> Option<&Arc<Server>> {
        self.servers.iter().find(|server| server.name == name)
    }

    pub fn statuses(&self) -> Vec<ServerStatus> {
        self.servers.iter().map(|server| server.status()).collect()
    }

    /// Resolves once something has changed since it last did. For one listener.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Waits for servers that are starting or listing, each for a bounded time.
    pub async fn settled(&self) {
        join_all(self.servers.iter().map(|server| server.settled())).await;
    }

    /// Grows whenever a server's tools change.
    pub fn edition(&self) -> u64 {
        self.servers.iter().map(|server| server.edition()).sum()
    }

    pub async fn stop(&self) {
        join_all(self.servers.iter().map(|server| server.stop())).await;
    }
}

//! Answers the requests about a project's servers.

use std::path::Path;
use std::rc::Rc;

use super::{Core, languages, mcp};
use crate::process::Site;
use crate::protocol::{Failure, Hover, Lookup, Reply, ServiceRequest};

impl Core {
    /// Where a server of `project` runs.
    pub(super) fn site(&self, project: &Path) -> Site {
        Site { directory: project.to_owned(), hidden_variables: self.providers.key_variables() }
    }

    pub(super) async fn stop_servers(&self, is_over: fn(&Path) -> bool) {
        tokio::join!(self.mcp.stop(is_over), self.languages.stop(is_over));
    }
}

pub(super) async fn handle(core: Rc<Core>, request: ServiceRequest) -> Result<Reply, Failure> {
    Ok(match request {
        ServiceRequest::Mcp { directory, wait } => {
            let hub = mcp::hub(&core, &directory);
            if let Some(hub) = hub.as_ref().filter(|_| wait) {
                hub.settled().await;
            }
            Reply::Servers(hub.map(|hub| hub.statuses()).unwrap_or_default())
        }
        ServiceRequest::RestartMcp { directory, name } => {
            let server = mcp::hub(&core, &directory).and_then(|hub| hub.server(&name).cloned());
            server
                .ok_or_else(|| Failure::invalid(format!("there is no MCP server `{name}`")))?
                .restart();
            Reply::Done
        }
        ServiceRequest::Lsp { directory } => {
            let hub = languages::hub(&core, &directory);
            Reply::Languages(hub.map(|hub| languages::report(&hub)).unwrap_or_default())
        }
        ServiceRequest::Check { directory, path } => {
            languages::check(&core, &directory, path);
            Reply::Done
        }
        ServiceRequest::LookUp { directory, lookup, spot, unsaved } => {
            let hub = languages::hub(&core, &directory).ok_or_else(|| {
                Failure::invalid("this needs a language server on the PATH, and `vireo trust`")
            })?;
            let unsaved = unsaved.as_deref();
            let reply = match lookup {
                Lookup::Definition => hub.definition(&spot, unsaved).await.map(Reply::Locations),
                Lookup::References => hub.references(&spot, unsaved).await.map(Reply::Locations),
                Lookup::Hover => hub.hover(&spot, unsaved).await.map(Hover).map(Reply::Hover),
            };
            // Diagnostics are of what is on the disk.
            hub.refresh();
            reply.map_err(Failure::invalid)?
        }
        ServiceRequest::Resources { directory } => {
            let hub = mcp::hub(&core, &directory);
            let servers = hub.iter().flat_map(|hub| hub.servers());
            Reply::Resources(servers.flat_map(|it| it.catalog().resources.clone()).collect())
        }
    })
}

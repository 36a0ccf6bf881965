//! What the interface knows of the project's servers, and `:mcp`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Ui;
use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use crate::protocol::{
    CodeDiagnostic, LanguageReport, Level, Resource, ServerStatus, ServiceEvent, ServiceRequest,
};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("mcp.pick", "Show the MCP servers, or restart one", |ui, call| {
        if call.args.is_empty() { ui.pick_mcp_server() } else { ui.restart_mcp_server(&call.args) }
    })
    .ex(&["mcp"])
    .taking("NAME")
    .slash(&["mcp"])
    .completing(|ui| {
        ui.services.mcp.iter().map(|it| (it.name.clone(), it.state.to_string())).collect()
    })];

#[derive(Default)]
pub(super) struct Services {
    pub mcp: Vec<ServerStatus>,
    pub lsp: LanguageReport,
    pub resources: Arc<[Resource]>,
}

impl Services {
    /// Counts and no messages, since a panel asks for this again and again.
    pub fn language_state(&self) -> Value {
        let by_file = self.lsp.diagnostics.chunk_by(|one, other| one.spot.path == other.spot.path);
        let count = |found: &[CodeDiagnostic]| {
            let errors = found.iter().filter(|it| it.level == Level::Error).count();
            let path = found[0].spot.path.to_string_lossy();
            json!({ "path": path, "errors": errors, "warnings": found.len() - errors })
        };
        let mut files: Vec<_> = by_file.map(count).collect();
        files.sort_by_key(|file| file["errors"] == 0);
        json!({ "servers": self.lsp.servers, "files": files })
    }

    pub fn diagnostics(&self) -> Value {
        let describe = |CodeDiagnostic { spot, level, message, source }: &CodeDiagnostic| {
            json!({
                "path": spot.path.to_string_lossy(), "row": spot.line, "col": spot.col,
                "level": level, "message": message, "source": source,
            })
        };
        self.lsp.diagnostics.iter().map(describe).collect()
    }
}

impl Ui {
    /// So that they are ready by the first message.
    pub(super) fn start_mcp_servers(&mut self) {
        if !self.config.mcp.0.is_empty() || self.remote.is_some() {
            self.ask(self.mcp_request(), Self::set_mcp_servers);
        }
    }

    pub(super) fn service_event(&mut self, event: ServiceEvent) {
        match event {
            ServiceEvent::Mcp { project, servers } if self.directory.starts_with(&project) => {
                self.set_mcp_servers(servers);
            }
            ServiceEvent::Lsp { project, report } if self.directory.starts_with(&project) => {
                self.set_language_report(report);
            }
            ServiceEvent::Mcp { .. } | ServiceEvent::Lsp { .. } => {}
        }
    }

    fn set_mcp_servers(&mut self, servers: Vec<ServerStatus>) {
        self.services.mcp = servers;
        let list = ServiceRequest::Resources { directory: self.directory.clone() };
        self.ask(list, |ui, resources: Vec<Resource>| {
            if *ui.services.resources != *resources {
                ui.services.resources = resources.into();
                ui.offer_mentions();
            }
        });
    }

    fn mcp_request(&self) -> ServiceRequest {
        ServiceRequest::Mcp { directory: self.directory.clone(), wait: false }
    }

    fn pick_mcp_server(&mut self) -> Outcome {
        let picker = Picker::new("MCP servers (choose one to restart it)", |ui, item| {
            ui.restart_mcp_server(&item.value)
        });
        self.open_picker(picker.when_empty("None is set up; `vireo mcp add` adds one."));
        self.ask_for_items(self.mcp_request(), |_, servers: Vec<ServerStatus>| {
            servers.iter().map(server_item).collect()
        });
        Ok(())
    }

    fn restart_mcp_server(&mut self, name: &str) -> Outcome {
        let (directory, name) = (self.directory.clone(), name.to_owned());
        let restart =
            ServiceRequest::RestartMcp { directory: directory.clone(), name: name.clone() };
        self.ask(restart, move |ui, ()| {
            ui.ask(
                ServiceRequest::Mcp { directory, wait: true },
                move |ui, all: Vec<ServerStatus>| {
                    for ServerStatus { state, detail, .. } in
                        all.iter().filter(|it| it.name == name)
                    {
                        ui.notify(Level::Info, format!("{name}: {state}  {detail}").trim_end());
                    }
                },
            );
        });
        Ok(())
    }
}

pub(super) fn server_item(ServerStatus { name, state, detail }: &ServerStatus) -> Item {
    Item::new(name, format!("{name}  {state}  {}", detail.replace('\n', " ")))
}

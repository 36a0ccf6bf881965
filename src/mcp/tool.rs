//! A server's tools, as the toolbox takes them.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Content, Server};
use crate::protocol::ToolResult;
use crate::text::figures::counted;
use crate::tool::{Foreign, Handler, ToolError};

struct Remote {
    server: Arc<Server>,
    name: String,
}

impl Server {
    pub fn tools(self: &Arc<Self>) -> Vec<Foreign> {
        let catalog = self.catalog();
        let tools = catalog.tools.iter().map(|offer| Foreign {
            spec: offer.spec.clone(),
            read_only: offer.read_only && self.config.trust_hints,
            file: None,
            handler: Arc::new(Remote { server: Arc::clone(self), name: offer.own_name.clone() }),
        });
        tools.collect()
    }
}

impl Handler for Remote {
    /// The server does, against the schema that it really has.
    fn check(&self, _: &Value) -> Result<(), String> {
        Ok(())
    }

    fn run(
        &self,
        arguments: Value,
        progress: mpsc::Sender<String>,
    ) -> BoxFuture<'static, Result<ToolResult, ToolError>> {
        let (server, name) = (Arc::clone(&self.server), self.name.clone());
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        Box::pin(async move {
            let result = server.call(&name, arguments, progress).await.map_err(|cause| {
                ToolError::new(
                    "failed",
                    format!("The MCP server `{}` failed: {cause}", server.name),
                )
            })?;
            let Content { text, images } = Content::of_call(&result);
            let (output, summary) = match (text.trim().is_empty(), images.len()) {
                (true, 0) => ("[No output.]".into(), "no output".into()),
                (true, count) => {
                    (format!("[{}.]", counted(count, "image")), counted(count, "image"))
                }
                (false, _) => (text.clone(), counted(text.lines().count(), "line")),
            };
            match result["isError"] == true {
                true => Err(ToolError::new("failed", output)),
                false => Ok(ToolResult { images, ..ToolResult::new(output, summary) }),
            }
        })
    }
}

//! What an agent's definition adds to the user's mode and rules.

use crate::config::{MCP_PREFIX, Rules};
use crate::protocol::PermissionMode;

/// The default changes nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rights {
    /// A ceiling: it never raises the mode that the user chose.
    pub mode: Option<PermissionMode>,
    pub rules: Rules,
    /// `None` is every tool.
    pub tools: Option<Vec<String>>,
    pub withheld_tools: Vec<String>,
}

impl Rights {
    /// These rights for a subagent of `parent`: the limits of both, and only the parent's grants.
    pub fn within(&self, parent: &Self) -> Self {
        let tools = match (&self.tools, &parent.tools) {
            (Some(own), Some(_)) => {
                Some(own.iter().filter(|tool| parent.offers(tool)).cloned().collect())
            }
            (own, inherited) => own.as_ref().or(inherited.as_ref()).cloned(),
        };
        Self {
            mode: self.mode.into_iter().chain(parent.mode).min(),
            rules: Rules {
                allow: parent.rules.allow.clone(),
                ask: [&parent.rules.ask[..], &self.rules.ask].concat(),
                deny: [&parent.rules.deny[..], &self.rules.deny].concat(),
            },
            tools,
            withheld_tools: [&parent.withheld_tools[..], &self.withheld_tools].concat(),
        }
    }

    pub fn offers(&self, tool: &str) -> bool {
        // `mcp__SERVER` and `mcp__SERVER__*` stand for all of a server's tools.
        let is_server = |name: &str| {
            let own = tool.strip_prefix(name.trim_end_matches("__*"));
            name.starts_with(MCP_PREFIX) && own.is_some_and(|own| own.starts_with("__"))
        };
        let is_in = |names: &Vec<String>| names.iter().any(|name| name == tool || is_server(name));
        self.tools.as_ref().is_none_or(is_in) && !is_in(&self.withheld_tools)
    }
}

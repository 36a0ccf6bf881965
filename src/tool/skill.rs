//! `skill`: hands the model instructions that it has so far seen only a line about.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, spec};
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError};
use crate::protocol::{Access, ToolResult, ToolSpec};
use crate::text::did_you_mean;
use crate::text::figures::counted;

#[derive(Debug, Clone, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Its `SKILL.md`.
    pub path: PathBuf,
    pub text: String,
}

pub struct Skills(pub Vec<Skill>);

impl Tool for Skills {
    fn spec(&self) -> ToolSpec {
        spec("skill", "Load a skill's instructions.", &[("name", "string", "")], &[])
    }

    fn prepare(&self, arguments: &Arguments, _: &Context) -> Result<Call, ToolError> {
        let name = arguments.name("name")?;
        let skill = self.0.iter().find(|skill| skill.name == name).ok_or_else(|| {
            let nearest = did_you_mean(&name, self.0.iter().map(|skill| &skill.name));
            ToolError::new("not found", format!("There is no skill `{name}`{nearest}"))
        })?;
        Ok(Call::new(skill.clone()))
    }
}

impl Action for Skill {
    fn access(&self) -> Access {
        Access::Read(self.path.clone())
    }

    fn run(self: Arc<Self>, _: Progress, _: CancellationToken) -> Pending<ToolResult> {
        let summary = format!("{}, {}", self.name, counted(self.text.lines().count(), "line"));
        Box::pin(async move { Ok(ToolResult::new(&self.text, summary)) })
    }
}

//! A tool that is not built in. It is offered, judged and shortened like any other, and its work is
//! done elsewhere.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::arguments::Arguments;
use super::file::Target;
use super::output::{Favour, Output};
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError, cancellable};
use crate::protocol::{Access, ToolResult, ToolSpec};

#[derive(Clone)]
pub struct Foreign {
    pub spec: ToolSpec,
    /// Its author says that it changes nothing.
    pub read_only: bool,
    /// The argument that names the one file that it reads or changes, if that is all that it does.
    pub file: Option<String>,
    pub handler: Arc<dyn Handler>,
}

pub trait Handler: Send + Sync {
    /// Says what is wrong with the arguments, in words that a model can act on.
    fn check(&self, arguments: &Value) -> Result<(), String>;

    /// Dropping the future gives the call up. `progress` takes live output.
    fn run(
        &self,
        arguments: Value,
        progress: Progress,
    ) -> BoxFuture<'static, Result<ToolResult, ToolError>>;
}

struct Invocation {
    handler: Arc<dyn Handler>,
    arguments: Value,
    access: Access,
    output_folder: PathBuf,
}

impl Tool for Foreign {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn prepare(&self, given: &Arguments, context: &Context) -> Result<Call, ToolError> {
        let mut arguments = given.to_json();
        self.handler
            .check(&arguments)
            .map_err(|fault| given.invalid(&format!("Bad arguments: {fault}")))?;
        let access = match &self.file {
            Some(argument) => {
                // It is given the very path that is judged.
                let path = Target::new(&given.name(argument)?, context).path;
                arguments[argument] = path.to_string_lossy().into();
                if self.read_only { Access::Read(path) } else { Access::Write(path) }
            }
            None => Access::Tool { arguments: arguments.to_string(), read_only: self.read_only },
        };
        let (handler, output_folder) = (Arc::clone(&self.handler), context.output_folder.clone());
        Ok(Call::new(Invocation { handler, arguments, access, output_folder }))
    }
}

impl Action for Invocation {
    fn access(&self) -> Access {
        self.access.clone()
    }

    fn run(self: Arc<Self>, progress: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        cancellable(cancel, async move {
            let mut ended = self.handler.run(self.arguments.clone(), progress).await;
            let text = match &mut ended {
                Ok(result) => &mut result.output,
                Err(error) => &mut error.output,
            };
            let mut output = Output::default();
            output.push(text);
            *text = output.finish(Favour::Start, &self.output_folder).await?;
            ended
        })
    }
}

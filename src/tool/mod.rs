//! What a model can do: read, change and search files, run commands and fetch pages.
//!
//! A call is prepared, then judged by someone else, then run. Preparing touches nothing, and this
//! module knows no permission rule: it only says, as an [`Access`], what a call would do.

mod arguments;
mod atomic;
mod bash;
mod change;
mod fetch;
mod file;
mod glob;
mod grep;
mod matching;
mod output;
mod read;
#[cfg(test)]
mod tests;
pub mod user_files;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::arguments::Arguments;
pub use self::file::Stamps;
pub use self::output::prune_outputs;
use crate::protocol::{Access, FileDiff, Secret, ToolCall, ToolResult, ToolSpec};
use crate::text::did_you_mean;

/// The tools on offer in a turn, in a stable order.
pub struct Toolbox {
    tools: Vec<Box<dyn Tool>>,
    specs: Vec<ToolSpec>,
}

/// The session that a call belongs to.
#[derive(Clone)]
pub struct Context {
    /// Absolute. Relative paths and commands start here.
    pub directory: PathBuf,
    /// Where output too long for the model is kept. Created on demand.
    pub output_folder: PathBuf,
    /// Removed from the environment of commands.
    pub hidden_variables: Vec<String>,
    /// A variable that holds one of these is removed too.
    pub secrets: Vec<Secret>,
    pub stamps: Stamps,
    pub readable: Arc<Readable>,
}

/// Given the path that a call was allowed to read and a file found from there: may it be shown?
type Readable = dyn Fn(&Path, &Path) -> bool + Send + Sync;

trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Checks the arguments. Must not touch a file: the call has not been judged yet.
    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError>;
}

/// What a prepared call does.
trait Action: Send + Sync {
    fn access(&self) -> Access;

    fn preview(self: Arc<Self>) -> Pending<Option<FileDiff>> {
        Box::pin(async { Ok(None) })
    }

    fn run(self: Arc<Self>, progress: Progress, cancel: CancellationToken) -> Pending<ToolResult>;
}

type Pending<T> = BoxFuture<'static, Result<T, ToolError>>;
type Progress = mpsc::Sender<String>;

/// A call whose arguments are sound, ready to be judged and run.
pub struct Call(Arc<dyn Action>);

#[derive(Debug, thiserror::Error)]
#[error("there is no tool `{name}`{suggestion} (the tools are: {known})")]
pub struct UnknownTool {
    name: String,
    suggestion: String,
    known: String,
}

/// A call that failed: what it had put out, then what went wrong and what the model can do.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{output}")]
pub struct ToolError {
    output: String,
    summary: String,
}

impl Toolbox {
    /// Every built-in tool, or `only` those named.
    pub fn new(only: Option<&[String]>) -> Result<Self, UnknownTool> {
        let tools: Vec<Box<dyn Tool>> = vec![
            Box::new(read::Read),
            Box::new(change::Write),
            Box::new(change::Edit),
            Box::new(bash::Bash),
            Box::new(grep::Grep),
            Box::new(glob::Glob),
            Box::new(fetch::Fetch),
        ];
        let all = Self { specs: tools.iter().map(|tool| tool.spec()).collect(), tools };
        let Some(only) = only else { return Ok(all) };
        let names = only.iter().filter(|name| !name.trim().is_empty());
        let chosen = names.map(|name| all.position(name)).collect::<Result<Vec<_>, _>>()?;
        let (tools, specs) = (all.tools.into_iter().zip(all.specs).enumerate())
            .filter_map(|(index, tool)| chosen.contains(&index).then_some(tool))
            .unzip();
        Ok(Self { tools, specs })
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// Parses a call's arguments. Touches no file.
    pub fn prepare(&self, call: &ToolCall, context: &Context) -> Result<Call, ToolError> {
        let index =
            self.position(&call.name).map_err(|error| ToolError::new("unknown tool", error))?;
        self.tools[index].prepare(&Arguments::parse(&call.arguments, &self.specs[index])?, context)
    }

    /// Names match exactly, since permission rules are looked up by the name in the call.
    fn position(&self, name: &str) -> Result<usize, UnknownTool> {
        let names = || self.specs.iter().map(|spec| spec.name.as_str());
        names().position(|known| known == name).ok_or_else(|| UnknownTool {
            name: name.to_owned(),
            suggestion: did_you_mean(name, names()),
            known: match self.specs.is_empty() {
                true => "none".to_owned(),
                false => names().collect::<Vec<_>>().join(", "),
            },
        })
    }
}

impl Call {
    fn new(action: impl Action + 'static) -> Self {
        Self(Arc::new(action))
    }

    pub fn access(&self) -> Access {
        self.0.access()
    }

    /// Whether it changes nothing, and so may run beside other such calls.
    pub fn is_read_only(&self) -> bool {
        matches!(self.access(), Access::Read(_) | Access::Fetch(_))
    }

    /// The change that it would make. After this, [`Self::run`] makes that change or none.
    pub async fn preview(&self) -> Result<Option<FileDiff>, ToolError> {
        self.0.clone().preview().await
    }

    /// Sends live output to `progress` without ever waiting for it, and returns soon after `cancel`.
    pub async fn run(
        &self,
        progress: mpsc::Sender<String>,
        cancel: CancellationToken,
    ) -> Result<ToolResult, ToolError> {
        if cancel.is_cancelled() {
            return Err(ToolError::interrupted());
        }
        self.0.clone().run(progress, cancel).await
    }
}

impl ToolError {
    fn new(summary: impl Into<String>, output: impl ToString) -> Self {
        Self { output: output.to_string(), summary: summary.into() }
    }

    fn interrupted() -> Self {
        Self::new("interrupted", "The call was interrupted.")
    }
}

impl From<ToolError> for ToolResult {
    fn from(error: ToolError) -> Self {
        Self::new(error.output, error.summary)
    }
}

/// Does blocking work off the runtime's thread, to its end.
fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Pending<T> {
    Box::pin(async {
        let ended = tokio::task::spawn_blocking(work).await;
        ended.unwrap_or_else(|error| Err(ToolError::new("failed", error)))
    })
}

/// Abandons `work` on `cancel`. Only for work that changes nothing.
fn cancellable<T>(
    cancel: CancellationToken,
    work: impl Future<Output = Result<T, ToolError>> + Send + 'static,
) -> Pending<T> {
    Box::pin(async move {
        cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(ToolError::interrupted()))
    })
}

/// "1 line", "2 lines".
fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

//! What a model can do: read, change and search files, run commands and fetch pages.
//!
//! A call is prepared, then judged by someone else, then run. Preparing touches nothing, and this
//! module knows no permission rule: it only says, as an [`Access`], what a call would do.

mod arguments;
pub mod atomic;
mod bash;
mod change;
mod fetch;
mod file;
mod foreign;
mod glob;
mod grep;
mod job;
mod matching;
mod output;
mod read;
mod shell;
mod skill;
mod terminal;
#[cfg(test)]
mod tests;
mod upload;
pub mod user_files;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::arguments::Arguments;
pub use self::arguments::arguments_of;
pub use self::change::diff_of;
pub use self::file::{MAX_FILE_BYTES, Stamps};
pub use self::foreign::{Foreign, Handler};
pub use self::job::Jobs;
pub use self::output::{keep_end, prune_outputs};
pub use self::read::{MAX_IMAGE_BYTES, image_type};
pub use self::skill::Skill;
pub use self::terminal::{Screen, Terminal};
use crate::protocol::{Access, FileDiff, Secret, ToolCall, ToolResult, ToolSpec};
use crate::sandbox::Sandbox;
use crate::text::did_you_mean;

/// The tools on offer in a turn, in a stable order.
pub struct Toolbox {
    tools: Vec<Box<dyn Tool>>,
    /// Those of `tools`, then the hosted ones.
    specs: Vec<ToolSpec>,
}

/// What a session adds to the tools that every turn has.
#[derive(Default)]
pub struct Extras {
    pub skills: Vec<Skill>,
    pub jobs: Option<Jobs>,
    pub sandbox: Option<Arc<Sandbox>>,
    pub foreign: Vec<Foreign>,
    /// More foreign tools may be on their way, so a name that is not known is no error yet.
    pub is_partial: bool,
    /// Tools that the caller runs itself.
    pub hosted: Vec<ToolSpec>,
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
        Self::with(Extras::default(), only, |_| true)
    }

    /// Every tool, or `only` those named, as far as the agent `offers` them.
    pub fn with(
        Extras { skills, jobs, sandbox, foreign, is_partial, hosted }: Extras,
        only: Option<&[String]>,
        offers: impl Fn(&str) -> bool,
    ) -> Result<Self, UnknownTool> {
        let is_wanted =
            |name: &str| offers(name) && only.is_none_or(|only| only.iter().any(|it| it == name));
        let has_skills = !skills.is_empty();
        let jobs = jobs.filter(|_| is_wanted("bash") && is_wanted("job"));
        let has_jobs = jobs.is_some();
        let mut tools: Vec<Box<dyn Tool>> = vec![
            Box::new(read::Read),
            Box::new(change::Write),
            Box::new(change::Edit),
            Box::new(bash::Bash { jobs: jobs.clone(), sandbox }),
            Box::new(grep::Grep),
            Box::new(glob::Glob),
            Box::new(fetch::Fetch),
            Box::new(jobs.unwrap_or_default()),
            Box::new(skill::Skills(skills)),
        ];
        tools.extend(foreign.into_iter().map(|tool| Box::new(tool) as Box<dyn Tool>));
        let mut specs: Vec<_> = tools.iter().map(|tool| tool.spec()).chain(hosted).collect();
        for name in only.into_iter().flatten().filter(|it| !is_partial && !it.trim().is_empty()) {
            position(&specs, name)?;
        }
        let is_offered = |name: &str| match name {
            "job" => has_jobs,
            "skill" => has_skills && is_wanted(name),
            _ => is_wanted(name),
        };
        let mut names = specs.iter().map(|spec| &spec.name);
        tools.retain(|_| names.next().is_some_and(|name| is_offered(name)));
        specs.retain(|spec| is_offered(&spec.name));
        Ok(Self { tools, specs })
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// Parses a call's arguments. Touches no file.
    pub fn prepare(&self, call: &ToolCall, context: &Context) -> Result<Call, ToolError> {
        let unknown = |error| ToolError::new("unknown tool", error);
        let index = position(&self.specs, &call.name).map_err(|it| unknown(it.to_string()))?;
        let tool = self.tools.get(index);
        let tool = tool.ok_or_else(|| unknown(format!("`{}` cannot be run here", call.name)))?;
        tool.prepare(&Arguments::parse(&call.arguments, &self.specs[index])?, context)
    }

    /// The arguments as an object, if the call is to a hosted tool that is on offer.
    pub fn hosted(&self, call: &ToolCall) -> Option<Result<Value, ToolError>> {
        let spec = self.specs[self.tools.len()..].iter().find(|spec| spec.name == call.name)?;
        Some(Arguments::parse(&call.arguments, spec).map(|arguments| arguments.to_json()))
    }
}

/// Names match exactly, since permission rules are looked up by the name in the call.
fn position(specs: &[ToolSpec], name: &str) -> Result<usize, UnknownTool> {
    let names = || specs.iter().map(|spec| spec.name.as_str());
    names().position(|known| known == name).ok_or_else(|| UnknownTool {
        name: name.to_owned(),
        suggestion: did_you_mean(name, names()),
        known: match specs.is_empty() {
            true => "none".to_owned(),
            false => names().collect::<Vec<_>>().join(", "),
        },
    })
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
        matches!(
            self.access(),
            Access::Read(_) | Access::Fetch(_) | Access::Tool { read_only: true, .. }
        )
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
    pub fn new(summary: impl Into<String>, output: impl ToString) -> Self {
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

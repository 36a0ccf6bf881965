//! `glob`: files by name, in path order.

use std::fmt::Write;
use std::path::Path;
use std::sync::{Arc, mpsc};

use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, spec};
use super::file::{Target, display};
use super::walk::{self, Pattern};
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError, blocking, cancellable};
use crate::protocol::{Access, ToolResult, ToolSpec};
use crate::text::figures::counted;

const MAX_FILES: usize = 300;

pub struct Glob;

impl Tool for Glob {
    fn spec(&self) -> ToolSpec {
        spec(
            "glob",
            "Find files by name, such as `*.rs` (at any depth) or `src/**/*.{ts,tsx}`. \
             Skips ignored files.",
            &[("pattern", "string", "")],
            &[("path", "string", "Folder to search")],
        )
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        let written = arguments.name("pattern")?;
        let base = Target::new(&arguments.optional_name("path")?.unwrap_or_default(), context);
        // The folders that a pattern starts with are where it searches, so that is what is judged.
        let literal = written.find(['*', '?', '[', '{', '\\']).unwrap_or(written.len());
        let (folder, rest) = written.split_at(written[..literal].rfind('/').map_or(0, |at| at + 1));
        let root = match folder.starts_with("~/") {
            true => Target::new(folder, context),
            false => Target::new(&base.path.join(folder).to_string_lossy(), context),
        };
        let pattern = match (folder, rest) {
            ("", _) => Pattern::new(rest)?,
            (_, "") => Pattern::anchored("**")?,
            _ => Pattern::anchored(rest)?,
        };
        Ok(Call::new(Listing { root, pattern, context: context.clone() }))
    }
}

struct Listing {
    root: Target,
    pattern: Pattern,
    context: Context,
}

impl Action for Listing {
    fn access(&self) -> Access {
        Access::Read(self.root.path.clone())
    }

    fn run(self: Arc<Self>, _: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        cancellable(cancel.clone(), blocking(move || self.list(&cancel)))
    }
}

impl Listing {
    fn list(&self, cancel: &CancellationToken) -> Result<ToolResult, ToolError> {
        let (sender, found) = mpsc::channel();
        walk::files(&self.root, &self.context, cancel, || {
            |file: &Path| {
                if self.pattern.matches(file, &self.root.path) {
                    let _ = sender.send(file.to_owned());
                }
            }
        })?;
        let mut files: Vec<_> = found.try_iter().collect();
        files.sort_unstable();

        let mut readable =
            files.iter().filter(|file| (self.context.readable)(&self.root.path, file));
        let names: Vec<_> =
            readable.by_ref().take(MAX_FILES).map(|file| display(file, &self.context)).collect();
        if names.is_empty() {
            return Ok(ToolResult::new("No files match.", "no files"));
        }
        let mut result = ToolResult::new(names.join("\n"), counted(names.len(), "file"));
        if readable.next().is_some() {
            let _ = write!(result.output, "\n[The first {MAX_FILES}. Narrow the pattern or path.]");
            result.summary = format!("over {MAX_FILES} files");
        }
        Ok(result)
    }
}

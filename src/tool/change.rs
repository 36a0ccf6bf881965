//! `write` and `edit`. Both work out the file's new bytes in full before touching it, and write
//! them only over the state that the model, and the user if asked, last saw.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, spec};
use super::file::{MAX_FILE_BYTES, Target, stamp};
use super::matching::{self, Mismatch};
use super::output::clip;
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError, atomic, blocking};
use crate::lock::held;
use crate::protocol::{Access, FileDiff, FileStamp, ToolResult, ToolSpec};
use crate::text::figures::counted;
use crate::text::{TextFile, unified_hunks};

/// Held from reading a file to writing it, so that two sessions cannot undo each other's edit.
static CHANGING: Mutex<()> = Mutex::new(());

pub struct Write;

impl Tool for Write {
    fn spec(&self) -> ToolSpec {
        spec(
            "write",
            "Create a file, with its folders, or replace all of one. Prefer edit for changes.",
            &[("path", "string", ""), ("content", "string", "")],
            &[],
        )
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        let path = arguments.name("path")?;
        if path.ends_with('/') {
            return Err(arguments.invalid("`path` must name a file, not a folder"));
        }
        Ok(Change::call(&path, Kind::Whole(arguments.text("content")?), context))
    }
}

pub struct Edit;

impl Tool for Edit {
    fn spec(&self) -> ToolSpec {
        spec(
            "edit",
            "Replace text in a file. Copy `old` exactly, without read's line numbers, and include \
             just enough lines to make it unique.",
            &[("path", "string", ""), ("old", "string", ""), ("new", "string", "")],
            &[("replace_all", "boolean", "Replace every occurrence")],
        )
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        let path = arguments.name("path")?;
        let text = |name| arguments.text(name).map(|text| text.replace("\r\n", "\n"));
        let (old, new) = (text("old")?, text("new")?);
        if old.is_empty() {
            return Err(arguments.invalid("`old` is empty; to create or fill a file, use write"));
        }
        if old == new {
            let problem = "`old` and `new` are the same, so nothing would change. \
                           Put the changed text in `new`.";
            return Err(ToolError::new("no change", problem));
        }
        let all = arguments.flag("replace_all")?;
        Ok(Change::call(&path, Kind::Part { old, new, all }, context))
    }
}

struct Change {
    target: Target,
    kind: Kind,
    context: Context,
    /// The file that the user was shown a diff of, and its state then.
    previewed: OnceLock<(PathBuf, Option<FileStamp>)>,
}

enum Kind {
    Whole(String),
    Part { old: String, new: String, all: bool },
}

struct Plan {
    real: PathBuf,
    before: Option<Vec<u8>>,
    after: Vec<u8>,
    /// What the model is told once it is done.
    report: String,
}

impl Action for Change {
    fn access(&self) -> Access {
        Access::Write(self.target.path.clone())
    }

    fn preview(self: Arc<Self>) -> Pending<Option<FileDiff>> {
        blocking(move || {
            let plan = self.plan()?;
            let state = plan.before.as_ref().map(|bytes| stamp(&plan.real, bytes));
            self.previewed.get_or_init(|| (plan.real.clone(), state));
            Ok(Some(self.diff(&plan)))
        })
    }

    // Never abandoned: a write that has begun is finished, and reported as made.
    fn run(self: Arc<Self>, _: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        blocking(move || {
            let _changing = held(&CHANGING);
            let plan = self.plan()?;
            if cancel.is_cancelled() {
                return Err(ToolError::interrupted());
            }
            match &plan.before {
                Some(before) => atomic::replace(&plan.real, before, &plan.after),
                None => atomic::create(&plan.real, &plan.after),
            }
            .map_err(|error| self.target.failed("write", &error))?;

            let stamp = stamp(&plan.real, &plan.after);
            self.context.stamps.insert(stamp.clone());
            let diff = self.diff(&plan);
            let summary = format!("+{} -{}", diff.added, diff.removed);
            let result = ToolResult::new(plan.report, summary);
            Ok(ToolResult { diff: Some(diff), stamp: Some(stamp.into()), ..result })
        })
    }
}

impl Change {
    fn call(path: &str, kind: Kind, context: &Context) -> Call {
        let target = Target::new(path, context);
        Call::new(Self { target, kind, context: context.clone(), previewed: OnceLock::new() })
    }

    fn plan(&self) -> Result<Plan, ToolError> {
        let name = &self.target.name;
        let real = self.target.resolve()?;
        let before = self.target.load(&real)?;
        let state = before.as_ref().map(|bytes| stamp(&real, bytes));
        if self.previewed.get().is_some_and(|(path, then)| *path != real || *then != state) {
            return Err(self.refuse("stale", "changed while the call waited; read it again"));
        }
        if state.is_some_and(|state| self.context.stamps.is_stale(&state)) {
            return Err(self.refuse("stale", "changed since you last saw it; read it again"));
        }

        let file = before.clone().map(|bytes| {
            TextFile::decode(bytes).ok_or_else(|| self.refuse("binary", "is binary; use bash"))
        });
        let (after, report) = match (&self.kind, file.transpose()?) {
            (Kind::Whole(content), None) => {
                let lines = counted(content.lines().count(), "line");
                (Ok(content.clone().into_bytes()), format!("Created {name} ({lines})."))
            }
            (Kind::Whole(content), Some(file)) => {
                let lines = counted(content.lines().count(), "line");
                (file.rewrite(content), format!("Wrote {name} ({lines})."))
            }
            (Kind::Part { .. }, None) => return Err(self.target.missing(&self.context)),
            (Kind::Part { old, new, all }, Some(file)) => {
                let found = matching::find(file.text(), old, new, *all)
                    .map_err(|mismatch| self.explain(mismatch, file.text()))?;
                let changes = found.ranges.iter().map(|range| (range.clone(), &*found.new));
                (file.splice(changes), format!("Edited {name} {}.", found.describe(file.text())))
            }
        };
        let after = after.map_err(|error| {
            let advice = "write it as an escape, or convert the file to UTF-8 first";
            self.refuse("encoding", &format!("was not changed: {error}; {advice}"))
        })?;
        if before.as_ref() == Some(&after) {
            return Err(self.refuse("no change", "already holds that text; go on without this"));
        }
        if after.len() as u64 > MAX_FILE_BYTES {
            let problem = format!("would be over the limit of {} MiB", MAX_FILE_BYTES >> 20);
            return Err(self.refuse("too large", &problem));
        }
        Ok(Plan { real, before, after, report })
    }

    fn refuse(&self, summary: &str, problem: &str) -> ToolError {
        ToolError::new(summary, format!("{} {problem}.", self.target.name))
    }

    fn explain(&self, mismatch: Mismatch, text: &str) -> ToolError {
        let name = &self.target.name;
        let (summary, mut message, lines) = match mismatch {
            Mismatch::Ambiguous { total, lines, exact } => {
                let more = if total > lines.len() { ", ..." } else { "" };
                let lines = lines.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
                let (how, or) =
                    if exact { ("", ", or set replace_all") } else { (" whitespace aside,", "") };
                let message = format!(
                    "`old` occurs {total} times in {name},{how} at lines {lines}{more}. \
                     Include more of the surrounding lines{or}."
                );
                ("ambiguous", message, None)
            }
            Mismatch::Indentation(lines) => {
                let message = format!(
                    "`old` is indented differently in {name}, and it is unclear how to indent \
                     `new`. Copy the file's whitespace exactly."
                );
                ("no match", message, Some(lines))
            }
            Mismatch::Absent { nearest } => {
                let message = format!(
                    "`old` is not in {name}. Read the file and copy the text exactly, \
                     without line numbers."
                );
                ("no match", message, nearest)
            }
        };
        // Leave to change a file is not leave to read it.
        let readable = (self.context.readable)(&self.context.directory, &self.target.path);
        if let Some(lines) = lines.filter(|_| readable) {
            message.push_str(" The nearest lines are:");
            for (index, line) in
                text.lines().enumerate().skip(lines.start).take(lines.len().min(30))
            {
                let _ = write!(message, "\n{}\t{}", index + 1, clip(line, 300));
            }
        }
        ToolError::new(summary, message)
    }

    fn diff(&self, plan: &Plan) -> FileDiff {
        let [before, after] =
            [plan.before.as_deref().unwrap_or_default(), &plan.after].map(|bytes| {
                TextFile::decode(bytes.to_vec()).map_or_else(
                    || String::from_utf8_lossy(bytes).into(),
                    |file| file.text().to_owned(),
                )
            });
        diff_of(self.target.name.clone(), &before, &after)
    }
}

/// `path` is as it is shown.
pub fn diff_of(path: String, before: &str, after: &str) -> FileDiff {
    let mut diff = FileDiff { path, hunks: String::new(), added: 0, removed: 0 };
    for hunk in unified_hunks(before, after) {
        diff.hunks.extend([&*hunk.header, "\n", &*hunk.body]);
        diff.added += hunk.added;
        diff.removed += hunk.removed;
    }
    diff
}

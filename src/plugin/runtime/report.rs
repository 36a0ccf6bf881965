//! Says where in the user's Lua something happened, and leaves out what is vireo's own.

use mlua::{Function, Lua};

use super::{LIBRARY, MAX_MEMORY_MB, Runtime};
use crate::config::Diagnostic;
use crate::keymap::Origin;
use crate::text::did_you_mean;

const TRACEBACK: &str = "\nstack traceback:";

/// The innermost line of the user's own code that is running.
pub fn caller(lua: &Lua) -> Origin {
    let frame = |level| {
        lua.inspect_stack(level, |frame| {
            let source = frame.source().source?;
            let file = source.strip_prefix(['@', '=']).unwrap_or("a loaded string");
            let line = frame.current_line().filter(|_| file != LIBRARY)?;
            Some(Origin { file: file.into(), line: Some(line) })
        })
    };
    (0..).map_while(frame).flatten().next().unwrap_or(Origin { file: "Lua".into(), line: None })
}

/// Where a function is defined.
pub fn place_of(function: &Function) -> String {
    let info = function.info();
    format!("{}:{}", info.short_src.unwrap_or_default(), info.line_defined.unwrap_or_default())
}

/// Takes the line from a report that starts with a place in `file`, whose name Lua may have cut.
pub fn diagnostic(file: &str, report: &str) -> Diagnostic {
    let placed = report.split_once(": ").and_then(|(place, message)| {
        let (name, line) = place.rsplit_once(':')?;
        let line = line.parse().ok().filter(|_| file.ends_with(name.trim_start_matches("...")))?;
        Some(Diagnostic::error(file, Some(line), message))
    });
    placed.unwrap_or_else(|| Diagnostic::error(file, None, report))
}

pub(super) fn describe(error: &mlua::Error) -> String {
    match error {
        mlua::Error::SyntaxError { message, .. } => message.clone(),
        mlua::Error::RuntimeError(message) => tidy(message),
        mlua::Error::MemoryError(_) => format!("Lua ran out of its {MAX_MEMORY_MB} MB of memory"),
        mlua::Error::CallbackError { cause, .. } => describe(cause),
        other => other.to_string(),
    }
}

impl Runtime {
    /// Adds to a report that comes of reading a name that the API lacks.
    pub(super) fn explain(&self, report: String) -> String {
        let Ok(name) = self.bridge.raw_get::<String>("missed") else { return report };
        let advice = match name.as_str() {
            "hook" | "tool" => "; it is for `server` modules and server.lua".to_owned(),
            "opt" => "; options are in `vireo.o`".to_owned(),
            "notify" => "; use `vireo.ui.toast` or `print`".to_owned(),
            _ => match did_you_mean(&name, self.names.iter().filter_map(|it| it.split('.').next()))
            {
                none if none.is_empty() => "; `:help api` says what each half has".to_owned(),
                nearest => nearest,
            },
        };
        let (field, lack) =
            (format!("(field '{name}')"), format!("there is no `vireo.{name}` here"));
        match report.contains(&lack) {
            true => report,
            false => report.replacen(&field, &format!("{field}: {lack}{advice}"), 1),
        }
    }
}

/// Keeps the innermost traceback of a report, and in it the lines of the user's own code.
pub(super) fn tidy(report: &str) -> String {
    let mut parts = report.split(TRACEBACK);
    let message = parts.next().unwrap_or_default();
    let message = message.replace("(global 'vim')", "(global 'vim'); here the API is `vireo`");
    let is_ours = |line: &str| ["[C]", LIBRARY, "(..."].iter().any(|it| line.starts_with(it));
    let frames = parts.next().unwrap_or_default().lines().map(str::trim);
    let frames: Vec<_> = frames.filter(|line| !line.is_empty() && !is_ours(line)).collect();
    match frames.is_empty() {
        true => message.trim_end().to_owned(),
        false => format!("{message}{TRACEBACK}\n  {}", frames.join("\n  ")),
    }
}

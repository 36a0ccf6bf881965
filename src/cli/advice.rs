//! What to try instead, for arguments that other agents and editors take.

use std::path::Path;

use clap::error::{ContextKind, ContextValue};

/// Adds a tip to clap's error, if that is about `first`, the word after `vireo`.
pub fn advise(mut error: clap::Error, first: &str) -> clap::Error {
    let refused = [ContextKind::InvalidSubcommand, ContextKind::InvalidArg];
    let is_first =
        |kind| matches!(error.get(kind), Some(ContextValue::String(word)) if word == first);
    let is_refused = refused.into_iter().any(is_first);
    let tip = match first {
        _ if !is_refused => return error,
        "-p" | "--print" | "exec" => "`vireo run PROMPT` runs one turn with no interface",
        "-r" | "--resume" | "resume" => {
            "`vireo --continue` opens the last session here; in vireo, /sessions lists them"
        }
        _ if first.starts_with('-') => return error,
        _ if Path::new(first).is_dir() => "vireo works in the current directory, so cd there first",
        _ if Path::new(first).exists() => "in vireo, @ attaches a file and :e opens one",
        _ if first.contains(' ') => "put --prompt before it, or use `vireo run PROMPT`",
        _ => return error,
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

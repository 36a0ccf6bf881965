//! Judges a tool that is not built in, by its name: what it does is known only to its author.

use super::command_pattern::matches_text;
use super::{Compiled, Objection, Pattern, Policy};
use crate::config::Rule;
use crate::protocol::PermissionMode;

const RULE: &str = "tool";

impl Policy {
    /// A deny or ask rule's objection to any call of `tool`.
    pub(super) fn restricted_tool(&self, tool: &str) -> Option<Objection> {
        let rule = self.restrictions(&[RULE]).find(|rule| names(rule, tool))?;
        Some(rule.forbids(&format!("calling {tool}")))
    }

    /// For a tool that may change anything.
    pub(super) fn unapproved_tool(&self, mode: PermissionMode, tool: &str) -> Option<Objection> {
        if mode == PermissionMode::ReadOnly {
            let reason = format!("read-only mode denies calling {tool}, which may change things");
            return Some(Objection::Denied(reason));
        }
        let granted = self.grants(&[RULE]).any(|rule| names(rule, tool));
        (mode < PermissionMode::FullAccess && !granted).then(|| Objection::Unapproved {
            reason: format!("calling {tool} needs approval"),
            rule: Some(Rule::new(RULE, tool)),
            mode: PermissionMode::FullAccess,
        })
    }
}

fn names(rule: &Compiled, tool: &str) -> bool {
    match &rule.pattern {
        Some(Pattern::Name(pattern)) => matches_text(pattern, tool),
        _ => true,
    }
}

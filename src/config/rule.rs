//! Permission rules as they are written: `TOOL` or `TOOL(PATTERN)`. Matching them is not done here.

use std::fmt;
use std::str::FromStr;

use super::MCP_PREFIX;
use crate::text::did_you_mean;

const TOOLS: &[&str] = &["read", "edit", "write", "bash", "grep", "glob", "fetch", "tool"];

/// The `[permission]` table. Lists add up across config files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rules {
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    pub tool: String,
    /// `None` covers every call of the tool.
    pub pattern: Option<String>,
}

impl Rule {
    pub fn new(tool: &str, pattern: impl Into<String>) -> Self {
        Self { tool: tool.to_owned(), pattern: Some(pattern.into()) }
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (tool, pattern) = match text.trim().split_once('(') {
            None => (text, None),
            Some((tool, rest)) => match rest.strip_suffix(')').map(str::trim) {
                Some(pattern) if !pattern.is_empty() => (tool, Some(pattern.to_owned())),
                _ => return Err(format!("the rule `{text}` is not TOOL or TOOL(PATTERN)")),
            },
        };
        // Claude Code names an MCP tool, or a whole server, by itself.
        if let (Some(rest), None) = (tool.trim().strip_prefix(MCP_PREFIX), &pattern) {
            let all = if rest.contains("__") || rest.ends_with('*') { "" } else { "__*" };
            return Ok(Self::new("tool", format!("{MCP_PREFIX}{rest}{all}")));
        }
        let tool = tool.trim().to_lowercase();
        if !TOOLS.contains(&tool.as_str()) {
            return Err(format!("the rule `{text}` names no tool{}", did_you_mean(&tool, TOOLS)));
        }
        // `npm test:*` is how other agents write `npm test *`, and people paste their rules.
        let pattern = pattern.map(|pattern| match pattern.strip_suffix(":*") {
            Some(start) if tool == "bash" => format!("{start} *"),
            _ => pattern,
        });
        if let Some(pattern) = &pattern
            && !matches!(tool.as_str(), "bash" | "fetch" | "tool")
            && let Err(error) = globset::Glob::new(pattern)
        {
            return Err(format!("the rule `{text}` has a bad pattern: {}", error.kind()));
        }
        Ok(Self { tool, pattern })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(f, "{}({pattern})", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}

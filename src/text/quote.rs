//! Sets text apart in Markdown.

/// Each line behind a `>`, and ended.
pub fn quoted(text: &str) -> String {
    let line = |line: &str| format!(">{}{line}\n", if line.is_empty() { "" } else { " " });
    text.split('\n').map(line).collect()
}

/// In a fence that is longer than any within.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}{language}\n{text}\n{fence}")
}

//! Suggestions for misspelt names, and for lines that do not parse.

/// "; did you mean `x`?" for the known name nearest to `typed`, or nothing if none is near.
pub fn did_you_mean<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    const NEAR: f64 = 0.8;
    const REGROUPED: f64 = 0.08;
    let typed = typed.to_lowercase();
    let likeness = |name: &str| {
        let whole = strsim::jaro_winkler(&typed, name);
        // Of a dotted name, the last word may be right and its group wrong.
        let words = typed.rsplit_once('.').zip(name.rsplit_once('.'));
        words.map_or(whole, |(one, other)| whole.max(strsim::jaro(one.1, other.1) - REGROUPED))
    };
    known
        .into_iter()
        .map(|name| (likeness(&name.as_ref().to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= NEAR)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| format!("; did you mean `{}`?", name.as_ref()))
        .unwrap_or_default()
}

/// "; the line has ..." for what pasting or habit may have put in a line that a parser refused,
/// or nothing. Lines count from 1.
pub fn likely_slip(text: &str, line: usize) -> String {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let is_unseen =
        |c: &char| !c.is_ascii() && c.is_whitespace() || "\u{200b}\u{feff}".contains(*c);
    if let Some(unseen) = line.chars().find(is_unseen) {
        return format!("; the line has U+{:04X}, which is not a plain space", u32::from(unseen));
    }
    let slip = match line.trim_start().as_bytes() {
        [b'`', b'`', b'`', ..] => "the line is a Markdown fence, so remove it",
        [b'/', b'/' | b'*', ..] => "this format has no such comments",
        [b'<', b'<', b'<', ..] => "the line is from a merge conflict",
        _ if line.contains(['“', '”', '‘', '’']) => {
            "the line has curly quotes, so use straight ones"
        }
        _ if line.contains('\\') => "within double quotes, a backslash is written twice",
        _ => return String::new(),
    };
    format!("; {slip}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_what_is_near() {
        let known = ["model", "permission", "permission_mode"];
        assert_eq!(did_you_mean("modle", known), "; did you mean `model`?");
        assert_eq!(did_you_mean("Permission-Mode", known), "; did you mean `permission_mode`?");
        assert_eq!(did_you_mean("colour", known), "");
        let dotted = ["ui.muted", "level.success", "session.new", "terminal.new"];
        assert_eq!(did_you_mean("ui.sucess", dotted), "; did you mean `level.success`?");
        assert_eq!(did_you_mean("sesion.new", dotted), "; did you mean `session.new`?");
    }
}

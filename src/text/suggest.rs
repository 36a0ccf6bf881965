//! Suggestions for misspelt names.

/// "; did you mean `x`?" for the known name nearest to `typed`, or nothing if none is near.
pub fn did_you_mean<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    const NEAR: f64 = 0.8;
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.as_ref().to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= NEAR)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| format!("; did you mean `{}`?", name.as_ref()))
        .unwrap_or_default()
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
    }
}

//! What holds for the analysis of any shell command. None is run: `tests/against_bash.rs` does that,
//! with commands that can do no harm.

use std::path::Path;

use super::shell::{self, Hidden, Part};

/// No command hides the one before or after it, plain words are split as another parser splits
/// them, and quoted text is one argument and nothing else.
pub fn shell_command(data: &[u8]) {
    let line = String::from_utf8_lossy(data);
    if let Some(runs) = runs(&line) {
        assert_shows_zap(&format!("{line}\n\nzap"));
        // Redirects, operators, keywords and wrappers are no more than words to `shlex`.
        if let [Some(words)] = &runs[..]
            && line.starts_with("ok ")
            && !line.contains(['<', '>', '|', '&', ';', '$', '\n'])
            && let Some(expected) = shlex::split(&line)
        {
            assert_eq!(*words, expected);
        }
    }
    assert_shows_zap(&format!("zap\n{line}"));

    let words = ["ok", &line];
    if let Some(runs) = shlex::try_join(words).ok().and_then(|quoted| runs(&quoted)) {
        assert_eq!(runs, [Some(words.map(str::to_owned).to_vec())]);
    }
}

fn assert_shows_zap(line: &str) {
    let zap = Some(vec!["zap".to_owned()]);
    assert!(runs(line).is_none_or(|runs| runs.contains(&zap)), "{line:?} hides `zap`");
}

/// The words of each program that would run, where they are literal. `None` if the analysis owns
/// that there may be others.
fn runs(line: &str) -> Option<Vec<Option<Vec<String>>>> {
    let mut runs = Vec::new();
    for part in shell::parts(line, Path::new("/project"), Some(Path::new("/home"))) {
        match part {
            Part::Run(run) => runs.push(run.words.iter().map(|word| word.literal()).collect()),
            Part::Unclear { hides: Hidden::Commands, .. } => return None,
            _ => {}
        }
    }
    Some(runs)
}

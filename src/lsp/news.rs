//! Which diagnostics are new to a model. One is known by its file and words, so that it stays the
//! same when an edit moves it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::protocol::{CodeDiagnostic, Level};

const MAX_TOLD: usize = 20;

#[derive(Default)]
pub struct News {
    known: Vec<CodeDiagnostic>,
    edited: HashSet<PathBuf>,
}

impl News {
    pub fn is_following(&self) -> bool {
        !self.edited.is_empty()
    }

    pub fn has_edited(&self, path: &Path) -> bool {
        self.edited.contains(path)
    }

    /// `now` is what there is before the first edit of `path`, and so not the model's doing.
    pub fn before_edit(&mut self, path: &Path, now: Vec<CodeDiagnostic>) {
        let is_old = |it: &CodeDiagnostic| self.edited.is_empty() || it.spot.path == path;
        self.known.extend(now.into_iter().filter(is_old));
        self.edited.insert(path.to_owned());
    }

    /// What has come up since it was last asked. Of files that were not edited, only the errors.
    pub fn tell(
        &mut self,
        now: Vec<CodeDiagnostic>,
        directory: &Path,
        readable: impl Fn(&Path) -> bool,
    ) -> Option<String> {
        fn key(it: &CodeDiagnostic) -> (&Path, &str, &str) {
            (&it.spot.path, &it.source, &it.message)
        }
        let mut known = HashMap::<_, usize>::new();
        self.known.iter().for_each(|it| *known.entry(key(it)).or_default() += 1);
        let mut new = Vec::new();
        for it in &now {
            match known.get_mut(&key(it)) {
                Some(count @ 1..) => *count -= 1,
                _ if it.level == Level::Error || self.has_edited(&it.spot.path) => new.push(it),
                _ => {}
            }
        }
        new.retain(|it| readable(&it.spot.path));
        new.sort_by_key(|it| (!self.has_edited(&it.spot.path), it.level != Level::Error));
        let line = |it: &&CodeDiagnostic| {
            let name = it.spot.path.strip_prefix(directory).unwrap_or(&it.spot.path).display();
            format!("\n{name}:{}: {it}", it.spot.line + 1)
        };
        let mut told: String = new.iter().take(MAX_TOLD).map(line).collect();
        if new.len() > MAX_TOLD {
            told += &format!("\n[and {} more]", new.len() - MAX_TOLD);
        }
        self.known = now;
        (!told.is_empty()).then(|| format!("New diagnostics:{told}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Spot;

    fn at(file: &str, line: usize, level: Level) -> CodeDiagnostic {
        let spot = Spot { path: Path::new("/p").join(file), line, col: 0 };
        CodeDiagnostic { spot, level, message: "bad".into(), source: "s".into() }
    }

    #[test]
    fn only_what_an_edit_brought_about_is_told_and_only_once() {
        let mut news = News::default();
        news.before_edit(
            Path::new("/p/a"),
            vec![at("a", 1, Level::Error), at("b", 1, Level::Error)],
        );
        let now = vec![
            at("a", 5, Level::Error),
            at("a", 6, Level::Error),
            at("b", 1, Level::Error),
            at("c", 1, Level::Warning),
            at("d", 0, Level::Error),
            at("secret", 0, Level::Error),
        ];
        let mut tell = || news.tell(now.clone(), Path::new("/p"), |it| !it.ends_with("secret"));
        assert_eq!(tell().unwrap(), "New diagnostics:\na:7: error: bad (s)\nd:1: error: bad (s)");
        assert_eq!(tell(), None);
    }
}

//! Finds `@path`, `@path:10-20` and `@"path with spaces"` in a prompt, outside its code.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

/// What a sentence puts after a name.
const PUNCTUATION: &str = ".,;:!?)]}>'\"*。，、；：！？）";

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s(\[{"'*，、：（])@(?:"([^"\n]+)"(:[0-9]+(?:-[0-9]+)?)?|([^\s"`]+))"#)
        .expect("the pattern is valid")
});

#[derive(Debug, Clone, PartialEq)]
pub struct Mention {
    pub path: String,
    /// Counted from 1.
    pub lines: Option<RangeInclusive<usize>>,
}

/// Each mention once, in order. Whether it names a file is not looked at.
pub fn mentions(text: &str) -> Vec<Mention> {
    // Most prompts have none, and need not wait for the pattern to compile.
    if !text.contains('@') {
        return Vec::new();
    }
    let code = code(text);
    let mut seen = std::collections::HashSet::new();
    let found = MENTION.captures_iter(text).filter_map(|found| {
        let name = found.get(1).or(found.get(3))?;
        let next = code.partition_point(|span| span.end <= name.start());
        if code.get(next).is_some_and(|span| span.contains(&name.start())) {
            return None;
        }
        let (path, lines) = match found.get(1) {
            Some(_) => (name.as_str(), found.get(2).and_then(|it| range(&it.as_str()[1..]))),
            None => {
                let word = name.as_str().trim_end_matches(|c| PUNCTUATION.contains(c));
                let ranged = word.rsplit_once(':').and_then(|(path, it)| Some((path, range(it)?)));
                ranged.map_or((word, None), |(path, lines)| (path, Some(lines)))
            }
        };
        (!path.is_empty() && seen.insert((path, lines.clone())))
            .then(|| Mention { path: path.to_owned(), lines })
    });
    found.collect()
}

impl Mention {
    /// The file that it names. `@alice`, `@Override` and folders name none, and stay prose.
    pub fn locate(&self, directory: &Path, home: Option<&Path>) -> Option<PathBuf> {
        let path = match self.path.strip_prefix("~/").zip(home) {
            Some((rest, home)) => home.join(rest),
            None => directory.join(&self.path),
        };
        path.metadata().is_ok_and(|found| !found.is_dir()).then_some(path)
    }
}

/// As it was written, without the `@` or quotes.
impl fmt::Display for Mention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lines.as_ref().map(|lines| (lines.start(), lines.end())) {
            Some((first, last)) if first == last => write!(f, "{}:{first}", self.path),
            Some((first, last)) => write!(f, "{}:{first}-{last}", self.path),
            None => f.write_str(&self.path),
        }
    }
}

/// Where the code spans and fenced blocks are. Indenting alone is too common in a prompt to count.
fn code(text: &str) -> Vec<Range<usize>> {
    let is_code = |event: &Event| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
    };
    Parser::new(text).into_offset_iter().filter(|it| is_code(&it.0)).map(|it| it.1).collect()
}

fn range(text: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

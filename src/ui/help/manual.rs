//! The written pages of the manual, which are the files of `docs/`, and the tutor.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Page;
use crate::keymap::{Key, MapMode, Scope};
use crate::vim::Editor;

macro_rules! docs {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../docs/", $name, ".md")))),+]
    };
}

const PAGES: &[(&str, &str)] = docs![
    "index",
    "install",
    "interface",
    "turns",
    "transcript",
    "branches",
    "undo",
    "windows",
    "editing",
    "keymaps",
    "themes",
    "lua",
    "plugins",
    "server-plugins",
    "packages",
    "api",
    "sessions",
    "remote",
    "terminal",
    "workspaces",
    "http",
    "models",
    "tools",
    "agents",
    "permissions",
    "sandbox",
    "mcp",
    "backends",
    "editors",
    "lsp",
    "config",
    "command-line",
    "storage",
    "limits",
    "performance",
    "architecture"
];
const TUTOR: &str = include_str!("../../../runtime/tutor.md");

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(super) fn pages() -> impl Iterator<Item = Page> {
    PAGES.iter().map(|(name, text)| Page {
        name,
        text: join_paragraphs(text),
        is_reference: *name == "api",
    })
}

/// With each `{MODE COMMAND}` replaced by the keys that run that command in the prompt, or else in
/// the transcript.
pub(super) fn tutor(editor: &Editor) -> String {
    let scopes = ["prompt", "transcript", "reader", "window"].map(Scope::view);
    let (prompt, transcript) = scopes.split_at(1);
    let keys = |found: &Captures| {
        let mode = if &found[1] == "i" { MapMode::Insert } else { MapMode::Normal };
        let keys_in = |scopes| editor.keymap.resolver(mode, scopes).keys_for(&found[2]);
        let keys = [prompt, transcript].into_iter().flat_map(keys_in).next();
        format!("`{}`", keys.map_or_else(|| format!(":{}", &found[2]), |keys| Key::notation(&keys)))
    };
    regex(r"\{([in]) ([a-z_.]+)\}").replace_all(&join_paragraphs(TUTOR), keys).into_owned()
}

/// The anchor that a heading has on the web.
pub(super) fn slug(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
}

/// What the first link or code span that ends after `column` leads to, from the page `here`.
pub(super) fn topic_at(line: &str, column: usize, here: &str) -> Option<String> {
    static TARGET: LazyLock<Regex> = LazyLock::new(|| regex(r"\[[^\]]*\]\(([^)]*)\)|`([^`]+)`"));
    let found =
        TARGET.captures_iter(line).find(|it| it.get(0).is_some_and(|it| it.end() > column))?;
    Some(match found.get(1).map(|link| link.as_str()) {
        Some(link) if link.starts_with('#') => format!("{here}{link}"),
        Some(link) => link.replace(".md", ""),
        None => found[2].trim_start_matches(":help ").to_owned(),
    })
}

/// Joins the lines of each paragraph, so that it wraps to the window and not to the file.
fn join_paragraphs(markdown: &str) -> String {
    let mut text = String::new();
    let (mut in_fence, mut continues) = (false, false);
    for line in markdown.lines() {
        let start = line.trim_start();
        let is_fence = start.starts_with("```");
        in_fence ^= is_fence;
        let stands_alone =
            in_fence || is_fence || start.is_empty() || start.starts_with(['#', '|']);
        let is_item = start.starts_with("- ")
            || start.split_once(". ").is_some_and(|it| it.0.parse::<u8>().is_ok());
        if continues && !stands_alone && !is_item {
            text.extend([" ", start]);
        } else {
            text.extend([if text.is_empty() { "" } else { "\n" }, line]);
        }
        continues = !stands_alone;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_manual_is_a_page() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        for file in names.filter(|name| name.ends_with(".md")) {
            assert!(PAGES.iter().any(|(name, _)| format!("{name}.md") == file), "{file}");
            assert!(file == "index.md" || PAGES[0].1.contains(&format!("({file})")), "{file}");
        }
    }

    #[test]
    fn every_link_between_pages_leads_to_a_heading() {
        let tags: Vec<_> = pages()
            .flat_map(|page| page.tags().into_iter().map(move |it| (page.name, it.0)))
            .collect();
        for page in pages() {
            for link in regex(r"\]\(([a-z-]*)(?:\.md)?(?:#([^)]+))?\)").captures_iter(&page.text) {
                let name = Some(&link[1]).filter(|it| !it.is_empty()).unwrap_or(page.name);
                let tag = link.get(2).map_or(name, |it| it.as_str());
                assert!(tags.contains(&(name, tag.into())), "{} links to {}", page.name, &link[0]);
            }
        }
    }

    #[test]
    fn paragraphs_are_joined_and_the_rest_is_kept() {
        let text = "# T\na\nb\n\n- c\n  d\n- e\n```\nf\ng\n```\n| h |\n| i |";
        assert_eq!(join_paragraphs(text), "# T\na b\n\n- c d\n- e\n```\nf\ng\n```\n| h |\n| i |");
    }

    #[test]
    fn the_tutor_names_only_commands_that_have_keys() {
        let tutor =
            tutor(&crate::ui::editor(&Default::default(), &Default::default(), &mut Vec::new()));
        assert!(tutor.contains("`<C-g>y`"));
        assert_eq!(regex(r"`:\w+\.\w+`|\{[in] ").find(&tutor).map(|it| it.as_str()), None);
    }
}

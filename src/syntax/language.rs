//! The grammars, the names that they go by, and what their queries' captures mean.

use std::fmt;
use std::path::Path;

use crate::text::Token;

pub struct Language {
    /// Fence labels and file extensions, in lower case. The first is its own name.
    names: &'static str,
    /// Whole file names, for files that no extension gives away.
    files: &'static str,
    pub(super) grammar: fn() -> tree_sitter::Language,
    /// Where two patterns capture one node, the later wins.
    pub(super) queries: &'static [&'static str],
}

const TYPESCRIPT: &str = tree_sitter_typescript::HIGHLIGHTS_QUERY;
const JAVASCRIPT: &str = tree_sitter_javascript::HIGHLIGHT_QUERY;
const JSX: &str = tree_sitter_javascript::JSX_HIGHLIGHT_QUERY;

/// What vireo adds to a grammar's own query.
macro_rules! own {
    ($name:literal) => {
        include_str!(concat!("../../runtime/syntax/", $name, ".scm"))
    };
}

pub(super) static LANGUAGES: &[Language] = &[
    Language {
        names: "bash sh shell zsh ksh shellscript",
        files: ".bashrc .bash_profile .bash_aliases .profile .zshrc .zshenv .env .envrc PKGBUILD",
        grammar: || tree_sitter_bash::LANGUAGE.into(),
        queries: &[tree_sitter_bash::HIGHLIGHT_QUERY],
    },
    Language {
        names: "c",
        files: "",
        grammar: || tree_sitter_c::LANGUAGE.into(),
        queries: &[tree_sitter_c::HIGHLIGHT_QUERY],
    },
    Language {
        // A header may be of either language, and this grammar reads both.
        names: "cpp c++ cc cxx h hh hpp hxx h++ ino cu",
        files: "",
        grammar: || tree_sitter_cpp::LANGUAGE.into(),
        queries: &[tree_sitter_c::HIGHLIGHT_QUERY, tree_sitter_cpp::HIGHLIGHT_QUERY],
    },
    Language {
        names: "css",
        files: "",
        grammar: || tree_sitter_css::LANGUAGE.into(),
        queries: &[tree_sitter_css::HIGHLIGHTS_QUERY],
    },
    Language {
        names: "diff patch udiff",
        files: "",
        grammar: || tree_sitter_diff::LANGUAGE.into(),
        queries: &[own!("diff")],
    },
    Language {
        names: "go golang",
        files: "",
        grammar: || tree_sitter_go::LANGUAGE.into(),
        queries: &[tree_sitter_go::HIGHLIGHTS_QUERY, own!("go")],
    },
    Language {
        names: "html htm xhtml vue svelte",
        files: "",
        grammar: || tree_sitter_html::LANGUAGE.into(),
        queries: &[tree_sitter_html::HIGHLIGHTS_QUERY, own!("html")],
    },
    Language {
        names: "java",
        files: "",
        grammar: || tree_sitter_java::LANGUAGE.into(),
        queries: &[tree_sitter_java::HIGHLIGHTS_QUERY],
    },
    Language {
        names: "javascript js jsx mjs cjs node",
        files: "",
        grammar: || tree_sitter_javascript::LANGUAGE.into(),
        queries: &[JAVASCRIPT, JSX],
    },
    Language {
        names: "json jsonc json5 jsonl ndjson geojson ipynb",
        files: "flake.lock composer.lock .eslintrc .prettierrc",
        grammar: || tree_sitter_json::LANGUAGE.into(),
        queries: &[tree_sitter_json::HIGHLIGHTS_QUERY, own!("json")],
    },
    Language {
        names: "lua rockspec",
        files: ".luacheckrc",
        grammar: || tree_sitter_lua::LANGUAGE.into(),
        queries: &[tree_sitter_lua::HIGHLIGHTS_QUERY, own!("lua")],
    },
    Language {
        names: "python py python3 py3 pyi pyw bzl starlark",
        files: "SConstruct BUILD.bazel",
        grammar: || tree_sitter_python::LANGUAGE.into(),
        queries: &[tree_sitter_python::HIGHLIGHTS_QUERY],
    },
    Language {
        names: "rust rs",
        files: "",
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        queries: &[tree_sitter_rust::HIGHLIGHTS_QUERY, own!("rust")],
    },
    Language {
        names: "toml",
        files: "Cargo.lock poetry.lock uv.lock Pipfile",
        grammar: || tree_sitter_toml_ng::LANGUAGE.into(),
        queries: &[tree_sitter_toml_ng::HIGHLIGHTS_QUERY, own!("toml")],
    },
    Language {
        names: "typescript ts mts cts",
        files: "",
        grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        queries: &[JAVASCRIPT, TYPESCRIPT],
    },
    Language {
        names: "tsx",
        files: "",
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        queries: &[JAVASCRIPT, JSX, TYPESCRIPT],
    },
    Language {
        names: "yaml yml",
        files: ".clang-format .clang-tidy",
        grammar: || tree_sitter_yaml::LANGUAGE.into(),
        queries: &[tree_sitter_yaml::HIGHLIGHTS_QUERY],
    },
];

impl Language {
    pub fn for_path(path: &Path) -> Option<&'static Self> {
        let file = path.file_name()?.to_str()?;
        let by_name = |it: &&Self| it.files.split_whitespace().any(|name| name == file);
        LANGUAGES.iter().find(by_name).or_else(|| Self::named(path.extension()?.to_str()?))
    }

    /// From what follows a fence: `rust`, `rust,ignore`, `{.py}`, `js title="a"` or `src/a.rs:12`.
    pub fn for_fence(info: &str) -> Option<&'static Self> {
        let first = info.split([' ', '\t', ',', '{', '}']).find(|word| !word.is_empty())?;
        first.split(':').find_map(|word| {
            Self::named(word.trim_start_matches('.')).or_else(|| Self::for_path(Path::new(word)))
        })
    }

    pub(super) fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    fn named(name: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|it| it.names.split(' ').any(|own| own.eq_ignore_ascii_case(name)))
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What a capture says of its node.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Is(Token),
    /// Code inside a string, which does not have the string's colour.
    Plain,
    Embeds(&'static Language),
}

impl Meaning {
    pub fn of(capture: &str) -> Option<Self> {
        Some(Self::Is(match capture.split_once('.').unwrap_or((capture, "")) {
            ("embedded", "") => return Some(Self::Plain),
            ("embedded", language) => return Language::named(language).map(Self::Embeds),
            ("escape", _) | ("string", "escape") | ("punctuation", "special") => Token::Escape,
            ("keyword" | "conditional" | "repeat" | "preproc", _) => Token::Keyword,
            ("string", _) => Token::String,
            ("comment", _) => Token::Comment,
            ("function" | "method", _) => Token::Function,
            ("type" | "constructor", _) => Token::Type,
            ("constant" | "boolean", _) | ("variable", "builtin") => Token::Constant,
            ("number", _) => Token::Number,
            ("property" | "field", _) => Token::Property,
            ("attribute" | "label", _) => Token::Attribute,
            ("tag", _) => Token::Tag,
            ("operator", _) => Token::Operator,
            ("punctuation" | "delimiter", _) => Token::Punctuation,
            ("diff", "plus") => Token::DiffAdded,
            ("diff", "minus") => Token::DiffRemoved,
            _ => return None,
        }))
    }
}

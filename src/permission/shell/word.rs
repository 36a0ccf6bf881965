//! A shell word with its quoting removed, and the paths that it may name.

use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use tree_sitter::Node;

/// How many names are looked at to expand one word's wildcards.
const MAX_EXPANSION: usize = 10_000;

#[derive(Debug, Clone, Default)]
pub struct Word {
    /// As it was written, for messages.
    pub source: String,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece {
    Char(char),
    /// An unquoted `*`, `?`, `[` or `{`, which the shell may expand.
    Wild(char),
    /// An unquoted `~` that starts the word.
    Tilde,
    /// `$HOME`. It can be set, so it only ever counts against a command.
    Home,
    /// A variable or a substitution.
    Unknown,
}

impl Piece {
    pub fn written(self) -> Option<char> {
        match self {
            Self::Char(character) | Self::Wild(character) => Some(character),
            Self::Tilde => Some('~'),
            Self::Home | Self::Unknown => None,
        }
    }
}

impl Word {
    pub fn plain(text: &str) -> Self {
        Self { source: text.to_owned(), pieces: text.chars().map(Piece::Char).collect() }
    }

    pub fn unknown(source: &str) -> Self {
        Self { source: source.to_owned(), pieces: vec![Piece::Unknown] }
    }

    /// The word that `nodes` make, which follow each other with no space between.
    pub(super) fn parse(nodes: &[Node], source: &str) -> Self {
        let mut word = Self::default();
        for node in nodes {
            word.source.push_str(&source[node.byte_range()]);
            word.push(*node, source);
        }
        // Brackets and braces expand only in pairs, and braces only around a list or a range.
        let has = |character| word.pieces.contains(&Piece::Char(character));
        let (brackets, braces) = (has(']'), has('}') && (has(',') || word.source.contains("..")));
        for piece in &mut word.pieces {
            match *piece {
                Piece::Wild('[') if !brackets => *piece = Piece::Char('['),
                Piece::Wild('{') if !braces => *piece = Piece::Char('{'),
                _ => {}
            }
        }
        word
    }

    fn push(&mut self, node: Node, source: &str) {
        let text = &source[node.byte_range()];
        let inside = || text.get(1..text.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "raw_string" => self.pieces.extend(inside().chars().map(Piece::Char)),
            "ansi_c_string" if !text.contains('\\') => {
                self.pieces.extend(inside().chars().skip(1).map(Piece::Char));
            }
            "string" => {
                let mut at = node.start_byte() + 1;
                let mut cursor = node.walk();
                for child in
                    node.named_children(&mut cursor).filter(|it| it.kind() != "string_content")
                {
                    // The grammar counts the blanks before an expansion as part of it.
                    let blanks = source[child.byte_range()].find(['$', '`']).unwrap_or(0);
                    self.push_quoted(
                        source.get(at..child.start_byte() + blanks).unwrap_or_default(),
                    );
                    self.push(child, source);
                    at = child.end_byte();
                }
                self.push_quoted(source.get(at..node.end_byte() - 1).unwrap_or_default());
            }
            "concatenation" | "command_name" | "variable_assignment" => {
                node.children(&mut node.walk()).for_each(|child| self.push(child, source));
            }
            _ if matches!(text.trim_start(), "$HOME" | "${HOME}") => self.pieces.push(Piece::Home),
            "$" => self.pieces.push(Piece::Unknown),
            _ if node.child_count() == 0 && node.kind() != "ansi_c_string" => self.push_bare(text),
            "word" => self.push_bare(text),
            _ => self.pieces.push(Piece::Unknown),
        }
    }

    fn push_bare(&mut self, text: &str) {
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            self.pieces.extend(match character {
                '\\' => characters.next().filter(|&next| next != '\n').map(Piece::Char),
                '*' | '?' | '[' | '{' => Some(Piece::Wild(character)),
                '~' if self.pieces.is_empty() && self.source.starts_with('~') => Some(Piece::Tilde),
                '$' | '`' | '\'' | '"' => Some(Piece::Unknown),
                _ => Some(Piece::Char(character)),
            });
        }
    }

    fn push_quoted(&mut self, text: &str) {
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            let escaped =
                characters.next_if(|&next| character == '\\' && "$`\"\\\n".contains(next));
            let expands = |next: &char| next.is_alphanumeric() || "_{([@*#?!$-\\".contains(*next);
            self.pieces.extend(match escaped {
                Some('\n') => None,
                Some(escaped) => Some(Piece::Char(escaped)),
                None if character == '$' && characters.peek().is_some_and(expands) => {
                    Some(Piece::Unknown)
                }
                None => Some(Piece::Char(character)),
            });
        }
    }

    /// Its text, if the shell passes it on unchanged.
    pub fn literal(&self) -> Option<String> {
        let character = |piece: &Piece| match piece {
            Piece::Char(character) => Some(*character),
            _ => None,
        };
        self.pieces.iter().map(character).collect()
    }

    /// Its text with wildcards left in, if none of it is unknown.
    pub fn written(&self) -> Option<String> {
        self.pieces.iter().map(|piece| piece.written()).collect()
    }

    pub fn is_unknown(&self) -> bool {
        self.pieces.iter().all(|piece| piece.written().is_none())
    }

    pub fn starts_with(&self, character: char) -> bool {
        self.pieces.first() == Some(&Piece::Char(character))
    }

    /// The name of the program that it runs, without its folder.
    pub fn program(&self) -> Option<String> {
        let fixed = self.pieces.iter().all(|piece| matches!(piece, Piece::Char(_) | Piece::Tilde));
        let text = self.written().filter(|_| fixed)?;
        text.rsplit('/').next().map(str::to_owned)
    }

    /// The variable that it sets, if it is `NAME=VALUE`.
    pub(super) fn assigns(&self) -> Option<String> {
        let end = self.pieces.iter().position(|piece| *piece == Piece::Char('='))?;
        let name = self.slice(..end).literal()?;
        let name = name.trim_end_matches('+');
        let valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        valid.then(|| name.to_owned())
    }

    fn slice(&self, range: impl std::slice::SliceIndex<[Piece], Output = [Piece]>) -> Self {
        Self { source: String::new(), pieces: self.pieces[range].to_vec() }
    }

    /// The one path that it names, relative or not.
    pub(super) fn path(&self, home: Option<&Path>) -> Option<PathBuf> {
        match self.pieces[..] {
            [Piece::Tilde] => home.map(Path::to_owned),
            [Piece::Tilde, Piece::Char('/'), ..] => {
                Some(home?.join(self.slice(1..).literal()?.trim_start_matches('/')))
            }
            _ => self.literal().map(PathBuf::from),
        }
    }

    /// Every path that it may name: whole, or after the `=` of `--file=x`, the `@` of `-d @x` or
    /// the `:` of `HEAD:x`.
    pub fn mentions(&self, directory: &Path, home: Option<&Path>) -> Vec<PathBuf> {
        const MAX_PATH_CHARACTERS: usize = 1024;
        let marks =
            ['=', '@', ':'].map(|mark| self.pieces.iter().position(|it| *it == Piece::Char(mark)));
        let starts = marks.into_iter().flatten().map(|at| at + 1).chain([0]);
        starts
            .map(|start| &self.pieces[start..])
            .filter(|pieces| (1..MAX_PATH_CHARACTERS).contains(&pieces.len()))
            .flat_map(|pieces| match (pieces, home) {
                ([Piece::Tilde | Piece::Home | Piece::Char('~'), rest @ ..], Some(home)) => {
                    expand(home, rest)
                }
                ([Piece::Char('/'), ..], _) => expand(Path::new("/"), pieces),
                _ => expand(directory, pieces),
            })
            .collect()
    }
}

/// The paths under `start` that `pieces` name, with wildcards matched against the files there.
/// A step that is unknown stands for some folder, so that `$DIR/.env` still names a `.env`.
fn expand(start: &Path, pieces: &[Piece]) -> Vec<PathBuf> {
    let mut paths = vec![start.to_owned()];
    for step in pieces.split(|piece| *piece == Piece::Char('/')).filter(|step| !step.is_empty()) {
        let name: String = step.iter().map(|piece| piece.written().unwrap_or('$')).collect();
        let is_wild = step.iter().any(|piece| matches!(piece, Piece::Wild(_)));
        let glob = is_wild.then(|| GlobBuilder::new(&name).empty_alternates(true).build().ok());
        let Some(glob) = glob.flatten().map(|glob| glob.compile_matcher()) else {
            paths.iter_mut().for_each(|path| path.push(&name));
            continue;
        };
        let skips_hidden = name.starts_with(['*', '?', '[']);
        let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten().take(MAX_EXPANSION);
        paths = entries
            .filter(|entry| {
                !(skips_hidden && entry.file_name().as_encoded_bytes().starts_with(b"."))
            })
            .filter(|entry| glob.is_match(entry.file_name()))
            .map(|entry| entry.path())
            .collect();
    }
    paths
}

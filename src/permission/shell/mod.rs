//! Takes a shell command apart into what it would run, read and write. It knows no rule.
//!
//! Whatever cannot be told from the text alone becomes a [`Part::Unclear`], never nothing. That
//! includes the places where tree-sitter's grammar and bash itself read a command differently.

mod audit;
mod parse;
mod programs;
mod walk;
mod word;

use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use self::word::{Piece, Word};

#[derive(Debug)]
pub enum Part {
    Run(Run),
    /// The file of a redirect.
    Read(PathBuf),
    Write(PathBuf),
    /// A word that a program may take as a path from `directory`.
    Mention {
        word: Word,
        directory: PathBuf,
    },
    Unclear {
        why: String,
        hides: Hidden,
    },
}

/// A program with its arguments, or one assignment to a variable.
#[derive(Debug)]
pub struct Run {
    pub words: Vec<Word>,
    pub need: Need,
    /// The whole command, if this is only a part of it (behind `sudo`, say), and where it starts.
    pub within: Option<(Rc<[Word]>, usize)>,
}

/// What a [`Run`] needs in order to be allowed.
#[derive(Debug, PartialEq)]
pub enum Need {
    Rule,
    /// It only runs another command, which is a part of its own, or sets a harmless variable.
    Nothing,
    /// It moves to one of these folders, which needs no rule if they are all in the project.
    Inside(Vec<PathBuf>),
}

/// What an unclear part may turn out to be.
#[derive(Debug, Clone, Copy)]
pub enum Hidden {
    Commands,
    Read,
    Write,
    /// Everyday syntax such as `$((n + 1))`, which runs code only if a variable was made to hold some.
    Evaluation,
}

/// The parts of `line` when it starts in `directory`.
pub fn parts(line: &str, directory: &Path, home: Option<&Path>) -> Vec<Part> {
    let mut walker = walk::Walker::new(home);
    walker.script(line, &walk::Folders::from([Some(directory.to_owned())]));
    walker.parts
}

/// The start of some shell text, quoted for a message.
pub fn excerpt(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let start = &line[..line.floor_char_boundary(60)];
    format!("`{start}{}`", if start.len() < text.len() { "…" } else { "" })
}

//! Runs tree-sitter's parser, and keeps from it the input that it would crash or labour on.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Tree};

/// Deeper trees are not walked, which bounds the stack.
const MAX_DEPTH: usize = 200;
/// The parser reports once in a hundred steps, of which a short command takes about twenty. Some
/// input takes it time with the square of its length, such as a pipeline that ends in a mistake.
const MAX_REPORTS: usize = 400;

/// For one command, and all the scripts that it holds.
#[derive(Default)]
pub struct Parser {
    reports: usize,
}

impl Parser {
    /// A tree that can be walked by recursion, and whose nodes are whole characters of `source`.
    pub fn parse(&mut self, source: &str) -> Option<Tree> {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let shown = disguise(source);
        let mut report = |_: &ParseState| {
            self.reports += 1;
            match self.reports > MAX_REPORTS {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        };
        let mut read = |at: usize, _| shown.get(at..).unwrap_or_default();
        let options = ParseOptions::new().progress_callback(&mut report);
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        let is_sound = nodes(tree.root_node())
            .all(|(node, depth)| depth <= MAX_DEPTH && source.get(node.byte_range()).is_some());
        is_sound.then_some(tree)
    }
}

/// What the parser is shown, byte for byte, with letters in place of what it gets wrong.
fn disguise(source: &str) -> Vec<u8> {
    // It loses the `-` of `python - <<END`.
    let mut shown = source.replace(" - <<", " x <<").into_bytes();
    // Within `{1..9}` its scanner looks code points up in a table of bytes. That is C, and would
    // take the process with it.
    for (at, character) in source.char_indices().filter(|(_, it)| !it.is_ascii()) {
        if source[..at].ends_with(|last: char| matches!(last, '{' | '.' | '0'..='9')) {
            shown[at..at + character.len_utf8()].fill(b'x');
        }
    }
    shown
}

/// Every node in source order, with its depth.
pub fn nodes(root: Node) -> impl Iterator<Item = (Node, usize)> {
    let mut cursor = root.walk();
    let mut depth = Some(0);
    std::iter::from_fn(move || {
        let here = (cursor.node(), depth?);
        if cursor.goto_first_child() {
            depth = Some(here.1 + 1);
        } else {
            while depth.is_some() && !cursor.goto_next_sibling() {
                depth = depth.filter(|_| cursor.goto_parent()).map(|depth| depth - 1);
            }
        }
        Some(here)
    })
}
